package opt

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Flow simplifies control flow: it folds branches on constants, removes unreachable blocks and phis of one value,
// joins blocks that follow each other, and leads edges past blocks that only jump or that branch on what the
// edge already decides. Its zero value is ready to use, and keeps its memory from one function to the next.
type Flow struct {
	cfg  ir.CFG
	mark []ir.Block // by block; what it holds is up to each step
	uses []int32
}

// flowRounds bounds the work. Each round is linear, and only deep nests of empty branches need many.
const flowRounds = 8

// Run simplifies f and reports whether it changed.
func (s *Flow) Run(f *ir.Func) bool {
	changed := foldBranches(f)
	for round := 0; ; round++ {
		f.Settle()
		s.cfg.ComputeEdges(f)
		s.cfg.RemoveUnreachable(f)
		changed = s.prunePhis(f) || changed
		if round == flowRounds || !s.join(f) && !s.bypass(f) && !s.thread(f) && !foldBranches(f) {
			return changed
		}
		changed = true
	}
}

// foldBranches turns branches with one possible successor into jumps. It leaves the phis to prunePhis.
func foldBranches(f *ir.Func) bool {
	changed := false
	for b := range ir.Block(len(f.Blocks)) {
		if to := onlySuccessor(f, b); to != ir.NoBlock {
			f.Rewrite(f.Terminator(b), ir.OpJump)
			f.SetTargets(f.Terminator(b), to)
			changed = true
		}
	}
	return changed
}

func onlySuccessor(f *ir.Func, b ir.Block) ir.Block {
	last := f.Terminator(b)
	if f.Op(last) != ir.OpBr && f.Op(last) != ir.OpSwitch {
		return ir.NoBlock
	}
	if succs := f.Succs(b); !slices.ContainsFunc(succs, func(to ir.Block) bool { return to != succs[0] }) {
		return succs[0]
	}
	return successorFor(f, b, f.Arg(last, 0))
}

// successorFor returns where the OpBr or OpSwitch that ends b goes for a condition, if that is a constant.
func successorFor(f *ir.Func, b ir.Block, condition ir.Value) ir.Block {
	last, succs := f.Terminator(b), f.Succs(b)
	value, ok := f.ConstValue(condition)
	switch {
	case !ok:
		return ir.NoBlock
	case f.Op(last) == ir.OpSwitch:
		return succs[1+slices.Index(f.Args(last)[1:], condition)]
	case value != 0:
		return succs[0]
	}
	return succs[1]
}

// prunePhis drops operands whose edges are gone, and replaces phis that are left with one value.
func (s *Flow) prunePhis(f *ir.Func) bool {
	s.mark = reuse.Zeroed(s.mark, len(f.Blocks))
	changed := false
	for _, b := range s.cfg.Order[1:] {
		for _, pred := range s.cfg.Preds(b) {
			s.mark[pred] = b
		}
		for phi := range f.Phis(b) {
			for i, from := range slices.Backward(f.Incoming(phi)) {
				if s.mark[from] != b {
					f.RemoveIncoming(phi, i)
				}
			}
		}
	}
	for _, b := range s.cfg.Order {
		for phi := range f.Phis(b) {
			if only := onlyOperand(f, phi); only != ir.None {
				f.Replace(phi, only)
				changed = true
			}
		}
	}
	return changed
}

// onlyOperand returns the one value other than itself that a phi can take, or None.
func onlyOperand(f *ir.Func, phi ir.Value) ir.Value {
	only := ir.None
	for _, arg := range f.Args(phi) {
		if arg != phi && arg != only {
			if only != ir.None {
				return ir.None
			}
			only = arg
		}
	}
	return only
}

// join appends to each block the blocks that only it jumps to.
func (s *Flow) join(f *ir.Func) bool {
	clear(s.mark) // the block that took this one in, plus one
	changed := false
	for _, b := range s.cfg.Order {
		for f.Op(f.Terminator(b)) == ir.OpJump {
			next := f.Succs(b)[0]
			if next == b || len(s.cfg.Preds(next)) != 1 || f.Blocks[next].Label != ir.NoSym {
				break
			}
			f.Remove(f.Terminator(b))
			for v := range f.Values(next) {
				f.Unlink(v)
				f.Link(v, b, ir.None)
			}
			s.mark[next], changed = b+1, true
		}
	}
	if !changed {
		return false
	}
	for _, b := range s.cfg.Order {
		for phi := range f.Phis(b) {
			incoming := f.Incoming(phi)
			for i, from := range incoming {
				if s.mark[from] != 0 {
					incoming[i] = s.mark[from] - 1
				}
			}
		}
	}
	return true
}

// bypass leads edges past blocks that only jump. Where the target has phis the block stays: it is where their
// copies go.
func (s *Flow) bypass(f *ir.Func) bool {
	clear(s.mark) // where a jump to this block ends up, or Entry
	for _, b := range slices.Backward(s.cfg.Order[1:]) {
		if f.Op(f.Blocks[b].First) != ir.OpJump {
			continue
		}
		if to := f.Succs(b)[0]; s.cfg.Index(to) > s.cfg.Index(b) && f.Op(f.Blocks[to].First) != ir.OpPhi {
			if s.mark[b] = s.mark[to]; s.mark[to] == ir.Entry {
				s.mark[b] = to
			}
		}
	}
	changed := false
	for _, b := range s.cfg.Order {
		if !canRedirect(f, b) {
			continue
		}
		succs := f.Succs(b)
		for i, to := range succs {
			if s.mark[to] != ir.Entry {
				succs[i], changed = s.mark[to], true
			}
		}
	}
	return changed
}

func canRedirect(f *ir.Func, b ir.Block) bool { return f.Op(f.Terminator(b)).IsRedirectable() }

// maxThreaded is the most predecessors that thread looks at in one block.
const maxThreaded = 16

// thread handles a block that does nothing but branch on its one phi, as "a && b" leaves behind: an edge that
// brings a constant goes straight to where the branch would send it.
func (s *Flow) thread(f *ir.Func) bool {
	changed := false
	s.uses = s.uses[:0]
	for _, b := range s.cfg.Order {
		phi, branch := f.Blocks[b].First, f.Terminator(b)
		if f.Op(phi) != ir.OpPhi || f.Inst(phi).Next != branch || f.Op(branch) != ir.OpBr || f.Arg(branch, 0) != phi {
			continue
		}
		if len(s.uses) == 0 {
			s.uses = f.CountUses(s.uses)
		}
		// Entering a loop past its header would make it irreducible.
		preds := s.cfg.Preds(b)
		if s.uses[phi] != 1 || len(preds) > maxThreaded || s.cfg.EndsCycle(b) {
			continue
		}
		for i, from := range slices.Backward(f.Incoming(phi)) {
			to := successorFor(f, b, f.Arg(phi, i))
			if to == ir.NoBlock || !canRedirect(f, from) || len(f.Succs(from)) > 2 || slices.Contains(f.Succs(from), to) ||
				len(s.cfg.Preds(to)) > maxThreaded || f.Inst(phi).NumArgs() == 1 {
				continue
			}
			for other := range f.Phis(to) {
				f.AddIncoming(other, f.PhiValue(other, b), from)
			}
			redirect(f, from, b, to)
			f.RemoveIncoming(phi, i)
			changed = true
		}
	}
	return changed
}

func redirect(f *ir.Func, from, old, to ir.Block) {
	succs := f.Succs(from)
	for i := range succs {
		if succs[i] == old {
			succs[i] = to
		}
	}
}
