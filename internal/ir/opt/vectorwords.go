package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

const (
	// longestVectorTrial bounds the values of a function that PackVectors matches twice more.
	longestVectorTrial = 10 * longestTrial
	mostVectorWords    = 16
)

// PackVectors has vectors of narrow lanes loaded and stored as whole words, if that uncovers instructions and saves
// cycles. It is for a machine without a vector unit, which would otherwise access each lane by itself.
func (l *Lanes) PackVectors(f *ir.Func, machine *Machine) {
	l.machine = machine
	var accesses []ir.Value
	if !slices.ContainsFunc(f.Insts, func(in ir.Inst) bool { return in.Type.IsVector() }) {
		return
	}
	for v, in := range f.Insts {
		if in.Block != ir.NoBlock && l.isVectorOfWords(f, ir.Value(v)) {
			accesses = append(accesses, ir.Value(v))
		}
	}
	if len(accesses) == 0 || len(f.Insts) > longestVectorTrial {
		return
	}
	try := func(accesses []ir.Value) outcome {
		l.scratch.CopyFrom(f)
		l.accessByWords(&l.scratch, accesses)
		return l.matchScratch()
	}
	if plain, packed := try(nil), try(accesses); packed.cycles < plain.cycles && len(packed.instructions) > 0 {
		l.accessByWords(f, accesses)
	}
}

// isVectorOfWords reports whether v loads or stores narrow lanes that fill words, at an address that suits words.
func (l *Lanes) isVectorOfWords(f *ir.Func, v ir.Value) bool {
	if !isPlainAccess(f, v) {
		return false
	}
	t := accessedVector(f, v)
	if !t.IsVector() || t.IsScalable() || t.Kind() != ir.KindInt || t.Bits()%8 != 0 {
		return false
	}
	word := l.wordOf(t).Bits()
	fills := word%32 == 0 && word > t.Bits() && word%t.Bits() == 0 && t.TotalBits()%word == 0
	return fills && t.TotalBits() <= mostVectorWords*word && (l.machine.Misaligned || 8<<f.Inst(v).Align >= word)
}

func (l *Lanes) wordOf(vector ir.Type) ir.Type {
	return ir.Int(min(vector.TotalBits(), l.machine.RegisterBits))
}

func accessedVector(f *ir.Func, access ir.Value) ir.Type {
	if f.Op(access) == ir.OpStore {
		return f.Type(f.Arg(access, 1))
	}
	return f.Type(access)
}

func (l *Lanes) accessByWords(f *ir.Func, accesses []ir.Value) {
	for _, v := range accesses {
		b, vector, stores := f.Before(v), accessedVector(f, v), f.Op(v) == ir.OpStore
		word := l.wordOf(vector)
		align := min(f.Inst(v).Align, uint8(bits.TrailingZeros(uint(word.Bits()/8))))
		part := vector.WithLanes(word.Bits() / vector.Bits())
		lane := func(of ir.Value, i int) ir.Value {
			return b.Op(ir.OpExtractLane, vector.Elem(), of, f.Const(ir.I32, int64(i)))
		}
		var lanes []ir.Value
		for first := 0; first < vector.Lanes(); first += part.Lanes() {
			address := b.Offset(f.Arg(v, 0), int64(first*vector.Bits()/8))
			if stores {
				for i := range part.Lanes() {
					lanes = append(lanes, lane(f.Arg(v, 1), first+i))
				}
				b.Store(address, b.Op(ir.OpBitcast, word, b.Op(ir.OpBuild, part, lanes[first:]...)), align)
				continue
			}
			loaded := b.Op(ir.OpBitcast, part, b.Load(word, address, align))
			for i := range part.Lanes() {
				lanes = append(lanes, lane(loaded, i))
			}
		}
		if stores {
			f.Remove(v)
		} else {
			f.Replace(v, b.Op(ir.OpBuild, vector, lanes...))
		}
	}
}
