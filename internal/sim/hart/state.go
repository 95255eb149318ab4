// Package hart is what the execution engines share: the state of one hardware thread as a flat
// block, the decoding of the instruction at an address, the CSRs, and the contract of an Engine.
package hart

import (
	"fmt"

	"rivet/internal/isa"
	"rivet/internal/sim/mem"
)

// The vector lengths that can be simulated, in bits.
const (
	MinVLEN = 128
	MaxVLEN = 4096
)

// Slot numbers a word of State.Slots. A slot holds its value zero-extended, on RV32 too, except
// that a float register is NaN-boxed to 64 bits whatever FLEN is.
type Slot uint16

// The slots that every hart has.
const (
	X0 Slot = 0 // always zero; x[n] is X0+n
	F0 Slot = 32

	RA, SP, GP, TP, FP, A0, A7 Slot = 1, 2, 3, 4, 8, 10, 17
)

// The slots of the CSRs, and of what else a hart remembers.
const (
	FFlags Slot = 64 + iota
	FRM
	VStart
	VXSat
	VXRM
	VL
	VType // has vill at bit XLEN-1
	VLenB
	Privilege

	mstatus
	mie
	mip
	mtvec
	mcounteren
	mcountinhibit
	mscratch
	mepc
	mcause
	mtval
	menvcfg
	cycleOffset
	instretOffset
	pmpcfg0    // a slot for each entry
	pmpaddr0   = pmpcfg0 + pmpEntries
	firstState = pmpaddr0 + pmpEntries
)

// The slots that belong to the hart, whichever thread runs on it.
const (
	// Pipeline is a timing.State.
	Pipeline Slot = 1<<13 + iota
	// Cycles is the time before the instruction at PC, if the Clock is Running.
	Cycles
	// Alarm is the time from which a hart with Devices starts no instruction.
	Alarm
	// LoopTarget is where translated code keeps the address that a trigger has chosen.
	LoopTarget
	firstWindow

	// FirstScratch and the slots after it belong to the interpreter.
	FirstScratch = firstWindow + 2*Slot(numUses)*windowsPerUse
)

// Clock says what the counters of cycles and time show.
type Clock uint8

// The clocks. Keeping time as the program runs costs some speed, so it is done only for one that looks.
const (
	Untimed Clock = iota // instructions, as there is no core
	Unwound              // nothing: reading them stops the engine with NeedsClock
	Running              // the slot Cycles
)

// VectorCopy is the offset in State.V of a second copy of the vector registers.
const VectorCopy = 32 * MaxVLEN / 8

// The privilege modes.
const (
	UserMode    = 0
	MachineMode = 3
)

// State is all that instructions change outside memory. It holds no pointers and never moves, so
// generated code may address its fields by their offsets.
type State struct {
	PC uint64
	// Fuel is how many more instructions may run. An engine takes one for each that it completes.
	Fuel int64
	// Deadline is the number of instructions that will have retired when Fuel is zero.
	Deadline uint64
	_        uint64
	// V holds v[n] at n*VLEN/8, so that a register group is contiguous. From VectorCopy on it has
	// room for the snapshot that an instruction with overlapping operands reads.
	V     [2 * VectorCopy]byte
	Slots [1 << 16]uint64
}

// Retired returns the number of instructions completed so far.
func (s *State) Retired() uint64 { return s.Deadline - uint64(s.Fuel) }

// Refuel sets Fuel and leaves Retired as it is.
func (s *State) Refuel(fuel int64) { s.Deadline, s.Fuel = s.Retired()+uint64(fuel), fuel }

// Hart is a State with the machine that it runs in.
type Hart struct {
	*State
	Set  *isa.Set
	Mem  *mem.Space
	VLEN int
	// Bare says that the hart has machine mode, and that mstatus gates floats and vectors.
	Bare bool

	// Translations depend on these four.
	Clock           Clock
	Devices         Devices // or nil
	TrapsMisaligned bool
	Guarded         bool // see pmp.go

	protection protection
	wfi        *isa.Instr
	decoded    *[1 << decodedBits]decodedWord
	alignment  uint64
	embedded   bool   // there are 16 integer registers
	states     []Slot // by isa.State.Index, and then the end of the last
	// loopEnds and BrokenRule are for hardware loops; see triggers.go.
	loopEnds   map[uint64]*LoopEnd
	BrokenRule string
	secluded   bool
	// narrowed records that mstatus turned floats or vectors off, that the hart became Guarded, or that it is no
	// longer Secluded, which makes translations stale.
	narrowed bool
}

// New returns a hart in its reset state: in machine mode if it is bare, else in user mode.
func New(set *isa.Set, space *mem.Space, vlen int, bare bool) (*Hart, error) {
	if vlen < MinVLEN || vlen > MaxVLEN || vlen&(vlen-1) != 0 {
		return nil, fmt.Errorf("VLEN must be a power of two from %d to %d, not %d", MinVLEN, MaxVLEN, vlen)
	}
	if vlen < set.MinVLEN() {
		return nil, fmt.Errorf("the program needs a VLEN of at least %d, not %d", set.MinVLEN(), vlen)
	}
	h := &Hart{State: new(State), Set: set, Mem: space, VLEN: vlen, Bare: bare, alignment: alignmentOf(set), embedded: set.NumX() == 16}
	h.wfi, h.decoded = set.Instr("wfi"), new([1 << decodedBits]decodedWord)
	next := int(firstState)
	for _, state := range set.States {
		h.states = append(h.states, Slot(next))
		if next += (state.Bits + 63) / 64; next > int(Pipeline) {
			return nil, fmt.Errorf("the extensions declare more than the %d words of state that can be simulated", Pipeline-firstState)
		}
	}
	h.states = append(h.states, Slot(next))

	h.Slots[VType], h.Slots[VLenB] = h.topBit(), uint64(vlen/8)
	if set.FLEN() == 32 {
		for f := range Slot(32) {
			h.Slots[F0+f] = Box(0, 32)
		}
	}
	if bare {
		h.Slots[Privilege] = MachineMode
	}
	return h, nil
}

// Detach makes to a copy of the hart that has no State, and reuses its cache of decoded words.
func (h *Hart) Detach(to *Hart) {
	decoded := to.decoded
	if decoded == nil {
		decoded = new([1 << decodedBits]decodedWord)
	}
	*to = *h
	to.State, to.decoded = nil, decoded
}

// CanDetach reports whether such a copy is enough to translate code while the hart runs on, if Mem is pinned. What a
// bare hart may execute depends on its state, and where a hardware loop ends is found out as it runs.
func (h *Hart) CanDetach() bool {
	return !h.Bare && !h.Mem.HasMutableCode() && len(h.Set.Triggers) == 0
}

// StateSlot returns the first slot of an extension's state or flag. One wider than 64 bits goes on
// in the next slots, least significant first.
func (h *Hart) StateSlot(state *isa.State) Slot { return h.states[state.Index] }

// Word cuts a value to XLEN bits.
func (h *Hart) Word(value uint64) uint64 { return value & (h.topBit()<<1 - 1) }

func (h *Hart) topBit() uint64 { return 1 << (h.Set.XLEN - 1) }

// Vector returns the bytes of the vector registers from v[n] on.
func (h *Hart) Vector(n int) []byte { return h.V[n*h.VLEN/8 : 32*h.VLEN/8] }

// VType returns the present vtype, or the zero one and false if vill is set.
func (h *Hart) VType() (vtype isa.VType, valid bool) {
	if h.Slots[VType]&h.topBit() != 0 {
		return 0, false
	}
	return isa.VType(h.Slots[VType]), true
}

// NaturalAlignment returns what the address of an access of size bytes must be a multiple of, to be aligned.
func NaturalAlignment(size int) uint64 { return uint64(size & -size) }

// Box returns the register contents for a float of some width.
func Box(bits uint64, width int) uint64 { return bits | ^uint64(0)<<width }

// Context is a copy of the registers of a thread that is not running.
type Context struct {
	PC      uint64
	Slots   []uint64
	vectors []byte
}

// Save copies the registers into c, reusing its memory.
func (h *Hart) Save(c *Context) {
	c.PC, c.Slots = h.PC, append(c.Slots[:0], h.Slots[:h.states[len(h.states)-1]]...)
	c.vectors = append(c.vectors[:0], h.Vector(0)...)
}

// Restore makes a saved thread the running one.
func (h *Hart) Restore(c *Context) {
	h.PC = c.PC
	copy(h.Slots[:], c.Slots)
	copy(h.V[:], c.vectors)
}

// DropReservation makes the next store-conditional fail, as Linux does when other code has run since the load-reserved.
// Memory may have been written meanwhile, even if it holds the same value again.
func (h *Hart) DropReservation() {
	if e := h.Set.Extension("zalrsc"); e != nil {
		for _, state := range e.States {
			h.Slots[h.StateSlot(state)] = 0
		}
	}
}

// ClearStates zeroes the extensions' state in a context, as it is when a thread starts.
func (c *Context) ClearStates() { clear(c.Slots[firstState:]) }
