package eval_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/testing/harness"
	"rivet/internal/testing/irtest"
)

func load(t *testing.T, text string) *ir.Module {
	t.Helper()
	m, err := llvm.Parse("test.ll", text, llvm.Options{XLEN: 64})
	if err == nil {
		err = m.LoadAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// operations have T for an integer type and F for a float type of the same width. A and B are its operands, X and Y
// their bits as floats, and each gives %r, of type T.
var operations = []string{
	"%r = add T A, B", "%r = sub T A, B", "%r = mul T A, B", "%r = and T A, B", "%r = or T A, B", "%r = xor T A, B",
	"%r = sdiv T A, B", "%r = udiv T A, B", "%r = srem T A, B", "%r = urem T A, B",
	"%r = shl T A, B", "%r = lshr T A, B", "%r = ashr T A, B",
	"%r = call T @llvm.smin(T A, T B)", "%r = call T @llvm.smax(T A, T B)", "%r = call T @llvm.umin(T A, T B)", "%r = call T @llvm.umax(T A, T B)",
	"%r = call T @llvm.sadd.sat(T A, T B)", "%r = call T @llvm.uadd.sat(T A, T B)", "%r = call T @llvm.ssub.sat(T A, T B)", "%r = call T @llvm.usub.sat(T A, T B)",
	"%r = call T @llvm.scmp(T A, T B)", "%r = call T @llvm.ucmp(T A, T B)",
	"%r = call T @llvm.fshl(T A, T B, T 5)", "%r = call T @llvm.fshr(T A, T 77, T B)", "%r = call T @llvm.fshl(T A, T A, T B)",
	"%r = call T @llvm.abs(T A, i1 false)", "%r = call T @llvm.ctlz(T A, i1 false)", "%r = call T @llvm.cttz(T A, i1 false)",
	"%r = call T @llvm.ctpop(T A)", "%r = call T @llvm.bitreverse(T A)",
	"%n = trunc T A to i7\n%r = sext i7 %n to T", "%n = trunc T A to i7\n%r = zext i7 %n to T",
	"%x = fadd F X, Y\n%r = bitcast F %x to T", "%x = fsub F X, Y\n%r = bitcast F %x to T", "%x = fmul F X, Y\n%r = bitcast F %x to T",
	"%x = fdiv F X, Y\n%r = bitcast F %x to T", "%x = frem F X, Y\n%r = bitcast F %x to T", "%x = call F @llvm.fma(F X, F Y, F X)\n%r = bitcast F %x to T",
	"%x = call F @llvm.floor(F X)\n%r = bitcast F %x to T", "%x = call F @llvm.round(F X)\n%r = bitcast F %x to T",
	"%x = call F @llvm.copysign(F X, F Y)\n%r = bitcast F %x to T", "%x = call F @llvm.maximum(F X, F Y)\n%r = bitcast F %x to T",
	"%x = sitofp T A to F\n%r = bitcast F %x to T", "%x = uitofp T A to F\n%r = bitcast F %x to T",
	"%r = call T @llvm.fptosi.sat(F X)", "%r = call T @llvm.fptoui.sat(F X)",
	"%v = insertelement <2 x T> splat (T A), T B, i32 1\n%s = shufflevector <2 x T> %v, <2 x T> %v, <3 x i32> <i32 1, i32 2, i32 3>\n" +
		"%m = mul <3 x T> %s, <T 1, T 2, T 3>\n%r = call T @llvm.vector.reduce.add(<3 x T> %m)",
}

func allOperations() []string {
	all := operations
	for _, name := range []string{"sadd", "uadd", "ssub", "usub", "smul", "umul"} {
		all = append(all, "%p = call {T, i1} @llvm."+name+".with.overflow(T A, T B)\n%o = extractvalue {T, i1} %p, 1\n"+
			"%v = extractvalue {T, i1} %p, 0\n%r = select i1 %o, T 99, T %v")
	}
	for p := range ir.NumPreds {
		test := fmt.Sprintf("icmp %s T A, B", p)
		if p.IsFloat() {
			test = fmt.Sprintf("fcmp %s F X, Y", p)
		}
		all = append(all, "%c = "+test+"\n%r = zext i1 %c to T")
	}
	return all
}

// LLVM's own folding of constants is the oracle. It also gives the intrinsics their full names.
func TestOperationsAgreeWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	count := 0
	for _, operation := range allOperations() {
		for _, typ := range []struct {
			width int
			float string
		}{{8, ""}, {16, "half"}, {32, "float"}, {64, "double"}, {100, ""}} {
			for i := 0; i < 8 && (typ.float != "" || !strings.Contains(operation, "F ")); i++ {
				operand := func() string { return irtest.Awkward(random, typ.width).SignedBig().String() }
				integer, a, b := fmt.Sprint("i", typ.width), operand(), operand()
				asFloat := func(bits string) string { return fmt.Sprintf("bitcast (%s %s to %s)", integer, bits, typ.float) }
				body := strings.NewReplacer("T", integer, "F", typ.float, "A", a, "B", b, "X", asFloat(a), "Y", asFloat(b)).Replace(operation)
				fmt.Fprintf(&text, "define %s @f%d() {\n%s\nret %s %%r\n}\n", integer, count, body, integer)
				count++
			}
		}
	}
	path := filepath.Join(t.TempDir(), "operations.ll")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	given := load(t, harness.Run(t, "", "opt-22", "-S", path))
	folded := load(t, harness.Run(t, "", "opt-22", "-S", "-passes=instsimplify", path))
	for n := range count {
		f, answer := given.Lookup(fmt.Sprint("f", n)).Body, folded.Lookup(fmt.Sprint("f", n)).Body
		var machine eval.Machine
		got, err := machine.Run(f)
		if err != nil {
			t.Fatalf("%v in\n%s", err, f)
		}
		result := answer.Arg(answer.Terminator(ir.Entry), 0)
		want, isConstant := eval.Const(answer, result)
		switch {
		case machine.Undefined && answer.Op(result) == ir.OpUndef:
		case machine.Undefined && isConstant && f.Op(f.Blocks[ir.Entry].First).IsOperator(): // LLVM may pick a value for poison
		case !isConstant || machine.Undefined || !want.Equal(got[0]) && !bothNaN(f, want, got[0]):
			t.Errorf("eval gives %v (undefined: %v) for\n%sand LLVM gives\n%s", got[0], machine.Undefined, f, answer)
		}
	}
}

func bothNaN(f *ir.Func, a, b bitvec.Vec) bool {
	last := f.Arg(f.Terminator(ir.Entry), 0)
	isNaN := func(x bitvec.Vec) bool {
		unordered, _ := eval.Scalar(&ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: uint8(ir.FUNO)}, ir.Float(x.Width()), x, x)
		return !unordered.Value.IsZero()
	}
	return f.Op(last) == ir.OpBitcast && isNaN(a) && isNaN(b)
}

// These are the operations that LLVM lacks or leaves undefined.
func TestOperationsOfRivetsOwn(t *testing.T) {
	for _, c := range []struct {
		in         ir.Inst
		a, b, want int64
	}{
		{ir.Inst{Op: ir.OpShl, Flags: ir.Total}, 1, 8, 0},
		{ir.Inst{Op: ir.OpAShr, Flags: ir.Total}, -128, 200, -1},
		{ir.Inst{Op: ir.OpUDiv, Flags: ir.Total}, 7, 0, -1},
		{ir.Inst{Op: ir.OpSDiv, Flags: ir.Total}, -7, 0, -1},
		{ir.Inst{Op: ir.OpSRem, Flags: ir.Total}, -7, 0, -7},
		{ir.Inst{Op: ir.OpSDiv, Flags: ir.Total}, -128, -1, -128},
		{ir.Inst{Op: ir.OpSRem, Flags: ir.Total}, -128, -1, 0},
		{ir.Inst{Op: ir.OpRotr}, 0x81, 9, 0xc0},
		{ir.Inst{Op: ir.OpMulHiS}, -100, 100, -40},
		{ir.Inst{Op: ir.OpMulHiU}, 200, 200, 156},
		{ir.Inst{Op: ir.OpMulHiSU}, -100, 200, -79},
		{ir.Inst{Op: ir.OpSExtIn, Aux: 4}, 0x3c, 0, -4},
	} {
		c.in.Type = ir.I8
		args := []bitvec.Vec{bitvec.FromInt(8, c.a), bitvec.FromInt(8, c.b)}
		if got, ok := eval.Scalar(&c.in, ir.I8, args[:c.in.Op.Arity()]...); !ok || got.Undefined || !got.Value.Equal(bitvec.FromInt(8, c.want)) {
			t.Errorf("%s of %d and %d is %+v, and not %d", c.in.Op, c.a, c.b, got, c.want)
		}
	}
}

func TestPromises(t *testing.T) {
	for _, c := range []struct {
		op           ir.Op
		flag         ir.Flags
		kept, broken [2]int64
	}{
		{ir.OpAdd, ir.NoSignedWrap, [2]int64{-1, -1}, [2]int64{127, 1}},
		{ir.OpAdd, ir.NoUnsignedWrap, [2]int64{127, 1}, [2]int64{-1, 1}},
		{ir.OpSub, ir.NoUnsignedWrap, [2]int64{-128, 1}, [2]int64{0, 1}},
		{ir.OpMul, ir.NoSignedWrap, [2]int64{-64, 2}, [2]int64{64, 2}},
		{ir.OpShl, ir.NoSignedWrap, [2]int64{-1, 7}, [2]int64{1, 7}},
		{ir.OpShl, ir.NoUnsignedWrap, [2]int64{1, 7}, [2]int64{2, 7}},
		{ir.OpLShr, ir.Exact, [2]int64{12, 2}, [2]int64{12, 3}},
		{ir.OpSDiv, ir.Exact, [2]int64{-12, 3}, [2]int64{-12, 5}},
		{ir.OpOr, ir.Disjoint, [2]int64{4, 3}, [2]int64{5, 3}},
		{ir.OpICmp, ir.NonNeg, [2]int64{-4, -3}, [2]int64{-4, 3}},
		{ir.OpPtrAdd, ir.InBounds, [2]int64{8, -8}, [2]int64{8, -9}},
	} {
		breaks := func(args [2]int64) bool {
			return eval.BreaksPromise(&ir.Inst{Op: c.op, Flags: c.flag}, bitvec.FromInt(8, args[0]), bitvec.FromInt(8, args[1]))
		}
		if breaks(c.kept) || !breaks(c.broken) {
			t.Errorf("%s with flag %#x is wrong on %v or %v", c.op, c.flag, c.kept, c.broken)
		}
	}
}

func TestMachine(t *testing.T) {
	m := load(t, `
	define i32 @fibonacci(i32 %n) {
	entry:
		br label %loop
	loop:
		%a = phi i32 [0, %entry], [%b, %loop]
		%b = phi i32 [1, %entry], [%sum, %loop]
		%i = phi i32 [%n, %entry], [%left, %loop]
		%sum = add i32 %a, %b
		%left = sub i32 %i, 1
		switch i32 %i, label %loop [i32 0, label %exit]
	exit:
		ret i32 %a
	}
	define i32 @memory(i32 %n) {
		%p = inttoptr i32 64 to ptr
		%q = inttoptr i32 65 to ptr
		store i32 %n, ptr %p
		call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 3, i1 false)
		%old = atomicrmw add ptr %p, i32 1 seq_cst
		%r = load i32, ptr %p
		ret i32 %r
	}
	define i32 @poison(i32 %n) {
		%shifted = shl i32 1, %n
		%odd = trunc i32 %n to i1
		%r = select i1 %odd, i32 %shifted, i32 7
		ret i32 %r
	}
	declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)`)
	for _, c := range []struct {
		name           string
		argument, want uint64
		undefined      bool
		err            error
	}{
		{name: "fibonacci", argument: 10, want: 55},
		{name: "fibonacci", argument: 1000, err: eval.ErrSteps},
		{name: "memory", argument: 0x44332211, want: 0x33221112},
		{name: "poison", argument: 40, want: 7},
		{name: "poison", argument: 41, undefined: true},
	} {
		memory := eval.Memory{}
		machine := eval.Machine{Load: memory.Load, Store: memory.Store, MaxSteps: 100}
		got, err := machine.Run(m.Lookup(c.name).Body, bitvec.New(32, c.argument))
		if !errors.Is(err, c.err) || machine.Undefined != c.undefined || err == nil && got[0].Uint64() != c.want {
			t.Errorf("%s(%d) gives %v, %v, undefined: %v", c.name, c.argument, got, err, machine.Undefined)
		}
	}
}
