package rvv

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// This file lowers what asks for a described vector instruction by name: its intrinsics, and the functions that it binds.

func (m *Machine) indexBindings(in *isa.Instr) {
	for _, name := range in.Binds {
		if !in.Avoided {
			m.bound[name] = append(m.bound[name], in)
			m.boundOps[llvm.IntrinsicOp(name)] = true
		}
	}
}

// boundTo returns the instructions that stand for a function. One of LLVM's intrinsics may be bound without its types.
func (m *Machine) boundTo(name string) []*isa.Instr {
	if !m.binds {
		return nil
	}
	if m.indexing.Do(m.index); m.bound[name] != nil {
		return m.bound[name]
	}
	return m.bound["llvm."+ir.IntrinsicName(name)]
}

// prototypeNamed returns the intrinsic with a name, or nil.
func (m *Machine) prototypeNamed(name string) *prototype {
	rest, ok := strings.CutPrefix(name, intrinsics.Prefix)
	if !ok {
		return nil
	}
	m.indexing.Do(m.index)
	for _, in := range m.own {
		if !strings.HasPrefix(rest, in.CName()) {
			continue
		}
		for _, p := range m.prototypesOf(in) {
			if p.name == name {
				return p
			}
		}
	}
	return nil
}

func (r *Lowerer) calleeName(v ir.Value) string {
	if r.f.Op(v) != ir.OpCall || r.f.Callee(v) == nil {
		return ""
	}
	return r.f.Callee(v).Name
}

// ownIntrinsic rewrites a call of an intrinsic.
func (r *Lowerer) ownIntrinsic(p *prototype, v ir.Value) ir.Value {
	t, args := r.typeOf(v), r.f.Args(v)[1:]
	if t != p.result.Type || !slices.EqualFunc(args, p.params, func(arg ir.Value, param parameter) bool { return r.typeOf(arg) == param.Type }) {
		return r.fail(t, "this call does not fit %s", p)
	}
	c, sources := control{agnostic: agnostic &^ p.policy.kept}, make([]ir.Value, len(p.sources))
	for i, param := range p.params {
		switch param.role {
		case asMask:
			c.mask = args[i]
		case asOld:
			c.old = args[i]
		case asRounding:
			c.rounding = args[i]
		case asLength:
			c.length = args[i]
		default:
			sources[param.source] = args[i]
		}
	}
	const roundingModes = 4
	if mode, ok := r.f.ConstValue(c.rounding); c.rounding != ir.None && (!ok || uint64(mode) >= roundingModes) {
		return r.fail(t, "in this call to %s, vxrm must be a constant from 0 to 3", p.name)
	}
	if fault := r.checkImmediates(p.form, sources); fault != "" {
		return r.fail(t, "in this call to %s, %s", p.name, fault)
	}
	if p.accrues {
		c.flags = ir.Volatile
	}
	return r.emitForm(p.form, t, c, sources)
}

// checkImmediates fills in the optional sources, and says what is wrong with the immediates, if anything.
func (r *Lowerer) checkImmediates(fm *form, sources []ir.Value) (fault string) {
	var values isa.Values
	for i, s := range fm.sources {
		if s.Kind.IsRegister() {
			continue
		}
		if sources[i] == ir.None {
			sources[i] = r.number(int(s.Default))
		}
		value, ok := r.f.ConstValue(sources[i])
		if values[s.index] = value; !ok || !s.Fits(value) {
			return fmt.Sprintf("%s must be a constant, %s", s.Name, s.Range())
		}
	}
	return fm.brokenRule(&values)
}

// boundOperation is boundCall for one of LLVM's intrinsics that has been read as an operation.
func (r *Lowerer) boundOperation(v ir.Value) (result ir.Value, placed bool) {
	if !r.binds {
		return ir.None, false
	}
	if r.indexing.Do(r.index); !r.boundOps[r.f.Op(v)] || r.f.Inst(v).Has(ir.Strict) {
		return ir.None, false
	}
	return r.boundCall(v, llvm.IntrinsicName(r.f, v), r.f.Args(v))
}

// boundCall returns the instruction that stands for a call, unless the call stays.
func (r *Lowerer) boundCall(v ir.Value, name string, args []ir.Value) (result ir.Value, placed bool) {
	args = slices.Clone(args)
	for _, in := range r.boundTo(name) {
		if r.f.Inst(v).Has(ir.Unwinds) {
			r.explain(in, v, "the call to %s stays, since it may throw here; declare it noexcept", name)
			continue
		}
		if result, placed = r.placeBound(in, r.typeOf(v), args); placed {
			return result, true
		}
		r.explain(in, v, "the call to %s stays, since its types do not fit %s", name, in.Header())
	}
	return ir.None, false
}

// placeBound takes the arguments as an intrinsic without a policy would, but the length may be left out.
func (r *Lowerer) placeBound(in *isa.Instr, t ir.Type, args []ir.Value) (ir.Value, bool) {
	var forms []*form
	for sew := 8; sew <= r.elen; sew *= 2 {
		if fm := r.form(in, sew); fm != nil && fm.hasPrototypes() {
			forms = append(forms, fm)
		}
	}
	for _, fm := range forms {
		// C passes a small GNU vector as an integer, which says nothing of its lanes unless only one width is possible.
		typed := func(s slot, t ir.Type) ir.Type {
			if len(forms) == 1 && s.index >= 0 && s.Kind == isa.VReg && t.IsInt() && s.bits > 1 && t.Bits()%s.bits == 0 {
				return ir.Vector(ir.Int(s.bits), t.Bits()/s.bits, false)
			}
			return t
		}
		c, rest, result := control{agnostic: agnostic}, args, typed(fm.dest, t)
		take := func(s slot) (v ir.Value) {
			v, rest = rest[0], rest[1:]
			return r.bitcast(typed(s, r.typeOf(v)), v)
		}
		wanted := len(fm.sources) + btoi(fm.accumulates)
		if len(rest) > wanted && fm.Mask >= 0 && IsMask(r.typeOf(rest[0])) {
			c.mask, rest = rest[0], rest[1:]
		}
		if len(rest) == wanted+1 && r.typeOf(rest[wanted]).IsInt() {
			c.length, rest = r.resize(r.word, rest[wanted], false), rest[:wanted]
		}
		if len(rest) != wanted {
			continue
		}
		if fm.accumulates {
			c.old = take(fm.dest)
		}
		var sources []ir.Value
		for _, s := range fm.sources {
			sources = append(sources, take(s))
		}
		if fm.dest.index >= 0 && fm.dest.Kind == isa.XReg && t.IsInt() && t.Bits() <= r.word.Bits() {
			result = r.word
		}
		if !r.suitsBound(fm, result, c, sources) {
			continue
		}
		for i, s := range fm.sources {
			if s.Kind == isa.XReg && r.typeOf(sources[i]).IsInt() {
				sources[i] = r.resize(r.word, sources[i], true)
			}
		}
		v := r.emitForm(fm, result, c, sources)
		if result == r.word {
			return r.resize(t, v, false), true
		}
		if t == ir.Void {
			return v, true
		}
		return r.bitcast(t, v), true
	}
	return ir.None, false
}

// suitsBound reports whether a form can take these values: all vectors must be in registers, with as many lanes.
func (r *Lowerer) suitsBound(fm *form, result ir.Type, c control, sources []ir.Value) bool {
	if fm.unkept != "" || !r.kindsFit(fm.Instr, result, sources) || !r.fits(fm, result, c, sources) || r.checkImmediates(fm, sources) != "" {
		return false
	}
	types := []ir.Type{r.typeOf(c.mask)}
	switch {
	case fm.dest.index < 0:
	case c.old != ir.None && r.typeOf(c.old) != result, fm.dest.Kind == isa.XReg && result != r.word:
		return false
	case fm.dest.Kind == isa.FReg && result != ir.Float(fm.dest.bits):
		return false
	case fm.dest.layout != isa.First:
		types = append(types, result)
	}
	for i, s := range fm.sources {
		if s.layout != isa.First {
			types = append(types, r.typeOf(sources[i]))
		}
	}
	types = slices.DeleteFunc(types, func(t ir.Type) bool { return !t.IsVector() })
	return !slices.ContainsFunc(types, func(t ir.Type) bool { return !r.Holds(t) || t.WithElem(ir.I1) != types[0].WithElem(ir.I1) })
}
