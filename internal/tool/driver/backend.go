package driver

import (
	"cmp"
	"strings"

	"rivet/internal/codegen"
	"rivet/internal/front/shader"
	"rivet/internal/ir"
)

// Compile sends a module through the back end, and returns an object, or assembly if the job stops there.
func (j *Job) Compile(m *ir.Module, t *Target) ([]byte, error) {
	for _, pass := range j.Passes {
		if err := pass.Run(m); err != nil {
			return nil, err
		}
	}
	if err := shader.LowerSampling(m, t.Set); err != nil {
		return nil, err
	}
	options := codegen.Options{
		Set: t.Set, ABI: t.ABI, Size: j.Opt == "s" || j.Opt == "z", Assembly: j.Stage == Assembly,
		PIC: m.PIC, CodeModel: cmp.Or(j.CodeModel, m.CodeModel), NoRelax: j.NoRelax, Expand: j.Expand,
		FunctionSections: j.FunctionSections, DataSections: j.DataSections, IncludeDirs: j.IncludeDirs,
		Optimize: j.Opt != "0", FramePointer: j.FramePointer != nil && *j.FramePointer,
		Report: j.Report, Verify: j.Verify, DumpTo: j.Messages,
	}
	if j.PIC != nil {
		options.PIC = *j.PIC
	}
	if j.Dump != "" {
		options.Dump = strings.Split(j.Dump, ",")
	}
	return codegen.Compile(m, options)
}
