package opt

import (
	"slices"

	"rivet/internal/ir"
)

// closer makes sure that the values of some loops are used outside them only by phis on their exits, so that a copy of
// a loop has no other use to serve.
type closer struct {
	promotion Promotion
	slots     map[ir.Value]ir.Value // for a loop with several exits, the stack object that carries each value out
	phis      map[ir.Value]ir.Value // for a loop with one, the phi
}

type exitEdge struct{ from, to ir.Block }

// close works on the loops that are wanted. It leaves the nest out of date, and finish must follow any change of them.
func (c *closer) close(f *ir.Func, nest *Nest, wanted map[ir.Loop]bool) {
	c.slots, c.phis = map[ir.Value]ir.Value{}, map[ir.Value]ir.Value{}
	type use struct {
		user    ir.Value
		operand int
	}
	var uses []use
	for _, b := range nest.CFG.Order {
		for v := range f.Values(b) {
			for i, arg := range f.Args(v) {
				home := f.Inst(arg).Block
				if home != ir.NoBlock && nest.Loops.Of(home) != nest.Loops.Of(b) && wanted[nest.Loops.Of(home)] {
					uses = append(uses, use{v, i})
				}
			}
		}
	}
	exits := map[ir.Loop][]exitEdge{}
	for loop := range ir.Loop(len(nest.Loops.All)) {
		if wanted[loop] {
			exits[loop] = splitExits(f, &nest.Loops, loop)
		}
	}
	for _, u := range uses {
		v, place := f.Arg(u.user, u.operand), u.user
		if f.Op(place) == ir.OpPhi {
			place = f.Terminator(f.Incoming(place)[u.operand])
		}
		f.SetArg(u.user, u.operand, c.carry(f, &nest.CFG, v, exits[nest.Loops.Of(f.Inst(v).Block)], place))
	}
}

// splitExits gives each edge out of a loop a block of its own.
func splitExits(f *ir.Func, loops *ir.Loops, loop ir.Loop) (exits []exitEdge) {
	for _, b := range loops.Blocks(loop) {
		for _, succ := range slices.Compact(slices.Clone(f.Succs(b))) {
			if !loops.Contains(loop, succ) {
				exits = append(exits, exitEdge{b, f.SplitEdge(b, succ)})
			}
		}
	}
	return exits
}

// carry returns a value of a loop as it is before an instruction outside.
func (c *closer) carry(f *ir.Func, cfg *ir.CFG, v ir.Value, exits []exitEdge, place ir.Value) ir.Value {
	b, t := f.Before(place), f.Type(v)
	onEdge := func(e exitEdge) ir.Value { return b.Phi(e.to, t, []ir.Value{v}, []ir.Block{e.from}) }
	if len(exits) == 1 {
		if c.phis[v] == ir.None {
			c.phis[v] = onEdge(exits[0])
		}
		return c.phis[v]
	}
	// Where the exits meet again is for promotion to work out.
	if c.slots[v] == ir.None {
		c.slots[v] = b.Alloca(f.Module.Layout.Ptr(0), ir.StoreSize(t), 0)
		for _, e := range exits {
			if cfg.Dominates(f.Inst(v).Block, e.from) {
				leaving := f.After(onEdge(e))
				leaving.Store(c.slots[v], f.Blocks[e.to].First, 0)
			}
		}
	}
	return b.Load(t, c.slots[v], 0)
}

func (c *closer) finish(f *ir.Func) {
	if len(c.slots) > 0 {
		c.promotion.Run(f)
	}
}
