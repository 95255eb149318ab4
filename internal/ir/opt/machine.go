package opt

import "rivet/internal/ir"

// CallCycles is the least that Machine.Cost gives for a call, or for what becomes one.
const CallCycles = 100

// Machine is what the passes over loops need to know of the target.
type Machine struct {
	RegisterBits int
	// Registers is how many a loop can keep its variables in.
	Registers int
	// Reach is how far from a register an access gets by its immediate, in both directions.
	Reach int64
	// Misaligned says that loads and stores need no alignment.
	Misaligned bool
	Repeating

	// Cost estimates the instructions and the cycles that a value takes. It counts a branch as not taken.
	Cost func(f *ir.Func, v ir.Value) (size, cycles int)
	// Steps reports whether a load or a store can also step its pointer, for nothing.
	Steps func(f *ir.Func, access ir.Value, byConstant bool) bool
	// MayBranch reports whether a value is likely to be computed by way of a branch.
	MayBranch func(f *ir.Func, v ir.Value) bool
	// TakenBranch and UntakenBranch are the cycles of a branch that ends a loop, and of one that leaves it early.
	TakenBranch, UntakenBranch int
	// LoadWait is the cycles that an instruction waits for a load just before it.
	LoadWait int
}
