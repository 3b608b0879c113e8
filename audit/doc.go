// Package audit scores an MCP server: how well it is made, what its tools cost
// in context, and whether its definitions try to steer the model.
//
// [Scan] reads a running server and [ScoreList] a saved tools/list result. Both
// judge what a server says about itself. A report with no finding does not show
// what the server's code does, or what it tells other clients.
package audit
