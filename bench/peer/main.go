// Command peer is the benchmark's other Go servers. The benchmark starts it as
//
//	peer floor|go-sdk|mcp-go DIR
//
// Both libraries are used in their quickest ordinary way: stateless, with JSON
// replies, raw arguments, no schema validation, no limiter and no log.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	servers := map[string]func() http.Handler{"floor": floor, "go-sdk": goSDK, "mcp-go": mcpGo}
	if len(os.Args) != 3 || servers[os.Args[1]] == nil {
		log.Fatal("usage: peer floor|go-sdk|mcp-go DIR")
	}
	handler := servers[os.Args[1]]()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.Println("listening on", listener.Addr())
	log.Fatal(http.Serve(listener, handler))
}

// load decodes a JSON file of the benchmark's folder.
func load[T any](name string) (value T) {
	data, err := os.ReadFile(filepath.Join(os.Args[2], name))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// floor reads the body and sends the reply that cwi-mcp gave.
func floor() http.Handler {
	replies := load[map[string][]byte]("replies.json")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return
		}
		reply := replies[r.URL.Path]
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply) // The client reports a lost reply.
	})
}

// A definition is an entry of tools/list, with its schemas left encoded.
type definition[Annotations any] struct {
	Name, Title, Description  string
	InputSchema, OutputSchema json.RawMessage
	Annotations               Annotations
}

func goSDK() http.Handler {
	tools := newTools()
	server := mcp.NewServer(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil)
	for _, d := range load[[]definition[*mcp.ToolAnnotations]]("tools.json") {
		server.AddTool(&mcp.Tool{
			Name: d.Name, Title: d.Title, Description: d.Description, Annotations: d.Annotations,
			InputSchema: d.InputSchema, OutputSchema: d.OutputSchema,
		}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			a, err := tools.call(d.Name, request.Params.Arguments)
			if err != nil {
				return nil, err
			}
			return &mcp.CallToolResult{
				Content:           []mcp.Content{&mcp.TextContent{Text: a.text}, &mcp.TextContent{Text: a.notes}},
				StructuredContent: a.structured,
			}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func mcpGo() http.Handler {
	tools := newTools()
	server := mcpgoserver.NewMCPServer("mcp-go", "1")
	for _, d := range load[[]definition[mcpgo.ToolAnnotation]]("tools.json") {
		server.AddTool(mcpgo.Tool{
			Name: d.Name, Title: d.Title, Description: d.Description, Annotations: d.Annotations,
			RawInputSchema: d.InputSchema, RawOutputSchema: d.OutputSchema,
		}, func(_ context.Context, request mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
			a, err := tools.call(d.Name, request.Params.RawArguments)
			if err != nil {
				return nil, err
			}
			return &mcpgo.CallToolResult{
				Content:           []mcpgo.Content{mcpgo.NewTextContent(a.text), mcpgo.NewTextContent(a.notes)},
				StructuredContent: a.structured,
			}, nil
		})
	}
	return mcpgoserver.NewStreamableHTTPServer(server, mcpgoserver.WithStateLess(true), mcpgoserver.WithDisableStreaming(true))
}
