package debuginfo

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// name stands for the content of a virtual register, wherever that is kept. Zero is any other content.
type name int32

// cell is a scalar register, by its number, or from firstSpill on a place in the frame.
type cell int32

const (
	firstSpill cell = 64
	// mostCells bounds the memory of the data flow. A variable in a further spill slot has no location.
	mostCells = 320
)

// holders finds which cells hold which names. An instruction says what it defines through its Note, which
// survives copying and moving. Copies, spills and reloads are known by what they do.
type holders struct {
	names  []name // by virtual register; a copy has the name of its source
	wanted []bool // by name: some variable needs it

	blocksBefore int // how many there were before allocation
	phis         map[name]phi
	notes        []note   // by mir.InstData.Note
	named        []name   // backs the notes
	arrival      []fact   // on entry to the function
	leaders      []uint32 // by block: the note of its first instruction, once that is known for good
	joins        [][]fact // by block, for those where paths join

	spills   []Place // by cell, from firstSpill
	spillAt  map[Place]cell
	held     []name  // by cell, at the place at hand
	copies   []int32 // by name: how many cells hold it
	found    []cell  // by name; see find
	changes  int     // counts the changes to held
	entering [][]name
	joined   mir.Block // the join whose facts were last applied in the block at hand
}

// note is what an instruction was before allocation.
type note struct {
	op       mir.Op
	operands []name    // by operand
	block    mir.Block // where allocation left it
}

// phi is a name that a block defines on entry. Allocation leaves no instruction for it.
type phi struct {
	block  mir.Block
	inputs map[mir.Block]name
}

// fact says that a register, or a spill slot if that is mir.NoReg, holds a name.
type fact struct {
	reg  mir.Reg
	slot mir.Slot
	name name
}

func (t *Tracker) nameOf(r mir.Reg) name {
	if !r.IsVirtual() {
		return 0
	}
	return t.names[r.Index()]
}

// argumentName returns the name of what arrives in a register. An unused argument has none yet.
func (t *Tracker) argumentName(virtual, physical mir.Reg) name {
	n := t.nameOf(virtual)
	if n == 0 {
		n, t.wanted = name(len(t.wanted)), append(t.wanted, false)
	}
	t.arrival = append(t.arrival, fact{reg: physical, name: n})
	return n
}

// nameRegisters names the virtual registers, and gives each instruction a note of those that it has.
func (t *Tracker) nameRegisters() {
	code := t.code
	t.names, t.wanted = reuse.Zeroed(t.names, code.NumVirtual()), reuse.Zeroed(t.wanted, code.NumVirtual()+1)
	t.notes, t.named, t.arrival, t.phis = append(t.notes[:0], note{}), t.named[:0], t.arrival[:0], map[name]phi{}
	t.blocksBefore = len(code.Blocks)
	definitions := make([]int32, code.NumVirtual())
	for i := range t.names {
		t.names[i] = name(i + 1)
	}
	for i := range t.instructions {
		for _, o := range code.Operands(i) {
			if o.IsVirtual() && o.IsDef() {
				definitions[o.Reg().Index()]++
			}
		}
	}
	once := func(o mir.Operand) bool { return o.IsVirtual() && definitions[o.Reg().Index()] == 1 }
	for i := range t.instructions {
		if operands := code.Operands(i); code.Insts[i].Op == mir.Copy && once(operands[0]) && once(operands[1]) {
			t.names[operands[0].Reg().Index()] = t.nameOf(operands[1].Reg())
		}
	}
	for i := range t.instructions {
		d, first := &code.Insts[i], len(t.named)
		for _, o := range code.Operands(i) {
			n := name(0)
			if o.IsVirtual() {
				n = t.nameOf(o.Reg())
			}
			t.named = append(t.named, n)
		}
		operands := t.named[first:]
		if d.Op == mir.Phi {
			p := phi{d.Block, map[mir.Block]name{}}
			for n := 1; n < len(operands); n += 2 {
				p.inputs[code.Operands(i)[n+1].Block()] = operands[n]
			}
			t.phis[operands[0]] = p
		}
		d.Note, t.notes = uint32(len(t.notes)), append(t.notes, note{op: d.Op, operands: operands})
	}
}

func (t *Tracker) instructions(yield func(mir.Inst) bool) {
	for _, b := range t.code.Layout {
		for i := range t.code.In(b) {
			if !yield(i) {
				return
			}
		}
	}
}

// Allocated is called just after registers are allocated. It finds where each phi has been put, by going
// back from the instructions that use it, through the allocator's moves, to the start of its block.
func (t *Tracker) Allocated() {
	code := t.code
	var graph mir.Graph
	graph.Build(code)
	for i := range t.instructions {
		d := &code.Insts[i]
		own := t.notes[d.Note] // a rematerialised copy shares it
		own.block = d.Block
		d.Note, t.notes = uint32(len(t.notes)), append(t.notes, own)
	}
	t.joins = reuse.Zeroed(t.joins, len(code.Blocks))
	if len(t.phis) == 0 {
		return
	}
	live, queued := make([][]fact, len(code.Blocks)), make([]bool, len(code.Blocks))
	work := slices.Clone(code.Layout)
	for _, b := range work {
		queued[b] = true
	}
	for len(work) > 0 {
		b := work[len(work)-1]
		work, queued[b] = work[:len(work)-1], false
		var facts []fact
		for _, succ := range graph.Succs(b) {
			for _, f := range live[succ] {
				if t.phis[f.name].block != succ {
					facts = addFact(facts, f)
				}
			}
		}
		facts = t.addPhiInputs(facts, b, &graph, live)
		for i := range code.Backward(b) {
			facts = t.stepBack(facts, i)
		}
		if len(facts) > len(live[b]) {
			live[b] = facts
			for _, pred := range graph.Preds(b) {
				if !queued[pred] {
					work, queued[pred] = append(work, pred), true
				}
			}
		}
	}
	// A block that only jumps will be bypassed, so its successor must know what it knew.
	onlyJumps := func(b mir.Block) bool { return code.Insts[code.Blocks[b].First].Op == mir.Jump }
	for _, b := range code.Layout {
		if preds := graph.Preds(b); len(preds) > 1 || slices.ContainsFunc(preds, onlyJumps) {
			t.joins[b] = live[b]
		}
	}
}

// addPhiInputs adds that what a phi is on entry to its block, its input is at the end of the block before.
// That matters for a phi which only other phis use.
func (t *Tracker) addPhiInputs(facts []fact, b mir.Block, graph *mir.Graph, live [][]fact) []fact {
	// The allocator may have put this block on the edge.
	from := b
	if preds := graph.Preds(b); int(b) >= t.blocksBefore && len(preds) == 1 {
		from = preds[0]
	}
	for _, succ := range graph.Succs(b) {
		for _, f := range live[succ] {
			if p := t.phis[f.name]; p.block == succ {
				if f.name = p.inputs[from]; t.isPhi(f.name) {
					facts = addFact(facts, f)
				}
			}
		}
	}
	return facts
}

func (t *Tracker) isPhi(n name) bool {
	_, ok := t.phis[n]
	return ok
}

func addFact(facts []fact, f fact) []fact {
	if slices.Contains(facts, f) {
		return facts
	}
	return append(facts, f)
}

// stepBack turns the facts about phis that hold after an instruction into those that hold before it.
func (t *Tracker) stepBack(facts []fact, i mir.Inst) []fact {
	d, operands := &t.code.Insts[i], t.code.Operands(i)
	if d.Op == mir.Copy || d.Op == mir.Spill || d.Op == mir.Reload {
		where := func(o mir.Operand) fact {
			if o.Kind == mir.KindSlot {
				return fact{reg: mir.NoReg, slot: o.Slot()}
			}
			return fact{reg: o.Reg()}
		}
		to, from := where(operands[0]), where(operands[1])
		if d.Op == mir.Spill {
			to, from = from, to
		}
		for n := len(facts) - 1; n >= 0; n-- {
			if f := facts[n]; f.reg == to.reg && f.slot == to.slot {
				facts = addFact(slices.Delete(facts, n, n+1), fact{from.reg, from.slot, f.name})
			}
		}
		return facts
	}
	written := t.written(i)
	facts = slices.DeleteFunc(facts, func(f fact) bool { return f.reg != mir.NoReg && written.Has(f.reg) })
	for n, was := range t.operandNames(i) {
		if operands[n].IsUse() && t.isPhi(was) {
			facts = addFact(facts, fact{reg: operands[n].Reg(), name: was})
		}
	}
	return facts
}

// operandNames returns the names that an instruction's operands had, unless a pass has made it another instruction.
func (t *Tracker) operandNames(i mir.Inst) []name {
	d := &t.code.Insts[i]
	if own := &t.notes[d.Note]; own.op == d.Op && len(own.operands) == len(t.code.Operands(i)) {
		return own.operands
	}
	return nil
}

func (t *Tracker) written(i mir.Inst) mir.RegSet {
	written := t.code.Clobbers(i)
	for _, o := range t.code.Operands(i) {
		if o.Kind == mir.KindReg && o.IsDef() && o.Reg() >= 0 {
			written = written.Union(mir.Span(o.Reg(), t.code.Machine.Classes[o.Class].Units()))
		}
	}
	return written
}

// findHolders finds what each cell holds on entry to each block of the final code, on all paths to it.
func (t *Tracker) findHolders() {
	code := t.code
	t.spills, t.spillAt = t.spills[:0], map[Place]cell{}
	t.copies, t.held = reuse.Zeroed(t.copies, len(t.wanted)), t.held[:0]
	t.found = reuse.Zeroed(t.found, len(t.wanted))
	t.entering = reuse.Zeroed(t.entering, len(code.Blocks))
	t.findLeaders()
	t.enter(make([]name, firstSpill))
	t.apply(t.arrival, mir.NoBlock)
	t.entering[code.Layout[0]] = slices.Clone(t.held)

	stale := make([]bool, len(code.Blocks))
	stale[code.Layout[0]] = true
	for again := true; again; {
		again = false
		flow := func(to mir.Block) {
			if t.meet(to) {
				stale[to], again = true, true
			}
		}
		for n, b := range code.Layout {
			if !stale[b] {
				continue
			}
			stale[b] = false
			t.enterBlock(b)
			for i := range code.In(b) {
				t.before(i)
				t.step(i)
			}
			for to := range code.Targets(b) {
				flow(to)
			}
			if n+1 < len(code.Layout) && t.backend.FallsThrough(b) {
				flow(code.Layout[n+1])
			}
		}
	}
}

// findLeaders finds which instruction of each join the scheduler has put first. Where the join's end has been split off
// to be shared, the rest is no start of it.
func (t *Tracker) findLeaders() {
	t.leaders = reuse.Zeroed(t.leaders, len(t.joins))
	for _, own := range [...]bool{true, false} {
		for i := range t.instructions {
			d := &t.code.Insts[i]
			if b := t.notes[d.Note].block; d.Note != 0 && t.leaders[b] == 0 && (!own || d.Block == b) {
				t.leaders[b] = d.Note
			}
		}
	}
}

// meet keeps, of what holds on entry to a block, only what also holds here. It reports whether that changed anything.
func (t *Tracker) meet(to mir.Block) (changed bool) {
	known := t.entering[to]
	if known == nil {
		t.entering[to] = slices.Clone(t.held)
		return true
	}
	for c, n := range known {
		if n != 0 && (c >= len(t.held) || t.held[c] != n) {
			known[c], changed = 0, true
		}
	}
	return changed
}

func (t *Tracker) enter(held []name) {
	for _, n := range t.held {
		t.copies[n] = 0
	}
	t.held = append(t.held[:0], held...)
	t.held = append(t.held, make([]name, int(firstSpill)+len(t.spills)-len(held))...)
	for _, n := range t.held {
		t.copies[n]++
	}
	t.changes++
}

func (t *Tracker) enterBlock(b mir.Block) {
	t.enter(t.entering[b])
	if t.joined = b; int(b) < len(t.joins) {
		t.apply(t.joins[b], b)
	}
}

// before applies the facts of a join whose first instruction has been copied or moved into another block.
func (t *Tracker) before(i mir.Inst) {
	if d := &t.code.Insts[i]; d.Note != 0 {
		if b := t.notes[d.Note].block; b != t.joined && t.joins[b] != nil && t.leaders[b] == d.Note {
			t.joined = b
			t.apply(t.joins[b], b)
		}
	}
}

// apply takes facts that hold at the start of a block. The block's own phis are new, so their older copies no longer count.
func (t *Tracker) apply(facts []fact, b mir.Block) {
	for _, f := range facts {
		if p, ok := t.phis[f.name]; ok && p.block == b {
			t.forget(f.name)
		}
	}
	for _, f := range facts {
		if !t.wanted[f.name] {
			continue
		}
		if f.reg != mir.NoReg {
			t.setRegister(f.reg, f.name)
		} else if at, _, _ := t.backend.SlotPlace(f.slot); at.Reg != mir.NoReg {
			t.set(t.spillCell(at), f.name)
		}
	}
}

// spillCell returns the cell for a place in the frame, or -1 if there are too many.
func (t *Tracker) spillCell(at Place) cell {
	c, known := t.spillAt[at]
	if !known {
		if len(t.held) == mostCells {
			return -1
		}
		c = cell(len(t.held))
		t.spillAt[at], t.spills, t.held = c, append(t.spills, at), append(t.held, 0)
	}
	return c
}

func (t *Tracker) set(c cell, n name) {
	if c >= 0 && t.held[c] != n {
		t.copies[t.held[c]]--
		t.copies[n]++
		t.held[c] = n
		t.changes++
	}
}

func (t *Tracker) setRegister(r mir.Reg, n name) {
	if cell(r) < firstSpill {
		t.set(cell(r), n)
	}
}

func (t *Tracker) inRegister(r mir.Reg) name {
	if cell(r) < firstSpill {
		return t.held[r]
	}
	return 0
}

func (t *Tracker) forget(n name) {
	for c := 0; t.copies[n] > 0; c++ {
		if t.held[c] == n {
			t.set(cell(c), 0)
		}
	}
}

// step goes past one instruction of the final code.
func (t *Tracker) step(i mir.Inst) {
	d, operands := &t.code.Insts[i], t.code.Operands(i)
	moved := name(0)
	switch spill := d.Is(mir.Private) && len(operands) == 3 && operands[1].Kind == mir.KindImm && operands[2].IsUse(); {
	case spill && d.Is(mir.Stores):
		t.spill(Place{operands[2].Reg(), operands[1].Imm}, t.inRegister(operands[0].Reg()))
	case spill:
		if c, known := t.spillAt[Place{operands[2].Reg(), operands[1].Imm}]; known {
			moved = t.held[c]
		}
	case t.backend.IsMove(i):
		moved = t.inRegister(operands[1].Reg())
	}
	t.clobber(t.written(i))
	if moved != 0 {
		t.setRegister(operands[0].Reg(), moved)
	}
	for n, defined := range t.operandNames(i) {
		if operands[n].Kind == mir.KindReg && operands[n].IsDef() && t.wanted[defined] {
			if !d.Is(mir.Remat) { // what others hold is from an earlier time round a loop
				t.forget(defined)
			}
			t.setRegister(operands[n].Reg(), defined)
		}
	}
}

func (t *Tracker) spill(at Place, n name) {
	if !t.backend.IsFrameBase(at.Reg) { // the slot is far away, so this could be any
		for c := range t.spills {
			t.set(firstSpill+cell(c), 0)
		}
	} else if _, known := t.spillAt[at]; known || n != 0 {
		t.set(t.spillCell(at), n)
	}
}

func (t *Tracker) clobber(registers mir.RegSet) {
	for r := range registers.All() {
		t.setRegister(r, 0)
		if !t.backend.IsFrameBase(r) {
			continue
		}
		for c, at := range t.spills {
			if at.Reg == r {
				t.set(firstSpill+cell(c), 0)
			}
		}
	}
}

// find returns a cell that holds a name, or -1. It prefers the one that it gave last, so that ranges are long.
func (t *Tracker) find(n name) cell {
	if t.copies[n] == 0 {
		return -1
	}
	if last := t.found[n]; int(last) >= len(t.held) || t.held[last] != n {
		t.found[n] = cell(slices.Index(t.held, n))
	}
	return t.found[n]
}
