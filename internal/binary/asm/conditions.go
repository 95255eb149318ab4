package asm

import "strings"

// condition is an open .if.
type condition struct {
	start   int
	active  bool // its present arm is assembled
	settled bool // no later arm can be
	inElse  bool
}

func (a *Assembler) skipping() bool {
	return len(a.conditions) > 0 && !a.conditions[len(a.conditions)-1].active
}

// leadingDirective passes any labels and returns the statement's first word, in lower case.
func (a *Assembler) leadingDirective() string {
	for {
		a.skipSpace()
		a.start = a.at
		for isNamePart(a.peek()) || a.peek() == '\\' || a.peek() == '@' {
			a.at++
		}
		if word := a.text[a.start:a.at]; word == "" || !a.accept(':') {
			return lower(word)
		}
	}
}

func (a *Assembler) skippedStatement() {
	switch name := a.leadingDirective(); {
	case strings.HasPrefix(name, ".if"):
		a.conditions = append(a.conditions, condition{start: a.start, settled: true})
	case name == ".else" || name == ".elsec" || name == ".elseif" || name == ".endif" || name == ".endc":
		a.nextArm(name)
		return
	}
	a.skipStatement()
}

func (a *Assembler) openCondition(name string) {
	// Should the test be faulty, every arm is skipped and the .endif still matches.
	a.conditions = append(a.conditions, condition{start: a.start, settled: true})
	holds := a.test(name)
	a.endStatement()
	c := &a.conditions[len(a.conditions)-1]
	c.active, c.settled = holds, holds
}

func (a *Assembler) nextArm(name string) {
	if len(a.conditions) <= a.floor {
		a.failAt(a.start, "no .if comes before this %s", name)
	}
	switch c := &a.conditions[len(a.conditions)-1]; {
	case name == ".endif" || name == ".endc":
		a.conditions = a.conditions[:len(a.conditions)-1]
	case c.inElse:
		a.failAt(a.start, "%s cannot follow .else", name)
	case name != ".elseif":
		c.active, c.settled, c.inElse = !c.settled, true, true
	case c.settled:
		c.active = false
		a.restOfStatement()
	default:
		c.active = a.constant() != 0
		c.settled = c.active
	}
	a.endStatement()
}

func (a *Assembler) test(name string) bool {
	switch name {
	case ".if", ".ifne":
		return a.constant() != 0
	case ".ifeq":
		return a.constant() == 0
	case ".ifgt":
		return a.constant() > 0
	case ".ifge":
		return a.constant() >= 0
	case ".iflt":
		return a.constant() < 0
	case ".ifle":
		return a.constant() <= 0
	case ".ifdef", ".ifndef", ".ifnotdef":
		return a.Unit.Defined(a.Unit.Lookup(a.symbolName("a symbol"))) == (name == ".ifdef")
	case ".ifb", ".ifnb":
		return (a.restOfStatement() == "") == (name == ".ifb")
	case ".ifc", ".ifnc":
		left, right, ok := strings.Cut(a.restOfStatement(), ",")
		if !ok {
			a.expected(`","`)
		}
		bare := func(text string) string { return strings.Trim(strings.TrimSpace(text), "'") }
		return (bare(left) == bare(right)) == (name == ".ifc")
	case ".ifeqs", ".ifnes":
		left := a.quoted()
		a.expect(',')
		return (left == a.quoted()) == (name == ".ifeqs")
	}
	a.failAt(a.start, "unknown directive %s", name)
	return false
}
