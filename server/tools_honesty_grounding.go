package server

import (
	"context"
	"errors"

	"github.com/cwi-mcp/cwi-mcp/internal/tool"
)

func groundingTool() *tool.Tool {
	return honestyTool(check{name: "check_grounding", title: "x", does: "x", input: inputSchema(""), output: warningsSchema}, func(context.Context, struct{}) (finding, error) { return finding{}, errors.New("not written yet") })
}
