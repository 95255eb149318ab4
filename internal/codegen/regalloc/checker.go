package regalloc

import (
	"cmp"
	"fmt"
	"slices"

	"rivet/internal/codegen/mir"
)

// checker proves that an allocated function computes what the original did,
// using nothing that the allocator worked out. It runs backwards, keeping the
// equations "this place holds that virtual register" which the code below relies
// on. A use adds one, a move or a copy rewrites one side, and a definition must
// settle every equation that mentions its register or its place.
type checker struct {
	f *mir.Func
	// before holds each original block's instructions, and operands theirs.
	before   [][]mir.Inst
	operands [][]mir.Operand
	// phis holds what the phis on each edge copy.
	phis map[[2]mir.Block]map[mir.Reg]mir.Reg
	// remat maps a register to its only definition, if that can be repeated.
	remat map[mir.Reg]mir.Inst
	// loose allows registers that are undefined on some path.
	loose bool
	graph mir.Graph
	needs [][]equation
}

// equation says that one unit of a place holds one unit of a register of the original.
type equation struct {
	reg          mir.Reg
	place        place
	unit, offset int8 // of reg; of a slot or a recomputed value
}

func compareEquations(x, y equation) int {
	return cmp.Or(cmp.Compare(x.reg, y.reg), cmp.Compare(x.place.n, y.place.n), cmp.Compare(x.place.kind, y.place.kind),
		cmp.Compare(x.unit, y.unit), cmp.Compare(x.offset, y.offset))
}

// newChecker records f as it is before allocation.
func newChecker(f *mir.Func, loose bool) *checker {
	c := &checker{
		f: f, loose: loose,
		before:   make([][]mir.Inst, len(f.Blocks)),
		operands: make([][]mir.Operand, len(f.Insts)),
		phis:     map[[2]mir.Block]map[mir.Reg]mir.Reg{},
		remat:    map[mir.Reg]mir.Inst{},
	}
	defs := make([]int, f.NumVirtual())
	var copies [][]mir.Operand
	for _, b := range f.Layout {
		for i := range f.In(b) {
			c.before[b] = append(c.before[b], i)
			c.operands[i] = slices.Clone(f.Operands(i))
			for _, o := range c.operands[i] {
				if !o.IsDef() || !o.IsVirtual() {
					continue
				}
				delete(c.remat, o.Reg())
				if defs[o.Reg().Index()]++; defs[o.Reg().Index()] == 1 && isPlain(o) && (f.Insts[i].Is(mir.Remat) || f.Insts[i].Op == mir.Undef) {
					c.remat[o.Reg()] = i
				}
			}
			if f.Insts[i].Op == mir.Phi {
				c.recordPhi(b, c.operands[i])
			} else if f.Insts[i].Op == mir.Copy && c.operands[i][0].IsVirtual() {
				copies = append(copies, c.operands[i])
			}
		}
	}
	// A copy of an undefined register is undefined too.
	for changed := true; changed; {
		changed = false
		for _, operands := range copies {
			dst := operands[0].Reg()
			if def, ok := c.remat[operands[1].Reg()]; ok && f.Insts[def].Op == mir.Undef && defs[dst.Index()] == 1 && c.remat[dst] != def {
				c.remat[dst], changed = def, true
			}
		}
	}
	return c
}

func (c *checker) recordPhi(b mir.Block, operands []mir.Operand) {
	for n := len(operands) - 2; n > 0; n -= 2 {
		key := [2]mir.Block{operands[n+1].Block(), b}
		if c.phis[key] == nil {
			c.phis[key] = map[mir.Reg]mir.Reg{}
		}
		if src := operands[n].Reg(); src != mir.NoReg {
			c.phis[key][operands[0].Reg()] = src
		}
	}
}

func (c *checker) isOriginal(b mir.Block) bool { return int(b) < len(c.before) }

func (c *checker) check() error {
	f := c.f
	c.graph.Build(f)
	c.needs = make([][]equation, len(f.Blocks))
	work := slices.Clone(f.Layout)
	queued := make([]bool, len(f.Blocks))
	for _, b := range work {
		queued[b] = true
		if err := c.checkConstraints(b); err != nil {
			return err
		}
	}
	slices.Reverse(work)
	for ; len(work) > 0; work = work[1:] {
		b := work[0]
		queued[b] = false
		needs, err := c.flow(b)
		if err != nil {
			return fmt.Errorf("in b%d: %w", b, err)
		}
		if !slices.Equal(needs, c.needs[b]) {
			c.needs[b] = needs
			for _, p := range c.graph.Preds(b) {
				if !queued[p] {
					queued[p] = true
					work = append(work, p)
				}
			}
		}
	}
	if needs := c.needs[f.Layout[0]]; len(needs) > 0 && !c.loose {
		return fmt.Errorf("on entry: nothing has defined %s", c.describe(needs[0]))
	}
	return nil
}

// flow returns what b needs at its start, given what its successors need.
func (c *checker) flow(b mir.Block) ([]equation, error) {
	f := c.f
	var needs []equation
	for _, s := range c.graph.Succs(b) {
		needs = append(needs, c.across(b, s)...)
	}
	needs = c.tidy(needs)
	var old []mir.Inst
	if c.isOriginal(b) {
		old = c.before[b]
	}
	// Instructions that are gone only name values, so any time between their surviving neighbours will do.
	skipRemoved := func() (err error) {
		for ; err == nil && len(old) > 0 && f.Insts[old[len(old)-1]].Block == mir.NoBlock; old = old[:len(old)-1] {
			if i := old[len(old)-1]; f.Insts[i].Op != mir.Incoming {
				needs, err = c.removed(i, needs)
			} else {
				break
			}
		}
		return err
	}
	err := skipRemoved()
	for i := range f.Backward(b) {
		switch {
		case err != nil:
			return nil, err
		case int(i) >= len(c.operands):
			err = c.inserted(i, needs)
		case len(old) == 0 || old[len(old)-1] != i:
			err = fmt.Errorf("%s is out of order", f.InstString(i))
		default:
			old = old[:len(old)-1]
			if needs, err = c.original(i, needs); err == nil {
				err = skipRemoved()
			}
		}
		needs = c.tidy(needs)
	}
	if err == nil && len(old) > 0 {
		needs, err = c.incoming(old[len(old)-1], needs)
	}
	return c.tidy(needs), err
}

// across returns what b must provide for its successor s, through the phis of the original edge.
func (c *checker) across(b, s mir.Block) []equation {
	needs := slices.Clone(c.needs[s])
	if !c.isOriginal(s) || len(c.before[s]) == 0 {
		return needs
	}
	if !c.isOriginal(b) {
		b = c.graph.Preds(b)[0]
	}
	inputs := c.phis[[2]mir.Block{b, s}]
	for _, i := range c.before[s] {
		if c.f.Insts[i].Op != mir.Phi {
			break
		}
		dst := c.operands[i][0].Reg()
		n, _ := slices.BinarySearchFunc(c.needs[s], dst, func(e equation, r mir.Reg) int { return cmp.Compare(e.reg, r) })
		for ; n < len(needs) && c.needs[s][n].reg == dst; n++ {
			src, defined := inputs[dst]
			if needs[n].reg = src; !defined {
				needs[n].reg = mir.NoReg
			}
		}
	}
	return needs
}

// tidy sorts equations, and drops those that always hold.
func (c *checker) tidy(needs []equation) []equation {
	needs = slices.DeleteFunc(needs, func(e equation) bool {
		if !e.reg.IsVirtual() {
			return e.reg == mir.NoReg || e.place == register(e.reg)
		}
		def, remat := c.remat[e.reg]
		if !remat {
			return false
		}
		if c.f.Insts[def].Op == mir.Undef {
			return true
		}
		if c.f.Insts[def].Op == mir.Copy {
			return e.place == register(c.operands[def][1].Reg())
		}
		return e.place.kind == recomputed && e.unit == e.offset && c.sameValue(def, mir.Inst(e.place.n))
	})
	if !slices.IsSortedFunc(needs, compareEquations) {
		slices.SortFunc(needs, compareEquations)
	}
	return slices.Compact(needs)
}

func (c *checker) sameValue(def, clone mir.Inst) bool {
	x, y := &c.f.Insts[def], &c.f.Insts[clone]
	return x.Op == y.Op && x.Aux == y.Aux && slices.Equal(c.operands[def][1:], c.f.Operands(clone)[1:])
}

func (c *checker) info(r mir.Reg) *mir.ClassInfo { return &c.f.Machine.Classes[c.f.ClassOf(r)] }

func (c *checker) width(class mir.Class) int { return c.f.Machine.Classes[class].Units() }

func (c *checker) describe(e equation) string {
	name := fmt.Sprintf("slot%d", e.place.n)
	switch e.place.kind {
	case inRegister:
		name = c.f.Machine.RegName(mir.Reg(e.place.n))
	case recomputed:
		name = "the result of " + c.f.InstString(mir.Inst(e.place.n))
	}
	return fmt.Sprintf("%%%d in %s", e.reg.Index(), name)
}

// removed accounts for an instruction of the original that allocation has dropped.
func (c *checker) removed(i mir.Inst, needs []equation) ([]equation, error) {
	operands := c.operands[i]
	op := c.f.Insts[i].Op
	if op == mir.Phi {
		return needs, nil
	}
	dst := operands[0].Reg()
	if c.remat[dst] == i {
		return needs, nil
	}
	for n := range needs {
		e := &needs[n]
		if e.reg != dst {
			continue
		}
		switch op {
		case mir.Undef:
			e.reg = mir.NoReg
		case mir.Copy:
			e.reg = operands[1].Reg()
		case mir.Extract:
			e.reg, e.unit = operands[1].Reg(), e.unit+int8(operands[2].Imm)
		case mir.Insert:
			e.reg = operands[1].Reg()
			if k := int(e.unit) - int(operands[3].Imm); k >= 0 && k < c.info(operands[2].Reg()).Units() {
				e.reg, e.unit = operands[2].Reg(), int8(k)
			}
		default:
			return nil, fmt.Errorf("%s is missing", c.f.InstString(i))
		}
	}
	return c.tidy(needs), nil
}

// inserted accounts for a move that allocation has added.
func (c *checker) inserted(i mir.Inst, needs []equation) error {
	operands := c.f.Operands(i)
	if c.f.Insts[i].Op == mir.Jump {
		return nil
	}
	dst, src := register(operands[0].Reg()), place{recomputed, int32(i)}
	switch c.f.Insts[i].Op {
	case mir.Copy:
		src = register(operands[1].Reg())
	case mir.Reload:
		src = place{inSlot, operands[1].Ref}
	case mir.Spill:
		dst, src = place{inSlot, operands[1].Ref}, dst
	}
	class := &c.f.Machine.Classes[operands[0].Class]
	for n := range needs {
		e := &needs[n]
		k := int32(e.offset)
		if dst.kind == inRegister {
			k = e.place.n - dst.n
		}
		if e.place.kind != dst.kind || dst.kind == inSlot && e.place != dst || k < 0 || k >= int32(class.Units()) {
			continue
		}
		if e.reg.IsVirtual() {
			if need := c.info(e.reg); int(class.SpillSize)*need.Units() < int(need.SpillSize)*class.Units() {
				return fmt.Errorf("%s is too narrow for %s", c.f.InstString(i), c.describe(*e))
			}
		}
		if e.place, e.offset = src, int8(k); src.kind == inRegister {
			e.place.n, e.offset = src.n+k, 0
		}
	}
	return nil
}

// incoming accounts for the registers that hold values when a block is entered.
// Moves of the edge may precede it, but must then leave those registers alone.
func (c *checker) incoming(i mir.Inst, needs []equation) ([]equation, error) {
	var err error
	for _, o := range c.operands[i] {
		if r, fixed := o.FixedReg(); fixed && err == nil {
			needs, err = c.define(i, o.Reg(), r, c.info(o.Reg()).Units(), needs)
		}
	}
	return needs, err
}

// define settles the equations about a register that i defines in the units from r on.
func (c *checker) define(i mir.Inst, reg, r mir.Reg, width int, needs []equation) ([]equation, error) {
	kept := needs[:0]
	for _, e := range needs {
		k := int(e.place.n) - int(r)
		written := e.place.kind == inRegister && k >= 0 && k < width
		switch {
		case written && e.reg == reg && int(e.unit) == k:
		case written || e.reg == reg && c.remat[reg] != i:
			return nil, fmt.Errorf("after %s, %s is expected", c.f.InstString(i), c.describe(e))
		default:
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// original accounts for an instruction that was there before allocation.
func (c *checker) original(i mir.Inst, needs []equation) ([]equation, error) {
	now := c.f.Operands(i)
	var err error
	for n, o := range c.operands[i] {
		if o.IsDef() && (o.IsVirtual() || !c.f.Reserved.Has(o.Reg())) {
			if needs, err = c.define(i, o.Reg(), now[n].Reg(), c.width(now[n].Class), needs); err != nil {
				return nil, err
			}
		}
	}
	clobbers := c.f.Clobbers(i)
	for _, e := range needs {
		if e.place.kind == inRegister && clobbers.Has(mir.Reg(e.place.n)) {
			return nil, fmt.Errorf("%s clobbers %s", c.f.InstString(i), c.describe(e))
		}
	}
	for n, o := range c.operands[i] {
		if o.IsUse() && o.IsVirtual() {
			for k := range c.info(o.Reg()).Units() {
				needs = append(needs, equation{reg: o.Reg(), unit: int8(k), place: register(now[n].Reg() + mir.Reg(k))})
			}
		}
	}
	return needs, nil
}

// checkConstraints checks the registers given to the operands of b's original instructions.
func (c *checker) checkConstraints(b mir.Block) error {
	for i := range c.f.In(b) {
		for n, o := range c.f.Operands(i) {
			problem := ""
			if o.IsVirtual() {
				problem = "has no register"
			} else if o.IsDef() && !c.f.Written.Has(o.Reg()) {
				problem = "is not recorded as written"
			} else if int(i) < len(c.operands) && c.operands[i][n].IsVirtual() {
				problem = c.violation(i, n)
			}
			if problem != "" {
				return fmt.Errorf("in b%d: operand %d of %s %s", b, n, c.f.InstString(i), problem)
			}
		}
	}
	return nil
}

func (c *checker) violation(i mir.Inst, n int) string {
	f := c.f
	old, now := c.operands[i], f.Operands(i)
	o, r := old[n], now[n].Reg()
	units := func(k int) mir.RegSet { return mir.Span(now[k].Reg(), c.width(now[k].Class)) }
	tiedTo, tied := o.TiedTo()
	if tied && now[tiedTo].Reg() != r {
		return "is not tied"
	}
	if fixed, ok := o.FixedReg(); ok {
		if r != fixed {
			return "is not in its fixed register"
		}
	} else if _, ok := now[n].FixedReg(); !ok {
		if !slices.Contains(c.info(o.Reg()).Order, r) || o.Class != 0 && !slices.Contains(f.Machine.Classes[o.Class].Order, r) {
			return "is outside its class"
		}
		if !units(n).Intersect(f.Reserved).Empty() {
			return "is in a reserved register"
		}
	}
	if o.IsLate() && !units(n).Intersect(f.Clobbers(i)).Empty() {
		return "is clobbered"
	}
	for k, other := range old {
		if k == n || other.Kind != mir.KindReg || tied && k == tiedTo || units(n).Intersect(units(k)).Empty() {
			continue
		}
		if o.IsEarly() || other.IsDef() && (o.IsDef() || o.IsLate()) || k < 64 && o.Imm>>k&1 != 0 {
			return fmt.Sprintf("overlaps operand %d", k)
		}
	}
	return ""
}
