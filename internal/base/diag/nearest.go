package diag

import (
	"iter"
	"strings"
)

// Nearest returns the known name that a misspelt one most likely meant, or "" if none is close.
// Ties go to the name that sorts first, so the order of known does not matter.
func Nearest(name string, known iter.Seq[string]) string {
	name = strings.ToLower(name)
	best, least := "", min((len(name)+2)/3, 4)
	for candidate := range known {
		if len(candidate) > len(name)+least || len(name) > len(candidate)+least {
			continue
		}
		d := editDistance(name, strings.ToLower(candidate))
		if d < least || d == least && (best == "" || candidate < best) {
			best, least = candidate, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := old[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
