package cli

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/sim"
	"rivet/internal/tool/render"
)

type shadeFlags struct {
	sceneFlags
	target            targetFlags
	output, level     string
	defines, includes []string
	expand            bool
}

func newShadeCommand() *cobra.Command {
	var f shadeFlags
	cmd := &cobra.Command{
		Use:   "shade [flags] [VERTEX] SHADER",
		Short: "Compile a shader to RISC-V and run it",
		Long: `Compile a fragment or compute shader (SPIR-V, GLSL or HLSL) to RISC-V and run it on the simulator.

A fragment shader gets uv at location 0, from (0,0) at the top left to (1,1), and its output at
location 0 becomes the picture. With a vertex shader before it, it paints triangles instead, as Vulkan
does, with the depth test "less". N is a binding's number, SET.BINDING, or its name in the shader.`,
		Example: `  rivet shade mandelbrot.frag --size 640x480 -o mandelbrot.png
  rivet shade --ext xtex.isa swirl.spv --texture 0=photo.jpg -o swirl.png
  rivet shade mesh.vert mesh.frag --attribute position=corners.txt --indices faces.txt -o mesh.png
  rivet shade scan.comp --groups 16,1,1 --buffer 0=words.bin --save 0=sums.bin`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	f.target.addTo(cmd)
	flags, c := cmd.Flags(), &f.config
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "write the picture to `FILE`.png or .ppm")
	f.addTo(flags, "")
	flags.Var(&assignments{list: &c.Saves}, "save", "write a buffer or image afterwards, `N=FILE`")
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "define a `MACRO` in GLSL or HLSL")
	flags.StringArrayVarP(&f.includes, "include-directory", "I", nil, "look for included files in `DIR`")
	flags.StringVarP(&f.level, "optimize", "O", "2", "compile at this `LEVEL`")
	flags.BoolVar(&f.expand, "expand", false, "expand the extensions' instructions")
	flags.Var((*countValue)(&c.Limit), "max-instructions", "stop when one call of a shader takes this many instructions")
	flags.Var((*engineValue)(&c.Machine.Engine), "engine", "interp or jit; auto is the JIT where it can run")
	return cmd
}

func (f *shadeFlags) open(cmd *cobra.Command) (*render.Run, error) {
	job := f.target.job(cmd)
	if err := job.Parse([]string{"-O" + f.level}); err != nil {
		return nil, err
	}
	job.Expand = f.expand
	job.Defines, job.IncludeDirs, f.config.Job = f.defines, f.includes, job
	run, err := render.Open(f.config)
	switch {
	case err != nil:
		return nil, err
	case run.IsCompute() && (f.output != "" || cmd.Flags().Changed("size")):
		return nil, diag.Usagef("a compute shader draws no picture: give --groups, and --save N=FILE for its results")
	case !run.IsCompute() && cmd.Flags().Changed("groups"):
		return nil, diag.Usagef("a fragment shader has no workgroups: give --size")
	}
	return run, nil
}

func (f *shadeFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.check(paths); err != nil {
		return err
	}
	if f.output != "" && f.output != "-" && !render.IsPicture(f.output) {
		return diag.Usagef("the picture's name must end in .png or .ppm, not %q", f.output)
	}
	run, err := f.open(cmd)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	var bar progressBar
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar.next, run.Progress = time.Now().Add(progressInterval), bar.show
	}
	err = run.Execute(ctx)
	bar.erase()
	report(cmd, run.Warnings)
	if status := sim.Status(err); err != nil && status != sim.StatusFailure {
		return exitWith(status, err)
	} else if err != nil {
		return err
	}
	return f.finish(cmd, run)
}

func (f *shadeFlags) finish(cmd *cobra.Command, run *render.Run) error {
	out, unit := cmd.OutOrStdout(), "pixel"
	if f.output != "" {
		data, err := render.Encode(f.output, run.Picture)
		if err != nil {
			return err
		}
		run.Saves, run.Saved = append(run.Saves, render.Assignment{Value: f.output}), append(run.Saved, data)
	}
	var outputs []string
	for _, save := range run.Saves {
		outputs = append(outputs, save.Value)
	}
	if err := fileio.CheckOutputs(outputs...); err != nil {
		return err
	}
	for i, save := range run.Saves {
		if err := fileio.Write(save.Value, run.Saved[i]); err != nil {
			return err
		}
		if save.Value == "-" {
			out = cmd.ErrOrStderr()
		}
	}
	if run.IsCompute() {
		unit = "invocation"
	}
	text := describeCount(run.Count, unit)
	if run.VertexPath != "" {
		text = describeCount(run.VertexCount, "vertex") + text
	}
	_, err := fmt.Fprint(out, text)
	return err
}

func describeCount(c render.Count, unit string) string {
	if c.Invocations == 0 {
		return fmt.Sprintf("no %s is drawn\n", unit)
	}
	return fmt.Sprintf("%.1f instructions per %s (%d in all)\n", float64(c.Instructions)/float64(c.Invocations), unit, c.Instructions)
}

const progressInterval = 100 * time.Millisecond

// progressBar keeps one line of a terminal up to date.
type progressBar struct {
	mutex sync.Mutex
	next  time.Time
	shown bool
}

func (p *progressBar) show(done, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if now := time.Now(); now.After(p.next) {
		const width = 40
		filled := int(width * float64(done) / float64(total))
		fmt.Fprintf(os.Stderr, "\r[%-*s] %3.0f%%", width, strings.Repeat("#", filled), 100*float64(done)/float64(total))
		p.next, p.shown = now.Add(progressInterval), true
	}
}

func (p *progressBar) erase() {
	if p.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
