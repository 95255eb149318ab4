package programs

import (
	"fmt"
	"math/bits"
	"slices"
)

func (p *program) binary(op string, x, y value) value {
	return p.emit(x.typ, "%s %s, %s", op, x, y.name)
}

func (p *program) compare(pred string, x, y value) value {
	return p.emit(1, "icmp %s %s, %s", pred, x, y.name)
}

func (p *program) choose(condition, x, y value) value {
	return p.emit(x.typ, "select %s, %s, %s", condition, x, y)
}

func (p *program) cast(op string, x value, t typ) value { return p.emit(t, "%s %s to %s", op, x, t) }

func (p *program) predicate() string {
	return pick(p, "eq", "ne", "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
}

func (p *program) intrinsic(name string, x value, rest ...value) value {
	args := x.String()
	for _, arg := range rest {
		args += ", " + arg.String()
	}
	return p.emit(x.typ, "call %s @llvm.%s.%s(%s)", x.typ, name, x.typ.suffix(), args)
}

func (t typ) suffix() string {
	if t.isFloat() {
		return fmt.Sprint("f", t.bits())
	}
	return t.String()
}

// settled turns a NaN, whose bits are unspecified, into a number.
func (p *program) settled(x value) value {
	if !x.typ.isFloat() {
		return x
	}
	return p.choose(p.emit(1, "fcmp uno %s, %s", x, x.name), p.real(x.typ, "7.0"), x)
}

func (p *program) convert(x value, t typ) value {
	switch from := x.typ; {
	case from == t:
		return x
	case from.isFloat() && t.isFloat() && t.bits() > from.bits():
		return p.cast("fpext", x, t)
	case from.isFloat() && t.isFloat():
		return p.cast("fptrunc", x, t)
	case from.isFloat() && (t > 64 || t == 1 || p.oneIn(2)):
		return p.convert(p.cast("bitcast", p.settled(x), -from), t)
	case from.isFloat() && p.oneIn(2):
		return p.emit(t, "call %s @llvm.%s.sat.%s.%s(%s)", t, pick(p, "fptosi", "fptoui"), t, from.suffix(), x)
	case from.isFloat():
		size := p.intrinsic("fabs", x)
		fits := p.emit(1, "fcmp olt %s, %s", size, p.real(from, fmt.Sprint(uint64(1)<<(t-1), ".0")).name)
		return p.choose(fits, p.cast(pick(p, "fptosi", "fptoui"), size, t), p.awkward(t))
	case t.isFloat() && (from > 64 || p.oneIn(4)):
		return p.cast("bitcast", p.convert(x, -t), t)
	case t.isFloat():
		return p.cast(pick(p, "sitofp", "uitofp"), x, t)
	case from > t:
		return p.cast("trunc", x, t)
	}
	return p.cast(pick(p, "sext", "zext"), x, t)
}

// known returns an earlier value, most often a recent one of the type.
func (p *program) known(t typ) value {
	for _, v := range slices.Backward(p.values) {
		if v.typ == t && p.oneIn(3) {
			return v
		}
	}
	return p.convert(pick(p, p.values...), t)
}

func (p *program) expression(t typ, depth int) value {
	switch {
	case depth <= 0 || p.oneIn(8):
		return p.known(t)
	case t.isFloat():
		return p.keep(p.floatOperation(t, depth-1))
	case t == 1 && !p.oneIn(5):
		return p.keep(p.condition(depth - 1))
	}
	return p.keep(p.integerOperation(t, depth-1))
}

// operand is often a constant.
func (p *program) operand(t typ, depth int) value {
	if p.oneIn(2) {
		return p.awkward(t)
	}
	return p.expression(t, depth)
}

func (p *program) condition(depth int) value {
	switch t := p.anyType(); {
	case depth > 0 && p.oneIn(4):
		x, y := p.expression(1, depth), p.expression(1, depth)
		if p.oneIn(2) {
			return p.binary(pick(p, "and", "or", "xor"), x, pick(p, y, y, constant(1, 1)))
		}
		arms := [2]value{y, y}
		arms[p.IntN(2)] = constant(1, p.Int64N(2))
		return p.choose(x, arms[0], arms[1])
	case t.isFloat():
		pred := pick(p, "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno")
		return p.emit(1, "fcmp %s %s, %s", pred, p.expression(t, depth), p.operand(t, depth).name)
	case p.oneIn(8):
		return p.speculated(1, depth)
	default:
		return p.compare(p.predicate(), p.expression(t, depth), pick(p, p.operand(t, depth), constant(t, p.Int64N(3)-1)))
	}
}

func (p *program) floatOperation(t typ, depth int) value {
	x := p.expression(t, depth)
	switch p.IntN(10) {
	case 0:
		return p.emit(t, "fneg %s", x)
	case 1:
		return p.intrinsic("fabs", x)
	case 2:
		return p.intrinsic("copysign", x, p.settled(p.operand(t, depth)))
	case 3, 4:
		return p.choose(p.expression(1, depth), x, p.operand(t, depth))
	case 5:
		return p.convert(p.expression(p.anyType(), depth), t)
	}
	return p.binary(pick(p, "fadd", "fsub", "fmul", "fdiv"), x, p.operand(t, depth))
}

func (p *program) integerOperation(t typ, depth int) value {
	switch p.IntN(24) {
	case 0, 1, 2:
		return p.convert(p.expression(p.anyType(), depth), t)
	case 3:
		return p.convert(p.expression(1, depth+1), t)
	case 4, 5:
		return p.choose(p.expression(1, depth+1), p.operand(t, depth), pick(p, p.operand(t, depth), constant(t, 0)))
	case 6:
		x, y := p.expression(t, depth), p.operand(t, depth)
		return p.choose(p.compare(p.predicate(), x, y), pick(p, x, y, p.binary(pick(p, "add", "sub", "xor"), x, y)), pick(p, x, y))
	case 7, 8, 9, 10:
		return p.binary(pick(p, "shl", "lshr", "ashr"), p.expression(t, depth), p.amount(t, depth))
	case 11:
		return p.division(p.expression(t, depth), p.operand(t, depth))
	case 12, 13:
		return p.integerIntrinsic(p.expression(t, depth), depth)
	case 14, 15:
		return p.speculated(t, depth)
	case 16:
		return p.load(t, p.address())
	case 17:
		return p.binary(pick(p, "sub", "shl", "lshr"), p.awkward(t), p.amount(t, depth))
	}
	return p.binary(pick(p, "add", "add", "sub", "mul", "and", "and", "or", "xor"), p.expression(t, depth), p.operand(t, depth))
}

// amount returns a number below the width of its type.
func (p *program) amount(t typ, depth int) value {
	if !p.oneIn(4) {
		return constant(t, int64(pick(p, p.IntN(int(t)), p.IntN(5), 8*p.IntN(9), int(t)-1)%int(t)))
	}
	return p.binary("and", p.expression(t, depth), constant(t, 1<<(bits.Len(uint(t))-1)-1))
}

func (p *program) division(x, y value) value {
	t := x.typ
	if t < 3 {
		return x
	}
	if y.name[0] == '%' || y.name == "0" || y.name == "-1" {
		y = p.choose(p.compare("ult", p.binary("add", y, constant(t, 1)), constant(t, 2)), constant(t, 3), y)
	}
	return p.binary(pick(p, "sdiv", "udiv", "srem", "urem"), x, y)
}

func (p *program) integerIntrinsic(x value, depth int) value {
	switch t := x.typ; p.IntN(8) {
	case 0:
		return p.intrinsic(pick(p, "abs", "ctlz", "cttz"), x, constant(1, 0))
	case 1:
		if t%16 == 0 && p.oneIn(2) {
			return p.intrinsic("bswap", x)
		}
		return p.intrinsic(pick(p, "ctpop", "bitreverse"), x)
	case 2, 3:
		return p.intrinsic(pick(p, "fshl", "fshr"), x, pick(p, x, x, p.known(t)), p.operand(t, depth))
	case 4:
		result, overflow := p.checked(pick(p, "sadd", "uadd", "ssub", "usub", "smul", "umul"), x, p.operand(t, depth))
		p.keep(overflow)
		return p.choose(overflow, p.known(t), result)
	default:
		name := pick(p, "smin", "smax", "umin", "umax", "smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat")
		return p.intrinsic(name, x, p.operand(t, depth))
	}
}

func (p *program) checked(op string, x, y value) (result, overflow value) {
	tuple := fmt.Sprintf("{%s, i1}", x.typ)
	both := p.untyped("call %s @llvm.%s.with.overflow.%s(%s, %s)", tuple, op, x.typ, x, y)
	return p.emit(x.typ, "extractvalue %s %s, 0", tuple, both), p.emit(1, "extractvalue %s %s, 1", tuple, both)
}
