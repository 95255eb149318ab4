// Package core describes the timing of single-issue, in-order cores. It is Rivet's one cost model:
// the simulator counts cycles by it, and the compiler chooses and orders instructions by it.
// It knows no core and no instruction by name.
//
// A description goes this way: Load reads it into a Core (declare.go), and Core.Bind gives the Model
// for one set of instructions. The compiler asks the Model for a Timing (timing.go) and for the costs
// of branches (control.go). The simulator needs what Clock (clock.go) computes, which has two parts:
// stalls that follow from the path through the code (pipeline.go), and stalls that depend on data
// (cache.go, Timing.Varies), which hold the whole pipeline still and so just add up.
package core

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"rivet/cores"
	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// DefaultName names the core that is used when none is asked for.
const DefaultName = "generic"

const fileSuffix = ".core"

// Core is a loaded description. It does not change, and is safe for concurrent use.
type Core struct {
	Name, Title string
	// Source is the file of a user's core, which programs embed. It is nil for a bundled one.
	Source *diag.Source
	// March is the core's own -march, or "".
	March string
	// Depth is the number of gates that a signal can pass in one cycle, or 0 if any logic fits.
	Depth int

	// TrapsMisaligned says that a misaligned access raises an exception. Otherwise one that crosses
	// a boundary of XLEN bits takes Misaligned further cycles.
	TrapsMisaligned bool
	Misaligned      int
	// Trap is the cycles that are lost on the way into a handler.
	Trap int
	// FetchWait and DataWait are the wait states of each word that is fetched, and of each access.
	FetchWait, DataWait int
	// InterlockWrites says that an instruction waits for a late result before it overwrites it.
	InterlockWrites bool

	Prediction            Prediction
	FetchCache, DataCache CacheShape
	Attachment            Attachment

	rules     []rule
	constants map[string]*syntax.Expr
}

// Interface is the way that a core reaches the hardware of custom instructions.
type Interface string

// The interfaces. With Plain the hardware is part of the pipeline.
const (
	Plain Interface = "plain"
	PCPI  Interface = "pcpi"
	CFU   Interface = "cfu"
	CVXIF Interface = "cvxif"
)

// Attachment says how a core executes custom instructions.
type Attachment struct {
	Interface Interface
	// Reads and Writes count the ports to the integer registers; 0 is no limit.
	// Each register beyond them takes a further cycle.
	Reads, Writes int
	// Adds is the cycles that the interface adds to each instruction.
	Adds int
	// Drains is the cycles that must pass between an instruction that may fault or jump, and the next custom one.
	Drains int
}

// Bundled returns the names of the bundled cores, in order.
func Bundled() []string {
	names, _ := fs.Glob(cores.Files, "*"+fileSuffix) // the pattern is valid
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, fileSuffix)
	}
	return names
}

// IsBundled reports whether Named knows a name.
func IsBundled(name string) bool { return slices.Contains(Bundled(), name) }

// Named returns a bundled core.
func Named(name string) (*Core, error) {
	text, err := cores.Files.ReadFile(name + fileSuffix)
	if err != nil {
		return nil, diag.Usagef("no core is named %q; the bundled ones are %s", name, strings.Join(Bundled(), ", "))
	}
	return load(diag.NewSource(name+fileSuffix, string(text)))
}

// Default returns the core that DefaultName names.
func Default() *Core { return defaultCore() }

var defaultCore = sync.OnceValue(func() *Core {
	c, err := Named(DefaultName)
	if err != nil {
		panic(err) // the tests load every bundled core
	}
	return c
})

// Load reads a user's description.
func Load(source *diag.Source) (*Core, error) {
	c, err := load(source)
	if err != nil {
		return nil, err
	}
	c.Source = source
	return c, nil
}

// Mnemonics returns each mention of an instruction by its mnemonic.
func (c *Core) Mnemonics() []syntax.Word {
	var words []syntax.Word
	for _, r := range c.rules {
		words = append(words, r.who.mnemonics...)
	}
	return words
}
