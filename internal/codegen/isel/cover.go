package isel

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// choice is what covering decided for a value.
type choice struct {
	pattern *Pattern
	first   int32 // of its slots, in Selector.bindings
	needed  bool
}

// Needed reports whether v has to be computed, rather than being part of its users or unused.
func (s *Selector) Needed(v ir.Value) bool { return int(v) < len(s.choices) && s.choices[v].needed }

// Match returns the pattern chosen for a needed value and what its slots hold. The pattern is
// nil for what descriptions cannot say, such as calls and phis, and for what they do not offer.
func (s *Selector) Match(v ir.Value) (*Pattern, []Binding) {
	c := s.choices[v]
	return c.pattern, s.bindings[c.first:]
}

// Cover chooses patterns from the end of the function to its start. So a user is matched first,
// takes in as much of its operands as pays, and marks the rest as needed.
func (s *Selector) Cover() {
	f := s.F
	s.CountUses()
	s.choices, s.bindings = reuse.Zeroed(s.choices, len(f.Insts)), slices.Grow(s.bindings[:0], 2*len(f.Insts))
	for _, b := range s.CFG.Order {
		for phi := range f.Phis(b) {
			s.need(phi)
			s.needArgs(phi)
		}
	}
	for _, b := range slices.Backward(s.CFG.Order) {
		s.Block = b
		for v := f.Blocks[b].Last; v != ir.None; v = f.Inst(v).Prev {
			if in := f.Inst(v); in.Op != ir.OpPhi && (s.Needed(v) || in.HasEffect()) {
				s.need(v)
				s.coverValue(v)
			}
		}
	}
}

func (s *Selector) need(v ir.Value) {
	for int(v) >= len(s.choices) {
		s.choices = append(s.choices, choice{})
	}
	s.choices[v].needed = true
}

func (s *Selector) needArgs(v ir.Value) {
	for _, arg := range s.F.Args(v) {
		s.need(arg)
	}
}

func (s *Selector) coverValue(v ir.Value) {
	f := s.F
	in := f.Inst(v)
	if _, _, ok := s.FrameAddress(v); ok {
		return
	}
	mayHavePattern := in.Op.IsPure() || in.Op == ir.OpLoad || in.Op == ir.OpStore || in.Op == ir.OpAtomicRMW || in.Op == ir.OpBrCmp
	if in.NumArgs() == 0 || !mayHavePattern {
		s.needArgs(v)
		return
	}
	switch in.Op {
	case ir.OpBrCmp:
		if s.IsJump(f.Arg(v, 0)) {
			return
		}
		s.shapeBranch(v)
	case ir.OpICmp:
		s.shapeComparison(v)
	}
	c := s.choose(v)
	if c.pattern == nil && f.Op(v) == ir.OpSelectCmp {
		// A select was kept for a pattern that takes in its operands, which have since moved or gained users.
		s.insists = true
		c = s.best(f.Inst(v), f.Args(v))
		s.insists = false
	}
	if c.pattern == nil {
		s.needArgs(v)
		return
	}
	s.choices[v].pattern, s.choices[v].first = c.pattern, int32(len(s.bindings))
	s.bindings = append(s.bindings, c.slots[:bits.Len16(c.bound)]...)
	for bound := c.bound; bound != 0; bound &= bound - 1 {
		s.need(c.slots[bits.TrailingZeros16(bound)].Value)
	}
}

// choose returns the best match for v, after any rewriting that helps.
func (s *Selector) choose(v ir.Value) *candidate {
	for {
		c := s.best(s.F.Inst(v), s.F.Args(v))
		searches := s.searches
		if !s.reshape(v, c.progress) {
			if s.searches != searches {
				return s.best(s.F.Inst(v), s.F.Args(v))
			}
			return c
		}
	}
}
