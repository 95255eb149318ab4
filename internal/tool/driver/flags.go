package driver

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link"
)

// valueFlags take a value, joined to them or as the next argument. Of two that start alike, the longer comes first.
var valueFlags = [...]string{"--ext", "--libc", "--dump", "--crt0", "--oslib", "--param", "--target", "-target", "--output",
	"--sysroot", "--core", "--specs", "-specs", "-isystem", "-idirafter", "-iquote", "-include", "-imacros", "-MF", "-MT", "-MQ", "-Xlinker", "-Xassembler", "-Xpreprocessor",
	"-Xclang", "-mllvm", "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-T", "-u", "-e", "-z"}

// flagParser holds what one flag leaves for the next.
type flagParser struct {
	*Job
	language   Language // from -x
	linkerArgs []string // not yet given to the linker: a flag and its value may come separately
	triple     string
	coreFlags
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
	if err == nil {
		err = p.chooseCore()
	}
	if j.March == "" && strings.HasPrefix(p.triple, "riscv32") {
		j.March = "rv32gc"
	}
	j.chooseLibc()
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
	if p.plainFlag(arg) || p.debugFlag(arg) {
		return rest, nil
	}
	for _, take := range [...]func(string) (bool, error){p.codeFlag, p.joinedFlag} {
		if handled, err := take(arg); handled {
			return rest, err
		}
	}
	if flag, value, ok := splitValueFlag(arg); ok {
		if arg == flag {
			if len(rest) == 0 {
				return nil, diag.Usagef("%s needs a value", flag)
			}
			value, rest = rest[0], rest[1:]
		}
		return rest, p.valueFlag(flag, value)
	}
	switch fate, reason := fateOf(arg); fate {
	case harmless:
	case query:
		p.Queries = append(p.Queries, arg)
	case forClang:
		p.ClangFlags = append(p.ClangFlags, arg)
	case refused:
		return nil, diag.Usagef("%s is not supported: %s", arg, reason)
	default:
		return nil, unknownFlag(arg)
	}
	return rest, nil
}

// splitValueFlag finds which of valueFlags an argument starts with.
func splitValueFlag(arg string) (flag, value string, ok bool) {
	for _, flag := range valueFlags {
		value, ok := strings.CutPrefix(arg, flag)
		if long := flag[1] == '-' || flag == "-specs"; ok && long && value != "" {
			value, ok = strings.CutPrefix(value, "=")
		}
		if ok && arg != "-undef" && !strings.HasPrefix(arg, "-emit-") {
			return flag, value, true
		}
	}
	return "", "", false
}

// TakesNext reports whether an argument is a flag whose value is the next argument.
func TakesNext(arg string) bool { return slices.Contains(valueFlags[:], arg) }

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
	case "-save-temps", "--save-temps", "-save-temps=obj":
		p.saveTemps = "obj"
	case "-save-temps=cwd":
		p.saveTemps = "cwd"
	case "-r":
		p.partial, p.linkerArgs = true, append(p.linkerArgs, flag)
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
	case name == "-mcpu" && value != "":
		p.cpu = value
	case name == "-mtune" && value != "":
		p.tune = value
	case name == "-mcmodel" && value != "large":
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

// assemblerFlags takes what follows -Wa. Like gcc's, it reaches the assembler only, and not the compiler.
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
			p.assembler.includeDirs = append(p.assembler.includeDirs, flag[2:])
		case listed("-mrelax -mno-relax", flag):
			p.NoRelax = flag == "-mno-relax"
		case listed("-march=*", flag):
			p.assembler.march = value
		case listed("-mabi=*", flag):
			p.assembler.abi = value
		case flag == "--fatal-warnings":
			p.assembler.fatalWarnings = true
		case flag == "--no-warn" || flag == "-W":
			p.assembler.noWarnings = true
		case listed("-g --gen-debug --gdwarf* -gdwarf*", flag):
			p.assembler.debug = true
		case !listed("--noexecstack --compress-debug-sections* -m*arch-attr -m*csr-check -misa-spec=* -mpriv-spec=*", flag):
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
	case "--core":
		p.core = value
	case "--sysroot":
		p.Sysroot = value
	case "--specs", "-specs":
		return p.specs(value)
	case "-mllvm":
		if listed("-riscv-* --riscv-* -*machine-* -*regalloc* -*misched*", value) {
			return diag.Usagef("-mllvm %s is not supported: it is for LLVM's code generator, which Rivet replaces", value)
		}
		p.clangValueFlag(flag, value)
	case "--crt0":
		p.Crt0 = value
	case "--oslib":
		p.OSLib = value
	case "--target", "-target":
		if p.triple = value; !strings.HasPrefix(value, "riscv32") && !strings.HasPrefix(value, "riscv64") {
			return diag.Usagef("Rivet compiles for RISC-V only, not %s", value)
		}
		if strings.Contains(value, "linux") {
			return p.SetLibc(string(Glibc))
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
		p.nosys = p.nosys || flag+value == "-lnosys"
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

// specs takes the files of gcc's specs that firmware names. Each stands for a choice of C library.
func (p *flagParser) specs(path string) error {
	switch filepath.Base(path) {
	case "picolibc.specs", "picolibcpp.specs":
		p.picolibcSpecs = true
	case "nano.specs":
		p.nano = true
	case "nosys.specs":
		p.nosys = true
	default:
		return diag.Usagef("--specs=%s is not supported: Rivet knows nano.specs, nosys.specs and picolibc.specs", path)
	}
	return nil
}

// SetLibc takes the value of --libc.
func (j *Job) SetLibc(name string) error {
	if j.Libc, j.libcChosen = Libc(name), true; j.Libc != Picolibc && j.Libc != Glibc && j.Libc != Newlib {
		return diag.Usagef("--libc takes picolibc, glibc or newlib, not %s", name)
	}
	return nil
}
