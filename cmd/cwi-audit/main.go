// Command cwi-audit scores MCP servers and guards them. Run it with --help.
package main

import (
	"os"

	"github.com/cwi-mcp/cwi-mcp/internal/auditcli"
)

func main() { os.Exit(auditcli.Program.Main()) }
