package jit

import (
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/jit/host"
)

// Available reports whether this host has the JIT.
func Available() bool { return amd64.Available() }

func newMachine(h *hart.Hart) (host.Machine, error) { return amd64.New(h) }
