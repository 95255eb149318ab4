// Package fuse optimises the operations of one block across the instructions that they came from.
//
// The guest's live registers must be exact wherever an operation may leave, and at the end of the block. In
// between they need not be. So the block becomes a graph of values (graph.go), and a write to a register
// counts only if it is the last before such a place. Probes take some of those places away (probes.go). Rules
// replace what RISC-V must spell out by what a host does in one operation (rules.go, bytes.go, products.go), and what is
// still needed becomes operations again (emit.go), in an order that suits few registers (order.go).
//
// Floats keep their registers and their order. The package knows no host.
package fuse

import (
	"math/bits"
	"slices"

	"rivet/internal/sim/specialise"
)

type (
	// Var is a constant, a float register of the guest, or from FirstLocal on the name of a value.
	Var = specialise.Var
	// Op is an operation, on such operands.
	Op = specialise.Op
)

// mostOps keeps the names of the values, with those that rules add, within the range of temporaries.
const mostOps = int(specialise.NumVars) / 8

// A block is crowded if it has more registers than the host, and overwrites at least so many of its own results.
// Only then is there much to gain from probes and from another order.
const leastOverwritten = 16

// Fuser keeps its memory from one block to the next.
type Fuser struct {
	unit    *specialise.Unit
	crowded bool
	graph
	multiplier
	pairer
	prober
	emitter
	orderer
}

// Assumptions are what the caller makes sure of before a block.
type Assumptions struct {
	Contents
	// Each of Loaded is all that the block loads through its register, and none overlaps Stored, which is all that it stores.
	Stored Span
	Loaded []Span
}

// Setting is what a block cannot tell of itself.
type Setting struct {
	XLEN int
	// Registers is how many of the guest's fit in the host's.
	Registers int
	// Dead has the integer registers that need not be exact after the block.
	Dead    uint32
	Assumes Assumptions
}

// Block appends the optimised operations of b to out, and changes the operands of b's end to suit them. The
// block must hold whole instructions.
func (f *Fuser) Block(out []Op, u *specialise.Unit, b *specialise.Block, s Setting) []Op {
	first := len(out)
	out = f.optimise(out, u, b, s)
	f.testLast(out[first:], b)
	return out
}

func (f *Fuser) optimise(out []Op, u *specialise.Unit, b *specialise.Block, s Setting) []Op {
	if !f.begin(u, b, &s) {
		return append(out, u.Ops[b.FirstOp:b.EndOp]...)
	}
	if f.crowded {
		f.traceMemory(s.Assumes.Loaded)
	}
	if f.findProducts(s.XLEN, s.Assumes.Contents) {
		f.hoistLoads() // a load in their midst would need the products of the halves
	}
	f.probe()
	f.joinPairs(s.XLEN)
	f.findVisibleWrites(s.Dead)
	f.countUses(b)
	f.narrow(b)
	if f.applyRules(); f.crowded {
		f.dropOverwritten()
	}
	return f.emit(out, b)
}

// Wishes reports whether much of a block's work could be spared, if its temporaries were dead and some things were
// assumed. Those name the contents of only some registers. It changes nothing.
func (f *Fuser) Wishes(u *specialise.Unit, b specialise.Block, s Setting, registers uint32) (wishes Assumptions, spares bool) {
	if !f.begin(u, &b, &s) {
		return wishes, false
	}
	wishes.Stored, wishes.Loaded = f.wishApart()
	if spares = f.findProducts(s.XLEN, Contents{registers, registers, registers}); spares {
		wishes.Contents = f.assumed
	}
	return wishes, spares || len(wishes.Loaded) > 0 || f.joinPairs(s.XLEN)
}

// begin builds the graph of a block, and reports whether it is one to optimise.
func (f *Fuser) begin(u *specialise.Unit, b *specialise.Block, s *Setting) bool {
	ops := u.Ops[b.FirstOp:b.EndOp]
	if f.unit = u; len(ops) < 2 || len(ops) > mostOps || slices.ContainsFunc(ops, func(op Op) bool { return op.Lanes != 0 }) {
		return false
	}
	f.build(ops, b)
	f.crowded = bits.OnesCount32(f.mentioned) > s.Registers && f.overwritten >= leastOverwritten
	return true
}
