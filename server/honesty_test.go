package server

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cwi-mcp/cwi-mcp/ledger"
)

// honest returns a server with the honesty toolset, whose clock stands at the
// start of 2026.
func honest(tb testing.TB, code bool) *Server {
	return open(tb, Options{Ledger: ledger.Config{Source: Demo}, Toolsets: []string{"honesty"}, RunCode: code, CodeTimeoutMS: "300000",
		Now: func() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }})
}

// An honesty tool's summary comes first, and its JSON second.
func (r result) summary() string { return r.text() }
func (r result) json() string    { return r.notes() }

// mismatch says where got lacks what want has. Extra keys are fine.
func mismatch(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, member := range want {
			if _, present := object[key]; !present {
				return path + "." + key + " is missing"
			}
			if problem := mismatch(path+"."+key, member, object[key]); problem != "" {
				return problem
			}
		}
		if object != nil {
			return ""
		}
	case []any:
		if array, ok := got.([]any); ok && len(array) == len(want) {
			for i := range want {
				if problem := mismatch(fmt.Sprintf("%s[%d]", path, i), want[i], array[i]); problem != "" {
					return problem
				}
			}
			return ""
		}
	case float64:
		if number, ok := got.(float64); ok && math.Abs(number-want) <= 1e-9 {
			return ""
		}
	default:
		if want == got {
			return ""
		}
	}
	return fmt.Sprintf("%s is %v, want %v", path, got, want)
}

func TestHonestyVectors(t *testing.T) {
	type vector struct {
		Name, Tool string
		Arguments  json.RawMessage
		Expected   any
	}
	plain, withCode := honest(t, false), honest(t, true)
	for _, file := range []string{"honesty-claims.jsonl", "honesty-scores.jsonl"} {
		eachVector(t, file, func(v vector) {
			t.Run(v.Tool+"/"+v.Name, func(t *testing.T) {
				s := plain
				if strings.HasPrefix(v.Name, "exec-") {
					s = withCode
				}
				r := call(t, s, v.Tool, string(v.Arguments))
				if fails, _ := v.Expected.(map[string]any); fails["isError"] == true || r.IsError {
					if fails["isError"] != r.IsError {
						t.Errorf("got %s", r.text())
					}
				} else if problem := mismatch("result", v.Expected, parse(t, r.json())); problem != "" {
					t.Error(problem)
				}
			})
		})
	}
}

func TestCodeRunsOnlyForALocalCallerWhoTurnedItOn(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for _, c := range []struct {
		on, local bool
		tools     int
	}{{false, true, 13}, {true, false, 13}, {true, true, 14}} {
		s := honest(t, c.on)
		listed := string(s.Handle(t.Context(), Request{Body: []byte(list), Local: c.local}).Body)
		runs := c.tools == 14
		if got := strings.Count(listed, `"inputSchema"`); got != c.tools || strings.Contains(listed, "groupBySource") != runs || strings.Contains(listed, "rankFnSource") != runs {
			t.Errorf("%+v: %d tools", c, got)
		}
		grouped := callAs(t, s, c.local, "compute_divergence", `{"pairs":[],"config":{"groupBySource":"p => p.id"}}`)
		if grouped.IsError == runs {
			t.Errorf("%+v: %s", c, grouped.text())
		}
		if !runs {
			wantError(t, grouped, "Error: groupBySource is not offered", "HONESTY_MCP_ENABLE_CODE_EXEC=1")
			wantError(t, callAs(t, s, c.local, "check_mutation_invariance", `{}`), "ERROR: unknown tool", "HONESTY_MCP_ENABLE_CODE_EXEC=1")
		}
	}
	initialize := Request{Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`)}
	wantAll(t, string(honest(t, false).Handle(t.Context(), initialize).Body), "HONESTY_MCP_ENABLE_CODE_EXEC")
}

func TestEveryHonestyToolSaysWhatItDoesNotProve(t *testing.T) {
	for _, d := range definitions(t, honest(t, true)) {
		if _, limit, _ := strings.Cut(d.Description, " Not proved: "); len(limit) < 20 {
			t.Errorf("%s: %s", d.Name, d.Description)
		}
	}
}

const rating = `{"id":"a","tier":"new","source":"direct","proof":"none","reputation":null,"occurredAt":null,"value":4}`

func TestNestedArgumentsAreRefusedByTheirPath(t *testing.T) {
	s := honest(t, false)
	for arguments, want := range map[string]string{
		`"config":{"recency":{"halfLife":1}}`:             `unknown argument "config.recency.halfLife" (the nearest is "halfLifeDays")`,
		`"config":{"recency":{"halfLifeDays":1}}`:         `config.recency.missingDateAgeDays is missing`,
		`"config":{"tierWeights":{"a":1,"a":2}}`:          `config.tierWeights.a appears twice`,
		`"config":{"tierWeights":{"a":null}}`:             `config.tierWeights.a must be of type number, got null`,
		`"config":{"confidence":{"high":1,"moderate":2}}`: `config.confidence.moderate (2) must not be above high (1)`,
		`"dial":"hard"`: `dial must be as_is, balanced, strict or a number`,
		`"config":{"reputation":{"floor":1,"ceil":-1,"neutral":1}}`: `config.reputation.ceil must be finite and at least 0`,
		`"dial":-1`: `dial must be at least 0`,
	} {
		r := call(t, s, "score_trust_identified", `{"signals":[],"now":"2026-01-01","prior":50,`+arguments+`}`)
		if wantError(t, r, "Error: "+want); len(r.Content) != 1 {
			t.Errorf("%d text blocks", len(r.Content))
		}
	}
	for change, want := range map[[2]string]string{
		{`"value":4`, `"value":101`}:                       `signals[1].value must be at most 100`,
		{`"reputation":null,`, ``}:                         `signals[1].reputation is missing`,
		{`"new"`, `"New"`}:                                 `signals[1].tier is "New", which has no weight`,
		{`"occurredAt":null`, `"occurredAt":"2026-02-30"`}: `signals[1].occurredAt must be a real date`,
	} {
		signals := rating + "," + strings.Replace(rating, change[0], change[1], 1)
		wantError(t, call(t, s, "score_trust_identified", `{"now":"2026-01-01","prior":50,"signals":[`+signals+`]}`), "Error: "+want)
	}
	lenient := call(t, s, "score_trust_identified", `{"signals":`+quote("["+rating+"]")+`,"now":"2026-01-01","prior":"50","dial":"0","config":{"recency":null}}`)
	wantAll(t, lenient.summary(), "Score: 4.0/100")
}

func TestScoresAndGradesWarnOfWhatTheyCannotSee(t *testing.T) {
	s := honest(t, false)
	mention := `{"id":"m","source":"forum","sentiment":-1,"confidence":1},`
	observe := func(state, day string, exposed bool, n int) string {
		return strings.Repeat(fmt.Sprintf(`{"subjectId":"s","checkKey":"k","state":%q,"observedAt":"2026-03-%s","exposed":%v},`, state, day, exposed), n)
	}
	grade := func(observations string) string {
		return `{"decision":{"recommendationId":"r","status":"adopted","decidedAt":"2026-03-10"},
			"recommendation":{"id":"r","subjectId":"s","checkKey":"k","proposedAt":"2026-03-11"},"observations":[` + strings.TrimSuffix(observations, ",") + `]}`
	}
	for _, c := range [][]string{
		{"score_trust_identified", `{"now":"2026-01-01","prior":50,"signals":[` + rating + `,` + rating + `]}`, "are repeated", "convert stars", "not a calibration"},
		{"score_trust_identified", `{"now":"2026-01-01","prior":50,"signals":[],"config":{"tierWeights":{"nwe":0,"new":1}}}`, "Prior only:", "nothing was measured", `check the spelling: "nwe".`},
		{"score_trust_identified", `{"now":"2026-01-01","prior":50,"signals":[` + rating + `],"config":{"recency":{"halfLifeDays":-0.0,"missingDateAgeDays":1}}}`, "Prior only:"},
		{"assess_anonymous_authenticity", `{"now":"2026-01-01","signals":[],"config":{"sourceWeights":{"forun":0,"Forum":1}}}`, `check the spelling: "forun".`},
		{"assess_anonymous_authenticity", `{"now":"2026-01-01","signals":[` + strings.Repeat(mention, 3) + `{"id":"x","source":"froum","sentiment":1,"confidence":1}]}`,
			"Heuristic trust score: ", `"froum"`, "are repeated", "identical and negative"},
		{"grade_decision", grade(observe("bad", "01", false, 3) + observe("good", "20", false, 3)), "Not enough evidence to grade: 0 exposed one(s) after it, 3 required",
			`has "exposed": true`, "proposed after it was decided", "share their time"},
		{"grade_decision", grade(observe("bad", "01", false, 9) + observe("bad", "20", true, 2) + observe("good", "20", true, 98)), "Not holding: ", "rate fell, but the bar is a count"},
		{"compute_divergence", `{"pairs":[` + strings.Repeat(`{"engineJudgment":"a","humanJudgment":"a"},`, 50) + `{"engineJudgment":"Approve","humanJudgment":"approve"}]}`,
			"not too little data", `"Approve" and "approve"`},
	} {
		wantAll(t, call(t, s, c[0], c[1]).summary(), c[2:]...)
	}
}

// scoredInputs makes n records of each of the four scoring tools, and gives the
// arguments that hold them.
func scoredInputs(random *rand.Rand, n int) map[string]func(shuffle bool) string {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	date := func() string { return fmt.Sprintf("2025-%02d-%02d", 1+random.IntN(12), 1+random.IntN(28)) }
	input := func(frame string, record func() string) func(bool) string {
		records := make([]string, n)
		for i := range records {
			records[i] = record()
		}
		return func(shuffle bool) string {
			if shuffle {
				random.Shuffle(n, func(i, j int) { records[i], records[j] = records[j], records[i] })
			}
			return fmt.Sprintf(frame, strings.Join(records, ","))
		}
	}
	return map[string]func(bool) string{
		"score_trust_identified": input(`{"now":"2026-01-01","prior":50,"signals":[%s]}`, func() string {
			return fmt.Sprintf(`{"id":"r%d","tier":%q,"source":"direct","proof":%q,"reputation":%v,"occurredAt":%q,"value":%v}`,
				random.IntN(n), pick("new", "expert"), pick("none", "documented"), 100*random.Float64(), date(), 100*random.Float64())
		}),
		"assess_anonymous_authenticity": input(`{"now":"2026-01-01","signals":[%s]}`, func() string {
			return fmt.Sprintf(`{"id":"m%d","source":%q,"sentiment":%v,"confidence":%v,"publishedAt":%q}`,
				random.IntN(n), pick("forum", "Blog", "social", "other"), 2*random.Float64()-1, random.Float64()/8, date())
		}),
		"grade_decision": input(`{"decision":{"recommendationId":"r","status":"adopted","decidedAt":"2025-06-15"},
			"recommendation":{"id":"r","subjectId":"s","checkKey":"k","proposedAt":"2025-06-01"},"observations":[%s]}`, func() string {
			return fmt.Sprintf(`{"subjectId":"s","checkKey":%q,"state":%q,"observedAt":%q,"exposed":%s}`, pick("k", "k", "j"), pick("good", "bad"), date(), pick("true", "false"))
		}),
		"compute_divergence": input(`{"config":{"exampleLimit":0},"pairs":[%s]}`, func() string {
			return fmt.Sprintf(`{"engineJudgment":%q,"humanJudgment":%q,"laterOutcome":%q,"group":%q}`, pick("a", "b", "B"), pick("a", "A", "b", ""), pick("a", "b", ""), pick("x", "y"))
		}),
	}
}

func TestScoresAndGradesDoNotDependOnOrder(t *testing.T) {
	s, random := honest(t, false), rand.New(rand.NewPCG(5, 5))
	for range 20 {
		for name, arguments := range scoredInputs(random, 1+random.IntN(40)) {
			first, second := call(t, s, name, arguments(false)), call(t, s, name, arguments(true))
			if first.IsError || first.summary() != second.summary() || first.json() != second.json() {
				t.Fatalf("%s:\n%s\n%s\n%s", name, first.text(), first.json(), second.json())
			}
		}
	}
}

// benchmarkTenTimes reports the cost of a call on ten times its usual input as a
// multiple of the usual cost.
func benchmarkTenTimes(b *testing.B, name, usual, tenfold string) {
	b.Run(name, func(b *testing.B) {
		s, spent := honest(b, true), [2]time.Duration{}
		requests := [2][]byte{callRequest(name, usual), callRequest(name, tenfold)}
		for b.Loop() {
			for i, request := range requests {
				began := time.Now()
				reply := s.Handle(b.Context(), Request{Body: request, Local: true})
				if spent[i] += time.Since(began); reply.Outcome != "ok" {
					b.Fatalf("%.400s", reply.Body)
				}
			}
		}
		b.ReportMetric(float64(spent[1])/float64(spent[0]), "x")
	})
}

func BenchmarkHonestyScores(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	tenfold := scoredInputs(random, 1000)
	for name, usual := range scoredInputs(random, 100) {
		benchmarkTenTimes(b, name, usual(false), tenfold[name](false))
	}
}

func TestNothingHidesBehindPunctuationOrAComment(t *testing.T) {
	s := honest(t, false)
	for text, sentences := range map[string]int{
		"It is banned in the U.K. Germany approved it.": 2, "The U.K. Government approved it.": 1, "We sell cures, etc. Chief Lee left.": 2,
		"He was fired in Jan. 40 states approved it.": 2, "On Jan. 5 the firm closed.": 1, "IV.\nIt closed.": 1,
	} {
		if got := call(t, s, "check_grounding", `{"evidence":{},"text":`+quote(text)+`}`).column("sentences", "sentence"); len(got) != sentences {
			t.Errorf("%q is cut as %q", text, got)
		}
	}
	for _, target := range []string{`/docs/report "Yearly financial statement for shareholders"`, `wiki/Gamma_(delta_epsilon_omega)`} {
		text := quote("Revenue doubled [annual report](" + target + ") [[cite:a]].")
		wantAll(t, call(t, s, "check_grounding", `{"evidence":{"a":"Revenue, report, doubled, annual"},"text":`+text+`}`).summary(), "Structurally clean")
	}
	for _, source := range []string{
		"switch(a){case 1: {}\n/[/*]/.test(payout); /* */}", `const n = of / 2; const u = "a/b//" + payout`, `for await (x of y) /[/*]/.test(payout) /* */`,
	} {
		wantAll(t, call(t, s, "check_payout_invariance", `{"mode":"static-imports","payoutIdentifiers":["payout"],"files":{"a.js":`+quote(source)+`}}`).summary(), "FOUND")
	}
	signal := `{"kind":"structural","vote":"supports","detail":"","source":`
	copies := call(t, s, "corroborate_evidence", `{"coverage":"strong","signals":[`+signal+`"https://web.archive.org/web/2020/a.example/x"},`+signal+`"https://a.example/x"}]}`)
	wantAll(t, copies.json(), `"supports": 1`)
}
