package jit

import (
	"maps"
	"sync/atomic"

	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The second tier translates one region at a time. It has a compiler and an emitter of its own, and knows none of the code
// that exists: every call and every way out of its region is an exit, until the engine links it. So on the assistant's
// goroutine it shares only two things. The profile has a lock, and the guest's code is pinned while it is being lifted.

// promoter is the second tier.
type promoter struct {
	compiler
	// root is that of the region at hand, or nil.
	root      *course
	abandoned atomic.Bool
	result    piece
}

func (e *Engine) newPromoter() *promoter {
	p := &promoter{}
	p.compiler = compiler{common: &e.common, profile: &e.profile, tier: secondTier, machine: e.machine.Emitter(host.HotArea)}
	p.pause = func() bool {
		if p.source != &e.local {
			e.assistant.tasks[firstTier].try()
		}
		return p.abandoned.Load()
	}
	return p
}

// isPromoting reports whether a region of the second tier has yet to be installed.
func (e *Engine) isPromoting() bool { return e.second != nil && e.second.root != nil }

// promote has the hot code from root on translated. The first tier was sampled in hot, on the way to next.
func (e *Engine) promote(root, hot *course, next specialise.Key) {
	if e.second == nil {
		e.second = e.newPromoter()
	}
	p := e.second
	p.source, p.translations = &e.local, &translations{wary: maps.Clone(e.wary), calls: map[uint64][]host.Link{}}
	// The old code is entered by its labels, and here it has gone round without meeting one that the new code has.
	mustJoin := hot.promoted
	gather := func() {
		p.gatherHot(root.key)
		if b, ok := p.heads[head{Key: next}]; ok && mustJoin {
			p.nodes[b].joins = true
		}
	}
	switch {
	case !e.after.aside:
		gather()
		p.result = p.translateHot()
		e.install(p, root)
	case e.hart.CanDetach():
		p.root, p.source = root, e.remoteSource()
		e.hart.Mem.Pin()
		e.assistant.post(secondTier, func() {
			func() {
				defer e.hart.Mem.Unpin()
				gather()
			}()
			p.result = p.translateHot()
		})
	default:
		gather()
		p.root, p.source = root, e.remoteSource()
		e.assistant.post(secondTier, func() { p.result = p.translateHot() })
	}
}

// installIfReady must not be called while a request is pending.
func (e *Engine) installIfReady() {
	if e.isPromoting() && e.assistant.tasks[secondTier].hasEnded() {
		e.install(e.second, e.endPromotion())
	}
}

// endPromotion waits for the region at hand, and returns its root.
func (e *Engine) endPromotion() (root *course) {
	root, e.second.root = e.second.root, nil
	e.assistant.tasks[secondTier].wait()
	return root
}

// abandonPromotion drops any region that has yet to be installed.
func (e *Engine) abandonPromotion() {
	if e.isPromoting() {
		e.second.abandoned.Store(true)
		defer e.second.abandoned.Store(false)
		e.endPromotion()
	}
}

// install links the second tier's region, makes its labels those of their keys, and its code the entry of its root.
func (e *Engine) install(p *promoter, root *course) {
	code := e.load(p.result)
	root.samples = 0
	for tagged, calls := range p.calls {
		e.calls[tagged] = append(e.calls[tagged], calls...)
		if callee := e.entries[tagged]; callee != 0 {
			e.redirect(calls, callee)
		}
	}
	superseded := e.adoptLabels(&p.region)
	if !root.key.Known {
		e.setEntry(root.key, code)
	}
	for _, old := range superseded {
		e.supersede(old, old.key != root.key)
	}
}

// adoptLabels returns the labels that those of a region take the place of.
func (e *Engine) adoptLabels(r *region) (superseded []*label) {
	for _, b := range r.order {
		n := &r.nodes[b]
		if n.frame != 0 || n.isCopy || !n.head {
			continue
		}
		key := n.label.key
		e.course(key).promoted = true
		// Each case of an interpreter's switch has a copy of the dispatch, and one of those will do for all.
		old := e.labels[key]
		if !n.joins || old != nil && old.tier == secondTier && b != 0 && n.loop < 0 {
			continue
		}
		if e.labels[key] = n.label; old != nil {
			superseded = append(superseded, old)
		}
	}
	return superseded
}

// supersede points the jumps to a label at the one that its key has now.
func (e *Engine) supersede(old *label, entryToo bool) {
	if len(old.links) > 0 {
		e.lead(old.links, old.key, e.compile(&sideExit{key: old.key, state: old.state}))
	}
	if entryToo && !old.key.Known && e.entries[tagOf(old.key)] > 0 {
		e.setEntry(old.key, e.compile(&sideExit{key: old.key, state: e.convention}))
	}
}
