package fuse

import (
	"slices"

	"rivet/internal/sim/specialise"
)

// Values are emitted in the order of their instructions, but a load that cannot fault waits until it is needed. The
// guest's compiler moved it up, for a machine with twice the host's registers.

type emitter struct {
	out []Op
	// holds has the value in each integer register, where the block knows it.
	holds [specialise.FirstFloat]Var
	// waiting lists the deferred values that are to be in registers, and loads those that must precede a store.
	waiting, loads []Var
	flags          flags
}

func (f *Fuser) emit(out []Op, end *specialise.Block) []Op {
	first := len(out)
	f.emitter = emitter{out: out, waiting: f.waiting[:0], loads: f.loads[:0]}
	for n := range f.values {
		x, v := &f.values[n], specialise.FirstLocal+Var(n)
		if x.entry != specialise.None {
			x.at, x.emitted, f.holds[x.entry] = x.entry, true, v
		} else if x.uses > 0 && isFreeLoad(&x.op) {
			f.loads = append(f.loads, v)
		}
	}
	f.listUsers()
	for _, s := range f.steps {
		switch x := f.value(s.value); {
		case s.visible:
			f.write(s.register, s.value)
		case s.register != specialise.None || x.uses == 0 || x.emitted:
		case f.canWait(x):
			if x.deferred = true; x.dest != specialise.None {
				f.waiting = append(f.waiting, s.value)
			}
		default:
			f.catchUp(x)
			f.needWithCarry(s.value)
			if f.segment = x.segment; x.op.Code.ChangesGuest() {
				f.epoch = x.epoch + 1
			}
			f.followChains()
		}
	}
	f.emitWaiting()
	f.need(end.A)
	f.need(end.B)
	if end.End.IsIndirect() && isValue(end.A) && f.value(end.A).at != end.A {
		f.save(end.A) // the target is never a guest's register
	}
	end.A, end.B = f.place(end.A), f.place(end.B)
	return f.dropUnreadCopies(first, end)
}

// canWait reports whether putting a value off keeps nothing else alive for longer, but an address.
func (f *Fuser) canWait(x *value) bool {
	op := &x.op
	if isFreeLoad(op) {
		return true
	}
	return isPure(op) && op.Args[1] <= specialise.None && op.Args[2] == specialise.None &&
		f.hasOneUse(op.Args[0]) && !f.value(op.Args[0]).emitted && f.value(op.Args[0]).deferred
}

// catchUp emits what may not be put off beyond x.
func (f *Fuser) catchUp(x *value) {
	if x.op.Code.ChangesGuest() {
		for _, v := range f.loads {
			if load := f.value(v); load.epoch <= x.epoch && load.epoch != steady {
				f.need(v)
			}
		}
	}
	if x.op.MayLeave() {
		f.emitWaiting()
	}
}

func (f *Fuser) emitWaiting() {
	for _, v := range f.waiting {
		f.need(v)
	}
	f.waiting = f.waiting[:0]
}

func (f *Fuser) place(v Var) Var {
	if isValue(v) {
		return f.value(v).at
	}
	return v
}

// need emits a value, unless that has been done.
func (f *Fuser) need(v Var) {
	if !isValue(v) || f.value(v).emitted {
		return
	}
	if upper, lower, ok := f.halvesWith(v); ok {
		f.emitProduct(upper, lower)
	} else {
		f.emitValue(v, f.withLoad(f.value(v).op))
	}
}

// emitValue computes v by an operation.
func (f *Fuser) emitValue(v Var, op Op) {
	x := f.value(v)
	for _, arg := range op.Args {
		f.need(arg)
	}
	for _, arg := range op.Args {
		if isValue(arg) {
			f.value(arg).uses--
		}
	}
	f.reuseFlags(v, &op)
	switch {
	case x.dest != specialise.None:
		f.vacate(x.dest)
		op.Dst = x.dest
	case isRegister(op.Dst) || isValue(op.Dst):
		op.Dst = v
	}
	for k, arg := range op.Args {
		op.Args[k] = f.place(arg)
	}
	// What is known of an address is kept by its register, so an access stays with the one that it named.
	if op.Code.ReachesGuest() && isRegister(x.base) && f.holds[x.base] == x.op.Args[0] {
		op.Args[0] = x.base
	}
	if x.at, x.emitted = op.Dst, true; x.dest != specialise.None {
		f.holds[x.dest] = v
	}
	if f.flags.result == v {
		f.flags.resultAt = len(f.out)
	}
	f.out, f.fresh = append(f.out, op), append(f.fresh, v)
}

// withLoad makes a load that has waited for an operation into its operand.
func (f *Fuser) withLoad(op Op) Op {
	if !isPure(&op) || !commutes(op.Code) {
		return op
	}
	better, ok := eitherOrder(op, func(x, y Var) (Op, bool) {
		if !isValue(x) || !f.hasOneUse(y) {
			return op, false
		}
		load, better := f.value(y), op
		better.Loads, better.Imm, better.Args = true, load.op.Imm, [4]Var{x, load.op.Args[0]}
		if !isFreeLoad(&load.op) || load.emitted || load.dest != specialise.None || load.op.From < op.Size {
			return op, false
		}
		load.emitted = true
		return better, true
	})
	if ok {
		return better
	}
	return op
}

// vacate makes ready for a write to a register.
func (f *Fuser) vacate(register Var) {
	old := f.holds[register]
	if old == specialise.None || f.value(old).at != register || f.value(old).uses == 0 {
		return
	}
	for other, v := range f.holds {
		if v == old && Var(other) != register {
			f.value(old).at = Var(other)
			return
		}
	}
	f.save(old)
}

// save copies a value to the temporary of its own name.
func (f *Fuser) save(v Var) {
	x := f.value(v)
	f.out = append(f.out, Op{Code: specialise.Move, Size: 8, Dst: v, Args: [4]Var{x.at}})
	x.at = v
}

func (f *Fuser) write(register, v Var) {
	x := f.value(v)
	if x.dest == register && !x.emitted {
		x.uses--
		return // it is waiting
	}
	f.need(v)
	if x.uses--; f.holds[register] == v {
		return
	}
	f.vacate(register)
	move := Op{Code: specialise.Move, Size: 8, Dst: register, Args: [4]Var{x.at}}
	// A pointer that is stepped by way of another register is stepped in its own, which keeps what is known of it.
	if x.entry == specialise.None && x.op.Code == specialise.Add && x.op.Args[1] < 0 && isValue(x.op.Args[0]) && x.op.Args[0] == f.holds[register] {
		move = x.op
		move.Dst, move.Args[0], f.flags = register, register, flags{}
	}
	f.out = append(f.out, move)
	f.holds[register], x.at = v, register
}

// dropUnreadCopies removes those that were saved for comparisons which reuseFlags then spared.
func (f *Fuser) dropUnreadCopies(first int, end *specialise.Block) []Op {
	for n := range f.values {
		f.values[n].uses = 0
	}
	read := func(operands ...Var) {
		for _, v := range operands {
			if isValue(v) {
				f.value(v).uses++
			}
		}
	}
	read(end.A, end.B)
	for n := range f.out[first:] {
		read(f.out[first+n].Args[:]...)
	}
	kept := slices.DeleteFunc(f.out[first:], func(op Op) bool { return op.IsCopy() && isValue(op.Dst) && f.value(op.Dst).uses == 0 })
	return f.out[:first+len(kept)]
}
