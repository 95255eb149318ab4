package render

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
)

func FuzzMeshText(f *testing.F) {
	for _, seed := range []string{"1 2 3\n4, 5, 6 # more\n", "\n#\n-1e9\t2", "4294967296"} {
		f.Add(seed, uint8(1))
	}
	float := &spirv.Type{Kind: spirv.Float, Bits: 32}
	f.Fuzz(func(t *testing.T, text string, column uint8) {
		source := diag.NewSource("mesh.txt", text)
		if indices, err := parseIndices(source); err == nil && len(indices) > len(text) {
			t.Errorf("%d indices come from %d bytes", len(indices), len(text))
		}
		a := attribute{slots: []spirv.Slot{{Type: float}}, offset: int(column), stride: 4}
		if rows := len(readRows(source)); a.parse(source) == nil && a.count() != rows {
			t.Errorf("%d vertices come from %d rows", a.count(), rows)
		}
	})
}

// TestFansLeaveNoGaps covers the picture with triangles round a point, some of whose edges run through the centres
// of pixels, and all of which are clipped. Each pixel must belong to just one.
func TestFansLeaveNoGaps(t *testing.T) {
	const side = 16
	random := rand.New(rand.NewPCG(1, 1))
	rim := []point{{-3, -3, 0, 1}, {0.0625, -3, 0, 1}, {6, -6, 1, 2}, {3, 0.0625, 0, 1}, {3, 3, 0, 1}, {-9, 9, 0, 3}}
	for range 200 {
		centre := point{float64(random.IntN(2*side)-side) / side, float64(random.IntN(2*side)-side) / side, 0, 1}
		var owners [side * side]int
		for i := range rim {
			outline := project([3]point{centre, rim[i], rim[(i+1)%len(rim)]}, side, side)
			for pixel := range owners {
				if outline.covers(pixel%side, pixel/side) {
					owners[pixel]++
				}
			}
		}
		for pixel, count := range owners {
			if count != 1 {
				t.Fatalf("round %v, pixel %d,%d is in %d triangles", centre, pixel%side, pixel/side, count)
			}
		}
	}
}
