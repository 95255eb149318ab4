package opt

import (
	"slices"

	"rivet/internal/ir"
)

// MarkObjects notes on loads and stores which object their pointer is based on, so that a scheduler may let them pass
// one another. Later passes compute addresses as integers, which no longer shows that. Only a block that both loads and
// stores is worth the time.
func MarkObjects(f *ir.Func) {
	for b := range ir.Block(len(f.Blocks)) {
		loads, stores := false, false
		for v := range f.Values(b) {
			loads, stores = loads || f.Op(v) == ir.OpLoad, stores || f.Op(v) == ir.OpStore
		}
		if !loads || !stores {
			continue
		}
		for v := range f.Values(b) {
			if op := f.Op(v); op == ir.OpLoad || op == ir.OpStore {
				f.Inst(v).Object = objectOf(f, f.Arg(v, 0))
			}
		}
	}
}

// mostSources bounds the values that one pointer is followed back through.
const mostSources = 24

func objectOf(f *ir.Func, pointer ir.Value) ir.Object {
	var space [mostSources]ir.Value
	sources, object := append(space[:0], pointer), ir.AnyObject
	for n := 0; n < len(sources); n++ {
		v := sources[n]
		var from []ir.Value
		switch f.Op(v) {
		case ir.OpPtrAdd:
			from = f.Args(v)[:1]
		case ir.OpSelect:
			from = f.Args(v)[1:]
		case ir.OpPhi:
			if f.Inst(v).NumArgs() > mostSources {
				return ir.AnyObject
			}
			from = f.Args(v)
		default:
			found := namedObject(f, f.Inst(v))
			if found == ir.AnyObject || object != ir.AnyObject && found != object {
				return ir.AnyObject
			}
			object = found
		}
		for _, source := range from {
			if slices.Contains(sources, source) {
				continue
			}
			if len(sources) == mostSources {
				return ir.AnyObject
			}
			sources = append(sources, source)
		}
	}
	return object
}

func namedObject(f *ir.Func, in *ir.Inst) ir.Object {
	switch in.Op {
	case ir.OpAlloca:
		return ir.StackObject
	case ir.OpParam:
		if f.Sig.Params[in.Aux].Attr&ir.AttrNoAlias != 0 {
			return ir.RestrictedObject(int(in.Aux))
		}
		return ir.CallersObject
	case ir.OpGlobal:
		if sym, _ := in.Symbol(); f.Module.Global(sym).IsOwnVariable() {
			return ir.VariableObject(sym)
		}
	}
	return ir.AnyObject
}
