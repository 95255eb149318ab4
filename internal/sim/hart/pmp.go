package hart

import (
	"math"
	"math/bits"
)

// Physical memory protection, with 16 entries and a grain of four bytes.
//
// Translated code cannot afford to search the entries. Once they forbid anything the hart is Guarded,
// and each access is compared with a window: a range that is known to be allowed. Instructions share
// a few windows by their addresses. One that misses is run by package exact, which moves the window.

const pmpEntries = 16

// Use is what is done with some memory.
type Use uint8

// The uses, in the order of their bits in an entry.
const (
	Reading Use = iota
	Writing
	Fetching

	numUses
)

// The other fields of an entry's configuration.
const (
	pmpMode, pmpTopOfRange, pmpFourBytes, pmpPowerOfTwo = 3 << 3, 1 << 3, 2 << 3, 3 << 3

	pmpLocked     = 1 << 7
	pmpEverything = 1<<numUses - 1
	pmpAddress    = 1<<54 - 1
)

const windowsPerUse = 32

// protection is what the windows were last worked out for.
type protection struct {
	fetchMode, dataMode uint64
	changed             bool // some entry, since then
	// anchors holds the address that each window was opened for.
	anchors [numUses * windowsPerUse]uint64
}

// Window returns the slot with the first address of an instruction's window. The next slot has its end.
func Window(use Use, pc uint64) Slot { return firstWindow + 2*Slot(windowIndex(use, pc)) }

func windowIndex(use Use, pc uint64) int { return int(use)*windowsPerUse + int(pc/2%windowsPerUse) }

func (h *Hart) pmpConfig(entry int) uint64 { return h.Slots[pmpcfg0+Slot(entry)] }

func (h *Hart) pmpRange(entry int) (start, end uint64) {
	address := h.Slots[pmpaddr0+Slot(entry)]
	switch h.pmpConfig(entry) & pmpMode {
	case pmpTopOfRange:
		if entry > 0 {
			start = h.Slots[pmpaddr0+Slot(entry-1)] << 2
		}
		return start, address << 2
	case pmpFourBytes:
		return address << 2, address<<2 + 4
	case pmpPowerOfTwo:
		size := uint64(8) << bits.TrailingZeros64(^address)
		start = address << 2 &^ (size - 1)
		return start, start + size
	}
	return 0, 0
}

// modeFor returns the privilege with which memory is used. MPRV lends loads and stores that of MPP.
func (h *Hart) modeFor(use Use) uint64 {
	if status := h.Slots[mstatus]; use != Fetching && status&statusMPRV != 0 {
		return status & statusMPP >> 11
	}
	return h.Slots[Privilege]
}

// allowedAround returns the addresses around one that are allowed for the same reason, or none.
// The first entry that holds an address decides.
func (h *Hart) allowedAround(address uint64, use Use) (start, end uint64) {
	inMachineMode := h.modeFor(use) == MachineMode
	start, end = 0, math.MaxUint64
	for entry := range pmpEntries {
		switch from, to := h.pmpRange(entry); {
		case from >= to:
		case to <= address:
			start = max(start, to)
		case from > address:
			end = min(end, from)
		default:
			config := h.pmpConfig(entry)
			if config>>use&1 != 0 || inMachineMode && config&pmpLocked == 0 {
				return max(start, from), min(end, to)
			}
			return 0, 0
		}
	}
	if inMachineMode {
		return start, end
	}
	return 0, 0
}

// Permits reports whether the instruction at PC may use some bytes, and opens its window on them.
func (h *Hart) Permits(address, size uint64, use Use) bool {
	if !h.Guarded {
		return true
	}
	index := windowIndex(use, h.PC)
	h.protection.anchors[index] = address
	start, end := h.openWindow(index)
	return address >= start && address < end && size <= end-address
}

func (h *Hart) openWindow(index int) (start, end uint64) {
	start, end = h.allowedAround(h.protection.anchors[index], Use(index/windowsPerUse))
	h.Slots[firstWindow+2*Slot(index)], h.Slots[firstWindow+2*Slot(index)+1] = start, end
	return start, end
}

// forbidsAny reports whether some use of the guest's memory is forbidden now.
func (h *Hart) forbidsAny() bool {
	locked := false
	for entry := range pmpEntries {
		locked = locked || h.pmpConfig(entry)&pmpLocked != 0
	}
	for use := range numUses {
		if _, end := h.allowedAround(0, use); end < h.Mem.Size() && (locked || h.modeFor(use) != MachineMode) {
			return true
		}
	}
	return false
}

// Reprotect must follow a change of the privilege mode, of mstatus or of the entries.
func (h *Hart) Reprotect() {
	p := &h.protection
	fetchMode, dataMode := h.modeFor(Fetching), h.modeFor(Reading)
	if !h.Bare || !p.changed && fetchMode == p.fetchMode && dataMode == p.dataMode {
		return
	}
	p.fetchMode, p.dataMode, p.changed = fetchMode, dataMode, false
	if !h.Guarded && h.forbidsAny() {
		h.Guarded, h.narrowed = true, true
	}
	if h.Guarded {
		for index := range p.anchors {
			h.openWindow(index)
		}
	}
}

// OpenMemory makes the first entry allow everything, as Spike does for programs that know nothing of PMP.
func (h *Hart) OpenMemory() {
	h.Slots[pmpcfg0], h.Slots[pmpaddr0] = pmpPowerOfTwo|pmpEverything, h.Word(pmpAddress)
}

// configsIn returns the entries that a pmpcfg CSR holds, a byte each. RV64 has only the even ones.
func (h *Hart) configsIn(number int) (first, count int) {
	if n := number - csrPMPCfg0; n >= 0 && n < pmpEntries/4 && (h.Set.XLEN == 32 || n%2 == 0) {
		return 4 * n, h.Set.XLEN / 8
	}
	return 0, 0
}

func (h *Hart) readPMP(number int) (value uint64, ok bool) {
	if entry := number - csrPMPAddr0; entry >= 0 && entry < pmpEntries {
		return h.Slots[pmpaddr0+Slot(entry)], true
	}
	first, count := h.configsIn(number)
	for n := range count {
		value |= h.pmpConfig(first+n) << (8 * n)
	}
	return value, count > 0
}

func (h *Hart) writePMP(number int, value uint64) {
	h.protection.changed = true
	if entry := number - csrPMPAddr0; entry >= 0 && entry < pmpEntries {
		boundsLocked := entry+1 < pmpEntries && h.pmpConfig(entry+1)&(pmpLocked|pmpMode) == pmpLocked|pmpTopOfRange
		if h.pmpConfig(entry)&pmpLocked == 0 && !boundsLocked {
			h.Slots[pmpaddr0+Slot(entry)] = value & pmpAddress
		}
	}
	first, count := h.configsIn(number)
	for n := range count {
		config := value >> (8 * n) & (pmpLocked | pmpMode | pmpEverything)
		if config>>Reading&1 == 0 {
			config &^= 1 << Writing // the combination is reserved
		}
		if h.pmpConfig(first+n)&pmpLocked == 0 {
			h.Slots[pmpcfg0+Slot(first+n)] = config
		}
	}
}
