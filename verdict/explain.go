package verdict

import (
	"cmp"
	"slices"
	"strings"
)

// An Explanation says why a verdict is what it is, and what would change it.
// Like the verdict, it takes every field of the input on the caller's word.
type Explanation struct {
	// Result is what [Evaluate] returns.
	Result *Result
	// Evidence has every item, family by family in the input's order. Sources has
	// each issuer and each identity cluster with a verified or disputed item,
	// heaviest first. Both are empty for invalid input and for an unknown context,
	// where nothing is weighed.
	Evidence []Contribution
	Sources  []Source
	// Next is nil for those two statuses too, and in the top band.
	Next *Step
	// Contexts is set only for an unknown context: the outcome in each known one.
	Contexts map[string]Outcome
}

// An Outcome is the verdict on a changed input. Its fields are as in [Result].
type Outcome struct {
	Status Status   `json:"status"`
	Score  *float64 `json:"score"`
	Band   string   `json:"band,omitempty"`
}

// A Contribution is what one item did for the verdict.
type Contribution struct {
	Family     string `json:"family"`
	EvidenceID string `json:"evidence_id"`
	Counted    bool   `json:"counted"`
	// Why is a sentence for people. Its words may change.
	Why string `json:"why"`
	// Weight is after the discount, and 0 if the item is not counted.
	Weight float64 `json:"weight"`
	// Without is the verdict on the input less this item. Its score can be the
	// higher one, and the differences do not add up to the score.
	Without Outcome `json:"without"`
}

// A Source is all the items, in any family, of one issuer or one identity cluster.
type Source struct {
	// One of Issuer and Cluster is set.
	Issuer  string  `json:"issuer,omitempty"`
	Cluster string  `json:"identity_cluster,omitempty"`
	Items   int     `json:"items"`
	Weight  float64 `json:"weight"`
	// Share is Weight over all counted weight, to three places. An item counts
	// under its issuer and again under its cluster.
	Share   float64 `json:"share"`
	Without Outcome `json:"without"`
}

// Explain evaluates input as [Evaluate] does, with the same errors, and accounts
// for the result. For n items it takes time in proportion to n log n.
func Explain(input []byte) (*Explanation, error) {
	result, req, err := evaluate(input)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Result: result}
	switch result.Status {
	case StatusInvalidInput:
	case StatusUnknownContext:
		e.Contexts = map[string]Outcome{}
		for name := range contexts {
			e.Contexts[name] = (&request{name, req.signals}).outcome()
		}
	default:
		items, all := weigh(req)
		for _, item := range items {
			e.Evidence = append(e.Evidence, Contribution{
				Family: familyNames[item.family], EvidenceID: item.id, Counted: item.kept, Why: item.why(), Weight: item.keptWeight(),
				Without: all.without([]*weighed{item}, func(other *weighed) bool { return other == item }).outcome(),
			})
		}
		e.Sources, e.Next = sources(items, all), nextStep(req, all)
	}
	return e, nil
}

// outcome runs the engine on req.
func (req *request) outcome() Outcome {
	var result Result
	result.judge(req)
	return Outcome{result.Status, result.Score, result.Band}
}

// A tally is all that an outcome depends on, so that what an item changes can be
// worked out without going through the others.
type tally struct {
	context  string
	disputed int
	verified [len(familyNames)]int
	weight   [len(familyNames)]float64 // exact under subtraction: all are multiples of 0.5
}

func (t tally) outcome() Outcome {
	if t.disputed > 0 {
		return Outcome{Status: StatusEvidenceDisputed}
	}
	var families [len(familyNames)]Family
	for i, name := range familyNames {
		// A family with a verified item keeps one, which is all that the score asks of KeptCount.
		families[i] = Family{Name: name, VerifiedCount: t.verified[i], KeptCount: min(1, t.verified[i]), Score: familyScore(t.weight[i])}
	}
	if gate, _ := checkGate(t.context, contexts[t.context], families[:]); !gate.Met {
		return Outcome{Status: StatusInsufficientData}
	}
	score := overallScore(families[:])
	return Outcome{StatusScored, &score, band(score)}
}

// A weighed item knows its place in the verdict.
type weighed struct {
	evidence
	family int
	kept   bool
	rivals *queue // nil unless verified
}

// A queue is one family's verified items of one group, in the order that the cap takes them.
type queue []*weighed

// keptWeight returns what q weighs without the items that are gone. It looks at
// no more than those and the ones it keeps.
func (q queue) keptWeight(gone func(*weighed) bool) (weight float64) {
	for i, kept := 0, 0; i < len(q) && kept < groupCap; i++ {
		if !gone(q[i]) {
			weight, kept = weight+q[i].weight(), kept+1
		}
	}
	return weight
}

func (w *weighed) keptWeight() float64 {
	if !w.kept {
		return 0
	}
	return w.weight()
}

func (w *weighed) why() string {
	switch {
	case w.kept && w.selfAsserted:
		return "marked verified, but self-asserted: half weight"
	case w.kept:
		return "marked verified: full weight"
	case w.verified():
		return "past the cap of 2 from one issuer or cluster in a family: counts toward the gate, adds no weight"
	case w.status == "disputed":
		return "disputed: blocks any score"
	}
	return w.status + ", not verified: adds nothing and costs nothing"
}

func weigh(req *request) (items []*weighed, all tally) {
	all.context = req.context
	for family, signals := range req.signals {
		queues := map[string]*queue{}
		for _, signal := range signals {
			item := &weighed{evidence: signal, family: family}
			items = append(items, item)
			if item.status == "disputed" {
				all.disputed++
			} else if item.verified() {
				group := item.group()
				if queues[group] == nil {
					queues[group] = &queue{}
				}
				item.rivals = queues[group]
				*item.rivals = append(*item.rivals, item)
				all.verified[family]++
			}
		}
		for _, q := range queues {
			slices.SortFunc(*q, func(a, b *weighed) int { return cmp.Or(b.class-a.class, strings.Compare(a.id, b.id)) })
			for _, item := range (*q)[:min(len(*q), groupCap)] {
				item.kept = true
				all.weight[family] += item.weight()
			}
		}
	}
	return items, all
}

// without returns t less some items, for which alone gone is true. A damped item
// may take the place of one of them.
func (t tally) without(items []*weighed, gone func(*weighed) bool) tally {
	settled := map[*queue]bool{}
	for _, item := range items {
		if item.status == "disputed" {
			t.disputed--
		} else if item.verified() {
			t.verified[item.family]--
		}
		if item.kept && !settled[item.rivals] {
			settled[item.rivals] = true
			t.weight[item.family] += item.rivals.keptWeight(gone) - item.rivals.keptWeight(func(*weighed) bool { return false })
		}
	}
	return t
}

func sources(items []*weighed, all tally) (found []Source) {
	total := all.weight[0] + all.weight[1] + all.weight[2]
	// Issuers are listed even inside clusters: one issuer that names many clusters escapes the cap.
	for _, name := range []func(*weighed) Source{
		func(w *weighed) Source { return Source{Issuer: w.issuer} },
		func(w *weighed) Source { return Source{Cluster: w.cluster} },
	} {
		members := map[Source][]*weighed{}
		for _, item := range items {
			members[name(item)] = append(members[name(item)], item)
		}
		delete(members, Source{})
		for key, own := range members {
			if !slices.ContainsFunc(own, func(w *weighed) bool { return w.verified() || w.status == "disputed" }) {
				continue
			}
			source := key
			source.Items = len(own)
			for _, item := range own {
				source.Weight += item.keptWeight()
			}
			if total > 0 {
				source.Share = round(source.Weight / total)
			}
			source.Without = all.without(own, func(w *weighed) bool { return name(w) == key }).outcome()
			found = append(found, source)
		}
	}
	slices.SortFunc(found, func(a, b Source) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Issuer, b.Issuer))
	})
	return found
}
