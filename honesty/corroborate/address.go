package corroborate

import (
	"fmt"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// The URL parser is quadratic in the number of segments, and punycode in the
// length of the host. Web servers commonly refuse a longer URL, and DNS a host of
// half this length.
const (
	maxURL      = 8192
	maxHost     = 512
	maxSegments = 256
)

var errLongURL = fmt.Errorf("is a URL of more than %d bytes before its fragment, %d in its host, or %d path segments; shorten it", maxURL, maxHost, maxSegments)

// An address is a normalised http(s) URL.
type address struct {
	page              string // all of it but the fragment
	host              string
	port, path, query string // each with its leading mark, or empty
	numeric           bool   // the host is an IP address
}

// scheme returns the scheme of text in lower case, or nothing.
func scheme(text string) string {
	for i, r := range text {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
		case i > 0 && ('0' <= r && r <= '9' || r == '+' || r == '-' || r == '.'):
		case r == ':':
			return strings.ToLower(text[:i])
		default:
			return ""
		}
	}
	return ""
}

// parseAddress returns nil for what is not a valid http(s) URL.
func parseAddress(text string) (a *address, err error) {
	s := scheme(text)
	if s != "http" && s != "https" {
		return nil, nil
	}
	text, _, _ = strings.Cut(text[len(s)+1:], "#")
	rest := strings.TrimLeft(text, "/\\\t\r\n")
	end := strings.IndexAny(rest+"/", `/\?`)
	// A user name is kept as written, since the parser is quadratic there too.
	start := strings.LastIndexByte(rest[:end], '@') + 1
	path, _, _ := strings.Cut(rest[end:], "?")
	if len(s)+1+len(text) > maxURL || end-start > maxHost || strings.Count(path, "/")+strings.Count(path, `\`) > maxSegments {
		return nil, errLongURL
	}
	// The empty fragment keeps a space before the real one from being trimmed.
	if u, invalid := whatwg.Parse(s + "://" + rest[start:] + "#"); invalid == nil && start < end {
		a = newAddress(u, strings.TrimLeft(rest[:start], "@"))
	}
	return a, nil
}

func newAddress(u *whatwg.Url, user string) *address {
	a := &address{host: strings.TrimRight(u.Hostname(), "."), path: upperEscapes(u.Pathname()), query: upperEscapes(u.Search())}
	if a.host == "" {
		return nil
	}
	// A host whose last label is a number has been read as IPv4, or refused.
	a.numeric = a.host[0] == '[' || strings.Trim(a.host, "0123456789.") == ""
	if u.Port() != "" {
		a.port = ":" + u.Port()
	}
	a.page = u.Scheme() + "://" + user + a.host + a.port + a.path + a.query
	return a
}

func upperEscapes(text string) string {
	const hex = "0123456789abcdefABCDEF"
	out := []byte(text)
	for i := 0; i+2 < len(text); i++ {
		if text[i] == '%' && strings.IndexByte(hex, text[i+1]) >= 0 && strings.IndexByte(hex, text[i+2]) >= 0 {
			copy(out[i+1:], strings.ToUpper(text[i+1:i+3]))
		}
	}
	return string(out)
}

// cleanPath is gentler than path.Clean: ".." may cross a link, and exactly two
// leading slashes may name a host.
func cleanPath(path string) string {
	out := make([]byte, 0, len(path))
	for i := range len(path) {
		if path[i] != '/' || i == 0 || path[i-1] != '/' || i == 1 && !strings.HasPrefix(path, "///") {
			out = append(out, path[i])
		}
	}
	for path = string(out); strings.HasPrefix(path, "./") && len(path) > 2; {
		path = path[2:]
	}
	return path
}
