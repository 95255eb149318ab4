package jit

import (
	"encoding/binary"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/native"
	"rivet/internal/sim/specialise"
)

// The registers that generated code never allocates, besides the stack pointer.
const (
	// stateReg points into the hart's slots, so that all integer registers are a byte's reach away.
	stateReg  = amd64.RBP
	stateBias = 128
	memoryReg = amd64.R14
	// fuelReg is the hart's fuel less fuelMargin, but for what state.pending has yet to take.
	fuelReg = amd64.R15
)

// Fuel is checked on every cycle, and after at most uncheckedRun instructions
// and one more block. The interpreter uses up the margin that this needs.
const (
	uncheckedRun = 160
	fuelMargin   = uncheckedRun + specialise.LongestBlock
	// longestRun bounds the fuel of one entry, and so the depth of the stack of calls.
	longestRun = 1 << 22
)

// The layout of the arena's data.
const (
	savedRegs   = native.CodeSize // a word for each amd64.Reg
	savedSite   = savedRegs + 8*int32(amd64.NumRegs)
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
	// exit saves all registers and returns to Go. It is called, and the return address tells Go why.
	exit  int32
	enter int32
	// lookup goes to the guest address in RAX, with registers as the convention has them.
	lookup, secondLookup int32
	// leave returns to Go instead.
	leave int32
	end   int32
}

// limit is where generated code finds the size of the guest's address space: in
// the slot of x0, which it never reads, for the sake of a short displacement.
func limit() amd64.Operand { return slotAt(0) }

func slotAt(offset int32) amd64.Operand { return amd64.Mem(stateReg, offset-stateBias) }

func (e *Engine) installRoutines() {
	a := &amd64.Assembler{Origin: native.FaultRoutine}
	r := &e.routines

	r.exit = a.Here()
	for reg := range amd64.NumRegs {
		if at := amd64.At(savedRegs + 8*int32(reg)); reg.IsVector() {
			a.Vex(amd64.FStore.Scalar(8), reg, 0, at)
		} else {
			a.Op(amd64.Store, 8, reg, at)
		}
	}
	a.Pop(amd64.RAX)
	a.Op(amd64.Store, 8, amd64.RAX, amd64.At(savedSite))
	a.Vex(amd64.Control, 3, 0, amd64.At(latestControl))
	a.Vex(amd64.Control, 2, 0, amd64.At(goControl))
	a.Move(8, amd64.RSP, amd64.At(savedStack))
	a.Move(8, amd64.RBP, amd64.At(savedFrame))
	a.ZeroUpper()
	a.Ret()

	r.leave = a.Here()
	a.Call(r.exit)
	e.leaveSite = a.Here()

	r.secondLookup = a.Here()
	a.ArithImm(amd64.Xor, 4, amd64.R(amd64.RCX), 2*secondWay)
	probeTable(a, r.leave)
	r.lookup = a.Here()
	emitLookup(a, r)

	r.enter = a.Here()
	a.Op(amd64.Store, 8, amd64.RSP, amd64.At(savedStack))
	a.Op(amd64.Store, 8, amd64.RBP, amd64.At(savedFrame))
	a.Vex(amd64.Control, 3, 0, amd64.At(goControl))
	a.Vex(amd64.Control, 2, 0, amd64.At(guestControl))
	a.Op(amd64.Lea, 8, amd64.RSP, amd64.At(stackTop-64))
	a.MoveImm(stateReg, int64(mem.AddressOf(&e.hart.Slots[0])+stateBias))
	a.MoveImm(memoryReg, int64(e.hart.Mem.Base()))
	a.Move(8, fuelReg, amd64.At(savedRegs+8*int32(fuelReg)))
	for reg, v := range convention.holder {
		if v != specialise.None {
			a.Move(8, amd64.Reg(reg), slotAt(8*int32(v)))
		}
	}
	a.CallTo(amd64.At(entryTarget))
	// A return with no call to match lands here, and leaves the same address behind for the next.
	unmatched := a.Here()
	a.Call(r.lookup)
	a.Jump(amd64.Always, unmatched)

	a.Align(64)
	r.end = a.Here()
	copy(e.arena.Bytes[a.Origin:], a.Code)
	for flags := range uint32(64) {
		e.arena.Bytes[flagTable+int32(flags)] = byte(guestFlags(flags))
	}
}

func emitLookup(a *amd64.Assembler, r *routines) {
	a.Move(4, amd64.RCX, amd64.R(amd64.RAX))
	a.ArithImm(amd64.And, 4, amd64.R(amd64.RCX), 2*(jumpEntries-1))
	a.Op(amd64.Lea, 8, amd64.RDX, amd64.At(jumpTable))
	probeTable(a, r.secondLookup)
}

func probeTable(a *amd64.Assembler, miss int32) {
	entry := amd64.Indexed(amd64.RDX, amd64.RCX, 3, 0)
	a.Arith(amd64.Cmp, 8, amd64.RAX, entry)
	a.Jump(amd64.NotEqual, miss)
	a.JumpTo(entry.Plus(8))
}

// remember lets indirect jumps to pc go to code.
func (e *Engine) remember(pc uint64, code int32) {
	table := e.arena.Words(jumpTable, 2*jumpEntries)
	own := pc / 2 % jumpEntries
	if other := own ^ secondWay; table[2*own] != pc && table[2*own] != 0 {
		if table[2*other] == 0 || table[2*other] == pc {
			own = other
		} else {
			table[2*other], table[2*other+1] = table[2*own], table[2*own+1]
		}
	}
	table[2*own], table[2*own+1] = pc, e.arena.Address(code)
}

func (e *Engine) clearJumpTable() {
	e.arena.Clear(jumpTable, counters)
	// An empty entry looks like one for address 0.
	for _, index := range []int32{0, secondWay} {
		e.setWord(jumpTable+16*index+8, e.arena.Address(e.routines.leave))
	}
}

func (e *Engine) word(at int32) uint64 { return binary.LittleEndian.Uint64(e.arena.Bytes[at:]) }

func (e *Engine) setWord(at int32, value uint64) {
	binary.LittleEndian.PutUint64(e.arena.Bytes[at:], value)
}

// guestFlags turns invalid, zero divide, overflow, underflow and precision into their bits in fflags.
func guestFlags(control uint32) uint64 {
	return uint64(control&1<<4 | control&4<<1 | control&8>>1 | control&16>>3 | control&32>>5)
}

// hostRounding numbers the first four of RISC-V's rounding modes as the host does.
var hostRounding = [...]uint8{0, 3, 1, 2}

// run enters generated code, and returns the address of the call or fault that left it.
func (e *Engine) run(code int32) (site int32) {
	const allMasked, roundingShift = 0x1f80, 13
	h := e.hart
	fuel := min(h.Fuel-fuelMargin, longestRun)
	e.setWord(savedRegs+8*int32(fuelReg), uint64(fuel))
	e.setWord(entryTarget, e.arena.Address(code))
	e.setWord(guestControl, allMasked|uint64(hostRounding[h.Slots[hart.FRM]])<<roundingShift)
	h.Slots[hart.X0] = h.Mem.Size()
	e.arena.Run(e.routines.enter)
	h.Slots[hart.X0] = 0
	h.Fuel -= fuel - int64(e.saved(fuelReg))
	h.Slots[hart.FFlags] |= guestFlags(uint32(e.word(latestControl)))
	return int32(e.word(savedSite) - e.arena.Address(0))
}

func (e *Engine) saved(r amd64.Reg) uint64 { return e.word(savedRegs + 8*int32(r)) }
