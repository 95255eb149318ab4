package cli

import (
	"cmp"
	"context"
	"debug/elf"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"rivet/internal/base/fileio"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/tool/compare"
	"rivet/internal/tool/driver"
)

type compareFlags struct {
	measuringFlags
	scene    sceneFlags
	baseline string
	cores    []string
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare [cc flags] SOURCE... [-- ARG...]",
		Short: "Show what the extensions save in a program",
		Long: `Builds a program with and without its extensions, at -O2 by default, and runs both on one core. It fails
if their outputs differ, and otherwise shows cycles, stalls, instructions and code size: in total, by function
and by instruction. In place of sources it takes two programs that are built already, or
shaders with the flags of rivet shade.`,
		Example: `  rivet compare --ext xdsp.isa --core cv32e40p -march=rv32imc filter.c
  rivet compare --ext xdsp.isa --core ibex,hazard3 --html report.html filter.c -- samples.raw
  rivet compare -march=rv64gc_zba_zbb --json filter.c
  rivet compare --ext xtex.isa swirl.frag --texture 0=photo.jpg
  rivet compare --bare before.elf after.elf`,
		RunE: f.run,
	}
	f.addTo(cmd)
	cmd.Flags().StringVar(&f.baseline, "baseline", "", "compare against this `ISA` (default: the same -march, less the extensions)")
	cmd.Flags().StringSliceVar(&f.cores, "core", nil, "count the cycles of each of these `CORES`: names or files")
	f.scene.addTo(cmd.Flags(), "shader-")
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	args, err := f.parse(cmd, args)
	if err != nil {
		return err
	}
	job, err := newOptimisingJob(cmd, args)
	if err != nil {
		return err
	}
	options := compare.Options{Setup: f.Setup, Baseline: f.baseline}
	for _, name := range f.cores {
		c, err := driver.LoadCore(name)
		if err != nil {
			return err
		}
		options.Cores = append(options.Cores, c)
	}
	text, err := f.outputs(cmp.Or(job.Output, "-"))
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	result, err := f.compareInputs(ctx, job, options)
	if err != nil {
		return err
	}
	return f.write(result, text)
}

func (f *compareFlags) compareInputs(ctx context.Context, job *driver.Job, options compare.Options) (_ *compare.Report, err error) {
	var shaders []string
	for _, in := range job.Inputs {
		if in.Language == driver.Shader {
			shaders = append(shaders, in.Path)
		}
	}
	// Beside C, a shader is part of a program. Alone, it is drawn.
	if count := len(shaders); count == len(job.Inputs) && (count == 1 || count == 2) {
		if err := f.scene.check(shaders); err != nil {
			return nil, err
		}
		job.Inputs, job.Linker.Inputs, f.scene.config.Job = nil, nil, job
		return compare.Shaders(ctx, f.scene.config, options)
	}
	programs := linkedPrograms(job.Inputs)
	if len(programs) != 2 {
		return compare.Sources(ctx, job, options)
	}
	if len(options.Cores) == 0 && job.Core != nil {
		options.Cores = append(options.Cores, job.Core)
	}
	if options.Descriptions, err = isa.ReadFiles(job.Exts); err != nil {
		return nil, err
	}
	return compare.Programs(ctx, programs[0], programs[1], options)
}

// linkedPrograms returns the inputs if they are all programs. Whatever else they are is the driver's to report.
func linkedPrograms(inputs []driver.Input) (programs []compare.Program) {
	for _, in := range inputs {
		if in.Language != driver.Linkable || !fileio.IsRegular(in.Path) {
			return nil
		}
		image, _ := fileio.Read(in.Path)
		if file, err := obj.Parse(in.Path, image); err != nil || file.Type == elf.ET_REL {
			return nil
		}
		programs = append(programs, compare.Program{Name: in.Path, Image: image})
	}
	return programs
}
