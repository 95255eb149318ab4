package rvv

import (
	"cmp"
	"fmt"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// An instruction that only moves elements is used for a shuffle once it has been run, at every VLEN that the machine
// may have, and each lane has come from the right place.

// maxVLEN is the longest register for which a described permutation is checked.
const maxVLEN = 4096

// permutation is an instruction that carries out a shuffle, or the reason why it does not.
type permutation struct {
	*form
	// from says which operand of the shuffle each source is, or fromConstant.
	from []int
	// length is the type whose lanes are its vl: that of the operands or that of the result, which differ for a
	// concat or a split. The registers are always those of the larger.
	length ir.Type
	fault  string
}

// fromConstant stands for a scalar source, which is given the mask's K.
const fromConstant = -1

type permutationKey struct {
	instr int
	mask  string
	t     ir.Type
}

// shuffleTypes returns the result of a shuffle of operands of type t, and the larger of the two types.
func shuffleTypes(mask ir.Mask, t ir.Type) (result, larger ir.Type) {
	return t.WithLanes(mask.Lanes(t.Lanes())), t.WithLanes(max(mask.Lanes(t.Lanes()), t.Lanes()))
}

// describedShuffle returns the one instruction of an extension that does a shuffle, or None.
func (r *Lowerer) describedShuffle(mask ir.Mask, x, y ir.Value) ir.Value {
	t := r.typeOf(x)
	result, larger := shuffleTypes(mask, t)
	r.indexing.Do(r.index)
	for _, in := range r.searched {
		p := r.permutation(in, mask, storedType(t))
		if p.fault != "" {
			continue
		}
		if IsMask(t) {
			return r.toMask(r.describedShuffle(mask, r.toBytes(x), r.toBytes(y)))
		}
		sources := make([]ir.Value, len(p.from))
		for i, from := range p.from {
			if sources[i] = r.number(int(mask.K)); from != fromConstant {
				sources[i] = r.view(larger, [...]ir.Value{x, y}[from])
			}
		}
		c := control{}
		if p.length != larger {
			c.length = r.laneCount(p.length)
		}
		return r.view(result, r.emitForm(p.form, larger, c, sources))
	}
	return ir.None
}

func (m *Machine) permutation(in *isa.Instr, mask ir.Mask, t ir.Type) *permutation {
	key := permutationKey{in.ID, fmt.Sprint(mask), t}
	known, ok := m.permutations.Load(key)
	if !ok {
		known, _ = m.permutations.LoadOrStore(key, m.findPermutation(in, mask, t))
	}
	return known.(*permutation)
}

func (m *Machine) findPermutation(in *isa.Instr, mask ir.Mask, t ir.Type) *permutation {
	fm := m.form(in, t.Bits())
	result, larger := shuffleTypes(mask, t)
	switch {
	case fm == nil:
		return &permutation{fault: fmt.Sprintf("it does not work on elements of %d bits", t.Bits())}
	case !onlyMoves(fm):
		return &permutation{fault: "it does more than move elements of one width"}
	case mask.Name == ir.MaskSplitLow && len(fm.sources) > 1:
		// Every concat and slide can leave the first lanes in place, but so does doing nothing.
		return &permutation{fault: "that needs no instruction, so it takes only one with a single source"}
	case !m.Holds(larger):
		return &permutation{fault: "that takes more than eight registers"}
	}
	first := ""
	for _, length := range slices.Compact([]ir.Type{result, t}) {
		for _, order := range [...][2]int{{0, 1}, {1, 0}} {
			p := &permutation{form: fm, length: length}
			if p.fault = p.deal(order[:], mask); p.fault == "" {
				p.fault = m.trace(p, mask, t)
			}
			if p.fault == "" {
				return p
			}
			first = cmp.Or(first, p.fault)
		}
	}
	return &permutation{fault: first}
}

// deal gives the operands of a shuffle to the sources, in an order, and says what is wrong if it cannot.
func (p *permutation) deal(order []int, mask ir.Mask) (fault string) {
	for _, s := range p.sources {
		switch {
		case s.Kind == isa.XReg, s.Kind == isa.Imm && s.Fits(int64(mask.K)):
			p.from = append(p.from, fromConstant)
		case s.Kind == isa.Imm:
			return fmt.Sprintf("%s would be %d, and must be %s", s.Name, mask.K, s.Range())
		case s.Kind == isa.VReg && s.bits == p.SEW && len(order) > 0:
			p.from, order = append(p.from, order[0]), order[1:]
		default:
			return "a shuffle has no value for " + s.Name
		}
	}
	var values isa.Values
	for _, s := range p.sources {
		values[s.index] = int64(mask.K)
	}
	return p.brokenRule(&values)
}

// onlyMoves reports whether each element of the result is some element of a source, chosen without
// looking at any. Then where elements go for one content of the registers is where they always go.
func onlyMoves(fm *form) bool {
	if !fm.isPlain() || fm.accumulates || fm.dest.bits != fm.SEW {
		return false
	}
	f := fm.Full.Func
	element, moves := make([]bool, len(f.Insts)), false
	isElement := func(v ir.Value) bool { return element[v] }
	for changed := true; changed; {
		changed = false
		for v := range ir.Value(len(f.Insts)) {
			if f.Inst(v).Block == ir.NoBlock {
				continue
			}
			// Elements may pass through these operands, and must not reach the others.
			var passed []ir.Value
			others, reads := f.Args(v), false
			switch in := f.Inst(v); in.Op {
			case ir.OpPhi:
				passed, others = others, nil
			case ir.OpSelect:
				passed, others = others[1:], others[:1]
			case ir.OpSet:
				passed, others = others[:1], others[1:]
				moves = moves || element[passed[0]]
			case ir.OpGet:
				port := fm.Full.Ports[in.Aux]
				reads = port.Kind == isa.VPort && port.Operand >= 0
			}
			if slices.ContainsFunc(others, isElement) {
				return false
			}
			if !element[v] && (reads || slices.ContainsFunc(passed, isElement)) {
				element[v], changed = true, true
			}
		}
	}
	return moves
}

// labels are what an element is given, by its number, in the runs of one trace. A byte is too small for a number,
// so it takes two runs; the third tells an element from a constant.
var labels = [...]func(number int) uint8{
	func(number int) uint8 { return uint8(number) }, func(number int) uint8 { return uint8(number >> 8) },
	func(number int) uint8 { return ^uint8(number) },
}

// trace follows every lane, and describes the first that goes wrong.
func (m *Machine) trace(p *permutation, mask ir.Mask, t ir.Type) (fault string) {
	_, larger := shuffleTypes(mask, t)
	for vlen := m.minVLEN; vlen <= max(maxVLEN, m.minVLEN); vlen *= 2 {
		scale := 1
		if t.IsScalable() {
			scale = vlen / blockBits
		}
		run := laneTrace{
			permutation: p, set: m.set, k: mask.K,
			lanes: t.Lanes() * scale, vl: p.length.Lanes() * scale, vlmax: m.containerLanes(larger) * vlen / blockBits,
		}
		sources := run.sources(mask.Lanes(run.lanes))
		if run.unknown {
			return "where it moves elements depends on more than its operands, vl and vlmax"
		}
		for lane, got := range sources {
			if want := mask.Source(lane, run.lanes); want >= 0 && got != want {
				return fmt.Sprintf("with %d lanes, lane %d must be %s, but the instruction gives %s",
					run.lanes, lane, describeLane(want, run.lanes), describeLane(got, run.lanes))
			}
		}
	}
	return ""
}

func describeLane(source, lanes int) string {
	if source < 0 || source >= 2*lanes {
		return "no lane of either operand"
	}
	return fmt.Sprintf("lane %d of the %s operand", source%lanes, [...]string{"first", "second"}[source/lanes])
}

// laneTrace runs an instruction to learn where its elements come from.
type laneTrace struct {
	*permutation
	set              *isa.Set
	k                int32
	lanes, vl, vlmax int

	label   func(number int) uint8
	unknown bool // the result depends on something else
}

// nowhere numbers the elements that are no lane of either operand.
const nowhere = 1<<16 - 1

// sources returns, for each of so many lanes of the result, the lane that is copied, counting through both operands.
func (t *laneTrace) sources(count int) []int {
	var results [len(labels)][]uint8
	for i := range labels {
		t.label, results[i] = labels[i], make([]uint8, count)
		machine := eval.Machine{Get: t.get, Set: func(number int, value bitvec.Vec, indices []bitvec.Vec) {
			if lane := t.element(number, indices); t.Full.Ports[number].Kind == isa.VPort && lane < count {
				results[i][lane] = uint8(value.Uint64())
			}
		}}
		if _, err := machine.Run(t.Full.Func); err != nil {
			t.unknown = true
		}
	}
	sources := make([]int, count)
	for lane := range sources {
		if sources[lane] = int(results[0][lane]) | int(results[1][lane])<<8; results[2][lane] != ^results[0][lane] {
			sources[lane] = nowhere
		}
	}
	return sources
}

func (t *laneTrace) element(number int, indices []bitvec.Vec) int {
	if t.Full.Ports[number].Indexed {
		return indices[0].Amount(nowhere)
	}
	return 0
}

func (t *laneTrace) get(number int, of ir.Type, indices []bitvec.Vec) bitvec.Vec {
	port, value := t.Full.Ports[number], 0
	source := slices.IndexFunc(t.form.sources, func(s slot) bool { return s.index == port.Operand })
	switch csr := csrName(t.set, port); {
	case port.Kind == isa.VLMaxPort:
		value = t.vlmax
	case csr == "vl":
		value = t.vl
	case csr == "vstart", port.Kind == isa.VPort && port.Operand < 0 && t.Mask >= 0:
	case port.Kind == isa.OperandPort && port.Operand == t.Mask:
		value = 1 // unmasked
	case port.Kind != isa.VPort && source >= 0 && t.from[source] == fromConstant:
		value = int(t.k)
	case port.Kind == isa.VPort && source >= 0 && port.Type.Bits() == t.SEW:
		if value = int(t.label(nowhere)); t.element(number, indices) < t.lanes {
			value = int(t.label(t.from[source]*t.lanes + t.element(number, indices)))
		}
	default:
		t.unknown = true
	}
	return bitvec.FromInt(of.Bits(), int64(value))
}
