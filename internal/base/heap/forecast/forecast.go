// Package forecast suits the heap to the command line. It does so while packages are initialised, because the second
// core is idle until they all are, and can meanwhile clear the pages that the command will need first.
package forecast

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"rivet/internal/base/heap"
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
	keptPerByte    = 6
	// Matching an extension's instructions takes from 2 MiB, for a few, to 60 for hundreds. Only what is used costs time.
	forMatching = 32 << 20
	mostAdvised = 256 << 20
)

func init() {
	runtime.MemProfileRate = 0 // nothing reads the samples, and each pages in the tables for a traceback
	heap.ReserveStack()
	if os.Getenv("GOGC") != "" { // the user knows better
		return
	}
	args := os.Args[min(len(os.Args), 1):]
	size := sizeOfFiles(args)
	need := int(min(leastHeap+min(workingPerByte*size, mostWorking)+keptPerByte*size, mostAdvised))
	if slices.ContainsFunc(args, namesExtension) {
		need = max(need, min(need+forMatching, heap.QuicklyExpected))
	}
	debug.SetGCPercent((firstCollection + heap.Waste(need)) / (runtimeFirstCollection / 100))
	heap.Expect(need)
	// Nothing refers to this object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}

func namesExtension(arg string) bool {
	return strings.HasPrefix(arg, "--ext") || strings.HasPrefix(arg, "-march=") && strings.Contains(arg, "_x")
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
