package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Numbering replaces each instruction by an equal one that dominates it, and each load by the value last loaded
// from or stored to the same pointer if nothing may have written memory since. Its zero value is ready to use,
// and keeps its memory from one function to the next.
//
// Blocks are visited in preorder of the dominator tree, so a table entry that does not dominate the block at
// hand will dominate no later one, and is simply overwritten: the table needs no scopes.
type Numbering struct {
	SkipMemory bool // leave loads and stores alone
	// Pure, if set, tells the functions whose calls only compute a result from their arguments.
	Pure func(*ir.Global) bool

	cfg    ir.CFG
	tree   []ir.Block
	table  []ir.Value
	epoch  []int32 // by load or store: the state of memory that it reads or leaves
	epochs []int32 // by block: the state of memory at its end; 0 before its visit
}

// Run numbers the values of f and reports whether it removed any.
func (n *Numbering) Run(f *ir.Func) bool {
	n.cfg.Compute(f)
	return n.RunWith(f, &n.cfg)
}

// RunWith is Run for a caller that has the dominators of f already. They stay valid.
func (n *Numbering) RunWith(f *ir.Func, cfg *ir.CFG) bool {
	n.tree = cfg.TreeOrder(n.tree)
	n.table = reuse.Zeroed(n.table, 2<<bits.Len(uint(len(f.Insts))))
	n.epoch, n.epochs = reuse.Zeroed(n.epoch, len(f.Insts)), reuse.Zeroed(n.epochs, len(f.Blocks))
	changed, last := false, int32(0)
	for _, b := range n.tree {
		epoch := n.inheritedEpoch(cfg.Preds(b))
		if epoch == 0 {
			last++
			epoch = last
		}
		for v := range f.Values(b) {
			in := f.Inst(v)
			pure := in.Op == ir.OpCall && n.Pure != nil && f.Callee(v) != nil && n.Pure(f.Callee(v))
			// A landing pad counts as a write: it is reached from within a call that is not on the path to it.
			if in.MayWrite() && !pure {
				last++
				epoch = last
			}
			if !pure && (!numbered(in) || n.SkipMemory && !in.Op.IsPure()) {
				continue
			}
			n.epoch[v] = epoch
			slot := n.find(f, v)
			if known := *slot; known != ir.None && in.Op != ir.OpStore && cfg.Dominates(f.Inst(known).Block, b) {
				substitute(f, v, known)
				changed = true
			} else {
				*slot = v
			}
		}
		n.epochs[b] = epoch
	}
	return changed
}

// inheritedEpoch returns the state of memory that all of preds are known to end with, or 0.
func (n *Numbering) inheritedEpoch(preds []ir.Block) int32 {
	if len(preds) == 0 || slices.ContainsFunc(preds, func(b ir.Block) bool { return n.epochs[b] != n.epochs[preds[0]] }) {
		return 0
	}
	return n.epochs[preds[0]]
}

func numbered(in *ir.Inst) bool {
	switch in.Op {
	case ir.OpLoad, ir.OpStore:
		return !in.Has(ir.Volatile) && in.Order == ir.NotAtomic
	case ir.OpFRound:
		return !in.HasEffect() && in.Sub != ir.RoundDynamic
	}
	return in.Op.IsPure() && !in.HasEffect() && in.Type != ir.FlagsType
}

// An expression is what an instruction computes, bar any operands after the second.
type expression struct {
	aux int64
	typ ir.Type
	operation
	operands
}

type operation struct {
	op  ir.Op
	sub uint8
}

type operands struct{ x, y ir.Value }

// expressionOf gives a store the expression of the load that would read its value back.
func (n *Numbering) expressionOf(f *ir.Func, v ir.Value) (expression, []ir.Value) {
	in, args := f.Inst(v), f.Args(v)
	switch in.Op {
	case ir.OpLoad:
		return expression{int64(n.epoch[v]), in.Type, operation{op: ir.OpLoad}, operands{x: args[0]}}, nil
	case ir.OpStore:
		return expression{int64(n.epoch[v]), f.Type(args[1]), operation{op: ir.OpLoad}, operands{x: args[0]}}, nil
	case ir.OpCall:
		return expression{0, in.Type, operation{op: ir.OpCall}, operands{x: args[0]}}, args[1:]
	}
	e := expression{aux: in.Aux, typ: in.Type, operation: operation{in.Op, in.Sub}}
	if len(args) < 2 {
		if len(args) == 1 {
			e.x = args[0]
		}
		return e, nil
	}
	if e.x, e.y = args[0], args[1]; e.x > e.y {
		if in.Op == ir.OpICmp || in.Op == ir.OpFCmp {
			e.x, e.y, e.sub = e.y, e.x, uint8(in.Pred().Swapped())
		} else if in.Op.IsCommutative() {
			e.x, e.y = e.y, e.x
		}
	}
	return e, args[2:]
}

// find returns the slot that holds an instruction equal to v, or else the empty one where v belongs.
func (n *Numbering) find(f *ir.Func, v ir.Value) *ir.Value {
	const mixer = 0x9e3779b97f4a7c15
	e, rest := n.expressionOf(f, v)
	hash := (uint64(e.x)<<32|uint64(e.y))*mixer + uint64(e.aux)<<16 + uint64(e.op)<<8 + uint64(e.sub)
	for _, arg := range rest {
		hash = hash*mixer + uint64(arg)
	}
	mask := uint64(len(n.table) - 1)
	for i := (hash ^ hash>>32) * mixer >> 32; ; i++ {
		slot := &n.table[i&mask]
		if *slot == ir.None {
			return slot
		}
		if other, otherRest := n.expressionOf(f, *slot); other == e && slices.Equal(rest, otherRest) {
			return slot
		}
	}
}

// substitute replaces v by known, which may then promise only what both did, and must be defined wherever either was.
func substitute(f *ir.Func, v, known ir.Value) {
	if f.Op(known) == ir.OpStore {
		known = f.Arg(known, 1)
	} else {
		flags := f.Inst(v).Flags
		f.Inst(known).Flags = f.Inst(known).Flags&flags | (f.Inst(known).Flags|flags)&ir.Total
	}
	f.Replace(v, known)
}
