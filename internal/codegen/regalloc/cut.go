package regalloc

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// To split an interval it is laid out as a graph. Nodes are its uses and the
// ends of its blocks; links are the gaps between those, and edges of the
// control flow graph. A plan puts each node inside a register or outside. It
// pays for uses that are outside, and for loads and stores on links that cross.

type node struct {
	from, to point
	// freq is that of its block if it is all of that, with no use.
	freq float32
	// gain is what being inside saves at its uses.
	gain float32
	// entry is how often it is entered from beyond the interval.
	entry float32
	// fixedFreq is the frequency of its moves to or from the register fixed.
	fixedFreq float32
	fixed     int8
	reads     bool
	// busy holds the first units of the registers that are taken here.
	busy uint64
}

type link struct {
	from, to int32
	freq     float32
	rank     uint8 // of an edge
}

// A plan says which nodes are inside.
type plan struct {
	inside []bool
	// reg is the register that is free inside. Without one, the plan only
	// shrinks the interval to its dense parts, which may then evict others.
	reg        mir.Reg
	avoidCalls bool
	cost       float32
	stores     float32
}

// holds reports whether both ends of a link are inside.
func (p *plan) holds(l link) bool { return p.inside[l.from] && p.inside[l.to] }

type cutter struct {
	nodes []node
	// links holds the gaps in order, then the edges, the most frequent first.
	links, unsorted []link
	gaps            []uint64 // for each gap, the first units of the registers that are taken there
	clusters        unionFind
	margins         []float32
	// storeCap is the most that all stores together can cost.
	loadCost, storeCap float32
}

const (
	// storeWorth discounts each store of a plan, as the others may make it redundant.
	storeWorth = 0.7
	never      = -1e30
)

func (c *cutter) storeCost(freq float32) float32 { return min(freq, c.storeCap) * storeWorth }

// layOut builds the graph of an interval.
func (a *Allocator) layOut(iv *interval) {
	w := &a.webs[iv.web]
	a.loadCost, a.storeCap = max(w.loadCost, 0.01), w.defFreq
	a.nodes, a.links = a.nodes[:0], a.links[:0]
	a.stamp++
	a.effort -= int(iv.size)
	entries := a.work[:0]
	uses := a.usesIn(iv.uses)
	var end point = -1
	chained, entered := false, false
	for _, s := range a.segmentsIn(iv.segments) {
		// A tie or a copy within the web carries the value from one segment to the next.
		if s.from != end || phaseOf(s.from) != reading {
			chained, entered = false, !s.defined || phaseOf(s.from) == reading && !startsWithUse(uses, s.from)
		}
		for from := s.from; from < s.to; {
			index := a.steps[stepOf(from)].block
			b := &a.blocks[index]
			end = min(s.to, b.to)
			// A block that the value only passes through is one node, unless a load at its end could serve several edges.
			if from == b.from && end == b.to && (len(uses) == 0 || uses[0].at >= end) && (b.succs.len() == 1 || !a.hasCall(from, end)) {
				entries = append(entries, int32(len(a.nodes)))
				a.marks[index].stamp, a.marks[index].exit = a.stamp, int32(len(a.nodes))
				a.addNode(from, end).freq = b.freq
				from = end
				continue
			}
			add := func(lo, hi point) *node {
				lo, hi = max(lo, from), min(hi, end)
				last := len(a.nodes) - 1
				if chained && lo < a.nodes[last].to {
					a.nodes[last].to = max(a.nodes[last].to, hi)
					return &a.nodes[last]
				}
				n := a.addNode(lo, hi)
				if chained {
					a.links = append(a.links, link{from: int32(last), to: int32(last + 1), freq: b.freq})
				} else if entered {
					n.entry = b.freq
				}
				chained = true
				return n
			}
			if from == b.from {
				chained, entered = false, false
				add(from, from+1)
				entries = append(entries, int32(len(a.nodes)-1))
			}
			for ; len(uses) > 0 && uses[0].at < end; uses = uses[1:] {
				if u := &uses[0]; u.at >= from {
					a.noteUse(add(u.extent()), w, u)
				}
			}
			if end == b.to {
				add(end-2, end)
				a.marks[index].stamp, a.marks[index].exit = a.stamp, int32(len(a.nodes)-1)
			}
			from = end
		}
	}
	a.work = entries
	a.findInterference(a.classOfInterval(iv))
	a.linkEdges(entries, w)
}

func (c *cutter) addNode(from, to point) *node {
	c.nodes = append(c.nodes, node{})
	n := &c.nodes[len(c.nodes)-1]
	n.from, n.to, n.fixed = from, to, -1
	return n
}

func startsWithUse(uses []use, at point) bool { return len(uses) > 0 && uses[0].at <= at }

func (a *Allocator) noteUse(n *node, w *web, u *use) {
	switch {
	case u.kind == writeRemat:
		n.gain -= u.freq * w.loadCost
	case u.kind.writes():
		n.gain += w.worth(u) * storeWorth
	default:
		n.gain += w.worth(u)
		n.reads = true
	}
	if u.fixed >= 0 {
		n.fixed, n.fixedFreq = u.fixed, u.freq
	}
}

func (a *Allocator) findInterference(c *class) {
	busy := &a.busy[c.base>>6]
	for k := range a.nodes {
		n := &a.nodes[k]
		n.busy = c.touching(busy.taken(n.from, n.to))
	}
	a.gaps = reuse.Resized(a.gaps, len(a.links))
	for k, l := range a.links {
		a.gaps[k] = c.touching(busy.taken(a.nodes[l.from].to, a.nodes[l.to].from))
	}
}

// linkEdges adds the edges between the interval's blocks, in order of rank.
func (a *Allocator) linkEdges(entries []int32, w *web) {
	var starts [edgeRanks + 1]int32
	found, edges, marks := a.unsorted[:0], a.edges, a.marks
	for _, to := range entries {
		n := &a.nodes[to]
		for _, k := range a.predsOf(a.blockAt(n.from)) {
			if e, m := &edges[k], &marks[edges[k].from]; m.stamp == a.stamp {
				found = append(found, link{from: m.exit, to: to, freq: e.price, rank: e.rank})
				starts[e.rank+1]++
			} else if w.split && (n.gain == 0 || n.reads) {
				n.entry += e.freq
			}
		}
	}
	a.unsorted, starts[0] = found, int32(len(a.links))
	for rank := range edgeRanks {
		starts[rank+1] += starts[rank]
	}
	a.links = append(a.links, found...)
	for _, l := range found {
		a.links[starts[l.rank]] = l
		starts[l.rank]++
	}
}

// blocked reports whether p cannot keep the value inside along link k.
func (a *Allocator) blocked(p *plan, k int) bool { return k < len(a.gaps) && a.blockedGap(p, k) }

func (a *Allocator) blockedGap(p *plan, k int) bool {
	if p.reg != mir.NoReg {
		return a.gaps[k]>>(p.reg&63)&1 != 0
	}
	return p.avoidCalls && a.hasCall(a.nodes[a.links[k].from].to, a.nodes[a.links[k].to].from)
}

func (n *node) gainIn(r mir.Reg) float32 {
	if r != mir.NoReg && mir.Reg(n.fixed) == r {
		return n.gain + n.fixedFreq*(1-moveWorth)
	}
	return n.gain
}

// solve finds a cheap cut for p, charging rent for each point inside.
//
// Each node has a margin by which it prefers to be inside. Links are taken
// from the most frequent down, and join the clusters at their ends unless those
// disagree by more than the link costs. That is exact on a path, nearly so on
// the graphs of real programs, and takes linear time.
func (a *Allocator) solve(p *plan, rent float32) {
	margins := reuse.Resized(a.margins, len(a.nodes))
	a.margins = margins
	for k := range a.nodes {
		n := &a.nodes[k]
		margins[k] = n.gainIn(p.reg) - n.entry*a.loadCost - rent*float32(n.to-n.from)
		if p.reg != mir.NoReg && n.busy>>(p.reg&63)&1 != 0 || p.avoidCalls && a.hasCall(n.from, n.to) {
			margins[k] = never
		}
	}
	for k, l := range a.links[:len(a.gaps)] {
		if a.blockedGap(p, k) {
			margins[l.from] -= a.storeCost(l.freq)
			margins[l.to] -= l.freq * a.loadCost
		} else {
			half := rent * float32(a.nodes[l.to].from-a.nodes[l.from].to) / 2
			margins[l.from] -= half
			margins[l.to] -= half
		}
	}
	a.clusters.reset(len(a.nodes))
	clusters, links := a.clusters, a.links
	for k := range links {
		l := &links[k]
		if a.blocked(p, k) {
			continue
		}
		x, y := clusters.find(l.from), clusters.find(l.to)
		if x == y {
			continue
		}
		// No price is negative, so only clusters whose margins differ in sign can disagree.
		if (margins[x] > 0) != (margins[y] > 0) && a.charge(l, &margins[x], &margins[y]) {
			continue
		}
		clusters[y] = x
		if margins[x] += margins[y]; margins[x] < never {
			margins[x] = never
		}
	}
	p.inside = reuse.Resized(p.inside, len(a.nodes))
	for k := range p.inside {
		p.inside[k] = margins[clusters.find(int32(k))] > 0
	}
	a.price(p)
}

// charge cuts a link if the clusters at its ends disagree by more than that costs, and takes the cost from their margins.
func (c *cutter) charge(l *link, from, to *float32) (cut bool) {
	in, out, price := from, to, c.storeCost(l.freq)
	if *from < *to {
		in, out, price = to, from, l.freq*c.loadCost
	}
	if cut = min(*in, -*out) > price; cut {
		*in -= price
		*out += price
	}
	return cut
}

// price works out what p costs in loads, stores and moves.
func (a *Allocator) price(p *plan) {
	var cost, stores float32
	inside, links, anyInside := p.inside[:len(a.nodes)], a.links, false
	for k := range a.nodes {
		switch n := &a.nodes[k]; {
		case inside[k]:
			anyInside = true
			cost += n.entry*a.loadCost + n.gain - n.gainIn(p.reg) + max(-n.gain, 0)
		case n.reads:
			cost += n.gain
		case n.gain > 0:
			stores += n.gain / storeWorth
		}
	}
	for k := 0; anyInside && k < len(links); k++ {
		l := &links[k]
		from, to := inside[l.from], inside[l.to]
		if from != to || from && a.blocked(p, k) {
			if from {
				stores += l.freq
			}
			if to {
				cost += l.freq * a.loadCost
			}
		}
	}
	p.cost, p.stores = cost+min(stores, a.storeCap), stores
}

// regionsOf turns p into regions, one piece for each connected part of its
// inside, and returns the number of pieces.
func (a *Allocator) regionsOf(p *plan) ([]region, int32) {
	if !slices.Contains(p.inside, true) {
		return nil, 0
	}
	if p.stores >= a.storeCap {
		a.trim(p)
	}
	a.clusters.reset(len(a.nodes))
	for k, l := range a.links {
		if p.holds(l) && !a.blocked(p, k) {
			a.clusters[a.clusters.find(l.to)] = a.clusters.find(l.from)
		}
	}
	pieces := reuse.Zeroed(a.work, len(a.nodes))
	a.work = pieces
	regions, count, gap := a.regions[:0], int32(0), 0
	for k := range int32(len(a.nodes)) {
		continues := false
		if gap < len(a.gaps) && a.links[gap].to == k {
			continues, gap = p.holds(a.links[gap]) && !a.blockedGap(p, gap), gap+1
		}
		if !p.inside[k] {
			continue
		}
		n, root := &a.nodes[k], a.clusters.find(k)
		if pieces[root] == 0 {
			count++
			pieces[root] = count
		}
		if last := len(regions) - 1; continues || last >= 0 && regions[last].to == n.from && regions[last].piece == pieces[root]-1 {
			regions[last].to = n.to
		} else {
			regions = append(regions, region{n.from, n.to, pieces[root] - 1})
		}
	}
	a.regions = regions
	return regions, count
}

// trim gives up the register wherever no read follows inside. That is free once
// the value is stored at its definitions.
func (a *Allocator) trim(p *plan) {
	heads := reuse.Zeroed(a.linkHeads, len(a.nodes))
	next := reuse.Resized(a.linkNext, len(a.links))
	a.linkHeads, a.linkNext = heads, next
	for k, l := range a.links {
		if p.holds(l) && !a.blocked(p, k) {
			next[k], heads[l.to] = heads[l.to], int32(k+1)
		}
	}
	work := a.work[:0]
	for k := range a.nodes {
		if p.inside[k] = p.inside[k] && a.nodes[k].reads; p.inside[k] {
			work = append(work, int32(k))
		}
	}
	for n := 0; n < len(work); n++ {
		for k := heads[work[n]]; k != 0; k = next[k-1] {
			if from := a.links[k-1].from; !p.inside[from] {
				p.inside[from] = true
				work = append(work, from)
			}
		}
	}
	a.work = work
}
