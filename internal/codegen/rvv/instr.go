package rvv

import (
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/isa"
)

// What this package leaves is ir.OpInstr, whose Aux is the ID of a described instruction and whose
// Sub is one of these kinds. Their operands are given in parentheses.
const (
	// Described (sources..., old, mask, length, config); see Parts.
	Described uint8 = iota + 1
	// Extract (vector, offset) is the registers of the result's type, from so many into a group or
	// tuple. At offset 0 it also gives the same bits another type.
	Extract
	// Insert (vector, part, offset) replaces registers likewise.
	Insert
	// SetLength (requested, config) is the vl that vsetvli grants.
	SetLength
	// RegisterBytes () is vlenb.
	RegisterBytes
)

// WholeLength is the constant length that asks for VLMAX.
const WholeLength = -1

// Needs is the set of the settings that an instruction depends on.
type Needs uint8

// The settings.
const (
	NeedLength    Needs = 1 << iota
	NeedAnyLength       // only whether vl is zero
	NeedSEW
	NeedRatio // SEW over LMUL, which fixes VLMAX
)

// Config is what a Described instruction asks of the vector unit and of the register allocator.
type Config struct {
	// VType is its natural setting. A policy bit that is set means that either policy will do.
	VType isa.VType
	Needs Needs
	// Rounding, if Rounds is set, goes into vxrm or else for this instruction alone into frm.
	Rounding         uint8
	Rounds, UsesVXRM bool
	// Apart says that the result overlaps no source, and Shortens that the instruction may lower
	// vl, which is then its second result.
	Apart, Shortens bool
	// laneWise says that lanes of the operands matter only up to the length.
	laneWise bool
	// reduces says so of the first operand alone.
	reduces bool
}

// Pack returns the config as a number, which UnpackConfig reads.
func (c Config) Pack() uint32 {
	packed := uint32(c.VType) | uint32(c.Needs)<<8 | uint32(c.Rounding&7)<<12
	for i, flag := range [...]bool{c.Rounds, c.UsesVXRM, c.Apart, c.Shortens, c.laneWise, c.reduces} {
		if flag {
			packed |= 1 << (15 + i)
		}
	}
	return packed
}

// UnpackConfig is the inverse of Config.Pack.
func UnpackConfig(packed uint32) Config {
	flag := func(i int) bool { return packed>>(15+i)&1 != 0 }
	return Config{
		VType: isa.VType(packed & 0xff), Needs: Needs(packed >> 8 & 15), Rounding: uint8(packed >> 12 & 7),
		Rounds: flag(0), UsesVXRM: flag(1), Apart: flag(2), Shortens: flag(3), laneWise: flag(4), reduces: flag(5),
	}
}

// LogRatio returns the logarithm of SEW over LMUL.
func LogRatio(t isa.VType) int { return ir.Log2(t.SEW()) - t.LogLMUL() }

// Parts are the operands of a Described instruction.
type Parts struct {
	// Sources has an entry for each operand in the header but the result and the mask.
	Sources []ir.Value
	// Old is what the result's register holds before, and Mask the value of v0.t. Either may be None.
	Old, Mask ir.Value
	// Length is the requested vl, as wide as a register.
	Length ir.Value
	Config
}

// The places of the operands after the sources, counted from the end.
const (
	oldOperand = 4 - iota
	maskOperand
	lengthOperand
	configOperand
)

// PartsOf takes a Described instruction apart.
func PartsOf(f *ir.Func, v ir.Value) Parts {
	args := f.Args(v)
	n := len(args)
	present := func(arg ir.Value) ir.Value {
		if f.Op(arg) == ir.OpUndef {
			return ir.None
		}
		return arg
	}
	return Parts{
		Sources: args[:n-oldOperand], Old: present(args[n-oldOperand]), Mask: present(args[n-maskOperand]),
		Length: args[n-lengthOperand], Config: UnpackConfig(uint32(f.Inst(args[n-configOperand]).Aux)),
	}
}

// control is what varies between uses of an instruction, beside its sources. The zero value is
// all lanes of the type, unmasked.
type control struct {
	old, mask, length ir.Value
	// agnostic lists what need not be kept of old; without old it is everything.
	agnostic isa.VType
	rounding ir.Value // a constant, or None
	flags    ir.Flags
	named    bool // the program asked for the instruction, so it may be one that is avoided
	// field is the type of the fields of a tuple operand.
	field ir.Type
}

// instr adds the variant of an instruction that fits the operands. Where none takes a scalar, the
// scalar goes into every lane of a vector.
func (r *Lowerer) instr(stem string, result ir.Type, c control, sources ...ir.Value) ir.Value {
	variants := r.variants(stem)
	if fm := r.fitting(variants, result, c, sources); fm != nil {
		return r.emitForm(fm, result, c, sources)
	}
	for i, source := range sources {
		if t := r.typeOf(source); !t.IsVector() && !IsTuple(t) && r.lanesOf(result, c, sources).IsVector() {
			sources[i] = r.splat(r.lanesOf(result, c, sources).WithElem(t), source)
			if fm := r.fitting(variants, result, c, sources); fm != nil {
				return r.emitForm(fm, result, c, sources)
			}
			sources[i] = source
		}
	}
	return r.fail(result, "no enabled instruction does %s for these types", stem)
}

// lanesOf returns the type of the first vector among an instruction's sources and its result.
func (r *Lowerer) lanesOf(result ir.Type, c control, sources []ir.Value) ir.Type {
	if c.field != ir.Void {
		return c.field
	}
	for _, source := range sources {
		if r.typeOf(source).IsVector() {
			return r.typeOf(source)
		}
	}
	if result.IsAggregate() {
		return result.Aggregate().Field(0)
	}
	return result
}

func (r *Lowerer) fitting(variants []*isa.Instr, result ir.Type, c control, sources []ir.Value) *form {
	natural := max(r.lanesOf(result, c, sources).Bits(), 8)
	for _, in := range variants {
		if in.Avoided && !c.named || !r.kindsFit(in, result, sources) {
			continue
		}
		for _, sew := range [...]int{natural, result.Bits(), natural / 2, 8} {
			if fm := r.form(in, sew); fm != nil && r.fits(fm, result, c, sources) {
				return fm
			}
		}
	}
	return nil
}

// kindsFit compares operands by the header alone, which spares reading most behaviours.
func (r *Lowerer) kindsFit(in *isa.Instr, result ir.Type, sources []ir.Value) bool {
	operands := in.Operands
	if result != ir.Void {
		operands = operands[min(1, len(operands)):]
	}
	if in.Role(isa.MaskRole) >= 0 {
		operands = operands[:max(len(operands)-1, 0)]
	}
	if len(operands) != len(sources) {
		return false
	}
	for i, operand := range operands {
		if !r.kindFits(operand, sources[i]) {
			return false
		}
	}
	return true
}

func (r *Lowerer) kindFits(operand *isa.Operand, v ir.Value) bool {
	switch t := r.typeOf(v); operand.Kind {
	case isa.VReg:
		return t.IsVector() || IsTuple(t)
	case isa.FReg:
		return t.IsFloat()
	case isa.XReg:
		return (t.IsInt() || t.IsPtr()) && r.fitsWord(v)
	}
	value, ok := r.f.ConstValue(v)
	return ok && r.typeOf(v).IsInt() && operand.Fits(value)
}

func (r *Lowerer) fits(fm *form, result ir.Type, c control, sources []ir.Value) bool {
	lanes := func(t ir.Type) ir.Type {
		if t.IsAggregate() && !IsTuple(t) {
			t = t.Aggregate().Field(0)
		}
		if IsTuple(t) {
			return c.field
		}
		return t
	}
	hasResult, maskable := fm.dest.index >= 0, fm.Mask >= 0
	if len(sources) != len(fm.sources) || hasResult != (result != ir.Void) || c.mask != ir.None && !maskable {
		return false
	}
	for i, s := range fm.sources {
		switch t := lanes(r.typeOf(sources[i])); {
		case s.Kind == isa.VReg && !s.accepts(t), s.Kind == isa.FReg && t.Bits() != s.bits:
			return false
		}
	}
	return !hasResult || fm.dest.Kind != isa.VReg || fm.dest.accepts(lanes(result))
}

// fitsWord reports whether a scalar is the sign extension of what one register holds.
func (r *Lowerer) fitsWord(v ir.Value) bool {
	width := r.word.Bits()
	return r.typeOf(v).Bits() <= width || r.f.Op(v) == ir.OpUndef || analysis.KnownOf(r.f, v).Fits(width, true)
}

func (r *Lowerer) emitForm(fm *form, result ir.Type, c control, sources []ir.Value) ir.Value {
	f := r.f
	// The lanes of shape decide LMUL, and widest is the largest group among the sources.
	shape, widest := c.field, 1
	args := make([]ir.Value, 0, len(sources)+oldOperand)
	for i, s := range fm.sources {
		source, t := sources[i], r.typeOf(sources[i])
		switch {
		case !s.Kind.IsRegister():
			source = r.number(int(f.Inst(source).Aux))
		case s.Kind == isa.XReg && t.Bits() > r.word.Bits():
			source = r.resize(r.word, source, true)
		case r.isBoxed(t) && !r.expands(fm.Instr):
			source = r.convert(ir.OpBitcast, ir.F32, r.imm(ir.OpOr, r.resize(ir.I32, r.scalarBits(source), false), -1<<t.Bits()))
		case s.Kind == isa.VReg && s.layout != isa.First && t.IsVector():
			if widest = max(widest, r.groupSize(t)); shape == ir.Void {
				shape = t
			}
		}
		args = append(args, source)
	}
	if shape == ir.Void || fm.GroupSize > 1 && result.IsVector() {
		shape = r.lanesOf(result, c, nil)
	}
	if !shape.IsVector() {
		shape = r.lanesOf(result, c, sources)
	}
	if r.expands(fm.Instr) {
		return r.expand(fm, result, shape, c, args)
	}
	if fm.unkept != "" {
		return r.fail(result, "the compiler cannot choose registers for %s so that %s; use inline assembly", fm.Instr.Mnemonic, fm.unkept)
	}
	config := Config{
		VType: isa.MakeVType(fm.SEW, 0), Needs: fm.needs, UsesVXRM: fm.usesVXRM, Apart: fm.mustDiffer(widest), Shortens: fm.shortens,
		laneWise: fm.laneWise() && !fm.shortens || fm.stores && fm.needs != 0, reduces: fm.reduces(),
	}
	if fm.needs&NeedRatio != 0 {
		config.VType = isa.MakeVType(fm.SEW, ir.Log2(r.containerLanes(shape)*fm.SEW)-ir.Log2(blockBits))
	}
	if c.rounding != ir.None && (fm.usesVXRM || !f.IsConst(c.rounding, int64(ir.RoundDynamic))) {
		config.Rounds, config.Rounding = true, uint8(f.Inst(c.rounding).Aux)
	}
	c = r.settle(c, fm, shape)
	config.VType |= c.agnostic
	in := ir.Inst{Op: ir.OpInstr, Type: result, Aux: int64(fm.Instr.ID), Sub: Described, Flags: c.flags&ir.Volatile | fm.effects()}
	if c.flags&ir.Invariant != 0 {
		in.Flags = 0
	}
	args = append(args, c.old, c.mask, c.length, r.number(int(config.Pack())))
	if !r.isBoxed(result) {
		return r.b.Emit(in, args...)
	}
	in.Type = ir.F32
	return r.convert(ir.OpBitcast, result, r.resize(result.AsInt(), r.scalarBits(r.b.Emit(in, args...)), false))
}

// isBoxed reports whether a t is a 16-bit float that scalar code keeps as an integer, as it does without Zfh. A vector
// instruction takes it in a float register all the same, with the upper bits set.
func (m *Machine) isBoxed(t ir.Type) bool { return t == ir.F16 && !m.options.Target.HasRegisters(t) }

// settle gives a control all its operands, and keeps no more of the old value than can matter.
func (r *Lowerer) settle(c control, fm *form, shape ir.Type) control {
	f := r.f
	absent := f.Undef(r.word)
	switch {
	case c.old == ir.None || f.Op(c.old) == ir.OpUndef:
		c.old, c.agnostic = absent, agnostic
	case fm.dest.bits == 1: // the tail of a mask is never kept
		c.agnostic |= isa.TailAgnostic
	}
	if c.mask == ir.None || f.IsConst(c.mask, -1) || f.Op(c.mask) == ir.OpUndef {
		c.mask, c.agnostic = absent, c.agnostic|isa.MaskAgnostic
	}
	if c.agnostic == agnostic && !fm.accumulates {
		c.old = absent
	}
	if c.length == ir.None && fm.needs&(NeedLength|NeedAnyLength) != 0 {
		c.length = r.lengthOf(shape)
	} else if c.length == ir.None {
		c.length = r.number(WholeLength)
	}
	return c
}

func (fm *form) effects() (flags ir.Flags) {
	if fm.loads {
		flags |= ir.ReadsMemory
	}
	if fm.stores {
		flags |= ir.WritesMemory
	}
	if fm.hasState {
		flags |= ir.Volatile
	}
	return flags
}

// pseudo adds an instruction of another kind than Described.
func (r *Lowerer) pseudo(kind uint8, t ir.Type, args ...ir.Value) ir.Value {
	like := "vmv1r.v"
	if kind == SetLength || kind == RegisterBytes {
		like = "vsetvli"
	}
	return r.b.Emit(ir.Inst{Op: ir.OpInstr, Type: t, Aux: int64(r.set.Instr(like).ID), Sub: kind}, args...)
}

func (r *Lowerer) isKind(v ir.Value, kind uint8) bool {
	return r.f.Op(v) == ir.OpInstr && r.f.Inst(v).Sub == kind
}

// view returns the first registers of v, or v and undefined ones after it, as a value of type t.
func (r *Lowerer) view(t ir.Type, v ir.Value) ir.Value {
	switch from := r.typeOf(v); {
	case from == t:
		return v
	case r.f.Op(v) == ir.OpUndef:
		return r.f.Undef(t)
	case r.groupSize(t) > r.groupSize(from):
		return r.pseudo(Insert, t, r.f.Undef(t), v, r.number(0))
	}
	return r.pseudo(Extract, t, v, r.number(0))
}

// setLength returns the vl that a request gets, for vectors with the lanes of t.
func (r *Lowerer) setLength(requested ir.Value, lanes int) ir.Value {
	config := Config{VType: isa.MakeVType(8, ir.Log2(lanes)-3) | agnostic, Needs: NeedLength | NeedRatio}
	return r.pseudo(SetLength, r.word, requested, r.number(int(config.Pack())))
}

// scaled returns n, times vscale if t is scalable.
func (r *Lowerer) scaled(t ir.Type, n int) ir.Value {
	if !t.IsScalable() || n == 0 {
		return r.number(n)
	}
	bytes := r.pseudo(RegisterBytes, r.word)
	for shift := 3; ; shift-- {
		if n%(1<<shift) == 0 {
			return r.imm(ir.OpMul, r.imm(ir.OpLShr, bytes, 3-shift), n>>shift)
		}
	}
}

// laneCount returns the number of lanes of a t.
func (r *Lowerer) laneCount(t ir.Type) ir.Value { return r.scaled(t, t.Lanes()) }

// lengthOf returns the length to request for all the lanes of a t.
func (r *Lowerer) lengthOf(t ir.Type) ir.Value {
	if t.IsScalable() && t.Lanes() == r.containerLanes(t) {
		return r.number(WholeLength)
	}
	return r.laneCount(t)
}
