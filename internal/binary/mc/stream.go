package mc

import (
	"encoding/binary"
	"slices"

	"rivet/internal/binary/obj"
)

// position is a place in a stream, known before the fragments have their sizes.
type position struct {
	offset    int64 // the fixed bytes before it
	fragment  int32 // the fragments before it
	relaxable int32 // the things before it that the linker may shorten
}

func (p position) plus(q position) position {
	return position{p.offset + q.offset, p.fragment + q.fragment, p.relaxable + q.relaxable}
}

// Stream is a run of code or data. The zero value is a detached stream, which belongs to no unit
// and so can be filled while others are.
type Stream struct {
	// Origin is blamed for faults in whatever is added next.
	Origin Origin
	// Virtual says that the stream is for a section of type SHT_NOBITS, so its zeros are only counted.
	Virtual bool

	unit     *Unit
	section  *Section
	anchored bool // it starts where its section does

	data      []byte
	zeros     int64 // fixed bytes that are only counted
	relaxable int32
	align     int64
	fragments []*fragment
	fixups    []*fixup
	labels    []label // kept until the stream is appended to its section
	frames    []frameEvent
	rows      []lineRow

	fragmentArena arena[fragment]
	fixupArena    arena[fixup]

	growth []int64 // growth[i] is the size of the first i fragments
}

type label struct {
	symbol Symbol
	at     position
}

func (s *Stream) here() position {
	return position{int64(len(s.data)) + s.zeros, int32(len(s.fragments)), s.relaxable}
}

// address returns the offset of a position from the start of the stream, as laid out so far.
func (s *Stream) address(p position) int64 {
	if p.fragment == 0 {
		return p.offset
	}
	return p.offset + s.growth[p.fragment]
}

// rigid reports whether the linker keeps the distance between two positions.
func (s *Stream) rigid(a, b position) bool { return a.relaxable == b.relaxable }

// Section returns the section of a stream that is not detached.
func (s *Stream) Section() *Section { return s.section }

// FixedSize returns the number of bytes so far, without those of fragments.
func (s *Stream) FixedSize() int64 { return s.here().offset }

// Label defines sym as the current place.
func (s *Stream) Label(sym Symbol) {
	if !s.anchored {
		s.labels = append(s.labels, label{sym, s.here()})
	}
	if s.unit != nil {
		d := &s.unit.symbols[sym]
		d.stream, d.at = s, s.here()
	}
}

// IsAt reports whether sym is a label for the current place.
func (s *Stream) IsAt(sym Symbol) bool {
	d := &s.unit.symbols[sym]
	return d.stream == s && d.at == s.here()
}

// Mark returns a new label at the current place of a stream that is not detached.
func (s *Stream) Mark() Symbol { return s.labelAt(s.here()) }

func (s *Stream) labelAt(p position) Symbol {
	sym := s.unit.NewLabel()
	d := &s.unit.symbols[sym]
	d.stream, d.at = s, p
	if !s.anchored {
		s.labels = append(s.labels, label{sym, p})
	}
	return sym
}

// Bytes appends data.
func (s *Stream) Bytes(data []byte) { s.data = append(s.data, data...) }

// Text appends the bytes of a string.
func (s *Stream) Text(text string) { s.data = append(s.data, text...) }

// Int appends the low size bytes of n, at most eight.
func (s *Stream) Int(size int, n uint64) {
	s.data = binary.LittleEndian.AppendUint64(s.data, n)[:len(s.data)+size]
}

// Fill appends count copies of a byte.
func (s *Stream) Fill(count int64, b byte) {
	if b == 0 && s.Virtual {
		s.zeros += count
		return
	}
	s.data = appendFill(s.data, count, b)
}

func appendFill(data []byte, count int64, b byte) []byte {
	data = append(data, make([]byte, count)...)
	if b != 0 {
		for i := len(data) - int(count); i < len(data); i++ {
			data[i] = b
		}
	}
	return data
}

// Data appends a value of 1, 2, 4 or 8 bytes.
func (s *Stream) Data(size int, v Value) {
	if v.IsConst() && fitsData(v.Const, size) {
		s.Int(size, uint64(v.Const))
		return
	}
	s.addFixup(fixup{kind: dataFixup, size: uint8(size), value: v})
	s.Int(size, 0)
}

// fitsData reports whether n fits as a signed or as an unsigned number.
func fitsData(n int64, size int) bool { return size == 8 || n>>(8*size) == 0 || n>>(8*size-1) == -1 }

// Reloc attaches a relocation to the current place.
func (s *Stream) Reloc(reloc obj.RelocType, v Value) {
	s.addFixup(fixup{kind: relocFixup, reloc: reloc, value: v})
}

// RelocAt attaches a relocation to a place in the stream's section, given as an address or an offset.
func (s *Stream) RelocAt(place Value, reloc obj.RelocType, v Value) {
	s.section.placed = append(s.section.placed, placedReloc{place, v, reloc, s.Origin})
}

func (s *Stream) addFixup(f fixup) {
	f.at, f.origin = s.here(), s.Origin
	s.fixups = append(s.fixups, s.fixupArena.add(&f))
	if f.relax {
		s.relaxable++
	}
}

func (s *Stream) addFragment(f fragment) {
	f.at, f.origin = s.here(), s.Origin
	s.fragments = append(s.fragments, s.fragmentArena.add(&f))
}

// LEB128 appends a number in DWARF's variable-length form.
func (s *Stream) LEB128(v Value, signed bool) {
	if v.IsConst() {
		s.data = appendLEB128(s.data, v.Const, signed, 0)
		return
	}
	kind := ulebFragment
	if signed {
		kind = slebFragment
	}
	s.addFragment(fragment{kind: kind, value: v, size: 1})
}

// appendLEB128 appends n, padded to at least size bytes.
func appendLEB128(data []byte, n int64, signed bool, size int) []byte {
	for ; ; size-- {
		b := byte(n & 0x7f)
		var last bool
		if signed {
			n >>= 7
			// A reader extends the last byte by its sign, so it ends the number if that gives the rest.
			const signBit = 0x40
			last = n == 0 && b&signBit == 0 || n == -1 && b&signBit != 0
		} else {
			n = int64(uint64(n) >> 7)
			last = n == 0
		}
		if last && size <= 1 {
			return append(data, b)
		}
		data = append(data, b|0x80)
	}
}

// Repeat appends count copies of the low size bytes of pattern, where count depends on labels.
func (s *Stream) Repeat(count Value, size int, pattern uint64) {
	s.addFragment(fragment{kind: repeatFragment, value: count, word: pattern, limit: int64(size)})
}

// Org pads up to a place, which is an offset in the section or an address in it.
func (s *Stream) Org(place Value, fill byte) {
	s.addFragment(fragment{kind: orgFragment, value: place, word: uint64(fill)})
}

// Require raises the alignment of the section to a power of two.
func (s *Stream) Require(align int64) { s.align = max(s.align, align) }

// Align pads up to a multiple of a power of two, unless that takes more than limit bytes. The padding is
// cut from copies of fill that lie at multiples of four.
func (s *Stream) Align(align int64, fill uint32, limit int64) {
	s.Require(align)
	if s.anchored && len(s.fragments) == 0 {
		if padding := -s.here().offset & (align - 1); padding <= limit && fill == 0 {
			s.Fill(padding, 0)
		} else if padding <= limit {
			s.data = appendPadding(s.data, padding, fill)
		}
	} else if align > 1 {
		s.addFragment(fragment{kind: alignFragment, value: Const(align), word: uint64(fill), limit: limit})
	}
}

func appendPadding(data []byte, count int64, fill uint32) []byte {
	for range count {
		data = append(data, byte(fill>>(len(data)%4*8)))
	}
	return data
}

// Nops appends enough nops, the shortest that the encoder allows, to take size bytes.
func (s *Stream) Nops(e *Encoder, size int64) {
	length := int64(4)
	if e.Compress {
		length = 2
	}
	for ; size > 0; size -= length {
		s.data = appendNops(s.data, length)
	}
}

// AlignCode is Align with nops. After anything that the linker may shorten, the linker has the last word.
func (s *Stream) AlignCode(e *Encoder, align, limit int64) {
	s.Require(align)
	f := fragment{kind: nopFragment, value: Const(align), limit: limit}
	const shortestInstr = 2
	mayMove := s.relaxable > 0 || e.Relax && !s.anchored
	alwaysPads := limit >= align-shortestInstr // the linker knows nothing of a limit
	switch {
	case align > shortestInstr && alwaysPads && mayMove:
		f.kind = linkerAlignFragment
		s.addFragment(f)
		s.relaxable++
	case s.anchored && len(s.fragments) == 0:
		if padding := -s.here().offset & (align - 1); padding <= limit {
			s.data = appendNops(s.data, padding)
		}
	case align > 1:
		s.addFragment(f)
	}
}

// appendNops pads with what the psABI prescribes for R_RISCV_ALIGN.
func appendNops(data []byte, size int64) []byte {
	const nop, shortNop = 0x00000013, 0x0001
	if size&1 != 0 {
		data = append(data, 0)
	}
	if size&2 != 0 {
		data = binary.LittleEndian.AppendUint16(data, shortNop)
	}
	for range size / 4 {
		data = binary.LittleEndian.AppendUint32(data, nop)
	}
	return data
}

// Detach returns what a detached stream holds, in no more memory than it needs, and empties s for reuse.
func (s *Stream) Detach() *Stream {
	out := &Stream{
		data: slices.Clone(s.data), zeros: s.zeros, relaxable: s.relaxable, align: s.align,
		fragments: slices.Clone(s.fragments), fixups: slices.Clone(s.fixups), labels: slices.Clone(s.labels),
		frames: slices.Clone(s.frames), rows: slices.Clone(s.rows),
	}
	s.Clear()
	return out
}

// Clear empties a detached stream and keeps its memory.
func (s *Stream) Clear() {
	*s = Stream{
		Origin: s.Origin, Virtual: s.Virtual, fragmentArena: s.fragmentArena, fixupArena: s.fixupArena,
		data: s.data[:0], fragments: s.fragments[:0], fixups: s.fixups[:0], labels: s.labels[:0],
		frames: s.frames[:0], rows: s.rows[:0],
	}
}

// Append adds the content of another stream, which is spent afterwards. Each symbol that it uses is
// replaced by what translate gives, which must map zero to zero.
func (s *Stream) Append(from *Stream, translate func(Symbol) Symbol) {
	base := s.here()
	for _, l := range from.labels {
		sym := translate(l.symbol)
		d := &s.unit.symbols[sym]
		d.stream, d.at = s, base.plus(l.at)
		if !s.anchored {
			s.labels = append(s.labels, label{sym, d.at})
		}
	}
	for _, f := range from.fragments {
		f.at, f.value.Add, f.value.Sub = base.plus(f.at), translate(f.value.Add), translate(f.value.Sub)
	}
	for _, f := range from.fixups {
		f.at, f.value.Add, f.value.Sub = base.plus(f.at), translate(f.value.Add), translate(f.value.Sub)
	}
	for i := range from.frames {
		e := &from.frames[i]
		e.at, e.Symbol = base.plus(e.at), translate(e.Symbol)
	}
	for i := range from.rows {
		from.rows[i].at = base.plus(from.rows[i].at)
	}
	s.Bytes(from.data)
	s.Fill(from.zeros, 0)
	s.fragments, s.fixups = append(s.fragments, from.fragments...), append(s.fixups, from.fixups...)
	s.frames, s.rows = append(s.frames, from.frames...), append(s.rows, from.rows...)
	s.relaxable += from.relaxable
	s.Require(from.align)
}

// Reserve makes room for streams that are about to be appended, which saves copying as s grows.
func (s *Stream) Reserve(streams []*Stream) {
	var data, fragments, fixups, frames, rows, labels int
	for _, from := range streams {
		data, fragments, fixups = data+len(from.data), fragments+len(from.fragments)+1, fixups+len(from.fixups)
		frames, rows, labels = frames+len(from.frames), rows+len(from.rows), labels+len(from.labels)
	}
	s.data, s.fragments, s.fixups = slices.Grow(s.data, data+8), slices.Grow(s.fragments, fragments), slices.Grow(s.fixups, fixups)
	s.frames, s.rows = slices.Grow(s.frames, frames), slices.Grow(s.rows, rows)
	s.unit.symbols = slices.Grow(s.unit.symbols, labels+frames+rows+fixups/4+8*len(streams))
}

// Relaxable reports whether the linker may shorten anything in the stream so far.
func (s *Stream) Relaxable() bool { return s.relaxable > 0 }

// AppendSLEB128 appends a signed number of variable length.
func AppendSLEB128(data []byte, n int64) []byte { return appendLEB128(data, n, true, 0) }
