package looping

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// behaviour reads what an instruction writes as terms, whose inputs are what it can read.
type behaviour struct {
	*isa.Behaviour
	instr  *isa.Instr
	values *isa.Values // of the immediates that are no labels
	xlen   int
	inputs []input
	// leavesCounts says that the values are only of small immediates, and that the others are inputs.
	leavesCounts bool
}

// input identifies something that can be read, whether the behaviour reads it or not.
type input struct {
	kind    isa.PortKind
	operand int
	state   *isa.State
}

func newBehaviour(in *isa.Instr, values *isa.Values, xlen int) *behaviour {
	return &behaviour{Behaviour: in.Behaviour(), instr: in, values: values, xlen: xlen}
}

func (b *behaviour) read(t *term.Term, what input, width int) term.Ref {
	i := slices.Index(b.inputs, what)
	if i < 0 {
		i, b.inputs = len(b.inputs), append(b.inputs, what)
	}
	return t.Input(i, width)
}

func (b *behaviour) state(t *term.Term, s *isa.State) term.Ref {
	return b.read(t, input{isa.StatePort, -1, s}, s.Bits)
}

func (b *behaviour) register(t *term.Term, operand int) term.Ref {
	return b.read(t, input{isa.XPort, operand, nil}, b.xlen)
}

func (b *behaviour) pc(t *term.Term) term.Ref { return b.read(t, input{isa.PCPort, -1, nil}, b.xlen) }

func (b *behaviour) next(t *term.Term) term.Ref {
	return t.Binary(ir.OpAdd, b.pc(t), t.Const(b.xlen, int64(b.instr.Length)))
}

// label returns the address that a pcrel operand stands for.
func (b *behaviour) label(t *term.Term, operand int) term.Ref {
	return t.Binary(ir.OpAdd, b.pc(t), b.immediate(t, operand))
}

func (b *behaviour) immediate(t *term.Term, operand int) term.Ref {
	o := b.instr.Operands[operand]
	return t.Resize(b.read(t, input{isa.OperandPort, operand, nil}, o.Bits), b.xlen, o.Signed)
}

// port returns what a port reads, if that is something that a loop has to do with.
func (b *behaviour) port(t *term.Term, p *isa.Port) (term.Ref, bool) {
	switch {
	case p.Kind == isa.StatePort:
		return b.state(t, p.State), true
	case p.Kind == isa.PCPort:
		return b.pc(t), true
	case p.Kind == isa.NextPort:
		return b.next(t), true
	case p.Kind == isa.XPort && p.Operand >= 0 && p.Number == 0:
		return b.register(t, p.Operand), true
	case p.Kind == isa.OperandPort && b.isOpen(b.instr.Operands[p.Operand]):
		return b.read(t, input{isa.OperandPort, p.Operand, nil}, p.Type.Bits()), true
	case p.Kind == isa.OperandPort && b.values != nil && isNumber(b.instr.Operands[p.Operand]):
		return t.Const(p.Type.Bits(), b.values[p.Operand]), true
	}
	return 0, false
}

// isOpen reports whether an operand that is no register is an input of the terms.
func (b *behaviour) isOpen(o *isa.Operand) bool {
	return o.Kind == isa.PCRel || b.leavesCounts && o.Kind == isa.Imm && !isSmallNumber(o)
}

func isPC(p *isa.Port) bool { return p.Kind == isa.PCPort }

func isState(s *isa.State) func(*isa.Port) bool {
	return func(p *isa.Port) bool { return p.Kind == isa.StatePort && p.State == s }
}

// setOf returns the value that is written to a port, or None.
func (b *behaviour) setOf(is func(*isa.Port) bool) ir.Value {
	for v := range b.Func.Values(ir.Entry) {
		if in := b.Func.Inst(v); in.Op == ir.OpSet && len(b.Func.Blocks) == 1 && is(&b.Ports[in.Aux]) {
			return b.Func.Arg(v, 0)
		}
	}
	return ir.None
}

// proofSteps is far more than a comparison and an addition take.
const proofSteps = 1 << 20

// proves reports whether v is always what want builds. That is given v's own term, for the cases that it leaves open.
func (b *behaviour) proves(v ir.Value, want func(t *term.Term, actual term.Ref) term.Ref) bool {
	if v == ir.None {
		return false
	}
	actual, ok := term.Of(b.Func, v, func(t *term.Term, get ir.Value) (term.Ref, bool) {
		return b.port(t, &b.Ports[b.Func.Inst(get).Aux])
	})
	if !ok {
		return false
	}
	wanted := slices.Clone(actual)
	root := want(&wanted, actual.Root())
	if wanted.Finish(root); wanted.Width(wanted.Root()) != actual.Width(actual.Root()) {
		return false
	}
	verdict, _ := term.Prove(wanted, actual, proofSteps)
	return verdict == term.Proved
}

func compare(t *term.Term, p ir.Pred, x, y term.Ref) term.Ref {
	return t.Add(term.Node{Op: ir.OpICmp, Pred: p, Width: 1, Args: [3]term.Ref{x, y}})
}

func choose(t *term.Term, condition, then, otherwise term.Ref) term.Ref {
	return t.Add(term.Node{Op: ir.OpSelect, Width: int16(t.Width(then)), Args: [3]term.Ref{condition, then, otherwise}})
}
