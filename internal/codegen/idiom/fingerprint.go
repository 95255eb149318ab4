package idiom

import (
	"slices"
	"sync"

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

// assignments lists the ways to give leaves to the registers of a form, so that each leaf is used. A leaf may serve
// several registers, and a register may be zero.
func (f *form) assignments(leaves widths) (all []assignment) {
	count := leaves.count()
	var a assignment
	for i := range a {
		a[i].leaf = noLeaf
	}
	var fill func(k int, used uint)
	fill = func(k int, used uint) {
		if k == len(f.registers) {
			if used == 1<<count-1 {
				all = append(all, a)
			}
			return
		}
		input, s := f.inputs[f.registers[k]], &a[f.registers[k]]
		for leaf, width := range leaves[:count] {
			extensions := []extension{anyBits}
			if int(width) < input.read {
				extensions = []extension{signBits, zeroBits}
			}
			for _, extend := range extensions {
				if *s = (source{leaf: int8(leaf), extend: extend}); !input.loaded || int(width) == input.width {
					fill(k+1, used|1<<leaf)
				}
			}
		}
		if *s = (source{leaf: noLeaf}); !input.loaded && len(f.everySetting) <= fewSettings {
			fill(k+1, used)
		}
	}
	if count <= len(f.registers) {
		fill(0, 0)
	}
	return all
}

// fewSettings is how many settings a form may have and still be tried with zeros in its registers.
const fewSettings = 8

// maxSettings is how many settings of its immediates a form may have and still be tried with all of them.
const maxSettings = 4096

// everyValue returns the values of an immediate, or nil if they are too many to try.
func everyValue(o *isa.Operand) (values []int64) {
	if uint64(o.Max-o.Min)/uint64(o.Align) >= 256 {
		return nil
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

// settings lists the combinations of values for the immediates that the rules allow, or nil if they are too many.
func (f *form) settings(valuesOf func(*isa.Operand) []int64) [][]int64 {
	all := [][]int64{nil}
	for _, i := range f.immediates {
		values := valuesOf(f.inputs[i].immediate)
		if len(all)*len(values) > maxSettings {
			return nil
		}
		var longer [][]int64
		for _, setting := range all {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(setting), value))
			}
		}
		all = longer
	}
	o := f.outputs[0]
	return slices.DeleteFunc(all, func(setting []int64) bool {
		var values isa.Values
		mine := uint8(0)
		for k, i := range f.immediates {
			index := o.pattern.Inputs[o.slots[i]].Index
			values[index], mine = setting[k], mine|1<<index
		}
		return slices.ContainsFunc(o.pattern.instr.Rules(), func(r *isa.Rule) bool { return r.Operands&^mine == 0 && !r.Holds(&values) })
	})
}

// fingerprints holds those of one form, for leaves of given widths.
type fingerprints struct {
	form        *form
	assignments []assignment
	settings    [][]int64
	entries     []entry
	lanes       [keyLanes][]uint64 // by entry
}

type entry struct{ assignment, setting int32 }

// maxEntries bounds the fingerprints of a form, for one set of widths.
const maxEntries = 1 << 15

// fill evaluates the form for every assignment and setting. Unless it is to keep all, it leaves out those that give
// one value on every lane, which would be found for every rare condition.
func (p *fingerprints) fill(e *term.Evaluator, leaves widths, keepAll bool) {
	const batch = term.MaxLanes / keyLanes
	f := p.form
	var lanes [len(assignment{})][term.MaxLanes]uint64
	inputs := make([][]uint64, len(f.inputs))
	for i := range inputs {
		inputs[i] = lanes[i][:]
	}
	var extended [maxLeaves][zeroBits + 1][keyLanes]uint64
	for leaf, width := range leaves[:leaves.count()] {
		for extend := range zeroBits + 1 {
			for lane, value := range keyInputs[leaf] {
				extended[leaf][extend][lane] = extend.apply(value, int(width))
			}
		}
	}
	total := min(len(p.assignments)*len(p.settings), maxEntries)
	p.entries = slices.Grow(p.entries, total)
	for lane := range p.lanes {
		p.lanes[lane] = slices.Grow(p.lanes[lane], total)
	}
	for first := 0; first < total; first += batch {
		count := min(batch, total-first)
		for k := range count {
			a := p.assignmentOf(p.entryAt(first + k))
			for i, s := range a[:len(inputs)] {
				if values := (*[keyLanes]uint64)(lanes[i][k*keyLanes:]); s.leaf != noLeaf {
					*values = extended[s.leaf][s.extend]
				} else {
					for lane := range values {
						values[lane] = uint64(s.value)
					}
				}
			}
		}
		results, _ := e.Run(f.term, inputs, count*keyLanes)
		for k := range count {
			if print := results[k*keyLanes:][:keyLanes]; keepAll || slices.Min(print) != slices.Max(print) {
				p.entries = append(p.entries, p.entryAt(first+k))
				for lane, value := range print {
					p.lanes[lane] = append(p.lanes[lane], value)
				}
			}
		}
	}
}

// sift is fill for a probe that is known already. Most assignments go after one lane, which is eight times as quick.
func (p *fingerprints) sift(e *term.Evaluator, wanted *probe) {
	var lanes [len(assignment{})][term.MaxLanes]uint64
	inputs := make([][]uint64, len(p.form.inputs))
	for i := range inputs {
		inputs[i] = lanes[i][:]
	}
	var kept []assignment
	total := min(len(p.assignments)*len(p.settings), maxEntries)
	for first := 0; first < total; first += term.MaxLanes {
		count := min(term.MaxLanes, total-first)
		for k := range count {
			a := p.assignmentOf(p.entryAt(first + k))
			for i, s := range a[:len(inputs)] {
				if lanes[i][k] = uint64(s.value); s.leaf != noLeaf {
					lanes[i][k] = s.extend.apply(keyInputs[s.leaf][0], int(wanted.leaves[s.leaf]))
				}
			}
		}
		results, _ := e.Run(p.form.term, inputs, count)
		for k, result := range results {
			a := p.assignments[p.entryAt(first+k).assignment]
			if (result^wanted.lanes[0])&wanted.mask() == 0 && (len(kept) == 0 || kept[len(kept)-1] != a) {
				kept = append(kept, a)
			}
		}
	}
	if p.assignments = kept; len(kept) > 0 {
		p.fill(e, wanted.leaves, true)
	}
}

func (p *fingerprints) entryAt(n int) entry {
	return entry{int32(n / len(p.settings)), int32(n % len(p.settings))}
}

func (p *fingerprints) assignmentOf(e entry) assignment {
	a := p.assignments[e.assignment]
	for k, i := range p.form.immediates {
		a[i].value = p.settings[e.setting][k]
	}
	return a
}

// usesEveryLeaf reports whether changing any leaf changes the result, which a product with zero prevents.
func (f *form) usesEveryLeaf(e *term.Evaluator, a assignment, leaves widths) bool {
	const tests = term.MaxLanes / 2
	if len(f.everySetting) == 0 || !slices.ContainsFunc(f.registers, func(i int) bool { return a[i].leaf == noLeaf }) {
		return true
	}
	for k, i := range f.immediates {
		a[i].value = f.everySetting[len(f.everySetting)/2][k]
	}
	inputs := make([][]uint64, len(f.inputs))
	for changed := range int8(leaves.count()) {
		for i, s := range a[:len(inputs)] {
			inputs[i] = slices.Repeat([]uint64{uint64(s.value)}, 2*tests)
			for lane := 0; lane < 2*tests && s.leaf != noLeaf; lane++ {
				test := lane % tests
				if s.leaf == changed {
					test = lane
				}
				inputs[i][lane] = s.extend.apply(term.Sample(int(s.leaf), test), int(leaves[s.leaf]))
			}
		}
		if results, _ := e.Run(f.term, inputs, 2*tests); slices.Equal(results[:tests], results[tests:]) {
			return false
		}
	}
	return true
}

// shelf has the fingerprints of all forms of one role, for leaves of given widths.
type shelf struct {
	once sync.Once
	all  []*fingerprints // without settings if those are too many
	// byByte has the entries by the low bytes of the first two lanes.
	byByte map[uint16][]shelved
}

type shelved struct {
	prints *fingerprints
	entry  int32
}

func shelfMark(first, second uint64) uint16 { return uint16(first&0xff | second<<8) }

type shelfKey struct {
	role   role
	leaves widths
}

type shelves struct {
	sync.Mutex
	byKey map[shelfKey]*shelf
}

func (c *catalogue) shelf(e *term.Evaluator, key shelfKey) *shelf {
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
	s.once.Do(func() {
		s.byByte = map[uint16][]shelved{}
		for _, f := range c.forms[key.role] {
			p := &fingerprints{form: f, settings: f.everySetting}
			p.assignments = slices.DeleteFunc(f.assignments(key.leaves), func(a assignment) bool { return !f.usesEveryLeaf(e, a, key.leaves) })
			if len(p.assignments) == 0 {
				continue
			}
			p.fill(e, key.leaves, len(f.immediates) == 0)
			s.all = append(s.all, p)
			for i := range p.entries {
				mark := shelfMark(p.lanes[0][i], p.lanes[1][i])
				s.byByte[mark] = append(s.byByte[mark], shelved{p, int32(i)})
			}
		}
	})
	return s
}
