package fuse

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// RV32 computes a 64-bit integer in a pair of registers, and the host could in one. Putting a pair together costs as
// much as a sum saves, so this starts only from a product that is whole anyway, for its upper word. It takes in the cross
// products, carries and rotations that follow from that. The words stay as halves of the new values, if they are still needed.

// mostSummands bounds the terms of an upper word. A product and two sums have seven.
const mostSummands = 8

// upperWord says that a value is the upper half of a wide one, plus any rest.
type upperWord struct{ wide, rest Var }

type pairer struct {
	// lowers has the wide value that each word is the lower half of.
	lowers map[Var]Var
	uppers map[Var]upperWord
	// made has the wide values that have been added, by their operations.
	made map[Op]Var
}

// joinPairs reports whether it joined any. It comes after probes, since those let it move a word's computation past loads.
func (f *Fuser) joinPairs(xlen int) bool {
	if xlen != 32 || !slices.ContainsFunc(f.values, func(x value) bool { return x.op.Code == specialise.Mul && x.op.Size == 8 }) {
		return false
	}
	before := len(f.values)
	f.pairer = pairer{map[Var]Var{}, map[Var]upperWord{}, map[Op]Var{}}
	summed := map[Var]bool{}
	for n := range f.values {
		if op := &f.values[n].op; isSumOfWords(op) {
			summed[op.Args[0]], summed[op.Args[1]] = true, true
		}
	}
	f.rewrite(func(v Var, op Op) {
		switch {
		case op.Code == specialise.Shr && op.Size == 8 && !op.Signed && f.isConstant(op.Args[1], 32):
			f.uppers[v] = upperWord{wide: op.Args[0]}
		case op.Code == specialise.Extend && op.Size == 4 && op.From == 4:
			f.lowers[v] = op.Args[0]
		case op.Size != 4 || f.joinRotation(v, op):
		case op.Code == specialise.Mul:
			f.joinProduct(v, op)
		case isSumOfWords(&op) && !summed[v]:
			f.joinSum(v)
		}
	})
	return len(f.values) > before
}

// wide returns the value of an operation on 64 bits, which is computed before another unless it has been.
func (f *Fuser) wide(before Var, code specialise.Code, x, y Var) Var {
	op := binary(code, 8, x, y)
	key := op
	if k, ok := f.unit.Constant(y); ok {
		key.Args[1], key.Imm = specialise.None, int32(k)
	}
	if f.made[key] == specialise.None {
		f.made[key] = f.insert(before, op)
	}
	return f.made[key]
}

// raisedSum returns x + y<<32, where y may be None.
func (f *Fuser) raisedSum(before, x, y Var) Var {
	if y == specialise.None {
		return x
	}
	return f.wide(before, specialise.Add, x, f.wide(before, specialise.Shl, y, f.constant(32, 8)))
}

// isPair reports whether two words are the halves of a wide value that needs no putting together.
func (f *Fuser) isPair(lower, upper Var) bool {
	return f.lowers[lower] != specialise.None && f.lowers[lower] == f.uppers[upper].wide
}

// pair returns lower + upper<<32.
func (f *Fuser) pair(before, lower, upper Var) Var {
	if f.isPair(lower, upper) {
		return f.raisedSum(before, f.lowers[lower], f.uppers[upper].rest)
	}
	return f.raisedSum(before, lower, upper)
}

func (f *Fuser) upperOf(wide Var) Op { return binary(specialise.Shr, 8, wide, f.constant(32, 8)) }

func lowerOf(wide Var) Op { return Op{Code: specialise.Extend, Size: 4, From: 4, Args: [4]Var{wide}} }

// joinRotation finds a half of a pair that is rotated.
func (f *Fuser) joinRotation(v Var, op Op) bool {
	if !joinsBits(op.Code) {
		return false
	}
	half, ok := eitherOrder(op, func(x, y Var) (Op, bool) {
		left, up, isLeft := f.shifted(x, specialise.Shl)
		right, down, isRight := f.shifted(y, specialise.Shr)
		if !isLeft || !isRight || right.Signed || left.Size != 4 || right.Size != 4 || up+down != 32 || up == 0 || down == 0 {
			return op, false
		}
		rotated := func(lower, upper Var) Var {
			return f.wide(v, specialise.Rotr, f.pair(v, lower, upper), f.constant(64-up, 8))
		}
		switch a, b := left.Args[0], right.Args[0]; {
		case f.isPair(a, b):
			f.lowers[v] = rotated(a, b)
			return lowerOf(f.lowers[v]), true
		case f.isPair(b, a):
			f.uppers[v] = upperWord{wide: rotated(b, a)}
			return f.upperOf(f.uppers[v].wide), true
		}
		return op, false
	})
	if ok {
		f.become(v, half)
	}
	return ok
}

// joinProduct takes the product of two words from a wide value that has it as its lower half.
func (f *Fuser) joinProduct(v Var, op Op) {
	if wide := f.made[productKey(op)]; wide != specialise.None {
		f.lowers[v] = wide
		f.become(v, lowerOf(wide))
	}
}

func isSumOfWords(op *Op) bool {
	return op.Code == specialise.Add && op.Size == 4 && !op.Float && isValue(op.Args[0]) && isValue(op.Args[1])
}

// summands appends the terms of a sum of words to a list.
func (f *Fuser) summands(list []Var, v Var) []Var {
	add, ok := f.definition(v, specialise.Add)
	if !ok || !isSumOfWords(&add) || cap(list) < len(list)+2 {
		return append(list, v)
	}
	// The first operand leaves room for the second.
	first := f.summands(list[:len(list):cap(list)-1], add.Args[0])
	return f.summands(list[:len(first)], add.Args[1])
}

// upperSum is the upper word of a wide value, with the terms that it has yet to take in.
type upperSum struct {
	value, wide Var
	terms       []Var
	// lowers are the words that equal the wide value's lower half.
	lowers []Var
}

// joinSum rewrites a sum that has the upper half of a wide value, and other terms that belong to that.
func (f *Fuser) joinSum(v Var) {
	terms := f.summands(make([]Var, 0, mostSummands), v)
	n := slices.IndexFunc(terms, func(t Var) bool { return f.uppers[t].wide != specialise.None && f.uppers[t].rest == specialise.None })
	if n < 0 {
		return
	}
	s := upperSum{value: v, wide: f.uppers[terms[n]].wide}
	s.terms = slices.Delete(terms, n, n+1)
	before := len(s.terms)
	f.takeProducts(&s)
	for f.takeCarry(&s) {
		continue
	}
	if len(s.terms) == before {
		return
	}
	op, rest := f.upperOf(s.wide), specialise.None
	if len(s.terms) > 0 {
		rest = s.terms[0]
		for _, t := range s.terms[1:] {
			rest = f.insert(v, binary(specialise.Add, 4, rest, t))
		}
		op = binary(specialise.Add, 4, f.insert(v, op), rest)
	}
	f.become(v, op)
	f.uppers[v] = upperWord{s.wide, rest}
}

// take removes the first term for which find gives a value, and returns that.
func (s *upperSum) take(find func(term Var) Var) Var {
	for n, t := range s.terms {
		if v := find(t); v != specialise.None {
			s.terms = slices.Delete(s.terms, n, n+1)
			return v
		}
	}
	return specialise.None
}

// takeProducts uses (a + c<<32) * (b + d<<32) = a*b + (a*d + c*b)<<32.
func (f *Fuser) takeProducts(s *upperSum) {
	original := s.wide
	product, isProduct := f.definition(original, specialise.Mul)
	isProduct = isProduct && product.Size == 8
	times := func(x Var) func(Var) Var {
		return func(term Var) Var {
			op, ok := f.definition(term, specialise.Mul)
			if k := slices.Index(op.Args[:2], x); ok && k >= 0 && isValue(op.Args[1-k]) {
				return op.Args[1-k]
			}
			return specialise.None
		}
	}
	if a, b := product.Args[0], product.Args[1]; isProduct && isValue(a) && isValue(b) {
		if d, c := s.take(times(a)), s.take(times(b)); d != specialise.None || c != specialise.None {
			s.wide = f.wide(s.value, specialise.Mul, f.pair(s.value, a, c), f.pair(s.value, b, d))
		}
		f.made[productKey(product)] = s.wide
	}
	for _, step := range f.rewritten {
		op, isMul := f.definition(step.value, specialise.Mul)
		if step.register == specialise.None && (f.lowers[step.value] == original || isProduct && isMul && op.Size == 4 && productKey(op) == productKey(product)) {
			f.adopt(s, step.value)
		}
	}
}

// takeCarry finds the carry from adding a word to the lower half, and adds that word to the whole.
func (f *Fuser) takeCarry(s *upperSum) bool {
	var added Var
	lower := s.take(func(term Var) Var {
		test, isTest := f.definition(term, specialise.Compare)
		add, isSum := f.definition(test.Args[0], specialise.Add)
		if !isTest || !isSum || test.Pred != ir.ULT || test.Size != 4 || add.Size != 4 || !slices.Contains(add.Args[:2], test.Args[1]) {
			return specialise.None
		}
		for k, x := range add.Args[:2] {
			if added = add.Args[1-k]; slices.Contains(s.lowers, x) && f.isWord(added) {
				return test.Args[0]
			}
		}
		return specialise.None
	})
	if lower == specialise.None {
		return false
	}
	s.wide, s.lowers = f.wide(s.value, specialise.Add, s.wide, added), nil
	f.adopt(s, lower)
	return true
}

// isWord reports whether a value has no more than 32 bits.
func (f *Fuser) isWord(v Var) bool {
	return isValue(v) && (f.value(v).entry != specialise.None || f.value(v).op.Size == 4 || f.uppers[v].wide != specialise.None)
}

// adopt notes that an earlier word is the lower half of the sum's wide value, and has it taken from there if that is possible.
func (f *Fuser) adopt(s *upperSum, lower Var) {
	s.lowers, f.lowers[lower] = append(s.lowers, lower), s.wide
	if f.isRecent(lower) && !f.dependsOn(s.wide, lower, map[Var]bool{}) {
		f.become(lower, lowerOf(s.wide))
	}
}

// isRecent reports whether there has been no effect since a value, so that what came after it may be computed in its place.
func (f *Fuser) isRecent(v Var) bool {
	for _, s := range slices.Backward(f.rewritten) {
		if op := &f.value(s.value).op; s.register == specialise.None && (s.value == v || !isPure(op) && !isFreeLoad(op)) {
			return s.value == v
		}
	}
	return false
}

func (f *Fuser) dependsOn(v, operand Var, seen map[Var]bool) bool {
	if v == operand || !isValue(v) || seen[v] {
		return v == operand
	}
	seen[v] = true
	return slices.ContainsFunc(f.value(v).op.Args[:], func(arg Var) bool { return f.dependsOn(arg, operand, seen) })
}
