package rvv

import "rivet/internal/ir"

// progression says that lane i of a vector is first + i*step. Both are scalars, or None if it is not so.
type progression struct{ first, step ir.Value }

// placeOf finds the cheapest way to reach what a vector of pointers points to.
func (r *Lowerer) placeOf(pointers ir.Value, t ir.Type) place {
	f := r.f
	if p := r.progressionOf(pointers, 0); p.first != ir.None {
		if f.IsConst(p.step, int64(storedBytes(t))) {
			return place{base: p.first}
		}
		return place{base: p.first, stride: p.step}
	}
	at := place{base: f.Const(r.pointer(), 0), offsets: pointers}
	added := r.number(0)
	for f.Op(pointers) == ir.OpPtrAdd {
		base, offsets := f.Arg(pointers, 0), f.Arg(pointers, 1)
		if scalar := r.splatted(base); scalar != ir.None {
			return place{base: r.advance(scalar, added), offsets: r.narrowOffsets(offsets)}
		}
		if r.splatted(offsets) == ir.None {
			break
		}
		pointers, added = base, r.binary(ir.OpAdd, added, r.splatted(offsets))
		at = place{base: added, offsets: pointers}
	}
	return at
}

// narrowOffsets returns the same unsigned offsets in smaller elements, where that is plain to see.
func (r *Lowerer) narrowOffsets(offsets ir.Value) ir.Value {
	f, extended, shift := r.f, offsets, int64(0)
	if f.Op(offsets) == ir.OpShl && f.Op(f.Arg(offsets, 1)) == ir.OpConst {
		extended, shift = f.Arg(offsets, 0), f.Inst(f.Arg(offsets, 1)).Aux
	}
	if f.Op(extended) != ir.OpZExt || shift < 0 || shift > 32 {
		return offsets
	}
	narrow, t := f.Arg(extended, 0), r.typeOf(offsets)
	width := max(ir.NextPowerOfTwo(r.typeOf(narrow).Bits()+int(shift)), 8)
	if width >= t.Bits() || !r.hasLanes(r.typeOf(narrow)) {
		return offsets
	}
	return r.imm(ir.OpShl, r.resize(t.WithElem(ir.Int(width)), narrow, false), int(shift))
}

// maxProgressionDepth bounds the search through the arithmetic of an address.
const maxProgressionDepth = 12

// progressionOf computes, beside each operation that it passes, that operation on scalars.
func (r *Lowerer) progressionOf(v ir.Value, depth int) progression {
	f, t := r.f, r.typeOf(v).Elem()
	if scalar := r.splatted(v); scalar != ir.None {
		return progression{scalar, f.Const(t.AsInt(), 0)}
	}
	switch known, ok := r.linear[v]; {
	case ok:
		return known
	case f.Op(v) == ir.OpStepVector:
		return progression{f.Const(t, 0), f.Const(t, 1)}
	case f.Op(v) == ir.OpBuild:
		return r.constantProgression(f.Args(v))
	case depth > maxProgressionDepth || f.Inst(v).Block == ir.NoBlock:
		return progression{}
	}
	here := r.b
	r.linear[v] = progression{} // ends cycles
	p := r.followProgression(v, depth+1)
	r.b, r.linear[v] = here, p
	return p
}

func (r *Lowerer) constantProgression(lanes []ir.Value) progression {
	f := r.f
	first, step := f.Inst(lanes[0]).Aux, f.Inst(lanes[len(lanes)-1]).Aux
	if len(lanes) > 1 {
		step = f.Inst(lanes[1]).Aux - first
	}
	for i, lane := range lanes {
		if !f.IsConst(lane, first+int64(i)*step) || !r.typeOf(lane).IsInt() {
			return progression{}
		}
	}
	return progression{lanes[0], f.Const(r.typeOf(lanes[0]), step)}
}

func (r *Lowerer) followProgression(v ir.Value, depth int) progression {
	f, op := r.f, r.f.Op(v)
	switch {
	case op == ir.OpPhi:
		return r.inductionProgression(v, depth)
	case op == ir.OpOr && f.Inst(v).Has(ir.Disjoint):
		op = ir.OpAdd
	case op != ir.OpAdd && op != ir.OpPtrAdd && op != ir.OpSub && op != ir.OpMul && op != ir.OpShl:
		return progression{}
	}
	x, y := r.progressionOf(f.Arg(v, 0), depth), r.progressionOf(f.Arg(v, 1), depth)
	if op == ir.OpMul && f.IsConst(x.step, 0) {
		x, y = y, x
	}
	r.b = f.Before(v)
	switch {
	case x.first == ir.None || y.first == ir.None:
	case op == ir.OpSub:
		return progression{r.binary(op, x.first, y.first), r.binary(op, x.step, y.step)}
	case op == ir.OpAdd || op == ir.OpPtrAdd:
		return progression{r.binary(op, x.first, y.first), r.binary(ir.OpAdd, x.step, y.step)}
	case f.IsConst(y.step, 0):
		return progression{r.binary(op, x.first, y.first), r.binary(op, x.step, y.first)}
	}
	return progression{}
}

// inductionProgression follows a vector that a loop adds the same to in every lane.
func (r *Lowerer) inductionProgression(phi ir.Value, depth int) progression {
	f := r.f
	if f.Inst(phi).NumArgs() != 2 {
		return progression{}
	}
	for back := range 2 {
		next := f.Arg(phi, back)
		if op := f.Op(next); op != ir.OpAdd && op != ir.OpPtrAdd || f.Arg(next, 0) != phi || r.splatted(f.Arg(next, 1)) == ir.None {
			continue
		}
		start := r.progressionOf(f.Arg(phi, 1-back), depth)
		if start.first == ir.None {
			break
		}
		r.b = f.Before(next)
		first := r.b.Phi(f.Inst(phi).Block, r.typeOf(start.first), []ir.Value{start.first, start.first}, f.Incoming(phi))
		advanced := r.binary(f.Op(next), first, r.splatted(f.Arg(next, 1)))
		f.Args(first)[back] = advanced
		return progression{first, start.step}
	}
	return progression{}
}
