package lower

import (
	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa/declare"
	"rivet/internal/isa/syntax"
)

// Symbol checks what no instruction has used. A helper can be checked alone only if its
// parameters have types, and only as far as it does not depend on its caller.
func Symbol(s *declare.Scope, sym *declare.Symbol) {
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	l := scopeLowerer(s)
	switch d := sym.Decl.(type) {
	case *syntax.Table:
		s.Table(sym)
	case *syntax.Constant:
		l.expr(d.Value)
	case *syntax.Fn:
		if s.Audit.Inlined[d] {
			return
		}
		checkRecursion(s, d)
		args, written := make([]value, len(d.Params)), make([]*syntax.Expr, len(d.Params))
		for i, p := range d.Params {
			if p.Type == nil {
				return
			}
			t := l.typeOf(p.Type)
			args[i], written[i] = ofType(t, l.f.AddParam(ir.Param{Type: t.IR()})), p.Type
		}
		l.enter(d, args, written)
	}
}

// checkRecursion looks for a call of fn in all that fn may call.
func checkRecursion(s *declare.Scope, fn *syntax.Fn) {
	seen := map[*syntax.Fn]bool{fn: true}
	for work := []*syntax.Fn{fn}; len(work) > 0 && s.Audit.Steps <= declare.MaxFileSteps; work = work[1:] {
		syntax.Walk(syntax.Must(work[0].Block()).Stmts, func(e *syntax.Expr) {
			if s.Audit.Steps++; e.Kind != syntax.Call || s.Names[e.X.Text] == nil {
				return
			}
			if callee := s.Names[e.X.Text].Fn(); callee == fn {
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
