package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// A loop's variable and its next value share a register only if the variable is dead once it has been
// stepped. Otherwise each round pays for a move, and often for a jump. Since the two differ by a
// constant, either can stand for the other:
//
//   - an access or an addi after the step takes the next value, and makes up for that in its offset;
//   - a use beyond the loop gets the variable worked out again, on the way out;
//   - failing that, a step that the loop itself has no use for moves to the edge that closes the loop.

// stepper holds the memory of UntangleSteps.
type stepper struct {
	*Backend
	steps []step
	// index has, for each virtual register, one more than the step whose variable or next value it is.
	index []int32
	defs  []mir.Inst // by virtual register: the addi that defines it
	uses  []stepUse
}

// step is next = variable + amount, where a phi gives the variable that value for the next round.
type step struct {
	phi, add       mir.Inst
	input          int // the operand of the phi that is next
	variable, next mir.Reg
	amount         int64
	loop           ir.Loop
	again          mir.Inst // where the variable was last worked out again

	done     bool // the scan has passed the add
	stubborn bool // the variable is used after it, in a way that the next value cannot serve
	nextUsed bool // other than by the phi
}

// stepUse is a use of a variable after its step.
type stepUse struct {
	step    int32
	inst    mir.Inst
	operand int
	block   ir.Block // where it is read: for a phi, the predecessor
}

// irBlock returns the block that a machine block was generated from. They are numbered in reverse postorder.
func (w *Backend) irBlock(b mir.Block) ir.Block { return w.selector.CFG.Order[b] }

// UntangleSteps keeps the variables of loops from outliving their steps.
func (w *Backend) UntangleSteps() {
	// With calls that unwind, the blocks are no longer those that the loops were found in.
	if len(w.selector.Loops.All) == 1 || len(w.code.Blocks) != len(w.selector.CFG.Order) {
		return
	}
	s := &w.stepper
	s.Backend = w
	if s.findSteps(); len(s.steps) == 0 {
		return
	}
	s.findLateUses()
	for _, use := range s.uses {
		if st := &s.steps[use.step]; !st.stubborn {
			s.useNext(st, use)
		}
	}
	for n := range s.steps {
		if st := &s.steps[n]; st.stubborn && !st.nextUsed {
			edge := s.onEdge(st.phi, st.input)
			w.code.Move(st.add, edge.Block, edge.Before)
		}
	}
}

func (s *stepper) findSteps() {
	code, loops := s.code, &s.selector.Loops
	s.steps, s.index, s.defs = s.steps[:0], reuse.Zeroed(s.index, code.NumVirtual()), reuse.Zeroed(s.defs, code.NumVirtual())
	for i := range code.Insts {
		if d := &code.Insts[i]; d.Op == s.ops.addi && d.Flags == 0 {
			if result := code.Operands(mir.Inst(i))[0]; result.IsVirtual() {
				s.defs[result.Reg().Index()] = mir.Inst(i)
			}
		}
	}
	for _, b := range code.Layout {
		if !loops.IsHeader(s.irBlock(b)) {
			continue
		}
		for phi := code.Blocks[b].First; code.Insts[phi].Op == mir.Phi; phi = code.Insts[phi].Next {
			if st, ok := s.stepOf(phi, loops.Of(s.irBlock(b))); ok && s.index[st.next.Index()] == 0 {
				s.steps = append(s.steps, st)
				s.index[st.variable.Index()], s.index[st.next.Index()] = int32(len(s.steps)), int32(len(s.steps))
			}
		}
	}
}

// stepOf reads a phi with one input from within its loop.
func (s *stepper) stepOf(phi mir.Inst, loop ir.Loop) (st step, ok bool) {
	operands, loops := s.code.Operands(phi), &s.selector.Loops
	st = step{phi: phi, variable: operands[0].Reg(), loop: loop}
	for n := 1; n < len(operands); n += 2 {
		if loops.Contains(loop, s.irBlock(operands[n+1].Block())) {
			if st.input != 0 || !operands[n].IsVirtual() {
				return st, false
			}
			st.input, st.next = n, operands[n].Reg()
		}
	}
	if st.input == 0 || s.defs[st.next.Index()] == mir.NoInst {
		return st, false
	}
	st.add = s.defs[st.next.Index()]
	add := s.code.Operands(st.add)
	st.amount = add[2].Imm
	inLoop := loops.Of(s.irBlock(s.code.Insts[st.add].Block)) == loop
	return st, inLoop && add[1].Reg() == st.variable && add[2].Kind == mir.KindImm && fitsOffset(-st.amount)
}

func (s *stepper) findLateUses() {
	code := s.code
	s.uses = s.uses[:0]
	for _, b := range code.Layout {
		for i := code.Blocks[b].First; i != mir.NoInst; i = code.Insts[i].Next {
			operands := code.Operands(i)
			for n := range operands {
				if o := &operands[n]; o.IsVirtual() && o.IsUse() && s.index[o.Reg().Index()] != 0 {
					s.noteUse(stepUse{s.index[o.Reg().Index()] - 1, i, n, s.irBlock(b)})
				}
			}
		}
	}
}

func (s *stepper) noteUse(use stepUse) {
	code, st := s.code, &s.steps[use.step]
	operands, isPhi := code.Operands(use.inst), code.Insts[use.inst].Op == mir.Phi
	inside := s.selector.Loops.Contains(st.loop, use.block)
	if isPhi {
		use.block = s.irBlock(operands[use.operand+1].Block())
	}
	stepBlock := s.irBlock(code.Insts[st.add].Block)
	switch {
	case use.inst == st.add:
		st.done = true
	case operands[use.operand].Reg() == st.next:
		st.nextUsed = st.nextUsed || use.inst != st.phi
	case !s.selector.CFG.Dominates(stepBlock, use.block), !st.done && !isPhi:
	case inside && !s.takesOffset(use, st.amount), isPhi && !s.hasPlainEdges(operands[use.operand+1].Block()):
		st.stubborn = true
	default:
		s.uses = append(s.uses, use)
	}
}

// offsetOperand returns the immediate that an instruction adds to one of its register operands, or nil.
func (s *stepper) offsetOperand(use stepUse) *mir.Operand {
	d, operands := &s.code.Insts[use.inst], s.code.Operands(use.inst)
	switch in := s.instr(d.Op); {
	case d.Op == s.ops.addi && d.Flags == 0 && operands[2].Kind == mir.KindImm:
		return &operands[2]
	case d.Is(displaced) && use.operand == 2 && operands[1].Kind == mir.KindImm && isPlainAccess(in):
		return &operands[1]
	}
	return nil
}

func (s *stepper) takesOffset(use stepUse, amount int64) bool {
	offset := s.offsetOperand(use)
	return offset != nil && fitsOffset(offset.Imm-amount)
}

// useNext rewrites a use of a variable in terms of its next value.
func (s *stepper) useNext(st *step, use stepUse) {
	code, cfg := s.code, &s.selector.CFG
	if s.takesOffset(use, st.amount) {
		s.offsetOperand(use).Imm -= st.amount
		code.Operands(use.inst)[use.operand].Ref = int32(st.next)
		return
	}
	var b mir.Builder
	if s.selector.Loops.Contains(st.loop, use.block) {
		b = s.onEdge(use.inst, use.operand)
	} else {
		// The first block beyond the loop on the way to the use is in no later loop.
		exit := use.block
		for !s.selector.Loops.Contains(st.loop, cfg.Idom(exit)) {
			exit = cfg.Idom(exit)
		}
		b = s.afterPhis(s.generator.blocks[exit].head)
	}
	if st.again == mir.NoInst || code.Insts[st.again].Block != b.Block {
		st.again = b.Emit(s.ops.addi, mir.Def(code.NewReg(classX)), mir.Use(st.next), mir.Imm(-st.amount))
	} else if code.Insts[use.inst].Op != mir.Phi && b.Before != st.again {
		code.Move(st.again, b.Block, b.Before)
	}
	code.Operands(use.inst)[use.operand].Ref = code.Operands(st.again)[0].Ref
}

func (w *Backend) afterPhis(b mir.Block) mir.Builder {
	i := w.code.Blocks[b].First
	for w.code.Insts[i].Op == mir.Phi {
		i = w.code.Insts[i].Next
	}
	if i == mir.NoInst {
		return w.code.AtEnd(b)
	}
	return w.code.Before(i)
}

// hasPlainEdges reports whether a block can be put on each edge out of b.
func (w *Backend) hasPlainEdges(b mir.Block) bool {
	return w.code.Insts[w.code.Blocks[b].Last].Op == mir.Jump
}

// onEdge returns a place that is passed only on the way to one input of a phi. It splits the edge if need be.
func (w *Backend) onEdge(phi mir.Inst, input int) mir.Builder {
	code := w.code
	from, to := code.Operands(phi)[input+1].Block(), code.Insts[phi].Block
	if first := code.FirstTerminator(from); code.Insts[first].Op == mir.Jump || !w.hasPlainEdges(from) {
		return code.Before(first)
	}
	edge := code.NewBlock(min(code.Blocks[from].Freq*w.arranger.probability(from, to), code.Blocks[to].Freq))
	code.Redirect(from, to, edge)
	// The allocator's live ranges follow the layout.
	n := slices.Index(code.Layout, from) + 1
	copy(code.Layout[n+1:], code.Layout[n:])
	code.Layout[n] = edge
	for i := code.Blocks[to].First; code.Insts[i].Op == mir.Phi; i = code.Insts[i].Next {
		operands := code.Operands(i)
		for n := 2; n < len(operands); n += 2 {
			if operands[n].Block() == from {
				operands[n] = mir.To(edge)
			}
		}
	}
	b := mir.Builder{F: code, Block: edge, Line: code.Insts[code.Blocks[from].Last].Line}
	b.Before = b.Jump(to)
	return b
}
