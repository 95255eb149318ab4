package render

import (
	"encoding/binary"
	"fmt"

	"rivet/internal/front/spirv"
)

// A dispatch is the workgroups of a compute shader. Each is a batch.
type dispatch struct{ *Run }

func (d *dispatch) launchSize() int { return spirv.WorkgroupSize }
func (d *dispatch) batches() int    { return d.Groups[0] * d.Groups[1] * d.Groups[2] }

func (d *dispatch) run(h *hart, batch int) error {
	var id [3]int
	for axis, count := range d.Groups {
		id[axis], batch = batch%count, batch/count
		binary.LittleEndian.PutUint32(h.launch[spirv.WorkgroupID+4*axis:], uint32(id[axis]))
		binary.LittleEndian.PutUint32(h.launch[spirv.WorkgroupCount+4*axis:], uint32(count))
	}
	size := d.entry.LocalSize
	return h.call(size[0]*size[1]*size[2], func() string { return fmt.Sprintf("workgroup %d,%d,%d", id[0], id[1], id[2]) })
}
