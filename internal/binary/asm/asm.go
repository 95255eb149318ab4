// Package asm reads assembly in GNU syntax. Instructions are matched against the syntax of their
// descriptions; only the pseudo-instructions that need relocations or a search are written in Go.
//
// Text is read once, straight from the source and without a list of tokens. What it says goes to an
// mc.Unit, which settles everything that depends on later lines. The compiler shares the unit when a
// program has inline assembly.
package asm

import (
	"fmt"
	"maps"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// Options are an assembler's settings at the start of its input.
type Options struct {
	Set         *isa.Set
	ABI         string // as in "lp64d"
	PIC         bool   // la goes through the GOT
	NoRelax     bool
	Debug       bool // describe the lines of the assembly source, unless it has .file directives
	IncludeDirs []string
	Defines     map[string]int64
}

// Result is an assembled file.
type Result struct {
	File     *obj.File
	Warnings diag.List
	Included []string // the files that .include and .incbin read
}

// Assemble assembles a whole file.
func Assemble(source *diag.Source, o Options) (Result, error) {
	a := New(o)
	a.Read(source, a.textSection(), "")
	return a.Finish()
}

// Assembler reads assembly into a unit.
type Assembler struct {
	Unit *mc.Unit
	// Foreign makes the diagnostic for a problem whose origin is negative, and so not the assembler's.
	Foreign func(mc.Problem) *diag.Diagnostic

	options Options
	scanner
	files       []file
	diagnostics diag.List
	errors      int
	included    []string
	stopped     bool // by .end, or by too many errors

	mode      mode
	modeStack []mode
	constants *mc.Constants
	operands  operands // of the current statement
	sets      map[setChange]*isa.Set
	insnForms map[string][]*isa.Instr

	place      place
	previous   place
	placeStack [][2]place
	out        *mc.Stream
	mappings   map[*mc.Stream]string
	mapping    string // the last mapping symbol in out
	filled     int64  // the bytes that short directives have asked for

	numbered    map[int64]*numberedLabel
	weakTargets []mc.Symbol
	equations   map[string]string // the text of each symbol defined by .eqv
	macros      map[string]*macro
	conditions  []condition
	expansions  int // of macros so far, for \@
	budget      int // the bytes that macros and repetitions may still produce
	exiting     bool
	alternate   bool // after .altmacro
	locals      int  // names made by LOCAL so far

	locFlags mc.LocFlags
	lines    *sourceLines // set while the source's own lines are described
}

// mode is what .option push saves.
type mode struct {
	encoder *mc.Encoder
	pic     bool
	mapping string // the mapping symbol that names the instruction set
}

// New returns an assembler with an empty unit.
func New(o Options) *Assembler {
	a := &Assembler{
		Unit: mc.NewUnit(o.Set.XLEN, obj.ABIFlags(o.ABI)), options: o, budget: maxExpansion,
		sets: map[setChange]*isa.Set{}, insnForms: map[string][]*isa.Instr{},
		mappings: map[*mc.Stream]string{}, numbered: map[int64]*numberedLabel{}, macros: map[string]*macro{},
		equations: map[string]string{},
	}
	encoder := mc.NewEncoder(o.Set)
	encoder.Relax = !o.NoRelax
	a.mode = mode{pic: o.PIC, mapping: codeMapping}
	a.useEncoder(encoder)
	a.Unit.Attributes[obj.TagArch] = obj.Attribute{Text: o.Set.Arch()}
	for _, name := range slices.Sorted(maps.Keys(o.Defines)) {
		a.Unit.Assign(a.Unit.Named(name), mc.Const(o.Defines[name]))
	}
	a.enter(place{section: a.textSection()})
	a.previous = a.place
	return a
}

func (a *Assembler) textSection() *mc.Section { return a.Unit.Section(mc.Conventional(".text")) }

// Read assembles a source, starting in a section. A note, if given, goes with each diagnostic.
func (a *Assembler) Read(source *diag.Source, section *mc.Section, note string) {
	a.enter(place{section: section})
	if a.options.Debug && a.lines == nil {
		a.lines = &sourceLines{numbers: map[string]uint32{}}
	}
	a.guard(func() { a.run(a.open(source, note)) })
}

// Resume marks what follows in a section as code for a target, whatever was read last. Nil is the original one.
func (a *Assembler) Resume(section *mc.Section, target *mc.Encoder) {
	a.enter(place{section: section})
	if target == nil {
		a.markMapping(codeMapping)
	} else {
		a.markMapping(codeMapping + target.Set.Arch())
	}
}

// UseTarget has Read assemble for one function's own target, until restore is called. The object's
// flags stay as they were, since they tell the linker what it may do to all of the code.
func (a *Assembler) UseTarget(target *mc.Encoder) (restore func()) {
	before, flags, written := a.mode, a.Unit.Flags, *target
	written.Compiled = false
	a.useEncoder(&written)
	a.mode.mapping = codeMapping + target.Set.Arch()
	return func() {
		a.useEncoder(before.encoder)
		a.mode, a.Unit.Flags = before, flags
	}
}

// Finish returns the object, or every error found.
func (a *Assembler) Finish() (Result, error) {
	a.checkNumberedLabels()
	result := Result{Included: a.included}
	if a.errors == 0 {
		a.weakenTargets()
		a.describeSource()
		var problems []mc.Problem
		result.File, problems = a.Unit.Finish()
		for _, p := range problems {
			a.diagnostics = append(a.diagnostics, a.diagnose(p))
		}
	}
	if err := a.diagnostics.Err(); err != nil {
		return Result{}, err
	}
	result.File.AddDescriptions(mc.Descriptions(a.options.Set))
	result.Warnings = a.diagnostics
	return result, nil
}

// run reads the statements of an input, and then returns to the input that led to it.
func (a *Assembler) run(in *input) {
	if in.depth = a.depth() + 1; in.depth > maxNesting {
		a.stopped = true
		a.failAt(a.start, "macros, repetitions and included files nest more than %d deep", maxNesting)
	}
	outer, open := a.scanner, len(a.conditions)
	defer func() { a.scanner, a.conditions = outer, a.conditions[:min(open, len(a.conditions))] }()
	a.scanner = scanner{input: in, text: in.text, at: in.from, floor: open}
	for a.more() {
		if !a.guard(a.statements) {
			a.at = a.start
			a.skipStatement()
		}
	}
	if len(a.conditions) > open && !a.exiting && !a.stopped {
		a.report(a.errorAt(a.conditions[open].start, "this condition lacks its .endif"))
	}
}

func (a *Assembler) more() bool { return a.at < len(a.text) && !a.stopped && !a.exiting }

func (a *Assembler) statements() {
	for a.more() {
		a.statement()
	}
}

// statement reads one label, or one statement and its terminator.
func (a *Assembler) statement() {
	a.skipSpace()
	a.start = a.at
	if a.skipping() {
		a.skippedStatement()
		return
	}
	if a.atEnd() {
		a.endStatement()
		return
	}
	a.out.Origin = a.origin(a.start)
	if isDigit(a.peek()) {
		a.numberedLabel()
		return
	}
	name := a.symbolName("a label, an instruction or a directive")
	switch {
	case a.accept(':'):
		a.label(name)
		return
	case a.accept('='):
		if a.accept('=') {
			a.equate(name)
		} else {
			a.assign(name, true)
		}
	case len(a.macros) > 0 && a.macros[lower(name)] != nil:
		a.invoke(a.macros[lower(name)])
		return
	case name[0] == '.':
		if a.blockDirective(lower(name)) {
			return
		}
		a.directive(lower(name))
	default:
		a.instruction(lower(name))
	}
	a.endStatement()
}

// abandoned is the panic that leaves a faulty statement.
type abandoned struct{}

// guard runs read, and reports whether it came to its end without an error.
func (a *Assembler) guard(read func()) (ok bool) {
	defer func() {
		if r := recover(); r != nil && r != (abandoned{}) {
			panic(r)
		}
	}()
	read()
	return true
}

// maxDiagnostics is how many errors, and how many warnings, are shown.
const maxDiagnostics = 20

func (a *Assembler) report(d *diag.Diagnostic) {
	if d.Severity != diag.Error {
		if len(a.diagnostics)-a.errors < maxDiagnostics {
			a.diagnostics = append(a.diagnostics, d)
		}
		return
	}
	a.diagnostics = append(a.diagnostics, d)
	if a.errors++; a.errors == maxDiagnostics {
		d.Notes = append(d.Notes, "too many errors; the rest of the input was not read")
		a.stopped = true
	}
}

func (a *Assembler) abandon(d *diag.Diagnostic) {
	a.report(d)
	panic(abandoned{})
}

func (a *Assembler) failAt(offset int, format string, args ...any) {
	a.abandon(a.errorAt(offset, format, args...))
}

// fail reports an error at the next word.
func (a *Assembler) fail(format string, args ...any) {
	a.skipSpace()
	a.failAt(a.at, format, args...)
}

func (a *Assembler) warnAt(offset int, format string, args ...any) {
	if len(a.diagnostics)-a.errors < maxDiagnostics {
		d := a.errorAt(offset, format, args...)
		d.Severity = diag.Warning
		a.report(d)
	}
}

// expected reports that something else stands where what should.
func (a *Assembler) expected(what string) {
	a.fail("expected %s, found %s", what, a.found())
}

// found describes the next word.
func (a *Assembler) found() string {
	if a.atEnd() {
		return "the end of the line"
	}
	end := a.at + 1
	for isNamePart(a.text[a.at]) && end < min(len(a.text), a.at+40) && isNamePart(a.text[end]) {
		end++
	}
	return fmt.Sprintf("%q", a.text[a.at:end])
}
