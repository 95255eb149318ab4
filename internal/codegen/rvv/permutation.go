package rvv

import (
	"fmt"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// maxVLEN is the longest register for which a described permutation is checked.
const maxVLEN = 4096

// permutation is an instruction that carries out a shuffle.
type permutation struct {
	*form
	// from says which operand of the shuffle each source is, or -1 for an immediate, which is the mask's K.
	from []int
}

type permutationKey struct {
	mask string
	t    ir.Type
}

// describedShuffle returns the one instruction of an extension that does a shuffle, or None.
func (r *Lowerer) describedShuffle(mask ir.Mask, x, y ir.Value) ir.Value {
	t := r.typeOf(x)
	if r.indexing.Do(r.index); len(r.searched) == 0 || !r.Holds(t) || IsMask(t) || mask.Lanes(t.Lanes()) != t.Lanes() {
		return ir.None
	}
	key := permutationKey{fmt.Sprint(mask), t}
	known, ok := r.permutations.Load(key)
	if !ok {
		known, _ = r.permutations.LoadOrStore(key, r.findPermutation(mask, t))
	}
	p := known.(*permutation)
	if p == nil {
		return ir.None
	}
	sources := make([]ir.Value, len(p.from))
	for i, from := range p.from {
		sources[i] = [...]ir.Value{r.number(int(mask.K)), x, y}[from+1]
	}
	return r.emitForm(p.form, t, control{}, sources)
}

func (m *Machine) findPermutation(mask ir.Mask, t ir.Type) *permutation {
	for _, in := range m.searched {
		fm := m.form(in, t.Bits())
		if fm == nil || !onlyMoves(fm) {
			continue
		}
		for _, order := range [...][2]int{{0, 1}, {1, 0}} {
			p, vectors := &permutation{form: fm}, order[:]
			for _, s := range fm.sources {
				switch {
				case s.Kind == isa.Imm && s.Fits(int64(mask.K)):
					p.from = append(p.from, -1)
				case s.Kind == isa.VReg && s.bits == t.Bits() && len(vectors) > 0:
					p.from, vectors = append(p.from, vectors[0]), vectors[1:]
				}
			}
			if len(p.from) == len(fm.sources) && m.permutes(p, mask, t) {
				return p
			}
		}
	}
	return nil
}

// onlyMoves reports whether each lane of the result is some element of a source, chosen without
// looking at any. Then where elements go for one content of the registers is where they always go.
func onlyMoves(fm *form) bool {
	result := laneResult(fm)
	if result == ir.None || fm.Shape != isa.Gather || fm.accumulates || fm.dest.bits != fm.SEW {
		return false
	}
	f := fm.Lane.Func
	element := make([]bool, len(f.Insts))
	for v := range f.Values(ir.Entry) {
		args := f.Args(v)
		if f.Op(v) == ir.OpSelect {
			element[v], args = element[args[1]] || element[args[2]], args[:1]
		} else if f.Op(v) == ir.OpGet {
			element[v] = fm.Lane.Ports[f.Inst(v).Aux].Kind == isa.VPort
		}
		if f.Op(v) != ir.OpSet && slices.ContainsFunc(args, func(arg ir.Value) bool { return element[arg] }) {
			return false
		}
	}
	return element[result]
}

// permutes follows every lane, at every VLEN that the machine may have.
func (m *Machine) permutes(p *permutation, mask ir.Mask, t ir.Type) bool {
	for vlen := m.minVLEN; vlen <= max(maxVLEN, m.minVLEN); vlen *= 2 {
		length := t.Lanes()
		if t.IsScalable() {
			length *= vlen / blockBits
		}
		// Elements are numbered as they are read. Two different bases expose a constant among them.
		for _, base := range [...]uint64{1, 101} {
			trace := laneTrace{permutation: p, set: m.set, k: mask.K, length: length, vlmax: m.containerLanes(t) * vlen / blockBits, base: base}
			for trace.lane = range length {
				if want := mask.Source(trace.lane, length); want >= 0 && trace.source() != want {
					return false
				}
			}
		}
	}
	return true
}

// laneTrace evaluates one lane of an instruction to learn where its element comes from.
type laneTrace struct {
	*permutation
	set                 *isa.Set
	k                   int32
	length, vlmax, lane int
	base                uint64

	machine eval.Machine
	reads   []int // the lane of the shuffle's operands behind each read, or -1
	unknown bool  // the lane depends on something else
	result  uint64
}

// source returns the lane that is copied, counting through both operands, or -1.
func (t *laneTrace) source() int {
	t.reads = t.reads[:0]
	t.machine.Get = t.get
	t.machine.Set = func(_ int, value bitvec.Vec, _ []bitvec.Vec) { t.result = value.Uint64() - t.base }
	if _, err := t.machine.Run(t.Lane.Func); err != nil || t.unknown || t.result >= uint64(len(t.reads)) {
		return -1
	}
	return t.reads[t.result]
}

func (t *laneTrace) get(number int, of ir.Type, indices []bitvec.Vec) bitvec.Vec {
	port, value := t.Lane.Ports[number], 0
	source := slices.IndexFunc(t.sources, func(s slot) bool { return s.index == port.Operand })
	switch csr := t.set.CSRAt(port.Number); {
	case port.Kind == isa.LanePort:
		value = t.lane
	case port.Kind == isa.VLMaxPort:
		value = t.vlmax
	case port.Kind == isa.CSRPort && csr != nil && csr.Name == "vl":
		value = t.length
	case port.Kind == isa.OperandPort && source >= 0 && t.from[source] < 0:
		value = int(t.k)
	case port.Kind == isa.VPort && source >= 0:
		element := t.lane
		if port.Indexed {
			element = indices[0].Amount(t.length)
		} else if port.Layout == isa.First {
			element = 0
		}
		if t.reads = append(t.reads, -1); element < t.length {
			t.reads[len(t.reads)-1] = t.from[source]*t.length + element
		}
		value = int(t.base) + len(t.reads) - 1
	default:
		t.unknown = true
	}
	return bitvec.FromInt(of.Bits(), int64(value))
}
