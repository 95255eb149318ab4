// Package check judges a user's descriptions as a whole: it lowers every body in every way that a tool
// may ask for, runs the `test` lines, and proves that no word is two instructions.
package check

import (
	"fmt"
	"slices"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/lower"
	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// checker reports through the loader whose set it judges.
type checker struct{ *declare.Loader }

// All judges the users' files, and whether the enabled extensions can be enabled together. The
// bundled descriptions are judged by this package's tests instead, which saves start-up the time.
func All(loaded *declare.Loader) {
	l := checker{loaded}
	for _, s := range l.Scopes {
		if s.Ext.User {
			l.checkFile(s)
		}
	}
	l.checkCollisions()
}

func (l checker) checkFile(s *declare.Scope) {
	s.Audit = &declare.Audit{Inlined: map[*syntax.Fn]bool{}, Report: l.Report}
	defer func() { s.Audit = nil }()
	names := map[string]*model.Instr{}
	for _, in := range s.Instrs {
		if s.Audit.Steps > declare.MaxFileSteps {
			return
		}
		l.Try(func() { l.checkNames(&in.Instr, names) })
		l.Try(func() {
			checkBody(in)
			for _, test := range syntax.Must(in.Decl.Block()).Tests {
				l.Try(func() { s.Ext.Tests += TestLine(in, test) })
			}
		})
	}
	for _, action := range l.Triggers {
		if action.Scope == s {
			l.Try(func() { checkTrigger(action) })
		}
	}
	for _, sym := range s.Order {
		if s.Audit.Steps <= declare.MaxFileSteps && l.Errors == 0 {
			l.Try(func() { lower.Symbol(s, sym) })
		}
	}
}

// checkTrigger keeps an `at` declaration to what can be done between two instructions, where nothing can trap.
func checkTrigger(action *declare.Instr) {
	if tests := syntax.Must(action.Decl.Block()).Tests; len(tests) > 0 {
		panic(tests[0].Errorf("a test runs one instruction, and `at` is none"))
	}
	b := action.Behaviour()
	allowed := func(p model.Port) bool {
		return p.Kind == model.StatePort || p.Kind == model.TablePort || p.Kind == model.NextPort || p.Kind == model.PCPort && !p.Read
	}
	if b.Effects != (model.Effects{Jumps: b.Jumps}) || slices.ContainsFunc(b.Ports, func(p model.Port) bool { return !allowed(p) }) {
		panic(action.Decl.Errorf("`at` may use only state, flags and `next`, and assign to `pc`"))
	}
}

// checkNames refuses an instruction that assembly or C could not tell from another.
func (l checker) checkNames(in *model.Instr, intrinsics map[string]*model.Instr) {
	written := func(o *model.Operand) model.OperandKind {
		if o.Kind == model.PCRel || o.Kind == model.CSRNumber || o.Kind == model.VTypeImm {
			return model.Imm
		}
		return o.Kind
	}
	for _, other := range l.Set.Lookup(in.Mnemonic) {
		if other != in && (other.ID < in.ID || !other.Ext.User) && slices.Equal(in.Syntax, other.Syntax) &&
			slices.EqualFunc(in.Operands, other.Operands, func(a, b *model.Operand) bool { return written(a) == written(b) && a.File == b.File }) {
			panic(in.Errorf("%q is already an instruction, %s", other.Header(), home(other, in)).
				Notef("instructions may share a mnemonic only if their syntax differs"))
		}
	}
	name := in.CName()
	if other := intrinsics[name]; other != nil && (in.Intrinsic != "" || other.Intrinsic != "") {
		panic(in.Errorf("__riscv_%s is already the name in C of %s, %s", name, other.Mnemonic, home(other, in)))
	}
	intrinsics[name] = in
}

// home says where an instruction is declared, to a reader who is looking at another.
func home(in, from *model.Instr) string {
	switch at := in.Source.Pos(in.Offset); {
	case in.Ext == from.Ext:
		return syntax.Pos{Source: in.Source, Offset: in.Offset}.SeenFrom(syntax.Pos{Source: from.Source, Offset: from.Offset})
	case in.Ext.User:
		return fmt.Sprintf("of %s (%s:%d)", in.Ext.Name, at.File, at.Line)
	}
	return "of extension " + in.Ext.Name
}

// checkBody lowers an instruction in every way that a tool may ask for.
func checkBody(in *declare.Instr) {
	block := syntax.Must(in.Decl.Block())
	switch {
	case in.Expands != nil && len(block.Stmts) > 0:
		panic(block.Stmts[0].Errorf("a compressed form has the behaviour of the instruction that it expands to, and none of its own"))
	case in.Expands != nil && len(block.Tests) > 0:
		panic(block.Tests[0].Errorf("test the instruction that %s expands to", in.Mnemonic))
	case in.IsVector() && in.Scope.Set.ELEN() == 0:
		panic(in.Errorf("%s has a vector operand, but there are no vector registers here", in.Mnemonic).Notef("add a line: requires v"))
	case in.IsVector() && slices.ContainsFunc(in.Operands, func(o *model.Operand) bool { return o.Kind == model.OwnReg }):
		panic(in.Errorf("%s has operands in v and in a register file of an extension's own, which is not supported", in.Mnemonic).
			Notef("make the other a `state`"))
	case in.IsVector():
		if !slices.ContainsFunc(vectorsOf(in), func(v *model.Vector) bool { return v != nil }) {
			panic(in.Errorf("%s is illegal at every element width", in.Mnemonic).
				Notef("its elements are wider than ELEN, or floats that the vector extension lacks; wide ones need `for g in groups(n)`"))
		}
	case in.Decl.Whole != nil || in.Decl.SEW != nil || in.Role(model.MaskRole) >= 0:
		panic(in.Errorf("`sew`, `whole` and vm are for instructions that have a vector register operand"))
	default:
		in.Behaviour()
	}
}

func vectorsOf(in *declare.Instr) []*model.Vector {
	var all []*model.Vector
	for _, sew := range model.ElementWidths {
		if d := syntax.Catch(func() { all = append(all, in.Vector(sew)) }); d != nil {
			if len(in.Decl.SEW) != 1 {
				d = d.Notef("this is with sew = %d; a line such as `sew 32, 64` limits the element widths", sew)
			}
			panic(d)
		}
	}
	return all
}
