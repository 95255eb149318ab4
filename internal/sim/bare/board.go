// Package bare runs firmware on a hart with machine and user mode, physical memory, and the devices
// of QEMU's virt machine wherever a Layout puts them. Time is the core's cycles, so a run repeats
// exactly. The program also reaches the host through Spike's tohost word and through semihosting.
package bare

import (
	"context"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// Board is the sim.Board of firmware.
type Board struct {
	m   *sim.Machine
	box *sandbox.Sandbox
	ctx context.Context // of the trap or tick at hand
	hostInterface
	semihost
	bus
	nesting
}

// nesting follows the exceptions since the last mret.
type nesting struct {
	first           hart.Stop
	firstPC, lastPC uint64
	// repeats counts those in a row at lastPC.
	repeats int
}

// mostRepeats is how often one instruction may trap with no mret between, before the handler is taken to be caught in its own faults.
const mostRepeats = 1 << 16

// Start gives a new bare machine its memory and devices, and loads its program. With devices the machine
// must be Clocked. The caller must Close the board.
func Start(m *sim.Machine, layout Layout, c sandbox.Config) (*Board, error) {
	if err := layout.build(m); err != nil {
		return nil, err
	}
	if err := load(m); err != nil {
		return nil, err
	}
	box, err := sandbox.New(c)
	if err != nil {
		return nil, err
	}
	b := &Board{m: m, box: box, ctx: context.Background()}
	if err := b.connect(layout); err != nil {
		b.Close()
		return nil, err
	}
	b.findHostInterface()
	return b, nil
}

// Close closes the files that the program left open.
func (b *Board) Close() {
	for handle := range b.handles {
		_ = b.closeHandle(uint64(handle) + 1) // nobody is left to tell
	}
	_ = b.box.Close()
}

// Trap implements sim.System.
func (b *Board) Trap(ctx context.Context, trap hart.Stop) error {
	m := b.m
	b.ctx = ctx
	if trap.Cause == hart.Breakpoint && m.AtSemihostingCall() {
		return b.serveSemihosting()
	}
	// Hardware would spin for ever if there is no handler, or if its first instruction traps.
	vector := m.TrapVector()
	if m.Mem.PermAt(vector) == 0 || m.PC == vector && m.Slots[hart.Privilege] == hart.MachineMode {
		fault := m.Fault(trap)
		fault.Notef("mtvec is %#x, where no handler can run", vector)
		b.noteHowToMap(fault)
		return fault
	}
	if onlyInterrupts := b.repeats == 0; !m.IsInHandler() || onlyInterrupts {
		b.nesting = nesting{first: trap, firstPC: m.PC}
	}
	if b.repeats++; m.PC != b.lastPC {
		b.lastPC, b.repeats = m.PC, 1
	}
	if b.repeats == mostRepeats {
		return b.endlessFault()
	}
	m.EnterTrap(trap.Cause, trap.Value)
	m.TimeTrap()
	return nil
}

// endlessFault reports the exception that began it all.
func (b *Board) endlessFault() *sim.Fault {
	b.m.PC = b.firstPC
	fault := b.m.Fault(b.first)
	fault.Notef("its handler never returns: that traps again and again at %s", b.m.Program.Place(b.lastPC))
	b.noteHowToMap(fault)
	return fault
}

func (b *Board) noteHowToMap(fault *sim.Fault) {
	address := fault.Trap.Value
	if fault.Signal != sim.SIGSEGV || b.m.Mem.PermAt(address) != 0 {
		return
	}
	if d := b.deviceAt(address); d != nil {
		fault.Notef("the %s at %#x has no register there, or none of that width", d.Kind, d.Base)
		return
	}
	for _, p := range Virt().Devices {
		if address-p.Base < p.Kind.Size() && len(b.devices) == 0 {
			fault.Notef("--board virt has its %s there", p.Kind)
		}
	}
	fault.Notef("--memory %#x:4K puts memory there, and --device KIND@ADDRESS a device", mem.PageDown(address))
}
