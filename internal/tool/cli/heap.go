package cli

import (
	"os"
	"runtime"
	"runtime/debug"

	"rivet/internal/sim/mem"
)

// The tools are short-lived and keep most of what they allocate, so they collect garbage late and seldom.
const (
	firstCollection = 96 << 20 // bytes of heap; compiling 7 MB of IR allocates about two thirds of that
	laterPercent    = 400      // as GOGC

	// The runtime first collects when the heap has this many bytes for each 100 of GOGC.
	runtimeFirstCollection = 4 << 20
)

// tuneHeap suits the heap to a command that may be over in ten milliseconds. GOGC overrides it.
func tuneHeap() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(100 * firstCollection / runtimeFirstCollection)
	// Nothing refers to this object, so its cleanup runs after the first collection.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
	mem.AdviseHugeHeap()
}
