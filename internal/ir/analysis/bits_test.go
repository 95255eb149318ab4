package analysis_test

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/eval"
	"rivet/internal/testing/irtest"
)

var types = []ir.Type{ir.I1, ir.Int(5), ir.I8, ir.I32, ir.I64, ir.Int(65), ir.I128}

func randomFunction(random *rand.Rand) (*ir.Func, *analysis.Bits) {
	f := ir.NewFunc(nil, ir.NoSym)
	g := irtest.Generator{Random: random, B: f.AtEnd(ir.Entry), Types: types}
	for range 3 {
		g.Values = append(g.Values, f.AddParam(ir.Param{Type: types[random.IntN(len(types))]}))
	}
	g.B.Ret(g.Expression(types[random.IntN(len(types))], 5))
	return f, analyse(f)
}

func analyse(f *ir.Func) *analysis.Bits {
	var cfg ir.CFG
	var b analysis.Bits
	cfg.ComputeEdges(f)
	b.FindKnown(f, &cfg)
	b.FindDemands(&cfg)
	return &b
}

// evaluate returns the result of a function of one block. Each value passes through change on its way.
func evaluate(f *ir.Func, params []bitvec.Vec, change func(ir.Value, bitvec.Vec) bitvec.Vec) bitvec.Vec {
	values := map[ir.Value]bitvec.Vec{}
	for i, p := range f.Params {
		values[p] = change(p, params[i])
	}
	var args []bitvec.Vec
	for v := range f.Values(ir.Entry) {
		args = args[:0]
		for _, arg := range f.Args(v) {
			if literal, ok := eval.Const(f, arg); ok {
				values[arg] = literal
			}
			args = append(args, values[arg])
		}
		if result, ok := eval.Inst(f, v, args...); ok {
			values[v] = change(v, result.Value)
		}
	}
	return args[0]
}

func randomArguments(random *rand.Rand, f *ir.Func) (params []bitvec.Vec) {
	for _, p := range f.Params {
		params = append(params, irtest.Awkward(random, f.Type(p).Bits()))
	}
	return params
}

func describes(k analysis.Known, value bitvec.Vec) bool {
	low, width := value.Word(0), value.Width()
	exact, isExact := k.Value()
	return k.Width() == width && low&k.Zero == 0 && ^low&k.One == 0 && value.BitLen() <= k.Unsigned() &&
		value.Trunc(k.Signed()).SExt(width).Equal(value) && (!isExact || bitvec.FromInt(width, exact).Equal(value))
}

func TestKnownBitsAgreeWithEval(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 6000 {
		f, b := randomFunction(random)
		for range 4 {
			evaluate(f, randomArguments(random, f), func(v ir.Value, value bitvec.Vec) bitvec.Vec {
				for _, k := range []analysis.Known{b.Known(v), analysis.KnownOf(f, v)} {
					if !describes(k, value) {
						t.Fatalf("v%d is %v, against %+v, in\n%s", v, value, k, f)
					}
				}
				return value
			})
		}
	}
}

func TestBitsThatAreNotDemandedDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 6000 {
		f, b := randomFunction(random)
		params := randomArguments(random, f)
		want := evaluate(f, params, func(_ ir.Value, value bitvec.Vec) bitvec.Vec { return value })
		got := evaluate(f, params, func(v ir.Value, value bitvec.Vec) bitvec.Vec {
			d, width := b.Demand(v), value.Width()
			demanded := bitvec.Ones(d.Len()).ZExt(width).And(bitvec.FromWords(width, d.Mask, ^uint64(0)))
			return value.Xor(bitvec.FromWords(width, random.Uint64(), random.Uint64()).And(demanded.Not()))
		})
		if !got.Equal(want) {
			t.Fatalf("for %v the result is %v and not %v, in\n%s", params, got, want, f)
		}
	}
}

func load(t *testing.T, text string) *ir.Func {
	m, err := llvm.Parse("test.ll", text, llvm.Options{XLEN: 32})
	if err == nil {
		err = m.LoadAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m.Lookup("f").Body
}

// Soundness alone would be met by knowing nothing.
func TestWhatIsFound(t *testing.T) {
	f := load(t, `define i8 @f(i8 %a, i32 %b) {
	entry:
		%wide = zext i8 %a to i32
		%scaled = mul i32 %wide, 12
		%odd = add i32 %scaled, 1
		br label %loop
	loop:
		%i = phi i32 [0, %entry], [%next, %loop]
		%next = add i32 %i, 8
		%more = icmp ult i32 %next, %odd
		br i1 %more, label %loop, label %exit
	exit:
		%field = lshr i32 %b, 4
		%low = and i32 %field, 61
		%r = trunc i32 %low to i8
		ret i8 %r
	}`)
	b := analyse(f)
	odd, counter := f.Inst(f.Terminator(ir.Entry)).Prev, f.Blocks[1].First
	if k := b.Known(odd); k.Unsigned() != 12 || k.One != 1 || k.Zero&2 == 0 {
		t.Errorf("12 * a + 1 is %+v", k)
	}
	if k := b.Known(counter); k.TrailingZeros() != 3 || k.Unsigned() != 32 {
		t.Errorf("a counter in steps of 8 is %+v", k)
	}
	if d := b.Demand(f.Params[1]); d.Mask != 61<<4 {
		t.Errorf("of b, %#x is demanded", d.Mask)
	}
}
