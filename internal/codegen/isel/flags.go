package isel

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// On a core with flags, no one instruction says what it tests. So each instruction that writes
// flags from registers is composed with each that reads them, the result is tried on a few numbers
// to guess a predicate, and the guess is proved. A pair becomes a pattern of two steps.
//
// The steps of a pattern stay side by side, so flags are never live across anything else and need
// no allocation. The target drops a compare whose flags are still there, once registers are known.

// flagWriter is an instruction that sets flags by comparing a register with something.
type flagWriter struct {
	step        Step
	left, right node // the leaves of the comparison; slots 0 and 1
	// flags holds each flag that it writes as a function of inputs 0 and 1.
	flags map[*isa.State]term.Term
}

// flagReader is an instruction that acts on whether a function of flags holds.
type flagReader struct {
	step      Step
	op        ir.Op     // OpBrCmp, OpSelectCmp or OpICmp
	arms      []node    // of a select; slots 2 and 3
	condition term.Term // of inputs that are indices in Set.States
	selector  int       // the operand that chooses the condition, or -1
}

// proofSteps is the budget for what one pair tests. A 64-bit subtraction takes a small part of it.
const proofSteps = 1 << 22

func (t *Table) addFlagPatterns(integers *family) {
	if t.stock || !slices.ContainsFunc(t.Set.States, func(s *isa.State) bool { return s.Flag }) {
		return
	}
	writers, readers := t.newDeriver().flagUsers()
	for _, w := range writers {
		var jumps [ir.NumPreds]*flagReader
		for _, r := range readers {
			pred, ok := t.guess(w, r)
			if !ok {
				continue
			}
			p := t.pairPattern(pred, w, r)
			if !integers.hasAsGood(p) && t.proves(pred, w, r) {
				integers.byRoot[r.op] = append(integers.byRoot[r.op], p)
				if r.op == ir.OpBrCmp {
					jumps[pred] = r
				}
			}
		}
		t.addDoubleJumps(integers, w, &jumps)
	}
	t.findJumpInverses(readers)
}

// hasAsGood reports whether some pattern is the same tree at no greater cost.
func (f *family) hasAsGood(p *Pattern) bool {
	return slices.ContainsFunc(f.byRoot[p.root().op], func(q *Pattern) bool {
		return q.cost <= p.cost && slices.EqualFunc(p.nodes, q.nodes, func(a, b node) bool {
			return a.signature == b.signature && a.kind == b.kind && (a.imm == nil || a.imm.operand == b.imm.operand)
		})
	})
}

func (t *Table) pairPattern(pred ir.Pred, w *flagWriter, readers ...*flagReader) *Pattern {
	r := readers[0]
	root := node{signature: signature{op: r.op, sub: uint8(pred), typ: t.x}, slot: NoSlot, count: uint8(2 + len(r.arms)), args: [4]uint8{1, 2, 3, 4}}
	switch r.op {
	case ir.OpBrCmp:
		root.typ = ir.Void
	case ir.OpSelectCmp:
		root.typ = r.arms[0].typ
	}
	p := &Pattern{
		Steps: []Step{w.step}, Base: NoSlot, Offset: NoSlot,
		nodes: append([]node{root, w.left, w.right}, r.arms...), cost: t.costOf(w.step.Instr), custom: true,
	}
	for _, r := range readers {
		p.Steps, p.cost = append(p.Steps, r.step), p.cost+t.costOf(r.step.Instr)
	}
	return p
}

// addDoubleJumps makes a predicate that no jump tests from two that hold for a part of it each.
func (t *Table) addDoubleJumps(integers *family, w *flagWriter, jumps *[ir.NumPreds]*flagReader) {
	for _, parts := range [...][3]ir.Pred{
		{ir.SLE, ir.SLT, ir.EQ}, {ir.SGE, ir.SGT, ir.EQ}, {ir.ULE, ir.ULT, ir.EQ}, {ir.UGE, ir.UGT, ir.EQ},
		{ir.NE, ir.SLT, ir.SGT}, {ir.NE, ir.ULT, ir.UGT},
	} {
		whole, first, second := parts[0], jumps[parts[1]], jumps[parts[2]]
		if jumps[whole] == nil && first != nil && second != nil && !first.step.Instr.Summary().WritesFlags {
			integers.byRoot[ir.OpBrCmp] = append(integers.byRoot[ir.OpBrCmp], t.pairPattern(whole, w, first, second))
		}
	}
}

// compose returns what a reader tests after a writer, or nil if it reads a flag that the writer leaves alone.
func compose(w *flagWriter, r *flagReader, states []*isa.State) term.Term {
	var whole term.Term
	var inputs [2]term.Ref
	inputs[0], inputs[1] = whole.Input(0, w.left.typ.Bits()), whole.Input(1, w.rightBits())
	complete := true
	result := whole.Apply(r.condition, func(state int) term.Ref {
		flag, written := w.flags[states[state]]
		if !written {
			complete = false
			return whole.Const(states[state].Bits, 0)
		}
		return whole.Apply(flag, func(i int) term.Ref { return inputs[i] })
	})
	if whole.Finish(result); !complete {
		return nil
	}
	return whole
}

func (w *flagWriter) rightBits() int {
	if w.right.kind == immediateNode {
		return w.right.imm.operand.Bits
	}
	return w.right.typ.Bits()
}

// comparison returns the term of a predicate on a writer's leaves.
func (w *flagWriter) comparison(pred ir.Pred) term.Term {
	var t term.Term
	xlen := w.left.typ.Bits()
	left, right := t.Input(0, xlen), t.Input(1, w.rightBits())
	switch w.right.kind {
	case literalNode:
		right = t.Const(xlen, 0)
	case immediateNode:
		right = t.Resize(right, xlen, w.right.imm.operand.Signed)
	}
	t.Finish(t.Add(term.Node{Op: ir.OpICmp, Pred: pred, Width: 1, Args: [3]term.Ref{left, right}}))
	return t
}

// guess returns the predicate that a pair agrees with on numbers that tell all ten apart.
func (t *Table) guess(w *flagWriter, r *flagReader) (ir.Pred, bool) {
	whole := compose(w, r, t.Set.States)
	if whole == nil {
		return 0, false
	}
	inputs := [][]uint64{{0, 1, 0, 1, 2, 1 << 63 >> (64 - t.xlen), 1, ir.LowMask(t.xlen)}, {0, 1, 1, 0, 1, 1, ir.LowMask(w.rightBits()), 0}}
	var evaluator term.Evaluator
	results, _ := evaluator.Run(whole, inputs, len(inputs[0]))
	results = slices.Clone(results[:len(inputs[0])])
	for pred := ir.EQ; pred < ir.NumPreds; pred++ {
		if wanted, _ := evaluator.Run(w.comparison(pred), inputs, len(results)); slices.Equal(wanted[:len(results)], results) {
			return pred, true
		}
	}
	return 0, false
}

func (t *Table) proves(pred ir.Pred, w *flagWriter, r *flagReader) bool {
	verdict, _ := term.Prove(w.comparison(pred), compose(w, r, t.Set.States), proofSteps)
	return verdict == term.Proved
}

// findJumpInverses pairs the jumps of which exactly one is taken, whatever the flags are.
func (t *Table) findJumpInverses(readers []*flagReader) {
	for _, r := range readers {
		if r.op != ir.OpBrCmp || r.step.Instr.Summary().WritesFlags {
			continue
		}
		negated := slices.Clone(r.condition)
		root := negated.Root()
		negated.Finish(negated.Binary(ir.OpXor, root, negated.Const(1, -1)))
		for _, other := range readers {
			if other.op != ir.OpBrCmp || other.selector != r.selector || !slices.Equal(other.step.Instr.Operands, r.step.Instr.Operands) {
				continue
			}
			if verdict, _ := term.Prove(negated, other.condition, proofSteps); verdict == term.Proved {
				t.inverses[r.variant()] = other.variant()
				t.selectors[r.step.Instr] = r.selector
				break
			}
		}
	}
}

func (r *flagReader) variant() Variant {
	if r.selector < 0 {
		return Variant{Instr: r.step.Instr}
	}
	return Variant{r.step.Instr, r.step.Operands[r.selector].Const}
}
