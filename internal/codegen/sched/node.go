package sched

import "rivet/internal/codegen/mir"

// regs is a set of registers, each at its number modulo 64. That is exact for two files of 32. Virtual
// registers that are near one another seldom share a bit, and if they do they only seem to depend.
type regs uint64

// node is an instruction of the block at hand.
type node struct {
	defs, uses regs
	// claims adds to defs the registers that they should come to share.
	claims              regs
	late                regs // of defs
	readEarly, readLate regs // of uses

	inst            mir.Inst
	flags           mir.Flags
	cycles, latency int32
	start           int32 // the cycle in which it starts, once that is known
	kind            Kind
	bytes           uint8
}

func bit(r mir.Reg) regs { return 1 << (r & 63) }

func (s *Scheduler) readBlock(b mir.Block) {
	f := s.f
	s.nodes = s.nodes[:0]
	for i := f.Blocks[b].First; i != mir.NoInst; i = f.Insts[i].Next {
		if op := f.Insts[i].Op; op != mir.Phi && op != mir.Jump {
			s.nodes = append(s.nodes, node{})
			s.read(&s.nodes[len(s.nodes)-1], i)
		}
	}
}

func (s *Scheduler) read(n *node, i mir.Inst) {
	n.inst = i
	d := &s.f.Insts[i]
	t := s.timing(d.Op)
	n.flags, n.kind, n.bytes, n.cycles, n.latency = d.Flags, t.Kind, t.Bytes, int32(t.Cycles), int32(t.Latency)
	operands := s.f.Operands(n.inst)
	for k := range operands {
		o := &operands[k]
		if o.Kind != mir.KindReg || o.Reg() == s.target.Zero {
			continue
		}
		r, operand := bit(o.Reg()), uint8(1)<<k
		if !o.IsDef() {
			n.uses |= r
			if t.ReadEarly&operand != 0 {
				n.readEarly |= r
			} else if t.ReadLate&operand != 0 {
				n.readLate |= r
			}
			continue
		}
		if n.defs |= r; t.Late&operand != 0 {
			n.late |= r
		}
		if o.Reg() == s.target.Stack {
			n.kind = Barrier
		} else if o.IsVirtual() && s.alias[o.Reg().Index()] != 0 {
			n.claims |= bit(s.alias[o.Reg().Index()])
		}
	}
	n.claims |= n.defs

	const fixed = mir.Terminator | mir.Call | mir.Compare | mir.ReadsFlags
	switch {
	case d.Is(fixed), d.Is(mir.SideEffects) && n.bytes == 0:
		n.kind = Barrier
	case d.Is(mir.SideEffects):
		// A volatile access keeps its order with every other access, and with nothing else.
		n.flags, n.bytes = n.flags|mir.Loads|mir.Stores, 0
	case d.Is(mir.Remat) && s.virtual && n.kind != Barrier:
		n.kind = Anchored // the allocator may well put it elsewhere
	}
}

// waitAt returns how long n would wait if it came after the first k nodes.
func (s *Scheduler) waitAt(k int, n *node) int32 {
	now := s.endOf(k)
	wanted := n.uses
	if s.target.WaitsToOverwrite && !s.virtual && n.flags&mir.Loads == 0 {
		wanted |= n.defs
	}
	ready := now
	for k--; k >= 0 && wanted != 0; k-- {
		p := &s.nodes[k]
		if p.start+p.cycles+s.longest <= now {
			break
		}
		from := p.defs & wanted
		if from == 0 {
			continue
		}
		at := p.start + p.cycles
		if from&p.late != 0 {
			at = p.start + p.latency
		}
		if from&n.readEarly != 0 {
			at++
		} else if from&^n.readLate == 0 {
			at--
		}
		ready, wanted = max(ready, at), wanted&^from
	}
	return ready - now
}

// endOf returns when the first k nodes are done.
func (s *Scheduler) endOf(k int) int32 {
	if k == 0 {
		return 0
	}
	return s.nodes[k-1].start + s.nodes[k-1].cycles
}

// keepTime works out when node k starts, and returns how long it waits.
func (s *Scheduler) keepTime(k int) int32 {
	n := &s.nodes[k]
	wait := s.waitAt(k, n)
	n.start = s.endOf(k) + wait
	return wait
}

const memory = mir.Loads | mir.Stores

// mayCross reports whether n can change places with all of some nodes, as far as implicit operands go.
func (s *Scheduler) mayCross(n *node, others []node, theirFlags mir.Flags) bool {
	if !n.flags.Conflicts(theirFlags) {
		return true
	}
	if (n.flags &^ memory).Conflicts(theirFlags) {
		return false
	}
	for k := range others {
		if other := &others[k]; (n.flags & memory).Conflicts(other.flags) && !s.disjoint(n, other) {
			return false
		}
	}
	return true
}

// disjoint reports whether two accesses are sure to reach different bytes. Their base registers do not change between them.
func (s *Scheduler) disjoint(a, b *node) bool {
	if (a.flags^b.flags)&mir.Private != 0 && a.bytes != 0 && b.bytes != 0 {
		return true
	}
	if a.bytes == 0 || b.bytes == 0 {
		return false
	}
	if s.virtual && s.target.Excludes(s.f.Insts[a.inst].Aux, s.f.Insts[b.inst].Aux) {
		return true
	}
	x, y := s.f.Operands(a.inst), s.f.Operands(b.inst)
	if x[1].Kind == mir.KindImm && y[1].Kind == mir.KindImm && x[2].Ref == y[2].Ref {
		return apart(x[1].Imm, a.bytes, y[1].Imm, b.bytes)
	}
	p, q := s.objectOf(x), s.objectOf(y)
	switch {
	case p.Kind == mir.KindImm || q.Kind == mir.KindImm:
		return false
	case p.Kind != q.Kind:
		return true // of a slot, a symbol and a constant
	case p.Ref == q.Ref:
		return apart(p.Imm, a.bytes, q.Imm, b.bytes)
	case p.Kind == mir.KindSlot:
		return s.f.Slots[p.Ref].Kind != mir.IncomingSlot || s.f.Slots[q.Ref].Kind != mir.IncomingSlot
	}
	return p.Kind == mir.KindSym && s.target.Distinct(p.Ref, q.Ref)
}

func apart(first int64, firstBytes uint8, second int64, secondBytes uint8) bool {
	return first+int64(firstBytes) <= second || second+int64(secondBytes) <= first
}

// objectOf returns the slot, symbol or constant that an access is known to reach into, or else its plain offset.
func (s *Scheduler) objectOf(access []mir.Operand) mir.Operand {
	if base := access[2]; access[1].Kind == mir.KindImm && base.IsVirtual() && s.symbols[base.Reg().Index()] != mir.NoInst {
		symbol := s.f.Operands(s.symbols[base.Reg().Index()])[1]
		symbol.Imm += access[1].Imm
		return symbol
	}
	return access[1]
}
