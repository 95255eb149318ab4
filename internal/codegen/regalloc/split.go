package regalloc

import (
	"math/bits"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

const (
	// maxDepth bounds how often the points of a web are laid out and cut again.
	maxDepth = 6
	// sparseInterval is how many points an interval may have for each load that a register would save, and still be
	// worth a plan. On the workloads, planning for sparser ones took an eighth of the allocator's time and gained nothing.
	sparseInterval = 32 * pointsPerStep
	// longInterval is the size beyond which what a split leaves over must matter to be split again.
	longInterval = 200 * pointsPerStep
)

type splitter struct {
	cutter
	best, trial         plan
	regions             []region
	linkHeads, linkNext []int32

	cuts                     []segment
	cutOwners                []int32
	pieceSegments, pieceUses []span
}

// split handles an interval that no register is free for.
func (a *Allocator) split(id int32) {
	iv := &a.intervals[id]
	sparse := iv.cost*sparseInterval < float32(iv.size) && !a.Size
	if iv.depth >= maxDepth || iv.uses.len() == 0 || iv.allowed == 0 || sparse {
		a.giveUp(id)
		return
	}
	c := a.classOfInterval(iv)
	a.layOut(iv)
	a.planRegisters(iv, iv.allowed, a.unopened(c))
	// Lighter intervals may be in the way, which only a denser piece can evict. What can be recomputed is worth that only for its bytes.
	mayEvict := iv.stage != run && (a.webs[iv.web].remat == mir.NoInst || a.Size)
	if mayEvict && a.best.cost > sizeFreq+iv.cost/16 && iv.cost > float32(len(a.nodes))*sizeFreq {
		target := a.best.cost * 0.75
		a.planDense(iv, true, target)
		if iv.allowed&a.f.Machine.CalleeSaved[c.base>>6] != 0 && a.hasCall(a.nodes[0].from, a.nodes[len(a.nodes)-1].to) {
			a.planDense(iv, false, min(target, a.best.cost*0.6))
		}
	}
	a.follow(id, &a.best)
}

// avoidSave splits an interval instead of giving it a fresh callee-saved
// register, if that is cheaper: when the calls that it crosses are cold, say.
func (a *Allocator) avoidSave(id int32) bool {
	iv := &a.intervals[id]
	limit := saveCost - a.forgone
	if iv.depth >= maxDepth || a.isTooMuchWork(iv) || iv.cost >= limit && !a.crossesColdCalls(iv, limit) {
		return false
	}
	starts := iv.allowed &^ a.unopened(a.classOfInterval(iv))
	a.layOut(iv)
	a.planRegisters(iv, starts, 0)
	if a.best.cost >= limit {
		return false
	}
	a.forgone += max(a.best.cost, 0) / 4
	a.follow(id, &a.best)
	return true
}

// crossesColdCalls reports whether iv crosses calls, in blocks that together run less often than limit.
func (a *Allocator) crossesColdCalls(iv *interval, limit float32) bool {
	sum := float32(0)
	for _, s := range a.segmentsIn(iv.segments) {
		for from := s.from; from < s.to && a.hasCall(from, s.to); {
			b := a.blockAt(from)
			if a.hasCall(from, min(s.to, b.to)) {
				if sum += b.freq; sum >= limit {
					return false
				}
			}
			from = b.to
		}
	}
	return sum > 0
}

// planRegisters leaves in a.best the plan for the most promising of the
// registers, or that of keeping nothing inside if that is cheaper.
func (a *Allocator) planRegisters(iv *interval, starts, unopened uint64) {
	c := a.classOfInterval(iv)
	a.best = plan{inside: reuse.Zeroed(a.best.inside, len(a.nodes)), reg: mir.NoReg}
	a.price(&a.best)

	// A register's trouble is the weight of the uses and gaps where it is taken.
	var trouble [64]float32
	useful := uint64(0)
	charge := func(busy uint64, amount float32) {
		for busy &= starts; busy != 0; busy &= busy - 1 {
			trouble[bits.TrailingZeros64(busy)] += amount
		}
	}
	// Neighbours mostly have the same registers taken, and are charged together.
	var lastBusy uint64
	var owed float32
	pass := func(busy uint64, freq float32) {
		if busy &= starts; busy != lastBusy {
			charge(lastBusy, owed)
			lastBusy, owed = busy, 0
		}
		owed += min(freq, iv.cost/4)
	}
	for k := range a.nodes {
		if n := &a.nodes[k]; n.freq > 0 {
			pass(n.busy, n.freq)
		} else if n.gain > 0 {
			useful |= ^n.busy
			charge(n.busy, n.gain)
			if n.fixed >= 0 {
				trouble[n.fixed&63] -= n.fixedFreq * (1 - moveWorth)
			}
		}
	}
	for k, busy := range a.gaps {
		l := &a.links[k]
		pass(busy|a.nodes[l.from].busy|a.nodes[l.to].busy, l.freq)
	}
	charge(lastBusy, owed)
	charge(unopened, saveCost)

	if starts &= useful; starts == 0 {
		return
	}
	// Planning for the next three as well gained nothing on the workloads.
	r := firstOf(c, starts)
	for _, other := range c.Order {
		if starts>>(other&63)&1 != 0 && trouble[other&63] < trouble[r&63] {
			r = other
		}
	}
	a.trial.reg, a.trial.avoidCalls = r, false
	a.solve(&a.trial, min(iv.weight, iv.cost)/1024)
	if unopened>>(r&63)&1 != 0 {
		a.trial.cost += saveCost
	}
	if a.trial.cost < a.best.cost {
		a.best, a.trial = a.trial, a.best
	}
}

// planDense replaces a.best by a plan that keeps the dense parts of iv, if that
// costs less than target and is not the whole of an interval that has already failed.
func (a *Allocator) planDense(iv *interval, avoidCalls bool, target float32) {
	p := &a.trial
	p.reg, p.avoidCalls = mir.NoReg, avoidCalls
	a.solve(p, iv.cost/float32(iv.size+sizeBias)/2)
	if p.cost >= target {
		return
	}
	size := int32(0)
	regions, _ := a.regionsOf(p)
	for _, r := range regions {
		size += r.to - r.from
	}
	if size > 0 && (size < iv.size-iv.size/8 || iv.stage == rest || avoidCalls && a.crossesColdCalls(iv, maxFreq)) {
		a.best, a.trial = a.trial, a.best
	}
}

// follow splits an interval as p says.
func (a *Allocator) follow(id int32, p *plan) {
	regions, pieces := a.regionsOf(p)
	if pieces == 0 {
		a.giveUp(id)
		return
	}
	stage, cost := a.intervals[id].stage, a.intervals[id].cost
	first := a.carve(id, regions, pieces)
	for piece := first; piece < first+pieces; piece++ {
		if stage == run {
			a.intervals[piece].stage = run
		}
		if p.reg != mir.NoReg {
			a.occupy(piece, p.reg)
		} else {
			a.enqueue(piece)
		}
	}
	switch left := &a.intervals[first+pieces]; {
	case left.stage == replaced:
	case stage == run:
		left.stage = run
		a.postpone(first + pieces)
	case left.uses.len() == 0 || left.size > longInterval && (left.depth > 2 || left.cost < cost/8):
		a.giveUp(first + pieces)
	default:
		left.stage = rest
		a.postpone(first + pieces)
	}
}

// giveUp puts an interval in memory, but for runs of uses within a block,
// which may yet share a register, and for the definitions that need one.
func (a *Allocator) giveUp(id int32) {
	iv := a.intervals[id]
	w := &a.webs[iv.web]
	uses, segments := a.usesIn(iv.uses), a.segmentsIn(iv.segments)
	regions := a.regions[:0]
	for n := 0; n < len(uses); {
		for len(segments) > 0 && segments[0].to <= uses[n].at {
			segments = segments[1:]
		}
		if len(segments) == 0 || uses[n].at < segments[0].from {
			n++ // a dead definition
			continue
		}
		first := &uses[n]
		from, to := first.extent()
		limit := min(segments[0].to, a.blockAt(from).to)
		from = max(from, segments[0].from)
		isRun := false
		for n++; iv.stage != run && n < len(uses) && uses[n].at < limit && uses[n].kind < readPhi; n++ {
			_, end := uses[n].extent()
			if a.hasCall(from+1, min(end, limit)) || first.kind == writePhi {
				break
			}
			to, isRun = max(to, end), isRun || stepOf(uses[n].at) != stepOf(first.at)
		}
		if isRun || first.kind.writes() && first.kind.needsRegister() {
			if len(regions) > 0 {
				from = max(from, regions[len(regions)-1].to)
			}
			regions = append(regions, region{from, min(to, limit), int32(len(regions))})
		}
	}
	a.regions = regions
	w.split, w.spilled = true, true
	if count := int32(len(regions)); count > 0 {
		first := a.carve(id, regions, count)
		for n, r := range regions {
			piece := first + int32(n)
			if p := &a.intervals[piece]; a.uses[p.uses.first].kind.writes() && a.uses[p.uses.first].kind.needsRegister() && r.to == nextIdle(r.from) {
				a.require(piece, minimal)
			} else {
				p.stage, p.depth = run, maxDepth-2
			}
			a.enqueue(piece)
		}
		id = first + count
	}
	if a.intervals[id].stage != replaced {
		a.intervals[id].stage = inMemory
		a.makeTemporaries(id)
	}
}

// makeTemporaries gives each step that reads an interval in memory a register to load it into.
func (a *Allocator) makeTemporaries(id int32) {
	web, uses := a.intervals[id].web, a.intervals[id].uses
	for n := uses.first; n < uses.end; n++ {
		if kind := a.uses[n].kind; kind != read && kind != readLate {
			continue
		}
		first, at := n, a.uses[n].at
		for n+1 < uses.end && a.uses[n+1].at == at {
			n++
		}
		s := segment{from: at, to: at + 1}
		if a.uses[n].kind == readLate {
			s.to++
		}
		a.segments = append(a.segments, s)
		end := int32(len(a.segments))
		temp := a.newInterval(web, span{end - 1, end}, span{first, n + 1}, maxDepth)
		a.require(temp, temporary)
		a.enqueue(temp)
	}
}
