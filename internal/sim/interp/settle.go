package interp

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// settle carries out a micro-op that the loop could not, if it is one that can complete here.
func (e *Engine) settle(u *microOp) (done bool) {
	r, space := &e.hart.Slots, e.hart.Mem
	address, size := r[u.a]+uint64(u.imm), int(u.w)
	switch u.op {
	case opFAdd32, opFSub32, opFMul32, opFDiv32, opFCompare32, opFAdd64, opFSub64, opFMul64, opFDiv64, opFCompare64, opEvaluate:
		return e.evaluate(u)
	case opPopcount:
		r[u.d] = uint64(bits.OnesCount64(r[u.a] & uint64(u.imm)))
	case opReadable:
		r[u.d] = bit(space.Allows(r[u.a], 1, mem.Read))
	case opLoadBytes:
		value, ok := space.Load(address, size)
		return ok && e.loaded(u, address, value)
	case opLoadFar:
		value, err := space.Far.Load(address, size)
		return err == nil && e.loaded(u, address, value)
	case opStoreBytes:
		return space.Store(address, size, r[u.b]) && e.stored(u, address)
	case opStoreFar:
		return space.Far.Store(address, size, r[u.b]) == nil && e.stored(u, address)
	case opProbe:
		_, ok := space.Storable(address, uint64(size))
		return ok
	case opAtomic:
		return e.atomic(u)
	default:
		return false
	}
	return true
}

func (e *Engine) loaded(u *microOp, address, value uint64) bool {
	if e.hart.Slots[u.d] = value; e.observer != nil {
		e.observed = append(e.observed, Access{Address: address, Value: value, Size: int(u.w)})
	}
	return true
}

func (e *Engine) stored(u *microOp, address uint64) bool {
	if e.observer != nil {
		value := e.hart.Slots[u.b] & ir.LowMask(8*int(u.w))
		e.observed = append(e.observed, Access{Address: address, Value: value, Size: int(u.w), Store: true})
	}
	return true
}

// atomic takes an address that is known to be aligned.
func (e *Engine) atomic(u *microOp) bool {
	r := &e.hart.Slots
	address, size := r[u.a], int(u.w)
	if !e.window.CanStore(address, uint64(size)) {
		return false
	}
	for {
		old, replacement := e.window.LoadAtomic(address, size), r[u.b]
		switch code := specialise.Code(u.extra()); {
		case code == specialise.FetchAdd:
			replacement += old
		case code == specialise.CompareSwap && old != r[u.c()]&ir.LowMask(8*size):
			replacement = old
		}
		if e.window.CompareAndSwap(address, size, old, replacement) {
			r[u.d] = old
			return true
		}
	}
}
