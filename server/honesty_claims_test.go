package server

import (
	"fmt"
	"strings"
	"testing"
)

func signalOf(source, vote string) string {
	return fmt.Sprintf(`{"source":%q,"kind":"behavioral","vote":%q,"detail":""}`, source, vote)
}

func TestCorroborationSaysWhatItsVerdictMeans(t *testing.T) {
	s := honest(t, false)
	const few = `{"sampledUnits":1,"totalUnits":30,"hadStructuralReadAccess":true}`
	for _, c := range [][]string{
		{signalOf("a", "contradicts") + "," + signalOf("b", "contradicts"), `"strong"`, "Direction: contradicts. Verdict: confirmed.", "confirmed false"},
		{signalOf("a", "supports"), few, "strong (1 of 30 units sampled)", "3% of it was sampled", "only one independent source"},
		{signalOf("a\nb", "supports") + "," + signalOf("./a\nb", "contradicts"), quote(few), "Verdict: mixed", `"a\u000ab" is counted on both sides`},
	} {
		wantAll(t, call(t, s, "corroborate_evidence", `{"signals":[`+c[0]+`],"coverage":`+c[1]+`}`).summary(), c[2:]...)
	}
	for coverage, want := range map[string]string{
		`"Strong"`:                          "coverage must be one of strong, partial, thin",
		`null`:                              "coverage must be strong, partial, thin or",
		`{"sampledUnits":1,"totalUnits":2}`: "coverage.hadStructuralReadAccess is missing",
		`{"sampledUnits":1.5}`:              "coverage.sampledUnits must be a whole number",
		`{"sampled":1}`:                     `unknown argument "coverage.sampled"`,
	} {
		wantError(t, call(t, s, "corroborate_evidence", `{"signals":[],"coverage":`+coverage+`}`), "Error: "+want)
	}
}

func TestProvenanceQuotesMatchesAndWarnsOfWeakPasses(t *testing.T) {
	s := honest(t, false)
	claim := func(tier, text, options string) result {
		return call(t, s, "check_provenance_claims", fmt.Sprintf(`{"claims":[{"id":"c","tier":%q,"text":%q,"sourceRef":"TODO"}]%s}`, tier, text, options))
	}
	found := claim("modeled", "It is Proven.", `,"certaintyPhrases":["42",`+quote(`{"phrase":"proven","reason":"By whom?"}`)+`]`)
	wantAll(t, found.summary(), "FOUND 1 offense(s) across 1 claim(s).")
	wantAll(t, found.json(), `"position": 6`, `"match": "Proven"`, `"message": "By whom?"`)
	wantAll(t, claim("modeled", "Don't miss our guaranteed rate", "").summary(), "CLEAN: 1 claim(s) checked", "2 match(es) were excused", "may belong to another word")
	wantAll(t, claim("verified", "x", "").summary(), "CLEAN", "looks like a placeholder")
	wantAll(t, claim("modeled", "guaranteed", `,"certaintyPhrases":[]`).summary(), "CLEAN", "no wording was checked")
	wantAll(t, claim("verified", "guaranteed", `,"certaintyRequiresTier":[]`).summary(), "FOUND 2")
	wantError(t, claim("proven", "x", ""), "Error: claims[0].tier must be one of")
	wantError(t, claim("modeled", "x", `,"certaintyPhrases":["a",1]`), "Error: certaintyPhrases[1] must be a string or")
	wantError(t, claim("modeled", "x", `,"certaintyPhrases":["a",{"phrase":"b","reasn":""}]`), `Error: unknown argument "certaintyPhrases[1].reasn"`)
}

func BenchmarkHonestyClaims(b *testing.B) {
	list := func(n int, item func(i int) string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = item(i)
		}
		return strings.Join(items, ",")
	}
	signals := func(n int) string {
		return `{"coverage":"strong","signals":[` + list(n, func(i int) string {
			return signalOf(fmt.Sprintf("https://s%d.example%d.com/%d", i%3, i/5, i), "supports")
		}) + `]}`
	}
	claims := func(n int) string {
		return `{"claims":[` + list(n, func(i int) string {
			return fmt.Sprintf(`{"id":"c%d","tier":"modeled","text":"We give no promises, refunds or guarantees, but the map is fact-checked."}`, i)
		}) + `]}`
	}
	// One long text, many phrases, and a window that covers it all.
	long := func(n int) string {
		return `{"negationWindow":1000000,"claims":[{"id":"c","tier":"modeled","text":"Not ` + strings.Repeat("quite guaranteed ", 50*n) + `"}],"certaintyPhrases":["guaranteed",` +
			list(n, func(i int) string { return fmt.Sprintf(`"quite guaranteed %d"`, i) }) + `]}`
	}
	benchmarkTenTimes(b, "corroborate_evidence", signals(100), signals(1000))
	benchmarkTenTimes(b, "check_provenance_claims", claims(100), claims(1000))
	benchmarkTenTimes(b, "check_provenance_claims", long(100), long(1000))
}
