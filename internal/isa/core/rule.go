package core

import (
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/syntax"
)

// rule is a line that gives a figure for some instructions. Of the rules with one keyword, the last
// that covers an instruction holds.
type rule struct {
	line    *syntax.CoreLine
	who     selector
	formula *formula.Formula
}

// selector is the instructions that a rule is about.
type selector struct {
	any, custom bool
	classes     [isa.NumClasses]bool
	mnemonics   []syntax.Word
}

// subject is what a selector is asked about: an instruction, or without a mnemonic a whole class.
type subject struct {
	class    isa.Class
	mnemonic string
	custom   bool
	// ownTime says that the instruction brings its own time, so that its class says nothing about that.
	ownTime bool
}

func newRule(line *syntax.CoreLine) rule {
	r := rule{line: line, who: selector{any: len(line.Subjects) == 0}}
	for _, s := range line.Subjects {
		class, isClass := isa.ClassNamed(s.Text)
		switch {
		case s.Quoted:
			s.Text = strings.ToLower(s.Text)
			r.who.mnemonics = append(r.who.mnemonics, s.Word)
		case isClass:
			r.who.classes[class] = true
		case s.Text == "any":
			r.who.any = true
		case s.Text == "custom":
			r.who.custom = true
		default:
			known := []string{"any", "custom"}
			for class := range isa.NumClasses {
				known = append(known, class.String())
			}
			panic(unknown(s.Word, "class of instructions", known).Notef("a mnemonic goes in quotes"))
		}
	}
	if line.Role.Text != "" {
		choose(line.Role, "role of an operand", "address", "data", "target")
	}
	return r
}

func (s *selector) names(mnemonic string) bool {
	return slices.ContainsFunc(s.mnemonics, func(w syntax.Word) bool { return w.Text == mnemonic })
}

func (s *selector) covers(it subject) bool {
	return s.any || s.custom && it.custom || s.classes[it.class] && !it.ownTime || it.mnemonic != "" && s.names(it.mnemonic)
}

// find returns the rule with a keyword that holds for a subject, or nil.
func (c *Core) find(keyword string, it subject) *rule {
	for i := len(c.rules) - 1; i >= 0; i-- {
		if r := &c.rules[i]; r.line.Text == keyword && r.who.covers(it) {
			return r
		}
	}
	return nil
}

func (r *rule) compile(c *Core) {
	if r.line.Text == "reads" {
		r.formula = formula.Number(int64(c.number(r.line.Value, -maxReadOffset, maxReadOffset)))
		return
	}
	r.formula = c.build(r.line.Value, visible[r.line.Text])
	if r.formula.Uses() == 0 {
		c.number(r.line.Value, 0, MaxCycles)
	}
}
