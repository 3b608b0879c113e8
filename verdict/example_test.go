package verdict_test

import (
	"fmt"
	"log"

	"github.com/cwi-mcp/cwi-mcp/verdict"
)

func ExampleEvaluate() {
	for _, context := range []string{"music-review", "payments"} {
		result, err := verdict.Evaluate([]byte(`{
		  "engine_version": "1.0.0",
		  "subject": {"agent_id": "example-agent"},
		  "context": "` + context + `",
		  "observed_at": "2026-03-02T09:00:00Z",
		  "signals": {"erc8004": [], "needle_drop": [], "first_spin": [
		    {"evidence_id": "r1", "kind": "review", "issuer": "example-radio", "issuer_type": "third_party",
		     "description": "A published review.", "status": "verified", "weight_class": 3, "observed_at": "2026-03-01"},
		    {"evidence_id": "r2", "kind": "review", "issuer": "example-agent", "issuer_type": "self",
		     "description": "Its own summary.", "status": "verified", "weight_class": 2, "observed_at": "2026-03-01"}
		  ]}
		}`))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(context, result.Status)
		if result.Score != nil {
			fmt.Println("-", *result.Score, result.Band)
		}
		for _, line := range result.Missing {
			fmt.Println("-", line)
		}
	}
	// Output:
	// music-review scored
	// - 0.571 thin
	// payments insufficient-data
	// - erc8004: 0 verified evidence items (required by context 'payments')
	// - needle_drop: 0 verified evidence items (required by context 'payments')
	// - families with verified evidence: 1 found, 2 required by context 'payments'
}
