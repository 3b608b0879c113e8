package server

import (
	"context"
	"errors"

	"github.com/cwi-mcp/cwi-mcp/internal/tool"
)

func corroborateTool() *tool.Tool {
	return honestyTool(check{name: "corroborate_evidence", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}

func provenanceTool() *tool.Tool {
	return honestyTool(check{name: "check_provenance_claims", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}

func (s *Server) registryTool() *tool.Tool {
	return honestyTool(check{name: "check_claims_registry", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}
