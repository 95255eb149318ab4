package ownfiles

import (
	"maps"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
)

// A chain is steps within a block, each of which is the only user of the one before: the taps of a short filter, or a
// loop that clang has unrolled whole. Its value enters the file before the first and leaves it after the last.
type chain struct {
	matches []match // from the last to the first
	covered map[ir.Value]bool
	saved   int // cycles
}

const (
	// largestLink bounds the operations of one step. Every integer of a file's width is tried, so it is kept small.
	largestLink = 6
	// leastChainGain allows for waits and copies that the estimates cannot see.
	leastChainGain = 4
)

// chainer finds the chains of one file in one block.
type chainer struct {
	*Worker
	*plan
	file *isa.RegisterFile
	// place numbers the block's values, and calls counts the calls up to each.
	place, calls map[ir.Value]int
}

func (w *Worker) findChains(p *plan) {
	if w.hasIntrinsics() { // how many registers their values take is not known
		return
	}
	for _, file := range w.set.OwnFiles() {
		if !slices.ContainsFunc(w.steps, func(s *step) bool { return s.file == file }) {
			continue
		}
		for _, block := range w.cfg.Order {
			free := file.Count
			for loop := w.loops.Of(block); loop != ir.NoLoop; loop = w.loops.All[loop].Parent {
				free -= p.taken[holding{loop, file}]
			}
			(&chainer{Worker: w, plan: p, file: file}).search(block, free)
		}
	}
}

// search goes backwards through a block, in which so many of the file's registers are free.
func (c *chainer) search(block ir.Block, free int) {
	f := c.f
	var starts []int // of the chains that hold a register at the value at hand
	tried := map[ir.Value]bool{}
	for v := f.Blocks[block].Last; v != ir.None; v = f.Inst(v).Prev {
		isLink := func(arg ir.Value) bool { return f.Op(arg) == f.Op(v) && c.isPrivate(arg, block) }
		if f.Type(v) != ir.Int(c.file.Bits) || !f.Op(v).IsPure() || c.covered[v] || tried[v] || !slices.ContainsFunc(f.Args(v), isLink) {
			continue
		}
		if c.place == nil {
			c.number(block)
		}
		if starts = slices.DeleteFunc(starts, func(start int) bool { return start > c.place[v] }); len(starts) >= free {
			continue
		}
		found := c.follow(v)
		if maps.Copy(tried, found.covered); found.saved >= leastChainGain {
			c.matches = append(c.matches, found.matches...)
			maps.Copy(c.covered, found.covered)
			starts = append(starts, c.place[found.matches[len(found.matches)-1].root])
		}
	}
}

func (c *chainer) number(block ir.Block) {
	c.place, c.calls = map[ir.Value]int{}, map[ir.Value]int{}
	calls := 0
	for v := range c.f.Values(block) {
		// A product that would be a call is likely to be part of a step.
		if op := c.f.Op(v); op == ir.OpCall || op == ir.OpAsm || op != ir.OpMul && c.becomesCall(v) {
			calls++
		}
		c.place[v], c.calls[v] = len(c.place), calls
	}
}

func (c *chainer) isPrivate(v ir.Value, block ir.Block) bool {
	return c.f.Inst(v).Block == block && c.uses[v] == 1 && !c.covered[v]
}

// follow goes back from the last step of a chain.
func (c *chainer) follow(last ir.Value) chain {
	f, ways := c.f, c.ways[TypeOf(c.file)]
	found := chain{covered: map[ir.Value]bool{}}
	v := last
	for v == last || c.isPrivate(v, f.Inst(last).Block) && c.calls[v] == c.calls[last] {
		m, saved, ok := c.link(v, found.covered)
		if !ok {
			break
		}
		found.matches, found.saved, v = append(found.matches, m), found.saved+saved, m.inputs[m.carried].value
	}
	entering := ways.Write
	if f.IsConst(v, 0) && ways.Clear != nil {
		entering = []transfer.Move{*ways.Clear}
	}
	for _, move := range slices.Concat(entering, ways.Read) {
		found.saved -= c.core.Cost(move.Instr)
	}
	return found
}

// link finds a step that computes v from one of its operands, or else from zero.
func (c *chainer) link(v ir.Value, covered map[ir.Value]bool) (m match, saved int, ok bool) {
	f := c.f
	befores := append(slices.Clone(f.Args(v)), f.Const(f.Type(v), 0))
	// Of two operands, the one that is made like v is more likely to lead on.
	if len(befores) == 3 && f.Op(befores[1]) == f.Op(v) {
		befores[0], befores[1] = befores[1], befores[0]
	}
	for _, before := range befores {
		if f.Type(before) != f.Type(v) {
			continue
		}
		search := c.newSearch(v, map[ir.Value]bool{before: true}, largestLink, func(x ir.Value) bool {
			return x != before && (f.Inst(x).Block == f.Inst(v).Block || f.Op(x).IsResize())
		})
		if f.Op(before) == ir.OpConst {
			search.offer(before)
		}
		if m, ok = search.find(c.file); ok {
			return m, search.takeOver(&m, covered) - c.constantCycles(&m), true
		}
	}
	return m, 0, false
}

// constantCycles is for the constants that a step needs in registers, where the program may have had immediates.
func (c *chainer) constantCycles(m *match) (cycles int) {
	for n, slot := range m.Inputs {
		if slot.Kind == isa.XReg && c.f.Op(m.inputs[n].value) == ir.OpConst {
			cycles += 2 * c.core.ClassTiming(isa.ALUClass).Usual
		}
	}
	return cycles
}
