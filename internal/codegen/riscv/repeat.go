package riscv

import (
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/looping"
)

// A loop that counts a register down to zero is handed to the machine only when its code is final, since only then is
// it known whether the body keeps the rules. Until then it is an ordinary loop, and so it stays if it does not.

// repeater is the state of RepeatLoops.
type repeater struct {
	*Backend
	means  *looping.Means
	depths map[mir.Block]int // for the set-up of each hardware loop, how many levels it takes
}

// countdown is a loop that ends in "addi counter, counter, -1" and "bne counter, zero, head".
type countdown struct {
	first, last       int // its blocks, as places in the layout
	counter           mir.Reg
	decrement, branch mir.Inst
	// private says that nothing else in the loop or after it reads the counter.
	private bool
}

// RepeatLoops turns loops that count down into hardware loops, or ends them by a decrement-and-branch. Refuse is
// told why a loop that was meant to be a hardware loop is not. It returns the headers of the hardware loops, as blocks of the IR.
func (w *Backend) RepeatLoops(means *looping.Means, refuse func(line int32, why string)) (repeated []ir.Block) {
	r, code := repeater{Backend: w, means: means, depths: map[mir.Block]int{}}, w.code
	// An inner loop ends before the one round it.
	for _, b := range slices.Clone(code.Layout) {
		branch := code.FirstTerminator(b)
		loop, ok := r.findCountdown(b, branch)
		if !ok {
			continue
		}
		if code.Insts[branch].Is(countedLoop) {
			why := r.makeHardwareLoop(&loop)
			if why == "" {
				repeated = append(repeated, r.originOf(code.Layout[loop.first]))
				continue
			}
			refuse(int32(code.Insts[branch].Line), why)
		}
		if means.Branch != nil {
			r.fuseDecrement(&loop)
		}
	}
	return repeated
}

// originOf returns the block of the IR that a block begins, or NoBlock.
func (r *repeater) originOf(b mir.Block) ir.Block {
	for _, origin := range r.selector.CFG.Order {
		if r.generator.blocks[origin].head == b {
			return origin
		}
	}
	return ir.NoBlock
}

// pinDecrements holds the decrement of each counted loop against its branch. A hardware loop will drop both, so
// the scheduler must fill a stall with something else.
func (w *Backend) pinDecrements() {
	r, code := repeater{Backend: w}, w.code
	for _, b := range code.Layout {
		branch := code.FirstTerminator(b)
		if branch == mir.NoInst || !code.Insts[branch].Is(countedLoop) {
			continue
		}
		counter := code.Operands(branch)[0].Reg()
		for i := code.Insts[branch].Prev; i != mir.NoInst; i = code.Insts[i].Prev {
			if r.decrements(i, counter) {
				code.Move(i, b, branch)
				code.Insts[i].Flags |= mir.SideEffects
			}
			if read, written := r.touches(i, counter); read || written {
				break
			}
		}
	}
}

// decrements reports whether an instruction is "addi counter, counter, -1".
func (r *repeater) decrements(i mir.Inst, counter mir.Reg) bool {
	read, written := r.touches(i, counter)
	return r.code.Insts[i].Op == r.ops.addi && read && written && r.code.Operands(i)[2] == mir.Imm(-1)
}

// longestLoop bounds the blocks of a loop that is looked at, which keeps the pass linear.
const longestLoop = 64

func (r *repeater) findCountdown(latch mir.Block, branch mir.Inst) (loop countdown, ok bool) {
	code := r.code
	if branch == mir.NoInst || code.Insts[branch].Op != r.named("bne") || code.Operands(branch)[1].Reg() != zero {
		return loop, false
	}
	loop = countdown{last: slices.Index(code.Layout, latch), counter: code.Operands(branch)[0].Reg(), branch: branch}
	from := max(loop.last-longestLoop, 0)
	if loop.first = from + slices.Index(code.Layout[from:loop.last+1], code.Operands(branch)[2].Block()); loop.first < from {
		return loop, false
	}
	uses := 0
	for _, b := range r.blocksOf(&loop) {
		for i := range code.In(b) {
			read, written := r.touches(i, loop.counter)
			if b == latch && r.decrements(i, loop.counter) {
				loop.decrement = i
			}
			if read || written {
				uses++
			}
		}
	}
	if loop.decrement == mir.NoInst {
		return loop, false
	}
	loop.private = uses == 2 && r.isDeadAfter(&loop)
	for i := code.Insts[loop.decrement].Next; i != branch; i = code.Insts[i].Next {
		if read, written := r.touches(i, loop.counter); read || written {
			return loop, false
		}
	}
	return loop, true
}

func (r *repeater) blocksOf(loop *countdown) []mir.Block {
	return r.code.Layout[loop.first : loop.last+1]
}

// touches reports whether an instruction reads a register, and whether it writes it.
func (r *repeater) touches(i mir.Inst, reg mir.Reg) (read, written bool) {
	for _, o := range r.code.Operands(i) {
		if o.Kind != mir.KindReg {
			continue
		}
		// An operand that is a pair names its first register.
		if o.Reg() == reg || o.Reg()+1 == reg && r.machine.Classes[o.Class].Width > 1 {
			read, written = read || o.IsUse(), written || o.IsDef()
		}
	}
	return read, written || r.code.Clobbers(i).Has(reg)
}

// farthestSearch bounds the instructions that isDeadAfter looks at.
const farthestSearch = 2000

// isDeadAfter reports whether every path from the end of a loop plainly writes its counter before reading it.
func (r *repeater) isDeadAfter(loop *countdown) bool {
	code, budget := r.code, farthestSearch
	seen := map[mir.Block]bool{}
	var isDead func(b mir.Block, from mir.Inst) bool
	enter := func(b mir.Block) bool {
		wasSeen := seen[b]
		seen[b] = true
		return wasSeen || isDead(b, code.Blocks[b].First)
	}
	isDead = func(b mir.Block, from mir.Inst) bool {
		for i := from; i != mir.NoInst; i = code.Insts[i].Next {
			d := &code.Insts[i]
			read, written := r.touches(i, loop.counter)
			targets := r.targetsOf(i)
			switch budget--; {
			case read, budget < 0, d.Op == emit.InlineAsm, d.Is(mir.Indirect) && !d.Is(leaves) && len(targets) == 0:
				return false
			case written, d.Is(leaves):
				return true
			case slices.ContainsFunc(targets, func(to mir.Block) bool { return !enter(to) }):
				return false
			}
			if d.Op == mir.Jump || d.Is(mir.Indirect) && d.Is(mir.Terminator) {
				return true
			}
		}
		next := slices.Index(code.Layout, b) + 1
		return next == len(code.Layout) || enter(code.Layout[next])
	}
	return isDead(code.Layout[loop.last], code.Insts[loop.branch].Next)
}

// targetsOf returns the blocks that a terminator names, directly or by a table.
func (r *repeater) targetsOf(i mir.Inst) (targets []mir.Block) {
	for _, o := range r.code.Operands(i) {
		switch {
		case !r.code.Insts[i].Is(mir.Terminator):
		case o.Kind == mir.KindTable:
			targets = append(targets, r.code.Tables[o.Ref]...)
		case o.Kind == mir.KindBlock:
			targets = append(targets, o.Block())
		}
	}
	return targets
}

// entries returns the operands by which code outside a loop jumps to its head. It fails if any jumps into its middle.
func (r *repeater) entries(loop *countdown) (operands []*mir.Operand, ok bool) {
	code, inside := r.code, r.blocksOf(loop)
	for n, b := range code.Layout {
		if n >= loop.first && n <= loop.last {
			if code.Blocks[b].Flags != 0 {
				return nil, false
			}
			continue
		}
		for i := code.FirstTerminator(b); i != mir.NoInst; i = code.Insts[i].Next {
			for k, o := range code.Operands(i) {
				switch {
				case o.Kind == mir.KindTable && slices.ContainsFunc(code.Tables[o.Ref], func(to mir.Block) bool { return slices.Contains(inside, to) }):
					return nil, false
				case o.Kind != mir.KindBlock:
				case o.Block() == inside[0]:
					operands = append(operands, &code.Operands(i)[k])
				case slices.Contains(inside, o.Block()):
					return nil, false
				}
			}
		}
	}
	return operands, true
}

// addEntry puts a block before a loop, through which alone it is entered.
func (r *repeater) addEntry(loop *countdown, entries []*mir.Operand) mir.Builder {
	code := r.code
	entry := r.insertBlock(loop.first, code.Blocks[code.Layout[loop.first]].Freq)
	for _, o := range entries {
		*o = mir.To(entry)
	}
	loop.first, loop.last = loop.first+1, loop.last+1
	return mir.Builder{F: code, Block: entry, Line: code.Insts[loop.branch].Line}
}

func (r *repeater) insertBlock(place int, frequency float32) mir.Block {
	b := r.code.NewBlock(frequency)
	r.code.Layout = slices.Insert(r.code.Layout[:len(r.code.Layout)-1], place, b)
	return b
}

// body is what a loop holds, but for its count.
type body struct {
	least, most int // instructions
	sinceInner  int // the least that follow the last hardware loop within it
	depth       int // the levels that those take
}

// checkBody returns why a loop's body breaks the rules, or "".
func (r *repeater) checkBody(loop *countdown) (held body, why string) {
	code, rules, inside := r.code, &r.means.Rules, r.blocksOf(loop)
	held.sinceInner = rules.Gap
	for _, b := range inside {
		held.depth = max(held.depth, r.depths[b])
		for i := range code.In(b) {
			if i == loop.branch {
				return held, ""
			}
			d, in := &code.Insts[i], r.instr(code.Insts[i].Op)
			if d.Op == mir.Jump {
				in = r.set.Instr("jal")
			}
			switch {
			case d.Op == emit.EndFixed:
				held.sinceInner = 0
				continue
			case d.Op == emit.BeginFixed, r.sizeOf(code, i) == 0, i == loop.decrement && loop.private:
				continue
			case d.Is(mir.Call | mir.Indirect | leaves), in == nil && d.Op != emit.Address && d.Op != emit.LoadImmediate && d.Op != emit.AddThreadPointer:
				return held, "it holds a call or assembly"
			case in != nil && in.Length%rules.Align != 0:
				return held, "it holds " + in.Mnemonic + ", which would leave its end out of line"
			case in != nil && rules.Excludes(in) != "" && d.Is(mir.Terminator) && held.depth == 0: // the IR had no branch
				return held, "it holds a choice, which takes a branch"
			case in != nil && rules.Excludes(in) != "":
				return held, "it holds " + rules.Excludes(in)
			case in != nil && r.depths[b] == 0 && slices.ContainsFunc(in.Summary().StatesWritten, r.means.Uses):
				return held, "it holds " + in.Mnemonic
			}
			if target := r.arranger.targetOf(i); d.Is(mir.Terminator) && (target == nil || !slices.Contains(inside[1:], target.Block())) {
				return held, "it has several exits"
			}
			held.least, held.most, held.sinceInner = held.least+1, held.most+longestPseudo, held.sinceInner+1
			if in != nil && !d.Is(mir.Terminator) {
				held.most -= longestPseudo - (in.Length+wordBytes-1)/wordBytes
			}
		}
	}
	return held, ""
}

const (
	wordBytes = 4
	// longestPseudo is the most instructions that a constant, an address or a far branch becomes.
	longestPseudo = 8
)

// makeHardwareLoop returns "" if it has, and otherwise why not.
func (r *repeater) makeHardwareLoop(loop *countdown) string {
	code, rules := r.code, &r.means.Rules
	held, why := r.checkBody(loop)
	entries, entered := r.entries(loop)
	switch {
	case why != "":
		return why
	case !entered:
		return "it is entered in the middle"
	case held.depth >= len(r.means.Levels):
		return "the loops within it take all the levels"
	case !loop.private && r.writesCounterTwice(loop):
		return "registers ran short"
	}
	// A jump to the very end would not go round, so the last block needs an instruction.
	padding := max(rules.Least-held.least, rules.Gap-held.sinceInner, 0)
	if latch := code.Layout[loop.last]; loop.private && code.Blocks[latch].First == loop.decrement && code.Insts[loop.decrement].Next == loop.branch {
		padding = max(padding, 1)
	}
	level, count := &r.means.Levels[held.depth], mir.Use(loop.counter)
	setUp, load := level.SetUp, r.constantCount(loop, entries)
	if load != mir.NoInst && level.Constant != nil {
		operands := code.Operands(load)
		constant := mir.Imm(operands[len(operands)-1].Imm + level.Bias)
		if setUp == nil || firstUnfit(level.Constant, held.most+padding, constant) == nil {
			setUp, count = level.Constant, constant
		}
	}
	if setUp == nil {
		return "its count is not a constant"
	}
	if unfit := firstUnfit(setUp, 0, count); unfit != nil && count.Kind != mir.KindReg {
		return unfit.Mnemonic + " cannot take its count"
	}
	if unfit := firstUnfit(setUp, held.most+padding, count); unfit != nil {
		return "it is too long for " + unfit.Mnemonic
	}

	if count.Kind != mir.KindReg && loop.private {
		code.Remove(load)
	}
	for range padding {
		code.Before(loop.branch).Emit(r.ops.addi, mir.Def(zero), mir.Use(zero), mir.Imm(0))
	}
	if loop.private {
		code.Remove(loop.decrement)
	}
	for _, b := range r.blocksOf(loop) {
		code.Blocks[b].Align = 0
		for i := range code.In(b) {
			if op := code.Insts[i].Op; op == emit.BeginFixed || op == emit.EndFixed {
				code.Remove(i) // those of an inner loop
			}
		}
	}
	end := r.insertBlock(loop.last+1, code.Blocks[code.Layout[loop.last]].Freq)
	code.AtEnd(end).Emit(emit.EndFixed)
	for code.Insts[loop.branch].Next != mir.NoInst {
		code.Move(code.Insts[loop.branch].Next, end, mir.NoInst)
	}
	b := r.addEntry(loop, entries)
	code.Remove(loop.branch)
	shortest := rules.Align // of its instructions, in bytes
	if rules.NoCompressed {
		shortest = wordBytes
	}
	b.Emit(emit.BeginFixed, mir.Imm(int64(rules.Align)), mir.Imm(int64(shortest)))
	for _, step := range setUp {
		b.EmitWith(opcode(step.Instr), mir.SideEffects, stepOperands(step, count, code.Layout[loop.first], end)...)
	}
	r.depths[b.Block] = held.depth + 1
	return ""
}

func (r *repeater) writesCounterTwice(loop *countdown) bool {
	for _, b := range r.blocksOf(loop) {
		for i := range r.code.In(b) {
			if _, written := r.touches(i, loop.counter); written && i != loop.decrement {
				return true
			}
		}
	}
	return false
}

// constantCount returns the instruction that sets a loop's counter to a constant for the loop alone, or NoInst. It
// looks in the block that runs on into the loop, if that is the only way in.
func (r *repeater) constantCount(loop *countdown, entries []*mir.Operand) mir.Inst {
	code, place := r.code, loop.first-1
	if len(entries) > 0 || place < 0 {
		return mir.NoInst
	}
	for i := code.Blocks[code.Layout[place]].Last; i != mir.NoInst; i = code.Insts[i].Prev {
		in := &code.Insts[i]
		switch read, written := r.touches(i, loop.counter); {
		case read, in.Is(mir.Terminator | mir.Call), in.Op == emit.InlineAsm:
			return mir.NoInst
		case !written:
		case in.Op == emit.LoadImmediate, in.Op == r.ops.addi && code.Operands(i)[1].Reg() == zero && code.Operands(i)[2].Kind == mir.KindImm:
			return i
		default:
			return mir.NoInst
		}
	}
	return mir.NoInst
}

// firstUnfit returns the instruction of a set-up that cannot take a count, or reach past so many instructions; or nil.
func firstUnfit(setUp []looping.Step, instructions int, count mir.Operand) *isa.Instr {
	for n, step := range setUp {
		values := step.Values
		for i, o := range step.Instr.Operands {
			switch {
			case i == step.Count && count.Kind == mir.KindReg:
				values[i] = int64(count.Reg())
			case i == step.Count:
				values[i] = count.Imm
			case o.Kind == isa.PCRel:
				values[i] = int64(wordBytes * (instructions + 2*(len(setUp)-n)))
			}
		}
		if !step.Instr.Allows(&values) {
			return step.Instr
		}
	}
	return nil
}

func stepOperands(step looping.Step, count mir.Operand, start, end mir.Block) (operands []mir.Operand) {
	for i := range step.Instr.Operands {
		operand := mir.Imm(step.Values[i])
		switch i {
		case step.Count:
			operand = count
		case step.Start:
			operand = mir.To(start)
		case step.End:
			operand = mir.To(end)
		}
		operands = append(operands, operand)
	}
	return operands
}

// fuseDecrement ends a loop by one instruction in place of two.
func (r *repeater) fuseDecrement(loop *countdown) {
	code, br := r.code, r.means.Branch
	head := code.Layout[loop.first]
	size, bounded := r.mostBytes(r.blocksOf(loop))
	if !bounded {
		return
	}
	var values isa.Values
	if values[br.Counter], values[br.Label] = int64(loop.counter), -int64(size); !br.Instr.Allows(&values) {
		return
	}
	if br.Last == 0 { // it tests before it decrements, so it must start one lower
		entries, entered := r.entries(loop)
		if !entered || !loop.private {
			return
		}
		r.addEntry(loop, entries).Emit(r.ops.addi, mir.Def(loop.counter), mir.Use(loop.counter), mir.Imm(-1))
	}
	operands := []mir.Operand{2: mir.Use(loop.counter)}
	operands[br.Counter], operands[br.Label] = mir.Def(loop.counter), mir.To(head)
	code.Remove(loop.decrement)
	code.Insts[loop.branch].Op = opcode(br.Instr)
	code.SetOperands(loop.branch, operands...)
}

// mostBytes bounds the size of some blocks, unless they hold assembly, which may be of any length.
func (r *repeater) mostBytes(blocks []mir.Block) (size int, bounded bool) {
	for _, b := range blocks {
		for i := range r.code.In(b) {
			switch in := &r.code.Insts[i]; {
			case in.Op == emit.InlineAsm:
				return 0, false
			case r.instr(in.Op) != nil && !in.Is(mir.Terminator):
				size += 2 * wordBytes // the longest encoding
			default:
				size += longestPseudo * wordBytes
			}
		}
	}
	return size, true
}
