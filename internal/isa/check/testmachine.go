package check

import (
	"errors"
	"slices"

	"rivet/internal/isa/model"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// testMachine is as much of a hart as one instruction in a `test` line can reach. All starts at zero.
type testMachine struct {
	in        *model.Instr
	behaviour *model.Behaviour
	values    model.Values
	xlen      int

	registers map[register]bitvec.Vec
	memory    eval.Memory
	jumped    bool
	trapped   bool
	cause     bitvec.Vec

	vector *model.Vector
	vlen   int
	v      []byte
	entry  []byte // v before the instruction
}

// register identifies anything scalar that holds a value.
type register struct {
	kind   model.PortKind
	number int
}

func newTestMachine(in *model.Instr) *testMachine {
	xlen := in.Set().XLEN
	return &testMachine{in: in, xlen: xlen, registers: map[register]bitvec.Vec{}, memory: eval.Memory{}, cause: bitvec.Zero(xlen)}
}

func (m *testMachine) csr(name string) register {
	return register{model.CSRPort, m.in.Set().CSRNamed(name).Number}
}

func (m *testMachine) configure(vl, vlen int) {
	m.behaviour, m.vlen, m.v = m.vector.Full, vlen, make([]byte, 32*vlen/8)
	m.registers[m.csr("vl")] = bitvec.New(64, uint64(vl))
	m.registers[m.csr("vtype")] = bitvec.New(64, uint64(m.vtype()))
}

func (m *testMachine) vtype() model.VType { return model.MakeVType(m.vector.SEW, 0) }

func (m *testMachine) read(r register, width int) bitvec.Vec {
	v, ok := m.registers[r]
	if !ok {
		return bitvec.Zero(width)
	}
	return v.ZExt(max(width, v.Width())).Trunc(width)
}

func (m *testMachine) run() error {
	m.entry = slices.Clone(m.v)
	if _, given := m.registers[m.csr("vlenb")]; !given {
		m.registers[m.csr("vlenb")] = bitvec.New(64, uint64(max(m.vlen, 128)/8))
	}
	if m.vector != nil && !m.vector.Legal(&m.values, m.vtype(), m.vlen) {
		return errors.New("its register groups are not legal with LMUL = 1")
	}
	ports := m.behaviour.Ports
	machine := eval.Machine{
		Get:  func(port int, _ ir.Type, index []bitvec.Vec) bitvec.Vec { return m.get(&ports[port], index) },
		Set:  func(port int, value bitvec.Vec, index []bitvec.Vec) { m.set(&ports[port], value, index) },
		Load: m.memory.Load, Store: m.memory.Store,
	}
	m.jumped = false
	f := m.behaviour.Func
	if m.behaviour.FloatEnv {
		f = withRoundingMode(f, m.read(m.csr("frm"), 8))
	}
	if _, err := machine.Run(f); err != nil {
		return err
	}
	flags := m.csr("fflags")
	m.registers[flags] = m.read(flags, 8).Or(bitvec.New(8, uint64(machine.Raised)))
	if !m.jumped && !m.trapped {
		m.registers[register{kind: model.PCPort}] = m.get(&model.Port{Kind: model.NextPort, Type: ir.Int(m.xlen)}, nil)
	}
	return nil
}

// withRoundingMode returns f with the dynamic rounding mode replaced by a given one.
func withRoundingMode(f *ir.Func, frm bitvec.Vec) *ir.Func {
	fixed := new(ir.Func)
	fixed.CopyFrom(f)
	for v := range ir.Value(len(f.Insts)) {
		if in := f.Inst(v); in.Block != ir.NoBlock && in.Has(ir.Strict) && in.Op.Rounds() {
			b, last := fixed.Before(v), in.NumArgs()-1
			mode := fixed.Arg(v, last)
			mode = b.Select(b.CmpImm(ir.EQ, mode, int64(ir.RoundDynamic)), fixed.Const(ir.I8, frm.Int64()), mode)
			fixed.Args(v)[last] = mode
		}
	}
	return fixed
}

func (m *testMachine) registerOf(p *model.Port) register {
	r := register{p.Kind, p.Register(&m.values)}
	state := p.State
	if p.Kind == model.OwnPort {
		state = p.StateAt(&m.values)
	}
	if csr := m.in.Set().CSRAt(r.number); p.Kind == model.CSRPort && csr != nil {
		state = csr.State
	}
	if state != nil {
		return register{model.StatePort, state.Index}
	}
	return r
}

// elementAt returns the position in bits of an element, or -1 past the end of its group.
func (m *testMachine) elementAt(p *model.Port, index []bitvec.Vec) int {
	size := m.vector.Span(p, m.vtype(), m.vlen) * m.vlen
	first := m.registerOf(p).number*m.vlen + p.Field*size
	if !p.Indexed {
		return first
	}
	if i := index[0].Amount(size); i < size/p.Type.Bits() {
		return first + i*p.Type.Bits()
	}
	return -1
}

func (m *testMachine) get(p *model.Port, index []bitvec.Vec) bitvec.Vec {
	width := p.Type.Bits()
	switch p.Kind {
	case model.OperandPort:
		return bitvec.FromInt(width, m.values[p.Operand])
	case model.NextPort:
		return m.read(register{kind: model.PCPort}, width).Add(bitvec.New(width, uint64(m.in.Length)))
	case model.TablePort:
		if i := index[0].Amount(len(p.Table.Values)); i < len(p.Table.Values) {
			return bitvec.New(width, p.Table.Values[i])
		}
		return bitvec.Zero(width)
	case model.ProbePort:
		return bitvec.FromBool(true)
	case model.VLMaxPort:
		return bitvec.New(width, uint64(m.vtype().VLMax(m.vlen)))
	case model.VPort:
		if at := m.elementAt(p, index); at >= 0 {
			return readBits(m.entry, at, width)
		}
		return bitvec.Zero(width)
	}
	return m.read(m.registerOf(p), width)
}

func (m *testMachine) set(p *model.Port, value bitvec.Vec, index []bitvec.Vec) {
	r := m.registerOf(p)
	switch {
	case p.Kind == model.TrapPort:
		m.trapped, m.cause = true, value
	case p.Kind == model.VPort:
		if at := m.elementAt(p, index); at >= 0 {
			writeBits(m.v, at, value)
		}
	case r == register{model.XPort, 0}, p.Kind == model.CSRPort && len(index) > 0 && index[0].IsZero():
	case p.Sticky:
		m.registers[r] = m.read(r, value.Width()).Or(value)
	default:
		m.registers[r] = value
		m.jumped = m.jumped || p.Kind == model.PCPort
	}
}

// readBits and writeBits move one bit, or whole bytes.
func readBits(data []byte, at, width int) bitvec.Vec {
	if width == 1 {
		return bitvec.New(1, uint64(data[at/8]>>(at%8)))
	}
	return bitvec.FromBytes(width, data[at/8:][:width/8])
}

func writeBits(data []byte, at int, value bitvec.Vec) {
	if value.Width() == 1 {
		data[at/8] = data[at/8]&^(1<<(at%8)) | byte(value.Uint64())<<(at%8)
		return
	}
	copy(data[at/8:], value.AppendBytes(nil))
}
