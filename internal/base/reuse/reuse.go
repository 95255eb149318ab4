// Package reuse sizes slices in the memory that they have, for passes that keep their tables from one function to the next.
package reuse

import "slices"

// Zeroed returns n zero elements, in the memory of s if that is large enough.
func Zeroed[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+headroom(n))
	}
	s = s[:n]
	clear(s)
	return s
}

// Resized is like Zeroed, but leaves what the elements held.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// headroom is for the values that passes add to a function. Functions are compiled largest first, so no more is needed,
// and under huge pages even room that is never used has to be cleared.
func headroom(n int) int { return n/8 + min(n/4, 256) }

// Room is slices.Grow, but doubles. That grows a long slice by only a quarter at a time, and so takes five times its
// final size in all.
func Room[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*(len(s)+more)), s...)
}
