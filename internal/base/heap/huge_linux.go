package heap

import (
	"runtime"
	"syscall"
	"unsafe"
)

// A huge page costs as much as 50 small ones, and to fault the heap in by 4 KiB takes a tenth to a sixth of a compilation.
//
// Advice holds only for memory that is already mapped, so the runtime is made to map some, by objects that are never
// touched. Should a runtime place later objects elsewhere, or the kernel refuse, only the gain is lost.

const hugePage = 2 << 20

// What is relied on in Go's runtime.
const (
	heapStep = 4 << 20 // how much it maps at a time; it rounds a larger need up to a multiple
	// Each processor holds up to this much of the heap, from which it takes all but the largest objects.
	heldByProcessor = 512 << 10
	beyondProcessor = 128 << 10 // an object of this size comes from the end of the heap instead
	ownSpan         = 40 << 10  // an object of this size has pages to itself
	heapPage        = 8 << 10
)

// StartHugePages moves the heap on to its next huge page. Its objects come to less than the 4 MiB at which the runtime first
// collects, so unlike Expect it can be called before package runtime/debug is ready.
func StartHugePages() {
	end := untouched(beyondProcessor) + beyondProcessor
	start := roundUp(end)
	untouched(int(start-end) + heapPage) // the further page makes sure that the huge one is mapped
	advise(start, heapStep, syscall.MADV_HUGEPAGE)
	go leaveSmallPages(start) // of the other processor that the runtime has used so far
	leaveSmallPages(start)
}

// Waste returns the bytes of untouched objects that Expect leaves until the next collection.
func Waste(size int) int {
	if size > QuicklyExpected {
		return 0
	}
	steps := size / heapStep
	return steps * (steps + 1) / 2 * heapStep
}

// clearedAtStart is about what one core can clear while another initialises packages.
const clearedAtStart = 3 * hugePage

// Expect asks for huge pages under about so many bytes of the objects to come, and has the first of them cleared.
func Expect(size int) {
	if size > QuicklyExpected {
		advise(untouched(size), size+heapStep, syscall.MADV_HUGEPAGE)
		runtime.GC() // which frees the object, and takes a millisecond
		return
	}
	// Each object is too large for what is free, and a byte over whole steps. So it leaves one more step free behind it.
	var end uintptr
	for n := heapStep; n <= max(size, heapStep); n += heapStep {
		end = untouched(n+1) + uintptr(n+heapPage)
	}
	start := roundUp(end)
	untouched(int(start - end))
	advise(start, size+heapStep, syscall.MADV_HUGEPAGE)
	go advise(start, min(size&^(heapStep-1), clearedAtStart), populateWrite)
}

func roundUp(address uintptr) uintptr { return (address + hugePage - 1) &^ (hugePage - 1) }

// leaveSmallPages uses up what the current processor holds below an address.
func leaveSmallPages(below uintptr) {
	for range heldByProcessor / ownSpan {
		if untouched(ownSpan) >= below {
			return
		}
	}
}

// untouched makes an object on the heap, and returns its address. The runtime does not clear pages that are new to it.
//
//go:noinline
func untouched(size int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size))))
}

const populateWrite = 23 // MADV_POPULATE_WRITE: take the faults now

func advise(start uintptr, size int, advice uintptr) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, uintptr(size), advice)
}
