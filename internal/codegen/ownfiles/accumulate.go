package ownfiles

import (
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// Accumulate keeps in a file the values that loops carry, where described instructions make every step from one round
// to the next. Nothing else is worth it: a move in and a move out cost more than one instruction saves.
//
// Each step is found by meaning. Tests propose operands among the values that it is computed from, and a proof decides.
func (w *Worker) Accumulate(f *ir.Func) {
	if len(w.steps) == 0 {
		return
	}
	w.f = f
	w.cfg.Compute(f)
	w.loops.Compute(f, &w.cfg)
	w.uses = f.CountUses(w.uses)
	var matches []match
	matched := map[ir.Value]bool{}
	for loop := range w.loops.All {
		if ir.Loop(loop) == ir.NoLoop || w.calls(ir.Loop(loop)) {
			continue
		}
		taken := map[*isa.RegisterFile]int{}
		for phi := range f.Phis(w.loops.All[loop].Header) {
			for _, file := range w.set.OwnFiles() {
				if f.Type(phi) != ir.Int(file.Bits) || taken[file] == file.Count {
					continue
				}
				c := cycle{Worker: w, loop: ir.Loop(loop), phi: phi, file: file}
				if !c.find() {
					continue
				}
				taken[file]++
				for _, m := range c.matches {
					// The loop around one that has been seen finds its steps again.
					if !matched[m.root] {
						matches, matched[m.root] = append(matches, m), true
					}
				}
				break
			}
		}
	}
	w.replace(matches)
}

// calls reports whether a loop has a call, across which no file keeps a value.
func (w *Worker) calls(loop ir.Loop) bool {
	for _, block := range w.loops.Blocks(loop) {
		for v := range w.f.Values(block) {
			if w.f.Op(v) == ir.OpCall {
				return true
			}
		}
	}
	return false
}

// input is a value as an instruction takes it.
type input struct {
	value  ir.Value
	signed bool
}

type match struct {
	*step
	root    ir.Value
	inputs  [mostInputs]input
	chooses bool // the program may ignore an input, and so any poison in it
}

func (w *Worker) replace(matches []match) {
	f := w.f
	results := make([]ir.Value, len(matches))
	for i, m := range matches {
		b := f.Before(m.root)
		inputs := make([]ir.Value, len(m.Inputs))
		for n, slot := range m.Inputs {
			v := m.inputs[n].value
			if m.chooses && slot.Kind == isa.XReg {
				v = b.Unary(ir.OpFreeze, v)
			}
			if inputs[n] = v; slot.Kind.IsRegister() {
				inputs[n] = b.Resize(slot.Type, v, m.inputs[n].signed)
			}
		}
		results[i] = intrinsics.Place(&b, m.instr, 0, inputs)[0]
	}
	for i, m := range matches {
		f.Replace(m.root, results[i])
	}
	if matches != nil {
		w.dead.Run(f)
	}
}

// cycle is the way from a loop's phi back to it.
type cycle struct {
	*Worker
	loop ir.Loop
	phi  ir.Value
	file *isa.RegisterFile

	depends map[ir.Value]bool // on the phi
	members map[ir.Value]bool // the values that would be in the file
	covered map[ir.Value]bool // those and the operations that the instructions take over
	matches []match
	saved   int // cycles
}

func (c *cycle) contains(v ir.Value) bool {
	block := c.f.Inst(v).Block
	return block != ir.NoBlock && c.loops.Contains(c.loop, block)
}

// find reports whether the whole cycle can stay in the file, to some gain.
func (c *cycle) find() bool {
	f := c.f
	c.depends, c.members, c.covered = map[ir.Value]bool{c.phi: true}, map[ir.Value]bool{}, map[ir.Value]bool{}
	for changed := true; changed; {
		changed = false
		for _, block := range c.loops.Blocks(c.loop) {
			for v := range f.Values(block) {
				if !c.depends[v] && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return c.depends[arg] }) {
					c.depends[v], changed = true, true
				}
			}
		}
	}
	if !c.follow(c.phi) {
		return false
	}
	if c.saved -= c.copies() * c.core.ClassTiming(isa.ALUClass).Usual; c.saved <= 0 {
		return false
	}
	// Any other user in the loop would have to take the value out in every round.
	for v := range c.depends {
		if !c.covered[v] {
			return false
		}
	}
	for _, block := range c.loops.Blocks(c.loop) {
		for v := range f.Values(block) {
			if !c.covered[v] && c.becomesCall(v) {
				return false
			}
		}
	}
	return true
}

// becomesCall foresees whether legalisation will leave an operation to libgcc.
func (w *Worker) becomesCall(v ir.Value) bool {
	switch in := w.f.Inst(v); {
	case in.Op.IsDivision():
		return (!w.set.Has("m") || in.Type.Bits() > w.set.XLEN) && w.f.Op(w.f.Arg(v, 1)) != ir.OpConst
	case in.Op == ir.OpMul:
		return !w.set.Has("m") && !w.set.Has("zmmul") && w.f.Op(w.f.Arg(v, 1)) != ir.OpConst
	default:
		return in.Op.Rounds() && in.Type.IsFloat() && in.Type.Bits() > w.set.FLEN() && !w.set.Has("zfinx")
	}
}

// copies counts the moves within the file that a round takes, because a step overwrites a value that is still needed.
// Each is two: one to set the value aside, and one to bring the result back to the register of the phi.
func (c *cycle) copies() (moves int) {
	takers := map[ir.Value]int{}
	for _, m := range c.matches {
		if overwrites := m.Inputs[m.carried].Index == m.Results[0].Index; overwrites {
			takers[m.inputs[m.carried].value]++
		}
	}
	// A loop that tests before its step leaves with the value that it has.
	incoming := c.f.Incoming(c.phi)
	latch := incoming[slices.IndexFunc(incoming, func(from ir.Block) bool { return c.loops.Contains(c.loop, from) })]
	leavesAtLatch := len(c.f.Succs(latch)) > 1
	for v, count := range takers {
		if leavesAtLatch && c.members[v] && c.isUsedAfterwards(v) {
			count++
		}
		moves += 2 * (count - 1)
	}
	return moves
}

func (c *cycle) isUsedAfterwards(v ir.Value) bool {
	outside := c.uses[v]
	for user := range c.depends {
		for _, arg := range c.f.Args(user) {
			if arg == v {
				outside--
			}
		}
	}
	return outside > 0
}

// follow goes back from a value of the cycle, and reports whether all that leads to it can be in the file.
func (c *cycle) follow(v ir.Value) bool {
	if c.members[v] || !c.contains(v) || !c.depends[v] {
		return c.members[v] || !c.contains(v)
	}
	c.members[v], c.covered[v] = true, true
	if c.f.Op(v) == ir.OpPhi {
		return !slices.ContainsFunc(c.f.Args(v), func(arg ir.Value) bool { return !c.follow(arg) })
	}
	search := newSearch(c, v)
	for _, s := range c.steps {
		if m, ok := search.find(s); ok {
			c.matches = append(c.matches, m)
			c.saved += search.takeOver(&m) - c.core.Cost(s.instr)
			return c.follow(m.inputs[s.carried].value)
		}
	}
	return false
}

// search looks for an instruction that computes one value.
type search struct {
	*cycle
	cone   translator
	root   ir.Value
	wanted term.Term
	leaves int
	tries  int
}

const (
	largestCone = 24      // operations that one step may stand for
	mostTries   = 1 << 14 // choices of operands for one value
	tests       = 24      // that a choice must pass before a proof is tried
	proofSteps  = 1 << 20
)

func newSearch(c *cycle, root ir.Value) *search {
	s := &search{cycle: c, root: root}
	// An operand that no round changes has been extended before the loop.
	may := func(v ir.Value) bool { return c.contains(v) || c.f.Op(v).IsResize() }
	s.cone = translator{f: c.f, most: largestCone, may: may, leaf: func(t *translator, v ir.Value) (term.Ref, bool) {
		s.leaves++
		return t.Input(s.leaves-1, c.f.Type(v).Bits()), c.f.Type(v).Bits() <= 64
	}}
	if r, ok := s.cone.translate(root); ok && s.cone.opened[root] {
		s.wanted = slices.Clone(s.cone.Term)
		s.wanted.Finish(r)
	}
	return s
}

func (s *search) find(with *step) (m match, ok bool) {
	m = match{step: with, root: s.root}
	m.chooses = slices.ContainsFunc(s.wanted, func(n term.Node) bool { return n.Op == ir.OpSelect })
	ok = s.wanted != nil && with.file == s.file && s.choose(&m, 0)
	return m, ok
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
				inputs = append(inputs, input{value: f.Const(slot.Type, n)})
			}
		}
		return inputs
	}
	for _, v := range s.cone.order {
		switch width := f.Type(v).Bits(); {
		case v == s.root || s.depends[v] != (slot.Kind == isa.OwnReg):
		case width == slot.Type.Bits() || width > slot.Type.Bits() && f.Op(v) == ir.OpConst:
			inputs = append(inputs, input{v, true})
		case width < slot.Type.Bits() && slot.Kind == isa.XReg:
			inputs = append(inputs, input{v, true}, input{v, false})
		}
	}
	return inputs
}

func (s *search) proves(m *match) bool {
	s.tries++
	var values isa.Values
	for n, slot := range m.Inputs {
		values[slot.Index], _ = s.f.ConstValue(m.inputs[n].value)
	}
	if m.BrokenByImmediates(&values) != nil {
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
	samples := make([]uint64, s.leaves)
	for test := range tests {
		for i := range samples {
			samples[i] = term.Sample(i, test)
		}
		if term.Disagree(s.wanted, candidate, samples) {
			return false
		}
	}
	s.tries += mostTries / 8 // so that a value gets few proofs
	verdict, _ := term.Prove(s.wanted, candidate, proofSteps)
	return verdict == term.Proved
}

// takeOver marks the operations that nothing needs once an instruction stands for the root, and returns their cycles.
func (s *search) takeOver(m *match) (cycles int) {
	f := s.f
	freed := map[ir.Value]int32{}
	var free func(v ir.Value)
	free = func(v ir.Value) {
		s.covered[v] = true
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
	case in.Op == ir.OpMul:
		class = isa.ProductClass
	case in.Op.IsDivision():
		class = isa.DivisionClass
	case in.Op == ir.OpAdd || in.Op == ir.OpSub:
		words += 2 * (words - 1)
	}
	return words * s.core.ClassTiming(class).Usual
}
