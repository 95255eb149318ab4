package pass

import (
	"errors"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
)

// A Builder makes constants, and adds instructions at one place, in the order that it is asked for them.
type Builder struct {
	at Value // the instruction that they go before
}

// Before returns a builder that adds just before an instruction, or for a phi just after the phis.
func (v Value) Before() Builder {
	f, in := v.fn.f, v.instruction("nothing can stand before it")
	if in.Op == ir.OpPhi || in.Op == ir.OpLandingPad {
		return Builder{Value{v.fn, f.AfterPhis(in.Block)}}
	}
	return Builder{Value{v.fn, v.id()}}
}

// After returns a builder that adds at the first place where v can be used.
func (v Value) After() Builder {
	if v.inst().Op.IsTerminator() {
		v.fail("nothing can stand after %s", v.Opcode())
	}
	return Builder{Value{v.fn, v.fn.f.After(v.id()).Before}}
}

func (b Builder) place() ir.Builder {
	if f := b.at.fn.f; f.Inst(b.at.v).Block == ir.NoBlock {
		b.at.fail("a builder is used after the instruction that it adds before was replaced or erased")
	}
	return b.at.fn.f.Before(b.at.v)
}

func (b Builder) value(v ir.Value) Value {
	b.at.fn.noteUses(v)
	return Value{b.at.fn, v}
}

func (b Builder) own(values ...Value) []ir.Value {
	ids := make([]ir.Value, len(values))
	for i, v := range values {
		ids[i] = b.at.own(v)
	}
	return ids
}

func (b Builder) emit(in ir.Inst, args ...ir.Value) Value {
	place := b.place()
	return b.value(place.Emit(in, args...))
}

func (b Builder) parseType(text string) ir.Type {
	t, err := llvm.ParseType(b.at.fn.f.Module, text)
	if d, bad := errors.AsType[*diag.Diagnostic](err); bad {
		b.at.fail("%q is not a type: %s", text, d.Message)
	}
	return t
}

// Int returns a constant of an integer type, or a vector with it in every lane.
func (b Builder) Int(typ string, n int64) Value {
	t := b.parseType(typ)
	if t.Kind() != ir.KindInt {
		b.at.fail("%s is not a type of integers", t)
	}
	return b.value(b.at.fn.f.Const(t, n))
}

// Float returns a constant float or double, or a vector with it in every lane.
func (b Builder) Float(typ string, x float64) Value {
	t := b.parseType(typ)
	if t.Elem() != ir.F32 && t.Elem() != ir.F64 {
		b.at.fail("%s is not a type of floats or doubles", t)
	}
	return b.value(b.at.fn.f.FloatConst(t, x))
}

// Undef returns a value that may be anything.
func (b Builder) Undef(typ string) Value { return b.value(b.at.fn.f.Undef(b.parseType(typ))) }

// Vector returns the vector of some scalars of one type. It is a constant if they all are.
func (b Builder) Vector(lanes ...Value) Value {
	f, ids := b.at.fn.f, b.own(lanes...)
	if len(ids) == 0 || len(ids) > ir.MaxLanes {
		b.at.fail("a vector has from 1 to %d lanes, not %d", ir.MaxLanes, len(ids))
	}
	elem := f.Type(ids[0])
	if elem.Bits() == 0 || elem.IsVector() || slices.ContainsFunc(ids, func(v ir.Value) bool { return f.Type(v) != elem }) {
		b.at.fail("the lanes of a vector are scalars of one type")
	}
	in := ir.Inst{Op: ir.OpBuild, Type: ir.Vector(elem, len(ids), false)}
	if slices.ContainsFunc(ids, func(v ir.Value) bool { return !f.Op(v).IsConstant() }) {
		return b.emit(in, ids...)
	}
	return b.value(f.NewValue(in, ids...))
}

// Op adds an operation whose type follows from its operands: arithmetic, a common intrinsic such as "smin" or "fma",
// "select", "extractelement", "insertelement", or "getelementptr" of a pointer and a number of bytes.
func (b Builder) Op(opcode string, operands ...Value) Value {
	f, in, args := b.at.fn.f, llvm.Operation(opcode), b.own(operands...)
	switch class := in.Op.Class(); {
	case class == ir.ClassInteger || class == ir.ClassFloat || in.Op == ir.OpReduce:
	case !slices.Contains([]ir.Op{ir.OpSelect, ir.OpExtractLane, ir.OpInsertLane, ir.OpPtrAdd, ir.OpFreeze}, in.Op):
		b.at.fail("Op cannot build %q; there are also Convert, Compare, Shuffle, Load, Store and Call", opcode)
	}
	if want := in.Op.Arity(); len(args) == 0 || want != ir.Variadic && len(args) != want {
		b.at.fail("%s cannot take %d operands", opcode, len(args))
	}
	switch in.Type = f.Type(args[0]); {
	case in.Op == ir.OpSelect:
		in.Type = f.Type(args[1])
	case in.Op == ir.OpExtractLane || in.Op == ir.OpReduce:
		in.Type = in.Type.Elem()
	case in.Op.ChecksOverflow():
		in.Type = f.Module.Layout.Struct(false, in.Type, in.Type.WithElem(ir.I1))
	}
	return b.emit(in, args...)
}

// Convert adds a conversion to a type, such as "zext", "fptosi" or "bitcast"; or "splat", from a scalar to a vector.
func (b Builder) Convert(opcode string, x Value, typ string) Value {
	in := llvm.Operation(opcode)
	if in.Op.Class() != ir.ClassConversion && in.Op != ir.OpSplat {
		b.at.fail("%q is not a conversion", opcode)
	}
	in.Type = b.parseType(typ)
	return b.emit(in, b.own(x)...)
}

// Compare adds an icmp or an fcmp, as the type of the operands asks.
func (b Builder) Compare(predicate string, x, y Value) Value {
	args, place := b.own(x, y), b.place()
	for pred := range ir.NumPreds {
		if pred.String() == predicate && pred.IsFloat() == x.inst().Type.Elem().IsFloat() {
			return b.value(place.Cmp(pred, args[0], args[1]))
		}
	}
	b.at.fail("%q is not a predicate on %s", predicate, x.Type())
	return Value{}
}

// Shuffle adds a shufflevector. The mask's Lanes count if it has any, and otherwise its Name.
func (b Builder) Shuffle(x, y Value, mask Mask) Value {
	args, place, t := b.own(x, y), b.place(), x.inst().Type
	own := ir.Mask{K: int32(mask.Offset)}
	for name := ir.MaskSplat; name < ir.NumMaskNames && mask.Lanes == nil; name++ {
		if name.String() == mask.Name {
			own.Name = name
		}
	}
	for _, lane := range mask.Lanes {
		if own.List = append(own.List, int32(lane)); lane < -1 || lane >= 2*t.Lanes() {
			b.at.fail("the mask asks for lane %d, but the operands have %d in all", lane, 2*t.Lanes())
		}
	}
	switch lanes := own.Lanes(t.Lanes()); {
	case own.Name == ir.MaskList && own.List == nil:
		b.at.fail("no shuffle is named %q", mask.Name)
	case !t.IsVector() || lanes == 0 || lanes > ir.MaxLanes || t.IsScalable() && own.List != nil:
		b.at.fail("this mask cannot shuffle %s", t)
	}
	return b.value(place.Shuffle(args[0], args[1], own))
}

// Load adds a load, at the natural alignment of its type.
func (b Builder) Load(typ string, pointer Value) Value {
	t := b.parseType(typ)
	return b.emit(ir.Inst{Op: ir.OpLoad, Type: t, Align: b.alignOf(t)}, b.own(pointer)...)
}

// Store adds a store, at the natural alignment of the value's type.
func (b Builder) Store(value, pointer Value) Value {
	return b.emit(ir.Inst{Op: ir.OpStore, Align: b.alignOf(value.inst().Type)}, b.own(pointer, value)...)
}

func (b Builder) alignOf(t ir.Type) uint8 {
	return uint8(bits.TrailingZeros64(uint64(b.at.fn.f.Module.Layout.Align(t))))
}

// Call adds a call of the named function, which is declared if the module does not have it. One name has one type.
func (b Builder) Call(name, resultType string, args ...Value) Value {
	sig := ir.Signature{Result: ir.Param{Type: b.parseType(resultType)}, Fixed: len(args)}
	for _, arg := range args {
		sig.Params = append(sig.Params, ir.Param{Type: arg.inst().Type})
	}
	return b.call(name, sig, 0, b.own(args...))
}

// InsertCall adds, just before the call v, a call of the named function with the result type, the attributes and the
// flags of v, and returns its result.
func (v Value) InsertCall(name string, args ...Value) Value {
	b, old, flags := v.Before(), v.Args(), v.inst().Flags
	sig := v.fn.f.Calls[v.inst().Aux].Signature
	params := make([]ir.Param, len(args))
	for i, arg := range args {
		if params[i].Type = arg.inst().Type; i < len(old) && arg.id() == old[i].id() {
			params[i] = sig.Params[i]
		}
	}
	if sig.Params, sig.Fixed = params, min(sig.Fixed, len(params)); !sig.Variadic {
		sig.Fixed = len(params)
	}
	return b.call(name, sig, flags, b.own(args...))
}

func (b Builder) call(name string, sig ir.Signature, flags ir.Flags, args []ir.Value) Value {
	f, place := b.at.fn.f, b.place()
	if in := llvm.Operation(ir.IntrinsicName(name)); in.Op.IsPure() && len(args) >= in.Op.Arity() && in.Op.Arity() > 0 {
		in.Type, in.Flags = sig.Result.Type, flags&ir.Fast
		return b.emit(in, args[:in.Op.Arity()]...) // as the reader of IR would have made it
	}
	g := f.Module.Lookup(name)
	switch {
	case name == "":
		b.at.fail("a function needs a name")
	case g == nil:
		g = f.Module.Add(&ir.Global{Name: name, Sig: sig})
		g.Sig.Params = slices.Clone(sig.Params[:sig.Fixed])
	case g.Kind == ir.GlobalVar:
		b.at.fail("%s is a variable, and cannot be called", name)
	case g.Kind == ir.GlobalFunc:
		sig = b.asDeclared(g, sig)
	}
	call := place.Call(sig, f.Address(f.Module.Layout.Ptr(0), g.Sym, 0), args...)
	f.Inst(call).Flags = flags
	return b.value(call)
}

// asDeclared checks a call against the function's declaration, and passes the arguments as that says.
func (b Builder) asDeclared(g *ir.Global, call ir.Signature) ir.Signature {
	declared := g.Sig
	fixed := call.Params[:min(len(call.Params), len(declared.Params))]
	sameType := func(p, q ir.Param) bool { return p.Type == q.Type }
	if !sameType(call.Result, declared.Result) || !slices.EqualFunc(fixed, declared.Params, sameType) || len(call.Params) > len(fixed) && !declared.Variadic {
		call.Variadic = false
		b.at.fail("%s is called at two types: %s and %s", g.Name, spell(declared), spell(call))
	}
	declared.Params = slices.Concat(declared.Params, call.Params[len(fixed):])
	return declared
}

func spell(sig ir.Signature) string {
	var params []string
	for _, p := range sig.Params {
		params = append(params, p.Type.String())
	}
	if sig.Variadic {
		params = append(params, "...")
	}
	return sig.Result.Type.String() + " (" + strings.Join(params, ", ") + ")"
}
