// Command client asks a running cwi-mcp-http for its stuck tasks, with the
// official Go SDK.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:3000/mcp", "the server's endpoint")
	flag.Parse()
	if err := run(context.Background(), *url); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "ledger_tasks", Arguments: map[string]any{"stuck": true}})
	if err != nil {
		return err
	}
	// The first block is the answer. Show the second too: it says if that is stale, partial or a demo.
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			fmt.Println(text.Text)
		}
	}
	if result.IsError {
		return errors.New("the tool gave an error")
	}
	return nil
}
