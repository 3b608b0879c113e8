package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that [Check] accepts. It is jsontext's own.
const MaxDepth = 10000

// ErrTooDeep is returned by [Check] for nesting past [MaxDepth].
var ErrTooDeep = fmt.Errorf("nested deeper than %d levels", MaxDepth)

// lenient leaves repeated keys and lone surrogates for the reader of each value
// to judge, since it can name the field.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Check reports, in words, why text is not exactly one JSON value.
func Check(text []byte) error {
	if jsontext.Value(text).IsValid(lenient...) {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...)
	err := decoder.SkipValue()
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return fmt.Errorf("more text follows the JSON value that ends at byte %d", decoder.InputOffset())
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon")
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case decoder.StackDepth() >= MaxDepth:
		return ErrTooDeep
	case errors.As(err, &syntax):
		return fmt.Errorf("%w, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return err
}

// Unquote decodes a JSON string. ok is false for any other value, and for a
// string with a lone surrogate, which comes back with U+FFFD in its place.
func Unquote(value []byte) (text string, ok bool) {
	if len(value) >= 2 && value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1]), true
	}
	decoded, err := jsontext.AppendUnquote(nil, value)
	return string(decoded), err == nil
}

// AppendQuote appends text as a JSON string, escaping only what JSON requires.
// Bytes that are not UTF-8 become U+FFFD.
func AppendQuote[Text ~string | ~[]byte](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The only error reports that replacement.
	return dst
}

// Marshal encodes a value of one of our own types compactly, leaving &, < and >
// as they are. It panics on a type that cannot be encoded, which is a bug.
func Marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// AppendCompact appends valid JSON without its white space.
func AppendCompact(dst, text []byte) []byte {
	out := bytes.NewBuffer(dst)
	if err := json.Compact(out, text); err != nil {
		panic(err) // The caller has checked it.
	}
	return out.Bytes()
}

// AppendIndent appends compact, valid JSON laid out as JavaScript's
// JSON.stringify(value, null, 2) would, as if it stood depth levels deep.
func AppendIndent(dst, compact []byte, depth int) []byte {
	// Past this depth lines stop moving right, or a deeply nested value would
	// grow with the square of its size.
	const widest = "\n                                                                "
	newline := func() { dst = append(dst, widest[:min(1+2*depth, len(widest))]...) }
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; c {
		case '"':
			end := closingQuote(compact, i)
			dst = append(dst, compact[i:end+1]...)
			i = end
		case '{', '[':
			dst = append(dst, c)
			if next := compact[i+1]; next == '}' || next == ']' {
				dst = append(dst, next)
				i++
				continue
			}
			depth++
			newline()
		case '}', ']':
			depth--
			newline()
			dst = append(dst, c)
		case ',':
			dst = append(dst, c)
			newline()
		case ':':
			dst = append(dst, ": "...)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
