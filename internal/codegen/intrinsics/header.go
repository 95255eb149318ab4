package intrinsics

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

const (
	// Prefix starts the name of every intrinsic.
	Prefix = "__riscv_"
	// An instruction with two integer results is a macro around a function that returns both, in registers. Passing
	// a pointer for the second would keep the caller's variable in memory.
	pairPrefix = "__rivet_"
)

func headerName(e *isa.Extension) string { return "riscv_" + e.Name + ".h" }

// IsOwn reports whether an extension is a designer's own, which neither stock hardware nor clang's headers have.
func IsOwn(e *isa.Extension) bool { return e.Custom() || e.Experimental }

func hasVectors(e *isa.Extension) bool { return slices.ContainsFunc(e.Instrs, (*isa.Instr).IsVector) }

// hasHeader holds for standard extensions too, but for the primitive ones, which C reaches anyway. That of a standard
// vector extension only includes clang's.
func hasHeader(e *isa.Extension) bool {
	return IsOwn(e) || !e.Primitive && slices.ContainsFunc(e.Instrs, func(in *isa.Instr) bool { return in.Expands == nil })
}

// HeaderNames returns the names of the C headers that a set offers.
func HeaderNames(set *isa.Set) (names []string) {
	for _, e := range set.Extensions {
		if hasHeader(e) {
			names = append(names, headerName(e))
		}
	}
	return names
}

// Header returns the text of one of HeaderNames, or "" for any other name. The declarations for a vector instruction
// come from declareVector.
func Header(set *isa.Set, name string, declareVector func(*isa.Instr) string) string {
	i := slices.IndexFunc(set.Extensions, func(e *isa.Extension) bool { return hasHeader(e) && headerName(e) == name })
	if i < 0 {
		return ""
	}
	e := set.Extensions[i]
	var out strings.Builder
	fmt.Fprintf(&out, "// The intrinsics of %s. Rivet generates this file from the description.\n", e.Name)
	fmt.Fprintf(&out, "#ifndef __RISCV_%s_H\n#define __RISCV_%[1]s_H\n\n", strings.ToUpper(e.Name))
	if hasVectors(e) {
		out.WriteString("#ifdef __riscv_vector\n#include <riscv_vector.h>\n#endif\n\n")
	}
	out.WriteString(headerPrologue)
	declareOwnTypes(&out, set)
	declared := map[string]bool{}
	for _, in := range e.Instrs {
		if _, _, ok := Name(in); ok && !declared[in.CName()] {
			declared[in.CName()] = true
			declare(&out, in)
		} else if in.IsVector() && IsOwn(e) && !declared[in.CName()] {
			declared[in.CName()] = true
			fmt.Fprintf(&out, "\n/* %s */\n%s", strings.ReplaceAll(in.Header(), "*", ""), declareVector(in))
		}
	}
	out.WriteString(headerEpilogue)
	return out.String()
}

const headerPrologue = `#ifndef __RIVET_REQUIRE
#ifdef __clang__
#define __RIVET_REQUIRE(condition, message) __attribute__((__diagnose_if__(!(condition), message, "error")))
#else
#define __RIVET_REQUIRE(condition, message)
#endif
struct __rivet_pair { unsigned long __first, __second; };
#endif

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wgcc-compat"
#endif
#ifdef __cplusplus
extern "C" {
#endif
`

const headerEpilogue = `
#ifdef __cplusplus
}
#endif
#ifdef __clang__
#pragma clang diagnostic pop
#endif
#endif
`

func hasIntrinsic(in *isa.Instr) bool {
	return (IsOwn(in.Ext) || !in.Ext.Primitive) && in.Expands == nil && !in.IsVector()
}

// Name returns the name of an instruction's intrinsic and of the header that declares it, if it has one.
func Name(in *isa.Instr) (name, header string, ok bool) {
	return Prefix + in.CName(), headerName(in.Ext), hasIntrinsic(in) && !in.Summary().Jumps
}

// isArgument reports whether a call gives the input. An optional operand, such as a rounding mode, takes its default.
func isArgument(s isa.Slot) bool { return !s.Optional }

func returnsPair(s *isa.Summary) bool {
	return len(s.Results) == 2 && s.Results[0].Kind == isa.XReg && s.Results[1].Kind == isa.XReg
}

func cType(s isa.Slot) string {
	integer := "long"
	if s.Type == ir.I64 && s.Bits > 32 && !s.Kind.IsRegister() {
		integer = "long long"
	}
	switch {
	case s.Kind == isa.OwnReg:
		return ownType(s.File)
	case s.Type == ir.F16:
		return "_Float16"
	case s.Type == ir.BF16:
		return "__bf16"
	case s.Type == ir.F128:
		return "long double"
	case s.Type.IsFloat():
		return s.Type.String()
	case s.Signed && !s.Kind.IsRegister():
		return integer
	}
	return "unsigned " + integer
}

func cName(s isa.Slot, taken []string) string {
	name := "__" + s.Name + "_"
	if slices.Contains(taken, name) {
		return name + "high"
	}
	return name
}

func declare(out *strings.Builder, in *isa.Instr) {
	s := in.Summary()
	var params, names []string
	attributes := "__attribute__((__nothrow__"
	if onlyReturns := len(s.Results) == 1 || returnsPair(s); onlyReturns && s.Flags() == 0 {
		attributes += ", __const__"
	} else if onlyReturns && s.Flags() == ir.ReadsMemory {
		attributes += ", __pure__"
	}
	if s.Pinned {
		attributes += ", __convergent__, __noduplicate__"
	}
	attributes += "))"
	for _, input := range s.Inputs {
		if !isArgument(input) {
			continue
		}
		name, o := cName(input, names), input.Operand
		params, names = append(params, cType(input)+" "+name), append(names, name)
		if o.Kind == isa.Imm && o.Wrap == 0 && o.Bits < input.Type.Bits() {
			attributes += fmt.Sprintf("\n    __RIVET_REQUIRE(%s >= %d && %[1]s <= %[3]d && %[1]s %% %[4]d == 0, %[5]q)",
				name, o.Min, o.Max, o.Align, o.Name+" must be "+o.Range())
		}
	}
	name, result := Prefix+in.CName(), "void"
	switch {
	case returnsPair(s):
		name, result = pairPrefix+in.CName(), "struct __rivet_pair"
	case len(s.Results) > 0:
		result = cType(s.Results[0])
		for _, further := range s.Results[1:] {
			params = append(params, cType(further)+" *")
		}
	}
	if len(params) == 0 {
		params = []string{"void"}
	}
	fmt.Fprintf(out, "\n/* %s */\n%s %s(%s) %s;\n", strings.ReplaceAll(in.Header(), "*", ""), result, name, strings.Join(params, ", "), attributes)
	if returnsPair(s) {
		fmt.Fprintf(out, "#define %s%s(%s) __extension__({ \\\n", Prefix, in.CName(), strings.Join(append(names, "__out"), ", "))
		fmt.Fprintf(out, "    struct __rivet_pair __both = %s(%s); *(__out) = __both.__second; __both.__first; })\n", name, strings.Join(names, ", "))
	}
}
