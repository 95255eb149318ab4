package hart

// The fields of mstatus.
const (
	statusMIE  = 1 << 3
	statusMPIE = 1 << 7
	statusVS   = 3 << 9
	statusMPP  = 3 << 11
	statusFS   = 3 << 13
	statusMPRV = 1 << 17
	statusTW   = 1 << 21
	statusUXL  = 2 << 32 // user mode has 64 bits, on RV64
)

// enabled reports whether the unit that a field of mstatus controls is on.
func (h *Hart) enabled(field uint64) bool { return !h.Bare || h.Slots[mstatus]&field != 0 }

// plainCSR returns the slot and the writable bits of a machine CSR that merely holds a value.
func (h *Hart) plainCSR(number int) (slot Slot, writable uint64) {
	const all = ^uint64(0)
	switch number {
	case csrMIE:
		return mie, 0x888
	case csrMIP:
		return mip, 0
	case csrMTVec:
		return mtvec, all &^ 2
	case csrMCounterEn:
		return mcounteren, 7
	case csrMCountInhibit:
		return mcountinhibit, 0
	case csrMEnvCfg:
		return menvcfg, 1
	case csrMScratch:
		return mscratch, all
	case csrMEPC:
		return mepc, -h.alignment
	case csrMCause:
		return mcause, all
	case csrMTVal:
		return mtval, all
	}
	return X0, 0
}

func (h *Hart) readMachineCSR(number int) (value uint64, ok bool) {
	if slot, _ := h.plainCSR(number); slot != X0 {
		return h.Slots[slot], true
	}
	if value, ok := h.readPMP(number); ok {
		return value, true
	}
	switch number {
	case csrMStatus:
		status := h.Word(h.Slots[mstatus] | statusUXL)
		if status&(statusFS|statusVS) != 0 {
			status |= h.topBit()
		}
		return status, true
	case csrMISA:
		return h.MISA(), true
	case csrMStatusH, csrMEnvCfgH:
		return 0, h.Set.XLEN == 32
	}
	isEventSelector := number&^31 == csrMCountInhibit && number&31 > 2
	return 0, isEventSelector || number >= csrMVendorID && number <= csrMConfigPtr
}

// MISA returns the misa CSR.
func (h *Hart) MISA() uint64 {
	misa := uint64(h.Set.XLEN/32)<<(h.Set.XLEN-2) | 1<<('u'-'a')
	for _, e := range h.Set.Extensions {
		if e.Custom() {
			misa |= 1 << ('x' - 'a')
		} else if len(e.Name) == 1 {
			misa |= 1 << (e.Name[0] - 'a')
		}
	}
	return misa
}

func (h *Hart) writeMachineCSR(number int, value uint64) {
	if _, ok := h.readPMP(number); ok {
		h.writePMP(number, value)
		return
	}
	if number != csrMStatus {
		slot, writable := h.plainCSR(number)
		h.Slots[slot] = h.Slots[slot]&^writable | value&writable
		return
	}
	status := value & (statusMIE | statusMPIE | statusMPRV | statusTW)
	if value&statusMPP == statusMPP {
		status |= statusMPP
	}
	// A unit that is on reads as dirty, which the specification allows and saves tracking it.
	if value&statusFS != 0 && h.Set.FLEN() != 0 {
		status |= statusFS
	}
	if value&statusVS != 0 && h.Set.ELEN() != 0 {
		status |= statusVS
	}
	h.narrowed = h.narrowed || h.Slots[mstatus]&^status&(statusFS|statusVS) != 0
	h.Slots[mstatus] = status
}

// TrapVector returns the address of the handler of exceptions.
func (h *Hart) TrapVector() uint64 { return h.Slots[mtvec] &^ 3 }

// IsInHandler reports whether a trap has come from machine mode, and no mret since. That clears MPP.
func (h *Hart) IsInHandler() bool { return h.Slots[mstatus]&statusMPP == statusMPP }

// EnterTrap takes an exception at PC into machine mode.
func (h *Hart) EnterTrap(cause Cause, value uint64) {
	status := h.Slots[mstatus]
	h.Slots[mstatus] = status&^(statusMIE|statusMPIE|statusMPP) | status&statusMIE<<4 | h.Slots[Privilege]<<11
	h.Slots[mepc], h.Slots[mcause], h.Slots[mtval] = h.PC, uint64(cause), h.Word(value)
	h.Slots[Privilege] = MachineMode
	h.PC = h.TrapVector()
	h.Reprotect()
}
