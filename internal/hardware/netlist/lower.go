package netlist

import (
	"fmt"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// MaxWires bounds the wires into the cells of one instruction.
const MaxWires = 1 << 22

// Lower returns the logic of an instruction. The error names what has no hardware here, such as floats.
func Lower(in *isa.Instr) (logic *Logic, err error) {
	l := &lowerer{Logic: &Logic{Netlist: New(), Instr: in}, xlen: in.Set().XLEN, behaviour: in.Behaviour()}
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case refusal:
			logic, err = nil, problem.Diagnostic
		default:
			panic(problem)
		}
	}()
	if l.behaviour == nil {
		l.refuse("works on vectors")
	}
	l.f = l.behaviour.Func
	l.decodeOperands()
	l.assignPorts()
	l.lowerBlocks()
	l.finishWrites()
	for _, name := range l.behaviour.Names {
		l.Named(name.Text, l.values[name.Value])
	}
	l.trim()
	l.mergeProducts()
	return l.Logic, nil
}

// lowerer turns a behaviour's blocks into one circuit, in which a bit says whether each block is reached.
type lowerer struct {
	*Logic
	xlen      int
	behaviour *isa.Behaviour
	f         *ir.Func

	operands []Signal    // those that the behaviour's ports refer to
	readAt   map[int]int // for each XPort, its place in Reads
	writeAt  map[int]int // and in Writes
	written  []int       // places in Writes, in the order of the assignments

	values  []Signal
	edges   map[[2]ir.Block]Bit // whether control passes from one block to another
	reached Bit                 // whether the block at hand is
	causes  []Case
	details []Case
	stored  bool // some store comes before this point
}

type refusal struct{ *diag.Diagnostic }

func (l *lowerer) refuse(format string, args ...any) {
	panic(refusal{l.Instr.Errorf("%s %s, so Rivet cannot build its hardware", l.Instr.Mnemonic, fmt.Sprintf(format, args...))})
}

func (l *lowerer) lowerBlocks() {
	f := l.f
	var cfg ir.CFG
	var facts analysis.Bits
	cfg.Compute(f)
	facts.FindKnown(f, &cfg)
	l.values, l.edges = make([]Signal, len(f.Insts)), map[[2]ir.Block]Bit{}
	arrivals := make([][]Bit, len(f.Blocks))
	arrivals[ir.Entry] = []Bit{One}
	for _, block := range cfg.Order {
		l.reached = l.Any(arrivals[block]...)
		for v := range f.Values(block) {
			if f.Op(v).IsTerminator() {
				break
			}
			if l.values[v] = l.instruction(v); f.Type(v).Kind() == ir.KindInt {
				l.values[v] = refine(l.values[v], facts.Known(v))
			}
			if l.wires > MaxWires {
				l.refuse("needs more than the limit of %d wires", MaxWires)
			}
		}
		for i, taken := range l.exits(f.Terminator(block)) {
			next := f.Succs(block)[i]
			edge := [2]ir.Block{block, next}
			l.edges[edge] = l.Any(l.edges[edge], taken)
			arrivals[next] = append(arrivals[next], taken)
		}
	}
	l.Trap = l.Any(Whens(l.causes)...)
	if l.causes != nil {
		l.Cause, l.TrapValue = l.OneOf(l.xlen, l.causes), l.OneOf(l.xlen, l.details)
	}
}

// exits returns whether control goes to each successor of a terminator.
func (l *lowerer) exits(v ir.Value) []Bit {
	switch l.f.Op(v) {
	case ir.OpJump:
		return []Bit{l.reached}
	case ir.OpBr:
		condition := l.arg(v, 0)[0]
		return []Bit{l.All(l.reached, condition), l.All(l.reached, l.Invert(condition))}
	case ir.OpRet, ir.OpUnreachable:
		return nil
	}
	l.refuse("needs the operation %s", l.f.Op(v))
	return nil
}

// refine replaces the top bits that are known to be zeros or copies of the sign, so that trim can drop their logic.
func refine(s Signal, k analysis.Known) Signal {
	switch {
	case k.Unsigned() < len(s) && k.Unsigned() < k.Signed():
		return s[:k.Unsigned()].Resize(len(s), false)
	case k.Signed() < len(s):
		return s[:k.Signed()].Resize(len(s), true)
	}
	return s
}

func (l *lowerer) arg(v ir.Value, i int) Signal { return l.value(l.f.Arg(v, i)) }

func (l *lowerer) value(v ir.Value) Signal {
	if l.values[v] == nil {
		if constant, ok := eval.Const(l.f, v); ok {
			l.values[v] = Constant(constant)
		} else {
			l.values[v] = Repeat(Zero, eval.Width(l.f.Type(v))) // undefined
		}
	}
	return l.values[v]
}

func (l *lowerer) instruction(v ir.Value) Signal {
	f := l.f
	in := f.Inst(v)
	switch in.Op {
	case ir.OpGet:
		return l.get(v)
	case ir.OpSet:
		l.set(v)
		return nil
	case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpCmpXchg:
		return l.memory(v)
	case ir.OpFence:
		l.refuse("has a fence")
	case ir.OpPhi:
		var cases []Case
		for i, from := range f.Incoming(v) {
			cases = append(cases, Case{l.edges[[2]ir.Block{from, in.Block}], l.arg(v, i)})
		}
		return l.OneOf(eval.Width(in.Type), cases)
	case ir.OpExtract:
		// The only tuples are pairs: a value, and one bit above it.
		pair := l.arg(v, 0)
		return [2]Signal{pair[:len(pair)-1], {pair.Top()}}[in.Aux]
	}
	if mask := l.mask(v); mask != nil {
		return mask
	}
	if in.Op.UsesFloats() {
		l.refuse("computes on floats")
	}
	args := make([]Signal, in.NumArgs())
	for i := range args {
		args[i] = l.arg(v, i)
	}
	result := l.operation(in, args)
	if result == nil {
		l.refuse("needs the operation %s", in.Op)
	}
	return result
}

// mask lowers (c << n) - 1 as ~(-c << n), which needs no adder. It returns nil for anything else.
func (l *lowerer) mask(v ir.Value) Signal {
	f := l.f
	if f.Op(v) != ir.OpAdd || !f.IsConst(f.Arg(v, 1), -1) || f.Op(f.Arg(v, 0)) != ir.OpShl {
		return nil
	}
	shift := f.Arg(v, 0)
	c, ok := l.arg(shift, 0).Value()
	if !ok {
		return nil
	}
	return l.Not(l.Shift(Shl, Constant(c.Neg()), l.arg(shift, 1), false))
}

// memory lowers an access. An atomic one is a load and a store, both locked.
func (l *lowerer) memory(v ir.Value) Signal {
	in, address := l.f.Inst(v), l.arg(v, 0)
	access := func(when Bit, width int, data ...Signal) Signal {
		memory := Memory{
			Bytes: width / 8,
			Far:   l.f.Type(l.f.Arg(v, 0)).Space() == ir.FarSpace,
			Lock:  in.Op == ir.OpAtomicRMW || in.Op == ir.OpCmpXchg,
		}
		if data != nil {
			width, l.stored = 0, true
		}
		l.Accesses = append(l.Accesses, ID(len(l.Cells)))
		return l.Append(Cell{Op: Access, Width: width, Memory: memory, Args: slices.Concat([]Signal{{when}, address}, data)})
	}
	if in.Op == ir.OpLoad {
		return access(l.reached, in.Type.Bits())
	}
	operand := l.arg(v, 1)
	width := len(operand)
	if in.Op == ir.OpStore {
		return access(l.reached, width, operand)
	}
	old := access(l.reached, width)
	if in.Op == ir.OpCmpXchg {
		// A store always ends the lock, so one that fails writes the old value back.
		same := l.Equal(old, operand)
		access(l.reached, width, l.Mux(same, l.arg(v, 2), old))
		return Join(old, Signal{same})
	}
	if in.Sub != ir.RMWXchg {
		operand = l.operation(&ir.Inst{Op: ir.RMWOp(in.Sub), Type: in.Type}, []Signal{old, operand})
	}
	access(l.reached, width, operand)
	return old
}
