package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// Unroller copies the bodies of short innermost loops, so that fewer of their cycles go on looping.
//
// A loop whose count is known on entry gets a second loop before it, which does several rounds with one test and one
// step of each variable. Any other keeps a test in each copy, and gains only where a branch that is not taken is
// quicker than one that is. Its zero value is ready to use, and keeps its memory.
type Unroller struct {
	rewriter
	machine *Machine
	budget  int
}

// These were tuned on llvm-test-suite's single-source benchmarks, for cv32e40p.
const (
	mostCopies = 8
	// mostTested bounds the copies where the count is unknown or the tests stay, since many such loops are short.
	mostTested = 4
	// boundedBudget multiplies the budget for a loop that is unrolled whole with its tests. Each copy knows its counter,
	// so it is shorter than the original.
	boundedBudget = 3
	// leastGain is the part of a round's cycles that doubling the copies must save.
	leastGain = 1.0 / 40
	// leastHardwareGain is the part of its instructions that unrolling must save a hardware loop of unknown count, to
	// repay dividing the count and setting up a second loop. It was tuned on the workloads.
	leastHardwareGain = 1.0 / 4
)

// Run unrolls the loops of f. No loop grows past a budget of instructions.
func (u *Unroller) Run(f *ir.Func, machine *Machine, budget int) {
	u.machine, u.budget = machine, budget
	if u.run(f, machine.RegisterBits, u.plan) {
		u.simplifier.Run(f)
	}
}

// roundCost is what one round of a loop takes.
type roundCost struct {
	size   int
	cycles float64
	steps  int // additions to variables, which a stride of rounds needs only once
	moves  int // of one variable's value to another, and likewise
	// additions counts the steps of pointers that no access does by itself.
	additions int
	// usesCounter says that some recurrence is needed as a value, and so takes an instruction in each round.
	usesCounter bool
}

// measure leaves out the arithmetic on recurrences that strength reduction will turn into offsets.
func (u *Unroller) measure() (cost roundCost) {
	loop, f := &u.loop, u.loop.F
	var bases, stepped []analysis.Linear
	for _, b := range loop.Loops.Blocks(loop.Loop) {
		weight := 1.0
		if !u.nest.CFG.Dominates(b, loop.Latch) {
			weight = conditionalWeight
		}
		for v := range f.Values(b) {
			if loop.Of(v) != nil {
				continue
			}
			if u.isVariable(v) && u.isVariable(f.PhiValue(v, loop.Latch)) {
				cost.moves++
			}
			size, cycles := u.machine.Cost(f, v)
			for i, arg := range f.Args(v) {
				isValue := loop.Of(arg) != nil && size > 0 && (i > 0 || !f.Op(v).IsAccess())
				cost.usesCounter = cost.usesCounter || isValue
			}
			cost.size, cost.cycles = cost.size+size, cost.cycles+weight*float64(cycles)
			if f.Op(v).IsAccess() && loop.Of(f.Arg(v, 0)) != nil {
				address := loop.Of(f.Arg(v, 0))
				if bases = addBase(bases, address.Start); u.machine.Steps(f, v, address.Step.IsConstant()) {
					stepped = addBase(stepped, address.Start)
				}
			}
		}
	}
	cost.steps, cost.additions = max(len(bases), 1), len(bases)-len(stepped)
	cost.cycles += float64(cost.steps + cost.moves + u.machine.TakenBranch - u.machine.UntakenBranch)
	return cost
}

// hasChoice reports whether the loop has a value that is likely to take a branch, which a hardware loop may not hold.
func (u *Unroller) hasChoice() bool {
	for _, b := range u.loop.Loops.OwnBlocks(u.loop.Loop) {
		for v := range u.loop.F.Values(b) {
			if !u.machine.Branches && u.machine.MayBranch(u.loop.F, v) {
				return true
			}
		}
	}
	return false
}

// canFillWait reports whether a round has work that need not wait for its last load, if it has any.
func (u *Unroller) canFillWait() bool {
	f, needs, all := u.loop.F, map[ir.Value]uint64{}, uint64(0) // a bit for each load
	var work []ir.Value
	for v := range f.Values(u.loop.Header) {
		for _, arg := range f.Args(v) {
			needs[v] |= needs[arg]
		}
		switch size, _ := u.machine.Cost(f, v); {
		case f.Op(v) == ir.OpLoad:
			needs[v], all = needs[v]|(all+1), all<<1|1
		case size > 0 && u.loop.Of(v) == nil && !f.Op(v).IsTerminator():
			work = append(work, v)
		}
	}
	return all == 0 || slices.ContainsFunc(work, func(v ir.Value) bool { return needs[v] != all })
}

func (u *Unroller) isVariable(v ir.Value) bool {
	in := u.loop.F.Inst(v)
	return in.Op == ir.OpPhi && in.Block == u.loop.Header
}

// addBase adds an address to a list, unless one there is a fixed distance from it.
func addBase(bases []analysis.Linear, address analysis.Linear) []analysis.Linear {
	for i := range bases {
		if _, fixed := bases[i].Distance(&address); fixed {
			return bases
		}
	}
	return append(bases, address)
}

// copies returns how many rounds of a loop to do at a time, if each but the last then saves some cycles.
func (u *Unroller) copies(cost roundCost, saved float64, most int) int {
	copies := 1
	for ; 2*copies <= most && 2*copies*cost.size <= u.budget; copies *= 2 {
		if saved/float64(2*copies) < leastGain*cost.cycles {
			break
		}
	}
	return copies
}

func (u *Unroller) plan() func() {
	cost := u.measure()
	exit, counted := countedExit(&u.loop)
	if u.loop.F.Inst(u.loop.F.Terminator(u.loop.Latch)).Has(ir.KeepRolled) {
		return nil
	}
	if most := u.mostRounds(); !counted && most > 1 && most <= mostCopies && int(most)*cost.size <= boundedBudget*u.budget {
		return func() { u.copyAll(int(most)) }
	}
	if u.makesCalls() {
		return nil // the callee's cycles dwarf the branch, and more values would have to outlive it
	}
	if !counted {
		copies := u.copies(cost, float64(u.machine.TakenBranch-u.machine.UntakenBranch), mostTested)
		if copies == 1 {
			return nil
		}
		return func() { u.copyWithTests(copies) }
	}
	saved, trips := u.machine.TakenBranch+cost.steps, constantTrips(&u.loop, &exit)
	inHardware := u.machine.refusesLoop(&u.nest.CFG, &u.loop, &exit, 0) == "" && !u.hasChoice()
	if inHardware {
		saved = u.savedInHardware(cost)
	}
	saved += cost.moves
	stride := u.stride(cost, float64(saved), trips)
	if inHardware && trips == 0 && float64(saved) < leastHardwareGain*float64(cost.size) {
		return nil
	}
	if stride == 1 {
		return nil
	}
	return func() {
		exit, _ := countedExit(&u.loop)
		main := strideLoop{exit: exit, stride: stride, countsStrides: u.machine.Levels > 0}
		main.build(&u.rounds, &u.loop)
		for _, latch := range [...]ir.Block{u.loop.Latch, main.blocks[u.loop.Latch]} {
			u.loop.F.Inst(u.loop.F.Terminator(latch)).Flags |= ir.KeepRolled
		}
	}
}

// savedInHardware returns what a round of a hardware loop takes that a longer round would take only once. Counting and
// branching are free, which leaves the steps, the wait for a load, and the padding of a short body.
func (u *Unroller) savedInHardware(cost roundCost) int {
	size := cost.size - 1 + cost.additions // without the branch
	if cost.usesCounter {
		size++
	}
	padding := max(u.machine.LeastBody-size, 0)
	if cost.additions == 0 && !cost.usesCounter && !u.canFillWait() {
		return max(padding, u.machine.LoadWait)
	}
	return cost.additions + padding
}

// stride chooses the rounds at a time for a counted loop. Trips is 0 if the count is not a constant.
func (u *Unroller) stride(cost roundCost, saved float64, trips int64) int {
	if trips == 0 {
		return u.copies(cost, saved, mostTested)
	}
	if trips <= int64(u.budget) && int(trips)*cost.size <= u.budget {
		return int(trips)
	}
	// A divisor of the count leaves no rounds over, and so no second loop.
	copies := u.copies(cost, saved, int(min(trips, mostCopies)))
	for stride := copies; 2*stride > copies; stride-- {
		if trips%int64(stride) == 0 {
			return stride
		}
	}
	return copies
}

// mostRounds returns the constant count of a loop that may also end sooner, or 0.
func (u *Unroller) mostRounds() int64 {
	exit, ok := u.loop.Exit()
	if !ok || !exit.NoWrap {
		return 0
	}
	return constantTrips(&u.loop, &exit)
}

// copyAll replaces a loop by a copy of each round that it can have.
func (u *Unroller) copyAll(count int) {
	loop, f, r := &u.loop, u.loop.F, &u.rounds
	first := f.NewBlock()
	r.begin(loop, f.AtEnd(first), same, func(phi ir.Value) ir.Value { return f.PhiValue(phi, loop.Preheader) })
	for range count {
		r.add()
		onwards := f.NewBlock()
		r.branch(loop.Latch, onwards)
		r.b.MoveTo(onwards)
	}
	r.b.Op(ir.OpUnreachable, ir.Void)
	redirect(f, loop.Preheader, loop.Header, first)
}

// copyWithTests puts more rounds between the latch and the header.
func (u *Unroller) copyWithTests(copies int) {
	loop, f, r := &u.loop, u.loop.F, &u.rounds
	second := f.NewBlock()
	r.begin(loop, f.AtEnd(second), same, same)
	r.made = 1 // the original is the first
	for n := 1; n < copies; n++ {
		r.add()
		onwards := loop.Header
		if n < copies-1 {
			onwards = f.NewBlock()
		} else {
			for i, next := range r.next() {
				f.AddIncoming(r.phis[i], next, r.b.Block)
			}
		}
		r.branch(loop.Latch, onwards)
		r.b.MoveTo(onwards)
	}
	// That leaves the header's phis an operand from the latch, which Flow drops.
	redirect(f, loop.Latch, loop.Header, second)
}

func (u *Unroller) makesCalls() bool {
	for _, b := range u.loop.Loops.Blocks(u.loop.Loop) {
		for v := range u.loop.F.Values(b) {
			if u.loop.F.Op(v) == ir.OpCall && u.loop.F.Intrinsic(v) == "" {
				return true
			}
		}
	}
	return false
}
