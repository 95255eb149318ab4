package amd64

import (
	"encoding/binary"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64/native"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// The layout of the arena's data.
const (
	savedRegs   = native.CodeSize // a word for each Reg
	savedSite   = savedRegs + 8*int32(host.NumRegs)
	savedStack  = savedSite + 8
	savedFrame  = savedStack + 8
	entryTarget = savedFrame + 8
	// The values of MXCSR: Go's, the guest's with no flags raised, and the latest.
	goControl     = entryTarget + 8
	guestControl  = goControl + 8
	latestControl = guestControl + 8
	// flagTable turns the flags of MXCSR into those of fflags.
	flagTable = latestControl + 8

	spillSlots   = native.CodeSize + 4096
	spillSize    = 32
	constantPool = spillSlots + spillSize*int32(specialise.NumVars)
	// jumpTable maps guest addresses to code, in pairs of words. An address may be
	// at its own index or at that index xor secondWay.
	jumpTable   = constantPool + 4<<20
	jumpEntries = 1 << 17
	secondWay   = 1
	counters    = jumpTable + 16*jumpEntries
	stackBottom = counters + 16<<20
	stackTop    = native.ArenaSize
)

// routines holds the addresses of the code that all translations share.
type routines struct {
	host.Routines
	enter, secondLookup, unmatched, end int32
}

func (c *machine) Routines() host.Routines { return c.routines.Routines }

func (c *machine) installRoutines() {
	a := &Assembler{Origin: native.FaultRoutine}
	r := &c.routines

	r.Exit = a.Here()
	for reg := range host.NumRegs {
		if at := At(saved(reg)); reg.IsVector() {
			a.Vex(FStore.Scalar(8), reg, 0, at)
		} else {
			a.Op(Store, 8, reg, at)
		}
	}
	a.Pop(RAX)
	a.Op(Store, 8, RAX, At(savedSite))
	a.Op(Store, 8, RSP, At(saved(RSP)))
	a.Vex(Control, 3, 0, At(latestControl))
	a.Vex(Control, 2, 0, At(goControl))
	a.Copy(8, RSP, At(savedStack))
	a.Copy(8, RBP, At(savedFrame))
	a.ZeroUpper()
	a.Return()

	r.Leave = a.Here()
	a.Call(r.Exit)
	r.LeaveSite = a.Here()

	r.secondLookup = a.Here()
	a.ArithImm(Xor, 4, R(RCX), 2*secondWay)
	probeTable(a, r.Leave)
	r.Lookup = a.Here()
	emitLookup(a, r)

	r.enter = a.Here()
	a.Op(Store, 8, RSP, At(savedStack))
	a.Op(Store, 8, RBP, At(savedFrame))
	a.Vex(Control, 3, 0, At(goControl))
	a.Vex(Control, 2, 0, At(guestControl))
	for reg := range host.NumRegs {
		if reg.IsVector() {
			a.Vex(FLoad.Scalar(8), reg, 0, At(saved(reg)))
		} else {
			a.Copy(8, reg, At(saved(reg)))
		}
	}
	a.JumpTo(At(entryTarget))
	// A return with no call to match lands here, and leaves the same address behind for the next.
	r.unmatched = a.Here()
	a.Call(r.Lookup)
	a.Jump(Always, r.unmatched)

	a.Align(64)
	r.end = a.Here()
	copy(c.arena.Bytes[a.Origin:], a.Code)
	for flags := range uint32(64) {
		c.arena.Bytes[flagTable+int32(flags)] = byte(guestFlags(flags))
	}
}

// hashedPair is the entry that hashTarget has found.
var hashedPair = Indexed(RDX, RCX, 3, 0)

// hashTarget finds the entry for the address in RAX, in a table of so many pairs of words.
func hashTarget(a *Assembler, table, pairs int32) {
	a.Copy(4, RCX, R(RAX))
	a.ArithImm(And, 4, R(RCX), 2*(pairs-1))
	a.Op(Lea, 8, RDX, At(table))
}

func emitLookup(a *Assembler, r *routines) {
	hashTarget(a, jumpTable, jumpEntries)
	probeTable(a, r.secondLookup)
}

func probeTable(a *Assembler, miss int32) {
	a.Arith(Cmp, 8, RAX, hashedPair)
	a.Jump(NotEqual, miss)
	a.JumpTo(hashedPair.Plus(8))
}

func (c *machine) Lookup() { emitLookup(&c.Assembler, &c.routines) }

func (c *machine) Remember(pc uint64, code int32) {
	table := c.arena.Words(jumpTable, 2*jumpEntries)
	own := pc / 2 % jumpEntries
	if other := own ^ secondWay; table[2*own] != pc && table[2*own] != 0 {
		if table[2*other] == 0 || table[2*other] == pc {
			own = other
		} else {
			table[2*other], table[2*other+1] = table[2*own], table[2*own+1]
		}
	}
	table[2*own], table[2*own+1] = pc, c.arena.Address(code)
}

func (c *machine) clearJumpTable() {
	c.arena.Clear(jumpTable, counters)
	// An empty entry looks like one for address 0.
	for _, index := range []int32{0, secondWay} {
		c.setWord(jumpTable+16*index+8, c.arena.Address(c.routines.Leave))
	}
}

func (c *machine) word(at int32) uint64 { return binary.LittleEndian.Uint64(c.arena.Bytes[at:]) }

func (c *machine) setWord(at int32, value uint64) {
	binary.LittleEndian.PutUint64(c.arena.Bytes[at:], value)
}

// guestFlags turns invalid, zero divide, overflow, underflow and precision into their bits in fflags.
func guestFlags(control uint32) uint64 {
	return uint64(control&1<<4 | control&4<<1 | control&8>>1 | control&16>>3 | control&32>>5)
}

// hostRounding numbers the first four of RISC-V's rounding modes as the host does.
var hostRounding = [...]uint8{0, 3, 1, 2}

func saved(r Reg) int32 { return savedRegs + 8*int32(r) }

func (c *machine) Run(code int32, fuel int64) (site int32, left int64) {
	for reg, v := range registers.Convention[:XMM0] {
		if v != specialise.None {
			c.setWord(saved(Reg(reg)), c.hart.Slots[v])
		}
	}
	return c.Resume(code, fuel)
}

// The stack of calls outlives an exit, so that the returns which follow are still predicted. It only
// ever serves as a guess. Calls that never return would fill it, so it is emptied at this depth.
const deepestStack = 4 << 20

func (c *machine) emptyStack() {
	const first = stackTop - 64
	c.setWord(first, c.arena.Address(c.routines.unmatched))
	c.setWord(saved(RSP), c.arena.Address(first))
}

func (c *machine) Resume(code int32, fuel int64) (site int32, left int64) {
	const allMasked, roundingShift = 0x1f80, 13
	h := c.hart
	if c.Saved(RSP) < c.arena.Address(stackTop-deepestStack) {
		c.emptyStack()
	}
	c.setWord(saved(stateReg), mem.AddressOf(&h.Slots[0])+stateBias)
	c.setWord(saved(memoryReg), uint64(h.Mem.Base()))
	c.setWord(saved(fuelReg), uint64(fuel))
	c.setWord(entryTarget, c.arena.Address(code))
	c.setWord(guestControl, allMasked|uint64(hostRounding[h.Slots[hart.FRM]])<<roundingShift)
	h.Slots[hart.X0] = h.Mem.Size()
	c.arena.Run(c.routines.enter)
	h.Slots[hart.X0] = 0
	h.Slots[hart.FFlags] |= guestFlags(uint32(c.word(latestControl)))
	return int32(c.word(savedSite) - c.arena.Address(0)), int64(c.Saved(fuelReg))
}

func (c *machine) Saved(r Reg) uint64 { return c.word(saved(r)) }

func (c *machine) Redirect(l Link, target int32) {
	binary.LittleEndian.PutUint32(c.arena.Bytes[l-4:], uint32(target-int32(l)))
}

func (c *machine) Counter(n int32) uint64 { return c.word(counters + 8*n) }

func (c *machine) IsFull(countersInUse int) bool {
	const mostConstants, mostCounters = int(jumpTable-constantPool) / spillSize, int(stackBottom-counters) / 8
	return c.codeEnd > native.CodeSize/2 || len(c.constants) > mostConstants/2 || countersInUse > mostCounters/2
}

func (c *machine) Reset(countersInUse int) {
	clear(c.arena.Words(counters, countersInUse+1))
	if c.codeEnd != c.routines.end {
		c.clearJumpTable()
	}
	c.emptyStack()
	c.codeEnd, c.constants = c.routines.end, map[[4]int64]int32{}
}

func (c *machine) Close() error { return c.arena.Close() }
