package declare

import (
	"slices"

	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// Instr is an instruction with what its behaviour is lowered from.
type Instr struct {
	model.Instr
	Scope *Scope
	Decl  *syntax.Instr
	Row   *row // of the families around it
}

// OnlySEW returns the element width of an instruction on whole registers that names just one, or 0.
func (in *Instr) OnlySEW() int {
	if in.Decl.Whole == nil || len(in.Decl.SEW) != 1 {
		return 0
	}
	return int(in.Scope.constant(in.Decl.SEW[0], in.Row))
}

// Doc returns the comment above the instruction's declaration.
func (in *Instr) Doc() string { return in.Decl.Comment() }

// Statements returns the source text of the instruction's behaviour, a statement for each element.
// In a member of a family, the family's parameters are still there by name.
func (in *Instr) Statements() []string {
	var texts []string
	for _, s := range syntax.Must(in.Decl.Block()).Stmts {
		texts = append(texts, s.Source.Text[s.Offset:s.End])
	}
	return texts
}

// Parameters returns "name = cell" for each parameter of its families that the behaviour uses.
func (in *Instr) Parameters() (texts []string) {
	var visit func(*syntax.Expr)
	visit = func(e *syntax.Expr) {
		arg, ok := in.Row.Lookup(e.Text)
		text := e.Text + " = " + arg.text()
		if !ok || e.Kind != syntax.Name || slices.Contains(texts, text) {
			return
		}
		if texts = append(texts, text); arg.Cell != nil {
			if meaning, err := arg.Cell.Expr(); err == nil {
				meaning.Walk(visit)
			}
		}
	}
	syntax.Walk(syntax.Must(in.Decl.Block()).Stmts, visit)
	return texts
}
