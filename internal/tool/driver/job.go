// Package driver is "rivet cc": it reads gcc's command line, runs clang as a front end, sends each input
// through the right tool, and links the result with a C library and Rivet's run-time glue.
package driver

import (
	"io"
	"os"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link"
	"rivet/internal/codegen/idiom"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa/core"
)

// Stage is how far a job takes its inputs.
type Stage uint8

// The stages, the furthest first.
const (
	Link         Stage = iota
	Object             // -c
	Assembly           // -S
	Preprocessed       // -E
	Dependencies       // -M
)

// Libc names a C library.
type Libc string

// The C libraries.
const (
	Picolibc Libc = "picolibc"
	Glibc    Libc = "glibc"
	Newlib   Libc = "newlib"
)

// Job is one command line of the driver. NewJob makes one; Parse, or the caller, fills it in.
type Job struct {
	Inputs []Input
	Output string
	Stage  Stage

	March, ABI   string // "" to go by the inputs
	Exts         []string
	Descriptions []*diag.Source // more of those, as text
	LeaveOut     string         // the mnemonic of an instruction to do without, to see what it saves
	Core         *core.Core     // nil for the default, which is not recorded
	Experimental bool
	Expand       bool
	KeepAssembly bool // with Expand, custom instructions in assembly are no error

	Opt       string // what follows -O
	Debug     bool   // line tables and call frames
	Variables bool   // with Debug: variables, types and inlined calls too
	EmitLLVM  bool
	CodeModel string
	Dump      string // the pass after which to print each function
	Verify    bool   // check the IR after every pass, and the register allocation

	PIC, FramePointer              *bool // nil to go by the input
	FunctionSections, DataSections bool
	NoRelax                        bool
	NoZerosInBSS                   bool
	NoDiv, NoFDiv                  bool

	LTO bool // -flto: objects keep their IR, and the link optimises them as one
	// Together makes Build and Load optimise the sources as one even without -flto. Their functions all stay in the program.
	Together bool

	Libc                        Libc
	Sysroot                     string
	NoStartFiles, NoDefaultLibs bool
	Crt0, OSLib                 string // picolibc's own start-up file and system library, in place of Rivet's
	Linker                      link.Config

	ClangFlags       []string
	Defines          []string // -D, which shaders take too
	IncludeDirs      []string // -I and the like
	AssemblerDefines []string // -Wa,--defsym
	Deps             DependencyFlags
	Verbose          bool
	Queries          []string // flags such as -dumpmachine, which ask and build nothing

	// Passes run on every IR module before the back end.
	Passes []opt.Pass
	// Report, if not nil, learns where the compiler uses an instruction and where it nearly does.
	Report *idiom.Report
	// Observe and Skip are those of package codegen.
	Observe func(pass string, f *ir.Func)
	Skip    []string
	// Messages receives warnings, notes and what clang prints.
	Messages io.Writer

	assembler      assemblerFlags
	features       []string // as in LLVM's "target-features"
	stackProtector ir.FuncAttr
	stackUsage     bool
	saveTemps      string // "obj" or "cwd"
	noLTO          bool   // -fno-lto
	partial        bool   // -r

	libcChosen                 bool // by name
	nano, nosys, picolibcSpecs bool // from --specs

	systemDirs []string // of headers that -MMD leaves out
	threads    bool
	syntaxOnly bool
	target     *Target
	// earlyTiming is what prepareWhile began for the set that -march names.
	earlyTiming   *core.Model
	extFiles      []*diag.Source
	prepareOutput func() // nil unless the job ends by writing Output
}

// assemblerFlags are what -Wa says beyond symbols.
type assemblerFlags struct {
	march, abi                       string
	includeDirs                      []string
	debug, fatalWarnings, noWarnings bool
}

// Input is a file to compile or link.
type Input struct {
	Path     string
	Language Language
	Text     []byte // its content, if it is not to be read from Path
	slot     int    // one more than its place in Linker.Inputs; 0 if it has none yet
}

// NewJob returns a job with gcc's defaults.
func NewJob() *Job {
	return &Job{Opt: "0", Libc: Picolibc, Messages: os.Stderr, Verify: os.Getenv("RIVET_VERIFY") == "1"}
}

// AddInput appends a file, whose extension gives its language.
func (j *Job) AddInput(path string) {
	j.Inputs = append(j.Inputs, Input{Path: path, Language: LanguageOf(path)})
}

// Clone returns a job that can be changed and built on its own.
func (j *Job) Clone() *Job {
	c := *j
	c.Inputs, c.Linker.Inputs, c.Descriptions = slices.Clone(j.Inputs), slices.Clone(j.Linker.Inputs), slices.Clone(j.Descriptions)
	return &c
}

// DropInput takes the input with a path out of the job.
func (j *Job) DropInput(path string) {
	at := slices.IndexFunc(j.Inputs, func(in Input) bool { return in.Path == path })
	slot := j.Inputs[at].slot
	if j.Inputs = slices.Delete(j.Inputs, at, at+1); slot == 0 {
		return
	}
	j.Linker.Inputs = slices.Delete(j.Linker.Inputs, slot-1, slot)
	for i := range j.Inputs {
		if j.Inputs[i].slot > slot {
			j.Inputs[i].slot--
		}
	}
}
