package needledrop_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/needledrop"
)

func ExampleVerify() {
	const fields = `"placement_id": "ND-2026-001", "track": "Example Song", "production": "Example Film",
		"scene": "titles", "timestamp": "2026-03-01", "status": "claimed",
		"terms": {"fee_tier": "undisclosed", "territory": "worldwide", "term_length": "1 year"},
		"entered_by": "example", "entry_timestamp": "2026-03-02T09:00:00Z", "prev_hash": "GENESIS"`
	hash, err := needledrop.Hash([]byte("{" + fields + "}"))
	if err != nil {
		log.Fatal(err)
	}
	ledger := `{"format": "cwi-needledrop/v1", "ledger": {"chain": {"head": "` + hash + `"}},
		"placements": [{` + fields + `, "entry_hash": "` + hash + `"}]}`

	report := needledrop.Verify([]byte(ledger), needledrop.Anchor{ExpectedHead: hash})
	fmt.Println(report.OK, report.Messages)

	edited := strings.Replace(ledger, "1 year", "9 year", 1)
	for _, fault := range needledrop.Verify([]byte(edited), needledrop.Anchor{}).Faults {
		fmt.Println(fault.Kind, fault.Entry)
	}
	// Output:
	// true [chain intact]
	// hash_mismatch ND-2026-001
}

func ExampleHash() {
	// The same as: printf '{"a":1.0,"b":"é"}' | sha256sum
	fmt.Println(needledrop.Hash([]byte(`{"b": "\u00e9", "a": 1.00, "entry_hash": "ignored"}`)))
	// Output: 8b9ee6fbf89ff8f032f7ecbe0b3a8b4a986dee66de298995f99434b9a2e6def9 <nil>
}
