package specialise

import (
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// needsContext reports whether a vector instruction may soon follow pc that
// depends on the present vtype. Other code is translated once for all contexts.
func (l *Lifter) needsContext(pc uint64) bool {
	needs, seen := l.vectorAhead[pc]
	if !seen {
		budget := 96
		needs = l.findVector(pc, &budget)
		l.vectorAhead[pc] = needs
	}
	return needs
}

func (l *Lifter) findVector(pc uint64, budget *int) bool {
	var in hart.Instruction
	for ; *budget > 0; pc += uint64(in.Length) {
		*budget--
		if _, ok := l.hart.Decode(pc, &in); !ok {
			return false
		}
		if in.Base.IsVector() {
			return true
		}
		b := in.Base.Behaviour()
		for _, port := range b.Ports {
			// Setting a new length needs no context, but keeping the old one does.
			if port.Kind == isa.CSRPort && port.Written && port.Operand < 0 && isSlot(port.Number, hart.VType) {
				return keepsLength(&in)
			}
		}
		if !b.Jumps {
			continue
		}
		for n, o := range in.Base.Operands {
			if o.Kind != isa.PCRel {
				continue
			}
			if _, links := b.Access(0); links && in.Values[0] != 0 {
				return false
			}
			half := *budget / 2
			if *budget -= half; l.findVector(pc+uint64(in.Values[n]), &half) {
				return true
			}
			if b.Port(isa.XPort, 1) >= 0 {
				return l.findVector(pc+uint64(in.Length), budget)
			}
		}
		return false
	}
	return false
}

func keepsLength(in *hart.Instruction) bool {
	for n, o := range in.Base.Operands {
		if o.Kind == isa.XReg && in.Values[n] != 0 {
			return false
		}
	}
	return true
}

func isSlot(csr int, want hart.Slot) bool {
	slot, ok := hart.CSRSlot(csr)
	return ok && slot == want
}
