// Package early prepares memory before the other packages take any. Go initialises a package as soon as those that it
// imports are, in the order of their paths, so this one must import nothing that needs os, strings or fmt.
package early

import (
	"runtime"

	"rivet/internal/base/heap"
)

func init() {
	runtime.MemProfileRate = 0 // nothing reads the samples, and each pages in the tables for a traceback
	heap.StartHugePages()
	heap.ReserveStack()
}
