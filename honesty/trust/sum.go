package trust

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/cwi-mcp/cwi-mcp/honesty/internal/jstext"
)

// A sum adds float64s exactly and rounds once, so its value does not depend on
// their order. The zero value is 0.
type sum struct {
	exact, term big.Float
	overflowed  bool
}

// exactBits spans every float64, from 2^-1074 to 2^1024, with room for carries.
const exactBits = 2200

func (s *sum) add(x float64) {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		s.overflowed = true
		return
	}
	s.exact.SetPrec(exactBits).Add(&s.exact, s.term.SetFloat64(x))
}

// value is infinite if a term or the total overflowed.
func (s *sum) value() float64 {
	if s.overflowed {
		return math.Inf(1)
	}
	total, _ := s.exact.Float64()
	return total
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) })
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.SortedFunc(maps.Keys(m), jstext.Compare)
}
