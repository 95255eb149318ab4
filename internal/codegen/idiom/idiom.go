// Package idiom places an extension's instruction wherever a program computes what it computes, however that is
// spelt. It works from IR to IR, makes an ir.OpInstr, and knows no instruction by name.
//
// The way of a match by meaning:
//
//   - pattern.go reads each behaviour as outputs (results, an address, a stored value, a branch condition), each a
//     function of registers and immediates.
//   - graph.go and cuts.go give every value of the program its cuts: a few leaves, and the cone of operations
//     between them and the value. tables.go reads some loads as operations.
//   - kinds.go rules out most cones by the kinds of operation in them, and upper.go more by the bits that they read.
//   - fingerprint.go and lookup.go evaluate a cone on fixed inputs and find the outputs that agree, under every
//     order of operands and every immediate. Package term then proves the agreement. findings.go remembers both.
//   - disguises.go finds what an optimiser has folded with a constant or merged with its user.
//   - pointers.go shifts the pointers of loops to where an access can step them.
//   - choose.go, several.go, updates.go and regroup.go choose among the matches by weigh.go and cost.go, and
//     rewrite.go places the winners.
//
// Floats have a simpler way of their own, in floats.go.
package idiom

import (
	"sync"

	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// Options are the choices for one module.
type Options struct {
	// Machine says which operations have an instruction, and what each costs.
	Machine *legal.Target
	Costs   *costs.Model
	// Expand is for stock hardware: nothing is selected.
	Expand bool
	// Report, if not nil, collects the near misses of its instruction.
	Report *Report
}

// Table holds what is derived from an instruction set. It is safe for concurrent use.
type Table struct {
	set     *isa.Set
	options Options
	xlen    int

	searched []*isa.Instr

	once sync.Once
	// The rest is derived once. A catalogue is large, so a set with nothing to search for has none.
	*catalogue
	oddOps   [ir.NumOps]bool
	floats   []*floatPattern
	reported *catalogue // of Options.Report's instruction alone
}

// NewTable returns the table for a set. Patterns are derived when they are first needed.
func NewTable(set *isa.Set, options Options) *Table {
	t := &Table{set: set, options: options, xlen: set.XLEN}
	for _, in := range set.Instrs {
		if in.Searched() && !in.IsVector() && !options.Expand {
			t.searched = append(t.searched, in)
		}
	}
	return t
}

// Matcher works on one function after another, reusing its memory and what it has looked up.
type Matcher struct {
	*Table
	f *ir.Func
	search
	explainer explainer

	flow opt.Flow
	dead opt.DeadCode
}

// NewMatcher returns a matcher for one goroutine.
func (t *Table) NewMatcher() *Matcher { return &Matcher{Table: t} }

// Stage says where in the pipeline Select runs.
type Stage uint8

// The stages.
const (
	// Early is before legalisation, which takes wide and odd operations apart. It leaves sums, products and memory
	// accesses to the loop passes.
	Early Stage = iota
	// Late is after the loop passes.
	Late
)
