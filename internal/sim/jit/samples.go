package jit

import "rivet/internal/sim/specialise"

// Generated code is sampled by running out of fuel. While the samples keep missing the first tier they are taken
// less often, and each then stands for several periods.

// sampler says when the next sample is due.
type sampler struct {
	// untilSample lasts over other exits, or code that leaves often would never be sampled.
	untilSample int64
	weight      int32
	// misses counts the samples since the last of the first tier.
	misses int32
}

// samplePeriod is the usual number of instructions from one sample to the next.
const samplePeriod = 1 << 18

// The interval doubles after so many misses, up to so many times.
const missesPerDoubling, mostIntervalDoublings = 8, 5

// mostFuel returns how many instructions generated code may run before it returns.
func (e *Engine) mostFuel() int64 {
	switch due := max(e.untilSample, 0); {
	case !e.tiered:
		return longestRun
	case e.hart.Mem.HasWideGuards():
		return min(due, longestPeriod)
	default:
		return min(due, longestRun)
	}
}

// refuel is for when the fuel has run out on the way to a key: in a block of the first tier, unless that is nil.
func (e *Engine) refuel(in *course, next specialise.Key) {
	if !e.tiered || e.untilSample > 0 {
		return
	}
	weight := e.weight
	// The assistant's work is taken up only at an exit.
	if e.misses++; in != nil || !e.mayPromote() {
		e.misses = 0
	}
	e.misses = min(e.misses, missesPerDoubling*mostIntervalDoublings)
	e.weight = 1 << (e.misses / missesPerDoubling)
	if e.untilSample = e.after.period * int64(e.weight); in != nil {
		e.sample(in, next, weight)
	}
}

func (e *Engine) mayPromote() bool { return !e.isPromoting() && !e.request.pending }

// sample has the root of a hot block promoted, if that is due.
func (e *Engine) sample(hot *course, next specialise.Key, weight int32) {
	// The graph grows as the program runs, so a root is looked for again before it is used.
	if hot.root == nil || hot.root.samples+weight >= hot.root.due && e.mayPromote() {
		e.appraise(hot)
	}
	root := hot.root
	if root.samples += weight; root.samples < root.due || !e.mayPromote() {
		return
	}
	if root.promotions++; e.isFull() {
		e.forget()
		return
	}
	e.promote(root, hot, next)
}
