package rvv_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rivet/internal/ir"
)

// shape draws a vector type: fractional, grouped, of an odd length or too large for a group, fixed or not.
func shape(random *rand.Rand, elem ir.Type) ir.Type {
	lanes := []int{1, 2, 4, 8, 16, 3, 12}[random.IntN(7)]
	if random.IntN(3) == 0 {
		return ir.Vector(elem, lanes*(1+random.IntN(2)), false)
	}
	return ir.Vector(elem, lanes, true)
}

func call(name string, t ir.Type, rest string) string {
	return fmt.Sprintf("%%r = call R @llvm.%s%s(T %%a%s)", name, ir.Mangled(t), rest)
}

// splatOf defines %s as a vector with the first lane of a value in every lane.
func splatOf(name string) string {
	return fmt.Sprintf("%%s = shufflevector T %s, T poison, splat\n  ", name)
}

var integers = []ir.Type{ir.I8, ir.I16, ir.I32, ir.I64}

func TestIntegerOperations(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		random := rand.New(rand.NewPCG(1, uint64(p.xlen)))
		for _, elem := range append([]ir.Type{ir.I1}, integers...) {
			binary := func(result func(ir.Type) ir.Type, body string) {
				for _, second := range []string{"%b", "%s", fmt.Sprintf("splat (E %d)", []int{1, 5, -3, 100, -1}[random.IntN(min(elem.Bits(), 5))])} {
					of := shape(random, elem)
					p.add(result(of), splatOf("%b")+strings.NewReplacer("SECOND", second, "SUFFIX", ir.Mangled(of)).Replace(body), of, of, of)
				}
			}
			same := func(of ir.Type) ir.Type { return of }
			for _, op := range strings.Fields("add sub mul and or xor") {
				binary(same, "%r = "+op+" T %a, SECOND")
			}
			for _, pred := range strings.Fields("eq ne slt sge sgt sle ult uge ugt ule") {
				binary(func(of ir.Type) ir.Type { return of.WithElem(ir.I1) }, "%r = icmp "+pred+" T %a, SECOND")
			}
			binary(same, "%m = icmp slt T %a, %c\n  %r = select M %m, T SECOND, T %a")
			if elem == ir.I1 {
				continue
			}
			for _, op := range strings.Fields("shl lshr ashr") {
				binary(same, fmt.Sprintf("%%n = and T SECOND, splat (E %d)\n  %%r = %s T %%a, %%n", elem.Bits()-1, op))
			}
			for _, op := range strings.Fields("sdiv udiv srem urem") {
				binary(same, "%r = "+op+" T %a, SECOND")
			}
			for _, name := range strings.Fields("smin umax sadd.sat usub.sat") {
				binary(same, "%r = call T @llvm."+name+"SUFFIX(T %a, T SECOND)")
			}
			binary(same, "%r = sub T SECOND, %a")
			binary(same, "%x = mul T %a, SECOND\n  %r = add T %c, %x")
			binary(same, "%r = call T @llvm.fshlSUFFIX(T %a, T %c, T SECOND)")
			binary(same, "%r = call T @llvm.fshrSUFFIX(T %a, T %a, T SECOND)")
			binary(func(of ir.Type) ir.Type { return of.WithElem(ir.I1) },
				"%x = call {T, M} @llvm.smul.with.overflowSUFFIX(T %a, T SECOND)\n  %r = extractvalue {T, M} %x, 1")
			for name, rest := range map[string]string{"abs": ", i1 0", "ctlz": ", i1 0", "cttz": ", i1 0", "ctpop": "", "bitreverse": ""} {
				of := ir.Vector(elem, 4, true)
				p.add(of, call(name, of, rest), of)
			}
			for _, name := range strings.Fields("add mul and xor smax umin") {
				of := shape(random, elem)
				p.add(elem, call("vector.reduce."+name, of, ""), of)
			}
		}
		p.check(t, []int{128, 256})
	})
}

func TestConversions(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		random := rand.New(rand.NewPCG(2, uint64(p.xlen)))
		convert := func(op string, from, to ir.Type) {
			of := shape(random, from)
			p.add(of.WithElem(to), "%r = "+op+" T %a to R", of)
		}
		for _, narrow := range []ir.Type{ir.I1, ir.I8, ir.I16, ir.Int(24), ir.I32} {
			for _, wide := range integers {
				if narrow.Bits() >= wide.Bits() {
					continue
				}
				of := shape(random, narrow)
				if narrow.Bits() == 24 {
					of = ir.Vector(narrow, 4, false)
					p.add(of.WithElem(wide), "%r = sext T %a to R", of)
					continue
				}
				convert("zext", narrow, wide)
				convert("sext", narrow, wide)
				convert("trunc", wide, narrow)
				for _, op := range []string{"add", "sub", "mul"} {
					extend := func() string { return []string{"zext", "sext"}[random.IntN(2)] }
					p.add(of.WithElem(wide), fmt.Sprintf("%%x = %s T %%a to R\n  %%y = %s T %%b to R\n  %%r = %s R %%x, %%y", extend(), extend(), op), of, of)
				}
				p.add(of, "%x = ashr T %a, splat (E 5)\n  %r = trunc T %x to R", of.WithElem(wide))
			}
		}
		for _, float := range []ir.Type{ir.F32, ir.F64} {
			for _, integer := range integers {
				convert("sitofp", integer, float)
				convert("uitofp", integer, float)
				of := shape(random, float)
				p.add(of.WithElem(integer), "%r = call R @llvm.fptosi.sat"+ir.Mangled(of.WithElem(integer), of)+"(T %a)", of)
			}
		}
		convert("fpext", ir.F32, ir.F64)
		convert("fptrunc", ir.F64, ir.F32)
		convert("fpext", ir.F16, ir.F32)
		for _, pair := range [][2]ir.Type{
			{ir.Vector(ir.I32, 32, true), ir.Vector(ir.I64, 16, true)}, {ir.Vector(ir.I1, 16, true), ir.Vector(ir.I8, 2, true)},
			{ir.Vector(ir.I8, 16, false), ir.I128}, {ir.Vector(ir.I1, 8, false), ir.I8}, {ir.Vector(ir.I16, 4, false), ir.F64},
		} {
			p.add(pair[0], "%r = bitcast T %a to R", pair[1])
			p.add(pair[1], "%r = bitcast T %a to R", pair[0])
		}
		p.check(t, []int{128, 256})
	})
}

func TestFloatOperations(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		random := rand.New(rand.NewPCG(3, uint64(p.xlen)))
		for _, elem := range []ir.Type{ir.F32, ir.F64} {
			for _, second := range []string{"%b", "%s", "splat (E 2.5)"} {
				for _, op := range strings.Fields("fadd fsub fmul fdiv") {
					of := shape(random, elem)
					p.add(of, splatOf("%b")+"%r = "+op+" T "+second+", %a", of, of)
				}
				for _, name := range strings.Fields("minnum maximum copysign") {
					of := shape(random, elem)
					p.add(of, splatOf("%b")+call(name, of, ", T "+second), of, of)
				}
				for pred := range ir.EQ {
					of := shape(random, elem)
					p.add(of.WithElem(ir.I1), splatOf("%b")+"%r = fcmp "+pred.String()+" T %a, "+second, of, of)
				}
				of := shape(random, elem)
				p.add(of, splatOf("%b")+"%n = fneg T %c\n  "+call("fma", of, ", T "+second+", T %n"), of, of, of)
			}
			for _, name := range strings.Fields("fabs sqrt floor ceil trunc round roundeven rint") {
				of := shape(random, elem)
				p.add(of, call(name, of, ""), of)
			}
			of := shape(random, elem)
			p.add(of.WithElem(ir.I1), call("is.fpclass", of, ", i32 263"), of)
			p.add(elem, call("vector.reduce.fmax", of, ""), of)
			p.add(elem, "%r = call E @llvm.vector.reduce.fadd"+ir.Mangled(of)+"(E 1.0, T %a)", of)
		}
		of := ir.Vector(ir.F16, 4, true)
		p.add(of, "%r = fmul T %a, %b", of, of)
		p.check(t, []int{128, 256})
	})
}

func TestLanes(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		random := rand.New(rand.NewPCG(4, uint64(p.xlen)))
		for _, elem := range []ir.Type{ir.I1, ir.I8, ir.I32, ir.I64, ir.F16, ir.F64} {
			for range 6 {
				of := shape(random, elem)
				n := of.Lanes()
				p.add(elem, fmt.Sprintf("%%r = extractelement T %%a, i32 %d", random.IntN(n)), of)
				p.add(of, fmt.Sprintf("%%r = insertelement T %%a, E %%b, i32 %d", random.IntN(n)), of, elem)
				p.add(of, fmt.Sprintf("%%i = urem i8 %%c, %d\n  %%r = insertelement T %%a, E %%b, i8 %%i", n), of, elem, ir.I8)
				fixed := ir.Vector(elem, n, false)
				p.add(fixed, fmt.Sprintf("%%x = insertelement T zeroinitializer, E %%b, i32 %d\n  %%r = insertelement T %%x, E %%c, i32 0", n-1), fixed, elem, elem)
				list := make([]string, 1+random.IntN(2*n))
				for i, start := 0, random.IntN(2*n); i < len(list); i++ {
					list[i] = fmt.Sprint("i32 ", []int{random.IntN(2 * n), (start + i) % (2 * n), i%n + n*random.IntN(2)}[len(p.cases)/5%3])
				}
				p.add(fixed.WithLanes(len(list)), fmt.Sprintf("%%r = shufflevector T %%a, T %%b, <%d x i32> <%s>", len(list), strings.Join(list, ", ")), fixed, fixed)
			}
		}
		p.check(t, []int{128, 512})
	})
}

// TestHalvesWithoutZfh moves 16-bit floats between scalars and lanes, where only vector code has arithmetic on them.
func TestHalvesWithoutZfh(t *testing.T) {
	p, of := &program{xlen: 64}, ir.Vector(ir.F16, 4, true)
	p.add(of, splatOf("%b")+"%r = fmul T %a, %s", of, of)
	p.add(of, "%e = extractelement T %b, i32 2\n  %r = insertelement T %a, E %e, i32 1", of, of)
	p.add(ir.F16, "%r = call E @llvm.vector.reduce.fadd.nxv4f16(E 1.0, T %a)", of)
	source := p.source()
	p.compare(t, source, 128, []byte(simulate(t, 128, compile(t, "-march=rv64gcv_zvfh", write(t, "cases.ll", source)))))
}
