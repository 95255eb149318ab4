package llvm

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// initializer reads a constant of type t into the data of g, at an offset that lies past all data so far.
func (p *parser) initializer(g *ir.Global, t ir.Type, offset int64) {
	at := p.pos
	switch {
	case p.acceptWord("zeroinitializer"), p.acceptWord("undef"), p.acceptWord("poison"):
	case t.IsAggregate() && p.peek() == 'c':
		p.putBytes(g, offset, p.byteString(t), at)
	case t.IsAggregate():
		p.members(t, func(i int, member ir.Type) { p.initializer(g, member, offset+t.Aggregate().Offset(i)) })
	default:
		p.resetScratch()
		if v := p.value(t); t.IsVector() {
			p.putVector(g, v, offset, at)
		} else {
			p.putScalar(g, v, offset, at)
		}
	}
}

// resetScratch keeps the function through which the constants of initialisers pass from growing.
func (p *parser) resetScratch() {
	if len(p.f.Insts) > 12 {
		p.f.Reset(p.module, ir.NoSym)
	}
}

func (p *parser) putBytes(g *ir.Global, offset int64, data []byte, at int) {
	for len(data) > 0 && data[len(data)-1] == 0 {
		data = data[:len(data)-1]
	}
	if len(data) == 0 {
		return
	}
	if offset+int64(len(data)) > MaxInitializer {
		p.failAt(at, "the initialiser of @%s is larger than the limit of 1 GiB", g.Name)
	}
	g.Data = append(g.Data, make([]byte, int(offset)-len(g.Data))...)
	g.Data = append(g.Data, data...)
}

// literalBits returns the bits of a scalar or of each lane, if v is a plain number.
func (p *parser) literalBits(v ir.Value) (bitvec.Vec, bool) {
	in := p.f.Inst(v)
	switch in.Op {
	case ir.OpConst, ir.OpUndef:
		return bitvec.FromInt(in.Type.Bits(), in.Aux), true
	case ir.OpWideConst:
		return bitvec.FromBig(in.Type.Bits(), p.f.BigValue(v)), true
	}
	return bitvec.Vec{}, false
}

func (p *parser) putScalar(g *ir.Global, v ir.Value, offset int64, at int) {
	bits, ok := p.literalBits(v)
	if !ok {
		reloc, width := p.mustEvaluate(v, at), p.f.Type(v).Bits()
		if reloc.Sym != ir.NoSym {
			if width != 8 && width != 16 && width != 32 && width != 64 {
				p.failAt(at, "an address cannot be stored in %d bits", width)
			}
			reloc.Offset, reloc.Size = offset, uint8(width/8)
			g.Relocs = append(g.Relocs, reloc)
			return
		}
		bits = bitvec.FromInt(width, reloc.Addend)
	}
	p.bytes = bits.AppendBytes(p.bytes[:0])
	p.putBytes(g, offset, p.bytes, at)
}

func (p *parser) putVector(g *ir.Global, v ir.Value, offset int64, at int) {
	t := p.f.Type(v)
	if op := p.f.Op(v); op != ir.OpBuild && !op.IsConstant() {
		p.failAt(at, "this vector expression cannot initialise a variable")
	}
	var packed []byte // lanes that are not whole bytes
	for i := range t.Lanes() {
		lane := v
		if p.f.Op(v) == ir.OpBuild {
			lane = p.f.Arg(v, i)
		}
		if t.Bits()%8 == 0 {
			p.putScalar(g, lane, offset+int64(i*t.Bits()/8), at)
			continue
		}
		bits, ok := p.literalBits(lane)
		if !ok {
			p.failAt(at, "an address cannot be stored in %d bits", t.Bits())
		}
		for j := range t.Bits() {
			place := i*t.Bits() + j
			if place%8 == 0 {
				packed = append(packed, 0)
			}
			if bits.Bit(j) {
				packed[place/8] |= 1 << (place % 8)
			}
		}
	}
	p.putBytes(g, offset, packed, at)
}

// linkTimeValue reads a scalar constant as a symbol, less a symbol, plus a number.
func (p *parser) linkTimeValue(t ir.Type) ir.Reloc {
	at := p.pos
	return p.mustEvaluate(p.value(t), at)
}

func (p *parser) mustEvaluate(v ir.Value, at int) ir.Reloc {
	reloc, ok := p.evaluate(v)
	if !ok || reloc.Sym == ir.NoSym && reloc.Minus != ir.NoSym {
		p.failAt(at, "the linker cannot compute this constant: it takes an address, less another, plus a number")
	}
	return reloc
}

// evaluate folds the instructions that a constant expression was parsed into.
func (p *parser) evaluate(v ir.Value) (r ir.Reloc, ok bool) {
	in, args := p.f.Inst(v), p.f.Args(v)
	if in.Type.IsVector() || in.Type.IsAggregate() {
		return r, false
	}
	switch in.Op {
	case ir.OpConst, ir.OpUndef:
		return ir.Reloc{Addend: in.Aux}, true
	case ir.OpGlobal:
		r.Sym, r.Addend = in.Symbol()
		return r, true
	case ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast, ir.OpBitcast, ir.OpTrunc:
		r, ok = p.evaluate(args[0])
		if from := p.f.Type(args[0]).Bits(); r.Sym == ir.NoSym && from < in.Type.Bits() {
			r.Addend, ok = int64(ir.ZeroExtend(r.Addend, min(from, 64))), ok && (from < 64 || r.Addend >= 0)
		}
		return r, ok
	case ir.OpAdd, ir.OpPtrAdd, ir.OpSub:
		x, okX := p.evaluate(args[0])
		y, okY := p.evaluate(args[1])
		if in.Op == ir.OpSub {
			y = ir.Reloc{Sym: y.Minus, Minus: y.Sym, Addend: -y.Addend}
		}
		if x.Sym == y.Minus {
			x.Sym, y.Minus = ir.NoSym, ir.NoSym
		}
		// A relocation has room for one symbol of each sign.
		addsTwo := x.Sym != ir.NoSym && y.Sym != ir.NoSym
		subtractsTwo := x.Minus != ir.NoSym && y.Minus != ir.NoSym
		if addsTwo || subtractsTwo {
			return r, false
		}
		return ir.Reloc{Sym: x.Sym | y.Sym, Minus: x.Minus | y.Minus, Addend: x.Addend + y.Addend}, okX && okY && in.Type.Bits() <= 64
	}
	return r, false
}
