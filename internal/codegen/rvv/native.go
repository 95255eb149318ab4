package rvv

import (
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// The llvm.riscv.* intrinsics behind <riscv_vector.h> are named for the stem of a mnemonic, and
// the types of the operands choose among its variants. Their operands are, in order:
//
//	the old value      if the result is a vector, but not for an unmasked mask
//	the sources        as in the instruction's header
//	the mask           if the name ends in .mask
//	a rounding mode    if the instruction rounds
//	the length
//	the policy         if the result is masked data, or the old value is an input
//	log2 of the width  for a tuple

func (r *Lowerer) nativeIntrinsic(name string, v ir.Value) ir.Value {
	t, args := r.typeOf(v), slices.Clone(r.f.Args(v)[1:])
	result := r.nativeSpecial(name, t, args)
	if result == ir.None {
		name, masked := strings.CutSuffix(name, ".mask")
		result = r.nativeByRule(name, masked, t, args)
	}
	if result == ir.None || r.typeOf(result) != t {
		r.err = nil
		return r.fail(t, "llvm.riscv.%s fits no instruction that -march enables, with these operands", name)
	}
	return result
}

// nativeSpecial lowers the intrinsics that are not one instruction, and returns None for the rest.
func (r *Lowerer) nativeSpecial(name string, t ir.Type, args []ir.Value) ir.Value {
	f, n := r.f, len(args)
	constant := func(i int) int { return int(f.Inst(args[i]).Aux) }
	switch {
	case name == "vsetvli" && n == 3, name == "vsetvlimax" && n == 2:
		vtype, requested := isa.VType(constant(n-2)&3<<3|constant(n-1)&7), r.number(WholeLength)
		if n == 3 {
			requested = args[0]
		}
		if ratio := LogRatio(vtype); ratio >= 0 && ratio <= ir.Log2(r.elen) {
			return r.setLength(requested, blockBits>>ratio)
		}
	case name == "tuple.extract" && n == 2 && r.isField(r.typeOf(args[0]), t, args[1]):
		return r.field(t, args[0], constant(1))
	case name == "tuple.insert" && n == 3 && r.isField(r.typeOf(args[0]), r.typeOf(args[1]), args[2]):
		return r.withMember(args[0], args[1], constant(2))
	case (name == "vmclr" || name == "vmset") && n == 1 && IsMask(t):
		return r.fill(t, f.Bool(name == "vmset"), control{length: args[0]})
	case (name == "vmv.x.s" || name == "vfmv.f.s") && n == 1 && r.Holds(r.typeOf(args[0])):
		return r.firstLane(args[0])
	case name == "vmv.s.x" && n == 3 && r.Holds(t):
		return r.setFirstLane(t, args[0], args[1], args[2])
	}
	return ir.None
}

func (r *Lowerer) isField(tuple, field ir.Type, index ir.Value) bool {
	i, ok := r.f.ConstValue(index)
	return ok && IsTuple(tuple) && i >= 0 && i < tuple.Aggregate().Len && r.Holds(field) && r.groupSize(field) == r.groupSize(tuple)
}

// nativeVariants returns the instructions that an intrinsic may stand for, and how many sources they have.
func (r *Lowerer) nativeVariants(name string, t ir.Type) (variants []*isa.Instr, sources int) {
	stem, carries := strings.CutSuffix(strings.Replace(name, "borrow", "carry", 1), ".carry.in")
	if stem == "vcpopv" {
		stem = "vcpop"
	}
	variants = slices.Concat(r.variants(stem), r.ownStems[stem])
	if bound := r.boundTo("llvm.riscv." + name); bound != nil {
		variants = bound
	} else if exact := r.set.Instr(name); exact != nil && (strings.HasSuffix(name, ".vs") || strings.HasSuffix(name, ".vv")) {
		variants = []*isa.Instr{exact}
	} else if dot := strings.LastIndexByte(stem, '.'); len(variants) == 0 && dot > 0 {
		variants = slices.Concat(r.variants(stem[:dot]), r.ownStems[stem[:dot]])
	}
	sources = isa.MaxOperands
	for _, in := range variants {
		count := len(in.Operands)
		if in.Role(isa.MaskRole) >= 0 {
			count--
		}
		if t != ir.Void {
			count--
		}
		sources = min(sources, count)
	}
	if carries {
		sources++
	}
	return variants, sources
}

// mirrored names the instruction that does what another would, with its two sources exchanged.
func mirrored(name string) string {
	return map[string]string{
		"vmsgt": "vmslt", "vmsgtu": "vmsltu", "vmsge": "vmsle", "vmsgeu": "vmsleu", "vmfgt": "vmflt", "vmfge": "vmfle", "vrsub": "vsub",
	}[name]
}

func (r *Lowerer) nativeByRule(name string, masked bool, t ir.Type, args []ir.Value) ir.Value {
	variants, count := r.nativeVariants(name, t)
	if mirrored(name) != "" {
		count = 2
	}
	c, lanes := control{named: true}, t
	if t.IsAggregate() && !IsTuple(t) {
		lanes = t.Aggregate().Field(0)
	}
	if r.Holds(lanes) && (masked || !IsMask(lanes)) && len(args) > 0 {
		c.old, args = args[0], args[1:]
	}
	if len(args) <= count+btoi(masked) {
		return ir.None
	}
	sources, rest := args[:count], args[count:]
	if masked {
		c.mask, rest = rest[0], rest[1:]
	}
	if tuple := r.tupleAmong(lanes, sources); tuple != ir.Void {
		width := 1 << (r.f.Inst(rest[len(rest)-1]).Aux & 7)
		c.field, rest = ir.Vector(ir.Int(width), max(tuple.Aggregate().Field(0).TotalBits()/width, 1), true), rest[:len(rest)-1]
	}
	fm := r.nativeForm(name, variants, t, c, sources)
	slides := fm == nil && strings.HasPrefix(name, "vslide1") && t.Bits() > r.word.Bits()
	if fm == nil && !slides {
		return ir.None
	}
	maskedData := masked && c.old != ir.None && !IsMask(lanes) && (slides || fm.dest.layout != isa.First)
	readsOld := !slides && fm.accumulates || name == "vslidedown"
	if (maskedData || readsOld) && len(rest) > 0 {
		const policyBits = 3 // tail and mask, in the order of vtype's
		c.agnostic, rest = isa.VType(r.f.Inst(rest[len(rest)-1]).Aux&policyBits)*isa.TailAgnostic, rest[:len(rest)-1]
	}
	if len(rest) == 2 && r.f.Op(rest[0]) == ir.OpConst {
		c.rounding, rest = rest[0], rest[1:]
	}
	if len(rest) != 1 || r.typeOf(rest[0]) != r.word {
		return ir.None
	}
	if c.length = rest[0]; slides {
		return r.slideWide(name, t, c, sources[0], sources[1])
	}
	return r.emitForm(fm, t, c, sources)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *Lowerer) tupleAmong(result ir.Type, sources []ir.Value) ir.Type {
	if len(sources) > 0 && IsTuple(r.typeOf(sources[0])) {
		return r.typeOf(sources[0])
	}
	if IsTuple(result) {
		return result
	}
	return ir.Void
}

// nativeForm finds the variant for the sources, which it may change: a scalar that no variant takes
// becomes a vector, and a comparison that has no encoding is turned round.
func (r *Lowerer) nativeForm(name string, variants []*isa.Instr, t ir.Type, c control, sources []ir.Value) *form {
	if fm := r.fitting(variants, t, c, sources); fm != nil || strings.HasPrefix(name, "vslide") {
		return fm
	}
	for i, source := range sources {
		if scalar, lanes := r.typeOf(source), r.lanesOf(t, c, sources); !scalar.IsVector() && scalar.Elem() == lanes.Elem() {
			sources[i] = r.splat(lanes, source)
		}
	}
	if mirrored(name) != "" {
		sources[0], sources[1], variants = sources[1], sources[0], r.variants(mirrored(name))
	}
	return r.fitting(variants, t, c, sources)
}

// slideWide slides a scalar of two registers into a vector, as two lanes of half the width.
func (r *Lowerer) slideWide(name string, t ir.Type, c control, v, scalar ir.Value) ir.Value {
	words := t.WithElem(r.word).WithLanes(2 * t.Lanes())
	halves := []ir.Value{r.resize(r.word, scalar, false), r.resize(r.word, r.imm(ir.OpLShr, scalar, r.word.Bits()), false)}
	if name == "vslide1up" {
		slices.Reverse(halves)
	}
	v, length := r.view(words, v), r.imm(ir.OpShl, r.setLength(c.length, t.Lanes()), 1)
	for _, half := range halves {
		v = r.instr(name, words, control{length: length}, v, half)
	}
	if c.mask == ir.None {
		c.mask = r.f.Const(t.WithElem(ir.I1), -1)
	}
	return r.merge(r.view(t, v), c.old, c)
}
