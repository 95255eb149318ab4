package sim

import (
	"fmt"

	"rivet/internal/sim/interp"
	"rivet/internal/sim/jit"
)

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
	m.interp = interp.New(m.Hart)
	m.engine = m.interp
	if o.Engine == Interpreter || o.Trace != nil {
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
