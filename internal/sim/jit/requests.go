package jit

import (
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The first tier makes one piece of code at a time, for a side exit or an entry. A new region is left to the assistant if
// the guest's code may be read from there. Until it is back, the assistant has the first tier's compiler and all its
// translations, and the engine asks for nothing else. It only counts, so whatever is hot by then is asked for next.

// source is where a compiler gets the guest's code.
type source struct {
	hart   *hart.Hart
	lifter *specialise.Lifter
	// runs tells how often the interpreter has entered a block, and isStart whether one starts at an address.
	runs    func(pc uint64) int64
	isStart func(pc uint64) bool
}

// request is the region that the assistant has been asked for.
type request struct {
	// pending says that there is one, and polls how often the engine has looked for it.
	pending bool
	polls   int32
	from    sideExit
	// runs has the interpreter's counts of the blocks that the region may take in, and frontier is for finding those.
	runs     map[uint64]int64
	frontier []uint64
	result   piece
}

// A program that keeps stopping for a region has nothing better to do than to wait for it. After so many polls the engine
// translates one itself that has not been begun, and after mostPolls it gives up its processor, which the assistant may need.
const patientPolls, mostPolls = 128, 1024

// remoteSource returns the assistant's.
func (e *Engine) remoteSource() *source {
	if e.remote == nil {
		e.remote = &source{hart: new(hart.Hart)}
		e.hart.Detach(e.remote.hart)
		e.remote.lifter = e.local.lifter.For(e.remote.hart)
		e.remote.runs = func(pc uint64) int64 { return e.request.runs[pc] }
		e.remote.isStart = func(pc uint64) bool { return e.remote.runs(pc) > 0 || e.isTranslated(pc) }
	}
	return e.remote
}

// isAtHand reports whether a side exit needs only some moves to reach code that exists.
func (e *Engine) isAtHand(side *sideExit) bool {
	return !e.request.pending && side.refused == nil && !side.dispatch && e.labels[side.key] != nil
}

// patience returns the thresholds for the first tier. Those of an engine with an assistant count on its help.
func (e *Engine) patience() *thresholds {
	if e.after.aside && !e.hart.CanDetach() {
		return &usual
	}
	return &e.after
}

// ask has a side exit replaced by code, now or soon, unless another is being replaced.
func (e *Engine) ask(side *sideExit) {
	switch {
	case e.request.pending:
	case e.isFull():
		e.forget()
	case e.after.aside && e.tiered && e.hart.CanDetach() && !side.dispatch && !e.isAtHand(side):
		e.askAssistant(side)
	default:
		e.connect(side, e.compile(side))
	}
}

// compile returns code of the first tier that goes on from a side exit, or 0 if there can be none.
func (e *Engine) compile(from *sideExit) int32 {
	e.first.source = &e.local
	return e.load(e.first.compile(from))
}

func (e *Engine) askAssistant(side *sideExit) {
	r := &e.request
	r.pending, r.polls, r.from = true, 0, *side
	e.copyRuns(side.key.PC)
	e.first.source = e.remoteSource()
	e.hart.Mem.Pin()
	e.assistant.post(firstTier, func() {
		defer e.hart.Mem.Unpin()
		r.result = e.first.compile(&r.from)
	})
}

// copyRuns notes the counts of the blocks that lead on from an address, as far as the code that exists.
func (e *Engine) copyRuns(start uint64) {
	const mostCopied = mostInstrs / 3
	r := &e.request
	r.runs = emptied(r.runs)
	r.runs[start], r.frontier = e.interp.Entries(start), append(r.frontier[:0], start)
	for n := 0; n < min(len(r.frontier), mostCopied); n++ {
		for _, pc := range e.interp.Successors(r.frontier[n]) {
			if _, seen := r.runs[pc]; seen || pc == 0 {
				continue
			}
			runs := e.interp.Entries(pc)
			if r.runs[pc] = runs; runs > 0 && e.labels[specialise.Key{PC: pc}] == nil {
				r.frontier = append(r.frontier, pc)
			}
		}
	}
}

// poll takes up what the assistant has finished.
func (e *Engine) poll() {
	if r, task := &e.request, &e.assistant.tasks[firstTier]; r.pending {
		switch r.polls++; {
		case r.polls > patientPolls && task.claim():
			e.hart.Mem.Unpin()
			r.pending = false
			e.connect(&r.from, e.compile(&r.from))
		case r.polls > mostPolls || task.hasEnded():
			r.pending = false
			task.wait()
			e.connect(&r.from, e.load(r.result))
		default:
			return
		}
	}
	e.installIfReady()
}

// abandonRequest drops any region that has been asked for.
func (e *Engine) abandonRequest() {
	if task := &e.assistant.tasks[firstTier]; e.request.pending {
		if e.request.pending = false; task.claim() {
			e.hart.Mem.Unpin()
		} else {
			task.wait()
		}
	}
}

// connect leads a side exit to its code, if there is any.
func (e *Engine) connect(side *sideExit, code int32) {
	if side.call {
		e.setEntry(side.key, code)
	} else if code != 0 {
		e.lead([]host.Link{side.link}, side.key, code)
	}
}

// lead points some jumps at the code for a key.
func (e *Engine) lead(jumps []host.Link, key specialise.Key, code int32) {
	e.redirect(jumps, code)
	if l := e.labels[key]; l != nil && l.address == code {
		l.links = append(l.links, jumps...)
	}
}

func (e *Engine) setEntry(key specialise.Key, code int32) {
	tagged := tagOf(key)
	if e.entries[tagged] = code; e.sought[tagged] {
		e.machine.Remember(tagged, code)
	}
	e.redirect(e.calls[tagged], code)
}

func (e *Engine) redirect(links []host.Link, code int32) {
	for _, link := range links {
		e.machine.Redirect(link, code)
	}
}
