package toollog

import (
	"fmt"
	"strconv"
	"strings"
)

// decisive is more digits than ever decide which double is nearest.
const decisive = 780

// shorten respells a very long JSON number so that it has the same nearest double.
// strconv misplaces the point past 800 digits, and stops reading an exponent at 10,000.
func shorten(number string) string {
	if len(number) <= decisive {
		return number
	}
	unsigned := strings.TrimPrefix(number, "-")
	mantissa, exponent, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	power, _ := strconv.ParseInt(exponent, 10, 40) // 0 if there is none; at its bound if too large
	power = max(-400, min(400, power+int64(len(digits)-len(fraction))))
	if digits = strings.TrimRight(digits, "0"); len(digits) > decisive {
		digits = digits[:decisive] + "1" // The rest matters only in not being zero.
	}
	return fmt.Sprintf("%s0.%s0e%d", number[:len(number)-len(unsigned)], digits, power)
}
