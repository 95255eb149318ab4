package render

import (
	"slices"
	"strconv"

	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
)

// A screen is a fragment shader without triangles: it runs once for each pixel, with uv at location 0.
type screen struct{ *canvas }

func (r *Run) newScreen() (*screen, error) {
	c, err := r.newCanvas()
	if err != nil {
		return nil, err
	}
	c.template.setFloats(spirv.InvocationIn, 0, 0, 0, 1)
	taken := make([]bool, len(r.Inputs))
	variables, slots := r.main.slots(spirv.Input)
	for i, v := range variables {
		if slices.ContainsFunc(slots[i], isNoFloatAtZero) {
			return nil, r.errorf("%s is at location 0, which holds uv coming in, so it must be of floats", v.Name)
		}
		if slots[i][len(slots[i])-1].Offset >= spirv.LocationSize {
			if err := c.setInput(v, slots[i], taken); err != nil {
				return nil, err
			}
		}
	}
	if i := slices.Index(taken, false); i >= 0 {
		return nil, r.errorf("the shader reads no input %q beyond location 0", r.Inputs[i].Name)
	}
	return &screen{c}, nil
}

// locationOf returns the first location of an input, as text.
func locationOf(slots []spirv.Slot) string { return strconv.Itoa(slots[0].Offset / spirv.LocationSize) }

// indexOfInput returns which of the assignments names an input, by its name or location, or -1.
func indexOfInput(list []Assignment, v *spirv.Variable, slots []spirv.Slot) int {
	return slices.IndexFunc(list, func(a Assignment) bool { return a.Name == v.Name || a.Name == locationOf(slots) })
}

// setInput gives an input other than uv its value for the whole picture.
func (c *canvas) setInput(v *spirv.Variable, slots []spirv.Slot, taken []bool) error {
	i := indexOfInput(c.Inputs, v, slots)
	if i < 0 {
		c.warnf("input %s (%s) is zero; --input %[1]s=VALUE sets it", locationOf(slots), v.Name)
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

func (s *screen) run(h *hart, band int) error {
	b := s.newBrush(h)
	for left := 0; left < s.Width; left += 2 {
		for top := band * bandHeight; top < min((band+1)*bandHeight, s.Height); top += 2 {
			q := quad{left: left, top: top}
			for lane := range shader.QuadLanes {
				if x, y := q.pixel(lane); x < s.Width && y < s.Height {
					q.covered |= 1 << lane
				}
			}
			if err := b.add(q, s.prepare); err != nil {
				return err
			}
		}
	}
	return b.flush()
}

func (s *screen) prepare(fragment invocation, x, y int) {
	centreX, centreY := float32(x)+0.5, float32(y)+0.5
	fragment.setFloats(spirv.InvocationPosition, centreX, centreY, 0, 1)
	fragment.setFloats(spirv.InvocationIn, centreX/float32(s.Width), centreY/float32(s.Height))
}
