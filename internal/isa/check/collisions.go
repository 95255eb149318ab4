package check

import (
	"fmt"
	"math/bits"
	"slices"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/prove/term"
)

// checkCollisions looks for a word that is two instructions. The standard extensions are known to
// get along, so one of the two is always a user's or a vendor's.
func (l checker) checkCollisions() {
	var standard, suspect []*model.Instr
	users := len(l.Set.Config().Files) > 0
	for _, e := range l.Set.Extensions {
		if e.Custom() {
			suspect = append(suspect, e.Instrs...)
		} else if users {
			standard = append(standard, e.Instrs...)
		}
	}
	// A user's instruction is the one to blame, so it must come after the other.
	slices.SortStableFunc(suspect, func(a, b *model.Instr) int { return int(formula.Truth(a.Ext.User) - formula.Truth(b.Ext.User)) })
	all := append(standard, suspect...)
	search := collisionSearch{budget: 1 << 24}
	for i := len(standard); i < len(all) && l.Errors < declare.MostErrors; i++ {
		in := all[i]
		var problem *diag.Diagnostic
		if in.Ext.User && !bundled.Has(in.Ext.Name) {
			problem = opcodeWarning(in)
		}
		for _, other := range all[:i] {
			if (in.Match^other.Match)&in.Mask&other.Mask != 0 || in.Ext == other.Ext && !in.Ext.User || isSpecialCase(in, other) {
				continue
			}
			word, verdict := search.commonWord(in, other)
			if verdict == term.Refuted {
				problem = collision(l.Set, in, other, word)
				break
			}
			if search.budget <= 0 {
				l.Report(in.Errorf("too many instructions overlap but for their `where` rules to check them all"))
				return
			}
			if verdict == term.Unproved {
				problem = in.Source.Errorf(in.EncodingOffset, "cannot prove that the `where` rules keep %s and %s apart", in.Mnemonic, other.Mnemonic).
					Notef("make the rules simpler, or let the encodings differ in a fixed bit")
				break
			}
		}
		l.Report(problem)
	}
}

// isSpecialCase reports whether two standard instructions are one carved out of the other, as
// zext.h is out of pack. It matters when a user's file stands in for a bundled one.
func isSpecialCase(a, b *model.Instr) bool {
	common := a.Mask & b.Mask
	return a.Mask != b.Mask && (common == a.Mask || common == b.Mask) && a.Ext.Name[0] != 'x' && b.Ext.Name[0] != 'x' &&
		bundled.Has(a.Ext.Name) && bundled.Has(b.Ext.Name)
}

// collisionSearch tries words on pairs of instructions whose fixed bits agree.
type collisionSearch struct{ budget int }

const (
	mostTriedBits = 12      // where rules concern more free bits than this, a proof is quicker than trying all words
	proofSteps    = 1 << 24 // for one pair
	proofCost     = 1 << 12 // of the search's budget, which counts words
)

// commonWord decides the claim that no word is both instructions. If that is refuted, it returns such a word.
func (s *collisionSearch) commonWord(a, b *model.Instr) (uint64, term.Verdict) {
	free := ^(a.Mask | b.Mask) & (1<<(8*a.Length) - 1)
	both := func(filling uint64) (uint64, bool) {
		s.budget--
		word := a.Match | b.Match | filling&free
		x, y := a.Extract(word), b.Extract(word)
		return word, a.Allows(&x) && b.Allows(&y)
	}
	// a0, a1 and a2 in the usual fields read better than zeros.
	const familiar = 12<<20 | 11<<15 | 10<<7
	if word, ok := both(familiar); ok {
		return word, term.Refuted
	}
	open := free & (constrainedBits(a) | constrainedBits(b))
	if bits.OnesCount64(open) > mostTriedBits {
		s.budget -= proofCost
		return proveCommonWord(a, b, free, proofSteps)
	}
	for filling := uint64(0); ; {
		if word, ok := both(filling); ok {
			return word, term.Refuted
		}
		if filling = (filling - open) & open; filling == 0 {
			return 0, term.Proved
		}
	}
}

// constrainedBits returns the bits of the word that hold operands for which not every value will do.
func constrainedBits(in *model.Instr) uint64 {
	var ruled uint8
	for _, r := range in.Rules() {
		ruled |= r.Operands
	}
	var mask uint64
	for _, f := range in.Fields {
		if o := in.Operands[f.Operand]; ruled>>f.Operand&1 != 0 || o.Kind == model.Enum || o.Kind.IsRegister() && o.Max-o.Min+1 != 1<<o.Bits {
			mask |= (1<<f.Len - 1) << f.At
		}
	}
	return mask
}

func collision(s *model.Set, in, other *model.Instr, word uint64) *diag.Diagnostic {
	d := in.Source.Errorf(in.EncodingOffset, "%s collides with %s", in.Mnemonic, other.Mnemonic)
	if other.Ext.Custom() {
		d.Message += ", " + home(other, in)
	}
	if !in.Ext.User {
		d = declare.MarchError(s.Config().March, "%s and %s cannot be enabled together: %s collides with %s", other.Ext.Name, in.Ext.Name, other.Mnemonic, in.Mnemonic)
	}
	x, y := in.Extract(word), other.Extract(word)
	d = d.Notef("0x%0*x is both %q and %q", 2*in.Length, word, in.Format(s, &x), other.Format(s, &y))
	if in.Ext.User && in.Length == 4 {
		d = d.Notef("%s", freeSpaceHint(s))
	}
	return d
}

// freeSpaceHint points to a custom opcode that is unused, or else to the way to find room.
func freeSpaceHint(s *model.Set) string {
	for n, opcode := range model.CustomOpcodes() {
		if len(s.Using(model.OpcodeMask, opcode)) == 0 {
			return fmt.Sprintf("opcode %07b (custom-%d) is free", opcode, n)
		}
	}
	return "`rivet check --free` shows what encoding space is left"
}

// opcodeWarning returns a warning if an instruction lies where the standard may put one, or nil.
// The standard has not yet divided the 48-bit and 64-bit spaces.
func opcodeWarning(in *model.Instr) *diag.Diagnostic {
	custom := model.CustomOpcodes()
	switch opcode := in.Match & model.OpcodeMask; {
	case in.Length == 2:
		return in.Source.Warningf(in.EncodingOffset, "%s is 16 bits long, and no 16-bit opcode is set aside for custom instructions", in.Mnemonic).
			Notef("a later standard extension may take its words")
	case in.Length == 4 && (in.Mask&model.OpcodeMask != model.OpcodeMask || !slices.Contains(custom[:], opcode)):
		return in.Source.Warningf(in.EncodingOffset, "opcode %07b of %s is not a custom opcode; a later standard extension may take its words", opcode, in.Mnemonic).
			Notef("the custom opcodes are %07b, %07b, %07b and %07b", custom[0], custom[1], custom[2], custom[3])
	}
	return nil
}
