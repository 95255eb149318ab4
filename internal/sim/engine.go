package sim

import (
	"errors"

	"rivet/internal/sim/interp"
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
func Engines() []EngineKind { return []EngineKind{Interpreter} }

func (k EngineKind) String() string { return [...]string{"auto", "interp", "jit"}[k] }

func (m *Machine) chooseEngine() error {
	if m.Options.Engine == JIT {
		return errors.New("the JIT needs x86-64 Linux; use --engine=interp")
	}
	m.interp = interp.New(m.Hart)
	m.engine = m.interp
	return nil
}
