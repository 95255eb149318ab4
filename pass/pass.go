// Package pass lets you write passes over Rivet's IR in Go, and build a rivet that runs them.
//
// A pass finds calls, makes new ones, and replaces or erases the old. That is what it takes to steer a front
// end's operations to your own intrinsics, which a description then turns into instructions with `binds`.
// The program in examples/pass shows the whole of it.
package pass

import (
	"iter"
	"os"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/tool/cli"
)

// A Pass is a named transformation of a module.
type Pass struct {
	Name    string // for rivet opt --passes; it hides a built-in pass of the same name
	Summary string // for rivet opt --list-passes
	Run     func(*Module) error
}

// Main is the rivet command with more passes, and does not return. The commands that compile run the passes, in
// order, on each module before the back end; rivet opt runs those that it is asked for. Several modules may be
// worked on at once.
func Main(passes ...Pass) {
	named := make([]opt.Pass, len(passes))
	for i, p := range passes {
		named[i] = opt.Pass{Name: p.Name, Summary: p.Summary, Run: opt.Pass{Name: p.Name, Run: p.run}.Apply}
	}
	os.Exit(cli.Main(os.Args[1:], named...))
}

func (p Pass) run(m *ir.Module) error {
	if err := m.LoadAll(); err != nil {
		return err
	}
	module := &Module{module: m}
	if err := p.Run(module); err != nil {
		return err
	}
	opt.RemoveDeclarations(m, module.bypassed)
	return nil
}

// A Module is a translation unit or a shader. It, and all that comes from it, is valid only while the pass runs.
type Module struct {
	module   *ir.Module
	bypassed []*ir.Global // the callees of the calls that are gone
}

// Calls yields the calls that the module has now, function by function. The loop may add calls, which it will not
// meet, and may replace or erase any.
func (m *Module) Calls() iter.Seq[*Call] {
	var calls []*Call
	for g := range m.module.Globals() {
		for v := range opt.Calls(g.Body) {
			calls = append(calls, &Call{m, g.Body, v})
		}
	}
	return func(yield func(*Call) bool) {
		for _, c := range calls {
			if c.f.Op(c.v) == ir.OpCall && !yield(c) {
				return
			}
		}
	}
}

// A Value is an argument or a result. It can be used only in the function that it came from.
type Value struct {
	f *ir.Func
	v ir.Value
}

// Type spells the type of v as LLVM does, as in "<4 x float>".
func (v Value) Type() string { return v.f.Type(v.f.Resolve(v.v)).String() }

// Int returns the value of a constant integer, sign-extended, and whether v is one.
func (v Value) Int() (int64, bool) {
	n, ok := v.f.ConstValue(v.f.Resolve(v.v))
	if !ok || !v.f.Type(v.f.Resolve(v.v)).IsInt() {
		return 0, false
	}
	return n, true
}

// A Call is a call instruction. Its methods must not be used once it is replaced or erased.
type Call struct {
	module *Module
	f      *ir.Func
	v      ir.Value
}

// Callee returns the name of the function that is called, or "" for an indirect call.
func (c *Call) Callee() string {
	if g := c.f.Callee(c.v); g != nil {
		return g.Name
	}
	return ""
}

// Args returns the arguments.
func (c *Call) Args() []Value {
	var args []Value
	for _, arg := range c.f.Args(c.v)[1:] {
		args = append(args, Value{c.f, arg})
	}
	return args
}

// InsertCall adds, just before c, a call to the named function with the result type and the flags of c, and
// returns its result. The function is declared if the module does not have it.
func (c *Call) InsertCall(name string, args ...Value) Value {
	f, old := c.f, *c.f.Inst(c.v)
	sig := f.Calls[old.Aux].Signature
	params, values := make([]ir.Param, len(args)), make([]ir.Value, len(args))
	for i, arg := range args {
		values[i] = c.own(arg)
		if params[i].Type = f.Type(values[i]); i < len(sig.Params) && values[i] == f.Arg(c.v, i+1) {
			params[i] = sig.Params[i]
		}
	}
	if sig.Params, sig.Fixed = params, min(sig.Fixed, len(params)); !sig.Variadic {
		sig.Fixed = len(params)
	}
	g := f.Module.Lookup(name)
	if g == nil {
		g = f.Module.Add(&ir.Global{Name: name, Sig: sig})
		g.Sig.Params = slices.Clip(params[:sig.Fixed])
	}
	b := f.Before(c.v)
	call := b.Call(sig, f.Address(f.Type(f.Arg(c.v, 0)), g.Sym, 0), values...)
	f.Inst(call).Flags = old.Flags
	return Value{f, call}
}

func (c *Call) own(v Value) ir.Value {
	if v.f != c.f {
		panic("pass: a Value is used outside the function that it came from")
	}
	return c.f.Resolve(v.v)
}

// ReplaceWith makes all uses of the result of c use v, which must have the same type, and erases c.
func (c *Call) ReplaceWith(v Value) {
	c.module.bypassed = append(c.module.bypassed, c.f.Callee(c.v))
	c.f.Replace(c.v, c.own(v))
}

// Erase removes c. The pass fails if its result is still used.
func (c *Call) Erase() {
	c.module.bypassed = append(c.module.bypassed, c.f.Callee(c.v))
	c.f.Remove(c.v)
}

// Errorf returns an error that points at c in the input, for the pass to return.
func (c *Call) Errorf(format string, args ...any) error { return c.f.Errorf(c.v, format, args...) }
