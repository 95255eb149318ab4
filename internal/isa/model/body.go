package model

import (
	"cmp"
	"slices"
	"sync"
)

// Body is the text between an instruction's braces. The model asks it for a behaviour when one is
// first needed, and keeps the answer.
type Body interface {
	// Lower and LowerVector do the work of Instr.Behaviour and Instr.Vector.
	Lower() *Behaviour
	LowerVector(sew int) *Vector
	// SketchLane lowers a bundled vector instruction as one lane, without the greater work of finding whether it
	// works lane by lane. If it does, the result is like Vector.Lane; if not, it is nil or means nothing.
	SketchLane(sew int) *Behaviour
	// OnlySEW returns the element width of an instruction that ignores vtype, or 0.
	OnlySEW() int
	// Doc returns the comment above the declaration.
	Doc() string
	// Statements returns the text of each statement, in which a family's parameters stand by name.
	Statements() []string
	// Parameters returns "name = cell" for each of those parameters.
	Parameters() []string
}

// derived is what has been worked out about an instruction so far.
type derived struct {
	behaviour   lazy[*Behaviour]
	vectors     lazy[*[len(ElementWidths)]lazy[*Vector]]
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

// ElementWidths lists the values of SEW.
var ElementWidths = [...]int{8, 16, 32, 64}

// Set returns the set that the instruction belongs to.
func (in *Instr) Set() *Set { return in.set }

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
	return in.behaviour.get(in.Lower)
}

// Behaviours returns the one behaviour of a scalar instruction, or the Full one of a vector
// instruction at each element width that it allows.
func (in *Instr) Behaviours() (all []*Behaviour) {
	if b := in.Behaviour(); b != nil {
		return []*Behaviour{b}
	}
	for _, sew := range ElementWidths {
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
	sew = cmp.Or(in.OnlySEW(), sew)
	i := slices.Index(ElementWidths[:], sew)
	if i < 0 {
		return nil
	}
	vectors := in.vectors.get(func() *[len(ElementWidths)]lazy[*Vector] { return new([len(ElementWidths)]lazy[*Vector]) })
	return vectors[i].get(func() *Vector { return in.LowerVector(sew) })
}
