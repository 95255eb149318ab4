package control

import "rivet/internal/ir"

// deepestCondition bounds how far one condition is taken apart.
const deepestCondition = 16

// SplitConditions turns a branch on a && b, a || b or a ? b : c into a branch on each, which is shorter than
// computing the booleans. It runs before promotion.
func (s *Lowerer) SplitConditions(f *ir.Func) {
	s.F = f
	blocks, counted := len(f.Blocks), false
	for block := range ir.Block(blocks) {
		branch := f.Terminator(block)
		if f.Op(branch) != ir.OpBr {
			continue
		}
		condition, succs := f.Arg(branch, 0), f.Succs(block)
		then, otherwise := succs[0], succs[1]
		if _, _, _, ok := s.logical(condition); !ok && f.Op(condition) != ir.OpSelect || then == otherwise {
			continue
		}
		if !counted {
			s.Uses, counted = f.CountUses(s.Uses), true
		}
		if !s.splittable(condition, block) {
			continue
		}
		b, likelihood := f.Before(branch), f.Inst(branch).Sub
		f.Remove(branch)
		b.MoveTo(block)
		s.branchOn(&b, block, condition, s.detour(block, then), s.detour(block, otherwise), likelihood, 0)
	}
	s.applyRenames(blocks)
}

// logical takes apart a conjunction or a disjunction of booleans.
func (s *Lowerer) logical(v ir.Value) (first, second ir.Value, conjunction, ok bool) {
	f := s.F
	switch op := f.Op(v); {
	case op == ir.OpAnd || op == ir.OpOr:
		return f.Arg(v, 0), f.Arg(v, 1), op == ir.OpAnd, true
	case op == ir.OpSelect && f.IsConst(f.Arg(v, 2), 0):
		return f.Arg(v, 0), f.Arg(v, 1), true, true
	case op == ir.OpSelect && f.IsConst(f.Arg(v, 1), -1):
		return f.Arg(v, 0), f.Arg(v, 2), false, true
	}
	return ir.None, ir.None, false, false
}

func (s *Lowerer) splittable(condition ir.Value, origin ir.Block) bool {
	return s.UsedOnce(condition) && s.F.Inst(condition).Block == origin
}

func (s *Lowerer) branchOn(b *ir.Builder, origin ir.Block, condition ir.Value, then, otherwise ir.Block, likelihood ir.Likelihood, depth int) {
	f := s.F
	first, second, conjunction, ok := s.logical(condition)
	if !ok && f.Op(condition) != ir.OpSelect || depth == deepestCondition || !s.splittable(condition, origin) {
		f.Inst(b.Br(condition, then, otherwise)).Sub = likelihood
		return
	}
	if !ok {
		test, arms, sides := f.Arg(condition, 0), [2]ir.Value(f.Args(condition)[1:]), [2]ir.Block{f.NewBlock(), f.NewBlock()}
		f.Remove(condition)
		s.branchOn(b, origin, test, sides[0], sides[1], ir.Unknown, depth+1)
		for i, arm := range arms {
			b.MoveTo(sides[i])
			s.branchOn(b, origin, arm, then, otherwise, likelihood, depth+1)
		}
		return
	}
	f.Remove(condition)
	next, early := f.NewBlock(), ir.Unknown
	if conjunction == (likelihood == ir.Likely) {
		early = likelihood
	}
	if conjunction {
		s.branchOn(b, origin, first, next, otherwise, early, depth+1)
	} else {
		s.branchOn(b, origin, first, then, next, early, depth+1)
	}
	b.MoveTo(next)
	s.branchOn(b, origin, second, then, otherwise, likelihood, depth+1)
}
