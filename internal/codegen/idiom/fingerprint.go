package idiom

import (
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// A fingerprint is what a function gives on keyLanes fixed inputs.
const keyLanes = 8

// keyInputs has those inputs for each leaf, to be cut to its width. The first lanes are large at every width, with
// every pairing of signs; the last are small, so that shifts stay in range and sums do not overflow.
var keyInputs = [maxLeaves][keyLanes]uint64{
	{0x6b4d7a5371e6594f, 0x93c5a7e98bd1b59a, 0x5ac3299e36f1d427, 0xd71e84b2c94a63bd, 0xa39f62d5e58c7bc6, 3, 93, 0},
	{0x47795e6c53b8764a, 0xb6e98fc3ad97c2e5, 0xc8317bd4e92a5f83, 0x2e9bd1477ce3a819, 5, 0x71d8ac3e9467e2b1, 6, 11},
	{0x7c5261456d4b48f3, 0xe1a8d39cf5b38e87, 0x39e65c81b7d49a6e, 0x8c47f5a31b6ec9d2, 2, 7, 22, 0},
	{0x55687f4e42fa6371, 0x8dfab295c6e4a1d9, 0xf2850ad94c9b37a5, 0x64ad38ef8f1572cb, 0, 1, 4, 13},
}

var keyColumns = [maxLeaves][]uint64{keyInputs[0][:], keyInputs[1][:], keyInputs[2][:], keyInputs[3][:]}

// testInputs has the tests that a candidate must pass, for each round, each leaf and the garbage above each leaf.
var testInputs = sync.OnceValue(func() *[testRounds][2 * maxLeaves][term.MaxLanes]uint64 {
	var all [testRounds][2 * maxLeaves][term.MaxLanes]uint64
	for round := range all {
		for input := range all[round] {
			for lane := range term.MaxLanes {
				all[round][input][lane] = term.Sample(input, round*term.MaxLanes+lane)
			}
		}
	}
	return &all
})

// extension says what a narrow value needs above its width, as the operand of an instruction.
type extension uint8

const (
	anyBits extension = iota
	signBits
	zeroBits
)

func (e extension) apply(value uint64, width int) uint64 {
	if e == signBits {
		return uint64(ir.SignExtend(int64(value), width))
	}
	return value & ir.LowMask(width)
}

// source says what an input of a form is given: a leaf of a cone, or a constant.
type source struct {
	value  int64
	leaf   int8 // noLeaf for a constant
	extend extension
}

const noLeaf = -1

// assignment has a source for each input of a form.
type assignment [maxInputs + 1]source

// widths has the width of each leaf, and then zeros.
type widths [maxLeaves]uint8

func (w widths) count() int {
	if i := slices.Index(w[:], 0); i >= 0 {
		return i
	}
	return maxLeaves
}

// wiring says what each register of a form is given: a leaf, the constant, or else zero.
type wiring struct {
	wires      [maxLeaves]wire
	constant   int64
	constantAt int // indexes wires
}

// valueAt returns what a register is given in place of a leaf.
func (w *wiring) valueAt(k int) int64 {
	if k == w.constantAt {
		return w.constant
	}
	return 0
}

type wire struct {
	leaf   int8 // or noLeaf
	extend extension
}

// wirings appends the ways to give leaves to the registers of a form, so that each leaf is used. A leaf may serve
// several registers, and a register may be zero.
func (f *form) wirings(all []wiring, leaves widths) []wiring {
	return f.wireFrom(all, wiring{}, 0, leaves, 1<<leaves.count()-1)
}

// wireFrom is wirings for the registers from k on. Unused has a bit for each leaf that is in none of those before.
func (f *form) wireFrom(all []wiring, w wiring, k int, leaves widths, unused uint) []wiring {
	switch {
	case bits.OnesCount(unused) > len(f.registers)-k:
		return all
	case k == len(f.registers):
		return append(all, w)
	}
	input := &f.inputs[f.registers[k]]
	for leaf, width := range leaves[:leaves.count()] {
		if input.loaded && int(width) != input.width || !input.readsAnyOf(int(width)) {
			continue
		}
		first, last := anyBits, anyBits
		if int(width) < input.read {
			first, last = signBits, zeroBits
		}
		for extend := first; extend <= last; extend++ {
			w.wires[k] = wire{int8(leaf), extend}
			all = f.wireFrom(all, w, k+1, leaves, unused&^(1<<leaf))
		}
	}
	if w.wires[k] = (wire{leaf: noLeaf}); !input.loaded && len(f.everySetting) <= fewSettings {
		all = f.wireFrom(all, w, k+1, leaves, unused)
	}
	return all
}

// everyResultByte is the dependence of a whole result on the first byte of an input.
const everyResultByte term.Dependence = 0x0101010101010101

// readsAnyOf reports whether some of so many low bits matter.
func (i *formInput) readsAnyOf(width int) bool {
	return i.dependence&(everyResultByte*(1<<((width+7)/8)-1)) != 0
}

// fewSettings is how many settings a form may have and still be tried with zeros in its registers.
const fewSettings = 8

// maxSettings is how many settings of its immediates a form may have and still be tried with all of them.
const maxSettings = 4096

// everyValue appends the values of an immediate, unless they are too many to try.
func everyValue(values []int64, o *isa.Operand) []int64 {
	if uint64(o.Max-o.Min)/uint64(o.Align) >= 256 {
		return values
	}
	for step := range (o.Max-o.Min)/o.Align + 1 {
		value := o.Min + step*o.Align
		if o.Wrap != 0 {
			value &= 1<<o.Wrap - 1
		}
		if o.Fits(value) {
			values = append(values, value)
		}
	}
	return values
}

// setting has a value for each immediate of a form.
type setting []int64

// settingsMemory holds what form.settings returns, until it is used again.
type settingsMemory struct {
	choices [len(assignment{})][]int64
	values  []int64
	all     []setting
}

// settings lists the combinations of values for the immediates that the rules allow, or nil if they are too many.
// ValuesOf appends those of one.
func (f *form) settings(m *settingsMemory, valuesOf func([]int64, *isa.Operand) []int64) []setting {
	count, total := len(f.immediates), 1
	for k, i := range f.immediates {
		m.choices[k] = valuesOf(m.choices[k][:0], f.inputs[i].immediate)
		if total *= len(m.choices[k]); total > maxSettings || total == 0 {
			return nil
		}
	}
	m.values, m.all = reuse.Zeroed(m.values, total*count), m.all[:0]
	for n := range total {
		s := setting(m.values[n*count:][:count])
		for k, rest := count-1, n; k >= 0; k-- {
			s[k], rest = m.choices[k][rest%len(m.choices[k])], rest/len(m.choices[k])
		}
		if f.allows(s) {
			m.all = append(m.all, s)
		}
	}
	return m.all
}

// allows reports whether a setting keeps the rules that are about no other operands.
func (f *form) allows(s setting) bool {
	o := f.outputs[0]
	if len(o.pattern.ImmediateRules) == 0 {
		return true
	}
	var values isa.Values
	mine := uint8(0)
	for k, i := range f.immediates {
		index := o.pattern.Inputs[o.slots[i]].Index
		values[index], mine = s[k], mine|1<<index
	}
	return !slices.ContainsFunc(o.pattern.instr.Rules(), func(r *isa.Rule) bool { return r.Operands&^mine == 0 && !r.Holds(&values) })
}

// fingerprints holds those of one form, for leaves of given widths.
type fingerprints struct {
	form     *form
	wirings  []wiring
	settings []setting
	entries  []entry
	lanes    [][keyLanes]uint64 // by entry
}

type entry struct{ wiring, setting int32 }

// maxEntries bounds the fingerprints of a form, for one set of widths.
const maxEntries = 1 << 15

func (p *fingerprints) assignmentOf(e entry) (a assignment) {
	w := &p.wirings[e.wiring]
	for i := range a {
		a[i].leaf = noLeaf
	}
	for k, i := range p.form.registers {
		if a[i].leaf, a[i].extend = w.wires[k].leaf, w.wires[k].extend; a[i].leaf == noLeaf {
			a[i].value = w.valueAt(k)
		}
	}
	for k, i := range p.form.immediates {
		a[i].value = p.settings[e.setting][k]
	}
	return a
}

// tabulator evaluates a form under many wirings and settings at once.
type tabulator struct {
	term.Evaluator
	columns [len(assignment{})][term.MaxLanes]uint64
	inputs  [len(assignment{})][]uint64
	batch   [term.MaxLanes]entry
	leaves  [maxLeaves][zeroBits + 1][keyLanes]uint64 // the key inputs, cut and extended
}

// runColumns evaluates a form on the first lanes of the columns, which hold its inputs.
func (t *tabulator) runColumns(f *form, lanes int) []uint64 {
	for i := range f.inputs {
		t.inputs[i] = t.columns[i][:]
	}
	return t.Values(f.shared, t.inputs[:], lanes)
}

// tabulate evaluates each wiring with each setting on the first key input or on all, and passes on batches of results.
func (t *tabulator) tabulate(p *fingerprints, leaves widths, lanes int, take func([]entry, []uint64)) {
	for leaf, width := range leaves[:leaves.count()] {
		for lane, value := range keyInputs[leaf][:lanes] {
			narrow := zeroBits.apply(value, int(width))
			t.leaves[leaf][anyBits][lane], t.leaves[leaf][zeroBits][lane] = narrow, narrow
			t.leaves[leaf][signBits][lane] = signBits.apply(value, int(width))
		}
	}
	next := entry{}
	for left := min(len(p.wirings)*len(p.settings), maxEntries); left > 0; left -= term.MaxLanes / lanes {
		batch := t.batch[:min(left, term.MaxLanes/lanes)]
		for n := range batch {
			batch[n] = next
			if next.setting++; int(next.setting) == len(p.settings) {
				next = entry{wiring: next.wiring + 1}
			}
		}
		t.fillColumns(p, batch, lanes)
		take(batch, t.runColumns(p.form, len(batch)*lanes))
	}
}

// fillColumns gives each entry one lane, or keyLanes.
func (t *tabulator) fillColumns(p *fingerprints, batch []entry, lanes int) {
	put := func(column *[term.MaxLanes]uint64, n int, v uint64) {
		if lanes == 1 {
			column[n] = v
		} else {
			*(*[keyLanes]uint64)(column[n*keyLanes:]) = [keyLanes]uint64{v, v, v, v, v, v, v, v}
		}
	}
	for k, i := range p.form.registers {
		column := &t.columns[i]
		for n, e := range batch {
			w := &p.wirings[e.wiring]
			switch wire := w.wires[k]; {
			case wire.leaf == noLeaf:
				put(column, n, uint64(w.valueAt(k)))
			case lanes == 1:
				column[n] = t.leaves[wire.leaf][wire.extend][0]
			default:
				*(*[keyLanes]uint64)(column[n*keyLanes:]) = t.leaves[wire.leaf][wire.extend]
			}
		}
	}
	for k, i := range p.form.immediates {
		for n, e := range batch {
			put(&t.columns[i], n, uint64(p.settings[e.setting][k]))
		}
	}
}

// fill evaluates the form for every wiring and setting. Unless it is to keep all, it leaves out those that give
// one value on every lane, which would be found for every rare condition.
func (t *tabulator) fill(p *fingerprints, leaves widths, keepAll bool) {
	total := min(len(p.wirings)*len(p.settings), maxEntries)
	p.entries, p.lanes = slices.Grow(p.entries[:0], total), slices.Grow(p.lanes[:0], total)
	t.tabulate(p, leaves, keyLanes, func(entries []entry, results []uint64) {
		for k, e := range entries {
			if print := results[k*keyLanes:][:keyLanes]; keepAll || !isFlat(print) {
				p.entries, p.lanes = append(p.entries, e), append(p.lanes, [keyLanes]uint64(print))
			}
		}
	})
}

func isFlat(results []uint64) bool {
	return !slices.ContainsFunc(results, func(v uint64) bool { return v != results[0] })
}

// sift is fill for a probe that is known already. Most wirings go after one lane, which is eight times as quick.
func (t *tabulator) sift(p *fingerprints, wanted *probe) {
	kept, last, mask := 0, int32(-1), wanted.mask()
	t.tabulate(p, wanted.leaves, 1, func(entries []entry, results []uint64) {
		for k, result := range results {
			if (result^wanted.lanes[0])&mask == 0 && entries[k].wiring != last {
				last = entries[k].wiring
				p.wirings[kept] = p.wirings[last]
				kept++
			}
		}
	})
	p.wirings = p.wirings[:kept]
	t.fill(p, wanted.leaves, true)
}

// usesEveryLeaf reports whether changing any leaf changes the result, which a product with zero prevents.
func (t *tabulator) usesEveryLeaf(f *form, w wiring, leaves widths) bool {
	wires := w.wires[:len(f.registers)]
	if len(f.everySetting) == 0 || !slices.ContainsFunc(wires, func(w wire) bool { return w.leaf == noLeaf }) {
		return true
	}
	samples := &testInputs()[0]
	// changes runs some tests for each of some leaves twice, the second time with another value in that leaf. It returns
	// the leaves that made a difference.
	changes := func(first, end, tests int) (used uint) {
		lanes := 2 * tests * (end - first)
		for k, i := range f.immediates {
			fillWith(t.columns[i][:lanes], uint64(f.everySetting[len(f.everySetting)/2][k]))
		}
		for k, wire := range wires {
			column := t.columns[f.registers[k]][:lanes]
			if wire.leaf == noLeaf {
				clear(column)
				continue
			}
			values, width := &samples[wire.leaf], int(leaves[wire.leaf])
			for changed := first; changed < end; changed, column = changed+1, column[2*tests:] {
				other := 0
				if int(wire.leaf) == changed {
					other = term.MaxLanes / 2
				}
				for test := range tests {
					column[2*test], column[2*test+1] = wire.extend.apply(values[test], width), wire.extend.apply(values[test+other], width)
				}
			}
		}
		results := t.runColumns(f, lanes)
		for lane := 0; lane < lanes; lane += 2 {
			if results[lane] != results[lane+1] {
				used |= 1 << (first + lane/(2*tests))
			}
		}
		return used
	}
	count := leaves.count()
	used := changes(0, count, 2) // two tests mostly suffice
	for leaf := range count {
		if used>>leaf&1 == 0 && changes(leaf, leaf+1, term.MaxLanes/2) == 0 {
			return false
		}
	}
	return true
}

func fillWith(column []uint64, value uint64) {
	for lane := range column {
		column[lane] = value
	}
}

// shelf has the fingerprints of all forms of one role, for leaves of given widths.
type shelf struct {
	once sync.Once
	all  []*fingerprints // without settings if those are too many
	// solvable has those with immediates, for which the constants of a cone may suggest settings that the shelf lacks.
	solvable []*fingerprints
	// The entries are sorted into buckets by the low bytes of their first two lanes. Bucket b ends at ends[b+1].
	entries []shelved
	ends    []int32
}

// shelved is an entry of shelf.all[prints].
type shelved struct{ prints, entry int32 }

func (s *shelf) bucketOf(lanes *[keyLanes]uint64) int {
	mark := uint32(uint16(lanes[0]&0xff | lanes[1]<<8))
	return int(uint64(mark*0x9e3779b1) * uint64(len(s.ends)-1) >> 32)
}

// alike returns entries among which are all that could have a fingerprint of at least eight bits.
func (s *shelf) alike(lanes *[keyLanes]uint64) []shelved {
	bucket := s.bucketOf(lanes)
	return s.entries[s.ends[bucket]:s.ends[bucket+1]]
}

func (s *shelf) stock(t *tabulator, forms []*form, leaves widths) {
	var wirings []wiring
	total := 0
	for _, f := range forms {
		wirings = slices.DeleteFunc(f.wirings(wirings[:0], leaves), func(w wiring) bool { return !t.usesEveryLeaf(f, w, leaves) })
		if len(wirings) == 0 {
			continue
		}
		p := &fingerprints{form: f, wirings: slices.Clone(wirings), settings: f.everySetting}
		t.fill(p, leaves, len(f.immediates) == 0)
		if s.all, total = append(s.all, p), total+len(p.entries); len(f.immediates) > 0 {
			s.solvable = append(s.solvable, p)
		}
	}
	s.entries, s.ends = make([]shelved, total), make([]int32, total+2)
	for _, p := range s.all {
		for i := range p.lanes {
			s.ends[s.bucketOf(&p.lanes[i])+1]++
		}
	}
	// Each end is first set to its bucket's start, and moves on as that is filled.
	start := int32(0)
	for bucket, size := range s.ends {
		s.ends[bucket], start = start, start+size
	}
	for n, p := range s.all {
		for i := range p.lanes {
			end := &s.ends[s.bucketOf(&p.lanes[i])+1]
			s.entries[*end] = shelved{int32(n), int32(i)}
			*end++
		}
	}
}

type shelfKey struct {
	role   role
	leaves widths
}

type shelves struct {
	sync.Mutex
	byKey map[shelfKey]*shelf
}

func (c *catalogue) shelf(t *tabulator, key shelfKey) *shelf {
	c.shelves.Lock()
	if c.shelves.byKey == nil {
		c.shelves.byKey = map[shelfKey]*shelf{}
	}
	s := c.shelves.byKey[key]
	if s == nil {
		s = new(shelf)
		c.shelves.byKey[key] = s
	}
	c.shelves.Unlock()
	s.once.Do(func() { s.stock(t, c.forms[key.role], key.leaves) })
	return s
}
