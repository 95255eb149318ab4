package legal

import (
	"rivet/internal/ir"
)

// Operation is what Target.Legal is asked about.
type Operation struct {
	Op ir.Op
	// Type is that of the result. For comparisons, stores, OpFClass, OpStoreCond, OpCmpXchg and the
	// overflow operations, it is that of the values that they work on.
	Type ir.Type
	// From is the operand's type for a conversion and the pointer's type for an access through a
	// pointer wider than a register; otherwise it is Void.
	From ir.Type
	// Sub is the RMW of an OpAtomicRMW or the Rounding of an OpFRound; otherwise it is 0.
	Sub uint8
	// Flags holds ir.Strict, for a float operation whose rounding mode is an operand, or ir.Total.
	Flags ir.Flags
}

// Target describes a machine. It is shared by all workers and never changes.
//
// Some things are taken for granted at every type that has registers: OpAdd, shifts, OpICmp,
// OpSelect, OpPhi, conversions between integers and pointers, OpBitcast, OpPtrAdd, and aligned loads
// and stores through ordinary pointers. Integers narrower than a register may be added, subtracted,
// multiplied, divided and masked if that is legal at the register's width.
type Target struct {
	// RegisterBits is 32 or 64.
	RegisterBits int
	// HasRegisters reports whether values of a float or vector type can be held. Other floats become
	// integers and other vectors scalars. All operations on such a vector type are left alone.
	HasRegisters func(ir.Type) bool
	// Legal reports whether the back end has code for an operation.
	Legal func(Operation) bool
	// Cost returns what an operation takes, or Impossible if it is not Legal. Without it, all cost the same.
	Cost func(Operation) Cost
	// ScaledSums has bit n set if one instruction adds a register to another that it shifts left by n.
	ScaledSums uint64
	// ExtendsAtOnce reports whether one instruction extends the low bits of a register.
	ExtendsAtOnce func(width int, signed bool) bool
	// FloatArgBits is the width of the widest float that calls pass in a float register, or 0.
	FloatArgBits int
	// Misaligned says that loads and stores need no alignment.
	Misaligned bool
	// PackedVarargs says that variadic arguments are aligned to a register at most, as in ilp32e.
	PackedVarargs bool
	// Size asks for short code rather than quick code.
	Size bool
}
