package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
)

// hasSecret compares digests, so that not even the length shows in the time.
func (p *Proxy) hasSecret(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(p.Secret))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func checkAllowed(hosts, origins []string) error {
	for _, host := range hosts {
		if host != "*" && strings.ContainsAny(host, "/@* ") {
			return fmt.Errorf("the allowed host %q is not a host name; write it like mcp.example.com, or * for any", host)
		}
	}
	for _, origin := range origins {
		if origin != "*" && parseOrigin(origin) == nil {
			return fmt.Errorf("the allowed origin %q is not an origin; write it like https://app.example.com, or * for any", origin)
		}
	}
	return nil
}

// admit keeps web pages from using a visitor's browser to reach the gateway. A
// page can post to any address (hence the Origin check), or point its own name
// at one (hence the Host check, which a secret makes needless). It says why r
// may not be served, or sets the CORS headers of the reply.
func (p *Proxy) admit(w http.ResponseWriter, r *http.Request) (problem string) {
	host := hostName(r.Host)
	_, notAddress := netip.ParseAddr(host)
	ours := notAddress == nil || isLoopback(host) || slices.ContainsFunc(p.AllowedHosts, func(h string) bool { return hostName(h) == host })
	if !ours && !slices.Contains(p.AllowedHosts, "*") {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if len(p.AllowedHosts) > 0 || p.Secret == "" && local != nil && local.IP.IsLoopback() {
			return fmt.Sprintf(`the host "%s" is not allowed; the operator can add it to --allowed-hosts (GATEWAY_ALLOWED_HOSTS)`, plain.Short(host))
		}
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return ""
	}
	page := parseOrigin(origin)
	listed := slices.ContainsFunc(p.AllowedOrigins, func(o string) bool { return o == "*" || page != nil && sameOrigin(page, parseOrigin(o)) })
	// A page whose name was pointed at us also has Origin equal to Host, but
	// not over HTTPS, where the browser has checked a certificate for the name.
	own := page != nil && ((ours || page.Scheme == "https") && strings.EqualFold(page.Host, r.Host) || isLoopback(host) && isLoopback(page.Hostname()))
	w.Header().Add("Vary", "Origin")
	if !listed && !own {
		return fmt.Sprintf(`the origin "%s" is not allowed; the operator can add it to --allowed-origins (GATEWAY_ALLOWED_ORIGINS)`, plain.Short(origin))
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Retry-After, WWW-Authenticate")
	return ""
}

func servePreflight(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", "POST, GET, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Max-Age", "3600")
	w.WriteHeader(http.StatusNoContent)
}

// parseOrigin returns nil for what is not an origin.
func parseOrigin(text string) *url.URL {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || u.Path != "" || u.RawQuery != "" || strings.Contains(u.Host, "*") {
		return nil
	}
	return u
}

func sameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(host(a), host(b))
}

func hostName(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.Trim(hostPort, "[]."))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
