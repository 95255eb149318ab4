package ownfiles

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/fold"
	"rivet/internal/isa"
)

// Assign gives the values in own files their types. A crossing between a file and an integer is an ir.OpBitcast for
// the time being, so that those which cancel or go unused cost nothing, and need no move to be described.
func (w *Worker) Assign(f *ir.Func) error {
	if len(w.ways) == 0 {
		return nil
	}
	w.f, w.resident, w.twins = f, map[ir.Value]ir.Type{}, map[ir.Value]ir.Value{}
	if !w.retype() {
		return nil
	}
	w.findResidents()
	for v := range w.each(ir.OpBitcast) {
		if t := f.Type(v); t.IsOwn() {
			b := f.Before(v)
			f.Replace(v, w.inFile(&b, f.Arg(v, 0), t))
		}
	}
	w.fillTwins()
	w.retireIntegerPhis()
	w.dead.Run(f)
	w.leaveAfterLoops()
	w.dead.Run(f)
	for v := range w.each(ir.OpBitcast) {
		if err := w.cross(v); err != nil {
			return err
		}
	}
	w.dead.Run(f)
	return nil
}

// typesOf returns the types that some slots have from now on.
func typesOf(slots []isa.Slot) (types []ir.Type) {
	for _, slot := range slots {
		if slot.Kind == isa.OwnReg {
			slot.Type = TypeOf(slot.File)
		}
		types = append(types, slot.Type)
	}
	return types
}

func resultType(s *isa.Summary) ir.Type {
	switch types := typesOf(s.Results); len(types) {
	case 0:
		return ir.Void
	case 1:
		return types[0]
	default:
		return ir.Tuple(types...)
	}
}

// retype makes each instruction take and give values in files, and reports whether there is one.
func (w *Worker) retype() (found bool) {
	f := w.f
	leave := func(v ir.Value, t ir.Type) {
		b, in := f.Before(v), *f.Inst(v)
		integer := in.Type
		in.Type = t
		out := b.Op(ir.OpBitcast, integer, b.Emit(in, slices.Clone(f.Args(v))...))
		w.resident[out] = t
		f.Replace(v, out)
	}
	for v := range w.each(ir.OpInstr) {
		instr := w.set.Instrs[f.Inst(v).Aux]
		if !Uses(instr) {
			continue
		}
		found = true
		b, s := f.Before(v), instr.Summary()
		for i, t := range typesOf(s.Inputs) {
			if t.IsOwn() {
				entered := b.Op(ir.OpBitcast, t, f.Arg(v, i))
				f.Args(v)[i] = entered
			}
		}
		if t := resultType(s); t.IsOwn() {
			leave(v, t)
		} else if t.IsAggregate() {
			f.Inst(v).Type = t
		}
	}
	for v := range w.each(ir.OpExtract) {
		if t := f.Type(f.Arg(v, 0)).Aggregate().Field(int(f.Inst(v).Aux)); t.IsOwn() {
			leave(v, t)
		}
	}
	return found
}

// source looks through what leaves the low bits of an integer as they are.
func (w *Worker) source(v ir.Value, bits int) ir.Value {
	f := w.f
	for (f.Op(v).IsResize() || f.Op(v) == ir.OpFreeze) && f.Type(v).Bits() >= bits && f.Type(f.Arg(v, 0)).Bits() >= bits {
		v = f.Arg(v, 0)
	}
	return v
}

func (w *Worker) isResident(v ir.Value, t ir.Type) bool {
	return w.resident[w.source(v, t.Bits())] == t
}

// findResidents adds the phis that some value from a file reaches.
func (w *Worker) findResidents() {
	f := w.f
	w.cfg.ComputeEdges(f)
	for changed := true; changed; {
		changed = false
		for _, block := range w.cfg.Order {
			for phi := range f.Phis(block) {
				for _, file := range w.set.OwnFiles() {
					t := TypeOf(file)
					reached := slices.ContainsFunc(f.Args(phi), func(v ir.Value) bool { return w.isResident(v, t) })
					if _, known := w.resident[phi]; reached && !known && w.takesCodeOnEdges(phi) {
						w.resident[phi], changed = t, true
					}
				}
			}
		}
	}
}

// takesCodeOnEdges reports whether moves can be put at the end of each block that leads to a phi.
func (w *Worker) takesCodeOnEdges(phi ir.Value) bool {
	return !slices.ContainsFunc(w.f.Incoming(phi), func(from ir.Block) bool {
		op := w.f.Op(w.f.Terminator(from))
		return op == ir.OpTry || op == ir.OpAsmGoto
	})
}

// inFile returns the low bits of an integer, in the file of type t.
func (w *Worker) inFile(b *ir.Builder, v ir.Value, t ir.Type) ir.Value {
	f := w.f
	switch v = w.source(v, t.Bits()); {
	case f.Op(v) == ir.OpUndef:
		return f.Undef(t)
	case w.resident[v] != t:
		folding := fold.Folding(*b)
		return b.Op(ir.OpBitcast, t, folding.Resize(ir.Int(t.Bits()), v, false))
	case f.Op(v) == ir.OpBitcast:
		return f.Arg(v, 0)
	}
	if _, made := w.twins[v]; !made {
		w.twins[v], w.unfilled = b.Phi(f.Inst(v).Block, t, nil, nil), append(w.unfilled, v)
	}
	return w.twins[v]
}

func (w *Worker) fillTwins() {
	f := w.f
	for len(w.unfilled) > 0 {
		phi := w.unfilled[len(w.unfilled)-1]
		w.unfilled = w.unfilled[:len(w.unfilled)-1]
		t := w.resident[phi]
		for i := range f.Args(phi) {
			// A move on the edge can write the phi's own register. Before a branch it would need a second, and a copy.
			from := f.Incoming(phi)[i]
			if op := f.Op(f.Terminator(from)); op == ir.OpBr && !w.isResident(f.Arg(phi, i), t) {
				from = f.SplitEdge(from, f.Inst(phi).Block)
			}
			b := f.Before(f.Terminator(from))
			f.AddIncoming(w.twins[phi], w.inFile(&b, f.Arg(phi, i), t), from)
		}
	}
}

// retireIntegerPhis lets the other users of a phi read its twin. Else the value would be carried twice, and leave its
// file on each edge: once in every round, for a sum that is used after its loop.
func (w *Worker) retireIntegerPhis() {
	f := w.f
	var retired [][2]ir.Value
	for phi := range w.each(ir.OpPhi) {
		t, resident := w.resident[phi]
		if !resident || !w.isWorthATwin(phi, t) {
			continue
		}
		for _, extension := range [...]ir.Op{ir.OpSExt, ir.OpZExt} {
			if w.isExtended(phi, t.Bits(), extension, map[ir.Value]bool{}) {
				b := f.After(phi)
				out := b.Op(ir.OpBitcast, ir.Int(t.Bits()), w.inFile(&b, phi, t))
				retired = append(retired, [2]ir.Value{phi, b.Resize(f.Type(phi), out, extension == ir.OpSExt)})
				break
			}
		}
	}
	w.fillTwins()
	for _, r := range retired {
		f.Replace(r[0], r[1])
	}
}

// isWorthATwin reports whether a phi has a twin, or could get one without moving a computed value into the file.
func (w *Worker) isWorthATwin(phi ir.Value, t ir.Type) bool {
	if _, made := w.twins[phi]; made {
		return true
	}
	canEnter := w.ways[t].Write != nil || w.ways[t].Load != nil
	for _, v := range w.f.Args(phi) {
		clears := w.f.IsConst(v, 0) && w.ways[t].Clear != nil
		enters := w.f.Op(v).IsConstant() && canEnter
		if !clears && !enters && !w.isResident(v, t) {
			return false
		}
	}
	return true
}

// mostPhis bounds the search of isExtended.
const mostPhis = 64

// isExtended reports whether an integer is its low bits, extended in one way.
func (w *Worker) isExtended(v ir.Value, bits int, extension ir.Op, seen map[ir.Value]bool) bool {
	f := w.f
	n, constant := f.ConstValue(v)
	switch {
	case f.Type(v).Bits() == bits || seen[v] || f.Op(v) == ir.OpUndef:
		return true
	case constant && extension == ir.OpSExt:
		return ir.SignExtend(n, bits) == n
	case constant:
		return n >= 0 && int64(ir.ZeroExtend(n, bits)) == n
	case f.Op(v) == extension:
		return f.Type(f.Arg(v, 0)).Bits() <= bits
	case f.Op(v) != ir.OpPhi || len(seen) == mostPhis:
		return false
	}
	seen[v] = true
	return !slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return !w.isExtended(arg, bits, extension, seen) })
}

// leaveAfterLoops takes a value out of its file where it is used, if that is outside the loop that computes it.
func (w *Worker) leaveAfterLoops() {
	f := w.f
	w.cfg.Compute(f)
	w.loops.Compute(f, &w.cfg)
	type use struct {
		user ir.Value
		arg  int
	}
	var late []use
	for _, block := range w.cfg.Order {
		for user := range f.Values(block) {
			for i, v := range f.Args(user) {
				own := w.leftFrom(v)
				if own == ir.None || f.Inst(own).Block == ir.NoBlock || !w.ways[f.Type(own)].Saves() {
					continue // it might have to be spilt on the way
				}
				if loop := w.loops.Of(f.Inst(v).Block); loop != ir.NoLoop && !w.loops.Contains(loop, block) {
					late = append(late, use{user, i})
				}
			}
		}
	}
	for _, u := range late {
		block := f.Inst(u.user).Block
		b := f.Before(u.user)
		if f.Op(u.user) == ir.OpPhi {
			from := f.Incoming(u.user)[u.arg]
			if f.Op(f.Terminator(from)) == ir.OpBr {
				from = f.SplitEdge(from, block)
			} else if f.Op(f.Terminator(from)) != ir.OpJump {
				continue
			}
			b = f.Before(f.Terminator(from))
		}
		again := w.leaveAgain(&b, f.Arg(u.user, u.arg))
		f.Args(u.user)[u.arg] = again
	}
}

// leftFrom returns the value in a file that an integer is, resized or not, or None.
func (w *Worker) leftFrom(v ir.Value) ir.Value {
	f := w.f
	for f.Op(v).IsResize() {
		v = f.Arg(v, 0)
	}
	if f.Op(v) != ir.OpBitcast || !f.Type(f.Arg(v, 0)).IsOwn() {
		return ir.None
	}
	return f.Arg(v, 0)
}

// leaveAgain repeats what leads from a file to v.
func (w *Worker) leaveAgain(b *ir.Builder, v ir.Value) ir.Value {
	if w.f.Type(v).IsOwn() {
		return v
	}
	from := w.leaveAgain(b, w.f.Arg(v, 0))
	return b.Op(w.f.Op(v), w.f.Type(v), from)
}
