package idiom

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// explainer finds how a cone differs from the reported instruction, by changing one thing in it and looking it up again.
type explainer struct {
	looker
	misses map[string]miss
}

// nearly returns the smallest difference that it finds, or a miss without text.
func (e *explainer) nearly(r role, cone term.Term, leaves widths) miss {
	key := string(cone.AppendKey([]byte{byte(r)}))
	why, known := e.misses[key]
	if known || !slices.ContainsFunc(e.catalogue.forms[r], func(f *form) bool { return len(f.registers) == leaves.count() }) {
		return why
	}
	cone = slices.Clone(cone)
	if text := e.otherConstant(r, cone, leaves); text != "" {
		why = miss{outOfRange, text}
	} else if text := e.otherSign(r, cone, leaves); text != "" {
		why = miss{otherSign, text}
	} else if text := e.mostInputs(r, cone, leaves); text != "" {
		why = miss{disagrees, text}
	}
	e.misses[key] = why
	return why
}

// matching returns a binding for a cone that gives each register a leaf of its own, or nil.
func (e *explainer) matching(r role, cone term.Term, leaves widths) *binding {
	e.begin(r, cone, leaves)
	e.search(cone, leaves, nil, rest{})
	if i := slices.IndexFunc(e.query.found, func(b *binding) bool { return !b.isDegenerate() }); i >= 0 && !e.isCopy() {
		return e.query.found[i]
	}
	return nil
}

// isCopy reports whether the cone that was just tested only passes its leaf on, as many instructions can be made to.
func (e *explainer) isCopy() bool {
	q := &e.query
	mask := ir.LowMask(min(int(q.leaves[0]), q.cone.Width(q.cone.Root())))
	return q.leaves.count() == 1 && slices.EqualFunc(q.want[0][:], e.tests[0][0], func(result, leaf uint64) bool { return (result^leaf)&mask == 0 })
}

// maxVariedConstants bounds the work on one cone.
const maxVariedConstants = 6

func (e *explainer) otherConstant(r role, cone term.Term, leaves widths) string {
	var constants []int
	for i, n := range cone {
		if n.Op == ir.OpConst && n.Width > 1 && len(constants) < maxVariedConstants {
			constants = append(constants, i)
		}
	}
	for _, i := range constants {
		c := cone[i].Aux
		works := func(value int64) *binding {
			defer func() { cone[i].Aux = c }()
			if cone[i].Aux = ir.SignExtend(value, min(int(cone[i].Width), 64)); isIdle(cone, term.Ref(i)) {
				return nil
			}
			return e.matching(r, cone, leaves)
		}
		power := int64(1) << bits.Len64(uint64(max(c, ^c)))
		guesses := []int64{c - 1, c + 1, c / 2, c * 2, power - 1, power/2 - 1, -power, -power / 2, power, power / 2, 4, 2, 1, 3, 8}
		for _, other := range constants {
			guesses = append(guesses, ^cone[other].Aux)
		}
		for _, guess := range guesses {
			if b := works(guess); b != nil {
				return describeConstant(c, guess, b, works)
			}
		}
	}
	return ""
}

// isIdle reports whether a constant makes an operation trivial or poison, so that a match would say nothing of it.
func isIdle(cone term.Term, constant term.Ref) bool {
	value := cone[constant].Aux
	return value == 0 || slices.ContainsFunc(cone, func(n term.Node) bool {
		return slices.Contains(n.Operands(), constant) && (n.Op.IsShift() && uint64(value) >= uint64(n.Width) ||
			value == 1 && (n.Op == ir.OpMul || n.Op.IsDivision()) || value == -1 && (n.Op == ir.OpAnd || n.Op == ir.OpUMin))
	})
}

func describeConstant(c, guess int64, b *binding, works func(int64) *binding) string {
	low, high := guess, guess
	for low > guess-64 && works(low-1) != nil {
		low--
	}
	for high < guess+64 && works(high+1) != nil {
		high++
	}
	for _, i := range b.form.immediates {
		if o := b.form.inputs[i].immediate; b.sources[i].value == guess && !o.Fits(c) && (low < high || o.Align > 1) {
			return fmt.Sprintf("the constant %d is out of range: %s must be %s", c, o.Name, o.Range())
		}
	}
	if low < high {
		return fmt.Sprintf("the constant %d is out of range: it would match from %d to %d", c, low, high)
	}
	return fmt.Sprintf("the constant %d differs: it would match with %d", c, guess)
}

// withOtherSign returns a node that reads its operands the other way, and describes the change.
func withOtherSign(n term.Node) (other term.Node, difference string) {
	kind, signed := "", false
	switch n.Flags &= ir.Total; n.Op {
	case ir.OpICmp:
		if kind, signed = "compare", n.Pred.IsSigned(); signed {
			n.Pred = n.Pred.Unsigned()
		} else if n.Pred.IsUnsigned() {
			n.Pred -= ir.ULT - ir.SLT
		} else {
			return n, ""
		}
	default:
		for _, pair := range signPairs {
			if signed = n.Op == pair.signed; signed || n.Op == pair.unsigned {
				kind, n.Op = pair.kind, pair.signed+pair.unsigned-n.Op
				break
			}
		}
	}
	switch {
	case kind == "":
		return n, ""
	case signed:
		return n, "the program has a signed " + kind + " where the instruction has an unsigned one"
	}
	return n, "the program has an unsigned " + kind + " where the instruction has a signed one"
}

var signPairs = [...]struct {
	signed, unsigned ir.Op
	kind             string
}{
	{ir.OpSMin, ir.OpUMin, "compare"}, {ir.OpSMax, ir.OpUMax, "compare"}, {ir.OpAShr, ir.OpLShr, "shift"},
	{ir.OpSExt, ir.OpZExt, "extension"}, {ir.OpSDiv, ir.OpUDiv, "division"}, {ir.OpSRem, ir.OpURem, "division"},
	{ir.OpSAddSat, ir.OpUAddSat, "saturation"}, {ir.OpSSubSat, ir.OpUSubSat, "saturation"},
	{ir.OpMulHiS, ir.OpMulHiU, "product"},
}

// otherSign changes the signedness of one operation, of all of its kind, and of all that share it.
func (e *explainer) otherSign(r role, cone term.Term, leaves widths) string {
	if operations(cone) < 2 && r == resultRole {
		return ""
	}
	for i := range cone {
		_, difference := withOtherSign(cone[i])
		for reach := 0; reach < 3 && difference != ""; reach++ {
			changed := slices.Clone(cone)
			for j := range changed {
				other, its := withOtherSign(changed[j])
				sameSign := its != "" && strings.HasSuffix(its, "an unsigned one") == strings.HasSuffix(difference, "an unsigned one")
				if j == i || reach == 1 && its == difference || reach == 2 && sameSign {
					changed[j] = other
				}
				changed[j].Flags &= ir.Total
			}
			if e.matching(r, changed, leaves) != nil {
				return difference
			}
		}
	}
	return ""
}

// mostInputs looks for a use of the instruction that agrees with the cone on small inputs and on many others.
func (e *explainer) mostInputs(r role, cone term.Term, leaves widths) string {
	width := cone.Width(cone.Root())
	if operations(cone) < 2 || width == 1 {
		return ""
	}
	e.begin(r, cone, leaves)
	e.prepareTests()
	want, mask := [keyLanes]uint64(e.evaluator.Values(cone, keyColumns[:], keyLanes)), ir.LowMask(width)
	for _, prints := range e.shelf(leaves).all {
		for i, entry := range prints.entries {
			if got := &prints.lanes[i]; (got[keyLanes-1]^want[keyLanes-1])&mask != 0 || (got[keyLanes-2]^want[keyLanes-2])&mask != 0 {
				continue
			}
			b := &binding{form: prints.form, sources: prints.assignmentOf(entry), cone: cone, leaves: leaves}
			if b.isDegenerate() {
				continue
			}
			if inputs := e.telling(b); inputs != nil {
				return disagreement(b, inputs)
			}
		}
	}
	return ""
}

// telling returns inputs on which a binding fails, provided that it passes many tests in which the cone does more than
// give one of its inputs.
func (e *explainer) telling(b *binding) (inputs []uint64) {
	q, implementation, passed := &e.query, b.implementation(nil), 0
	mask := ir.LowMask(q.cone.Width(q.cone.Root()))
	for round := range testRounds {
		failed := e.failures(implementation, round)
		for lane, want := range q.want[round] {
			copies := want == 0 || slices.ContainsFunc(e.tests[round][:q.leaves.count()], func(input []uint64) bool { return input[lane]&mask == want })
			switch {
			case failed>>lane&1 == 0 && !copies && q.poison[round]>>lane&1 == 0:
				passed++
			case failed>>lane&1 != 0 && inputs == nil:
				for _, input := range e.tests[round] {
					inputs = append(inputs, input[lane])
				}
			}
		}
	}
	if passed < testRounds*term.MaxLanes/4 {
		return nil
	}
	return inputs
}

// disagreement shows what the program and the instruction give on some inputs.
func disagreement(b *binding, values []uint64) string {
	inputs := make([][]uint64, 2*maxLeaves)
	for i := range inputs {
		if inputs[i] = []uint64{0}; i < len(values) {
			inputs[i][0] = values[i]
		}
	}
	var given []string
	o := b.form.outputs[0]
	for i, slot := range o.slots {
		name, s := "the loaded value", b.sources[i]
		if slot != loadedSlot {
			name = o.pattern.Inputs[slot].Name
		}
		if s.leaf == noLeaf {
			given = append(given, fmt.Sprintf("%s = %d", name, s.value))
		} else {
			given = append(given, fmt.Sprintf("%s = %#x", name, inputs[s.leaf][0]&ir.LowMask(int(b.leaves[s.leaf]))))
		}
	}
	slices.Sort(given)
	program, _ := new(term.Evaluator).Run(b.cone, inputs, 1)
	instruction, _ := new(term.Evaluator).Run(b.implementation(nil), inputs, 1)
	return fmt.Sprintf("they disagree on %s: the program gives %#x and the instruction %#x", strings.Join(given, ", "), program[0], instruction[0])
}
