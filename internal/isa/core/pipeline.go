package core

import (
	"math"
	"math/bits"
	"slices"

	"rivet/internal/isa"
	"rivet/internal/isa/formula"
)

// fetchWord is the bytes that a core fetches at once.
const fetchWord = 4

// maxPending bounds the results that are on their way. Beyond it, the one that is nearest counts as done.
const maxPending = 8

// maxDrains bounds Attachment.Drains, well above the length of any pipeline.
const maxDrains = 64

// Pipeline is what the instructions so far mean for the next. It holds no time and no address, and what
// a core's rules cannot see stays zero, so a program meets few distinct values: it can be a key of a map.
// The zero value is a drained pipeline.
type Pipeline struct {
	pending  [maxPending]result // latest first; the unused ones are zero
	stores   uint8              // a bit for each recent cycle in which a store started
	draining uint8              // the cycles for which a custom instruction would still wait; see Attachment.Drains

	jumped     bool // fetch did not just run on from the last instruction
	redirected bool // and fetch had to start again
	ahead      bool // fetch has had a spare cycle, and no whole word has been used since
	shadowed   bool // the last instruction took several cycles
	firstWord  bool // the next instruction starts in the first word that was fetched since then
}

// result is a register that cannot yet be read by every instruction.
type result struct {
	register register
	left     uint16 // cycles until it can be read, plus Model.lead; never 0
	loaded   bool
}

// register numbers the registers of all files, and then the states.
type register uint16

const firstState = 1 << 10

// Site is an instruction in a program.
type Site struct {
	Instr  *isa.Instr // as it is encoded, compressed or not
	Values isa.Values
	PC     uint64
	// WordAt returns the code at an address, or 0 if there is none. Some cores lose cycles to what they
	// fetch in vain, up to four instructions after a branch or its target.
	WordAt func(pc uint64) uint64
}

func (s *Site) straddles() bool { return int(s.PC%fetchWord)+s.Instr.Length > fetchWord }

// Distance returns how far a branch or jump goes, or 0 if its operands do not say.
func (s *Site) Distance() int64 {
	for i, o := range s.Instr.Operands {
		if o.Kind == isa.PCRel {
			return s.Values[i]
		}
	}
	return 0
}

// Outcome is the way that an instruction went. It is zero for one that cannot jump.
type Outcome struct {
	Taken     bool // it jumped
	Predicted bool // fetch had guessed that this conditional branch would
}

// Reload says when a load is run again, and what it then loses.
type Reload struct {
	Stores int // so many came within the data cache's window
	Cycles int
}

// Step adds to stalls all that follows from the path through the code, for one instruction, and returns
// the pipeline after it. It depends on nothing but its arguments.
func (m *Model) Step(p Pipeline, site *Site, outcome Outcome, stalls *Stalls) (after Pipeline, reload Reload) {
	t := m.Timing(site.Instr)
	lose := func(cause Cause, cycles int) {
		stalls[cause] += int64(cycles)
		p.advance(cycles)
	}

	offset := int(site.PC % fetchWord)
	if site.straddles() {
		lose(Alignment, m.straddleCycles(&p))
	}
	words := (offset + site.Instr.Length + fetchWord - 1) / fetchWord
	if offset != 0 && !p.jumped {
		words-- // the instruction before brought the first
	}
	lose(WaitStates, words*m.FetchWait)

	waited := false
	if in, values := site.Instr.Uncompress(&site.Values); !in.IsVector() {
		s := in.Summary()
		cause, cycles := m.wait(&p, t, in, s, &values)
		lose(cause, cycles)
		waited = cycles > 0
		if p.draining > 0 && isAttached(in.Ext) {
			lose(Dependency, int(p.draining))
		}
		if s.Loads {
			reload = m.reload(&p, site)
		}
		if s.Stores {
			p.stores |= 1
		}
		m.start(&p, t, in, s, &values)
		stalls[WaitStates] += int64(s.Accesses * m.DataWait)
	}
	// The first cycle is the instruction's own, and no stall.
	stalls[t.Cause()] += int64(t.Cycles) - 1
	p.advance(t.Cycles)
	if m.drains > 0 && mayBeUndone(t.Class) {
		p.draining = m.drains
	}

	penalty := m.penalty(t, site, outcome, waited, p.shadowed)
	if t.Class == isa.BranchClass {
		lose(Branch, penalty)
	} else {
		lose(Jump, penalty)
	}
	// A stall gives fetch a spare cycle, and so does an instruction that needs no new word. The buffer before
	// decode holds three halfwords, so the lead is lost at the next long instruction, unless that jumps.
	p.ahead = p.ahead && !p.jumped || waited || words == 0
	p.ahead = p.ahead && (site.Instr.Length < fetchWord || outcome.Taken)
	p.jumped, p.redirected = outcome.Taken || penalty > 0, penalty > 0
	p.shadowed = t.Cycles > 1 || t.Varies != nil
	p.firstWord = p.redirected || p.firstWord && !p.jumped && offset+site.Instr.Length < fetchWord
	m.forgetUnseen(&p)
	return p, reload
}

// mayBeUndone reports whether what follows an instruction of a class may still be flushed after it has started.
func mayBeUndone(class isa.Class) bool {
	return isControl(class) || class == isa.LoadClass || class == isa.StoreClass || class == isa.AtomicClass
}

func (m *Model) reload(p *Pipeline, load *Site) Reload {
	r := Reload{bits.OnesCount8(p.stores >> 1 & (1<<m.DataCache.Window - 1)), m.DataCache.Replay}
	if r.Stores > 0 && load.straddles() {
		r.Cycles += m.straddleCycles(&Pipeline{jumped: true, redirected: true}) // it is fetched again too
	}
	return r
}

// forgetUnseen clears what no rule of the core can look at.
func (m *Model) forgetUnseen(p *Pipeline) {
	sees := func(variable int) bool { return m.seen>>variable&1 != 0 }
	p.ahead = p.ahead && sees(varAhead) && !p.redirected
	p.jumped = p.jumped && (sees(varJumped) || sees(varAhead) || m.FetchWait > 0)
	p.redirected = p.redirected && sees(varRedirected)
	p.shadowed = p.shadowed && sees(varShadowed)
	p.firstWord = p.firstWord && m.Prediction.Blind > 0
	p.stores &= 1<<(m.DataCache.Window+1) - 2
}

// Unseen reports whether the predictor is blind to the next instruction.
func (p *Pipeline) Unseen() bool { return p.firstWord }

func (p *Pipeline) advance(cycles int) {
	if cycles == 0 {
		return
	}
	p.stores <<= cycles
	p.draining -= uint8(min(cycles, int(p.draining)))
	for i := range p.pending {
		if r := &p.pending[i]; int(r.left) > cycles {
			r.left -= uint16(cycles)
		} else {
			*r = result{}
		}
	}
}

func (m *Model) straddleCycles(p *Pipeline) int {
	if m.straddle == nil {
		return 0
	}
	v := variables{varJumped: formula.Truth(p.jumped), varRedirected: formula.Truth(p.redirected), varAhead: formula.Truth(p.ahead)}
	return clamp(m.straddle.Eval(v[:]))
}

// registers calls visit for each register and state that an instruction reads, or writes, with the
// operand that names it or -1. It leaves out x0.
func registers(in *isa.Instr, s *isa.Summary, values *isa.Values, written bool, visit func(r register, operand int)) {
	named, fixed, states := s.Read, s.FixedRead, s.StatesRead
	if written {
		named, fixed, states = s.Written, s.FixedWritten, s.StatesWritten
	}
	inFile := func(file *isa.RegisterFile, number, operand int) {
		if file.Kind != isa.XReg || number != 0 {
			visit(register(file.Index*isa.MaxRegisters+number), operand)
		}
	}
	for ; named != 0; named &= named - 1 {
		i := bits.TrailingZeros8(named)
		for half := range in.Operands[i].Span() {
			inFile(in.Operands[i].File, int(values[i])+half, i)
		}
	}
	for _, r := range fixed {
		inFile(r.File, r.Number, -1)
	}
	for _, state := range states {
		visit(register(firstState+state.Index), -1)
	}
}

// wait returns how long an instruction waits for its operands, and why.
func (m *Model) wait(p *Pipeline, t *Timing, in *isa.Instr, s *isa.Summary, values *isa.Values) (cause Cause, cycles int) {
	if p.pending[0].left == 0 {
		return Dependency, 0
	}
	need := func(r register, at int) {
		for _, pending := range p.pending {
			if wait := int(pending.left) - m.lead - at; pending.left != 0 && pending.register == r && wait > cycles {
				if cause, cycles = Dependency, wait; pending.loaded {
					cause = LoadUse
				}
			}
		}
	}
	registers(in, s, values, false, func(r register, operand int) {
		if operand < 0 {
			need(r, 0)
		} else {
			need(r, int(t.Reads[operand]))
		}
	})
	if m.InterlockWrites && t.Class != isa.LoadClass {
		// Loads write in order among themselves.
		registers(in, s, values, true, func(r register, _ int) { need(r, 0) })
	}
	return cause, cycles
}

// start puts an instruction's results on their way.
func (m *Model) start(p *Pipeline, t *Timing, in *isa.Instr, s *isa.Summary, values *isa.Values) {
	registers(in, s, values, true, func(r register, operand int) {
		ready := t.Latency
		if operand >= 0 {
			ready = t.Ready(operand)
		}
		// What a unit keeps for itself does not go back through its interface.
		if isOwn := r >= register(isa.OwnReg)*isa.MaxRegisters; isOwn && m.Attachment.Interface != Plain && !s.Loads {
			ready = t.Cycles
		}
		var room [maxPending + 1]result
		list := slices.DeleteFunc(append(room[:0], p.pending[:]...), func(old result) bool { return old.left == 0 || old.register == r })
		if left := min(ready+m.lead, math.MaxUint16); left > 0 {
			at := slices.IndexFunc(list, func(old result) bool { return int(old.left) <= left })
			if at < 0 {
				at = len(list)
			}
			list = slices.Insert(list, at, result{r, uint16(left), s.Loads && ready > t.Cycles})
		}
		p.pending = [maxPending]result{}
		copy(p.pending[:], list)
	})
}

func (m *Model) penalty(t *Timing, site *Site, outcome Outcome, waited, shadowed bool) int {
	if t.penalty == nil || !outcome.Taken && t.Class != isa.BranchClass {
		return 0
	}
	v := outcome.variables(site.Distance() < 0)
	v[varWaited], v[varShadowed] = formula.Truth(waited), formula.Truth(shadowed)
	if t.penalty.Uses()&wrongPathVariables != 0 {
		m.followWrongPath(site, outcome, &v)
	}
	return clamp(t.penalty.Eval(v[:]))
}

// followWrongPath describes the instructions that fetch went on to, and execution did not.
func (m *Model) followWrongPath(site *Site, outcome Outcome, v *variables) {
	v[varOffset], v[varLength] = int64(site.PC%fetchWord), int64(site.Instr.Length)
	pc := site.PC + uint64(site.Instr.Length)
	if outcome.Predicted && !outcome.Taken {
		pc = site.PC + uint64(site.Distance())
	}
	var p Pipeline
	for n := 1; n <= lookAhead; n++ {
		word := site.WordAt(pc)
		length := max(isa.Size(uint16(word)), 2)
		v[varOffset+n], v[varLength+n] = int64(pc%fetchWord), int64(length)
		pc += uint64(length)
		fetched, operands := m.Set.Decode(word)
		if fetched == nil || fetched.IsVector() {
			continue
		}
		in, values := fetched.Uncompress(&operands)
		t := m.Timing(fetched)
		_, cycles := m.wait(&p, t, in, in.Summary(), &values)
		v[varWaits+n] = int64(cycles)
		p.advance(cycles)
		m.start(&p, t, in, in.Summary(), &values)
		p.advance(t.Cycles)
	}
}
