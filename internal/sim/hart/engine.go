package hart

import "rivet/internal/isa"

// Engine executes the instructions of one hart. All engines give the same results and counts.
//
// Between calls the machine may change the State and the memory as it likes, provided that it
// calls Invalidate when Hart.Stale says so. An engine reports what it translates to Mem.NoteCode.
type Engine interface {
	// Run executes from PC until Fuel is exactly zero or something else stops it. The State is then
	// exact: at a trap, PC is the instruction that trapped, which has had no effect and is not counted.
	Run() Stop
	// Invalidate forgets all translations. Counts are kept.
	Invalidate()
	// Counts reports how often each instruction has completed. It may visit one several times, and
	// then the counts add up. The instruction is the one fetched, so it may be a compressed form.
	Counts(visit func(pc uint64, in *isa.Instr, count uint64))
	// Close frees what the garbage collector cannot.
	Close() error
}

// Stop says why an engine returned.
type Stop struct {
	Reason Reason
	Cause  Cause  // of a trap
	Value  uint64 // of a trap: what mtval gets
}

// Reason is a kind of Stop.
type Reason uint8

// The reasons.
const (
	OutOfFuel Reason = iota
	Trapped
	// Resync follows a completed instruction after which Hart.Stale must be asked: fence.i, or a
	// write to a CSR.
	Resync
	// FarLimit is a store that would exceed the limit of the far space. Value is its address.
	FarLimit
	// Unsupported is an instruction whose behaviour is too large, or uses what cannot be simulated.
	Unsupported
	// Hot and AtBreakpoint come only from an interpreter that was asked for them.
	Hot
	AtBreakpoint
)

// Cause is an exception, numbered as in mcause. A description may raise others.
type Cause uint64

// The standard exceptions.
const (
	FetchMisaligned Cause = iota
	FetchFault
	IllegalInstruction
	Breakpoint
	LoadMisaligned
	LoadFault
	StoreMisaligned
	StoreFault
	UserCall
	MachineCall Cause = 11
)

// Trap returns the Stop for an exception.
func Trap(cause Cause, value uint64) Stop { return Stop{Reason: Trapped, Cause: cause, Value: value} }

// Stale reports whether translations may have become wrong since the last call.
func (h *Hart) Stale() bool {
	narrowed := h.narrowed
	h.narrowed = false
	return h.Mem.Stale() || narrowed
}
