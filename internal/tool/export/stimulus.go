package export

import (
	"math/rand/v2"

	"rivet/internal/base/bitvec"
	"rivet/internal/isa"
)

// Stimulus makes up operands and values for test vectors and benches.
type Stimulus struct {
	Random *rand.Rand
	// Edges counts down through the combinations of edge values. It is negative for random ones.
	Edges int
}

// Draw returns the next edge value of a width, or a random one.
func (s *Stimulus) Draw(width int, float bool) bitvec.Vec {
	edges := []bitvec.Vec{bitvec.Zero(width), bitvec.Ones(width), bitvec.New(width, 1), bitvec.MinSigned(width), bitvec.MaxSigned(width)}
	if fraction := map[int]int{16: 10, 32: 23, 64: 52}[width]; float && fraction != 0 {
		infinity := bitvec.MaxSigned(width).LShr(fraction).Shl(fraction)
		edges[4] = infinity
		edges = append(edges, infinity.Sub(edges[2]), infinity.Add(edges[2]), infinity.LShr(1).And(infinity))
	} else if width == 64 {
		edges = append(edges, bitvec.FromInt(64, -1<<31), bitvec.New(64, 1<<31-1))
	}
	if s.Edges >= 0 {
		// Each input moves on with every row, and later ones further, so that pairs mix early.
		choice := s.Edges % len(edges)
		s.Edges = s.Edges/len(edges) + choice
		return edges[choice]
	}
	words := make([]uint64, (width+63)/64)
	for i := range words {
		words[i] = s.Random.Uint64()
	}
	value := bitvec.FromWords(width, words...)
	switch s.Random.IntN(8) {
	case 0:
		return edges[s.Random.IntN(len(edges))]
	case 1, 2:
		return value.AShr(s.Random.IntN(width))
	}
	return value
}

// Operands chooses registers and immediates. The registers are distinct and not x0, unless share is
// set: then each is often x0 or one that an earlier operand has, which is where forwarding and
// write ports go wrong.
func (s *Stimulus) Operands(in *isa.Instr, share bool) (values isa.Values, ok bool) {
	taken := map[*isa.RegisterFile]uint64{in.Set().Files[isa.XReg]: 1}
	for i, o := range in.Operands {
		if !o.Kind.IsRegister() {
			values[i] = o.Value(int64(s.Draw(o.Bits, false).Uint64()) &^ (o.Align - 1))
			continue
		}
		values[i] = (o.Min + s.Random.Int64N(o.Max-o.Min+1)) &^ (o.Align - 1)
		if o.Kind == isa.VReg {
			values[i] &^= 1<<s.Random.IntN(4) - 1 // so that it can start a group
		}
		if share {
			switch other := s.Random.IntN(i + 2); {
			case other == i && s.Random.IntN(2) == 0:
				values[i] = 0
			case other < i && in.Operands[other].File == o.File:
				values[i] = values[other] | int64(s.Random.IntN(in.Operands[other].Span()))
			}
		} else if taken[o.File]>>values[i]&1 != 0 && o.Kind != isa.VReg {
			return values, false
		}
		taken[o.File] |= (1<<o.Span() - 1) << values[i]
	}
	return values, in.Allows(&values)
}
