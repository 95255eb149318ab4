// Package regform brings a legal function into register form, in which programs and behaviours meet, and holds the
// passes that improve it there before instructions are chosen. It knows no instruction and no pattern: Machine is all
// that it may ask.
//
// In register form every integer and pointer has the type of a register, and widths move into instructions:
//
//   - Sub, if not zero, makes arithmetic or a conversion work on that many low bits of its integer
//     operands and sign-extend its integer result, as RV64's word instructions do.
//   - A memory access has its width in Aux, and SignedLoad and FarAccess in Sub.
//   - A shift takes its amount modulo the width, unless it is Total.
//   - A comparison gives 0 or 1. Branches and selects have their comparison built in, and are
//     flagged OnBoolean if its left side is 0 or 1. Floats are compared by FOEQ, FOLT and FOLE alone.
package regform

import (
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/opt"
)

// Machine is what the passes need to know of the instructions.
type Machine interface {
	// HasWordForm reports whether an operation exists on the low 32 bits of a wider register.
	HasWordForm(op ir.Op) bool
	// BitFlow describes the instruction that an ir.OpInstr names by its Aux.
	BitFlow(id int) *BitFlow
	// Jumps reports whether that instruction is a branch.
	Jumps(id int) bool
}

// BitFlow is what a behaviour shows of the bits of an instruction's registers. It is empty if that is nothing.
type BitFlow struct {
	Results []Bounds
	Demands []uint8 // for each argument, how many of its low bits are read
}

// Options are the choices for one function.
type Options struct {
	Optimize       bool
	Size           bool // prefer short code to quick code
	NoJumpTables   bool
	RelativeTables bool // a jump table holds distances from its start, not addresses
}

// Form is a function in register form, with what is known of it. It serves one function after another.
// The caller settles the function after each pass.
type Form struct {
	F       *ir.Func
	Options Options
	XLEN    int
	X       ir.Type // the type of a register

	// Machine is nil for a behaviour, which keeps every word form that it has.
	Machine Machine
	// PortBounds has the bounds of each port of a behaviour.
	PortBounds []Bounds

	CFG   ir.CFG
	Loops ir.Loops
	Freq  opt.Frequencies // valid once control is lowered
	Uses  []int32         // by value, as of the last CountUses

	// By value.
	width   []uint8
	votes   []int32
	bounds  []Bounds
	changed []uint8 // the last round of FindBounds to which its bounds were news
	demands []uint8
	wanted  []ir.Block
	scaled  []ir.Value // the last shift of it to the left

	unknown              analysis.Known // of a whole register
	numbering            opt.Numbering
	casts, carried, work []ir.Value
}

// New returns a form for registers of a width.
func New(xlen int, machine Machine) *Form {
	r := &Form{XLEN: xlen, X: ir.Int(xlen), Machine: machine, unknown: analysis.Unknown(xlen)}
	r.numbering.SkipMemory = true
	return r
}

// Analyse finds the dominators and loops anew, and removes unreachable blocks.
func (r *Form) Analyse() {
	r.CFG.Compute(r.F)
	r.CFG.RemoveUnreachable(r.F)
	r.Loops.Compute(r.F, &r.CFG)
}

// CountUses brings Uses up to date.
func (r *Form) CountUses() { r.Uses = r.F.CountUses(r.Uses) }

// IsJump reports whether v is a described branch that was placed in the program. Its value says
// whether it is taken, and only the branch that ends its block tests that.
func (r *Form) IsJump(v ir.Value) bool {
	in := r.F.Inst(v)
	return in.Op == ir.OpInstr && r.Machine.Jumps(int(in.Aux))
}

// Share computes once what lowering computed several times.
func (r *Form) Share() { r.numbering.RunWith(r.F, &r.CFG) }

// Hoist moves invariants out of loops. A far address stays, since it is only a part of its access.
func (r *Form) Hoist() {
	if len(r.Loops.All) == 1 {
		return
	}
	opt.Hoist(r.F, &r.CFG, &r.Loops, r.Freq.Of, func(v ir.Value) bool { return r.F.Op(v) != ir.OpJoin })
}
