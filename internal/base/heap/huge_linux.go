package heap

import (
	"runtime"
	"strings"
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
	ownSpan         = 40 << 10 // an object of this size has pages to itself
	heapPage        = 8 << 10
)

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
	hugeFrom = start
	go func() { // on the other processor that the runtime has used so far
		for at := 0; at < min(size&^(heapStep-1), clearedAtStart); at += hugePage {
			advise(start+uintptr(at), 1, populateWrite) // one byte, which costs little if the page turns out small
		}
		LeaveSmallPages()
	}()
}

func roundUp(address uintptr) uintptr { return (address + hugePage - 1) &^ (hugePage - 1) }

// hugeFrom is where the pages start that Expect has had cleared.
var hugeFrom uintptr

// LeaveSmallPages uses up what the current processor holds below the huge pages. It is best called a while after
// Expect, when the first of them is ready.
func LeaveSmallPages() {
	for range heldByProcessor / ownSpan {
		if untouched(ownSpan) >= hugeFrom {
			return
		}
	}
}

// untouched makes an object on the heap, and returns its address. Unlike make, a Builder never clears its memory.
func untouched(size int) uintptr {
	var b strings.Builder
	b.Grow(size)
	return uintptr(unsafe.Pointer(unsafe.StringData(b.String())))
}

const populateWrite = 23 // MADV_POPULATE_WRITE: take the fault now

func advise(start uintptr, size int, advice uintptr) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, uintptr(size), advice)
}
