// Package exact executes one instruction at a time, by running its behaviour under package eval.
// It is slow, and defines what the engines do. They hand it whatever is rare: traps, most CSRs,
// devices, and the behaviours that package specialise gives up on.
package exact

import (
	"errors"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/timing"
)

// mostSteps bounds the evaluation of one instruction, far above what 4096 lanes need.
const mostSteps = 1 << 26

// Stepper executes the instructions of one hart.
type Stepper struct {
	// Timer, if set, is told of each instruction.
	Timer *timing.Timer
	// Accesses lists those of the last instruction, if that completed.
	Accesses []Access

	hart    *hart.Hart
	machine eval.Machine
	counts  map[timing.Site]uint64

	in    hart.Instruction
	ports []isa.Port
	effects
	// For a vector instruction.
	vector *isa.Vector
	vtype  isa.VType
}

// effects is what the instruction at hand has asked for. Registers change only once nothing can fail.
type effects struct {
	writes    []write
	csrWrites []csrWrite
	undo      []overwritten
	timed     []core.Access
	target    uint64
	stop      hart.Stop
	resync    bool
}

// errStopped ends an evaluation. The reason is in effects.stop.
var errStopped = errors.New("the instruction cannot complete")

// New returns a stepper.
func New(h *hart.Hart) *Stepper {
	s := &Stepper{hart: h, counts: map[timing.Site]uint64{}}
	s.machine = eval.Machine{
		Get: s.get, Set: s.set, Load: s.load, Store: s.store, Atomic: s.atomic, Other: s.other, MaxSteps: mostSteps,
	}
	return s
}

// Counts reports how often each instruction has completed here. The Timer has their stalls.
func (s *Stepper) Counts(visit func(site timing.Site, times uint64)) {
	for site, times := range s.counts {
		visit(site, times)
	}
}

// Step executes the instruction at PC, and takes one from Fuel if it completes. Otherwise it has no effect.
// If there is nothing else to report it gives hart.OutOfFuel.
func (s *Stepper) Step() hart.Stop {
	h := s.hart
	s.Accesses = s.Accesses[:0]
	if h.AlarmRings() {
		return hart.Stop{Reason: hart.Resync}
	}
	if trap, ok := s.fetch(); !ok {
		return trap
	}
	s.effects = effects{
		writes: s.writes[:0], csrWrites: s.csrWrites[:0], undo: s.undo[:0], timed: s.timed[:0],
		target: h.Word(h.PC + uint64(s.in.Length)),
	}
	s.evaluate()
	if s.stop.Reason == hart.OutOfFuel && s.target&(h.Alignment()-1) != 0 {
		s.stop = hart.Trap(hart.FetchMisaligned, s.target)
	}
	if s.stop.Reason != hart.OutOfFuel {
		s.takeBack()
		return s.stop
	}
	if s.retire(); len(h.Set.Triggers) > 0 {
		s.trigger()
	}
	switch {
	case s.stop.Reason != hart.OutOfFuel:
		return s.stop
	case s.resync:
		h.Reprotect()
		return hart.Stop{Reason: hart.Resync}
	case h.Waits(&s.in):
		return hart.Stop{Reason: hart.Waiting}
	}
	return hart.Stop{}
}

// fetch puts a forbidden fetch before whatever else is wrong with the instruction.
func (s *Stepper) fetch() (trap hart.Stop, ok bool) {
	const parcel = 2
	h := s.hart
	trap, ok = h.Decode(h.PC, &s.in)
	for at := h.PC + uint64(max(s.in.Length, parcel)); at > h.PC; {
		if at -= parcel; !h.Permits(at, parcel, hart.Fetching) {
			trap, ok = hart.Trap(hart.FetchFault, at), false
		}
	}
	if ok && h.Waits(&s.in) && !h.MayWait() {
		return hart.Trap(hart.IllegalInstruction, s.in.Word), false
	}
	return trap, ok
}

func (s *Stepper) fail(stop hart.Stop) error {
	if s.stop.Reason == hart.OutOfFuel {
		s.stop = stop
	}
	return errStopped
}

func (s *Stepper) illegal() error { return s.fail(hart.Trap(hart.IllegalInstruction, s.in.Word)) }

func (s *Stepper) evaluate() {
	var behaviour *isa.Behaviour
	if s.vector = nil; !s.in.Base.IsVector() {
		behaviour = s.in.Base.Behaviour()
	} else if s.prepareVector() {
		behaviour = s.vector.Full
	} else {
		_ = s.illegal()
		return
	}
	s.ports, s.machine.Raised = behaviour.Ports, 0
	if _, err := s.machine.Run(behaviour.Func); err != nil || s.vector != nil && behaviour.Jumps {
		_ = s.fail(hart.Stop{Reason: hart.Unsupported}) // unless there is a better reason already
	}
}

// prepareVector reports whether the instruction is legal with the present vtype, and takes the
// snapshot of the vector registers that it reads.
func (s *Stepper) prepareVector() bool {
	h := s.hart
	vtype, valid := h.VType()
	vector := s.in.Base.Vector(vtype.SEW())
	if vector == nil || !valid && !hart.IgnoresVType(vector) || !vector.Legal(&s.in.Values, vtype, h.VLEN) {
		return false
	}
	if !vector.TakesLength(int(h.Slots[hart.VL]), int(h.Slots[hart.VStart])) {
		return false
	}
	s.vector, s.vtype = vector, vtype
	copy(h.V[hart.VectorCopy:], h.Vector(0))
	return true
}

// other gets the float operations that eval cannot round: by frm, or in a mode that is reserved.
func (s *Stepper) other(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
	in := f.Inst(v)
	if !in.Has(ir.Strict) || !in.Op.Rounds() {
		return bitvec.Vec{}, s.fail(hart.Stop{Reason: hart.Unsupported})
	}
	mode, frm := &args[len(args)-1], s.hart.Slots[hart.FRM]
	if mode.Uint64() != uint64(ir.RoundDynamic) || frm > uint64(ir.RoundNearestAway) {
		return bitvec.Vec{}, s.illegal()
	}
	*mode = bitvec.New(mode.Width(), frm)
	result, ok := eval.Inst(f, v, args...)
	if !ok {
		return bitvec.Vec{}, s.fail(hart.Stop{Reason: hart.Unsupported})
	}
	s.machine.Raised |= result.Raised
	return result.Value, nil
}

func (s *Stepper) retire() {
	h := s.hart
	var sources [2]int64
	if s.Timer != nil {
		sources = s.Timer.Sources(&s.in)
	}
	h.Slots[hart.FFlags] |= uint64(s.machine.Raised)
	for _, w := range s.writes {
		h.Slots[w.slot] = h.Slots[w.slot]&w.keep | w.value
	}
	for _, w := range s.csrWrites {
		h.WriteCSR(w.number, w.value)
		s.Accesses = append(s.Accesses, Access{Address: uint64(w.number), CSR: true})
	}
	if s.vector != nil {
		h.Slots[hart.VStart] = 0
	}
	if s.Timer != nil {
		s.Timer.Retire(&s.in, s.target, sources, s.timed)
	}
	s.counts[timing.Site{PC: h.PC, Fetched: s.in.Fetched}]++
	h.PC = s.target
	h.Fuel--
}
