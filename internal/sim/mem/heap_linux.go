package mem

import (
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

// This file asks for huge pages under Go's own heap. It is here because unsafe code is. A huge page costs as much as 50 small
// ones, and to fault the heap in by 4 KiB takes a tenth to a sixth of a compilation.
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

// mostSteps bounds the way that takes no collection, whose waste of addresses grows with the square of the steps.
const mostSteps = 16

// HugeHeapWaste returns the bytes of untouched objects that AdviseHugeHeap leaves until the next collection.
func HugeHeapWaste(size int) int {
	if steps := size / heapStep; steps <= mostSteps {
		return steps * (steps + 1) / 2 * heapStep
	}
	return 0
}

// AdviseHugeHeap covers about so many bytes of the objects to come.
func AdviseHugeHeap(size int) {
	steps := max(size/heapStep, 1)
	if steps > mostSteps {
		adviseHuge(untouched(size), size+heapStep)
		runtime.GC() // which frees the object, and takes a millisecond
		return
	}
	// Each object is too large for what is free, and a byte over whole steps. So it leaves one more step free behind it.
	var end uintptr
	for n := 1; n <= steps; n++ {
		end = untouched(n*heapStep+1) + uintptr(n*heapStep+heapPage)
	}
	if rest := -end % hugePage; rest > heldByProcessor { // otherwise the first huge page would be cleared for a part of it
		end = untouched(int(rest)) + rest
	}
	adviseHuge(end&^(hugePage-1), (steps+1)*heapStep+hugePage)
	go leaveSmallPages(end) // of the other processor that the runtime has used so far
	leaveSmallPages(end)
}

// leaveSmallPages uses up what the current processor holds below an address.
func leaveSmallPages(below uintptr) {
	for range heldByProcessor / ownSpan {
		if untouched(ownSpan) >= below {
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

func adviseHuge(start uintptr, size int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, uintptr(size), syscall.MADV_HUGEPAGE)
}
