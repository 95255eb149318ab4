package idiom

import (
	"slices"

	"rivet/internal/ir"
)

// A filter with constant taps is a dot product with a constant word, but the program has no trace of that word. The taps
// have become shifts and sums, and a tap of one has vanished. So they are measured: each is what the cone gains from a
// one in its lane.

// isDotProduct reports whether a form sums products of lanes.
func (f *form) isDotProduct() bool {
	return f.hasLanes && f.needs.has(multiplies) && f.kinds&^(scales|movesBits) == multiplies|adds && count(f.term, ir.OpMul) > 1
}

// mayWeighLanes reports whether a cone of some kinds could be a sum of lanes with constant weights.
func mayWeighLanes(cone kinds) bool {
	return cone.has(adds) && cone.has(movesBits) && !cone.has(mixes|divides|chooses|counts)
}

// weights returns the words that the leaves would be multiplied with, in lanes of bytes and of half-words.
func (l *looker) weights(p *probe) []int64 {
	q, t := &l.query, &l.evaluator
	if q.weighed {
		return q.weights
	}
	q.weighed, q.weights = true, q.weights[:0]
	const bytesEach = 8
	count := p.leaves.count()
	for leaf := range count {
		t.inputs[leaf] = t.columns[leaf][:count*bytesEach]
		clear(t.inputs[leaf])
		for at := range int(p.leaves[leaf]) / 8 {
			t.inputs[leaf][leaf*bytesEach+at] = 1 << (8 * at)
		}
	}
	results := t.Values(q.cone, t.inputs[:], count*bytesEach)
	for leaf := range count {
		for _, width := range [...]int{8, 16} {
			word, taps := packWeights(results[leaf*bytesEach:][:bytesEach], width, p)
			if taps > 1 && !slices.Contains(q.weights, word) {
				q.weights = append(q.weights, word)
			}
		}
	}
	return q.weights
}

// packWeights makes a word from the results for a one in each byte, and counts its lanes that are not zero. There are
// none if a weight is too large for its lane.
func packWeights(results []uint64, width int, p *probe) (word int64, taps int) {
	for at := 0; at < len(results); at += width / 8 {
		gain := (results[at] - p.atZero) & p.mask()
		lane := gain & ir.LowMask(width)
		if gain != lane && gain != signBits.apply(lane, width)&p.mask() {
			return 0, 0
		}
		if lane != 0 {
			word, taps = word|int64(lane<<(8*at)), taps+1
		}
	}
	return word, taps
}
