package riscv

import (
	"maps"
	"slices"

	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// Arithmetic that sets flags on its way may make a compare needless. No description says when, so the
// last instruction to write flags and the users of the compare are run on symbols, once with the
// compare between them and once without. If the users are proved to do the same, the compare goes.

const (
	// flagReach bounds how many instructions before a compare its flags are looked for.
	flagReach = 16
	// flagProofSteps is the budget of one proof. A subtraction of 64 bits takes a small part of it.
	flagProofSteps = 1 << 20
)

// isNeedless reports whether the flags that stand before a compare serve its users as well as its own.
func (w *Backend) isNeedless(compare mir.Inst) bool {
	since := w.sinceFlagsWritten(compare)
	if since == nil {
		return false
	}
	before := symbolicHart{Backend: w, symbols: &symbols{initial: map[cell]term.Ref{}}, values: map[cell]term.Ref{}}
	before.run(since[0])
	for _, i := range since[1:] {
		before.forget(i)
	}
	with, without := before.fork(), before.fork()
	with.run(compare)
	terms, agree := &before.term, before.term.Const(1, -1)
	user := w.code.Insts[compare].Next
	if !w.code.Insts[user].Is(mir.ReadsFlags) {
		return false
	}
	for ; w.code.Insts[user].Is(mir.ReadsFlags); user = w.code.Insts[user].Next {
		wanted, got := with.run(user), without.run(user)
		for n := 0; n < len(wanted) && !before.failed; n++ {
			same := terms.Add(term.Node{Op: ir.OpICmp, Pred: ir.EQ, Width: 1, Args: [3]term.Ref{wanted[n], got[n]}})
			agree = terms.Binary(ir.OpAnd, agree, same)
		}
	}
	if terms.Finish(agree); before.failed {
		return false
	}
	// A program asks the same few questions again and again.
	key := string(terms.AppendKey(nil))
	proved, known := w.arranger.proofs[key]
	if !known {
		var always term.Term
		always.Const(1, -1)
		verdict, _ := term.Prove(always, *terms, flagProofSteps)
		proved = verdict == term.Proved
		w.arranger.proofs[key] = proved
	}
	return proved
}

// sinceFlagsWritten returns the last described instruction to write flags before a compare, and all
// from there to the compare; or nil, if several paths lead there.
func (w *Backend) sinceFlagsWritten(compare mir.Inst) []mir.Inst {
	code := w.code
	var since []mir.Inst
	for i := compare; len(since) < flagReach; {
		if b := code.Insts[i].Block; code.Insts[i].Prev != mir.NoInst {
			i = code.Insts[i].Prev
		} else if preds := w.arranger.order.Preds(b); len(preds) == 1 && code.Blocks[b].Flags == 0 {
			i = code.Blocks[preds[0]].Last
		} else {
			return nil
		}
		since = append(since, i)
		if d := &code.Insts[i]; d.Is(mir.WritesFlags) {
			if w.instr(d.Op) == nil || d.Is(mir.Call) {
				return nil
			}
			slices.Reverse(since)
			return since
		}
	}
	return nil
}

// cell is a register, a state, the pc or the address after it.
type cell struct {
	kind   isa.PortKind
	number int
}

// symbols is what the forks of a hart share.
type symbols struct {
	term    term.Term
	inputs  int
	initial map[cell]term.Ref // what a cell held when it was first read
	failed  bool              // some behaviour is more than a term can say
}

// symbolicHart runs allocated instructions on terms.
type symbolicHart struct {
	*Backend
	*symbols
	values map[cell]term.Ref // what has been written
}

func (h symbolicHart) fork() symbolicHart {
	h.values = maps.Clone(h.values)
	return h
}

func (s *symbols) unknown(width int) term.Ref {
	s.inputs++
	return s.term.Input(s.inputs-1, width)
}

// forget makes unknown the registers that an instruction writes.
func (h symbolicHart) forget(i mir.Inst) {
	if in := h.instr(h.code.Insts[i].Op); in != nil && !in.IsVector() && len(in.Summary().FixedWritten) > 0 {
		h.failed = true
	}
	for _, o := range h.code.Operands(i) {
		if o.IsDef() && o.Reg() != zero {
			h.values[registerCell(o.Reg())] = h.unknown(h.xlen)
		}
	}
}

func registerCell(r mir.Reg) cell { return cell{isa.XPort, int(r)} }

// cellOf returns what a port of an instruction reaches.
func (h symbolicHart) cellOf(i mir.Inst, p *isa.Port) cell {
	switch {
	case p.Kind == isa.XPort && p.Operand >= 0:
		return registerCell(h.code.Operands(i)[p.Operand].Reg() + mir.Reg(p.Number))
	case p.Kind == isa.StatePort && p.State.Flag:
		return cell{p.Kind, p.State.Index}
	case p.Kind == isa.PCPort, p.Kind == isa.NextPort:
		return cell{kind: p.Kind}
	}
	h.failed = true
	return cell{}
}

func (h symbolicHart) read(i mir.Inst, p *isa.Port) term.Ref {
	width := p.Type.Bits()
	if p.Kind == isa.OperandPort {
		const someDistance = 64
		switch o := h.code.Operands(i)[p.Operand]; o.Kind {
		case mir.KindImm:
			return h.term.Const(width, o.Imm)
		case mir.KindBlock:
			return h.term.Const(width, someDistance)
		}
		return h.unknown(width)
	}
	at := h.cellOf(i, p)
	if at == registerCell(zero) {
		return h.term.Const(width, 0)
	}
	if value, written := h.values[at]; written {
		return value
	}
	if _, seen := h.initial[at]; !seen {
		h.initial[at] = h.unknown(width)
	}
	return h.initial[at]
}

// run executes an instruction, and returns what it puts into registers and the pc.
func (h symbolicHart) run(i mir.Inst) (results []term.Ref) {
	in := h.instr(h.code.Insts[i].Op)
	if in == nil || in.IsVector() || len(in.Behaviour().Func.Blocks) > 1 || h.failed {
		h.failed = true
		return nil
	}
	b := in.Behaviour()
	f, refs, written := b.Func, map[ir.Value]term.Ref{}, map[cell]term.Ref{}
	var valueOf func(ir.Value) term.Ref
	valueOf = func(v ir.Value) term.Ref {
		ref, known := refs[v]
		switch op := f.Inst(v); {
		case known || h.failed:
		case !op.Type.IsInt() || len(h.term) > term.MaxNodes/2:
			h.failed = true
		case op.Op == ir.OpConst:
			ref = h.term.Const(op.Type.Bits(), op.Aux)
		case op.Op == ir.OpGet && op.Type.Bits() <= 64:
			ref = h.read(i, &b.Ports[op.Aux])
		case op.Op == ir.OpLoad && op.Type.Bits() <= 64:
			ref = h.unknown(op.Type.Bits())
		case !op.Op.IsPure() || term.Arity(op.Op) != op.NumArgs():
			h.failed = true
		default:
			n := term.Node{Op: op.Op, Pred: op.Pred(), Flags: op.Flags & ir.Total, Width: int16(op.Type.Bits())}
			for k, arg := range f.Args(v) {
				n.Args[k] = valueOf(arg)
			}
			ref = h.term.Add(n)
		}
		refs[v] = ref
		return ref
	}
	for v := range f.Values(ir.Entry) {
		if f.Op(v) != ir.OpSet {
			continue
		}
		at, value := h.cellOf(i, &b.Ports[f.Inst(v).Aux]), valueOf(f.Arg(v, 0))
		if at.kind != isa.StatePort {
			results = append(results, value)
		}
		if at.kind != isa.PCPort {
			written[at] = value
		}
	}
	maps.Copy(h.values, written) // reads see the values on entry
	return results
}
