package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"rivet/internal/base/diag"
	"rivet/internal/tool/render"
)

// sceneFlags say what a shader runs on, for shade and for compare.
type sceneFlags struct {
	config       render.Config
	size, groups string
}

// addTo puts a prefix before the names that mean something else to cc or to a program.
func (f *sceneFlags) addTo(flags *pflag.FlagSet, prefix string) {
	c := &f.config
	c.Limit = render.DefaultLimit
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
	flags.Var(&assignments{list: &c.Uniforms}, "uniform", "set a member of a block or a push constant, `NAME=X,Y,...`")
	flags.Var(&assignments{list: &c.Constants}, "constant", "set a specialisation constant by name or id, `NAME=X`")
	flags.Var(&assignments{list: &c.Inputs}, prefix+"input", "set an input other than uv by name or location, `NAME=X,Y,...`")
	flags.StringVar(&c.Entry, prefix+"entry", "", "run the entry point `NAME` (default main)")
	flags.StringVar(&c.VertexEntry, "vertex-entry", "", "the same for the vertex shader, `NAME`")
	flags.BoolVar(&c.Scalar, "scalar", false, "run invocations one after another, even with a vector unit")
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

func (f *sceneFlags) checkTriangles() error {
	c := &f.config
	hasVertexFlags := c.Vertices != 0 || c.Indices != "" || c.Attributes != nil || c.VertexEntry != ""
	indicesGiveCount := c.Vertices == 0 && c.Indices != ""
	switch {
	case c.VertexPath == "" && hasVertexFlags:
		return diag.Usagef("to draw triangles, give a vertex shader before the fragment shader")
	case c.VertexPath == "":
	case c.Inputs != nil:
		return diag.Usagef("the vertex shader gives the fragment shader its inputs; its own are set by --attribute")
	case !indicesGiveCount && (c.Vertices < 3 || c.Vertices > render.MaxVertices):
		return diag.Usagef("give --vertices N, from 3 to %d, or --indices FILE", render.MaxVertices)
	}
	return nil
}

func (f *sceneFlags) check(paths []string) error {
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
	return f.checkTriangles()
}
