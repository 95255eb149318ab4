package llvm

import (
	"math"

	"rivet/internal/ir"
)

// operationWords are the instructions that map to just one operation.
var operationWords = [...]struct {
	word string
	op   ir.Op
}{
	{"getelementptr", ir.OpPtrAdd}, {"add", ir.OpAdd}, {"sub", ir.OpSub}, {"mul", ir.OpMul}, {"sdiv", ir.OpSDiv},
	{"udiv", ir.OpUDiv}, {"srem", ir.OpSRem}, {"urem", ir.OpURem}, {"and", ir.OpAnd}, {"or", ir.OpOr}, {"xor", ir.OpXor},
	{"shl", ir.OpShl}, {"lshr", ir.OpLShr}, {"ashr", ir.OpAShr}, {"fadd", ir.OpFAdd}, {"fsub", ir.OpFSub},
	{"fmul", ir.OpFMul}, {"fdiv", ir.OpFDiv}, {"frem", ir.OpFRem}, {"fneg", ir.OpFNeg}, {"freeze", ir.OpFreeze},
	{"trunc", ir.OpTrunc}, {"zext", ir.OpZExt}, {"sext", ir.OpSExt}, {"fptrunc", ir.OpFPTrunc}, {"fpext", ir.OpFPExt},
	{"fptosi", ir.OpFPToSI}, {"fptoui", ir.OpFPToUI}, {"sitofp", ir.OpSIToFP}, {"uitofp", ir.OpUIToFP},
	{"bitcast", ir.OpBitcast}, {"ptrtoint", ir.OpPtrToInt}, {"ptrtoaddr", ir.OpPtrToInt}, {"inttoptr", ir.OpIntToPtr},
	{"addrspacecast", ir.OpAddrSpaceCast}, {"icmp", ir.OpICmp}, {"fcmp", ir.OpFCmp}, {"select", ir.OpSelect},
	{"extractvalue", ir.OpExtract}, {"insertvalue", ir.OpInsert}, {"extractelement", ir.OpExtractLane},
	{"insertelement", ir.OpInsertLane}, {"shufflevector", ir.OpShuffle}, {"phi", ir.OpPhi},
}

// opNamed returns the operation of one of those, or OpInvalid.
func opNamed(word string) ir.Op { return keywordNamed(word).op }

func isCast(op ir.Op) bool {
	return op.IsResize() || op.ConvertsFloat() || op.IsReinterpretation() && op != ir.OpFreeze
}

// instruction reads what follows a result's name. The value is None if nothing was emitted and there is no result.
func (p *parser) instruction() (v ir.Value, last bool) {
	at, k := p.pos, p.keyword()
	if p.take(k); p.peek() != ':' {
		switch k.role {
		case operationRole:
			return p.operation(k.op, p.flags()), false
		case loadRole:
			return p.load(), false
		case storeRole:
			return p.store(), false
		case callRole:
			return p.call(0), false
		case tailRole:
			p.expectWord("call")
			return p.call(ir.Tail), false
		case branchRole:
			return p.branch(), true
		case unreachableRole:
			return p.b.Op(ir.OpUnreachable, ir.Void), true
		}
	}
	p.pos = at
	return p.rareInstruction()
}

func (p *parser) rareInstruction() (v ir.Value, last bool) {
	at := p.pos
	word := p.word()
	if p.peek() == ':' || word == "" && p.peek() == '}' {
		panic(p.errorAt(at, "the block before this has no terminator").Notef("end it with br, ret or unreachable"))
	}
	switch word {
	case "musttail":
		p.expectWord("call")
		return p.call(ir.Tail | ir.MustTail), false
	case "notail":
		p.expectWord("call")
		return p.call(0), false
	case "alloca":
		return p.alloca(), false
	case "atomicrmw":
		return p.atomicRMW(), false
	case "cmpxchg":
		return p.cmpXchg(), false
	case "fence":
		return p.fence(), false
	case "va_arg":
		list := p.operand()
		p.expect(',')
		return p.b.Op(ir.OpVAArg, p.sizedType(), list), false
	case "landingpad":
		return p.landingPad(), false
	}
	return p.terminator(word, at), true
}

func (p *parser) operation(op ir.Op, flags ir.Flags) ir.Value {
	switch op {
	case ir.OpPtrAdd:
		return p.getElementPtr(flags)
	case ir.OpICmp, ir.OpFCmp:
		return p.compare(op, flags)
	case ir.OpPhi:
		return p.phi(flags)
	case ir.OpSelect:
		condition := p.operand()
		p.expect(',')
		then := p.operand()
		p.expect(',')
		return p.emit(op, p.f.Type(then), flags, condition, then, p.operandOf(p.f.Type(then)))
	case ir.OpFNeg, ir.OpFreeze:
		x := p.operand()
		return p.emit(op, p.f.Type(x), flags, x)
	case ir.OpExtract:
		v := p.operand()
		for first := true; first || p.moreOperands(); first = false {
			v = p.b.Extract(v, p.memberIndex(p.f.Type(v)))
		}
		return v
	case ir.OpInsert:
		aggregate := p.operand()
		p.expect(',')
		return p.insertValue(aggregate, p.operand())
	case ir.OpExtractLane, ir.OpInsertLane:
		return p.laneAccess(op)
	case ir.OpShuffle:
		return p.shuffle()
	}
	if isCast(op) {
		return p.cast(op, flags)
	}
	at := p.pos
	t := p.typ()
	if t.Kind() == ir.KindPtr {
		p.failAt(at, "%s does not take pointers; use getelementptr or ptrtoint", op)
	}
	x := p.value(t)
	p.expect(',')
	return p.emit(op, t, flags, x, p.value(t))
}

var flagWords = [...]struct {
	word string
	flag ir.Flags
}{
	{"inbounds", ir.InBounds}, {"nuw", ir.NoUnsignedWrap}, {"nsw", ir.NoSignedWrap}, {"nneg", ir.NonNeg},
	{"samesign", ir.NonNeg}, {"disjoint", ir.Disjoint}, {"exact", ir.Exact}, {"nusw", 0}, {"fast", ir.Fast},
	{"nnan", ir.NoNaNs}, {"ninf", ir.NoInfs}, {"nsz", ir.NoSignedZeros}, {"arcp", ir.AllowReciprocal},
	{"contract", ir.AllowContract}, {"afn", ir.ApproxFunc}, {"reassoc", ir.AllowReassoc},
}

func (p *parser) flags() (flags ir.Flags) {
	for k := p.keyword(); k.role == flagRole; k = p.keyword() {
		flags |= k.flag
		p.take(k)
	}
	return flags
}

// moreOperands reports whether a comma follows that does not bring metadata. It consumes nothing.
func (p *parser) moreOperands() bool {
	at := p.pos
	more := p.nextOperand()
	p.pos = at
	return more
}

// nextOperand is moreOperands, and consumes the comma if so.
func (p *parser) nextOperand() bool {
	at := p.pos
	if p.accept(',') && p.peek() != '!' {
		return true
	}
	p.pos = at
	return false
}

func (p *parser) predicate(float bool) ir.Pred {
	if float {
		if i := p.acceptOneOf(predicateWords[:ir.EQ]); i >= 0 {
			return ir.Pred(i)
		}
	} else if k := p.keyword(); k.role == predicateRole {
		p.take(k)
		return k.pred
	}
	panic(p.unexpected("a predicate"))
}

var predicateWords = [ir.NumPreds]string{
	"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
	"eq", "ne", "slt", "sge", "sgt", "sle", "ult", "uge", "ugt", "ule",
}

func (p *parser) compare(op ir.Op, flags ir.Flags) ir.Value {
	pred := p.predicate(op == ir.OpFCmp)
	t := p.typ()
	x := p.value(t)
	p.expect(',')
	return p.b.Emit(ir.Inst{Op: op, Type: t.WithElem(ir.I1), Flags: flags, Sub: uint8(pred)}, x, p.value(t))
}

func (p *parser) cast(op ir.Op, flags ir.Flags) ir.Value {
	at := p.pos
	x := p.operand()
	p.expectWord("to")
	from, to := p.f.Type(x), p.sizedType()
	keepsElements := op == ir.OpBitcast && from.Elem() == to.Elem()
	takesPointers := op == ir.OpPtrToInt || op == ir.OpIntToPtr || op == ir.OpAddrSpaceCast || keepsElements
	if !takesPointers && (from.Kind() == ir.KindPtr || to.Kind() == ir.KindPtr) {
		p.failAt(at, "%s cannot convert %s to %s", op, from, to)
	}
	switch value, isConst := p.f.ConstValue(x); {
	case op == ir.OpBitcast && from == to:
		return x
	case op == ir.OpIntToPtr && isConst && from.IsInt() && to.IsPtr():
		return p.f.Const(to, int64(ir.ZeroExtend(value, min(from.Bits(), 64))))
	}
	return p.emit(op, to, flags, x)
}

// memberIndex reads ", N", which picks a member of t.
func (p *parser) memberIndex(t ir.Type) int {
	p.expect(',')
	at := p.pos
	i := p.count("the index of a member", math.MaxInt32)
	if !t.IsAggregate() || i >= t.Aggregate().Len {
		p.failAt(at, "type %s has no member %d", t, i)
	}
	return int(i)
}

func (p *parser) insertValue(aggregate, member ir.Value) ir.Value {
	at, t := p.pos, p.f.Type(aggregate)
	i := p.memberIndex(t)
	if p.moreOperands() {
		p.nest()
		member = p.insertValue(p.b.Extract(aggregate, i), member)
		p.depth--
	}
	if want := t.Aggregate().Field(i); p.f.Type(member) != want {
		p.failAt(at, "this member has type %s, not %s", want, p.f.Type(member))
	}
	return p.b.Emit(ir.Inst{Op: ir.OpInsert, Type: t, Aux: int64(i)}, aggregate, member)
}
