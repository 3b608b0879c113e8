package verdict

import (
	"cmp"
	"slices"
	"strconv"
)

// A Step is the least further evidence that gets an input a score or, if it has
// one, a higher band. Least means the fewest items, then the lowest sum of
// weight classes; of equal steps it is one with the highest score.
type Step struct {
	// Goal is "scored", or the name of the next band.
	Goal string `json:"goal"`
	// Resolve counts the disputed items, which must be settled first. The step
	// assumes the worst: that none of them ends up verified.
	Resolve int `json:"resolve_disputes,omitempty"`
	// Add is empty if settling the disputes is enough.
	Add []Addition `json:"add"`
	// Gives is the engine's verdict on the input so amended.
	Gives Outcome `json:"gives"`
}

// An Addition is a verified item that is not self-asserted, from an issuer and
// cluster that no other item of its family has.
type Addition struct {
	Family      string `json:"family"`
	WeightClass int    `json:"weight_class"`
}

// An offer is what a step adds to one family.
type offer struct{ items, weight int }

// The gate counts items whatever they weigh, and no context asks for more than
// three. A band asks only for weight, and 12 takes any family to the top one.
var gateOffers, bandOffers = []offer{{0, 0}, {1, 1}, {2, 2}, {3, 3}}, []offer{
	{0, 0}, {1, 1}, {1, 2}, {1, 3}, {2, 4}, {2, 5}, {2, 6}, {3, 7}, {3, 8}, {3, 9}, {4, 10}, {4, 11}, {4, 12},
}

func nextStep(req *request, all tally) *Step {
	step := &Step{Goal: string(StatusScored), Resolve: all.disputed, Add: []Addition{}}
	offers, floor := gateOffers, 0.0
	if now := all.outcome(); now.Score != nil {
		i := slices.IndexFunc(bands, func(b scoreBand) bool { return b.from > *now.Score })
		if i < 0 {
			return nil
		}
		step.Goal, offers, floor = bands[i].name, bandOffers, bands[i].from
	}
	all.disputed = 0
	for family, o := range cheapest(all, offers, floor) {
		for ; o.items > 0; o.items-- {
			class := min(3, o.weight-(o.items-1))
			step.Add, o.weight = append(step.Add, Addition{familyNames[family], class}), o.weight-class
		}
	}
	step.Gives = amend(req, step.Add).outcome()
	return step
}

// cheapest tries every choice of one offer per family, since a greedy search
// fails where a family's first item lowers the mean.
func cheapest(all tally, offers []offer, floor float64) (best [len(familyNames)]offer) {
	found, bestCost, bestScore := false, offer{}, 0.0
	for n := range len(offers) * len(offers) * len(offers) {
		var choice [len(familyNames)]offer
		amended, cost := all, offer{}
		for family := range choice {
			choice[family], n = offers[n%len(offers)], n/len(offers)
			amended.verified[family] += choice[family].items
			amended.weight[family] += float64(choice[family].weight)
			cost = offer{cost.items + choice[family].items, cost.weight + choice[family].weight}
		}
		dearer := cmp.Or(cost.items-bestCost.items, cost.weight-bestCost.weight)
		if found && dearer > 0 {
			continue
		}
		if score := amended.outcome().Score; score != nil && *score >= floor && (!found || dearer < 0 || *score > bestScore) {
			found, best, bestCost, bestScore = true, choice, cost, *score
		}
	}
	return best
}

// amend returns req with the additions and without its disputed items.
func amend(req *request, additions []Addition) *request {
	amended := &request{context: req.context}
	for family, items := range req.signals {
		items = slices.DeleteFunc(slices.Clone(items), func(e evidence) bool { return e.status == "disputed" })
		for i, addition := range additions {
			if addition.Family == familyNames[family] {
				name := "\xff" + strconv.Itoa(i) // not UTF-8, so no input holds it
				items = append(items, evidence{id: name, issuer: name, status: "verified", class: addition.WeightClass})
			}
		}
		amended.signals[family] = items
	}
	return amended
}
