package regalloc

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

type placeKind uint8

const (
	nowhere placeKind = iota // the value is dead or undefined
	inRegister
	inSlot
	recomputed
)

// place is where a value is: a register, a slot, or an instruction that makes it.
type place struct {
	kind placeKind
	n    int32
}

func register(r mir.Reg) place { return place{inRegister, int32(r)} }

// part is a segment of a split web with its place. In a spilled web the parts
// in registers lie within one block each, for the placement of stores.
type part struct {
	segment
	place place
}

// A site is where a set of simultaneous moves happens: one of three for each
// step, or one of two for each edge.
type site int32

const (
	afterPrevious = iota
	beforeStep
	withinStep
	sitesPerStep
)

// siteAt returns the site of the moves that lead to an idle or reading point.
func siteAt(p point) site { return site(p) }

// edgeSite returns the site of an edge's moves; the next has its late stores.
func (a *Allocator) edgeSite(e int32) site { return site(len(a.steps)*sitesPerStep) + site(2*e) }

type move struct {
	site     site
	src, dst place
	class    mir.Class
}

type temp struct {
	web, next int32
	reg       mir.Reg
}

type resolver struct {
	parts, loose []part
	partOwners   []int32
	partSpans    []span
	moves        []move
	temps        []temp
	tempHeads    []int32
	dead         []mir.Inst
}

// resolve rewrites operands to their registers and inserts all moves.
func (a *Allocator) resolve() {
	a.moves, a.dead = a.moves[:0], a.dead[:0]
	a.assignSlots()
	a.collectParts()
	a.resetStores()
	for n := range a.webs {
		if w := &a.webs[n]; w.split {
			a.joinParts(w)
		}
	}
	a.loadTemporaries()
	for _, in := range a.phiInputs {
		e := &a.edges[in.edge]
		a.transfer(a.edgeSite(in.edge), e.freq, in.src, a.blocks[e.from].to-1, in.dst, a.blocks[e.to].from)
	}
	for n := range a.blocks {
		b := &a.blocks[n]
		for phi := range a.phisOf(b.id) {
			a.f.Remove(phi)
		}
		for s := stepOf(b.from); s < stepOf(b.to); s++ {
			for i := range a.instsOf(s) {
				a.rewrite(i, s*pointsPerStep, b)
			}
		}
	}
	a.placeStores()
	a.insertMoves()
	for _, i := range a.dead {
		a.f.Remove(i)
	}
}

// home returns the place of a web that is not in a register.
func (w *web) home() place {
	switch {
	case w.remat == mir.NoInst:
		return place{inSlot, int32(w.slot)}
	case w.loadCost == 0:
		return place{}
	}
	return place{recomputed, int32(w.remat)}
}

func (a *Allocator) collectParts() {
	loose, owners := a.loose[:0], a.partOwners[:0]
	for n := range a.intervals {
		iv := &a.intervals[n]
		w := &a.webs[iv.web]
		if !w.split || iv.stage == replaced || iv.stage == temporary {
			continue
		}
		where := register(iv.reg)
		if iv.stage == inMemory {
			where = w.home()
		}
		for _, s := range a.segmentsIn(iv.segments) {
			for to := s.to; s.from < to; s.from, s.defined = s.to, false {
				if w.stored() && iv.stage != inMemory {
					s.to = min(to, a.blockAt(s.from).to)
				}
				loose, owners = append(loose, part{s, where}), append(owners, iv.web)
			}
		}
	}
	a.loose, a.partOwners = loose, owners
	if a.parts = a.parts[:0]; len(loose) == 0 {
		return
	}
	a.parts, a.partSpans = distribute(a.parts, loose, owners, reuse.Zeroed(a.partSpans, len(a.webs)))
	for n, s := range a.partSpans {
		if a.webs[n].parts = s; s.len() > 1 {
			slices.SortFunc(a.parts[s.first:s.end], func(x, y part) int { return int(x.from - y.from) })
		}
	}
}

// partAt returns the index of the part of a split web at a point, or -1.
func (a *Allocator) partAt(w *web, at point) int32 {
	low, high := w.parts.first, w.parts.end
	for low < high {
		switch mid := (low + high) >> 1; {
		case at < a.parts[mid].from:
			high = mid
		case at >= a.parts[mid].to:
			low = mid + 1
		default:
			return mid
		}
	}
	return -1
}

// placeOf returns where a value that is live at a point is.
func (a *Allocator) placeOf(v int32, at point) place {
	w := &a.webs[a.values[v].web]
	if !w.split {
		return register(w.reg)
	}
	return a.parts[a.partAt(w, at)].place
}

// isDefinedAt reports whether a definition of v at that point is not dead.
func (a *Allocator) isDefinedAt(v int32, at point) bool {
	_, found := slices.BinarySearchFunc(a.segmentsIn(a.values[v].segments), at, func(s segment, at point) int { return int(s.from - at) })
	return found
}

// sourceOf returns where a move at a point finds the register r.
func (a *Allocator) sourceOf(r mir.Reg, at point) place {
	if r == mir.NoReg {
		return place{}
	}
	if !r.IsVirtual() {
		return register(r)
	}
	if v := &a.values[r.Index()]; v.cheap() && v.loadCost == 0 {
		return place{}
	} else if v.cheap() {
		return place{recomputed, int32(v.def)}
	}
	return a.placeOf(int32(r.Index()), at)
}

func (a *Allocator) addMove(at site, src, dst place, class mir.Class) {
	if src != dst && src.kind != nowhere && (dst.kind == inRegister || dst.kind == inSlot) {
		a.moves = append(a.moves, move{at, src, dst, class})
	}
}

// joinParts carries a split web from part to part, within blocks and along edges.
func (a *Allocator) joinParts(w *web) {
	a.stamp++
	for n := w.parts.first; n < w.parts.end; n++ {
		p := &a.parts[n]
		for b := a.steps[stepOf(p.from)].block; int(b) < len(a.blocks) && a.blocks[b].to <= p.to; b++ {
			a.marks[b].stamp, a.marks[b].exit = a.stamp, n
		}
	}
	for n := w.parts.first; n < w.parts.end; n++ {
		p := &a.parts[n]
		b := a.steps[stepOf(p.from)].block
		if inside := a.blocks[b].from != p.from; inside || p.defined {
			if !p.defined {
				a.carry(w, siteAt(p.from), a.blocks[b].freq, n-1, n)
			}
			b++
		}
		for ; int(b) < len(a.blocks) && a.blocks[b].from < p.to; b++ {
			for _, k := range a.predsOf(&a.blocks[b]) {
				if e := &a.edges[k]; a.marks[e.from].exit != n {
					a.carry(w, a.edgeSite(k), e.freq, a.marks[e.from].exit, n)
				}
			}
		}
	}
}

// transfer makes the move of a phi or a copy.
func (a *Allocator) transfer(at site, freq float32, src mir.Reg, from point, dst int32, to point) {
	if !a.isDefinedAt(dst, to) {
		return
	}
	web := a.values[dst].web
	w := &a.webs[web]
	if src.IsVirtual() && a.values[src.Index()].web == web {
		if w.split {
			a.carry(w, at, freq, a.partAt(w, from), a.partAt(w, to))
		}
		return
	}
	source := a.sourceOf(src, from)
	a.addMove(at, source, a.placeOf(dst, to), w.class)
	if source.kind != nowhere {
		a.noteDefinition(w, to, at+1, freq)
	}
}

func (a *Allocator) loadTemporaries() {
	a.temps = append(a.temps[:0], temp{})
	for n := range a.intervals {
		iv := &a.intervals[n]
		if iv.stage != temporary {
			continue
		}
		if len(a.temps) == 1 {
			a.tempHeads = reuse.Zeroed(a.tempHeads, len(a.steps))
		}
		w, at := &a.webs[iv.web], a.segments[iv.segments.first].from
		a.addMove(siteAt(at), a.parts[a.partAt(w, at-1)].place, register(iv.reg), w.class)
		a.temps = append(a.temps, temp{iv.web, a.tempHeads[stepOf(at)], iv.reg})
		a.tempHeads[stepOf(at)] = int32(len(a.temps) - 1)
	}
}

// registerOf returns the register in which a step reads v.
func (a *Allocator) registerOf(v int32, at point) mir.Reg {
	if p := a.placeOf(v, at); p.kind == inRegister {
		return mir.Reg(p.n)
	}
	n := a.tempHeads[stepOf(at)]
	for a.temps[n].web != a.values[v].web {
		n = a.temps[n].next
	}
	return a.temps[n].reg
}

func (a *Allocator) rewrite(i mir.Inst, start point, b *block) {
	f := a.f
	op, operands := f.Insts[i].Op, f.Operands(i)
	if a.isMove(i) {
		a.transfer(siteAt(start+reading), b.freq, operands[1].Reg(), start+idle, int32(operands[0].Reg().Index()), start+reading)
		a.dead = append(a.dead, i)
		return
	}
	if a.hasTies && hasTie(operands) {
		a.rewriteTied(operands, start)
	}
	keep := op != mir.Incoming && op != mir.Undef
	for n := range operands {
		o := &operands[n]
		if !o.IsVirtual() {
			if o.IsDef() {
				a.noteWritten(o.Reg(), o.Class)
			}
			continue
		}
		v := int32(o.Reg().Index())
		class := a.classOf(v)
		r, fixed := o.FixedReg()
		switch _, tied := o.TiedTo(); {
		case o.IsUse() && fixed:
			a.addMove(siteAt(start+reading), a.sourceOf(o.Reg(), start+idle), register(r), class)
		case o.IsUse():
			r = a.registerOf(v, start+reading)
		case fixed:
			a.rewriteFixedDef(i, v, r, start, b)
		case a.values[v].remat || op == mir.Undef:
			if !a.isDefinedAt(v, start+writing) || a.placeOf(v, start+writing).kind != inRegister {
				keep = false
				continue
			}
			r = a.registerOf(v, start+writing)
		default:
			at := start + writing
			if tied || o.IsEarly() {
				at = start + reading
			}
			r = a.registerOf(v, at)
			a.noteDefinition(&a.webs[a.values[v].web], at, a.siteAfter(start, b), b.freq)
		}
		o.Ref, o.Class = int32(r), class
		if o.IsDef() && keep {
			a.noteWritten(r, class)
		}
	}
	switch op {
	case mir.Copy:
		a.moveWithin(start, operands[0].Reg(), operands[1].Reg(), operands[0].Class, keep && !f.Insts[i].Is(mir.Remat))
		keep = keep && f.Insts[i].Is(mir.Remat)
	case mir.Extract:
		a.moveWithin(start, operands[0].Reg(), operands[1].Reg()+mir.Reg(operands[2].Imm), operands[0].Class, true)
		keep = false
	case mir.Insert:
		a.moveWithin(start, operands[0].Reg()+mir.Reg(operands[3].Imm), operands[2].Reg(), operands[2].Class, true)
		keep = false
	}
	if !keep {
		a.dead = append(a.dead, i)
	}
}

// moveWithin does the work of a generic instruction by a move, which knows how to handle overlap.
func (a *Allocator) moveWithin(start point, dst, src mir.Reg, class mir.Class, wanted bool) {
	if class == 0 {
		class = a.bankOf(dst)
	}
	if wanted {
		a.addMove(site(start+withinStep), register(src), register(dst), class)
	}
}

// bankOf returns the class that moves all of the unit r.
func (a *Allocator) bankOf(r mir.Reg) mir.Class {
	for _, c := range a.classes[1:] {
		if slices.Contains(c.Order, r) {
			return c.Unit
		}
	}
	return 1
}

// noSite stands for the place after a terminator, where nothing can go.
const noSite site = -1

func (a *Allocator) siteAfter(start point, b *block) site {
	if start+pointsPerStep == b.to {
		return noSite
	}
	return siteAt(start + pointsPerStep)
}

func (a *Allocator) rewriteFixedDef(i mir.Inst, v int32, r mir.Reg, start point, b *block) {
	at, stored := start+pointsPerStep, siteAt(start+pointsPerStep+reading)
	if a.f.Insts[i].Is(mir.Terminator) {
		at, stored = start+writing, noSite
	}
	if !a.isDefinedAt(v, at) {
		return
	}
	w := &a.webs[a.values[v].web]
	if stored != noSite {
		a.addMove(siteAt(at), register(r), a.placeOf(v, at), w.class)
	}
	a.noteDefinition(w, at, stored, b.freq)
}

// rewriteTied moves each tied use into its definition's register.
func (a *Allocator) rewriteTied(operands []mir.Operand, start point) {
	defs := a.work[:0]
	for k, o := range operands {
		def := -1
		if _, fixed := o.FixedReg(); o.IsUse() && !fixed {
			def = tiedDef(operands, k)
		}
		defs = append(defs, int32(def))
	}
	a.work = defs
	for k, def := range defs {
		if def < 0 {
			continue
		}
		v := int32(operands[def].Reg().Index())
		r := a.registerOf(v, start+reading)
		a.addMove(siteAt(start+reading), a.sourceOf(operands[k].Reg(), start+idle), register(r), a.classOf(v))
		operands[k].Ref, operands[k].Class = int32(r), a.classOf(v)
	}
}

func (a *Allocator) noteWritten(r mir.Reg, class mir.Class) {
	a.f.Written[r>>6&1] |= (1<<a.widthOf(class) - 1) << (r & 63)
}
