// Package jstext measures, orders and trims text as JavaScript does. The honesty
// checks must agree with programs written in it.
package jstext

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Len returns the length of text in UTF-16 code units.
func Len(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Compare orders strings by UTF-16 code units, which puts U+1F600 before U+FF5E.
func Compare(a, b string) int {
	for a != "" && b != "" {
		x, sizeX := utf8.DecodeRuneInString(a)
		y, sizeY := utf8.DecodeRuneInString(b)
		if x != y {
			return cmp.Or(cmp.Compare(firstUnit(x), firstUnit(y)), cmp.Compare(x, y))
		}
		a, b = a[sizeX:], b[sizeY:]
	}
	return cmp.Compare(len(a), len(b))
}

func firstUnit(r rune) rune {
	if r < 0x10000 {
		return r
	}
	high, _ := utf16.EncodeRune(r)
	return high
}

// IsSpace is JavaScript's \s: Unicode white space with U+FEFF and without U+0085.
func IsSpace(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }

// Trim is String.prototype.trim.
func Trim(text string) string { return strings.TrimFunc(text, IsSpace) }

// IsInvisible is the property Default_Ignorable_Code_Point, derived as Unicode's
// DerivedCoreProperties.txt derives it.
func IsInvisible(r rune) bool {
	if r < 0xad || 0xfff9 <= r && r <= 0xfffb || 0x13430 <= r && r <= 0x13440 {
		return false
	}
	return unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Cf, unicode.Variation_Selector) &&
		!unicode.In(r, unicode.White_Space, unicode.Prepended_Concatenation_Mark)
}

// Blank reports whether text has only white space, invisible and control characters.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !IsSpace(r) && !IsInvisible(r) && !unicode.IsControl(r) })
}

// Lower is String.prototype.toLowerCase. Unlike strings.ToLower it knows the
// final sigma and the dotted capital I.
func Lower(text string) string {
	if !strings.ContainsAny(text, "Σİ") {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}
