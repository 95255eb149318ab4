package idiom

import (
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/prove/term"
)

// rewrite puts the chosen instructions into the function. All are placed before anything is replaced, since what one
// replaces may be where another stands.
func (m *Matcher) rewrite() {
	if len(m.chosen) == 0 {
		return
	}
	f, replacements := m.f, make([][2]ir.Value, 0, len(m.chosen))
	for i := range m.chosen {
		replacements = m.placeChoice(&m.chosen[i], replacements)
	}
	for _, r := range replacements {
		if r[1] == ir.None {
			f.Remove(r[0])
		} else {
			f.Replace(r[0], r[1])
		}
	}
	m.dead.Run(f)
	if m.branchesFreed && m.flow.Run(f) {
		m.dead.Run(f)
	}
}

func (m *Matcher) placeChoice(c *choice, replacements [][2]ir.Value) [][2]ir.Value {
	f, p := m.f, c.pattern
	b := f.Before(c.at)
	if f.Op(c.at) == ir.OpPhi {
		b = f.After(c.at)
	}
	var inputs [maxInputs]ir.Value
	for i, slot := range p.Inputs {
		switch input := c.inputs[i]; {
		case input.node == ir.None:
			inputs[i] = f.Const(slot.Type, input.value)
		case input.extend == anyBits:
			inputs[i] = input.node
		default:
			narrow := intrinsics.Convert(&b, frozenIf(&b, c.chooses(), input.node), ir.Int(m.nodes[input.node].leafWidth()), false)
			inputs[i] = intrinsics.Convert(&b, narrow, slot.Type, input.extend == signBits)
		}
	}
	if f.Op(c.access) == ir.OpBr {
		m.placeBranch(c, b.Emit(ir.Inst{Op: ir.OpInstr, Type: ir.I1, Aux: int64(p.instr.ID), Flags: ir.Volatile}, inputs[:len(p.Inputs)]...))
		return replacements
	}
	results := intrinsics.Place(&b, p.instr, f.Inst(c.access).Flags&ir.Volatile, inputs[:len(p.Inputs)])
	for _, s := range c.sites[:c.count] {
		if s.output.role != resultRole {
			continue
		}
		result := results[s.output.result]
		if word := s.binding.word; word.extend != anyBits {
			result = b.Resize(ir.Int(word.width), result, false)
		}
		if rest := s.binding.rest; rest.op == ir.OpICmp {
			result = b.CmpImm(rest.pred, b.Resize(ir.Int(rest.width), result, false), rest.value)
		} else if rest.op != ir.OpInvalid {
			result = b.BinaryImm(rest.op, b.Resize(ir.Int(rest.width), result, false), rest.value)
		}
		replacements = append(replacements, [2]ir.Value{s.root, intrinsics.Convert(&b, result, f.Type(s.root), s.binding.word.extend == signBits)})
	}
	for _, r := range c.rebase {
		moved, step, _ := m.stepOf(c, r.pointer)
		before := f.Before(r.access)
		f.SetArg(r.access, 0, before.Offset(moved, r.offset-step))
	}
	if p.plainLoad >= 0 {
		replacements = append(replacements, [2]ir.Value{c.load, intrinsics.Convert(&b, results[p.plainLoad], f.Type(c.load), false)})
	} else if p.Loads {
		// The instruction makes the access now. The load goes as dead code, so nothing can be left using it.
		f.Inst(c.load).Flags &^= ir.Volatile
	}
	for _, v := range c.delayed {
		f.MoveBefore(v, c.at)
	}
	if p.Stores {
		replacements = append(replacements, [2]ir.Value{c.access, ir.None})
	}
	return replacements
}

// chooses reports whether the program's code may ignore an operand, and so any poison in it.
func (c *choice) chooses() bool {
	return slices.ContainsFunc(c.sites[:c.count], func(s site) bool {
		return slices.ContainsFunc(s.binding.cone, func(n term.Node) bool {
			return n.Op == ir.OpSelect || n.Width == 1 && (n.Op == ir.OpAnd || n.Op == ir.OpOr)
		})
	})
}

// frozenIf makes sure that an operand will be extended as the proof took it to be.
func frozenIf(b *ir.Builder, needed bool, v ir.Value) ir.Value {
	if op := b.F.Op(v); !needed || op == ir.OpLoad || op == ir.OpParam || op == ir.OpCall {
		return v
	}
	return b.Unary(ir.OpFreeze, v)
}

// placeBranch makes a branch go by whether the instruction before it is taken.
func (m *Matcher) placeBranch(c *choice, taken ir.Value) {
	m.f.Args(c.access)[0] = taken
	if c.sites[0].output.inverted {
		opt.SwapSuccessors(m.f, c.access)
	}
}
