package analysis

import (
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Bits holds the known and the demanded bits of a whole function. Its zero value is ready, and reuses its memory.
type Bits struct {
	f       *ir.Func
	known   []Known
	demands []Demand
	carried []ir.Value // the phis that a cycle leads back to
	work    []ir.Value
}

func hasBits(t ir.Type) bool { return t.Kind() == ir.KindInt || t.Kind() == ir.KindPtr }

// optimisticRounds is how often cycles may change their phis before all of those are given up on.
const optimisticRounds = 6

// FindKnown works out what is known of each integer and pointer. It assumes the best of a loop, and repeats until that
// holds. The edges of cfg must be current.
func (b *Bits) FindKnown(f *ir.Func, cfg *ir.CFG) {
	b.f, b.known, b.carried = f, reuse.Zeroed(b.known, len(f.Insts)), b.carried[:0]
	for round, order := 0, cfg.Order; len(order) > 0; round++ {
		for _, block := range order {
			for v := range f.Values(block) {
				switch {
				case !hasBits(f.Type(v)):
				case f.Op(v) != ir.OpPhi:
					b.known[v] = Result(f, v, b.Known)
				default:
					if b.known[v] = b.merged(v); round == 0 && cfg.EndsCycle(block) {
						b.carried = append(b.carried, v)
					}
				}
			}
		}
		first := len(cfg.Order)
		for _, phi := range b.carried {
			merged := b.merged(phi)
			if merged == b.known[phi] {
				continue
			}
			// A counter would take a round for each bit, so what has changed twice keeps only its trailing zeros.
			switch width := merged.Width(); {
			case round >= optimisticRounds:
				merged = Unknown(width)
			case round > 0:
				merged = known(width, lowMask(merged.TrailingZeros()), 0, width, width)
			}
			b.known[phi], first = merged, min(first, cfg.Index(f.Inst(phi).Block))
		}
		order = cfg.Order[first:]
	}
}

func (b *Bits) merged(phi ir.Value) Known {
	merged := b.known[phi]
	for _, arg := range b.f.Args(phi) {
		merged = merged.Join(b.Known(arg))
	}
	return merged
}

// Known returns what FindKnown found of an integer or a pointer.
func (b *Bits) Known(v ir.Value) Known {
	if int(v) >= len(b.known) || b.f.Inst(v).Block == ir.NoBlock {
		return KnownOf(b.f, v)
	}
	return b.known[v]
}

// FindDemands follows FindKnown, and works out which bits of each value the effects of the function depend on.
func (b *Bits) FindDemands(cfg *ir.CFG) {
	f := b.f
	b.demands = reuse.Zeroed(b.demands, len(f.Insts))
	for _, block := range cfg.Order {
		for v := range f.Values(block) {
			if f.Inst(v).HasEffect() {
				b.work = append(b.work, v)
			}
		}
	}
	for len(b.work) > 0 {
		v := b.work[len(b.work)-1]
		b.work = b.work[:len(b.work)-1]
		for i, arg := range f.Args(v) {
			demand := Low(max(f.Type(arg).Bits(), 1))
			if hasBits(f.Type(arg)) && hasBits(f.Type(v)) {
				demand = b.demands[v].Operand(f, v, i, b.Known)
			}
			if demand = demand.Union(b.demands[arg]); demand != b.demands[arg] {
				b.demands[arg], b.work = demand, append(b.work, arg)
			}
		}
	}
}

// Demand returns what FindDemands found of a value. One that is no integer or pointer is demanded whole or not at all.
func (b *Bits) Demand(v ir.Value) Demand { return b.demands[v] }
