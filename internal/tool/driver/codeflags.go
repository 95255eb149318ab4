package driver

import (
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// codeFlag takes the flags that steer the code generator. Many go to clang as well, which defines macros by them.
func (p *flagParser) codeFlag(flag string) (handled bool, err error) {
	on := !strings.HasPrefix(flag[2:], "no-")
	positive := flag[:2] + strings.TrimPrefix(flag[2:], "no-")
	toClang := func(args ...string) { p.ClangFlags = append(p.ClangFlags, args...) }
	switch positive {
	case "-mrelax":
		p.NoRelax = !on
	case "-ffunction-sections":
		p.FunctionSections = on
	case "-fdata-sections":
		p.DataSections = on
	case "-fzero-initialized-in-bss":
		p.NoZerosInBSS = !on
	case "-fomit-frame-pointer":
		p.FramePointer = new(!on)
		toClang(flag)
	case "-fpic", "-fPIC", "-fpie", "-fPIE":
		p.PIC = &on
		toClang(flag)
	case "-mstrict-align", "-mscalar-strict-align", "-munaligned-access":
		misaligned := on == (positive == "-munaligned-access")
		p.setFeature("unaligned-scalar-mem", misaligned)
		// Vector accesses keep their alignment, as with gcc.
		toClang(map[bool]string{false: "-mscalar-strict-align", true: "-mno-scalar-strict-align"}[misaligned])
	case "-msave-restore":
		p.setFeature("save-restore", on)
		toClang(flag)
	case "-mdiv":
		p.NoDiv = !on
	case "-mfdiv":
		p.NoFDiv = !on
	case "-fstack-protector", "-fstack-protector-strong", "-fstack-protector-all":
		p.stackProtector = 0
		if on {
			p.stackProtector = ir.FuncStackProtect
		}
		if flag == "-fstack-protector-all" {
			p.stackProtector |= ir.FuncStackProtectAlways
		}
		toClang(flag)
	case "-fstack-usage":
		p.stackUsage = on
	case "-fsingle-precision-constant":
		// clang ignores gcc's flag, but has the same for OpenCL, and that works in C and C++ too.
		const same = "-cl-single-precision-constant"
		if p.ClangFlags = slices.DeleteFunc(p.ClangFlags, func(arg string) bool { return arg == same }); on {
			toClang(same)
		}
	case "-flto", "-flto=full", "-flto=thin", "-flto=auto", "-flto=jobserver":
		p.LTO, p.noLTO = on, !on
	default:
		if jobs, ok := strings.CutPrefix(flag, "-flto="); ok && strings.Trim(jobs, "0123456789") == "" {
			return p.codeFlag("-flto")
		}
		if name, ok := strings.CutPrefix(flag, "-ffixed-"); ok {
			return p.fixRegister(name)
		}
		return false, nil
	}
	return true, nil
}

// setFeature notes a choice for IR and shaders, which do not pass through clang.
func (p *flagParser) setFeature(name string, on bool) {
	p.features = append(p.features, map[bool]string{false: "-", true: "+"}[on]+name)
}

// fixRegister takes -ffixed-NAME, with gcc's names such as s11 as well as clang's.
func (p *flagParser) fixRegister(name string) (handled bool, err error) {
	const registers = 32
	for n := range int64(registers) {
		number := "x" + strconv.FormatInt(n, 10)
		if name == number || name == isa.RegisterName(isa.XReg, n) || name == "fp" && number == "x8" {
			if n > 0 {
				p.setFeature("reserve-"+number, true)
				p.ClangFlags = append(p.ClangFlags, "-ffixed-"+number)
			}
			return true, nil
		}
	}
	if fate, _ := fateOf("-ffixed-" + name); fate != unknown {
		return false, nil
	}
	return true, diag.Usagef("-ffixed-%s is not supported: it takes an integer register, as in -ffixed-x9 or -ffixed-s1", name)
}

// debugFlag takes -g and the flags that imply it.
func (p *flagParser) debugFlag(flag string) bool {
	switch {
	case listed("-g0 -ggdb0", flag):
		p.Debug, p.Variables = false, false
	case listed("-g1 -ggdb1 -gmlt -gline-tables-only -gline-directives-only", flag):
		p.Debug, p.Variables = true, false
	case listed("-g -g2 -g3 -ggdb -ggdb2 -ggdb3 -glldb -gsce -gdbx -gdwarf -gdwarf-[2-6]", flag):
		p.Debug, p.Variables = true, true
	default:
		return false
	}
	return true
}

// avoided lists the instructions that flags keep the compiler from using.
func (j *Job) avoided() (mnemonics []string) {
	if j.NoDiv {
		mnemonics = strings.Fields("div divu rem remu divw divuw remw remuw")
	}
	if j.NoFDiv {
		mnemonics = append(mnemonics, strings.Fields("fdiv.h fdiv.s fdiv.d fsqrt.h fsqrt.s fsqrt.d")...)
	}
	return mnemonics
}
