package gateway

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cwi-mcp/cwi-mcp/bridge"
	"github.com/cwi-mcp/cwi-mcp/ledger"
	"github.com/cwi-mcp/cwi-mcp/server"
)

// BenchmarkSmallCallToAFastServer is the gateway's worst case: a bare client, and
// a server that costs little more than HTTP itself. The standard library's reverse
// proxy, which checks nothing, shows what a second hop alone costs.
func BenchmarkSmallCallToAFastServer(b *testing.B) {
	core, err := server.New(server.Options{Ledger: ledger.Config{Source: server.Demo, CacheDir: b.TempDir()}})
	if err != nil {
		b.Fatal(err)
	}
	defer core.Close()
	handler, err := bridge.New(core, bridge.Options{Rate: -1})
	if err != nil {
		b.Fatal(err)
	}
	direct := backend(b, handler)
	proxied, _ := serve(b, Options{Backend: direct})
	origin, _ := url.Parse(strings.TrimSuffix(direct, "/mcp"))
	urls := []string{direct, proxied, backend(b, httputil.NewSingleHostReverseProxy(origin))}
	call := func(url string) time.Duration {
		start := time.Now()
		response, err := http.Post(url, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ledger_state_version"}}`))
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); !bytes.Contains(body, []byte(`"version":`)) {
			b.Fatalf("%s", body)
		}
		return time.Since(start)
	}
	call(proxied)
	var spent [3]time.Duration
	for b.Loop() {
		for i, url := range urls {
			spent[i] += call(url)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N), "µs/direct")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "gateway/direct")
	b.ReportMetric(float64(spent[2])/float64(spent[0]), "bare-proxy/direct")
}
