package codegen

import (
	"fmt"
	"math"
	"slices"

	"rivet/internal/base/parallel"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// Outlining is the one step that looks at several functions. Those that are compiled for size wait
// for it between their last pass and their encoding.

// waiting is a finished function that has not been emitted.
type waiting struct {
	f     ir.Func
	code  mir.Func
	frame emit.Frame
}

// loopFrequency parts the blocks of loops from the rest. Only -Oz takes a call there for the sake of size.
const loopFrequency = 4

// deliver emits the finished function, or gives it away to wait.
func (w *worker) deliver() error {
	frame := w.frame()
	if !w.optimize || !w.forSize || w.job.machine != w.machine || !w.target.MayOutline(w.global) {
		return w.output.Function(&w.f, &w.code, frame)
	}
	w.job.waiting = &waiting{ir.Func{Module: w.module, Sym: w.f.Sym, Pads: slices.Clone(w.f.Pads)}, w.code, frame}
	w.code = mir.Func{}
	return nil
}

// outline shares what the waiting functions repeat, and emits them.
func (c *compilation) outline(jobs []*job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.waiting == nil })
	if len(jobs) == 0 {
		return nil
	}
	outliner := c.machine.target.NewOutliner()
	var functions []*waiting
	for _, j := range jobs {
		busiest := float32(loopFrequency)
		if j.global.Attrs&ir.FuncMinSize != 0 {
			busiest = math.MaxFloat32
		}
		outliner.Add(&j.waiting.code, busiest)
		functions = append(functions, j.waiting)
	}
	number := 0
	made := outliner.Run(func() ir.Sym {
		name := ""
		for ; name == "" || c.module.Lookup(name) != nil; number++ {
			name = fmt.Sprint("OUTLINED_FUNCTION_", number) // LLVM's name, which some tools know
		}
		g := c.module.Add(&ir.Global{Name: name, Kind: ir.GlobalFunc, Linkage: ir.Internal, Defined: true, Attrs: ir.FuncNoUnwind})
		functions = append(functions, &waiting{f: ir.Func{Module: c.module, Sym: g.Sym}})
		return g.Sym
	})
	for n, code := range made {
		functions[len(jobs)+n].code = *code
	}
	outputs := make([]*emit.Worker, parallel.Workers(len(functions)))
	return parallel.Each(len(functions), func(n, i int) error {
		if outputs[n] == nil {
			outputs[n] = c.emitter.NewWorker()
		}
		return outputs[n].Function(&functions[i].f, &functions[i].code, functions[i].frame)
	})
}
