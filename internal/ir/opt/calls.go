package opt

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"rivet/internal/ir"
)

// A CallRule sends the direct calls to some functions to others, with the same arguments and flags.
type CallRule struct {
	from, to         string
	prefix, keepRest bool // from, and to, ended with a star
}

// ParseCallRule reads NAME=NAME, PREFIX*=NAME or PREFIX*=PREFIX*. In the last form the rest of each name is kept.
// So it is in the second if the functions differ in type, since one name cannot then stand for all of them.
func ParseCallRule(text string) (CallRule, error) {
	var r CallRule
	from, to, _ := strings.Cut(text, "=")
	r.from, r.prefix = strings.CutSuffix(from, "*")
	r.to, r.keepRest = strings.CutSuffix(to, "*")
	if from == "" || r.to == "" || r.keepRest && !r.prefix || strings.ContainsAny(r.from+r.to, "*=") {
		return r, fmt.Errorf("%q is not of the form NAME=NAME, PREFIX*=NAME or PREFIX*=PREFIX*", text)
	}
	return r, nil
}

func sameType(a, b *ir.Signature) bool {
	return a.Result.Type == b.Result.Type && a.Variadic == b.Variadic &&
		slices.EqualFunc(a.Params, b.Params, func(p, q ir.Param) bool { return p.Type == q.Type })
}

// Apply rewrites the calls in m and returns how many there were. Declarations that it leaves unused are removed.
func (r CallRule) Apply(m *ir.Module) (int, error) {
	var matched []*ir.Global
	for g := range m.Globals() {
		if g.Kind == ir.GlobalFunc && (g.Name == r.from || r.prefix && strings.HasPrefix(g.Name, r.from)) && g.Name != r.to {
			matched = append(matched, g)
			r.keepRest = r.keepRest || !sameType(&g.Sig, &matched[0].Sig)
		}
	}
	if len(matched) == 0 {
		return 0, nil
	}
	if err := m.LoadAll(); err != nil {
		return 0, err
	}
	names := map[*ir.Global]string{}
	for _, g := range matched {
		if names[g] = r.to; r.keepRest {
			names[g] += g.Name[len(r.from):]
		}
	}
	count := 0
	for caller := range m.Globals() {
		for call := range Calls(caller.Body) {
			callee := caller.Body.Callee(call)
			// A replacement may well be a wrapper of what it replaces.
			if name, ok := names[callee]; ok && name != caller.Name {
				if err := redirectCall(caller.Body, call, name); err != nil {
					return count, err
				}
				count++
			}
		}
	}
	RemoveDeclarations(m, matched)
	return count, nil
}

// redirectCall makes a direct call go to the function of another name, declared like the old one if it is new.
func redirectCall(f *ir.Func, call ir.Value, name string) error {
	old, g := f.Callee(call), f.Module.Lookup(name)
	if g == nil {
		g = f.Module.Add(&ir.Global{Name: name, Sig: old.Sig, Line: old.Line})
	}
	if g.Kind == ir.GlobalVar || g.Kind == ir.GlobalFunc && !sameType(&g.Sig, &old.Sig) {
		return f.Errorf(call, "cannot call %s in place of %s: their types differ", name, old.Name)
	}
	f.SetArg(call, 0, f.Address(f.Type(f.Arg(call, 0)), g.Sym, 0))
	return nil
}

// Calls yields the calls in f, which may be nil. The body may replace or remove the one at hand.
func Calls(f *ir.Func) iter.Seq[ir.Value] {
	return func(yield func(ir.Value) bool) {
		if f == nil {
			return
		}
		for b := range ir.Block(len(f.Blocks)) {
			for v := range f.Values(b) {
				if f.Op(v) == ir.OpCall && !yield(v) {
					return
				}
			}
		}
	}
}
