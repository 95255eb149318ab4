package fuse

import (
	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// Each rule gives an operation that computes the same 64 bits as the one it is shown, once it has the Narrow
// of that one. An operand's own operation may be looked through if that is at least as wide as its user. The
// operands that a rule swallows must mostly have no other use, or their work would be done twice.
var rules = [...]func(f *Fuser, op Op) (Op, bool){
	(*Fuser).constantOperands,
	(*Fuser).rotation,
	(*Fuser).extension,
	(*Fuser).truthValue,
	(*Fuser).maskedValue,
	(*Fuser).carry,
	(*Fuser).conditionalSum,
	(*Fuser).earlyConstant,
	(*Fuser).scaledSum,
	(*Fuser).narrowChoice,
}

func (f *Fuser) applyRules() {
	for n, s := range f.steps {
		if s.register != specialise.None || f.value(s.value).uses == 0 {
			continue
		}
		f.skipExtensions(s.value)
		for _, rule := range rules {
			if op := &f.value(s.value).op; !isPure(op) {
				break
			} else if better, ok := rule(f, *op); ok {
				f.replace(s.value, better)
			}
		}
		f.shareProduct(n)
		f.mergeBytes(s.value)
		f.measure(s.value)
	}
}

// replace gives a value that is in use another operation.
func (f *Fuser) replace(v Var, op Op) {
	for _, arg := range op.Args {
		f.use(arg)
	}
	x := f.value(v)
	for _, arg := range x.op.Args {
		f.drop(arg)
	}
	op.Dst, op.Rank = x.op.Dst, x.op.Rank
	if !op.IsCopy() {
		op.Narrow = op.Narrow || x.op.Narrow
	}
	x.op = op
}

// skipExtensions has an operation that reads only a word of an operand read it from where it was extended.
func (f *Fuser) skipExtensions(v Var) {
	op := f.value(v).op
	for k, arg := range op.Args {
		if extend, ok := f.definition(arg, specialise.Extend); ok && extend.From == 4 && f.bytesRead(&op, k) <= 4 && f.value(arg).dest == specialise.None {
			f.use(extend.Args[0])
			f.drop(arg)
			f.value(v).op.Args[k] = extend.Args[0]
		}
	}
}

// helper returns a new value, which is computed when it is first needed.
func (f *Fuser) helper(op Op) Var {
	op.Dst = specialise.FirstLocal
	v := f.add(value{op: op})
	f.measure(v)
	return v
}

// The latencies that depths are made of, as on recent x86-64 processors.
const loadLatency, productLatency, compareLatency = 5, 3, 2

func (f *Fuser) depth(v Var) int32 {
	if !isValue(v) {
		return 0
	}
	return f.value(v).depth
}

func (f *Fuser) measure(v Var) {
	x := f.value(v)
	x.depth = max(f.depth(x.op.Args[0]), f.depth(x.op.Args[1]), f.depth(x.op.Args[2]), f.depth(x.op.Args[3]))
	switch x.op.Code {
	case specialise.Load:
		x.depth += loadLatency
	case specialise.Mul, specialise.MulHigh:
		x.depth += productLatency
	case specialise.Compare, specialise.Select, specialise.AddCarry, specialise.SubBorrow:
		x.depth += compareLatency
	default:
		x.depth++
	}
}

// definition returns the operation of v if it has a certain code.
func (f *Fuser) definition(v Var, code specialise.Code) (Op, bool) {
	if !isValue(v) {
		return Op{}, false
	}
	x := f.value(v)
	return x.op, x.op.Code == code && x.entry == specialise.None && !x.op.Float
}

func (f *Fuser) hasOneUse(v Var) bool { return isValue(v) && f.value(v).uses == 1 }

// known returns the value of a constant, or of a copy of one.
func (f *Fuser) known(v Var) (int64, bool) {
	if op, ok := f.definition(v, specialise.Move); ok && op.Size == 8 {
		v = op.Args[0]
	}
	return f.unit.Constant(v)
}

// shifted returns the operation of v and its count, if that is a shift by a constant.
func (f *Fuser) shifted(v Var, code specialise.Code) (op Op, count int64, ok bool) {
	if op, ok = f.definition(v, code); ok {
		count, ok = f.unit.Constant(op.Args[1])
	}
	return op, count, ok
}

func binary(code specialise.Code, size uint8, x, y Var) Op {
	return Op{Code: code, Size: size, Args: [4]Var{x, y}}
}

func commutes(code specialise.Code) bool {
	return code == specialise.Add || code >= specialise.Mul && code <= specialise.Xor
}

// joinsBits reports whether an operation is an or when its operands have no bit in common.
func joinsBits(code specialise.Code) bool {
	return code == specialise.Or || code == specialise.Xor || code == specialise.Add
}

// eitherOrder tries a rule on the operands of op, and on them swapped if that makes no difference.
func eitherOrder(op Op, rule func(x, y Var) (Op, bool)) (Op, bool) {
	if better, ok := rule(op.Args[0], op.Args[1]); ok || !commutes(op.Code) {
		return better, ok
	}
	return rule(op.Args[1], op.Args[0])
}

// evaluate gives all 64 bits of the result of a simple operation on constants.
func evaluate(op *Op, x, y int64) (result int64, ok bool) {
	result, ok = op.Evaluate(x, y)
	return asResult(op, result), ok
}

// asResult gives all 64 bits that an operation leaves, if it computes k.
func asResult(op *Op, k int64) int64 {
	if op.Narrow {
		return int64(int32(k))
	}
	return int64(ir.ZeroExtend(k, 8*int(op.Size)))
}

// constantOperands finds the constants that the lifter could not see, as they come from another guest block.
func (f *Fuser) constantOperands(op Op) (Op, bool) {
	if op.Code == specialise.Select {
		before := op
		for k := 2; k < 4; k++ {
			if c, ok := f.known(op.Args[k]); ok && isValue(op.Args[k]) {
				op.Args[k] = f.constant(c, op.Size)
			}
		}
		return op, op != before
	}
	return eitherOrder(op, func(x, y Var) (Op, bool) {
		k, ok := f.known(y)
		if !ok {
			return op, false
		}
		if first, ok := f.known(x); ok {
			result, ok := evaluate(&op, first, k)
			return Op{Code: specialise.Move, Size: 8, Args: [4]Var{f.constant(result, 8)}}, ok
		}
		if !isValue(y) || !commutes(op.Code) || op.Size == 8 && k != int64(int32(k)) {
			return op, false
		}
		return binary(op.Code, op.Size, x, f.constant(k, op.Size)), true
	})
}

// rotation finds x<<n | x>>(width-n). It is quicker even where the shifts must be made anyway.
func (f *Fuser) rotation(op Op) (Op, bool) {
	if !joinsBits(op.Code) {
		return op, false
	}
	return eitherOrder(op, func(x, y Var) (Op, bool) {
		left, up, isLeft := f.shifted(x, specialise.Shl)
		right, down, isRight := f.shifted(y, specialise.Shr)
		return binary(specialise.Rotr, op.Size, right.Args[0], right.Args[1]), isLeft && isRight && !right.Signed &&
			left.Args[0] == right.Args[0] && left.Size >= op.Size && right.Size == op.Size && up+down == 8*int64(op.Size)
	})
}

// extension finds a shift up and down again, which extends a byte, a half or a word, and may scale it.
func (f *Fuser) extension(op Op) (Op, bool) {
	down, isConstant := f.unit.Constant(op.Args[1])
	if op.Code != specialise.Shr || !isConstant {
		return op, false
	}
	left, up, ok := f.shifted(op.Args[0], specialise.Shl)
	kept := 8*int64(op.Size) - up
	if !ok || left.Size < op.Size || down > up || kept != 8 && kept != 16 && kept != 32 {
		return op, false
	}
	extend := Op{Code: specialise.Extend, Size: op.Size, From: uint8(kept / 8), Signed: op.Signed, Args: [4]Var{left.Args[0]}}
	if down == up {
		return extend, true
	}
	if !f.hasOneUse(op.Args[0]) {
		return op, false
	}
	return binary(specialise.Shl, op.Size, f.helper(extend), f.constant(up-down, 8)), true
}

// earlyConstant turns (x + y) + k into x + (y + k), if x is the later to be ready. The sum may have a carry.
func (f *Fuser) earlyConstant(op Op) (Op, bool) {
	if _, ok := f.unit.Constant(op.Args[1]); !ok || op.Code != specialise.Add || !f.hasOneUse(op.Args[0]) {
		return op, false
	}
	sum, ok := f.definition(op.Args[0], specialise.Add)
	terms := sum.Args[:2]
	if !ok {
		sum, ok = f.definition(op.Args[0], specialise.AddCarry)
		terms = sum.Args[2:]
	}
	if !ok || sum.Size != op.Size || !isValue(terms[0]) || !isValue(terms[1]) || f.depth(terms[0]) == f.depth(terms[1]) {
		return op, false
	}
	if f.depth(terms[0]) < f.depth(terms[1]) {
		terms[0], terms[1] = terms[1], terms[0]
	}
	terms[1], sum.Narrow = f.helper(binary(specialise.Add, op.Size, terms[1], op.Args[1])), false
	return sum, true
}

// scaledSum finds x + y<<n for the small n that addressing has.
func (f *Fuser) scaledSum(op Op) (Op, bool) {
	const widestScale = 3
	if op.Code != specialise.Add {
		return op, false
	}
	return eitherOrder(op, func(x, y Var) (Op, bool) {
		index, count, ok := f.shifted(y, specialise.Shl)
		sum := binary(specialise.AddScaled, op.Size, x, index.Args[0])
		sum.Imm = int32(count)
		return sum, ok && count <= widestScale && index.Size >= op.Size && isValue(x) && f.hasOneUse(y)
	})
}
