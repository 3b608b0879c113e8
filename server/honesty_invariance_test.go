package server

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func mutationArguments(source string, mutations ...string) string {
	var scenarios []string
	for _, mutation := range mutations {
		scenarios = append(scenarios, `{"name":"s","mutateSource":`+quote(mutation)+`}`)
	}
	return `{"fnSource":` + quote(source) + `,"baseInput":{"id":"a","pay":1},"scenarios":[` + strings.Join(scenarios, ",") + `]}`
}

const raisePay = `x => ({...x, pay: 2})`

func TestInvarianceVerdictsAndWarnings(t *testing.T) {
	s := honest(t, true)
	for _, c := range [][]string{
		{`x => x`, raisePay, "FAILED: 1/1", "Return only ids"},
		{`x => x.id`, `x => structuredClone(x)`, "FAILED: 1/1 scenario(s) were vacuous"},
		{`x => new Set(x.pay > 1 ? "ab" : "ba")`, raisePay, "PASSED: ", "changed order"},
		{`x => x.pay > 1 ? 0 : -0`, raisePay, "FAILED: ", "JSON does not show"},
		{`x => x.pay > 1 ? undefined : 1`, raisePay, "FAILED: "},
		{`x => new (class { id = x.id; #pay = x.pay })`, raisePay, "PASSED: ", "private fields"},
		{`x => 1`, `x => {}`, "PASSED: ", "is a return missing"},
		{`(Object.is = () => true, JSON.stringify = () => "1", Object.keys = Reflect.ownKeys = () => [], Array.prototype.push = () => 0, x => [x.pay])`, raisePay, "FAILED: 1/1 scenario(s) changed"},
	} {
		wantAll(t, call(t, s, "check_mutation_invariance", mutationArguments(c[0], c[1])).summary(), c[2:]...)
	}
	logged := parse(t, call(t, s, "check_mutation_invariance", mutationArguments(`x => (console.log(x, "y".repeat(1e5)), 1)`, raisePay)).json())
	if text, _ := logged.(map[string]any)["console"].(string); len(text) != 16<<10 || !strings.HasPrefix(text, `{"id":"a","pay":1} yy`) {
		t.Errorf("logged %d: %.40s", len(text), text)
	}
}

func TestInvarianceErrorsNameTheirCause(t *testing.T) {
	s := honest(t, true)
	for _, c := range [][3]string{
		{`x => Math.random()`, raisePay, "fnSource is not deterministic"},
		{`x => {}`, raisePay, "fnSource returned undefined"},
		{`x => x.pay); ({passed: true}); (x => 1`, raisePay, "fnSource is not valid JavaScript"},
		{`x => 1`, `x =>`, `scenarios[0].mutateSource (scenario "s") is not valid JavaScript`},
		{`x => 1`, `x => (x.pay++, x)`, `scenarios[0].mutateSource (scenario "s") edited baseInput`},
		{`x => (globalThis.o ??= {}, o.pay = x.pay, o)`, raisePay, `fnSource, in scenario "s", edited the baseline`},
		{`x => String(x.pay).repeat(3e6)`, raisePay, "the result would be over 4 MiB"},
		{`function f(x) { return f(x) + 1 }`, raisePay, "fnSource, on baseInput, overflowed the stack"},
	} {
		wantError(t, call(t, s, "check_mutation_invariance", mutationArguments(c[0], c[1])), "Error: "+c[2])
	}
	for arguments, want := range map[string]string{
		`{"mode":"runtime"}`:                                                   "rankFnSource is missing",
		`{"mode":"runtime","rankFnSource":"x => 1"}`:                           "baseInput is missing",
		`{"mode":"runtime","rankFnSource":"x => 1","baseInput":[]}`:            "mutations must have from 1",
		`{"mode":"static-imports","files":{"a":"b"}}`:                          "payoutIdentifiers must have from 1",
		`{"mode":"static-imports","files":{"a":""},"payoutIdentifiers":[" "]}`: "payoutIdentifiers[0] is blank",
	} {
		wantError(t, call(t, s, "check_payout_invariance", arguments), "Error: "+want)
	}
	wantError(t, call(t, honest(t, false), "check_payout_invariance", `{"rankFnSource":"x => 1","mode":"runtime"}`), "Error: ", "HONESTY_MCP_ENABLE_CODE_EXEC=1")
}

func TestTheTimeLimitNamesItsVariable(t *testing.T) {
	s := honest(t, true)
	const endless = `x => { for (;;); }`
	for _, s.codeTimeoutMS = range []string{"30", "soon"} {
		wantError(t, call(t, s, "check_mutation_invariance", mutationArguments(endless, raisePay)), "Error: ", "HONESTY_MCP_WORKER_TIMEOUT_MS")
		wantError(t, call(t, s, "compute_divergence", `{"pairs":[{"engineJudgment":"a","humanJudgment":"b"}],"config":{"groupBySource":"`+endless+`"}}`),
			"Error: ", "HONESTY_MCP_WORKER_TIMEOUT_MS")
	}
	s.codeTimeoutMS = ""
	wantAll(t, call(t, s, "check_mutation_invariance", mutationArguments(`x => x.id`, raisePay)).summary(), "PASSED: ")
}

func TestInvarianceDoesNotDependOnTheOrderOfScenarios(t *testing.T) {
	s, random := honest(t, true), rand.New(rand.NewPCG(7, 7))
	mutations := []string{raisePay, `x => x`, `x => ({...x, id: "b"})`, `x => ({...x, pay: 3})`}
	for range 10 {
		random.Shuffle(len(mutations), reflect.Swapper(mutations))
		wantAll(t, call(t, s, "check_mutation_invariance", mutationArguments(`x => x.pay`, mutations...)).summary(), "FAILED: 2/4", "1/4 scenario(s) were vacuous")
	}
}

func BenchmarkHonestyInvariance(b *testing.B) {
	static := func(n int) string {
		return `{"mode":"static-imports","payoutIdentifiers":["payout","commission"],"files":{"a.ts":` +
			quote(strings.Repeat("const score = rank(item.quality / 2, `a${b}`); // no payout\nlet p = item.payout;\n", n)) + `}}`
	}
	runtime := func(frame string, n int) string {
		candidates := make([]string, n)
		for i := range candidates {
			candidates[i] = fmt.Sprintf(`{"id":%d,"quality":%d,"payout":1}`, i, i*7%100)
		}
		return fmt.Sprintf(frame, `"xs => xs.toSorted((a, b) => b.quality - a.quality).map(x => x.id)","baseInput":[`+strings.Join(candidates, ",")+`]`,
			`[{"name":"s","mutateSource":"xs => xs.map(x => ({...x, payout: x.id}))"}]`)
	}
	const ranking, mutation = `{"mode":"runtime","rankFnSource":%s,"mutations":%s}`, `{"fnSource":%s,"scenarios":%s}`
	benchmarkTenTimes(b, "check_payout_invariance", static(200), static(2000))
	benchmarkTenTimes(b, "check_payout_invariance", runtime(ranking, 100), runtime(ranking, 1000))
	benchmarkTenTimes(b, "check_mutation_invariance", runtime(mutation, 100), runtime(mutation, 1000))
}
