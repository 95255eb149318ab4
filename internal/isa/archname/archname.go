// Package archname knows how the ISA manual orders the names of extensions in an arch string. Both
// descriptions and object files need that, and neither should know the other.
package archname

import (
	"cmp"
	"strings"
)

// letterOrder is the canonical order of single-letter extensions (ISA manual, "ISA Extension Naming Conventions").
const letterOrder = "iemafdqlcbkjtpvnh"

// Compare gives the order of an arch string: single letters, then z, s and x extensions.
func Compare(a, b string) int {
	rank := func(name string) int {
		letter := func(c byte) int {
			if i := strings.IndexByte(letterOrder, c); i >= 0 {
				return i
			}
			return len(letterOrder)
		}
		switch {
		case len(name) == 1:
			return letter(name[0])
		case name[0] == 'z':
			return 100 + letter(name[1])
		case name[0] == 's':
			return 200
		}
		return 300
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}
