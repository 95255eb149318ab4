package netlist

import (
	"math/bits"

	"rivet/internal/isa"
	"rivet/internal/isa/formula"
)

// Operands returns the value of each operand in a word of an instruction, at the width that behaviours see.
func (n *Netlist) Operands(in *isa.Instr, word Signal) []Signal {
	values := make([]Signal, len(in.Operands))
	for i, o := range in.Operands {
		width := max(o.ValueBits(), 1)
		if o.Kind.IsRegister() {
			width = max(width, RegisterBits)
		}
		value := encoded(in, i, word).Resize(width, o.Signed)
		if bias := Int(width, o.Bias); bias.TrailingZeros() >= o.Bits {
			values[i] = n.Or(value, bias) // there is no carry
		} else {
			values[i] = n.Add(value, bias)
		}
	}
	return values
}

// encoded gathers the bits that a word holds of an operand.
func encoded(in *isa.Instr, operand int, word Signal) Signal {
	value := Repeat(Zero, max(in.Operands[operand].Bits, 1))
	for _, f := range in.Fields {
		if int(f.Operand) == operand && int(f.From) < len(value) {
			copy(value[f.From:], word[f.At:f.At+f.Len])
		}
	}
	return value
}

// FieldMask returns the bits of a word that hold a set of operands.
func FieldMask(in *isa.Instr, operands uint8) (mask uint64) {
	for _, f := range in.Fields {
		if operands>>f.Operand&1 != 0 {
			mask |= (1<<f.Len - 1) << f.At
		}
	}
	return mask
}

// Decode returns whether a word is an instruction, with operands that its kinds and `where` rules allow. The bits in
// hidden do not reach the unit, so whatever depends on them is not tested.
func (n *Netlist) Decode(in *isa.Instr, word Signal, hidden uint64) Bit {
	var tests []Bit
	var got, want Signal
	for i, b := range Int(8*in.Length, int64(in.Match)) {
		if (in.Mask&^hidden)>>i&1 != 0 {
			got, want = append(got, word[i]), append(want, b)
		}
	}
	tests = append(tests, n.Equal(got, want))
	operands := n.Operands(in, word)
	for i, o := range in.Operands {
		if FieldMask(in, 1<<i)&hidden == 0 {
			tests = append(tests, n.fits(o, encoded(in, i, word)))
		}
		// A rule computes on signed numbers, of at most 64 bits.
		isSigned := o.Signed && o.Wrap == 0
		operands[i] = operands[i].Resize(ruleBits, isSigned)
	}
	for _, rule := range in.Where {
		if FieldMask(in, rule.Operands)&hidden == 0 {
			tests = append(tests, n.isTrue(n.formula(rule.Formula, operands)))
		}
	}
	return n.All(tests...)
}

// fits is isa.Operand.Fits, on the encoded bits.
func (n *Netlist) fits(o *isa.Operand, value Signal) Bit {
	if o.Signed || o.Bits >= ruleBits {
		return One // such kinds allow all that can be encoded
	}
	var refused []Bit
	greatest := uint64(o.Max - o.Bias)
	if greatest < o.EncodedBits() {
		refused = append(refused, n.Less(Int(len(value), int64(greatest)), value, false))
	}
	if least := o.Min - o.Bias; least > 0 {
		refused = append(refused, n.Less(value, Int(len(value), least), false))
	}
	if low := bits.TrailingZeros64(uint64(o.Align)); low > 0 && low <= len(value) {
		refused = append(refused, n.Invert(n.Equal(value[:low], Int(low, -o.Bias))))
	}
	for choice := range o.Names {
		if !o.Fits(int64(choice)) {
			refused = append(refused, n.Is(value, int64(choice)))
		}
	}
	return n.Invert(n.Any(refused...))
}

const ruleBits = 64

func (n *Netlist) isTrue(s Signal) Bit { return n.Invert(n.Is(s, 0)) }

// formula is formula.Formula.Eval. Each operator is only as wide as its result can be.
func (n *Netlist) formula(f *formula.Formula, variables []Signal) Signal {
	switch f.Op {
	case formula.Constant:
		return Int(ruleBits, f.Value)
	case formula.Variable:
		return variables[f.Value]
	}
	x := n.formula(f.X, variables)
	switch f.Op {
	case formula.Choice:
		return n.Mux(n.isTrue(x), n.formula(f.Y, variables), n.formula(f.Z, variables))
	case formula.Clz:
		return n.TrailingZeros(x.Reversed(1)).Resize(ruleBits, false)
	case formula.Ctz:
		return n.TrailingZeros(x).Resize(ruleBits, false)
	case formula.Popcount:
		return n.Popcount(x).Resize(ruleBits, false)
	}
	y := n.formula(f.Y, variables)
	if truth, ok := n.condition(f.Op, x, y); ok {
		return Signal{truth}.Resize(ruleBits, false)
	}
	width := min(max(len(x.Narrow(true)), len(y.Narrow(true)))+1, ruleBits)
	switch f.Op {
	case "+":
		return n.Add(x[:width], y[:width]).Resize(ruleBits, true)
	case "-":
		return n.Sub(x[:width], y[:width]).Resize(ruleBits, true)
	case "*":
		return n.Mul(x, y)
	case "&":
		return n.And(x, y)
	case "|":
		return n.Or(x, y)
	case "^":
		return n.Xor(x, y)
	case "<<":
		return n.Shift(Shl, x, y, false)
	case ">>":
		return n.Shift(Shr, x, y, true)
	case formula.Min:
		return n.Mux(n.Less(x, y, true), x, y)
	case formula.Max:
		return n.Mux(n.Less(x, y, true), y, x)
	}
	quotient, remainder := n.DivideSigned(x[:width], y[:width], n.DivideAtOnce)
	if f.Op == "/" {
		return quotient.Resize(ruleBits, true)
	}
	return remainder.Resize(ruleBits, true)
}

func (n *Netlist) condition(op string, x, y Signal) (Bit, bool) {
	switch op {
	case "&&":
		return n.All(n.isTrue(x), n.isTrue(y)), true
	case "||":
		return n.Any(n.isTrue(x), n.isTrue(y)), true
	}
	if p, ok := formula.Comparison(op); ok {
		return n.compare(p, x, y), true
	}
	return Zero, false
}
