package amd64

import (
	"encoding/binary"
	"sync/atomic"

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
	poolSize     = 4 << 20 // for each area
	// jumpTable maps guest addresses to code, in pairs of words. An address may be
	// at its own index or at that index xor secondWay.
	jumpTable   = constantPool + poolSize*int32(host.NumAreas)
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

// runner is a host.Machine.
type runner struct {
	hart     *hart.Hart
	arena    *native.Arena
	routines routines
	emitters [host.NumAreas]*machine
	// full says that an area has no room for another region, and used that there is any code.
	full, used bool
}

// Available reports whether this host can run generated code.
func Available() bool { return native.Available() && mem.Guarded() }

// New returns the machine for a hart. The caller must Close it.
func New(h *hart.Hart) (host.Machine, error) {
	if !Available() {
		return nil, native.ErrUnavailable
	}
	arena, err := native.New()
	if err != nil {
		return nil, err
	}
	m := &runner{hart: h, arena: arena}
	for a := range m.emitters {
		m.emitters[a] = &machine{hart: h, arena: arena, routines: &m.routines, pool: constantPool + int32(a)*poolSize}
	}
	m.installRoutines()
	m.Reset(0)
	return m, nil
}

func (m *runner) Registers() *host.Registers { return &registers }

func (m *runner) Emitter(a host.Area) host.Emitter { return m.emitters[a] }

// mainCode is where the hot area ends. An area is full while it still has far more room than a region needs.
const mainCode = native.CodeSize / 4

var mostCode = [host.NumAreas]int32{host.HotArea: mainCode / 2, host.MainArea: native.CodeSize - mainCode}

// Load copies code on the processor that will run it. If another did, this one would need a serialising instruction.
func (m *runner) Load(code host.Code) host.Area {
	copy(m.arena.Bytes[code.Address:], code.Bytes)
	area := host.MainArea
	if code.Address < mainCode {
		area = host.HotArea
	}
	e := m.emitters[area]
	m.used, m.full = true, m.full || e.codeEnd > mostCode[area] || len(e.constants) > poolSize/spillSize/2
	return area
}

func (m *runner) Routines() host.Routines { return m.routines.Routines }

func (m *runner) installRoutines() {
	a := &Assembler{Origin: native.FaultRoutine}
	r := &m.routines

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
	copy(m.arena.Bytes[a.Origin:], a.Code)
	for flags := range uint32(64) {
		m.arena.Bytes[flagTable+int32(flags)] = byte(guestFlags(flags))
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

func (c *machine) Lookup() { emitLookup(&c.Assembler, c.routines) }

func (m *runner) Remember(pc uint64, code int32) {
	table := m.arena.Words(jumpTable, 2*jumpEntries)
	own := pc / 2 % jumpEntries
	// A fresh page that is read first faults twice, and the second time interrupts the other processors.
	atomic.AddUint64(&table[2*own], 0)
	if other := own ^ secondWay; table[2*own] != pc && table[2*own] != 0 {
		if table[2*other] == 0 || table[2*other] == pc {
			own = other
		} else {
			table[2*other], table[2*other+1] = table[2*own], table[2*own+1]
		}
	}
	table[2*own], table[2*own+1] = pc, m.arena.Address(code)
}

func (m *runner) word(at int32) uint64 { return binary.LittleEndian.Uint64(m.arena.Bytes[at:]) }

func (m *runner) setWord(at int32, value uint64) {
	binary.LittleEndian.PutUint64(m.arena.Bytes[at:], value)
}

// guestFlags turns invalid, zero divide, overflow, underflow and precision into their bits in fflags.
func guestFlags(control uint32) uint64 {
	return uint64(control&1<<4 | control&4<<1 | control&8>>1 | control&16>>3 | control&32>>5)
}

// hostRounding numbers the first four of RISC-V's rounding modes as the host does.
var hostRounding = [...]uint8{0, 3, 1, 2}

func saved(r Reg) int32 { return savedRegs + 8*int32(r) }

func (m *runner) Run(code int32, fuel int64) (site int32, left int64) {
	for reg, v := range registers.Convention[:XMM0] {
		if v != specialise.None {
			m.setWord(saved(Reg(reg)), m.hart.Slots[v])
		}
	}
	return m.Resume(code, fuel)
}

// The stack of calls outlives an exit, so that the returns which follow are still predicted. It only
// ever serves as a guess. Calls that never return would fill it, so it is emptied at this depth.
const deepestStack = 4 << 20

func (m *runner) emptyStack() {
	const first = stackTop - 64
	m.setWord(first, m.arena.Address(m.routines.unmatched))
	m.setWord(saved(RSP), m.arena.Address(first))
}

func (m *runner) Resume(code int32, fuel int64) (site int32, left int64) {
	const allMasked, roundingShift = 0x1f80, 13
	h := m.hart
	if m.Saved(RSP) < m.arena.Address(stackTop-deepestStack) {
		m.emptyStack()
	}
	m.setWord(saved(stateReg), mem.AddressOf(&h.Slots[0])+stateBias)
	m.setWord(saved(memoryReg), uint64(h.Mem.Base()))
	m.setWord(saved(fuelReg), uint64(fuel))
	m.setWord(entryTarget, m.arena.Address(code))
	m.setWord(guestControl, allMasked|uint64(hostRounding[h.Slots[hart.FRM]])<<roundingShift)
	h.Slots[hart.X0] = h.Mem.Size()
	m.arena.Run(m.routines.enter)
	h.Slots[hart.X0] = 0
	h.Slots[hart.FFlags] |= guestFlags(uint32(m.word(latestControl)))
	return int32(m.word(savedSite) - m.arena.Address(0)), int64(m.Saved(fuelReg))
}

func (m *runner) Saved(r Reg) uint64 { return m.word(saved(r)) }

func (m *runner) Redirect(l Link, target int32) {
	binary.LittleEndian.PutUint32(m.arena.Bytes[l-4:], uint32(target-int32(l)))
}

func (m *runner) Counter(n int32) uint64 {
	return atomic.LoadUint64(&m.arena.Words(counters+8*n, 1)[0])
}

func (m *runner) IsFull(countersInUse int) bool {
	const mostCounters = int(stackBottom-counters) / 8
	return m.full || countersInUse > mostCounters/2
}

func (m *runner) Reset(countersInUse int) {
	clear(m.arena.Words(counters, countersInUse+1))
	if m.used {
		m.arena.Clear(jumpTable, counters)
	}
	// An empty entry looks like one for address 0.
	for _, index := range []int32{0, secondWay} {
		m.setWord(jumpTable+16*index+8, m.arena.Address(m.routines.Leave))
	}
	m.emptyStack()
	for a, start := range [...]int32{host.HotArea: m.routines.end, host.MainArea: mainCode} {
		m.emitters[a].codeEnd, m.emitters[a].constants = start, map[[4]int64]int32{}
	}
	m.full, m.used = false, false
}

func (m *runner) Close() error { return m.arena.Close() }
