// Package script parses linker scripts in the language of GNU ld. It knows nothing of what they are applied to.
package script

import "rivet/internal/base/diag"

// Script is one or more linker scripts, joined.
type Script struct {
	Commands    []Command // in order, from inside and outside SECTIONS alike
	HasSections bool
	Entry       string
	Segments    []Segment // PHDRS
	Aliases     []Alias
	Inputs      []string // INPUT and GROUP: paths, and libraries as -lNAME
	Startup     []string
	SearchDirs  []string
	Externs     []string
	Format      string // OUTPUT_FORMAT

	AllocateCommons bool // FORCE_COMMON_ALLOCATION, which matters in a partial link only
}

// Place is where a construct stands in its script.
type Place struct {
	source *diag.Source
	offset int
}

// Errorf returns an error at the place, which may be the zero Place.
func (p Place) Errorf(format string, args ...any) *diag.Diagnostic {
	if p.source == nil {
		return diag.Errorf(diag.Pos{}, format, args...)
	}
	return p.source.Errorf(p.offset, format, args...)
}

// Command is an *Assign, *Assert, *Region or *Output at the top level, and an *Assign, *Assert,
// *Input, *Data or *Fill inside an Output.
type Command interface {
	Errorf(format string, args ...any) *diag.Diagnostic
}

// Dot is the name of the location counter.
const Dot = "."

// Assign gives a symbol, or Dot, a value. A compound assignment is spelled out in Value.
type Assign struct {
	Place
	Name            string
	Value           *Expr
	Provide, Hidden bool
}

// Assert fails the link if Condition is zero.
type Assert struct {
	Place
	Condition *Expr
	Message   string
}

// Region is an entry of MEMORY.
type Region struct {
	Place
	Name           string
	Attributes     string // such as "rx" or "w!x", in lower case
	Origin, Length *Expr
}

// Alias is a REGION_ALIAS.
type Alias struct {
	Place
	Name, Region string
}

// Segment is an entry of PHDRS.
type Segment struct {
	Place
	Name      string
	Type      uint32
	Headers   bool // FILEHDR or PHDRS
	At, Flags *Expr
}

// Discard is the name of the output section whose inputs are dropped.
const Discard = "/DISCARD/"

// Output describes an output section. Expressions that the script leaves out are nil.
type Output struct {
	Place
	Name                      string
	Addr, At, Align, SubAlign *Expr
	Fill                      *Expr
	NoLoad, NoAlloc, ReadOnly bool
	OnlyIfRO, OnlyIfRW        bool
	AlignWithInput            bool
	Region, LoadRegion        string
	Segments                  []string
	Commands                  []Command
}

// Input selects input sections.
type Input struct {
	Place
	File                    Glob
	SortFiles               bool
	Keep                    bool
	WithFlags, WithoutFlags uint64 // INPUT_SECTION_FLAGS
	Patterns                []Pattern
}

// Order is how the sections that a Pattern matches are sorted.
type Order uint8

// The orders.
const (
	Unsorted Order = iota // in the order of the inputs, unless --sort-section gives another
	NeverSorted
	ByName
	ByAlignment
	ByPriority
)

// Pattern matches the names of input sections.
type Pattern struct {
	Name         Glob
	ExcludeFiles []Glob
	Order, Then  Order // Then breaks the ties of Order
}

// Data is BYTE, SHORT, LONG or QUAD.
type Data struct {
	Place
	Size  int
	Value *Expr
}

// Fill sets the pattern of the gaps that follow.
type Fill struct {
	Place
	Value *Expr
}

// Expr is an expression. Op is OpNumber, OpSymbol, OpNegate, an operator as it is written ("?" for
// the conditional), or the name of a function.
type Expr struct {
	Place
	Op     string
	Number uint64
	Digits int    // of a hexadecimal number, which give the width of a fill pattern
	Name   string // of a symbol; or the section, region or symbol that a function is about
	Args   []*Expr
}

// The operations that have no spelling of their own.
const (
	OpNumber = "number"
	OpSymbol = "symbol"
	OpNegate = "negate"
)

// Walk calls visit for e, if it is not nil, and for all that it contains.
func (e *Expr) Walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}
