package fuse

import (
	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// RISC-V has neither flags nor conditional moves, so compilers compute with the 0 or 1 of a comparison.
// These rules find the comparison again.

// condition is a comparison of two operands at size bytes.
type condition struct {
	pred ir.Pred
	size uint8
	a, b Var
}

func (c condition) inverse() condition { return condition{c.pred.Inverse(), c.size, c.a, c.b} }

func (c condition) choose(size uint8, then, otherwise Var) Op {
	return Op{Code: specialise.Select, Size: size, From: c.size, Pred: c.pred, Args: [4]Var{c.a, c.b, then, otherwise}}
}

// conditionOf returns the comparison that an operation makes.
func conditionOf(op *Op) condition {
	if op.Code == specialise.Compare {
		return condition{op.Pred, op.Size, op.Args[0], op.Args[1]}
	}
	return condition{op.Pred, op.From, op.Args[0], op.Args[1]}
}

// choice is a value that is one of two constants. If either is zero, that is otherwise.
type choice struct {
	condition
	then, otherwise int64
}

// longestChoice bounds the operations between a comparison and a value that is seen as a choice.
const longestChoice = 3

func (f *Fuser) choiceOf(v Var, budget int) (choice, bool) {
	if !isValue(v) || budget < 0 || f.value(v).entry != specialise.None {
		return choice{}, false
	}
	return f.choiceBy(&f.value(v).op, budget)
}

func (f *Fuser) choiceBy(op *Op, budget int) (c choice, ok bool) {
	if !isPure(op) {
		return c, false
	}
	first, isFirstKnown := f.unit.Constant(op.Args[0])
	second, isSecondKnown := f.unit.Constant(op.Args[1])
	switch {
	case op.Code == specialise.Compare:
		return choice{conditionOf(op), 1, 0}, true
	case op.Code == specialise.Select:
		then, isThenKnown := f.unit.Constant(op.Args[2])
		otherwise, isOtherwiseKnown := f.unit.Constant(op.Args[3])
		c, ok = choice{conditionOf(op), asResult(op, then), asResult(op, otherwise)}, isThenKnown && isOtherwiseKnown
	case isSecondKnown:
		if c, ok = f.choiceOf(op.Args[0], budget-1); ok {
			c.then, _ = evaluate(op, c.then, second)
			c.otherwise, ok = evaluate(op, c.otherwise, second)
		}
	case isFirstKnown:
		if c, ok = f.choiceOf(op.Args[1], budget-1); ok {
			c.then, _ = evaluate(op, first, c.then)
			c.otherwise, ok = evaluate(op, first, c.otherwise)
		}
	}
	if c.then == 0 {
		c = choice{c.inverse(), c.otherwise, 0}
	}
	return c, ok
}

// zeroOr returns v as a choice between zero and a constant, as an operation of size bytes sees that.
func (f *Fuser) zeroOr(v Var, size uint8) (choice, bool) {
	c, ok := f.choiceOf(v, longestChoice)
	c.then = ir.SignExtend(c.then, 8*int(size))
	return c, ok && c.otherwise == 0
}

// truthValue finds arithmetic on a comparison that gives 0 or 1 again.
func (f *Fuser) truthValue(op Op) (Op, bool) {
	if op.Code == specialise.Compare || op.Code != specialise.Select && !f.hasOneUse(op.Args[0]) && !f.hasOneUse(op.Args[1]) {
		return op, false
	}
	c, ok := f.choiceBy(&op, longestChoice)
	return Op{Code: specialise.Compare, Size: c.size, Pred: c.pred, Args: [4]Var{c.a, c.b}}, ok && c.then == 1 && c.otherwise == 0
}

// maskedValue finds x & mask, where the mask is all ones or none.
func (f *Fuser) maskedValue(op Op) (Op, bool) {
	if op.Code != specialise.And {
		return op, false
	}
	return eitherOrder(op, func(x, mask Var) (Op, bool) {
		c, ok := f.zeroOr(mask, op.Size)
		if !ok || c.then != -1 || !f.hasOneUse(mask) {
			return op, false
		}
		return c.choose(op.Size, x, f.constant(0, 8)), true
	})
}

// asBelow returns a condition as a < b of unsigned numbers.
func (f *Fuser) asBelow(c condition) (condition, bool) {
	if k, ok := f.unit.Constant(c.b); ok && k == 0 && (c.pred == ir.EQ || c.pred == ir.ULE) {
		return condition{ir.ULT, c.size, c.a, f.constant(1, 8)}, true
	}
	return c, c.pred == ir.ULT
}

// carry finds x + (a < b) and x - (a < b), and takes in a sum or difference that x is.
func (f *Fuser) carry(op Op) (Op, bool) {
	if op.Code != specialise.Add && op.Code != specialise.Sub {
		return op, false
	}
	return eitherOrder(op, func(x, y Var) (Op, bool) {
		c, ok := f.zeroOr(y, op.Size)
		if !ok || c.then != 1 && c.then != -1 || !isValue(x) || !f.hasOneUse(y) {
			return op, false
		}
		// Adding the inverse is adding one and taking the carry away.
		adds, bias := (c.then == 1) == (op.Code == specialise.Add), int64(0)
		below, ok := f.asBelow(c.condition)
		if !ok {
			if below, ok = f.asBelow(c.inverse()); !ok {
				return op, false
			}
			adds, bias = !adds, -1
		}
		result, inner := below.choose(op.Size, x, f.constant(bias, 8)), specialise.Add
		if result.Code = specialise.AddCarry; !adds {
			result.Code, inner = specialise.SubBorrow, specialise.Sub
		}
		if sum, ok := f.definition(x, inner); ok && bias == 0 && sum.Size >= op.Size && f.hasOneUse(x) {
			result.Args[2], result.Args[3] = sum.Args[0], sum.Args[1]
		}
		return result, true
	})
}

// conditionalSum turns x + (c ? y : 0) into c ? x + y : x, if the condition is the last to be ready.
func (f *Fuser) conditionalSum(op Op) (Op, bool) {
	if !joinsBits(op.Code) && op.Code != specialise.Sub {
		return op, false
	}
	return eitherOrder(op, func(x, term Var) (Op, bool) {
		if !f.hasOneUse(term) || !isValue(x) {
			return op, false
		}
		c, y, ok := f.valueOrZero(term, op.Size)
		if !ok || max(f.depth(c.a), f.depth(c.b)) < max(f.depth(x), f.depth(y), 1) {
			return op, false
		}
		return c.choose(op.Size, f.helper(binary(op.Code, op.Size, x, y)), x), true
	})
}

// valueOrZero returns v as c ? y : 0, as an operation of size bytes sees it.
func (f *Fuser) valueOrZero(v Var, size uint8) (c condition, y Var, ok bool) {
	if c, ok := f.zeroOr(v, size); ok {
		return c.condition, f.constant(c.then, size), true
	}
	op, ok := f.definition(v, specialise.Select)
	if !ok || op.Size < size {
		return c, y, false
	}
	if k, ok := f.unit.Constant(op.Args[2]); ok && k == 0 {
		return conditionOf(&op).inverse(), op.Args[3], true
	}
	k, ok := f.unit.Constant(op.Args[3])
	return conditionOf(&op), op.Args[2], ok && k == 0
}

// narrowChoice chooses between two sign-extended words before they are extended.
func (f *Fuser) narrowChoice(op Op) (Op, bool) {
	isWord := func(v Var) bool {
		k, ok := f.unit.Constant(v)
		return ok && k == int64(int32(k)) || isValue(v) && f.value(v).op.Narrow
	}
	if op.Code != specialise.Select || op.Size != 8 || !isWord(op.Args[2]) || !isWord(op.Args[3]) || !isValue(op.Args[2]) && !isValue(op.Args[3]) {
		return op, false
	}
	op.Size, op.Narrow = 4, true
	return op, true
}
