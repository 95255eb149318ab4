package eval

import (
	"errors"
	"fmt"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/reuse"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
)

// Machine runs whole functions. What lies outside a function reaches it through the callbacks, any
// of which may be nil if no function needs it. They must not keep the slices that they are given.
// A Machine runs one function at a time and reuses its memory.
type Machine struct {
	Get   func(port int, t ir.Type, indices []bitvec.Vec) bitvec.Vec
	Set   func(port int, value bitvec.Vec, indices []bitvec.Vec)
	Load  func(space int, address uint64, bytes int) (bitvec.Vec, error)
	Store func(space int, address uint64, value bitvec.Vec) error // of a whole number of bytes
	// Atomic, if set, gives the value of OpAtomicRMW and OpCmpXchg, in place of a Load and a Store.
	Atomic func(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error)
	// Other gives the value of any remaining instruction: OpCall, OpInstr, OpAlloca,
	// OpGlobal, OpLoadReserved, OpStoreCond and so on.
	Other func(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error)

	// MaxSteps bounds the instructions of one run; 0 means DefaultSteps.
	MaxSteps int
	// Raised accrues the exceptions of Strict operations, over all runs.
	Raised softfloat.Flags
	// Undefined says whether a result, a branch or an effect of the last run rested on an operation
	// outside its domain. OpUndef does not count: it reads as zero.
	Undefined bool

	f      *ir.Func
	values []slot
	args   []bitvec.Vec
	phis   []slot
}

type slot struct {
	bitvec.Vec
	poison bool
}

// DefaultSteps is the default of Machine.MaxSteps.
const DefaultSteps = 1 << 22

// The ways for a run to end early, beside the errors of callbacks.
var (
	ErrSteps       = errors.New("the evaluation does not end")
	ErrUnreachable = errors.New("the evaluation reaches unreachable code")
)

// Run evaluates f, which it does not change, and returns the operands of its OpRet.
// They stay valid until the next run.
func (m *Machine) Run(f *ir.Func, params ...bitvec.Vec) ([]bitvec.Vec, error) {
	if len(params) != len(f.Params) {
		return nil, fmt.Errorf("%d arguments for %d parameters", len(params), len(f.Params))
	}
	m.f, m.values, m.Undefined = f, reuse.Zeroed(m.values, len(f.Insts)), false
	for i, param := range f.Params {
		m.values[param].Vec = params[i]
	}
	steps := m.MaxSteps
	if steps == 0 {
		steps = DefaultSteps
	}
	for v := f.Blocks[ir.Entry].First; steps > 0; steps-- {
		in := f.Inst(v)
		poison, err := m.gather(v)
		if err != nil {
			return nil, err
		}
		m.Undefined = m.Undefined || poison && !in.Op.IsPure()
		switch {
		case in.Op == ir.OpRet:
			return m.args, nil
		case in.Op.IsTerminator():
			v, err = m.branch(v)
		default:
			m.values[v], err = m.execute(v, poison)
			v = in.Next
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ErrSteps
}

// gather puts the operands of v in m.args, and reports whether any is poison.
func (m *Machine) gather(v ir.Value) (poison bool, err error) {
	m.args = m.args[:0]
	for _, arg := range m.f.Args(v) {
		operand, err := m.operand(arg)
		if err != nil {
			return false, err
		}
		m.args = append(m.args, operand.Vec)
		poison = poison || operand.poison
	}
	return poison, nil
}

func (m *Machine) operand(v ir.Value) (slot, error) {
	in := m.f.Inst(v)
	switch {
	case in.Block != ir.NoBlock || in.Op == ir.OpParam:
		return m.values[v], nil
	case in.Op == ir.OpUndef:
		return slot{Vec: bitvec.Zero(Width(in.Type))}, nil
	case in.Op == ir.OpBuild:
		var whole slot
		for _, arg := range m.f.Args(v) {
			part, err := m.operand(arg)
			if err != nil {
				return whole, err
			}
			whole.Vec = part.Concat(whole.Vec)
		}
		return whole, nil
	}
	if value, ok := Const(m.f, v); ok {
		return slot{Vec: value}, nil
	}
	value, err := m.other(v, nil)
	return slot{Vec: value}, err
}

func (m *Machine) other(v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
	if m.Other == nil {
		return bitvec.Vec{}, fmt.Errorf("cannot evaluate %s", m.f.Describe(v))
	}
	return m.Other(m.f, v, args)
}

// branch follows a terminator, sets the phis of its target and returns the instruction after them.
func (m *Machine) branch(v ir.Value) (ir.Value, error) {
	f, in, taken := m.f, m.f.Inst(v), 0
	switch in.Op {
	case ir.OpJump, ir.OpTry:
	case ir.OpBr:
		taken = 1 - int(m.args[0].Uint64())
	case ir.OpBrCmp:
		if holds, _ := condition(in.Pred(), f.Type(f.Arg(v, 0)), m.args[0], m.args[1]); !holds {
			taken = 1
		}
	case ir.OpSwitch:
		for i, value := range m.args[1:] {
			if value.Equal(m.args[0]) {
				taken = i + 1
			}
		}
	case ir.OpUnreachable:
		return ir.None, ErrUnreachable
	default:
		return ir.None, fmt.Errorf("cannot evaluate %s", in.Op)
	}
	to := f.Succs(in.Block)[taken]
	m.phis = m.phis[:0]
	for phi := range f.Phis(to) {
		value, err := m.operand(f.PhiValue(phi, in.Block))
		if err != nil {
			return ir.None, err
		}
		m.phis = append(m.phis, value)
	}
	next := f.Blocks[to].First
	for _, value := range m.phis {
		m.values[next], next = value, f.Inst(next).Next
	}
	return next, nil
}

func (m *Machine) execute(v ir.Value, poison bool) (out slot, err error) {
	f, in := m.f, m.f.Inst(v)
	if in.Op.IsPure() {
		if result, ok := Inst(f, v, m.args...); ok {
			m.Raised |= result.Raised
			m.Undefined = m.Undefined || result.Undefined && in.Op.IsDivision()
			return slot{result.Value, result.Undefined || poison && m.passesPoison(v)}, nil
		}
	}
	switch op := in.Op; {
	case op == ir.OpGet && m.Get != nil:
		out.Vec = m.Get(int(in.Aux), in.Type, m.args)
	case op == ir.OpSet && m.Set != nil:
		m.Set(int(in.Aux), m.args[0], m.args[1:])
	case op == ir.OpFence, op == ir.OpLifetimeStart, op == ir.OpLifetimeEnd:
	case op.IsAccess(), op.IsBlockAccess():
		out.Vec, err = m.access(v)
	default:
		out.Vec, err = m.other(v, m.args)
	}
	return out, err
}

// passesPoison reports whether an instruction with some poison operand gives poison.
func (m *Machine) passesPoison(v ir.Value) bool {
	args := m.f.Args(v)
	switch m.f.Op(v) {
	case ir.OpFreeze:
		return false
	case ir.OpSelect:
		if !m.f.Type(args[0]).IsVector() {
			return m.values[args[0]].poison || m.values[args[2-m.args[0].Uint64()]].poison
		}
	}
	return true
}
