package legal

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// trial compares functions before and after legalizing, on random memory.
type trial struct {
	*testing.T
	*rand.Rand
	l *Legalizer
}

func onEachMachine(t *testing.T, test func(trial)) {
	for name, target := range machines() {
		t.Run(name, func(t *testing.T) { test(trial{t, rand.New(rand.NewPCG(9, 7)), New(target)}) })
	}
}

// slot is the distance between operands in memory. The result comes first.
const slot = 128

func (t trial) value(of ir.Type) bitvec.Vec {
	width := of.Bits()
	if of.IsVector() {
		var whole bitvec.Vec
		for range of.Lanes() {
			whole = whole.Concat(t.value(of.Elem()))
		}
		return whole
	}
	random := bitvec.FromWords(width, t.Uint64(), t.Uint64(), t.Uint64(), t.Uint64())
	if of.IsFloat() {
		m := formatOf(of)
		near := min(max(m.bias()+t.IntN(170)>>t.IntN(6)-30>>t.IntN(6), 0), m.maxExponent())
		exponent := [...]int{0, m.maxExponent(), m.bias(), near, near, near}[t.IntN(6)]
		fraction := random.Shl(t.IntN(2) * t.IntN(width)).Trunc(m.fraction).ZExt(width)
		return m.withExponent(exponent).Or(fraction).Or(random.And(bitvec.MinSigned(width)))
	}
	return [...]bitvec.Vec{
		random, random, random.AShr(t.IntN(width)), random.LShr(t.IntN(width)), random.Shl(t.IntN(width)),
		bitvec.New(width, t.Uint64N(uint64(width))), bitvec.New(width, t.Uint64N(uint64(width))),
		bitvec.FromInt(width, t.Int64N(5)-2), bitvec.MinSigned(width), bitvec.New(width, 1).Shl(t.IntN(width)),
	}[t.IntN(10)]
}

// operand loads a value, or makes one of the shapes that expansions look for.
func (t trial) operand(b *ir.Builder, of ir.Type, at ir.Value, shape int) ir.Value {
	loaded := b.Load(of, at, uint8(t.IntN(4)))
	switch {
	case shape == 0:
		return eval.Literal(b.F, of, t.value(of))
	case shape <= 2 && of.IsInt() && of.Bits() > 1:
		return b.Resize(of, b.Resize(ir.Int(max(of.Bits()/2>>t.IntN(2), 1)), loaded, false), shape == 1)
	}
	return loaded
}

func (t trial) function() (*ir.Func, *ir.Builder, ir.Value) {
	f := ir.NewFunc(ir.NewModule(nil, ir.LayoutFor(t.l.word.Bits())), ir.NoSym)
	return f, new(f.AtEnd(ir.Entry)), f.AddParam(ir.Param{Type: t.l.pointer})
}

// check tries an instruction on several shapes and values of its operands.
func (t trial) check(in ir.Inst, operands ...ir.Type) {
	for round := range 4 {
		f, b, base := t.function()
		var args []ir.Value
		for i, of := range operands {
			shape := [...]int{3, 3 * (len(operands) - 1 - i), 1 + t.IntN(2), t.IntN(4)}[round]
			args = append(args, t.operand(b, of, b.Offset(base, int64(slot*(i+1))), shape))
		}
		if in.Op == ir.OpShuffle {
			f.Masks = append(f.Masks, ir.Mask{Name: ir.MaskZipHigh})
		}
		b.Store(base, b.Emit(in, args...), uint8(t.IntN(4)))
		b.Ret()
		t.compare(f, in.Type, operands)
	}
}

func (t trial) compare(f *ir.Func, result ir.Type, operands []ir.Type) {
	g := legalized(t.T, t.l, f)
	for range 4 {
		before := &world{Memory: eval.Memory{}}
		for i, of := range operands {
			_ = before.Store(0, uint64(slot*(i+1)), t.value(of))
		}
		input, after := maps.Clone(before.Memory), &world{Memory: maps.Clone(before.Memory)}
		if _, undefined, err := before.run(f, bitvec.Zero(t.l.word.Bits())); err != nil {
			t.Fatal(err)
		} else if undefined {
			continue
		}
		_, undefined, err := after.run(g, bitvec.Zero(t.l.word.Bits()))
		for i, of := range slices.Concat([]ir.Type{result}, operands) {
			want, _ := before.Load(0, uint64(slot*i), int(ir.StoreSize(of)))
			got, _ := after.Load(0, uint64(slot*i), int(ir.StoreSize(of)))
			if err != nil || undefined || !got.Equal(want) && (!isNaN(of, got) || !isNaN(of, want)) {
				first, _ := input.Load(0, slot, 32)
				second, _ := input.Load(0, 2*slot, 32)
				t.Fatalf("on %v, %v: got %v, want %v (%v, undefined %v)\n%s\nbecame\n%s", first, second, got, want, err, undefined, f, g)
			}
		}
	}
}

func isNaN(t ir.Type, bits bitvec.Vec) bool {
	format, _ := softfloat.FormatOf(t.Bits())
	if t == ir.BF16 {
		format = softfloat.BFloat
	}
	return t.IsFloat() && format.IsNaN(bits.Uint64())
}

var integerWidths = []int{1, 3, 8, 16, 24, 32, 33, 48, 64, 96, 128, 256}

func TestIntegers(t *testing.T) {
	onEachMachine(t, func(t trial) {
		for _, width := range integerWidths {
			of := ir.Int(width)
			for _, op := range integerOps() {
				slow := (op.IsDivision() || op.IsHighProduct() || op == ir.OpSMulOverflow || op == ir.OpUMulOverflow) && width > 96
				if op == ir.OpBswap && width%16 != 0 || slow && width > 2*t.l.word.Bits() || (op == ir.OpSCmp || op == ir.OpUCmp) && width == 1 {
					continue
				}
				in, operands := sample(op, of, ir.Void)
				if t.check(in, operands...); op.IsShift() || op.IsDivision() && width <= 64 {
					in.Flags = ir.Total
					t.check(in, operands...)
				}
			}
			for p := ir.EQ; p < ir.NumPreds; p++ {
				t.check(ir.Inst{Op: ir.OpICmp, Type: ir.I1, Sub: uint8(p)}, of, of)
			}
			t.check(ir.Inst{Op: ir.OpSelect, Type: of}, ir.I1, of, of)
			for _, wider := range integerWidths {
				if wider > width {
					t.check(ir.Inst{Op: extension(t.IntN(2) == 1), Type: ir.Int(wider)}, of)
					t.check(ir.Inst{Op: ir.OpTrunc, Type: of}, ir.Int(wider))
				}
			}
		}
	})
}

func TestByConstants(t *testing.T) {
	onEachMachine(t, func(t trial) {
		for _, of := range []ir.Type{ir.I8, ir.I16, ir.Int(21), ir.I32, ir.I64} {
			for _, c := range []int64{-7, -4, -1, 2, 3, 5, 6, 7, 10, 14, 19, 28, 100, 127, 641, 1000000007} {
				for _, op := range []ir.Op{ir.OpMul, ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem} {
					f, b, base := t.function()
					x := t.operand(b, of, b.Offset(base, slot), 1+t.IntN(5))
					b.Store(base, b.BinaryImm(op, x, c), 3)
					b.Ret()
					t.compare(f, of, []ir.Type{of})
				}
			}
		}
	})
}

func TestFloats(t *testing.T) {
	floats := []ir.Type{ir.F16, ir.BF16, ir.F32, ir.F64}
	onEachMachine(t, func(t trial) {
		for _, of := range floats {
			for op := range ir.AllOps(ir.ClassFloat) {
				if in, operands := sample(op, of, ir.Void); op != ir.OpFMulAdd && op != ir.OpFRound && op != ir.OpFClass {
					t.check(in, operands...)
				}
			}
			for n := range uint8(16) {
				t.check(ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: n}, of, of)
				t.check(ir.Inst{Op: ir.OpFRound, Type: of, Sub: n % 5}, of)
				t.check(ir.Inst{Op: ir.OpFClass, Type: ir.I1, Aux: t.Int64N(1 << 10)}, of)
			}
			for _, wider := range floats {
				for i := 0; i < 6 && wider.Bits() > of.Bits(); i++ {
					t.check(ir.Inst{Op: ir.OpFPExt, Type: wider}, of)
					t.check(ir.Inst{Op: ir.OpFPTrunc, Type: of}, wider)
				}
			}
			for _, width := range []int{1, 8, 32, 40, 64, 128, 200} {
				for _, op := range []ir.Op{ir.OpFPToSI, ir.OpFPToUI, ir.OpFPToSISat, ir.OpFPToUISat} {
					t.check(ir.Inst{Op: op, Type: ir.Int(width)}, of)
				}
				t.check(ir.Inst{Op: ir.OpSIToFP, Type: of}, ir.Int(width))
				t.check(ir.Inst{Op: ir.OpUIToFP, Type: of}, ir.Int(width))
			}
		}
	})
}

func TestFixedVectors(t *testing.T) {
	onEachMachine(t, func(t trial) {
		for _, of := range []ir.Type{ir.Vector(ir.I8, 8, false), ir.Vector(ir.I64, 3, false), ir.Vector(ir.Int(3), 8, false)} {
			mask := of.WithElem(ir.I1)
			t.check(ir.Inst{Op: ir.OpSMax, Type: of}, of, of)
			t.check(ir.Inst{Op: ir.OpShuffle, Type: of}, of, of)
			t.check(ir.Inst{Op: ir.OpICmp, Type: mask, Sub: uint8(ir.SLT)}, of, of)
			t.check(ir.Inst{Op: ir.OpSelect, Type: of}, mask, of, of)
			t.check(ir.Inst{Op: ir.OpSelect, Type: of}, ir.I1, of, of)
			t.check(ir.Inst{Op: ir.OpUAddOverflow, Type: ir.Tuple(of, mask)}, of, of)
			t.check(ir.Inst{Op: ir.OpExtractLane, Type: of.Elem()}, of, ir.Int(3))
			t.check(ir.Inst{Op: ir.OpInsertLane, Type: of}, of, of.Elem(), ir.Int(3))
			t.check(ir.Inst{Op: ir.OpReduce, Type: of.Elem(), Sub: uint8(ir.OpUMin)}, of)
			t.check(ir.Inst{Op: ir.OpBitcast, Type: ir.Int(of.TotalBits())}, of)
			t.check(ir.Inst{Op: ir.OpBitcast, Type: ir.Vector(ir.Int(of.TotalBits()/2), 2, false)}, of)
		}
	})
}

func TestAtomics(t *testing.T) {
	onEachMachine(t, func(t trial) {
		for _, of := range []ir.Type{ir.I8, ir.I16, ir.I32, t.l.word, ir.F32} {
			for rmw := ir.RMWXchg; rmw <= ir.RMWUDecWrap+1; rmw++ {
				if of.IsFloat() != (rmw >= ir.RMWFAdd && rmw <= ir.RMWFMin) {
					continue
				}
				f, b, base := t.function()
				at := b.Offset(base, slot+ir.StoreSize(of)*t.Int64N(2))
				in := ir.Inst{Op: ir.OpAtomicRMW, Type: of, Sub: rmw, Order: ir.SeqCst, Align: t.l.alignOf(of)}
				args := []ir.Value{at, b.Load(of, b.Offset(base, 2*slot), 3)}
				if rmw > ir.RMWUDecWrap {
					in.Op, in.Type, in.Sub = ir.OpCmpXchg, ir.Tuple(of, ir.I1), 0
					args = []ir.Value{at, b.Select(b.Load(ir.I1, b.Offset(base, 3*slot), 0), b.Load(of, at, 0), args[1]), args[1]}
				}
				b.Store(base, b.Emit(in, args...), 3)
				b.Ret()
				t.compare(f, in.Type, []ir.Type{ir.I128, of, ir.I1})
			}
		}
	})
}

func TestFarMemory(t *testing.T) {
	far := trial{t, rand.New(rand.NewPCG(3, 3)), New(machineOf(32, "mx"))}
	for round := range 200 {
		f, b, base := far.function()
		align := uint8(far.IntN(4))
		at := func() ir.Value {
			return b.Offset(b.Op(ir.OpAddrSpaceCast, ir.Ptr(ir.FarSpace, 64), base), slot+far.Int64N(16)>>align<<align)
		}
		of := []ir.Type{ir.I8, ir.I16, ir.Int(24), ir.I32, ir.I64, ir.F64}[far.IntN(6)]
		size := f.Const(ir.I32, far.Int64N(16))
		if round%2 == 0 {
			size = b.BinaryImm(ir.OpAnd, b.Load(ir.I32, b.Offset(base, 2*slot), 2), 15)
		}
		switch round / 2 % 3 {
		case 0:
			b.Store(at(), b.Load(of, at(), align), align)
		case 1:
			b.Emit(ir.Inst{Op: ir.OpMemMove, Align: align}, at(), at(), size)
		default:
			b.Emit(ir.Inst{Op: ir.OpMemSet, Align: align}, at(), b.Load(ir.I8, at(), 0), size)
		}
		b.Ret()
		far.compare(f, ir.I8, []ir.Type{ir.Int(256), ir.I32})
	}
}
