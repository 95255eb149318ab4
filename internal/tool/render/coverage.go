package render

import (
	"image"
	"math"
)

// This file finds the pixels that a triangle covers, after "Primitive Clipping" and "Basic Polygon Rasterization" in
// the Vulkan specification.

// A point is x, y, z and w, in clip coordinates.
type point [4]float64

// viewVolume holds the planes -w <= x <= w, -w <= y <= w and 0 <= z <= w. Inside, no dot product with one is negative.
var viewVolume = [...]point{{1, 0, 0, 1}, {-1, 0, 0, 1}, {0, 1, 0, 1}, {0, -1, 0, 1}, {0, 0, 1, 0}, {0, 0, -1, 1}}

func (p point) dot(q point) float64 { return p[0]*q[0] + p[1]*q[1] + p[2]*q[2] + p[3]*q[3] }

// clip returns the part of a convex polygon that lies in the view volume.
func clip(polygon []point) []point {
	for _, plane := range viewVolume {
		var kept []point
		for i, p := range polygon {
			next := polygon[(i+1)%len(polygon)]
			switch inside, nextInside := p.dot(plane) >= 0, next.dot(plane) >= 0; {
			case inside && nextInside:
				kept = append(kept, p)
			case inside:
				kept = append(kept, p, crossing(p, next, plane))
			case nextInside:
				kept = append(kept, crossing(next, p, plane))
			}
		}
		polygon = kept
	}
	return polygon
}

// crossing always works from the inside out, so that two triangles with a common edge get the same point.
func crossing(inside, outside, plane point) (p point) {
	share := inside.dot(plane) / (inside.dot(plane) - outside.dot(plane))
	for axis := range p {
		p[axis] = inside[axis] + share*(outside[axis]-inside[axis])
	}
	return p
}

// subpixels is how many steps a pixel has along each axis, once corners are snapped to a grid. Edges are then exact.
const subpixels = 256

// A corner is a place in the picture, in subpixels.
type corner struct{ x, y int64 }

// A polygon is a fan of triangles round its first corner.
type polygon []corner

// project clips a triangle and places it in a picture. It returns nil if nothing is left.
func project(triangle [3]point, width, height int) (projected polygon) {
	for _, p := range clip(triangle[:]) {
		x, y := p[0]/p[3], p[1]/p[3]
		if math.IsNaN(x+y) || math.IsInf(x+y, 0) {
			return nil
		}
		snap := func(coordinate float64, size int) int64 {
			return int64(math.RoundToEven((min(max(coordinate, -1), 1) + 1) / 2 * float64(size*subpixels)))
		}
		projected = append(projected, corner{snap(x, width), snap(y, height)})
	}
	return projected
}

// bounds returns whole pixels that hold the polygon.
func (p polygon) bounds() (box image.Rectangle) {
	for _, c := range p {
		x, y := int(c.x/subpixels), int(c.y/subpixels)
		box = box.Union(image.Rect(x, y, x+1, y+1))
	}
	return box
}

// side is positive if c lies to the right of the way from a to b, in a picture whose y grows downwards.
func side(a, b, c corner) int64 { return (b.x-a.x)*(c.y-a.y) - (b.y-a.y)*(c.x-a.x) }

// covers reports whether the centre of a pixel is inside.
func (p polygon) covers(x, y int) bool {
	centre := corner{int64(x)*subpixels + subpixels/2, int64(y)*subpixels + subpixels/2}
	// A centre on an edge belongs to the triangle whose top or left edge that is, so that neighbours never both have it.
	within := func(a, b corner) bool {
		topOrLeft := b.y < a.y || b.y == a.y && b.x > a.x
		s := side(a, b, centre)
		return s > 0 || s == 0 && topOrLeft
	}
	for i := 2; i < len(p); i++ {
		a, b, c := p[0], p[i-1], p[i]
		if side(a, b, c) < 0 {
			b, c = c, b
		}
		if within(a, b) && within(b, c) && within(c, a) {
			return true
		}
	}
	return false
}
