package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
)

var (
	signatureCount = flag.Int("signatures", 15, "how many function signatures TestABIAgreesWithGCC draws for each ABI")
	signatureSeed  = flag.Uint64("signature-seed", 1, "the seed from which they are drawn")
	signatureOpt   = flag.String("signature-opt", "2", "the level at which Rivet compiles them")
)

// TestABIAgreesWithGCC calls functions of random signatures from Rivet's code into gcc's, and back.
func TestABIAgreesWithGCC(t *testing.T) {
	const gcc = "riscv64-unknown-elf-gcc"
	for i, target := range []struct{ march, abi string }{
		{"rv32emac", "ilp32e"}, {"rv32imac", "ilp32"}, {"rv32imafc", "ilp32f"}, {"rv32imafdc", "ilp32d"},
		{"rv64imac", "lp64"}, {"rv64imafc", "lp64f"}, {"rv64imafdc", "lp64d"},
		// Float registers that the ABI does not use, or not in full.
		{"rv32imafdc", "ilp32"}, {"rv32imafdc", "ilp32f"}, {"rv64imafdc", "lp64"},
	} {
		t.Run(target.march+"-"+target.abi, func(t *testing.T) {
			qemu := "qemu-riscv" + target.march[2:4]
			harness.Need(t, gcc, "clang-22", qemu)
			t.Parallel()
			g := signatures{Rand: rand.New(rand.NewPCG(*signatureSeed, uint64(i))), rv64: target.march[2] == '6'}
			for n := range *signatureCount {
				g.function(n)
			}
			dir := t.TempDir()
			in := func(name string) string { return filepath.Join(dir, name) }
			if err := os.WriteFile(in("abi.c"), []byte(g.source()), 0o666); err != nil {
				t.Fatal(err)
			}
			flags := func(more ...string) []string {
				return append([]string{"-march=" + target.march, "-mabi=" + target.abi, "-w"}, more...)
			}
			harness.Run(t, "", gcc, flags("-O0", "-DOURS(f)=gcc_##f", "-DTHEIRS(f)=rivet_##f", "-c", in("abi.c"), "-o", in("gcc.o"))...)
			harness.Run(t, "", "rivet", append([]string{"cc"}, flags("-O"+*signatureOpt, "--verify", "-DMAIN",
				"-DOURS(f)=rivet_##f", "-DTHEIRS(f)=gcc_##f", in("abi.c"), in("gcc.o"), "-o", in("abi"))...)...)
			if got, want := harness.Run(t, "", qemu, in("abi")), fmt.Sprintf("%d calls\n", 2**signatureCount); got != want {
				t.Errorf("the program prints\n%swant %sfor\n%s", got, want, &g.declarations)
			}
		})
	}
}

// signatures writes a C program that is compiled twice. Each copy calls the other's functions, and
// both sides check every scalar that is passed.
type signatures struct {
	*rand.Rand
	rv64                     bool
	declarations, code, main strings.Builder
	aggregates               int
}

// cType is a C type, with the paths from a value of it to its scalars.
type cType struct {
	name   string
	leaves []leaf
}

type leaf struct{ path, scalar string }

func (g *signatures) scalar() cType {
	names := []string{
		"signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "long long", "_Bool", "void *",
		"float", "float", "float", "double", "double", "double", "long double", "_Complex float", "_Complex double",
	}
	if g.rv64 {
		names = append(names, "__int128")
	}
	name := names[g.IntN(len(names))]
	if part, ok := strings.CutPrefix(name, "_Complex "); ok {
		return cType{name, []leaf{{"__real__ @", part}, {"__imag__ @", part}}}
	}
	return cType{name, []leaf{{"@", name}}}
}

func (g *signatures) anyType(depth int) cType {
	if depth == 2 || g.IntN(5) < 3 {
		return g.scalar()
	}
	kind := []string{"struct", "struct", "struct", "struct", "struct", "struct __attribute__((packed))", "union"}[g.IntN(7)]
	var t cType
	var members string
	for i := range []int{1, 2, 2, 2, 2, 3, 5}[g.IntN(7)] {
		member, suffix, elements := g.anyType(depth+1), "", []string{""}
		if g.IntN(8) == 0 {
			suffix, elements = "[2]", []string{"[0]", "[1]"}
		}
		if members += fmt.Sprintf(" %s m%d%s;", member.name, i, suffix); kind == "union" && i > 0 {
			continue
		}
		for _, element := range elements {
			for _, l := range member.leaves {
				t.leaves = append(t.leaves, leaf{strings.Replace(l.path, "@", fmt.Sprintf("@.m%d%s", i, element), 1), l.scalar})
			}
		}
	}
	g.aggregates++
	t.name = fmt.Sprint("T", g.aggregates)
	fmt.Fprintf(&g.declarations, "typedef %s {%s } %s;\n", kind, members, t.name)
	return t
}

// literal returns a value that uses all the bits of a scalar.
func (g *signatures) literal(scalar string) string {
	switch scalar {
	case "float", "double", "long double":
		return fmt.Sprintf("(%s)%s0x1.%016xp%dL", scalar, "+-"[g.IntN(2):][:1], g.Uint64(), g.IntN(40)-20)
	case "__int128":
		return fmt.Sprintf("((__int128)%#x << 63 ^ %#x)", g.Uint64(), g.Uint64())
	case "_Bool":
		return fmt.Sprint(g.IntN(2))
	case "void *":
		return fmt.Sprintf("(void *)(long)%#x", g.Uint64())
	}
	return fmt.Sprintf("(%s)%#x", scalar, g.Uint64())
}

// value returns the statements that give a variable a value, and those that check it.
func (g *signatures) value(t cType, variable, function string) (set, check string) {
	for _, l := range t.leaves {
		place, literal := strings.Replace(l.path, "@", variable, 1), g.literal(l.scalar)
		set += fmt.Sprintf("\t%s = %s;\n", place, literal)
		check += fmt.Sprintf("\tif (%s != %s) wrong(__func__, \"%s of %s\");\n", place, literal, place, function)
	}
	return set, check
}

func (g *signatures) function(n int) {
	name, count := fmt.Sprint("f", n), 1+g.IntN(14)
	named := count
	if g.IntN(3) == 0 {
		named = 1 + g.IntN(count)
	}
	var parameters, arguments []string
	var caller, callee string
	for i := range count {
		t, variable := g.anyType(0), fmt.Sprint("a", i)
		for i >= named-1 && named < count && isPromoted(t.name) {
			t = g.anyType(0)
		}
		if i == named {
			callee += fmt.Sprintf("\t__builtin_va_list rest;\n\t__builtin_va_start(rest, a%d);\n", i-1)
			parameters = append(parameters, "...")
		}
		if i < named {
			parameters = append(parameters, t.name+" "+variable)
		} else {
			callee += fmt.Sprintf("\t%s %s = __builtin_va_arg(rest, %[1]s);\n", t.name, variable)
		}
		set, check := g.value(t, variable, name)
		caller, callee = caller+fmt.Sprintf("\t%s %s;\n%s", t.name, variable, set), callee+check
		arguments = append(arguments, variable)
	}
	result := g.anyType(0)
	set, check := g.value(result, "r", name)
	list := strings.Join(parameters, ", ")
	fmt.Fprintf(&g.declarations, "%s THEIRS(%s)(%s);\n", result.name, name, list)
	fmt.Fprintf(&g.code, "%s OURS(%s)(%s) {\n%s\t%[1]s r;\n%[5]s\tcalls++;\n\treturn r;\n}\n", result.name, name, list, callee, set)
	fmt.Fprintf(&g.code, "void OURS(call_%s)(void) {\n%s\t%s r = THEIRS(%[1]s)(%[4]s);\n%s}\nvoid THEIRS(call_%[1]s)(void);\n",
		name, caller, result.name, strings.Join(arguments, ", "), check)
	fmt.Fprintf(&g.main, "\tOURS(call_%s)();\n\tTHEIRS(call_%[1]s)();\n", name)
}

// isPromoted reports whether a variadic argument of the type arrives as another.
func isPromoted(name string) bool {
	return name == "float" || name == "_Bool" || strings.HasSuffix(name, "char") || strings.HasSuffix(name, "short")
}

func (g *signatures) source() string {
	return "extern int calls;\nvoid wrong(const char *where, const char *what);\n" + g.declarations.String() + g.code.String() + `
#ifdef MAIN
#include <stdio.h>
int calls;
__attribute__((noinline)) void wrong(const char *where, const char *what) { printf("%s sees a wrong %s\n", where, what); }
int main(void) {
` + g.main.String() + `	printf("%d calls\n", calls);
}
#endif
`
}
