// Package version names the product and its release.
package version

// ServerName is serverInfo.name. Clients of CumulativeWebInc/cwi-mcp-server
// expect this one.
const ServerName = "cwi-mcp-server"

// Number is the release. It is a variable so that the linker can set it.
var Number = "1.0.0"
