package verdict

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
)

const engineVersion = "1.0.0"

// Status says whether there is a score and, if not, why.
type Status string

// The statuses. For all but the first, [Result.Missing] says what to change.
const (
	StatusScored           Status = "scored"
	StatusInsufficientData Status = "insufficient-data" // the gate is not met
	StatusEvidenceDisputed Status = "evidence-disputed" // some item is disputed
	StatusUnknownContext   Status = "unknown-context"
	StatusInvalidInput     Status = "invalid-input" // the input breaks the schema
)

// Result is a verdict. [Result.MarshalJSON] gives its published form.
type Result struct {
	Status Status
	// Score is between 0 and 1, to three places. It is nil unless scored.
	Score *float64
	// Band is "established", "emerging", "thin", "weak" or "negligible". It is
	// empty unless scored.
	Band string
	// Missing lists what stands in the way of a score.
	Missing []string
	// InputSHA256 identifies the input, in hex. It is empty for invalid input.
	InputSHA256 string
	// Gate is nil unless the status is scored or insufficient-data.
	Gate *Gate
	// Families holds erc8004, needle_drop and first_spin, in that order. It is
	// empty for invalid input and for an unknown context.
	Families []Family

	// These echo the input as JSON. For invalid input the first three can be of
	// any type.
	Subject, Context, ObservedAt, Notes json.RawMessage
}

// Gate is the least evidence that a context demands, beside what was found.
// It counts verified items, damped ones included.
type Gate struct {
	MinVerified          int      `json:"min_verified"`
	VerifiedFound        int      `json:"verified_found"`
	MinFamilies          int      `json:"min_families"`
	FamiliesWithVerified []string `json:"families_with_verified"` // in alphabetical order
	RequiredFamilies     []string `json:"required_families"`
	RequiredAnyOf        []string `json:"required_any_of"`
	Rationale            string   `json:"rationale"`
	Met                  bool     `json:"met"`
}

// Family accounts for every item of one family: each is kept, damped or not
// counted. The lists are sorted by evidence id.
type Family struct {
	Name                    string       `json:"-"`
	EvidenceSubmitted       int          `json:"evidence_submitted"`
	VerifiedCount           int          `json:"verified_count"` // kept and damped
	KeptCount               int          `json:"kept_count"`
	KeptWeight              float64      `json:"kept_weight"`
	SelfAssertionDiscounted []string     `json:"self_assertion_discounted"` // kept, at half weight
	Damped                  []Damped     `json:"damped"`
	NotCounted              []NotCounted `json:"not_counted"`
	KeptEvidenceIDs         []string     `json:"kept_evidence_ids"`
	Score                   float64      `json:"family_score"` // not rounded
}

// Damped is a verified item that adds no weight, because two others from its
// identity cluster or issuer were kept.
type Damped struct {
	EvidenceID string `json:"evidence_id"`
	Reason     string `json:"reason"`
	Detail     string `json:"detail"`
}

// NotCounted is an item whose status is not "verified".
type NotCounted struct {
	EvidenceID string `json:"evidence_id"`
	Status     string `json:"status"`
	Reason     string `json:"reason"`
}

// published is the engine's output, in its key order.
type published struct {
	Engine        string          `json:"engine"`
	EngineVersion string          `json:"engine_version"`
	SpecVersion   string          `json:"spec_version"`
	Subject       json.RawMessage `json:"subject"`
	Context       json.RawMessage `json:"context"`
	ObservedAt    json.RawMessage `json:"observed_at"`
	InputSHA256   *string         `json:"input_sha256"`
	Gate          *Gate           `json:"gate,omitzero"`
	Status        Status          `json:"status"`
	Score         *float64        `json:"score"`
	Band          *string         `json:"band"`
	Missing       []string        `json:"missing"`
	Families      struct {
		ERC8004    *Family `json:"erc8004,omitzero"`
		NeedleDrop *Family `json:"needle_drop,omitzero"`
		FirstSpin  *Family `json:"first_spin,omitzero"`
	} `json:"families"`
	Notes json.RawMessage `json:"notes"`
}

// MarshalJSON returns the engine's output as JavaScript's JSON.stringify writes
// it: compact, in the engine's key order, with no HTML escaping. Call it
// directly for those exact bytes, since [json.Marshal] adds HTML escapes.
func (r Result) MarshalJSON() ([]byte, error) {
	out := published{
		Engine: "cwi-verdict-engine", EngineVersion: engineVersion, SpecVersion: engineVersion,
		Subject: r.Subject, Context: r.Context, ObservedAt: r.ObservedAt,
		InputSHA256: nullIfEmpty(r.InputSHA256), Gate: r.Gate,
		Status: r.Status, Score: r.Score, Band: nullIfEmpty(r.Band),
		Missing: r.Missing, Notes: r.Notes,
	}
	for i := range r.Families {
		switch family := &r.Families[i]; family.Name {
		case erc8004:
			out.Families.ERC8004 = family
		case needleDrop:
			out.Families.NeedleDrop = family
		case firstSpin:
			out.Families.FirstSpin = family
		}
	}
	// Unlike encoding/json, this encoder leaves U+2028 raw and writes a nil
	// slice as [].
	return jsonv2.Marshal(&out)
}

func nullIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
