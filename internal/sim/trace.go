package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
)

const (
	templates  = 1 << 17
	traceChunk = 1 << 17 // bytes that are written at once

	fflagsNumber, frmNumber = 1, 2
	firstStateNumber        = 1 << 12 // so that states sort after CSRs
	longestOpening          = len("core   0: 0 0x0123456789abcdef (0x0123456789abcdef)")
	privilegeColumn         = len("core   0: ")
)

// tracer runs one instruction at a time and prints it as Spike's --log-commits does.
type tracer struct {
	m        *Machine
	accesses []interp.Access
	written  []writtenRegister
	text     []byte
	// templates and details are a cache, by address.
	templates *[templates]template
	details   *[templates]details
	// used lists the entries that forget must clear.
	used []int32
	// checker, if set, gets each line.
	checker  *checker
	observer func(interp.Access)
}

// template is what all the lines of one instruction have in common. It fits a line of the host's cache.
type template struct {
	pc uint64
	// opening has a fixed size, which is quicker to copy. Its length is 0 if the entry is unused.
	opening [longestOpening]byte
	length  uint8
	// plain says that the instruction writes no register but x[rd], which may be x0. Then its details are not needed.
	plain bool
	rd    uint8
}

// details is the rest of what is known of an instruction.
type details struct {
	hart.Instruction
	// written is for a scalar instruction; that of a vector one depends on vtype.
	written  []writtenRegister
	floatEnv bool
}

// writtenRegister sorts as Spike lists them: by number, and then by file.
type writtenRegister struct {
	number int
	kind   isa.PortKind
}

func newTracer(m *Machine) *tracer {
	t := &tracer{m: m, templates: new([templates]template), details: new([templates]details), text: make([]byte, 0, 2*traceChunk)}
	m.interp.Observe(func(access interp.Access) {
		if t.accesses = append(t.accesses, access); t.observer != nil {
			t.observer(access)
		}
	})
	if m.Options.Check != nil {
		t.checker = newChecker(m, m.Options.Check)
	}
	return t
}

func (t *tracer) forget() {
	for _, index := range t.used {
		t.templates[index] = template{}
	}
	t.used = t.used[:0]
}

// template returns that of the instruction at PC, or nil if it cannot be executed.
func (t *tracer) template() (*template, *details) {
	m := t.m
	index := m.PC / 2 % templates
	p, d := &t.templates[index], &t.details[index]
	if p.length > 0 && p.pc == m.PC {
		return p, d
	}
	var in hart.Instruction
	if _, ok := m.Decode(m.PC, &in); !ok {
		return nil, nil
	}
	if p.length == 0 {
		t.used = append(t.used, int32(index))
	}
	*p, d.Instruction = template{pc: m.PC}, in
	opening := appendHex(append(p.opening[:0], "core   0: 0"...), d.PC, m.Set.XLEN/4)
	opening = append(appendDigits(append(opening, " (0x"...), d.Word, 2*d.Length), ')')
	p.length = uint8(copy(p.opening[:], opening))
	if d.Base.IsVector() {
		return p, d
	}
	d.listWrites(m, d.Base.Behaviour(), nil)
	switch {
	case d.floatEnv:
	case len(d.written) == 0:
		p.plain = true
	case len(d.written) == 1 && d.written[0].kind == isa.XPort:
		p.plain, p.rd = true, uint8(d.written[0].number)
	}
	return p, d
}

func (p *details) listWrites(m *Machine, b *isa.Behaviour, vector *isa.Vector) {
	p.written, p.floatEnv = p.written[:0], b.FloatEnv
	for i := range b.Ports {
		switch port := &b.Ports[i]; {
		case !port.Written:
		case port.Kind == isa.VPort:
			vtype, _ := m.VType()
			span := vector.Span(port, vtype, m.VLEN)
			for n := range span {
				p.written = append(p.written, writtenRegister{p.Register(port) + port.Field*span + n, port.Kind})
			}
		case port.Kind == isa.FPort || port.Kind == isa.XPort && p.Register(port) != 0:
			p.written = append(p.written, writtenRegister{p.Register(port), port.Kind})
		case port.Kind == isa.CSRPort && port.Operand < 0:
			p.written = append(p.written, writtenRegister{port.Number, port.Kind})
		case port.Kind == isa.OwnPort || port.Kind == isa.StatePort && port.State.Ext.Custom():
			p.written = append(p.written, writtenRegister{firstStateNumber + port.StateAt(&p.Values).Index, isa.StatePort})
		}
	}
}

// run is the Run of an engine. It also stops after an instruction that the checker objects to.
func (t *tracer) run() (stop hart.Stop) {
	m := t.m
	for m.Fuel > 0 && stop.Reason == hart.OutOfFuel && (t.checker == nil || t.checker.verdict == nil) {
		if stop = t.step(); len(m.breakpoints) > 0 && m.breakpoints[m.PC] && stop.Reason == hart.OutOfFuel {
			stop.Reason = hart.AtBreakpoint
		}
	}
	t.flush()
	return stop
}

func (t *tracer) flush() {
	if w := t.m.Options.Trace; w != nil {
		_, _ = w.Write(t.text) // the owner of the writer learns of a failure when it flushes
	}
	t.text = t.text[:0]
}

func (t *tracer) step() hart.Stop {
	m := t.m
	p, d := t.template()
	if p == nil {
		return m.interp.Step()
	}
	// The flags are listed whenever one is raised, even if it was up already.
	var earlier uint64
	floatEnv := false
	if t.written = t.written[:0]; p.rd != 0 {
		t.written = append(t.written, writtenRegister{int(p.rd), isa.XPort})
	} else if !p.plain {
		if d.Base.IsVector() {
			vtype, _ := m.VType()
			vector := d.Base.Vector(vtype.SEW())
			if vector == nil {
				return m.interp.Step()
			}
			d.listWrites(m, vector.Full, vector)
		}
		if t.written, floatEnv = append(t.written, d.written...), d.floatEnv; floatEnv {
			earlier, m.Slots[hart.FFlags] = m.Slots[hart.FFlags], 0
		}
	}
	start, fuel, cycle := t.open(p), m.Fuel, m.Elapsed()
	stop := m.interp.Step()
	if floatEnv && m.Slots[hart.FFlags] != 0 {
		t.written = append(t.written, writtenRegister{fflagsNumber, isa.CSRPort})
	}
	if m.Slots[hart.FFlags] |= earlier; m.Fuel == fuel {
		t.text = t.text[:start]
	} else {
		t.finish(d, start, cycle)
	}
	return stop
}

// served prints the instruction at PC, which the System has completed and which has left its result in a0.
func (t *tracer) served() {
	p, d := t.template()
	start := t.open(p)
	t.written = append(t.written[:0], writtenRegister{int(hart.A0), isa.XPort})
	t.finish(d, start, t.m.Elapsed())
	t.flush()
}

// open starts a line, and returns where.
func (t *tracer) open(p *template) int {
	start := len(t.text)
	t.text, t.accesses = slices.Grow(t.text, longestOpening), t.accesses[:0]
	*(*[longestOpening]byte)(t.text[start : start+longestOpening]) = p.opening
	t.text = t.text[:start+int(p.length)]
	t.text[start+privilegeColumn] += byte(t.m.Slots[hart.Privilege])
	return start
}

func (t *tracer) finish(d *details, start int, cycle uint64) {
	t.appendRegisters()
	if len(t.accesses) > 0 {
		t.appendAccesses(false)
		t.appendAccesses(true)
	}
	if t.checker != nil {
		t.checker.check(&d.Instruction, t.text[start:], t.accesses)
	}
	if t.m.Options.TraceCycles {
		t.text = strconv.AppendUint(append(t.text, " ; cycle "...), cycle, 10)
	}
	if t.text = append(t.text, '\n'); len(t.text) >= traceChunk {
		t.flush()
	}
}

func (t *tracer) appendRegisters() {
	for _, access := range t.accesses {
		if access.CSR && access.Address == hart.CSRFloatControl {
			t.written = append(t.written, writtenRegister{fflagsNumber, isa.CSRPort}, writtenRegister{frmNumber, isa.CSRPort})
		} else if access.CSR {
			t.written = append(t.written, writtenRegister{int(access.Address), isa.CSRPort})
		}
	}
	if len(t.written) > 1 {
		slices.SortFunc(t.written, func(a, b writtenRegister) int { return cmp.Or(a.number-b.number, cmp.Compare(a.kind, b.kind)) })
		t.written = slices.Compact(t.written)
	}
	sawVector := false
	for _, w := range t.written {
		if w.kind == isa.VPort && !sawVector {
			vtype, _ := t.m.VType()
			lmul := fmt.Sprint("m", 1<<max(vtype.LogLMUL(), 0))
			if vtype.LogLMUL() < 0 {
				lmul = fmt.Sprint("mf", 1<<-vtype.LogLMUL())
			}
			t.text, sawVector = fmt.Appendf(t.text, " e%d %s l%d", vtype.SEW(), lmul, t.m.Slots[hart.VL]), true
		}
		t.appendRegister(w)
	}
}

func (t *tracer) appendAccesses(stores bool) {
	for _, access := range t.accesses {
		if access.CSR || access.Store != stores {
			continue
		}
		digits := max(t.m.Set.XLEN, bits.Len64(access.Address)+3) / 4 // a far address may be longer
		if t.text = appendHex(append(t.text, " mem"...), access.Address, digits); stores {
			t.text = appendHex(t.text, access.Value, 2*access.Size)
		}
	}
}

// appendName adds a space, and a register's letter and number in three columns.
func appendName(text []byte, letter byte, number int) []byte {
	if number < 10 {
		return append(text, ' ', letter, '0'+byte(number), ' ')
	}
	return append(text, ' ', letter, '0'+byte(number/10), '0'+byte(number%10))
}

func (t *tracer) appendRegister(w writtenRegister) {
	m := t.m
	switch w.kind {
	case isa.XPort:
		t.text = appendHex(appendName(t.text, 'x', w.number), m.Slots[w.number], m.Set.XLEN/4)
	case isa.FPort:
		t.text = appendHex(appendName(t.text, 'f', w.number), m.Slots[int(hart.F0)+w.number], m.Set.FLEN()/4)
	case isa.VPort:
		t.text = append(appendName(t.text, 'v', w.number), " 0x"...)
		for at := m.VLEN/8 - 8; at >= 0; at -= 8 {
			t.text = appendDigits(t.text, binary.LittleEndian.Uint64(m.Vector(w.number)[at:]), 16)
		}
	case isa.CSRPort:
		name := "unknown"
		if csr := m.Set.CSRAt(w.number); csr != nil {
			name = csr.Name
		}
		value, _ := m.ReadCSR(w.number)
		t.text = strconv.AppendInt(append(t.text, " c"...), int64(w.number), 10)
		t.text = appendHex(append(append(t.text, '_'), name...), value, m.Set.XLEN/4)
	case isa.StatePort:
		state := m.Set.States[w.number-firstStateNumber]
		t.text = append(append(append(t.text, ' '), state.Name...), " 0x"...)
		for low := (state.Bits - 1) &^ 63; low >= 0; low -= 64 {
			t.text = appendDigits(t.text, m.Slots[int(m.StateSlot(state))+low/64], (min(state.Bits-low, 64)+3)/4)
		}
	}
}

func appendHex(text []byte, value uint64, digits int) []byte {
	return appendDigits(append(text, ' ', '0', 'x'), value, digits)
}

// appendDigits adds the last hexadecimal digits of a value. Package fmt would take most of a trace's time.
func appendDigits(text []byte, value uint64, digits int) []byte {
	end := len(text) + digits
	if value <<= 64 - 4*digits; digits > 8 {
		text = binary.BigEndian.AppendUint64(text, eightDigits(uint32(value>>32)))
		value <<= 32
	}
	return binary.BigEndian.AppendUint64(text, eightDigits(uint32(value>>32)))[:end]
}

// eightDigits spreads the nibbles of a word over bytes, and turns all of them into characters at once.
func eightDigits(word uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(word)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * ones)
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'0'-10)
}
