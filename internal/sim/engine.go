package sim

import (
	"fmt"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/jit"
	"rivet/internal/sim/specialise"
)

// engine executes the instructions of one hart. All engines give the same results, counts and cycles.
//
// Between calls the machine may change the State and the memory as it likes, provided that it
// calls Invalidate when Hart.Stale says so. An engine reports what it translates to Mem.NoteCode.
type engine interface {
	// Run executes from PC until Fuel is exactly zero or something else stops it. The State is then
	// exact: at a trap, PC is the instruction that trapped, which has had no effect and is not counted.
	// Hart.Secluded has the one exception.
	Run() hart.Stop
	// Invalidate forgets all translations. Counts are kept.
	Invalidate()
	// Counts reports how often each instruction has completed. It may visit one several times, and
	// then the counts add up.
	Counts(visit func(in specialise.Counted, times uint64))
	// Close frees what the garbage collector cannot.
	Close() error
}

// EngineKind chooses how instructions are executed.
type EngineKind uint8

// The engines.
const (
	Fastest EngineKind = iota // the JIT where it can run, else the interpreter
	Interpreter
	JIT
)

// Engines returns the engines that this host has.
func Engines() []EngineKind {
	if jit.Available() {
		return []EngineKind{Interpreter, JIT}
	}
	return []EngineKind{Interpreter}
}

func (k EngineKind) String() string { return [...]string{"auto", "interp", "jit"}[k] }

func (m *Machine) chooseEngine() error {
	o := &m.Options
	m.interp = interp.NewTimed(m.Hart, m.Timer)
	m.engine = m.interp
	if o.Engine == Interpreter || o.traces() {
		return nil
	}
	engine, err := jit.New(m.Hart, m.interp, jit.Options{Counting: o.Counting, Eager: o.Eager})
	if err == nil {
		m.engine = engine
	} else if o.Engine == JIT {
		return fmt.Errorf("%w; use --engine=interp", err)
	}
	return nil
}
