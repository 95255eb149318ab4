package idiom

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// An access that steps its pointer reaches memory either where the pointer was or where it will be. A loop may have
// its pointer anywhere near: "while (*p) p++" loads at p + 1 once it is rotated. Such a pointer is shifted to suit.

// stepping says when an access steps its pointer.
type stepping uint8

const (
	neverSteps stepping = iota
	stepsAfter
	stepsBefore
)

func (p *pattern) findStepping() stepping {
	if p.access == ir.OpInvalid {
		return neverSteps
	}
	address := p.outputs[0]
	for _, o := range p.outputs {
		switch {
		case o.role != resultRole || len(address.slots) == 0 || !slices.Contains(o.slots, address.slots[0]):
		case operations(address.form.term) == 0:
			return stepsAfter
		case slices.Equal(address.form.term, o.form.term):
			return stepsBefore
		}
	}
	return neverSteps
}

// Steps reports whether some instruction could make an access and step its pointer too, by a constant or by a register.
func (m *Matcher) Steps(f *ir.Func, access ir.Value, byConstant bool) bool {
	if len(m.searched) == 0 {
		return false
	}
	m.once.Do(m.derive)
	data := access
	if f.Op(access) == ir.OpStore {
		data = f.Arg(access, 1)
	}
	return m.steps && isScalarInteger(f.Type(data)) && slices.ContainsFunc(m.accessors, func(p *pattern) bool {
		plain := p.plainLoad >= 0 || !p.Loads && !m.storesResult
		fits := p.access == f.Op(access) && p.accessWidth == f.Type(data).Bits()
		steps := p.stepping != neverSteps && (byConstant || p.stepsByRegister())
		return fits && steps && plain && p.cost < p.replaces+instruction
	})
}

func (p *pattern) stepsByRegister() bool {
	return slices.ContainsFunc(p.outputs, func(o *output) bool { return o.role == resultRole && len(o.form.registers) == 2 })
}

// cursor is a pointer that each round of an innermost loop moves by a constant.
type cursor struct {
	loop             ir.Loop
	preheader, latch ir.Block
	phi, next        id
	step             int64
	uses             []cursorUse
}

// cursorUse is an instruction, other than a sum with a constant, whose operand is the phi plus an offset.
type cursorUse struct {
	user, operand id
	offset        int64
}

// maxCursorUses bounds the work for one pointer.
const maxCursorUses = 32

// shiftPointers reports whether it changed the function.
func (m *Matcher) shiftPointers() (changed bool) {
	if m.stage != Late || !m.steps {
		return false
	}
	for loop := ir.Loop(1); int(loop) < len(m.loops.All); loop++ {
		header := m.loops.All[loop].Header
		preds, preheader := m.cfg.Preds(header), analysis.Preheader(m.f, &m.cfg, &m.loops, loop)
		if !m.loops.All[loop].Innermost || preheader == ir.NoBlock || len(preds) != 2 {
			continue
		}
		for _, phi := range slices.Collect(m.f.Phis(header)) {
			c := cursor{loop: loop, preheader: preheader, latch: preds[1], phi: phi, next: m.f.PhiValue(phi, preds[1])}
			var steps bool
			if c.step, steps = m.offsetFrom(c.next, phi); !steps || !m.findCursorUses(&c, phi, 0) {
				continue
			}
			if anchor, shift := m.anchorOf(&c); shift != 0 {
				m.shift(&c, anchor, shift)
				changed = true
			}
		}
	}
	return changed
}

// findCursorUses reports whether all uses of v would cost as little with the pointer shifted.
func (m *Matcher) findCursorUses(c *cursor, v id, offset int64) bool {
	f := m.f
	for _, u := range m.usesOf(v) {
		if u.user == c.phi {
			continue
		}
		if more, ok := m.offsetFrom(u.user, v); ok {
			if f.Op(v) == ir.OpPtrAdd && v != c.next || !m.findCursorUses(c, u.user, offset+more) {
				return false
			}
			continue
		}
		in, args := f.Inst(u.user), f.Args(u.user)
		switch {
		case in.Op == ir.OpPhi || len(c.uses) == maxCursorUses:
			return false
		case !m.loops.Contains(c.loop, in.Block):
		case in.Op == ir.OpLoad, in.Op == ir.OpStore && args[1] != v:
		case in.Op != ir.OpICmp || !in.Pred().IsEquality() || args[0] != v || m.loops.Contains(c.loop, f.Inst(args[1]).Block):
			return false
		}
		c.uses = append(c.uses, cursorUse{u.user, v, offset})
	}
	return true
}

// anchorOf returns an access that could step the pointer if that were shifted, or no shift if one can already.
func (m *Matcher) anchorOf(c *cursor) (anchor id, shift int64) {
	for _, u := range c.uses {
		block, op := m.nodes[u.user].block, m.f.Op(u.user)
		if op != ir.OpLoad && op != ir.OpStore || !m.loops.Contains(c.loop, block) || !m.cfg.Dominates(block, c.latch) {
			continue
		}
		for _, p := range m.accessors {
			if p.stepping == neverSteps || !m.fits(p, u.user) {
				continue
			}
			if anchor, shift = u.user, u.offset; p.stepping == stepsBefore {
				shift -= c.step
			}
			if shift == 0 {
				return ir.None, 0
			}
		}
	}
	return anchor, shift
}

// shift gives the uses of a cursor a new variable, which is stepped just before the anchor.
func (m *Matcher) shift(c *cursor, anchor id, shift int64) {
	f, t := m.f, m.f.Type(c.phi)
	plus := func(before, pointer id, offset int64) id {
		if offset == 0 {
			return pointer
		}
		b := f.Before(before)
		return b.Binary(ir.OpPtrAdd, pointer, f.Const(t.AsInt(), offset))
	}
	entry := f.Terminator(c.preheader)
	start, b := plus(entry, f.PhiValue(c.phi, c.preheader), shift), f.Before(entry)
	phi := b.Phi(m.loops.All[c.loop].Header, t, []ir.Value{start, start}, []ir.Block{c.preheader, c.latch})
	next := plus(anchor, phi, c.step)
	f.Args(phi)[1] = next
	for _, u := range c.uses {
		base, offset := phi, u.offset-shift
		if m.precedes(anchor, u.user) || u.user == anchor && offset != 0 {
			base, offset = next, offset-c.step
		}
		if f.Op(u.user) == ir.OpICmp && m.loops.Contains(c.loop, m.nodes[u.user].block) {
			f.SetArgs(u.user, base, plus(entry, f.Arg(u.user, 1), -offset))
		} else if i := slices.Index(f.Args(u.user), u.operand); i >= 0 {
			address := plus(u.user, base, offset)
			f.Args(u.user)[i] = address
		}
	}
}
