package model

import "math/bits"

// Lanes returns where the lanes end, for a vl and a VLEN in bits.
func (v *Vector) Lanes(vl, vlen int) int {
	if v.Registers > 0 {
		return v.Registers * vlen / v.SEW
	}
	return vl / v.GroupSize
}

// TakesLength reports whether the instruction may run with a vl and a vstart: both must be whole
// element groups (Vector Cryptography, "Instruction Constraints").
func (v *Vector) TakesLength(vl, vstart int) bool {
	return vl%v.GroupSize == 0 && vstart%v.GroupSize == 0
}

// LogEMUL returns the logarithm of the size of a VPort's register group. It is negative for a part
// of a register, and 0 for layouts MaskBits and First.
func (v *Vector) LogEMUL(p *Port, t VType) int {
	log2 := func(n int) int { return bits.TrailingZeros(uint(n)) }
	switch p.Layout {
	case Group:
		return t.LogLMUL() + log2(p.Type.Bits()) - log2(v.SEW*v.GroupSize)
	case Whole:
		return log2(v.Registers)
	}
	return 0
}

// Span returns the number of registers that a VPort covers, for a VLEN in bits. Its first register
// is that of its operand plus Field times this.
func (v *Vector) Span(p *Port, t VType, vlen int) int {
	if p.Layout == First {
		return max(p.Type.Bits()/vlen, 1)
	}
	return 1 << max(v.LogEMUL(p, t), 0)
}

// extent is the registers of one port.
type extent struct {
	*Port
	first, count int
}

func (a extent) overlaps(b extent) bool {
	return a.first < b.first+b.count && b.first < a.first+a.count
}

// IsMaskPort reports whether a VPort only reads v0, as the mask of the instruction.
func (v *Vector) IsMaskPort(p *Port) bool {
	return p.Operand < 0 && p.Layout == MaskBits && !p.Written && v.Mask >= 0
}

// extents appends the registers of each VPort that an operand or the description names.
func (v *Vector) extents(list []extent, values *Values, t VType, vlen int) []extent {
	for i := range v.Full.Ports {
		p := &v.Full.Ports[i]
		if p.Kind != VPort || v.IsMaskPort(p) {
			continue
		}
		e := extent{Port: p, first: p.Number, count: v.Span(p, t, vlen)}
		if p.Operand >= 0 {
			e.first = int(values[p.Operand])
		}
		e.first += p.Field * e.count
		list = append(list, e)
	}
	return list
}

// Legal reports whether the instruction may run with these operands and a valid vtype. It applies
// the manual's rules in "Vector Operands": the size and alignment of groups, how a destination may
// overlap a source or the mask, and that registers which a `where` rule keeps apart are disjoint.
func (v *Vector) Legal(values *Values, t VType, vlen int) bool {
	var buffer [12]extent
	extents := v.extents(buffer[:0], values, t, vlen)
	for _, e := range extents {
		log := v.LogEMUL(e.Port, t)
		if log < -3 || log > 3 || e.first%e.count != 0 || e.first+e.count > 32 || (e.Field+1)*e.count > 8 {
			return false
		}
		if e.Layout == Group && v.GroupSize > 1 && vlen<<(log+3)>>3 < e.Type.Bits() {
			return false
		}
		if !e.Written {
			continue
		}
		if v.Mask >= 0 && values[v.Mask] == 0 && e.first == 0 && e.Layout == Group {
			return false
		}
		for _, source := range extents {
			if source.Read && source.Operand != e.Operand && e.overlaps(source) && !v.mayOverlap(e, source, t) {
				return false
			}
		}
	}
	return true
}

// Overlap says how the registers of a destination may overlap those of a source.
type Overlap uint8

// The ways to overlap.
const (
	NoOverlap Overlap = iota
	AnyOverlap
	OverlapAtStart // both start at one register
	OverlapAtEnd   // both end at one register, and the source is no fraction of one
)

// Overlap returns what is allowed for two VPorts of different operands.
func (v *Vector) Overlap(dest, source *Port) Overlap {
	if v.Shape != LaneWise || source.Layout == First {
		for _, r := range v.Instr.Where {
			if r.Distinct && dest.Operand >= 0 && source.Operand >= 0 && r.Operands == 1<<dest.Operand|1<<source.Operand {
				return NoOverlap
			}
		}
	}
	switch to, from := dest.Type.Bits(), source.Type.Bits(); {
	case dest.Layout == First || source.Layout == First:
		return AnyOverlap
	case v.Fields > 1:
		return NoOverlap
	case to == from:
		return AnyOverlap
	case to < from:
		return OverlapAtStart
	case source.Layout == Group:
		return OverlapAtEnd
	}
	return NoOverlap
}

func (v *Vector) mayOverlap(dest, source extent, t VType) bool {
	switch v.Overlap(dest.Port, source.Port) {
	case AnyOverlap:
		return true
	case OverlapAtStart:
		return dest.first == source.first
	case OverlapAtEnd:
		return v.LogEMUL(source.Port, t) >= 0 && source.first+source.count == dest.first+dest.count
	}
	return false
}

// Snapshot reports whether running lanes in order could overwrite an element that is still to be
// read, so that reads must come from a copy of the registers made on entry.
func (v *Vector) Snapshot(values *Values, t VType, vlen int) bool {
	var buffer [12]extent
	extents := v.extents(buffer[:0], values, t, vlen)
	for _, dest := range extents {
		for _, source := range extents {
			if dest.Written && dest.Indexed && source.Read && dest.overlaps(source) && (v.Shape != LaneWise || source.Layout == First) {
				return true
			}
		}
	}
	return false
}
