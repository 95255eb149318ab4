package fuse

import "rivet/internal/sim/specialise"

// The guest's compiler interleaves independent chains of work, to keep a simple pipeline busy, and uses all its
// registers for that. The host reorders by itself and has few. So in a crowded block each chain is followed as far as
// it will go, before the next is begun.

// mostPulled bounds the values that are computed early so that a chain can go on. It was tuned on hash.c and salsa20.
const mostPulled = 5

// user is an entry in the list of the values that use one.
type user struct {
	value Var
	// next is one more than its index.
	next int32
}

type orderer struct {
	users []user
	// fresh is a stack of the values whose users have yet to be tried.
	fresh []Var
	// epoch and segment are those of the step at hand.
	epoch, segment int32
}

func (f *Fuser) listUsers() {
	f.orderer = orderer{users: f.users[:0], fresh: f.fresh[:0]}
	for n := len(f.values) - 1; n >= 0; n-- {
		for _, arg := range f.values[n].op.Args {
			if f.values[n].uses > 0 && isValue(arg) {
				f.users = append(f.users, user{specialise.FirstLocal + Var(n), f.value(arg).firstUser})
				f.value(arg).firstUser, f.value(arg).untried = int32(len(f.users)), int32(len(f.users))
			}
		}
	}
}

// followChains emits what can follow from the values that have just been emitted, the newest first.
func (f *Fuser) followChains() {
	for f.crowded && len(f.fresh) > 0 {
		x := f.value(f.fresh[len(f.fresh)-1])
		if x.untried == 0 {
			f.fresh = f.fresh[:len(f.fresh)-1]
			continue
		}
		u := f.users[x.untried-1]
		if x.untried = u.next; f.pull(u.value, mostPulled) >= 0 {
			f.needWithCarry(u.value)
		}
	}
}

// pull returns what is left of a budget once v is computed now. That is negative if it cannot be.
func (f *Fuser) pull(v Var, budget int) int {
	if !isValue(v) || f.value(v).emitted || budget < 0 {
		return budget
	}
	x := f.value(v)
	if x.segment > f.segment || !isPure(&x.op) && (!isFreeLoad(&x.op) || x.epoch != f.epoch && x.epoch != steady) {
		return -1
	}
	budget--
	for _, arg := range x.op.Args {
		budget = f.pull(arg, budget)
	}
	return budget
}
