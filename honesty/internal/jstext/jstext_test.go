package jstext

import (
	"slices"
	"testing"
)

func TestJavaScriptsHabits(t *testing.T) {
	sorted := []string{"\uff5e", "9", "😁", "", "😀", "10", "1"}
	slices.SortFunc(sorted, Compare)
	if !slices.Equal(sorted, []string{"", "1", "10", "9", "😀", "😁", "\uff5e"}) {
		t.Errorf("sorted as %q", sorted)
	}
	if Len("a😀é") != 4 || Trim("\ufeff a\u0085") != "a\u0085" || Lower("ΟΔΟΣ İ") != "οδος i\u0307" {
		t.Errorf("%d %q %q", Len("a😀é"), Trim("\ufeff a\u0085"), Lower("ΟΔΟΣ İ"))
	}
	for text, want := range map[string]bool{"": true, " \u200b\x00\u3164\U000e0041\u00ad": true, "\u0600": false, "\ufff9": false, " a": false} {
		if Blank(text) != want {
			t.Errorf("Blank(%+q) = %v", text, !want)
		}
	}
}
