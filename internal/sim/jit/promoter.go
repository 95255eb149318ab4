package jit

import (
	"maps"
	"sync/atomic"

	"rivet/internal/base/parallel"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The second tier translates one region at a time, on another goroutine while the program runs on. The engine installs
// the code at the first exit after it is ready. Which exit that is cannot be seen, as the tiers differ only in dead registers.
//
// The second tier has a compiler, an emitter and a lifter of its own, and knows none of the code that exists: every
// call and every way out of its region is an exit, until the engine links it. So it shares only two things. The profile
// has a lock, and the guest's code is pinned for as long as it is being lifted.

// promoter is the second tier.
type promoter struct {
	compiler
	// snapshot is the hart as it was when the region at hand was begun.
	snapshot hart.Hart
	// root is that of the region at hand, or nil. Its task is nil if it has been translated in line.
	root      *course
	task      *parallel.Task
	abandoned atomic.Bool
	code      host.Code
}

func (e *Engine) newPromoter() *promoter {
	p := &promoter{}
	e.hart.Snapshot(&p.snapshot)
	p.compiler = compiler{
		common: &e.common, profile: &e.profile, hart: &p.snapshot, tier: secondTier,
		machine: e.machine.Emitter(host.HotArea), lifter: e.lifter.For(&p.snapshot), isAbandoned: p.abandoned.Load,
	}
	return p
}

// isPromoting reports whether a region of the second tier has yet to be installed.
func (e *Engine) isPromoting() bool { return e.second != nil && e.second.root != nil }

// promote begins to translate the hot code from root on. The first tier was sampled in hot, on the way to next.
func (e *Engine) promote(root, hot *course, next specialise.Key) {
	if e.second == nil {
		e.second = e.newPromoter()
	}
	p := e.second
	e.hart.Snapshot(&p.snapshot)
	p.root, p.translations = root, &translations{wary: maps.Clone(e.wary), calls: map[uint64][]host.Link{}}
	// The old code is entered by its labels, and here it has gone round without meeting one that the new code has.
	mustJoin := hot.promoted
	gather := func() {
		p.gatherHot(root.key)
		if b, ok := p.heads[head{Key: next}]; ok && mustJoin {
			p.nodes[b].joins = true
		}
	}
	translate := func() { p.code = p.translateHot() }
	switch {
	case !e.after.aside:
		gather()
		translate()
	case e.hart.HasSettledCode():
		e.hart.Mem.Pin()
		p.task = parallel.Start(func() {
			func() {
				defer p.hart.Mem.Unpin()
				gather()
			}()
			translate()
		})
	default:
		gather()
		p.task = parallel.Start(translate)
	}
}

// installIfReady is for when generated code has just left.
func (e *Engine) installIfReady() {
	if p := e.second; e.isPromoting() && (p.task == nil || p.task.IsDone()) {
		root := p.root
		p.wait()
		e.install(p, root)
	}
}

// wait ends the work on the region at hand.
func (p *promoter) wait() {
	task := p.task
	if p.root, p.task = nil, nil; task != nil {
		task.Wait()
	}
}

// abandonPromotion drops any region that has yet to be installed.
func (e *Engine) abandonPromotion() {
	if e.isPromoting() {
		e.second.abandoned.Store(true)
		defer e.second.abandoned.Store(false)
		e.second.wait()
	}
}

// install links the second tier's region, makes its labels those of their keys, and its code the entry of its root.
func (e *Engine) install(p *promoter, root *course) {
	e.machine.Load(p.code)
	e.hotExits, root.samples = append(e.hotExits, regionExits{p.code.Address, p.exitTable}), 0
	for tagged, calls := range p.calls {
		e.calls[tagged] = append(e.calls[tagged], calls...)
		if code := e.entries[tagged]; code > 0 {
			e.redirect(calls, code)
		}
	}
	superseded := e.adoptLabels(&p.region)
	if !root.key.Known {
		e.setEntry(root.key, p.code.Address)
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
		e.link(&sideExit{key: old.key, state: old.state}, old.links...)
	}
	if entryToo && !old.key.Known && e.entries[tagOf(old.key)] > 0 {
		e.setEntry(old.key, e.compile(&sideExit{key: old.key, state: e.convention}))
	}
}
