package rvv_test

import (
	"fmt"
	"strings"
	"testing"

	"rivet/internal/ir"
)

// awkward holds the body of a function for each thing that can be done with a vector. They have %a and %b of type T,
// its mask %m, its element %e, a pointer %p and a condition %c, and give %r.
var awkward = []struct {
	kinds  string // i for integers, f for floats
	result string
	body   string
}{
	{"if", "T", "%r = call T @any(T %a, T %b, T %a, M %m, M %m)"},
	{"if", "{T, i64, i64, i64}", "%r = insertvalue {T, i64, i64, i64} zeroinitializer, T %a, 0"},
	{"if", "{T, float, [9 x [2 x T]]}", "%r = call {T, float, [9 x [2 x T]]} @any({T, E} zeroinitializer)"},
	{"if", "T", "%x = load {i8, [2 x T]}, ptr %p\n br i1 %c, label %other, label %join\nother:\n br label %join\njoin:\n" +
		"%y = phi {i8, [2 x T]} [%x, %0], [zeroinitializer, %other]\n %z = select i1 %c, {i8, [2 x T]} %y, {i8, [2 x T]} %x\n" +
		"%r = extractvalue {i8, [2 x T]} %z, 1, 1"},
	{"if", "T", "call void (i32, ...) @any(i32 1, T %a)\n %r = va_arg ptr %p, T"},
	{"if", "T", "%r = call T @llvm.masked.loadSUFFIX.p0(ptr %p, M %m, T %a)"},
	{"if", "T", "%r = call T @llvm.masked.expandloadSUFFIX(ptr %p, M %m, T %a)"},
	{"if", "T", "call void @llvm.masked.compressstoreSUFFIX(T %a, ptr %p, M %m)\n %r = freeze T %a"},
	{"if", "T", "%q = load P, ptr %p\n %r = call T @llvm.masked.gatherSUFFIX(P %q, M %m, T %a)\n" +
		"call void @llvm.masked.scatterSUFFIX(T %b, P %q, M %m)"},
	{"if", "T", "%r = call T @llvm.vector.reverseSUFFIX(T %a)"},
	{"if", "T", "%x = shufflevector T %a, T %b, zip_high\n %r = select M %m, T %x, T %b"},
	{"if", "T", "%i = load i32, ptr %p\n %x = extractelement T %a, i32 %i\n %r = insertelement T %b, E %x, i32 %i"},
	{"if", "W", "%r = bitcast T %a to W"},
	{"if", "T", "%x = load W, ptr %p, align 1\n %r = bitcast W %x to T\n store volatile T %a, ptr %p, align 1"},
	{"i", "{T, M}", "%r = call {T, M} @llvm.umul.with.overflowSUFFIX(T %a, T %b)"},
	{"i", "{T, M}", "%r = call {T, M} @llvm.ssub.with.overflowSUFFIX(T %a, T %b)"},
	{"i", "T", "%x = srem T %a, %b\n %y = call T @llvm.ctpopSUFFIX(T %x)\n %r = call T @llvm.sadd.satSUFFIX(T %y, T %a)"},
	{"i", "T", "%x = call T @llvm.fshlSUFFIX(T %a, T %b, T %b)\n %r = call T @llvm.sshl.satSUFFIX(T %x, T %a)"},
	{"i", "B", "%r = call B @llvm.scmp.i8(T %a, T %b)"},
	{"i", "E", "%r = call E @llvm.vector.reduce.mulSUFFIX(T %a)"},
	{"i", "T", "%x = sitofp T %a to H\n %y = fpext H %x to D\n %r = call T @llvm.fptoui.satSUFFIX(D %y)"},
	{"f", "T", "%x = frem T %a, %b\n %y = call T @llvm.minimumSUFFIX(T %x, T %b)\n %r = call T @llvm.fmaSUFFIX(T %y, T %a, T %b)"},
	{"f", "T", "%x = call T @llvm.roundSUFFIX(T %a)\n %y = fneg T %x\n %r = call T @llvm.sinSUFFIX(T %y)"},
	{"f", "M", "%x = fcmp ueq T %a, %b\n %y = call M @llvm.is.fpclassSUFFIX(T %a, i32 99)\n %r = xor M %x, %y"},
	{"f", "E", "%x = call E @llvm.vector.reduce.fmaximumSUFFIX(T %a)\n %r = call E @llvm.vector.reduce.fmulSUFFIX(E %x, T %b)"},
	{"f", "T", "%x = fptosi T %a to B\n %r = uitofp B %x to T"},
}

// TestWhateverCompilesWithoutVectors compiles odd operations on odd types for several vector units.
func TestWhateverCompilesWithoutVectors(t *testing.T) {
	var text strings.Builder
	text.WriteString("declare void @any()\n")
	for _, of := range []ir.Type{
		ir.Vector(ir.I1, 3, false), ir.Vector(ir.I8, 5, false), ir.Vector(ir.Int(24), 4, false), ir.Vector(ir.I64, 4, false),
		ir.Vector(ir.I32, 33, false), ir.Vector(ir.I128, 2, false), ir.Vector(ir.F16, 4, false), ir.Vector(ir.BF16, 2, false),
		ir.Vector(ir.F32, 1, false), ir.Vector(ir.F64, 17, false),
	} {
		kind := map[bool]string{false: "i", true: "f"}[of.Elem().IsFloat()]
		types := map[string]ir.Type{
			"T": of, "M": of.WithElem(ir.I1), "E": of.Elem(), "W": ir.Int(of.TotalBits()), "B": of.WithElem(ir.I8),
			"H": of.WithElem(ir.F16), "D": of.WithElem(ir.F64), "P": of.WithElem(ir.Ptr(0, 64)),
		}
		for i, c := range awkward {
			// Lanes narrower than a byte have no addresses.
			if !strings.Contains(c.kinds, kind) || of.Bits()%8 != 0 && strings.Contains(c.body, "masked") {
				continue
			}
			function := fmt.Sprintf("define %s @f%d%s(T %%a, T %%b, M %%m, E %%e, ptr %%p, i1 %%c) {\n%s\n ret %[1]s %%r\n}\n", c.result, i, "SUFFIX", c.body)
			text.WriteString(strings.ReplaceAll(spellTypes(function, types), "SUFFIX", ir.Mangled(of)))
		}
	}
	source := write(t, "awkward.ll", text.String())
	for _, march := range []string{"rv64gc", "rv64gcv", "rv32gc_zve32f_zvl128b", "rv32imc_zve64x", "rv64gcv_zvfh"} {
		t.Run(march, func(t *testing.T) { compile(t, "-c", "-march="+march, source) })
	}
}

// TestFallbacksAreRight runs what has no sequence of its own, and results that go through memory.
func TestFallbacksAreRight(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		odd, wide := ir.Vector(ir.Int(128), 2, false), ir.Vector(ir.I64, 64, false)
		p.add(odd.WithElem(ir.I1), "%x = call {T, M} @llvm.umul.with.overflow.v2i128(T %a, T %b)\n  %r = extractvalue {T, M} %x, 1", odd, odd)
		p.add(wide, "%k = load i32, ptr %in\n  %low = icmp slt i32 %k, 5\n  %r = select i1 %low, T %a, T %b", wide, wide)
		p.check(t, []int{128})
	})
}
