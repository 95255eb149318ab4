package reference

import (
	"cmp"
	"strconv"
	"strings"
)

// ParseSeeds reads the seeds of a random run: one number, or FIRST-LAST.
func ParseSeeds(text string) (first, last int, err error) {
	from, to, _ := strings.Cut(text, "-")
	if first, err = strconv.Atoi(from); err == nil {
		last, err = strconv.Atoi(cmp.Or(to, from))
	}
	return first, last, err
}
