package driver

import (
	"slices"
	"sync/atomic"

	"rivet/internal/binary/link"
)

// The glue does the atomic operations that a target has no instructions for by plain accesses. That is
// right only in a process that the glue itself started, which has one thread and takes no signal.

func isAtomicGlue(m link.Member) bool { return m.Name == "atomic.ll" || m.Name == "atomic.s" }

// linkWithSafeAtomics links a program. If that has its own entry point, and so may take interrupts,
// it gets no atomic operations from the glue.
func linkWithSafeAtomics(config *link.Config) (*link.Result, error) {
	started := watchMembers(config.Inputs, func(m link.Member) bool { return m.Name == "start.s" })
	usedAtomics := watchMembers(config.Inputs, isAtomicGlue)
	again := *config
	again.Inputs = slices.Clone(config.Inputs)
	result, err := link.Link(config)
	if !usedAtomics.Load() || started.Load() {
		return result, err
	}
	for i, in := range again.Inputs {
		if slices.ContainsFunc(in.Members, isAtomicGlue) {
			again.Inputs[i].Members = slices.DeleteFunc(slices.Clone(in.Members), isAtomicGlue)
		}
	}
	again.UndefinedHint = "this target has no instruction for some atomic operation, and only the program can know how to keep out " +
		"its interrupts and other harts; define the __atomic functions, or use the A extension and objects no wider than a register"
	return link.Link(&again)
}

// watchMembers returns a flag that is set once the linker has taken one of the chosen members of the glue.
func watchMembers(inputs []link.Input, chosen func(link.Member) bool) *atomic.Bool {
	taken := new(atomic.Bool)
	for _, in := range inputs {
		for i, member := range in.Members {
			if chosen(member) {
				in.Members[i].Load = func() ([]byte, error) {
					taken.Store(true)
					return member.Load()
				}
			}
		}
	}
	return taken
}
