package syntax

// Walk calls visit on every expression in some statements, outer ones first.
func Walk(stmts []*Stmt, visit func(*Expr)) {
	for _, s := range stmts {
		s.Type.walk(visit)
		s.Target.walk(visit)
		s.Value.walk(visit)
		Walk(s.Body, visit)
		Walk(s.Else, visit)
	}
}

func (e *Expr) walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	e.X.walk(visit)
	e.Y.walk(visit)
	for _, arg := range e.Args {
		arg.walk(visit)
	}
}
