package server

import (
	"context"
	"errors"

	"github.com/cwi-mcp/cwi-mcp/internal/tool"
)

func (s *Server) invarianceTools(code bool) []*tool.Tool { return nil }

// groupBy runs the function in source on each element of items, a JSON array. Each
// must give a string, or null or undefined for no group.
func (s *Server) groupBy(ctx context.Context, argument, source string, items []byte) ([]*string, error) {
	return nil, errors.New("not written yet")
}
