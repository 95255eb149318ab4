package opt

import (
	"iter"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/fold"
)

// Lanes reshapes code so that instructions which work on several lanes of an ordinary register can be found in it.
//
// It knows no such instruction. It unrolls a loop until its narrow loads and stores fill words, merges them into
// accesses of whole words (packing.go), and leaves the rest to whoever matches instructions. To learn whether that pays,
// it first does all this to a scratch copy of the loop's body, has that matched, and compares the cycles. Straight-line
// code is packed in the same way, and a loop of a few rounds is unrolled whole if that uncovers an instruction.
//
// Merged accesses may need an alignment, and change an order, that the program does not promise. So tests at run time
// guard the new code, and the old stays beside it. Its zero value is ready to use, and keeps its memory.
type Lanes struct {
	// Match puts the machine's own instructions into a function, and makes the rest of it legal.
	Match func(*ir.Func)
	// MayUncover, if set, reports whether some instruction could be found in a piece of code once it is reshaped.
	MayUncover func(code ir.Ops, isLoop bool) bool
	// Unrolls says that loops will be unrolled afterwards.
	Unrolls bool

	rewriter
	machine  *Machine
	scratch  ir.Func
	uses     []int32
	blockOps []ir.Ops // by block, from ir.NoBlock on
	spans    []span
	packed   map[ir.Block]bool // the loops that have a packed version, and all that was made for them
}

const (
	// mostLanes is the bytes in the widest register.
	mostLanes = 8
	// A loop is unrolled whole only up to so many rounds and instructions, beyond which no behaviour matches.
	mostWholeRounds = 32
	longestTrial    = 400
	// worthPacking is the part of its cycles that packed code may take. The rest pays for the guard.
	worthPacking = 0.9
)

// Run reshapes f, which it leaves simplified if it was.
func (l *Lanes) Run(f *ir.Func, machine *Machine) {
	l.machine, l.packed = machine, map[ir.Block]bool{}
	changed := l.hasPackableLoop(f) && l.run(f, machine.RegisterBits, l.planLoop)
	if l.packStraightLines(f) {
		l.flow.Run(f)
		changed = true
	}
	if changed {
		l.simplifier.Run(f)
	}
}

// hasPackableLoop spares most functions the search for their loops.
func (l *Lanes) hasPackableLoop(f *ir.Func) bool {
	for b := range ir.Block(len(f.Blocks)) {
		if slices.Contains(f.Succs(b), b) && isAllPackable(f, b) && l.isWorthTrying(operationsOf(f, f.Values(b)), true) {
			return true
		}
	}
	return false
}

func isAllPackable(f *ir.Func, b ir.Block) bool {
	for v := range f.Values(b) {
		if !isPackable(f, v) {
			return false
		}
	}
	return true
}

func (l *Lanes) isWorthTrying(code ir.Ops, isLoop bool) bool {
	return l.MayUncover == nil || l.MayUncover(code, isLoop)
}

// operationsOf counts a sum of narrow loads as a product too, since it is a dot product with ones.
func operationsOf(f *ir.Func, code iter.Seq[ir.Value]) (ops ir.Ops) {
	isNarrowLoad := func(v ir.Value) bool { return f.Op(v).IsResize() && f.Op(f.Arg(v, 0)) == ir.OpLoad }
	for v := range code {
		if ops.Add(f.Op(v)); f.Op(v) == ir.OpAdd && slices.ContainsFunc(f.Args(v), isNarrowLoad) {
			ops.Add(ir.OpMul)
		}
	}
	return ops
}

// wordSizes returns the bytes that lanes may fill: a register, and on a wide machine the low half too.
func (l *Lanes) wordSizes() []int64 {
	return slices.Compact([]int64{int64(l.machine.RegisterBits / 8), 4})
}

// isPlainAccess reports whether v is a load or a store that may be merged and moved.
func isPlainAccess(f *ir.Func, v ir.Value) bool {
	in := f.Inst(v)
	return (in.Op == ir.OpLoad || in.Op == ir.OpStore) && !in.Has(ir.Volatile) && in.Order == ir.NotAtomic && f.Type(f.Arg(v, 0)).Space() == 0
}

// isPackable reports whether accesses may be moved past v.
func isPackable(f *ir.Func, v ir.Value) bool {
	in := f.Inst(v)
	return isCopyable(in) && !in.Type.IsAggregate() && (isPlainAccess(f, v) || !in.MayRead() && !in.MayWrite())
}

// loopAccesses returns those of a loop of one block, with the number of its instructions, or nil if it is no such loop.
func (l *Lanes) loopAccesses() (p *packing, size int) {
	loop, f := &l.loop, l.loop.F
	if loop.Header != loop.Latch || !isAllPackable(f, loop.Header) {
		return nil, 0
	}
	p = new(packing)
	for v := range f.Values(loop.Header) {
		if size++; !isPlainAccess(f, v) {
			continue
		}
		switch step, steps := constantStep(loop, f.Arg(v, 0)); {
		case steps:
			p.note(f, v, &loop.Of(f.Arg(v, 0)).Start, ir.SignExtend(step, l.machine.RegisterBits))
		case loop.IsInvariant(f.Arg(v, 0)):
			p.note(f, v, new(analysis.AsLinear(f, f.Arg(v, 0))), 0)
		default:
			p.note(f, v, nil, 0)
		}
	}
	return p, size
}

// reshaping is one way to change a loop.
type reshaping struct {
	rounds  int
	word    int64 // 0 if nothing is merged
	spreads bool  // see spread.go
}

func (l *Lanes) planLoop() func() {
	exit, counted := countedExit(&l.loop)
	accesses, size := l.loopAccesses()
	if !counted || accesses == nil || !l.isWorthTrying(operationsOf(l.loop.F, l.loop.F.Values(l.loop.Header)), true) {
		return nil
	}
	trips := constantTrips(&l.loop, &exit)
	var plain *outcome
	best, least := reshaping{}, 0.0
	for _, way := range l.reshapings(accesses, trips) {
		p := accesses.planned(way.word, way.rounds, !l.machine.Misaligned)
		if way.word != 0 && p == nil || way.rounds*size > longestTrial {
			continue
		}
		if way.spreads {
			p.spreading = l.spreadingOnTrial()
		}
		tried := l.tryRounds(accesses, p, way.rounds, int64(way.rounds) == trips)
		if len(tried.instructions) == 0 {
			continue
		}
		if plain == nil {
			plain = new(l.tryRounds(accesses, nil, 1, false))
			least = worthPacking * float64(plain.cycles)
		}
		if each := float64(tried.cycles) / float64(way.rounds); each < least && tried.usesDescribed(*plain, p != nil) {
			best, least = way, each
		}
	}
	if best.rounds == 0 {
		return nil
	}
	return func() { l.reshapeLoop(best) }
}

// reshapings lists the ways worth trying: each least number of rounds in which some stream fills words, and all rounds.
func (l *Lanes) reshapings(accesses *packing, trips int64) (ways []reshaping) {
	spreads := maySpread(&l.loop, accesses)
	for _, word := range l.wordSizes() {
		for rounds := 1; rounds <= mostLanes && (trips == 0 || int64(rounds) <= trips); rounds *= 2 {
			fillsFirst := func(s stream) bool {
				return s.step != 0 && s.step*int64(rounds)%word == 0 && (rounds == 1 || s.step*int64(rounds/2)%word != 0)
			}
			if slices.ContainsFunc(accesses.streams, fillsFirst) {
				ways = append(ways, reshaping{rounds: rounds, word: word})
				if spreads {
					ways = append(ways, reshaping{rounds, word, true})
				}
			}
		}
	}
	if trips > 1 && trips <= mostWholeRounds {
		ways = append(ways, reshaping{rounds: int(trips)})
	}
	return ways
}

func (l *Lanes) reshapeLoop(way reshaping) {
	exit, _ := countedExit(&l.loop)
	accesses, _ := l.loopAccesses()
	main := strideLoop{exit: exit, stride: way.rounds, countsStrides: l.machine.Levels > 0}
	p := accesses.planned(way.word, way.rounds, !l.machine.Misaligned)
	if p == nil {
		main.build(&l.rounds, &l.loop)
		return
	}
	var copies []ir.Value
	main.guard, main.each = p.guard, func() { copies = accesses.copies(copies, &l.rounds.mapping) }
	trips := constantTrips(&l.loop, &exit)
	if trips == 0 && p.canPeel() && l.loop.F.Type(exit.Counter.Value).Bits() >= 8 {
		main.peel = p.peel
	}
	// The old loop is left for the last rounds. If the guard can fail, it or a copy must be as quick as it ever was.
	hasRest := way.rounds > 1 && (trips == 0 || trips%int64(way.rounds) != 0)
	main.apart = hasRest && l.Unrolls && p.tests() > 0
	f := l.loop.F
	firstNew := ir.Block(len(f.Blocks))
	main.build(&l.rounds, &l.loop)
	if way.spreads {
		p.spreading = &spreading{
			isFixed: func(v ir.Value) bool { return f.Inst(v).Block < firstNew },
			repeat: func(v ir.Value, word ir.Type) ir.Value {
				return repeatLane(new(f.Before(f.Terminator(main.enteredFrom))), v, word)
			},
		}
	}
	p.apply(f, copies)
	if hasRest {
		f.Inst(f.Terminator(l.loop.Latch)).Flags |= ir.KeepRolled
	}
	l.packed[l.loop.Header] = true
	for block := firstNew; int(block) < len(f.Blocks); block++ {
		l.packed[block] = true
	}
}

// spreadingOnTrial takes a repeated lane as given, since it is made before the loop.
func (l *Lanes) spreadingOnTrial() *spreading {
	f := &l.scratch
	return &spreading{
		isFixed: func(v ir.Value) bool { return f.Op(v) == ir.OpParam },
		repeat:  func(_ ir.Value, word ir.Type) ir.Value { return f.AddParam(ir.Param{Type: word}) },
	}
}

// copies appends the latest copy of each access.
func (p *packing) copies(list []ir.Value, m *mapping) []ir.Value {
	for _, a := range p.accesses {
		list = append(list, m.value(a.value))
	}
	return list
}

// outcome is what became of a piece of code when it was matched.
type outcome struct {
	cycles       int
	instructions []int64 // the described ones
}

// usesDescribed reports whether what o gains on the plain code may be owed to a described instruction. One that the plain
// code has too counts if o is packed, since the plain code may use only one of its lanes.
func (o outcome) usesDescribed(plain outcome, packed bool) bool {
	return slices.ContainsFunc(o.instructions, func(id int64) bool { return packed || !slices.Contains(plain.instructions, id) })
}

// beginTrial empties the scratch function, and returns what stands there for a value from outside the code on trial.
func (l *Lanes) beginTrial(f *ir.Func) (outside func(ir.Value) ir.Value) {
	l.scratch.Reset(f.Module, f.Sym)
	given := map[ir.Value]ir.Value{}
	return func(v ir.Value) ir.Value {
		switch in := f.Inst(v); {
		case given[v] != ir.None:
		case in.Op == ir.OpConst:
			given[v] = l.scratch.Const(in.Type, in.Aux)
		case in.Op == ir.OpGlobal: // it may be a table that an instruction computes
			sym, offset := in.Symbol()
			given[v] = l.scratch.Address(in.Type, sym, int32(offset))
		default:
			given[v] = l.scratch.AddParam(ir.Param{Type: in.Type})
		}
		return given[v]
	}
}

// throughExtensions shows a trial that a value from outside is a narrow one, extended.
func (l *Lanes) throughExtensions(f *ir.Func, outside func(ir.Value) ir.Value) func(ir.Value) ir.Value {
	return func(v ir.Value) ir.Value {
		if op := f.Op(v); op != ir.OpZExt && op != ir.OpSExt {
			return outside(v)
		}
		b := l.scratch.AtEnd(ir.Entry)
		return b.Resize(f.Type(v), outside(f.Arg(v, 0)), f.Op(v) == ir.OpSExt)
	}
}

// endTrial matches the scratch function, whose results are given. P may be nil.
func (l *Lanes) endTrial(accesses, p *packing, copies, results []ir.Value) outcome {
	f, pointer := &l.scratch, l.scratch.Module.Layout.Ptr(0)
	// The address of a stream costs nothing, since it will be an offset from a register.
	for i, v := range copies {
		if accesses.accesses[i%len(accesses.accesses)].stream != anywhere {
			f.SetArg(v, 0, f.AddParam(ir.Param{Type: pointer}))
		}
	}
	b, keeping := f.AtEnd(ir.Entry), 0
	for _, result := range results {
		b.Store(f.AddParam(ir.Param{Type: pointer}), result, wideAlign)
		keeping += l.cyclesOf(f.Terminator(ir.Entry)) // it is only there to keep the result alive
	}
	b.Ret()
	if p != nil {
		p.apply(f, copies)
	}
	l.simplifier.Run(f)
	o := l.matchScratch()
	o.cycles -= keeping
	return o
}

// matchScratch matches the scratch function, and adds up what is left of it.
func (l *Lanes) matchScratch() (o outcome) {
	f := &l.scratch
	l.Match(f)
	for v, in := range f.Insts {
		if in.Block == ir.NoBlock || in.Op == ir.OpRet {
			continue
		}
		if o.cycles += l.cyclesOf(ir.Value(v)); in.Op == ir.OpInstr {
			o.instructions = append(o.instructions, in.Aux)
		}
	}
	return o
}

// wideAlign is the log2 of an alignment that suits any scalar.
const wideAlign = 4

func (l *Lanes) cyclesOf(v ir.Value) int {
	_, cycles := l.machine.Cost(&l.scratch, v)
	return cycles
}

// tryRounds matches some rounds of the loop at hand. If they are all its rounds, its variables start as they really do.
func (l *Lanes) tryRounds(accesses, p *packing, count int, all bool) outcome {
	loop, f, r := &l.loop, l.loop.F, &l.rounds
	outside := l.beginTrial(f)
	if p != nil && p.spreading != nil {
		outside = l.throughExtensions(f, outside)
	}
	r.begin(loop, l.scratch.AtEnd(ir.Entry), outside, func(phi ir.Value) ir.Value {
		if all {
			return outside(f.PhiValue(phi, loop.Preheader))
		}
		return outside(phi)
	})
	var copies, results []ir.Value
	for range count {
		r.add()
		copies = accesses.copies(copies, &r.mapping)
	}
	for i, next := range r.next() {
		if loop.Of(r.phis[i]) == nil {
			results = append(results, next)
		}
	}
	return l.endTrial(accesses, p, copies, results)
}

// packStraightLines packs the runs of instructions between calls and the like, and reports whether it changed any.
func (l *Lanes) packStraightLines(f *ir.Func) (changed bool) {
	l.uses = l.uses[:0]
	l.blockOps = reuse.Zeroed(l.blockOps, len(f.Blocks)+1)
	for v := range f.Insts {
		l.blockOps[f.Insts[v].Block-ir.NoBlock].Add(f.Insts[v].Op)
	}
	var line []ir.Value
	for block := range ir.Block(len(f.Blocks)) {
		if ops := l.blockOps[block-ir.NoBlock]; !ops.Has(ir.OpLoad) && !ops.Has(ir.OpStore) || !l.isWorthTrying(ops, false) {
			continue
		}
		// Going backwards, a change splits off only what has been dealt with.
		for v := f.Blocks[block].Last; v != ir.None && !l.packed[block]; {
			inLine := func() bool { return v != ir.None && f.Op(v) != ir.OpPhi && !f.Op(v).IsTerminator() && isPackable(f, v) }
			for line = line[:0]; inLine() && len(line) < longestTrial; v = f.Inst(v).Prev {
				line = append(line, v)
			}
			if len(line) == 0 {
				v = f.Inst(v).Prev
			}
			slices.Reverse(line)
			changed = l.packLine(f, line) || changed
		}
	}
	return changed
}

func (l *Lanes) packLine(f *ir.Func, line []ir.Value) bool {
	if !l.hasNeighbours(f, line) || !l.isWorthTrying(operationsOf(f, slices.Values(line)), false) {
		return false
	}
	// The guard goes before the first access, so it can test only addresses that are known by then.
	first := slices.IndexFunc(line, func(v ir.Value) bool { return isPlainAccess(f, v) })
	bases, line := separateBases(f, line[first:])
	if line = aroundAccesses(f, line); !l.isWorthTrying(operationsOf(f, slices.Values(line)), false) {
		return false
	}
	accesses := new(packing)
	for _, v := range line {
		if !isPlainAccess(f, v) {
			continue
		}
		if base, _ := analysis.Address(f, f.Arg(v, 0)); slices.Contains(line, base) {
			accesses.note(f, v, nil, 0)
		} else {
			accesses.note(f, v, new(addressOf(f, v)), 0)
		}
	}
	for _, word := range l.wordSizes() {
		p := accesses.planned(word, 1, !l.machine.Misaligned)
		if p == nil {
			continue
		}
		tried := l.tryLine(f, line, accesses, p)
		if len(tried.instructions) > 0 && tried.cycles+p.tests()*p.odds() < l.tryLine(f, line, accesses, nil).cycles {
			for _, base := range bases {
				f.MoveBefore(base, line[0])
			}
			l.versionLine(f, line, accesses, p)
			return true
		}
	}
	return false
}

// span is the bytes that a narrow access reaches.
type span struct {
	base       ir.Value // None if it is a variable or a number, which other values may name too
	start, end int64
	op         ir.Op
}

// hasNeighbours reports whether two narrow loads, or two narrow stores, could be parts of one word. Most lines have none.
func (l *Lanes) hasNeighbours(f *ir.Func, line []ir.Value) bool {
	l.spans = l.spans[:0]
	for _, v := range line {
		if !l.isNarrowAccess(f, v) {
			continue
		}
		base, offset := analysis.Address(f, f.Arg(v, 0))
		s := span{base, offset, offset + ir.StoreSize(accessedType(f, v)), f.Op(v)}
		if f.Inst(base).Block == ir.NoBlock && f.Op(base) != ir.OpParam {
			s = span{op: s.op}
		}
		for _, t := range l.spans {
			touches := s.start != t.start && s.start <= t.end && t.start <= s.end
			if s.base == t.base && s.op == t.op && (touches || s.base == ir.None) {
				return true
			}
		}
		l.spans = append(l.spans, s)
	}
	return false
}

func (l *Lanes) isNarrowAccess(f *ir.Func, v ir.Value) bool {
	op := f.Op(v)
	return (op == ir.OpLoad || op == ir.OpStore) && accessedType(f, v).Bits() < l.machine.RegisterBits
}

func addressOf(f *ir.Func, access ir.Value) analysis.Linear {
	base, offset := analysis.Address(f, f.Arg(access, 0))
	address := analysis.AsLinear(f, base)
	address.Constant += offset
	return address
}

// separateBases takes out of a line the pointers that it computes from what is known before it.
func separateBases(f *ir.Func, line []ir.Value) (bases, rest []ir.Value) {
	late := map[ir.Value]bool{}
	for _, v := range line {
		indexes := f.Op(v) == ir.OpPtrAdd && f.Op(f.Arg(v, 1)) != ir.OpConst
		if indexes && !slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return late[arg] }) {
			bases = append(bases, v)
		} else {
			rest, late[v] = append(rest, v), true
		}
	}
	return bases, rest
}

// aroundAccesses returns the accesses of a line, with what depends on them and what those need. The rest must not get two
// versions: a loop's counter would no longer be seen to count.
func aroundAccesses(f *ir.Func, line []ir.Value) []ir.Value {
	kept := map[ir.Value]bool{}
	for _, v := range line {
		kept[v] = isPlainAccess(f, v) || slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return kept[arg] })
	}
	for _, v := range slices.Backward(line) {
		for _, arg := range f.Args(v) {
			kept[arg] = kept[arg] || kept[v]
		}
	}
	return slices.DeleteFunc(line, func(v ir.Value) bool { return !kept[v] })
}

func (l *Lanes) tryLine(f *ir.Func, line []ir.Value, accesses, p *packing) outcome {
	if len(l.uses) != len(f.Insts) {
		l.uses = f.CountUses(l.uses)
	}
	m := mapping{from: f, outside: l.beginTrial(f), values: map[ir.Value]ir.Value{}}
	b, inside := l.scratch.AtEnd(ir.Entry), map[ir.Value]int32{}
	for _, v := range line {
		for _, arg := range f.Args(v) {
			inside[arg]++
		}
		m.copyTo(&b, v)
	}
	var results []ir.Value
	for _, v := range line {
		if l.uses[v] > inside[v] {
			results = append(results, m.value(v))
		}
	}
	return l.endTrial(accesses, p, accesses.copies(nil, &m), results)
}

// versionLine replaces a line by a choice between a packed copy and a plain one.
func (l *Lanes) versionLine(f *ir.Func, line []ir.Value, accesses, p *packing) {
	b := fold.Before(f, line[0])
	holds := p.guard(&b, ir.None)
	sides := []ir.Block{f.NewBlock(), f.NewBlock()}
	after := f.SplitBefore(line[0])
	b.MoveTo(b.Block)
	f.Inst(b.Br(holds, sides[0], sides[1])).Sub = ir.Likely
	var versions [2]mapping
	for i, side := range sides {
		versions[i], b = mapping{from: f, outside: same, values: map[ir.Value]ir.Value{}}, f.AtEnd(side)
		for _, v := range line {
			versions[i].copyTo(&b, v)
		}
		b.Jump(after)
	}
	for _, v := range line {
		if f.Type(v) == ir.Void {
			f.Remove(v)
		} else {
			f.Replace(v, b.Phi(after, f.Type(v), []ir.Value{versions[0].value(v), versions[1].value(v)}, sides))
		}
	}
	p.apply(f, accesses.copies(nil, &versions[0]))
}
