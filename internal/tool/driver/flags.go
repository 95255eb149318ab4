package driver

import (
	"cmp"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link"
	"rivet/internal/binary/link/script"
)

// The lists of flags below are words, in which * stands for any text.
const (
	// Flags that would change the program in a way that Rivet cannot.
	refusedFlags = `-shared -pie -static-pie -r -pg -p --coverage -fsanitize=* -fstack-protector* -fstack-clash-protection
		-fstack-check* -fsplit-stack -fprofile-generate* -fprofile-arcs -fprofile-instr-generate* -ftest-coverage -fopenmp*
		-ffixed-* -fcall-used-* -fcall-saved-* -fcf-protection -fcf-protection=full -fcf-protection=branch -fcf-protection=return
		-fpatchable-function-entry=* -fzero-call-used-regs=* -fsjlj-exceptions -femulated-tls -fnon-call-exceptions -fxray-*
		-fstack-usage -fcallgraph-info* -gsplit-dwarf -mbig-endian -mno-div -mno-fdiv -mcpu=* -mcmodel=large -save-temps*`
	// Flags that tune a stage that Rivet lacks, or ask for what it does anyway.
	ignoredFlags = `-static -static-libgcc -static-libstdc++ -no-pie -nopie -rdynamic -pipe -no-canonical-prefixes -time
		-flto* -fno-lto -f*-lto-objects -fuse-linker-plugin -fno-use-linker-plugin -fuse-ld=* -f*integrated-as -f*addrsig
		-ftree-* -fno-tree-* -fipa-* -fno-ipa-* -fsched* -fno-sched* -fgcse* -fno-gcse* -f*reorder-blocks* -f*reorder-functions
		-f*toplevel-reorder -f*strict-volatile-bitfields -fconserve-stack -f*crossjumping -f*if-conversion* -f*section-anchors
		-f*move-loop-invariants -f*var-tracking* -f*allow-store-data-races -fmax-errors=* -fanalyzer -fdump-* -fopt-info*
		-f*partial-inlining -f*inline-functions-called-once -f*inline-small-functions -f*early-inlining -f*isolate-erroneous-*
		-f*peephole* -f*defer-pop -f*shrink-wrap* -f*ivopts -f*caller-saves -f*expensive-optimizations -f*rename-registers -f*web
		-f*thread-jumps -f*cse-* -f*code-hoisting -f*store-merging -f*predictive-commoning -f*peel-loops -f*unswitch-loops -f*ira-*
		-mtune=* -mbranch-cost=* -m*save-restore -m*explicit-relocs -m*riscv-attribute -m*shorten-memrefs -m*csr-check -m*plt
		-mlittle-endian -mdiv -mfdiv -mmemcpy -mno-memcpy -misa-spec=* -malign-data=* --param=*
		-specs=picolibc.specs --specs=picolibc.specs -specs=picolibcpp.specs --specs=picolibcpp.specs`
	// Flags for the front end.
	clangFlags = `-W* -w -f* -std=* --std=* -ansi -pedantic* -nostdinc* -nostdlibinc -nobuiltininc -undef -trigraphs -C -CC -P -dM -dD -H
		-m*strict-align -m*unaligned-access -msmall-data-limit=* -mrvv-vector-bits=* -m*omit-leaf-frame-pointer -m*implicit-float
		-Qunused-arguments -R*`
	queryFlags = `--version -dumpmachine -dumpversion -dumpfullversion -print-libgcc-file-name -print-multi-directory
		-print-file-name=* --print-file-name=* -print-prog-name=* --print-prog-name=* -print-search-dirs -print-sysroot`
)

func listed(list, flag string) bool {
	for word := range strings.FieldsSeq(list) {
		if script.Glob(word).Match(flag) {
			return true
		}
	}
	return false
}

// valueFlags take a value, joined to them or as the next argument. Of two that start alike, the longer comes first.
var valueFlags = [...]string{"--ext", "--libc", "--dump", "--crt0", "--oslib", "--param", "--target", "-target", "--output",
	"-isystem", "-idirafter", "-iquote", "-include", "-imacros", "-MF", "-MT", "-MQ", "-Xlinker", "-Xassembler", "-Xpreprocessor",
	"-Xclang", "-mllvm", "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-T", "-u", "-e", "-z"}

// flagParser holds what one flag leaves for the next.
type flagParser struct {
	*Job
	language   Language // from -x
	linkerArgs []string // not yet given to the linker: a flag and its value may come separately
	triple     string
}

// Parse adds a command line in the manner of gcc to the job.
func (j *Job) Parse(args []string) error {
	args, err := ExpandResponseFiles(args)
	if err != nil {
		return err
	}
	p := flagParser{Job: j}
	for len(args) > 0 && err == nil {
		args, err = p.next(args[0], args[1:])
	}
	if j.March == "" && strings.HasPrefix(p.triple, "riscv32") {
		j.March = "rv32gc"
	}
	return cmp.Or(err, p.flushLinkerArgs())
}

func (p *flagParser) flushLinkerArgs() error {
	args := p.linkerArgs
	p.linkerArgs = nil
	return p.Linker.ParseArgs(args)
}

// next takes one argument, and its value if that follows, and returns what is left.
func (p *flagParser) next(arg string, rest []string) ([]string, error) {
	if len(arg) < 2 || arg[0] != '-' {
		return rest, p.input(arg)
	}
	if listed(refusedFlags, arg) {
		return nil, refuse(arg)
	}
	if p.plainFlag(arg) {
		return rest, nil
	}
	if handled, err := p.joinedFlag(arg); handled {
		return rest, err
	}
	for _, flag := range valueFlags {
		value, ok := strings.CutPrefix(arg, flag)
		if ok && flag[1] == '-' && value != "" {
			value, ok = strings.CutPrefix(value, "=")
		}
		if !ok || arg == "-undef" {
			continue
		}
		if arg == flag {
			if len(rest) == 0 {
				return nil, diag.Usagef("%s needs a value", flag)
			}
			value, rest = rest[0], rest[1:]
		}
		return rest, p.valueFlag(flag, value)
	}
	switch {
	case listed(ignoredFlags, arg):
	case listed(queryFlags, arg):
		p.Queries = append(p.Queries, arg)
	case listed(clangFlags, arg):
		p.ClangFlags = append(p.ClangFlags, arg)
	default:
		return nil, unknownFlag(arg)
	}
	return rest, nil
}

func refuse(flag string) error {
	switch {
	case strings.HasPrefix(flag, "-mcpu="):
		return diag.Usagef("%s is not supported; name the instruction set with -march", flag)
	case listed("-shared -pie -static-pie -r", flag):
		return diag.Usagef("%s is not supported: Rivet links static programs only", flag)
	}
	return diag.Usagef("%s is not supported, and the result would differ without it", flag)
}

func unknownFlag(arg string) error {
	name, _, _ := strings.Cut(arg, "=")
	known := append(valueFlags[:], "-march", "-mabi", "-mcmodel", "--expand", "--verify", "-nostdlib", "-nostartfiles", "-menable-experimental-extensions")
	if near := diag.Nearest(name, slices.Values(known)); len(near) > 3 && near != name {
		return diag.Usagef("unknown flag %s; did you mean %s?", arg, near)
	}
	return diag.Usagef("unknown flag %s", arg)
}

func (p *flagParser) input(path string) error {
	in := Input{Path: path, Language: cmp.Or(p.language, LanguageOf(path))}
	if strings.HasSuffix(path, ".isa") && p.language == "" {
		return diag.Usagef("%s is a description; give it as --ext %s", path, path)
	}
	if err := p.flushLinkerArgs(); err != nil {
		return err
	}
	p.Linker.AddInput(link.Input{Name: path})
	in.slot = len(p.Linker.Inputs)
	p.Inputs = append(p.Inputs, in)
	return nil
}

func (p *flagParser) plainFlag(flag string) bool {
	on := !strings.HasPrefix(flag, "-fno-")
	switch flag {
	case "-c":
		p.Stage = max(p.Stage, Object)
	case "-S":
		p.Stage = max(p.Stage, Assembly)
	case "-E":
		p.Stage = max(p.Stage, Preprocessed)
	case "-M", "-MM":
		p.Stage, p.Deps.SkipSystem = Dependencies, flag == "-MM"
	case "-MD", "-MMD":
		p.Deps.Write, p.Deps.SkipSystem = true, flag == "-MMD"
	case "-MP":
		p.Deps.Phony = true
	case "-fsyntax-only":
		p.Stage, p.syntaxOnly = max(p.Stage, Object), true
	case "-emit-llvm":
		p.EmitLLVM = true
	case "--expand":
		p.Expand = true
	case "--verify":
		p.Verify = true
	case "-v", "--verbose":
		p.Verbose = true
	case "-menable-experimental-extensions":
		p.Experimental = true
	case "-mrelax", "-mno-relax":
		p.NoRelax = flag == "-mno-relax"
	case "-ffunction-sections", "-fno-function-sections":
		p.FunctionSections = on
	case "-fdata-sections", "-fno-data-sections":
		p.DataSections = on
	case "-fomit-frame-pointer", "-fno-omit-frame-pointer":
		p.FramePointer, p.ClangFlags = new(!on), append(p.ClangFlags, flag)
	case "-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE":
		p.PIC, p.ClangFlags = &on, append(p.ClangFlags, flag)
	case "-nostdlib":
		p.NoStartFiles, p.NoDefaultLibs = true, true
	case "-nostartfiles":
		p.NoStartFiles = true
	case "-nodefaultlibs", "-nolibc":
		p.NoDefaultLibs = true
	case "-pthread":
		p.threads, p.ClangFlags = true, append(p.ClangFlags, flag)
	case "-s":
		p.Linker.StripAll = true
	default:
		return false
	}
	return true
}

// joinedFlag takes the flags whose value is always part of the argument.
func (p *flagParser) joinedFlag(arg string) (handled bool, err error) {
	name, value, _ := strings.Cut(arg, "=")
	switch {
	case (name == "-march" || name == "--march") && value != "":
		p.March = value
	case name == "-mabi" && value != "":
		p.ABI = value
	case name == "-mcmodel":
		p.CodeModel = map[string]string{"medlow": "medlow", "small": "medlow", "medany": "medany", "medium": "medany"}[value]
		if p.CodeModel == "" {
			return true, diag.Usagef("-mcmodel takes medlow or medany, not %s", value)
		}
	case strings.HasPrefix(arg, "-O"):
		if p.Opt = cmp.Or(arg[2:], "1"); strings.Trim(p.Opt, "0123456789") == "" && p.Opt > "3" {
			p.Opt = "3"
		}
		if !listed("0 1 2 3 s z g fast", p.Opt) {
			return true, diag.Usagef("%s is not an optimisation level; use -O0 to -O3, -Os, -Oz, -Og or -Ofast", arg)
		}
	case listed("-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gline-tables-only -gmlt", arg):
		p.Debug = arg != "-g0" && arg != "-ggdb0"
	case listed("-gno-* -gz* -grecord-* -gstrict-dwarf -gcolumn-info", arg):
	case strings.HasPrefix(arg, "-Wl,"):
		args, err := ExpandResponseFiles(strings.Split(arg, ",")[1:])
		p.linkerArgs = append(p.linkerArgs, args...)
		return true, err
	case strings.HasPrefix(arg, "-Wa,"):
		return true, p.assemblerFlags(strings.Split(arg, ",")[1:])
	case strings.HasPrefix(arg, "-Wp,-MD,") || strings.HasPrefix(arg, "-Wp,-MMD,"):
		words := strings.SplitN(arg, ",", 3)
		p.plainFlag(words[1])
		p.Deps.File = words[2]
	default:
		return false, nil
	}
	return true, nil
}

func (p *flagParser) assemblerFlags(flags []string) error {
	for i := 0; i < len(flags); i++ {
		flag := flags[i]
		if (flag == "--defsym" || flag == "-defsym" || flag == "-I") && i+1 < len(flags) {
			i++
			flag = strings.Replace(flag+"="+flags[i], "-I=", "-I", 1)
		}
		switch _, value, _ := strings.Cut(flag, "="); {
		case listed("--defsym=* -defsym=*", flag):
			p.AssemblerDefines = append(p.AssemblerDefines, value)
		case listed("-I*", flag):
			p.IncludeDirs = append(p.IncludeDirs, flag[2:])
		case listed("-mrelax -mno-relax", flag):
			p.plainFlag(flag)
		case listed("-march=* -mabi=*", flag):
			_, _ = p.joinedFlag(flag)
		case !listed("--noexecstack --fatal-warnings --no-warn -W -g* --gdwarf* --compress-debug-sections* -m*arch-attr -misa-spec=* -mpriv-spec=*", flag):
			return diag.Usagef("the assembler flag %s is not supported", flag)
		}
	}
	return nil
}

func (p *flagParser) valueFlag(flag, value string) error {
	switch flag {
	case "-o", "--output":
		p.Output = value
	case "--ext":
		p.Exts = append(p.Exts, value)
	case "--libc":
		return p.SetLibc(value)
	case "--dump":
		p.Dump = strings.TrimPrefix(p.Dump+","+value, ",")
	case "--crt0":
		p.Crt0 = value
	case "--oslib":
		p.OSLib = value
	case "--target", "-target":
		if p.triple = value; !strings.HasPrefix(value, "riscv32") && !strings.HasPrefix(value, "riscv64") {
			return diag.Usagef("Rivet compiles for RISC-V only, not %s", value)
		}
		if strings.Contains(value, "linux") {
			p.Libc = Glibc
		}
	case "-x":
		if p.language = Language(value); value == "none" {
			p.language = ""
		} else if !slices.Contains(languages[:], p.language) {
			return diag.Usagef("-x takes c, c++, assembler, assembler-with-cpp, ir or none, not %s", value)
		}
	case "-MF":
		p.Deps.File = value
	case "-MT":
		p.Deps.Targets = append(p.Deps.Targets, value)
	case "-MQ":
		p.Deps.Targets = append(p.Deps.Targets, quoteForMake(value))
	case "-Xlinker":
		p.linkerArgs = append(p.linkerArgs, value)
	case "-Xassembler":
		return p.assemblerFlags([]string{value})
	case "-T":
		if listed("text=* data=* bss=* text-segment=*", value) {
			p.linkerArgs = append(p.linkerArgs, flag+value)
			break
		}
		fallthrough
	case "-L", "-l", "-u", "-e", "-z":
		p.linkerArgs = append(p.linkerArgs, flag, value)
	case "--param":
	default:
		p.clangValueFlag(flag, value)
	}
	return nil
}

func (p *flagParser) clangValueFlag(flag, value string) {
	p.ClangFlags = append(p.ClangFlags, flag, value)
	switch flag {
	case "-D":
		p.Defines = append(p.Defines, value)
	case "-isystem", "-idirafter":
		p.systemDirs = append(p.systemDirs, value)
		fallthrough
	case "-I", "-iquote":
		p.IncludeDirs = append(p.IncludeDirs, value)
	}
}

// SetLibc takes the value of --libc.
func (j *Job) SetLibc(name string) error {
	if j.Libc = Libc(name); j.Libc != Picolibc && j.Libc != Glibc {
		return diag.Usagef("--libc takes picolibc or glibc, not %s", name)
	}
	return nil
}
