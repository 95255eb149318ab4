package fuse

import (
	"slices"

	"rivet/internal/sim/specialise"
)

// A guest's compiler that runs out of registers spills, and each such store would end an epoch. This file sees through
// them: a load may read back what the block has stored, or be known to lie elsewhere.

// steady is the epoch of a load that no store of the block affects.
const steady = -1

// Span is some bytes, by their offsets from what a register holds where a block starts.
type Span struct {
	Base       Var
	Start, End int32
}

// spanOf returns the bytes that some steps reach through one register.
func (f *Fuser) spanOf(base Var, code specialise.Code) (span Span, accesses int) {
	span = Span{f.value(base).entry, specialise.MaxOffset, -specialise.MaxOffset}
	for _, s := range f.steps {
		if op := &f.value(s.value).op; f.isPlainAccess(s) && op.Code == code && op.Args[0] == base {
			span.Start, span.End, accesses = min(span.Start, f.start(s.value)), max(span.End, f.end(s.value)), accesses+1
		}
	}
	return span, accesses
}

// wishApart returns all that a crowded block stores, if that is through one register, and the loads worth keeping apart from it.
func (f *Fuser) wishApart() (stored Span, loaded []Span) {
	base := specialise.None
	for _, s := range f.steps {
		if op := &f.value(s.value).op; s.register == specialise.None && op.Code.ChangesGuest() {
			if !f.isPlainAccess(s) || f.value(op.Args[0]).entry == specialise.None || base != specialise.None && base != op.Args[0] {
				return stored, nil
			}
			base = op.Args[0]
		}
	}
	if base == specialise.None || !f.crowded {
		return stored, nil
	}
	for n := range f.values {
		if v := specialise.FirstLocal + Var(n); f.value(v).entry != specialise.None && v != base {
			if span, accesses := f.spanOf(v, specialise.Load); accesses >= leastAccesses {
				loaded = append(loaded, span)
			}
		}
	}
	stored, _ = f.spanOf(base, specialise.Store)
	return stored, loaded
}

// traceMemory marks the loads that lie apart from all stores, and finds what the others read back.
func (f *Fuser) traceMemory(apart []Span) {
	stores := f.stores[:0]
	for _, s := range f.steps {
		x := f.value(s.value)
		switch isPlain := f.isPlainAccess(s); {
		case s.register != specialise.None:
		case isPlain && x.op.Code == specialise.Store:
			stores = append(stores, s.value)
		case x.op.Code.ChangesGuest():
			stores = stores[:0]
		case isPlain && slices.ContainsFunc(apart, func(span Span) bool { return span.Base == f.value(x.op.Args[0]).entry }):
			x.epoch = steady
		case isPlain:
			x.readsBack = f.storedFor(s.value, stores)
		}
	}
	f.stores = stores
}

// storedFor returns the integer whose low bytes a load is bound to find, after some stores.
func (f *Fuser) storedFor(load Var, stores []Var) Var {
	for _, store := range slices.Backward(stores) {
		switch op := &f.value(store).op; {
		case op.Args[0] != f.value(load).op.Args[0]:
			return specialise.None
		case f.start(store) == f.start(load) && f.end(store) >= f.end(load) && !op.Float:
			return op.Args[2]
		case f.overlap(store, load):
			return specialise.None
		}
	}
	return specialise.None
}

// dropOverwritten drops the stores that another overwrites before anything can leave or load. They are mostly spills
// whose reloads the rules have made needless.
func (f *Fuser) dropOverwritten() {
	later := f.stores[:0]
	for _, s := range slices.Backward(f.steps) {
		switch op := &f.value(s.value).op; {
		case s.register != specialise.None:
		case op.MayLeave() || op.Code.ChangesGuest() && !f.isPlainAccess(s):
			later = later[:0]
		case op.Code != specialise.Store:
		case slices.ContainsFunc(later, func(next Var) bool { return f.overwrites(next, s.value) }):
			f.drop(s.value)
		default:
			later = append(later, s.value)
		}
	}
	f.stores = later
}

// overwrites reports whether a store covers an earlier one, which no load between them could read.
func (f *Fuser) overwrites(store, earlier Var) bool {
	x, base := f.value(earlier), f.value(store).op.Args[0]
	if x.op.Args[0] != base || f.start(store) > f.start(earlier) || f.end(store) < f.end(earlier) {
		return false
	}
	for n := range f.values {
		load, v := &f.values[n], specialise.FirstLocal+Var(n)
		isBetween := load.op.Code == specialise.Load && load.uses > 0 && load.epoch > x.epoch && load.epoch <= f.value(store).epoch
		if isBetween && (load.op.Args[0] != base || f.overlap(v, earlier)) {
			return false
		}
	}
	return true
}

func (f *Fuser) overlap(x, y Var) bool { return f.start(x) < f.end(y) && f.start(y) < f.end(x) }
