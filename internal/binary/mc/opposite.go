package mc

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// opposite returns the branch that is taken exactly when in is not, given the same operands; or nil.
// It goes by the behaviours, so a described pair of branches is found as the standard ones are.
func (u *Unit) opposite(in *isa.Instr) *isa.Instr {
	found, known := u.opposites[in]
	if known {
		return found
	}
	for _, other := range in.Set().Instrs {
		// The operands come first, since they are there to read and a behaviour must be lowered.
		if other != in && other.Expands == nil && slices.EqualFunc(in.Operands, other.Operands, sameOperand) && areOpposites(in.Behaviour(), other.Behaviour()) {
			found = other
			break
		}
	}
	u.opposites[in] = found
	return found
}

func sameOperand(a, b *isa.Operand) bool {
	return a.Kind == b.Kind && a.File == b.File && a.Pair == b.Pair && a.Min == b.Min && a.Max == b.Max && a.Align == b.Align
}

// condition returns the comparison on which a behaviour branches, if branching is all that it does; else ir.None.
func condition(b *isa.Behaviour) ir.Value {
	if b == nil || b.Effects != (isa.Effects{Jumps: true}) || len(b.Func.Blocks) != 1 {
		return ir.None
	}
	f, found := b.Func, ir.None
	for v := range f.Values(0) {
		if f.Op(v) != ir.OpSet {
			continue
		}
		choice := f.Arg(v, 0)
		if b.Ports[f.Inst(v).Aux].Kind != isa.PCPort || f.Op(choice) != ir.OpSelect {
			return ir.None
		}
		found = f.Arg(choice, 0)
	}
	if found == ir.None || f.Op(found) != ir.OpICmp || f.CountUses(nil)[found] != 1 {
		return ir.None
	}
	return found
}

// areOpposites reports whether two behaviours are the same, step for step, but for inverse conditions.
func areOpposites(a, b *isa.Behaviour) bool {
	test := condition(a)
	if test == ir.None || condition(b) != test || !slices.Equal(a.Ports, b.Ports) || len(a.Func.Insts) != len(b.Func.Insts) {
		return false
	}
	for i := range a.Func.Insts {
		v := ir.Value(i)
		x, y := *a.Func.Inst(v), b.Func.Inst(v)
		if v == test {
			x.Sub = uint8(x.Pred().Inverse())
		}
		sameStep := x.Op == y.Op && x.Sub == y.Sub && x.Type == y.Type && x.Aux == y.Aux
		if !sameStep || !slices.Equal(a.Func.Args(v), b.Func.Args(v)) {
			return false
		}
	}
	return true
}
