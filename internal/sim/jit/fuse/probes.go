package fuse

import (
	"slices"

	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// Protections do not change while generated code runs. So once two accesses have succeeded that lie within a
// page's length of each other, none between them can fault. A block that is short of registers makes its
// outermost accesses through a pointer early, as probes. If one faults, the block was bound to, and the
// interpreter finds the instruction.

// leastAccesses is how many pay for their two probes, on hash.c and salsa20.
const leastAccesses = 6

// reach is the loads, or the stores, that a block makes through one value.
type reach struct {
	base   Var
	stores bool
	count  int
	// low and high are the accesses at either end, and first the one that comes first.
	low, high, first Var
}

type prober struct {
	planned, proved []reach
	probed          []step
	stores          []Var
}

func (f *Fuser) isPlainAccess(s step) bool {
	op := &f.value(s.value).op
	return s.register == specialise.None && (op.Code == specialise.Load || op.Code == specialise.Store) && isValue(op.Args[0])
}

func (f *Fuser) start(access Var) int32 { return f.value(access).op.Imm }
func (f *Fuser) end(access Var) int32   { return f.start(access) + int32(f.value(access).op.From) }

// extend adds an access to its reach in a list.
func (f *Fuser) extend(list []reach, access Var) []reach {
	op := &f.value(access).op
	for n := range list {
		r := &list[n]
		if r.base != op.Args[0] || r.stores != (op.Code != specialise.Load) ||
			max(f.end(r.high), f.end(access))-min(f.start(r.low), op.Imm) > mem.PageSize {
			continue
		}
		if r.count++; op.Imm < f.start(r.low) {
			r.low = access
		}
		if f.end(access) > f.end(r.high) {
			r.high = access
		}
		return list
	}
	return append(list, reach{op.Args[0], op.Code != specialise.Load, 1, access, access, access})
}

func (f *Fuser) isProved(access Var) bool {
	op := &f.value(access).op
	return slices.ContainsFunc(f.proved, func(r reach) bool {
		return r.base == op.Args[0] && (r.stores || op.Code == specialise.Load) && op.Imm >= f.start(r.low) && f.end(access) <= f.end(r.high)
	})
}

// probe marks the accesses that cannot fault, with the help of probes if the block is crowded.
func (f *Fuser) probe() {
	f.planned, f.proved, f.probed = f.planned[:0], f.proved[:0], f.probed[:0]
	if f.crowded {
		for _, s := range f.steps {
			if f.isPlainAccess(s) {
				f.planned = f.extend(f.planned, s.value)
			}
		}
		f.planned = slices.DeleteFunc(f.planned, func(r reach) bool { return r.count < leastAccesses })
	}
	// Stores come first, since what they prove holds for loads too.
	for _, stores := range [...]bool{true, false} {
		for _, r := range f.planned {
			if r.stores == stores && f.value(r.base).entry != specialise.None {
				f.addProbes(r, 0, 0)
			}
		}
	}
	// A probe that faults has its instruction run again, so none may follow a store of the same one.
	lastToStore := -1
	for _, s := range f.steps {
		op := f.value(s.value).op
		if f.isPlainAccess(s) {
			n := slices.IndexFunc(f.planned, func(r reach) bool { return r.first == s.value })
			if n >= 0 && int(op.Rank) != lastToStore {
				f.addProbes(f.planned[n], op.Rank, op.Dead)
			}
			f.value(s.value).op.Safe = f.isProved(s.value)
			f.proved = f.extend(f.proved, s.value)
		}
		if s.register == specialise.None && op.Code.ChangesGuest() {
			lastToStore = int(op.Rank)
		}
		f.probed = append(f.probed, s)
	}
	f.steps, f.probed = f.probed, f.steps
}

// addProbes proves a reach, before the instruction of some rank has changed anything.
func (f *Fuser) addProbes(r reach, rank uint16, dead uint32) {
	if f.isProved(r.low) && f.isProved(r.high) {
		return
	}
	for _, access := range [...]Var{r.low, r.high} {
		if f.isProved(access) {
			continue
		}
		x := f.value(access)
		op := Op{Code: specialise.Probe, From: x.op.From, Rank: rank, Dead: dead, Imm: x.op.Imm, Args: [4]Var{r.base}}
		if !r.stores {
			op.Code, op.Size, op.Dst = specialise.Load, 8, specialise.FirstLocal
		}
		f.probed = append(f.probed, step{value: f.add(value{op: op, base: x.base})})
	}
	f.proved = append(f.proved, r)
}

// hoistLoads has the block start with the loads that nothing in it affects. Each is then a probe of its own.
func (f *Fuser) hoistLoads() {
	hoisted := 0
	for n, s := range f.steps {
		x := f.value(s.value)
		if f.isPlainAccess(s) && x.op.Code == specialise.Load && !x.op.Float && x.epoch == 0 && f.value(x.op.Args[0]).entry != specialise.None {
			x.op.Rank, x.op.Dead = 0, 0
			copy(f.steps[hoisted+1:], f.steps[hoisted:n])
			f.steps[hoisted] = s
			hoisted++
		}
	}
}
