package server

import (
	"context"
	"errors"

	"github.com/cwi-mcp/cwi-mcp/internal/tool"
)

func receiptsTool() *tool.Tool {
	return honestyTool(check{name: "scaffold_agent_receipts", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}

func costGovernorTool() *tool.Tool {
	return honestyTool(check{name: "scaffold_cost_governor", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}
