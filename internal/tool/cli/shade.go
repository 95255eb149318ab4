package cli

import (
	"errors"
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
	"rivet/internal/binary/link"
	"rivet/internal/ir"
	"rivet/internal/sim"
	"rivet/internal/tool/render"
)

type shadeFlags struct {
	target                      targetFlags
	config                      render.Config
	size, groups, output, level string
	expand                      bool
}

func newShadeCommand() *cobra.Command {
	f := shadeFlags{config: render.Config{Limit: render.DefaultLimit}}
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
	flags.StringVar(&f.size, "size", "256x256", "the picture's size, `WxH`")
	flags.StringVar(&f.groups, "groups", "1,1,1", "how many workgroups to run, `X,Y,Z`")
	flags.IntVar(&c.Vertices, "vertices", 0, "draw `N` vertices as triangles (default: all of --indices)")
	flags.StringVar(&c.Indices, "indices", "", "take the numbers of the vertices from `FILE`.txt, or 32-bit words, or FILE,16")
	flags.Var(&assignments{list: &c.Attributes}, "attribute",
		"feed a vertex input by name or location, `NAME=FILE`[,OFFSET[,STRIDE]] or NAME=FILE.txt[,COLUMN]")
	flags.Var(&assignments{list: &c.Textures}, "texture", "bind a PNG, JPEG or PPM picture, `N=FILE`; repeat it for layers and faces")
	flags.Var(&assignments{list: &c.Samplers, unnamed: true}, "sampler",
		"`[N=]WORDS` from nearest, linear, mip-nearest, repeat, mirror, clamp, border, ...")
	flags.BoolVar(&c.Mipmaps, "mipmaps", false, "give textures mipmaps")
	flags.Var(&assignments{list: &c.Buffers}, "buffer", "bind a buffer with the bytes of a file, `N=FILE`")
	flags.Var(&assignments{list: &c.Zeros}, "zero", "bind zeros, `N=SIZE`: a number of bytes, or WxH for an image")
	flags.Var(&assignments{list: &c.Saves}, "save", "write a buffer or image afterwards, `N=FILE`")
	flags.Var(&assignments{list: &c.Uniforms}, "uniform", "set a member of a block or a push constant, `NAME=X,Y,...`")
	flags.Var(&assignments{list: &c.Constants}, "constant", "set a specialisation constant by name or id, `NAME=X`")
	flags.Var(&assignments{list: &c.Inputs}, "input", "set an input other than uv by name or location, `NAME=X,Y,...`")
	flags.StringVar(&c.Entry, "entry", "", "run the entry point `NAME` (default main)")
	flags.StringVar(&c.VertexEntry, "vertex-entry", "", "the same for the vertex shader, `NAME`")
	flags.StringArrayVarP(&c.Defines, "define", "D", nil, "define a `MACRO` in GLSL or HLSL")
	flags.StringArrayVarP(&c.Includes, "include-directory", "I", nil, "look for included files in `DIR`")
	flags.StringVarP(&f.level, "optimize", "O", "2", "compile at this `LEVEL`")
	flags.BoolVar(&c.Scalar, "scalar", false, "run invocations one after another, even with a vector unit")
	flags.BoolVar(&f.expand, "expand", false, "expand the extensions' instructions")
	flags.Var((*countValue)(&c.Limit), "max-instructions", "stop when one call of a shader takes this many instructions")
	flags.Var((*engineValue)(&c.Machine.Engine), "engine", "interp or jit; auto is the JIT where it can run")
	return cmd
}

// assignments is a repeatable flag whose values are NAME=VALUE.
type assignments struct {
	list    *[]render.Assignment
	unnamed bool // NAME= may be left out
}

func (a *assignments) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok && a.unnamed {
		name, value = "", text
	} else if name == "" || value == "" {
		return errors.New("expected a binding or a name, then = and a value")
	}
	*a.list = append(*a.list, render.Assignment{Name: name, Value: value})
	return nil
}

func (a *assignments) String() string { return "" }

// Type names the flag's value in the help.
func (a *assignments) Type() string { return "NAME=VALUE" }

// maxGroups is the most workgroups along one axis.
const maxGroups = 1 << 20

func (f *shadeFlags) checkTriangles() error {
	switch c := &f.config; {
	case c.VertexPath == "" && (c.Vertices != 0 || c.Indices != "" || c.Attributes != nil || c.VertexEntry != ""):
		return diag.Usagef("to draw triangles, give a vertex shader before the fragment shader")
	case c.VertexPath == "":
	case c.Inputs != nil:
		return diag.Usagef("the vertex shader gives the fragment shader its inputs; its own are set by --attribute")
	case (c.Vertices != 0 || c.Indices == "") && (c.Vertices < 3 || c.Vertices > render.MaxVertices):
		return diag.Usagef("give --vertices N, from 3 to %d, or --indices FILE", render.MaxVertices)
	}
	return nil
}

func (f *shadeFlags) check(paths []string) error {
	c := &f.config
	if c.Path = paths[len(paths)-1]; len(paths) > 1 {
		c.VertexPath = paths[0]
	}
	size, count, ok := render.ParseSize(f.size, render.MaxSide)
	if c.Width, c.Height = size[0], size[1]; !ok || count != 2 {
		return diag.Usagef("--size takes WxH, each from 1 to %d, not %q", render.MaxSide, f.size)
	}
	if c.Groups, _, ok = render.ParseSize(f.groups, maxGroups); !ok {
		return diag.Usagef("--groups takes X,Y,Z, each from 1 to %d, not %q", maxGroups, f.groups)
	}
	if f.output != "" && f.output != "-" && !render.IsPicture(f.output) {
		return diag.Usagef("the picture's name must end in .png or .ppm, not %q", f.output)
	}
	return f.checkTriangles()
}

func (f *shadeFlags) open(cmd *cobra.Command) (*render.Run, error) {
	job := f.target.job(cmd)
	if err := job.Parse([]string{"-O" + f.level}); err != nil {
		return nil, err
	}
	job.Expand = f.expand
	target, err := job.DefaultTarget()
	if err != nil {
		return nil, err
	}
	f.config.Set = target.Set
	f.config.Build = func(m *ir.Module, entry string) ([]byte, error) {
		object, err := job.Compile(m, target)
		if err != nil {
			return nil, err
		}
		job.Linker.Entry = entry
		return job.LinkObjects(target, link.Input{Name: f.config.Path, Data: object})
	}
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
