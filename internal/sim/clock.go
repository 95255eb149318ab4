package sim

import (
	"debug/elf"

	"rivet/internal/hardware"
	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/timing"
)

// Timing costs speed, so a run has as little of it as it needs: none, or the counts from which a report
// works out the cycles afterwards, or a clock that runs. It gets a clock if the program looks at one.

// startTiming gives the hart its core.
func (m *Machine) startTiming() {
	o := &m.Options
	if o.Core == nil {
		o.Core = defaultCore()
	}
	m.TrapsMisaligned, m.Clock = o.Core.TrapsMisaligned, hart.Unwound
	// With counts, the clock can be set when it is first read.
	if o.Clocked || !o.Counting && m.Program.readsClock(o.Bare) {
		m.Clock = hart.Running
	}
	if o.Counting || m.Clock == hart.Running {
		m.Timer = timing.New(m.Hart, hardware.Bind(o.Core, m.Set))
	}
}

// readsClock reports whether the program seems to hold an instruction that reads cycles or time.
// Firmware may copy code from anywhere, and may ask for the time by semihosting.
func (p *Program) readsClock(bare bool) bool {
	const opcode, system, csrShift = 0x7f, 0x73, 20
	const anyRead, plainRead = 0x3000, 0xfa000 // funct3 is not 0 or 4; it is a set or clear, of no bits
	segments := elf.PF_X
	if bare {
		segments = 0
	}
	return p.holds(segments, func(word uint32) bool {
		csr := int(word >> csrShift)
		if word&opcode != system || !hart.TellsTime(csr) {
			return bare && word == semihostingEntry
		}
		return word&plainRead == 0x2000 || bare && hart.IsPrivileged(csr) && word&anyRead != 0
	})
}

// Cycles returns the time so far, and keeps the clock running from now on.
func (m *Machine) Cycles() (uint64, error) {
	if m.Clock == hart.Running {
		return m.Elapsed(), nil
	}
	if !m.Options.Counting {
		return 0, m.Program.Errorf("the code at %s reads the time, which this run does not keep", m.Program.Place(m.PC)).
			Notef("such code is noticed only in the program's file; --stats keeps time for any")
	}
	m.Slots[hart.Cycles], m.Clock = m.Stats().Cycles, hart.Running
	m.engine.Invalidate()
	return m.Elapsed(), nil
}

// Lose charges cycles to the instruction at an address.
func (m *Machine) Lose(pc uint64, cause core.Cause, cycles uint64) {
	var in hart.Instruction
	if m.Decode(pc, &in); m.Timer != nil && in.Fetched != nil {
		var stalls core.Stalls
		stalls[cause] = int64(cycles)
		m.Timer.Charge(timing.Site{PC: pc, Fetched: in.Fetched}, &stalls)
	}
}

// TimeTrap counts the way into the handler at PC.
func (m *Machine) TimeTrap() {
	if m.Timer != nil {
		m.Timer.Drain()
		m.Lose(m.PC, core.Trap, uint64(m.Timer.Trap))
	}
}
