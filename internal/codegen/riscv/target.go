package riscv

import (
	"rivet/internal/base/diag"
	"rivet/internal/binary/li"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/hardware"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Options say which machine to make code for.
type Options struct {
	Set  *isa.Set
	ABI  string      // "" for the widest float ABI that Set allows
	Core *core.Model // bound to Set; nil is the default core
	Features

	Size         bool // prefer short code to quick code
	PIC          bool
	CodeModel    string // "medlow" (the default) or "medany"
	FramePointer bool
	Expand       bool // use no custom instruction
	Verify       bool // prove each register allocation
}

// Target is what follows from the options, for all functions alike. It does not change once made.
type Target struct {
	options    Options
	set        *isa.Set
	core       *core.Model
	compresses bool
	xlen       int
	x          ir.Type
	abi        abi
	table      *isel.Table
	legal      legal.Target

	machine    *mir.Machine
	restricted map[restriction]mir.Class
	ownFiles   []ownFile
	clobbered  mir.RegSet // by a call
	reserved   mir.RegSet
	ops        opcodes
	sequences  li.Target
	vectorTarget
}

// opcodes are the instructions that the ABI's own sequences are made of. One that the set lacks is zero.
type opcodes struct {
	lui, addi, add, sub, andi, and, slli, jalr mir.Op
	loadPair, storePair                        mir.Op // Zilsd's, or zero
	// The rest is indexed by class.
	load, store, move, toInteger, fromInteger [classF64 + 1]mir.Op
}

// NewTarget fails if the ABI does not suit the set, or the set cannot decide every branch.
func NewTarget(o Options) (*Target, error) {
	t := &Target{options: o, set: o.Set, xlen: o.Set.XLEN, x: ir.Int(o.Set.XLEN)}
	if t.core = o.Core; t.core == nil {
		t.core = hardware.Bind(core.Default(), o.Set)
	}
	var err error
	if t.abi, err = parseABI(o.ABI, o.Set); err != nil {
		return nil, err
	}
	if t.table, err = isel.NewTable(o.Set, costs.New(t.core), o.Expand); err != nil {
		return nil, err
	}
	if o.Fixed.Has(ra) {
		return nil, diag.Usagef("-ffixed-x1 is not supported: every call writes ra")
	}
	t.compresses = o.Set.Has("zca")
	t.describeRegisters()
	t.findOpcodes()
	offers := t.offers
	t.sequences = li.Target{RV64: t.xlen == 64, Zba: offers("sh1add"), Zbb: offers("rori"), Zbs: offers("bseti"), Zbkb: offers("pack")}
	t.legal = legal.Target{
		RegisterBits: t.xlen, HasRegisters: t.hasRegisters, Legal: t.isLegal,
		Cost: t.table.Cost, ScaledSums: t.table.ScaledSums(), ExtendsAtOnce: t.table.ExtendsAtOnce,
		FloatArgBits: t.abi.floatBits, PackedVarargs: t.abi.embedded, Size: o.Size, Misaligned: o.Misaligned,
	}
	return t, nil
}

// Legal says which types and operations need no legalisation.
func (t *Target) Legal() *legal.Target { return &t.legal }

// Core returns the timing of the instructions.
func (t *Target) Core() *core.Model { return t.core }

// Patterns returns the selector's table for the set.
func (t *Target) Patterns() *isel.Table { return t.table }

// Instr returns the described instruction of an opcode, or nil.
func (t *Target) Instr(op mir.Op) *isa.Instr { return t.instr(op) }

// PCRelative reports whether addresses are taken from the pc, rather than absolute.
func (t *Target) PCRelative() bool { return t.options.PIC || t.options.CodeModel == "medany" }

// offers reports whether the set has an instruction, and compiled code may use it.
func (t *Target) offers(mnemonic string) bool { return t.table.Offers(t.set.Instr(mnemonic)) }

// named returns the opcode of a mnemonic, or zero.
func (t *Target) named(mnemonic string) mir.Op {
	if in := t.set.Instr(mnemonic); in != nil {
		return opcode(in)
	}
	return 0
}

func (t *Target) findOpcodes() {
	t.ops = opcodes{
		lui: t.named("lui"), addi: t.named("addi"), add: t.named("add"), sub: t.named("sub"),
		andi: t.named("andi"), and: t.named("and"), slli: t.named("slli"), jalr: t.named("jalr"),
	}
	if t.set.Has("zilsd") && t.offers("ld") && t.offers("sd") {
		t.ops.loadPair, t.ops.storePair = t.named("ld"), t.named("sd")
	}
	word := t.sizeSuffix(t.xlen)
	t.ops.load[classX], t.ops.store[classX] = t.named("l"+word), t.named("s"+word)
	for class, names := range map[mir.Class]struct{ size, format string }{classF16: {"h", "h"}, classF32: {"w", "s"}, classF64: {"d", "d"}} {
		t.ops.load[class], t.ops.store[class] = t.named("fl"+names.size), t.named("fs"+names.size)
		t.ops.move[class] = t.named("fsgnj." + names.format)
		t.ops.toInteger[class], t.ops.fromInteger[class] = t.named("fmv.x."+names.size), t.named("fmv."+names.size+".x")
	}
}

func (t *Target) sizeSuffix(bits int) string {
	switch bits {
	case 8:
		return "b"
	case 16:
		return "h"
	case 64:
		return "d"
	}
	return "w"
}

// isLegal adds to what the patterns cover the operations that this package has code for.
func (t *Target) isLegal(o legal.Operation) bool {
	switch bits := o.Type.Bits(); o.Op {
	case ir.OpLoadReserved, ir.OpStoreCond:
		return t.hasAtomic("lr", bits)
	case ir.OpCmpXchg:
		return t.hasAtomic("amocas", bits) || t.hasAtomic("lr", bits) && t.offers("bne")
	}
	return t.table.Legal(o)
}
