package sim

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// Most programs have neither frame pointers nor unwind tables, so a frame is found by reading its
// function from the start and following what the behaviours of its instructions do to sp, s0 and ra.

type amountKind uint8

const (
	unknown amountKind = iota
	number
	onStack // an offset from the caller's sp
	// These are what the caller left in ra and in s0.
	callersRA
	callersFP
)

// amount is what is known of a value.
type amount struct {
	kind  amountKind
	value int64
}

// frame is what a function has done to the stack at some instruction.
type frame struct {
	sp, fp amount
	// Where ra and the caller's s0 are saved, from the caller's sp; zero while they are in registers.
	savedRA, savedFP int64
}

// tracker follows a function along one path.
type tracker struct {
	x                [32]amount
	savedRA, savedFP int64
}

func (t *tracker) frame() frame { return frame{t.x[hart.SP], t.x[hart.FP], t.savedRA, t.savedFP} }

// apply follows one scalar instruction. What it computes beyond its first block counts as unknown.
func (t *tracker) apply(in *hart.Instruction) {
	b := in.Base.Behaviour()
	f, values, after := b.Func, make([]amount, len(b.Func.Insts)), t.x
	for block := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(block) {
			arg := func(n int) amount {
				if k := f.Inst(f.Arg(v, n)); k.Op == ir.OpConst {
					return amount{number, k.Aux}
				}
				return values[f.Arg(v, n)]
			}
			switch inst := f.Inst(v); {
			case inst.Op == ir.OpSet && b.Ports[inst.Aux].Kind == isa.XPort:
				after[in.Register(&b.Ports[inst.Aux])] = arg(0)
			case block != ir.Entry:
			case inst.Op == ir.OpGet:
				values[v] = t.read(in, &b.Ports[inst.Aux])
			case inst.Op == ir.OpStore:
				t.store(arg(0), arg(1))
			case inst.Op == ir.OpLoad:
				values[v] = t.load(arg(0))
			case inst.Op.IsPure() && inst.NumArgs() > 0 && inst.NumArgs() <= 2:
				values[v] = compute(f, v, arg(0), arg(inst.NumArgs()-1))
			}
		}
	}
	copy(t.x[1:], after[1:])
}

func (t *tracker) read(in *hart.Instruction, port *isa.Port) amount {
	switch port.Kind {
	case isa.XPort:
		return t.x[in.Register(port)]
	case isa.OperandPort:
		return amount{number, in.Values[port.Operand]}
	}
	return amount{}
}

func (t *tracker) store(address, value amount) {
	switch {
	case address.kind != onStack:
	case value.kind == callersRA && t.savedRA == 0:
		t.savedRA = address.value
	case value.kind == callersFP && t.savedFP == 0:
		t.savedFP = address.value
	}
}

func (t *tracker) load(address amount) amount {
	switch {
	case address.kind != onStack || address.value == 0:
	case address.value == t.savedRA:
		t.savedRA = 0
		return amount{kind: callersRA}
	case address.value == t.savedFP:
		t.savedFP = 0
		return amount{kind: callersFP}
	}
	return amount{}
}

// compute follows a pure operation of one or two operands.
func compute(f *ir.Func, v ir.Value, x, y amount) amount {
	op, args := f.Op(v), f.Args(v)
	switch {
	case x.kind == number && y.kind == number && f.Type(v).IsInt() && f.Type(args[0]).IsInt():
		operands := []bitvec.Vec{bitvec.FromInt(f.Type(args[0]).Bits(), x.value), bitvec.FromInt(f.Type(args[len(args)-1]).Bits(), y.value)}
		if result, ok := eval.Inst(f, v, operands[:len(args)]...); ok {
			return amount{number, result.Value.Int64()}
		}
	case op.IsReinterpretation():
		return x
	case op == ir.OpAdd && (x.kind == onStack && y.kind == number || x.kind == number && y.kind == onStack):
		return amount{onStack, x.value + y.value}
	case op == ir.OpSub && x.kind == onStack && y.kind == number:
		return amount{onStack, x.value - y.value}
	}
	return amount{}
}

// frames holds the frames of a function. After a call that does not return, the two differ at one address.
type frames struct{ before, returning map[uint64]frame }

// jumpOf returns where a direct jump goes, and the register that it leaves a return address in, or 0.
func jumpOf(in *hart.Instruction) (target uint64, direct bool, link int) {
	for i, o := range in.Base.Operands {
		if _, written := in.Base.Summary().Access(i); o.Kind == isa.PCRel {
			target, direct = in.PC+uint64(in.Values[i]), true
		} else if written && o.Kind == isa.XReg {
			link = int(in.Values[i])
		}
	}
	return target, direct, link
}

// followMillicode follows a call of one of the routines that save registers for their caller.
func (m *Machine) followMillicode(t *tracker, pc uint64) {
	const longest = 64
	var in hart.Instruction
	for range longest {
		if _, ok := m.Decode(pc, &in); !ok || in.Base.IsVector() {
			return
		}
		t.apply(&in)
		if pc += uint64(in.Length); in.Base.Summary().Jumps {
			target, direct, _ := jumpOf(&in)
			if pc = target; !direct {
				return
			}
		}
	}
}

// framesOf reads a function once. Code that follows a jump takes the frame of a branch that
// leads to it or, failing that, the fullest frame so far.
func (m *Machine) framesOf(function Function) frames {
	const millicodeLink = 5 // t0
	all, ok := m.frames[function.Start]
	if ok {
		return all
	}
	all = frames{map[uint64]frame{}, map[uint64]frame{}}
	m.frames[function.Start] = all
	t := tracker{x: [32]amount{0: {kind: number}, hart.SP: {kind: onStack}, hart.RA: {kind: callersRA}, hart.FP: {kind: callersFP}}}
	body, atTarget := t, map[uint64]tracker{}
	var in hart.Instruction
	for at := function.Start; at < function.End; at += uint64(max(in.Length, 2)) {
		all.before[at] = t.frame()
		if _, ok := m.Decode(at, &in); !ok || in.Base.IsVector() {
			continue
		}
		if t.apply(&in); !in.Base.Summary().Jumps {
			continue
		}
		next := at + uint64(in.Length)
		target, direct, link := jumpOf(&in)
		all.returning[next] = t.frame()
		if direct && link == millicodeLink {
			m.followMillicode(&t, target)
		} else if direct && target > at && target < function.End {
			atTarget[target] = t
		}
		if t.savedRA != 0 || body.savedRA == 0 && t.x[hart.SP].value < 0 {
			body = t
		}
		switch known, isTarget := atTarget[next]; {
		case in.Base.Class() == isa.BranchClass || link != 0 && !isTarget:
		case isTarget:
			t = known
		default:
			t = body
		}
		delete(atTarget, next)
	}
	return all
}
