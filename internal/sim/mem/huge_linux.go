package mem

import "syscall"

func adviseHuge(start uintptr, size int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, uintptr(size), syscall.MADV_HUGEPAGE)
}
