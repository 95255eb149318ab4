package isel

import (
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Pattern is a tree of operations in register form, and the instructions that compute it.
// Matching binds its leaves to slots, which the instructions take their operands from.
type Pattern struct {
	// Steps is one instruction, or a compare and what reads its flags.
	Steps []Step
	// Base and Offset are the slots of an address that is a register plus an immediate which
	// can hold the low part of a symbol's address. Otherwise they are NoSlot.
	Base, Offset int8

	nodes  []node // the root is first
	cost   costs.Cost
	custom bool
}

// Step is an instruction of a pattern.
type Step struct {
	Instr    *isa.Instr
	Operands []Source
}

// Source says where an operand of an instruction comes from.
type Source struct {
	Slot   int8  // what it reads, or NoSlot
	Result bool  // it is the register that gets the pattern's value
	Target bool  // it is where a branch goes
	Const  int64 // its value if it is none of those
}

// NoSlot is the absence of a slot.
const NoSlot = -1

const maxSlots = 2 * isa.MaxOperands

// Binding is what a slot was matched with: a value for a register, a number for an immediate.
type Binding struct {
	Value ir.Value
	Imm   int64
}

type nodeKind uint8

const (
	operationNode nodeKind = iota
	registerNode
	immediateNode
	literalNode
)

// signature is what must be equal in an instruction of the program and a node.
type signature struct {
	op  ir.Op
	sub uint8
	typ ir.Type
	aux int64 // of a literal, its value
}

func signatureOf(in *ir.Inst) signature {
	sig := signature{op: in.Op, sub: in.Sub, typ: in.Type}
	if in.Op != ir.OpBrCmp {
		sig.aux = in.Aux
	}
	return sig
}

type node struct {
	signature
	kind  nodeKind
	slot  int8
	zero  bool // a register that may be x0
	tied  bool // a register that the instruction overwrites
	order ir.Ordering
	flags ir.Flags
	count uint8
	args  [4]uint8
	imm   *immediate
}

// semanticFlags change what an operation computes.
const semanticFlags = ir.Total | ir.Strict | ir.Signaling

func (p *Pattern) root() *node { return &p.nodes[0] }

func (p *Pattern) arg(n *node, i int) *node { return &p.nodes[n.args[i]] }

// isPlain reports whether the pattern is one operation on different registers, so that it can
// compute that operation whatever the operands are.
func (p *Pattern) isPlain() bool {
	root, seen := p.root(), 0
	for i := range root.valueArgs() {
		arg := p.arg(root, i)
		if arg.kind != registerNode || seen>>arg.slot&1 != 0 {
			return false
		}
		seen |= 1 << arg.slot
	}
	return true
}

// roundsAsAsked reports whether the root rounds as programs want it to, and not in a fixed way of its own.
func (p *Pattern) roundsAsAsked() bool {
	root := p.root()
	if root.valueArgs() == int(root.count) {
		return true
	}
	mode := p.arg(root, root.valueArgs())
	if mode.kind == literalNode {
		return mode.aux == usualRounding(root.op)
	}
	return mode.kind == immediateNode && mode.imm.isDirect() && len(p.Steps[0].Instr.Constraints().ImmediateRules) == 0
}

// usualRounding is the mode of an operation that is not Strict.
func usualRounding(op ir.Op) int64 {
	if op == ir.OpFPToSI || op == ir.OpFPToUI {
		return int64(ir.RoundTowardZero)
	}
	return int64(ir.RoundDynamic)
}

// valueArgs counts the operands of an operation, without a rounding mode.
func (n *node) valueArgs() int {
	if n.flags&ir.Strict != 0 && n.op.Rounds() {
		return int(n.count) - 1
	}
	return int(n.count)
}
