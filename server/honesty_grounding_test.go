package server

import (
	"fmt"
	"strings"
	"testing"
)

func TestGroundingWarnsWithoutChangingTheVerdict(t *testing.T) {
	s := honest(t, false)
	r := call(t, s, "check_grounding", `{"text":"The ferry carries 950 passengers [[cite:f]].","evidence":{"f":"The ferry carries 320 passengers."}}`)
	wantAll(t, r.summary(), "Structurally clean: 1 grounded", "1 sentence(s) have warnings", "950 passengers", "320 passengers", "Truth was not checked")
	wantAll(t, r.json(), `"kind": "number"`, `"evidenceId": "f"`, `"isClean": true`)
	wantError(t, call(t, s, "check_grounding", `{"text":"a","evidence":{"f":{}}}`), "Error: evidence.f must be a string")
	wantError(t, call(t, s, "check_grounding", `{"text":"","evidence":{}}`), "Error: text ")
	wantError(t, call(t, s, "check_grounding", `{"text":"a"}`), "Error: evidence is missing")
}

func BenchmarkHonestyGrounding(b *testing.B) {
	arguments := func(n int) string {
		var text, evidence strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "The depot%d did not ship %d crates in May 2020 [[cite:e]]. ", i, i+i%2)
			fmt.Fprintf(&evidence, "The depot%d shipped %d crates in May 2020. ", i, i)
		}
		return fmt.Sprintf(`{"text":%q,"evidence":{"e":%q}}`, &text, &evidence)
	}
	benchmarkTenTimes(b, "check_grounding", arguments(100), arguments(1000))
}
