package jit

import (
	"slices"
	"sync"
	"sync/atomic"

	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The first tier is translated from the few runs that the interpreter has seen, a piece at a time. It counts the
// ways of its branches, and is sampled whenever its fuel runs out. Where the samples add up, the second tier
// translates the whole hot part of a function again, from those counts.

// course is what the first tier has seen of a guest block.
type course struct {
	key    specialise.Key
	instrs int32
	end    specialise.End
	site   int32
	// in and out are the edges within a function.
	in, out []*edge
	// root is where a region for it should start. That counts the samples since its last promotion, up to those that are due.
	root                     *course
	samples, due, promotions int32
	// promoted says that the second tier has a copy.
	promoted bool
	// called says that it starts a function, and unpredicted that the second tier has left its indirect jump as it was.
	called, unpredicted bool
	visit               int32
}

type edge struct {
	from, to *course
	// branch is noCounter if the edge is not one way of a guest's branch.
	branch int32
	way    int
}

// The counters of a branch. The way that goes on in line is counted, and the other follows from how often the branch
// was reached. Copies of a branch differ in which way that is, so each of these has a counter for either way.
const (
	reached = 2 * iota
	wentOn
	// leftHot counts a way that the second tier had left out.
	leftHot
	branchCounters
)

// profile is shared by the tiers. Generated code goes on counting while the second reads it.
type profile struct {
	counts host.Machine
	limits *thresholds
	// counters is how many are in use.
	counters atomic.Int32

	lock    sync.Mutex
	courses map[specialise.Key]*course
	// starts has the addresses of the blocks that the first tier has translated.
	starts map[uint64]bool
	// branches holds the first counter of each branch or indirect jump, by its address.
	branches map[uint64]int32
	targets  []target
	visit    int32
	work     []*course
}

func (p *profile) isTranslated(pc uint64) bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.starts[pc]
}

// course returns that of a key, which is empty if the first tier has not translated it.
func (p *profile) course(key specialise.Key) *course {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.courseLocked(key)
}

func (p *profile) courseLocked(key specialise.Key) *course {
	c := p.courses[key]
	if c == nil {
		c = &course{key: key}
		p.courses[key] = c
	}
	return c
}

// branchOf returns the first counter of the guest's branch that ends b, or noCounter.
func (c *compiler) branchOf(b *specialise.Block) int32 {
	if b.End != specialise.Branch || b.Succs[0].Odds != specialise.Measured {
		return noCounter
	}
	return c.countersOf(b, branchCounters)
}

// siteOf is branchOf for an indirect jump or call.
func (c *compiler) siteOf(b *specialise.Block) int32 {
	if bucketsOf(b.End) == 0 {
		return noCounter
	}
	return c.countersOf(b, 2*bucketsOf(b.End))
}

func (c *compiler) countersOf(b *specialise.Block, count int32) int32 {
	pc := c.unit.Instrs[c.unit.Guests[b.Guest].EndInstr-1].PC
	c.lock.Lock()
	defer c.lock.Unlock()
	first, ok := c.branches[pc]
	if !ok {
		first = c.counters.Add(count) - count
		c.branches[pc] = first
	}
	return first
}

// survey adds the region at hand to the profile.
func (c *compiler) survey() {
	for b := range c.nodes {
		block, n := &c.unit.Blocks[b], &c.nodes[b]
		n.branch, n.site = c.branchOf(block), c.siteOf(block)
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	for b := range c.nodes {
		block, n := &c.unit.Blocks[b], &c.nodes[b]
		from := c.courseLocked(c.unit.Guests[block.Guest].Key)
		if n.course = from; block.Retires > 0 {
			from.instrs, from.end, from.site = block.Retires, block.End, n.site
			c.starts[from.key.PC] = true
		}
		if block.End == specialise.Call {
			c.courseLocked(block.Succs[0].Key).called = true
		}
		for way, t := range block.Exits() {
			if t.Block == specialise.Outside || c.nodes[t.Block].head {
				c.connect(from, t.Key, n.branch, way)
			}
		}
	}
}

func (p *profile) connect(from *course, to specialise.Key, branch int32, way int) {
	if !slices.ContainsFunc(from.out, func(e *edge) bool { return e.to.key == to }) {
		e := &edge{from, p.courseLocked(to), branch, way}
		from.out, e.to.in = append(from.out, e), append(e.to.in, e)
	}
}

// connectTargets adds the edges that an indirect jump has taken.
func (p *profile) connectTargets(from *course) {
	if p.targets = p.targetsOf(p.targets[:0], from.site, from.end); len(p.targets) != len(from.out) {
		for _, t := range p.targets {
			p.connect(from, specialise.Key{PC: t.pc}, noCounter, 0)
		}
	}
}

// timesTaken returns the count of one way of a branch.
func (p *profile) timesTaken(branch int32, way int) uint64 {
	count := func(kind int32, way int) uint64 { return p.counts.Counter(branch + kind + int32(way)) }
	// The counts may be rising, and a branch is reached before it goes on.
	otherWentOn := count(wentOn, 1-way)
	counted := count(wentOn, way) + count(reached, 1-way) - otherWentOn
	// The second tier does not count the way that it kept, so the other would come to seem the likelier.
	const mostShareLate = 8
	return counted + min(count(leftHot, way), (count(reached, 0)+count(reached, 1))/mostShareLate+p.limits.edge)
}

func (p *profile) isWarm(x *edge) bool {
	if x.branch == noCounter {
		return !x.from.unpredicted
	}
	return p.timesTaken(x.branch, x.way) >= p.limits.edge
}

// edgesOf returns those out of a block, or into it. A tail call does not make its callee a part of the caller.
func (p *profile) edgesOf(c *course, forward bool) []*edge {
	switch {
	case !forward && c.called:
		return nil
	case !forward:
		return c.in
	case c.end == specialise.JumpIndirect:
		p.connectTargets(c)
	}
	return c.out
}

// noteUnpredicted parts the targets of a block's indirect jump from it. Each will be the root of a region.
func (p *profile) noteUnpredicted(key specialise.Key) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.courseLocked(key).unpredicted = true
}

// explore visits the blocks that warm edges lead to from start, or back from it, until visit returns false.
// The caller holds the lock.
func (p *profile) explore(start *course, forward bool, visit func(*course) bool) {
	p.visit++
	p.work, start.visit = append(p.work[:0], start), p.visit
	for n := 0; n < len(p.work) && visit(p.work[n]); n++ {
		for _, x := range p.edgesOf(p.work[n], forward) {
			next := x.from
			if forward {
				next = x.to
			}
			if next.visit != p.visit && p.isWarm(x) {
				next.visit, p.work = p.visit, append(p.work, next)
			}
		}
	}
}

// rootOf returns the lowest block that leads to a hot one: the start of its function, or the top of its outermost
// loop. A region that began in the midst of nested loops would mistake which is the inner one.
func (p *profile) rootOf(hot *course) *course {
	root, size := hot, int32(0)
	p.explore(hot, false, func(c *course) bool {
		if c.key.PC < root.key.PC {
			root = c
		}
		size += c.instrs
		return size < mostInstrs/2
	})
	return root
}

// Each promotion of a root doubles the samples for the next, up to so many times, in case it keeps failing to help.
const mostDoublings = 12

// appraise finds the root of a hot block, and how many samples make up for translating from there.
func (p *profile) appraise(hot *course) {
	p.lock.Lock()
	defer p.lock.Unlock()
	root, size, reaches := p.rootOf(hot), int32(0), false
	p.explore(root, true, func(c *course) bool {
		size, reaches = size+c.instrs, reaches || c == hot
		return size < mostInstrs/2
	})
	if !reaches {
		root = hot
	}
	hot.root, root.due = root, (p.limits.samples+size/p.limits.instrsPerSample)<<min(root.promotions, mostDoublings)
}
