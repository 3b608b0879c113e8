package bridge

import (
	"encoding/json"
	"html/template"
	"net/http"
	"sync"

	"github.com/cwi-mcp/cwi-mcp/internal/version"
	"github.com/cwi-mcp/cwi-mcp/server"
)

var homePage = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("home").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>cwi-mcp</title>
<h1>cwi-mcp {{.Version}}</h1>
<p>A read-only MCP server. Send one JSON-RPC message to <code>POST /mcp</code>; it needs no login, handshake or header.
<pre>{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ledger_state_version","arguments":{}}}</pre>
<dl>{{range .Tools}}<dt><code>{{.Name}}</code><dd>{{.Description}}
{{end}}</dl>
`))
})

func (b *Bridge) serveHome(w http.ResponseWriter, r *http.Request) {
	var list struct {
		Result struct {
			Tools []struct{ Name, Description string }
		}
	}
	reply := b.core.Handle(r.Context(), server.Request{Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)})
	if err := json.Unmarshal(reply.Body, &list); err != nil {
		refuse(w, http.StatusInternalServerError, "internal error: the tool list could not be read")
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	// The only error possible is a client that has gone.
	_ = homePage().Execute(w, map[string]any{"Version": version.Number, "Tools": list.Result.Tools})
}
