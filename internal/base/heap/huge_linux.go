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

// mostSteps bounds the way that takes no collection, whose waste of addresses grows with the square of the steps.
const mostSteps = 16

// StartHugePages moves the heap on to its next huge page, and has the one after that cleared if it is mapped. Its objects
// come to less than the 4 MiB at which the runtime first collects.
func StartHugePages() {
	end := untouched(beyondProcessor) + beyondProcessor
	rest := -end % hugePage
	untouched(int(rest) + heapPage) // the further page makes sure that the huge one is mapped
	start := end + rest
	adviseHuge(start, heapStep)
	go func() { // on the other processor that the runtime has used so far, which has nothing to do yet
		leaveSmallPages(start)
		advise(start+hugePage, hugePage, populateWrite)
	}()
	leaveSmallPages(start)
}

// Waste returns the bytes of untouched objects that Expect leaves until the next collection.
func Waste(size int) int {
	if steps := size / heapStep; steps <= mostSteps {
		return steps * (steps + 1) / 2 * heapStep
	}
	return 0
}

// Expect asks for huge pages under about so many bytes of the objects to come, where StartHugePages has not done enough.
func Expect(size int) {
	switch steps := size / heapStep; {
	case steps <= 1:
	case steps <= mostSteps:
		// Each object is too large for what is free, and a byte over whole steps. So it leaves one more step free behind it.
		var end uintptr
		for n := 1; n <= steps; n++ {
			end = untouched(n*heapStep+1) + uintptr(n*heapStep+heapPage)
		}
		if rest := -end % hugePage; rest > heldByProcessor { // otherwise the first huge page would be cleared for a part of it
			end = untouched(int(rest)) + rest
		}
		adviseHuge(end&^(hugePage-1), (steps+1)*heapStep+hugePage)
	default:
		adviseHuge(untouched(size), size+heapStep)
		runtime.GC() // which frees the object, and takes a millisecond
	}
}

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

func adviseHuge(start uintptr, size int) { advise(start, size, syscall.MADV_HUGEPAGE) }

const populateWrite = 23 // MADV_POPULATE_WRITE: take the faults now

func advise(start uintptr, size int, advice uintptr) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, uintptr(size), advice)
}
