package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cwi-mcp/cwi-mcp/verdict"
)

var familyOrder = []string{"erc8004", "needle_drop", "first_spin"}

type piece struct {
	family, id, issuer, cluster, issuerType, status string
	class                                           int
}

func document(context string, pieces []piece) string {
	var families []string
	for _, family := range familyOrder {
		var items []string
		for _, p := range pieces {
			if p.family != family {
				continue
			}
			cluster := "null"
			if p.cluster != "" {
				cluster = `"` + p.cluster + `"`
			}
			items = append(items, fmt.Sprintf(`{"evidence_id":%q,"kind":"k","issuer":%q,"identity_cluster":%s,"issuer_type":%q,"description":"d","status":%q,"weight_class":%d,"observed_at":"t"}`,
				p.id, p.issuer, cluster, p.issuerType, p.status, p.class))
		}
		families = append(families, `"`+family+`":[`+strings.Join(items, ",")+`]`)
	}
	return `{"engine_version":"1.0.0","subject":{"agent_id":"a"},"context":"` + context + `","observed_at":"t","signals":{` + strings.Join(families, ",") + `}}`
}

func randomPieces(random *rand.Rand, n, issuers int) (context string, pieces []piece) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for _, i := range random.Perm(n) {
		p := piece{
			pick(familyOrder...), fmt.Sprint("e", i), fmt.Sprint("i", random.IntN(issuers)), pick("", "", "", "c", "issuer:i0"),
			pick("self", "third_party", "protocol"), "verified", 1 + random.IntN(3),
		}
		if random.IntN(5) == 0 {
			p.status = pick("claimed", "pending", "refuted", "disputed")
		}
		pieces = append(pieces, p)
	}
	return pick("agent-trust", "music-review", "payments"), pieces
}

func explain(tb testing.TB, input string) *verdict.Explanation {
	tb.Helper()
	e, err := verdict.Explain([]byte(input))
	if err != nil {
		tb.Fatal(err)
	}
	return e
}

func outcomeOf(t *testing.T, context string, pieces []piece) verdict.Outcome {
	r := evaluate(t, document(context, pieces))
	return verdict.Outcome{Status: r.Status, Score: r.Score, Band: r.Band}
}

func except(pieces []piece, gone func(piece) bool) []piece {
	return slices.DeleteFunc(slices.Clone(pieces), gone)
}

func TestEveryWithoutIsWhatTheEngineGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		context, pieces := randomPieces(random, random.IntN(16), 3)
		input := document(context, pieces)
		e := explain(t, input)
		if !reflect.DeepEqual(e.Result, evaluate(t, input)) || len(e.Evidence) != len(pieces) {
			t.Fatalf("the result differs, or an item is missing, for %s", input)
		}
		var weights, kept, ofIssuers float64
		for _, c := range e.Evidence {
			family := e.Result.Families[slices.Index(familyOrder, c.Family)]
			want := outcomeOf(t, context, except(pieces, func(p piece) bool { return p.id == c.EvidenceID }))
			if !reflect.DeepEqual(c.Without, want) || c.Counted != slices.Contains(family.KeptEvidenceIDs, c.EvidenceID) {
				t.Fatalf("%+v, want %+v, for %s", c, want, input)
			}
			weights += c.Weight
		}
		for _, s := range e.Sources {
			want := outcomeOf(t, context, except(pieces, func(p piece) bool { return p.issuer == s.Issuer || s.Cluster != "" && p.cluster == s.Cluster }))
			if !reflect.DeepEqual(s.Without, want) {
				t.Fatalf("%+v, want %+v, for %s", s, want, input)
			}
			if s.Issuer != "" {
				ofIssuers += s.Weight
			}
		}
		for _, family := range e.Result.Families {
			kept += family.KeptWeight
		}
		if weights != kept || ofIssuers != kept {
			t.Fatalf("items weigh %v and issuers %v, not %v, for %s", weights, ofIssuers, kept, input)
		}
	}
}

// eachAddition visits every choice, with repeats, of at most n from kinds.
func eachAddition(kinds []piece, n int, chosen []piece, visit func([]piece)) {
	visit(chosen)
	for i, kind := range kinds[:min(n, 1)*len(kinds)] {
		kind.id = fmt.Sprint("new", len(chosen))
		if kind.issuer == "" {
			kind.issuer = kind.id
		}
		eachAddition(kinds[i:], n-1, append(slices.Clip(chosen), kind), visit)
	}
}

func TestTheNextStepWorksAndNothingSmallerDoes(t *testing.T) {
	floors := map[string]float64{"scored": 0, "weak": 0.2, "thin": 0.4, "emerging": 0.6, "established": 0.8}
	var fresh, capped []piece
	for _, family := range familyOrder {
		for class := 1; class <= 3; class++ {
			fresh = append(fresh, piece{family: family, issuerType: "third_party", status: "verified", class: class})
		}
		capped = append(capped, piece{family: family, issuer: "i0", issuerType: "protocol", status: "verified", class: 3},
			piece{family: family, issuerType: "self", status: "verified", class: 3})
	}
	random, goals := rand.New(rand.NewPCG(3, 4)), map[string]int{}
	for range 250 {
		context, pieces := randomPieces(random, random.IntN(9), 4)
		next := explain(t, document(context, pieces)).Next
		if next == nil {
			continue
		}
		settled := except(pieces, func(p piece) bool { return p.status == "disputed" })
		reaches := func(added []piece) bool {
			score := outcomeOf(t, context, slices.Concat(settled, added)).Score
			return score != nil && *score >= floors[next.Goal]
		}
		var added []piece
		for i, a := range next.Add {
			added = append(added, piece{a.Family, fmt.Sprint("new", i), fmt.Sprint("new", i), "", "third_party", "verified", a.WeightClass})
		}
		if !reaches(added) || !reflect.DeepEqual(next.Gives, outcomeOf(t, context, slices.Concat(settled, added))) || next.Resolve != len(pieces)-len(settled) {
			t.Fatalf("%+v does not work for %s", next, document(context, pieces))
		}
		if len(added) == 0 || len(added) > 3 && goals[next.Goal] >= 3 || len(added) > 5 {
			continue
		}
		goals[next.Goal]++
		refute := func(other []piece) {
			if reaches(other) {
				t.Fatalf("%+v is less than %+v for %s", other, next, document(context, pieces))
			}
		}
		eachAddition(slices.Concat(fresh, capped), len(added)-1, nil, refute)
		eachAddition(fresh, len(added), nil, func(other []piece) {
			if classes(other) < classes(added) {
				refute(other)
			}
		})
	}
	if len(goals) != len(floors) {
		t.Errorf("not every goal was tried by brute force: %v", goals)
	}
}

func classes(pieces []piece) (sum int) {
	for _, p := range pieces {
		sum += p.class
	}
	return sum
}

func TestAWeakFamilyIsShownToLowerTheScore(t *testing.T) {
	e := explain(t, document("music-review", []piece{
		{"erc8004", "weak", "x", "", "self", "verified", 1},
		{"first_spin", "a", "y", "", "third_party", "verified", 3},
		{"first_spin", "b", "z", "", "third_party", "verified", 3},
	}))
	if *e.Result.Score != 0.405 || *e.Evidence[0].Without.Score != 0.667 || e.Sources[0].Share != 0.462 {
		t.Errorf("%v, %+v, %+v", *e.Result.Score, e.Evidence, e.Sources)
	}
}

func BenchmarkExplain(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		for _, issuers := range []int{1, n} {
			_, pieces := randomPieces(rand.New(rand.NewPCG(5, 6)), n, issuers)
			input := document("agent-trust", except(pieces, func(p piece) bool { return p.status == "disputed" }))
			b.Run(fmt.Sprintf("items=%d/issuers=%d", n, issuers), func(b *testing.B) {
				for b.Loop() {
					explain(b, input)
				}
			})
		}
	}
}
