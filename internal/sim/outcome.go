package sim

import (
	"errors"
	"fmt"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// The exit statuses of a run that the program did not end itself. A signal gives 128 plus its number.
const (
	StatusMismatch = 123
	StatusLimit    = 124
	StatusFailure  = 125
	statusSignal   = 128
)

// Exit is the end of a program by its own wish, with its status.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("the program exited with status %d", int(e)) }

// Signal is a signal, numbered as on Linux.
type Signal int

// The signals that the simulator raises.
const (
	SIGINT  Signal = 2
	SIGILL  Signal = 4
	SIGTRAP Signal = 5
	SIGBUS  Signal = 7
	SIGSEGV Signal = 11
	SIGPIPE Signal = 13
)

func (s Signal) String() string {
	names := strings.Fields("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM")
	if s < 1 || int(s) > len(names) {
		return fmt.Sprintf("signal %d", int(s))
	}
	return "SIG" + names[s-1]
}

// Fault is the end of a program by a signal.
type Fault struct {
	*diag.Diagnostic // the report, with a backtrace
	Signal           Signal
	PC               uint64
	Trap             hart.Stop // what raised it, if an instruction did
}

// Limit is the end of a run that was cut short: by a limit, a deadlock, an interrupt or a difference from a log.
type Limit struct {
	*diag.Diagnostic
	Status int
}

func (f *Fault) Unwrap() error { return f.Diagnostic }
func (l *Limit) Unwrap() error { return l.Diagnostic }

// Status returns the exit status for what Run returned.
func Status(outcome error) int {
	if exit, ok := errors.AsType[Exit](outcome); ok {
		return int(exit)
	}
	if fault, ok := errors.AsType[*Fault](outcome); ok {
		return statusSignal + int(fault.Signal)
	}
	if limit, ok := errors.AsType[*Limit](outcome); ok {
		return limit.Status
	}
	return StatusFailure
}

func (m *Machine) limit(status int, format string, args ...any) *Limit {
	report := m.Program.Errorf(format, args...)
	if m.Retired() > 0 {
		m.noteBacktrace(report)
	}
	return &Limit{report, status}
}

// Interrupted returns the outcome of a run that was cancelled.
func (m *Machine) Interrupted() *Limit {
	return m.limit(statusSignal+int(SIGINT), "interrupted after %d instructions", m.Retired())
}

// Stuck returns the outcome of a run that can never go on.
func (m *Machine) Stuck(why string) *Limit { return m.limit(StatusLimit, "%s", why) }

// MemoryError turns mem.ErrLimit into a *Limit, and leaves other errors as they are.
func (m *Machine) MemoryError(err error) error {
	if errors.Is(err, mem.ErrLimit) {
		return m.limit(StatusLimit, "the program needs more than its limit of %s of memory", FormatSize(m.Mem.Limit))
	}
	return err
}

// Killed returns the outcome of a signal that no instruction raised.
func (m *Machine) Killed(signal Signal) *Fault {
	report := m.Program.Errorf("the program is ended by %s", signal)
	m.noteBacktrace(report)
	return &Fault{Diagnostic: report, Signal: signal, PC: m.PC}
}

// SignalFor returns the signal that Linux sends for an exception.
func SignalFor(cause hart.Cause) Signal {
	switch cause {
	case hart.FetchFault, hart.LoadFault, hart.StoreFault:
		return SIGSEGV
	case hart.FetchMisaligned, hart.LoadMisaligned, hart.StoreMisaligned:
		return SIGBUS
	case hart.Breakpoint:
		return SIGTRAP
	}
	return SIGILL
}

// Fault returns the outcome of a trap that nothing handles.
func (m *Machine) Fault(trap hart.Stop) *Fault {
	signal := SignalFor(trap.Cause)
	report := m.Program.Errorf("%s (%s)", m.explain(trap), signal)
	if trap.Cause > hart.FetchFault {
		report.Notef("instruction: %s", m.describeInstruction(m.PC))
	}
	if trap.Cause == hart.IllegalInstruction {
		m.noteWhyIllegal(report)
	}
	if !m.Bare {
		m.noteFirmware(report, trap)
	}
	m.noteBacktrace(report)
	return &Fault{report, signal, m.PC, trap}
}

var faultedUses = map[hart.Cause]hart.Use{hart.FetchFault: hart.Fetching, hart.LoadFault: hart.Reading, hart.StoreFault: hart.Writing}

func (m *Machine) explain(trap hart.Stop) string {
	state := "which is not mapped"
	switch perm := m.Mem.PermAt(trap.Value); {
	case perm != 0 && m.Guarded && !m.Permits(trap.Value, 1, faultedUses[trap.Cause]):
		state = "which PMP forbids"
	case perm != 0 && trap.Cause == hart.FetchFault:
		state = "which is not executable"
	case perm != 0:
		state = "which is read-only"
	case m.Mem.Allows(trap.Value, 1, 0):
		state = "which is protected"
	}
	// An access at the stack pointer, or within a frame of it, can fail only if the stack is used up.
	const reach = 1 << 20
	if sp := m.X(hart.SP); trap.Cause != hart.FetchFault && !m.Bare && sp > reach && trap.Value-(sp-mem.PageSize) < reach &&
		m.Mem.PermAt(sp-1) == 0 && m.Mem.PermAt(trap.Value) == 0 {
		state = "beyond the end of the stack: stack overflow"
	}
	switch trap.Cause {
	case hart.FetchFault:
		return fmt.Sprintf("jump to %#x, %s", trap.Value, state)
	case hart.LoadFault:
		return fmt.Sprintf("load from %#x, %s", trap.Value, state)
	case hart.StoreFault:
		return fmt.Sprintf("store to %#x, %s", trap.Value, state)
	case hart.FetchMisaligned:
		return fmt.Sprintf("jump to the misaligned address %#x", trap.Value)
	case hart.LoadMisaligned, hart.StoreMisaligned:
		var in hart.Instruction
		if _, ok := m.Decode(m.PC, &in); ok && m.TrapsMisaligned && in.Base.Class() != isa.AtomicClass {
			return fmt.Sprintf("access to the misaligned address %#x, on which the core %s traps", trap.Value, m.Options.Core.Name)
		}
		return fmt.Sprintf("atomic access to the misaligned address %#x", trap.Value)
	case hart.IllegalInstruction:
		return "illegal instruction at " + m.Program.Place(m.PC)
	case hart.Breakpoint:
		return "breakpoint or trap instruction at " + m.Program.Place(m.PC)
	case hart.UserCall, hart.MachineCall:
		return "environment call that nothing answers"
	}
	return fmt.Sprintf("exception %d, with the value %#x", trap.Cause, trap.Value)
}

// describeInstruction gives the instruction at an address as assembly, if it is known, and as a word.
func (m *Machine) describeInstruction(pc uint64) string {
	var in hart.Instruction
	m.Decode(pc, &in)
	word := fmt.Sprintf("0x%0*x", 2*in.Length, in.Word)
	if in.Base == nil {
		return word
	}
	return fmt.Sprintf("%s (%s)", in.Base.Format(m.Set, &in.Values), word)
}

func (m *Machine) noteWhyIllegal(report *diag.Diagnostic) {
	var in hart.Instruction
	_, executable := m.Decode(m.PC, &in)
	switch {
	case in.Base == nil:
		if other := m.standardInstruction(in.Word); other != nil {
			report.Notef("it is %s, of the extension %s, which the program does not declare; -march enables it", other.Mnemonic, other.Ext.Name)
		} else {
			report.Notef("no enabled instruction has this encoding; --ext gives the description of a custom one")
		}
	case !executable && m.Bare:
		report.Notef("floats and vectors must first be turned on in mstatus")
	case in.Base.IsVector():
		report.Notef("its registers or element width are not allowed with the vtype %#x", m.Slots[hart.VType])
	}
}

// standardInstruction returns what a word is with every standard extension enabled, or nil.
func (m *Machine) standardInstruction(word uint64) *isa.Instr {
	march := fmt.Sprintf("rv%dgcv_zba_zbb_zbc_zbs_zbkb_zcb_zfh_zicond_zvbb_zvkned_zvknf", m.Set.XLEN)
	set, err := isa.Load(isa.Config{March: march, Lenient: true})
	if err != nil {
		return nil
	}
	in, _ := set.Decode(word)
	return in
}

// FormatSize spells a number of bytes in the largest binary unit that divides it.
func FormatSize(bytes uint64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for ; len(units) > 1 && bytes != 0 && bytes%1024 == 0; bytes /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%d %s", bytes, units[0])
}
