package isa

import (
	"rivet/internal/diag"
	"rivet/internal/isa/syntax"
)

func (l *loader) check() {
	for _, s := range l.scopes {
		if s.ext.User {
			for _, in := range s.ext.Instrs {
				l.try(func() { in.Behaviour() })
			}
		}
	}
}

func recursionError(at syntax.Pos, fn *syntax.Fn) *diag.Diagnostic {
	return at.Errorf("%s is recursive, which a helper cannot be", fn.Text).Notef("a behaviour must be finite; use a `for` loop")
}
