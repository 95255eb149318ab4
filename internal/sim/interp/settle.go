package interp

import (
	"errors"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// illegal is the trap for the current instruction; abandon fills in its word.
var illegal = hart.Stop{Reason: hart.Trapped, Cause: hart.IllegalInstruction}

// settle carries out a micro-op that the loop could not. It gives the zero Stop if that succeeds.
func (e *Engine) settle(ip int) hart.Stop {
	h, u := e.hart, &e.code[ip]
	r := &h.Slots
	switch op := u.op; {
	case op >= opLoad8 && op <= opLoad32Boxed:
		return e.unusualLoad(u)
	case op >= opStore8 && op <= opStore64:
		return e.store(h.Word(r[u.a]+uint64(u.imm)), 1<<(op-opStore8), r[u.b], 0)
	case op >= opFAdd32 && op <= opFloat:
		if !e.float(u) {
			return illegal
		}
		return hart.Stop{}
	}

	// Fuel was taken for the whole block, but the counters must not include what has yet to run.
	ahead := int64(len(e.remaining(ip)))
	h.Fuel += ahead
	stop := e.settleRare(u)
	h.Fuel -= ahead
	return stop
}

func (e *Engine) settleRare(u *microOp) hart.Stop {
	h := e.hart
	r := &h.Slots
	switch u.op {
	case opLoadBytes:
		value, stop := e.load(r[u.a], int(u.w), u.imm)
		if stop.Reason == hart.OutOfFuel {
			r[u.d] = value
		}
		return stop
	case opStoreBytes:
		return e.store(r[u.a], int(u.w), r[u.b], u.imm)
	case opAtomic:
		return e.atomic(u)
	case opProbe:
		r[u.d] = bit(h.Mem.Allows(r[u.a], 1, mem.Read))
	case opSnapshot:
		copy(h.V[hart.VectorCopy:], h.Vector(0))
	case opEvaluate:
		return e.evaluate(&e.evaluations[u.imm])
	case opReadCSR:
		value, exists := h.ReadCSR(int(u.imm))
		if !exists || u.w != 0 && !h.MayAccessCSR(int(u.imm), false) {
			return illegal
		}
		r[u.d] = value
	case opWriteCSR:
		if u.w != 0 && !h.MayAccessCSR(int(u.imm), r[u.b] != 0) {
			return illegal
		}
		if r[u.b] != 0 {
			h.WriteCSR(int(u.imm), r[u.a])
			e.observe(Access{Address: uint64(u.imm), CSR: true})
		}
	case opFetchFence:
		h.Mem.Fence()
	case opTrap:
		return hart.Trap(hart.Cause(r[u.a]), r[u.b])
	default:
		return hart.Stop{Reason: hart.Unsupported}
	}
	return hart.Stop{}
}

// unusualLoad finishes a load that is misaligned, wraps round on RV32, or faults.
func (e *Engine) unusualLoad(u *microOp) hart.Stop {
	size := [...]int{1, 2, 4, 8, 1, 2, 4, 1, 2, 4}[u.op-opLoad8]
	value, stop := e.load(e.hart.Word(e.hart.Slots[u.a]+uint64(u.imm)), size, 0)
	switch {
	case stop.Reason != hart.OutOfFuel:
		return stop
	case u.op == opLoad32Boxed:
		value |= box32
	case u.op >= opLoad8Signed32:
		value = uint64(uint32(ir.SignExtend(int64(value), 8*size)))
	case u.op >= opLoad8Signed:
		value = uint64(ir.SignExtend(int64(value), 8*size))
	}
	e.hart.Slots[u.d] = value
	return stop
}

func (e *Engine) peek(address uint64, size int, way int64) (value uint64, ok bool) {
	if way&accessFar == 0 {
		return e.hart.Mem.Load(address, size)
	}
	value, err := e.hart.Mem.Far.Load(address, size)
	return value, err == nil
}

func (e *Engine) poke(address uint64, size int, value uint64, way int64) error {
	if way&accessFar != 0 {
		return e.hart.Mem.Far.Store(address, size, value)
	}
	if !e.hart.Mem.Store(address, size, value) {
		return mem.ErrRange
	}
	return nil
}

func (e *Engine) observe(access Access) {
	if e.observer != nil {
		access.Value &= ir.LowMask(8 * access.Size)
		e.observer(access)
	}
}

func (e *Engine) load(address uint64, size int, way int64) (uint64, hart.Stop) {
	value, ok := e.peek(address, size, way)
	if !ok {
		if _, ok := e.peek(address, 1, way); ok {
			address = mem.PageUp(address)
		}
		return 0, hart.Trap(hart.LoadFault, address)
	}
	e.observe(Access{Address: address, Value: value, Size: size})
	return value, hart.Stop{}
}

func (e *Engine) store(address uint64, size int, value uint64, way int64) hart.Stop {
	var old uint64
	if way&accessUndoable != 0 {
		old, _ = e.peek(address, size, way)
	}
	switch err := e.poke(address, size, value, way); {
	case errors.Is(err, mem.ErrLimit):
		return hart.Stop{Reason: hart.FarLimit, Value: address}
	case err != nil:
		if _, ok := e.hart.Mem.Storable(address, 1); ok {
			address = mem.PageUp(address)
		}
		return hart.Trap(hart.StoreFault, address)
	}
	if way&accessUndoable != 0 {
		if now := e.hart.Retired(); e.undo.retired != now {
			e.undo = undoLog{now, e.undo.stores[:0]}
		}
		e.undo.stores = append(e.undo.stores, overwritten{address, old, size, way})
	}
	e.observe(Access{Address: address, Value: value, Size: size, Store: true})
	return hart.Stop{}
}

// undoLog holds what one instruction, known by how many retired before it, has overwritten.
type undoLog struct {
	retired uint64
	stores  []overwritten
}

type overwritten struct {
	address, value uint64
	size           int
	way            int64
}

func (e *Engine) takeBackStores() {
	for i := len(e.undo.stores) - 1; i >= 0 && e.undo.retired == e.hart.Retired(); i-- {
		old := e.undo.stores[i]
		_ = e.poke(old.address, old.size, old.value, old.way) // the same store has just succeeded
	}
	e.undo.stores = e.undo.stores[:0]
}

func (e *Engine) atomic(u *microOp) hart.Stop {
	r := &e.hart.Slots
	address, size := r[u.a], int(u.w)
	switch {
	case address%uint64(size) != 0:
		return hart.Trap(hart.StoreMisaligned, address)
	case !e.window.CanStore(address, uint64(size)):
		return hart.Trap(hart.StoreFault, address)
	}
	for {
		old, value := e.window.LoadAtomic(address, size), r[u.c()]
		if u.extra() != compareAndSwap {
			value = eval.Update(ir.RMW(u.extra()), ir.Int(8*size), bitvec.New(8*size, old), bitvec.New(8*size, r[u.b])).Uint64()
		} else if old != r[u.b] {
			r[u.d] = old
			return hart.Stop{}
		}
		if e.window.CompareAndSwap(address, size, old, value) {
			if u.extra() != compareAndSwap {
				e.observe(Access{Address: address, Value: old, Size: size})
			}
			e.observe(Access{Address: address, Value: value, Size: size, Store: true})
			r[u.d] = old
			return hart.Stop{}
		}
	}
}

// evaluation is an operation that has no micro-ops and is left to the reference evaluator. Its
// operands, and then its result, lie one after another in the staging slots.
type evaluation struct {
	f *ir.Func
	v ir.Value
}

func (e *Engine) evaluate(call *evaluation) hart.Stop {
	var space [4]bitvec.Vec
	args, staged := space[:0], e.hart.Slots[firstStaging:]
	for _, arg := range call.f.Args(call.v) {
		width := eval.Width(call.f.Type(arg))
		args, staged = append(args, bitvec.FromWords(width, staged[:limbsIn(width)]...)), staged[limbsIn(width):]
	}
	if in := call.f.Inst(call.v); in.Has(ir.Strict) && in.Op.Rounds() {
		if _, ok := roundingMode(args[len(args)-1].Uint64()); !ok {
			return illegal
		}
	}
	result, ok := eval.Inst(call.f, call.v, args...)
	if !ok {
		return hart.Stop{Reason: hart.Unsupported}
	}
	e.hart.Slots[hart.FFlags] |= uint64(result.Raised)
	for i := range limbsIn(result.Value.Width()) {
		e.hart.Slots[int(firstStaging)+i] = result.Value.Word(i)
	}
	return hart.Stop{}
}
