// Package plain keeps text that others wrote from acting on whatever shows it.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Hidden reports whether r is a control, invisible or direction-changing
// character: one that a reader would not see for what it is.
func Hidden(r rune) bool {
	if r < 0x7f {
		return r < ' '
	}
	return r == '\u2800' || // the blank Braille cell
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
			unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// AppendEscape appends r as a JSON escape: \u202e, or a surrogate pair.
func AppendEscape(dst []byte, r rune) []byte {
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}

// Line writes every [Hidden] character of text, line ends included, as a JSON
// escape.
func Line(text string) string { return escape(text, Hidden) }

// Lines is [Line] for text whose line feeds are meant. Indented JSON stays
// JSON with the same value.
func Lines(text string) string {
	return escape(text, func(r rune) bool { return r != '\n' && Hidden(r) })
}

func escape(text string, hidden func(rune) bool) string {
	if utf8.ValidString(text) && strings.IndexFunc(text, hidden) < 0 {
		return text
	}
	out := make([]byte, 0, len(text)+16)
	for _, r := range text {
		if hidden(r) {
			out = AppendEscape(out, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// JSON writes every [Hidden] character of compact, valid JSON as an escape. The
// value stays the same. It returns its argument if there is none.
func JSON(compact []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(compact); i++ {
		if compact[i] < 0x7f {
			continue
		}
		r, size := utf8.DecodeRune(compact[i:])
		if Hidden(r) {
			out = AppendEscape(append(out, compact[copied:i]...), r)
			copied = i + size
		}
		i += size - 1
	}
	if out == nil {
		return compact
	}
	return append(out, compact[copied:]...)
}

// Short returns a [Line] of text for quoting in a message: its first 200
// characters, with an ellipsis if there were more.
func Short(text string) string {
	count := 0
	for i := range text {
		if count++; count > 200 {
			return Line(text[:i]) + "…"
		}
	}
	return Line(text)
}
