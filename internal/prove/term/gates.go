package term

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/prove/sat"
)

// word is the bits of a value, least significant first.
type word []sat.Lit

func (w word) sign() sat.Lit { return w[len(w)-1] }

// unsigned returns a word that, read as signed, has the unsigned value of w.
func (w word) unsigned() word { return append(slices.Clip(w), sat.False) }

// resized truncates or sign-extends.
func (w word) resized(width int) word {
	if width <= len(w) {
		return w[:width]
	}
	return slices.Concat(w, slices.Repeat(word{w.sign()}, width-len(w)))
}

func (w word) shortest() word {
	for len(w) > 1 && w.sign() == w[len(w)-2] {
		w = w[:len(w)-1]
	}
	return w
}

func (w word) reversed() word {
	w = slices.Clone(w)
	slices.Reverse(w)
	return w
}

func (w word) constant() (*big.Int, bool) {
	if slices.Max(w) > sat.True {
		return nil, false
	}
	if len(w) <= 64 {
		value := -int64(w.sign())
		for _, l := range slices.Backward(w) {
			value = value<<1 | int64(l)
		}
		return big.NewInt(value), true
	}
	n := big.NewInt(-int64(w.sign()))
	for _, l := range slices.Backward(w) {
		n.Lsh(n, 1).Add(n, big.NewInt(int64(l)))
	}
	return n, true
}

func constantWord(width int, n *big.Int) word {
	w := make(word, width)
	for i := range w {
		w[i] = sat.Lit(n.Bit(i))
	}
	return w
}

func smallWord(width, n int) word { return constantWord(width, big.NewInt(int64(n))) }

// gates builds the circuits of operations on words.
type gates struct {
	*sat.Circuit
	// Unless exact is set, a product or a quotient of unknowns is a new unknown, the same for the same operands.
	// What is proved so holds for the real operations too, and the solver never meets a multiplier.
	exact bool
	// With sweep, the operands of arithmetic are first searched for bits that equal earlier ones.
	sweep bool
	// With divides, there is a quotient that a product by a reciprocal may stand for.
	divides  bool
	unknowns map[string]word
	inputs   int
}

// sampleBits holds the first tests of some inputs, bit by bit.
var sampleBits = sync.OnceValue(func() *[8 * 64]sat.Samples {
	var all [8 * 64]sat.Samples
	for input := range len(all) / 64 {
		for test := range len(all[0]) * 64 {
			for value := Sample(input, test); value != 0; value &= value - 1 {
				all[input*64+bits.TrailingZeros64(value)][test/64] |= 1 << (test % 64)
			}
		}
	}
	return &all
})

func (g *gates) newWord(width int) word {
	w := make(word, width)
	for i := range w {
		var samples sat.Samples
		if g.sweep { // no other method reads them
			all := sampleBits()
			for k, series := range all[(g.inputs+i)%len(all)] {
				samples[k] = bits.RotateLeft64(series, (g.inputs+i)/len(all))
			}
		}
		w[i] = g.Input(samples, i)
	}
	g.inputs += (width + 63) &^ 63
	return w
}

func unknownKey(kind, width int, operands ...word) string {
	key := binary.AppendUvarint([]byte{byte(kind)}, uint64(width))
	for _, w := range operands {
		key = binary.AppendUvarint(key, uint64(len(w)))
		for _, l := range w {
			key = binary.AppendUvarint(key, uint64(l))
		}
	}
	return string(key)
}

func (g *gates) unknownQuotient(x, y word) word {
	key := unknownKey('/', 0, x, y)
	if g.unknowns[key] == nil {
		g.unknowns[key] = g.newWord(len(x) + 1)
	}
	return g.unknowns[key]
}

// unknownProduct lets each bit depend on the factors' bits up to it alone. So the low half of a long product
// is the short product, however the factors were extended.
func (g *gates) unknownProduct(width int, factors []word) word {
	var fresh word
	product, low := make(word, width), make([]word, len(factors))
	for i := range product {
		for k, factor := range factors {
			low[k] = factor[:min(len(factor), i+1)].shortest()
		}
		slices.SortFunc(low, compareWords)
		key := unknownKey('*', i, low...)
		if g.unknowns[key] == nil {
			if fresh == nil {
				fresh = g.newWord(width)
			}
			g.unknowns[key] = fresh[i : i+1]
		}
		product[i] = g.unknowns[key][0]
	}
	return product
}

func (g *gates) canonical(w word) word {
	if !g.sweep {
		return w
	}
	return zip(w, w, func(l, _ sat.Lit) sat.Lit { return g.Canonical(l) })
}

func zip(x, y word, gate func(a, b sat.Lit) sat.Lit) word {
	w := make(word, len(x))
	for i := range w {
		w[i] = gate(x[i], y[i])
	}
	return w
}

func (g *gates) choose(condition sat.Lit, yes, no word) word {
	return zip(yes, no, func(a, b sat.Lit) sat.Lit { return g.Mux(condition, a, b) })
}

// sum returns x + y, or x - y where subtract is true, and the carry.
func (g *gates) sum(x, y word, subtract sat.Lit) (word, sat.Lit) {
	carry := subtract
	w := zip(x, y, func(a, b sat.Lit) sat.Lit {
		b = g.Xor(b, subtract)
		bit := g.Xor(g.Xor(a, b), carry)
		carry = g.Majority(a, b, carry)
		return bit
	})
	return w, carry
}

func (g *gates) negatedIf(condition sat.Lit, x word) word {
	w, _ := g.sum(make(word, len(x)), x, condition)
	return w
}

func (g *gates) less(x, y word, signed bool) sat.Lit {
	less := sat.False
	for i := range x {
		if signed && i == len(x)-1 {
			x, y = y, x
		}
		less = g.Majority(x[i].Not(), y[i], less)
	}
	return less
}

func (g *gates) any(w word) sat.Lit {
	found := sat.False
	for _, l := range w {
		found = g.Or(found, l)
	}
	return found
}

func (g *gates) differ(x, y word) sat.Lit { return g.any(zip(x, y, g.Xor)) }

// shiftRight shifts fill in, and all bits out if the amount is the width or more.
func (g *gates) shiftRight(x, amount word, fill sat.Lit) word {
	for i, bit := range amount {
		if bit == sat.False {
			continue
		}
		distance := min(1<<min(i, 30), len(x))
		x = g.choose(bit, slices.Concat(x[distance:], slices.Repeat(word{fill}, distance)), x)
	}
	return x
}

func (g *gates) shiftLeft(x, amount word) word {
	return g.shiftRight(x.reversed(), amount, sat.False).reversed()
}

// funnel shifts high and low as one word, by the amount modulo their width, and returns the half that was shifted into.
func (g *gates) funnel(high, low, amount word, left bool) word {
	width := len(low)
	if width&(width-1) == 0 {
		amount = zip(amount, smallWord(width, width-1), g.And)
	} else {
		_, amount = g.divideUnsigned(amount, smallWord(width, width))
	}
	if left {
		return g.shiftLeft(slices.Concat(low, high), amount)[width:]
	}
	return g.shiftRight(slices.Concat(low, high), amount, sat.False)[:width]
}

func (g *gates) trailingZeros(x word) word {
	count := smallWord(len(x), len(x))
	for i, bit := range slices.Backward(x) {
		count = g.choose(bit, smallWord(len(x), i), count)
	}
	return count
}

func (g *gates) divideUnsigned(x, y word) (quotient, remainder word) {
	quotient, remainder = make(word, len(x)), make(word, len(y))
	for i := len(x) - 1; i >= 0 && !g.Exhausted(); i-- {
		remainder = slices.Concat(x[i:i+1], remainder)
		difference, fits := g.sum(remainder, y.unsigned(), sat.True)
		quotient[i], remainder = fits, g.choose(fits, difference, remainder)[:len(y)]
	}
	return quotient, remainder
}

// quotient divides signed words, toward zero, and gives -1 for a divisor of zero. The result has room for any quotient.
func (g *gates) quotient(x, y word) word {
	x, y = x.shortest(), y.shortest()
	var q word
	switch divisor, known := y.constant(); {
	case known && divisor.Sign() != 0:
		q = g.magnitudeOver(x, divisor.Abs(divisor))
	case known || g.exact:
		q, _ = g.divideUnsigned(g.negatedIf(x.sign(), x), g.negatedIf(y.sign(), y))
	default:
		return g.unknownQuotient(x, y)
	}
	return g.choose(g.any(y), g.negatedIf(g.Xor(x.sign(), y.sign()), q.unsigned()), smallWord(len(x)+1, -1))
}

// product multiplies atoms, to a width.
func (g *gates) product(atoms []word, width int) word {
	if len(atoms) == 1 {
		return atoms[0].resized(width)
	}
	p := polynomial{{atoms, big.NewInt(1)}}
	needed, _ := p.extent()
	w := g.atExtent(p, width, func(width int) word {
		if !g.exact {
			return g.unknownProduct(width, atoms)
		}
		x, y, total := g.product(atoms[1:], width), atoms[0].resized(width), make(word, width)
		for i := 0; i < width && !g.Exhausted(); i++ {
			total, _ = g.sum(total, g.choose(y[i], slices.Concat(make(word, i), x[:width-i]), make(word, width)), sat.False)
		}
		return total
	})
	if !g.exact && width >= needed {
		g.confine(w[:needed], p)
	}
	return w
}

// confine says what range an unknown product lies in, since saturating code counts on that. In a product of two signed
// numbers, only the two least reach the top.
func (g *gates) confine(w word, product polynomial) {
	least, greatest := product.bounds()
	atoms, top := product[0].atoms, constantWord(len(w), greatest)
	g.Assume(g.less(w, constantWord(len(w), least), true).Not())
	if len(atoms) != 2 || atoms[0].sign() == sat.False || atoms[1].sign() == sat.False {
		g.Assume(g.less(top, w, true).Not())
		return
	}
	isLeast := func(x word) sat.Lit { return g.And(x.sign(), g.any(x[:len(x)-1]).Not()) }
	next := constantWord(len(w), new(big.Int).Sub(greatest, power(min(len(atoms[0]), len(atoms[1]))-1)))
	g.Assume(g.Mux(g.And(isLeast(atoms[0]), isLeast(atoms[1])), g.differ(w, top), g.less(next, w, true)).Not())
}

// atExtent builds the value of p no wider than its bounds need, and extends that to a width.
func (g *gates) atExtent(p polynomial, width int, build func(width int) word) word {
	needed, negative := p.extent()
	switch {
	case needed > width:
		return build(width)
	case negative:
		return build(needed).resized(width)
	}
	return build(needed - 1).unsigned().resized(width)
}

// evaluate returns the low bits of a polynomial.
func (g *gates) evaluate(p polynomial, width int) word {
	return g.atExtent(p, width, func(width int) word {
		total := make(word, width)
		for _, m := range p {
			if len(m.atoms) == 0 {
				total, _ = g.sum(total, constantWord(width, m.coefficient), sat.False)
				continue
			}
			factor, magnitude, subtract := g.product(m.atoms, width), new(big.Int).Abs(m.coefficient), sat.False
			if m.coefficient.Sign() < 0 {
				subtract = sat.True
			}
			for i := 0; i < min(width, magnitude.BitLen()) && !g.Exhausted(); i++ {
				if magnitude.Bit(i) != 0 {
					total, _ = g.sum(total, slices.Concat(make(word, i), factor[:width-i]), subtract)
				}
			}
		}
		if g.divides {
			return g.withQuotient(p, total)
		}
		return total
	})
}
