//go:build !linux

package parallel

import "runtime"

// Yield lets another goroutine have the processor. Only on Linux does it ask the system.
func Yield() { runtime.Gosched() }
