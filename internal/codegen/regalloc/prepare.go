package regalloc

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// prepareBlocks drops unreachable blocks and leaves every edge with a place
// where moves can go.
func (a *Allocator) prepareBlocks() error {
	a.graph.Build(a.f)
	a.dropUnreachable()
	a.funnelled = false
	var jumps []mir.Inst
	for _, b := range a.f.Layout {
		if i := a.f.Blocks[b].Last; i != mir.NoInst && a.f.Insts[i].Is(mir.Indirect) {
			jumps = append(jumps, i)
		}
	}
	if len(jumps) == 0 {
		return nil
	}
	if len(jumps) > 1 {
		if err := a.funnel(jumps); err != nil {
			return err
		}
	}
	a.isolateTargets(a.f.Insts[jumps[0]].Block)
	return nil
}

func (a *Allocator) dropUnreachable() {
	f := a.f
	a.order = reuse.Zeroed(a.order, len(f.Blocks))
	reached := a.order
	reached[f.Layout[0]] = 1
	work := append(a.work[:0], int32(f.Layout[0]))
	for n := 0; n < len(work); n++ {
		for _, s := range a.graph.Succs(mir.Block(work[n])) {
			if reached[s] == 0 {
				reached[s] = 1
				work = append(work, int32(s))
			}
		}
	}
	a.work = work
	if len(work) == len(f.Layout) {
		return
	}
	f.Layout = slices.DeleteFunc(f.Layout, func(b mir.Block) bool {
		if reached[b] != 0 {
			return false
		}
		for i := range f.In(b) {
			f.Remove(i)
		}
		return f.Blocks[b].Flags&mir.AddressTaken == 0
	})
	a.graph.Build(f)
}

// funnel sends all indirect jumps through one, the first, so that each of
// their targets is entered by a single edge that cannot be split.
func (a *Allocator) funnel(jumps []mir.Inst) error {
	f := a.f
	hub := f.NewBlock(0)
	merge := f.AtEnd(hub)
	shape := slices.Clone(f.Operands(jumps[0]))
	jumpsFrom := make([]bool, len(f.Blocks))
	var targets []mir.Block
	for _, j := range jumps {
		if f.Insts[j].Op != f.Insts[jumps[0]].Op || len(f.Operands(j)) != len(shape) {
			return a.refuse(j, "the function's indirect jumps are of different kinds")
		}
		b := f.Insts[j].Block
		jumpsFrom[b] = true
		f.Blocks[hub].Freq += f.Blocks[b].Freq
		targets = append(targets, a.graph.Succs(b)...)
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)
	for n, o := range shape {
		if o.Kind == mir.KindTable {
			shape[n] = f.NewTable(targets)
		} else if o.IsVirtual() {
			merged := f.NewReg(f.ClassOf(o.Reg()))
			phi := merge.Phi(merged, len(jumps))
			for k, j := range jumps {
				f.SetPhiInput(phi, k, f.Operands(j)[n].Reg(), f.Insts[j].Block)
			}
			shape[n].Ref = int32(merged)
		}
	}
	for _, t := range targets {
		for phi := range a.phisOf(t) {
			merged := f.NewReg(f.ClassOf(f.Operands(phi)[0].Reg()))
			early := merge.Phi(merged, 0)
			for n := 1; n < len(f.Operands(phi)); n += 2 {
				input := f.Operands(phi)[n : n+2]
				if from := input[1].Block(); from != mir.NoBlock && jumpsFrom[from] {
					f.AddOperands(early, input...)
					f.SetPhiInput(phi, n/2, merged, hub)
				}
			}
		}
	}
	for _, j := range jumps {
		f.Before(j).Jump(hub)
		f.Remove(j)
	}
	f.SetOperands(jumps[0], shape...)
	f.Place(jumps[0], hub, mir.NoInst)
	a.graph.Build(f)
	a.funnelled = true
	return nil
}

// isolateTargets makes hub the only predecessor of each of its successors, by
// moving the code of those that have others to a new block.
func (a *Allocator) isolateTargets(hub mir.Block) {
	f := a.f
	layout := slices.Clone(f.Layout)
	body := make([]mir.Block, len(f.Blocks))
	for b := range body {
		body[b] = mir.Block(b)
	}
	for _, t := range a.graph.Succs(hub) {
		if first := f.Blocks[t].First; first != mir.NoInst && len(a.graph.Preds(t)) > 1 {
			body[t] = f.SplitBlock(first)
			f.Blocks[t].Freq = min(f.Blocks[t].Freq, f.Blocks[hub].Freq)
			f.AtEnd(t).Jump(body[t])
		}
	}
	f.Layout = f.Layout[:0]
	for _, b := range layout {
		f.Layout = append(f.Layout, b)
		if body[b] != b {
			f.Layout = append(f.Layout, body[b])
		}
		if b != hub {
			f.Retarget(body[b], func(to mir.Block) mir.Block { return body[to] })
		}
		for phi := range a.phisOf(body[b]) {
			operands := f.Operands(phi)
			for n := 2; n < len(operands); n += 2 {
				if from := operands[n].Block(); from == hub && body[b] != b {
					operands[n] = mir.To(b)
				} else if from != mir.NoBlock {
					operands[n] = mir.To(body[from])
				}
			}
		}
	}
	a.graph.Build(f)
}

func (a *Allocator) phisOf(b mir.Block) func(func(mir.Inst) bool) {
	return func(yield func(mir.Inst) bool) {
		for i := range a.f.In(b) {
			if a.f.Insts[i].Op != mir.Phi || !yield(i) {
				return
			}
		}
	}
}

// prepareValues finds each register's definition, removes copies between
// registers that are defined once, and reduces odd constraints to plain ones.
func (a *Allocator) prepareValues() error {
	f := a.f
	a.values = reuse.Zeroed(a.values, f.NumVirtual())
	copies, odd := a.copies[:0], a.odd[:0]
	for _, b := range f.Layout {
		for i := f.Blocks[b].First; i != mir.NoInst; i = f.Insts[i].Next {
			isOdd := false
			var fixedUses, fixedDefs mir.RegSet
			operands := f.Operands(i)
			for n := range operands {
				o := &operands[n]
				if o.Kind != mir.KindReg {
					continue
				}
				_, tied := o.TiedTo()
				isOdd = isOdd || tied || o.Imm != 0 || o.IsEarly() || o.IsLate()
				if r, fixed := o.FixedReg(); fixed {
					seen := &fixedUses
					if o.IsDef() {
						seen = &fixedDefs
					}
					if seen.Has(r) && a.contested(i, *o) {
						return a.refuse(i, "two values are both to be in "+f.Machine.RegName(r))
					}
					seen.Add(r)
				}
				if o.IsDef() && o.IsVirtual() {
					v := &a.values[o.Reg().Index()]
					v.def, v.redefined = i, v.def != mir.NoInst
				}
			}
			if isOdd {
				odd = append(odd, i)
			} else if f.Insts[i].Op == mir.Copy {
				copies = append(copies, i)
			}
		}
	}
	a.copies, a.odd, a.hasTies = copies, odd, len(odd) > 0
	// Funnelling adds paths on which definitions no longer dominate their uses.
	if !a.funnelled {
		a.propagateCopies()
	}
	for _, i := range odd {
		a.simplifyConstraints(i)
	}
	return nil
}

// contested reports whether another value of i wants the fixed register of o at the same time.
func (a *Allocator) contested(i mir.Inst, o mir.Operand) bool {
	return slices.ContainsFunc(a.f.Operands(i), func(other mir.Operand) bool {
		r, fixed := other.FixedReg()
		return fixed && r == mir.Reg(o.Mod) && other.IsDef() == o.IsDef() && other.Ref != o.Ref
	})
}

func (a *Allocator) propagateCopies() {
	f := a.f
	sets, found := &a.sets, false
	for _, i := range a.copies {
		operands := f.Operands(i)
		if !isPlain(operands[0]) || !isPlain(operands[1]) {
			continue
		}
		dst, src := operands[0].Reg(), operands[1].Reg()
		if a.values[dst.Index()].redefined || a.values[src.Index()].redefined || f.ClassOf(dst) != f.ClassOf(src) {
			continue
		}
		if !found {
			sets.reset(len(a.values))
			found = true
		}
		(*sets)[dst.Index()] = sets.find(int32(src.Index()))
		f.Remove(i)
	}
	if !found {
		return
	}
	for _, b := range f.Layout {
		for i := f.Blocks[b].First; i != mir.NoInst; i = f.Insts[i].Next {
			operands := f.Operands(i)
			for n := range operands {
				if o := &operands[n]; o.IsVirtual() {
					o.Ref = int32(mir.FirstVirtual) + sets.find(int32(o.Reg().Index()))
				}
			}
		}
	}
}

// isPlain reports whether o is a virtual register that may be anywhere.
func isPlain(o mir.Operand) bool {
	_, fixed := o.FixedReg()
	return o.IsVirtual() && !fixed && o.Class == 0
}

// simplifyConstraints expresses must-differ rules, and ties to fixed uses, by
// lifetimes and fixed registers. A value that would have to be in two
// registers at once is copied.
func (a *Allocator) simplifyConstraints(i mir.Inst) {
	f := a.f
	for n := range f.Operands(i) {
		operands := f.Operands(i)
		o := operands[n]
		if o.Kind != mir.KindReg {
			continue
		}
		if k, tied := o.TiedTo(); tied {
			if r, fixed := operands[k].FixedReg(); fixed {
				operands[n] = mir.Def(o.Reg()).Fixed(r)
			}
		}
		for others := uint64(o.Imm); others != 0; others &= others - 1 {
			k := bits.TrailingZeros64(others)
			operands = f.Operands(i)
			x, y := operands[n], operands[k]
			switch {
			case x.IsUse() && y.IsUse() && x.Ref == y.Ref && x.IsVirtual():
				a.useCopy(i, k)
			case x.IsUse() && y.IsDef():
				operands[n] = x.Late()
			case x.IsDef() && y.IsUse():
				operands[k] = y.Late()
			}
		}
	}
	for n := range f.Operands(i) {
		def := f.Operands(i)[n]
		if !def.IsDef() || !def.IsVirtual() {
			continue
		}
		tiedTo, tied := def.TiedTo()
		for k := range f.Operands(i) {
			operands := f.Operands(i)
			use := operands[k]
			if !use.IsUse() || use.Ref != def.Ref || tied && (k == tiedTo || followsTie(operands, n, k)) {
				continue
			}
			if tied || def.IsEarly() || use.IsLate() {
				a.useCopy(i, k)
			}
		}
	}
}

// followsTie reports whether the use at index k reads the value that the
// definition at index def is tied to, and may read it in that register.
func followsTie(operands []mir.Operand, def, k int) bool {
	tiedTo, _ := operands[def].TiedTo()
	use := operands[k]
	return use.IsUse() && use.Ref == operands[tiedTo].Ref && isPlain(use) && !use.IsLate() && !operands[def].IsEarly()
}

// useCopy makes operand k of i read a fresh copy of its register.
func (a *Allocator) useCopy(i mir.Inst, k int) {
	f := a.f
	old := f.Operands(i)[k].Reg()
	fresh := f.NewReg(f.ClassOf(old))
	at := f.Before(i)
	if f.Insts[i].Is(mir.Terminator) {
		at = f.BeforeTerminators(at.Block)
	}
	a.values = append(a.values, value{def: at.Copy(fresh, old)})
	f.Operands(i)[k].Ref = int32(fresh)
}
