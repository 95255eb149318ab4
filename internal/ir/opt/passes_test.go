package opt_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rivet/internal/base/bitvec"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/opt"
	"rivet/internal/testing/harness"
)

func apply(t *testing.T, m *ir.Module, name string) {
	t.Helper()
	passes := opt.Passes()
	if err := passes[slices.IndexFunc(passes, func(p opt.Pass) bool { return p.Name == name })].Apply(m); err != nil {
		t.Fatal(err)
	}
}

// TestNamedPasses runs the pass that each file in testdata/passes is named for, and compares with the .out file.
func TestNamedPasses(t *testing.T) {
	paths, _ := filepath.Glob("testdata/passes/*.ll")
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".ll")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			m, err := llvm.Parse(path, string(text), llvm.Options{})
			if err != nil {
				t.Fatal(err)
			}
			apply(t, m, filepath.Base(stem))
			got, err := llvm.Print(m)
			if err == nil && harness.Updating() {
				err = os.WriteFile(stem+".out", got, 0o666)
			}
			if err != nil {
				t.Fatal(err)
			}
			want, _ := os.ReadFile(stem + ".out")
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Error(diff)
			}
			harness.Run(t, string(got), "llvm-as-22", "-o", os.DevNull)
		})
	}
}

// A tangle draws functions with any control flow, irreducible too, whose variables are all on the stack.
type tangle struct {
	*rand.Rand
	ir.Builder
	objects []ir.Value
	callee  *ir.Global
}

const tangleWords = 3 // in each object

func (g *tangle) word(n int) ir.Value { return g.F.Const(ir.I32, int64(n)) }

func (g *tangle) place() ir.Value {
	object := g.objects[g.IntN(len(g.objects))]
	if object == g.objects[0] && g.IntN(6) == 0 {
		return g.Binary(ir.OpPtrAdd, object, g.BinaryImm(ir.OpAnd, g.value(0), 4))
	}
	return g.Offset(object, int64(4*g.IntN(tangleWords)))
}

func (g *tangle) value(depth int) ir.Value {
	switch n := g.IntN(8); {
	case n == 0:
		return g.word(g.IntN(3))
	case n == 1:
		return g.F.Params[0]
	case n < 4 || depth == 0:
		return g.Load(ir.I32, g.place(), 2)
	case n == 4 && g.callee != nil:
		return g.Call(g.callee.Sig, g.F.Address(ir.Ptr(0, 32), g.callee.Sym, 0), g.value(depth-1))
	}
	return g.Binary([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpXor, ir.OpMul}[g.IntN(4)], g.value(depth-1), g.value(depth-1))
}

func (g *tangle) function(m *ir.Module, name string) *ir.Global {
	global := m.Add(&ir.Global{Name: name, Defined: true, Attrs: ir.FuncAlwaysInline})
	f := ir.NewFunc(m, global.Sym)
	f.AddParam(ir.Param{Type: ir.I32})
	f.Sig.Result.Type = ir.I32
	g.Builder, g.objects = f.AtEnd(ir.Entry), nil
	for range 3 {
		g.objects = append(g.objects, g.Alloca(ir.Ptr(0, 32), 4*tangleWords, 2))
		for i := range tangleWords {
			g.Store(g.Offset(g.objects[len(g.objects)-1], int64(4*i)), g.word(g.IntN(4)), 2)
		}
	}
	flag, fuel := g.Alloca(ir.Ptr(0, 32), 1, 0), g.Alloca(ir.Ptr(0, 32), 4, 2)
	g.Store(flag, f.Bool(false), 0)
	g.Store(fuel, g.word(12), 2)
	count := 2 + g.IntN(10)
	for range count {
		f.NewBlock()
	}
	g.Jump(1)
	// An edge that goes backwards burns fuel, so every function ends.
	target := func(from int) ir.Block {
		to := 1 + g.IntN(count)
		if to > from {
			return ir.Block(to)
		}
		b := f.AtEnd(f.NewBlock())
		left := b.BinaryImm(ir.OpSub, b.Load(ir.I32, fuel, 2), 1)
		b.Store(fuel, left, 2)
		b.Br(b.CmpImm(ir.SGT, left, 0), ir.Block(to), ir.Block(count))
		return b.Block
	}
	for i := 1; i < count; i++ {
		g.MoveTo(ir.Block(i))
		for range g.IntN(3) {
			if g.IntN(3) == 0 {
				g.Store(flag, f.Bool(g.IntN(2) == 0), 0)
			} else {
				g.Store(g.place(), g.value(2), 2)
			}
		}
		switch g.IntN(6) {
		case 0:
			g.Jump(target(i))
		case 1, 2:
			g.Br(g.Load(ir.I1, flag, 0), target(i), target(i))
		case 3:
			g.Terminate(ir.OpSwitch, []ir.Value{g.BinaryImm(ir.OpAnd, g.value(1), 3), g.word(0), g.word(2)}, target(i), target(i), target(i))
		default:
			g.Br(g.Cmp(ir.SLT, g.value(1), g.value(1)), target(i), target(i))
		}
	}
	g.MoveTo(ir.Block(count))
	g.Ret(g.Binary(ir.OpAdd, g.value(2), g.value(2)))
	global.Body, global.Sig = f, f.Sig
	return global
}

func evaluate(t *testing.T, f *ir.Func, argument bitvec.Vec) bitvec.Vec {
	memory, top := map[uint64]bitvec.Vec{}, uint64(0)
	machine := eval.Machine{
		Load:  func(_ int, address uint64, _ int) (bitvec.Vec, error) { return memory[address], nil },
		Store: func(_ int, address uint64, value bitvec.Vec) error { memory[address] = value; return nil },
		Other: func(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
			if f.Op(v) == ir.OpCall {
				return evaluate(t, f.Callee(v).Body, args[1]), nil
			}
			top += 16
			return bitvec.New(32, top), nil
		},
	}
	results, err := machine.Run(f, argument)
	if err != nil {
		t.Fatalf("%v in\n%s", err, f)
	}
	return results[0]
}

func TestPassesKeepMeaning(t *testing.T) {
	g := tangle{Rand: rand.New(rand.NewPCG(3, 4))}
	names := []string{"inline", "sroa", "mem2reg", "fold", "gvn", "dce", "simplifycfg", "simplifycfg", "optimise"}
	for range 1500 {
		m := ir.NewModule(nil, ir.LayoutFor(32))
		g.callee = nil
		g.callee = g.function(m, "callee")
		f, argument := g.function(m, "caller").Body, bitvec.FromInt(32, g.Int64N(9)-4)
		want := evaluate(t, f, argument)
		for range 5 {
			name, before := names[g.IntN(len(names))], new(ir.Func)
			before.CopyFrom(f)
			apply(t, m, name)
			if got := evaluate(t, f, argument); got.Cmp(want) != 0 {
				t.Fatalf("%s changes the result for %v from %v to %v:\n%s\n%s", name, argument, want, got, before, f)
			}
		}
	}
}
