package spmd_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/front/spmd"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/opt"
)

const (
	lanes     = 8
	variables = 4
	laneBytes = 64 // of memory for each lane
	stackBase = lanes * laneBytes
)

// A drawer makes a function of memory, a lane's number and a uniform number. It nests branches, switches and loops,
// with breaks and continues over any number of levels, on conditions of which about half are uniform.
type drawer struct {
	*rand.Rand
	ir.Builder
	memory, lane, uniform ir.Value
	slots                 []ir.Value
	array                 ir.Value   // of four words, indexed at run time
	escapes               []ir.Block // where a break, a continue or a return may go
}

func newFunc(m *ir.Module) (f *ir.Func, params []ir.Value) {
	f = ir.NewFunc(m, ir.NoSym)
	for _, t := range []ir.Type{m.Layout.Ptr(0), ir.I32, ir.I32} {
		params = append(params, f.AddParam(ir.Param{Type: t}))
	}
	return f, params
}

func draw(m *ir.Module, seed uint64) *ir.Func {
	f, params := newFunc(m)
	d := drawer{Rand: rand.New(rand.NewPCG(seed, 0)), Builder: f.AtEnd(ir.Entry), memory: params[0], lane: params[1], uniform: params[2]}
	d.array = d.Alloca(f.Type(d.memory), 16, 2)
	for i := range int64(variables) {
		d.newSlot(f.Const(ir.I32, i))
		d.Store(d.Offset(d.array, 4*i), d.uniform, 2)
	}
	end := f.NewBlock()
	d.escapes = []ir.Block{end}
	d.statements(4)
	d.Jump(end)
	d.MoveTo(end)
	for i, slot := range d.slots[:variables] {
		d.Store(d.own(f.Const(ir.I32, int64(i))), d.Load(ir.I32, slot, 2), 2)
	}
	d.Ret()
	new(opt.Tidier).Run(f)
	return f
}

func (d *drawer) newSlot(initial ir.Value) ir.Value {
	slot := d.Alloca(d.F.Type(d.memory), 4, 2)
	d.Store(slot, initial, 2)
	d.slots = append(d.slots, slot)
	return slot
}

func (d *drawer) element(array, index ir.Value, size int64) ir.Value {
	return d.Binary(ir.OpPtrAdd, array, d.BinaryImm(ir.OpMul, d.Resize(ir.I64, index, true), size))
}

// own returns the address of a word of the lane's memory.
func (d *drawer) own(index ir.Value) ir.Value {
	return d.element(d.element(d.memory, d.lane, laneBytes), index, 4)
}

func (d *drawer) leaf() ir.Value {
	switch d.IntN(8) {
	case 0:
		return d.lane
	case 1, 2:
		return d.uniform
	case 3:
		return d.F.Const(ir.I32, d.Int64N(9))
	}
	return d.Load(ir.I32, d.slots[d.IntN(len(d.slots))], 2)
}

func (d *drawer) value() ir.Value {
	return d.Binary([]ir.Op{ir.OpAdd, ir.OpXor, ir.OpMul, ir.OpSub}[d.IntN(4)], d.leaf(), d.leaf())
}

func (d *drawer) small() ir.Value { return d.BinaryImm(ir.OpAnd, d.value(), 3) }

func (d *drawer) statements(depth int) {
	for range 1 + d.IntN(3) {
		switch kind := d.IntN(10); {
		case kind < 3 && depth > 0:
			d.choice(depth)
		case kind < 5 && depth > 0:
			d.loop(depth)
		case kind == 5:
			d.Store(d.own(d.BinaryImm(ir.OpAdd, d.small(), variables)), d.value(), 2)
		case kind == 6:
			d.Store(d.element(d.array, d.small(), 4), d.value(), 2)
			d.Store(d.slots[0], d.Load(ir.I32, d.element(d.array, d.small(), 4), 2), 2)
		default:
			d.Store(d.slots[d.IntN(variables)], d.value(), 2)
		}
	}
}

func (d *drawer) choice(depth int) {
	ways, after := []ir.Block{d.F.NewBlock(), d.F.NewBlock()}, d.F.NewBlock()
	if d.IntN(4) == 0 {
		ways = append(ways, d.F.NewBlock())
		cases := []ir.Value{d.small(), d.F.Const(ir.I32, 0), d.F.Const(ir.I32, 1), d.F.Const(ir.I32, 3)}
		d.Terminate(ir.OpSwitch, cases, ways[0], ways[1], ways[2], ways[d.IntN(3)])
	} else {
		d.Br(d.CmpImm(ir.ULT, d.small(), 1+d.Int64N(3)), ways[0], ways[1])
	}
	for i, way := range ways {
		if d.MoveTo(way); d.IntN(3) > 0 {
			d.statements(depth - 1)
		}
		switch kind := d.IntN(6); {
		case i > 0 && kind < 2:
			d.Jump(d.escapes[d.IntN(len(d.escapes))])
		case i > 0 && kind == 2:
			d.Jump(ways[i-1]) // falls through
		default:
			d.Jump(after)
		}
	}
	d.MoveTo(after)
}

func (d *drawer) loop(depth int) {
	head, body, after := d.F.NewBlock(), d.F.NewBlock(), d.F.NewBlock()
	bound, counter := d.small(), d.newSlot(d.F.Const(ir.I32, 0))
	d.Jump(head)
	d.MoveTo(head)
	round := d.Load(ir.I32, counter, 2)
	d.Store(counter, d.BinaryImm(ir.OpAdd, round, 1), 2)
	d.Br(d.Cmp(ir.ULT, round, bound), body, after)
	d.MoveTo(body)
	d.escapes = append(d.escapes, head, after)
	d.statements(depth - 1)
	d.Jump(head)
	d.MoveTo(after)
	d.Store(d.slots[d.IntN(variables)], d.Binary(ir.OpAdd, d.leaf(), d.leaf()), 2)
	d.escapes, d.slots = d.escapes[:len(d.escapes)-2], d.slots[:len(d.slots)-1]
}

// run evaluates f on memory, whose end serves as the stack.
func run(t *testing.T, f *ir.Func, memory []byte, lane, uniform int) {
	t.Helper()
	load := func(_ int, at uint64, size int) (bitvec.Vec, error) {
		return bitvec.FromBytes(8*size, memory[at:][:size]), nil
	}
	store := func(_ int, at uint64, value bitvec.Vec) error { value.AppendBytes(memory[at:at]); return nil }
	stack := uint64(stackBase)
	other := func(f *ir.Func, v ir.Value, args []bitvec.Vec) (result bitvec.Vec, _ error) {
		switch f.Op(v) {
		case ir.OpAlloca:
			stack += uint64(f.Inst(v).Aux)
			return bitvec.New(64, stack-uint64(f.Inst(v).Aux)), nil
		case ir.OpGlobal:
			return bitvec.Zero(64), nil
		}
		part := func(arg, width, lane int) bitvec.Vec { return args[arg].Extract(lane*width, width) }
		scatters := strings.HasSuffix(f.Intrinsic(v), "scatter")
		for lane := range lanes {
			word := bitvec.Zero(32)
			if scatters && part(3, 1, lane).Uint64() != 0 {
				_ = store(0, part(2, 64, lane).Uint64(), part(1, 32, lane))
			} else if !scatters && part(2, 1, lane).Uint64() != 0 {
				word, _ = load(0, part(1, 64, lane).Uint64(), 4)
			}
			result = word.Concat(result)
		}
		return result, nil
	}
	machine := eval.Machine{Load: load, Store: store, Other: other}
	if _, err := machine.Run(f, bitvec.Zero(64), bitvec.New(32, uint64(lane)), bitvec.New(32, uint64(uniform))); err != nil {
		t.Fatalf("%v\n%s", err, f)
	}
}

func TestLanesDoWhatInvocationsWould(t *testing.T) {
	for seed := range uint64(600) {
		m := ir.NewModule(nil, ir.LayoutFor(64))
		scalar, count := draw(m, seed), 1+int(seed%lanes)
		wide, params := newFunc(m)
		if !spmd.Widen(wide, scalar, params, wide.Const(ir.I32, int64(count)), spmd.Options{Lanes: lanes, Number: 1, NarrowOffsets: true}) {
			t.Fatalf("seed %d is not widened:\n%s", seed, scalar)
		}
		if err := new(ir.Verifier).Check(wide); err != nil {
			t.Fatalf("seed %d: %v\n%s\n%s", seed, err, scalar, wide)
		}
		for uniform := range 4 {
			want, got := make([]byte, 2*stackBase), make([]byte, 2*stackBase)
			for lane := range count {
				run(t, scalar, want, lane, uniform)
			}
			if run(t, wide, got, 0, uniform); !bytes.Equal(got[:stackBase], want[:stackBase]) {
				t.Fatalf("seed %d goes wrong with %d lanes and the uniform %d:\n%s\n%s", seed, count, uniform, scalar, wide)
			}
		}
	}
}

// TestUniformControlStays counts to a uniform bound: the loop needs no mask, and its counter no vector.
func TestUniformControlStays(t *testing.T) {
	m := ir.NewModule(nil, ir.LayoutFor(64))
	f, params := newFunc(m)
	b, loop, after := f.AtEnd(ir.Entry), f.NewBlock(), f.NewBlock()
	b.Jump(loop)
	b.MoveTo(loop)
	i := b.Phi(loop, ir.I32, []ir.Value{f.Const(ir.I32, 0)}, []ir.Block{ir.Entry})
	b.Store(params[0], i, 2)
	f.AddIncoming(i, b.BinaryImm(ir.OpAdd, i, 1), loop)
	b.Br(b.Cmp(ir.ULT, i, params[2]), loop, after)
	b.MoveTo(after)
	b.Ret()
	wide, args := newFunc(m)
	if !spmd.Widen(wide, f, args, ir.None, spmd.Options{Lanes: lanes, Number: 1}) || strings.Contains(wide.String(), " x ") {
		t.Errorf("vectors remain in\n%s", wide)
	}
}
