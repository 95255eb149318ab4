package ir

import (
	"fmt"
	"strings"
)

// IntrinsicName returns the name of an llvm.* function without that prefix and without the types
// that it is overloaded on, and "" for any other function.
func IntrinsicName(symbol string) string {
	name, ok := strings.CutPrefix(symbol, "llvm.")
	if !ok {
		return ""
	}
	// The name of a target's own type has dots, so the loop below would stop inside it.
	if tuple := strings.Index(name, ".vector.tuple_"); tuple >= 0 {
		name = name[:max(strings.LastIndexByte(name[:tuple], '.'), 0)]
	}
	for {
		dot := strings.LastIndexByte(name, '.')
		if rest := strings.TrimLeft(name[dot+1:], "ifbpvnx"); dot < 0 || rest == "" || rest[0] < '0' || rest[0] > '9' {
			return name
		}
		name = name[:dot]
	}
}

// Intrinsic returns the IntrinsicName of what v calls, or "" if v is no such call.
func (f *Func) Intrinsic(v Value) string {
	if f.Op(v) != OpCall || f.Module == nil {
		return ""
	}
	if callee := f.Callee(v); callee != nil {
		return IntrinsicName(callee.Name)
	}
	return ""
}

// Mangled returns the suffix that an intrinsic takes for the types that it is overloaded on.
func Mangled(types ...Type) (suffix string) {
	for _, t := range types {
		switch suffix += "."; {
		case t.IsScalable():
			suffix += fmt.Sprintf("nxv%d", t.Lanes())
		case t.IsVector():
			suffix += fmt.Sprintf("v%d", t.Lanes())
		}
		if t.Kind() == KindPtr {
			suffix += fmt.Sprintf("p%d", t.Space())
		} else {
			suffix += fmt.Sprint([...]string{KindInt: "i", KindFloat: "f", KindBFloat: "bf"}[t.Kind()], t.Bits())
		}
	}
	return suffix
}

// CallIntrinsic adds a call of "llvm." + name, and declares that function if need be.
func (b *Builder) CallIntrinsic(name string, result Type, args ...Value) Value {
	f, sig := b.F, Signature{Result: Param{Type: result}, Fixed: len(args)}
	for _, arg := range args {
		sig.Params = append(sig.Params, Param{Type: f.Type(arg)})
	}
	callee := f.Module.Declare(Global{Name: "llvm." + name, Kind: GlobalFunc, Sig: sig})
	return b.Call(sig, f.Address(f.Module.Layout.Ptr(0), callee.Sym, 0), args...)
}
