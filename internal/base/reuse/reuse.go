// Package reuse sizes slices in the memory that they have, for passes that keep their tables from one function to the next.
package reuse

import "slices"

// Zeroed returns n zero elements, in the memory of s if that is large enough.
func Zeroed[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/2)
	}
	s = s[:n]
	clear(s)
	return s
}

// Resized is like Zeroed, but leaves what the elements held.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
