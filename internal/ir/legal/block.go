package legal

import "rivet/internal/ir"

// maxInlineStores is how many stores may stand for a call of memcpy, memmove or memset.
const maxInlineStores = 8

// blockOperation rewrites an OpMemCopy, an OpMemMove, or an OpMemSet, for which from is the byte.
func (l *Legalizer) blockOperation(in ir.Inst, to, from, size ir.Value) {
	neverCall := in.Sub == ir.NeverCall
	in.Sub = 0
	if bytes, ok := l.f.ConstValue(size); ok && bytes >= 0 && l.inlineBlock(in, to, from, bytes) {
		return
	}
	switch {
	case neverCall || l.isFar(l.typeOf(to)) || l.isFar(l.typeOf(from)):
		l.farBlock(in, to, from, size)
	case in.Op == ir.OpMemSet:
		l.libcall(ir.Void, "memset", in.Flags&ir.Tail, to, from, l.zext(l.word, size))
	case in.Op == ir.OpMemCopy:
		l.libcall(ir.Void, "memcpy", in.Flags&ir.Tail, to, from, l.zext(l.word, size))
	default:
		l.libcall(ir.Void, "memmove", in.Flags&ir.Tail, to, from, l.zext(l.word, size))
	}
}

func (l *Legalizer) inlineBlock(in ir.Inst, to, from ir.Value, size int64) bool {
	limit, given := maxInlineStores, in.Align
	if l.target.Size {
		limit /= 2
	}
	if size > int64(limit*l.word.Bits()/8) {
		return false
	}
	if in.Align = l.knownAlign(to, given); in.Op != ir.OpMemSet && l.constantData(in, from, size) == nil {
		in.Align = min(in.Align, l.knownAlign(from, given))
	}
	var starts [maxInlineStores + 1]int64
	count := 0
	for ; starts[count] < size; count++ {
		if count == limit {
			return false
		}
		starts[count+1] = starts[count] + l.pieceBytes(to, in.Align, size-starts[count])
	}
	in.Flags &= ir.Volatile
	var values [maxInlineStores]ir.Value
	stored := 0
	for i := range count {
		values[i] = l.blockElement(in, ir.Int(8*int(starts[i+1]-starts[i])), from, l.f.Const(l.word, starts[i]))
		// A move loads all before it stores. A copy goes in pairs, so that no store waits for its load.
		if i == count-1 || in.Op != ir.OpMemMove && i%2 == 1 && i != count-2 {
			for ; stored <= i; stored++ {
				l.storePart(in, to, starts[stored], values[stored])
			}
		}
	}
	return true
}

// blockElement returns the value of type t that a block operation stores at an offset.
func (l *Legalizer) blockElement(in ir.Inst, t ir.Type, from, offset ir.Value) ir.Value {
	at, fixed := l.f.ConstValue(offset)
	switch {
	case in.Op == ir.OpMemSet && t == ir.I8:
		return from
	case in.Op == ir.OpMemSet:
		return l.zext(t, l.repeatByte(l.zext(l.word, from)))
	case !fixed:
		return l.loadPart(in, t, l.advance(from, offset), 0)
	}
	size := ir.StoreSize(t)
	if data := l.constantData(in, from, at+size); data != nil {
		var value int64
		for i, b := range data[at:] {
			value |= int64(b) << (8 * i)
		}
		return l.f.Const(t, value)
	}
	return l.loadPart(in, t, from, at)
}

// constantData returns the bytes that a pointer leads to, if they are known and loading them would
// take narrow accesses, as with the text of a string.
func (l *Legalizer) constantData(access ir.Inst, pointer ir.Value, size int64) []byte {
	in := l.f.Inst(pointer)
	if in.Op != ir.OpGlobal || access.Has(ir.Volatile) {
		return nil
	}
	sym, offset := in.Symbol()
	g := l.f.Module.Global(sym)
	if !g.Constant || !g.Linkage.IsLocal() || g.Align > 1 || len(g.Relocs) > 0 || offset < 0 || offset+size > int64(len(g.Data)) {
		return nil
	}
	return g.Data[offset : offset+size]
}
