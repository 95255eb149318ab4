package hart

import "math/rand/v2"

// The numbers of the CSRs that the simulator defines.
const (
	csrFFlags, csrFRM, csrFCSR             = 0x001, 0x002, 0x003
	csrVStart, csrVXSat, csrVXRM, csrVCSR  = 0x008, 0x009, 0x00a, 0x00f
	csrSeed                                = 0x015
	csrVL, csrVType, csrVLenB              = 0xc20, 0xc21, 0xc22
	csrCycle, csrTime, csrInstret          = 0xc00, 0xc01, 0xc02
	csrMStatus, csrMISA, csrMIE, csrMTVec  = 0x300, 0x301, 0x304, 0x305
	csrMCounterEn, csrMEnvCfg, csrMStatusH = 0x306, 0x30a, 0x310
	csrMEnvCfgH, csrMCountInhibit          = 0x31a, 0x320
	csrMScratch, csrMEPC, csrMCause        = 0x340, 0x341, 0x342
	csrMTVal, csrMIP                       = 0x343, 0x344
	csrPMPCfg0, csrPMPAddr0                = 0x3a0, 0x3b0
	csrMCycle, csrMInstret                 = 0xb00, 0xb02
	csrMVendorID, csrMConfigPtr            = 0xf11, 0xf15

	upperHalf = 0x80 // added to a counter's number on RV32
)

// CSRFloatControl is the number of fcsr.
const CSRFloatControl = csrFCSR

// CSRSlot returns the slot of a CSR that a behaviour may simply read and write by name: those of
// floats and vectors other than fcsr and vcsr. The rest go through ReadCSR and WriteCSR.
func CSRSlot(number int) (slot Slot, ok bool) {
	switch number {
	case csrFFlags, csrFRM:
		return FFlags + Slot(number-csrFFlags), true
	case csrVStart, csrVXSat, csrVXRM:
		return VStart + Slot(number-csrVStart), true
	case csrVL, csrVType, csrVLenB:
		return VL + Slot(number-csrVL), true
	}
	return 0, false
}

// MustWrite reports whether a CSR can be read only by an instruction that also writes it.
func MustWrite(number int) bool { return number == csrSeed }

// IsPrivileged reports whether a CSR is out of user mode's reach.
func IsPrivileged(number int) bool { return number>>8&3 != UserMode }

// MayAccessCSR reports whether a CSR instruction may read a CSR, and write it if asked to.
func (h *Hart) MayAccessCSR(number int, write bool) bool {
	if !h.hasCSR(number) || write && number>>10 == 3 || IsPrivileged(number) && uint64(number>>8&3) > h.Slots[Privilege] {
		return false
	}
	switch counter := number&^upperHalf - csrCycle; {
	case number >= csrFFlags && number <= csrFCSR:
		return h.Set.FLEN() != 0 && h.enabled(statusFS) || h.Set.Extension("zfinx") != nil
	case number >= csrVStart && number <= csrVCSR || number >= csrVL && number <= csrVLenB:
		return h.Set.ELEN() != 0 && h.enabled(statusVS)
	case counter >= 0 && counter < 32 && h.Bare && h.Slots[Privilege] == UserMode:
		return h.Slots[mcounteren]>>counter&1 != 0
	}
	return true
}

// hasCSR needs no State for a CSR that translated code reaches.
func (h *Hart) hasCSR(number int) bool {
	if _, hasSlot := CSRSlot(number); hasSlot || number == csrFCSR {
		return true
	}
	_, exists := h.ReadCSR(number)
	return exists
}

// ReadCSR returns a CSR without any check of privilege, and whether it exists. The counters are
// exact only between instructions.
func (h *Hart) ReadCSR(number int) (value uint64, ok bool) {
	if slot, ok := CSRSlot(number); ok {
		return h.Slots[slot], true
	}
	switch number {
	case csrFCSR:
		return h.Slots[FRM]<<5 | h.Slots[FFlags], true
	case csrSeed:
		// The same bits in each run, as for getrandom, so that counts are the same too.
		const sixteenBitsReady = 2 << 30
		return sixteenBitsReady | rand.NewPCG(h.Retired(), 0).Uint64()>>48, h.Set.Extension("zkr") != nil
	case csrVCSR:
		return h.Slots[VXRM]<<1 | h.Slots[VXSat], true
	}
	if csr := h.Set.CSRAt(number); csr != nil && csr.State != nil {
		return h.Word(h.Slots[h.StateSlot(csr.State)]), true
	}
	if count, ok := h.counter(number &^ upperHalf); ok {
		if number&upperHalf != 0 {
			return count >> 32, h.Set.XLEN == 32
		}
		return h.Word(count), true
	}
	return h.readMachineCSR(number)
}

// TellsTime reports whether a CSR counts cycles or time.
func TellsTime(number int) bool {
	number &^= upperHalf
	return number == csrCycle || number == csrMCycle || number == csrTime
}

// IsCoresOwn reports whether two correct cores may read different values from a CSR: a counter, an identity or a seed.
func IsCoresOwn(number int) bool {
	counters := number &^ upperHalf &^ 31
	identifies := number == csrMISA || number >= csrMVendorID && number <= csrMConfigPtr
	return counters == csrCycle || counters == csrMCycle || identifies || number == csrMIP || number == csrSeed
}

// Elapsed returns the cycles so far, or the instructions unless the Clock is Running.
func (h *Hart) Elapsed() uint64 {
	if h.Clock == Running {
		return h.Slots[Cycles]
	}
	return h.Retired()
}

func (h *Hart) counter(number int) (count uint64, ok bool) {
	switch number {
	case csrCycle, csrMCycle:
		return h.Elapsed() + h.Slots[cycleOffset], true
	case csrTime:
		if h.Devices != nil {
			return h.Devices.Time(), true
		}
		return h.Elapsed(), true
	case csrInstret, csrMInstret:
		return h.Retired() + h.Slots[instretOffset], true
	}
	// The performance counters count no event.
	return 0, (number&^31 == csrCycle || number&^31 == csrMCycle) && number&31 > 2
}

// WriteCSR changes the writable bits of a CSR, without any check of privilege.
func (h *Hart) WriteCSR(number int, value uint64) {
	switch number {
	case csrFFlags:
		h.Slots[FFlags] = value & 31
	case csrFRM:
		h.Slots[FRM] = value & 7
	case csrFCSR:
		h.Slots[FFlags], h.Slots[FRM] = value&31, value>>5&7
	case csrVStart:
		h.Slots[VStart] = value & uint64(h.VLEN-1)
	case csrVXSat:
		h.Slots[VXSat] = value & 1
	case csrVXRM:
		h.Slots[VXRM] = value & 3
	case csrVCSR:
		h.Slots[VXSat], h.Slots[VXRM] = value&1, value>>1&3
	case csrMCycle, csrMCycle + upperHalf:
		h.setCounter(cycleOffset, h.Elapsed(), number, value)
	case csrMInstret, csrMInstret + upperHalf:
		h.setCounter(instretOffset, h.Retired(), number, value)
	default:
		if csr := h.Set.CSRAt(number); csr != nil && csr.State != nil {
			h.Slots[h.StateSlot(csr.State)] = value & (1<<csr.State.Bits - 1)
		} else {
			h.writeMachineCSR(number, value)
		}
	}
}

// setCounter makes the value stand after the first cycle of this instruction.
func (h *Hart) setCounter(offset Slot, now uint64, number int, value uint64) {
	count := now + h.Slots[offset]
	if number&upperHalf != 0 {
		count = value<<32 | h.Word(count)
	} else {
		count = count - h.Word(count) + value
	}
	h.Slots[offset] = count - now - 1
}
