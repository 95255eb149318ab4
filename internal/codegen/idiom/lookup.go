package idiom

import (
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// binding is a form that has passed every test against a cone. It is proved only if it is about to be used.
type binding struct {
	form    *form
	sources assignment
	cone    term.Term
	leaves  widths
	proofs  *proofs
	word    word
	// signed says that the form seems to give its result sign-extended from the width of the cone.
	signed bool
	rest   rest

	tried          bool
	verdict        term.Verdict
	counterexample []uint64
}

// word says that a cone is only the low bits of a form, extended. The zero value says that it is not.
type word struct {
	width  int
	extend extension
}

// proofs is what the bindings of one cone share. Its lock guards their verdicts too.
type proofs struct {
	sync.Mutex
	refutations [][]uint64 // the inputs that refuted some of them
}

// isDegenerate reports whether a binding uses its instruction as a plainer one, by giving it a zero or a leaf twice.
func (b *binding) isDegenerate() bool {
	given := b.leaves.count()
	for _, i := range b.form.registers {
		if s := b.sources[i]; s.leaf == noLeaf && s.value != 0 {
			given++
		}
	}
	return given < len(b.form.registers)
}

// proofSteps is the budget for each question of a proof: some tens of milliseconds.
const proofSteps = 4 << 20

func (b *binding) proved() bool {
	b.proofs.Lock()
	defer b.proofs.Unlock()
	if b.tried {
		return b.verdict == term.Proved
	}
	b.tried = true
	implementation := b.implementation(nil)
	if i := slices.IndexFunc(b.proofs.refutations, func(inputs []uint64) bool { return term.Disagree(b.cone, implementation, inputs) }); i >= 0 {
		b.verdict, b.counterexample = term.Refuted, b.proofs.refutations[i]
	} else if b.verdict, b.counterexample = term.ProveOnce(b.cone, implementation, proofSteps); b.verdict == term.Refuted {
		b.proofs.refutations = append(b.proofs.refutations, b.counterexample)
	}
	return b.verdict == term.Proved
}

// implementation returns what the instruction computes, as a function of the leaves of the cone. Further inputs
// stand for the garbage above narrow leaves.
func (b *binding) implementation(t term.Term) term.Term {
	result := t.Apply(b.form.shared, func(i int) term.Ref {
		s, input := b.sources[i], b.form.inputs[i]
		if s.leaf == noLeaf {
			return t.Const(input.width, s.value)
		}
		width := int(b.leaves[s.leaf])
		value := t.Resize(t.Input(int(s.leaf), width), input.width, s.extend == signBits)
		if s.extend == anyBits && width < input.read {
			garbage := t.Input(maxLeaves+slices.Index(b.form.registers, i), input.width)
			value = t.Binary(ir.OpOr, value, t.Binary(ir.OpShl, garbage, t.Const(input.width, int64(width))))
		}
		return value
	})
	if b.word.extend != anyBits {
		result = t.Resize(result, b.word.width, false)
	}
	width := b.cone.Width(b.cone.Root())
	if rest := b.rest; rest.op != ir.OpInvalid {
		args := [3]term.Ref{t.Resize(result, rest.width, false), t.Const(rest.width, rest.value)}
		result = t.Add(term.Node{Op: rest.op, Pred: rest.pred, Width: int16(width), Args: args})
	}
	result = t.Resize(result, width, b.word.extend == signBits)
	t.Finish(result)
	return t
}

const wordBits = 32

// looker finds the bindings of cones.
type looker struct {
	catalogue *catalogue
	xlen      int
	shelves   map[shelfKey]*shelf
	suspects  map[outline]suspects
	folded    map[foldedKey][]foldedWiring
	evaluator tabulator
	query     query
	scratch   term.Term
	tests     [testRounds][2 * maxLeaves][]uint64

	// Memory for the fingerprints that are made for one cone.
	passing  fingerprints
	settings settingsMemory
	varied   term.Term
	words    []int64
	refs     []term.Ref
}

func newLooker(c *catalogue, xlen int) looker {
	return looker{catalogue: c, xlen: xlen, shelves: map[shelfKey]*shelf{}, suspects: map[outline]suspects{}, folded: map[foldedKey][]foldedWiring{}}
}

// query is the cone being looked up.
type query struct {
	role         role
	cone         term.Term
	leaves       widths
	kinds        kinds
	constants    []term.Ref
	guesses      []int64 // values that the constants may have come from; empty until needed
	uniformWords []int64 // likewise, for a form with lanes
	weights      []int64 // likewise, for a dot product, once weighed
	weighed      bool
	lanes        []uint64 // the memory of laneConstants
	equates      bool
	found        []*binding
	trials       int // how many more candidates may be tested

	tested bool
	flat   bool // every test gives the same, so passing them means nothing
	want   [testRounds][term.MaxLanes]uint64
	poison [testRounds]uint64
}

const (
	testRounds   = 2
	maxTrials    = 96
	maxConstants = 8
)

// effort says which bindings of a cone are wanted.
type effort uint8

const (
	everyBinding effort = iota
	// unaided leaves out those that need one more instruction, for a constant or for a rest.
	unaided
)

func (l *looker) lookup(r role, cone term.Term, leaves widths, e effort) []*binding {
	hash := cone.Hash(uint64(r)<<8 | uint64(e))
	bindings, known := l.catalogue.findings.recall(hash, cone)
	if !known {
		bindings = l.find(r, cone, leaves, e)
		l.catalogue.findings.add(hash, bindings)
	}
	return bindings
}

func (l *looker) begin(r role, cone term.Term, leaves widths) {
	q := &l.query
	q.role, q.cone, q.leaves, q.found, q.constants, q.trials, q.tested = r, cone, leaves, nil, q.constants[:0], maxTrials, false
	q.kinds, q.equates, q.guesses, q.uniformWords = coneKinds(cone), false, q.guesses[:0], q.uniformWords[:0]
	q.weighed = false
	for ref, n := range cone {
		q.equates = q.equates || isEquality(cone, n)
		if n.Op == ir.OpConst && len(q.constants) < maxConstants {
			q.constants = append(q.constants, term.Ref(ref))
		}
	}
}

func (l *looker) find(r role, cone term.Term, leaves widths, e effort) []*binding {
	q := &l.query
	l.begin(r, cone, leaves)
	l.search(cone, leaves, nil, rest{})
	if e == everyBinding && r != addressRole && len(q.constants) > 0 {
		var constants [mostInRegisters]term.Ref
		candidates := l.copyForRegisters(cone, constants[:0])
		l.searchWithRegisters(l.varied, leaves, make([]int64, 0, 2), candidates)
	}
	if e == everyBinding && r == resultRole && len(q.found) == 0 && len(l.catalogue.large) > 0 {
		l.searchDisguised(cone, leaves)
	}
	if len(q.found) > 0 {
		kept, shared := slices.Clone(cone), new(proofs)
		for _, b := range q.found {
			b.cone, b.proofs = kept, shared
		}
	}
	return q.found
}

// mostInRegisters is how many constants of a cone are tried as leaves.
const mostInRegisters = 4

// copyForRegisters copies a cone to l.varied, and appends the constants there that a register could hold. A wider one
// that fits becomes an extension.
func (l *looker) copyForRegisters(cone term.Term, constants []term.Ref) []term.Ref {
	tried := l.query.constants[:min(len(l.query.constants), mostInRegisters)]
	l.varied, l.refs = l.varied[:0], l.refs[:0]
	for ref, n := range cone {
		for k, arg := range n.Operands() {
			n.Args[k] = l.refs[arg]
		}
		isAmount := func(user term.Node) bool { return user.Op.IsShift() && user.Args[1] == term.Ref(ref) }
		if !slices.Contains(tried, term.Ref(ref)) || n.Aux == 0 || n.Width == 1 || !fitsBits(n.Aux, l.xlen) || slices.ContainsFunc(cone, isAmount) {
			l.refs = append(l.refs, l.varied.Add(n))
			continue
		}
		width := min(int(n.Width), l.xlen)
		if l.query.kinds.has(divides) && fitsBits(n.Aux, wordBits) { // a modulus is mostly a word, on RV64 too
			width = min(width, wordBits)
		}
		constants = append(constants, l.varied.Const(width, n.Aux))
		l.refs = append(l.refs, l.varied.Resize(l.varied.Root(), int(n.Width), n.Aux < 0))
	}
	return constants
}

// fitsBits reports whether a value is so many bits, extended either way.
func fitsBits(value int64, width int) bool {
	return value == ir.SignExtend(value, width) || uint64(value) <= ir.LowMask(width)
}

// searchWithRegisters tries some constants of the cone as further leaves.
func (l *looker) searchWithRegisters(cone term.Term, leaves widths, values []int64, constants []term.Ref) {
	count := leaves.count()
	if count >= l.catalogue.leavesOf[l.query.role] || len(values) == 2 {
		return
	}
	exact := &l.catalogue.sieves[l.query.role].exact
	for i, ref := range constants {
		n := cone[ref]
		cone[ref].Op, cone[ref].Aux, leaves[count] = ir.OpParam, int64(count), uint8(n.Width)
		// A mask that only extended is real work once it is a leaf.
		if exact[l.query.kinds][count+1] > 0 || exact[coneKinds(cone)][count+1] > 0 {
			l.search(cone, leaves, append(values, n.Aux), rest{})
		}
		l.searchWithRegisters(cone, leaves, append(values, n.Aux), constants[i+1:])
		cone[ref] = n
	}
}

// probe is the fingerprint of a cone.
type probe struct {
	lanes    [keyLanes]uint64
	ignored  uint64 // a bit for each lane that any value may match
	width    int
	word     word
	rare     bool
	compares bool    // it is one bit, which eight lanes say little about, and comes from comparing
	settled  *wiring // the last that passed
	leaves   widths
	rest     rest
	values   []int64 // of the last leaves, which are really constants

	// What the cone gives if every leaf is zero. Only searchFolded asks.
	atZero        uint64
	definedAtZero bool
}

// search looks up a cone that is the query's, or that has leaves in place of some constants, or that leaves a rest.
func (l *looker) search(cone term.Term, leaves widths, values []int64, after rest) {
	p := l.probeOf(cone, leaves)
	p.values, p.rest = values, after
	flat, before := isFlat(p.lanes[:]), len(l.query.found)
	size := operations(cone)
	if !flat && l.query.role == resultRole && after.op == ir.OpInvalid {
		p.findWord(size)
	}
	shelf := l.shelf(leaves)
	// A result that hardly ever changes, or that hangs on an equality, takes an instruction that can tell values apart.
	p.rare = flat || l.query.equates && after.op != ir.OpICmp
	p.compares = p.width == 1 && slices.ContainsFunc(cone, func(n term.Node) bool { return isEquality(cone, n) || isOrdering(cone, n) })
	if p.width >= 8 {
		for _, s := range shelf.alike(&p.lanes) {
			l.compare(shelf.all[s.prints], int(s.entry), &p)
		}
	} else {
		for _, prints := range shelf.all {
			l.scan(prints, &p)
		}
	}
	if len(values) > 0 {
		return
	}
	for _, prints := range shelf.solvable {
		// The shelf lacks immediates that are too many to list, and those that make the result flat.
		if f := prints.form; (prints.settings == nil || flat) && p.admits(f) && size <= 2*f.size+1 && f.exactly.has(l.query.kinds) {
			l.solve(f, prints.wirings, &p)
		}
	}
	// Where the program is poison, the instruction may do anything: an exact sum may stand for one that must not wrap.
	if flat || len(l.query.found) > before || !readsOverflow(cone) {
		return
	}
	if _, p.ignored = l.evaluator.Run(cone, keyColumns[:], keyLanes); p.ignored != 0 && bits.OnesCount64(p.ignored) <= keyLanes-2 {
		for _, prints := range shelf.all {
			l.scan(prints, &p)
		}
	}
}

func (l *looker) probeOf(cone term.Term, leaves widths) probe {
	lanes := [keyLanes]uint64(l.evaluator.Values(cone, keyColumns[:], keyLanes))
	return probe{lanes: lanes, width: cone.Width(cone.Root()), leaves: leaves}
}

// findWord notes whether the lanes are extended from a byte, a half-word or a word. An optimiser picks whichever
// extension suits the users, and an instruction has its own. A small cone cannot pay for more than a word's.
func (p *probe) findWord(size int) {
	for width := wordBits; width >= 8 && (width == wordBits || size >= fewestDisguised); width /= 2 {
		for _, extend := range [...]extension{signBits, zeroBits} {
			differs := func(v uint64) bool { return extend.apply(v, width)&ir.LowMask(p.width) != v }
			if width < p.width && !slices.ContainsFunc(p.lanes[:], differs) {
				p.word = word{width, extend}
			}
		}
	}
}

// readsOverflow reports whether the bits that a promise is about could change the low bits of the result.
func readsOverflow(cone term.Term) bool {
	return slices.ContainsFunc(cone, func(n term.Node) bool {
		switch {
		case n.Op.IsDivision(), n.Op.IsShift() && cone[n.Args[1]].Op != ir.OpConst, n.Op == ir.OpICmp && n.Flags&ir.NonNeg != 0:
			return true
		case n.Op.IsModular() || n.Op == ir.OpShl || n.Op == ir.OpTrunc || n.Op == ir.OpSelect:
			return false
		}
		return slices.ContainsFunc(n.Operands(), func(arg term.Ref) bool { return cone[arg].Flags&term.Promises != 0 })
	})
}

// isEquality reports whether a node compares for equality, and is more than a test of one bit.
func isEquality(cone term.Term, n term.Node) bool {
	if n.Op != ir.OpICmp || !n.Pred.IsEquality() {
		return false
	}
	x := cone[n.Args[0]]
	return x.Op != ir.OpAnd || cone[x.Args[1]].Op != ir.OpConst || bits.OnesCount64(ir.ZeroExtend(cone[x.Args[1]].Aux, min(int(x.Width), 64))) != 1
}

// isOrdering reports whether a node compares by size, and is more than a test of a sign.
func isOrdering(cone term.Term, n term.Node) bool {
	bound := cone[n.Args[1]]
	testsSign := n.Pred.IsSigned() && bound.Op == ir.OpConst && (bound.Aux == 0 || bound.Aux == -1)
	return n.Op == ir.OpICmp && !n.Pred.IsEquality() && !testsSign
}

func (l *looker) shelf(leaves widths) *shelf {
	key := shelfKey{l.query.role, leaves}
	shelf, ok := l.shelves[key]
	if !ok {
		shelf = l.catalogue.shelf(&l.evaluator, key)
		l.shelves[key] = shelf
	}
	return shelf
}

// solve tries a form with the immediates that the constants of the cone suggest.
func (l *looker) solve(f *form, wirings []wiring, p *probe) {
	l.passing.wirings = append(l.passing.wirings[:0], wirings...)
	l.tryPassing(f, f.settings(&l.settings, l.guessesFor), p)
}

// tryPassing tries a form under the wirings in l.passing.
func (l *looker) tryPassing(f *form, settings []setting, p *probe) {
	l.passing.form, l.passing.settings, p.settled = f, settings, nil
	l.evaluator.sift(&l.passing, p)
	l.scan(&l.passing, p)
}

// guesses returns the values from which an optimiser may have made the constants of the cone.
func (l *looker) guesses() []int64 {
	q := &l.query
	if len(q.guesses) > 0 {
		return q.guesses
	}
	q.guesses = append(q.guesses, 0)
	for _, ref := range q.constants {
		c := q.cone[ref].Aux
		unsigned := ir.ZeroExtend(c, min(q.cone.Width(ref), 64))
		q.guesses = append(q.guesses, c, int64(unsigned), -c, c+1, c-1, ^c, c>>1, c>>2, c>>3, c>>12, c>>16,
			int64(bits.TrailingZeros64(unsigned)), int64(bits.Len64(unsigned)), int64(bits.OnesCount64(unsigned)), 1<<(c&63))
	}
	slices.Sort(q.guesses)
	q.guesses = slices.Compact(q.guesses)
	return q.guesses
}

func (l *looker) guessesFor(values []int64, o *isa.Operand) []int64 {
	if uint64(o.Max-o.Min) < 4 {
		return everyValue(values, o)
	}
	for _, value := range l.guesses() {
		if o.Fits(value) {
			values = append(values, value)
		}
	}
	return values
}

func (p *probe) admits(f *form) bool {
	return (!p.rare || f.kinds.decides()) && (!p.compares || f.compares)
}

func (p *probe) mask() uint64 {
	if p.word.extend != anyBits {
		return ir.LowMask(p.word.width)
	}
	return ir.LowMask(p.width)
}

func (l *looker) scan(prints *fingerprints, p *probe) {
	if !p.admits(prints.form) {
		return
	}
	first, mask := bits.TrailingZeros64(^p.ignored), p.mask()
	for i := range prints.lanes {
		if (prints.lanes[i][first]^p.lanes[first])&mask == 0 {
			l.compare(prints, i, p)
		}
	}
}

// compare tests an entry if its fingerprint is that of the probe.
func (l *looker) compare(prints *fingerprints, i int, p *probe) {
	mask, lanes := p.mask(), &prints.lanes[i]
	for lane, value := range lanes {
		if (value^p.lanes[lane])&mask != 0 && p.ignored>>lane&1 == 0 {
			return
		}
	}
	// Once a wiring has passed, other immediates that do the same add nothing.
	entry := prints.entries[i]
	wiring := &prints.wirings[entry.wiring]
	if !p.admits(prints.form) || l.query.trials == 0 || p.settled == wiring {
		return
	}
	signed := !slices.ContainsFunc(lanes[:], func(v uint64) bool { return signBits.apply(v, p.width) != signBits.apply(v, l.xlen) })
	if l.try(prints.form, prints.assignmentOf(entry), p, signed) {
		p.settled = wiring
	}
}

// try tests a candidate, and records it with as few demands on its operands as the tests allow.
func (l *looker) try(f *form, sources assignment, p *probe, signed bool) bool {
	q := &l.query
	b := binding{form: f, sources: sources, cone: q.cone, leaves: q.leaves, signed: signed, rest: p.rest}
	for i, s := range sources[:len(f.inputs)] {
		if k := int(s.leaf) - q.leaves.count(); k >= 0 {
			extend := max(s.extend, signBits)
			b.sources[i] = source{leaf: noLeaf, value: int64(extend.apply(uint64(p.values[k]), int(p.leaves[s.leaf])))}
		}
	}
	if (len(p.values) > 0 || p.rest.op != ir.OpInvalid) && b.isDegenerate() {
		return false
	}
	if q.trials--; !l.passes(&b) {
		if b.word = p.word; b.word.extend == anyBits || !l.passes(&b) {
			return false
		}
	}
	for _, i := range f.registers {
		if extend := b.sources[i].extend; extend != anyBits {
			if b.sources[i].extend = anyBits; !l.passes(&b) {
				b.sources[i].extend = extend
			}
		}
	}
	if !slices.ContainsFunc(q.found, func(other *binding) bool { return other.form == f && other.sources == b.sources }) {
		q.found = append(q.found, new(b))
	}
	return true
}

func (l *looker) passes(b *binding) bool {
	if !l.query.tested {
		l.prepareTests()
	}
	if l.query.flat {
		return false
	}
	l.scratch = b.implementation(l.scratch[:0])
	for round := range testRounds {
		if l.failures(l.scratch, round) != 0 {
			return false
		}
	}
	return true
}

// failures returns the lanes of a round of tests in which a term differs from the cone.
func (l *looker) failures(t term.Term, round int) (lanes uint64) {
	q := &l.query
	got := l.evaluator.Values(t, l.tests[round][:], term.MaxLanes)
	for lane, value := range got {
		if value != q.want[round][lane] {
			lanes |= 1 << lane
		}
	}
	return lanes &^ q.poison[round]
}

// prepareTests runs the cone on the tests. The last lanes try its own constants and their neighbours.
func (l *looker) prepareTests() {
	q := &l.query
	q.tested, q.flat = true, true
	for round := range l.tests {
		inputs, samples := l.tests[round][:], &testInputs()[round]
		for i := range inputs {
			if inputs[i] == nil {
				inputs[i] = slices.Clone(samples[i][:])
			}
		}
		for k := range 12 {
			lane, turn := term.MaxLanes-1-k, round*12+k
			for i := range maxLeaves {
				inputs[i][lane] = samples[i][lane]
			}
			if count := len(q.constants); count > 0 {
				inputs[turn/3/count%max(q.leaves.count(), 1)][lane] = uint64(q.cone[q.constants[turn/3%count]].Aux + int64(turn%3-1))
			}
		}
		results, poison := l.evaluator.Run(q.cone, inputs, term.MaxLanes)
		q.want[round], q.poison[round] = [term.MaxLanes]uint64(results), poison
		q.flat = q.flat && !slices.ContainsFunc(results, func(v uint64) bool { return v != q.want[0][0] })
	}
}
