package spmd

import (
	"maps"
	"slices"

	"rivet/internal/ir"
)

// divergence says what may differ between the lanes. A value varies if an operand does, if it is a phi where lanes
// come together that took different ways, or where it is used after a loop that lanes leave in different rounds.
type divergence struct {
	varying  []bool // by value; for a terminator, whether lanes may part there
	joins    []bool // by node: lanes may arrive by different edges
	straggly []bool // by loop: lanes may leave it in different rounds

	f *ir.Func
	s *shape
}

func findDivergence(f *ir.Func, s *shape, variesByItself func(ir.Value) bool) *divergence {
	d := &divergence{
		varying: make([]bool, len(f.Insts)), joins: make([]bool, len(s.succs)), straggly: make([]bool, len(s.loops.All)), f: f, s: s,
	}
	for _, param := range f.Params {
		d.varying[param] = variesByItself(param)
	}
	for changed := true; changed; {
		changed = false
		for _, b := range s.cfg.Order {
			for v := range f.Values(b) {
				if d.varying[v] || !variesByItself(v) && !d.inherits(v) {
					continue
				}
				if d.varying[v], changed = true, true; f.Op(v).IsTerminator() {
					d.part(node(b))
				}
			}
		}
	}
	return d
}

// placeOfUse returns where operand i of v is read: for a phi, that is at the end of the block that it comes from.
func placeOfUse(f *ir.Func, v ir.Value, i int) node {
	if f.Op(v) == ir.OpPhi {
		return node(f.Incoming(v)[i])
	}
	return node(f.Inst(v).Block)
}

func (d *divergence) inherits(v ir.Value) bool {
	if n := node(d.f.Inst(v).Block); d.f.Op(v) == ir.OpPhi && (d.joins[n] || d.s.isHeader(n) && d.joins[d.s.latch(d.s.loopOf(n))]) {
		return true
	}
	for i, arg := range d.f.Args(v) {
		if d.variesAt(arg, placeOfUse(d.f, v, i)) {
			return true
		}
	}
	return false
}

func (d *divergence) variesAt(v ir.Value, use node) bool { return d.varying[v] || d.straggles(v, use) }

// straggles reports whether a use may see, in different lanes, what v was in different rounds of a loop.
func (d *divergence) straggles(v ir.Value, use node) bool {
	home := d.f.Inst(v).Block
	if home == ir.NoBlock {
		return false
	}
	for l := d.s.loopOf(node(home)); !d.s.contains(l, use); l = d.s.outer(l) {
		if d.straggly[l] {
			return true
		}
	}
	return false
}

// part follows the lanes from a branch until they are all in one node again. Each node ahead is labelled with the
// last place where all its lanes were together, so one that is reached with two labels is a join.
func (d *divergence) part(branch node) {
	s, ahead := d.s, map[node]node{}
	for _, succ := range s.succs[branch] {
		ahead[succ] = succ
	}
	for len(ahead) > 1 {
		n := slices.MinFunc(slices.Collect(maps.Keys(ahead)), func(a, b node) int { return s.position[a] - s.position[b] })
		label := ahead[n]
		delete(ahead, n)
		if l := s.loopOf(n); s.isLatch(n) && s.contains(l, branch) {
			// Some lanes go round again while others have left, and may come to any exit later.
			d.straggly[l] = true
			for _, exit := range s.exits[l] {
				d.joins[exit], ahead[exit] = true, exit
			}
		}
		for _, succ := range s.succs[n] {
			if other, reached := ahead[succ]; !reached {
				ahead[succ] = label
			} else if other != label {
				d.joins[succ], ahead[succ] = true, succ
			}
		}
	}
}
