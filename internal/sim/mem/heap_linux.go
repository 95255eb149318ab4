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
// Advice holds only for memory that is already mapped, so both functions make the runtime map some by way of an object that
// is never touched. Should a runtime place later objects elsewhere, or the kernel refuse, only the gain is lost.

// What they rely on in Go's runtime.
const (
	heapStep = 4 << 20 // how much it maps at a time; it rounds a larger need up to a multiple
	// Each processor holds up to this much of the heap, from which it takes all but the largest objects.
	heldByProcessor = 512 << 10
	ownSpan         = 40 << 10 // an object of this size has pages to itself
)

// AdviseHugeHeap covers the next few megabytes, at next to no cost. Its object makes the runtime map two steps, of which at
// least one is left for others.
func AdviseHugeHeap() {
	start := untouched(heapStep + 1)
	adviseHuge(start, 3*heapStep)
	go leaveSmallPages(start) // for the other processor that the runtime has used so far
	leaveSmallPages(start)
}

// ReserveHugeHeap covers so many bytes. It takes a collection, to free its object.
func ReserveHugeHeap(size int) {
	adviseHuge(untouched(size), size+heapStep)
	runtime.GC()
}

// leaveSmallPages uses up what the current processor holds below an address.
func leaveSmallPages(below uintptr) {
	for range heldByProcessor / ownSpan {
		if untouched(ownSpan) > below {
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
