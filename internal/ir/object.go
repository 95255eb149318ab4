package ir

import "fmt"

// Object says what a load or a store is known to reach into; see opt.MarkObjects.
type Object uint32

// The objects that have no number of their own.
const (
	AnyObject Object = iota
	// StackObject is all of the function's allocas, since those with separate lifetimes may come to share a place.
	StackObject
	// CallersObject is whatever the parameters point to, bar those that are noalias.
	CallersObject

	firstVariable   = 4 // variables are the even numbers from here
	firstRestricted = 5 // and noalias parameters the odd ones
)

// VariableObject is a variable that shares its memory with no other symbol.
func VariableObject(sym Sym) Object { return firstVariable + 2*Object(sym) }

// RestrictedObject is what a noalias parameter points to.
func RestrictedObject(param int) Object { return firstRestricted + 2*Object(param) }

func (o Object) isVariable() bool { return o >= firstVariable && o%2 == 0 }

// Excludes reports whether a store to one of two objects is sure to leave the other as it is.
func (o Object) Excludes(other Object) bool {
	mayBePassed := o == CallersObject && other.isVariable() || other == CallersObject && o.isVariable()
	return o != AnyObject && other != AnyObject && o != other && !mayBePassed
}

func (f *Func) objectName(o Object) string {
	switch {
	case o == StackObject:
		return "stack"
	case o == CallersObject:
		return "caller's"
	case o.isVariable():
		return "@" + f.Module.Global(Sym((o-firstVariable)/2)).Name
	}
	return fmt.Sprint("parameter ", (o-firstRestricted)/2)
}
