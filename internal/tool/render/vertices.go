package render

import (
	"fmt"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
)

// verticesPerJob is a multiple of any batch.
const verticesPerJob = 1024

// A mesh is the vertices of a draw. Each is shaded once, however many triangles it is in.
type mesh struct {
	corners    []uint32 // for each corner of each triangle, its place in indices
	indices    []uint32 // the distinct ones
	attributes []*attribute
	varyings   []varying
	batch      int
	vertices   []vertex // for each of indices
}

// A varying is a word that a vertex shader hands to a fragment shader.
type varying struct {
	offset              int // from location 0
	flat, noPerspective bool
}

// A vertex is what the vertex shader made.
type vertex struct {
	position  point
	distances []float32 // to clip by, then to cull by; nil if all are zero
	words     []uint32  // for each varying
}

func (r *Run) newMesh() (m *mesh, err error) {
	m = new(mesh)
	if err := m.chooseVertices(r); err != nil {
		return nil, err
	}
	if err := m.bindAttributes(r); err != nil {
		return nil, err
	}
	return m, m.connect(r.vertex, r.main)
}

func (m *mesh) chooseVertices(r *Run) (err error) {
	if r.Indices == "" {
		for i := range uint32(r.Vertices) {
			m.corners = append(m.corners, i)
		}
		m.indices = m.corners
		return nil
	}
	if m.corners, err = readIndices(r.Indices); err != nil {
		return err
	}
	at := diag.Pos{File: r.Indices}
	switch count := len(m.corners); {
	case r.Vertices > count:
		return diag.Errorf(at, "there are %d indices, too few for %d vertices", count, r.Vertices)
	case r.Vertices > 0:
		m.corners = m.corners[:r.Vertices]
	case count < 3 || count > MaxVertices:
		return diag.Errorf(at, "there are %d indices, outside the limit of 3 to %d", count, MaxVertices)
	}
	m.indices = slices.Compact(slices.Sorted(slices.Values(m.corners)))
	for i, index := range m.corners {
		place, _ := slices.BinarySearch(m.indices, index)
		m.corners[i] = uint32(place)
	}
	return nil
}

func (m *mesh) bindAttributes(r *Run) error {
	taken := make([]bool, len(r.Attributes))
	variables, slots := r.vertex.slots(spirv.Input)
	for i, v := range variables {
		given := indexOfInput(r.Attributes, v, slots[i])
		if given < 0 {
			return r.vertex.errorf("input %s (%s) is not given", locationOf(slots[i]), v.Name).
				Notef("add --attribute %s=FILE", locationOf(slots[i]))
		}
		a, err := readAttribute(r.Attributes[given].Value, slots[i])
		if err != nil {
			return err
		}
		if last := slices.Max(m.indices); int64(last) >= int64(a.count()) {
			return diag.Errorf(diag.Pos{File: a.path}, "vertex %d is drawn, but this holds %s of input %s (%s)",
				last, plural(a.count(), "value"), locationOf(slots[i]), v.Name)
		}
		taken[given], m.attributes = true, append(m.attributes, a)
	}
	for i, a := range r.Attributes {
		if !taken[i] {
			r.warnf("--attribute %s is ignored: the vertex shader reads no such input", a.Name)
		}
	}
	return nil
}

// connect finds, for each input of the fragment shader, the output of the vertex shader that feeds it.
func (m *mesh) connect(from, to *stage) error {
	_, grouped := from.slots(spirv.Output)
	outputs := slices.Concat(grouped...)
	variables, slots := to.slots(spirv.Input)
	for i, v := range variables {
		for _, in := range slots[i] {
			flat := in.Flat || in.Type.Kind != spirv.Float
			switch {
			case !slices.ContainsFunc(outputs, func(out spirv.Slot) bool {
				return out.Offset == in.Offset && out.Type.Kind == in.Type.Kind && out.Type.Bits == in.Type.Bits
			}):
				return to.errorf("input %s (%s) has no output of its type in %s", locationOf(slots[i]), v.Name, from.module.File)
			case !flat && in.Type.Bits != 32:
				return to.errorf("input %s (%s) must be flat, since only floats of 32 bits are interpolated", locationOf(slots[i]), v.Name)
			}
			for at := 0; at < in.Type.Bits/8; at += 4 {
				m.varyings = append(m.varyings, varying{in.Offset + at, flat, in.NoPerspective})
			}
		}
	}
	return nil
}

func (m *mesh) begin(batch int) plan {
	m.batch, m.vertices = batch, make([]vertex, len(m.indices))
	return plan{batch * spirv.InvocationSize, (len(m.indices) + verticesPerJob - 1) / verticesPerJob}
}

func (m *mesh) run(h *hart, job int) error {
	end := min((job+1)*verticesPerJob, len(m.indices))
	for first := job * verticesPerJob; first < end; first += m.batch {
		indices := m.indices[first:min(first+m.batch, end)]
		for i, index := range indices {
			h.invocation(i).setWord(spirv.InvocationVertexIndex, index)
			for _, a := range m.attributes {
				a.fetch(h.invocation(i), index)
			}
		}
		where := func() string {
			if len(indices) > 1 {
				return fmt.Sprintf("the batch of %d vertices from vertex %d", len(indices), indices[0])
			}
			return fmt.Sprintf("vertex %d", indices[0])
		}
		if err := h.call(len(indices), where); err != nil {
			return err
		}
		h.Invocations += uint64(len(indices))
		for i := range indices {
			m.vertices[first+i] = m.collect(h.invocation(i))
		}
	}
	return nil
}

func (m *mesh) collect(out invocation) (v vertex) {
	for axis := range v.position {
		v.position[axis] = float64(out.float(spirv.InvocationPosition + 4*axis))
	}
	var distances [2 * spirv.Distances]float32
	for i := range distances {
		distances[i] = out.float(spirv.InvocationClipDistances + 4*i)
	}
	if distances != [len(distances)]float32{} {
		v.distances = slices.Clone(distances[:])
	}
	v.words = make([]uint32, len(m.varyings))
	for i, varying := range m.varyings {
		v.words[i] = out.word(spirv.InvocationOut + varying.offset)
	}
	return v
}

func (v *vertex) distance(i int) float64 {
	if v.distances == nil {
		return 0
	}
	return float64(v.distances[i])
}
