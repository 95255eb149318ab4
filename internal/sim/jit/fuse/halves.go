package fuse

import (
	"cmp"
	"slices"
)

// Long multiplication splits words into halves, and compilers shuffle its sums freely. So each value gets a normal
// form, in which all ways of passing the carries on come out the same. With B the unit of a word's upper half, a
// form is a sum of atoms times powers of B. An atom is a value that is not looked into, or the quotient of a sum by B.
// Three identities do the rest:
//
//	x mod B        = x - B*(x/B)
//	(x + B*y) / B  = x/B + y
//	x + y carries  = (x+y)/B/B, if neither is more than a word

// atom is the name of a value, or the complement of an index of quotients.
type atom = Var

// term is factor * B^power * atom.
type term struct {
	atom   atom
	power  uint8
	factor int32
}

// sum is in the order of compareTerms, and has no factor of zero.
type sum []term

// form says that a value is a sum modulo B², if some assumptions hold. The sum lies from zero to B*upper + lower.
type form struct {
	sum          sum
	upper, lower uint64
	assumes      Contents
}

// algebra computes with forms.
type algebra struct {
	// half is the width of half a word.
	half      int64
	quotients []sum
}

func (a *algebra) mask() uint64 { return 1<<a.half - 1 }

func compareTerms(x, y term) int {
	return cmp.Or(cmp.Compare(x.power, y.power), cmp.Compare(x.atom, y.atom))
}

func alone(x atom) sum { return sum{{atom: x, factor: 1}} }

// plus returns s + factor * B^power * t.
func (s sum) plus(factor int32, power uint8, t sum) sum {
	s = append(make(sum, 0, len(s)+len(t)), s...)
	for _, x := range t {
		x.factor, x.power = x.factor*factor, x.power+power
		if n, found := slices.BinarySearchFunc(s, x, compareTerms); found {
			s[n].factor += x.factor
		} else {
			s = slices.Insert(s, n, x)
		}
	}
	return slices.DeleteFunc(s, func(x term) bool { return x.factor == 0 })
}

// ofPower returns the terms that have one.
func (s sum) ofPower(power uint8) sum {
	return slices.DeleteFunc(slices.Clone(s), func(x term) bool { return x.power != power })
}

// isPlain reports whether no atom counts twice or against the others.
func (s sum) isPlain() bool {
	return !slices.ContainsFunc(s, func(x term) bool { return x.factor != 1 })
}

// quotient returns s/B, rounded down.
func (a *algebra) quotient(s sum) sum {
	lowest := s.ofPower(0)
	rest := slices.Clone(s[len(lowest):])
	for n := range rest {
		rest[n].power--
	}
	if len(lowest) == 0 {
		return rest
	}
	n := slices.IndexFunc(a.quotients, func(known sum) bool { return slices.Equal(known, lowest) })
	if n < 0 {
		n, a.quotients = len(a.quotients), append(a.quotients, lowest)
	}
	return rest.plus(1, 0, alone(^atom(n)))
}

// dividend returns the sum that an atom is the quotient of, if it is one.
func (a *algebra) dividend(x atom) sum {
	if x >= 0 {
		return nil
	}
	return a.quotients[^x]
}

// word returns the form of a value of which nothing is known.
func (a *algebra) word(v Var) form { return form{sum: alone(v), upper: a.mask(), lower: a.mask()} }

func (a *algebra) overflows(x form) bool { return x.upper > a.mask() }

func (a *algebra) total(x, y form) form {
	lower := x.lower + y.lower
	return form{x.sum.plus(1, 0, y.sum), x.upper + y.upper + lower>>a.half, lower & a.mask(), x.assumes.with(y.assumes)}
}

// divided returns the whole sum over B. The value's own upper half is the lower half of that.
func (a *algebra) divided(x form) form {
	return form{a.quotient(x.sum), x.upper >> a.half, x.upper & a.mask(), x.assumes}
}

func (a *algebra) lowerHalf(x form) form {
	if x.upper > 0 {
		x.sum, x.upper, x.lower = x.sum.plus(-1, 1, a.quotient(x.sum)), 0, a.mask()
	}
	return x
}

func (a *algebra) shiftedUp(x form) form {
	x = a.lowerHalf(x)
	return form{sum(nil).plus(1, 1, x.sum), x.lower, 0, x.assumes}
}
