package suggest

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/parallel"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/isa/bundled"
)

// outline is what two instructions must have in common to be compared.
type outline struct {
	registers, results    int
	loads, stores, branch bool
}

// catalogue returns the integer instructions of the target and of all bundled extensions, in that order
// and with the standard ones before vendors'.
func (s *search) catalogue() map[outline][]*isa.Instr {
	names := slices.DeleteFunc(bundled.Names(), s.set.Has)
	found := make([][]*isa.Instr, len(names))
	_ = parallel.Each(len(names), func(_, i int) error { // nothing fails
		// An extension for the other width, or one that needs more than this, is not on offer.
		set, err := isa.Load(isa.Config{March: fmt.Sprintf("rv%di_%s", s.xlen, names[i])})
		if err == nil && set.Has(names[i]) {
			found[i] = slices.DeleteFunc(slices.Clone(set.Extension(names[i]).Instrs), func(in *isa.Instr) bool { return !isPlain(in) })
		}
		return nil
	})
	var standard, vendors []*isa.Instr
	for _, in := range slices.Concat(found...) {
		if in.Ext.Custom() {
			vendors = append(vendors, in)
		} else {
			standard = append(standard, in)
		}
	}
	// Of two vendors' instructions, the one that takes less of the opcodes is less likely to collide with a third.
	slices.SortStableFunc(vendors, func(a, b *isa.Instr) int { return bits.OnesCount64(b.Mask) - bits.OnesCount64(a.Mask) })
	byOutline := map[outline][]*isa.Instr{}
	for _, in := range slices.Concat(s.set.Instrs, standard, vendors) {
		if isPlain(in) {
			sum := in.Summary()
			o := outline{len(registerInputs(sum)), len(sum.Results), sum.Loads, sum.Stores, sum.Jumps}
			byOutline[o] = append(byOutline[o], in)
		}
	}
	return byOutline
}

// isPlain reports whether an instruction could be a proposal.
func isPlain(in *isa.Instr) bool {
	exotic := func(o *isa.Operand) bool {
		return o.Pair || o.Kind != isa.XReg && o.Kind != isa.Imm && o.Kind != isa.PCRel
	}
	if !in.Selectable() || slices.ContainsFunc(in.Operands, exotic) {
		return false
	}
	sum := in.Summary()
	fixed := len(sum.FixedRead)+len(sum.FixedWritten) > 0
	return !fixed && !sum.Far && (!sum.Volatile() || sum.Class == isa.BranchClass && !sum.ReadsState && !sum.ReadsFlags)
}

func registerInputs(sum *isa.Summary) (operands []int) {
	for _, slot := range sum.Inputs {
		if slot.Kind == isa.XReg {
			operands = append(operands, slot.Index)
		}
	}
	return operands
}

// findExisting returns an instruction that could stand at nearly all of a proposal's sites, or nil. It
// compares the two on samples, which is enough for advice that a run then measures.
func (s *search) findExisting(p *proposal) *isa.Instr {
	const nearlyAll, mostSettings = 0.95, 12
	settings := s.settings(p.sites[:p.ownSites])
	settings = settings[:min(len(settings), mostSettings)]
	total := 0.0
	for _, setting := range settings {
		total += setting.saving
	}
	o := outline{p.registers, len(p.results), p.find(ir.OpLoad) != none, p.find(ir.OpStore) != none, p.find(ir.OpBr) != none}
	for _, in := range s.library()[o] {
		if sum := in.Summary(); sum.Read&sum.Written != 0 && p.needsOwnResult() {
			continue
		}
		missed := 0.0
		for _, setting := range settings {
			if missed <= (1-nearlyAll)*total && !s.standsFor(in, p.shape, setting.constants) {
				missed += setting.saving
			}
		}
		if missed <= (1-nearlyAll)*total {
			return in
		}
	}
	return nil
}

// needsOwnResult reports whether an instruction that overwrites an input would often need a copy where a proposal needs none.
func (p *proposal) needsOwnResult() bool {
	const often = 0.25
	for i := range p.registers {
		all, copied := 0.0, 0.0
		for _, at := range p.sites {
			all, copied = all+at.block.times, copied+at.block.times*float64(^at.dying>>i&1)
		}
		if copied < often*all {
			return false
		}
	}
	return p.tie.input == none
}

// trial is a question to canStandFor. The proposals of one shape ask the same.
type trial struct {
	instr     *isa.Instr
	shape     *shape
	constants uint64 // a hash
}

func (s *search) standsFor(in *isa.Instr, sh *shape, constants []int64) bool {
	t := trial{instr: in, shape: sh}
	for _, value := range constants {
		t.constants = mix(t.constants + uint64(value) + 1)
	}
	can, known := s.trials[t]
	if !known {
		can = s.canStandFor(in, sh, constants)
		s.trials[t] = can
	}
	return can
}

// canStandFor tries an instruction in every order of its registers, and with every likely value of its immediates.
func (s *search) canStandFor(in *isa.Instr, sh *shape, constants []int64) bool {
	var inputs [numSamples][]uint64
	var want [numSamples]outcome
	var values isa.Values
	agrees := func(order []int) bool {
		for n := range numSamples {
			if inputs[n] == nil {
				inputs[n] = sh.sampleRegisters(n, constants)
				want[n] = sh.run(inputs[n], constants)
			}
			for i, operand := range order {
				values[operand] = int64(inputs[n][i])
			}
			if !sh.sameOutcome(want[n], runInstr(in, &values)) {
				return false
			}
		}
		return true
	}
	allOrders := orders(registerInputs(in.Summary()))
	var try func(operand int) bool
	try = func(operand int) bool {
		if operand == len(in.Operands) {
			return slices.ContainsFunc(allOrders, agrees)
		}
		return slices.ContainsFunc(likelyValues(in.Operands[operand], constants), func(value int64) bool {
			values[operand] = value
			return try(operand + 1)
		})
	}
	return try(0)
}

// someDistance is how far branches jump when they are tried.
const someDistance = 16

// likelyValues returns what an operand may have to be. A field of bits is often given by a place or a length in a constant.
func likelyValues(o *isa.Operand, constants []int64) []int64 {
	if o.Kind != isa.Imm {
		return []int64{someDistance}
	}
	const word, everyValue = 32, 64
	values := append([]int64{0}, constants...)
	if span := o.Max - o.Min; span >= 0 && span < everyValue {
		values = append(values, 1, 2, 3, 7, 15, o.Max)
		for _, c := range constants {
			length, zeros, ones := int64(bits.Len32(uint32(c))), int64(bits.TrailingZeros64(uint64(c))), int64(bits.OnesCount32(uint32(c)))
			values = append(values, c>>1, c>>2, c>>3, word-c, word-1-c, length-1, length, length+1, zeros, ones-1, word-1-ones)
			for _, other := range constants {
				values = append(values, c-other, other+length-1)
			}
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value int64) bool { return !o.Fits(value) })
}

func orders(items []int) (all [][]int) {
	if len(items) <= 1 {
		return [][]int{items}
	}
	for i, first := range items {
		for _, rest := range orders(slices.Concat(items[:i], items[i+1:])) {
			all = append(all, append([]int{first}, rest...))
		}
	}
	return all
}

// sameOutcome compares results at the shape's widths, in either order.
func (s *shape) sameOutcome(want, got outcome) bool {
	for range s.results {
		narrowed := got
		for i, result := range s.results {
			if bits := s.terms[result].bits; s.lanes.count == 0 || s.lanes.sum > 0 {
				narrowed.results[i] = got.results[i] << (64 - bits) >> (64 - bits)
			}
		}
		if narrowed == want {
			return true
		}
		got.results[0], got.results[1] = got.results[1], got.results[0]
	}
	return len(s.results) == 0 && got == want
}

// runInstr evaluates a behaviour. The value of a register operand here is the register's content.
func runInstr(in *isa.Instr, values *isa.Values) (o outcome) {
	const pc = 0x1000
	b, next := in.Behaviour(), uint64(pc+in.Length)
	m := eval.Machine{
		Get: func(port int, t ir.Type, indices []bitvec.Vec) bitvec.Vec {
			switch p := &b.Ports[port]; p.Kind {
			case isa.PCPort:
				return bitvec.New(t.Bits(), pc)
			case isa.NextPort:
				return bitvec.New(t.Bits(), next)
			case isa.TablePort:
				entries := p.Table.Values[min(indices[0].Uint64(), uint64(len(p.Table.Values))):]
				return bitvec.New(t.Bits(), cmp.Or(entries[:min(len(entries), 1)]...))
			default:
				return bitvec.New(t.Bits(), uint64(values[p.Operand]))
			}
		},
		Set: func(port int, value bitvec.Vec, _ []bitvec.Vec) {
			if b.Ports[port].Kind == isa.PCPort {
				o.jumps = value.Uint64() != next
			}
			if i := slices.IndexFunc(in.Summary().Results, func(slot isa.Slot) bool { return slot.Port == port }); i >= 0 {
				o.results[i] = value.Uint64()
			}
		},
		Load: func(_ int, address uint64, bytes int) (bitvec.Vec, error) {
			value := bitvec.New(8*bytes, memoryAt(address))
			o.address, o.loaded, o.loadBits = address, value.Uint64(), 8*bytes
			return value, nil
		},
		Store: func(_ int, address uint64, value bitvec.Vec) error {
			o.address, o.stored, o.storeBits = address, value.Uint64(), value.Width()
			return nil
		},
	}
	_, _ = m.Run(b.Func) // a plain instruction has no loop, and no callback fails
	return o
}
