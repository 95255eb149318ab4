package render

import (
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"math/bits"
	"slices"

	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
)

// bandHeight is the rows of pixels in one job. Quads are taken down each pair of columns, so the fragments that
// share a vector lie close together and mostly take the same branches.
const bandHeight = 4

// An invocation is a struct rivet_invocation.
type invocation []byte

func (h *hart) invocation(i int) invocation {
	return h.launch[i*spirv.InvocationSize:][:spirv.InvocationSize]
}

func (v invocation) word(at int) uint32          { return binary.LittleEndian.Uint32(v[at:]) }
func (v invocation) float(at int) float32        { return math.Float32frombits(v.word(at)) }
func (v invocation) setWord(at int, word uint32) { binary.LittleEndian.PutUint32(v[at:], word) }

func (v invocation) setFloats(at int, xs ...float32) {
	for i, x := range xs {
		v.setWord(at+4*i, math.Float32bits(x))
	}
}

// A canvas is the picture that a fragment shader paints.
type canvas struct {
	*Run
	template invocation // with what all fragments share
	batch    int
	depths   []float32 // nil without a depth test
}

func (r *Run) newCanvas() (*canvas, error) {
	c := &canvas{Run: r, template: make(invocation, spirv.InvocationSize)}
	c.template.setFloats(spirv.InvocationSamplePosition, 0.5, 0.5)
	variables, slots := r.main.slots(spirv.Output)
	for i, v := range variables {
		if slices.ContainsFunc(slots[i], isNoFloatAtZero) {
			return nil, r.errorf("%s is at location 0, which holds the colour going out, so it must be of floats", v.Name)
		}
	}
	return c, nil
}

func isNoFloatAtZero(s spirv.Slot) bool {
	return s.Offset < spirv.LocationSize && (s.Type.Kind != spirv.Float || s.Type.Bits != 32)
}

func (c *canvas) begin(batch int) plan {
	c.batch, c.Picture = batch, image.NewNRGBA(image.Rect(0, 0, c.Width, c.Height))
	for alpha := 3; alpha < len(c.Picture.Pix); alpha += 4 {
		c.Picture.Pix[alpha] = math.MaxUint8
	}
	for i := range c.depths {
		c.depths[i] = 1
	}
	return plan{batch * spirv.InvocationSize, (c.Height + bandHeight - 1) / bandHeight}
}

// A quad is two rows of two pixels, with a bit for each that is to be painted.
type quad struct {
	left, top int
	covered   uint8
}

func (q quad) pixel(lane int) (x, y int) { return q.left + lane%2, q.top + lane/2 }

// A brush gathers quads for one hart, and shades and paints them in the order in which they came.
type brush struct {
	*canvas
	hart    *hart
	pending []quad
}

func (c *canvas) newBrush(h *hart) *brush {
	for i := range c.batch {
		copy(h.invocation(i), c.template)
	}
	return &brush{canvas: c, hart: h}
}

// add has prepare fill in each fragment of a quad, and shades a batch once it is full.
func (b *brush) add(q quad, prepare func(fragment invocation, x, y int)) error {
	for lane := range shader.QuadLanes {
		fragment := b.hart.invocation(len(b.pending)*shader.QuadLanes + lane)
		fragment.setWord(spirv.InvocationHelper, uint32(^q.covered>>lane&1))
		fragment.setWord(spirv.InvocationSampleMask, 1)
		x, y := q.pixel(lane)
		prepare(fragment, x, y)
	}
	b.hart.Invocations += uint64(bits.OnesCount8(q.covered))
	if b.pending = append(b.pending, q); len(b.pending)*shader.QuadLanes == b.batch {
		return b.flush()
	}
	return nil
}

func (b *brush) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	where := func() string {
		if len(b.pending) > 1 {
			return fmt.Sprintf("the batch of %d quads from pixel %d,%d", len(b.pending), b.pending[0].left, b.pending[0].top)
		}
		return fmt.Sprintf("the quad at pixel %d,%d", b.pending[0].left, b.pending[0].top)
	}
	if err := b.hart.call(len(b.pending)*shader.QuadLanes, where); err != nil {
		return err
	}
	for i, q := range b.pending {
		for lane := range shader.QuadLanes {
			if x, y := q.pixel(lane); q.covered>>lane&1 != 0 {
				b.paint(b.hart.invocation(i*shader.QuadLanes+lane), x, y)
			}
		}
	}
	b.pending = b.pending[:0]
	return nil
}

func (c *canvas) paint(fragment invocation, x, y int) {
	if fragment.word(spirv.InvocationHelper) != 0 || fragment.word(spirv.InvocationSampleMask)&1 == 0 {
		return
	}
	if entry := c.main.entry; c.depths != nil && !entry.EarlyTests {
		const z = 8
		depth, nearest := fragment.float(spirv.InvocationPosition+z), &c.depths[y*c.Width+x]
		if entry.WritesDepth {
			depth = min(max(fragment.float(spirv.InvocationDepth), 0), 1)
		}
		if !(depth < *nearest) {
			return
		}
		*nearest = depth
	}
	pixel := c.Picture.Pix[c.Picture.PixOffset(x, y):]
	for i := range 3 {
		pixel[i] = toByte(fragment.float(spirv.InvocationOut + 4*i))
	}
}
