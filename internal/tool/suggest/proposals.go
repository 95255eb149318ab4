package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// The room in an instruction of 32 bits, beside its opcode and funct3.
const (
	operandBits   = 22
	registerBits  = 5
	leastReach    = 8  // bits of a branch's distance, which give 256 bytes each way
	maxImmediates = 3  // two numbers and a mode
	usualBits     = 12 // of an immediate or a distance, if there is room
)

// group is the sites of one shape.
type group struct {
	*shape
	sites   []*site
	adopted []*site // those of smaller shapes
	saving  float64 // at most
}

func (s *search) group(sh *shape, at *site) {
	key := sh.key()
	g := s.groups[key]
	if g == nil {
		g = &group{shape: sh}
		s.groups[key] = g
	}
	g.sites, g.saving = append(g.sites, at), g.saving+s.mostSaved(at)
}

// mostSaved is what a site saves with the quickest instruction that the core can have.
func (s *search) mostSaved(at *site) float64 {
	return at.block.times * (at.replaces - at.share*s.leastCycles)
}

// immediate is the range of a constant operand.
type immediate struct {
	bits   int // counting those that align makes zero
	signed bool
	align  int // the logarithm of the alignment
}

func (m immediate) holds(value int64) bool {
	inRange := value == ir.SignExtend(value, m.bits)
	if !m.signed {
		inRange = value>>m.bits == 0
	}
	return inRange && value&(1<<m.align-1) == 0
}

// binding says what fills a hole: an immediate, or if that is none a fixed value.
type binding struct {
	immediate int
	value     int64
}

// tie makes one register both an input and a result. Its input is none if there is no such register.
type tie struct{ input, result int }

// proposal is an instruction that might be worth adding.
type proposal struct {
	*shape
	bindings   []binding
	immediates []immediate
	tie        tie
	// immediateBits is how many bits of immediates the core's interface passes on.
	immediateBits int
	sites         []*site // those that it can serve
	ownSites      int     // how many of them have its very shape; the rest are other spellings

	meaning    string // the same for proposals that do the same
	claimed    string // see claim
	mostSaving float64
	price      *price // nil until it is asked for
	// refused says that it is out of the race: it has no price, or it exists already.
	refused  bool
	existing *isa.Instr // the standard or bundled instruction that does the same
	loan     *loan      // that instruction, if the file is to have it
	ready    *readyMade // its text, if it has no shape
	name     string
}

// repeats reports whether one file has no use for both proposals. Reports could not tell apart two forms of one mnemonic.
func (p *proposal) repeats(other *proposal) bool {
	return p.meaning == other.meaning || p.loan != nil && other.loan != nil && p.loan.instr.Mnemonic == other.loan.instr.Mnemonic
}

func (p *proposal) serves(constants []int64) bool {
	var values [maxImmediates]*int64
	for i, b := range p.bindings {
		switch value := constants[i]; {
		case b.immediate == none:
			if value != b.value {
				return false
			}
		case !p.immediates[b.immediate].holds(value), values[b.immediate] != nil && *values[b.immediate] != value:
			return false
		default:
			values[b.immediate] = &constants[i]
		}
	}
	return true
}

// room returns the bits that are left for immediates and, beyond the least, for a branch's distance.
func (p *proposal) room() int {
	registers := p.registers + len(p.results)
	if p.tie.input != none {
		registers--
	}
	room := operandBits - registerBits*registers
	if p.find(ir.OpBr) != none {
		room -= leastReach
	}
	room = min(room, p.immediateBits)
	for _, m := range p.immediates {
		room -= m.bits - m.align
	}
	return room
}

// searchedGroups and keptProposals bound the work on what can hardly be among the best.
const (
	searchedGroups = 2000
	keptProposals  = 1500
)

// propose turns the groups into proposals, and returns them among some others, the most promising first.
func (s *search) propose(all ...*proposal) []*proposal {
	keys := slices.SortedFunc(maps.Keys(s.groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.groups[b].saving, s.groups[a].saving), cmp.Compare(a, b))
	})
	var groups []*group
	for _, key := range keys[:min(len(keys), searchedGroups)] {
		g := s.groups[key]
		groups, g.adopted = append(groups, g), s.adopt(g)
	}
	byMeaning := map[string]*proposal{}
	for _, g := range append(groups, s.pairUp(groups)...) {
		inGroup := map[string]bool{}
		for _, p := range g.proposals(s) {
			p.meaning = p.fingerprint()
			meaning := p.meaning
			if first := byMeaning[meaning]; first == nil {
				all, byMeaning[meaning] = append(all, p), p
			} else if !inGroup[meaning] {
				// The compiler finds an instruction however it is spelt, so spellings count together.
				first.absorb(p)
			}
			inGroup[meaning] = true
		}
	}
	all = slices.DeleteFunc(all, func(p *proposal) bool { return !s.servesAll(p) })
	for _, p := range all {
		p.mostSaving = s.bound(p.sites)
	}
	slices.SortStableFunc(all, func(a, b *proposal) int { return cmp.Compare(b.mostSaving, a.mostSaving) })
	return all[:min(len(all), keptProposals)]
}

// bound returns the most that some sites can save. Of those that end at one node, only one can be served.
func (s *search) bound(sites []*site) (sum float64) {
	most := make(map[*node]float64, len(sites))
	for _, at := range sites {
		if more := s.mostSaved(at) - most[at.root]; more > 0 {
			sum, most[at.root] = sum+more, most[at.root]+more
		}
	}
	return sum
}

func (s *search) servesAll(p *proposal) bool {
	for program := range s.programs {
		if !slices.ContainsFunc(p.sites, func(at *site) bool { return at.block.program == program }) {
			return false
		}
	}
	return true
}

// setting is the constants of some sites of a group.
type setting struct {
	constants []int64
	saving    float64
}

// settings returns those of some sites that save most, in that order.
func (s *search) settings(sites []*site) (settings []setting) {
	const most = 64
	index := map[string]int{}
	for _, at := range sites {
		key := fmt.Sprint(at.constants)
		if _, seen := index[key]; !seen {
			index[key], settings = len(settings), append(settings, setting{constants: at.constants})
		}
		settings[index[key]].saving += s.mostSaved(at)
	}
	slices.SortStableFunc(settings, func(a, b setting) int { return cmp.Compare(b.saving, a.saving) })
	return settings[:min(len(settings), most)]
}

// proposals decides which of a shape's constants are fixed, and which are immediates. It starts from each
// of the settings that save most, and takes in the others for as long as the encoding has room.
func (g *group) proposals(s *search) (found []*proposal) {
	const seeds = 3
	sites := slices.Concat(g.sites, g.adopted)
	own, settings := s.settings(g.sites), s.settings(sites)
	ties := g.ties()
	if s.core.Attachment.Interface != core.Plain { // it passes no operand from rd
		ties = []tie{{input: none}}
	}
	for _, t := range ties {
		for _, seed := range own[:min(len(own), seeds)] {
			taken := [][]int64{seed.constants}
			p := g.fit(taken, t, s.immediateBits)
			for _, next := range settings {
				if p == nil || p.serves(next.constants) {
					continue
				}
				wider := g.fit(append(taken, next.constants), t, s.immediateBits)
				if wider == nil {
					continue
				}
				// A new immediate may cost a shifter or a multiplier, so the narrower proposal stays in the race.
				if len(wider.immediates) > len(p.immediates) {
					found = append(found, p)
				}
				p, taken = wider, append(taken, next.constants)
			}
			if p != nil {
				found = append(found, p)
			}
		}
	}
	// With its mode fixed, a proposal is another group's.
	found = slices.DeleteFunc(found, func(p *proposal) bool { return p.mode() != nil && p.bindings[len(p.bindings)-1].immediate == none })
	for _, p := range found {
		p.widen()
		p.sites = slices.DeleteFunc(slices.Clone(sites), func(at *site) bool { return !p.serves(at.constants) })
		p.ownSites = len(p.sites)
	}
	return found
}

// ties returns the ways to give a shape its registers: all apart, or with the input that most often
// dies there taking a result.
func (g *group) ties() []tie {
	if g.lanes.sum > 0 {
		return []tie{{g.lanes.sum - 1, 0}}
	}
	if stepped := g.steppedPointer(); stepped.input != none {
		return []tie{stepped}
	}
	ties := []tie{{input: none}}
	if len(g.results) == 0 || g.registers+len(g.results) < 3 {
		return ties
	}
	var votes [maxRegisters]float64
	for _, at := range g.sites {
		for i := range votes {
			votes[i] += at.block.times * float64(at.dying>>i&1)
		}
	}
	// An accumulator comes last, and wins a draw.
	best := g.registers - 1
	for i := best; i >= 0; i-- {
		if votes[i] > votes[best] {
			best = i
		}
	}
	return append(ties, tie{best, 0})
}

// steppedPointer returns the tie of a register that has a constant added to it beside the instruction's other work.
func (s *shape) steppedPointer() tie {
	if len(s.results) < 2 && s.effect == none {
		return tie{input: none}
	}
	for i := len(s.results) - 1; i >= 0; i-- {
		if t := s.terms[s.results[i]]; t.op == ir.OpAdd && s.terms[t.args[0]].op == register && s.terms[t.args[1]].op == hole {
			return tie{s.terms[t.args[0]].index, i}
		}
	}
	return tie{input: none}
}

// fit returns the proposal with the narrowest immediates that serve some settings, or nil if they take too many bits.
func (g *group) fit(settings [][]int64, t tie, immediateBits int) *proposal {
	p := &proposal{shape: g.shape, tie: t, immediateBits: immediateBits}
	column := func(hole int) (values []int64) {
		for _, constants := range settings {
			values = append(values, constants[hole])
		}
		return values
	}
	for i := range g.holes {
		values := column(i)
		b := binding{none, values[0]}
		if slices.Min(values) != slices.Max(values) {
			b = binding{immediate: len(p.immediates)}
			for earlier := range i {
				if slices.Equal(column(earlier), values) && g.roleOf(i) != modeRole {
					b = p.bindings[earlier]
				}
			}
			if b.immediate == len(p.immediates) {
				p.immediates = append(p.immediates, rangeOf(values))
			}
		}
		p.bindings = append(p.bindings, b)
	}
	if len(p.immediates) > g.mostImmediates() || p.room() < 0 {
		return nil
	}
	return p
}

func (s *shape) mostImmediates() int {
	if s.mode() != nil {
		return maxImmediates
	}
	return maxImmediates - 1
}

func rangeOf(values []int64) immediate {
	const widestAccess = 3
	m := immediate{signed: slices.Min(values) < 0, align: widestAccess}
	for _, value := range values {
		length := bits.Len64(uint64(value ^ value>>63))
		if m.signed {
			length++
		}
		m.bits, m.align = max(m.bits, length), min(m.align, bits.TrailingZeros64(uint64(value)))
	}
	m.bits = max(m.bits, m.align+1)
	return m
}

// role says what a hole is for.
type role string

const (
	offsetRole role = "offset"
	stepRole   role = "step"
	shiftRole  role = "shamt"
	modeRole   role = "mode"
	plainRole  role = "imm"
)

func (s *shape) roleOf(hole int) role {
	number := s.holes[hole]
	user := s.user(number)
	stepped := s.steppedPointer()
	switch {
	case user == s.mode() && user.args[0] == number:
		return modeRole
	case s.address() != none && user == &s.terms[s.address()]:
		return offsetRole
	case stepped.input != none && user == &s.terms[s.results[stepped.result]]:
		return stepRole
	case (user.op.IsShiftOrRotation() || user.op == ir.OpFshl) && user.args[len(user.args)-1] == number:
		return shiftRole
	}
	return plainRole
}

// widen spends the spare bits of the encoding on what costs hardly any gates, so that the instruction
// also serves code that the profile has not shown.
func (p *proposal) widen() {
	for i, b := range p.bindings {
		// A fixed offset or step belongs to one structure of one program.
		m := rangeOf([]int64{b.value})
		isPlace := p.roleOf(i) == offsetRole && b.value != 0 || p.roleOf(i) == stepRole && p.find(ir.OpBr) == none
		if b.immediate == none && isPlace && len(p.immediates) < p.mostImmediates() && m.bits-m.align <= p.room() {
			p.bindings[i], p.immediates = binding{immediate: len(p.immediates)}, append(p.immediates, m)
		}
	}
	usual := usualBits
	if p.find(ir.OpBr) != none {
		usual = 8 // a character; the distance needs the rest
	}
	for i, b := range p.bindings {
		if b.immediate == none {
			continue
		}
		m, r := &p.immediates[b.immediate], p.roleOf(i)
		if r == modeRole {
			continue
		}
		if r == shiftRole {
			for m.align > 0 && m.align < widestAlignment && p.room() > 0 {
				m.align--
			}
			continue
		}
		if r == stepRole && !m.signed && p.room() > 0 {
			m.signed, m.bits = true, m.bits+1
		}
		for m.align > 0 && p.room() > 0 {
			m.align--
		}
		if user := p.user(p.holes[i]); user.op == ir.OpAdd || user.op == ir.OpICmp {
			m.bits = max(m.bits, min(m.bits+p.room(), usual, p.terms[p.holes[i]].bits))
		}
	}
}

// widestAlignment is that of a shift by whole bytes, which is worth keeping: it needs few multiplexers.
const widestAlignment = 3

// constants returns the value of each hole, given those of the immediates.
func (p *proposal) constants(immediates []int64) []int64 {
	constants := make([]int64, len(p.bindings))
	for i, b := range p.bindings {
		if constants[i] = b.value; b.immediate != none {
			constants[i] = immediates[b.immediate]
		}
	}
	return constants
}

// sample returns the nth of the inputs on which proposals are compared.
func (p *proposal) sample(n int) (registers []uint64, immediates []int64) {
	for i, m := range p.immediates {
		value := int64(mix(uint64(n*maxImmediates+i))) << (64 - m.bits)
		if value >>= 64 - m.bits; !m.signed {
			value &= 1<<m.bits - 1
		}
		immediates = append(immediates, value>>m.align<<m.align)
	}
	return p.sampleRegisters(n, p.constants(immediates)), immediates
}

const numSamples = 2 * len(samples)

// sampleRegisters sets some to the instruction's own constants or to each other, or a test for equality would never hold.
func (s *shape) sampleRegisters(n int, constants []int64) (registers []uint64) {
	for i := range s.registers {
		value := samples[(n+i*(n/4*2+1))%len(samples)]
		switch {
		case n%4 == 2 && len(constants) > 0:
			value = uint64(constants[n/4%len(constants)])
		case n%8 == 3:
			value = samples[n/8]
		}
		registers = append(registers, value)
	}
	return registers
}

// fingerprint is the same for proposals that have the same operands and agree on the samples.
func (p *proposal) fingerprint() string {
	// The samples may miss the one value on which a comparison turns, so constants that are compared must be equal too.
	var compared []int64
	for i, b := range p.bindings {
		if b.immediate == none && p.find(ir.OpICmp) != none && p.roleOf(i) == plainRole {
			compared = append(compared, b.value)
		}
	}
	slices.Sort(compared)
	var hash uint64
	for n := range numSamples {
		_, immediates := p.sample(n)
		registers := p.sampleRegisters(n, slices.Concat(immediates, compared))
		hash = mix(hash + p.run(registers, p.constants(immediates)).hash())
	}
	return fmt.Sprint(hash, p.registers, len(p.results), p.immediates, p.tie, compared)
}

// absorb takes the sites of another spelling. The shorter spelling is the one to be written.
func (p *proposal) absorb(other *proposal) {
	if len(other.terms) < len(p.terms) {
		*p, *other = *other, *p
	}
	p.sites = append(p.sites, other.sites...)
}

func (o outcome) hash() (hash uint64) {
	for _, part := range [...]uint64{o.results[0], o.results[1], o.address, o.stored, uint64(o.loadBits<<8 | o.storeBits)} {
		hash = mix(hash + part + 1)
	}
	if o.jumps {
		hash++
	}
	return hash
}
