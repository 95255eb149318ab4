package ownfiles

import (
	"math"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// search looks for an instruction that computes one value. Tests propose operands among the values that it is computed
// from, and a proof decides.
type search struct {
	*Worker
	// inFile has the values that can be the operand in the file, and no other.
	inFile map[ir.Value]bool
	cone   translator
	root   ir.Value
	// wanted is what the root computes, in one or two spellings.
	wanted           []spelling
	samples          [][]uint64 // for each leaf, its value in each test
	columns          map[input][]uint64
	tries, mostSaved int
}

// spelling is a term, with what it gives in each test.
type spelling struct {
	term    term.Term
	results []uint64
	poison  uint64
}

func (w spelling) agreesWith(results []uint64) bool {
	for test, want := range w.results {
		if results[test] != want && w.poison>>test&1 == 0 {
			return false
		}
	}
	return true
}

const (
	mostTries  = 1 << 14 // choices of operands for one value and one instruction
	tests      = 24      // that a choice must pass before a proof is tried
	proofSteps = 1 << 20
)

// newSearch looks into at most so many of the operations for which may holds.
func (w *Worker) newSearch(root ir.Value, inFile map[ir.Value]bool, most int, may func(ir.Value) bool) *search {
	s := &search{Worker: w, inFile: inFile, root: root, columns: map[input][]uint64{}, mostSaved: math.MinInt}
	s.cone = translator{f: w.f, most: most, may: may, leaf: func(t *translator, v ir.Value) (term.Ref, bool) {
		leaf, column := len(s.samples), make([]uint64, tests)
		for test := range column {
			column[test] = term.Sample(leaf, test)
		}
		s.samples = append(s.samples, column)
		return t.Input(leaf, w.f.Type(v).Bits()), w.f.Type(v).Bits() <= 64
	}}
	if r, ok := s.cone.translate(root); ok && s.cone.opened[root] {
		wanted := slices.Clone(s.cone.Term)
		wanted.Finish(r)
		for _, t := range spellings(wanted) {
			results, poison := w.evaluator.Run(t, s.samples, tests)
			s.wanted = append(s.wanted, spelling{t, slices.Clone(results), poison})
		}
	}
	return s
}

// searchStep is newSearch for a step of a loop's variable.
func (w *Worker) searchStep(root ir.Value, inFile map[ir.Value]bool, may func(ir.Value) bool) *search {
	const largestStep = 48 // in operations
	s := w.newSearch(root, inFile, largestStep, may)
	s.offer(w.f.Const(ir.Int(w.set.XLEN), 1)) // by which a sum of products is a plain sum
	return s
}

// spellings lists a term with sign extensions in the place of those that promise a value which is not negative, if it
// has any, and then as it is. To prove a wide product equal by way of the promise would take too long.
func spellings(t term.Term) []term.Term {
	signed := slices.Clone(t)
	for i := range signed {
		if n := &signed[i]; n.Op == ir.OpZExt && n.Flags&ir.NonNeg != 0 {
			n.Op, n.Flags = ir.OpSExt, 0
		}
	}
	return slices.CompactFunc([]term.Term{signed, t}, slices.Equal)
}

// offer makes a constant a candidate, though the program does not spell it.
func (s *search) offer(constant ir.Value) { s.cone.translate(constant) }

// find returns the match that saves the most.
func (s *search) find(file *isa.RegisterFile) (best match, ok bool) {
	m := match{root: s.root, chooses: slices.ContainsFunc(s.cone.Term, func(n term.Node) bool { return n.Op == ir.OpSelect })}
	for _, m.step = range s.steps {
		if s.tries = 0; s.wanted != nil && m.file == file && s.choose(&m, 0) {
			best, s.mostSaved, ok = m, s.takeOver(&m, map[ir.Value]bool{}), true
		}
	}
	return best, ok
}

// choose tries each candidate for the inputs from n on. Those furthest from the root come first, and save the most.
func (s *search) choose(m *match, n int) bool {
	if n == len(m.Inputs) {
		return s.proves(m)
	}
	for _, m.inputs[n] = range s.candidates(m.Inputs[n]) {
		if s.tries < mostTries && s.choose(m, n+1) {
			return true
		}
	}
	return false
}

func (s *search) candidates(slot isa.Slot) (inputs []input) {
	f := s.f
	if !slot.Kind.IsRegister() {
		// An immediate is a constant of the program's, or one so small that it may have been folded away.
		numbers := []int64{slot.Default, 0, 1}
		for _, v := range s.cone.order {
			if n, ok := f.ConstValue(v); ok {
				numbers = append(numbers, n, -n)
			}
		}
		for i, n := range numbers {
			if slot.Fits(n) && !slices.Contains(numbers[:i], n) {
				inputs = append(inputs, input{value: f.Const(slot.Type, n), isImmediate: true})
			}
		}
		return inputs
	}
	for _, v := range s.cone.order {
		switch width := f.Type(v).Bits(); {
		case v == s.root || s.inFile[v] != (slot.Kind == isa.OwnReg):
		case width == slot.Type.Bits() || width > slot.Type.Bits() && f.Op(v) == ir.OpConst:
			inputs = append(inputs, input{value: v, signed: true})
		case width < slot.Type.Bits() && slot.Kind == isa.XReg:
			inputs = append(inputs, input{value: v, signed: true}, input{value: v})
		}
	}
	return inputs
}

// proves reports whether a match is right, and better than the best so far.
func (s *search) proves(m *match) bool {
	s.tries++
	var values isa.Values
	var columns [mostInputs][]uint64
	for n, slot := range m.Inputs {
		values[slot.Index], _ = s.f.ConstValue(m.inputs[n].value)
		columns[n] = s.column(m.inputs[n])
	}
	if m.BrokenByImmediates(&values) != nil {
		return false
	}
	got := s.evaluator.Values(m.meaning, columns[:], tests)
	passes := func(w spelling) bool { return w.agreesWith(got) }
	if !slices.ContainsFunc(s.wanted, passes) || s.takeOver(m, map[ir.Value]bool{}) <= s.mostSaved {
		return false
	}
	candidate := slices.Clone(s.cone.Term)
	ports := m.instr.Behaviour().Ports
	candidate.Finish(candidate.Apply(m.meaning, func(n int) term.Ref {
		slot, given := m.Inputs[n], m.inputs[n]
		width := ports[slot.Port].Type.Bits()
		if !slot.Kind.IsRegister() {
			return candidate.Const(width, ir.SignExtend(values[slot.Index], width))
		}
		return candidate.Resize(s.cone.refs[given.value], width, given.signed)
	}))
	return slices.ContainsFunc(s.wanted, func(w spelling) bool {
		if !passes(w) {
			return false
		}
		s.tries += mostTries / 8 // so that a value gets few proofs
		verdict, _ := term.ProveOnce(w.term, candidate, proofSteps)
		return verdict == term.Proved
	})
}

// column returns what an input holds in each test, extended to 64 bits.
func (s *search) column(in input) []uint64 {
	column, known := s.columns[in]
	if known {
		return column
	}
	if n, _ := s.f.ConstValue(in.value); in.isImmediate {
		column = slices.Repeat([]uint64{uint64(n)}, tests)
	} else {
		column = slices.Clone(s.evaluator.Values(s.cone.Term[:s.cone.refs[in.value]+1], s.samples, tests))
	}
	for test, value := range column {
		if in.signed {
			column[test] = uint64(ir.SignExtend(int64(value), min(s.f.Type(in.value).Bits(), 64)))
		}
	}
	s.columns[in] = column
	return column
}

// takeOver marks the operations that nothing needs once an instruction stands for the root, and returns the cycles saved.
func (s *search) takeOver(m *match, covered map[ir.Value]bool) (cycles int) {
	f, cycles := s.f, -s.core.Cost(m.instr)
	freed := map[ir.Value]int32{}
	var free func(v ir.Value)
	free = func(v ir.Value) {
		covered[v] = true
		cycles += s.cycles(v)
		for _, arg := range f.Args(v) {
			isInput := slices.ContainsFunc(m.inputs[:len(m.Inputs)], func(in input) bool { return in.value == arg })
			if freed[arg]++; s.cone.opened[arg] && !isInput && freed[arg] == s.uses[arg] {
				free(arg)
			}
		}
	}
	free(s.root)
	return cycles
}

// reciprocalCycles is for the shifts and sums around the product that stands for a division by a constant.
const reciprocalCycles = 3

// cycles estimates an operation in standard instructions: one for each register of its result, and a carry between them.
func (s *search) cycles(v ir.Value) int {
	in, class := s.f.Inst(v), isa.ALUClass
	words := (in.Type.Bits() + s.set.XLEN - 1) / s.set.XLEN
	switch {
	case in.Op.IsResize(), in.Op == ir.OpAnd && s.f.IsConst(s.f.Arg(v, 1), int64(s.set.XLEN-1)): // which a shift does itself
		return 0
	case in.Op.IsDivision() && s.f.Op(s.f.Arg(v, 1)) == ir.OpConst && words == 1:
		return s.core.ClassTiming(isa.HighProductClass).Usual + reciprocalCycles
	case in.Op == ir.OpMul && words > 1:
		return s.core.ClassTiming(isa.ProductClass).Usual + s.core.ClassTiming(isa.HighProductClass).Usual
	case in.Op == ir.OpMul:
		class = isa.ProductClass
	case in.Op.IsDivision():
		class = isa.DivisionClass
	case in.Op == ir.OpAdd || in.Op == ir.OpSub:
		words += 2 * (words - 1)
	}
	return words * s.core.ClassTiming(class).Usual
}
