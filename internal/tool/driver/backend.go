package driver

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"rivet/internal/codegen"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/front/llvm"
	"rivet/internal/front/shader"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Compile sends a module through the back end, and returns an object, or assembly if the job stops there.
func (j *Job) Compile(m *ir.Module, t *Target) ([]byte, error) { return j.compile(m, t, nil) }

func (j *Job) compile(m *ir.Module, t *Target, stackUsage io.Writer) ([]byte, error) {
	if narrow := llvm.NarrowFarPointer(m); narrow != nil && isa.ReachesFar(t.Set) {
		return nil, narrow
	}
	for _, pass := range j.Passes {
		if err := pass.Run(m); err != nil {
			return nil, err
		}
	}
	if err := shader.LowerSampling(m, t.Set); err != nil {
		return nil, err
	}
	m.ZerosInData = j.NoZerosInBSS
	options := codegen.Options{
		Set: t.Set, ABI: t.ABI, Core: t.Core, Size: j.Opt == "s" || j.Opt == "z", Assembly: j.Stage == Assembly,
		PIC: m.PIC, CodeModel: cmp.Or(j.CodeModel, m.CodeModel), NoRelax: j.NoRelax, Expand: j.Expand,
		FunctionSections: j.FunctionSections, DataSections: j.DataSections, StackUsage: stackUsage,
		IncludeDirs: slices.Concat(j.IncludeDirs, j.assembler.includeDirs),
		Optimize:    j.Opt != "0", Speed: j.Opt == "3" || j.Opt == "fast", FramePointer: j.FramePointer != nil && *j.FramePointer,
		Report: j.Report, Observe: j.Observe, Skip: j.Skip, Verify: j.Verify, DumpTo: j.Messages, Prepared: j.prepareOutput,
	}
	if j.PIC != nil {
		options.PIC = *j.PIC
	}
	if j.Dump != "" {
		options.Dump = strings.Split(j.Dump, ",")
	}
	output, err := codegen.Compile(m, options)
	if err == nil && !options.Assembly {
		output, err = j.withCore(output)
	}
	if err != nil || !j.wantsStock() {
		return output, err
	}
	object := output
	if options.Assembly { // only the assembler knows what inline assembly comes to
		options.Assembly, options.Dump, options.StackUsage = false, nil, nil
		if object, err = codegen.Compile(m, options); err != nil {
			return nil, err
		}
	}
	return output, j.checkStock(m.SourceName, object, t)
}

func (j *Job) wantsStock() bool { return j.Expand && !j.KeepAssembly }

// checkStock fails if --expand has left something in an object or a program that stock hardware cannot run.
func (j *Job) checkStock(name string, file []byte, t *Target) error {
	if !j.wantsStock() {
		return nil
	}
	return intrinsics.CheckStock(name, file, t.Set)
}

// applyFlags gives a module that has not been through clang the attributes that clang makes of the job's flags.
func (j *Job) applyFlags(m *ir.Module) {
	for g := range m.Globals() {
		if g.Kind != ir.GlobalFunc || !g.Defined {
			continue
		}
		if len(j.features) > 0 {
			g.Features = strings.TrimPrefix(g.Features+","+strings.Join(j.features, ","), ",")
		}
		g.Attrs |= j.stackProtector
	}
}
