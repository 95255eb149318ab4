// Package pass lets you write passes over Rivet's IR in Go, and build a rivet that runs them.
//
// A pass walks a [Module]'s functions, their blocks and their instructions. Each instruction is a [Value], as are
// parameters and constants. A [Builder] adds instructions, and [Value.ReplaceWith] puts them to use. Opcodes, types and
// predicates are strings, spelt as LLVM spells them.
//
// A misuse, such as an operand of the wrong type, ends the pass with an error that points into the input, so the
// methods return no errors. The program in examples/pass shows the whole of it.
package pass

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"rivet/internal/base/diag"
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

// misuse is what the package panics with when a pass asks for the impossible.
type misuse struct{ *diag.Diagnostic }

func (p Pass) run(m *ir.Module) (err error) {
	if err := m.LoadAll(); err != nil {
		return err
	}
	module := &Module{module: m}
	for g := range m.Globals() {
		if g.Body != nil {
			module.functions = append(module.functions, &Function{module: module, f: g.Body})
		}
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case misuse:
			err = failure.Notef("in the pass %s", p.Name)
		default:
			if os.Getenv("RIVET_TRACE") == "1" {
				panic(failure)
			}
			err = fmt.Errorf("the pass %s panicked: %v; RIVET_TRACE=1 shows where", p.Name, failure)
		}
	}()
	if err := p.Run(module); err != nil {
		return err
	}
	opt.RemoveDeclarations(m, module.bypassed)
	return nil
}

// A Module is a translation unit or a shader. It, and all that comes from it, is valid only while the pass runs.
type Module struct {
	module    *ir.Module
	functions []*Function
	bypassed  []*ir.Global // the callees of the calls that are gone
}

// Functions yields the functions that the module defines.
func (m *Module) Functions() iter.Seq[*Function] { return slices.Values(m.functions) }

// A Call is a Value whose opcode is "call".
type Call = Value

// Calls yields the calls that the module has now, function by function. The loop may add calls, which it will not
// meet, and may replace or erase any.
func (m *Module) Calls() iter.Seq[*Call] {
	var calls []Value
	for _, fn := range m.functions {
		for v := range opt.Calls(fn.f) {
			calls = append(calls, Value{fn, v})
		}
	}
	return func(yield func(*Call) bool) {
		for call := range remaining(calls) {
			if !yield(&call) {
				return
			}
		}
	}
}

// remaining yields those of some instructions that have not been replaced or erased by the time that their turn comes.
func remaining(instructions []Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for _, v := range instructions {
			if v.fn.f.Inst(v.v).Block != ir.NoBlock && !yield(v) {
				return
			}
		}
	}
}

// A Function is a function with a body.
type Function struct {
	module *Module
	f      *ir.Func
	users  map[ir.Value][]ir.Value // made when first needed; it may list instructions that are no longer users
}

// Name returns the function's name, without the @.
func (fn *Function) Name() string { return fn.f.Module.Global(fn.f.Sym).Name }

// Params returns the function's parameters.
func (fn *Function) Params() []Value { return fn.values(fn.f.Params) }

func (fn *Function) values(list []ir.Value) []Value {
	values := make([]Value, len(list))
	for i, v := range list {
		values[i] = Value{fn, v}
	}
	return values
}

// Blocks yields the blocks in reverse post-order: the entry comes first, and a value's definition before its uses,
// except in phis.
func (fn *Function) Blocks() iter.Seq[Block] {
	var cfg ir.CFG
	cfg.ComputeEdges(fn.f)
	return slices.Values(fn.blocks(cfg.Order))
}

func (fn *Function) blocks(list []ir.Block) []Block {
	blocks := make([]Block, len(list))
	for i, b := range list {
		blocks[i] = Block{fn, b}
	}
	return blocks
}

// A Block is a basic block. Blocks can be compared with ==.
type Block struct {
	fn *Function
	b  ir.Block
}

// Instructions yields the instructions that the block has now, in order. The loop may add instructions, which it will
// not meet, and may replace or erase any.
func (b Block) Instructions() iter.Seq[Value] {
	return remaining(b.fn.values(slices.Collect(b.fn.f.Values(b.b))))
}

// Successors returns the blocks that the last instruction may go to, in the order that it names them.
func (b Block) Successors() []Block { return b.fn.blocks(b.fn.f.Succs(b.b)) }
