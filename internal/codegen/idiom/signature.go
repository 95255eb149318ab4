package idiom

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// slot is an operand or a result of an ir.OpInstr. A register pair has two.
type slot struct {
	operand *isa.Operand
	index   int // in Instr.Operands
	port    int // in Behaviour.Ports, or -1 for an immediate that the behaviour ignores
	typ     ir.Type
}

// signature is how an instruction looks as an ir.OpInstr.
type signature struct {
	instr   *isa.Instr
	inputs  []slot // the registers that it reads and the immediates, in the order of its header
	results []slot
	effects ir.Flags
}

func signatureOf(in *isa.Instr, xlen int) signature {
	b, s := in.Behaviour(), signature{instr: in}
	for i, o := range in.Operands {
		if !o.Kind.IsRegister() {
			s.inputs = append(s.inputs, slot{o, i, b.Port(isa.OperandPort, i), ir.I64})
			if o.Bits <= xlen {
				s.inputs[len(s.inputs)-1].typ = ir.Int(xlen)
			}
			continue
		}
		halves := 1
		if o.Pair {
			halves = 2
		}
		read, written := b.Access(i)
		for half := range halves {
			if read {
				s.inputs = append(s.inputs, registerSlot(in, i, half, false, xlen))
			}
			if written {
				s.results = append(s.results, registerSlot(in, i, half, true, xlen))
			}
		}
	}
	s.effects = effectsOf(b)
	return s
}

func registerSlot(in *isa.Instr, operand, half int, written bool, xlen int) slot {
	for i, port := range in.Behaviour().Ports {
		if port.Kind <= isa.FPort && port.Operand == operand && port.Number == half && (written && port.Written || !written && port.Read) {
			return slot{in.Operands[operand], operand, i, port.Type}
		}
	}
	return slot{in.Operands[operand], operand, -1, ir.Int(xlen)}
}

// effectsOf returns the flags that keep other instructions from moving across this one. Whatever it touches beyond
// its operands and memory makes it volatile, which orders it with calls and with all others of its kind.
func effectsOf(b *isa.Behaviour) (flags ir.Flags) {
	if b.Loads {
		flags |= ir.ReadsMemory
	}
	if b.Stores {
		flags |= ir.WritesMemory
	}
	if b.Ordered {
		flags |= ir.Volatile | ir.ReadsMemory | ir.WritesMemory
	}
	for _, port := range b.Ports {
		switch port.Kind {
		case isa.XPort, isa.FPort, isa.OperandPort, isa.TablePort:
		case isa.StatePort:
			if !port.State.Flag || port.Read {
				flags |= ir.Volatile
			}
		default:
			flags |= ir.Volatile
		}
	}
	return flags
}

func (s *signature) resultType() ir.Type {
	switch len(s.results) {
	case 0:
		return ir.Void
	case 1:
		return s.results[0].typ
	}
	types := make([]ir.Type, len(s.results))
	for i, result := range s.results {
		types[i] = result.typ
	}
	return ir.Tuple(types...)
}

// split returns the results of v, which has the signature's result type.
func (s *signature) split(b *ir.Builder, v ir.Value) []ir.Value {
	if len(s.results) == 1 {
		return []ir.Value{v}
	}
	results := make([]ir.Value, len(s.results))
	for i := range results {
		results[i] = b.Extract(v, i)
	}
	return results
}

func (s *signature) emit(b *ir.Builder, flags ir.Flags, inputs []ir.Value) ir.Value {
	return b.Emit(ir.Inst{Op: ir.OpInstr, Type: s.resultType(), Aux: int64(s.instr.ID), Flags: s.effects | flags}, inputs...)
}

// brokenRule returns a rule on immediates alone that the values break, or nil.
func brokenRule(in *isa.Instr, values *isa.Values) *isa.Rule {
	for _, rule := range in.Rules() {
		if isOnImmediates(in)(rule) && !rule.Holds(values) {
			return rule
		}
	}
	return nil
}

func isOnImmediates(in *isa.Instr) func(*isa.Rule) bool {
	return func(rule *isa.Rule) bool { return rule.Operands&registerOperands(in) == 0 }
}

func registerOperands(in *isa.Instr) (mask uint8) {
	for i, o := range in.Operands {
		if o.Kind.IsRegister() {
			mask |= 1 << i
		}
	}
	return mask
}
