package provenance

import "sort"

const (
	leastReach  = 500 // of a cue before "as", "any" and the like, or before a list
	mostHelpers = 4   // words between a weak cue and the match
	mostItems   = 8   // of a list
)

// negated reports whether negation excuses the match at start, and whether that
// looks like a mistake.
func (c *clauses) negated(start, window int) (excused, doubtful bool) {
	if window == 0 {
		return false, false
	}
	within := func(position, distance int) bool { return int(c.text[start].unit-c.text[position].unit) <= distance }
	for _, prefix := range []string{"non-", "non ", "un-", "no-", "zero-", "no other "} {
		if at := start - len(prefix); c.text.hasPrefixAt(at, prefix) && within(at, window) {
			return true, false
		}
	}
	if c.text.followsFigure(start) {
		return false, false
	}
	last := sort.Search(len(c.tokens), func(i int) bool { return c.tokens[i].end > start }) - 1
	t, reach := c.token(last), max(leastReach, window)
	if cue := int(t.lastStrong); t.lastStrong > t.lastStop {
		carried := among("as any or nor be been", t.text) && t.lastStrong > max(t.lastSubordinator, t.lastThat)
		if at := c.tokens[cue].start; within(at, window) || carried && within(at, reach) {
			return true, cue < last && (c.opensCommand(int(t.lastStop)+1) || among("miss beat forget overlook ignore lose skip resist", c.token(cue+1).text))
		}
	}
	if cue := c.weakCue(last); cue >= 0 && within(c.tokens[cue].start, window) {
		return true, false
	}
	cue := c.listCue(last)
	return cue >= 0 && within(c.tokens[cue].start, reach), false
}

// hasPrefixAt reports whether a word starts with prefix at i. Where prefix ends
// in a hyphen, a space will not do.
func (f folded) hasPrefixAt(i int, prefix string) bool {
	end := len(prefix) - 1
	return i >= 0 && !isAlphanumeric(f.at(i-1)) && f.spells(i, prefix[:end]+" ") && (prefix[end] == ' ' || isHyphen(f.at(i+end)))
}

// followsFigure reports whether a number like 5,000 or 99.9% stands right before
// i. Such a figure starts a statement of its own.
func (f folded) followsFigure(i int) bool {
	const mostDigits = 40
	for _, skipped := range " % " {
		if f.at(i-1) == skipped {
			i--
		}
	}
	for n := 1; n <= mostDigits && isDigit(f.at(i-n)); n++ {
		if f.insideNumber(i - n - 1) {
			return true
		}
	}
	return false
}

// weakCue returns the weak cue that only its own helper words follow, up to the
// token last; or -1.
func (c *clauses) weakCue(last int) int {
	cue := last
	for cue > last-mostHelpers && c.token(cue).role == plainWord {
		cue--
	}
	var helpers string
	switch t := c.token(cue); {
	case t.role == personCue:
		helpers = "can could will would shall should may might must do does did has have had is was are were be been being ever really truly fully actually yet"
	case t.role != weakCue:
		return -1
	case t.text == "unable":
		helpers = "to be been being fully currently yet ever always legally"
	case t.text == "instead of" || t.text == "rather than":
		helpers = "a an any be being"
	}
	for _, t := range c.tokens[cue+1 : last+1] {
		if !among(helpers, t.text) {
			return -1
		}
	}
	return cue
}

// listCue returns the cue that heads a list, as in "no promises, refunds or", if
// the list's last item comes after the token last; or -1.
func (c *clauses) listCue(last int) int {
	for n := 0; n < 2 && among("a an any", c.token(last).text); n++ {
		last--
	}
	if !among("or nor", c.token(last).text) {
		return -1
	}
	end := c.commaBefore(last-1, 0, 1)
	for n := 0; n < mostItems && end >= 0; n++ {
		t := c.token(end - 1)
		clause := t.lastSubordinator
		if t.role == subordinator { // "no link with, or": it opens no clause.
			clause = c.token(end - 2).lastSubordinator
		}
		if t.lastListCue > max(t.lastStop, clause) && !c.opensCommand(int(t.lastStop)+1) {
			return int(t.lastListCue)
		}
		end = c.commaBefore(end-1, 1, 3)
	}
	return -1
}

// commaBefore returns the comma that from least to most words, and no stop,
// follow up to the token last; or -1.
func (c *clauses) commaBefore(last, least, most int) int {
	const mostPieces = 8 // of one hyphenated word
	stop, words := int(c.token(last).lastStop), 0
	if c.token(stop).role != comma || last-stop > most*mostPieces {
		return -1
	}
	for _, t := range c.tokens[stop+1 : last+1] {
		if !t.joined {
			words++
		}
		for _, r := range t.text {
			if r == ' ' {
				words++
			}
		}
	}
	if words < least || words > most {
		return -1
	}
	return stop
}

// opensCommand reports whether "never", "don't" or "do not" stands at token i.
func (c *clauses) opensCommand(i int) bool {
	first := c.token(i).text
	return first == "never" || first == "don't" || first == "do" && c.token(i+1).text == "not"
}
