package hart

// Interrupt is a source of interrupts, numbered as in mcause and mip.
type Interrupt uint8

// The interrupts of machine mode.
const (
	SoftwareInterrupt Interrupt = 3
	TimerInterrupt    Interrupt = 7
	ExternalInterrupt Interrupt = 11
)

// Devices is what a bare hart reaches beside its memory.
type Devices interface {
	// Load and Store report false if no device takes the access.
	Load(address uint64, size int) (value uint64, ok bool)
	Store(address uint64, size int, value uint64) (ok bool)
	// Time gives the CSR of that name.
	Time() uint64
}

// SetPending raises or lowers an interrupt's line.
func (h *Hart) SetPending(interrupt Interrupt, pending bool) {
	if h.Slots[mip] &^= 1 << interrupt; pending {
		h.Slots[mip] |= 1 << interrupt
	}
}

// Listens reports whether mie enables an interrupt.
func (h *Hart) Listens(interrupt Interrupt) bool { return h.Slots[mie]>>interrupt&1 != 0 }

// IsWoken reports whether wfi would go on. It does even while mstatus holds interrupts back.
func (h *Hart) IsWoken() bool { return h.Slots[mip]&h.Slots[mie] != 0 }

// MayWait reports whether wfi is legal.
func (h *Hart) MayWait() bool {
	return h.Slots[Privilege] == MachineMode || h.Slots[mstatus]&statusTW == 0
}

// DueInterrupt returns the interrupt that must be taken before the next instruction, if there is one.
func (h *Hart) DueInterrupt() (interrupt Interrupt, ok bool) {
	if h.Slots[Privilege] == MachineMode && h.Slots[mstatus]&statusMIE == 0 {
		return 0, false
	}
	for _, interrupt := range [...]Interrupt{ExternalInterrupt, SoftwareInterrupt, TimerInterrupt} {
		if h.Slots[mip]>>interrupt&1 != 0 && h.Listens(interrupt) {
			return interrupt, true
		}
	}
	return 0, false
}

// InterruptVector returns the address of an interrupt's handler.
func (h *Hart) InterruptVector(interrupt Interrupt) uint64 {
	const vectored = 1
	if h.Slots[mtvec]&vectored != 0 {
		return h.Word(h.TrapVector() + 4*uint64(interrupt))
	}
	return h.TrapVector()
}

// EnterInterrupt takes an interrupt before the instruction at PC.
func (h *Hart) EnterInterrupt(interrupt Interrupt) {
	h.EnterTrap(Cause(h.topBit()|uint64(interrupt)), 0)
	h.PC = h.InterruptVector(interrupt)
}

// AlarmRings reports whether the engine must stop before the next instruction, so that the devices can be looked at.
func (h *Hart) AlarmRings() bool { return h.Devices != nil && h.Slots[Cycles] >= h.Slots[Alarm] }
