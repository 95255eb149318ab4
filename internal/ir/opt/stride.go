package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/fold"
)

// strideLoop puts a loop before a counted one that does several of its rounds at a time. The original is left for the
// rounds that remain, and for when the new one may not run:
//
//	preheader: whole = trips rounded down to the stride; if whole != 0 and the guard holds, go to main
//	           if a few rounds would make the guard hold, do them, round the others down, and go to main
//	           go to rest, or to a copy of it
//	main:      a stride of rounds; again until whole are done
//	           if no rounds remain, go to the exit
//	rest:      the original loop
type strideLoop struct {
	exit   analysis.Exit
	stride int // a power of two, or a divisor of a constant count
	// guard, if set, computes in the preheader whether the new loop may run for so many rounds.
	guard func(b *ir.Builder, whole ir.Value) ir.Value
	// peel, if set, computes after the guard has failed how many rounds to do first, which are fewer than the stride
	// but not none, and whether the new loop may run after those.
	peel func(b *ir.Builder, trips ir.Value) (head, helps ir.Value)
	// apart asks for a copy of the loop for when the guard fails, so that the original only ever runs briefly.
	apart bool
	// countsStrides makes the new loop's counter the one that a hardware loop needs. Otherwise it counts the original's
	// rounds, from which the end of an array is quicker to find.
	countsStrides bool
	// each, if set, is called after each round of the new loop is copied.
	each func()

	*rounds
	enteredFrom ir.Block // the last block before the new loop, once that is built
}

// start is a way into a loop: from a block, with values for the header's phis.
type start struct {
	from   ir.Block
	values []ir.Value
}

// build makes the new loop. The original must be closed.
func (s *strideLoop) build(r *rounds, loop *analysis.Recurrences) {
	f, stride := loop.F, int64(s.stride)
	b := fold.Before(f, f.Terminator(loop.Preheader))
	trips := s.exit.Trips(&b)
	t := f.Type(trips)
	whole := b.BinaryImm(ir.OpAnd, trips, -stride)
	if count, ok := f.ConstValue(trips); ok && count > 0 {
		whole = f.Const(t, count-count%stride)
	}
	enters := b.CmpImm(ir.NE, whole, 0)
	if s.guard != nil {
		enters = b.Binary(ir.OpAnd, enters, s.guard(&b, whole))
	}
	s.rounds, r.Recurrences = r, loop
	entry := start{from: loop.Preheader}
	for phi := range f.Phis(loop.Header) {
		entry.values = append(entry.values, f.PhiValue(phi, loop.Preheader))
	}
	main, done, refused, rest := f.NewBlock(), f.NewBlock(), f.NewBlock(), f.NewBlock()
	f.Remove(f.Terminator(loop.Preheader))
	b.MoveTo(loop.Preheader)
	if branch := b.Br(enters, main, refused); s.guard != nil {
		f.Inst(branch).Sub = ir.Likely
	}

	first, past := entry, whole // past is how many rounds are done when the new loop ends
	if s.peel != nil {
		first, whole, past, refused = s.addHead(entry, trips, whole, main, refused)
		main = f.NewBlock()
		b.MoveTo(first.from)
		b.Jump(main)
	}
	s.enteredFrom = first.from
	next := s.addLoop(main, first, whole, s.stride, s.each, done)
	r.leaveTo(s.exit.To, loop.Latch, func(v ir.Value) ir.Value { return s.after(v, r.b.BinaryImm(ir.OpAdd, past, -1), r.value(v)) })
	starts := []start{{done, s.allAfter(past, next)}}
	r.b.Br(r.b.Cmp(ir.EQ, past, trips), s.exit.To, rest)

	if entry.from = refused; s.apart {
		s.addCopy(entry)
	} else {
		b.MoveTo(refused)
		b.Jump(rest)
		starts = append(starts, entry)
	}
	for i, value := range s.merge(rest, starts...) {
		f.SetArg(r.phis[i], slices.Index(f.Incoming(r.phis[i]), loop.Preheader), value)
	}
	f.RenameIncoming(loop.Header, loop.Preheader, rest)
	b.MoveTo(rest)
	b.Jump(loop.Header)
}

// merge gives a block a phi for each value of some starts.
func (s *strideLoop) merge(block ir.Block, starts ...start) (phis []ir.Value) {
	b := s.F.AtEnd(block)
	for i, value := range starts[0].values {
		phis = append(phis, b.Phi(block, s.F.Type(value), []ir.Value{value}, []ir.Block{starts[0].from}))
		for _, other := range starts[1:] {
			s.F.AddIncoming(phis[i], other.values[i], other.from)
		}
	}
	return phis
}

// beginLoop starts on the rounds of a new loop, whose first block is entered in one way so far.
func (s *strideLoop) beginLoop(header ir.Block, entry start) {
	variables := s.merge(header, entry)
	phis := slices.Collect(s.F.Phis(s.Header))
	s.begin(s.Recurrences, s.F.AtEnd(header), same, func(phi ir.Value) ir.Value { return variables[slices.Index(phis, phi)] })
}

// addLoop makes a loop that does so many rounds, a stride at a time, and leaves the builder in the block that follows
// it. It returns the next values of the header's phis.
func (s *strideLoop) addLoop(header ir.Block, entry start, count ir.Value, stride int, each func(), done ir.Block) []ir.Value {
	f, step := s.F, int64(stride)
	byOnes := s.countsStrides && stride > 1
	if byOnes {
		b := fold.Before(f, f.Terminator(entry.from))
		count, step = b.BinaryImm(ir.OpUDiv, count, step), 1
	}
	left := s.merge(header, start{entry.from, []ir.Value{count}})[0]
	s.beginLoop(header, entry)
	for range stride {
		if s.add(); each != nil {
			each()
		}
	}
	next, fewer := s.next(), s.b.BinaryImm(ir.OpAdd, left, -step)
	if byOnes && f.Op(fewer) == ir.OpAdd { // it starts above zero, and is at most half of what the type holds
		f.Inst(fewer).Flags |= ir.NoSignedWrap
	}
	for i, phi := range s.first {
		f.AddIncoming(phi, next[i], s.b.Block)
	}
	f.AddIncoming(left, fewer, s.b.Block)
	again := s.b.CmpImm(ir.NE, fewer, 0)
	if f.IsConst(count, step) {
		again = f.Bool(false)
	}
	s.b.Line = f.Inst(f.Terminator(s.Latch)).Line
	s.b.Br(again, header, done)
	s.b.MoveTo(done)
	return next
}

// addHead adds the rounds that are peeled off when the guard has failed, which lead to a join with the way where it
// held. It returns what holds at that join, and the block for when peeling is no help either.
func (s *strideLoop) addHead(entry start, trips, whole ir.Value, join, failed ir.Block) (first start, count, past ir.Value, refused ir.Block) {
	f, b := s.F, fold.Folding(s.F.AtEnd(failed))
	header, done, refused := f.NewBlock(), f.NewBlock(), f.NewBlock()
	head, helps := s.peel(&b, trips)
	b.Br(helps, header, refused)
	next := s.addLoop(header, start{failed, entry.values}, head, 1, nil, done)
	f.Inst(f.Terminator(s.blocks[s.Latch])).Flags |= ir.KeepRolled
	others := s.b.BinaryImm(ir.OpAnd, s.b.Binary(ir.OpSub, trips, head), -int64(s.stride))
	peeled := append(s.allAfter(head, next), others, s.b.Binary(ir.OpAdd, head, others))
	s.b.Jump(join)
	n := len(entry.values)
	joined := s.merge(join, start{entry.from, append(slices.Clip(entry.values), whole, whole)}, start{done, peeled})
	// The mask changes nothing. It shows later passes that the count is a multiple of the stride.
	b.MoveTo(join)
	return start{join, joined[:n]}, b.BinaryImm(ir.OpAnd, joined[n], -int64(s.stride)), joined[n+1], refused
}

// addCopy makes a loop like the original.
func (s *strideLoop) addCopy(entry start) {
	header, b := s.F.NewBlock(), s.F.AtEnd(entry.from)
	b.Jump(header)
	s.beginLoop(header, entry)
	s.add()
	for i, phi := range s.first {
		s.F.AddIncoming(phi, s.value(s.F.PhiValue(s.phis[i], s.Latch)), s.b.Block)
	}
	s.branch(s.Latch, header)
}

// after returns what a value of the loop is after so many rounds. A counter is worked out anew, since one that is
// needed only afterwards would cost an addition in each round. Any other is as it was carried.
func (s *strideLoop) after(v, rounds, carried ir.Value) ir.Value {
	step, counts := constantStep(s.Recurrences, v)
	if t := s.F.Type(rounds); counts && s.F.Type(v) == t {
		return s.b.Binary(ir.OpAdd, s.Of(v).Start.Emit(&s.b, t), s.b.BinaryImm(ir.OpMul, rounds, step))
	}
	return carried
}

// allAfter is after for each of the header's phis.
func (s *strideLoop) allAfter(rounds ir.Value, carried []ir.Value) (values []ir.Value) {
	for i, phi := range s.phis {
		values = append(values, s.after(phi, rounds, carried[i]))
	}
	return values
}
