package control

import "rivet/internal/ir"

// edge leads from one block to another.
type edge struct{ from, to ir.Block }

// renames collects the changes that new blocks mean for phis, and makes them in one sweep: done
// one by one they would take quadratic time at a block with many predecessors.
type renames struct {
	tails   []ir.Block        // by block: the block that now ends as it did, or zero
	detours map[edge]ir.Block // the block that now lies on an edge
	pending bool
}

// splitBefore is ir.Func.SplitBefore, with the phis left to applyRenames.
func (s *Lowerer) splitBefore(v ir.Value) ir.Block {
	f := s.F
	from, to := f.Inst(v).Block, f.NewBlock()
	for v != ir.None {
		next := f.Inst(v).Next
		f.Unlink(v)
		f.Link(v, to, ir.None)
		v = next
	}
	r := &s.renames
	for int(from) >= len(r.tails) {
		r.tails = append(r.tails, 0)
	}
	// A block is split from its end, so the first split takes its terminator.
	if r.tails[from] == 0 {
		r.tails[from] = to
	}
	r.pending = true
	return to
}

// detour returns a block to branch to, from any number of new blocks, in place of a successor of from.
func (s *Lowerer) detour(from, to ir.Block) ir.Block {
	f, r := s.F, &s.renames
	if f.Op(f.Blocks[to].First) != ir.OpPhi {
		return to
	}
	if r.detours == nil {
		r.detours = map[edge]ir.Block{}
	}
	middle, known := r.detours[edge{from, to}]
	if !known {
		middle = f.NewBlock()
		b := f.AtEnd(middle)
		b.Jump(to)
		r.detours[edge{from, to}], r.pending = middle, true
	}
	return middle
}

// applyRenames updates the phis of the first so many blocks.
func (s *Lowerer) applyRenames(blocks int) {
	f, r := s.F, &s.renames
	if !r.pending {
		return
	}
	for b := range ir.Block(blocks) {
		for phi := range f.Phis(b) {
			incoming := f.Incoming(phi)
			for i, from := range incoming {
				if int(from) < len(r.tails) && r.tails[from] != 0 {
					incoming[i] = r.tails[from]
				} else if middle, ok := r.detours[edge{from, b}]; ok {
					incoming[i] = middle
				}
			}
		}
	}
	clear(r.detours)
	r.tails, r.pending = r.tails[:0], false
}
