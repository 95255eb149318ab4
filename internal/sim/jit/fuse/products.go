package fuse

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// C has no product of two words, so portable code makes one from the four products of their halves. This file reads
// the block's values as forms (halves.go), and has the host multiply where one is the upper or the lower word of that:
//
//	upper = uh*vh + (ul*vh + uh*vl + ul*vl/B) / B
//	lower = ul*vl + B * (ul*vh + uh*vl)

// Contents are sets of the registers that hold something of note where a block starts. B is 2 to the half of XLEN.
type Contents struct {
	// Masks hold B-1, Units hold B, and Halves hold less than B.
	Masks, Units, Halves uint32
}

func (a Contents) with(b Contents) Contents {
	return Contents{a.Masks | b.Masks, a.Units | b.Units, a.Halves | b.Halves}
}

// These bound the work for each value. A product of words has about eight terms on its way, and sums of four words.
const mostTerms, mostSummed, deepestSum = 14, 8, 3

// halved is a word by its halves.
type halved struct{ upper, lower Var }

type multiplier struct {
	algebra
	wordSize uint8
	forms    []form
	// allowed is what may be assumed, and assumed what the new operations rely on.
	allowed, assumed Contents
	// joined has the words that were made of halves, and whole the products of those on RV32.
	joined map[halved]Var
	whole  map[[2]Var]Var
}

// findProducts reports whether it found any.
func (f *Fuser) findProducts(xlen int, allowed Contents) (found bool) {
	const leastProducts = 4
	products := 0
	for n := range f.values {
		if f.values[n].op.Code == specialise.Mul {
			products++
		}
	}
	if products < leastProducts {
		return false
	}
	f.multiplier = multiplier{
		algebra: algebra{half: int64(xlen / 2)}, wordSize: uint8(xlen / 8), allowed: allowed,
		forms: make([]form, len(f.values)), joined: map[halved]Var{}, whole: map[[2]Var]Var{},
	}
	f.rewrite(func(v Var, op Op) {
		switch x, ok := f.formOfResult(v, &op); {
		case !ok:
		case joinsBits(op.Code) && f.multiply(v, x):
			found = true
		case len(x.sum) <= mostTerms && x.upper <= mostSummed<<f.half:
			f.forms[v-specialise.FirstLocal] = x
		}
	})
	return found
}

func (f *Fuser) isOnWords(op *Op) bool { return isPure(op) && op.Size == f.wordSize && !op.Narrow }

// onWords is definition for an operation on whole words.
func (f *Fuser) onWords(v Var, code specialise.Code) (Op, bool) {
	op, ok := f.definition(v, code)
	return op, ok && f.isOnWords(&op)
}

func (f *Fuser) formOf(v Var) form {
	if n := int(v - specialise.FirstLocal); n < len(f.forms) && f.forms[n].sum != nil {
		return f.forms[n]
	}
	return f.word(v)
}

func (f *Fuser) isConstant(v Var, k uint64) bool {
	known, ok := f.known(v)
	return ok && uint64(known) == k
}

// entryIn returns the set of the register that v came in, if that is among some.
func (f *Fuser) entryIn(v Var, registers uint32) uint32 {
	if !isValue(v) || f.value(v).entry == specialise.None {
		return 0
	}
	return registers & (1 << f.value(v).entry)
}

func (f *Fuser) formOfResult(v Var, op *Op) (x form, ok bool) {
	a, b := op.Args[0], op.Args[1]
	switch byHalf := f.isConstant(b, uint64(f.half)); {
	case !f.isOnWords(op) || !isValue(a):
	case op.Code == specialise.Shl && byHalf:
		return f.shiftedUp(f.carryOrForm(a)), true
	case op.Code == specialise.Shr && byHalf && !op.Signed:
		return f.lowerHalf(f.divided(f.formOf(a))), true
	case op.Code == specialise.Extend && !op.Signed && 2*op.From == f.wordSize:
		return f.lowerHalf(f.formOf(a)), true
	case op.Code == specialise.And:
		return f.formOfMasked(a, b)
	case !isValue(b):
	case op.Code == specialise.Mul:
		first, isFirstHalf := f.asHalf(a)
		second, isSecondHalf := f.asHalf(b)
		return form{alone(v), f.mask() - 1, 1, first.with(second)}, isFirstHalf && isSecondHalf
	case joinsBits(op.Code):
		x, y := f.formOf(a), f.formOf(b)
		areApart := func(x, y form) bool { return len(x.sum.ofPower(0)) == 0 && y.upper == 0 }
		return f.total(x, y), op.Code == specialise.Add || areApart(x, y) || areApart(y, x)
	}
	return x, false
}

// asHalf returns what must be assumed for v to be less than B.
func (f *Fuser) asHalf(v Var) (Contents, bool) {
	if register := f.entryIn(v, f.allowed.Halves); register != 0 {
		return Contents{Halves: register}, true
	}
	x := f.formOf(v)
	return x.assumes, x.upper == 0
}

// formOfMasked finds x & (B-1), and -carry & B.
func (f *Fuser) formOfMasked(a, b Var) (x form, ok bool) {
	for _, pair := range [...][2]Var{{a, b}, {b, a}} {
		v, mask := pair[0], pair[1]
		if negation, ok := f.onWords(v, specialise.Sub); ok && f.isConstant(negation.Args[0], 0) {
			register := f.entryIn(mask, f.allowed.Units)
			if x, ok = f.carryOf(negation.Args[1]); ok && (register != 0 || f.isConstant(mask, 1<<f.half)) {
				x.assumes.Units |= register
				return f.shiftedUp(x), true
			}
		} else if register := f.entryIn(mask, f.allowed.Masks); isValue(v) && (register != 0 || f.isConstant(mask, f.mask())) {
			x = f.lowerHalf(f.formOf(v))
			x.assumes.Masks |= register
			return x, true
		}
	}
	return x, false
}

// carryOrForm is for a value that is shifted up. Any other carry stays an atom, so that it can be added to a product.
func (f *Fuser) carryOrForm(v Var) form {
	if x, ok := f.carryOf(v); ok {
		return x
	}
	return f.formOf(v)
}

// carryOf returns the form of v if that asks whether a sum is below one of its terms.
func (f *Fuser) carryOf(v Var) (x form, ok bool) {
	test, ok := f.definition(v, specialise.Compare)
	if !ok || test.Pred != ir.ULT || test.Size != f.wordSize || !isValue(test.Args[1]) {
		return x, false
	}
	x = f.formOf(test.Args[1])
	rest, ok := f.without(test.Args[0], test.Args[1], deepestSum)
	if !ok || f.overflows(x) || f.overflows(rest) {
		return x, false
	}
	return f.divided(f.divided(f.total(x, rest))), true
}

// without returns the form of the other terms, if v is a sum that has some term.
func (f *Fuser) without(v, term Var, depth int) (rest form, ok bool) {
	add, ok := f.onWords(v, specialise.Add)
	if !ok || depth == 0 || !isValue(add.Args[0]) || !isValue(add.Args[1]) {
		return rest, false
	}
	for k, arg := range add.Args[:2] {
		other := f.formOf(add.Args[1-k])
		if arg == term {
			return other, true
		}
		if rest, ok := f.without(arg, term, depth-1); ok {
			return f.total(rest, other), true
		}
	}
	return rest, false
}

// multiply rewrites v if its form is a word of a product, plus some other values.
func (f *Fuser) multiply(v Var, x form) bool {
	lower, upper := x.sum.ofPower(0), x.sum.ofPower(1)
	if !lower.isPlain() || !upper.isPlain() {
		return false
	}
	for _, t := range lower {
		var product Op
		rest := lower.plus(-1, 0, alone(t.atom))
		if len(upper) == 2 && isSumOfValues(rest) {
			u, w, ok := f.factorsOf(t.atom, upper[0].atom, upper[1].atom)
			if !ok {
				continue
			}
			product = f.productOf(v, u, w, false)
		} else if u, w, rest2, ok := f.upperProduct(t.atom, rest); ok && len(upper) == 0 {
			product, rest = f.productOf(v, u, w, true), rest2
		} else {
			continue
		}
		for _, other := range rest {
			product = binary(specialise.Add, f.wordSize, f.insert(v, product), other.atom)
		}
		f.become(v, product)
		f.assumed = f.assumed.with(x.assumes)
		return true
	}
	return false
}

func isSumOfValues(s sum) bool {
	return !slices.ContainsFunc(s, func(x term) bool { return x.atom < 0 })
}

// upperProduct returns the factors whose product's upper word is a quotient plus one of some terms, and the others of those.
func (f *Fuser) upperProduct(quotient atom, terms sum) (u, w halved, rest sum, ok bool) {
	// Quotients come first in a sum.
	middle := f.dividend(quotient)
	if len(middle) != 3 || !middle.isPlain() || !isSumOfValues(terms) {
		return u, w, nil, false
	}
	lowest := f.dividend(middle[0].atom)
	if len(lowest) != 1 || !lowest.isPlain() {
		return u, w, nil, false
	}
	u, w, ok = f.factorsOf(lowest[0].atom, middle[1].atom, middle[2].atom)
	n := slices.IndexFunc(terms, func(t term) bool { return f.cofactor(t.atom, u.upper) == w.upper })
	if !ok || n < 0 {
		return u, w, nil, false
	}
	return u, w, slices.Delete(slices.Clone(terms), n, n+1), true
}

// cofactor returns y if an atom is the product of the halves x and y, and else None.
func (f *Fuser) cofactor(product atom, x Var) Var {
	op, ok := f.onWords(product, specialise.Mul)
	k := slices.Index(op.Args[:2], x)
	if !ok || k < 0 || f.formOf(product).upper == f.mask() {
		return specialise.None
	}
	return op.Args[1-k]
}

// factorsOf returns the words whose lower halves make one product, and whose unlike halves make two others.
func (f *Fuser) factorsOf(lowest, cross, otherCross atom) (u, w halved, ok bool) {
	op, _ := f.onWords(lowest, specialise.Mul)
	for _, u.lower = range op.Args[:2] {
		w.lower = f.cofactor(lowest, u.lower)
		w.upper, u.upper = f.cofactor(cross, u.lower), f.cofactor(otherCross, w.lower)
		if w.lower != specialise.None && w.upper != specialise.None && u.upper != specialise.None {
			return u, w, true
		}
	}
	return u, w, false
}

// productOf returns the operation that gives a word of a product.
func (f *Fuser) productOf(before Var, u, w halved, upper bool) Op {
	x, y := f.join(before, u), f.join(before, w)
	if f.wordSize == 8 && upper {
		return binary(specialise.MulHigh, 8, x, y)
	} else if f.wordSize == 8 {
		return binary(specialise.Mul, 8, x, y)
	}
	factors := [2]Var{min(x, y), max(x, y)}
	if f.whole[factors] == specialise.None {
		f.whole[factors] = f.insert(before, binary(specialise.Mul, 8, x, y))
	}
	if upper {
		return f.upperOf(f.whole[factors])
	}
	return lowerOf(f.whole[factors])
}

// join returns the word that has some halves.
func (f *Fuser) join(before Var, x halved) Var {
	if shift, ok := f.onWords(x.upper, specialise.Shr); ok && !shift.Signed && f.isConstant(shift.Args[1], uint64(f.half)) && isValue(shift.Args[0]) &&
		slices.Equal(f.lowerHalf(f.formOf(shift.Args[0])).sum, f.formOf(x.lower).sum) {
		f.assumed = f.assumed.with(f.formOf(shift.Args[0]).assumes)
		return shift.Args[0]
	}
	if f.joined[x] == specialise.None {
		raised := f.insert(before, binary(specialise.Shl, f.wordSize, x.upper, f.constant(f.half, 8)))
		f.joined[x] = f.insert(before, binary(specialise.Or, f.wordSize, raised, x.lower))
	}
	return f.joined[x]
}
