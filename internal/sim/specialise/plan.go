package specialise

import (
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// plan is a behaviour made ready for lifting.
type plan struct {
	*isa.Behaviour
	// f has no integer wider than 64 bits. The Gets and Sets of a wider port are
	// one for each 64 bits, with the limb's number in Sub.
	f    *ir.Func
	uses []int32
	// order lists the blocks, each before its successors but for loops, and those that return last.
	order        []ir.Block
	traps, loops []bool
	// copyable says that its instructions may have templates.
	usable, copyable bool
	// parameter is the port that may be theirs, or -1.
	parameter int
}

// planner keeps the plans and the templates of one hart.
type planner struct {
	plans    map[*isa.Behaviour]*plan
	formulas map[*core.Timing]formula
	legal    *legal.Legalizer
	templates
}

func newPlanner() *planner {
	return &planner{plans: map[*isa.Behaviour]*plan{}, formulas: map[*core.Timing]formula{}}
}

func (l *planner) planFor(b *isa.Behaviour) *plan {
	p := l.plans[b]
	if p == nil {
		p = l.makePlan(b)
		l.plans[b] = p
	}
	return p
}

func (l *planner) makePlan(b *isa.Behaviour) *plan {
	if !slices.ContainsFunc(b.Func.Insts, needsExpansion) {
		return newPlan(b, b.Func)
	}
	f := new(ir.Func)
	f.CopyFrom(b.Func)
	if prepareForLegal(f); l.legalizer().Run(f) != nil {
		return &plan{Behaviour: b, f: f}
	}
	return newPlan(b, f)
}

func newPlan(b *isa.Behaviour, f *ir.Func) *plan {
	p := &plan{Behaviour: b, f: f, usable: true, uses: make([]int32, len(f.Insts))}
	p.traps, p.loops = make([]bool, len(f.Blocks)), make([]bool, len(f.Blocks))
	var g graph.Graph[ir.Block]
	g.Search(len(f.Blocks), ir.Entry, f.Succs)
	var returns []ir.Block
	for _, block := range g.Order {
		for v := range f.Values(block) {
			for _, arg := range f.Args(v) {
				p.uses[arg]++
			}
			if in := f.Inst(v); in.Op == ir.OpSet && p.Ports[in.Aux].Kind == isa.TrapPort {
				p.traps[block] = true
			}
		}
		if p.loops[block] = g.EndsCycle(block); len(f.Succs(block)) == 0 {
			returns = append(returns, block)
		} else {
			p.order = append(p.order, block)
		}
	}
	p.order = append(p.order, returns...)
	p.copyable, p.parameter = isCopyable(p), parameterOf(b)
	return p
}

func needsExpansion(in ir.Inst) bool {
	return in.Block != ir.NoBlock && !isNative(in.Op, in.Type) || in.Op.IsConstant() && in.Type.Bits() > 64
}

// isNative reports whether the lifter takes an operation as it is, if at all.
func isNative(op ir.Op, t ir.Type) bool {
	width := t.Bits()
	switch {
	case width > 64:
		return false
	case op == ir.OpRotl || op == ir.OpRotr || op == ir.OpBswap:
		return width == 32 || width == 64
	case op.IsHighProduct():
		return width <= 32 || width == 64
	}
	return !op.IsSaturating() && !op.ChecksOverflow() && !slices.Contains([]ir.Op{ir.OpSCmp, ir.OpUCmp, ir.OpFshl, ir.OpFshr, ir.OpBitReverse}, op)
}

func (l *planner) legalizer() *legal.Legalizer {
	if l.legal == nil {
		l.legal = legal.New(&legal.Target{
			RegisterBits: 64,
			Misaligned:   true,
			HasRegisters: func(t ir.Type) bool { return !t.IsVector() && t.Bits() <= 64 },
			Legal:        func(o legal.Operation) bool { return isNative(o.Op, o.Type) },
		})
	}
	return l.legal
}

// prepareForLegal splits wide ports, which package legal knows nothing of.
func prepareForLegal(f *ir.Func) {
	for block := range f.Blocks {
		for v := range f.Values(ir.Block(block)) {
			in, b := *f.Inst(v), f.Before(v)
			args := slices.Clone(f.Args(v))
			switch {
			case in.Op == ir.OpLoad:
				// It must fault even if its bits turn out to be unused.
				f.Inst(v).Flags |= ir.Volatile
			case in.Op == ir.OpGet && in.Type.IsInt() && in.Type.Bits() > 64:
				whole := f.Const(in.Type, 0)
				for low := 0; low < in.Type.Bits(); low += 64 {
					limb := b.Emit(ir.Inst{Op: ir.OpGet, Type: ir.I64, Aux: in.Aux, Sub: uint8(low / 64), Flags: in.Flags}, args...)
					whole = b.Binary(ir.OpOr, whole, b.BinaryImm(ir.OpShl, b.Resize(in.Type, limb, false), int64(low)))
				}
				f.Replace(v, whole)
			case in.Op == ir.OpSet && f.Type(args[0]).IsInt() && f.Type(args[0]).Bits() > 64:
				whole := args[0]
				for low := 0; low < f.Type(whole).Bits(); low += 64 {
					args[0] = b.Resize(ir.I64, b.BinaryImm(ir.OpLShr, whole, int64(low)), false)
					b.Emit(ir.Inst{Op: ir.OpSet, Aux: in.Aux, Sub: uint8(low / 64)}, args...)
				}
				f.Remove(v)
			}
		}
	}
	f.Settle()
}
