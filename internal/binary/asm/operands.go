package asm

import (
	"fmt"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/binary/mc"
	"rivet/internal/isa"
)

// operands is what a statement gives for a form.
type operands struct {
	values isa.Values
	starts [isa.MaxOperands]int32
	// At most one operand depends on symbols.
	symbolic int // its index, or -1
	modifier mc.Modifier
	address  mc.Value
}

// fault is why a statement does not have a form. The later ones show more of a match.
type fault uint8

const (
	noFault fault = iota
	extraText
	wrongPunctuation
	wrongKind
	outOfRange
	brokenRule
)

// mismatch is a failed attempt to read a form. Statements often try several, so it holds no text.
type mismatch struct {
	form  *isa.Form
	at    int
	fault fault
	token byte // of the form's syntax
	value int64
	rule  *isa.Rule
}

// closerThan reports whether m is the better one to explain.
func (m *mismatch) closerThan(other *mismatch) bool {
	if (m.fault >= outOfRange) != (other.fault >= outOfRange) {
		return m.fault >= outOfRange
	}
	return m.at > other.at || m.at == other.at && m.fault > other.fault
}

// match reads the operands of a form, up to the end of the statement or to a comma and a percent sign.
func (a *Assembler) match(f *isa.Form, ops *operands) mismatch {
	ops.values, ops.symbolic = isa.Values{}, -1
	for i, token := range f.Syntax {
		if a.atEnd() && a.fillDefaults(f, f.Syntax[i:], ops) {
			break
		}
		if token < isa.MaxOperands {
			offset := i+1 < len(f.Syntax) && f.Syntax[i+1] == '('
			ops.starts[token] = int32(a.at)
			if !a.operand(f.Operands[token], int(token), offset, ops) {
				return mismatch{form: f, at: int(ops.starts[token]), fault: wrongKind, token: token}
			}
			continue
		}
		if token == '(' && a.peek() == '0' && (i == 0 || f.Syntax[i-1] == ',') {
			a.at++ // an address without an offset may show a zero
		}
		if !a.accept(token) {
			return mismatch{form: f, at: a.at, fault: wrongPunctuation, token: token}
		}
	}
	if !a.atEnd() && !a.atMarker() {
		return mismatch{form: f, at: a.at, fault: extraText}
	}
	return a.check(f, ops)
}

// atMarker reports whether an operand such as %tprel_add(symbol) follows the described ones.
func (a *Assembler) atMarker() bool {
	start := a.at
	marker := a.accept(',') && a.accept('%') && slices.Contains([]string{mc.TPRelAdd.String(), mc.TLSDescCall.String()}, a.word())
	a.at = start
	return marker
}

func (a *Assembler) fillDefaults(f *isa.Form, rest []byte, ops *operands) bool {
	for _, token := range rest {
		if token < isa.MaxOperands && f.Operands[token].Optional {
			ops.values[token] = f.Operands[token].Default
		} else if token != ',' {
			return false
		}
	}
	return true
}

// check applies ranges and rules.
func (a *Assembler) check(f *isa.Form, ops *operands) mismatch {
	for i, o := range f.Operands {
		v := &ops.values[i]
		if a.Unit.XLEN == 32 && *v>>31 == 1 && !o.Fits(*v) && o.Fits(int64(int32(*v))) {
			*v = int64(int32(*v)) // 0xffffffff is -1 in a 32-bit register
		}
		const registersOfE = 16
		misfits := i != ops.symbolic && !o.Fits(*v) // a symbol's value is checked once it is known
		lacksRegister := o.Kind == isa.XReg && *v >= registersOfE && *v >= int64(a.set().NumX())
		if misfits || lacksRegister {
			return mismatch{form: f, at: int(ops.starts[i]), fault: outOfRange, token: byte(i), value: *v}
		}
	}
	for _, rule := range f.Rules() {
		if (ops.symbolic < 0 || rule.Operands>>ops.symbolic&1 == 0) && !rule.Holds(&ops.values) {
			return mismatch{form: f, at: int(ops.starts[0]), fault: brokenRule, rule: rule}
		}
	}
	return mismatch{}
}

// register reads the name of a register, or nothing.
func (a *Assembler) register() (file isa.OperandKind, number int64, ok bool) {
	start := a.at
	if file, number, ok = isa.ParseRegister(lower(a.word())); !ok {
		a.at = start
	}
	return file, number, ok
}

// operand reads one operand, which is an offset if a register in parentheses follows it.
func (a *Assembler) operand(o *isa.Operand, i int, offset bool, ops *operands) bool {
	start, value := a.at, &ops.values[i]
	switch o.Kind {
	case isa.XReg, isa.FReg, isa.VReg:
		file, number, ok := a.register()
		*value = number
		return ok && (file == o.Kind || o.Name == anyRegister)
	case isa.OwnReg:
		number, ok := o.File.Number(lower(a.word()))
		*value = number
		return ok
	case isa.Enum:
		for c := a.peek(); isNamePart(c) || o.Floats && (c == '-' || c == '+'); c = a.peek() {
			a.at++
		}
		*value = o.Choice(lower(a.text[start:a.at]))
		return a.at > start && *value >= 0
	case isa.CSRNumber:
		if csr := a.set().CSRNamed(a.word()); csr != nil {
			*value = int64(csr.Number)
			return true
		}
		if name := a.text[start:a.at]; name != "" && !a.Unit.Assigned(a.Unit.Lookup(name)) {
			return false
		}
		a.at = start
	case isa.VTypeImm:
		if t, ok := a.vectorType(); ok {
			*value = int64(t)
			return true
		}
		if a.at = start; isNameStart(a.peek()) && !a.Unit.Assigned(a.Unit.Lookup(a.word())) {
			return false
		}
		a.at = start
	case isa.Imm:
		if number, ok := a.opcodeName(o); ok {
			*value = number
			return true
		}
		if a.atRegister(offset) {
			return offset && a.peek() == '('
		}
	}
	return a.immediate(o, i, ops)
}

// atRegister reports whether a register comes next, in parentheses if so asked, rather than an expression.
func (a *Assembler) atRegister(parenthesised bool) bool {
	start := a.at
	open := parenthesised && a.accept('(')
	name := a.word()
	_, _, is := isa.ParseRegister(lower(name))
	is = is && (!open || a.next() == ')') && !a.Unit.Assigned(a.Unit.Lookup(name))
	a.at = start
	return is
}

func (a *Assembler) vectorType() (isa.VType, bool) {
	words := make([]string, 0, 4)
	for len(words) == 0 || len(words) < 4 && a.accept(',') {
		words = append(words, lower(a.word()))
	}
	return isa.ParseVType(words)
}

// modifier reads a modifier such as %hi, if one comes next.
func (a *Assembler) modifier() mc.Modifier {
	if a.next() != '%' {
		return mc.Plain
	}
	at := a.at
	a.at++
	name := lower(a.word())
	var names []string
	for m := range mc.Modifiers {
		if m.String() == name {
			return m
		}
	}
	for m := range mc.Modifiers {
		names = append(names, m.String())
	}
	d := a.errorAt(at, "unknown modifier %%%s", name)
	if nearest := diag.Nearest(name, slices.Values(names)); nearest != "" {
		d = d.Notef("did you mean %%%s?", nearest)
	}
	a.abandon(d)
	return mc.Plain
}

func (a *Assembler) immediate(o *isa.Operand, i int, ops *operands) bool {
	m := a.modifier()
	if !a.atExpression() {
		return false
	}
	v := a.expression()
	n, known := a.Unit.Fold(v)
	switch {
	case known && m == mc.Plain:
		ops.values[i] = n
	case known && m == mc.Hi:
		ops.values[i] = mc.High20(n)
	case known && m == mc.Lo:
		ops.values[i] = mc.Low12(n)
	case ops.symbolic >= 0:
		return false
	default:
		ops.symbolic, ops.modifier, ops.address = i, m, v
		if !o.Fits(0) {
			ops.values[i] = o.Max
		}
	}
	return true
}

// explain returns the error for a mismatch.
func (a *Assembler) explain(m mismatch) *diag.Diagnostic {
	f := m.form
	a.at = m.at
	var d *diag.Diagnostic
	switch m.fault {
	case extraText:
		d = a.errorAt(m.at, "expected the end of the statement, found %s", a.found())
	case wrongPunctuation:
		if a.atEnd() && m.token == ',' {
			d = a.errorAt(m.at, "too few operands for %s", f.Mnemonic)
		} else {
			d = a.errorAt(m.at, "expected %q, found %s", string(m.token), a.found())
		}
	case wrongKind:
		o := f.Operands[m.token]
		d = a.errorAt(m.at, "expected %s, found %s", describeKind(o), a.found())
		if name := a.word(); o.Kind == isa.CSRNumber {
			if nearest := a.nearestCSR(name); nearest != "" {
				d = d.Notef("did you mean %s?", nearest)
			}
		}
	case outOfRange:
		o := f.Operands[m.token]
		switch {
		case o.Kind == isa.XReg && o.Fits(m.value):
			return a.errorAt(m.at, "the E base has no register %s, only x0 to x15", a.word())
		case o.Kind.IsRegister():
			return a.errorAt(m.at, "the %s of %s must be %s", o.Name, f.Mnemonic, o.Range())
		}
		return a.errorAt(m.at, "%d is out of range: the %s of %s must be %s", m.value, o.Name, f.Mnemonic, o.Range())
	case brokenRule:
		d = a.errorAt(m.at, "%s requires %s", f.Mnemonic, m.rule.Text)
	}
	return d.Notef("the syntax is: %s", f.Header())
}

func (a *Assembler) nearestCSR(name string) string {
	return diag.Nearest(name, func(yield func(string) bool) {
		for _, csr := range a.set().CSRs() {
			if !yield(csr.Name) {
				return
			}
		}
	})
}

func describeKind(o *isa.Operand) string {
	switch o.Kind {
	case isa.XReg, isa.FReg, isa.VReg:
		if o.Name == anyRegister {
			return "a register"
		}
		return fmt.Sprintf("%s register", [...]string{"an integer", "a floating-point", "a vector"}[o.Kind])
	case isa.OwnReg:
		return o.Range()
	case isa.PCRel:
		return "a label"
	case isa.Enum:
		return o.Range()
	case isa.CSRNumber:
		return "the name or number of a CSR"
	case isa.VTypeImm:
		return `a vector type such as "e32, m1, ta, ma"`
	}
	return "a number"
}
