package legal

import (
	"regexp"
	"strconv"
	"strings"

	"rivet/internal/ir"
)

// inlineAssembly gives each leaf of an operand a constraint of its own. As in GCC, the text names
// the first register of an operand that has several. The constraints of its later leaves end in LaterLeaf.
func (l *Legalizer) inlineAssembly(in ir.Inst, args []ir.Value) ir.Value {
	call := l.f.Calls[in.Aux]
	constraints := strings.Split(call.Asm.Constraints, ",")
	outputs := []ir.Type{in.Type}
	if in.Type.IsAggregate() && !l.holds(in.Type) {
		outputs = outputs[:0]
		for i := range memberCount(in.Type) {
			outputs = append(outputs, memberType(in.Type, i))
		}
	}
	var flat []string
	var results []ir.Type
	numbers, base := make([]int, len(constraints)), len(l.values)
	for i, constraint := range constraints {
		numbers[i] = len(flat)
		switch {
		case strings.HasPrefix(constraint, "=") && !strings.Contains(constraint, "*") && len(outputs) > 0:
			l.assemble(outputs[0], func(t ir.Type) ir.Value {
				flat, results = append(flat, leafConstraint(constraint, len(flat)-numbers[i])), append(results, t)
				return l.f.Undef(t)
			})
			outputs = outputs[1:]
		case strings.IndexAny(constraint, "~!") == 0 || len(args) == 0:
			flat = append(flat, constraint)
		default:
			flat, args = l.pushAsmInput(flat, constraint, args[0], numbers[:i]), args[1:]
		}
	}
	operands := l.pop(base)
	call.Asm = &ir.InlineAsm{Text: renumberOperands(call.Asm.Text, numbers), Constraints: strings.Join(flat, ",")}
	call.Params, call.Fixed = nil, len(operands)
	for _, operand := range operands {
		call.Params = append(call.Params, ir.Param{Type: l.typeOf(operand)})
	}
	if len(results) == 1 {
		call.Result.Type = results[0]
	} else if len(results) > 1 {
		call.Result.Type = ir.Tuple(results...)
	}
	t := in.Type
	in.Type, in.Aux = call.Result.Type, l.f.AddCall(call)
	asm, next := l.b.Emit(in, operands...), -1
	return l.assemble(t, func(ir.Type) ir.Value {
		if next++; len(results) <= 1 {
			return asm
		}
		return l.member(asm, next)
	})
}

// pushAsmInput appends the leaves of an input to l.values, and their constraints to flat.
func (l *Legalizer) pushAsmInput(flat []string, constraint string, input ir.Value, numbers []int) []string {
	first := len(l.values)
	l.pushLeaves(input)
	for leaf := range len(l.values) - first {
		if tie, err := strconv.Atoi(constraint); err == nil && tie >= 0 && tie < len(numbers) {
			flat = append(flat, strconv.Itoa(numbers[tie]+leaf))
		} else {
			flat = append(flat, leafConstraint(constraint, leaf))
		}
	}
	return flat
}

// LaterLeaf ends the constraint of an operand of inline assembly that continues the one before it.
const LaterLeaf = "#"

func leafConstraint(constraint string, leaf int) string {
	if leaf > 0 {
		return constraint + LaterLeaf
	}
	return constraint
}

func renumberOperands(text string, numbers []int) string {
	return regexp.MustCompile(`\$(\$|\{?[0-9]+)`).ReplaceAllStringFunc(text, func(reference string) string {
		digits := strings.TrimLeft(reference, "${")
		if n, err := strconv.Atoi(digits); err == nil && n < len(numbers) {
			return strings.TrimSuffix(reference, digits) + strconv.Itoa(numbers[n])
		}
		return reference
	})
}
