package render

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
	"testing"
)

func TestPicturesReadAlike(t *testing.T) {
	want := &image.NRGBA{Pix: []uint8{255, 0, 51, 255, 0, 102, 255, 255}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}
	asPNG, _ := Encode("a.png", want)
	asPPM, _ := Encode("a.PPM", want)
	for _, data := range []string{
		string(asPNG), string(asPPM), "P3 # plain\r\n2 1\r\n5\r\n5 0 1\t0 2 5\r\n",
		"P6\n# wide\n2 1 65535\n\xff\xff\x00\x00\x33\x33\x00\x00\x66\x66\xff\xff",
	} {
		if got, err := decodePicture([]byte(data)); err != nil || !slices.Equal(got.Pix, want.Pix) {
			t.Errorf("%q gives %v, %v", data, got, err)
		}
	}
}

func TestJPEG(t *testing.T) {
	var data bytes.Buffer
	if err := jpeg.Encode(&data, &image.Gray{Pix: []uint8{128}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)}, nil); err != nil {
		t.Fatal(err)
	}
	if got, err := decodePicture(data.Bytes()); err != nil || !slices.Equal(got.Pix, []uint8{128, 128, 128, 255}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzPPM(f *testing.F) {
	for _, seed := range []string{" 1 1 255 abc", " 1 1 300\nabcdef", " 99999 1 255 ", "\n#\n2 1 7 1 2 3 4 5 6", " 1 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, magic := range []string{"P3", "P6"} {
			if picture, err := decodePicture([]byte(magic + text)); err == nil && len(picture.Pix) > 2*len(text) {
				t.Errorf("%d bytes of picture come from %d of text", len(picture.Pix), len(text))
			}
		}
	})
}
