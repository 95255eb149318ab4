package render

import (
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"

	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
)

// A canvas is the quads of a fragment shader. Each row of them is a batch.
type canvas struct {
	*Run
	template []byte // a struct rivet_invocation with what all fragments share
}

func putFloats(data []byte, xs ...float32) {
	for i, x := range xs {
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(x))
	}
}

func (r *Run) newCanvas() (*canvas, error) {
	c := &canvas{r, make([]byte, spirv.InvocationSize)}
	putFloats(c.template[spirv.InvocationSamplePosition:], 0.5, 0.5)
	putFloats(c.template[spirv.InvocationIn:], 0, 0, 0, 1)
	c.template[spirv.InvocationSampleMask] = 1
	taken := make([]bool, len(r.Inputs))
	for _, v := range r.entry.Uses {
		if v.Storage != spirv.Input && v.Storage != spirv.Output {
			continue
		}
		slots := r.module.Slots(v)
		if slices.ContainsFunc(slots, func(s spirv.Slot) bool {
			return s.Offset < spirv.LocationSize && (s.Type.Kind != spirv.Float || s.Type.Bits != 32)
		}) {
			return nil, r.errorf("%s is at location 0, which holds uv coming in and the colour going out, so it must be of floats", v.Name)
		}
		if v.Storage == spirv.Input && len(slots) > 0 && slots[len(slots)-1].Offset >= spirv.LocationSize {
			if err := c.setInput(v, slots, taken); err != nil {
				return nil, err
			}
		}
	}
	if i := slices.Index(taken, false); i >= 0 {
		return nil, r.errorf("the shader reads no input %q beyond location 0", r.Inputs[i].Name)
	}
	r.Picture = image.NewNRGBA(image.Rect(0, 0, r.Width, r.Height))
	return c, nil
}

// setInput gives an input other than uv its value for the whole picture.
func (c *canvas) setInput(v *spirv.Variable, slots []spirv.Slot, taken []bool) error {
	location := strconv.Itoa(slots[0].Offset / spirv.LocationSize)
	i := slices.IndexFunc(c.Inputs, func(a Assignment) bool { return a.Name == v.Name || a.Name == location })
	if i < 0 {
		c.warnf("input %s (%s) is zero; --input %[1]s=VALUE sets it", location, v.Name)
		return nil
	}
	taken[i] = true
	numbers := fields(c.Inputs[i].Value)
	if len(numbers) != len(slots) {
		return c.errorf("input %s takes %s, not %d", c.Inputs[i].Name, plural(len(slots), "number"), len(numbers))
	}
	for j, slot := range slots {
		if err := slot.Set(c.template[spirv.InvocationIn:], numbers[j]); err != nil {
			return c.errorf("input %s: %v", c.Inputs[i].Name, err)
		}
	}
	return nil
}

func (c *canvas) launchSize() int { return shader.QuadLanes * spirv.InvocationSize }
func (c *canvas) batches() int    { return (c.Height + 1) / 2 }

func (c *canvas) run(h *hart, row int) error {
	fragment := func(lane int) []byte { return h.launch[lane*spirv.InvocationSize:][:spirv.InvocationSize] }
	for lane := range shader.QuadLanes {
		copy(fragment(lane), c.template)
	}
	left, top := 0, 2*row
	where := func() string { return fmt.Sprintf("the quad at pixel %d,%d", left, top) }
	for ; left < c.Width; left += 2 {
		for lane := range shader.QuadLanes {
			c.prepare(fragment(lane), left+lane%2, top+lane/2)
		}
		if err := h.call(min(c.Width-left, 2)*min(c.Height-top, 2), where); err != nil {
			return err
		}
		for lane := range shader.QuadLanes {
			c.paint(fragment(lane), left+lane%2, top+lane/2)
		}
	}
	return nil
}

func (c *canvas) prepare(fragment []byte, x, y int) {
	centreX, centreY := float32(x)+0.5, float32(y)+0.5
	putFloats(fragment[spirv.InvocationPosition:], centreX, centreY, 0, 1)
	putFloats(fragment[spirv.InvocationIn:], centreX/float32(c.Width), centreY/float32(c.Height))
	if fragment[spirv.InvocationHelper] = 0; x >= c.Width || y >= c.Height {
		fragment[spirv.InvocationHelper] = 1
	}
}

func (c *canvas) paint(fragment []byte, x, y int) {
	if x >= c.Width || y >= c.Height {
		return
	}
	pixel := c.Picture.Pix[c.Picture.PixOffset(x, y):]
	if pixel[3] = 255; fragment[spirv.InvocationHelper] != 0 {
		return
	}
	for i := range 3 {
		pixel[i] = toByte(math.Float32frombits(binary.LittleEndian.Uint32(fragment[spirv.InvocationOut+4*i:])))
	}
}
