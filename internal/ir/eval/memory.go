package eval

import (
	"errors"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

var errNoMemory = errors.New("the evaluation has no memory")

type pointer struct {
	space   int
	address uint64
}

func (p pointer) plus(bytes int64) pointer { return pointer{p.space, p.address + uint64(bytes)} }

// access evaluates a load, a store, an atomic update or a block operation.
func (m *Machine) access(v ir.Value) (bitvec.Vec, error) {
	f, in, args := m.f, m.f.Inst(v), m.args
	at := pointer{f.Type(f.Arg(v, 0)).Space(), args[0].Uint64()}
	switch in.Op {
	case ir.OpLoad:
		return m.load(at, in.Type)
	case ir.OpStore:
		return bitvec.Vec{}, m.store(at, f.Type(f.Arg(v, 1)), args[1])
	case ir.OpMemCopy, ir.OpMemMove, ir.OpMemSet:
		return bitvec.Vec{}, m.fill(v, at)
	}
	if m.Atomic != nil {
		return m.Atomic(f, v, args)
	}
	t := f.Type(f.Arg(v, 1))
	old, err := m.load(at, t)
	switch {
	case err != nil:
		return old, err
	case in.Op == ir.OpAtomicRMW:
		return old, m.store(at, t, Update(in.Sub, t, old, args[1]))
	case old.Equal(args[1]):
		return bitvec.FromBool(true).Concat(old), m.store(at, t, args[2])
	}
	return bitvec.FromBool(false).Concat(old), nil
}

func (m *Machine) fill(v ir.Value, to pointer) (err error) {
	from := pointer{m.f.Type(m.f.Arg(v, 1)).Space(), m.args[1].Uint64()}
	size := int64(m.args[2].Amount(DefaultSteps))
	for n := int64(0); n < size && err == nil; n++ {
		i, value := n, m.args[1]
		if m.f.Op(v) != ir.OpMemSet {
			if to.address > from.address {
				i = size - 1 - n
			}
			value, err = m.load(from.plus(i), ir.I8)
		}
		if err == nil {
			err = m.store(to.plus(i), ir.I8, value)
		}
	}
	return err
}

func (m *Machine) load(at pointer, t ir.Type) (whole bitvec.Vec, err error) {
	if m.Load == nil {
		return whole, errNoMemory
	}
	if !t.IsAggregate() {
		whole, err = m.Load(at.space, at.address, int(ir.StoreSize(t)))
		return whole.Trunc(t.TotalBits()), err
	}
	for i, a := 0, t.Aggregate(); i < int(a.Len) && err == nil; i++ {
		var member bitvec.Vec
		member, err = m.load(at.plus(a.Offset(i)), a.Field(i))
		whole = member.Concat(whole)
	}
	return whole, err
}

func (m *Machine) store(at pointer, t ir.Type, value bitvec.Vec) (err error) {
	if m.Store == nil {
		return errNoMemory
	}
	if !t.IsAggregate() {
		return m.Store(at.space, at.address, value.ZExt(8*int(ir.StoreSize(t))))
	}
	for i, a := 0, t.Aggregate(); i < int(a.Len) && err == nil; i++ {
		err = m.store(at.plus(a.Offset(i)), a.Field(i), Member(t, value, i))
	}
	return err
}

// Update returns what an OpAtomicRMW on type t leaves in memory that held old.
func Update(rmw ir.RMW, t ir.Type, old, operand bitvec.Vec) bitvec.Vec {
	one := bitvec.New(old.Width(), 1)
	switch rmw {
	case ir.RMWXchg:
		return operand
	case ir.RMWNand:
		return old.And(operand).Not()
	case ir.RMWUIncWrap:
		return choose(old.Cmp(operand) >= 0, bitvec.Zero(old.Width()), old.Add(one))
	case ir.RMWUDecWrap:
		return choose(old.IsZero() || old.Cmp(operand) > 0, operand, old.Sub(one))
	}
	result, _ := Scalar(&ir.Inst{Op: ir.RMWOp(rmw), Type: t}, t, old, operand)
	return result.Value
}

// Memory is a sparse memory for a Machine, one for all address spaces, that reads as zero until written.
type Memory map[uint64]byte

// Load serves as Machine.Load.
func (m Memory) Load(_ int, address uint64, bytes int) (bitvec.Vec, error) {
	data := make([]byte, bytes)
	for i := range data {
		data[i] = m[address+uint64(i)]
	}
	return bitvec.FromBytes(8*bytes, data), nil
}

// Store serves as Machine.Store.
func (m Memory) Store(_ int, address uint64, value bitvec.Vec) error {
	for i, b := range value.AppendBytes(nil) {
		m[address+uint64(i)] = b
	}
	return nil
}
