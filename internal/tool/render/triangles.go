package render

import (
	"context"
	"image"
	"math"
	"slices"

	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
)

// triangles is a fragment shader that runs for the pixels of a list of triangles, with the depth test "less".
type triangles struct {
	*canvas
	varyings []varying
	bands    [][]*triangle // those that reach into each, in the order of the draw
	// rejectsEarly says that a fragment behind what is there already need not be shaded.
	rejectsEarly bool
}

// A triangle is one primitive that is at least partly in view.
type triangle struct {
	number   int
	vertices [3]*vertex
	outline  polygon
	// planes give, at a place in the picture, the weight of each vertex divided by w. That is linear in x and y,
	// whichever side of the eye the vertices lie on, so clipping need not touch what is interpolated.
	planes     [3]plane
	backFacing bool
}

// A plane is a linear function of a place in the picture.
type plane struct{ x, y, constant float64 }

// newTriangles runs the vertex shader, and sorts its triangles into bands.
func (r *Run) newTriangles(ctx context.Context) (*triangles, error) {
	c, err := r.newCanvas()
	if err != nil {
		return nil, err
	}
	m, err := r.newMesh()
	if err != nil {
		return nil, err
	}
	if r.VertexCount, err = r.runStage(ctx, r.vertex, m); err != nil {
		return nil, err
	}
	c.depths = make([]float32, r.Width*r.Height)
	entry := r.main.entry
	ts := &triangles{
		canvas: c, varyings: m.varyings, bands: make([][]*triangle, (r.Height+bandHeight-1)/bandHeight),
		rejectsEarly: entry.EarlyTests || !entry.WritesDepth && !r.main.mayWriteMemory(),
	}
	for number := range len(m.corners) / 3 {
		t := &triangle{number: number}
		for i := range t.vertices {
			t.vertices[i] = &m.vertices[m.corners[3*number+i]]
		}
		if !t.setUp(r.Width, r.Height) {
			continue
		}
		box := t.outline.bounds()
		for band := box.Min.Y / bandHeight; band*bandHeight < min(box.Max.Y, r.Height); band++ {
			ts.bands[band] = append(ts.bands[band], t)
		}
	}
	return ts, nil
}

// mayWriteMemory reports whether a shader could change a buffer or an image.
func (s *stage) mayWriteMemory() bool {
	return s.module.HasBufferReferences() || slices.ContainsFunc(s.entry.Uses, func(v *spirv.Variable) bool {
		t := v.Type
		for t.Kind == spirv.Array || t.Kind == spirv.RuntimeArray {
			t = t.Elem
		}
		return v.IsStorageBuffer() || t.Storable
	})
}

// setUp reports whether any of the triangle may be seen.
func (t *triangle) setUp(width, height int) bool {
	a, b, c := t.vertices[0], t.vertices[1], t.vertices[2]
	for cull := spirv.Distances; cull < 2*spirv.Distances; cull++ {
		if max(a.distance(cull), b.distance(cull), c.distance(cull)) < 0 {
			return false
		}
	}
	points := [3]point{a.position, b.position, c.position}
	t.outline = project(points, width, height)

	// The planes are the rows of the inverse of the matrix whose columns are the x, y and w of the vertices.
	const x, y, w = 0, 1, 3
	var rows [3]point
	for i := range rows {
		p, q := points[(i+1)%3], points[(i+2)%3]
		rows[i] = point{x: p[y]*q[w] - p[w]*q[y], y: p[w]*q[x] - p[x]*q[w], w: p[x]*q[y] - p[y]*q[x]}
	}
	determinant := rows[0].dot(points[0])
	for i, row := range rows {
		// Across the picture, the coordinates of the view run from -1 to 1.
		t.planes[i] = plane{2 * row[x] / float64(width) / determinant, 2 * row[y] / float64(height) / determinant, (row[w] - row[x] - row[y]) / determinant}
	}
	t.backFacing = determinant > 0 // the front is where the vertices are seen to run anticlockwise
	return len(t.outline) >= 3 && determinant != 0 && !math.IsNaN(determinant)
}

// A sample is a triangle at the centre of one pixel.
type sample struct {
	perspective, linear [3]float64 // the weights of the vertices
	depth, inverseW     float32
}

func (t *triangle) at(x, y int) (s sample) {
	var overW [3]float64
	var sum, depth float64
	for i, p := range t.planes {
		overW[i] = p.x*(float64(x)+0.5) + p.y*(float64(y)+0.5) + p.constant
		sum, depth = sum+overW[i], depth+overW[i]*t.vertices[i].position[2]
	}
	for i, v := range t.vertices {
		s.perspective[i], s.linear[i] = overW[i]/sum, overW[i]*v.position[3]
	}
	s.depth, s.inverseW = float32(min(max(depth, 0), 1)), float32(sum)
	return s
}

func (t *triangle) hasDistances() bool {
	return t.vertices[0].distances != nil || t.vertices[1].distances != nil || t.vertices[2].distances != nil
}

func (t *triangle) distance(i int, s sample) (distance float64) {
	for n, v := range t.vertices {
		distance += s.perspective[n] * v.distance(i)
	}
	return distance
}

func (ts *triangles) run(h *hart, band int) error {
	b := ts.newBrush(h)
	for _, t := range ts.bands[band] {
		box := t.outline.bounds().Intersect(image.Rect(0, band*bandHeight, ts.Width, min((band+1)*bandHeight, ts.Height)))
		prepare := func(fragment invocation, x, y int) { ts.prepare(t, fragment, x, y) }
		for left := box.Min.X &^ 1; left < box.Max.X; left += 2 {
			for top := box.Min.Y &^ 1; top < box.Max.Y; top += 2 {
				q := quad{left: left, top: top}
				for lane := range shader.QuadLanes {
					if x, y := q.pixel(lane); image.Pt(x, y).In(box) && ts.admits(t, x, y) {
						q.covered |= 1 << lane
					}
				}
				if q.covered == 0 {
					continue
				}
				if err := b.add(q, prepare); err != nil {
					return err
				}
			}
		}
	}
	return b.flush()
}

// admits reports whether a pixel of a triangle is to be shaded.
func (ts *triangles) admits(t *triangle, x, y int) bool {
	if !t.outline.covers(x, y) {
		return false
	}
	s := t.at(x, y)
	for i := 0; i < spirv.Distances && t.hasDistances(); i++ {
		if t.distance(i, s) < 0 {
			return false
		}
	}
	nearest := &ts.depths[y*ts.Width+x]
	if ts.rejectsEarly && s.depth >= *nearest {
		return false
	}
	if ts.main.entry.EarlyTests {
		*nearest = s.depth
	}
	return true
}

// prepare gives a fragment its inputs. Those of a helper are extrapolated from the triangle.
func (ts *triangles) prepare(t *triangle, fragment invocation, x, y int) {
	s := t.at(x, y)
	fragment.setFloats(spirv.InvocationPosition, float32(x)+0.5, float32(y)+0.5, s.depth, s.inverseW)
	fragment.setWord(spirv.InvocationPrimitive, uint32(t.number))
	if fragment.setWord(spirv.InvocationBackFacing, 0); t.backFacing {
		fragment.setWord(spirv.InvocationBackFacing, 1)
	}
	for i := range t.vertices {
		fragment.setFloats(spirv.InvocationBarycentric+4*i, float32(s.perspective[i]))
		fragment.setFloats(spirv.InvocationLinearBarycentric+4*i, float32(s.linear[i]))
	}
	clear(fragment[spirv.InvocationClipDistances:][:2*4*spirv.Distances])
	for i := 0; i < 2*spirv.Distances && t.hasDistances(); i++ {
		fragment.setFloats(spirv.InvocationClipDistances+4*i, float32(t.distance(i, s)))
	}
	for i, v := range ts.varyings {
		if v.flat {
			fragment.setWord(spirv.InvocationIn+v.offset, t.vertices[0].words[i]) // the first vertex provokes
			continue
		}
		weights, value := s.perspective, 0.0
		if v.noPerspective {
			weights = s.linear
		}
		for n, vertex := range t.vertices {
			value += weights[n] * float64(math.Float32frombits(vertex.words[i]))
		}
		fragment.setFloats(spirv.InvocationIn+v.offset, float32(value))
	}
}
