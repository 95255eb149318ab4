package mc

import (
	"debug/elf"
	"slices"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

type fragmentKind uint8

const (
	branchFragment      fragmentKind = iota // value is the target
	alignFragment                           // value is the alignment, limit the most padding, word the fill
	nopFragment                             // the same, with nops
	linkerAlignFragment                     // the most nops that could be needed, for the linker to cut down
	ulebFragment
	slebFragment
	repeatFragment // value is the count, limit the size of the pattern in word
	orgFragment    // value is the place, which limit holds as last evaluated
)

// fragment is a piece of a stream whose size depends on the layout.
type fragment struct {
	at          position
	value       Value
	size, limit int64
	word        uint64
	origin      Origin
	kind        fragmentKind

	// Branches.
	reach        reach
	shortWord    uint16
	instr, short *isa.Instr
	opposite     *isa.Instr // under invertedFar
	encoder      *Encoder
}

const (
	// exactRounds is how long branches are grown only as needed. One branch's growth can push the
	// next out of range, which would take a round for each, so then all doubtful ones grow at once.
	exactRounds = 10
	maxRounds   = 60
)

// layOut gives every fragment its final size.
func (u *Unit) layOut() {
	for round := 0; ; round++ {
		for _, s := range u.sections {
			if round == exactRounds {
				s.growDoubtfulBranches()
			}
			s.place()
		}
		u.epoch++
		var changed *fragment
		for _, s := range u.sections {
			for _, f := range s.fragments {
				if s.resize(f) {
					changed = f
				}
			}
		}
		if changed == nil {
			return
		}
		if round == maxRounds {
			u.problem(changed.origin, "the size of this depends on itself")
			return
		}
	}
}

// shortestInstr returns the size of the shortest instruction that the object may hold after linking.
func (u *Unit) shortestInstr() int64 {
	if u.Flags&obj.FlagRVC != 0 {
		return 2
	}
	return 4
}

// place computes the address of each fragment, and the sizes that follow from it.
func (s *Stream) place() {
	s.growth = append(slices.Grow(s.growth[:0], len(s.fragments)+1), 0)
	var total int64
	for _, f := range s.fragments {
		switch at := f.at.offset + total; f.kind {
		case alignFragment, nopFragment:
			if f.size = -at & (f.value.Const - 1); f.size > f.limit {
				f.size = 0
			}
		case linkerAlignFragment:
			unit := s.unit.shortestInstr()
			f.size = -at&(unit-1) + f.value.Const - unit
		case orgFragment:
			f.size = min(max(f.limit-at, 0), MaxZeroSize)
		}
		total = min(total+f.size, 2*MaxZeroSize)
		s.growth = append(s.growth, total)
	}
}

// resize updates a fragment whose size depends on labels, and reports whether it changed.
func (s *Stream) resize(f *fragment) bool {
	switch f.kind {
	case branchFragment:
		return s.growBranch(f)
	case alignFragment, nopFragment, linkerAlignFragment:
		return false
	}
	n, _ := s.measure(f)
	size, limit := f.size, f.limit
	switch f.kind {
	case orgFragment:
		f.limit = n
	case repeatFragment:
		f.size = min(max(n, 0), MaxZeroSize) * f.limit
	default:
		var room [10]byte
		f.size = int64(len(appendLEB128(room[:0], n, f.kind == slebFragment, int(f.size))))
	}
	return f.size != size || f.limit != limit
}

// measure returns the value of a fragment in the present layout.
func (s *Stream) measure(f *fragment) (int64, bool) {
	v, err := s.unit.evaluate(f.value, inObject, 0)
	if at := &s.unit.symbols[v.Add]; f.kind == orgFragment && at.stream == s && v.Sub == 0 {
		return s.address(at.at) + v.Const, err == nil
	}
	return v.Const, err == nil && v.IsConst()
}

// growDoubtfulBranches grows each branch that would be out of range if all others were as long as can be.
func (s *Stream) growDoubtfulBranches() {
	var total int64
	for i, f := range s.fragments {
		switch f.kind {
		case branchFragment:
			total += int64(f.instr.Length) + 2*jalSize
		case alignFragment, nopFragment, linkerAlignFragment:
			total += f.value.Const
		default:
			total += f.size
		}
		s.growth[i+1] = total
	}
	s.unit.epoch++
	for _, f := range s.fragments {
		if f.kind == branchFragment {
			s.growBranch(f)
		}
	}
}

// writeFragment appends the bytes of a fragment, or pads with zeros after an error.
func (w *sectionWriter) writeFragment(f *fragment) {
	end := int64(len(w.data)) + f.size
	switch f.kind {
	case branchFragment:
		w.writeBranch(f)
	case alignFragment:
		w.data = appendPadding(w.data, f.size, uint32(f.word))
	case nopFragment:
		w.data = appendNops(w.data, f.size)
	case linkerAlignFragment:
		spare := f.value.Const - w.unit.shortestInstr()
		if w.data = appendNops(appendNops(w.data, f.size-spare), spare); spare > 0 {
			w.relocs = append(w.relocs, obj.Reloc{Offset: uint64(end - spare), Type: obj.RelocAlign, Addend: spare})
		}
	case ulebFragment, slebFragment:
		w.writeLEB128(f)
	case repeatFragment, orgFragment:
		out := Stream{data: w.data}
		if w.checkPadding(f) && f.kind == orgFragment {
			out.Fill(f.size, byte(f.word))
		}
		for f.kind == repeatFragment && int64(len(out.data)) < end {
			out.Int(int(f.limit), f.word)
		}
		w.data = out.data
	}
	w.data = appendFill(w.data, end-int64(len(w.data)), 0)
}

// checkPadding reports whether the size of a repeatFragment or an orgFragment makes sense.
func (w *sectionWriter) checkPadding(f *fragment) bool {
	w.unit.epoch++
	n, known := w.stream.measure(f)
	w.unit.epoch++
	switch at := w.stream.address(f.at); {
	case !known:
		w.unit.problem(f.origin, "the size must be a constant or a distance within one section")
	case f.kind == orgFragment && n < at:
		w.unit.problem(f.origin, ".org cannot move back, from offset %d to %d", at, n)
	case n < 0:
		w.unit.problem(f.origin, "the size is negative (%d)", n)
	case f.word != 0 && w.stream.section.Type == elf.SHT_NOBITS:
		w.unit.problem(f.origin, "section %s can hold only zeros", w.stream.section.Name)
	default:
		return true
	}
	return false
}

func (w *sectionWriter) writeLEB128(f *fragment) {
	v, ok := w.evaluate(f.value, f.origin)
	if !ok {
		return
	}
	n := v.Const
	if !v.IsConst() {
		laidOut := w.unit.cancel(v, inObject)
		if !laidOut.IsConst() || f.kind == slebFragment {
			w.unit.problem(f.origin, "an LEB128 number must be a constant or, if unsigned, the distance between two labels of one section")
			return
		}
		n = laidOut.Const
		w.addDifference(int64(len(w.data)), obj.RelocSetULEB128, obj.RelocSubULEB128, v, f.origin)
	}
	w.data = appendLEB128(w.data, n, f.kind == slebFragment, int(f.size))
}
