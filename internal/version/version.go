// Package version names the product and its release.
package version

// ServerName is serverInfo.name. Clients of CumulativeWebInc/cwi-mcp-server
// expect this one.
const ServerName = "cwi-mcp-server"

// Summary says what the server is, in under the 100 characters that the MCP
// registry allows.
const Summary = "Read-only tools for a git task ledger, trust verdicts and hash-chained placement ledgers."

// Number is the release. It is a variable so that the linker can set it.
var Number = "1.0.0"
