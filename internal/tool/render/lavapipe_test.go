package render_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/tool/render"
)

// A scene is a shader under testdata, how many pictures its texture has, and the words that vkshade takes.
type scene struct {
	shader string
	layers int
	words  string
}

var scenes = []scene{
	{"cases/shaders/mandelbrot.frag", 0, ""}, {"cases/shaders/sphere.frag.hlsl", 0, ""}, {"cases/shaders/swirl.frag", 1, ""},
	{"shaders/aggregates.frag", 0, ""}, {"shaders/common.frag", 0, ""}, {"shaders/constants.frag", 0, ""},
	{"shaders/control.frag", 0, ""}, {"shaders/derivatives.frag", 0, ""}, {"shaders/integers.frag", 0, ""},
	{"shaders/maths.frag", 0, ""}, {"shaders/matrices.frag", 0, ""}, {"../examples/shaders/terrain.frag", 0, ""},
	{"shaders/sized.frag", 0, ""}, {"shaders/texels.frag", 1, ""}, {"shaders/tiles.frag.hlsl", 1, ""},
	{"shaders/sampling.frag", 1, ""}, {"shaders/sampling.frag", 1, "mirror"}, {"shaders/sampling.frag", 1, "clamp"},
	{"shaders/sampling.frag", 1, "border"}, {"cases/shaders/swirl.frag", 1, "nearest mirror"},
	{"shaders/levels.frag", 1, "mipmaps"}, {"shaders/levels.frag", 1, "mipmaps mip-nearest"},
	{"shaders/layers.frag", 4, ""}, {"shaders/volume.frag", 4, "volume"}, {"shaders/volume.frag", 8, "volume mipmaps clamp"},
	{"shaders/cube.frag", 6, "cube"}, {"shaders/cube.frag", 6, "cube mipmaps"}, {"shaders/shadow.frag", 1, "less"},
}

func (s scene) String() string { return strings.TrimSpace(filepath.Base(s.shader) + " " + s.words) }

const width, height = 96, 64

// writeTexture makes a picture with a ramp, sharp edges and ripples, which differs from layer to layer.
func writeTexture(t *testing.T, path string, layer int) {
	const side = 32
	data := fmt.Appendf(nil, "P6\n%d %d\n255\n", side, side)
	for y := range side {
		for x := range side {
			ripple := 127 + 100*math.Sin(float64(x*(y+layer))/40)
			data = append(data, byte(x*5+layer*13), byte((x/3+y/5+layer)%2*150+40), byte(ripple))
		}
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

// config compiles the scene to SPIR-V in dir, and writes its textures there.
func (s scene) config(t *testing.T, dir string) render.Config {
	c := render.Config{Path: filepath.Join(dir, "shader.spv"), Width: width, Height: height}
	args := []string{"-V", "-o", c.Path, harness.Path(t, "testdata/"+s.shader)}
	if strings.HasSuffix(s.shader, ".hlsl") {
		args = append(args, "-D", "-e", "main")
	}
	harness.Run(t, "", "glslangValidator", args...)
	for layer := range s.layers {
		path := filepath.Join(dir, strconv.Itoa(layer)+".ppm")
		writeTexture(t, path, layer)
		c.Textures = append(c.Textures, render.Assignment{Name: "0", Value: path})
	}
	for word := range strings.FieldsSeq(s.words) {
		if word == "mipmaps" {
			c.Mipmaps = true
		} else if word != "volume" && word != "cube" {
			c.Samplers = append(c.Samplers, render.Assignment{Value: word})
		}
	}
	return c
}

// lavapipe draws with vkshade, which it builds once for a test.
type lavapipe string

func newLavapipe(t *testing.T) lavapipe {
	harness.Need(t, "/usr/include/vulkan/vulkan.h", "/usr/share/vulkan/icd.d")
	vkshade := filepath.Join(t.TempDir(), "vkshade")
	harness.Run(t, "", "cc", harness.Path(t, "testdata/reference/vkshade.c"), "-lvulkan", "-o", vkshade)
	return lavapipe(vkshade)
}

// check holds Rivet's pictures to lavapipe's, and returns the instructions that each took.
func (l lavapipe) check(t *testing.T, c render.Config, words []string, marches ...string) (instructions []float64) {
	reference := filepath.Join(t.TempDir(), "reference.ppm")
	args := []string{c.Path, strconv.Itoa(width), strconv.Itoa(height), reference}
	for _, texture := range c.Textures {
		args = append(args, texture.Value)
	}
	harness.Run(t, "", string(l), append(args, words...)...)
	want, err := os.ReadFile(reference)
	if err != nil {
		t.Fatal(err)
	}
	for _, march := range marches {
		run := execute(t, c, march)
		got, err := render.Encode("picture.ppm", run.Picture)
		if err != nil || len(got) != len(want) {
			t.Fatalf("%s: %d bytes, want %d: %v", march, len(got), len(want), err)
		}
		far := 0
		for i := range got {
			if max(got[i], want[i])-min(got[i], want[i]) > 2 {
				far++
			}
		}
		share, each := 100*float64(far)/(3*width*height), float64(run.Instructions)/float64(run.Invocations)
		if t.Logf("%s: %.1f instructions per pixel; %.2f%% of values differ by more than 2", march, each, share); share > 1 {
			t.Fail()
		}
		instructions = append(instructions, each)
	}
	return instructions
}

func TestPicturesMatchLavapipe(t *testing.T) {
	l := newLavapipe(t)
	var logs, count float64
	for i, s := range scenes {
		t.Run(s.String(), func(t *testing.T) {
			other := []string{"rv32gc", "rv32gcv", "rv64gcv", "rv32gc_zve32f_zvl512b"}[i%4]
			each := l.check(t, s.config(t, t.TempDir()), strings.Fields(s.words), "rv64gc", "rv64gcv_zvl256b", other)
			logs, count = logs+math.Log(each[1]/each[0]), count+1
		})
	}
	share := math.Exp(logs / count)
	if t.Logf("lanes take %.3f times the instructions of scalar code, as a geometric mean", share); share > 1.0/3 {
		t.Fail()
	}
}

func TestTrianglesMatchLavapipe(t *testing.T) {
	l := newLavapipe(t)
	draw := func(t *testing.T, s scene, vertex string, c render.Config, words ...string) {
		own := s.config(t, t.TempDir())
		own.VertexPath = filepath.Join(t.TempDir(), "vertex.spv")
		own.Vertices, own.Indices, own.Attributes, own.Uniforms = c.Vertices, c.Indices, c.Attributes, c.Uniforms
		harness.Run(t, "", "glslangValidator", "-V", "-o", own.VertexPath, harness.Path(t, vertex))
		l.check(t, own, append(words, "vertex="+own.VertexPath, s.words), "rv32gc", "rv64gcv_zvl256b")
	}
	t.Run("crossing", func(t *testing.T) {
		draw(t, scene{shader: "shaders/crossing.frag"}, "testdata/shaders/crossing.vert", render.Config{Vertices: 12}, "vertices=12")
	})
	vertices, indices := harness.Path(t, "examples/mesh/vertices.txt"), harness.Path(t, "examples/mesh/indices.txt")
	for _, angle := range []string{"0.6", "3.9"} {
		t.Run("mesh at "+angle, func(t *testing.T) {
			draw(t, scene{shader: "../examples/mesh/mesh.frag", layers: 1}, "examples/mesh/mesh.vert", render.Config{
				Indices: indices, Uniforms: []render.Assignment{{Name: "angle", Value: angle}},
				Attributes: []render.Assignment{{Name: "0", Value: vertices}, {Name: "1", Value: vertices + ",3"}, {Name: "2", Value: vertices + ",6"}},
			}, "mesh="+vertices, "indices="+indices, "push="+angle)
		})
	}
}

func TestTextureInstruction(t *testing.T) {
	for _, s := range scenes {
		if !slices.Contains([]string{"swirl.frag", "sampling.frag", "levels.frag"}, filepath.Base(s.shader)) {
			continue
		}
		t.Run(s.String(), func(t *testing.T) {
			c := s.config(t, t.TempDir())
			c.Width, c.Height = 31, 24
			for _, march := range []string{"rv32gc", "rv64gc"} {
				software, hardware := execute(t, c, march), execute(t, c, march, harness.Path(t, "examples/texture/xtex.isa"))
				if !bytes.Equal(software.Picture.Pix, hardware.Picture.Pix) {
					t.Errorf("%s: the pictures differ", march)
				}
				if hardware.Instructions >= software.Instructions {
					t.Errorf("%s: %d instructions with the extension, and %d without", march, hardware.Instructions, software.Instructions)
				}
			}
		})
	}
}
