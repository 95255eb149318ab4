package jit

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// A loop that copies, fills, compares or searches memory an element at a time gets a version (versions.go) that
// takes eight bytes at once. A comparison or a search thereby also loses the branch that is hardest to predict.

// A chunk has so many bytes. Two turns at once do not pay for their guards.
const chunk, widestElement = 8, 2

// A version pays from so many turns for each entry to the loop, as multiples of thresholds.rounds. It takes fewer
// if the loop mostly ends by what it loads, which the host cannot predict. These were tuned on the workloads.
const leastToWiden, leastToSearch = 4, 0.75

// widening makes such a version.
type widening struct {
	strides
	// element is the size of each access, step how far they move, and turns how many fill a chunk.
	element, step, turns int64
	guards               []test
	counts               []count
}

// widen returns a version for a loop that runs so many turns, if it is of that kind.
func (c *compiler) widen(t *turn, turns float32) (v version, ok bool) {
	var loads, stores []specialise.Op
	for _, op := range t.ops {
		switch {
		case op.Code == specialise.Load && !op.Float:
			loads = append(loads, op)
		case op.Code == specialise.Store && !op.Float:
			stores = append(stores, op)
		case !isSpeculable(op):
			return v, false
		}
	}
	var w widening
	if w.strides, ok = c.stridesOf(t); !ok || !w.moveTogether(slices.Concat(loads, stores)) || int64(t.length)*w.turns > longestMerged {
		return v, false
	}
	var others []test
	for _, x := range t.tests {
		if t.lasts(x.a) && t.lasts(x.b) {
			w.guards = append(w.guards, x)
		} else if count, ok := w.asCount(x); !ok {
			others = append(others, x)
		} else if w.counts = append(w.counts, count); count.isOrdered {
			w.guards = append(w.guards, count.test)
		}
	}
	whole := c.unit.NewConstant(w.turns)
	switch {
	case len(stores) == 1 && len(loads) <= 1 && len(others) == 0 && turns >= leastToWiden*c.after.rounds:
		store, ok := w.store(stores[0], loads)
		if v.guards = append(w.guards, w.countsLast()...); !ok || len(v.guards) == 0 {
			return v, false
		}
		v.fast, v.leftOver = c.addWidened(&w, whole, store), min(float32(w.turns)/2/turns, 1)
	case len(stores) == 0 && c.isWorthScanning(others, turns):
		failures, ok := w.scan(others, loads)
		if !ok {
			return v, false
		}
		v.guards, v.partial, v.leftOver = w.guards, c.addWidened(&w, w.turnsBefore(failures)), min(1/turns+1/float32(w.turns+1), 1)
		// If whole chunks are usual they take a branch of their own, so that the next one's address need not wait for their bytes.
		if turns > float32(w.turns) {
			v.finer = append(w.countsLast(), test{ir.EQ, 8, failures, c.unit.NewConstant(0), turns / (turns + float32(w.turns))})
			v.fast, v.leftOver = c.addWidened(&w, whole), 1/turns
		}
	default:
		return v, false
	}
	return v, true
}

func (c *compiler) isWorthScanning(tests []test, turns float32) bool {
	var ends float32 // the share of entries to the loop that end by one of them
	for _, x := range tests {
		ends += (1 - x.odds) * turns
	}
	return len(tests) > 0 && (turns >= leastToWiden*c.after.rounds || ends > 0.5 && turns >= leastToSearch*c.after.rounds)
}

// addWidened adds a block that has some effects and takes so many turns, a constant or a value.
func (c *compiler) addWidened(w *widening, turns specialise.Var, effects ...specialise.Var) int32 {
	amounts, steps := w.advance(turns)
	retired, b := w.times(turns, int64(w.length)), c.copyBlock(w.legs[0].block)
	count, isConstant := c.unit.Constant(retired)
	if !isConstant {
		effects = append(effects, w.add(specialise.Op{Code: specialise.Retire, Size: 8, Args: [4]specialise.Var{retired}}))
	}
	c.rewrite(b, append(w.excerpt(append(amounts, effects...)...), steps...))
	if c.unit.Blocks[b].Retires = int32(count); !isConstant {
		c.nodes[b].sometimes = int32(w.turns) * w.length
	}
	return b
}

// countsLast returns the tests that the counts do for a whole chunk.
func (w *widening) countsLast() (guards []test) {
	for _, c := range w.counts {
		odds := max(1-(1-c.test.odds)*float32(w.turns), 0.5)
		guards = append(guards, test{ir.UGT, c.size, c.distance, w.unit.NewConstant((w.turns - 1) * c.step), odds})
	}
	return guards
}

// moveTogether reports whether some accesses are of one size, and each goes on to the next element in one direction.
func (w *widening) moveTogether(accesses []specialise.Op) bool {
	if len(accesses) == 0 || accesses[0].From > widestElement {
		return false
	}
	first, _ := w.of(accesses[0].Args[0])
	w.element, w.step = int64(accesses[0].From), first.step
	w.turns = chunk / w.element
	return max(w.step, -w.step) == w.element && !slices.ContainsFunc(accesses, func(op specialise.Op) bool {
		x, ok := w.of(op.Args[0])
		return !ok || x != stride{step: w.step} || int64(op.From) != w.element || max(op.Imm, -op.Imm) > specialise.MaxOffset-chunk
	})
}

// wide returns the access of a chunk's worth of turns.
func (w *widening) wide(op specialise.Op) specialise.Op {
	if w.step < 0 {
		op.Imm -= int32(chunk - w.element)
	}
	op.Size, op.From, op.Signed, op.Narrow = chunk, chunk, false, false
	return op
}

func (w *widening) addressOf(access specialise.Op, offset int64) specialise.Var {
	return w.compute(specialise.Add, w.size, access.Args[0], w.unit.NewConstant(int64(access.Imm)+offset))
}

// repeated returns a chunk with k in each element.
func (w *widening) repeated(k uint64) specialise.Var {
	mask := ir.LowMask(8 * int(w.element))
	return w.unit.NewConstant(int64(^uint64(0) / mask * (k & mask)))
}

// spread returns a chunk with a value in each element.
func (w *widening) spread(v specialise.Var) specialise.Var {
	if k, ok := w.unit.Constant(v); ok {
		return w.repeated(uint64(k))
	}
	return w.compute(specialise.Mul, 8, w.extended(v, 8, uint8(w.element), false), w.repeated(1))
}

func (w *widening) extended(v specialise.Var, size, from uint8, signed bool) specialise.Var {
	return w.add(specialise.Op{Code: specialise.Extend, Size: size, From: from, Signed: signed, Dst: specialise.FirstLocal, Args: [4]specialise.Var{v}})
}

// store returns the store of a chunk, for a loop that copies or fills.
func (w *widening) store(store specialise.Op, loads []specialise.Op) (effect specialise.Var, ok bool) {
	value, wide := store.Args[2], w.wide(store)
	switch {
	case len(loads) == 1 && value == loads[0].Dst:
		// No turn may load what one of the same chunk has stored.
		ahead, behind := w.addressOf(store, 0), w.addressOf(loads[0], 0)
		if w.step < 0 {
			ahead, behind = behind, ahead
		}
		w.guards = append(w.guards, test{ir.UGE, w.size, w.compute(specialise.Sub, w.size, ahead, behind), w.unit.NewConstant(chunk), almostAlways})
		wide.Args[2] = w.add(w.wide(loads[0]))
	case len(loads) == 0 && w.lasts(value):
		wide.Args[2] = w.spread(value)
	default:
		return specialise.None, false
	}
	return w.add(wide), true
}

// scan returns a chunk whose lowest set bit is in the first element that fails one of some tests of what is loaded.
func (w *widening) scan(tests []test, loads []specialise.Op) (failures specialise.Var, ok bool) {
	if w.step < 0 {
		return failures, false
	}
	// A chunk may reach past the loop's last element. Within one page, that cannot make it fault.
	chunks, unused := map[specialise.Var]specialise.Var{}, map[specialise.Var]bool{}
	for _, load := range loads {
		if load.Narrow || load.Signed && load.Size != w.size {
			return failures, false
		}
		inPage := w.compute(specialise.And, 4, w.addressOf(load, chunk-1), w.unit.NewConstant(mem.PageSize-1))
		w.guards = append(w.guards, test{ir.UGE, 4, inPage, w.unit.NewConstant(chunk - 1), almostAlways})
		chunks[load.Dst], unused[load.Dst] = w.add(w.wide(load)), true
	}
	// Taking no turn must leave a register as it is, and stepping a word extends it.
	for r := range specialise.FirstFloat {
		if w.steps[r].word {
			w.guards = append(w.guards, test{ir.EQ, 8, w.extended(r, 8, 4, true), r, almostAlways})
		}
	}
	for _, x := range tests {
		if chunks[x.a] == specialise.None {
			x.a, x.b = x.b, x.a
		}
		failing, ok := w.failures(x, chunks)
		if !ok {
			return failures, false
		}
		delete(unused, x.a)
		if delete(unused, x.b); failures != specialise.None {
			failing = w.compute(specialise.Or, 8, failures, failing)
		}
		failures = failing
	}
	return failures, len(unused) == 0
}

// turnsBefore returns how many pass before the first of some failures, and before any count ends.
func (w *widening) turnsBefore(failures specialise.Var) specialise.Var {
	lowest := w.compute(specialise.Ctz, 8, failures, specialise.None)
	taken := w.compute(specialise.Shr, 8, lowest, w.unit.NewConstant(int64(bits.TrailingZeros64(uint64(8*w.element)))))
	for _, c := range w.counts {
		left := c.distance
		if c.step > 1 {
			left = w.compute(specialise.Shr, 8, left, w.unit.NewConstant(int64(bits.Len64(uint64(c.step-1)))))
		}
		taken = w.add(specialise.Op{Code: specialise.Select, Size: 8, From: 8, Pred: ir.ULT, Dst: specialise.FirstLocal, Args: [4]specialise.Var{left, taken, left, taken}})
	}
	return taken
}

// failures is scan for one test.
func (w *widening) failures(x test, chunks map[specialise.Var]specialise.Var) (failing specialise.Var, ok bool) {
	load, other := w.definition(x.a), chunks[x.b]
	if chunks[x.a] == specialise.None || x.pred != ir.EQ && x.pred != ir.NE {
		return failing, false
	}
	switch k, isConstant := w.unit.Constant(x.b); {
	case other != specialise.None && w.definition(x.b).Signed == load.Signed:
	case isConstant && k == 0:
	case !isConstant && w.lasts(x.b):
		// Only a value that an element could be loaded as can be compared with the element itself.
		w.guards = append(w.guards, test{ir.EQ, w.size, w.extended(x.b, w.size, load.From, load.Signed), x.b, almostAlways})
		other = w.spread(x.b)
	default:
		return failing, false
	}
	differences := chunks[x.a]
	if other != specialise.None {
		differences = w.compute(specialise.Xor, 8, differences, other)
	}
	if x.pred == ir.EQ {
		return differences, true
	}
	// Taking one from each element sets the top bit of the first that is zero, and of no earlier one that lacked it.
	borrows := w.compute(specialise.Sub, 8, differences, w.repeated(1))
	fresh := w.compute(specialise.And, 8, borrows, w.compute(specialise.Xor, 8, differences, w.unit.NewConstant(-1)))
	return w.compute(specialise.And, 8, fresh, w.repeated(1<<(8*w.element-1))), true
}
