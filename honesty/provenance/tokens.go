package provenance

import (
	"strings"
	"sync"
	"unicode"
)

// A role is what a token means for negation.
type role uint8

const (
	plainWord    role = iota
	idiom             // looks negative but asserts; it leaves no token
	strongCue         // negates the rest of its clause
	weakCue           // negates across a few helper words
	personCue         // a weak cue that cannot head a list
	subordinator      // opens a clause that a distant cue does not reach
	conjunction       // and, but
	comma
	boundary // any other
)

// A token is a word, a fixed expression or a boundary.
type token struct {
	text       string // in lower case
	role       role
	start, end int
	joined     bool // to the word before, as in "money-back"

	// The index of the last such token up to this one, or -1. With them a match
	// costs the same under any window.
	lastStop, lastStrong, lastListCue, lastSubordinator, lastThat int32
}

type expression struct {
	text string
	role role
}

// expressions maps a first word to the expressions that it opens, in the order to try.
var expressions = sync.OnceValue(func() map[string][]expression {
	byWord := map[string][]expression{}
	add := func(r role, prefix, list string) {
		for text := range strings.SplitSeq(list, ",") {
			text = prefix + text
			first := text[:strings.IndexAny(text+" ", " '")]
			byWord[first] = append(byWord[first], expression{text, r})
		}
	}
	const rivals = "beats,compares,comes close,tops,matches,rivals"
	add(idiom, "no ", "doubt,question,wonder,denying")
	add(idiom, "without ", "question,doubt,a doubt")
	add(idiom, "not ", "only,just,merely,simply,to mention")
	add(idiom, "not once ", "has,have,had,did,was,were")
	add(idiom, "nothing ", "but,"+rivals)
	add(idiom, "nothing else ", rivals)
	add(idiom, "", "why not")
	add(personCue, "", "no one,nobody")
	add(strongCue, "", "not,never,no,none,nothing,nor,neither,without,hardly,barely,cannot,far from,isn't,wasn't,aren't,weren't,doesn't,don't,"+
		"didn't,can't,couldn't,won't,wouldn't,shouldn't,hasn't,haven't,hadn't,mustn't,needn't,shan't,mightn't,oughtn't")
	add(weakCue, "", "zero,lack,lacks,lacking,unable,instead of,rather than")
	add(subordinator, "", "because,since,when,whenever,while,whereas,if,unless,until,so,with,which,who,whom,whose,where,after,before,thanks to,as soon as")
	add(conjunction, "", "and,but")
	return byWord
})

// among reports whether word is one of the space-separated list.
func among(list, word string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word {
			return true
		}
	}
	return false
}

// spells reports whether the text at i is want, in any case. A hyphen may stand
// for a space, but a line break may not.
func (f folded) spells(i int, want string) bool {
	for n, r := range want { // want is ASCII.
		got := unicode.ToLower(f.at(i + n))
		if got != r && (r != ' ' || !isHyphen(got)) || f[i+n].lineBreak {
			return false
		}
	}
	return true
}

func (f folded) spellsWords(i int, want string) bool {
	return f.spells(i, want) && !isAlphanumeric(f.at(i+len(want)))
}

// clauses are a text's tokens.
type clauses struct {
	text   folded
	tokens []token
}

func parse(text folded) *clauses {
	c := &clauses{text: text}
	for i := 0; i < len(text); {
		if isAlphanumeric(text[i].r) {
			i = c.word(i)
			continue
		}
		switch r := text[i].r; {
		case text.insideNumber(i):
		case r == ',':
			c.add(token{role: comma, start: i, end: i + 1})
		case text[i].lineBreak || strings.ContainsRune(";.:!?–—", r):
			c.add(token{role: boundary, start: i, end: i + 1})
		}
		i++
	}
	return c
}

// word reads what starts with the word at start, and returns where it ends.
func (c *clauses) word(start int) (end int) {
	f := c.text
	var lower []rune
	for end = start; isAlphanumeric(f.at(end)); end++ {
		lower = append(lower, unicode.ToLower(f[end].r))
	}
	t := token{text: string(lower), start: start, end: end}
	switch {
	case (t.text == "no" || t.text == "zero") && isHyphen(f.at(end)) && isAlphanumeric(f.at(end+1)) && !f.spellsWords(end+1, "one"):
		return end // "no-fee" describes; it negates nothing further on.
	case f.spells(start, "no other ") && isAlphanumeric(f.at(start+len("no other "))):
		return start + len("no other")
	}
	for _, e := range expressions()[t.text] {
		if f.spellsWords(start, e.text) {
			t.text, t.role, t.end = e.text, e.role, start+len(e.text)
			break
		}
	}
	if t.role == plainWord && f.at(end) == '.' {
		t.end = f.abbreviationEnd(t)
	}
	if t.role != idiom {
		t.joined = f.at(start-1) != ' ' && len(c.tokens) > 0 && c.tokens[len(c.tokens)-1].end == start-1 && c.tokens[len(c.tokens)-1].role < comma
		c.add(t)
	}
	return t.end
}

// abbreviationEnd extends a word over the periods after it that end no clause.
func (f folded) abbreviationEnd(t token) int {
	last := t.end // the last period
	switch {
	case among("dr mr mrs ms mx prof st sr jr vs", t.text):
		return last + 1
	case among("etc inc ltd co corp approx", t.text):
	case t.end-t.start == 1 && unicode.IsLetter(f[t.start].r) && !f.spells(t.start, "e.g.") && !f.spells(t.start, "i.e."):
		for unicode.IsLetter(f.at(last+1)) && f.at(last+2) == '.' {
			last += 2
		}
		if last == t.end {
			return last
		}
	default:
		return last
	}
	next := last + 1
	if f.at(next) == ' ' && !f[next].lineBreak {
		next++
	}
	if next == len(f) || f[next].lineBreak || unicode.IsUpper(f[next].r) || isDigit(f[next].r) {
		return last
	}
	return last + 1
}

// insideNumber reports whether i is a decimal point or a thousands comma.
func (f folded) insideNumber(i int) bool {
	if !isDigit(f.at(i-1)) || !isDigit(f.at(i+1)) {
		return false
	}
	return f.at(i) == '.' || f.at(i) == ',' && isDigit(f.at(i+2)) && isDigit(f.at(i+3)) && !isDigit(f.at(i+4))
}

func (c *clauses) add(t token) {
	before, here := c.token(len(c.tokens)-1), int32(len(c.tokens)) //nolint:gosec // There are at most maxText tokens.
	last := func(is bool, earlier int32) int32 {
		if is {
			return here
		}
		return earlier
	}
	t.lastStop = last(t.role >= conjunction, before.lastStop)
	t.lastStrong = last(t.role == strongCue, before.lastStrong)
	t.lastListCue = last(t.role == strongCue || t.role == weakCue, before.lastListCue)
	t.lastSubordinator = last(t.role == subordinator, before.lastSubordinator)
	t.lastThat = last(t.text == "that", before.lastThat)
	c.tokens = append(c.tokens, t)
}

// token returns a boundary for the places before the text and after it.
func (c *clauses) token(i int) token {
	if i < 0 || i >= len(c.tokens) {
		return token{role: boundary, lastStop: -1, lastStrong: -1, lastListCue: -1, lastSubordinator: -1, lastThat: -1}
	}
	return c.tokens[i]
}
