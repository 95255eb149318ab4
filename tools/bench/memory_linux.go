package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// forgetOwnPeak keeps this process's memory out of the figures: Linux starts a child's peak at its parent's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // if this fails, small figures are overstated
}

func peakMemory(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
