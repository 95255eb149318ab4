package suggest

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// operands names the operands of a proposal.
type operands struct {
	inputs, results, immediates []string // a tied register has one name in both of the first two
	label, header               string
	fixed                       *opcode // a vendor's, or nil if any will do
	declarations                []string
	fields                      [32]field // by bit of the word
}

// field is one bit of an operand. The bits that no operand takes have no name.
type field struct {
	name string
	bit  int
	high int // the operand's highest bit
}

// registerPlaces is where the standard formats keep their registers, and so where a core's decoder looks for them.
var registerPlaces = map[string]int{"rd": 7, "rs1": 15, "rs2": 20, "rs3": 27}

const (
	opcodeMask = 0x7f
	funct3At   = 12
	fixedMask  = 7<<funct3At | opcodeMask
)

func (p *proposal) operands() *operands {
	switch {
	case p.loan != nil:
		return p.loan.operands
	case p.ready != nil:
		return operandsOf(p.ready.instr, p.ready.instr.OperandNames())
	}
	o := &operands{inputs: make([]string, p.registers), results: make([]string, len(p.results))}
	sources, destinations := []string{"rs1", "rs2", "rs3"}, []string{"rd", "rd2"}
	take := func(names *[]string) (name string) {
		name, *names = (*names)[0], (*names)[1:]
		return name
	}
	// A pointer that is stepped keeps the name and the place that it has in a load.
	stepped := p.tie.input != none && p.tie == p.steppedPointer() && p.address() != none
	for i := range o.results {
		if !stepped || i != p.tie.result {
			o.results[i] = take(&destinations)
		}
	}
	for i := range o.inputs {
		if i == p.tie.input && !stepped {
			o.inputs[i] = o.results[p.tie.result]
		} else {
			o.inputs[i] = take(&sources)
		}
	}
	if stepped {
		o.results[p.tie.result] = o.inputs[p.tie.input]
	}
	for name, at := range registerPlaces {
		if slices.Contains(o.inputs, name) || slices.Contains(o.results, name) {
			o.placeRegister(name, at)
		}
	}
	if slices.Contains(o.results, "rd2") {
		o.declarations = append(o.declarations, "rd2: x")
		if o.fields[registerPlaces["rs3"]].name == "" {
			o.placeRegister("rd2", registerPlaces["rs3"])
		}
	}
	for i, m := range p.immediates {
		name := p.immediateName(i, o.immediates)
		declaration := m.declaration(name)
		if p.isMode(i) {
			unset, set := p.modeNames()
			name = "op_" + unset + "_" + set
			declaration = fmt.Sprintf("%s: enum(%s, %s)", name, unset, set)
		}
		o.immediates, o.declarations = append(o.immediates, name), append(o.declarations, declaration)
		o.placeBits(name, m.align, m.bits-1)
	}
	if p.find(ir.OpBr) != none {
		reach := min(leastReach+p.room(), usualBits)
		o.label, o.declarations = labelName(reach+1), append(o.declarations, labelDeclaration(reach+1))
		o.placeBits(o.label, 1, reach)
	}
	o.header = p.header(o)
	return o
}

func labelName(bits int) string        { return fmt.Sprint("target", bits) }
func labelDeclaration(bits int) string { return fmt.Sprintf("%s: pcrel(s%d)", labelName(bits), bits) }

func (m immediate) declaration(name string) string {
	if m.align > 0 {
		return fmt.Sprint(name, ": ", typeName(m.bits, m.signed), " align ", 1<<m.align)
	}
	return name + ": " + typeName(m.bits, m.signed)
}

// immediateName says what an immediate is for, and enough of its range that no two kinds share a name.
func (p *proposal) immediateName(i int, taken []string) string {
	m := p.immediates[i]
	r := p.roleOf(slices.IndexFunc(p.bindings, func(b binding) bool { return b.immediate == i }))
	name := fmt.Sprint(r, m.bits)
	if usuallySigned := r != shiftRole; m.signed != usuallySigned {
		name = typeName(0, m.signed)[:1] + name
	}
	if m.align > 0 {
		name += fmt.Sprint("x", 1<<m.align)
	}
	for slices.Contains(taken, name) {
		name += "b"
	}
	return name
}

func (o *operands) placeRegister(name string, at int) {
	for bit := range registerBits {
		o.fields[at+bit] = field{name, bit, registerBits - 1}
	}
}

// placeBits puts an operand in the highest bits that are free. The caller has made sure that there are enough.
func (o *operands) placeBits(name string, low, high int) {
	for at, bit := len(o.fields)-1, high; bit >= low; at-- {
		if o.fields[at].name == "" && fixedMask>>at&1 == 0 {
			o.fields[at] = field{name, bit, high}
			bit--
		}
	}
}

// header returns the syntax after the mnemonic.
func (p *proposal) header(o *operands) string {
	var place string // as in "offset(rs1)"
	var inPlace []string
	if address := p.address(); address != none && p.terms[p.terms[address].args[0]].op == register {
		base := o.inputs[p.terms[p.terms[address].args[0]].index]
		place, inPlace = "("+base+")", []string{base}
		if offset := p.bindings[p.terms[p.terms[address].args[1]].index].immediate; offset != none {
			place, inPlace = o.immediates[offset]+place, append(inPlace, o.immediates[offset])
		}
		if base == "rd" || base == "rd2" {
			place, inPlace = "", nil
		}
	}
	registers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.results, o.inputs))))
	isInPlace := func(name string) bool { return slices.Contains(inPlace, name) }
	parts := slices.Concat(slices.DeleteFunc(registers, isInPlace), []string{place}, slices.DeleteFunc(slices.Clone(o.immediates), isInPlace), []string{o.label})
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// opcodeSpace hands out encodings from the custom opcodes.
type opcodeSpace struct {
	set    *isa.Set // whose instructions are there already
	hidden uint64   // the bits by which the hardware cannot tell instructions apart
	taken  []opcode
}

type opcode struct{ mask, match uint64 }

// encodeAll returns an `encoding` line for each proposal, or nil if there is no room. Vendors' opcodes go first.
func (s *search) encodeAll(proposals []*proposal) []string {
	space, encodings := opcodeSpace{set: s.set, hidden: s.hidden}, make([]string, len(proposals))
	for _, borrowed := range [...]bool{true, false} {
		for i, p := range proposals {
			if (p.loan != nil) != borrowed {
				continue
			}
			if encodings[i] = space.encode(p.operands()); encodings[i] == "" {
				return nil
			}
		}
	}
	return encodings
}

// take claims an opcode, if it is free.
func (s *opcodeSpace) take(code opcode) bool {
	collides := func(other opcode) bool { return (other.match^code.match)&other.mask&code.mask&^s.hidden == 0 }
	if slices.ContainsFunc(s.taken, collides) || len(s.set.Using(code.mask, code.match)) > 0 {
		return false
	}
	s.taken = append(s.taken, code)
	return true
}

// encode returns an `encoding` line that collides with nothing so far, or "" if there is no room.
// Instructions with spare bits share a funct3, so that as much as possible stays free.
func (s *opcodeSpace) encode(o *operands) string {
	if o.fixed != nil {
		if !s.take(*o.fixed) {
			return ""
		}
		return o.encoding(o.fixed.match)
	}
	mask := uint64(0)
	var spare []int // funct7 first, from its low end
	for _, at := range slices.Concat(bitsFrom(25, 32), bitsFrom(0, 25)) {
		if o.fields[at].name == "" {
			if mask |= 1 << at; fixedMask>>at&1 == 0 {
				spare = append(spare, at)
			}
		}
	}
	spare = spare[:min(len(spare), 7)]
	for i, major := range isa.CustomOpcodes() {
		if i > 0 && s.hidden&opcodeMask != 0 {
			break // such an interface has only the first
		}
		for n := range uint64(8) << len(spare) {
			match := major | n>>len(spare)<<funct3At
			for k, at := range spare {
				match |= n >> k & 1 << at
			}
			if s.take(opcode{mask, match}) {
				return o.encoding(match)
			}
		}
	}
	return ""
}

func bitsFrom(low, end int) (bits []int) {
	for at := low; at < end; at++ {
		bits = append(bits, at)
	}
	return bits
}

func (o *operands) encoding(match uint64) string {
	// Fixed bits are grouped as the R format groups them.
	groupStarts := []int{0, 7, 12, 15, 20, 25}
	var parts []string
	for at := len(o.fields) - 1; at >= 0; at-- {
		top, f := at, o.fields[at]
		runsOn := func() bool {
			if f.name == "" {
				return !slices.Contains(groupStarts, at)
			}
			return o.fields[at-1].bit == o.fields[at].bit-1
		}
		for at > 0 && o.fields[at-1].name == f.name && runsOn() {
			at--
		}
		switch low := o.fields[at].bit; {
		case f.name == "":
			parts = append(parts, fmt.Sprintf("%0*b", top-at+1, match>>at&(1<<(top-at+1)-1)))
		case low == 0 && f.bit == f.high:
			parts = append(parts, f.name)
		case low == f.bit:
			parts = append(parts, fmt.Sprintf("%s[%d]", f.name, low))
		default:
			parts = append(parts, fmt.Sprintf("%s[%d:%d]", f.name, f.bit, low))
		}
	}
	return strings.Join(parts, " ")
}
