// Package bridge serves a [server.Server] over stateless HTTP.
//
// POST /mcp takes one JSON-RPC message and returns its reply. It needs no
// handshake, session or header, so a plain `curl -d` works. GET /health says
// that the process is alive, and GET / says how to connect.
//
// The bridge knows HTTP and no tool: routes, the body cap, rate limits, and
// which hosts and origins may call. Its callers are strangers.
package bridge

import (
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/cwi-mcp/cwi-mcp/internal/httplimit"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/version"
	"github.com/cwi-mcp/cwi-mcp/server"
)

// Options configure a [Bridge]. The zero value works.
type Options struct {
	// Rate is the requests a minute allowed to each client address, all usable
	// at once. Zero means 60; a negative number means no limit.
	Rate int

	// AllowedHosts are the names by which this server is reached, without a
	// port; "*" allows any. With none, a connection over loopback must name a
	// loopback host, and any other connection may name any host.
	AllowedHosts []string

	// AllowedOrigins are the web origins whose pages may call, such as
	// "https://app.example"; "*" allows any. A request with no Origin is always
	// allowed, and so is one from the server's own origin.
	AllowedOrigins []string
}

// A Bridge is the HTTP handler of a server.
type Bridge struct {
	core    *server.Server
	guard   guard
	rate    int
	limiter *httplimit.Limiter // nil for no limit
}

// New returns the handler for core, or an error that names a bad option.
func New(core *server.Server, options Options) (*Bridge, error) {
	guard, err := newGuard(options.AllowedHosts, options.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	b := &Bridge{core: core, guard: guard, rate: options.Rate}
	if b.rate == 0 {
		b.rate = 60
	}
	if b.rate > 0 {
		b.limiter = httplimit.NewLimiter(b.rate)
	}
	return b, nil
}

// ServeHTTP routes one request. Nothing is redirected: some clients do not
// follow redirects, and behind TLS termination they point at http://.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	path, reads := r.URL.Path, r.Method == http.MethodGet || r.Method == http.MethodHead
	if path == "/health" && reads { // Hosts probe it often, under names of their own.
		serveHealth(w)
		return
	}
	if !b.guard.admit(w, r) {
		return
	}
	endpoint := path == "/mcp" || path == "/mcp/" || path == "/" && !reads
	switch {
	case endpoint && r.Method == http.MethodOptions:
		servePreflight(w)
	case endpoint && r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST")
		writeJSON(w, http.StatusMethodNotAllowed, []byte(`{"error":"method not allowed; use POST /mcp (stateless)"}`))
	case !endpoint && (!reads || path != "/" && path != "/index.html"):
		writeJSON(w, http.StatusNotFound, []byte(`{"error":"not found","hint":"the MCP endpoint is POST /mcp and needs no login; GET / says how to call it"}`))
	case !b.withinRate(w, r):
	case endpoint:
		b.serveMCP(w, r)
	default:
		b.serveHome(w, r)
	}
}

func serveHealth(w http.ResponseWriter) {
	var body rawjson.Object
	body.Bool("ok", true)
	body.String("server", version.ServerName)
	body.String("version", version.Number)
	writeJSON(w, http.StatusOK, body.JSON())
}

// withinRate answers 429 itself when the client has used up its requests.
func (b *Bridge) withinRate(w http.ResponseWriter, r *http.Request) bool {
	if b.limiter == nil {
		return true
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // Peers with no IP address share the zero one.
	retry, ok := b.limiter.Allow(peer.Addr(), time.Now())
	if !ok {
		seconds := int((retry + time.Second - 1) / time.Second)
		w.Header().Set("Retry-After", strconv.Itoa(max(1, seconds)))
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("rate limited: %d req/min; wait %d s and send the request again", b.rate, max(1, seconds)))
	}
	return ok
}
