package driver

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/base/lazy"
	"rivet/internal/base/parallel"
	"rivet/internal/binary/link"
	"rivet/internal/binary/obj"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
)

// Link-time optimisation goes like this. The linker says which objects the program takes. clang merges the IR that
// they hold. What nothing else names becomes internal, clang optimises the whole, and the back end compiles it into
// one object, which stands in the link for all of them.

// optLevels are in rising order of effort. A merged module gets the greatest that any of its parts had; each
// function still says whether it is to be small.
var optLevels = [...]string{"g", "1", "z", "s", "2", "3", "fast"}

// keepsIR reports whether a unit may be merged with others.
func (j *Job) keepsIR(u *Unit) bool {
	fromClang := func(in Input) bool { return in.Language.obeysOptLevel() && in.Language != IR }
	if j.Opt == "0" || !fromClang(u.Input) || j.partial || j.noLTO {
		return false
	}
	others := slices.ContainsFunc(j.Inputs, func(in Input) bool { return fromClang(in) && in.Path != u.Path })
	if !j.LTO && (!j.Together || !others) {
		return false
	}
	// Calls of a bound function become an instruction, which they could not once it was inlined.
	for _, in := range u.Target.Set.Instrs {
		for _, name := range in.Binds {
			if g := u.Module.Lookup(name); g != nil && g.Defined {
				return false
			}
		}
	}
	return true
}

// merger is a group of objects that are optimised as one.
type merger struct {
	recipe  recipe
	opt     string
	names   []string
	texts   [][]byte
	objects map[string]bool // by the digest of the stored section
	symbols map[string]bool // the global ones that the objects name
}

// optimiseTogether replaces, in a link, the objects that hold IR.
func (j *Job) optimiseTogether(config *link.Config) error {
	if j.partial || j.noLTO || !slices.ContainsFunc(config.Inputs, mayHoldIR) {
		return nil
	}
	groups, named, err := j.survey(config)
	if err != nil {
		return err
	}
	merged := map[string]bool{}
	for _, group := range groups {
		outside := maps.Clone(named)
		for _, other := range groups {
			if other != group {
				maps.Copy(outside, other.symbols)
			}
		}
		object, err := j.compileGroup(group, outside)
		if err != nil {
			return err
		}
		// The first object's place keeps start-up code at the front.
		first := slices.IndexFunc(config.Inputs, func(in link.Input) bool { return in.Name == group.names[0] })
		if first < 0 {
			first = slices.IndexFunc(config.Inputs, func(in link.Input) bool { return in.Search || strings.HasPrefix(group.names[0], in.Name+"(") })
		}
		config.Inputs = slices.Insert(config.Inputs, max(first, 0), link.Input{Name: group.name(), Data: object})
		maps.Copy(merged, group.objects)
	}
	config.Omit = func(file *obj.File) bool {
		section := file.Section(storedIRSection)
		return section != nil && merged[digest(section.Data)+fingerprint(file)]
	}
	return nil
}

// mayHoldIR spares most links the survey. As with gcc, objects from -flto are merged whether or not the link has that flag.
func mayHoldIR(in link.Input) bool {
	if in.System || in.Script || in.Raw {
		return false
	}
	data := in.Data
	if data == nil && !in.Search && fileio.IsRegular(in.Name) {
		mapped, release, err := fileio.Map(in.Name)
		if err != nil {
			return false
		}
		defer release()
		data = mapped
	}
	thin := bytes.HasPrefix(data, []byte("!<thin>"))
	return thin || in.Search || bytes.Contains(data, []byte(storedIRSection))
}

func (m *merger) name() string {
	if len(m.names) == 1 {
		return m.names[0]
	}
	return fmt.Sprintf("%s and %d more", m.names[0], len(m.names)-1)
}

// survey sorts the objects of a link into groups, and returns the symbols that anything else names.
func (j *Job) survey(config *link.Config) (groups []*merger, named map[string]bool, err error) {
	named = map[string]bool{}
	pinned, err := link.Survey(config, func(name string, file *obj.File) {
		symbols := named
		header, text := storedIR(file)
		// Calls of a wrapped function must be left for the linker to redirect.
		wrapped := slices.ContainsFunc(file.Symbols, func(s obj.Symbol) bool {
			return s.Section != obj.Undefined && s.Bind != elf.STB_LOCAL && slices.Contains(config.Wrap, s.Name)
		})
		if header != nil && !wrapped && slices.Equal(header.Recipe.Passes, j.passNames()) {
			i := slices.IndexFunc(groups, func(m *merger) bool { return reflect.DeepEqual(m.recipe, header.Recipe) })
			if i < 0 {
				i, groups = len(groups), append(groups, &merger{recipe: header.Recipe, objects: map[string]bool{}, symbols: map[string]bool{}})
			}
			group := groups[i]
			group.names, group.texts = append(group.names, strings.Clone(name)), append(group.texts, text)
			group.objects[digest(file.Section(storedIRSection).Data)+header.Object], symbols = true, group.symbols
			if slices.Index(optLevels[:], header.Opt) > slices.Index(optLevels[:], group.opt) {
				group.opt = header.Opt
			}
		}
		for _, s := range file.Symbols {
			if s.Bind != elf.STB_LOCAL {
				symbols[strings.Clone(s.Name)] = true
			}
		}
	})
	for _, name := range pinned {
		named[name] = true
	}
	return groups, named, err
}

// compileGroup returns the object for a group. The names in outside stay visible.
func (j *Job) compileGroup(group *merger, outside map[string]bool) ([]byte, error) {
	job, r := *j, group.recipe
	job.Opt, job.March, job.ABI, job.Libc, job.ClangFlags = group.opt, "", r.ABI, r.Libc, r.Tuning
	job.CodeModel, job.Expand, job.PIC, job.NoRelax, job.NoDiv, job.NoFDiv = r.CodeModel, r.Expand, &r.PIC, r.NoRelax, r.NoDiv, r.NoFDiv
	job.NoZerosInBSS, job.FunctionSections, job.DataSections = r.NoZerosInBSS, r.FunctionSections, r.DataSections
	job.Debug, job.Variables, job.FramePointer, job.extFiles = true, true, nil, nil // as far as the IR has them
	for _, description := range r.Descriptions {
		name, text, _ := strings.Cut(description, "\n")
		job.extFiles = append(job.extFiles, diag.NewSource(name, text))
	}
	var err error
	if job.Core, err = coreOfRecord(group.name(), r.Core); err != nil {
		return nil, err
	}
	target, err := job.loadTarget(preference{arch: r.Arch, abi: r.ABI})
	if err != nil {
		return nil, err
	}
	text, err := job.mergeIR(group.name(), group.texts, target)
	if err == nil && (j.LTO || !j.Together) {
		text, err = internalise(group.name(), text, outside)
	}
	if err != nil {
		return nil, err
	}
	u, err := job.optimiseIR(group.name(), text, target)
	if err != nil {
		return nil, err
	}
	return job.Compile(u.Module, target)
}

// loadTogether replaces the units that may be merged by one. Sources that do not belong to one program stay apart.
func (j *Job) loadTogether(units []*Unit) ([]*Unit, error) {
	var texts [][]byte
	var rest []*Unit
	var first *Unit
	for _, u := range units {
		if u.ir == nil {
			rest = append(rest, u)
			continue
		}
		if texts = append(texts, u.ir); first == nil {
			first = u
		}
	}
	if len(texts) < 2 {
		return units, nil
	}
	text, err := j.mergeIR(first.Path, texts, first.Target)
	if err != nil {
		return units, nil
	}
	merged, err := j.optimiseIR(first.Path, text, first.Target)
	return append([]*Unit{merged}, rest...), err
}

// mergeIR has clang link modules, which it takes as bitcode only.
func (j *Job) mergeIR(name string, texts [][]byte, t *Target) ([]byte, error) {
	if len(texts) == 1 {
		return texts[0], nil
	}
	clang, err := findClang(name)
	if err != nil {
		return nil, err
	}
	scratch, err := fileio.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	run := func(text []byte, args ...string) error {
		common := []string{"--target=" + j.triple(t.Set.XLEN), "-march=" + t.Set.StockArch(), "-mabi=" + t.ABI, "-w",
			"-emit-llvm", "-Xclang", "-disable-llvm-passes", "-x", "ir", "-"}
		cmd := exec.Command(clang, append(common, args...)...)
		var messages bytes.Buffer
		cmd.Stdin, cmd.Stderr = bytes.NewReader(text), &messages
		if err := scratch.Run(cmd); err != nil {
			return diag.Errorf(diag.Pos{File: name}, "clang cannot merge the IR of these objects: %s", bytes.TrimSpace(messages.Bytes())).
				Notef("compile them again, or link with -fno-lto")
		}
		return nil
	}
	// The names are short, since a command line has a limit.
	bitcode := func(i int) string { return scratch.Path(fmt.Sprint(i)) }
	if err := parallel.Each(len(texts)-1, func(_, i int) error { return run(texts[i+1], "-c", "-o", bitcode(i)) }); err != nil {
		return nil, err
	}
	args := []string{"-S", "-o", scratch.Path("merged")}
	for i := range len(texts) - 1 {
		args = append(args, "-Xclang", "-mlink-bitcode-file", "-Xclang", bitcode(i))
	}
	if err := run(texts[0], args...); err != nil {
		return nil, err
	}
	return os.ReadFile(scratch.Path("merged"))
}

// optimiseIR runs clang's optimiser on a merged module, and reads the result.
func (j *Job) optimiseIR(name string, text []byte, t *Target) (*Unit, error) {
	u := &Unit{Input: Input{Path: name, Language: IR, Text: text}, Target: t, source: text}
	optimised, err := j.runFrontEnd(u, false)
	if _, _ = u.messages.WriteTo(j.Messages); err != nil {
		return nil, err
	}
	return u, j.parseIR(u, name+" (as IR)", string(optimised))
}

var (
	// libraryName matches the functions whose calls the optimiser or the back end may yet make up.
	libraryName = lazy.Regexp(`^(_.*|mem.*|str.*|stp.*|bcmp|bzero|calloc|f?put[cs]|putchar|fwrite|.*printf|` +
		`(a?(sin|cos|tan)h?|sincos|atan2|exp(2|10)?|log(2|10)?|pow|sqrt|cbrt|fabs|fmod|fma|fm(in|ax).*|floor|ceil|trunc|l*round|roundeven|` +
		`l*rint|nearbyint|ldexp|frexp|modf|copysign)[fl]?)$`)
	assemblyText = lazy.Regexp(`\basm [a-z ]*"([^"]*)"`)
	assemblyWord = lazy.Regexp(`\\[0-9A-F]{2}|[\w.]+`)
	// definitionStart ends where the linkage of a definition would stand, and then takes what local linkage rules out.
	definitionStart = lazy.Regexp(`^(define |@(?:"[^"]*"|\S+) = )(?:dso_local )?(?:hidden |protected )?`)
)

// internalise gives internal linkage to the definitions that only the module itself can name, so that the optimiser
// knows all their uses.
func internalise(name string, text []byte, outside map[string]bool) ([]byte, error) {
	m, err := llvm.Parse(name+" (as IR)", string(text), llvm.Options{})
	if err != nil {
		return nil, err
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	inAssembly := map[string]bool{}
	for _, line := range lines {
		if bytes.Contains(line, []byte(" asm ")) {
			for _, word := range assemblyWord().FindAll(assemblyText().Find(line), -1) {
				inAssembly[string(word)] = true
			}
		}
	}
	for g := range m.Globals() {
		plain := g.Defined && g.Linkage == ir.External && g.Kind != ir.GlobalAlias && g.Comdat == ""
		// A script may gather a named section, whatever refers to it.
		placed := g.Section != "" || g.Retain
		library := libraryName().MatchString(g.Name) && !strings.HasPrefix(g.Name, "_Z")
		if plain && !placed && !library && !outside[g.Name] && !inAssembly[g.Name] {
			lines[g.Line-1] = definitionStart().ReplaceAll(lines[g.Line-1], []byte("${1}internal "))
		}
	}
	return bytes.Join(lines, nil), nil
}
