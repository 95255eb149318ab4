package lower

import (
	"rivet/internal/ir"
	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"
	"rivet/internal/isa/syntax"
)

// slot holds something that assignments change: a variable, or what a port will be set to.
type slot struct {
	t    declare.Type
	v    ir.Value // None until assigned
	born int      // 0 for a port's, which outlives every `if`
	port *portState
	flag bool // it is false until assigned
}

// change records an assignment, so that an `if` can undo its first arm before it runs the second.
type change struct {
	slot *slot
	v    ir.Value
}

func (l *lowerer) newSlot(t declare.Type, v ir.Value) *slot {
	l.born++
	return &slot{t: t, v: v, born: l.born}
}

func (l *lowerer) assign(s *slot, v ir.Value) {
	l.log = append(l.log, change{s, s.v})
	s.v = v
}

// unassigned returns what a slot holds where nothing was assigned to it, or None if anything will do.
func (l *lowerer) unassigned(s *slot) ir.Value {
	switch {
	case s.flag:
		return l.f.Bool(false)
	case s.port == nil:
		return ir.None
	case s.port.Sticky:
		return l.f.Const(s.port.Type, 0)
	case s.port.Kind == model.PCPort:
		return l.get(l.port(model.Port{Kind: model.NextPort, Type: s.port.Type, Operand: -1}))
	}
	return l.get(s.port)
}

func (l *lowerer) current(s *slot) ir.Value {
	if s.v == ir.None {
		return l.unassigned(s)
	}
	return s.v
}

// branch runs two arms, either of which may be nil, and merges what they assign.
func (l *lowerer) branch(at syntax.Pos, cond ir.Value, then, otherwise func()) {
	if c, known := l.f.ConstValue(cond); known {
		if c == 0 {
			then = otherwise
		}
		if then != nil {
			then()
		}
		return
	}
	yes, yesOrder := l.arm(cond, false, then)
	no, noOrder := l.arm(cond, true, otherwise)
	for _, s := range append(yesOrder, noOrder...) {
		x, inYes := yes[s]
		y, inNo := no[s]
		switch {
		case !inYes && !inNo:
			continue
		case !inYes:
			x = l.current(s)
		case !inNo:
			y = l.current(s)
		}
		delete(yes, s)
		delete(no, s)
		l.step(at)
		if x == ir.None || y == ir.None {
			l.assign(s, max(x, y))
		} else {
			l.assign(s, l.choose(cond, x, y))
		}
	}
}

// arm runs one arm, undoes it, and returns what it left in the slots that outlive it.
func (l *lowerer) arm(cond ir.Value, negate bool, run func()) (left map[*slot]ir.Value, order []*slot) {
	if run == nil {
		return nil, nil
	}
	guard, mark, born := l.guard, len(l.log), l.born
	if negate {
		cond = l.not(cond)
	}
	if l.guard = cond; guard != ir.None {
		l.guard = l.op(ir.OpAnd, guard, cond)
	}
	run()
	left = map[*slot]ir.Value{}
	for _, c := range l.log[mark:] {
		if _, seen := left[c.slot]; !seen && c.slot.born <= born {
			left[c.slot], order = c.slot.v, append(order, c.slot)
			c.slot.v = c.v
		}
	}
	l.guard, l.log = guard, l.log[:mark]
	return left, order
}

// effect adds an instruction that must not run unless this point is reached.
func (l *lowerer) effect(in ir.Inst, args ...ir.Value) ir.Value {
	return l.guarded(func() ir.Value { return l.b.Emit(in, args...) })
}

func (l *lowerer) guarded(emit func() ir.Value) ir.Value {
	l.noteEffect()
	if l.guard == ir.None {
		return emit()
	}
	from, side, join := l.b.Block, l.f.NewBlock(), l.f.NewBlock()
	l.b.Br(l.guard, side, join)
	l.b.MoveTo(side)
	v := emit()
	if l.f.Op(v) != ir.OpRet {
		l.b.Jump(join)
	}
	l.b.MoveTo(join)
	if t := l.f.Type(v); t != ir.Void {
		return l.b.Phi(join, t, []ir.Value{v, l.f.Const(t, 0)}, []ir.Block{side, from})
	}
	return v
}

func (l *lowerer) trap(cause, detail ir.Value) {
	set := ir.Inst{Op: ir.OpSet, Aux: l.port(model.Port{Kind: model.TrapPort, Type: l.ux().IR(), Operand: -1}).index}
	if l.guard == ir.None && l.loop == nil {
		l.effect(set, cause, detail)
		l.halted = true
		return
	}
	if l.guard == ir.None {
		l.guard = l.f.Bool(true)
		defer func() { l.guard = ir.None }()
	}
	l.guarded(func() ir.Value {
		l.b.Emit(set, cause, detail)
		return l.b.Ret()
	})
	if l.frame.fn != nil && l.frame.fn.Result != nil {
		l.assign(&l.frame.done, l.f.Bool(true)) // the helper owes no result on this path
	}
}
