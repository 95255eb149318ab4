package llvm

import (
	"math"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

func (p *parser) vectorOperand() ir.Value {
	at := p.pos
	v := p.operand()
	if !p.f.Type(v).IsVector() {
		p.failAt(at, "expected a vector, found %s", p.f.Type(v))
	}
	return v
}

func (p *parser) laneAccess(op ir.Op) ir.Value {
	vector := p.vectorOperand()
	t := p.f.Type(vector)
	p.expect(',')
	if op == ir.OpExtractLane {
		return p.b.Op(op, t.Elem(), vector, p.operand())
	}
	lane := p.operandOf(t.Elem())
	p.expect(',')
	return p.b.Op(op, t, vector, lane, p.operand())
}

func (p *parser) shuffle() ir.Value {
	x := p.vectorOperand()
	t := p.f.Type(x)
	p.expect(',')
	y := p.operandOf(t)
	p.expect(',')
	if p.peek() != '<' {
		return p.b.Shuffle(x, y, p.namedMask(t))
	}
	at := p.pos
	maskType := p.typ()
	isMask := maskType.IsVector() && maskType.Elem() == ir.I32
	if !isMask || maskType.IsScalable() && !t.IsScalable() {
		p.failAt(at, "a mask of type %s cannot shuffle %s", maskType, t)
	}
	if !t.IsScalable() {
		return p.b.Shuffle(x, y, p.listMask(p.value(maskType), t, at))
	}
	result := t.WithLanes(maskType.Lanes())
	if maskType.IsScalable() && p.peek() != '<' {
		switch mask := p.value(maskType); {
		case p.f.Op(mask) == ir.OpUndef:
			return p.f.Undef(result)
		case p.f.IsConst(mask, 0):
			return p.splat(result, p.firstLane(x))
		}
	}
	panic(p.errorAt(at, "a list cannot be the mask of a scalable vector, whose length is not known").
		Notef("use zeroinitializer for a splat, or a name: %s", strings.Join(maskNames(), ", ")))
}

func (p *parser) firstLane(vector ir.Value) ir.Value {
	if p.f.Op(vector) == ir.OpInsertLane && p.f.IsConst(p.f.Arg(vector, 2), 0) {
		return p.f.Arg(vector, 1)
	}
	return p.b.Op(ir.OpExtractLane, p.f.Type(vector).Elem(), vector, p.f.Const(ir.I32, 0))
}

func (p *parser) listMask(mask ir.Value, t ir.Type, at int) ir.Mask {
	list := make([]int32, p.f.Type(mask).Lanes())
	for i := range list {
		lane := mask
		if p.f.Op(mask) == ir.OpBuild {
			lane = p.f.Arg(mask, i)
		}
		switch in := p.f.Inst(lane); {
		case in.Op == ir.OpUndef:
			list[i] = -1
		case in.Op != ir.OpConst:
			p.failAt(at, "a shuffle mask must be a constant")
		case in.Aux < 0 || in.Aux >= int64(2*t.Lanes()):
			p.failAt(at, "the mask asks for lane %d, but the operands have %d in all", in.Aux, 2*t.Lanes())
		default:
			list[i] = int32(in.Aux)
		}
	}
	return ir.Mask{List: list}
}

func maskNames() (names []string) {
	for name := ir.MaskSplat; name < ir.NumMaskNames; name++ {
		names = append(names, name.String())
	}
	return names
}

// namedMask reads Rivet's addition to the syntax: a name in place of a mask.
func (p *parser) namedMask(t ir.Type) ir.Mask {
	at, names := p.pos, maskNames()
	index := p.acceptOneOf(names)
	if index < 0 {
		if p.peekWord() == "" {
			panic(p.unexpected("a shuffle mask"))
		}
		d := p.errorAt(at, "no shuffle is named %s", p.peekWord())
		if near := diag.Nearest(p.peekWord(), slices.Values(names)); near != "" {
			d.Notef("did you mean %s?", near)
		}
		panic(d.Notef("the names are %s", strings.Join(names, ", ")))
	}
	mask, lanes := ir.Mask{Name: ir.MaskSplat + ir.MaskName(index)}, t.Lanes()
	switch mask.Name {
	case ir.MaskExt:
		mask.K = p.extOffset()
		// A scalable vector is longer than its type says, so only running can show an offset to be too large.
		if !t.IsScalable() && (int(mask.K) > lanes || int(mask.K) < -lanes) {
			p.failAt(at, "ext(%d) reaches outside a vector of %d lanes", mask.K, lanes)
		}
	case ir.MaskSplitLow, ir.MaskSplitHigh:
		if lanes%2 != 0 {
			p.failAt(at, "%s cannot halve %s, whose length is odd", mask.Name, t)
		}
	case ir.MaskTrnEven, ir.MaskTrnOdd:
		if lanes%2 != 0 && !t.IsScalable() {
			p.failAt(at, "%s takes lanes in pairs, but the length of %s is odd", mask.Name, t)
		}
	case ir.MaskConcat:
		if 2*lanes > ir.MaxLanes {
			p.failAt(at, "the result would have more lanes than the limit of %d", ir.MaxLanes)
		}
	}
	return mask
}

func (p *parser) extOffset() int32 {
	p.expect('(')
	sign := int64(1)
	if p.accept('-') {
		sign = -1
	}
	k := sign * p.count("a number of lanes", math.MaxUint16)
	p.expect(')')
	return int32(k)
}
