package lower

import (
	"math/bits"
	"slices"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// maxElements bounds a loop whose length is known only at run time: VLMAX at the greatest VLEN.
const maxElements = 1 << 16

// vectorState is what lowering a vector instruction adds to a lowerer. The body is lowered once as a
// whole, which also finds its shape, and then again as one lane if the shape allows.
type vectorState struct {
	sew        int
	vector     *model.Vector
	laneOnly   bool
	loop       *elementLoop
	loops      int
	general    bool // it has been seen not to work lane by lane
	gathers    bool
	unitStride bool
}

// elementLoop is a loop that stays a loop in the IR.
type elementLoop struct {
	frame *frame
	index ir.Value
}

// abandon is the panic that ends lowering without an error: at an element width that the instruction
// cannot have, or in a helper that cannot be checked apart from its callers.
type abandon struct{}

// ifAbandoned is deferred, and makes a result nil if lowering is abandoned.
func ifAbandoned[T any](result **T) {
	if r := recover(); r == (abandon{}) {
		*result = nil
	} else if r != nil {
		panic(r)
	}
}

// declaredVector returns what the declaration says outside its body, or nil if it rules out the element width.
func declaredVector(in *declare.Instr, sew int) *model.Vector {
	s := in.Scope
	allowed := func(e *syntax.Expr) bool { return s.ConstantIn(e, in.Row, "an element width", 8, 64) == sew }
	if sew > s.Set.ELEN() || len(in.Decl.SEW) > 0 && !slices.ContainsFunc(in.Decl.SEW, allowed) {
		return nil
	}
	v := &model.Vector{Instr: &in.Instr, SEW: sew, Mask: in.Role(model.MaskRole), GroupSize: 1, Fields: 1}
	if e := in.Decl.Whole; e != nil {
		if v.Registers = s.ConstantIn(e, in.Row, "the number of whole registers", 1, 8); v.Registers&(v.Registers-1) != 0 {
			panic(e.Errorf("the number of whole registers is 1, 2, 4 or 8"))
		}
	}
	return v
}

func lowerVector(in *declare.Instr, sew int) (v *model.Vector) {
	defer ifAbandoned(&v)
	if v = declaredVector(in, sew); v == nil {
		return nil
	}
	l := newLowerer(in, sew)
	l.vector = v
	v.Full = l.instr()
	for _, p := range v.Full.Ports {
		if p.Kind == model.VPort && p.Type.Bits() > l.set.ELEN()*v.GroupSize {
			return nil
		}
	}
	if l.general || l.loops != 1 {
		return v
	}
	if v.Shape = model.LaneWise; l.gathers {
		v.Shape = model.Gather
	}
	l = newLowerer(in, sew)
	l.vector, l.laneOnly = v, true
	v.Lane = l.instr()
	v.UnitStride = l.unitStride
	return v
}

func sketchLane(in *declare.Instr, sew int) (lane *model.Behaviour) {
	defer ifAbandoned(&lane)
	l := newLowerer(in, sew)
	if l.vector, l.laneOnly = declaredVector(in, sew), true; l.vector != nil {
		// A body that does not work lane by lane may do what no lane can, which is no error here.
		_ = syntax.Catch(func() { lane = l.instr() })
	}
	return lane
}

func (l *lowerer) needVector(e *syntax.Expr) {
	switch {
	case l.set.ELEN() == 0:
		panic(e.Errorf("there are no vector registers here").Notef("add a line: requires v"))
	case l.vector == nil && l.in == nil:
		panic(abandon{})
	case l.vector == nil:
		panic(e.Errorf("%s is only for an instruction that has a vector register operand", e))
	}
}

// vectorName resolves sew, vlmax, and the types of elements: ue, se and fe, or uw, sw and fw at
// twice the width.
func (l *lowerer) vectorName(e *syntax.Expr) (value, bool) {
	switch e.Text {
	case "sew":
		l.needVector(e)
		return exactInt(int64(l.sew)), true
	case "vlmax":
		l.needVector(e)
		return ofType(l.ux(), l.get(l.port(model.Port{Kind: model.VLMaxPort, Type: l.ux().IR(), Operand: -1}))), true
	case "ue", "se", "fe", "uw", "sw", "fw":
		l.needVector(e)
		t := declare.Type{Class: e.Text[0], Bits: l.sew}
		if e.Text[1] == 'w' {
			t.Bits *= 2
		}
		if t.Float() && !hasVectorFloat(l.set, t.Bits) {
			panic(abandon{})
		}
		return value{kind: typeName, t: t}, true
	}
	return value{}, false
}

func hasVectorFloat(s *model.Set, bits int) bool {
	return bits == 16 && s.Has("zvfh") || bits == 32 && s.Has("zve32f") || bits == 64 && s.Has("zve64d")
}

// element resolves v[register].T[index], where the type may be left out for ue.
func (l *lowerer) element(register, typeExpr, indexExpr *syntax.Expr, writing bool) place {
	l.needVector(register)
	t := declare.Unsigned(l.sew)
	if typeExpr != nil {
		t = l.typeOf(typeExpr)
	}
	if t.Bits != 1 && (t.Bits < 8 || t.Bits&(t.Bits-1) != 0) {
		panic(typeExpr.Errorf("an element has 1 bit, or a power of two from 8 up, which %s has not", t))
	}
	if t.Bits > l.set.ELEN() && l.vector.GroupSize == 1 && t.Bits == 2*l.sew {
		panic(abandon{})
	}
	key := model.Port{Kind: model.VPort, Type: t.IR()}
	key.Operand, key.Number = l.register(l.set.Files[model.VReg], register.Args[0])
	if len(register.Args) > 1 {
		key.Field = l.position(register.Args[1], "the number of a field", 7)
		l.vector.Fields = max(l.vector.Fields, key.Field+1)
	}
	x := l.integer(indexExpr)
	switch {
	case t.Bits == 1:
		key.Layout = model.MaskBits
	case l.vector.Registers > 0:
		key.Layout = model.Whole
	case x.kind == exact && x.n.Sign() == 0 && key.Field == 0:
		key.Layout = model.First
	}
	l.checkOneType(register.Pos, key, writing)
	if key.Layout == model.First {
		return l.portPlace(register.Pos, key, t)
	}
	if x.kind == typed && x.t.Bits > l.set.XLEN {
		x = ofType(l.ux(), l.zeroResize(l.opImm(ir.OpUMin, x.v, maxElements), l.set.XLEN))
	}
	x.wrapped = nil
	index := l.coerce(x, l.ux(), indexExpr, false)
	own := l.loop != nil && index == l.loop.index
	if own && l.laneOnly {
		return l.portPlace(register.Pos, key, t)
	}
	l.gathers, l.general = l.gathers || !own, l.general || !own && writing
	key.Indexed = true
	p := l.port(key)
	return place{
		t:    t,
		read: func() ir.Value { return l.getAt(p, index) },
		latest: func() ir.Value {
			panic(register.Errorf("the bits of an element cannot be assigned to; build it in a `var`"))
		},
		write: func(v ir.Value) { l.effect(ir.Inst{Op: ir.OpSet, Aux: p.index}, v, index) },
	}
}

func (l *lowerer) noteEffect() {
	l.effects++
	l.general = l.general || l.loop == nil
}

func (l *lowerer) notePortWrite(at syntax.Pos, p *portState) {
	if l.loop != nil && (!l.laneOnly || p.Kind != model.VPort) {
		panic(at.Errorf("a loop over vector elements cannot write this; assign to a `var`, and write that after the loop"))
	}
	l.general = l.general || l.loop == nil
}

func (l *lowerer) vectorCSR(name string) ir.Value {
	return l.get(l.port(csrPort(l.set.CSRNamed(name))))
}

// elementLoop lowers `for i in active` and `for g in groups(n)`.
func (l *lowerer) elementLoop(s *syntax.Stmt) {
	e, size := s.Value, 1
	if e.Kind == syntax.Call && e.X.Text == "groups" && len(e.Args) == 1 {
		if size = l.position(e.Args[0], "the size of an element group", 16); size == 0 || size&(size-1) != 0 {
			panic(e.Args[0].Start().Errorf("the size of an element group is a power of two"))
		}
	} else if e.Kind != syntax.Name || e.Text != "active" {
		panic(e.Start().Errorf("a loop runs over a range such as 0..4, or in a vector instruction over `active` or `groups(n)`"))
	}
	l.needVector(e)
	v := l.vector
	v.GroupSize = max(v.GroupSize, size)
	l.general = l.general || l.guard != ir.None
	if l.laneOnly {
		l.loop = &elementLoop{l.frame, l.get(l.port(model.Port{Kind: model.LanePort, Type: l.ux().IR(), Operand: -1}))}
		l.iteration(s, ofType(l.ux(), l.loop.index))
		l.loop = nil
		return
	}
	shift := bits.TrailingZeros(uint(size))
	end := l.vectorCSR("vl")
	if v.Registers > 0 {
		end = l.opImm(ir.OpLShr, l.opImm(ir.OpMul, l.vectorCSR("vlenb"), v.Registers), bits.TrailingZeros(uint(l.sew/8)))
	}
	l.runLoop(s, l.opImm(ir.OpLShr, l.vectorCSR("vstart"), shift), l.opImm(ir.OpLShr, end, shift), v.Mask)
}

// rangeLoop lowers a loop whose bounds are not constants.
func (l *lowerer) rangeLoop(s *syntax.Stmt, from, to value) {
	if l.in == nil {
		panic(abandon{})
	}
	if l.vector == nil {
		panic(s.Value.Errorf("the bounds of a loop must be constants").Notef("loop to the greatest count, and put an `if` inside"))
	}
	l.general = true
	first, end := l.coerce(from, l.ux(), s.Value.X, false), l.coerce(to, l.ux(), s.Value.Y, false)
	l.runLoop(s, first, l.opImm(ir.OpUMin, end, maxElements), -1)
}

// runLoop builds a loop from first to end, over the lanes that operand mask leaves active.
func (l *lowerer) runLoop(s *syntax.Stmt, first, end ir.Value, mask int) {
	if l.loop != nil {
		panic(s.Errorf("loops over vector elements cannot nest"))
	}
	l.loops++
	guard := l.guard
	if l.guard = ir.None; guard != ir.None {
		end = l.choose(guard, end, first)
	}
	entry, header, body, exit := l.b.Block, l.f.NewBlock(), l.f.NewBlock(), l.f.NewBlock()
	l.b.Jump(header)
	l.b.MoveTo(header)
	phi := func(initial ir.Value) ir.Value {
		return l.b.Phi(header, l.f.Type(initial), []ir.Value{initial}, []ir.Block{entry})
	}
	var carried []change
	for _, v := range l.frame.variables {
		if v.slot != nil {
			l.assign(v.slot, phi(v.slot.v))
			carried = append(carried, change{v.slot, v.slot.v})
		}
	}
	index := phi(first)
	l.b.Br(l.cmp(ir.ULT, index, end), body, exit)
	l.b.MoveTo(body)

	l.loop = &elementLoop{l.frame, index}
	active := l.f.Bool(true)
	if mask >= 0 {
		bit := l.getAt(l.port(model.Port{Kind: model.VPort, Type: ir.I1, Operand: -1, Layout: model.MaskBits, Indexed: true}), index)
		active = l.op(ir.OpOr, l.operandValue(mask, declare.Unsigned(1)).v, bit)
	}
	l.branch(s.Pos, active, func() { l.iteration(s, ofType(l.ux(), index)) }, nil)
	l.loop = nil

	l.f.AddIncoming(index, l.opImm(ir.OpAdd, index, 1), l.b.Block)
	for _, c := range carried {
		l.general = l.general || c.slot.v != c.v
		l.f.AddIncoming(c.v, c.slot.v, l.b.Block)
		l.assign(c.slot, c.v)
	}
	l.b.Jump(header)
	l.b.MoveTo(exit)
	l.guard = guard
}

// noteUnitStride recognises a lane that only moves its element to or from base + lane * size.
func (l *lowerer) noteUnitStride() {
	f := l.f
	if !l.laneOnly || l.effects != 1 || len(f.Blocks) != 1 || l.vector.Fields != 1 {
		return
	}
	reads := func(v ir.Value, kind model.PortKind) bool {
		return f.Op(v) == ir.OpGet && l.ports[f.Inst(v).Aux].Kind == kind && len(f.Args(v)) == 0 && l.ports[f.Inst(v).Aux].Layout != model.First
	}
	contiguous := func(pointer ir.Value, t ir.Type) bool {
		sum := f.Arg(pointer, 0)
		if f.Type(pointer).Space() != 0 || f.Op(sum) != ir.OpAdd || !reads(f.Arg(sum, 0), model.XPort) {
			return false
		}
		offset := f.Arg(sum, 1)
		if t.Bits() == 8 {
			return reads(offset, model.LanePort)
		}
		return f.Op(offset) == ir.OpMul && reads(f.Arg(offset, 0), model.LanePort) && f.IsConst(f.Arg(offset, 1), int64(t.Bits()/8))
	}
	last := f.Inst(f.Terminator(ir.Entry)).Prev
	alone := f.Op(f.Inst(last).Prev) != ir.OpSet
	switch f.Op(last) {
	case ir.OpSet:
		load := f.Arg(last, 0)
		l.unitStride = alone && f.Op(load) == ir.OpLoad && contiguous(f.Arg(load, 0), f.Type(load))
	case ir.OpStore:
		l.unitStride = reads(f.Arg(last, 1), model.VPort) && contiguous(f.Arg(last, 0), f.Type(f.Arg(last, 1)))
	}
}
