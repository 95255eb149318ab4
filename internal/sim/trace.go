package sim

import (
	"cmp"
	"fmt"
	"slices"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
)

// tracer runs one instruction at a time and prints it as Spike's --log-commits does.
type tracer struct {
	m        *Machine
	accesses []interp.Access
	written  []writtenRegister
	line     []byte
}

// writtenRegister sorts as Spike lists them: by number, and then by file.
type writtenRegister struct {
	number int
	kind   isa.PortKind
}

const fflagsNumber, frmNumber, fcsrNumber = 1, 2, 3

func newTracer(m *Machine) *tracer {
	t := &tracer{m: m}
	m.interp.Observe(func(access interp.Access) { t.accesses = append(t.accesses, access) })
	return t
}

func (t *tracer) step() hart.Stop {
	m := t.m
	var in hart.Instruction
	if trap, ok := m.Decode(m.PC, &in); !ok {
		return trap
	}
	t.begin(&in)
	vtype, behaviour := isa.VType(m.Slots[hart.VType]&0xff), in.Base.Behaviour()
	var vector *isa.Vector
	if in.Base.IsVector() {
		if vector = in.Base.Vector(vtype.SEW()); vector == nil {
			return m.interp.Run()
		}
		behaviour = vector.Full
	}

	// The flags are listed whenever one is raised, even if it was up already.
	var earlier uint64
	if behaviour.FloatEnv {
		earlier, m.Slots[hart.FFlags] = m.Slots[hart.FFlags], 0
	}
	before := m.Retired()
	stop := m.interp.Run()
	if behaviour.FloatEnv && m.Slots[hart.FFlags] != 0 {
		t.written = append(t.written, writtenRegister{fflagsNumber, isa.CSRPort})
	}
	m.Slots[hart.FFlags] |= earlier
	if m.Retired() == before {
		return stop
	}

	for i := range behaviour.Ports {
		switch port := &behaviour.Ports[i]; {
		case !port.Written:
		case port.Kind == isa.VPort:
			span := vector.Span(port, vtype, m.VLEN)
			for n := range span {
				t.written = append(t.written, writtenRegister{in.Register(port) + port.Field*span + n, port.Kind})
			}
		case port.Kind == isa.FPort || port.Kind == isa.XPort && in.Register(port) != 0:
			t.written = append(t.written, writtenRegister{in.Register(port), port.Kind})
		case port.Kind == isa.CSRPort && port.Operand < 0:
			t.written = append(t.written, writtenRegister{port.Number, port.Kind})
		case port.Kind == isa.StatePort && port.State.Ext.Custom():
			t.written = append(t.written, writtenRegister{1<<12 + port.State.Index, port.Kind})
		}
	}
	t.finish()
	return stop
}

// served prints an instruction that the System completed, which has left its result in a0.
func (t *tracer) served(in *hart.Instruction) {
	t.begin(in)
	t.written = append(t.written, writtenRegister{int(hart.A0), isa.XPort})
	t.finish()
}

func (t *tracer) begin(in *hart.Instruction) {
	m := t.m
	t.accesses, t.written = t.accesses[:0], t.written[:0]
	t.line = fmt.Appendf(t.line[:0], "core   0: %d 0x%0*x (0x%0*x)", m.Slots[hart.Privilege], m.Set.XLEN/4, in.PC, 2*in.Length, in.Word)
}

func (t *tracer) finish() {
	for _, access := range t.accesses {
		if access.CSR && access.Address == fcsrNumber {
			t.written = append(t.written, writtenRegister{fflagsNumber, isa.CSRPort}, writtenRegister{frmNumber, isa.CSRPort})
		} else if access.CSR {
			t.written = append(t.written, writtenRegister{int(access.Address), isa.CSRPort})
		}
	}
	slices.SortFunc(t.written, func(a, b writtenRegister) int { return cmp.Or(a.number-b.number, cmp.Compare(a.kind, b.kind)) })
	sawVector := false
	for _, w := range slices.Compact(t.written) {
		if w.kind == isa.VPort && !sawVector {
			vtype := isa.VType(t.m.Slots[hart.VType] & 0xff)
			lmul := fmt.Sprint("m", 1<<max(vtype.LogLMUL(), 0))
			if vtype.LogLMUL() < 0 {
				lmul = fmt.Sprint("mf", 1<<-vtype.LogLMUL())
			}
			t.line, sawVector = fmt.Appendf(t.line, " e%d %s l%d", vtype.SEW(), lmul, t.m.Slots[hart.VL]), true
		}
		t.register(w)
	}
	for _, stores := range [...]bool{false, true} {
		for _, access := range t.accesses {
			if access.CSR || access.Store != stores {
				continue
			}
			t.line = fmt.Appendf(t.line, " mem 0x%0*x", t.m.Set.XLEN/4, access.Address)
			if stores {
				t.line = fmt.Appendf(t.line, " 0x%0*x", 2*access.Size, access.Value)
			}
		}
	}
	t.line = append(t.line, '\n')
	_, _ = t.m.Options.Trace.Write(t.line) // the owner of the writer learns of a failure when it flushes
}

func (t *tracer) register(w writtenRegister) {
	m := t.m
	switch w.kind {
	case isa.XPort:
		t.line = fmt.Appendf(t.line, " x%-2d 0x%0*x", w.number, m.Set.XLEN/4, m.Slots[w.number])
	case isa.FPort:
		flen := m.Set.FLEN()
		t.line = fmt.Appendf(t.line, " f%-2d 0x%0*x", w.number, flen/4, m.Slots[int(hart.F0)+w.number]&(1<<flen-1))
	case isa.VPort:
		t.line = fmt.Appendf(t.line, " v%-2d 0x", w.number)
		for _, b := range slices.Backward(m.Vector(w.number)[:m.VLEN/8]) {
			t.line = fmt.Appendf(t.line, "%02x", b)
		}
	case isa.CSRPort:
		name := "unknown"
		if csr := m.Set.CSRAt(w.number); csr != nil {
			name = csr.Name
		}
		value, _ := m.ReadCSR(w.number)
		t.line = fmt.Appendf(t.line, " c%d_%s 0x%0*x", w.number, name, m.Set.XLEN/4, value)
	case isa.StatePort:
		state := m.Set.States[w.number-1<<12]
		t.line = fmt.Appendf(t.line, " %s 0x", state.Name)
		for low := (state.Bits - 1) &^ 63; low >= 0; low -= 64 {
			t.line = fmt.Appendf(t.line, "%0*x", (min(state.Bits-low, 64)+3)/4, m.Slots[int(m.StateSlot(state))+low/64])
		}
	}
}
