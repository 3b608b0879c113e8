package server

import (
	"context"
	"errors"

	"github.com/cwi-mcp/cwi-mcp/internal/tool"
)

func (s *Server) appendAuditTool() *tool.Tool {
	return honestyTool(check{name: "append_audit_entry", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}

func verifyAuditTool() *tool.Tool {
	return honestyTool(check{name: "verify_audit_chain", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}
