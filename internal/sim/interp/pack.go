package interp

import (
	"math"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
)

// The interpreter's slots. Constants grow upwards, and temporaries down from the last slot.
const (
	foldA hart.Slot = hart.FirstScratch + iota
	foldB
	discarded // takes the results that nobody reads
	firstStaging
	firstConstant = firstStaging + 4*(ir.MaxIntBits/64+1)

	lowestTemporary = 3 << 14
	mostConstants   = 1 << 14 // beyond this, all translations are dropped before the next block
)

// packer turns a draft into micro-ops in one backward pass, which finds the live nodes, gives each
// a slot for as long as it is needed, and computes results straight into their registers.
type packer struct {
	*draft
	code   []microOp // last first
	free   []hart.Slot
	lowest int // of the temporaries
}

// pack appends the draft to the engine's code. It reports false, and adds nothing, if the slots
// do not suffice. They are reused only in a straight draft, which has no label.
func (p *packer) pack(d *draft, straight bool, owner int32) bool {
	*p = packer{draft: d, code: p.code[:0], free: p.free[:0], lowest: math.MaxUint16 + 1}
	for x := ref(len(d.nodes) - 1); x > zero; x-- {
		n := &d.nodes[x]
		switch {
		case n.op == opLabel:
			n.imm = int64(len(p.code))
		case n.into != zero:
			into := p.use(n.into)
			if n.op == opCopy && p.isOnlyUse(x) {
				x = n.a
			}
			p.place(x, into)
		case n.op == opConst || n.op == opSlot || n.op == opVariable:
		case n.live:
			if straight {
				p.free = append(p.free, n.slot)
			}
			p.place(x, n.slot)
		case n.op.hasEffect():
			p.place(x, discarded)
		}
	}
	e := d.engine
	if p.lowest < lowestTemporary {
		return false
	}
	end := int64(len(e.code) + len(p.code))
	for _, u := range slices.Backward(p.code) {
		if u.op >= opGoto && u.op <= opGotoLess && u.imm < 0 {
			u.imm = end - d.nodes[^u.imm].imm
		}
		e.append(u, owner)
	}
	return true
}

// isOnlyUse reports whether a copy is all that needs its source, with only dead nodes between.
func (p *packer) isOnlyUse(x ref) bool {
	source := p.nodes[x].a
	if n := &p.nodes[source]; n.live || n.op == opSlot || n.op == opVariable {
		return false
	}
	for i := source + 1; i < x; i++ {
		if n := &p.nodes[i]; n.op.hasEffect() || n.into != zero || n.live && n.op != opConst && n.op != opSlot && n.op != opVariable {
			return false
		}
	}
	return true
}

func (p *packer) place(x ref, d hart.Slot) {
	n := &p.nodes[x]
	u := microOp{op: n.op, w: n.w, d: d, a: p.use(n.a), b: p.use(n.b), imm: n.imm}
	u.imm |= int64(p.use(n.c)) | int64(p.use(n.rounding))<<16
	p.code = append(p.code, u)
}

// use returns the slot of an operand.
func (p *packer) use(x ref) hart.Slot {
	n := &p.nodes[x]
	switch {
	case x == zero || n.live:
	case n.op == opSlot:
		n.slot = hart.Slot(n.imm)
	case n.op == opConst:
		n.slot = p.pooled(uint64(n.imm))
	case len(p.free) > 0:
		n.slot, p.free = p.free[len(p.free)-1], p.free[:len(p.free)-1]
	default:
		p.lowest--
		n.slot = hart.Slot(p.lowest)
	}
	n.live = true
	return n.slot
}

func (p *packer) pooled(value uint64) hart.Slot {
	e := p.engine
	slot, ok := e.constants[value]
	if !ok {
		next := int(firstConstant) + len(e.constants)
		if next >= lowestTemporary {
			p.lowest = -1
			return discarded
		}
		slot = hart.Slot(next)
		e.constants[value], e.hart.Slots[slot] = slot, value
	}
	return slot
}

func (e *Engine) append(u microOp, owner int32) {
	e.code, e.owners = append(e.code, u), append(e.owners, owner)
}
