// Package rvv turns operations on vectors into instructions of the RISC-V vector extension.
//
// It works on IR, before legalisation, and leaves ir.OpInstr values that carry their length, type
// and policy as operands (see instr.go), for the back end to place vsetvli from. Vector values keep
// their types: a fixed vector, or one whose lane count is no power of two, lies at the start of the
// least register group that holds it, and one too large for any is cut in halves.
//
// What an instruction's operands are, which of them may overlap, which settings it depends on and
// what it computes in a lane are all read from its description. The sequences for memory, shuffles
// and reductions name the instructions that they use.
//
// A function goes through the steps in Run, in order.
package rvv

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// Lowerer holds the memory that one worker reuses from function to function.
type Lowerer struct {
	*Machine

	f       *ir.Func
	b       ir.Builder
	current ir.Value
	err     error
	// resultMemory is where the function stores a result that does not fit in registers, or None.
	resultMemory ir.Value

	cfg      ir.CFG
	loops    ir.Loops
	deadCode opt.DeadCode
	uses     []int32
	work     []ir.Value // lane-wise operations that await selection, each after its operands
	halves   map[ir.Value][2]ir.Value
	phis     []ir.Value            // oversized phis whose halves have no operands yet
	widened  map[ir.Value]ir.Value // explicit lengths, as wide as a register
	linear   map[ir.Value]progression
	cuts     map[ir.Value][]frontier // below the value that is being matched
	demands  []demand
}

// NewLowerer returns a lowerer for the machine.
func (m *Machine) NewLowerer() *Lowerer {
	return &Lowerer{
		Machine: m, cuts: map[ir.Value][]frontier{}, halves: map[ir.Value][2]ir.Value{}, widened: map[ir.Value]ir.Value{}, linear: map[ir.Value]progression{},
	}
}

// Run rewrites the vector operations of f. It leaves those on fixed vectors of elements that no
// register holds, such as i128, for legalisation to scalarise.
func (r *Lowerer) Run(f *ir.Func) error {
	r.f, r.err, r.current = f, nil, ir.None
	if !r.usesVectors() {
		return nil
	}
	clear(r.halves)
	clear(r.linear)
	clear(r.widened)
	r.phis = r.phis[:0]
	r.cfg.ComputeEdges(f)
	r.cfg.RemoveUnreachable(f)
	for _, step := range [...]func(){
		r.passParameters, r.splitAggregates, r.fuseSegments, r.nameShuffles, r.lowerStructure,
		r.selectLanes, r.materialise, r.keepTotals, r.hoist, r.shortenLengths,
	} {
		if step(); r.err != nil {
			return r.err
		}
		r.deadCode.Run(f)
	}
	return nil
}

func (r *Lowerer) usesVectors() bool {
	for v := range r.f.Insts {
		switch in := &r.f.Insts[v]; {
		case r.hasVectors(in.Type), in.Op == ir.OpVScale:
			return true
		case in.Op == ir.OpCall && in.Type.IsInt() && measuresLength(r.f.Intrinsic(ir.Value(v))):
			return true
		case in.Op == ir.OpCall && r.binds && r.boundTo(r.calleeName(ir.Value(v))) != nil:
			return true
		}
	}
	return false
}

func (r *Lowerer) hasVectors(t ir.Type) bool {
	return r.contains(t, func(t ir.Type) bool { return t.IsScalable() || r.hasLanes(t) })
}

// contains reports whether a type, or one of the members of an aggregate, passes a test.
func (r *Lowerer) contains(t ir.Type, test func(ir.Type) bool) bool {
	if !t.IsAggregate() {
		return test(t)
	}
	a := t.Aggregate()
	for i := 0; i < int(a.Len) && (i == 0 || a.Shape < ir.ShapeArray); i++ {
		if r.contains(a.Field(i), test) {
			return true
		}
	}
	return false
}

// touches reports whether the type of v or of an operand passes a test.
func (r *Lowerer) touches(v ir.Value, test func(ir.Type) bool) bool {
	return test(r.typeOf(v)) || slices.ContainsFunc(r.f.Args(v), func(arg ir.Value) bool { return test(r.typeOf(arg)) })
}

// collect returns the instructions that pass a test, each after those that dominate it. It leaves r.cfg current.
func (r *Lowerer) collect(list []ir.Value, test func(ir.Value) bool) []ir.Value {
	r.cfg.Compute(r.f)
	for _, block := range r.cfg.Order {
		for v := range r.f.Values(block) {
			if test(v) {
				list = append(list, v)
			}
		}
	}
	return list
}

// rewrite replaces v by what a function builds in its place, unless that is v itself.
func (r *Lowerer) rewrite(v ir.Value, build func() ir.Value) {
	if r.err != nil || r.f.Inst(v).Block == ir.NoBlock {
		return
	}
	r.current, r.b = v, r.f.Before(v)
	replacement := build()
	if failure := r.err; failure != nil && r.canScalarise(v) {
		r.err, r.current, r.b = nil, v, r.f.Before(v)
		var ok bool
		if replacement, ok = r.scalarise(v); !ok {
			r.err = failure
		}
	}
	switch {
	case replacement == v || r.err != nil:
	case r.typeOf(v) == ir.Void:
		r.f.Remove(v)
	default:
		r.f.Replace(v, replacement)
	}
}

func (r *Lowerer) nameShuffles() {
	opt.NameShuffles(r.f)
	opt.FoldShuffles(r.f)
}

// lowerStructure rewrites all but the lane-wise operations that registers hold. It goes forwards,
// while operands are still plain enough to show a stride or a splat.
func (r *Lowerer) lowerStructure() {
	f := r.f
	r.uses = f.CountUses(r.uses)
	for _, v := range r.collect(nil, func(v ir.Value) bool {
		op := f.Op(v)
		return op != ir.OpInstr && (op == ir.OpVScale || op == ir.OpCall || r.touches(v, r.hasVectors))
	}) {
		r.rewrite(v, func() ir.Value { return r.lower(v) })
	}
	r.fillPhis()
}

func (r *Lowerer) lower(v ir.Value) ir.Value {
	f, in := r.f, *r.f.Inst(v)
	args, t := f.Args(v), in.Type
	if r.touches(v, func(t ir.Type) bool { return t.IsScalable() && !r.hasLanes(t) }) {
		return r.fail(t, "scalable vectors of these elements are not supported")
	}
	if in.Op == ir.OpReduce {
		if bound, placed := r.boundOperation(v); placed {
			return bound
		}
	}
	switch in.Op {
	case ir.OpVScale:
		return r.resize(t, r.scaled(ir.Vector(ir.I8, 1, true), 1), false)
	case ir.OpCall:
		return r.lowerCall(v)
	case ir.OpRet:
		return r.passResults(v)
	case ir.OpLoad, ir.OpStore:
		return r.lowerAccess(v)
	case ir.OpVAArg:
		return r.copyIn(t, r.b.Op(ir.OpVAArg, r.pointer(), args[0]))
	case ir.OpAtomicRMW:
		return r.fail(t, "%s cannot be changed atomically", t)
	case ir.OpFreeze:
		if f.Op(args[0]) == ir.OpUndef {
			return f.Const(t, 0)
		}
		return args[0]
	case ir.OpBitcast:
		return r.bitcast(t, args[0])
	case ir.OpShuffle:
		return r.lowerShuffle(v)
	case ir.OpExtractLane:
		return r.extractLane(args[0], args[1])
	case ir.OpInsertLane:
		return r.lowerInsertLane(v)
	case ir.OpReduce:
		start := ir.None
		if len(args) == 2 {
			start = args[0]
		}
		return r.reduce(ir.Op(in.Sub), in.Flags, start, args[len(args)-1], control{})
	case ir.OpBuild:
		if t.IsVector() {
			return r.build(t, args)
		}
	case ir.OpExtract:
		if op := f.Op(args[0]); op == ir.OpBuild || op == ir.OpInsert || op.IsConstant() {
			return r.member(args[0], int(in.Aux))
		}
	}
	if !isLaneWise(f, v) {
		return v
	}
	if r.touches(v, func(t ir.Type) bool { return t.IsVector() && !r.hasLanes(t) }) {
		return r.unroll(in, args)
	}
	if t.IsAggregate() {
		return r.checked(in, args[0], args[1])
	}
	if !r.oversized(t) && r.touches(v, r.oversized) {
		return r.apply(in, args...)
	}
	return v // an oversized result is cut when its halves are asked for
}

// isLaneWise reports whether v makes each lane of a vector from that lane of others, or from scalars.
func isLaneWise(f *ir.Func, v ir.Value) bool {
	switch op := f.Op(v); {
	case op == ir.OpSplat || op == ir.OpStepVector:
		return true
	case op.IsLaneWise():
		return f.Type(f.Arg(v, 0)).IsVector() && op != ir.OpJoin
	}
	return false
}

// fail records the first error, at the instruction being rewritten, and returns a value of type t.
func (r *Lowerer) fail(t ir.Type, format string, args ...any) ir.Value {
	if r.err == nil {
		r.err = r.f.Errorf(r.current, format, args...)
	}
	return r.f.Undef(t)
}
