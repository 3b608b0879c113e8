package corroborate

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func supporting(sources ...string) (signals []Signal) {
	for _, source := range sources {
		signals = append(signals, Signal{Source: source, Kind: "structural", Vote: supports})
	}
	return signals
}

func grade(t *testing.T, signals []Signal) *Graded {
	t.Helper()
	g, err := Grade(Evidence{Signals: signals, Coverage: strong})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func merges(g *Graded) string {
	var all []string
	for _, group := range g.Groups {
		for _, m := range group.Merges {
			all = append(all, m.Rule+" "+m.Key)
		}
	}
	return strings.Join(all, "; ")
}

func TestPageKeys(t *testing.T) {
	for text, want := range map[string]string{
		" HTTP://Bücher.Example.:80/a/../b/%2e/%c3%a9?#x ": "http://xn--bcher-kva.example/b/%C3%A9",
		"https://example.com":                              "https://example.com/",
		"https://faß.de/e\u0301 x?q=%2f'":                  "https://xn--fa-hia.de/%C3%A9%20x?q=%2F%27",
		`https:\\u:p@0x7f.1:8443\a`:                        "https://u:p@127.0.0.1:8443/a",
		"http://[0:0::1]/100%":                             "http://[::1]/100%",
		"https://a_b.example.com/a??":                      "https://a_b.example.com/a??",
		"https://not a host//x":                            "https://not a host//x",
		"FTP://Example.com//a#b":                           "FTP://Example.com//a#b",
		"././/docs///a.md":                                 "docs/a.md",
		"//host//share":                                    "//host/share",
		"///etc":                                           "/etc",
		"../a/./b":                                         "../a/./b",
	} {
		if got, _, err := locate(text); got != want || err != nil {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestWhatCountsAsOneSource(t *testing.T) {
	for _, c := range [][3]string{ // An empty merge means two sources.
		{"https://web.archive.org/web/2020id_/http://www.example.com/a", "https://example.com/b", "same-site example.com"},
		{"https://web.archive.org/web/1/https://web.archive.org/web/2/https://example.com/", "https://example.com/", ""},
		{"https://www.github.com/A/%42.git", "https://api.github.com/repos/a/b/issues", "same-repo github.com/a/b"},
		{"https://github.com/a", "https://github.com/A?tab=x", "same-repo github.com/a"},
		{"https://github.com/a/b", "https://codeload.github.com/a/c/zip/main", ""},
		{"https://github.com/features/a", "https://docs.github.com/en", "same-site github.com"},
		{"https://gitlab.com/a/b/c/-/issues", "https://gitlab.com/a/b/c/blob/x", "same-repo gitlab.com/a/b/c"},
		{"https://gitlab.com/a/b/c", "https://gitlab.com/a/b/d", ""},
		{"https://bitbucket.org/a/b/src", "https://api.bitbucket.org/2.0/repositories/a/b", "same-repo bitbucket.org/a/b"},
		{"https://codeberg.org/a/b", "https://codeberg.org/api/v1/repos/a/b/tags", "same-repo codeberg.org/a/b"},
		{"https://old.reddit.com/r/a?x", "http://www.reddit.com/r/a?x", "same-page reddit.com/r/a?x"},
		{"https://pubmed.ncbi.nlm.nih.gov/1", "https://pubmed.ncbi.nlm.nih.gov/2", ""},
		{"http://127.0.0.1:1/a", "https://127.0.0.1:1/b", "same-site 127.0.0.1:1"},
		{"http://localhost:1/", "http://localhost:2/", ""},
		{"http://127.0.0.1/", "http://127.1.0.1/", ""},
		{"https://a.github.io/", "https://b.github.io/", ""},
		{"https://a.github.io/x", "https://www.a.github.io/y", "same-site a.github.io"},
		{"https://news.example.co.uk/", "https://example.co.uk/", "same-domain example.co.uk"},
		{"https://a.co.uk/", "https://b.co.uk/", ""},
		{"https://a.example.de/", "https://b.example.de/", "same-domain example.de"},
		{"https://a.example.ru/", "https://b.example.ru/", ""},
		{"https://blog.com/", "https://docs.com/", ""},
		{"example.com", "https://example.com/", ""},
		{"./a.md", "a.md", "same-page a.md"},
	} {
		if g := grade(t, supporting(c[0], c[1])); merges(g) != c[2] || (g.Supports == 2) != (c[2] == "") {
			t.Errorf("%q: %d sources, %q", c, g.Supports, merges(g))
		}
	}
}

func TestDeclaredOrigins(t *testing.T) {
	signals := supporting("https://example.com/a", "https://example.com/b", "c", "d")
	signals[0].Origin = new("Team")
	signals[2].Origin = new(" https://www.example.com/z ")
	signals[3].DerivedFrom = []string{"Team", "team"}
	if g := grade(t, signals); g.Supports != 2 || merges(g) != "derived-from Team; declared-origin https://www.example.com/z" {
		t.Errorf("%d sources: %s", g.Supports, merges(g))
	}
	if g, _ := Grade(Evidence{Signals: signals, Coverage: strong, InferOrigins: new(false)}); g.Supports != 3 {
		t.Errorf("%d sources without inference", g.Supports)
	}
}

func TestCoverage(t *testing.T) {
	for sample, want := range map[Sample]string{
		{0, 0, true}: thin, {0, 9, true}: thin, {1, 30, true}: strong, {1, 30, false}: partial, {1, 31, true}: thin,
		{60, 100, true}: strong, {59, 100, true}: partial, {15, 100, false}: partial, {14, 100, true}: thin, {1, 0, true}: "", {0, -1, true}: "",
	} {
		if got, err := (Evidence{Sample: &sample}).coverage(); got != want || (err != nil) != (want == "") {
			t.Errorf("%v: %q, %v", sample, got, err)
		}
	}
}

func TestDisagreementWithThePublicSuffixListIsReported(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.example.ru/", "https://b.example.ru/", "gives them one owner"},
		{"https://a.deno.dev/", "https://b.deno.dev/", "gives them different owners"},
		{"https://a.substack.com/", "https://b.substack.com/", ""},
		{"https://a.example.com/", "https://b.example.com/", ""},
		{"http://127.0.0.1/", "http://127.1.0.1/", ""},
	} {
		if got := strings.Join(grade(t, supporting(c[0], c[1])).Warnings, ""); !strings.Contains(got, c[2]) || (got == "") != (c[2] == "") {
			t.Errorf("%q: %s", c, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	// Signal i shares an entry with each later one, so each pair is a merge.
	tangled := make([]Signal, 100)
	for i := range tangled {
		tangled[i] = supporting(fmt.Sprint(i, strings.Repeat("x", 2000)))[0]
		for j := range tangled {
			tangled[i].DerivedFrom = append(tangled[i].DerivedFrom, fmt.Sprint(min(i, j), max(i, j)))
		}
	}
	for want, signals := range map[string][]Signal{
		"signals[1].source must not be blank":         supporting("a", "\u2800\u0301\ue000\ufffc\u3164\u0600\u0378 "),
		"signals[0].origin must not be blank":         {{Source: "a", Kind: "textual", Vote: supports, Origin: new("")}},
		"signals[0].derivedFrom[1] must not be blank": {{Source: "a", Kind: "textual", Vote: "inconclusive", DerivedFrom: []string{"b", " "}}},
		"signals[0].source is a URL of more than":     supporting("https://example.com/" + strings.Repeat("a", maxURL)),
		"signals[1].source is a URL of more than":     supporting("a", "https://u@"+strings.Repeat("a", maxHost+1)),
		"signals[2].source is a URL of more than":     supporting("a", "b", "https://example.com"+strings.Repeat("/", maxSegments+1)),
		"merges would pass the limit":                 tangled,
	} {
		if _, err := Grade(Evidence{Signals: signals, Coverage: thin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	grade(t, supporting("https://example.com/#"+strings.Repeat("a", maxURL)))
}

func TestTheVerdictDoesNotDependOnOrderOrRepeats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	name := func() string {
		return pick("https://a.", "https://b.", "https://github.com/", "./", "") + pick("x", "y", "z") + pick(".com", ".ru")
	}
	for range 500 {
		signals := make([]Signal, random.IntN(9))
		for i := range signals {
			signals[i] = Signal{Source: name(), Kind: pick("textual", "textual", "behavioral"), Vote: pick(supports, supports, supports, contradicts, "inconclusive")}
			switch random.IntN(4) {
			case 0:
				signals[i].Origin = new(name())
			case 1:
				signals[i].DerivedFrom = []string{name(), name()}
			}
		}
		outcome := func(g *Graded) []any { return []any{g.Verdict, g.Direction, g.Supports, g.Contradicts, g.Warnings} }
		others := slices.Concat(signals, signals[:len(signals)/2])
		random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		if a, b := outcome(grade(t, signals)), outcome(grade(t, others)); !reflect.DeepEqual(a, b) {
			t.Fatalf("%+v:\n%v\n%v", signals, a, b)
		}
	}
}

func FuzzSource(f *testing.F) {
	for _, seed := range []string{"https://web.archive.org/web/1/http://a.b.co.uk./%2f?x#y", "https://gitlab.com/a/b/-/c", "http://[::1]:2", ".//a", "http://a..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		signals := supporting(source, " "+source+"\n", "copy")
		signals[2].DerivedFrom = []string{source}
		if g, err := Grade(Evidence{Signals: signals, Coverage: strong}); err == nil && g.Supports != 1 {
			t.Errorf("%q corroborates itself", source)
		}
	})
}
