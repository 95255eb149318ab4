package exact

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// write changes a slot, apart from the bits to keep.
type write struct {
	slot        hart.Slot
	value, keep uint64
}

type csrWrite struct {
	number int
	value  uint64
}

func (s *Stepper) get(index int, t ir.Type, args []bitvec.Vec) bitvec.Vec {
	h, in, port, width := s.hart, &s.in, &s.ports[index], t.Bits()
	var value uint64
	switch port.Kind {
	case isa.XPort:
		value = h.Slots[in.Register(port)]
	case isa.FPort:
		if value = h.Slots[int(hart.F0)+in.Register(port)]; !port.Raw && value < hart.Box(0, width) {
			value = formatOf(t).NaN()
		}
	case isa.VPort:
		return s.element(port, args)
	case isa.OperandPort:
		return bitvec.FromInt(width, in.Values[port.Operand])
	case isa.StatePort, isa.OwnPort:
		return bitvec.FromWords(width, h.Slots[h.StateSlot(port.StateAt(&in.Values)):][:(width+63)/64]...)
	case isa.CSRPort:
		value = s.readCSR(port)
	case isa.PCPort:
		value = in.PC
	case isa.NextPort:
		value = in.PC + uint64(in.Length)
	case isa.PrivilegePort:
		value = h.Slots[hart.Privilege]
	case isa.TablePort:
		if i := args[0].Uint64(); i < uint64(len(port.Table.Values)) {
			value = port.Table.Values[i]
		}
	case isa.ProbePort:
		address := args[0].Uint64()
		return bitvec.FromBool(h.Mem.Allows(address, 1, mem.Read) && h.Permits(address, 1, hart.Reading))
	case isa.VLMaxPort:
		vtype, _ := h.VType()
		value = uint64(vtype.VLMax(h.VLEN))
	default:
		_ = s.fail(hart.Stop{Reason: hart.Unsupported})
	}
	return bitvec.New(width, value)
}

func formatOf(t ir.Type) softfloat.Format {
	if t == ir.BF16 {
		return softfloat.BFloat
	}
	format, _ := softfloat.FormatOf(t.Bits()) // a register holds no other
	return format
}

func (s *Stepper) readCSR(port *isa.Port) uint64 {
	h, number := s.hart, s.in.CSR(port)
	value, exists := h.ReadCSR(number)
	switch {
	case !exists || port.Operand >= 0 && !h.MayAccessCSR(number, false):
		_ = s.illegal()
	case h.Clock == hart.Unwound && hart.TellsTime(number):
		_ = s.fail(hart.Stop{Reason: hart.NeedsClock})
	}
	return value
}

func (s *Stepper) set(index int, value bitvec.Vec, args []bitvec.Vec) {
	h, in, port := s.hart, &s.in, &s.ports[index]
	switch port.Kind {
	case isa.XPort:
		if r := in.Register(port); r != 0 {
			s.write(hart.Slot(r), value.Uint64())
		}
	case isa.FPort:
		s.write(hart.F0+hart.Slot(in.Register(port)), hart.Box(value.Uint64(), value.Width()))
	case isa.VPort:
		s.setElement(port, value, args)
	case isa.StatePort, isa.OwnPort:
		first := h.StateSlot(port.StateAt(&in.Values))
		for n := range (value.Width() + 63) / 64 {
			s.write(first+hart.Slot(n), value.Word(n))
		}
	case isa.CSRPort:
		s.setCSR(port, value.Uint64(), args)
	case isa.PCPort:
		s.target = value.Uint64()
	case isa.PrivilegePort:
		s.write(hart.Privilege, value.Uint64())
		s.resync = true
	case isa.TrapPort:
		trap := hart.Trap(hart.Cause(value.Uint64()), args[0].Uint64())
		if trap == hart.Trap(hart.IllegalInstruction, 0) {
			trap.Value = in.Word
		}
		_ = s.fail(trap)
	case isa.FetchFencePort:
		h.Mem.Fence()
		s.resync = true
	default:
		_ = s.fail(hart.Stop{Reason: hart.Unsupported})
	}
}

func (s *Stepper) write(slot hart.Slot, value uint64) {
	s.writes = append(s.writes, write{slot: slot, value: value})
}

func (s *Stepper) setCSR(port *isa.Port, value uint64, args []bitvec.Vec) {
	number := s.in.CSR(port)
	slot, plain := hart.CSRSlot(number)
	byOperand := port.Operand >= 0
	switch {
	case byOperand && args[0].IsZero() && !hart.MustWrite(number):
	case byOperand && (args[0].IsZero() || !s.hart.MayAccessCSR(number, true)):
		_ = s.illegal()
	case port.Sticky && plain:
		s.writes = append(s.writes, write{slot, value, ^uint64(0)})
	case plain && !byOperand:
		s.write(slot, value)
	default:
		s.csrWrites = append(s.csrWrites, csrWrite{number, value})
		s.resync = s.resync || hart.IsPrivileged(number)
	}
}

// elementAt returns the position in bits of an element among the vector registers, if its group has it.
func (s *Stepper) elementAt(port *isa.Port, args []bitvec.Vec) (at int, ok bool) {
	vlen, width := s.hart.VLEN, port.Type.Bits()
	span := s.vector.Span(port, s.vtype, vlen)
	first := s.in.Register(port) + port.Field*span
	count, index := max(min(span, 32-first), 0)*vlen/width, 0
	if port.Indexed {
		index = args[0].Amount(count)
	}
	return first*vlen + index*width, index < count
}

func (s *Stepper) element(port *isa.Port, args []bitvec.Vec) bitvec.Vec {
	snapshot, width := s.hart.V[hart.VectorCopy:], port.Type.Bits()
	switch at, ok := s.elementAt(port, args); {
	case !ok:
		return bitvec.Zero(width)
	case width == 1:
		return bitvec.New(1, uint64(snapshot[at/8]>>(at%8)))
	default:
		return bitvec.FromBytes(width, snapshot[at/8:][:width/8])
	}
}

func (s *Stepper) setElement(port *isa.Port, value bitvec.Vec, args []bitvec.Vec) {
	v := &s.hart.V
	switch at, ok := s.elementAt(port, args); {
	case !ok:
	case value.Width() == 1:
		v[at/8] = v[at/8]&^(1<<(at%8)) | byte(value.Uint64())<<(at%8)
	default:
		value.AppendBytes(v[at/8 : at/8]) // in place
	}
}
