package auditcli

import (
	"context"
	"time"

	"github.com/cwi-mcp/cwi-mcp/audit"
	"github.com/cwi-mcp/cwi-mcp/internal/auditcli/guardflags"
	"github.com/cwi-mcp/cwi-mcp/internal/audittool"
	"github.com/cwi-mcp/cwi-mcp/internal/command"
	"github.com/cwi-mcp/cwi-mcp/internal/netguard"
	"github.com/cwi-mcp/cwi-mcp/internal/toolserver"
)

func mcpCommand() command.Command {
	var guard netguard.Guard
	var timeout time.Duration
	return command.Command{Name: "mcp", Help: "Offer audit_mcp_server to an MCP client over stdio.",
		Options: append(guardflags.Options(&guard),
			command.Flag("timeout", "CWI_AUDIT_TIMEOUT", "TIME", "55s", "How long an audit may take. Many clients give up after a minute.", command.Duration(&timeout))),
		Run: func(ctx context.Context, p command.Process, _ []string) error {
			tool := audittool.New(audit.Options{Transport: guard.Transport(), Timeout: timeout})
			return toolserver.New("cwi-audit", audittool.Instructions, tool).Serve(ctx, p.Stdin, p.Stdout)
		}}
}
