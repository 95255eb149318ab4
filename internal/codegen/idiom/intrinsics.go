package idiom

import (
	"slices"
	"strings"

	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// addNames records the functions whose calls become an instruction.
func (t *Table) addNames(in *isa.Instr) {
	if hasIntrinsic(in) {
		for _, prefix := range [...]string{intrinsicPrefix, pairPrefix} {
			t.byName[prefix+in.CName()] = append(t.byName[prefix+in.CName()], in)
		}
	}
	if len(in.Binds) == 0 || in.IsVector() || in.Avoided {
		return
	}
	for _, name := range in.Binds {
		for _, synonym := range synonyms(name) {
			t.byName[synonym] = append(t.byName[synonym], in)
			t.boundOps[llvm.IntrinsicOp(synonym)] = true
		}
	}
	t.boundOps[ir.OpInvalid] = false
}

// synonyms returns the names that a function may have in IR: clang calls a function of libm either as it is or as
// an intrinsic, as errno requires.
func synonyms(name string) []string {
	base := ir.IntrinsicName(name)
	switch name {
	case "llvm." + base + ".f32":
		return []string{name, base + "f"}
	case "llvm." + base + ".f64":
		return []string{name, base}
	}
	if base == "" {
		names := []string{name, "llvm." + name + ".f64"}
		if single, ok := strings.CutSuffix(name, "f"); ok {
			names = append(names, "llvm."+single+".f32")
		}
		return names
	}
	return []string{name}
}

func (t *Table) named(name string) []*isa.Instr {
	if found := t.byName[name]; found != nil || !strings.HasPrefix(name, "llvm.") {
		return found
	}
	return t.byName["llvm."+ir.IntrinsicName(name)]
}

// Intrinsics turns the calls to intrinsics and to bound functions into their instructions, or with Options.Expand
// into their behaviours.
func (m *Matcher) Intrinsics(f *ir.Func) error {
	if len(m.byName) == 0 {
		return nil
	}
	m.f = f
	expanded := false
	// Expansion splits blocks, which is cheap from the end.
	for v := ir.Value(len(f.Insts) - 1); v > ir.None; v-- {
		name, in := "", f.Inst(v)
		switch {
		case in.Block == ir.NoBlock:
			continue
		case in.Op == ir.OpCall && f.Callee(v) != nil:
			name = f.Callee(v).Name
		case m.boundOps[in.Op] && !in.Has(ir.Strict):
			name = llvm.IntrinsicName(f, v)
		default:
			continue
		}
		for _, instr := range m.named(name) {
			placed, err := m.placeCall(v, name, instr)
			if err != nil {
				return err
			}
			if placed {
				expanded = expanded || m.expands(instr)
				break
			}
		}
	}
	if expanded {
		m.flow.Run(f)
		m.simplifier.Run(f)
	}
	return nil
}

func (m *Matcher) expands(in *isa.Instr) bool { return m.options.Expand && in.Ext.Custom() }

// piece is a register-sized part of an argument or a result: a lane of a vector, or a half of a wide integer.
type piece struct {
	whole       ir.Value
	lane, shift int // lane is -1 for a scalar
	typ         ir.Type
	signed      bool
}

func (m *Matcher) appendPieces(pieces []piece, whole ir.Value, attr ir.Attr) []piece {
	t := m.f.Type(whole)
	for lane := min(t.Lanes()-1, 0); lane < t.Lanes(); lane++ {
		p := piece{whole: whole, lane: lane, typ: t.Elem(), signed: attr&ir.AttrZExt == 0 && t.Bits() > 1}
		if p.typ.IsFloat() && (p.typ.Bits() <= m.xlen || p.typ.Bits() <= m.set.FLEN()) || p.typ.Bits() <= m.xlen {
			pieces = append(pieces, p)
			continue
		}
		for p.typ = ir.Int(m.xlen); p.shift < t.Bits(); p.shift += m.xlen {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// fits reports whether a piece can travel in a slot's register.
func (p piece) fits(s slot) bool {
	if s.typ.IsFloat() {
		return p.typ == s.typ || p.typ == s.typ.AsInt()
	}
	return p.typ.Bits() > 0 && p.typ.Bits() <= s.typ.Bits()
}

func asInteger(b *ir.Builder, v ir.Value) ir.Value {
	t := b.F.Type(v)
	if t.IsPtr() {
		return b.Op(ir.OpPtrToInt, t.AsInt(), v)
	}
	return b.Convert(ir.OpBitcast, t.AsInt(), v)
}

// convert changes a scalar's type, keeping its low bits.
func convert(b *ir.Builder, v ir.Value, to ir.Type, signed bool) ir.Value {
	if b.F.Type(v) == to {
		return v
	}
	v = b.Resize(to.AsInt(), asInteger(b, v), signed)
	if to.IsPtr() {
		return b.Op(ir.OpIntToPtr, to, v)
	}
	return b.Convert(ir.OpBitcast, to, v)
}

func (p piece) read(b *ir.Builder, to ir.Type) ir.Value {
	v := p.whole
	if p.lane >= 0 {
		v = b.Op(ir.OpExtractLane, b.F.Type(v).Elem(), v, b.F.Const(ir.I32, int64(p.lane)))
	}
	if p.shift > 0 {
		v = b.BinaryImm(ir.OpLShr, asInteger(b, v), int64(p.shift))
	}
	return convert(b, v, to, p.signed)
}

// namedCall is a call whose arguments have been dealt out to the slots of an instruction.
type namedCall struct {
	signature
	inputs   []ir.Value // set so far for immediates only
	pieces   []piece    // by input
	pointers []ir.Value // where an intrinsic stores its further results
}

// placeCall replaces v by an instruction. A bound function whose arguments do not fit stays a call.
func (m *Matcher) placeCall(v ir.Value, name string, in *isa.Instr) (placed bool, err error) {
	f := m.f
	intrinsic := !slices.Contains(in.Binds, name) && strings.HasPrefix(name, "__ri")
	c := namedCall{signature: signatureOf(in, m.xlen)}
	fault := m.dealArguments(&c, v, intrinsic && !strings.HasPrefix(name, pairPrefix))
	if fault == "" && (in.Behaviour().Jumps || !m.resultsFit(&c, v)) {
		fault = "its type does not fit the instruction"
	}
	if fault != "" {
		if !intrinsic {
			return false, nil
		}
		return false, f.Errorf(v, "in this call to %s%s, %s", intrinsicPrefix, in.CName(), fault).Notef("the instruction is %s", in.Header())
	}
	b := f.Before(v)
	for i, input := range c.signature.inputs {
		if c.inputs[i] == ir.None {
			c.inputs[i] = c.pieces[i].read(&b, input.typ)
		}
	}
	var results []ir.Value
	if m.expands(in) {
		if results, err = m.expand(v, &c); err != nil {
			return false, err
		}
		b = f.Before(v)
	} else {
		results = c.split(&b, c.emit(&b, 0, c.inputs))
	}
	for i, pointer := range c.pointers {
		b.Store(pointer, results[i+1], log2Size(f.Type(results[i+1])))
	}
	if t := f.Type(v); t != ir.Void {
		f.Replace(v, m.assemble(&b, t, &results))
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
func (m *Matcher) dealArguments(c *namedCall, v ir.Value, takesPointers bool) (fault string) {
	f, args := m.f, m.f.Args(v)
	var params []ir.Param
	if f.Op(v) == ir.OpCall {
		args, params = args[1:], f.Calls[f.Inst(v).Aux].Params
	}
	if further := len(c.results) - 1; takesPointers && further > 0 && further <= len(args) {
		args, c.pointers = args[:len(args)-further], slices.Clone(args[len(args)-further:])
	}
	var pieces []piece
	for i, arg := range args {
		attr := ir.Attr(0)
		if params != nil {
			attr = params[i].Attr
		}
		pieces = m.appendPieces(pieces, arg, attr)
	}
	var values isa.Values
	for _, input := range c.signature.inputs {
		o, p, constant := input.operand, piece{}, ir.None
		if input.isArgument() {
			if len(pieces) == 0 || o.Kind.IsRegister() && !pieces[0].fits(input) {
				return "the arguments do not fit the instruction"
			}
			p, pieces = pieces[0], pieces[1:]
		}
		if !o.Kind.IsRegister() {
			if values[input.index], fault = m.immediate(o, p); fault != "" {
				return fault
			}
			for len(pieces) > 0 && pieces[0].shift > 0 {
				pieces = pieces[1:]
			}
			constant = f.Const(input.typ, values[input.index])
		}
		c.inputs, c.pieces = append(c.inputs, constant), append(c.pieces, p)
	}
	if len(pieces) > 0 || slices.ContainsFunc(c.pointers, func(p ir.Value) bool { return !f.Type(p).IsPtr() }) {
		return "the arguments do not fit the instruction"
	}
	if rule := brokenRule(c.instr, &values); rule != nil {
		return "the operands must satisfy " + rule.Text
	}
	return ""
}

func (m *Matcher) immediate(o *isa.Operand, p piece) (value int64, fault string) {
	if o.Optional {
		return o.Default, ""
	}
	value, isConst := m.f.ConstValue(p.whole)
	if !isConst {
		return 0, o.Name + " must be a constant"
	}
	if !o.Signed {
		value = int64(ir.ZeroExtend(value, min(m.f.Type(p.whole).Bits(), 64)))
	}
	if !o.Fits(value) {
		return 0, o.Name + " must be " + o.Range()
	}
	return value, ""
}

// resultsFit reports whether the instruction's results make up the value of v. It may give more than is wanted.
func (m *Matcher) resultsFit(c *namedCall, v ir.Value) bool {
	results := c.results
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
		for _, p := range m.appendPieces(nil, m.f.Undef(t), 0) {
			if len(results) == 0 || !p.fits(results[0]) {
				return false
			}
			results = results[1:]
		}
		return !t.IsScalable()
	}
	return m.f.Type(v) == ir.Void || fits(m.f.Type(v))
}

// assemble makes a value of type t from the first of the results, and consumes them.
func (m *Matcher) assemble(b *ir.Builder, t ir.Type, results *[]ir.Value) ir.Value {
	var members []ir.Value
	switch {
	case t.IsAggregate():
		for i := range int(t.Aggregate().Len) {
			members = append(members, m.assemble(b, t.Aggregate().Field(i), results))
		}
		return b.Op(ir.OpBuild, t, members...)
	case t.IsVector():
		for range t.Lanes() {
			members = append(members, m.assemble(b, t.Elem(), results))
		}
		return b.Op(ir.OpBuild, t, members...)
	}
	pieces := m.appendPieces(nil, m.f.Undef(t), 0)
	members, *results = (*results)[:len(pieces)], (*results)[len(pieces):]
	whole := members[0]
	for i, p := range pieces[1:] {
		high := b.BinaryImm(ir.OpShl, convert(b, members[i+1], t.AsInt(), false), int64(p.shift))
		whole = b.Binary(ir.OpOr, convert(b, whole, t.AsInt(), false), high)
	}
	return convert(b, whole, t, false)
}
