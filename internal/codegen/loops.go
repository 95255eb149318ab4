package codegen

import (
	"slices"
	"sync"

	"rivet/internal/codegen/idiom"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/legal"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/isa/looping"
)

// loopPasses holds the memory of the passes over loops, and what they know of the machine.
type loopPasses struct {
	*loopMeans
	machine   opt.Machine
	lanes     opt.Lanes
	unroller  opt.Unroller
	countdown opt.Countdown
	// repeated has the headers of the loops that became hardware loops.
	repeated []ir.Block
	cycles   [isa.NumClasses]int // of each class, once asked for
}

// loopMeans is what a set's custom instructions offer to loops.
type loopMeans struct {
	// hasLanes says that some instruction might be uncovered. The standard ones that work on lanes are vector ones.
	hasLanes  bool
	repeating func() *looping.Means
}

func findLoopMeans(set *isa.Set, expand bool) *loopMeans {
	custom := !expand && slices.ContainsFunc(set.Instrs, func(in *isa.Instr) bool { return in.Ext.Custom() && in.Searched() && !in.IsVector() })
	return &loopMeans{custom, sync.OnceValue(func() *looping.Means {
		if !custom {
			return &looping.Means{}
		}
		return looping.Find(set)
	})}
}

const (
	// immediateReach is a little short of what 12 bits reach, which leaves room for the members of a structure.
	immediateReach = 2000
	// reservedRegisters are zero, sp, gp and tp.
	reservedRegisters = 4
)

// loopMachine describes the target to package opt, which knows nothing of it.
func (w *worker) loopMachine() *opt.Machine {
	l, set := &w.loops, w.target.Patterns().Set
	if l.machine.Cost != nil {
		return &l.machine
	}
	control := w.target.Core().Control
	l.machine = opt.Machine{
		RegisterBits: set.XLEN, Registers: set.NumX() - reservedRegisters, Reach: immediateReach,
		Misaligned: w.target.Legal().Misaligned, Cost: w.estimate, MayBranch: w.mayBranch, Steps: w.matcher.Steps,
		TakenBranch: control.Backward.Taken, UntakenBranch: control.Forward.NotTaken,
	}
	load := w.target.Core().ClassTiming(isa.LoadClass)
	l.machine.LoadWait = load.Latency - load.Cycles
	means := l.repeating()
	l.machine.Repeating = opt.Repeating{
		Levels: len(means.Levels), CountBits: means.CountBits, Decrements: means.Branch != nil,
		OnlyConstants: means.OnlyConstants(), LeastBody: means.Rules.Least,
		Branches: !slices.Contains(means.Rules.NoClasses, isa.BranchClass),
	}
	l.countdown.Refused = func(v ir.Value, why string) { w.refuseLoop(int32(w.f.Inst(v).Line), why) }
	l.lanes.Match, l.lanes.MayUncover = w.matchTrial, w.mayUncover
	return &l.machine
}

func (w *worker) mayUncover(code ir.Ops, isLoop bool) bool {
	return w.matcher.MayUncover(code, isLoop) || isLoop && w.ownFiles.TakesLanes()
}

func (w *worker) widenCounters() {
	if !w.forSize { // the count takes more bytes than it saves
		opt.WidenCounters(&w.f)
	}
}

func (w *worker) packLanes() {
	if machine := w.loopMachine(); w.loops.hasLanes && !w.forSize {
		w.loops.lanes.Unrolls = w.unrollingBudget() > 0
		w.loops.lanes.Run(&w.f, machine)
		if w.target.Vectors() == nil {
			w.loops.lanes.PackVectors(&w.f, machine)
		}
	}
}

// matchTrial takes a piece of code through the passes that find instructions.
func (w *worker) matchTrial(f *ir.Func) {
	// The tracker of -g follows the function itself, and the trial's values are not its own.
	divided := w.legaliser.Divided
	w.legaliser.Divided = nil
	defer func() { w.legaliser.Divided = divided }()
	w.ownFiles.AccumulateOnTrial(f)
	w.matcher.Select(f, idiom.Early)
	// What cannot be made legal is reported when the function itself gets there.
	if w.legaliser.Run(f) == nil {
		w.matcher.Select(f, idiom.Late)
	}
}

// mayRepeat reports whether the function's loops may be left to the machine. The set-up costs bytes. An interrupt
// handler has by then saved what it changes.
func (w *worker) mayRepeat() bool {
	means := w.loops.repeating()
	return (means.Branch != nil || len(means.Levels) > 0) && !w.forSize && w.global.Interrupt == ""
}

func (w *worker) countDown() {
	if w.mayRepeat() {
		w.loops.countdown.Run(&w.f, w.loopMachine())
	}
}

func (w *worker) repeatLoops() {
	if w.mayRepeat() {
		w.loops.repeated = w.backend.RepeatLoops(w.loops.repeating(), w.refuseLoop)
	}
}

func (l *loopPasses) forget() {
	l.countdown.Meant, l.countdown.Failed, l.repeated = l.countdown.Meant[:0], nil, nil
}

// hasFailedLoops notes the loops that were shaped for the hardware and stayed ordinary ones. That shows only in the final
// code. Such a loop would be left with a counter that it has no use for, so the passes must be run once more.
func (w *worker) hasFailedLoops() bool {
	l := &w.loops
	if w.options.Observe != nil || slices.Contains(w.options.Skip, "loops") {
		return false
	}
	for _, header := range l.countdown.Meant {
		if !slices.Contains(l.repeated, header) {
			l.countdown.Failed = append(l.countdown.Failed, header)
		}
	}
	return l.countdown.Failed != nil
}

// refuseLoop tells `rivet why` why the loop that holds a line is no hardware loop.
func (w *worker) refuseLoop(line int32, why string) {
	for _, level := range w.loops.repeating().Levels {
		for _, step := range level.Steps() {
			w.options.Report.StoppedLoop(&w.f, line, step.Instr, why)
		}
	}
}

func (w *worker) unroll() {
	if budget := w.unrollingBudget(); budget > 0 {
		w.loops.unroller.Run(&w.f, w.loopMachine(), budget)
	}
}

func (w *worker) unrollingBudget() int {
	switch {
	case w.forSize || w.global.Attrs&ir.FuncCold != 0:
		return 0
	case w.options.Speed:
		return unrollBudget
	case w.target.Core().Name != core.DefaultName: // at -O2 code grows only for a core that was asked for, as with clang's -mtune
		return modestBudget
	}
	return 0
}

// unrollBudget is the most instructions in an unrolled loop.
// At -O2, modestBudget gives about three quarters of that gain on llvm-test-suite.
const unrollBudget, modestBudget = 100, 24

// estimate says about how many instructions and cycles a value takes, before any are chosen.
func (w *worker) estimate(f *ir.Func, v ir.Value) (size, cycles int) {
	in, model, machine := f.Inst(v), w.target.Core(), w.target.Legal()
	class, t := isa.ALUClass, in.Type
	if in.NumArgs() > 0 && in.Op != ir.OpLoad && f.Type(f.Arg(v, in.NumArgs()-1)).Bits() > t.Bits() {
		t = f.Type(f.Arg(v, in.NumArgs()-1))
	}
	size = max((t.Bits()+machine.RegisterBits-1)/machine.RegisterBits, 1)
	if t.IsFloat() && machine.HasRegisters(t) {
		size = 1
	}
	switch op := in.Op; {
	case isFree(f, v):
		return 0, 0
	case op == ir.OpInstr:
		return 1, model.Cost(model.Set.Instrs[in.Aux])
	case op == ir.OpCall, op.UsesFloats() && !machine.HasRegisters(floatAmong(in.Type, f.Type(f.Arg(v, 0)))):
		return 4, opt.CallCycles
	case op == ir.OpSelect, op == ir.OpSExt, op.IsExtremum(), op == ir.OpAbs:
		size *= 2
	case op.IsSaturating(), op.CountsOrReverses():
		size *= 5
	case op == ir.OpLoad:
		class = isa.LoadClass
	case op == ir.OpStore:
		class = isa.StoreClass
	case op == ir.OpMul:
		class, size = isa.ProductClass, size*size
	case op.IsHighProduct():
		class = isa.HighProductClass
	case op.IsDivision():
		class = isa.DivisionClass
	case op == ir.OpFDiv, op == ir.OpFSqrt:
		class = isa.FloatDivisionClass
	}
	return size, size * w.classCycles(class)
}

// mayBranch is a guess. If it is wrong, a loop is unrolled more or less than would be best.
func (w *worker) mayBranch(f *ir.Func, v ir.Value) bool {
	patterns := w.target.Patterns()
	word := ir.Int(patterns.Set.XLEN)
	switch op := f.Op(v); {
	case op == ir.OpSelect:
		return !patterns.Selects(word) && !f.IsConst(f.Arg(v, 1), 0) && !f.IsConst(f.Arg(v, 2), 0)
	case op.IsExtremum():
		return !w.target.Legal().Legal(legal.Operation{Op: op, Type: word}) && !patterns.Selects(word)
	}
	return false
}

func floatAmong(result, operand ir.Type) ir.Type {
	if operand.IsFloat() {
		return operand
	}
	return result
}

func (w *worker) classCycles(class isa.Class) int {
	if w.loops.cycles[class] == 0 {
		w.loops.cycles[class] = w.target.Core().ClassTiming(class).Usual
	}
	return w.loops.cycles[class]
}

// isFree reports whether a value usually needs no instruction of its own.
func isFree(f *ir.Func, v ir.Value) bool {
	switch in := f.Inst(v); in.Op {
	case ir.OpPhi, ir.OpJump, ir.OpTrunc, ir.OpFreeze, ir.OpPtrToInt, ir.OpIntToPtr, ir.OpExtract:
		return true
	case ir.OpICmp: // its branch or select does it
		return true
	case ir.OpZExt, ir.OpSExt:
		x := f.Arg(v, 0)
		if f.Op(x) == ir.OpTrunc { // which may have cut off nothing
			return analysis.KnownOf(f, f.Arg(x, 0)).Fits(f.Type(x).Bits(), in.Op == ir.OpSExt)
		}
		return f.Op(x) == ir.OpLoad
	case ir.OpPtrAdd:
		return f.Op(f.Arg(v, 1)) == ir.OpConst
	}
	return false
}
