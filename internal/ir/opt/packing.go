package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// This file merges the narrow loads and stores of straight-line code into ones of whole words. A merged load happens
// at the first of its parts and a merged store at the last, which moves parts past other accesses.

// stream is memory that code reaches at fixed distances from one address, which may step from round to round.
type stream struct {
	start analysis.Linear
	step  int64
	// low and high bound the offsets of its bytes, in the rounds that are packed together.
	low, high int64
	merged    bool
	aligned   bool // an access at low promises the alignment of a word
	// grain is the bytes by which an index that is known only at run time moves its start, or 0 if it has none.
	grain int64
}

// anywhere is the stream of an access whose address is not understood.
const anywhere = -1

type streamAccess struct {
	value        ir.Value
	stream       int
	offset, size int64
	store        bool
	// part says that it is of an integer that fills its bytes, and so could be part of a word.
	part bool
	// constant says that it reads what nothing writes.
	constant bool
	align    uint8
}

// conflict is two streams, of which packing changes the order of a store and another access.
type conflict struct {
	first, second int
	// If they step alike, that matters only when the first starts from least to most bytes after the second.
	least, most int64
}

// packing is a plan for merging.
type packing struct {
	word      int64 // in bytes
	rounds    int
	streams   []stream
	accesses  []streamAccess // of all the rounds, in order
	words     [][]int        // the parts of each, as places in accesses
	conflicts []conflict
	// checksAlignment says that the machine needs words aligned.
	checksAlignment bool
	spreading       *spreading // nil if only what is loaded and stored becomes words
}

// mostAccesses bounds the time that planning takes, which grows with their square.
const mostAccesses = 160

// note adds a load or a store, whose address is start in the first round and grows by step.
func (p *packing) note(f *ir.Func, v ir.Value, start *analysis.Linear, step int64) {
	in, t := f.Inst(v), accessedType(f, v)
	a := streamAccess{value: v, stream: anywhere, store: in.Op == ir.OpStore, align: in.Align}
	a.size, a.part, a.constant = ir.StoreSize(t), t.IsInt() && t.Bits()%8 == 0, !a.store && isConstantData(f, f.Arg(v, 0))
	if start != nil {
		a.stream = slices.IndexFunc(p.streams, func(s stream) bool { _, fixed := start.Distance(&s.start); return fixed && s.step == step })
		if a.stream == anywhere {
			a.stream, p.streams = len(p.streams), append(p.streams, stream{start: *start, step: step, grain: grainOf(f, f.Arg(v, 0))})
		}
		a.offset, _ = start.Distance(&p.streams[a.stream].start)
		a.offset = ir.SignExtend(a.offset, f.Type(f.Arg(v, 0)).Bits())
	}
	p.accesses = append(p.accesses, a)
}

func grainOf(f *ir.Func, pointer ir.Value) int64 {
	base, _ := analysis.Address(f, pointer)
	if f.Op(base) != ir.OpPtrAdd {
		return 0
	}
	return 1 << min(analysis.KnownOf(f, f.Arg(base, 1)).TrailingZeros(), wideAlign)
}

func isConstantData(f *ir.Func, pointer ir.Value) bool {
	for f.Op(pointer) == ir.OpPtrAdd {
		pointer = f.Arg(pointer, 0)
	}
	sym, _ := f.Inst(pointer).Symbol()
	return f.Op(pointer) == ir.OpGlobal && f.Module.Global(sym).Constant
}

// planned returns the packing of some rounds of the accesses that p has noted, or nil if that merges nothing or is
// wrong whatever the addresses are.
func (p *packing) planned(word int64, rounds int, checksAlignment bool) *packing {
	if word == 0 || rounds*len(p.accesses) > mostAccesses {
		return nil
	}
	q := &packing{word: word, rounds: rounds, streams: slices.Clone(p.streams), checksAlignment: checksAlignment}
	for round := range int64(rounds) {
		for _, a := range p.accesses {
			if a.stream != anywhere {
				a.offset += round * q.streams[a.stream].step
			}
			q.accesses = append(q.accesses, a)
		}
	}
	for s := range q.streams {
		q.findWords(s)
	}
	if len(q.words) == 0 || !q.findConflicts() {
		return nil
	}
	return q
}

func (p *packing) findWords(index int) {
	s := &p.streams[index]
	var members []int
	for i, a := range p.accesses {
		if a.stream != index {
			continue
		}
		if members = append(members, i); len(members) == 1 {
			s.low, s.high = a.offset, a.offset
		}
		s.low, s.high = min(s.low, a.offset), max(s.high, a.offset+a.size)
	}
	if s.step*int64(p.rounds)%p.word != 0 {
		return // the next rounds would start within a word
	}
	type word struct {
		number int64
		store  bool
	}
	var order []word
	parts := map[word][]int{}
	for _, i := range members {
		a := &p.accesses[i]
		within := (a.offset - s.low) % p.word
		s.aligned = s.aligned || within == 0 && 1<<a.align >= p.word
		if key := (word{(a.offset - s.low) / p.word, a.store}); a.part && a.size < p.word && within+a.size <= p.word {
			if parts[key] = append(parts[key], i); len(parts[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	for _, key := range order {
		if p.fills(parts[key]) {
			p.words, s.merged = append(p.words, parts[key]), true
		}
	}
}

// within returns where in its word an access starts.
func (p *packing) within(a *streamAccess) int64 { return (a.offset - p.streams[a.stream].low) % p.word }

// fills reports whether some parts cover their word, so that merging touches no other memory. Stores must do so once.
func (p *packing) fills(parts []int) bool {
	var covered uint64
	for _, i := range parts {
		a := &p.accesses[i]
		bytes := ir.LowMask(int(a.size)) << p.within(a)
		if a.store && covered&bytes != 0 {
			return false
		}
		covered |= bytes
	}
	return covered == ir.LowMask(int(p.word))
}

// home returns the part of a word at which the merged access happens.
func (p *packing) home(parts []int) int {
	if p.accesses[parts[0]].store {
		return parts[len(parts)-1]
	}
	return parts[0]
}

// findConflicts reports whether tests at run time can show the new order to be right.
func (p *packing) findConflicts() bool {
	happens := make([]int, len(p.accesses))
	for i := range happens {
		happens[i] = i
	}
	for _, parts := range p.words {
		for _, i := range parts {
			happens[i] = p.home(parts)
		}
	}
	for j := range p.accesses {
		for i := range j {
			a, b := &p.accesses[i], &p.accesses[j]
			exchanged := happens[i] > happens[j] && (a.store || b.store) && !a.constant && !b.constant
			if exchanged && !p.addConflict(a, b) {
				return false
			}
		}
	}
	return true
}

func (p *packing) addConflict(a, b *streamAccess) bool {
	if a.stream > b.stream {
		a, b = b, a
	}
	// They overlap if the start of a's stream lies so far after that of b's.
	least, most := b.offset-a.offset-a.size+1, b.offset+b.size-a.offset-1
	switch a.stream {
	case anywhere:
		return false
	case b.stream:
		return least > 0 || most < 0
	}
	first, second := &p.streams[a.stream], &p.streams[b.stream]
	if first.step == second.step && p.checksAlignment && first.merged && second.merged {
		// Both are aligned, which rules out most distances. That is why working in place needs no test.
		if least += (second.low - first.low - least) & (p.word - 1); least > most {
			return true
		}
	}
	i := slices.IndexFunc(p.conflicts, func(c conflict) bool { return c.first == a.stream && c.second == b.stream })
	if i < 0 {
		i, p.conflicts = len(p.conflicts), append(p.conflicts, conflict{a.stream, b.stream, least, most})
	}
	p.conflicts[i].least, p.conflicts[i].most = min(p.conflicts[i].least, least), max(p.conflicts[i].most, most)
	return true
}

// tests returns about how many instructions guard makes.
func (p *packing) tests() int {
	count := 3 * len(p.conflicts)
	for _, s := range p.streams {
		if p.needsAligning(&s) {
			count += 2
		}
	}
	return count
}

// odds estimates in how many runs the guard holds once. An array usually starts at a word, but an index into it may lead
// to any lane.
func (p *packing) odds() int {
	const hopeless = 1 << 10
	odds := int64(1)
	for _, s := range p.streams {
		if p.needsAligning(&s) && s.grain != 0 {
			odds = min(odds*max(p.word/s.grain, 1), hopeless)
		}
	}
	return int(odds)
}

func (p *packing) needsAligning(s *stream) bool { return p.checksAlignment && s.merged && !s.aligned }

// at computes the address of a byte of a stream, in the first round.
func (s *stream) at(b *ir.Builder, offset int64) ir.Value {
	address := s.start
	address.Constant += offset
	return address.Emit(b, ir.Int(b.F.Module.Layout.PointerBits))
}

// guard computes whether the packed code is right for so many rounds, given that the words are aligned and that
// nothing overlaps which must not.
func (p *packing) guard(b *ir.Builder, rounds ir.Value) ir.Value {
	addresses := b.F.Const(ir.Int(b.F.Module.Layout.PointerBits), 0)
	for i := range p.streams {
		if s := &p.streams[i]; p.needsAligning(s) {
			addresses = b.Binary(ir.OpOr, addresses, s.at(b, s.low))
		}
	}
	return p.andApart(b, b.CmpImm(ir.EQ, b.BinaryImm(ir.OpAnd, addresses, p.word-1), 0), rounds)
}

// canPeel reports whether the merged streams need aligning, and move alike through a word in several rounds.
func (p *packing) canPeel() bool {
	step := p.firstMerged().step
	return step > 0 && step < p.word && p.word%step == 0 &&
		!slices.ContainsFunc(p.streams, func(s stream) bool { return s.merged && (s.step != step || !p.needsAligning(&s)) })
}

func (p *packing) firstMerged() *stream {
	return &p.streams[slices.IndexFunc(p.streams, func(s stream) bool { return s.merged })]
}

// fewestPeeled is the fewest strides in a loop that repay the tests and the slow rounds before and after them.
const fewestPeeled = 4

// peel computes how many rounds take the first merged stream to a word, and whether the packed code is right after
// those. All merged streams must be equally far from a word.
func (p *packing) peel(b *ir.Builder, trips ir.Value) (head, helps ir.Value) {
	first := p.firstMerged()
	address := first.at(b, first.low)
	helps = b.CmpImm(ir.UGE, trips, fewestPeeled*int64(p.rounds))
	amiss := b.BinaryImm(ir.OpAnd, address, first.step-1)
	for i := range p.streams {
		if s := &p.streams[i]; s.merged && s != first {
			amiss = b.Binary(ir.OpOr, amiss, b.Binary(ir.OpXor, address, s.at(b, s.low)))
		}
	}
	helps = b.Binary(ir.OpAnd, helps, b.CmpImm(ir.EQ, b.BinaryImm(ir.OpAnd, amiss, p.word-1), 0))
	bytes := b.BinaryImm(ir.OpAnd, b.Binary(ir.OpSub, b.F.Const(b.F.Type(address), 0), address), p.word-1)
	helps = b.Binary(ir.OpAnd, helps, b.CmpImm(ir.NE, bytes, 0))
	head = b.BinaryImm(ir.OpLShr, bytes, int64(bits.TrailingZeros64(uint64(first.step))))
	return b.Resize(b.F.Type(trips), head, false), p.andApart(b, helps, trips)
}

// andApart adds to a condition that nothing overlaps which must not, in so many rounds from the first.
func (p *packing) andApart(b *ir.Builder, holds, rounds ir.Value) ir.Value {
	t := ir.Int(b.F.Module.Layout.PointerBits)
	// extent returns the first byte of a stream and that after its last, in all the rounds.
	extent := func(s *stream) (from, to ir.Value) {
		later := b.BinaryImm(ir.OpSub, b.Resize(t, rounds, false), int64(p.rounds))
		moved := b.BinaryImm(ir.OpMul, later, s.step)
		if from, to = s.at(b, s.low), s.at(b, s.high); s.step < 0 {
			return b.Binary(ir.OpAdd, from, moved), to
		}
		return from, b.Binary(ir.OpAdd, to, moved)
	}
	for _, c := range p.conflicts {
		first, second := &p.streams[c.first], &p.streams[c.second]
		var apart ir.Value
		if first.step == second.step {
			apart = b.CmpImm(ir.UGT, b.Binary(ir.OpSub, first.at(b, -c.least), second.at(b, 0)), c.most-c.least)
		} else {
			firstFrom, firstTo := extent(first)
			secondFrom, secondTo := extent(second)
			apart = b.Binary(ir.OpOr, b.Cmp(ir.ULE, firstTo, secondFrom), b.Cmp(ir.ULE, secondTo, firstFrom))
		}
		holds = b.Binary(ir.OpAnd, holds, apart)
	}
	return holds
}

// apply merges copies of the accesses, which are given in the same order.
func (p *packing) apply(f *ir.Func, copies []ir.Value) {
	// Loads go first, since spreading looks at what the stored values come from.
	for _, parts := range p.words {
		if !p.accesses[parts[0]].store {
			p.mergeLoads(f, parts, copies)
		}
	}
	for _, parts := range p.words {
		if p.accesses[parts[0]].store {
			p.mergeStores(f, parts, copies)
		}
	}
}

// place returns where the access of a whole word goes, with its address and the alignment that it may assume.
func (p *packing) place(f *ir.Func, parts []int, copies []ir.Value) (b ir.Builder, address ir.Value, align uint8) {
	if p.checksAlignment {
		align = uint8(bits.TrailingZeros64(uint64(p.word)))
	}
	home := p.home(parts)
	b = f.Before(copies[home])
	address = b.Offset(f.Arg(copies[home], 0), -p.within(&p.accesses[home]))
	return b, address, align
}

func (p *packing) mergeLoads(f *ir.Func, parts []int, copies []ir.Value) {
	b, address, align := p.place(f, parts, copies)
	whole := b.Load(ir.Int(8*int(p.word)), address, align)
	for _, i := range parts {
		b = f.Before(copies[i])
		f.Replace(copies[i], b.Resize(f.Type(copies[i]), b.BinaryImm(ir.OpLShr, whole, 8*p.within(&p.accesses[i])), false))
	}
}

func (p *packing) mergeStores(f *ir.Func, parts []int, copies []ir.Value) {
	b, address, align := p.place(f, parts, copies)
	b.Store(address, joinLanes(&b, ir.Int(8*int(p.word)), p.storedLanes(b, parts, copies)), align)
	for _, i := range parts {
		f.Remove(copies[i])
	}
}

// storedLanes returns what the parts of a word store, the lowest first.
func (p *packing) storedLanes(b ir.Builder, parts []int, copies []ir.Value) (lanes []ir.Value) {
	byPlace := func(i, j int) int { return int(p.within(&p.accesses[i]) - p.within(&p.accesses[j])) }
	for _, i := range slices.SortedFunc(slices.Values(parts), byPlace) {
		lanes = append(lanes, b.F.Arg(copies[i], 1))
	}
	if p.spreading != nil {
		return p.spreading.spread(b, ir.Int(8*int(p.word)), lanes)
	}
	return lanes
}
