package isa

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// maxFileSteps bounds the work of checking one file, over all of its behaviours and tests.
const maxFileSteps = 8 * MaxSteps

// audit is what checking a file keeps track of. A scope has one only while Load runs.
type audit struct {
	steps   int
	inlined map[*syntax.Fn]bool
	report  func(*diag.Diagnostic) // takes a warning, or nil
}

// check judges the users' files, and whether the enabled extensions can be enabled together. The
// bundled descriptions are judged by this package's tests instead, which saves start-up the time.
func (l *loader) check() {
	for _, s := range l.scopes {
		if s.ext.User {
			l.checkFile(s)
		}
	}
	l.checkCollisions()
}

func (l *loader) checkFile(s *scope) {
	s.audit = &audit{inlined: map[*syntax.Fn]bool{}, report: l.report}
	defer func() { s.audit = nil }()
	names := map[string]*Instr{}
	for _, in := range s.ext.Instrs {
		if s.audit.steps > maxFileSteps {
			return
		}
		l.try(func() { l.checkNames(in, names) })
		l.try(func() {
			checkBody(in)
			for _, test := range must(in.decl.Block()).Tests {
				l.try(func() { s.ext.Tests += runTest(in, test) })
			}
		})
	}
	for _, sym := range s.order {
		if s.audit.steps <= maxFileSteps && l.errors == 0 {
			l.try(func() { s.checkSymbol(sym) })
		}
	}
}

// checkNames refuses an instruction that assembly or C could not tell from another.
func (l *loader) checkNames(in *Instr, intrinsics map[string]*Instr) {
	written := func(o *Operand) OperandKind {
		if o.Kind == PCRel || o.Kind == CSRNumber || o.Kind == VTypeImm {
			return Imm
		}
		return o.Kind
	}
	for _, other := range l.set.Lookup(in.Mnemonic) {
		if other != in && (other.ID < in.ID || !other.Ext.User) && slices.Equal(in.Syntax, other.Syntax) &&
			slices.EqualFunc(in.Operands, other.Operands, func(a, b *Operand) bool { return written(a) == written(b) && a.File == b.File }) {
			panic(in.Errorf("%q is already an instruction, %s", other.Header(), other.home(in)).
				Notef("instructions may share a mnemonic only if their syntax differs"))
		}
	}
	name := in.CName()
	if other := intrinsics[name]; other != nil && (in.Intrinsic != "" || other.Intrinsic != "") {
		panic(in.Errorf("__riscv_%s is already the name in C of %s, %s", name, other.Mnemonic, other.home(in)))
	}
	intrinsics[name] = in
}

// home says where an instruction is declared, to a reader who is looking at another.
func (in *Instr) home(from *Instr) string {
	switch at := in.Source.Pos(in.Offset); {
	case in.Ext == from.Ext:
		return in.decl.SeenFrom(from.decl.Pos)
	case in.Ext.User:
		return fmt.Sprintf("of %s (%s:%d)", in.Ext.Name, at.File, at.Line)
	}
	return "of extension " + in.Ext.Name
}

// checkBody lowers an instruction in every way that a tool may ask for.
func checkBody(in *Instr) {
	block := must(in.decl.Block())
	switch {
	case in.Expands != nil && len(block.Stmts) > 0:
		panic(block.Stmts[0].Errorf("a compressed form has the behaviour of the instruction that it expands to, and none of its own"))
	case in.Expands != nil && len(block.Tests) > 0:
		panic(block.Tests[0].Errorf("test the instruction that %s expands to", in.Mnemonic))
	case in.IsVector() && in.scope.set.ELEN() == 0:
		panic(in.Errorf("%s has a vector operand, but there are no vector registers here", in.Mnemonic).Notef("add a line: requires v"))
	case in.IsVector():
		if !slices.ContainsFunc(vectorsOf(in), func(v *Vector) bool { return v != nil }) {
			panic(in.Errorf("%s is illegal at every element width", in.Mnemonic).
				Notef("its elements are wider than ELEN, or floats that the vector extension lacks; wide ones need `for g in groups(n)`"))
		}
	case in.decl.Whole != nil || in.decl.SEW != nil || in.Role(MaskRole) >= 0:
		panic(in.Errorf("`sew`, `whole` and vm are for instructions that have a vector register operand"))
	default:
		in.Behaviour()
	}
}

func vectorsOf(in *Instr) []*Vector {
	var all []*Vector
	for _, sew := range elementWidths {
		if d := catch(func() { all = append(all, in.Vector(sew)) }); d != nil {
			if len(in.decl.SEW) != 1 {
				d = d.Notef("this is with sew = %d; a line such as `sew 32, 64` limits the element widths", sew)
			}
			panic(d)
		}
	}
	return all
}

// checkSymbol checks what no instruction has used. A helper can be checked alone only if its
// parameters have types, and only as far as it does not depend on its caller.
func (s *scope) checkSymbol(sym *symbol) {
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	l := scopeLowerer(s)
	switch d := sym.decl.(type) {
	case *syntax.Table:
		s.table(sym)
	case *syntax.Constant:
		l.expr(d.Value)
	case *syntax.Fn:
		if s.audit.inlined[d] {
			return
		}
		s.checkRecursion(d)
		args, written := make([]value, len(d.Params)), make([]*syntax.Expr, len(d.Params))
		for i, p := range d.Params {
			if p.Type == nil {
				return
			}
			t := l.typeOf(p.Type)
			args[i], written[i] = ofType(t, l.f.AddParam(ir.Param{Type: t.ir()})), p.Type
		}
		l.enter(d, args, written)
	}
}

// checkRecursion looks for a call of fn in all that fn may call.
func (s *scope) checkRecursion(fn *syntax.Fn) {
	seen := map[*syntax.Fn]bool{fn: true}
	for work := []*syntax.Fn{fn}; len(work) > 0 && s.audit.steps <= maxFileSteps; work = work[1:] {
		syntax.Walk(must(work[0].Block()).Stmts, func(e *syntax.Expr) {
			if s.audit.steps++; e.Kind != syntax.Call || s.names[e.X.Text] == nil {
				return
			}
			if callee := s.names[e.X.Text].fn(); callee == fn {
				panic(recursionError(e.Pos, fn))
			} else if callee != nil && !seen[callee] {
				seen[callee], work = true, append(work, callee)
			}
		})
	}
}

func recursionError(at syntax.Pos, fn *syntax.Fn) *diag.Diagnostic {
	return at.Errorf("%s is recursive, which a helper cannot be", fn.Text).Notef("recursion is refused so that every behaviour ends; use a `for` loop")
}

// CheckConfigs returns the configurations on which `rivet check` judges some files when it is not
// given -march: gcv and whatever else they require, at each register width that they allow.
func CheckConfigs(files []*diag.Source) ([]Config, error) {
	var decls []*syntax.Extension
	var problems diag.List
	for _, source := range files {
		if d := catch(func() { decls = append(decls, parseUserFile(source)) }); d != nil {
			problems = append(problems, d)
		}
	}
	if problems != nil {
		return nil, problems
	}
	var configs []Config
	for _, xlen := range [...]int{32, 64} {
		config := Config{March: fmt.Sprintf("rv%dgcv", xlen), Experimental: true}
		allowed := allowedAt(decls, xlen)
		for i, decl := range decls {
			if allowed[i] {
				config.Files = append(config.Files, files[i])
				config.March += marchSuffix(decl)
			}
		}
		if config.Files != nil {
			configs = append(configs, config)
		}
	}
	for i, decl := range decls {
		if !slices.ContainsFunc(configs, func(c Config) bool { return slices.Contains(c.Files, files[i]) }) {
			return nil, decl.Errorf("%s requires both rv32 and rv64, which no core is", decl.Text).Notef("to allow both, name neither")
		}
	}
	return configs, nil
}

// allowedAt says which of the extensions a register width allows, given what they require.
func allowedAt(decls []*syntax.Extension, xlen int) []bool {
	barred := map[string]bool{}
	allowed := make([]bool, len(decls))
	for changed := true; changed; {
		changed = false
		for i, decl := range decls {
			allowed[i] = !slices.ContainsFunc(required(decl), func(name string) bool {
				bundled := bundledExtension(name)
				return barred[name] || namesOtherWidth(name, xlen) || bundled != nil && !allowsWidth(bundled, xlen)
			})
			if name := strings.ToLower(decl.Text); !allowed[i] && !barred[name] {
				barred[name], changed = true, true
			}
		}
	}
	return allowed
}

// marchSuffix names the bundled extensions that a user's requires beyond gcv.
func marchSuffix(decl *syntax.Extension) string {
	suffix := ""
	for _, name := range required(decl) {
		if e := bundledExtension(name); e != nil && e.Experimental {
			suffix += fmt.Sprintf("_%s%dp%d", name, e.Major, e.Minor)
		} else if e != nil && (len(name) > 1 || name == "b") {
			suffix += "_" + name
		}
	}
	return suffix
}
