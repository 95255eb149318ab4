package idiom

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// A constant operand with lanes leaves no trace of itself as a word. Each lane is a constant of its own in the program,
// or has become shifts and sums, or has vanished as a factor of one does. This file guesses such words.

// wordsFor returns the constants to try in a form with lanes. They are valid until the next call.
func (l *looker) wordsFor(f *form, p *probe) []int64 {
	words := l.words[:0]
	weighs := f.dotProduct && mayWeighLanes(l.query.kinds)
	if weighs {
		words = append(words, l.weights(p)...)
	} else {
		words = append(words, l.uniformWords(p)...)
	}
	if !weighs || f.lanes == 2 { // with two, a weight may be crossed or negated
		words = appendArrangements(words, l.query.laneConstants(f.laneWidth), f.laneWidth, f.lanes)
	}
	l.words = words
	return words
}

// findLanes notes how a form divides its registers.
func (f *form) findLanes() {
	for _, i := range f.registers {
		last := f.lastLane(i)
		if f.hasLanes = f.hasLanes || last > 0; last > 0 && last < f.inputs[i].read {
			f.laneWidth = f.inputs[i].read - last
			f.lanes = f.inputs[i].read / f.laneWidth
		}
	}
}

// uniformWords adds to the guesses a word of each byte or half-word that the cone has as a constant, and the cone's value
// at zero, which is the operand of a lane-wise sum.
func (l *looker) uniformWords(p *probe) []int64 {
	q := &l.query
	if len(q.uniformWords) > 0 {
		return q.uniformWords
	}
	q.uniformWords = append(q.uniformWords, l.guesses()...)
	add := func(word int64) {
		if !slices.Contains(q.uniformWords, word) {
			q.uniformWords = append(q.uniformWords, word)
		}
	}
	add(int64(p.atZero))
	for _, ref := range q.constants {
		for _, width := range [...]int{8, 16} {
			c := q.cone[ref]
			if fitsBits(c.Aux, width) && q.repeats(c.Aux) {
				add(int64(ir.ZeroExtend(c.Aux, width) * (ir.LowMask(l.xlen) / ir.LowMask(width))))
			}
		}
	}
	return q.uniformWords
}

// repeats reports whether several operations of the cone, other than shifts, take a constant.
func (q *query) repeats(value int64) bool {
	count := 0
	for _, n := range q.cone {
		if second := q.cone[n.Args[1]]; len(n.Operands()) == 2 && !n.Op.IsShift() && second.Op == ir.OpConst && second.Aux == value {
			count++
		}
	}
	return count > 1
}

// mostLaneConstants bounds the arrangements of a word: there are up to 48.
const mostLaneConstants = 4

// laneConstants returns the lowest lane that is not zero of each constant that the cone computes with. If they are too
// many, it returns none.
func (q *query) laneConstants(width int) []uint64 {
	q.lanes = q.lanes[:0]
	if width != 8 && width != 16 {
		return nil
	}
	for _, n := range q.cone {
		second := q.cone[n.Args[1]]
		if len(n.Operands()) != 2 || n.Op.IsShift() || n.Op.IsBitwise() || second.Op != ir.OpConst || second.Aux == 0 {
			continue
		}
		lane := ir.ZeroExtend(second.Aux>>(bits.TrailingZeros64(uint64(second.Aux))/width*width), width)
		if !slices.Contains(q.lanes, lane) {
			q.lanes = append(q.lanes, lane)
		}
	}
	if len(q.lanes) > mostLaneConstants {
		return nil
	}
	return q.lanes
}

// appendArrangements appends the words that have a different constant in each of two or four lanes. With two, either
// may be negated, and with four, all.
func appendArrangements(words []int64, constants []uint64, width, lanes int) []int64 {
	if lanes != 2 && lanes != 4 || len(constants) < lanes {
		return words
	}
	var place func(plain, negated uint64, lane int, used uint)
	place = func(plain, negated uint64, lane int, used uint) {
		if lane == lanes {
			if words = append(words, int64(plain), int64(negated)); lanes == 2 {
				low := ir.LowMask(width)
				words = append(words, int64(plain&low|negated&^low), int64(negated&low|plain&^low))
			}
			return
		}
		for i, c := range constants {
			if used>>i&1 == 0 {
				place(plain|c<<(lane*width), negated|-c&ir.LowMask(width)<<(lane*width), lane+1, used|1<<i)
			}
		}
	}
	place(0, 0, 0, 0)
	return words
}

// isDotProduct reports whether a form sums products of lanes.
func (f *form) isDotProduct() bool {
	return f.hasLanes && f.needs.has(multiplies) && f.kinds&^(scales|movesBits) == multiplies|adds && count(f.term, ir.OpMul) > 1
}

// mayWeighLanes reports whether a cone of some kinds could be a sum of lanes with constant weights.
func mayWeighLanes(cone kinds) bool {
	return cone.has(adds) && cone.has(movesBits) && !cone.has(mixes|divides|chooses|counts)
}

// weights returns the words that the leaves would be multiplied with, in lanes of bytes and of half-words. Each weight
// is what the cone gains from a one in its lane.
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
