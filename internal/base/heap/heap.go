// Package heap arranges Go's own memory for a process that may be over in a few milliseconds.
package heap

// QuicklyExpected is the most that Expect arranges without a collection. The addresses that it wastes on the way grow with
// the square of the size.
const QuicklyExpected = 64 << 20

// ReserveStack grows the caller's stack at once to what parsing and compiling need as a rule. The runtime would double it
// four times, and each time adjust every frame, by tables that it first has to page in.
func ReserveStack() { largeFrame(false) }

// largeFrame has a frame that the compiler must keep, and that need not be touched.
//
//go:noinline
func largeFrame(use bool) {
	if use {
		var frame [24 << 10]byte
		keep(frame[:])
	}
}

//go:noinline
func keep([]byte) {}
