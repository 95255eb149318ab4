package ir

// Pred is the predicate of a comparison. A float predicate is the set of outcomes for which it
// holds: equal 1, greater 2, less 4 and unordered 8, which is LLVM's numbering.
type Pred uint8

// The predicates.
const (
	FFalse Pred = iota
	FOEQ
	FOGT
	FOGE
	FOLT
	FOLE
	FONE
	FORD
	FUNO
	FUEQ
	FUGT
	FUGE
	FULT
	FULE
	FUNE
	FTrue

	// Each integer predicate lies beside its inverse.
	EQ
	NE
	SLT
	SGE
	SGT
	SLE
	ULT
	UGE
	UGT
	ULE

	NumPreds
)

// IsFloat reports whether p compares floats.
func (p Pred) IsFloat() bool { return p < EQ }

// IsEquality reports whether p is EQ or NE.
func (p Pred) IsEquality() bool { return p == EQ || p == NE }

// IsSigned reports whether p orders signed integers.
func (p Pred) IsSigned() bool { return p >= SLT && p <= SLE }

// IsUnsigned reports whether p orders unsigned integers.
func (p Pred) IsUnsigned() bool { return p >= ULT }

// Inverse returns the predicate that holds exactly when p does not.
func (p Pred) Inverse() Pred {
	if p.IsFloat() {
		return p ^ 15
	}
	return p ^ 1
}

// Swapped returns the predicate that gives the same answer with the operands exchanged.
func (p Pred) Swapped() Pred {
	switch {
	case p.IsFloat():
		return p&9 | p&2<<1 | p&4>>1
	case p.IsEquality():
		return p
	}
	return SLT + ((p - SLT) ^ 2)
}

// Unsigned returns the unsigned counterpart of a signed predicate, and any other unchanged.
func (p Pred) Unsigned() Pred {
	if p.IsSigned() {
		return p + (ULT - SLT)
	}
	return p
}

// Holds evaluates an integer predicate on two values sign-extended from the same width.
func (p Pred) Holds(a, b int64) bool {
	var result bool
	switch p &^ 1 {
	case EQ:
		result = a == b
	case SLT:
		result = a < b
	case SGT:
		result = a > b
	case ULT:
		result = uint64(a) < uint64(b)
	case UGT:
		result = uint64(a) > uint64(b)
	}
	return result != (p&1 != 0)
}

// String spells the predicate as LLVM does.
func (p Pred) String() string {
	return [NumPreds]string{
		"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
		"eq", "ne", "slt", "sge", "sgt", "sle", "ult", "uge", "ugt", "ule",
	}[p]
}
