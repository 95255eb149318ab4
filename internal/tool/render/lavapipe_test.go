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
	{"shaders/maths.frag", 0, ""}, {"shaders/matrices.frag", 0, ""}, {"shaders/terrain.frag", 0, ""},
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

func TestPicturesMatchLavapipe(t *testing.T) {
	harness.Need(t, "/usr/include/vulkan/vulkan.h", "/usr/share/vulkan/icd.d")
	vkshade := filepath.Join(t.TempDir(), "vkshade")
	harness.Run(t, "", "cc", harness.Path(t, "testdata/reference/vkshade.c"), "-lvulkan", "-o", vkshade)
	for _, s := range scenes {
		t.Run(s.String(), func(t *testing.T) {
			dir := t.TempDir()
			c, reference := s.config(t, dir), filepath.Join(dir, "reference.ppm")
			args := []string{c.Path, strconv.Itoa(width), strconv.Itoa(height), reference}
			for _, texture := range c.Textures {
				args = append(args, texture.Value)
			}
			harness.Run(t, "", vkshade, append(args, strings.Fields(s.words)...)...)
			want, err := os.ReadFile(reference)
			if err != nil {
				t.Fatal(err)
			}
			for _, march := range []string{"rv32gc", "rv64gcv"} {
				got, err := render.Encode("picture.ppm", execute(t, c, march).Picture)
				if err != nil || len(got) != len(want) {
					t.Fatalf("%s: %d bytes, want %d: %v", march, len(got), len(want), err)
				}
				far := 0
				for i := range got {
					if max(got[i], want[i])-min(got[i], want[i]) > 2 {
						far++
					}
				}
				share := 100 * float64(far) / (3 * width * height)
				if t.Logf("%s: %.2f%% of values differ by more than 2", march, share); share > 1 {
					t.Fail()
				}
			}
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
