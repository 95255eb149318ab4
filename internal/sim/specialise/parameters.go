package specialise

import (
	"math"
	"slices"

	"rivet/internal/ir/analysis"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// Most instructions of one kind differ only in a small immediate. So a template is first made with a variable in its
// place, the parameter. That is right for any value, since the lifter has known no more of it than its shape says. It is
// kept if the parameter has ended up only where a constant would have, and otherwise each value gets a template.

const (
	// parameter is free, as only an instruction with several blocks has carried temporaries.
	parameter = FirstCarried
	// parameterOffset is the Imm of an access whose offset is the parameter.
	parameterOffset = math.MinInt32
)

// parameterOf returns the one port of a behaviour that reads an operand's value, or -1.
func parameterOf(b *isa.Behaviour) int {
	isOperand := func(port isa.Port) bool { return port.Kind == isa.OperandPort }
	if n := slices.IndexFunc(b.Ports, isOperand); n >= 0 && !slices.ContainsFunc(b.Ports[n+1:], isOperand) {
		return n
	}
	return -1
}

// knownOfParameter returns what a template may know of an operand's value, or false if that needs a template of its own.
// Much is folded for zero, and little for the rest. Of a jump's operand, the lowest bits say whether it is aligned.
func knownOfParameter(o *isa.Operand, k int64, jumps bool) (known parameterShape, ok bool) {
	if k == 0 || k < o.Min || k > o.Max || o.Min < -MaxOffset || o.Max > MaxOffset {
		return known, false
	}
	if known = (parameterShape{int16(o.Min), int16(o.Max), 0, 0}); jumps {
		known.lowBits, known.low = 2, int16(k&3)
	}
	return known, true
}

// parameterShape is the range of a parameter, and the value of so many of its low bits. It is zero if there is none.
type parameterShape struct{ min, max, lowBits, low int16 }

func (s parameterShape) value() value {
	x := variable(parameter, false)
	if x.bits = constant(int64(s.min)).bits.Join(constant(int64(s.max)).bits).Lengths(); s.lowBits > 0 {
		x.bits = x.bits.Meet(analysis.Unknown(64 - int(s.lowBits)).Concat(analysis.Constant(int(s.lowBits), int64(s.low))))
	}
	return x
}

// takesParameter reports whether an operation has the parameter only where it might have had a constant.
func (op *Op) takesParameter() bool {
	switch at := slices.Index(op.Args[:], parameter); {
	case at < 0:
		return true
	case slices.Contains(op.Args[at+1:], parameter):
		return false
	case op.Code == Move:
		return op.Size == 8
	default:
		return at == 1 && op.Args[0] > None && slices.Contains([]Code{Add, And, Or, Xor, Shl, Shr, Compare}, op.Code)
	}
}

// branchByParameter makes a Branch of u's one block, if that has only chosen between pc plus the parameter and a known
// address. It returns the way that goes by the parameter, whose address is left as pc, or -1.
func branchByParameter(u *Unit, h *hart.Hart, pc uint64) int {
	end := &u.Blocks[0]
	if len(u.Ops) != 2 || !end.End.IsIndirect() || end.End.IsCall() {
		return -1
	}
	sum, choice := u.Ops[0], u.Ops[1]
	base, isKnown := u.Constant(sum.Args[1])
	isRelative := sum.Code == Add && sum.Args[0] == parameter && isKnown && h.Word(uint64(base)) == pc && 8*int(sum.Size) == h.Set.XLEN
	if !isRelative || choice.Code != Select || choice.Size != sum.Size || choice.Dst != end.A || sum.Dst.IsGuest() || choice.Dst.IsGuest() {
		return -1
	}
	way := slices.Index(choice.Args[:], sum.Dst) - 2
	if way < 0 || choice.Args[3-way] >= 0 || slices.Contains(choice.Args[:], parameter) {
		return -1
	}
	other, _ := u.Constant(choice.Args[3-way])
	u.Ops, *end = u.Ops[:0], Block{End: Branch, Pred: choice.Pred, Size: choice.From, A: choice.Args[0], B: choice.Args[1], Retires: 1}
	end.Succs[way].PC, end.Succs[1-way].PC = pc, h.Word(uint64(other))
	return way
}
