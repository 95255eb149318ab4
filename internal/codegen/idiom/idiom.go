// Package idiom places an extension's instructions in programs, from IR to IR: where the program asks for one by
// name, and where it computes what one computes, however that is spelt. Both make an ir.OpInstr. It knows no
// instruction by name.
//
// The way of a match by meaning:
//
//   - pattern.go reads each behaviour as outputs (results, an address, a stored value, a branch condition), each a
//     function of registers and immediates.
//   - graph.go and cuts.go give every value of the program its cuts: a few leaves, and the cone of operations
//     between them and the value. tables.go reads some loads as operations.
//   - fingerprint.go and lookup.go evaluate a cone on fixed inputs and find the outputs that agree, under every
//     order of operands and every immediate. Package term then proves the agreement.
//   - pointers.go shifts the pointers of loops to where an access can step them.
//   - choose.go, several.go and regroup.go weigh the matches by cost.go, and rewrite.go places the winners.
package idiom

import (
	"strings"
	"sync"

	"rivet/internal/codegen/legal"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// Options are the choices for one module.
type Options struct {
	// Legal reports whether the target has an instruction for an operation, which decides what it costs.
	Legal func(legal.Operation) bool
	// Expand inlines the behaviour of every custom instruction that is asked for by name, and selects none.
	Expand bool
	// Report, if not nil, collects the near misses of its instruction.
	Report *Report
}

// Table holds what is derived from an instruction set. It is safe for concurrent use.
type Table struct {
	set     *isa.Set
	options Options
	xlen    int

	byName   map[string][]*isa.Instr // by the name of a function whose calls they replace
	boundOps [ir.NumOps]bool         // the operations that stand for such a function
	searched []*isa.Instr

	once sync.Once
	catalogue
	reported catalogue // of Options.Report's instruction alone
}

// NewTable returns the table for a set. Patterns are derived when they are first needed.
func NewTable(set *isa.Set, options Options) *Table {
	t := &Table{set: set, options: options, xlen: set.XLEN, byName: map[string][]*isa.Instr{}}
	for _, in := range set.Instrs {
		t.addNames(in)
		if isSearched(in) && !options.Expand {
			t.searched = append(t.searched, in)
		}
	}
	return t
}

// isSearched leaves out the base instructions: each is one operation of the IR, which package isel sees as it is.
// So it does with Zba's sums of shifts, where it also knows better which extensions are needless.
func isSearched(in *isa.Instr) bool {
	optional := in.Ext.Custom() || strings.HasPrefix(in.Ext.Name, "zb") && in.Ext.Name != "zba" || strings.HasPrefix(in.Ext.Name, "zk")
	return optional && !in.Manual && !in.Avoided && in.Expands == nil && !in.IsVector()
}

// Matcher works on one function after another, reusing its memory and what it has looked up.
type Matcher struct {
	*Table
	f *ir.Func
	search
	explainer explainer

	simplifier opt.Simplifier
	flow       opt.Flow
	dead       opt.DeadCode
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
