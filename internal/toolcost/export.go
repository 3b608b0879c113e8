package toolcost

// Compact returns JSON as it is counted: with no white space and no needless escape.
func Compact(value []byte) []byte { return compact(value) }
