package llvm

import (
	"math"

	"rivet/internal/ir"
)

// opNamed returns the operation of the instructions that map to just one.
func opNamed(word string) ir.Op {
	switch word {
	case "getelementptr":
		return ir.OpPtrAdd
	case "add":
		return ir.OpAdd
	case "sub":
		return ir.OpSub
	case "mul":
		return ir.OpMul
	case "sdiv":
		return ir.OpSDiv
	case "udiv":
		return ir.OpUDiv
	case "srem":
		return ir.OpSRem
	case "urem":
		return ir.OpURem
	case "and":
		return ir.OpAnd
	case "or":
		return ir.OpOr
	case "xor":
		return ir.OpXor
	case "shl":
		return ir.OpShl
	case "lshr":
		return ir.OpLShr
	case "ashr":
		return ir.OpAShr
	case "fadd":
		return ir.OpFAdd
	case "fsub":
		return ir.OpFSub
	case "fmul":
		return ir.OpFMul
	case "fdiv":
		return ir.OpFDiv
	case "frem":
		return ir.OpFRem
	case "fneg":
		return ir.OpFNeg
	case "freeze":
		return ir.OpFreeze
	case "trunc":
		return ir.OpTrunc
	case "zext":
		return ir.OpZExt
	case "sext":
		return ir.OpSExt
	case "fptrunc":
		return ir.OpFPTrunc
	case "fpext":
		return ir.OpFPExt
	case "fptosi":
		return ir.OpFPToSI
	case "fptoui":
		return ir.OpFPToUI
	case "sitofp":
		return ir.OpSIToFP
	case "uitofp":
		return ir.OpUIToFP
	case "bitcast":
		return ir.OpBitcast
	case "ptrtoint", "ptrtoaddr":
		return ir.OpPtrToInt
	case "inttoptr":
		return ir.OpIntToPtr
	case "addrspacecast":
		return ir.OpAddrSpaceCast
	case "icmp":
		return ir.OpICmp
	case "fcmp":
		return ir.OpFCmp
	case "select":
		return ir.OpSelect
	case "extractvalue":
		return ir.OpExtract
	case "insertvalue":
		return ir.OpInsert
	case "extractelement":
		return ir.OpExtractLane
	case "insertelement":
		return ir.OpInsertLane
	case "shufflevector":
		return ir.OpShuffle
	case "phi":
		return ir.OpPhi
	}
	return ir.OpInvalid
}

func isCast(op ir.Op) bool {
	return op.IsResize() || op.ConvertsFloat() || op.IsReinterpretation() && op != ir.OpFreeze
}

// instruction reads what follows a result's name. The value is None if nothing was emitted and there is no result.
func (p *parser) instruction() (v ir.Value, last bool) {
	at := p.pos
	word := p.word()
	if p.peek() == ':' || word == "" && p.peek() == '}' {
		panic(p.errorAt(at, "the block before this has no terminator").Notef("end it with br, ret or unreachable"))
	}
	switch word {
	case "load":
		return p.load(), false
	case "store":
		return p.store(), false
	case "call":
		return p.call(0), false
	case "tail":
		p.expectWord("call")
		return p.call(ir.Tail), false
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
	if op := opNamed(word); op != ir.OpInvalid {
		return p.operation(op, p.flags()), false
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
next:
	for isLetter(p.peek()) && isLetter(p.byteAt(p.pos+1)) {
		word := p.peekWord()
		for i := range flagWords {
			if entry := &flagWords[i]; entry.word[0] == word[0] && entry.word == word {
				flags |= entry.flag
				p.skip(word)
				continue next
			}
		}
		break
	}
	return flags
}

// moreOperands reports whether a comma follows that does not bring metadata. It consumes nothing.
func (p *parser) moreOperands() bool {
	at := p.pos
	more := p.accept(',') && p.peek() != '!'
	p.pos = at
	return more
}

func (p *parser) predicate(float bool) ir.Pred {
	first, end := ir.EQ, ir.NumPreds
	if float {
		first, end = ir.FFalse, ir.EQ
	}
	word := p.peekWord()
	for pred := first; pred < end; pred++ {
		if predicateWords[pred] == word {
			p.skip(word)
			return pred
		}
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
