package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// generator turns a covered function into machine IR over virtual registers.
type generator struct {
	*Backend
	b     mir.Builder
	block ir.Block
	err   error

	values []valueCode // by value
	blocks []blockCode // by block
	tree   []ir.Block
	asms   []inlineAsm
	// anchors is nil until the function meets one.
	anchors map[ir.Sym]*anchorUses

	operands []mir.Operand
	places   []location
	// returnAddress holds ra as it was on entry, if the function asks for that.
	returnAddress mir.Reg
	entry         mir.Inst
	compares      bool // some instruction is a mir.Compare
	hasLoops      bool // some instruction is a wholeLoop
}

// valueCode is what has been generated for a value. Zero is none.
type valueCode struct {
	reg  mir.Reg  // the members of a tuple have consecutive registers
	load mir.Inst // of a constant: the last instruction that was made for it
	home ir.Block // of a constant: where reg is set
	// upper and its home are for the %hi of an address.
	upper     mir.Reg
	upperHome ir.Block
	index     int32 // plus one: an alloca's slot, a constant's entry in the pool, or a jump table
	phi       mir.Inst
}

// blockCode gives the machine blocks where a block starts and ends. A call that may unwind ends one.
type blockCode struct {
	head, tail mir.Block
	unwinding  mir.Block // of a block that ends in OpTry: the one that ends in its call
}

// The target's flags on instructions.
const (
	// leaves marks a return or a tail call, which the epilogue goes before.
	leaves = mir.FirstTargetFlag << iota
	// aboveOutgoing marks an addi whose immediate is the size of the outgoing arguments.
	aboveOutgoing
	// wholeLoop marks a load-reserved that stands for a compare-and-swap; see ExpandAtomics.
	wholeLoop
	// displaced marks a base load or store, whose offset can be the low part of an address.
	displaced
	// savedLate marks a save or a restore outside the prologue and the epilogues; see SaveLate.
	savedLate
	// framing marks a save or a restore in those.
	framing
	// countedLoop marks a branch that closes a loop, whose count is not zero on entry and fits a hardware loop's.
	countedLoop
	// startsDoubleword marks an access at a multiple of eight; see PairAccesses.
	startsDoubleword
)

// A branch's Aux is the probability that it is taken, out of certain. That of a displaced access is its ir.Object.
const certain = 1 << 16

// Generate turns the covered function into machine IR over virtual registers.
func (w *Backend) Generate() error {
	g, f, cfg := &w.generator, w.f, &w.selector.CFG
	w.code.Reset(w.global.Name, w.machine)
	w.code.Expect(len(w.f.Blocks), len(w.f.Insts))
	w.frame = frame{wantsScratch: w.frame.wantsScratch, saved: w.frame.saved[:0]}
	g.err, g.asms, g.returnAddress, g.compares, g.hasLoops = nil, g.asms[:0], 0, false, false
	g.values, g.blocks = reuse.Zeroed(g.values, len(f.Insts)), reuse.Zeroed(g.blocks, len(f.Blocks))
	g.anchors = nil
	g.makeBlocks()
	g.enter(ir.Entry)
	g.receiveParameters()
	// In a preorder of the dominator tree, the last place that a constant was loaded is the best to reuse.
	g.tree = cfg.TreeOrder(g.tree)
	for _, b := range g.tree {
		g.enter(b)
		for v := range f.Values(b) {
			if w.selector.Needed(v) {
				g.b.Line = uint32(f.Inst(v).Line)
				if done := g.value(v); done {
					break
				}
			}
		}
		g.blocks[b].tail = g.b.Block
	}
	for _, b := range cfg.Order {
		for phi := range f.Phis(b) {
			g.completePhi(phi)
		}
	}
	if g.err != nil {
		return g.err
	}
	w.addImplicitOperands()
	return w.reserveRegisters()
}

// addImplicitOperands marks what reads and writes the flags and the state that descriptions declare.
func (w *Backend) addImplicitOperands() {
	if len(w.set.States) == 0 {
		return
	}
	for i := range w.code.Insts {
		d := &w.code.Insts[i]
		if in := w.instr(d.Op); d.Is(mir.Call) || d.Op == emit.InlineAsm {
			d.Flags |= mir.WritesFlags | mir.ReadsState | mir.WritesState
		} else if in != nil && in.Ext.Custom() {
			d.Flags |= implicitOperands(in.Summary())
		}
	}
}

func implicitOperands(s *isa.Summary) (flags mir.Flags) {
	add := func(holds bool, flag mir.Flags) {
		if holds {
			flags |= flag
		}
	}
	add(s.ReadsFlags, mir.ReadsFlags)
	add(s.WritesFlags, mir.WritesFlags)
	add(s.ReadsState, mir.ReadsState)
	add(s.WritesState, mir.WritesState)
	return flags
}

func (g *generator) makeBlocks() {
	for _, b := range g.selector.CFG.Order {
		head := g.code.NewBlock(g.selector.Freq.Of[b])
		g.blocks[b] = blockCode{head: head, tail: head}
	}
	for b, data := range g.f.Blocks {
		if data.Label == ir.NoSym {
			continue
		}
		if !g.selector.CFG.Reachable(ir.Block(b)) {
			g.frame.orphans = append(g.frame.orphans, data.Label)
			continue
		}
		block := &g.code.Blocks[g.blocks[b].head]
		block.Flags, block.Label = mir.AddressTaken, int32(data.Label)
	}
}

// enter continues at the end of a block.
func (g *generator) enter(b ir.Block) {
	g.block, g.b = b, g.code.AtEnd(g.blocks[b].tail)
}

// failf records the first error. Generation goes on, and its result is dropped.
func (g *generator) failf(v ir.Value, format string, args ...any) {
	if g.err == nil {
		g.err = g.f.Errorf(v, format, args...)
	}
}

func (g *generator) codeOf(v ir.Value) *valueCode {
	for int(v) >= len(g.values) {
		g.values = append(g.values, valueCode{})
	}
	return &g.values[v]
}

// result returns the register that the instruction v defines, or the first of several.
func (g *generator) result(v ir.Value) mir.Reg {
	code := g.codeOf(v)
	if code.reg != 0 {
		return code.reg
	}
	t := g.f.Type(v)
	if !t.IsAggregate() || isVectorValue(t) {
		code.reg = g.code.NewReg(g.classOf(t))
		return code.reg
	}
	for i := range int(t.Aggregate().Len) {
		if reg := g.code.NewReg(g.classOf(t.Aggregate().Field(i))); i == 0 {
			code.reg = reg
		}
	}
	return code.reg
}

// resultTypes yields the type of each register that v defines.
func (g *generator) resultTypes(v ir.Value) func(yield func(int, ir.Type) bool) {
	t := g.f.Type(v)
	return func(yield func(int, ir.Type) bool) {
		if t.IsAggregate() && !isVectorValue(t) {
			for i := 0; i < int(t.Aggregate().Len) && yield(i, t.Aggregate().Field(i)); i++ {
			}
		} else if t != ir.Void {
			yield(0, t)
		}
	}
}

// value generates v, and reports whether that ended its block.
func (g *generator) value(v ir.Value) bool {
	f := g.f
	if pattern, bindings := g.selector.Match(v); pattern != nil {
		g.matched(v, pattern, bindings)
		return false
	}
	if _, _, ok := g.selector.FrameAddress(v); ok || g.vectorValue(v) {
		return false
	}
	switch in := f.Inst(v); in.Op {
	case ir.OpPhi:
		phi := g.b.Phi(g.result(v), in.NumArgs())
		g.codeOf(v).phi = phi
	case ir.OpExtract:
		reg := g.result(f.Arg(v, 0)) + mir.Reg(in.Aux)
		g.codeOf(v).reg = reg
	case ir.OpLifetimeStart, ir.OpLifetimeEnd, ir.OpAsmGoto:
	case ir.OpCall:
		return g.call(v)
	case ir.OpRet:
		g.ret(v)
	case ir.OpAsm:
		g.inlineAssembly(v)
	case ir.OpInstr:
		if !g.selector.IsJump(v) {
			g.described(v, mir.NoBlock)
		}
	case ir.OpLandingPad:
		g.landingPad(v)
	case ir.OpAlloca:
		g.growStack(v)
	case ir.OpStackSave:
		g.frame.dynamic = true
		g.b.EmitWith(g.ops.addi, mir.SideEffects, mir.Def(g.result(v)), mir.Use(sp), mir.Imm(0))
	case ir.OpStackRestore:
		g.frame.dynamic = true
		g.b.EmitWith(g.ops.addi, mir.SideEffects, mir.Def(sp), mir.Use(g.reg(f.Arg(v, 0))), mir.Imm(0))
	case ir.OpVAStart:
		g.startVarargs(v)
	case ir.OpFence:
		g.fenceInstruction(in)
	case ir.OpLoadReserved, ir.OpStoreCond:
		g.reservation(v)
	case ir.OpHalf:
		g.halfOfFarAddress(v)
	default:
		if !in.Op.IsTerminator() {
			g.noInstruction(v)
			return false
		}
		g.terminator(v)
	}
	return false
}

func (g *generator) noInstruction(v ir.Value) {
	in := g.f.Inst(v)
	t := in.Type
	if t == ir.Void && in.NumArgs() > 0 {
		t = g.f.Type(g.f.Arg(v, in.NumArgs()-1))
	}
	g.failf(v, "no instruction that the compiler may use in %s does %s on %s", g.set.Arch(), in.Op, t)
}

func (g *generator) successor(i int) mir.Block { return g.blocks[g.f.Succs(g.block)[i]].head }

func (g *generator) terminator(v ir.Value) {
	f := g.f
	switch in := f.Inst(v); in.Op {
	case ir.OpJump, ir.OpTry:
		g.b.Jump(g.successor(0))
	case ir.OpBrCmp:
		if !g.selector.IsJump(f.Arg(v, 0)) {
			g.noInstruction(v)
			return
		}
		taken := 0
		if in.Pred() == ir.EQ {
			taken = 1
		}
		g.described(f.Arg(v, 0), g.successor(taken))
		g.code.Insts[g.code.Blocks[g.b.Block].Last].Aux = certain / 2
		g.b.Jump(g.successor(1 - taken))
	case ir.OpSwitch:
		g.jumpTo(f.Arg(v, 0), g.jumpTable(f.Arg(v, 1)), 0)
	case ir.OpIndirectBr:
		g.jumpTo(f.Arg(v, 0), g.tableOf(g.block), mir.Indirect)
	case ir.OpUnreachable:
		if in.Sub != 0 {
			g.b.EmitWith(g.named("unimp"), mir.SideEffects)
		}
	default:
		g.noInstruction(v)
	}
}

func (g *generator) tableOf(b ir.Block) mir.Operand {
	targets := make([]mir.Block, len(g.f.Succs(b)))
	for i, succ := range g.f.Succs(b) {
		targets[i] = g.blocks[succ].head
	}
	return g.code.NewTable(targets)
}

// jumpTable returns the operand for an OpJumpTable.
func (g *generator) jumpTable(table ir.Value) mir.Operand {
	if g.codeOf(table).index == 0 {
		jump := ir.Value(g.f.Inst(table).Aux)
		g.codeOf(table).index = g.tableOf(g.f.Inst(jump).Block).Ref + 1
	}
	return mir.Refer(mir.KindTable, g.codeOf(table).index-1)
}

func (g *generator) jumpTo(address ir.Value, targets mir.Operand, flags mir.Flags) {
	g.b.EmitWith(g.ops.jalr, mir.Terminator|flags, mir.Def(zero), mir.Imm(0), mir.Use(g.reg(address)).In(classJump), targets)
}

func (g *generator) completePhi(phi ir.Value) {
	f := g.f
	isPad := g.code.Blocks[g.blocks[f.Inst(phi).Block].head].Flags&mir.LandingPad != 0
	for i := range f.Inst(phi).NumArgs() {
		from, arg := f.Incoming(phi)[i], f.Arg(phi, i)
		g.block, g.b = from, g.code.BeforeTerminators(g.blocks[from].tail)
		source := mir.NoReg
		switch {
		case f.Op(arg) == ir.OpUndef:
		case f.IsConst(arg, 0) && f.Type(arg) == g.x:
			source = zero
		default:
			source = g.copyable(arg)
		}
		edge := g.blocks[from].tail
		if isPad {
			edge = g.blocks[from].unwinding
		}
		g.code.SetPhiInput(g.codeOf(phi).phi, i, source, edge)
	}
}

// matched generates the instructions of a pattern.
func (g *generator) matched(v ir.Value, pattern *isel.Pattern, bindings []isel.Binding) {
	in := *g.f.Inst(v)
	flags := mir.Flags(0)
	switch in.Op {
	case ir.OpBrCmp:
		if flags = mir.Terminator; in.Has(ir.Counted) {
			flags |= countedLoop
		}
	case ir.OpLoad:
		flags = mir.Loads
	case ir.OpStore:
		flags = mir.Stores
	case ir.OpAtomicRMW:
		flags = mir.Loads | mir.Stores
	}
	if pattern.Base != isel.NoSlot {
		flags |= displaced | g.alignmentFlags(&in)
	}
	if in.Has(ir.Volatile|ir.Strict) || in.Order != ir.NotAtomic {
		flags |= mir.SideEffects
	}
	// Every register is got ready first, so that nothing comes between a compare and what reads its flags.
	g.operands = g.operands[:0]
	for n := range pattern.Steps {
		g.stepOperands(v, pattern, &pattern.Steps[n], bindings)
	}
	if g.orderedAccess(&in, pattern, g.operands) {
		return
	}
	g.fenceBefore(&in)
	operands := g.operands
	for n, step := range pattern.Steps {
		count := len(step.Operands)
		for _, source := range step.Operands {
			if source.Result && source.Slot != isel.NoSlot {
				count++
			}
		}
		g.applyRules(v, step.Instr, operands[:count])
		i := g.b.EmitWith(opcode(step.Instr), flags, operands[:count]...)
		if n == 1 {
			g.joinCompare(g.code.Insts[i].Prev, i)
		}
		if operands = operands[count:]; in.Op == ir.OpBrCmp {
			g.code.Insts[i].Aux = uint32(g.selector.Freq.Taken[g.block] * certain)
		} else if flags&displaced != 0 {
			g.code.Insts[i].Aux = uint32(in.Object)
		}
	}
	g.fenceAfter(&in)
	if in.Op == ir.OpBrCmp {
		g.b.Jump(g.successor(1))
	}
}

// joinCompare marks a compare as being there for the next instruction, and keeps the two together.
// If both have rules of their own, one register may have to hold two values in turn; moves leave flags alone.
func (g *generator) joinCompare(compare, user mir.Inst) {
	isRestricted := func(o mir.Operand) bool { _, fixed := o.FixedReg(); return fixed || o.Class != 0 }
	g.code.Insts[compare].Flags |= mir.Compare
	g.compares = true
	if !slices.ContainsFunc(g.code.Operands(compare), isRestricted) || !slices.ContainsFunc(g.code.Operands(user), isRestricted) {
		g.code.Insts[compare].Flags |= mir.Glued
		g.code.HasGlue = true
	}
}

// stepOperands appends the operands of one instruction of a pattern to g.operands. A register that
// is both read and written has its use last.
func (g *generator) stepOperands(v ir.Value, pattern *isel.Pattern, step *isel.Step, bindings []isel.Binding) {
	var base, offset, tied mir.Operand
	if pattern.Base != isel.NoSlot {
		base, offset = g.address(bindings[pattern.Base].Value, bindings[pattern.Offset].Imm)
	}
	for i := range step.Operands {
		var operand mir.Operand
		switch source, kind := &step.Operands[i], step.Instr.Operands[i].Kind; {
		case source.Target:
			operand = mir.To(g.successor(0))
		case source.Result:
			if operand = mir.Def(g.result(v)); source.Slot != isel.NoSlot {
				operand, tied = operand.Tied(len(step.Operands)), mir.Use(g.copyable(bindings[source.Slot].Value))
			}
		case source.Slot == isel.NoSlot && kind.IsRegister():
			operand = mir.Use(mir.Reg(32*int64(kind) + source.Const))
		case source.Slot == isel.NoSlot:
			operand = mir.Imm(source.Const)
		case source.Slot == pattern.Base:
			operand = base
		case source.Slot == pattern.Offset:
			operand = offset
		case kind.IsRegister():
			operand = mir.Use(g.source(bindings[source.Slot].Value, step.Instr, i))
		default:
			operand = mir.Imm(bindings[source.Slot].Imm)
		}
		g.operands = append(g.operands, operand)
	}
	if tied.Kind == mir.KindReg {
		g.operands = append(g.operands, tied)
	}
}
