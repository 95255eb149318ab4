package codegen

import (
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

const mixer = `extension xr 1.0 "An instruction to match"
requires rv64
instr mix rd, rs1, rs2 {
    encoding 0000000 rs2 rs1 001 rd 0001011
    x[rd] = (x[rs1] ^ x[rs2]) + (x[rs1] >> 3) - (x[rs2] << 5)
}`

// first returns the first instruction of an operation.
func first(f *ir.Func, op ir.Op) ir.Value {
	for b := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(b) {
			if f.Op(v) == op {
				return v
			}
		}
	}
	panic("there is no " + op.String() + " in\n" + f.String())
}

func dropFirst(op ir.Op) func(*ir.Func) {
	return func(f *ir.Func) { f.Replace(first(f, op), f.Arg(first(f, op), 0)) }
}

// Each fault is planted after a pass. The function must pass without it, and be refused with it.
var plantedFaults = []struct {
	name, march, pass, input string
	plant                    func(*ir.Func)
	want                     string
}{
	{
		"a comparison that chooses between vectors is not extended", "rv64gcv", "extensions", `
		define i32 @f(ptr %p, ptr %a, ptr %b, i32 signext %k) {
			%x = load i32, ptr %p
			%c = load <4 x i32>, ptr %a
			%d = load <4 x i32>, ptr %b
			%e = add <4 x i32> %c, splat (i32 1)
			%less = icmp slt i32 %k, %x
			%s = select i1 %less, <4 x i32> %e, <4 x i32> %d
			store <4 x i32> %s, ptr %a
			%r = urem i32 %x, 33
			ret i32 %r
		}`,
		func(f *ir.Func) {
			choice := first(f, ir.OpSelectCmp)
			b := f.Before(choice)
			f.SetArg(choice, 1, b.BinaryImm(ir.OpAnd, f.Arg(choice, 1), 1<<32-1))
		},
		"at the return the byte at",
	},
	{
		"a match drops a load", "rv64gc", "match", `
		define i64 @f(i64 %a, ptr %p) {
			%v = load i64, ptr %p
			%r = add i64 %v, %a
			ret i64 %r
		}`,
		func(f *ir.Func) { f.Replace(first(f, ir.OpLoad), f.Undef(ir.I64)) },
		"value 1 of the return",
	},
	{
		"a removed value is used", "rv64gc", "match", `
		define i64 @f(i64 %a, ptr %p) {
			%v = load i64, ptr %p
			%r = add i64 %v, %a
			ret i64 %r
		}`,
		func(f *ir.Func) { f.Remove(first(f, ir.OpLoad)) },
		"this uses a value that has been removed",
	},
	{
		"a described instruction gets the wrong operand", "rv64gc", "rematch", `
		define i64 @f(i64 %a, i64 %b, i64 %c) {
			%x = xor i64 %a, %b
			%down = lshr i64 %a, 3
			%up = shl i64 %b, 5
			%d = sub i64 %down, %up
			%r = add i64 %d, %x
			ret i64 %r
		}`,
		func(f *ir.Func) { f.SetArg(first(f, ir.OpInstr), 0, f.Params[2]) },
		"value 1 of the return",
	},
	{
		"a result loses the extension that the ABI promises", "rv64gc", "extensions", `
		define signext i8 @f(i8 signext %a) {
			%r = add i8 %a, 100
			ret i8 %r
		}`,
		dropFirst(ir.OpSExtIn), "value 1 of the return",
	},
	{
		"a load moves across a call", "rv32imac", "simplify", `
		declare void @g()
		define i32 @f(ptr %p) {
			%v = load i32, ptr %p
			call void @g()
			ret i32 %v
		}`,
		func(f *ir.Func) { f.MoveBefore(first(f, ir.OpLoad), first(f, ir.OpRet)) },
		"value 1 of the return",
	},
	{
		"a store to a local is lost before a call that reads it", "rv32imac", "simplify", `
		declare void @g(ptr)
		define void @f(i32 %v) {
			%p = alloca i32
			store i32 %v, ptr %p
			call void @g(ptr %p)
			ret void
		}`,
		func(f *ir.Func) { f.Remove(first(f, ir.OpStore)) },
		"at a call the byte at",
	},
	{
		"the halves of an argument change places", "rv32imac", "legalise", `
		declare void @g(i64)
		define void @f(i64 %a, i64 %b) {
			%q = udiv i64 %a, %b
			call void @g(i64 %q)
			ret void
		}`,
		func(f *ir.Func) {
			args := f.Args(first(f, ir.OpCall))
			args[1], args[2] = args[2], args[1]
		},
		"of a call is",
	},
	{
		"a loop misses its end", "rv32imac", "strength", `
		define i32 @f(i32 %n) {
		entry:
			br label %loop
		loop:
			%i = phi i32 [0, %entry], [%next, %loop]
			%next = add i32 %i, 1
			%done = icmp eq i32 %next, 9
			br i1 %done, label %exit, label %loop
		exit:
			ret i32 %n
		}`,
		func(f *ir.Func) { f.SetArg(first(f, ir.OpAdd), 1, f.Const(ir.I32, 2)) },
		"it no longer ends",
	},
	{
		"an access claims an alignment that it lacks", "rv32imac", "simplify", `
		define i32 @f(ptr %p) {
			%q = getelementptr i8, ptr %p, i32 2
			%v = load i32, ptr %q, align 1
			ret i32 %v
		}`,
		func(f *ir.Func) { f.Inst(first(f, ir.OpLoad)).Align = 2 },
		"for a multiple of 4",
	},
}

func compileVerified(t *testing.T, march, input string) error {
	config := isa.Config{March: march}
	if strings.HasPrefix(march, "rv64") {
		config.Files = append(config.Files, diag.NewSource("xr.isa", mixer))
	}
	set, err := isa.Load(config)
	if err != nil {
		t.Fatal(err)
	}
	m, err := llvm.Parse("input.ll", input, llvm.Options{XLEN: set.XLEN})
	if err != nil {
		t.Fatal(err)
	}
	_, err = Compile(m, Options{Set: set, Optimize: true, Verify: true})
	return err
}

// plant makes a pass do something more, for the rest of a test.
func plant(t *testing.T, pass string, change func(*ir.Func)) {
	row := &pipeline[position(pass)]
	run := row.run
	t.Cleanup(func() { row.run = run })
	row.run = func(w *worker) error {
		err := run(w)
		change(&w.f)
		return err
	}
}

func TestVerifyCatchesPlantedFaults(t *testing.T) {
	for _, fault := range plantedFaults {
		t.Run(fault.name, func(t *testing.T) {
			if err := compileVerified(t, fault.march, fault.input); err != nil {
				t.Fatalf("without the fault: %v", err)
			}
			plant(t, fault.pass, fault.plant)
			err := compileVerified(t, fault.march, fault.input)
			if err == nil || !strings.Contains(err.Error(), fault.want) || !strings.Contains(err.Error(), "the pass "+fault.pass) {
				t.Errorf("want %q and the pass %s, got: %v", fault.want, fault.pass, err)
			}
		})
	}
}

// A pass may give any value for poison, and do anything after what is undefined.
func TestVerifyAllowsWhatTheIRLeavesOpen(t *testing.T) {
	for name, body := range map[string]string{
		"a broken promise":      "%m = and i32 %a, 7\n%n = or i32 %m, 4\n%r = mul nsw i32 %n, 2147483647",
		"a shift out of range":  "%m = or i32 %a, 32\n%r = shl i32 %a, %m",
		"a frozen poison":       "%m = or i32 %a, 32\n%n = shl i32 %a, %m\n%r = freeze i32 %n",
		"uninitialised memory":  "%p = alloca i32\n%r = load i32, ptr %p",
		"a division by zero":    "%z = and i32 %a, 0\n%r = udiv i32 %a, %z",
		"a read beside a local": "%p = alloca i32\nstore i32 %a, ptr %p\n%q = getelementptr i8, ptr %p, i32 4\n%r = load i32, ptr %q",
		"the bits of a NaN":     "%x = sitofp i32 %a to float\n%n = fadd float %x, 0x7FF8000000000000\n%r = bitcast float %n to i32",
		"a lane of no source":   "%v = bitcast i32 %a to <2 x i16>\n%s = shufflevector <2 x i16> %v, <2 x i16> %v, <2 x i32> <i32 0, i32 poison>\n%r = bitcast <2 x i16> %s to i32",
	} {
		t.Run(name, func(t *testing.T) {
			plant(t, "simplify", func(f *ir.Func) { f.SetArg(first(f, ir.OpRet), 0, f.Const(ir.I32, 12345)) })
			if err := compileVerified(t, "rv32imac", "define i32 @f(i32 %a) {\n"+body+"\nret i32 %r\n}"); err != nil {
				t.Error(err)
			}
		})
	}
}
