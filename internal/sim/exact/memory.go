package exact

import (
	"errors"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// Access is a load or store of at most eight bytes that an instruction made, or its write to the CSR numbered Address.
type Access struct {
	Address, Value uint64
	Size           int
	Store, CSR     bool
}

// overwritten is what a store has replaced.
type overwritten struct {
	address uint64
	data    []byte
}

func (s *Stepper) takeBack() {
	h := s.hart
	for _, old := range slices.Backward(s.undo) {
		_ = h.Mem.Far.Write(old.address, old.data) // the same store has just succeeded
	}
	if s.vector != nil {
		copy(h.Vector(0), h.V[hart.VectorCopy:])
	}
	s.Accesses = s.Accesses[:0]
}

func (s *Stepper) note(space int, address uint64, value bitvec.Vec, store bool) {
	size := value.Width() / 8
	for at := 0; at < size; at += 8 {
		s.Accesses = append(s.Accesses, Access{Address: address + uint64(at), Value: value.Word(at / 8), Size: min(size-at, 8), Store: store})
	}
	if s.vector == nil && space != ir.FarSpace {
		s.timed = append(s.timed, core.Access{Address: address, Bytes: size, Store: store})
	}
}

// faults holds the causes for a misaligned access and for a failed one.
var faults = [...]struct{ misaligned, failed hart.Cause }{
	hart.Reading: {hart.LoadMisaligned, hart.LoadFault},
	hart.Writing: {hart.StoreMisaligned, hart.StoreFault},
}

// check makes the tests that come before memory is looked at, and reports whether the access is to the ordinary memory.
func (s *Stepper) check(space int, address uint64, size int, use hart.Use) (near bool, err error) {
	h := s.hart
	near = space != ir.FarSpace || h.Mem.Far.IsNear(address)
	switch {
	case s.stop.Reason != hart.OutOfFuel:
		return near, errStopped
	case h.TrapsMisaligned && address%hart.NaturalAlignment(size) != 0:
		return near, s.fail(hart.Trap(faults[use].misaligned, address))
	case near && !h.Permits(address, uint64(size), use):
		return near, s.fail(hart.Trap(faults[use].failed, address))
	}
	return near, nil
}

// fault gives the address of the first byte that is at fault.
func (s *Stepper) fault(address uint64, size int, use hart.Use) error {
	view := s.hart.Mem.Readable
	if use == hart.Writing {
		view = s.hart.Mem.Storable
	}
	for end := address + uint64(size); mem.PageUp(address+1) < end; address = mem.PageUp(address + 1) {
		if _, ok := view(address, 1); !ok {
			break
		}
	}
	return s.fail(hart.Trap(faults[use].failed, address))
}

func (s *Stepper) read(space int, address uint64, size int) (data []byte, ok bool) {
	if space != ir.FarSpace {
		return s.hart.Mem.Readable(address, uint64(size))
	}
	data = make([]byte, size)
	return data, s.hart.Mem.Far.Read(address, data) == nil
}

func (s *Stepper) load(space int, address uint64, size int) (value bitvec.Vec, err error) {
	near, err := s.check(space, address, size, hart.Reading)
	if err != nil {
		return bitvec.Zero(8 * size), err
	}
	data, ok := s.read(space, address, size)
	value = bitvec.FromBytes(8*size, data)
	if devices := s.hart.Devices; !ok && near && devices != nil && size <= 8 {
		var word uint64
		word, ok = devices.Load(address, size)
		value, s.resync = bitvec.New(8*size, word), true
	}
	if !ok {
		return value, s.fault(address, size, hart.Reading)
	}
	s.note(space, address, value, false)
	return value, nil
}

func (s *Stepper) store(space int, address uint64, value bitvec.Vec) error {
	h, size := s.hart, value.Width()/8
	near, err := s.check(space, address, size, hart.Writing)
	if err != nil {
		return err
	}
	old, _ := s.read(space, address, size)
	old = slices.Clone(old)
	if space == ir.FarSpace {
		err = h.Mem.Far.Write(address, value.AppendBytes(nil))
	} else if data, ok := h.Mem.Storable(address, uint64(size)); ok {
		value.AppendBytes(data[:0]) // in place
	} else {
		err = mem.ErrRange
	}
	switch {
	case err == nil:
		s.undo = append(s.undo, overwritten{address, old})
	case errors.Is(err, mem.ErrLimit):
		return s.fail(hart.Stop{Reason: hart.FarLimit, Value: address})
	case near && h.Devices != nil && size <= 8 && h.Devices.Store(address, size, value.Uint64()):
		s.resync = true
	default:
		return s.fault(address, size, hart.Writing)
	}
	s.note(space, address, value, true)
	return nil
}

// atomic performs an update or a comparing swap, atomically among harts that share the memory.
func (s *Stepper) atomic(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
	in, t := f.Inst(v), f.Type(f.Arg(v, 1))
	space, address, size := f.Type(f.Arg(v, 0)).Space(), args[0].Uint64(), t.Bits()/8
	if address%hart.NaturalAlignment(size) != 0 {
		return bitvec.Vec{}, s.fail(hart.Trap(hart.StoreMisaligned, address))
	}
	// update returns the instruction's result, and what is to be stored if anything.
	update := func(old bitvec.Vec) (result, replacement bitvec.Vec, stores bool) {
		if in.Op == ir.OpAtomicRMW {
			return old, eval.Update(in.Sub, t, old, args[1]), true
		}
		equal := old.Equal(args[1])
		return bitvec.FromBool(equal).Concat(old), args[2], equal
	}
	near, err := s.check(space, address, size, hart.Writing)
	if err != nil {
		return bitvec.Vec{}, err
	}
	window := s.hart.Mem.Window()
	if !near || size > 8 || size&(size-1) != 0 || !window.CanStore(address, uint64(size)) {
		return s.atomicByLock(space, address, size, update)
	}
	for {
		old := bitvec.New(t.Bits(), window.LoadAtomic(address, size))
		result, replacement, stores := update(old)
		if stores && !window.CompareAndSwap(address, size, old.Uint64(), replacement.Uint64()) {
			continue
		}
		if s.note(space, address, old, false); stores {
			s.undo = append(s.undo, overwritten{address, old.AppendBytes(nil)})
			s.note(space, address, replacement, true)
		}
		return result, nil
	}
}

// atomicByLock is for what the host cannot swap: far memory, wide values and devices.
func (s *Stepper) atomicByLock(space int, address uint64, size int, update func(old bitvec.Vec) (result, replacement bitvec.Vec, stores bool)) (bitvec.Vec, error) {
	h := s.hart
	h.Mem.Updating.Lock()
	defer h.Mem.Updating.Unlock()
	old, err := s.load(space, address, size)
	if err != nil {
		if s.stop.Cause == hart.LoadFault {
			s.stop.Cause = hart.StoreFault // as for every failure of an atomic access
		}
		return old, err
	}
	result, replacement, stores := update(old)
	if stores {
		return result, s.store(space, address, replacement)
	}
	if _, writable := h.Mem.Storable(address, uint64(size)); !writable && h.Mem.Allows(address, 1, 0) {
		return result, s.fault(address, size, hart.Writing)
	}
	return result, nil
}
