package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"rivet/internal/base/heap"
	_ "rivet/internal/tool/early" // what cannot wait for tuneHeap
)

// The tools are short-lived and keep most of what they allocate, so they collect garbage late and seldom.
const (
	firstCollection = 96 << 20 // bytes of heap; compiling 7 MB of IR allocates about two thirds of that
	laterPercent    = 400      // as GOGC

	// The runtime first collects when the heap has this many bytes for each 100 of GOGC.
	runtimeFirstCollection = 4 << 20
)

// What a compilation needs of the heap, as measured on the workloads' IR. Its functions' working memory grows
// quickly with the input up to a point, and what it keeps grows throughout.
const (
	leastHeap      = 4 << 20
	workingPerByte = 120
	mostWorking    = 14 << 20
	keptPerByte    = 7
	mostAdvised    = 256 << 20
)

// tuneHeap suits the heap to a command that may be over in five milliseconds. GOGC overrides it.
func tuneHeap(args []string) {
	if os.Getenv("GOGC") != "" {
		return
	}
	size := sizeOfFiles(args)
	need := int(min(leastHeap+min(workingPerByte*size, mostWorking)+keptPerByte*size, mostAdvised))
	debug.SetGCPercent((firstCollection + heap.Waste(need)) / (runtimeFirstCollection / 100))
	heap.Expect(need)
	// Nothing refers to this object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}

// sizeOfFiles guesses at the size of a command's inputs, before its flags are parsed.
func sizeOfFiles(args []string) (size int64) {
	for i := 1; i < len(args) && size < mostAdvised; i++ {
		if strings.HasPrefix(args[i], "-") || args[i-1] == "-o" {
			continue
		}
		if info, err := os.Stat(args[i]); err == nil {
			size += info.Size()
		}
	}
	return size
}
