package corroborate

import (
	"fmt"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// The URL parser is quadratic in places, and so is punycode. Web servers
// commonly refuse a longer request line.
const maxURL = 8192

var errLongURL = fmt.Errorf("is a URL of more than %d bytes before its fragment; shorten it", maxURL)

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
	if s := scheme(text); s != "http" && s != "https" {
		return nil, nil
	}
	if i := strings.IndexByte(text, '#'); i >= 0 {
		text = text[:i+1]
	}
	if len(strings.TrimSuffix(text, "#")) > maxURL {
		return nil, errLongURL
	}
	if u, invalid := whatwg.Parse(text); invalid == nil {
		a = newAddress(u)
	}
	return a, nil
}

func newAddress(u *whatwg.Url) *address {
	a := &address{host: strings.TrimRight(u.Hostname(), "."), path: upperEscapes(u.Pathname()), query: upperEscapes(u.Search())}
	if a.host == "" {
		return nil
	}
	// A host whose last label is a number has been read as IPv4, or refused.
	a.numeric = a.host[0] == '[' || strings.Trim(a.host, "0123456789.") == ""
	if u.Port() != "" {
		a.port = ":" + u.Port()
	}
	user := u.Username()
	if u.Password() != "" {
		user += ":" + u.Password()
	}
	if user != "" {
		user = upperEscapes(user) + "@"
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
