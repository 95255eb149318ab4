package rvv

import (
	"math/bits"

	"rivet/internal/isa"
)

// A description may put any rule on its registers, but the allocator keeps only these for vector code: a scalar lies
// in the registers that its operand allows, only a mask is ever in v0, and the result can be kept apart from all that
// is read. An instruction that asks for more is never selected.

// brokenRule describes a rule on immediates alone that these values of them break, or returns "".
func (fm *form) brokenRule(values *isa.Values) string {
	for _, rule := range fm.Instr.Constraints().ImmediateRules {
		if fm.Mask >= 0 && rule.Operands>>fm.Mask&1 != 0 {
			continue // unkeptRule has tried it both ways
		}
		if !rule.Holds(values) {
			return "the operands must satisfy " + rule.Text
		}
	}
	return ""
}

// rulesKeepApart reports whether some rule ties the result to another vector operand, or a mask result to v0.
func (fm *form) rulesKeepApart() bool {
	var others uint8
	for _, s := range fm.sources {
		if isVectorSlot(s) {
			others |= 1 << s.index
		}
	}
	if fm.Mask >= 0 && fm.dest.bits == 1 && isOwn(fm.Instr) {
		others |= 1 << fm.Mask
	}
	for _, rule := range fm.Instr.Rules() {
		if rule.Operands>>fm.dest.index&1 != 0 && rule.Operands&others != 0 && (rule.Distinct || isOwn(fm.Instr)) {
			return true
		}
	}
	return false
}

// maxTried is the most operands of one rule for which all values are tried.
const maxTried = 3

// unkeptRule returns a rule that some allocation would break, or "".
func (fm *form) unkeptRule() string {
	const vectorRegisters = 32
	slots := append([]slot{fm.dest}, fm.sources...)
	for _, s := range slots {
		if s.index < 0 {
			continue
		}
		fixedMask := s.bits == 1 && s.Min == s.Max && s.index != fm.dest.index
		if s.Pair || s.Kind == isa.OwnReg || s.Kind == isa.VReg && !fixedMask && (s.Min > 1 || s.Max < vectorRegisters-1) {
			return s.Name + " is " + s.Range()
		}
	}
	if fm.Mask >= 0 {
		slots = append(slots, slot{Operand: fm.Instr.Operands[fm.Mask], index: fm.Mask})
	}
	for _, rule := range fm.Instr.Rules() {
		var named []slot
		for _, s := range slots {
			if s.index >= 0 && rule.Operands>>s.index&1 != 0 {
				named = append(named, s)
			}
		}
		onMask := fm.Mask >= 0 && rule.Operands>>fm.Mask&1 != 0
		switch {
		case rule.Operands&fm.Instr.Constraints().RegisterOperands == 0 && !onMask:
		case bits.OnesCount8(rule.Operands) > maxTried, !fm.alwaysHolds(rule, named, named, new(isa.Values)):
			return rule.Text
		}
	}
	return ""
}

// alwaysHolds tries each value that the operands that are left could be given.
func (fm *form) alwaysHolds(rule *isa.Rule, named, left []slot, values *isa.Values) bool {
	if len(left) == 0 {
		return rule.Holds(values) || fm.overlaps(named, values)
	}
	const mostValues = 1 << 8
	s := left[0]
	if s.Max-s.Min > mostValues {
		return false
	}
	for value := s.Min; value <= s.Max; value++ {
		switch {
		case s.Kind == isa.VReg && value == 0 && s.bits != 1, s.Kind == isa.XReg && value == 0:
		case s.Kind != isa.VReg && s.Kind.IsRegister() && fm.Instr.Constraints().Allowed[s.index]>>value&1 == 0:
		default:
			if values[s.index] = value; !fm.alwaysHolds(rule, named, left[1:], values) {
				return false
			}
		}
	}
	return true
}

// overlaps reports whether the result lies in a register that is read, where the allocator is told to prevent that.
func (fm *form) overlaps(named []slot, values *isa.Values) bool {
	if named[0].index != fm.dest.index || !fm.mustDiffer(1) {
		return false
	}
	for _, s := range named[1:] {
		masked := s.index == fm.Mask && values[s.index] == 0
		if isVectorSlot(s) && values[s.index] == values[fm.dest.index] || masked && values[fm.dest.index] == 0 {
			return true
		}
	}
	return false
}
