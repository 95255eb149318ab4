package parallel

import "syscall"

// Yield lets another thread have the processor, if one is waiting for it. runtime.Gosched knows only of goroutines.
func Yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
