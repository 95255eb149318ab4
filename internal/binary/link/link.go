// Package link is the static linker. It takes objects, archives and linker scripts, and knows RISC-V
// only through the psABI's relocations. The stages are listed in Link.
package link

import (
	"cmp"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// Config says what to link, and how. Its zero value, with some Inputs, links a Linux program.
type Config struct {
	Inputs     []Input
	Last       []Input // placed after every member of an archive, as crtend.o must be
	SearchDirs []string
	Output     string // where the caller is to write the result; Link writes no file
	MapFile    string // likewise, "-" for standard output; Link makes a map only if this is set

	Entry         string            // a symbol or an address; by default the script's ENTRY, else _start
	Undefined     []string          // symbols to take from archives and keep
	Required      []string          // likewise, and an error if missing
	Definitions   []string          // --defsym NAME=EXPRESSION
	Descriptions  []obj.Description // to embed, in place of the objects' copies
	Wrap          []string
	SectionStarts map[string]uint64
	ImageBase     *uint64
	XLEN          int    // 0 to go by the first object
	UndefinedHint string // a note for each undefined symbol

	SortSections script.Order // for the patterns that the script leaves unsorted
	Orphans      OrphanHandling
	PageSize     uint64 // 0 means 4 KiB
	Sysroot      string // what a leading "=" in a search directory stands for
	BuildID      string // "sha1", "md5", or hexadecimal digits after "0x"; "" for none

	Partial         bool // -r: make an object, not a program
	AllocateCommons bool // even in a partial link

	Format       Format
	VerilogWidth int // bytes in a word of Verilog hex; 0 means 1

	GCSections, PrintGCSections bool
	GCSystem                    bool // without GCSections, drop the unused sections of System inputs alone
	KeepSections                bool // --no-gc-sections was given
	NoRelax, NoRelaxGP          bool
	FrameHeader                 bool // make .eh_frame_hdr
	StripAll, StripDebug        bool
	DiscardLocals               bool
	AllowDuplicates             bool
	WritableText, ExecStack     bool
	FatalWarnings               bool
	PrintMemoryUsage            bool

	// Omit, if not nil, picks objects to leave out, since another input stands for them.
	Omit func(*obj.File) bool
	// LibraryCode, if not nil, is shown each section of code that the program takes from a library.
	LibraryCode func(object string, code []byte)

	whole, raw bool   // the settings in force for the next input
	savedWhole []bool // by --push-state
}

// Input is one of: a path, a library to search for, a file in memory, or a library of members made on demand.
type Input struct {
	Name    string // a path; the NAME of -lNAME if Search; otherwise what messages call it
	Search  bool
	Script  bool // given by -T, so looked for in the search directories too
	Whole   bool // --whole-archive
	Raw     bool // --format=binary
	Data    []byte
	Members []Member

	StripDebug bool // leave out its debug sections
	System     bool // it comes with the toolchain; see Config.GCSystem

	fromScript bool
}

// Member is an object that is made only if the program needs a symbol that it defines.
type Member struct {
	Name    string
	Defines []string
	Load    func() ([]byte, error)
}

// Result is a finished link.
type Result struct {
	Image    []byte
	Map      string
	Report   string // what --print-gc-sections and --print-memory-usage ask for
	Warnings diag.List
}

// The limits of a link.
const (
	MaxOutput    = 1 << 30 // bytes of the output file
	maxAlign     = 1 << 30
	maxZeros     = 1 << 40 // bytes of one input section without contents
	maxErrors    = 20
	maxInputNest = 20 // scripts that name scripts
)

const defaultPageSize = 4096

type linker struct {
	config    *Config
	script    script.Script
	maxOutput uint64
	pageSize  uint64
	result    Result
	errors    diag.List
	releases  []func()

	xlen     int
	objects  []*object
	deferred []Input    // named by a -T script, and loaded after the command line
	own      *object    // the file that the linker's own sections are said to come from
	made     []*section // those sections
	flags    obj.Flags

	globals    map[string]*global
	globalList []*global // in order of first mention
	wanted     []*global // undefined, and on offer from an archive
	comdats    map[string]bool
	wrapped    map[string]string
	entry      *global

	steps    []step // the top level of the script, with orphans inserted
	outputs  []*output
	byName   map[string]*output
	regions  []*region
	memory   map[string]*region // by name and by alias
	builtins []builtin
	provided map[*script.Assign]bool
	undotted map[string][]*section
	declared map[string]bool // the names of the script's output sections
	got      table
	frames   frameHeader
	buildID  *section

	relaxation
	layout
	segments []obj.Segment
}

// Link links a program. The result is not nil even with an error, and then holds the warnings.
func Link(config *Config) (*Result, error) { return linkWithin(config, MaxOutput) }

func newLinker(config *Config, maxOutput uint64) *linker {
	return &linker{config: config, maxOutput: maxOutput, pageSize: cmp.Or(config.PageSize, defaultPageSize), xlen: config.XLEN, globals: make(map[string]*global, 4096),
		comdats: map[string]bool{}, byName: map[string]*output{}}
}

// release gives back the files that were mapped.
func (l *linker) release() {
	for _, release := range l.releases {
		release()
	}
}

func linkWithin(config *Config, maxOutput uint64) (*Result, error) {
	l := newLinker(config, maxOutput)
	defer l.release()
	stages := []func() error{
		l.loadInputs,
		l.mergeHeaders,
		l.defineSymbols,
		l.matchSections,
		l.splitFrames,
		l.markLive,
		l.discardOrphans,
		l.showLibraryCode,
		l.pruneFrames,
		l.scanRelocations,
		l.placeOrphans,
		l.assignRegions,
		l.mergeConstants,
		l.layOut,
		l.writeSections,
		l.finish,
	}
	if config.Partial {
		stages = []func() error{l.loadInputs, l.mergeHeaders, l.splitFrames, l.joinObjects}
	}
	for _, stage := range stages {
		if err := stage(); err != nil {
			return &l.result, err
		}
		if len(l.errors) > 0 {
			return &l.result, l.errors
		}
	}
	if config.FatalWarnings && len(l.result.Warnings) > 0 {
		return &l.result, errorf("--fatal-warnings makes the warnings above an error")
	}
	return &l.result, nil
}

// errorf returns an error that belongs to no one file.
func errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{}, format, args...)
}

// report records an error and lets the stage go on, to find more.
func (l *linker) report(d *diag.Diagnostic) {
	if len(l.errors) < maxErrors {
		l.errors = append(l.errors, d)
	} else if len(l.errors) == maxErrors {
		l.errors = append(l.errors, errorf("more errors follow; these are the first %d", maxErrors))
	}
}

func (l *linker) warn(d *diag.Diagnostic) {
	d.Severity = diag.Warning
	l.result.Warnings = append(l.result.Warnings, d)
}
