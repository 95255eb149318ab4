package syntax

// Walk calls visit on every expression in some statements, outer ones first.
func Walk(stmts []*Stmt, visit func(*Expr)) {
	for _, s := range stmts {
		s.Type.Walk(visit)
		s.Target.Walk(visit)
		s.Value.Walk(visit)
		Walk(s.Body, visit)
		Walk(s.Else, visit)
	}
}

// Walk calls visit on e, if it is not nil, and on all its parts.
func (e *Expr) Walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	e.X.Walk(visit)
	e.Y.Walk(visit)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}
