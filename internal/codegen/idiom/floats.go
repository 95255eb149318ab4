package idiom

import (
	"maps"
	"math"
	"slices"

	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// Floats obey few laws, so they need no prover. A behaviour is matched against the program under those that are exact
// when rounding to nearest:
//
//	a + b = b + a     a - b = a + -b      -(a * b) = -a * b = a * -b, and so for a quotient
//	a * b = b * a     a + a = a * 2       a / 2^n = a * 2^-n         |-a| = |a|
//
// A comparison may be turned round. A multiply-add that C allows to be fused is either fused or not.

// The most operations in a behaviour on floats, and the most steps that matching one at one place may take.
const maxFloatOperations, maxFloatSteps = 32, 2048

// floatPattern is an instruction that computes one float from others.
type floatPattern struct {
	instr *isa.Instr
	f     *ir.Func
	root  ir.Value
	cost  cost
}

// deriveFloats returns nil if an instruction is not of that kind.
func deriveFloats(in *isa.Instr) *floatPattern {
	if !in.Ext.Custom() {
		return nil
	}
	s := in.Summary()
	takesOthers := slices.ContainsFunc(s.Inputs, func(slot isa.Slot) bool { return !slot.Type.IsFloat() && slot.Role != isa.RoundingRole })
	if s.Flags() != 0 || len(s.Results) != 1 || !isPlainFloat(s.Results[0].Type) || takesOthers || len(s.ImmediateRules) > 0 {
		return nil
	}
	f := withSelects(in.Behaviour().Func)
	p, count := &floatPattern{instr: in, f: f}, 0
	for v := range ir.Value(len(f.Insts)) {
		switch inst := f.Inst(v); {
		case inst.Block == ir.NoBlock:
		case inst.Op == ir.OpGet && !slices.ContainsFunc(s.Inputs, func(slot isa.Slot) bool { return int64(slot.Port) == inst.Aux }):
			return nil // it reads one register at two types
		case inst.Op == ir.OpSet:
			p.root = f.Arg(v, 0)
		case inst.Has(ir.Strict) && inst.Op.Rounds() && !roundsToNearest(f, f.Arg(v, inst.NumArgs()-1)):
			return nil
		case inst.Op.IsPure():
			count++
		}
	}
	if p.root == ir.None || f.Op(p.root) == ir.OpGet || count > maxFloatOperations || !operands.Usable(in) {
		return nil
	}
	return p
}

// withSelects returns a copy of a behaviour in which the phi of each plain conditional is a select. A behaviour branches
// round an operation that may raise an exception, which a program that is not strict does not care about. Only the
// operands of the copy make sense, not its blocks.
func withSelects(behaviour *ir.Func) *ir.Func {
	f := new(ir.Func)
	f.CopyFrom(behaviour)
	var cfg ir.CFG
	cfg.Compute(f)
	for _, join := range cfg.Order[1:] {
		head := cfg.Idom(join)
		if branch := f.Terminator(head); f.Op(branch) == ir.OpBr && len(cfg.Preds(join)) == 2 {
			// side returns the predecessor by which one successor of the branch leads to the join.
			side := func(n int) int {
				succ := f.Succs(head)[n]
				return slices.IndexFunc(cfg.Preds(join), func(b ir.Block) bool { return succ == join && b == head || succ != join && cfg.Dominates(succ, b) })
			}
			for _, phi := range slices.Collect(f.Phis(join)) {
				if then, otherwise := side(0), side(1); then+otherwise == 1 {
					f.Rewrite(phi, ir.OpSelect, f.Arg(branch, 0), f.PhiValue(phi, cfg.Preds(join)[then]), f.PhiValue(phi, cfg.Preds(join)[otherwise]))
				}
			}
		}
	}
	// The value of an arm comes out of its branch by one select, and is chosen by another on the same condition.
	for v := range ir.Value(len(f.Insts)) {
		for arm := 1; f.Op(v) == ir.OpSelect && arm <= 2; arm++ {
			if inner := f.Arg(v, arm); f.Op(inner) == ir.OpSelect && f.Arg(inner, 0) == f.Arg(v, 0) {
				f.SetArg(v, arm, f.Arg(inner, arm))
			}
		}
	}
	f.Settle()
	return f
}

func isPlainFloat(t ir.Type) bool { return t == ir.F32 || t == ir.F64 }

// roundsToNearest takes the dynamic mode to be the default, as code that is not strict does.
func roundsToNearest(f *ir.Func, mode ir.Value) bool {
	return !f.Op(mode).IsConstant() || f.IsConst(mode, int64(ir.RoundNearestEven)) || f.IsConst(mode, -1) || f.IsConst(mode, int64(ir.RoundDynamic))
}

// float is a value of the program or of a behaviour, or its negation.
type float struct {
	v       ir.Value // None for a constant
	value   float64
	negated bool
	product bool // it is only the product within a multiply-add
}

func floatOf(f *ir.Func, v ir.Value) float {
	switch in := f.Inst(v); {
	case in.Op == ir.OpFNeg:
		return floatOf(f, f.Arg(v, 0)).times(true)
	case in.Op == ir.OpConst && in.Type == ir.F32:
		return float{value: float64(math.Float32frombits(uint32(in.Aux)))}
	case in.Op == ir.OpConst && in.Type == ir.F64:
		return float{value: math.Float64frombits(uint64(in.Aux))}
	}
	return float{v: v}
}

// times returns x, or its negation.
func (x float) times(minusOne bool) float {
	switch {
	case !minusOne:
	case x.v == ir.None:
		x.value = -x.value
	default:
		x.negated = !x.negated
	}
	return x
}

// is tells 0 from -0, and holds of no NaN.
func (x float) is(y float) bool { return x == y && math.Signbit(x.value) == math.Signbit(y.value) }

// reading is one way to see a float as an operation.
type reading struct {
	op      ir.Op
	pred    ir.Pred
	negated bool
	args    []float
}

// readings returns the canonical ones, which are the same for equal spellings up to the order and signs of operands.
func readings(f *ir.Func, x float) []reading {
	in := f.Inst(x.v)
	arg := func(i int) float { return floatOf(f, f.Arg(x.v, i)) }
	one := func(op ir.Op, args ...float) []reading { return []reading{{op: op, negated: x.negated, args: args}} }
	product := func(op ir.Op, a, b float) []reading { return []reading{{op: op, args: []float{a.times(x.negated), b}}} }
	switch op := in.Op; {
	case x.product, op == ir.OpFMul:
		return product(ir.OpFMul, arg(0), arg(1))
	case op == ir.OpFAdd && arg(0).is(arg(1)):
		return product(ir.OpFMul, arg(0), float{value: 2})
	case op == ir.OpFDiv && hasExactInverse(arg(1)):
		return product(ir.OpFMul, arg(0), float{value: 1 / arg(1).value})
	case op == ir.OpFDiv:
		return product(op, arg(0), arg(1))
	case op == ir.OpFAdd, op == ir.OpFSub:
		return one(ir.OpFAdd, arg(0), arg(1).times(op == ir.OpFSub))
	case op == ir.OpFMulAdd:
		return append(one(ir.OpFMA, arg(0), arg(1), arg(2)), one(ir.OpFAdd, float{v: x.v, product: true}, arg(2))...)
	case op == ir.OpFMA:
		return one(op, arg(0), arg(1), arg(2))
	case op == ir.OpFMin, op == ir.OpFMax, op == ir.OpCopySign:
		return one(op, arg(0), arg(1))
	case op == ir.OpFAbs, op == ir.OpFSqrt, op == ir.OpFPExt, op == ir.OpFPTrunc:
		return one(op, arg(0))
	case op == ir.OpSelect && f.Op(f.Arg(x.v, 0)) == ir.OpFCmp:
		test := f.Arg(x.v, 0)
		a, b := floatOf(f, f.Arg(test, 0)), floatOf(f, f.Arg(test, 1))
		return []reading{{op: op, pred: f.Inst(test).Pred(), args: []float{a, b, arg(1).times(x.negated), arg(2).times(x.negated)}}}
	}
	return nil
}

// hasExactInverse holds for a power of two whose inverse every type has.
func hasExactInverse(x float) bool {
	fraction, exponent := math.Frexp(math.Abs(x.value))
	return x.v == ir.None && fraction == 0.5 && -100 < exponent && exponent < 100
}

// variants returns the readings that equal r.
func (r reading) variants() []reading {
	all := []reading{r}
	add := func(change func(v *reading)) {
		for _, v := range all {
			v.args = slices.Clone(v.args)
			change(&v)
			all = append(all, v)
		}
	}
	if r.op.IsCommutative() || r.op == ir.OpSelect {
		add(func(v *reading) { v.args[0], v.args[1], v.pred = v.args[1], v.args[0], v.pred.Swapped() })
	}
	switch r.op {
	case ir.OpFMul, ir.OpFDiv, ir.OpFMA:
		add(func(v *reading) { v.args[0], v.args[1] = v.args[0].times(true), v.args[1].times(true) })
	case ir.OpFAbs:
		add(func(v *reading) { v.args[0] = v.args[0].times(true) })
	case ir.OpSelect:
		add(func(v *reading) { v.args[2], v.args[3], v.pred = v.args[3], v.args[2], v.pred.Inverse() })
	}
	return all
}

// floatMatch is a search for a pattern at one value of the program.
type floatMatch struct {
	*floatPattern
	program *ir.Func
	steps   int
	inputs  map[int64]float // by port
	covered []ir.Value      // the operations of the program so far, some several times
}

// match calls then for each way in which a value of the behaviour is one of the program, until then says yes.
func (s *floatMatch) match(wanted, x float, then func() bool) bool {
	switch s.steps--; {
	case s.steps < 0:
		return false
	case wanted.v == ir.None:
		return wanted.is(x) && then()
	case x.v != ir.None && s.program.Type(x.v) != s.f.Type(wanted.v):
		return false
	case s.f.Op(wanted.v) == ir.OpGet:
		return !x.product && s.bind(s.f.Inst(wanted.v).Aux, x.times(wanted.negated), then)
	case x.v == ir.None || isStrict(s.program, x.v):
		return false
	}
	s.covered = append(s.covered, x.v)
	for _, mine := range readings(s.f, wanted) {
		for _, theirs := range readings(s.program, x) {
			if mine.op == theirs.op && mine.negated == theirs.negated && slices.ContainsFunc(theirs.variants(), func(r reading) bool {
				return r.pred == mine.pred && s.matchAll(mine.args, r.args, then)
			}) {
				return true
			}
		}
	}
	s.covered = s.covered[:len(s.covered)-1]
	return false
}

func isStrict(f *ir.Func, v ir.Value) bool {
	return f.Inst(v).Has(ir.Strict) || f.Op(v) == ir.OpSelect && f.Inst(f.Arg(v, 0)).Has(ir.Strict)
}

func (s *floatMatch) matchAll(wanted, xs []float, then func() bool) bool {
	if len(wanted) == 0 {
		return then()
	}
	return s.match(wanted[0], xs[0], func() bool { return s.matchAll(wanted[1:], xs[1:], then) })
}

func (s *floatMatch) bind(port int64, x float, then func() bool) bool {
	if held, bound := s.inputs[port]; bound {
		return held.is(x) && then()
	}
	if s.inputs[port] = x; math.IsNaN(x.value) || !then() {
		delete(s.inputs, port)
		return false
	}
	return true
}

// selectFloats goes from the last value to the first, so that an instruction takes in as much as it can.
func (m *Matcher) selectFloats() {
	f := m.f
	f.Settle()
	m.floatUses = f.CountUses(m.floatUses)
	placed := false
	for v := ir.Value(len(f.Insts) - 1); v > ir.None; v-- {
		if in := f.Inst(v); in.Block == ir.NoBlock || !isPlainFloat(in.Type) || !in.Op.IsPure() || m.floatUses[v] == 0 {
			continue
		}
		var best floatMatch
		var most cost
		for _, p := range m.floats {
			s := floatMatch{floatPattern: p, program: f, steps: maxFloatSteps, inputs: map[int64]float{}}
			s.match(floatOf(p.f, p.root), floatOf(f, v), func() bool {
				if gain := m.floatGain(&s, v); gain > most {
					best, most = floatMatch{floatPattern: p, inputs: maps.Clone(s.inputs), covered: slices.Clone(s.covered)}, gain
				}
				return false
			})
		}
		if most > 0 {
			m.placeFloats(&best, v)
			placed = true
		}
	}
	if placed {
		m.dead.Run(f)
	}
}

// floatGain is nothing unless all that the match covers is in the block of its root, and goes with it.
func (m *Matcher) floatGain(s *floatMatch, root ir.Value) cost {
	f := m.f
	covered := slices.Compact(slices.Sorted(slices.Values(s.covered)))
	inner := map[ir.Value]int32{floatOf(f, root).v: m.floatUses[floatOf(f, root).v]}
	if f.Op(root) == ir.OpFNeg {
		inner[floatOf(f, root).v] = 1
	}
	gain := -s.cost
	for _, v := range covered {
		args := f.Args(v)
		if f.Op(v) == ir.OpSelect {
			args = slices.Concat(f.Args(args[0]), args[1:])
		}
		for _, arg := range args {
			inner[floatOf(f, arg).v]++
		}
		gain += m.floatCost(v)
	}
	for _, v := range covered {
		if inner[v] < m.floatUses[v] || f.Inst(v).Block != f.Inst(root).Block {
			return 0
		}
	}
	for _, x := range s.inputs {
		if x.negated {
			gain -= m.options.Costs.OfClass(isa.FloatMoveClass)
		}
	}
	return gain
}

func (m *Matcher) floatCost(v ir.Value) cost {
	in := m.f.Inst(v)
	operation := legal.Operation{Op: in.Op, Type: in.Type}
	switch in.Op {
	case ir.OpSelect:
		return m.options.Costs.OfClass(isa.FloatCompareClass) + m.options.Costs.Select()
	case ir.OpFMulAdd:
		operation.Op = ir.OpFMA
	case ir.OpFPExt, ir.OpFPTrunc:
		operation.From = m.f.Type(m.f.Arg(v, 0))
	}
	if price := m.options.Machine.Cost(operation); price != costs.Impossible {
		return price
	}
	return m.options.Costs.Expansion(ir.OpMul, in.Type.Bits()) // a call to the library, at the least
}

func (m *Matcher) placeFloats(s *floatMatch, root ir.Value) {
	f, b := m.f, m.f.Before(root)
	var inputs []ir.Value
	for _, slot := range s.instr.Summary().Inputs {
		switch x := s.inputs[int64(slot.Port)]; {
		case slot.Role == isa.RoundingRole:
			inputs = append(inputs, f.Const(slot.Type, slot.Default))
		case x.v == ir.None:
			inputs = append(inputs, f.FloatConst(slot.Type, x.value))
		case x.negated:
			inputs = append(inputs, b.Unary(ir.OpFNeg, x.v))
		default:
			inputs = append(inputs, x.v)
		}
	}
	f.Replace(root, intrinsics.Place(&b, s.instr, 0, inputs)[0])
	for _, v := range s.covered {
		m.floatUses[v] = 0
	}
}
