package mc

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"math/bits"
	"slices"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

type fixupKind uint8

const (
	dataFixup     fixupKind = iota // size bytes of data
	relocFixup                     // a relocation, as given
	operandFixup                   // an immediate that must turn out constant
	modifierFixup                  // an immediate under %hi or the like
	callFixup                      // an auipc and a jalr
)

// fixup is a patch to fixed bytes, made by Finish or left to the linker.
type fixup struct {
	at      position
	value   Value
	instr   *isa.Instr
	origin  Origin
	reloc   obj.RelocType
	kind    fixupKind
	size    uint8
	operand uint8
	relax   bool
}

// placedReloc is what a .reloc directive asks for.
type placedReloc struct {
	place, value Value
	reloc        obj.RelocType
	origin       Origin
}

// evaluate reduces a value as far as is safe, whatever the linker does.
func (w *sectionWriter) evaluate(v Value, origin Origin) (Value, bool) {
	v, err := w.unit.evaluate(v, afterLinking, 0)
	switch {
	case err == errNotConstant:
		w.unit.problem(origin, "%v (under .option relax the distance across a call is known only to the linker)", err)
	case err != nil:
		w.unit.problem(origin, "%v", err)
	}
	return v, err == nil
}

// reloc returns a relocation against v, which subtracts no symbol.
func (w *sectionWriter) reloc(at int64, reloc obj.RelocType, v Value, origin Origin) obj.Reloc {
	r := obj.Reloc{Offset: uint64(at), Type: reloc, Symbol: w.symbolIndex(v.Add, origin), Addend: v.Const}
	switch reloc {
	case obj.RelocTPRelHi20, obj.RelocTPRelLo12I, obj.RelocTPRelLo12S, obj.RelocTPRelAdd,
		obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20, obj.RelocTLSDescHi20:
		if r.Symbol != 0 {
			w.file.Symbols[r.Symbol].Type = elf.STT_TLS
		}
	}
	return r
}

func (w *sectionWriter) addDifference(at int64, add, sub obj.RelocType, v Value, origin Origin) {
	w.relocs = append(w.relocs,
		w.reloc(at, add, Value{Add: v.Add, Const: v.Const}, origin), w.reloc(at, sub, Address(v.Sub), origin))
}

// patch replaces size bytes of the section by what change makes of them.
func (w *sectionWriter) patch(at int64, size int, change func(uint64) uint64) {
	var word [8]byte
	copy(word[:size], w.data[at:])
	binary.LittleEndian.PutUint64(word[:], change(binary.LittleEndian.Uint64(word[:])))
	copy(w.data[at:], word[:size])
}

func (w *sectionWriter) writeFixup(f *fixup) {
	v, ok := w.evaluate(f.value, f.origin)
	at := w.stream.address(f.at)
	switch {
	case !ok:
	case f.kind == dataFixup:
		w.writeData(f, at, v)
	case f.kind == operandFixup:
		w.writeOperand(f, at, v)
	case v.Sub != 0:
		w.unit.problem(f.origin, "the address must be a symbol plus a constant")
	case f.kind == relocFixup || !w.resolve(f, at, v):
		if f.kind == modifierFixup {
			if rule := f.instr.RuleOn(int(f.operand)); rule != nil {
				w.unit.problem(f.origin, "%s requires %s, which cannot be checked for an address that the linker fills in", f.instr.Mnemonic, rule.Text)
			}
		}
		w.relocs = append(w.relocs, w.reloc(at, f.reloc, v, f.origin))
		if f.relax {
			w.relocs = append(w.relocs, obj.Reloc{Offset: uint64(at), Type: obj.RelocRelax})
		}
	}
}

func (w *sectionWriter) writeData(f *fixup, at int64, v Value) {
	size := int(f.size)
	from := &w.unit.symbols[v.Sub]
	// A distance from nearby to another section needs one relocation, not a pair, if the linker cannot move its start from here.
	isPCRelative := func() bool {
		startsHere := from.stream == w.stream && w.stream.rigid(from.at, f.at)
		return startsHere && w.unit.symbols[v.Add].stream != w.stream
	}
	switch {
	case v.IsConst() && fitsData(v.Const, size):
		w.patch(at, size, func(uint64) uint64 { return uint64(v.Const) })
	case v.IsConst():
		w.unit.problem(f.origin, "%d does not fit in %d bits", v.Const, 8*size)
	case v.Add == 0:
		w.unit.problem(f.origin, "the address of %s cannot be negated", w.unit.describe(v.Sub))
	case v.Sub != 0 && size == 4 && isPCRelative():
		v = Value{Add: v.Add, Const: v.Const + at - w.stream.address(from.at)}
		w.relocs = append(w.relocs, w.reloc(at, obj.Reloc32PCRel, v, f.origin))
	case v.Sub != 0:
		log := obj.RelocType(bits.TrailingZeros(uint(size)))
		w.addDifference(at, obj.RelocAdd8+log, obj.RelocSub8+log, v, f.origin)
	case size == 4:
		w.relocs = append(w.relocs, w.reloc(at, obj.Reloc32, v, f.origin))
	case size == 8:
		w.relocs = append(w.relocs, w.reloc(at, obj.Reloc64, v, f.origin))
	default:
		w.unit.problem(f.origin, "the address of %s needs 4 or 8 bytes", w.unit.describe(v.Add))
	}
}

func (w *sectionWriter) writeOperand(f *fixup, at int64, v Value) {
	in, o := f.instr, f.instr.Operands[f.operand]
	switch {
	case v.Sub == 0 && v.Add != 0 && !w.unit.Defined(v.Add):
		w.unit.problem(f.origin, "%s is not defined, and the %s of %s must be a constant; an address needs %%hi, %%lo or la",
			w.unit.describe(v.Add), o.Name, in.Mnemonic)
	case !v.IsConst() && w.unit.cancel(v, inObject).IsConst():
		w.unit.problem(f.origin, "the %s of %s must be a constant, but the linker may change this distance; put the code under .option norelax",
			o.Name, in.Mnemonic)
	case !v.IsConst():
		w.unit.problem(f.origin, "the %s of %s must be a constant; an address needs %%hi, %%lo or la", o.Name, in.Mnemonic)
	case !o.Fits(v.Const):
		w.unit.problem(f.origin, "%d is out of range: the %s of %s must be %s", v.Const, o.Name, in.Mnemonic, o.Range())
	default:
		w.setOperand(f, at, v.Const)
	}
}

func (w *sectionWriter) setOperand(f *fixup, at, value int64) {
	w.patch(at, f.instr.Length, func(word uint64) uint64 {
		word = withOperand(f.instr, word, int(f.operand), value)
		values := f.instr.Extract(word)
		if rule := f.instr.Broken(&values); rule != nil {
			w.unit.problem(f.origin, "%s requires %s", f.instr.Mnemonic, rule.Text)
		}
		return word
	})
}

// resolve fills in a call or a part of an address if the linker has no say in it.
func (w *sectionWriter) resolve(f *fixup, at int64, v Value) bool {
	s := w.stream
	n, known := v.Const, v.IsConst()
	switch f.reloc {
	case obj.RelocHi20, obj.RelocLo12I, obj.RelocLo12S:
	case obj.RelocCallPLT, obj.RelocPCRelHi20:
		n, known = w.fixedDistance(f, v)
	case obj.RelocPCRelLo12I, obj.RelocPCRelLo12S:
		label := &w.unit.symbols[v.Add]
		high := label.stream.highPartAt(label.at)
		if high == nil {
			w.unit.problem(f.origin, "%%pcrel_lo must name the label of an auipc with %%pcrel_hi, %%got_pcrel_hi or a %%tls_ modifier")
			return true
		}
		if known = false; high.reloc == obj.RelocPCRelHi20 && label.stream == s {
			target, _ := w.unit.evaluate(high.value, afterLinking, 0)
			n, known = w.fixedDistance(high, target)
		}
		if known && High20(n+v.Const) != High20(n) {
			w.unit.problem(f.origin, "%%pcrel_lo cannot add %d here, since the sum needs another %%pcrel_hi", v.Const)
		}
		n += v.Const
	default:
		return false
	}
	switch {
	case !known:
		return false
	case f.kind == callFixup:
		w.patch(at, 8, func(pair uint64) uint64 { return pair | uint64(High20(n))<<12 | uint64(Low12(n))<<52 })
		return true
	case f.reloc == obj.RelocHi20 || f.reloc == obj.RelocPCRelHi20:
		n = High20(n)
	}
	w.setOperand(f, at, n)
	return true
}

// fixedDistance returns the distance from a fixup to v, if that is final.
func (w *sectionWriter) fixedDistance(f *fixup, v Value) (int64, bool) {
	s := w.stream
	target := s.localTarget(v)
	if f.relax || target == nil || target.Bind != elf.STB_LOCAL || target.Type == elf.STT_GNU_IFUNC || !s.rigid(f.at, target.at) {
		return 0, false
	}
	distance := s.address(target.at) + v.Const - s.address(f.at)
	return distance, distance+0x800 == int64(int32(distance+0x800))
}

// highPartAt returns the fixup of the auipc at a position, or nil. The stream may be nil.
func (s *Stream) highPartAt(p position) *fixup {
	if s == nil {
		return nil
	}
	low, _ := slices.BinarySearchFunc(s.fixups, p.offset, func(f *fixup, offset int64) int { return cmp.Compare(f.at.offset, offset) })
	for ; low < len(s.fixups) && s.fixups[low].at.offset == p.offset; low++ {
		switch f := s.fixups[low]; f.reloc {
		case obj.RelocPCRelHi20, obj.RelocGOTHi20, obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20:
			return f
		}
	}
	return nil
}

func (w *sectionWriter) writePlaced(r *placedReloc) {
	place, ok := w.evaluate(r.place, r.origin)
	v, alsoOK := w.evaluate(r.value, r.origin)
	if label := &w.unit.symbols[place.Add]; label.stream == w.stream {
		place = Value{Sub: place.Sub, Const: place.Const + w.stream.address(label.at)}
	}
	switch {
	case !ok || !alsoOK:
	case !place.IsConst() || place.Const < 0 || place.Const > int64(len(w.data)):
		w.unit.problem(r.origin, "the place of a relocation must lie in the current section")
	case v.Sub != 0:
		w.unit.problem(r.origin, "the address must be a symbol plus a constant")
	default:
		w.relocs = append(w.relocs, w.reloc(place.Const, r.reloc, v, r.origin))
	}
}
