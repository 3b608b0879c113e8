// Package redact keeps secrets out of what is shown: those that look like keys,
// and those that the user gave us, which a server may repeat.
package redact

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/threat"
)

const (
	mark = "[redacted]"
	// A shorter value would be found inside ordinary words.
	shortest = 6
	// maxName is the longest name that MCP allows.
	maxName = 128
)

var secretName = regexp.MustCompile(`(?i)key|token|secret|passw|auth|credential|cookie|signature|^sig$`)

// Secrets are the values known to be secret. The zero value knows none, and still
// finds those that look like keys.
type Secrets struct{ values []string }

// Known gathers the secrets of a connection: the token, the URL's password, and
// each query parameter, header and KEY=value whose name suggests one.
func Known(address, token string, header http.Header, env []string) Secrets {
	values := []string{token}
	named := func(name string, given ...string) {
		for _, value := range given {
			if secretName.MatchString(name) {
				values = append(values, value, value[strings.LastIndexByte(value, ' ')+1:]) // with and without "Bearer "
			}
		}
	}
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		values = append(values, password)
		for name, given := range parsed.Query() {
			named(name, given...)
		}
	}
	for name, given := range header {
		named(name, given...)
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		named(name, value)
	}
	values = slices.DeleteFunc(values, func(value string) bool { return len(value) < shortest })
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return Secrets{values}
}

// Text returns text with every secret replaced.
func (s Secrets) Text(text string) string {
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, mark)
	}
	return threat.Redact(text)
}

// Name is Text for something that ought to be short, and is cut if it is not.
func (s Secrets) Name(name string) string {
	name = s.Text(name)
	if len(name) > maxName {
		return strings.ToValidUTF8(name[:maxName], "") + "…"
	}
	return name
}

// Names is Name for each of a list.
func (s Secrets) Names(names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = s.Name(name)
	}
	return out
}

// URL returns an address without its user, password and secret parameters.
func (s Secrets) URL(address string) string {
	base, query, hasQuery := strings.Cut(address, "?")
	if scheme, rest, ok := strings.Cut(base, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		base = scheme + "://" + rest[strings.LastIndexByte(host, '@')+1:]
	}
	if hasQuery {
		pairs := strings.Split(query, "&")
		for i, pair := range pairs {
			pairs[i] = hideValue(pair)
		}
		base += "?" + strings.Join(pairs, "&")
	}
	return s.Text(base)
}

// Command returns a command line without the values of its secret flags.
func (s Secrets) Command(words []string) string {
	shown := make([]string, len(words))
	for i, word := range words {
		switch {
		case i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=") && secretName.MatchString(words[i-1]):
			shown[i] = mark
		case strings.Contains(word, "://"):
			shown[i] = s.URL(word)
		default:
			shown[i] = hideValue(word)
		}
	}
	return s.Text(strings.Join(shown, " "))
}

// hideValue hides what follows the name in NAME=value or "Name: value", if the
// name suggests a secret.
func hideValue(pair string) string {
	if end := strings.IndexAny(pair, "=:"); end >= 0 && secretName.MatchString(pair[:end]) {
		return pair[:end+1] + mark
	}
	return pair
}

// JSON returns valid JSON, compact, with the secrets in its strings replaced.
// Strings that hold none keep their spelling.
func (s Secrets) JSON(value []byte) []byte {
	rest := rawjson.AppendCompact(nil, value)
	out := make([]byte, 0, len(rest))
	for quoted := range rawjson.Strings(rest) {
		text, _ := rawjson.Unquote(quoted)
		if clean := s.Text(text); clean != text {
			start := cap(rest) - cap(quoted) // quoted is a slice of rest
			out, rest = rawjson.AppendQuote(append(out, rest[:start]...), clean), rest[start+len(quoted):]
		}
	}
	return append(out, rest...)
}

// Summary returns the first string members of an object, each as a Name.
func (s Secrets) Summary(object []byte) []byte {
	const most = 16
	var summary rawjson.Object
	seen := map[string]bool{}
	for key, value := range rawjson.Members(object) {
		if text, _ := rawjson.Unquote(value); rawjson.Kind(value) == '"' && !seen[key] && len(seen) < most {
			seen[key] = true
			summary.String(s.Name(key), s.Name(text))
		}
	}
	return summary.JSON()
}
