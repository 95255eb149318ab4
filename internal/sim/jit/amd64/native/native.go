// Package native holds memory for generated x86-64 code, and runs that code.
//
// Generated code runs on a stack of its own and never calls Go. Go cannot stop
// it for a collection, so it must return within a few milliseconds. A load or
// store of its that faults acts as a call of the routine at FaultRoutine, from
// the address one byte into the faulting instruction.
package native

import (
	"errors"
	"unsafe"

	"rivet/internal/sim/mem"
)

// An arena holds code and then data, all within reach of a 32-bit displacement.
// Addresses in it are offsets from its start.
const (
	ArenaSize = 1 << 27
	CodeSize  = 1 << 26
	// FaultRoutine is where a fault continues.
	FaultRoutine = 0
)

// ErrUnavailable reports a host on which generated code cannot run.
var ErrUnavailable = errors.New("the JIT needs Linux on an x86-64 processor with AVX2, BMI2 and FMA")

// Arena is memory for code and its data. Pages cost nothing until they are touched.
type Arena struct {
	// Bytes is the whole arena. The first CodeSize bytes are executable.
	Bytes []byte
}

// Address returns the host address of an offset.
func (a *Arena) Address(offset int32) uint64 { return mem.AddressOf(&a.Bytes[offset]) }

// Words returns n words of the arena, from an aligned offset on.
func (a *Arena) Words(offset int32, n int) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(&a.Bytes[offset : int(offset)+8*n][0])), n)
}
