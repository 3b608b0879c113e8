package bridge

import (
	"html/template"
	"net/http"
)

func servePage(w http.ResponseWriter, _ *http.Request, a about) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	// The only error possible is a client that has gone.
	_ = template.Must(template.New("page").Parse(`<!doctype html><title>cwi-mcp</title><p>{{.Endpoint}}{{range .Tools}}<p>{{printf "%s" .}}{{end}}`)).Execute(w, a)
}

// serveAsset reports whether r names one of the page's files.
func serveAsset(http.ResponseWriter, *http.Request) bool { return false }
