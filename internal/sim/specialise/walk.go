package specialise

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// walker is the state of the walk through one behaviour.
type walker struct {
	plan   *plan
	f      *ir.Func
	values []value
	// ways lists the edges that the operands have not ruled out.
	ways []way
	// heads holds the block that each loop header has become.
	heads []int32
	// falling is set while the open block still has to jump along the last of the ways.
	falling bool

	writes        []write
	pokes, stores []Op
	// accesses lists a scalar instruction's loads and stores.
	accesses []Op
}

// way is an edge of a behaviour, and the successor of a block that stands for it.
type way struct {
	from, to    ir.Block
	block, succ int32
}

func (l *Lifter) value(v ir.Value) value {
	switch in := l.f.Inst(v); {
	case in.Op == ir.OpConst && in.Type == ir.I1:
		return constant(in.Aux & 1)
	case in.Op == ir.OpConst:
		return constant(in.Aux)
	case in.Op == ir.OpUndef:
		return constant(0)
	case in.Block == ir.NoBlock:
		return l.fail()
	}
	return l.values[v]
}

func (l *Lifter) arg(v ir.Value, n int) value { return l.value(l.f.Arg(v, n)) }

func (l *Lifter) enter(p *plan) bool {
	if l.plan, l.f = p, p.f; len(l.values) < len(p.f.Insts) {
		l.values = make([]value, 2*len(p.f.Insts))
	}
	l.failed = l.failed || !p.usable
	return !l.failed
}

// walk lifts a behaviour as far as its return. Its Sets wait in l.writes and l.pokes.
func (l *Lifter) walk(p *plan) {
	if !l.enter(p) {
		return
	}
	l.ways, l.falling = l.ways[:0], false
	l.heads = reuse.Zeroed(l.heads, len(p.f.Blocks))
	returned := false
	for _, b := range p.order {
		if b != ir.Entry && !l.arrive(b) {
			continue
		}
		if l.failed = l.failed || returned || p.traps[b]; l.failed {
			return
		}
		last := p.f.Terminator(b)
		for v := p.f.AfterPhis(b); v != last && !l.failed; v = p.f.Insts[v].Next {
			l.values[v] = l.operation(v)
		}
		returned = p.f.Op(last) == ir.OpRet
		if !returned && !l.failed {
			l.depart(b, last)
		}
	}
	l.failed = l.failed || !returned
}

// depart follows the terminator of a block.
func (l *Lifter) depart(b ir.Block, last ir.Value) {
	succs := l.f.Succs(b)
	switch op := l.f.Op(last); {
	case op == ir.OpJump:
		l.fall(b, succs[0])
	case op != ir.OpBr:
		l.failed = true
	case l.arg(last, 0).known:
		l.fall(b, succs[1-l.arg(last, 0).k&1])
	case l.plan.traps[succs[0]]:
		l.leaveIf(l.arg(last, 0))
		l.fall(b, succs[1])
	case l.plan.traps[succs[1]]:
		l.leaveIf(l.binary(Xor, l.arg(last, 0), constant(1), 1))
		l.fall(b, succs[0])
	default:
		l.flushStores()
		from := l.open
		l.branch(l.condition(l.arg(last, 0)), Outside, Outside, Certain/2)
		for n, to := range succs {
			l.note(way{b, to, from, int32(n)})
		}
	}
}

func (l *Lifter) fall(from, to ir.Block) {
	if w := (way{from, to, l.open, 0}); l.heads[to] != 0 {
		l.flushStores()
		l.goTo(Outside)
		l.note(w)
	} else {
		l.ways, l.falling = append(l.ways, w), true
	}
}

// note records a way out of a closed block; one that goes back round a loop is connected at once.
func (l *Lifter) note(w way) {
	if head := l.heads[w.to]; head != 0 {
		l.connect(w, head)
	} else {
		l.ways = append(l.ways, w)
	}
}

// arrive starts a block of the behaviour, and reports whether it can be reached.
func (l *Lifter) arrive(b ir.Block) bool {
	count, only := 0, 0
	for n, w := range l.ways {
		if w.to == b {
			count, only = count+1, n
		}
	}
	if count == 0 {
		return false
	}
	simple := count == 1 && !l.plan.loops[b]
	for phi := range l.f.Phis(b) {
		if simple {
			l.values[phi] = l.value(l.f.PhiValue(phi, l.ways[only].from))
		} else {
			l.values[phi] = variable(l.temps, l.f.Type(phi).IsFloat())
			l.temps++
		}
	}
	falling := l.falling
	if l.falling = false; falling && simple && only == len(l.ways)-1 {
		return true
	}
	if falling {
		l.flushStores()
		l.goTo(Outside)
	}
	head := l.newBlock()
	for _, w := range l.ways {
		if w.to == b && simple {
			l.u.Blocks[w.block].Succs[w.succ].Block = head
		} else if w.to == b {
			l.connect(w, head)
		}
	}
	if l.plan.loops[b] {
		l.heads[b] = head
	}
	l.start(head)
	return true
}

// connect leads a way to head, through a block that sets the phis if there are any.
func (l *Lifter) connect(w way, head int32) {
	to := head
	if l.f.Op(l.f.Blocks[w.to].First) == ir.OpPhi {
		to = l.newBlock()
		l.start(to)
		var moves []Op
		for phi := range l.f.Phis(w.to) {
			dst := l.values[phi]
			fresh := l.copyOf(l.value(l.f.PhiValue(phi, w.from)), dst.float)
			moves = append(moves, Op{Code: Move, Size: 8, Float: dst.float, Dst: dst.v, Args: [4]Var{fresh.v}})
		}
		for _, move := range moves {
			l.add(move)
		}
		l.goTo(head)
	}
	l.u.Blocks[w.block].Succs[w.succ].Block = to
}

// copyOf returns x in a new temporary of either bank.
func (l *Lifter) copyOf(x value, float bool) value {
	op := Op{Code: Move, Size: 8, Float: float}
	if float {
		op.Args[0] = l.floatOperand(x, 8)
	} else {
		op.Args[0] = l.operand(x, 8)
	}
	fresh := l.emit(op)
	if !float && !x.float {
		fresh.bits = x.bits
	}
	return fresh
}

// fold evaluates a pure operation on constants.
func (l *Lifter) fold(in *ir.Inst, args []ir.Value) (value, bool) {
	var operands [3]bitvec.Vec
	if len(args) > len(operands) || in.Has(ir.Strict) {
		return value{}, false
	}
	for _, arg := range args {
		if !l.value(arg).known {
			return value{}, false
		}
	}
	for n, arg := range args {
		operands[n] = bitvec.New(l.f.Type(arg).Bits(), uint64(l.value(arg).k))
	}
	total := *in
	total.Flags = ir.Total
	result, ok := eval.Scalar(&total, l.f.Type(args[0]), operands[:len(args)]...)
	if !ok {
		return value{}, false
	}
	if in.Type == ir.I1 {
		return constant(int64(result.Value.Uint64())), true
	}
	return constant(ir.SignExtend(int64(result.Value.Uint64()), in.Type.Bits())), true
}

func (l *Lifter) operation(v ir.Value) value {
	in, args := l.f.Inst(v), l.f.Args(v)
	width := in.Type.Bits()
	switch in.Op {
	case ir.OpGet:
		return l.get(v, in)
	case ir.OpSet:
		l.set(v, in)
		return value{}
	case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpCmpXchg, ir.OpFence:
		return l.access(v, in)
	case ir.OpTrunc, ir.OpBitcast, ir.OpFreeze, ir.OpIntToPtr, ir.OpPtrToInt:
		return l.value(args[0])
	case ir.OpZExt:
		return l.zext(l.value(args[0]), l.f.Type(args[0]).Bits())
	case ir.OpSExt:
		if x, ok := l.extendLoad(args[0], sizeFor(width)); ok {
			return x
		}
		return l.sext(l.value(args[0]), l.f.Type(args[0]).Bits(), sizeFor(width))
	case ir.OpSelect:
		return l.choose(l.value(args[0]), l.value(args[1]), l.value(args[2]), width)
	case ir.OpICmp:
		return l.compare(in.Pred(), l.value(args[0]), l.value(args[1]), l.f.Type(args[0]).Bits())
	case ir.OpExtract:
		if in.Aux == 0 && l.f.Op(args[0]) == ir.OpCmpXchg {
			return l.value(args[0])
		}
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor:
		return l.arithmetic(in.Op, l.value(args[0]), l.value(args[1]), width)
	}
	if !in.Op.IsPure() || len(args) == 0 || in.Op == ir.OpExtract {
		return l.fail()
	}
	if x, ok := l.fold(in, args); ok {
		return x
	}
	switch {
	case l.Soft && in.Op.UsesFloats() && !isOnBits(in.Op):
		return l.evaluate(v, in)
	case in.Op == ir.OpFCmp:
		return l.compareFloats(v, in)
	case in.Op.Class() == ir.ClassFloat:
		return l.float(v, in)
	case in.Op.ConvertsFloat():
		return l.convertFloat(v, in)
	}
	return l.arithmetic(in.Op, l.value(args[0]), l.value(args[len(args)-1]), width)
}
