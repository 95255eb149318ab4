package render

import (
	"encoding/binary"
	"fmt"

	"rivet/internal/front/spirv"
)

// A dispatch is the workgroups of a compute shader. Each is a job.
type dispatch struct{ *Run }

func (d *dispatch) begin(int) plan {
	return plan{spirv.WorkgroupSize, d.Groups[0] * d.Groups[1] * d.Groups[2]}
}

func (d *dispatch) run(h *hart, job int) error {
	var id [3]int
	for axis, count := range d.Groups {
		id[axis], job = job%count, job/count
		binary.LittleEndian.PutUint32(h.launch[spirv.WorkgroupID+4*axis:], uint32(id[axis]))
		binary.LittleEndian.PutUint32(h.launch[spirv.WorkgroupCount+4*axis:], uint32(count))
	}
	size := d.main.entry.LocalSize
	h.Invocations += uint64(size[0] * size[1] * size[2])
	return h.call(1, func() string { return fmt.Sprintf("workgroup %d,%d,%d", id[0], id[1], id[2]) })
}
