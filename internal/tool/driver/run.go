package driver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/base/parallel"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Unit is an input on its way through the driver.
type Unit struct {
	Input
	Target *Target
	Module *ir.Module // once loaded; nil for assembly and for what is only linked
	Output []byte

	source   []byte
	ir       []byte // the text of Module, if it may be merged with others
	included []string
	extras   []outputFile // what flags ask for beside Output
	messages bytes.Buffer // kept until the end, so that their order does not depend on timing
}

// Run does what "rivet cc" does.
func (j *Job) Run(stdout io.Writer) error {
	if len(j.Queries) > 0 {
		return j.answer(stdout)
	}
	if err := j.checkUsage(); err != nil {
		return err
	}
	compiles := j.Stage < Preprocessed && slices.ContainsFunc(j.Inputs, func(in Input) bool { return in.Language.obeysOptLevel() })
	if compiles && len(j.Exts) > 0 && j.Opt == "0" && !j.Expand {
		j.tell(diag.List{{Severity: diag.Note, Message: "at -O0 few instructions of an extension are selected; add -O2"}})
	}
	j.prepareOutput = sync.OnceFunc(func() { fileio.WillWrite(j.Output) })
	units, err := j.eachUnit(j.finishUnit)
	if err != nil || j.syntaxOnly {
		return err
	}
	if j.Stage != Link {
		return j.writeUnits(units)
	}
	output := cmp.Or(j.Output, j.Linker.Output, "a.out")
	result, err := j.linkUnits(units, output)
	if err != nil {
		return err
	}
	var rules []byte
	for _, u := range units {
		if j.Deps.Write && u.Language != Linkable {
			rules = append(rules, j.makeRule(output, u.Path, u.included)...)
		}
	}
	beside := extrasOf(units)
	if rules != nil {
		beside = append(beside, outputFile{path: cmp.Or(j.Deps.File, withExtension(output, ".d")), data: rules})
	}
	return j.writeProgram(result, output, stdout, beside...)
}

// Build compiles and links the inputs, and returns the program without writing a file.
func (j *Job) Build() ([]byte, error) {
	if j.Stage != Link || j.EmitLLVM || j.partial {
		return nil, diag.Usagef("this command needs a whole program, so it does not take -c, -S, -E, -M or -r")
	}
	if err := j.checkUsage(); err != nil {
		return nil, err
	}
	units, err := j.eachUnit(j.finishUnit)
	if err != nil {
		return nil, err
	}
	result, err := j.linkUnits(units, "")
	if err != nil {
		return nil, err
	}
	return result.Image, writeFiles(extrasOf(units))
}

// Load takes each input as far as its IR module, if it has one.
func (j *Job) Load() ([]*Unit, error) {
	if err := j.checkUsage(); err != nil {
		return nil, err
	}
	units, err := j.eachUnit(j.loadModule)
	if err != nil {
		return nil, err
	}
	return j.loadTogether(units)
}

// Target returns the target that the last Run, Build or Load chose.
func (j *Job) Target() *Target { return j.target }

// guardInputs protects the files on the command line even if the job stops before it reads them, and
// refuses the plainest clashes before any work is done.
func (j *Job) guardInputs() error {
	for _, in := range j.Inputs {
		fileio.NoteInputs(in.Path)
	}
	for _, in := range j.Linker.Inputs {
		if !in.Search {
			fileio.NoteInputs(in.Name)
		}
	}
	return fileio.CheckOutputs(cmp.Or(j.Output, j.Linker.Output), j.Linker.MapFile)
}

func (j *Job) checkUsage() error {
	if err := j.guardInputs(); err != nil {
		return err
	}
	sources := 0
	for _, in := range j.Inputs {
		if in.Language != Linkable {
			sources++
		}
		switch {
		case in.Path == "-" && in.Language == Linkable && j.Stage < Preprocessed:
			return diag.Usagef("standard input needs -x to say what language it is")
		case in.Language == Header && j.Stage < Preprocessed && !j.syntaxOnly:
			return diag.Usagef("%s is a header, and precompiled headers are not supported", in.Path)
		}
	}
	switch {
	case len(j.Inputs) == 0 && (j.Stage != Link || len(j.Linker.Inputs) == 0):
		return diag.Usagef("no input files")
	case j.Stage != Link && j.Output != "" && sources > 1:
		return diag.Usagef("-o names one file, but -c, -S and -E write one for each of the %d sources", sources)
	case j.EmitLLVM && j.Stage != Assembly:
		return diag.Usagef("-emit-llvm needs -S: Rivet writes IR as text only")
	}
	return nil
}

// eachUnit reads the inputs, chooses their targets, and does a step for each, in parallel. It reports every input that fails.
func (j *Job) eachUnit(step func(*Unit) error) ([]*Unit, error) {
	units := make([]*Unit, len(j.Inputs))
	for i, in := range j.Inputs {
		units[i] = &Unit{Input: in}
	}
	named, err := j.readAll(units)
	if err != nil {
		return nil, err
	}
	if err := j.chooseTargets(units, named); err != nil {
		return nil, err
	}
	failures := make([]error, len(units))
	_ = parallel.Each(len(units), func(_, i int) error {
		failures[i] = step(units[i])
		return nil
	})
	for _, u := range units {
		_, _ = u.messages.WriteTo(j.Messages)
	}
	return units, errors.Join(failures...)
}

// readAll reads the inputs, and meanwhile what loadNamedSet does and the default core.
func (j *Job) readAll(units []*Unit) (named *isa.Set, err error) {
	var setErr error
	var reading atomic.Int32
	reads := make([]func() error, len(units))
	for i, u := range units {
		reads[i] = sync.OnceValue(func() error { return j.read(u) })
	}
	var scalar func() bool
	if j.compilesSmallIR() {
		scalar = sync.OnceValue(func() bool { return reads[0]() == nil && llvm.IsScalar(units[0].Module) })
	}
	err = parallel.Each(len(units)+2, func(_, i int) error {
		switch {
		case i == 0: // as a rule the longest, so it does not wait for another thread to wake
			if named, setErr = j.loadNamedSet(scalar); named != nil {
				j.prepareWhile(named, func() bool { return reading.Load() > 0 })
			}
		case i <= len(units):
			reading.Add(1)
			defer reading.Add(-1)
			return reads[i-1]()
		case j.Core == nil:
			core.Default()
		}
		return nil
	})
	return named, cmp.Or(err, setErr)
}

// smallIR is the size up to which a file is read sooner than the vector instructions are declared.
const smallIR = 128 << 10

// compilesSmallIR reports whether all that the job does with its target is to compile one small file of IR, as it stands.
func (j *Job) compilesSmallIR() bool {
	if len(j.Inputs) != 1 || j.Inputs[0].Language != IR || j.Stage != Object && j.Stage != Assembly || len(j.Passes) > 0 || j.Report != nil || j.Observe != nil {
		return false
	}
	info, err := os.Stat(j.Inputs[0].Path)
	return err == nil && info.Size() <= smallIR
}

// prepareWhile spends the wait for a large input on what the compiler will ask first.
func (j *Job) prepareWhile(set *isa.Set, waiting func() bool) {
	if !waiting() {
		return
	}
	j.earlyTiming = j.bindCore(set)
	for _, in := range slices.Backward(set.Instrs) { // custom ones come last, and their timing takes longest
		if !waiting() {
			return
		}
		if in.Selectable() && !in.IsVector() {
			j.earlyTiming.Timing(in)
		}
	}
}

func (j *Job) tell(list diag.List) {
	if len(list) > 0 {
		_, _ = fmt.Fprintln(j.Messages, list)
	}
}

func withExtension(path, extension string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + extension
}

// outputOf names the file that a unit is written to when the job stops before linking.
func (j *Job) outputOf(u *Unit) string {
	base := filepath.Base(u.Path)
	switch {
	case j.Stage == Dependencies && j.Deps.File != "":
		return j.Deps.File
	case j.Output != "":
		return j.Output
	case j.Stage >= Preprocessed || j.Stage == Assembly && u.Language == AssemblerCPP:
		return "-"
	case j.EmitLLVM:
		return withExtension(base, ".ll")
	case j.Stage == Assembly:
		return withExtension(base, ".s")
	}
	return withExtension(base, ".o")
}

func (j *Job) writeUnits(units []*Unit) error {
	files := extrasOf(units)
	for _, u := range units {
		output, object := j.outputOf(u), withExtension(filepath.Base(u.Path), ".o")
		if u.Output == nil {
			j.tell(diag.List{{Pos: diag.Pos{File: u.Path}, Severity: diag.Warning, Message: "this input is not used, because the job stops before its stage"}})
			continue
		}
		if j.Stage == Dependencies {
			files = addRule(files, output, j.makeRule(object, u.Path, u.included))
			continue
		}
		if j.Deps.Write {
			if output != "-" && j.Stage != Preprocessed {
				object = output
			}
			files = addRule(files, cmp.Or(j.Deps.File, withExtension(object, ".d")), j.makeRule(object, u.Path, u.included))
		}
		files = append(files, outputFile{path: output, data: u.Output})
	}
	return writeFiles(files)
}

// outputFile is a file that the job is about to write.
type outputFile struct {
	path       string
	data       []byte
	executable bool
	rules      bool // it holds rules for make, to which other units may add theirs
}

func addRule(files []outputFile, path string, rule []byte) []outputFile {
	if i := slices.IndexFunc(files, func(f outputFile) bool { return f.rules && f.path == path }); i >= 0 {
		files[i].data = append(files[i].data, rule...)
		return files
	}
	return append(files, outputFile{path: path, data: rule, rules: true})
}

// writeFiles writes none if any would replace an input, or another of them.
func writeFiles(files []outputFile) error {
	var paths []string
	for _, f := range files {
		paths = append(paths, f.path)
	}
	if err := fileio.CheckOutputs(paths...); err != nil {
		return err
	}
	for _, f := range files {
		write := fileio.Write
		if f.executable {
			write = fileio.WriteExecutable
		}
		if err := write(f.path, f.data); err != nil {
			return err
		}
	}
	return nil
}
