package rvv

import (
	"fmt"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// A lane-wise instruction on integers is found by what it computes, however the program spells that. Each cone of
// operations that ends in the value at hand is read as a term for one lane, and so is the instruction. Its operands are
// dealt the cone's leaves and constants in every way; samples weed out nearly all, and a proof decides the rest.
// Floats are matched by shape alone (pattern.go), since hardly any other spelling rounds alike.

const (
	maxCone     = 24      // operations
	maxCuts     = 48      // that are kept for one value
	maxDeals    = 4096    // that are tried for one cone and one instruction
	proofSteps  = 1 << 20 // which settles 64-bit sums and comparisons, and gives up on most products
	triedValues = 64      // an immediate with no more values than this is tried with all of them
)

// A meaning is what a form computes in a lane. Its inputs are numbered as inputs lists them.
type meaning struct {
	*form
	term   term.Term
	inputs []isa.Port
}

// termOf adds to t the operations that make v. Input stands in for a value, or returns false to look inside it.
func termOf(t *term.Term, f *ir.Func, v ir.Value, made map[ir.Value]term.Ref, input func(ir.Value) (term.Ref, bool)) (ref term.Ref, ok bool) {
	if ref, ok = made[v]; ok {
		return ref, true
	}
	in := f.Inst(v)
	if ref, ok = input(v); !ok {
		if !isTermOperation(f, v) || len(*t) > term.MaxNodes/2 {
			return 0, false
		}
		node := term.Node{Op: in.Op, Aux: in.Aux, Width: int16(in.Type.Bits()), Flags: in.Flags & (term.Promises | ir.Total)}
		if in.Op == ir.OpICmp {
			node.Pred, node.Flags = in.Pred(), 0
		}
		for i, arg := range f.Args(v) {
			if node.Args[i], ok = termOf(t, f, arg, made, input); !ok {
				return 0, false
			}
		}
		ref = t.Add(node)
	}
	made[v] = ref
	return ref, true
}

// isTermOperation reports whether v is an operation on integers, or lanes of them, that a term can hold.
func isTermOperation(f *ir.Func, v ir.Value) bool {
	t := f.Type(v)
	alike := func(arg ir.Value) bool { return f.Type(arg).Kind() == ir.KindInt && f.Type(arg).Lanes() == t.Lanes() }
	return t.Kind() == ir.KindInt && term.Arity(f.Op(v)) >= 0 && f.Op(v) != ir.OpParam &&
		!slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return !alike(arg) })
}

// meaningsFor returns the searched instructions whose lanes are integers of a width.
func (m *Machine) meaningsFor(width int) []*meaning {
	if known, ok := m.meanings.Load(width); ok {
		return known.([]*meaning)
	}
	m.indexing.Do(m.index)
	var found []*meaning
	for _, in := range m.searched {
		for sew := 8; sew <= m.elen; sew *= 2 {
			if fm := m.form(in, sew); fm != nil && fm.dest.bits == width && fm.Shape == isa.LaneWise {
				if meaning := meaningOf(fm); meaning != nil {
					found = append(found, meaning)
				}
			}
		}
	}
	m.meanings.Store(width, found)
	return found
}

func meaningOf(fm *form) *meaning {
	root, m := laneResult(fm), &meaning{form: fm}
	if root == ir.None {
		return nil
	}
	lane := fm.Lane.Func
	result, ok := termOf(&m.term, lane, root, map[ir.Value]term.Ref{}, func(v ir.Value) (term.Ref, bool) {
		if lane.Op(v) != ir.OpGet {
			return 0, false
		}
		port := fm.Lane.Ports[lane.Inst(v).Aux]
		operand := port.Kind == isa.XPort || port.Kind == isa.VPort && port.Layout != isa.First ||
			port.Kind == isa.OperandPort && port.Operand >= 0 && fm.Instr.Operands[port.Operand].Kind == isa.Imm
		again := slices.ContainsFunc(m.inputs, func(p isa.Port) bool { return p.Operand == port.Operand })
		if !operand || again || port.Operand < 0 || port.Operand == fm.Mask || !port.Type.IsInt() || port.Type.Bits() > 64 {
			return 0, false
		}
		m.inputs = append(m.inputs, port)
		return m.term.Input(len(m.inputs)-1, port.Type.Bits()), true
	})
	if !ok || len(m.inputs) != len(fm.sources)+btoi(fm.accumulates) {
		return nil
	}
	m.term.Finish(result)
	return m
}

// A frontier is a cut: the leaves of a cone, in order. Constants lie inside.
type frontier []ir.Value

// cutsOf returns cuts of at most so many leaves, first v itself.
func (r *Lowerer) cutsOf(v ir.Value, leaves, depth int) []frontier {
	f := r.f
	if f.Op(v) == ir.OpConst {
		return []frontier{nil}
	}
	const maxDepth = 8
	if depth == maxDepth || !isTermOperation(f, v) {
		return []frontier{{v}}
	}
	if known, ok := r.cuts[v]; ok {
		return known
	}
	cuts := []frontier{nil}
	for _, arg := range f.Args(v) {
		var merged []frontier
		for _, below := range r.cutsOf(arg, leaves, depth+1) {
			for _, before := range cuts {
				both := frontier(slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, below)))))
				if len(both) <= leaves && len(merged) < maxCuts && !slices.ContainsFunc(merged, func(c frontier) bool { return slices.Equal(c, both) }) {
					merged = append(merged, both)
				}
			}
		}
		cuts = merged
	}
	r.cuts[v] = append([]frontier{{v}}, cuts...)
	return r.cuts[v]
}

// A cone is the operations between a frontier and a value.
type cone struct {
	term      term.Term
	leaves    frontier
	constants []int64
	dying     int // operations that nothing else uses
}

func (r *Lowerer) coneOf(root ir.Value, leaves frontier) (c cone, ok bool) {
	f, made := r.f, map[ir.Value]term.Ref{}
	c.leaves = leaves
	result, ok := termOf(&c.term, f, root, made, func(v ir.Value) (term.Ref, bool) {
		if i := slices.Index(leaves, v); i >= 0 && f.Type(v).Kind() == ir.KindInt {
			return c.term.Input(i, f.Type(v).Bits()), true
		}
		if value, ok := f.ConstValue(v); ok && !slices.Contains(c.constants, value) {
			c.constants = append(c.constants, value)
		}
		return 0, false
	})
	if !ok || len(made) > 2*maxCone {
		return c, false
	}
	c.term.Finish(result)
	// An operation dies once all its uses have.
	dead := map[ir.Value]int32{}
	var kill func(v ir.Value)
	kill = func(v ir.Value) {
		c.dying++
		for _, arg := range f.Args(v) {
			inside := f.Op(arg) != ir.OpConst && !slices.Contains(leaves, arg)
			if dead[arg]++; inside && dead[arg] == r.usesOf(arg) {
				kill(arg)
			}
		}
	}
	kill(root)
	return c, true
}

// A deal gives each input of a meaning a leaf of a cone, or a constant.
type deal []dealt

type dealt struct {
	leaf     int // or -1
	constant int64
}

// choices returns what an input could be given.
func (r *Lowerer) choices(m *meaning, port isa.Port, c *cone) (all []dealt) {
	operand := m.Instr.Operands[port.Operand]
	for i, leaf := range c.leaves {
		width := r.typeOf(leaf).Bits()
		if port.Kind == isa.VPort && width == port.Type.Bits() || port.Kind == isa.XPort && width <= r.word.Bits() && r.splatted(leaf) != ir.None {
			all = append(all, dealt{leaf: i})
		}
	}
	constants := append([]int64{0}, c.constants...)
	if port.Kind == isa.OperandPort && operand.Max-operand.Min < triedValues {
		constants = nil
		for value := operand.Min; value <= operand.Max; value++ {
			constants = append(constants, value)
		}
	}
	for _, value := range constants {
		if port.Kind != isa.OperandPort || operand.Fits(value) {
			all = append(all, dealt{-1, value})
		}
	}
	return all
}

// applied returns the meaning as a term in the leaves of a cone. A narrow scalar is sign-extended.
func (m *meaning) applied(d deal, widths []int) (t term.Term) {
	t.Finish(t.Apply(m.term, func(i int) term.Ref {
		width := m.inputs[i].Type.Bits()
		if d[i].leaf < 0 {
			return t.Const(width, ir.SignExtend(d[i].constant, width))
		}
		return t.Resize(t.Input(d[i].leaf, widths[d[i].leaf]), width, true)
	}))
	return t
}

// A finding is the outcome of a search: a deal that is proved, or else how the nearest one differs.
type finding struct {
	deal deal
	miss string
}

type findingKey struct {
	meaning *meaning
	cone    string
}

// search remembers its findings, since programs repeat their cones.
func (r *Lowerer) search(m *meaning, c *cone) finding {
	key, widths := c.term.AppendKey(nil), make([]int, len(c.leaves))
	for i, leaf := range c.leaves {
		key, widths[i] = append(key, byte(btoi(r.splatted(leaf) != ir.None))), r.typeOf(leaf).Bits()
	}
	if known, ok := r.findings.Load(findingKey{m, string(key)}); ok {
		return known.(finding)
	}
	deals := []deal{nil}
	for _, port := range m.inputs {
		var longer []deal
		for _, choice := range r.choices(m, port, c) {
			for _, d := range deals[:min(len(deals), maxDeals-len(longer))] {
				longer = append(longer, append(slices.Clip(d), choice))
			}
		}
		deals = longer
	}
	found := m.try(deals, c, widths)
	r.findings.Store(findingKey{m, string(key)}, found)
	return found
}

func (m *meaning) try(deals []deal, c *cone, widths []int) (found finding) {
	samples := make([][]uint64, len(widths))
	for i, width := range widths {
		for test := range term.MaxLanes {
			samples[i] = append(samples[i], term.Sample(i, test)&ir.LowMask(width))
		}
	}
	var evaluator term.Evaluator
	wanted, poison := evaluator.Run(c.term, samples, term.MaxLanes)
	wanted, fewest := slices.Clone(wanted), term.MaxLanes/2 // more differences than that make no near miss
	for _, d := range deals {
		var values isa.Values
		used := 0
		for i, given := range d {
			if values[m.inputs[i].Operand] = given.constant; given.leaf >= 0 {
				used |= 1 << given.leaf
			}
		}
		if bits.OnesCount(uint(used)) != len(widths) || m.brokenRule(&values) != "" {
			continue
		}
		candidate := m.applied(d, widths)
		got, _ := evaluator.Run(candidate, samples, term.MaxLanes)
		var differences int
		var example []uint64
		for test := range term.MaxLanes {
			if got[test] != wanted[test] && poison>>test&1 == 0 {
				differences, example = differences+1, example[:0]
				for _, sample := range samples {
					example = append(example, sample[test])
				}
			}
		}
		if differences == 0 {
			verdict, counterexample := term.Prove(c.term, candidate, proofSteps)
			if example = counterexample; verdict == term.Proved {
				return finding{deal: d}
			}
		}
		if differences < fewest {
			if fewest, found.miss = differences, fmt.Sprintf("they differ in a lane where the inputs are %#x", example); example == nil {
				found.miss = "they agree on every sample, but no proof was found"
			}
		}
	}
	return found
}

// bestMeaning returns the match by meaning that leaves the least to do.
func (r *Lowerer) bestMeaning(v ir.Value) (best match, ok bool) {
	if r.indexing.Do(r.index); len(r.searched) == 0 || !isTermOperation(r.f, v) {
		return best, false
	}
	meanings, most := r.meaningsFor(r.typeOf(v).Bits()), 0
	for _, m := range meanings {
		most = max(most, len(m.inputs))
	}
	if clear(r.cuts); most == 0 {
		return best, false
	}
	for _, leaves := range r.cutsOf(v, most, 0)[1:] {
		c, sound := r.coneOf(v, leaves)
		if !sound || len(leaves) == 0 || slices.ContainsFunc(leaves, func(leaf ir.Value) bool { return !r.Holds(r.typeOf(leaf)) }) {
			continue
		}
		for _, m := range meanings {
			found := r.search(m, &c)
			if found.miss != "" && c.dying > 1 {
				r.explain(m.Instr, v, "%s", found.miss)
			}
			if found.deal == nil {
				continue
			}
			if candidate := r.matchOf(m, found.deal, &c, r.typeOf(v)); !ok || candidate.gain > best.gain {
				best, ok = candidate, true
			}
		}
	}
	return best, ok
}

func (r *Lowerer) matchOf(m *meaning, d deal, c *cone, t ir.Type) match {
	found := match{pattern: pattern{form: m.form}, r: r, gain: wholeGain*(c.dying-1) - r.costOf(m.Instr), extends: true}
	for i, given := range d {
		var v ir.Value
		switch port := m.inputs[i]; {
		case given.leaf >= 0 && port.Kind == isa.XPort:
			v = r.splatted(c.leaves[given.leaf])
		case given.leaf >= 0:
			v = c.leaves[given.leaf]
		case port.Kind == isa.VPort:
			v = r.f.Const(t.WithElem(port.Type), given.constant)
		default:
			v = r.number(int(given.constant))
		}
		found.bind(&m.inputs[i], v)
	}
	return found
}
