package looping

import (
	"sync"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// Stepper may be a branch that adds a constant to a register, and compares the sum with another register or with zero.
// Its operands have that form; Does proves what it does with them. It is safe for concurrent use.
type Stepper struct {
	Instr *isa.Instr
	// These are indices into Instr.Operands. Limit and Step may be -1.
	Register, Limit, Step, Label int

	mu     sync.Mutex
	proved map[stepping]bool
}

type stepping struct {
	step int64
	pred ir.Pred
}

// asStepper returns nil unless an instruction writes one register, jumps, and does nothing else.
func asStepper(in *isa.Instr) *Stepper {
	s := &Stepper{Instr: in, Register: -1, Limit: -1, Step: -1, Label: -1, proved: map[stepping]bool{}}
	if in.IsVector() || len(in.Operands) < 2 {
		return nil
	}
	for i, o := range in.Operands {
		if o.Kind == isa.PCRel {
			s.Label = i
		}
	}
	if s.Label < 0 {
		return nil
	}
	sum := in.Summary()
	writesMore := len(sum.FixedWritten)+len(sum.StatesWritten)+len(sum.CSRsWritten)+len(sum.CSRsAccrued) > 0 || sum.AnyCSR
	if sum.Effects != (isa.Effects{Jumps: true}) || writesMore || sum.Pinned {
		return nil
	}
	for i, o := range in.Operands {
		var role *int
		switch _, written := sum.Access(i); {
		case i == s.Label:
			continue
		case o.Kind == isa.Imm:
			role = &s.Step
		case o.Kind != isa.XReg || o.Pair:
			return nil
		case written:
			role = &s.Register
		default:
			role = &s.Limit
		}
		if *role >= 0 {
			return nil
		}
		*role = i
	}
	if s.Register < 0 {
		return nil
	}
	return s
}

// Does reports whether the instruction adds a step to its register, and jumps if the sum stands in a relation to its
// limit. Its immediate, if it has one, is the step.
func (s *Stepper) Does(step int64, pred ir.Pred) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	does, known := s.proved[stepping{step, pred}]
	if !known {
		does = s.prove(step, pred)
		s.proved[stepping{step, pred}] = does
	}
	return does
}

func (s *Stepper) prove(step int64, pred ir.Pred) bool {
	var values isa.Values
	if s.Step >= 0 {
		if values[s.Step] = step; !s.Instr.Operands[s.Step].Fits(step) {
			return false
		}
	}
	xlen := s.Instr.Set().XLEN
	b := newBehaviour(s.Instr, &values, xlen)
	sum := func(t *term.Term, _ term.Ref) term.Ref {
		return t.Binary(ir.OpAdd, b.register(t, s.Register), t.Const(xlen, step))
	}
	isRegister := func(p *isa.Port) bool { return p.Kind == isa.XPort && p.Operand == s.Register }
	return b.proves(b.setOf(isRegister), sum) && b.proves(b.setOf(isPC), func(t *term.Term, _ term.Ref) term.Ref {
		limit := t.Const(xlen, 0)
		if s.Limit >= 0 {
			limit = b.register(t, s.Limit)
		}
		return choose(t, compare(t, pred, sum(t, 0), limit), b.label(t, s.Label), b.next(t))
	})
}
