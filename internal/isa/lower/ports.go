package lower

import (
	"slices"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// portState is a port while its behaviour is being lowered.
type portState struct {
	model.Port
	index   int64
	entry   ir.Value // its Get, once it has one
	pending slot     // what it will be set to
	written slot     // for csr[n], whether it is set at all
}

func (l *lowerer) port(key model.Port) *portState {
	if key.File == nil && key.Kind.IsRegister() {
		key.File = l.set.Files[key.Kind] // the kinds of port and the standard files are in the same order
	}
	for _, p := range l.ports {
		if p.Port == key {
			return p
		}
	}
	n := len(l.ports)
	if l.ports = reuse.Room(l.ports, 1)[:n+1]; l.ports[n] == nil { // else an earlier body has left one
		l.ports[n] = new(portState)
	}
	p := l.ports[n]
	*p = portState{Port: key, index: int64(n)}
	p.pending.port, p.written.flag = p, true
	p.pending.t = declare.Unsigned(key.Type.Bits())
	return p
}

// get returns a port's value on entry. Gets gather at the top, where they dominate every use.
func (l *lowerer) get(p *portState) ir.Value {
	if p.entry == ir.None {
		before := l.f.Blocks[ir.Entry].First
		if l.lastGet != ir.None {
			before = l.f.Inst(l.lastGet).Next
		}
		p.entry = l.f.NewValue(ir.Inst{Op: ir.OpGet, Type: p.Type, Aux: p.index})
		l.f.Link(p.entry, ir.Entry, before)
		l.lastGet = p.entry
	}
	return p.entry
}

func (l *lowerer) getAt(p *portState, index ir.Value) ir.Value {
	return l.b.Emit(ir.Inst{Op: ir.OpGet, Type: p.Type, Aux: p.index}, index)
}

// portPlace is a port that is read on entry and set at the end. To change some of its bits starts
// from what has been assigned so far.
func (l *lowerer) portPlace(at syntax.Pos, key model.Port, t declare.Type) place {
	p := l.port(key)
	return place{
		t:    t,
		read: func() ir.Value { return l.get(p) },
		latest: func() ir.Value {
			if p.pending.v == ir.None {
				return l.get(p)
			}
			return p.pending.v
		},
		write: func(v ir.Value) {
			l.notePortWrite(at, p)
			if l.assign(&p.pending, v); p.Kind == model.CSRPort && p.Operand >= 0 {
				l.assign(&p.written, l.f.Bool(true))
			}
		},
	}
}

// accrue lowers `csr |= v`, which gathers bits over all such statements and all lanes.
func (l *lowerer) accrue(p *portState, v ir.Value) {
	if l.loop != nil && !l.laneOnly {
		if l.guard != ir.None {
			v = l.choose(l.guard, v, l.f.Const(p.Type, 0))
		}
		l.b.Emit(ir.Inst{Op: ir.OpSet, Aux: p.index}, v)
		return
	}
	l.noteEffect()
	if p.pending.v != ir.None {
		v = l.op(ir.OpOr, p.pending.v, v)
	}
	l.assign(&p.pending, v)
}

// writePorts adds the Sets, in the order of the first assignments.
func (l *lowerer) writePorts() {
	for _, c := range l.log {
		p := c.slot.port
		if p == nil || p.pending.v == ir.None {
			continue
		}
		set := ir.Inst{Op: ir.OpSet, Aux: p.index}
		if p.written.v != ir.None {
			l.b.Emit(set, p.pending.v, p.written.v)
		} else {
			l.b.Emit(set, p.pending.v)
		}
		p.pending.v = ir.None
	}
}

// listPorts numbers the ports that the simplified function still uses, and notes its effects.
func (l *lowerer) listPorts() {
	f, out := l.f, l.out
	accesses := make([]ir.Value, 0, 16)
	for b := range f.Blocks {
		for v := range f.Values(ir.Block(b)) {
			switch in := f.Inst(v); in.Op {
			case ir.OpGet:
				l.ports[in.Aux].Read, accesses = true, append(accesses, v)
			case ir.OpSet:
				l.ports[in.Aux].Written, accesses = true, append(accesses, v)
			case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpCmpXchg:
				out.Loads, out.Stores = out.Loads || in.Op != ir.OpStore, out.Stores || in.Op != ir.OpLoad
				out.Far = out.Far || f.Type(f.Arg(v, 0)).Space() == ir.FarSpace
				out.Ordered = out.Ordered || in.Order != ir.NotAtomic
			case ir.OpFence:
				out.Ordered = true
			default:
				out.FloatEnv = out.FloatEnv || in.Has(ir.Strict)
			}
		}
	}
	used := slices.DeleteFunc(append(make([]*portState, 0, 16), l.ports...), func(p *portState) bool { return !p.Read && !p.Written })
	out.Ports = make([]model.Port, len(used))
	for i, p := range used {
		out.Ports[i], p.index = p.Port, int64(i)
		out.Jumps = out.Jumps || p.Kind == model.PCPort && p.Written
		out.Traps = out.Traps || p.Kind == model.TrapPort
		out.Ordered = out.Ordered || p.Kind == model.FetchFencePort
	}
	for _, v := range accesses {
		f.Inst(v).Aux = l.ports[f.Inst(v).Aux].index
	}
}
