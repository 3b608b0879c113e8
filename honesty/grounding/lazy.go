package grounding

import (
	"regexp"
	"sync"
)

// The word lists and patterns are built on first use, so that a program which
// never checks grounding does not pay for them when it starts.

func lazySet(words string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool { return setOf(words) })
}

func lazyIndex[Meaning comparable](phrases map[Meaning]string) func() map[string]Meaning {
	return sync.OnceValue(func() map[string]Meaning { return index(phrases) })
}

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
