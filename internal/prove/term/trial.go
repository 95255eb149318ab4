package term

import (
	"sync"

	"rivet/internal/ir"
)

// A counterexample is far cheaper to stumble on than to search for. What reaches the prover has passed tests already,
// often only because promises made most of them poison. So these tests favour inputs small enough to keep promises.

// The rounds of tests before any search, and before a long one. Each takes some microseconds.
const (
	firstRounds = 1
	allRounds   = 64
)

// modestSample returns a value whose length is random, and in half of the tests the same for all inputs.
func modestSample(input, test int) uint64 {
	shared, own := scramble(uint64(test)), scramble(uint64(test)<<8+uint64(input)+1<<40)
	shape := shared
	if test&1 != 0 {
		shape = scramble(own)
	}
	longest := uint64(8) << (shared >> 32 & 3)
	value := own >> (63 - shape%longest)
	if shape>>40&3 == 0 {
		return -value
	}
	return value
}

// stumble returns inputs on which the terms differ, if one of some rounds of tests has any. Otherwise it reports
// whether they differed where wanted is poison.
func stumble(wanted, candidate Term, from, to int) (counterexample []uint64, found, needsPromises bool) {
	inputs := newInputs(max(wanted.inputs(), candidate.inputs()))
	evaluators := spareEvaluators.Get().(*[2]Evaluator)
	defer spareEvaluators.Put(evaluators)
	for round := from; round < to; round++ {
		for i := range inputs {
			for lane := range MaxLanes {
				inputs[i][lane] = modestSample(i, round*MaxLanes+lane)
			}
		}
		want, poison := evaluators[0].Run(wanted, inputs, MaxLanes)
		got := evaluators[1].Values(candidate, inputs, MaxLanes)
		for lane := range want {
			if want[lane] != got[lane] && poison>>lane&1 == 0 {
				return inputsAt(inputs, lane, wanted, candidate), true, false
			}
			needsPromises = needsPromises || want[lane] != got[lane]
		}
	}
	return nil, false, needsPromises
}

var spareEvaluators = sync.Pool{New: func() any { return new([2]Evaluator) }}

func newInputs(count int) [][]uint64 {
	inputs := make([][]uint64, count)
	for i := range inputs {
		inputs[i] = make([]uint64, MaxLanes)
	}
	return inputs
}

// inputsAt returns one lane of the inputs, each cut to the width at which some terms read it.
func inputsAt(inputs [][]uint64, lane int, terms ...Term) []uint64 {
	values := make([]uint64, len(inputs))
	for _, t := range terms {
		for _, n := range t {
			if n.Op == ir.OpParam {
				values[n.Aux] = inputs[n.Aux][lane] & ir.LowMask(int(n.Width))
			}
		}
	}
	return values
}
