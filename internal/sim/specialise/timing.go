package specialise

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/timing"
)

// With a Timer, a block is lifted for the state of the pipeline in its Key. Each Instr records its
// stalls on the likeliest path. This file adds the operations that count what differs from that:
// on the other ways out of a branch, and for operands. caches.go does so for memory.

// pace is what the guest block so far means for the time.
type pace struct {
	pipeline timing.State
	// elapsed sums the cycles that its instructions always take, and worst those that they may.
	elapsed, worst int64
	// line is one more than that of the fetch cache that was last touched, or 0.
	line uint64
}

// Tagged returns what the target of an indirect jump is looked up by. The low bits spread the
// versions of one address over a hash table.
func Tagged(pc uint64, state timing.State) uint64 {
	const spread, lowBits = 0x2c6, 1<<18 - 2
	return pc ^ uint64(state)<<tagShift ^ uint64(state)*spread&lowBits
}

// tagShift lies above every address that can be mapped.
const tagShift = 40

// Untag undoes Tagged.
func (l *Lifter) Untag(tagged uint64) Key {
	if l.Timer == nil {
		return Key{PC: tagged}
	}
	state := timing.State(tagged >> tagShift)
	return Key{PC: Tagged(tagged, state), Pipeline: state}
}

func (l *Lifter) hostAddress(address uint64) Var { return l.u.NewConstant(int64(address)) }

// addTime moves a running clock on.
func (l *Lifter) addTime(cycles value) {
	if l.hart.Clock == hart.Running && !cycles.is(0) {
		l.add(Op{Code: Increment, From: 8, Imm: 8 * int32(hart.Cycles), Args: [4]Var{2: l.operand(cycles, 8)}})
	}
}

// lose charges the instruction at hand with some stalls, so many times.
func (l *Lifter) lose(each core.Stalls, times value) {
	if each == (core.Stalls{}) || times.is(0) {
		return
	}
	meter := l.Timer.Meter(timing.Site{PC: l.in.PC, Fetched: l.in.Fetched}, each)
	l.add(Op{Code: Increment, From: 8, Args: [4]Var{l.hostAddress(mem.AddressOf(&meter.Count)), 2: l.operand(times, 8)}})
	if l.hart.Clock == hart.Running {
		l.addTime(l.binary(Mul, times, constant(each.Total()), 64))
	}
}

// loseIf charges cycles of one cause if a test gives 1.
func (l *Lifter) loseIf(test value, cause core.Cause, cycles int) {
	var each core.Stalls
	each[cause] = int64(cycles)
	l.lose(each, test)
	l.worst += int64(cycles)
}

// timeData charges what depends on data. It is called once nothing can leave, and before registers change.
func (l *Lifter) timeData() {
	l.step = l.Timer.Step(&l.in, l.pipeline, core.Outcome{})
	l.timeFetch()
	if l.vec != nil {
		return
	}
	l.timeAccesses()
	if t := l.Timer.Timing(l.in.Fetched); t.Varies != nil {
		var each core.Stalls
		each[t.Cause()] = 1
		l.lose(each, l.varying(t))
		l.unbounded = true
	}
}

// varying computes the cycles that depend on the operands.
func (l *Lifter) varying(t *core.Timing) value {
	f := l.formulas[t]
	if f.plan == nil {
		f = lowerFormula(t, l.xlen)
		l.formulas[t] = f
	}
	if !l.enter(f.plan) {
		return constant(0)
	}
	for v := range l.f.Values(ir.Entry) {
		if l.f.Op(v) != ir.OpRet {
			l.values[v] = l.operation(v)
		}
	}
	return l.value(f.result)
}

// formula is Timing.Varies, as a behaviour that reads the instruction's operands.
type formula struct {
	*plan
	result ir.Value
}

func lowerFormula(t *core.Timing, xlen int) formula {
	f := ir.NewFunc(nil, 0)
	behaviour, b := &isa.Behaviour{Func: f}, &ir.Builder{F: f, Block: ir.Entry}
	variables := []ir.Value{f.Const(ir.I64, 0), f.Const(ir.I64, 0)}
	for n, operand := range t.Sources {
		if operand >= 0 {
			register := b.Emit(ir.Inst{Op: ir.OpGet, Type: ir.Int(xlen), Aux: int64(len(behaviour.Ports))})
			variables[n] = b.Resize(ir.I64, register, true)
			behaviour.Ports = append(behaviour.Ports, isa.Port{Kind: isa.XPort, Type: ir.Int(xlen), Operand: operand, Read: true})
		}
	}
	result := t.Varies.Lower(b, variables)
	b.Emit(ir.Inst{Op: ir.OpRet})
	return formula{newPlan(behaviour, f), result}
}

// advance takes the step of the instruction that has just been lifted.
func (l *Lifter) advance(step timing.Step) {
	l.u.Instrs[len(l.u.Instrs)-1].Stalls = step.Stalls
	l.pipeline, l.step = step.After, step
	l.elapsed += step.Cycles
	l.worst += step.Cycles
}

func (l *Lifter) isConditional() bool { return l.in.Base.Class() == isa.BranchClass }

// canTimeJump reports whether each way of a conditional branch is an edge of its own.
func (l *Lifter) canTimeJump() bool {
	return !l.isConditional() || !l.links && (l.jump.known || l.twoWays() != nil)
}

func (l *Lifter) isBackward() bool {
	site := l.Timer.SiteOf(&l.in)
	return site.Distance() < 0
}

// timeJump takes the step of a jump, or the likeliest step of a conditional branch.
func (l *Lifter) timeJump(end *Block) {
	outcome := core.Outcome{Taken: true}
	if l.isConditional() {
		outcome.Taken = l.isLikelyTaken(end)
		outcome.Predicted = l.Timer.Prediction.Guess(l.isBackward())
		if l.learns() {
			outcome.Predicted = outcome.Taken
		}
	}
	l.advance(l.Timer.Step(&l.in, l.pipeline, outcome))
	if end.Succs[0].Pipeline = l.pipeline; end.End.IsIndirect() {
		end.A = l.binary(Xor, l.jump, constant(int64(Tagged(0, l.pipeline))), 64).v
	}
}

func (l *Lifter) isLikelyTaken(end *Block) bool {
	exits := end.Exits()
	at := slices.IndexFunc(exits, func(t Target) bool { return timing.Taken(&l.in, t.PC) })
	if at < 0 || len(exits) == 1 {
		return at >= 0
	}
	backward := exits[at].PC <= l.in.PC
	if l.Entries == nil {
		return backward
	}
	// The target of a forward branch often has other ways in, so its count alone proves little.
	fallen, head := l.Entries(l.next()), l.Entries(l.u.Guests[len(l.u.Guests)-1].PC)
	return l.Entries(exits[at].PC) > fallen && (backward || head > 2*fallen)
}

// learns reports whether the predictor keeps anything about the branch at hand.
func (l *Lifter) learns() bool {
	p := l.Timer.Prediction
	return p.Dynamic() && (p.Kind != core.LastLoop || l.isBackward())
}

// timeWays leads each way out of a closed block, which ends in a conditional branch, through what it must count.
func (l *Lifter) timeWays(block int32) {
	before := l.u.Instrs[len(l.u.Instrs)-1].Pipeline
	for n, to := range l.u.Blocks[block].Exits() {
		taken := timing.Taken(&l.in, to.PC)
		if l.learns() {
			to = l.predictedWay(to, before, taken)
		} else {
			to = l.way(to, before, core.Outcome{Taken: taken, Predicted: l.Timer.Prediction.Guess(l.isBackward())})
		}
		l.u.Blocks[block].Succs[n] = to
	}
	l.open = block
}

// startEdge opens a block on the way to a target, and returns the target that leads to it.
func (l *Lifter) startEdge(to Target) Target {
	to.Block = l.newBlock()
	l.start(to.Block)
	return to
}

func (l *Lifter) closeEdge(end Block) {
	end.OnEdge = true
	l.tidy(&end)
	l.close(end)
}

// way returns the target for an outcome. Unless that costs what the likeliest does, it has a block that makes up the difference.
func (l *Lifter) way(to Target, before timing.State, outcome core.Outcome) Target {
	step := l.Timer.Step(&l.in, before, outcome)
	if to.Pipeline = step.After; step.Stalls == l.step.Stalls {
		return to
	}
	difference, edge := *step.Stalls, l.startEdge(to)
	difference.Add(l.step.Stalls, -1)
	l.lose(difference, constant(1))
	to.Odds = Certain
	l.closeEdge(Block{End: Goto, Succs: [2]Target{to}})
	return edge
}

// predictedWay returns a target that asks and teaches the predictor, and goes on by its guess.
func (l *Lifter) predictedWay(to Target, before timing.State, taken bool) Target {
	const usually = Certain * 7 / 8
	edge := l.startEdge(to)
	predicted := l.predict(taken, l.Timer.Unseen(before))
	guesses, odds := []bool{true, false}, map[bool]uint8{taken: usually, !taken: Certain - usually}
	if predicted.known {
		guesses, odds = []bool{predicted.k != 0}, map[bool]uint8{predicted.k != 0: Certain}
		l.closeEdge(Block{End: Goto})
	} else {
		c := l.condition(predicted)
		l.closeEdge(Block{End: Branch, Pred: c.pred, Size: c.size, A: c.a, B: c.b})
	}
	for n, guess := range guesses {
		to.Odds = odds[guess]
		way := l.way(to, before, core.Outcome{Taken: taken, Predicted: guess})
		l.u.Blocks[edge.Block].Succs[n] = way
	}
	return edge
}

// predict does what core.Predictor.Resolve does, for a branch that it learns from.
func (l *Lifter) predict(taken, unseen bool) (predicted value) {
	p, seen := l.Timer.Clock.Predictor, truth(!unseen)
	if p.Kind == core.LastLoop {
		loop, this := cell{address: mem.AddressOf(&p.Loop), size: 8}, constant(int64(l.in.PC+1))
		last := l.peek(loop)
		predicted = l.binary(And, l.compare(ir.EQ, last, this, 64), seen, 1)
		if !taken {
			this = l.choose(predicted, constant(0), last, 64)
		}
		l.poke(loop, this)
		return predicted
	}
	const weaklyTaken, stronglyTaken = 2, 3
	outcomes := cell{address: mem.AddressOf(&p.Outcomes), size: 8}
	history := l.peek(outcomes)
	index := l.binary(And, l.binary(Xor, history, constant(int64(l.in.PC>>1)), 64), constant(int64(p.Entries-1)), 64)
	entry := cell{mem.AddressOf(&p.Table[0]), &index, 1}
	counter := l.peek(entry)
	if taken {
		l.poke(entry, l.binary(Add, counter, l.compare(ir.NE, counter, constant(stronglyTaken), 32), 32))
	} else {
		l.poke(entry, l.binary(Sub, counter, l.compare(ir.NE, counter, constant(0), 32), 32))
	}
	history = l.binary(Or, l.shift(Shl, false, history, constant(1), 64), truth(taken), 64)
	l.poke(outcomes, l.binary(And, history, constant(1<<p.History-1), 64))
	return l.binary(And, l.compare(ir.UGE, counter, constant(weaklyTaken), 32), seen, 1)
}
