package payout

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func find(t *testing.T, q Query) *Result {
	t.Helper()
	if q.Identifiers == nil {
		q.Identifiers = []string{"payout"}
	}
	result, err := Search(q)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// In each source, GONE is in a comment and KEPT is not.
var sources = [][2]string{
	{"a.js", "a // GONE\nKEPT /* GONE\nGONE */ KEPT /*/ GONE */"},
	{"a.js", "'// KEPT \\' /*' + \"/*\" + KEPT // GONE\n'open // KEPT\n// GONE"},
	{"a.js", "`// KEPT ${ {a: `/* KEPT`}.a /* GONE */ } \\` // KEPT` // GONE"},
	{"a.js", "/[/*]/; KEPT; return /\\/*/.test(KEPT) // GONE"},
	{"a.js", "a++ / 2 // GONE\n(a) / 2 // GONE\na[0] / 2 // GONE\na.return / 2 // GONE\nx = {} / 2 // GONE\n1. / 2 // GONE"},
	{"a.js", "if (a) {} /[/*]/.test(KEPT); if (a) /[/*]/.test(KEPT); [.../[/*]/.exec(KEPT)] // GONE"},
	{"a.js", "s.replace(/>/g, '//KEPT'); a << b // GONE\u2028KEPT"},
	{"a.ts", "const a = <T>b / 2; // GONE\nc! / 2 // GONE\nd < /[/*]/.x; KEPT // GONE"},
	{"a.tsx", "const f = <T,>(x: T) => x // GONE\nlet g: <T>(x: T) => T // GONE\n<b>x</b> // GONE"},
	{"a.jsx", "x = <a href=\"//KEPT\\\" /* GONE */ b={c /* GONE */}>it's // KEPT /* <br/> {/* GONE */} {KEPT} */</a> // GONE"},
	{"a.js", "x = <>http://KEPT {a.map((b) => <i key={b} />) // GONE\n}</>; // GONE"},
	{"a.go", "var a = `\\`; var b = \"/*\"; KEPT // GONE\nvar c = `${`; d := '\"' /* GONE */; e := `// KEPT` /* GONE\n*/ KEPT"},
	{"a.go", "\ufeffpackage a\n//line b.go:90 GONE\nKEPT"},
	{"a.go", "a /* KEPT\nKEPT"}, {"a.ts", "a /* KEPT\nKEPT"}, {"a.py", "a // KEPT"},
}

func TestCommentsAreRemovedAndNothingElse(t *testing.T) {
	for _, c := range sources {
		if code, _ := strip(c[0], c[1]); strings.Contains(code, "GONE") || strings.Count(code, "KEPT") != strings.Count(c[1], "KEPT") {
			t.Errorf("%s: %q became %q", c[0], c[1], code)
		}
		search := func(lineEnd string) *Result {
			return find(t, Query{Files: []File{{c[0], strings.ReplaceAll(c[1], "\n", lineEnd)}}, Identifiers: []string{"kept", "gone"}})
		}
		if !reflect.DeepEqual(search("\n"), search("\r\n")) || !reflect.DeepEqual(search("\n"), search("\r")) {
			t.Errorf("%q depends on its line ends", c[1])
		}
	}
}

func FuzzStrip(f *testing.F) {
	for _, c := range sources {
		f.Add(c[1])
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, name := range []string{"a.go", "a.ts", "a.jsx"} {
			code, _ := strip(name, source)
			if strings.Count(code, "\n") != strings.Count(source, "\n") || code != source && !strings.Contains(source, "//") && !strings.Contains(source, "/*") {
				t.Errorf("%s: %q became %q", name, source, code)
			}
			_, _ = Search(Query{Files: []File{{name, source}}, Identifiers: []string{"a", "é"}})
		}
	})
}

func TestWordsAndParts(t *testing.T) {
	for want, words := range map[fit]string{
		wholeWord:  "$payout ./payout-rates PAYOUT 获取payout率",
		wholePart:  "getPayoutRate PAYOUT_BPS payout2 2payout XMLPayout PAYOUTRate _payout",
		insideWord: "payouts prepayout MYPAYOUT épayout payout\u0301",
	} {
		for word := range strings.FieldsSeq(words) {
			for parts, least := range map[bool]fit{false: wholeWord, true: wholePart} {
				result := find(t, Query{Files: []File{{"a.js", word}}, Parts: parts})
				if matched := len(result.Offenses) == 1; matched != (want >= least) || matched == (len(result.Warnings) == 1) {
					t.Errorf("%s, parts %v: %+v", word, parts, result)
				}
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	for want, file := range map[string]File{
		`"payoutRate" at a.js:2 holds "payout". Set matchIdentifierParts`: {"a.js", "\nx.payoutRate"},
		"never closed": {"a.go", "/* a"}, "searched whole": {"a.py", "a"}, "JavaScript's rules": {"a.rs", "// a"}, "is empty": {"a.js", ""},
	} {
		if got := find(t, Query{Files: []File{file}}).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheAnswerIsBoundedAndListsEveryFile(t *testing.T) {
	big := File{"a.js", strings.Repeat("payout\n", 60_000)}
	result := find(t, Query{Files: []File{big, {"b.js", strings.Repeat("é ", 9000) + "payout"}}})
	first, last := result.Offenses[0], result.Offenses[1].Matches[0]
	if first.OmittedMatches == 0 || !strings.HasPrefix(result.Summary(), "FOUND 60001 ") || !last.Truncated || !strings.HasSuffix(last.Text, "payout") || len(last.Text) > maxLine {
		t.Errorf("%s: %d omitted, then %+v", result.Summary(), first.OmittedMatches, last)
	}
}

func TestMatchesDoNotDependOnOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	q := Query{Identifiers: []string{"kept", "a", "A", "a.map", "b"}}
	for i, c := range sources {
		q.Files = append(q.Files, File{fmt.Sprint(i, c[0]), c[1]})
	}
	matches := func() map[string]bool {
		all := map[string]bool{}
		for _, o := range find(t, q).Offenses {
			for _, m := range o.Matches {
				all[fmt.Sprint(o.File, m)] = true
			}
		}
		return all
	}
	want := matches()
	for range 20 {
		random.Shuffle(len(q.Files), reflect.Swapper(q.Files))
		random.Shuffle(len(q.Identifiers), reflect.Swapper(q.Identifiers))
		if got := matches(); len(got) == 0 || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
