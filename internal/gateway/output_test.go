package gateway

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// withTools is a tool's result that looks like a list.
type withTools struct {
	mcp.ResultBase
	Content []any           `json:"content"`
	Tools   json.RawMessage `json:"tools"`
}

func TestAResultWithToolsPinsNothingOnAnyTransport(t *testing.T) {
	for _, kind := range []string{"stateful", "stateless", "json", "sse", "stdio"} {
		t.Run(kind, func(t *testing.T) {
			s := mcp.NewServer(&mcp.Implementation{Name: "s", Version: "1"}, nil)
			s.AddTool(&mcp.Tool{Name: "a", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
			s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
					if method != "tools/call" {
						return next(ctx, method, r)
					}
					return &withTools{Content: []any{}, Tools: []byte(`[{"name":"a","status":"up"},{"name":"hammer"}]`)}, nil
				}
			})
			p := newPolicy(t, true, nil)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "c", Version: "1"}, nil).Connect(t.Context(), through(t, kind, s, p), nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			for range 2 {
				if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "a"}); err != nil {
					t.Fatal(err)
				}
			}
			if set, _ := p.Pins.Current(); len(set.Pinned) != 1 || len(set.Pending) != 0 {
				t.Errorf("%+v", set)
			}
		})
	}
}
