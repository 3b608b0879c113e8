package ledger

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions here take apart JSON that [compactFile] has made valid and
// compact. They check nothing again and copy nothing, which is what makes it
// cheap to parse many versions of a file. What they yield has no spare
// capacity, so that appending to it cannot write into the document.

// rawMembers yields the quoted name and the value of each member of an object.
func rawMembers(object json.RawMessage) iter.Seq2[json.RawMessage, json.RawMessage] {
	return func(yield func(name, value json.RawMessage) bool) {
		for i := 1; i < len(object)-1; {
			colon := rawStringEnd(object, i)
			end := rawValueEnd(object, colon+1)
			if !yield(object[i:colon:colon], object[colon+1:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// rawElements yields each member of an array.
func rawElements(array json.RawMessage) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for i := 1; i < len(array)-1; {
			end := rawValueEnd(array, i)
			if !yield(array[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// rawValueEnd returns the index of the comma or bracket that follows the member
// value that starts at b[i].
func rawValueEnd(b []byte, i int) int {
	for depth := 0; ; i++ {
		switch b[i] {
		case '"':
			i = rawStringEnd(b, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
}

// rawStringEnd returns the index just past the string that starts at b[i], or
// len(b) if it is not closed.
func rawStringEnd(b []byte, i int) int {
	for {
		n := bytes.IndexByte(b[i+1:], '"')
		if n < 0 {
			return len(b)
		}
		i += n + 1
		backslashes := 0
		for b[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

// rawText returns the text of a JSON string, with U+FFFD for a lone surrogate.
func rawText(raw json.RawMessage) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // The only error left is a lone surrogate.
	return text
}

func rawString(raw json.RawMessage) string { return string(rawText(raw)) }

func rawIsString(raw json.RawMessage) bool { return len(raw) > 0 && raw[0] == '"' }

// rawAbsent reports whether a value is missing or null.
func rawAbsent(raw json.RawMessage) bool { return len(raw) == 0 || raw[0] == 'n' }

func rawKind(raw json.RawMessage) string {
	switch raw[0] {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}

// rawObject builds an object from keys, which need no escaping, and the values
// in the same positions. A key with no value is left out.
func rawObject(keys []string, values []json.RawMessage) json.RawMessage {
	size := len("{}")
	for i, key := range keys {
		if values[i] != nil {
			size += len(`"":,`) + len(key) + len(values[i])
		}
	}
	b := append(make([]byte, 0, size), '{')
	for i, key := range keys {
		if values[i] == nil {
			continue
		}
		if len(b) > 1 {
			b = append(b, ',')
		}
		b = append(append(append(b, '"'), key...), `":`...)
		b = append(b, values[i]...)
	}
	b = append(b, '}')
	return b[:len(b):len(b)]
}
