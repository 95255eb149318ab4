package opt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"rivet/internal/ir"
)

// A function that uses several variables would load an address for each. If they lie at fixed distances from one
// symbol, an anchor, it loads that alone, and reaches each by the immediate of its access.
//
// An anchor is a private variable that covers its members. A member stays a variable in its own right, with the anchor
// as its Target and its place there as its Offset.

// AnchorVariables gives anchors to those variables of m that can be placed freely and that allowed accepts. Each member
// starts within reach of its anchor. It must run before functions are compiled side by side.
func AnchorVariables(m *ir.Module, reach int64, allowed func(*ir.Global) bool) {
	var zeroed, initialised []*ir.Global // which go into different sections
	for g := range m.Globals() {
		switch {
		case !isMovable(g) || !allowed(g):
		case g.Constant: // its value may be read through its symbol
		case len(g.Relocs) == 0 && len(bytes.TrimLeft(g.Data, "\x00")) == 0:
			zeroed = append(zeroed, g)
		default:
			initialised = append(initialised, g)
		}
	}
	for _, variables := range [][]*ir.Global{zeroed, initialised} {
		// The small ones come first, so that most are near one anchor. Otherwise neighbours in the source stay such.
		slices.SortStableFunc(variables, func(a, b *ir.Global) int { return cmp.Compare(max(a.Size, smallSize), max(b.Size, smallSize)) })
		for len(variables) > 1 {
			variables = variables[anchorFirst(m, variables, reach):]
		}
	}
}

// smallSize is the size of the largest scalar.
const smallSize = 8

// isMovable reports whether g is a variable of this module alone, for which nobody has asked a place.
func isMovable(g *ir.Global) bool {
	placed := g.Section != "" || g.Comdat != "" || g.Retain || g.TLS != ir.NotThreadLocal || g.Space != 0 || g.Target != ir.NoSym
	return g.IsOwnVariable() && !placed && g.Size > 0 && !IsAnchor(g)
}

// AlignArrays gives the larger variables of m that allowed accepts at least an alignment, as gcc does, so that they can
// be copied by words. A string constant is left alone, since the linker merges those.
func AlignArrays(m *ir.Module, align uint8, allowed func(*ir.Global) bool) {
	for g := range m.Globals() {
		if isMovable(g) && g.Size >= smallSize && g.Linkage != ir.Private && allowed(g) {
			g.Align = max(g.Align, align)
		}
	}
}

// anchorFirst gives an anchor to as many of the variables as it reaches, and returns how many it has dealt with.
func anchorFirst(m *ir.Module, variables []*ir.Global, reach int64) int {
	anchor := &ir.Global{Kind: ir.GlobalVar, Linkage: ir.Private, Defined: true, DSOLocal: true, Line: variables[0].Line}
	var offsets []int64
	for _, g := range variables {
		offset := ir.AlignUp(anchor.Size, 1<<g.Align)
		if offset > reach {
			break
		}
		offsets, anchor.Size, anchor.Align = append(offsets, offset), offset+g.Size, max(anchor.Align, g.Align)
	}
	if len(offsets) == 1 {
		return 1
	}
	for n := variables[0].Sym; anchor.Name == "" || m.Lookup(anchor.Name) != nil; n++ {
		anchor.Name = fmt.Sprint("anchor.", n)
	}
	m.Add(anchor)
	for i, offset := range offsets {
		variables[i].Target, variables[i].Offset = anchor.Sym, offset
		anchor.Members = append(anchor.Members, variables[i].Sym)
	}
	return len(offsets)
}

// IsAnchor reports whether g is an anchor.
func IsAnchor(g *ir.Global) bool { return len(g.Members) > 0 }

// UseAnchors makes f reach variables from their anchor, wherever it uses several of one.
func UseAnchors(f *ir.Func) {
	var sole map[ir.Sym]ir.Sym // by anchor: the one member that is used, or the anchor itself if there are several
	shared := false
	for v := range f.Insts {
		if g := memberAt(f, ir.Value(v)); g != nil {
			if sole == nil {
				sole = map[ir.Sym]ir.Sym{}
			}
			if first, seen := sole[g.Target]; !seen {
				sole[g.Target] = g.Sym
			} else if first != g.Sym {
				sole[g.Target], shared = g.Target, true
			}
		}
	}
	for v := ir.Value(0); shared && int(v) < len(f.Insts); v++ {
		// Assembly may want the very name.
		if in := f.Inst(v); in.Block == ir.NoBlock || in.Op == ir.OpAsm {
			continue
		}
		for i, arg := range f.Args(v) {
			if g := memberAt(f, arg); g != nil && sole[g.Target] == g.Target {
				if _, offset := f.Inst(arg).Symbol(); offset+g.Offset == int64(int32(offset+g.Offset)) {
					f.SetArg(v, i, f.Address(f.Type(arg), g.Target, int32(offset+g.Offset)))
				}
			}
		}
	}
}

// memberAt returns the member of an anchor that v is an address in, or nil.
func memberAt(f *ir.Func, v ir.Value) *ir.Global {
	if in := f.Inst(v); in.Op == ir.OpGlobal {
		sym, _ := in.Symbol()
		if g := f.Module.Global(sym); g.Kind == ir.GlobalVar && g.Target != ir.NoSym {
			return g
		}
	}
	return nil
}
