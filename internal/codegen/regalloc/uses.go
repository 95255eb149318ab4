package regalloc

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// value is what is known of a virtual register.
type value struct {
	def       mir.Inst
	redefined bool
	// remat is set if def can be repeated instead of a reload, at loadCost.
	remat bool
	// pinned is set if the value lives across a call that returns twice.
	pinned   bool
	loadCost uint8
	web      int32 // -1 if it is never live
	uses     span
	segments span
}

// cheap reports whether recomputing the value is no dearer than copying it.
// Moves then always recompute it, and do not keep it alive.
func (v *value) cheap() bool { return v.remat && v.loadCost <= 1 }

// useKind says how an instruction touches a value.
type useKind uint8

const (
	write      useKind = iota
	writeEarly         // at the reading point: early or tied
	writeCopy          // at the reading point, by a move
	writeFixed         // at the next idle point, by a move
	writeExit          // by a terminator, in a fixed register
	writePhi
	writeRemat // or undefined: needs no register unless it is wanted in one

	read
	readLate
	readMove // at the idle point: fixed, tied or copied
	readPhi  // at the last point of a predecessor
)

func (k useKind) writes() bool { return k < read }

func (k useKind) needsRegister() bool {
	return uint32(1<<write|1<<writeEarly|1<<read|1<<readLate)>>(k&31)&1 != 0
}

// use is one occurrence of a value.
type use struct {
	at   point
	freq float32
	// partner is a value that it would save a move to share a register with, or -1.
	partner int32
	manner
}

// manner is a struct of its own, which leaves a use few enough fields to be kept in registers.
type manner struct {
	kind   useKind
	class  mir.Class // a narrower class that it needs, or 0
	fixed  int8      // the register that it is moved to or from, or -1
	offset int8      // of the wanted register from the partner's, or weakHint
}

func plainUse(kind useKind, at point, freq float32, partner int32) use {
	return use{at, freq, partner, manner{kind: kind, fixed: -1}}
}

// weakHint marks a partner whose register saves no move, but makes a
// two-address form possible.
const weakHint = -128

// extent returns the points that must be in one place for the use to happen there.
func (u *use) extent() (from, to point) {
	switch u.kind {
	case writeFixed, writePhi, readMove:
		return u.at, u.at + 1
	case readPhi:
		return u.at - 1, u.at + 1
	}
	return u.at, nextIdle(u.at)
}

func compareUses(x, y use) int {
	if x.at != y.at {
		return int(x.at - y.at)
	}
	return int(x.kind) - int(y.kind)
}

// sortUses orders uses as compareUses does. Sorting plain words is several times quicker.
func (a *Allocator) sortUses(uses []use) {
	keys := a.useKeys[:0]
	for n := range uses {
		keys = append(keys, uint64(uses[n].at)<<32|uint64(uses[n].kind)<<28|uint64(n))
	}
	slices.Sort(keys)
	a.useKeys, a.found = keys, append(a.found[:0], uses...)
	for n, key := range keys {
		uses[n] = a.found[key&(1<<28-1)]
	}
}

// phiInput is the move that a phi makes on one edge.
type phiInput struct {
	edge, dst int32
	src       mir.Reg
}

// collectUses lists every value's occurrences in order, and reserves the
// registers that instructions fix or clobber.
func (a *Allocator) collectUses() {
	f := a.f
	for n := range a.values {
		v := &a.values[n]
		v.loadCost = 1
		if d := &f.Insts[v.def]; v.redefined {
			continue
		} else if d.Op == mir.Undef {
			v.remat, v.loadCost = true, 0
		} else if d.Is(mir.Remat) && isPlain(f.Operands(v.def)[0]) {
			v.remat, v.loadCost = true, max(d.Cost, 1)
		}
	}
	a.resetOccupancy()
	a.spared = mir.RegSet{}
	a.found, a.owners, a.phiInputs = emptied(a.found, 2*len(a.steps)), emptied(a.owners, 2*len(a.steps)), a.phiInputs[:0]
	a.affinities, a.setjmps = a.affinities[:0], a.setjmps[:0]
	a.marks = reuse.Zeroed(a.marks, len(a.blocks))
	for n := range a.blocks {
		b := &a.blocks[n]
		a.collectPhis(b)
		for s := stepOf(b.from); s < stepOf(b.to); s++ {
			for i := range a.instsOf(s) {
				a.collectInst(i, s*pointsPerStep, b)
			}
		}
	}
	for half := range a.busy {
		a.busy[half].copyFrom(&a.fixed[half])
	}

	total := int32(0)
	for n := range a.values {
		s := &a.values[n].uses
		s.first, s.end, total = total, total, total+s.end
	}
	a.uses = reuse.Resized(a.uses, int(total))
	for n, v := range a.owners {
		s := &a.values[v].uses
		a.uses[s.end] = a.found[n]
		s.end++
	}
	for n := range a.values {
		uses := a.usesIn(a.values[n].uses)
		for k := 1; k < len(uses); k++ {
			if compareUses(uses[k-1], uses[k]) > 0 {
				a.sortUses(uses)
				break
			}
		}
	}
}

func (a *Allocator) usesIn(s span) []use { return a.uses[s.first:s.end] }

func (a *Allocator) addUse(v int32, u use) {
	a.values[v].uses.end++
	a.found, a.owners = append(a.found, u), append(a.owners, v)
}

// addMoveSource records that a move at that point reads src for dst, and
// returns src as a partner if it has to be alive for that.
func (a *Allocator) addMoveSource(src mir.Reg, dst int32, kind useKind, at point, freq float32) int32 {
	if !src.IsVirtual() || a.values[src.Index()].cheap() {
		return -1
	}
	v := int32(src.Index())
	a.addUse(v, plainUse(kind, at, freq, dst))
	a.affinities = append(a.affinities, affinity{v, dst, freq})
	return v
}

func (a *Allocator) collectPhis(b *block) {
	f := a.f
	for phi := range a.phisOf(b.id) {
		for _, e := range a.predsOf(b) {
			m := &a.marks[a.edges[e].from]
			m.phi, m.edge = phi, e
		}
		operands := f.Operands(phi)
		dst := int32(operands[0].Reg().Index())
		inputs := len(a.phiInputs)
		for n := 1; n < len(operands); n += 2 {
			src, from := operands[n].Reg(), operands[n+1].Block()
			if src == mir.NoReg || from == mir.NoBlock || a.order[from] < 0 || a.marks[a.order[from]].phi != phi {
				continue
			}
			m := &a.marks[a.order[from]]
			m.phi = mir.NoInst
			e := &a.edges[m.edge]
			a.phiInputs = append(a.phiInputs, phiInput{m.edge, dst, src})
			partner := a.addMoveSource(src, dst, readPhi, a.blocks[e.from].to-1, e.price)
			a.addUse(dst, plainUse(writePhi, b.from, e.price, partner))
		}
		if len(a.phiInputs) == inputs {
			a.addUse(dst, plainUse(writePhi, b.from, 0, -1))
		}
	}
}

// isMove reports whether i is a copy that the allocator's own moves replace.
func (a *Allocator) isMove(i mir.Inst) bool {
	if a.f.Insts[i].Op != mir.Copy {
		return false
	}
	operands := a.f.Operands(i)
	return isPlain(operands[0]) && !a.values[operands[0].Reg().Index()].remat &&
		(isPlain(operands[1]) || !operands[1].IsVirtual())
}

// tiedDef returns the index of the definition in whose register the use at index k is read, or -1.
func tiedDef(operands []mir.Operand, k int) int {
	follows := -1
	for n, o := range operands {
		if use, tied := o.TiedTo(); tied && use == k {
			return n
		} else if tied && follows < 0 && followsTie(operands, n, k) {
			follows = n
		}
	}
	return follows
}

func hasTie(operands []mir.Operand) bool {
	for n := range operands {
		if _, tied := operands[n].TiedTo(); tied {
			return true
		}
	}
	return false
}

func (a *Allocator) collectInst(i mir.Inst, start point, b *block) {
	f := a.f
	d, operands := &f.Insts[i], f.Operands(i)
	if a.isMove(i) {
		dst := int32(operands[0].Reg().Index())
		partner := a.addMoveSource(operands[1].Reg(), dst, readMove, start+idle, b.freq)
		a.addUse(dst, plainUse(writeCopy, start+reading, b.freq, partner))
		return
	}
	if clobbers := f.Clobbers(i); !clobbers.Empty() {
		a.clobber(clobbers, start+writing)
	}
	if d.Is(mir.ReturnsTwice) {
		a.setjmps = append(a.setjmps, start+writing)
	}
	ties := a.hasTies && hasTie(operands)
	for n := range operands {
		o := &operands[n]
		if !o.IsVirtual() {
			if o.IsDef() {
				from := start + writing
				if o.IsEarly() {
					from = start + reading
				}
				a.reserve(o.Reg(), a.widthOf(o.Class), from, start+pointsPerStep)
			}
			continue
		}
		v := int32(o.Reg().Index())
		if r, fixed := o.FixedReg(); fixed {
			a.collectFixed(d, o, r, start, b)
			continue
		}
		u := use{freq: b.freq, partner: -1, manner: manner{class: o.Class, fixed: -1}}
		tiedTo, tied := o.TiedTo()
		switch {
		case tied:
			u.kind, u.at = writeEarly, start+reading
			u.partner = a.addMoveSource(operands[tiedTo].Reg(), v, readMove, start+idle, b.freq)
			if u.class == 0 {
				u.class = operands[tiedTo].Class
			}
		case o.IsEarly():
			u.kind, u.at = writeEarly, start+reading
		case o.IsDef() && (a.values[v].remat || d.Op == mir.Undef):
			u.kind, u.at = writeRemat, start+writing
		case o.IsDef():
			u.kind, u.at = write, start+writing
			if n+1 < len(operands) && operands[n+1].IsVirtual() && operands[n+1].IsUse() {
				u.partner, u.offset = int32(operands[n+1].Reg().Index()), weakHint
				if d.Op == mir.Extract {
					u.offset = int8(operands[2].Imm)
				}
			}
		case ties && tiedDef(operands, n) >= 0:
			continue
		case o.IsLate():
			u.kind, u.at = readLate, start+reading
		default:
			u.kind, u.at = read, start+reading
		}
		a.addUse(v, u)
	}
}

// collectFixed reserves the register of a fixed operand and adds its use, if the value must be alive for it.
func (a *Allocator) collectFixed(d *mir.InstData, o *mir.Operand, r mir.Reg, start point, b *block) {
	from, to := start+reading, start+pointsPerStep
	u := use{freq: b.freq, partner: -1, manner: manner{fixed: int8(r)}}
	switch {
	case o.IsUse():
		u.kind, u.at = readMove, start+idle
		if !o.IsLate() {
			to = start + writing
		}
	case d.Is(mir.Terminator):
		u.kind, u.at = writeExit, start+writing
	default:
		u.kind, u.at = writeFixed, start+pointsPerStep
	}
	if d.Op == mir.Incoming {
		from = b.from
		if b.from == 0 && a.mayReturnEarly() {
			a.spared.Add(r)
		}
	} else if o.IsDef() && !o.IsEarly() {
		from = start + writing
	}
	a.reserve(r, a.widthOf(a.f.ClassOf(o.Reg())), from, to)
	if v := o.Reg().Index(); o.IsDef() || !a.values[v].cheap() {
		a.addUse(int32(v), u)
	}
}

func (a *Allocator) widthOf(c mir.Class) int { return max(a.classes[c].width, 1) }
