package suggest

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/ir"
)

// word is how an operation is written.
type word struct {
	mnemonic   string // its part of an instruction's name; "" for a conversion
	noun       string // the name of a value that it gives
	operator   string // or the built-in function, if precedence is 0
	precedence int
	signed     bool
}

// C's order of operators, as far as it is relied on. Whatever readers may not know by heart gets parentheses.
const (
	choicePrecedence = iota + 1
	comparePrecedence
	bitwisePrecedence
	sumPrecedence
	productPrecedence
	primaryPrecedence
)

// words holds the operations that a proposal can have, besides accesses and branches.
var words = map[ir.Op]word{
	ir.OpAdd:  {"add", "sum", "+", sumPrecedence, false},
	ir.OpSub:  {"sub", "difference", "-", sumPrecedence, false},
	ir.OpMul:  {"mul", "product", "*", productPrecedence, false},
	ir.OpUDiv: {"divu", "quotient", "/", productPrecedence, false},
	ir.OpSDiv: {"div", "quotient", "/", productPrecedence, true},
	ir.OpURem: {"remu", "remainder", "%", productPrecedence, false},
	ir.OpSRem: {"rem", "remainder", "%", productPrecedence, true},
	ir.OpAnd:  {"and", "masked", "&", bitwisePrecedence, false},
	ir.OpOr:   {"or", "merged", "|", bitwisePrecedence, false},
	ir.OpXor:  {"xor", "mixed", "^", bitwisePrecedence, false},
	ir.OpShl:  {"sll", "shifted", "<<", bitwisePrecedence, false},
	ir.OpLShr: {"srl", "shifted", ">>", bitwisePrecedence, false},
	ir.OpAShr: {"sra", "shifted", ">>", bitwisePrecedence, true},

	ir.OpRotl:       {"rol", "rotated", "rotl", 0, false},
	ir.OpRotr:       {"ror", "rotated", "rotr", 0, false},
	ir.OpSMin:       {"min", "least", "min", 0, true},
	ir.OpSMax:       {"max", "most", "max", 0, true},
	ir.OpUMin:       {"minu", "least", "min", 0, false},
	ir.OpUMax:       {"maxu", "most", "max", 0, false},
	ir.OpAbs:        {"abs", "size", "abs", 0, true},
	ir.OpClz:        {"clz", "zeros", "clz", 0, false},
	ir.OpCtz:        {"ctz", "zeros", "ctz", 0, false},
	ir.OpPopcount:   {"cpop", "ones", "popcount", 0, false},
	ir.OpBswap:      {"rev8", "swapped", "reverse_bytes", 0, false},
	ir.OpBitReverse: {"rev", "reversed", "reverse_bits", 0, false},

	ir.OpFshl:    {mnemonic: "fsl", noun: "window"},
	ir.OpMulHiU:  {mnemonic: "mulhu", noun: "high"},
	ir.OpMulHiS:  {mnemonic: "mulh", noun: "high"},
	ir.OpMulHiSU: {mnemonic: "mulhsu", noun: "high"},
	ir.OpICmp:    {mnemonic: "cmp", noun: "holds"},
	ir.OpSelect:  {mnemonic: "sel", noun: "chosen"},
	ir.OpTrunc:   {noun: "low"},
	ir.OpZExt:    {noun: "wide"},
	ir.OpSExt:    {noun: "wide"},
}

var comparisons = map[ir.Pred]word{
	ir.EQ: {mnemonic: "eq", operator: "=="}, ir.NE: {mnemonic: "ne", operator: "!="},
	ir.ULT: {mnemonic: "ltu", operator: "<"}, ir.ULE: {mnemonic: "leu", operator: "<="},
	ir.UGT: {mnemonic: "gtu", operator: ">"}, ir.UGE: {mnemonic: "geu", operator: ">="},
	ir.SLT: {mnemonic: "lt", operator: "<", signed: true}, ir.SLE: {mnemonic: "le", operator: "<=", signed: true},
	ir.SGT: {mnemonic: "gt", operator: ">", signed: true}, ir.SGE: {mnemonic: "ge", operator: ">=", signed: true},
}

// amountBits returns the bits of a shift's amount that count.
func amountBits(width int) int { return max(bits.Len(uint(width-1)), 1) }

// text is an expression of the description language, with what its user must know of it.
type text struct {
	code       string
	precedence int
	operator   string
	bits       int // 0 for a constant, which takes the type of the other side
	signed     bool
	value      int64 // of a constant
	// retyped, if it is not nil, spells the same bits at another type of their width.
	retyped func(name string) string
}

func typeName(bits int, signed bool) string {
	if signed {
		return fmt.Sprint("s", bits)
	}
	return fmt.Sprint("u", bits)
}

// literal writes a constant for a type: small numbers in decimal, and masks in hexadecimal.
func literal(value int64, bits int, signed bool) text {
	const largestDecimal = 255
	t := text{precedence: primaryPrecedence}
	switch value = ir.SignExtend(value, bits); {
	case value >= -largestDecimal && (signed || value >= 0) && value <= largestDecimal:
		t.code = fmt.Sprint(value)
	case signed && value < 0:
		t.code = fmt.Sprintf("-%#x", uint64(-value))
	default:
		t.code = fmt.Sprintf("%#x", uint64(value)<<(64-bits)>>(64-bits))
	}
	return t
}

// as converts to a type, if it has another. A constant stays exact.
func (t text) as(bits int, signed bool) text {
	switch {
	case t.bits == 0:
		return literal(t.value, bits, signed)
	case t.bits == bits && t.signed == signed:
		return t
	}
	converted := text{precedence: primaryPrecedence, bits: bits, signed: signed, retyped: t.retyped}
	if t.bits != bits || t.retyped == nil {
		converted.retyped = func(name string) string { return name + "(" + t.code + ")" }
	}
	converted.code = converted.retyped(typeName(bits, signed))
	return converted
}

// typed is like as, but gives a constant the type too.
func (t text) typed(bits int, signed bool) text {
	if t = t.as(bits, signed); t.bits == 0 {
		t.code, t.bits, t.signed = typeName(bits, signed)+"("+t.code+")", bits, signed
	}
	return t
}

// under returns the code as an operand of an operator.
func (t text) under(w word, left bool) string {
	chain := left && t.operator != "" && t.operator == w.operator && w.operator != "<<" && w.operator != ">>" || left && w.precedence == sumPrecedence && t.precedence == sumPrecedence
	plain := t.precedence > w.precedence && (w.precedence != bitwisePrecedence || t.precedence == primaryPrecedence)
	if chain || plain {
		return t.code
	}
	return "(" + t.code + ")"
}

func infix(w word, x, y text, bits int, signed bool) text {
	return text{code: x.under(w, true) + " " + w.operator + " " + y.under(w, false), precedence: w.precedence, operator: w.operator, bits: bits, signed: signed}
}

// primary returns an expression that needs no parentheses. Each # in the format stands for the next part.
func primary(bits int, signed bool, format string, parts ...string) text {
	for _, part := range parts {
		format = strings.Replace(format, "#", part, 1)
	}
	return text{code: format, precedence: primaryPrecedence, bits: bits, signed: signed}
}

// printer writes a proposal's behaviour.
type printer struct {
	*proposal
	*operands
	xlen  int
	texts []text
	lines []string
	names map[string]int
}

// longestExpression is where a part gets a name and a line of its own.
const longestExpression = 56

// behaviour returns the statements of an instruction.
func (p *proposal) behaviour(o *operands, xlen int) []string {
	w := &printer{proposal: p, operands: o, xlen: xlen, names: map[string]int{}}
	uses := p.uses()
	for i, t := range p.terms {
		if i == p.effect {
			w.texts = append(w.texts, text{})
			continue
		}
		value := w.expression(t)
		isLane := t.op == register && p.lanes.packed>>t.index&1 != 0
		isLong := len(value.code) > longestExpression && !slices.Contains(p.results, i)
		if isLane || isLong || uses[i] > 1 && len(t.args) > 0 && value.code != w.texts[t.args[0]].code {
			value = w.let(t, value)
		}
		w.texts = append(w.texts, value)
	}
	if p.lanes.count > 0 {
		return w.overLanes()
	}
	if p.effect != none {
		w.lines = append(w.lines, w.statement(p.terms[p.effect]))
	}
	for i, result := range p.results {
		w.assign(i, w.texts[result], p.terms[result].bits)
	}
	return w.lines
}

// assign writes a result. A word on RV64 is sign-extended, as the standard instructions leave it.
func (w *printer) assign(result int, value text, bits int) {
	if bits < w.xlen || value.bits != bits {
		// The conversion is spelt out, since the language will not extend what may have wrapped without one.
		signed := signExtends(bits, w.xlen)
		if value = value.as(bits, signed); value.precedence != primaryPrecedence {
			value.code = typeName(bits, signed) + "(" + value.code + ")"
		}
	}
	w.lines = append(w.lines, "x["+w.results[result]+"] = "+value.code)
}

func signExtends(bits, xlen int) bool { return bits == 32 && xlen == 64 }

func (w *printer) let(t term, value text) text {
	name := words[t.op].noun
	switch t.op {
	case register:
		name = string(rune('a' + w.names["lane"]))
		w.names["lane"]++
	case ir.OpLoad:
		name = "loaded"
	}
	if w.names[name]++; w.names[name] > 1 {
		name = fmt.Sprint(name, w.names[name])
	}
	w.lines = append(w.lines, "let "+name+" = "+value.code)
	return primary(value.bits, value.signed, name)
}

func (w *printer) laneSlice() string {
	return fmt.Sprintf("[%[1]d * i + %[2]d:%[1]d * i]", w.laneBits(), w.laneBits()-1)
}

func (w *printer) overLanes() []string {
	result := w.terms[w.proposal.results[0]]
	value := w.texts[w.proposal.results[0]].as(result.bits, false)
	whole := primary(w.xlen, false, "lanes")
	first, last := "var lanes = "+typeName(w.xlen, false)+"(0)", "lanes"+w.laneSlice()+" = "+value.code
	if w.lanes.sum > 0 {
		whole = primary(result.bits, false, "total")
		first, last = "var total = "+w.input(w.lanes.sum-1, result.bits).code, "total = "+value.code
	}
	body := append(w.lines, last)
	w.lines = []string{first, fmt.Sprintf("for i in 0..%d {", w.lanes.count)}
	for _, line := range body {
		w.lines = append(w.lines, "    "+line)
	}
	w.lines = append(w.lines, "}")
	w.assign(0, whole, whole.bits)
	return w.lines
}

func (w *printer) input(index, bits int) text {
	return primary(w.xlen, false, "x[#]", w.inputs[index]).as(bits, false)
}

func (w *printer) memory(t term, typ string) string {
	return "mem." + typ + "[" + w.texts[t.args[0]].as(w.xlen, false).code + "]"
}

func (w *printer) statement(t term) string {
	if t.op == ir.OpStore {
		return w.memory(t, typeName(t.bits, false)) + " = " + w.texts[t.args[1]].as(t.bits, false).code
	}
	condition := w.texts[t.args[0]].code
	if test := w.terms[t.args[0]]; t.pred == ir.EQ && test.op == ir.OpICmp {
		test.pred = test.pred.Inverse()
		condition = w.expression(test).code
	} else if t.pred == ir.EQ {
		condition = "!(" + condition + ")"
	}
	return "if " + condition + " { pc = pc + " + w.label + " }"
}

func (w *printer) leaf(t term) text {
	switch {
	case t.op == hole && w.bindings[t.index].immediate == none:
		return text{value: w.bindings[t.index].value}
	case t.op == hole:
		i := w.bindings[t.index].immediate
		return primary(w.proposal.immediates[i].bits, w.proposal.immediates[i].signed, w.operands.immediates[i])
	case w.lanes.sum == t.index+1:
		return primary(t.bits, false, "total")
	case w.lanes.packed>>t.index&1 != 0:
		return primary(t.bits, false, "x[#]#", w.inputs[t.index], w.laneSlice())
	}
	return w.input(t.index, t.bits)
}

func (w *printer) expression(t term) text {
	if len(t.args) == 0 {
		return w.leaf(t)
	}
	from := w.terms[t.args[0]].bits
	// An immediate may be narrower than the operation. All else has its width already.
	arg := func(i int, signed bool) text { return w.texts[t.args[i]].typed(w.terms[t.args[i]].bits, signed) }
	other := func(i int, signed bool) text { return w.texts[t.args[i]].as(w.terms[t.args[i]].bits, signed) }
	word := words[t.op]
	switch t.op {
	case ir.OpLoad:
		loaded := primary(t.bits, false, w.memory(t, typeName(t.bits, false)))
		loaded.retyped = func(name string) string { return w.memory(t, name) }
		return loaded
	case ir.OpTrunc:
		return w.texts[t.args[0]].typed(t.bits, false)
	case ir.OpZExt, ir.OpSExt:
		return arg(0, t.op == ir.OpSExt).as(t.bits, t.op == ir.OpSExt)
	case ir.OpICmp:
		word = comparisons[t.pred]
		word.precedence = bitwisePrecedence // so that any operation among its operands gets parentheses
		value := infix(word, arg(0, word.signed), other(1, word.signed), 1, false)
		value.precedence, value.operator = comparePrecedence, ""
		return value
	case ir.OpSelect:
		if logical, ok := w.logical(t); ok {
			return logical
		}
		word.precedence = choicePrecedence
		code := arg(0, false).under(word, false) + " ? " + arg(1, false).under(word, false) + " : " + other(2, false).under(word, false)
		return text{code: code, precedence: choicePrecedence, bits: t.bits}
	case ir.OpMulHiU, ir.OpMulHiS, ir.OpMulHiSU:
		signed := t.op != ir.OpMulHiU
		factor := other(1, t.op == ir.OpMulHiS)
		if factor.bits != 0 { // a constant takes the wide type by itself
			factor = factor.as(2*from, signed)
		}
		product := infix(words[ir.OpMul], arg(0, signed).as(2*from, signed), factor, 2*from, signed)
		return primary(from, false, "(#)"+fmt.Sprintf("[%d:%d]", 2*from-1, from), product.code)
	case ir.OpFshl:
		both := primary(2*from, false, "concat(#, #)", arg(0, false).code, arg(1, false).code)
		return primary(from, false, "(#)"+fmt.Sprintf("[%d:%d]", 2*from-1, from), infix(words[ir.OpShl], both, w.amount(t, 2), 0, false).code)
	case ir.OpRotl, ir.OpRotr:
		return primary(t.bits, false, word.operator+"(#, #)", arg(0, false).code, w.amount(t, 1).code)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		return infix(word, arg(0, word.signed), w.amount(t, 1), t.bits, word.signed)
	}
	switch {
	case len(t.args) == 1:
		return primary(t.bits, word.signed, word.operator+"(#)", arg(0, word.signed).code)
	case word.precedence == 0:
		return primary(t.bits, word.signed, word.operator+"(#, #)", arg(0, word.signed).code, other(1, word.signed).code)
	case t.op.IsDivision():
		return infix(word, arg(0, word.signed), other(1, word.signed), t.bits, word.signed)
	}
	return w.modular(t, word)
}

// logical writes a choice between conditions, one of them constant, as && or ||.
func (w *printer) logical(t term) (text, bool) {
	condition, then, otherwise := w.texts[t.args[0]], w.texts[t.args[1]], w.texts[t.args[2]]
	if t.bits != 1 || condition.bits == 0 {
		return text{}, false
	}
	switch {
	case then.bits == 0 && then.value != 0 && otherwise.bits != 0:
		return infix(word{operator: "||", precedence: choicePrecedence}, condition, otherwise, 1, false), true
	case otherwise.bits == 0 && otherwise.value == 0 && then.bits != 0:
		return infix(word{operator: "&&", precedence: choicePrecedence}, condition, then, 1, false), true
	}
	return text{}, false
}

// modular writes an operation that is the same for signed and unsigned numbers, so that neither side needs a conversion.
func (w *printer) modular(t term, word word) text {
	x, y := w.texts[t.args[0]], w.texts[t.args[1]]
	isConstant := func(value int64) bool { return y.bits == 0 && ir.SignExtend(y.value, t.bits) == value }
	if x.bits != t.bits && (x.bits != 0 || y.bits != t.bits) {
		x = x.typed(t.bits, false)
	}
	switch {
	case t.op == ir.OpAdd && isConstant(0):
		return x
	case t.op == ir.OpSub && x.bits == 0 && x.value == 0:
		return text{code: "-" + y.under(words[ir.OpXor], false), precedence: productPrecedence, bits: t.bits, signed: y.signed}
	case t.op == ir.OpXor && isConstant(-1):
		return primary(t.bits, x.signed, "~#", x.under(words[ir.OpXor], false))
	case t.op == ir.OpAdd && y.bits == 0 && y.value < 0 && fitsImmediate(y.value):
		word, y.value = words[ir.OpSub], -y.value
	}
	if x.bits == 0 {
		x = literal(x.value, t.bits, false)
		x.signed = y.signed
	}
	if isMask := y.bits == 0 && t.op.IsBitwise() && y.value >= 10; isMask {
		y = primary(0, false, fmt.Sprintf("%#x", y.value))
	} else if y.bits == 0 || y.bits > t.bits {
		y = y.as(t.bits, false)
	}
	return infix(word, x, y, t.bits, x.signed)
}

// amount returns the operand of a shift that says how far.
func (w *printer) amount(t term, i int) text {
	amount, counted := w.texts[t.args[i]], amountBits(t.bits)
	if amount.bits == 0 {
		return literal(amount.value&(1<<counted-1), 16, false)
	}
	if amount.bits <= counted && !amount.signed {
		return amount
	}
	// The slice does what the program's own mask did.
	if masked := w.terms[t.args[i]]; masked.op == ir.OpAnd && amount.operator == "&" {
		if mask := w.texts[masked.args[1]]; mask.bits == 0 && mask.value == 1<<counted-1 {
			amount = w.texts[masked.args[0]]
		}
	}
	whole := amount.typed(t.bits, amount.signed).under(words[ir.OpShl], false)
	if whole[0] == '~' {
		whole = "(" + whole + ")"
	}
	return primary(counted, false, fmt.Sprintf("#[%d:0]", counted-1), whole)
}
