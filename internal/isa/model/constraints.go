package model

import "math/bits"

// Constraints is an instruction's operand ranges and `where` rules, sorted by who must keep them:
// selection keeps those on immediates, and the register allocator the rest. Nobody may change it.
type Constraints struct {
	RegisterOperands uint8 // a bit for each operand that names a register
	// Allowed has, for each register operand, a bit for each register that it may be.
	Allowed [MaxOperands]uint32
	// Differs has, for each operand, a bit for each later one that must be another register.
	Differs [MaxOperands]uint8
	// Entangled says that some rule on several operands is more than that two registers differ.
	Entangled bool
	// Mixed says that some rule ties registers to immediates. It implies Entangled.
	Mixed bool
	// ImmediateRules are the rules that mention no register.
	ImmediateRules []*Rule
}

// Constraints returns the constraints on the instruction's own operands. It lowers nothing.
func (in *Instr) Constraints() *Constraints { return in.constraints.get(in.sortRules) }

func (f *Form) sortRules() *Constraints {
	c := new(Constraints)
	for i, o := range f.Operands {
		if o.Kind.IsRegister() {
			c.RegisterOperands |= 1 << i
			c.Allowed[i] = f.Registers(i)
		}
	}
	for _, rule := range f.Where {
		switch {
		case rule.Operands&c.RegisterOperands == 0:
			c.ImmediateRules = append(c.ImmediateRules, rule)
		case rule.Operands&^c.RegisterOperands != 0:
			c.Entangled, c.Mixed = true, true
		case rule.Distinct:
			first := bits.TrailingZeros8(rule.Operands)
			c.Differs[first] |= rule.Operands &^ (1 << first)
		case bits.OnesCount8(rule.Operands) > 1:
			c.Entangled = true
		}
	}
	return c
}

// BrokenByImmediates returns the first rule on immediates alone that the values break, or nil.
func (c *Constraints) BrokenByImmediates(values *Values) *Rule {
	for _, rule := range c.ImmediateRules {
		if !rule.Holds(values) {
			return rule
		}
	}
	return nil
}
