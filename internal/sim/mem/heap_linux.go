package mem

import (
	"syscall"
	"unsafe"
)

// heapStep is how much the runtime maps at a time. It rounds a larger need up to a multiple.
const heapStep = 4 << 20

// AdviseHugeHeap asks for huge pages under the next few megabytes of Go's own heap. On a small input, faulting
// those in by 4 KiB takes a sixth of a command's time. It is here because unsafe code is.
//
// Advice holds only for memory that is already mapped. So a block that is never touched makes the runtime map two
// more steps, of which at least one is left for later objects. Should a runtime place them elsewhere, or the
// kernel refuse, only the gain is lost.
func AdviseHugeHeap() {
	block := make([]byte, heapStep+1)
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(&block[0])), 3*heapStep, syscall.MADV_HUGEPAGE)
}
