package driver

import (
	"slices"
	"sync/atomic"

	"rivet/internal/binary/link"
)

// The glue does the atomic operations that a target has no instructions for by plain accesses, and its lock for narrow
// far stores does nothing. That is right only in a process that the glue itself started, which has one thread and takes no signal.

func isAtomicGlue(m link.Member) bool { return m.Name == "atomic.ll" || m.Name == "atomic.s" }
func isFarLock(m link.Member) bool    { return m.Name == farLockMember }

const (
	atomicsHint = "this target has no instruction for some atomic operation, and only the program can know how to keep out " +
		"its interrupts and other harts; define the __atomic functions, or use the A extension and objects no wider than a register"
	farLockHint = "a narrow far store rewrites the word around it, and only the program can know how to keep out its interrupts " +
		"and other harts; define __rivet_far_lock and __rivet_far_unlock, or describe a far byte store or compare-and-swap"
)

// linkWithSafeAtomics links a program. If that has its own entry point, and so may take interrupts,
// it gets neither of these from the glue.
func linkWithSafeAtomics(config *link.Config) (*link.Result, error) {
	started := watchMembers(config.Inputs, func(m link.Member) bool { return m.Name == "start.s" })
	usedAtomics, usedFarLock := watchMembers(config.Inputs, isAtomicGlue), watchMembers(config.Inputs, isFarLock)
	again := *config
	again.Inputs = slices.Clone(config.Inputs)
	result, err := link.Link(config)
	if started.Load() || !usedAtomics.Load() && !usedFarLock.Load() {
		return result, err
	}
	unsafe := func(m link.Member) bool { return isAtomicGlue(m) || isFarLock(m) }
	for i, in := range again.Inputs {
		if slices.ContainsFunc(in.Members, unsafe) {
			again.Inputs[i].Members = slices.DeleteFunc(slices.Clone(in.Members), unsafe)
		}
	}
	if again.UndefinedHint = atomicsHint; !usedAtomics.Load() {
		again.UndefinedHint = farLockHint
	}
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
