package render

import (
	"encoding/binary"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
)

// format is enum rivet_format.
type format uint32

const (
	rgba8Unorm format = iota
	rgba8Uint
	r32Float
	r32Uint
	rgba32
)

// imageHeader is struct rivet_image.
type imageHeader struct {
	Width, Height, Depth, Levels uint32
	Format                       format
	Samples                      uint32
	LevelStart                   [16]uint32
	Spare                        [2]uint32
}

// formatOf returns the format that holds whatever the shader may store in an image. One that declares no format
// gets eight bits for each channel, as pictures have, unless it is a storage image of integers.
func formatOf(t *spirv.Type) format {
	unknown := t.Format == spirv.FormatUnknown
	switch {
	case t.Format == spirv.FormatR32f:
		return r32Float
	case t.Format == spirv.FormatR32i, t.Format == spirv.FormatR32ui:
		return r32Uint
	case t.Format == spirv.FormatRgba8, unknown && t.Elem.Kind == spirv.Float:
		return rgba8Unorm
	case t.Format == spirv.FormatRgba8ui, unknown && !t.Storable:
		return rgba8Uint
	}
	return rgba32
}

// A volume is one level of an image, as bytes of red, green, blue and alpha.
type volume struct {
	size [3]int
	pix  []uint8
}

// ParseSize reads up to three numbers from 1 to most, such as 640x480 or 4,4,1. Those left out are 1.
func ParseSize(text string, most int) (size [3]int, count int, ok bool) {
	size = [3]int{1, 1, 1}
	parts := strings.Split(strings.NewReplacer("x", ",", "X", ",").Replace(text), ",")
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil || n < 1 || n > most || i >= len(size) {
			return size, 0, false
		}
		size[i] = n
	}
	return size, len(parts), true
}

// loadImages shares the files among the elements of the binding, and makes those of each its layers.
func (r *Run) loadImages(b *binding) error {
	t, count := b.image(), b.variable.Type.Descriptors()
	if b.zeros != "" {
		size, _, ok := ParseSize(b.zeros, MaxSide)
		if !ok || int64(size[0])*int64(size[1])*int64(size[2])*int64(max(count, 1)) > maxContents/16 {
			return diag.Usagef("--zero %s takes WxH or WxHxD, up to %d texels in all, not %q", b.key(), maxContents/16, b.zeros)
		}
		for range max(count, 1) {
			if err := r.addImage(b, volume{size, make([]uint8, 4*size[0]*size[1]*size[2])}); err != nil {
				return err
			}
		}
		return nil
	}
	layers := 1
	if count != 0 {
		layers = len(b.files) / count
	} else if t.Dimension.IsCube() {
		layers = 6
	}
	if layers == 0 || len(b.files)%layers != 0 || count != 0 && layers*count != len(b.files) {
		return r.errorf("%s cannot share %s evenly among its images", b, plural(len(b.files), "file"))
	}
	for files := range slices.Chunk(b.files, layers) {
		var v volume
		for i, path := range files {
			picture, err := readPicture(path)
			if err != nil {
				return err
			}
			size := [3]int{picture.Rect.Dx(), picture.Rect.Dy(), layers}
			if i > 0 && size != v.size {
				return diag.Errorf(diag.Pos{File: path}, "this layer of %s is %dx%d, but the first is %dx%d", b, size[0], size[1], v.size[0], v.size[1])
			}
			v = volume{size, append(v.pix, picture.Pix...)}
		}
		if err := r.addImage(b, v); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) addImage(b *binding, v volume) error {
	t := b.image()
	switch d := t.Dimension; {
	case d.IsCube() && (v.size[0] != v.size[1] || v.size[2]%6 != 0 || d == spirv.DimCube && v.size[2] != 6):
		return r.errorf("%s is a cube, which takes six square faces", b).
			Notef("repeat --texture %s=FILE for +X, -X, +Y, -Y, +Z and -Z", b.key())
	case d.Axes() < 3 && !d.Arrayed() && v.size[2] != 1:
		return r.errorf("%s takes one picture, not %d", b, v.size[2])
	case d.Axes() == 1:
		// The rows of one line are its continuation, and those of an array are its layers.
		if v.size[1], v.size[2] = 1, v.size[1]*v.size[2]; d == spirv.Dim1D {
			v.size = [3]int{v.size[0] * v.size[2], 1, 1}
		}
	}
	header := imageHeader{Width: uint32(v.size[0]), Height: uint32(v.size[1]), Depth: uint32(v.size[2]), Format: formatOf(t), Samples: 1}
	var texels []byte
	for more := true; more; header.Levels++ {
		header.LevelStart[header.Levels] = uint32(len(texels) / 4)
		texels = appendTexels(texels, v.pix, header.Format, t.Elem.Kind == spirv.Int)
		if len(texels) > maxContents {
			return r.errorf("%s is larger than the limit of %d bytes", b, maxContents)
		}
		if more = r.Mipmaps && !t.Storable && int(header.Levels) < len(header.LevelStart)-1; more {
			v, more = v.halved(t.Dimension == spirv.Dim3D)
		}
	}
	data, err := binary.Append(nil, binary.LittleEndian, &header)
	b.contents = append(b.contents, append(data, texels...))
	return err
}

// halved returns the next level, in which each texel is the mean of those that it covers, and whether there is one.
func (v volume) halved(deep bool) (volume, bool) {
	next := volume{size: [3]int{max(v.size[0]/2, 1), max(v.size[1]/2, 1), v.size[2]}}
	if deep {
		next.size[2] = max(v.size[2]/2, 1)
	}
	covered := func(axis, i int) (from, to int) {
		return i * v.size[axis] / next.size[axis], (i + 1) * v.size[axis] / next.size[axis]
	}
	for i := range next.size[0] * next.size[1] * next.size[2] {
		left, right := covered(0, i%next.size[0])
		top, bottom := covered(1, i/next.size[0]%next.size[1])
		front, back := covered(2, i/next.size[0]/next.size[1])
		var sums [4]int
		for z := front; z < back; z++ {
			for y := top; y < bottom; y++ {
				row := (z*v.size[1] + y) * v.size[0]
				for j, level := range v.pix[4*(row+left) : 4*(row+right)] {
					sums[j%4] += int(level)
				}
			}
		}
		count := (right - left) * (bottom - top) * (back - front)
		for _, sum := range sums {
			next.pix = append(next.pix, uint8((sum+count/2)/count))
		}
	}
	return next, next.size != v.size
}

// appendTexels converts bytes to a format. Integers keep their values, and floats run from 0 to 1.
func appendTexels(out, pix []byte, f format, integers bool) []byte {
	if f <= rgba8Uint {
		return append(out, pix...)
	}
	for i, level := range pix {
		word := uint32(level)
		if !integers {
			word = math.Float32bits(float32(level) / 255)
		}
		if f == rgba32 || i%4 == 0 {
			out = binary.LittleEndian.AppendUint32(out, word)
		}
	}
	return out
}

// pictureOf is the reverse of addImage, for the first level. Layers come one below the other.
func pictureOf(contents []byte, texel *spirv.Type) (*image.NRGBA, error) {
	var header imageHeader
	size, err := binary.Decode(contents, binary.LittleEndian, &header)
	if err != nil {
		return nil, err
	}
	picture, texels := image.NewNRGBA(image.Rect(0, 0, int(header.Width), int(header.Height*header.Depth))), contents[size:]
	if header.Format <= rgba8Uint {
		copy(picture.Pix, texels)
		return picture, nil
	}
	for i := range picture.Pix {
		at := 4 * i
		if header.Format != rgba32 {
			at = i &^ 3 // one channel shows as grey
		}
		switch word := binary.LittleEndian.Uint32(texels[at:]); {
		case header.Format != rgba32 && i%4 == 3:
			picture.Pix[i] = 255
		case texel.Kind == spirv.Int && texel.Signed && int32(word) < 0:
		case texel.Kind == spirv.Int:
			picture.Pix[i] = uint8(min(word, 255))
		default:
			picture.Pix[i] = toByte(math.Float32frombits(word))
		}
	}
	return picture, nil
}
