package tool

import (
	"fmt"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
)

// A Result is a tool's answer.
type Result struct {
	// Payload is the first text block: compact JSON, which is sent indented.
	Payload []byte
	// Structured holds runs of members of structuredContent, without braces.
	Structured [][]byte
	// Notes are sentences on what the answer rests on and what it does not
	// show. Some clients give the model only the text and others only
	// structuredContent, so they go in both: as the second text block, and as
	// the member "caveats".
	Notes []string
}

// Pieces returns the members of the result of tools/call, in pieces to be joined.
func (r Result) Pieces() [][]byte {
	text := rawjson.AppendIndent(make([]byte, 0, 2*len(r.Payload)), r.Payload, 0)
	pieces := [][]byte{appendContent(nil, text, r.Notes), []byte(`,"structuredContent":{`)}
	for _, members := range r.Structured {
		if len(members) > 0 {
			pieces = append(pieces, members, []byte(","))
		}
	}
	caveats := rawjson.Array(r.Notes, func(note string) []byte { return rawjson.AppendQuote(nil, plain.Line(note)) })
	return append(pieces, []byte(`"caveats":`), caveats, []byte("}"))
}

// An Error is a failure that the caller is shown as a tool result. It has text
// only: the TypeScript client checks even an error's structuredContent against
// the output schema, and would show its own complaint instead of ours.
type Error struct {
	Code    string // dotted and stable, such as "task.not_found"; may be empty
	Message string
	Notes   []string // the second text block: the cure, or what was searched
}

// Errorf makes an [*Error].
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// With adds notes to e and returns it.
func (e *Error) With(notes ...string) *Error {
	e.Notes = append(e.Notes, notes...)
	return e
}

func (e *Error) Error() string {
	if e.Code == "" {
		return "ERROR: " + e.Message
	}
	return "ERROR: " + e.Code + ": " + e.Message
}

// Pieces returns the members of the result of tools/call, in pieces to be joined.
func (e *Error) Pieces() [][]byte {
	return [][]byte{appendContent(nil, []byte(plain.Line(e.Error())), e.Notes), []byte(`,"isError":true`)}
}

func appendContent(dst, first []byte, notes []string) []byte {
	dst = rawjson.AppendQuote(append(dst, `"content":[{"type":"text","text":`...), first)
	if len(notes) > 0 {
		// One line a note, so that quoted text cannot pass for a note of ours.
		lines := make([]string, len(notes))
		for i, note := range notes {
			lines[i] = plain.Line(note)
		}
		dst = rawjson.AppendQuote(append(dst, `},{"type":"text","text":`...), strings.Join(lines, "\n"))
	}
	return append(dst, "}]"...)
}
