package isa

import (
	"slices"
	"sync"

	"rivet/internal/isa/syntax"
)

// body is the part of an instruction that is lowered when first needed.
type body struct {
	scope *scope
	decl  *syntax.Instr
	row   *row

	behaviour   lazy[*Behaviour]
	vectors     lazy[*[len(elementWidths)]lazy[*Vector]]
	constraints lazy[*Constraints]
	summary     lazy[*Summary]
}

// lazy is a value that is worked out when first needed, once for all goroutines.
type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

var elementWidths = [...]int{8, 16, 32, 64}

// Set returns the set that the instruction belongs to.
func (in *Instr) Set() *Set { return in.scope.set }

// Doc returns the comment above the instruction's declaration.
func (in *Instr) Doc() string { return in.decl.Comment() }

// Statements returns the source text of the instruction's behaviour, a statement for each element.
// In a member of a family, the family's parameters are still there by name.
func (in *Instr) Statements() []string {
	var texts []string
	for _, s := range must(in.decl.Block()).Stmts {
		texts = append(texts, s.Source.Text[s.Offset:s.End])
	}
	return texts
}

// Parameters returns "name = cell" for each parameter of its families that the behaviour uses.
func (in *Instr) Parameters() (texts []string) {
	var visit func(*syntax.Expr)
	visit = func(e *syntax.Expr) {
		arg, ok := in.row.lookup(e.Text)
		text := e.Text + " = " + arg.text()
		if !ok || e.Kind != syntax.Name || slices.Contains(texts, text) {
			return
		}
		if texts = append(texts, text); arg.cell != nil {
			if meaning, err := arg.cell.Expr(); err == nil {
				meaning.Walk(visit)
			}
		}
	}
	syntax.Walk(must(in.decl.Block()).Stmts, visit)
	return texts
}

// IsVector reports whether the instruction has a vector register operand. It lowers nothing.
func (in *Instr) IsVector() bool {
	return slices.ContainsFunc(in.Operands, func(o *Operand) bool { return o.Kind == VReg })
}

// Behaviour returns what the instruction does, or nil for a vector instruction. A compressed form
// gives the behaviour of the instruction that it expands to, whose operands the ports refer to.
//
// It cannot fail: Load has checked users' descriptions, and tests check the bundled ones.
func (in *Instr) Behaviour() *Behaviour {
	if in.Expands != nil {
		return in.Expands.Instr.Behaviour()
	}
	if in.IsVector() {
		return nil
	}
	return in.behaviour.get(func() *Behaviour { return newLowerer(in, 0).instr() })
}

// Behaviours returns the one behaviour of a scalar instruction, or the Full one of a vector
// instruction at each element width that it allows.
func (in *Instr) Behaviours() (all []*Behaviour) {
	if b := in.Behaviour(); b != nil {
		return []*Behaviour{b}
	}
	for _, sew := range elementWidths {
		if v := in.Vector(sew); v != nil {
			all = append(all, v.Full)
		}
	}
	return all
}

// Vector returns what a vector instruction does at an element width, or nil if it is illegal there.
// One that works on whole registers is the same at every width.
func (in *Instr) Vector(sew int) *Vector {
	if in.Expands != nil {
		return in.Expands.Instr.Vector(sew)
	}
	if !in.IsVector() {
		return nil
	}
	if in.decl.Whole != nil && len(in.decl.SEW) == 1 {
		sew = int(in.scope.constant(in.decl.SEW[0], in.row))
	}
	i := slices.Index(elementWidths[:], sew)
	if i < 0 {
		return nil
	}
	vectors := in.vectors.get(func() *[len(elementWidths)]lazy[*Vector] { return new([len(elementWidths)]lazy[*Vector]) })
	return vectors[i].get(func() *Vector { return lowerVector(in, sew) })
}
