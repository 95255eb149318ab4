package term

import (
	"cmp"
	"math/big"
	"slices"

	"rivet/internal/prove/sat"
)

// Sums and products are what a SAT solver is worst at, so the prover keeps them as polynomials and builds gates only
// from their normal form. Two spellings of one polynomial then share every gate.

// monomial is a coefficient times some atoms. An atom is a word read as a signed integer, without repeated sign bits
// or trailing zeros, so that it does not matter at which width or by which shifts the program got it.
type monomial struct {
	atoms       []word // sorted
	coefficient *big.Int
}

// polynomial is sorted by atoms, and has no two monomials with the same ones. It never changes.
type polynomial []monomial

func compareWords(a, b word) int { return slices.Compare(a, b) }

func compareMonomials(a, b monomial) int {
	return cmp.Or(len(b.atoms)-len(a.atoms), slices.CompareFunc(a.atoms, b.atoms, compareWords))
}

func power(n int) *big.Int { return new(big.Int).SetBit(new(big.Int), n, 1) }

func constant(n *big.Int) polynomial { return normalised([]monomial{{coefficient: n}}) }

func normalised(terms []monomial) polynomial {
	slices.SortFunc(terms, compareMonomials)
	p := terms[:0]
	for _, m := range terms {
		if last := len(p) - 1; last >= 0 && compareMonomials(p[last], m) == 0 {
			p[last].coefficient = new(big.Int).Add(p[last].coefficient, m.coefficient)
		} else {
			p = append(p, m)
		}
	}
	return slices.DeleteFunc(p, func(m monomial) bool { return m.coefficient.Sign() == 0 })
}

func (p polynomial) equals(q polynomial) bool {
	return slices.EqualFunc(p, q, func(a, b monomial) bool { return compareMonomials(a, b) == 0 && a.coefficient.Cmp(b.coefficient) == 0 })
}

func (p polynomial) plus(q polynomial) polynomial { return normalised(slices.Concat(p, q)) }

func (p polynomial) minus(q polynomial) polynomial { return p.plus(q.times(constant(big.NewInt(-1)))) }

func (p polynomial) times(q polynomial) polynomial {
	var terms []monomial
	for _, a := range p {
		for _, b := range q {
			atoms := slices.Concat(a.atoms, b.atoms)
			slices.SortFunc(atoms, compareWords)
			terms = append(terms, monomial{atoms, new(big.Int).Mul(a.coefficient, b.coefficient)})
		}
	}
	return normalised(terms)
}

func (p polynomial) degree() int {
	if len(p) == 0 {
		return 0
	}
	return len(p[0].atoms)
}

// integerOf returns the polynomial of a word that is read as a signed number.
func integerOf(w word) polynomial {
	if n, ok := w.constant(); ok {
		return constant(n)
	}
	w = w.shortest()
	zeros := slices.IndexFunc(w, func(l sat.Lit) bool { return l != sat.False })
	atom, coefficient := w[zeros:], power(zeros)
	if len(atom) == 1 { // 0 or -1
		atom, coefficient = atom.unsigned(), coefficient.Neg(coefficient)
	}
	return polynomial{{[]word{atom}, coefficient}}
}

// modulo returns the normal form of p as a value of so many bits. It drops the bits of atoms that cannot matter.
func (p polynomial) modulo(width int) polynomial {
	var terms []monomial
	for _, m := range p {
		reach := width - int(m.coefficient.TrailingZeroBits())
		if reach <= 0 {
			continue
		}
		product := constant(m.coefficient)
		for _, atom := range m.atoms {
			product = product.times(integerOf(atom[:min(len(atom), reach)]))
		}
		terms = append(terms, product...)
	}
	terms = normalised(terms)
	half, whole := power(width-1), power(width)
	for i, m := range terms {
		wrapped := new(big.Int).Add(m.coefficient, half)
		terms[i].coefficient = wrapped.Sub(wrapped.Mod(wrapped, whole), half)
	}
	return normalised(terms)
}

// limits returns the least and the greatest value of an atom.
func limits(atom word) [2]*big.Int {
	least, greatest := new(big.Int), power(len(atom)-1)
	if atom.sign() != sat.False {
		least.Neg(greatest)
	}
	return [2]*big.Int{least, greatest.Sub(greatest, big.NewInt(1))}
}

// maxCornerAtoms bounds the atoms of a polynomial whose exact bounds are found.
const maxCornerAtoms = 5

// bounds returns numbers that p lies between.
func (p polynomial) bounds() (least, greatest *big.Int) {
	var atoms []word
	occurrences, squares := 0, false
	for _, m := range p {
		for i, atom := range m.atoms {
			occurrences, squares = occurrences+1, squares || i > 0 && slices.Equal(atom, m.atoms[i-1])
			if len(atoms) <= maxCornerAtoms && !slices.ContainsFunc(atoms, func(w word) bool { return slices.Equal(w, atom) }) {
				atoms = append(atoms, atom)
			}
		}
	}
	if len(atoms) < occurrences && len(atoms) <= maxCornerAtoms && !squares {
		return p.cornerBounds(atoms)
	}
	least, greatest = new(big.Int), new(big.Int)
	for _, m := range p {
		low, high := m.coefficient, m.coefficient
		for _, atom := range m.atoms {
			var products []*big.Int
			for _, limit := range limits(atom) {
				products = append(products, new(big.Int).Mul(low, limit), new(big.Int).Mul(high, limit))
			}
			low, high = slices.MinFunc(products, (*big.Int).Cmp), slices.MaxFunc(products, (*big.Int).Cmp)
		}
		least.Add(least, low)
		greatest.Add(greatest, high)
	}
	return least, greatest
}

// cornerBounds is for a polynomial that is linear in each atom, which has its extremes where every atom has one.
// That shows, for one, that a weighted mean stays within the range of its operands.
func (p polynomial) cornerBounds(atoms []word) (least, greatest *big.Int) {
	values := make([]*big.Int, 1<<len(atoms))
	for corner := range values {
		values[corner] = new(big.Int)
		for _, m := range p {
			product := new(big.Int).Set(m.coefficient)
			for _, atom := range m.atoms {
				i := slices.IndexFunc(atoms, func(w word) bool { return slices.Equal(w, atom) })
				product.Mul(product, limits(atom)[corner>>i&1])
			}
			values[corner].Add(values[corner], product)
		}
	}
	return slices.MinFunc(values, (*big.Int).Cmp), slices.MaxFunc(values, (*big.Int).Cmp)
}

// extent returns how many bits hold every value of p as a signed number, and whether any may be negative.
func (p polynomial) extent() (width int, negative bool) {
	least, greatest := p.bounds()
	for _, n := range [...]*big.Int{least, greatest} {
		if n.Sign() < 0 {
			n, negative = new(big.Int).Not(n), true
		}
		width = max(width, n.BitLen()+1)
	}
	return width, negative
}

// fits reports whether every value of p is one of a signed or an unsigned type.
func (p polynomial) fits(width int, signed bool) bool {
	needed, negative := p.extent()
	if signed {
		return needed <= width
	}
	return !negative && needed-1 <= width
}
