package intrinsics

import (
	"slices"
	"strings"

	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// piece is a register-sized part of an argument or a result: a lane of a vector, or a half of a wide integer.
type piece struct {
	whole       ir.Value
	lane, shift int // lane is -1 for a scalar
	typ         ir.Type
	signed      bool
}

func (l *Lowerer) appendPieces(pieces []piece, whole ir.Value, attr ir.Attr) []piece {
	t := l.f.Type(whole)
	for lane := min(t.Lanes()-1, 0); lane < t.Lanes(); lane++ {
		p := piece{whole: whole, lane: lane, typ: t.Elem(), signed: attr&ir.AttrZExt == 0 && t.Bits() > 1}
		if p.typ.IsFloat() && (p.typ.Bits() <= l.xlen || p.typ.Bits() <= l.set.FLEN()) || p.typ.Bits() <= l.xlen {
			pieces = append(pieces, p)
			continue
		}
		for p.typ = ir.Int(l.xlen); p.shift < t.Bits(); p.shift += l.xlen {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// fits reports whether a piece can travel in a slot's register.
func (p piece) fits(s isa.Slot) bool {
	if s.Kind == isa.OwnReg {
		return p.typ.IsInt() && p.lane < 0
	}
	if s.Type.IsFloat() {
		return p.typ == s.Type || p.typ == s.Type.AsInt()
	}
	return p.typ.Bits() > 0 && p.typ.Bits() <= s.Type.Bits()
}

func (p piece) read(b *ir.Builder, to ir.Type) ir.Value {
	v := p.whole
	if p.lane >= 0 {
		v = b.Op(ir.OpExtractLane, b.F.Type(v).Elem(), v, b.F.Const(ir.I32, int64(p.lane)))
	}
	if p.shift > 0 {
		v = b.BinaryImm(ir.OpLShr, asInteger(b, v), int64(p.shift))
	}
	return Convert(b, v, to, p.signed)
}

// namedCall is a call whose arguments have been dealt out to the slots of an instruction.
type namedCall struct {
	*isa.Summary
	instr    *isa.Instr
	bound    string     // the name on its `binds` line, or ""
	inputs   []ir.Value // set so far for immediates only
	pieces   []piece    // by input
	pointers []ir.Value // where an intrinsic stores its further results
}

// placeCall replaces v by an instruction. A call to a bound function stays where the instruction cannot serve it.
func (l *Lowerer) placeCall(v ir.Value, name string, in *isa.Instr) (placed bool, err error) {
	f := l.f
	intrinsic := !slices.Contains(in.Binds, name) && strings.HasPrefix(name, "__ri")
	c := namedCall{Summary: in.Summary(), instr: in}
	if i := slices.IndexFunc(in.Binds, func(bound string) bool { return slices.Contains(synonyms(bound), name) }); i >= 0 {
		c.bound = in.Binds[i]
	}
	fault := l.dealArguments(&c, v, intrinsic && !strings.HasPrefix(name, pairPrefix))
	if fault == "" && (c.Jumps || !l.resultsFit(&c, v)) {
		fault = "its type does not fit the instruction"
	}
	if fault == "" && !intrinsic && !l.expands(in) && !operands.Usable(in) {
		return false, nil
	}
	if fault != "" {
		if !intrinsic {
			return false, nil
		}
		return false, f.Errorf(v, "in this call to %s%s, %s", Prefix, in.CName(), fault).Notef("the instruction is %s", in.Header())
	}
	var behaviour *ir.Func
	if l.expands(in) {
		var missing string
		if behaviour, missing = l.asFunction(in); missing != "" && !intrinsic {
			return false, nil
		} else if missing != "" {
			return false, f.Errorf(v, "--expand cannot replace %s by standard instructions, since it uses %s", in.Mnemonic, missing)
		}
	}
	if f.Inst(v).Has(ir.Unwinds) {
		l.stopUnwinding(v)
	}
	b := f.Before(v)
	for i, input := range c.Inputs {
		if c.inputs[i] == ir.None {
			c.inputs[i] = c.pieces[i].read(&b, input.Type)
		}
	}
	var results []ir.Value
	if behaviour != nil {
		results = l.inline(v, &c, behaviour)
		b = f.Before(v)
	} else {
		results = Place(&b, in, 0, c.inputs)
	}
	for i, slot := range c.Results {
		if slot.Kind == isa.OwnReg {
			results[i] = b.Resize(ir.Int(ownBits(slot.File)), results[i], slot.File.Signed)
		}
	}
	for i, pointer := range c.pointers {
		b.Store(pointer, results[i+1], log2Size(f.Type(results[i+1])))
	}
	if t := f.Type(v); t != ir.Void {
		f.Replace(v, l.assemble(&b, t, &results))
	} else {
		f.Remove(v)
	}
	return true, nil
}

func log2Size(t ir.Type) (log uint8) {
	for 8<<log < t.Bits() {
		log++
	}
	return log
}

// dealArguments fills c, and says what is wrong if it cannot.
func (l *Lowerer) dealArguments(c *namedCall, v ir.Value, takesPointers bool) (fault string) {
	f, args := l.f, l.f.Args(v)
	var params []ir.Param
	if f.Op(v) == ir.OpCall {
		args, params = args[1:], f.Calls[f.Inst(v).Aux].Params
	}
	if further := len(c.Results) - 1; takesPointers && further > 0 && further <= len(args) {
		args, c.pointers = args[:len(args)-further], slices.Clone(args[len(args)-further:])
	}
	var pieces []piece
	for i, arg := range args {
		attr := ir.Attr(0)
		if params != nil {
			attr = params[i].Attr
		}
		pieces = l.appendPieces(pieces, arg, attr)
	}
	var values isa.Values
	for _, input := range c.Inputs {
		o, p, constant := input.Operand, piece{}, ir.None
		if isArgument(input) {
			if len(pieces) == 0 || o.Kind.IsRegister() && !pieces[0].fits(input) {
				return "the arguments do not fit the instruction"
			}
			p, pieces = pieces[0], pieces[1:]
		}
		if !o.Kind.IsRegister() {
			if values[input.Index], fault = l.immediate(o, p); fault != "" {
				return fault
			}
			if value, given := c.instr.BindsWith[c.bound]; given && input.Index == len(c.instr.Operands)-1 {
				values[input.Index] = value
			}
			constant = f.Const(input.Type, values[input.Index])
		}
		// An immediate or a register of an extension's own takes a wide argument whole.
		for input.Kind != isa.XReg && len(pieces) > 0 && pieces[0].shift > 0 {
			pieces = pieces[1:]
		}
		c.inputs, c.pieces = append(c.inputs, constant), append(c.pieces, p)
	}
	if len(pieces) > 0 || slices.ContainsFunc(c.pointers, func(p ir.Value) bool { return !f.Type(p).IsPtr() }) {
		return "the arguments do not fit the instruction"
	}
	if rule := c.BrokenByImmediates(&values); rule != nil {
		return "the operands must satisfy " + rule.Text
	}
	return ""
}

func (l *Lowerer) immediate(o *isa.Operand, p piece) (value int64, fault string) {
	if o.Optional {
		return o.Default, ""
	}
	value, isConst := l.f.ConstValue(p.whole)
	if !isConst {
		return 0, o.Name + " must be a constant"
	}
	if !o.Signed {
		value = int64(ir.ZeroExtend(value, min(l.f.Type(p.whole).Bits(), 64)))
	}
	if !o.Fits(value) {
		return 0, o.Name + " must be " + o.Range()
	}
	return value, ""
}

// resultsFit reports whether the instruction's results make up the value of v. It may give more than is wanted.
func (l *Lowerer) resultsFit(c *namedCall, v ir.Value) bool {
	results := c.Results
	var fits func(t ir.Type) bool
	fits = func(t ir.Type) bool {
		if t.IsAggregate() {
			a := t.Aggregate()
			for i := range min(a.Len, isa.MaxOperands*2+1) {
				if !fits(a.Field(int(i))) {
					return false
				}
			}
			return a.Len <= isa.MaxOperands*2
		}
		if len(results) > 0 && results[0].Kind == isa.OwnReg {
			results = results[1:]
			return t.IsInt()
		}
		for _, p := range l.appendPieces(nil, l.f.Undef(t), 0) {
			if len(results) == 0 || !p.fits(results[0]) {
				return false
			}
			results = results[1:]
		}
		return !t.IsScalable()
	}
	return l.f.Type(v) == ir.Void || fits(l.f.Type(v))
}

// assemble makes a value of type t from the first of the results, and consumes them.
func (l *Lowerer) assemble(b *ir.Builder, t ir.Type, results *[]ir.Value) ir.Value {
	var members []ir.Value
	switch {
	case t.IsAggregate():
		for i := range int(t.Aggregate().Len) {
			members = append(members, l.assemble(b, t.Aggregate().Field(i), results))
		}
		return b.Op(ir.OpBuild, t, members...)
	case t.IsVector():
		for range t.Lanes() {
			members = append(members, l.assemble(b, t.Elem(), results))
		}
		return b.Op(ir.OpBuild, t, members...)
	}
	pieces := l.appendPieces(nil, l.f.Undef(t), 0)
	if l.f.Type((*results)[0]) == t {
		pieces = pieces[:1] // a register of an extension's own holds it whole
	}
	members, *results = (*results)[:len(pieces)], (*results)[len(pieces):]
	whole := members[0]
	for i, p := range pieces[1:] {
		high := b.BinaryImm(ir.OpShl, Convert(b, members[i+1], t.AsInt(), false), int64(p.shift))
		whole = b.Binary(ir.OpOr, Convert(b, whole, t.AsInt(), false), high)
	}
	return Convert(b, whole, t, false)
}
