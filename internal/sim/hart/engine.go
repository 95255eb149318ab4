package hart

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
	// Resync asks the machine to look at Hart.Stale and at the devices: after fence.i, a write to a
	// CSR or an access to a device, or when the alarm rings.
	Resync
	// Waiting follows a wfi.
	Waiting
	// NeedsClock is an instruction that reads the time while the Clock is Unwound.
	NeedsClock
	// FarLimit is a store that would exceed the limit of the far space. Value is its address.
	FarLimit
	// Unsupported is an instruction whose behaviour is too large, or uses what cannot be simulated.
	Unsupported
	// BrokenLoop is a hardware loop that breaks Hart.BrokenRule. Value is its end.
	BrokenLoop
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

// Secluded reports whether nothing reads the integer registers but the code that runs on from PC, and a backtrace. An
// engine may then stop with any value in one that this code is bound to overwrite first, except in sp, and
// in ra or s0 while a backtrace could need it.
func (h *Hart) Secluded() bool { return h.secluded }

// SetSecluded may be called before the hart first runs, and at a system call, where all registers are exact.
func (h *Hart) SetSecluded(secluded bool) {
	h.narrowed, h.secluded = h.narrowed || h.secluded && !secluded, secluded
}

// Stale reports whether translations may have become wrong since the last call.
func (h *Hart) Stale() bool {
	narrowed := h.narrowed
	h.narrowed = false
	return h.Mem.Stale() || narrowed
}
