package driver

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// LinkObjects links objects in memory into a program for a target, with the job's libraries and linker flags.
func (j *Job) LinkObjects(t *Target, objects ...link.Input) ([]byte, error) {
	config := j.Linker
	config.Inputs = slices.Concat(objects, config.Inputs)
	if isa.ReachesFar(t.Set) {
		// A shader's buffers lie in ordinary memory, so it refers to the lock but never takes it.
		lock, err := translateRuntime(farLockMember, runtimeText(farLockMember), t)
		if err != nil {
			return nil, err
		}
		config.Inputs = append(config.Inputs, link.Input{Name: farLockMember, Data: lock, System: true})
	}
	result, err := j.link(&config, t)
	if err != nil {
		return nil, err
	}
	return result.Image, nil
}

// linkUnits puts each unit's object in the place that its source had on the command line.
func (j *Job) linkUnits(units []*Unit, output string) (*link.Result, error) {
	config := j.Linker
	config.Inputs, config.Output = slices.Clone(config.Inputs), output
	var unplaced []link.Input
	for _, u := range units {
		in := link.Input{Name: u.Path, Data: u.Output}
		if u.Language == Linkable {
			in.Data = u.Text
		}
		if u.slot == 0 {
			unplaced = append(unplaced, in)
		} else {
			config.Inputs[u.slot-1].Data = in.Data
		}
	}
	config.Inputs = append(unplaced, config.Inputs...)
	if j.Libc == Picolibc && slices.ContainsFunc(units, func(u *Unit) bool { return u.Language.isCXX() }) {
		config.UndefinedHint = "exceptions and the C++ library come with --libc=glibc"
	}
	return j.link(&config, j.target)
}

func (j *Job) link(config *link.Config, t *Target) (*link.Result, error) {
	config.NoRelax = config.NoRelax || j.NoRelax
	if !j.Expand {
		config.Descriptions = append(config.Descriptions, mc.Descriptions(t.Set)...)
	}
	uses := newAvoidedUses(t.Set)
	if uses != nil {
		config.LibraryCode = uses.scan
	}
	if err := j.addLibraries(config, t); err != nil {
		return nil, err
	}
	if j.Core != nil {
		record := obj.New(t.Set.XLEN, obj.ABIFlags(t.ABI))
		record.AddCore(j.coreRecord())
		config.Last = append(slices.Clip(config.Last), link.Input{Name: "--core", Data: record.Encode()})
	}
	if err := j.optimiseTogether(config); err != nil {
		return nil, err
	}
	result, err := linkWithSafeAtomics(config)
	if warning := uses.warning(); warning != nil && err == nil {
		if result.Warnings = append(result.Warnings, warning); config.FatalWarnings {
			err = diag.Errorf(diag.Pos{}, "--fatal-warnings makes the warnings above an error")
		}
	}
	if j.tell(result.Warnings); err != nil {
		return result, err
	}
	return result, j.checkStock(config.Output, result.Image, t)
}

// addLibraries adds the start-up files, the C library, libgcc and the glue.
func (j *Job) addLibraries(config *link.Config, t *Target) error {
	config.SearchDirs = slices.Concat(config.SearchDirs, j.sysrootDirs("lib"))
	for i, dir := range config.SearchDirs {
		if under, ok := strings.CutPrefix(dir, "="); ok {
			config.SearchDirs[i] = j.Sysroot + under
		}
	}
	if j.partial {
		return nil
	}
	t, err := t.stock()
	if err != nil {
		return err
	}
	dirs := j.libraryDirs(t)
	for _, dir := range [...]string{dirs.gcc, dirs.libc} {
		if dir != "" {
			config.SearchDirs = append(config.SearchDirs, dir)
		}
	}
	add := map[Libc]func(*link.Config, *Target, libraryDirs) error{Picolibc: j.addPicolibc, Glibc: j.addGlibc, Newlib: j.addNewlib}[j.Libc]
	if err := add(config, t, dirs); err != nil {
		return err
	}
	config.Inputs = append(config.Inputs, runtimeLibrary(t, supportMembers...))
	return nil
}

// systemFile leaves out a library's debug information unless -g asks for it, since it outweighs the code.
func (j *Job) systemFile(dir, name string) link.Input {
	return link.Input{Name: filepath.Join(dir, name), StripDebug: !j.Debug, System: true}
}

func (j *Job) addPicolibc(config *link.Config, t *Target, dirs libraryDirs) error {
	if dirs.libc == "" || dirs.gcc == "" {
		config.UndefinedHint = "picolibc and libgcc are not both installed; install the Debian packages " + picolibcPackages
		if exists(j.libcRoot()) && dirs.libc == "" {
			config.UndefinedHint = "picolibc has no build for " + t.Set.StockArch() + " with the " + t.ABI + " ABI"
		}
		if j.Crt0 != "" || j.OSLib != "" {
			return diag.Errorf(diag.Pos{}, "%s", config.UndefinedHint)
		}
	}
	if j.threads {
		config.UndefinedHint = "threads come with --libc=glibc"
	}
	// These are added below, in the order that lets the glue come first. The maths library is part of libc.a.
	config.Inputs = slices.DeleteFunc(config.Inputs, func(in link.Input) bool {
		return in.Search && !j.NoDefaultLibs && listed("m c gcc c_nano g_nano nosys gloss gloss_nano", in.Name)
	})
	switch {
	case j.NoStartFiles:
	case j.Crt0 != "":
		config.Inputs = slices.Insert(config.Inputs, 0, j.systemFile(dirs.libc, strings.Replace("crt0-"+j.Crt0+".o", "-default", "", 1)))
		if !slices.ContainsFunc(config.Inputs, func(in link.Input) bool { return in.Script }) {
			config.Inputs = append(config.Inputs, link.Input{Name: filepath.Join(j.libcRoot(), "lib", "picolibc.ld"), Script: true})
		}
	default:
		config.Inputs = append(config.Inputs, runtimeLibrary(t, "start.s", "exit.s"))
	}
	if j.NoDefaultLibs {
		return nil
	}
	// gcc keeps all of the program's own sections, unless picolibc's specs say otherwise.
	config.GCSystem = !config.KeepSections
	config.GCSections = config.GCSections || j.picolibcSpecs && !config.KeepSections
	j.addNewlibHooks(config, t)
	if j.OSLib != "" {
		config.Inputs = slices.Insert(config.Inputs, 0, j.systemFile(dirs.libc, "lib"+j.OSLib+".a"))
	} else if j.Crt0 == "" {
		config.Inputs = append(config.Inputs, runtimeLibrary(t, systemMembers...))
		if dirs.libc != "" && !slices.Contains(config.Wrap, "fdopen") && !slices.Contains(config.Wrap, "fclose") {
			config.Wrap = append(slices.Clip(config.Wrap), "fdopen", "fclose")
			config.Inputs = append(config.Inputs, runtimeLibrary(t, "streams.s"))
		}
	}
	if dirs.libc != "" {
		config.Inputs = append(config.Inputs, j.systemFile(dirs.libc, "libc.a"), runtimeLibrary(t, "cxx.s"))
	} else {
		config.Inputs = append(config.Inputs, runtimeLibrary(t, "nolibc.s"))
	}
	if dirs.gcc != "" {
		config.Inputs = append(config.Inputs, j.systemFile(dirs.gcc, "libgcc.a"))
	}
	return nil
}

func (j *Job) addGlibc(config *link.Config, t *Target, dirs libraryDirs) error {
	if dirs.libc == "" || dirs.gcc == "" {
		return diag.Errorf(diag.Pos{}, "glibc for RISC-V is not installed").Notef("install the Debian packages %s", glibcPackages)
	}
	if t.ABI != "lp64d" || fitness("rv64imafdc", t) < 0 {
		return diag.Errorf(diag.Pos{}, "Debian's glibc is built for rv64gc with the lp64d ABI only").Notef("use --libc=picolibc for other targets")
	}
	config.FrameHeader = true
	if !j.NoStartFiles {
		config.Inputs = slices.Insert(config.Inputs, 0, j.systemFile(dirs.libc, "crt1.o"), j.systemFile(dirs.libc, "crti.o"), j.systemFile(dirs.gcc, "crtbeginT.o"))
	}
	if !j.NoDefaultLibs {
		if exists(filepath.Join(dirs.gcc, "libstdc++.a")) {
			config.Inputs = append(config.Inputs, j.systemFile(dirs.gcc, "libstdc++.a"))
		}
		config.Inputs = append(config.Inputs, j.systemFile(dirs.gcc, "libgcc.a"), j.systemFile(dirs.gcc, "libgcc_eh.a"),
			j.systemFile(dirs.gcc, "libatomic.a"), j.systemFile(dirs.libc, "libc.a"), j.systemFile(dirs.libc, "libm.a"))
	}
	if !j.NoStartFiles {
		config.Last = append(config.Last, j.systemFile(dirs.gcc, "crtend.o"), j.systemFile(dirs.libc, "crtn.o"))
	}
	return nil
}

// RunLinker is "rivet ld": it takes the linker's own command line, which adds no libraries unless it has --libc.
func RunLinker(args []string, stdout, messages io.Writer) error {
	args, err := ExpandResponseFiles(args)
	if err != nil {
		return err
	}
	j := NewJob()
	j.Messages, j.Libc = messages, ""
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "--libc" || strings.HasPrefix(arg, "--libc=") }); i >= 0 {
		name, joined := strings.CutPrefix(args[i], "--libc=")
		if args = slices.Delete(args, i, i+1); !joined && i < len(args) {
			name = args[i]
			args = slices.Delete(args, i, i+1)
		}
		if err := j.SetLibc(name); err != nil {
			return err
		}
	}
	if err := j.Linker.ParseArgs(args); err != nil {
		return err
	}
	if len(j.Linker.Inputs) == 0 {
		return diag.Usagef("no input files")
	}
	if j.Libc != "" {
		for i, in := range j.Linker.Inputs {
			if !in.Search && !in.Script {
				j.Inputs = append(j.Inputs, Input{Path: in.Name, slot: i + 1})
			}
		}
		return j.Run(stdout)
	}
	j.Linker.Output = cmp.Or(j.Linker.Output, "a.out")
	if err := j.guardInputs(); err != nil {
		return err
	}
	result, err := link.Link(&j.Linker)
	if j.tell(result.Warnings); err != nil {
		return err
	}
	return j.writeProgram(result, j.Linker.Output, stdout)
}

func (j *Job) writeProgram(result *link.Result, path string, stdout io.Writer, files ...outputFile) error {
	if _, err := fmt.Fprint(stdout, result.Report); err != nil {
		return err
	}
	if j.Linker.MapFile != "" {
		files = append(files, outputFile{path: j.Linker.MapFile, data: []byte(result.Map)})
	}
	return writeFiles(append(files, outputFile{path: path, data: result.Image, executable: true}))
}
