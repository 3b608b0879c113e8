package plain

import (
	"strings"
	"testing"
)

func TestHiddenCharactersBecomeEscapes(t *testing.T) {
	text := "é — 😀\n\x1b[2J\u009b\u202e\u200b\U000e0041\xff"
	if got, want := Line(text), `é — 😀\u000a\u001b[2J\u009b\u202e\u200b\udb40\udc41`+"\ufffd"; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
	if got, want := Lines("a\r\nb"), "a\\u000d\nb"; got != want {
		t.Errorf("Lines = %q, want %q", got, want)
	}
}

func TestShortCutsAtACharacterAndSaysSo(t *testing.T) {
	fits := strings.Repeat("é", 200)
	if Short(fits) != fits || Short(fits+"é") != fits+"…" {
		t.Errorf("got %q and %q", Short(fits), Short(fits+"é"))
	}
}
