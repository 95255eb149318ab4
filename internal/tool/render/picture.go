package render

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
)

// MaxSide is the most pixels along one side of a picture or texture.
const MaxSide = 16384

// readPicture reads a PNG, JPEG or PPM file, whatever its name.
func readPicture(path string) (*image.NRGBA, error) {
	data, err := fileio.Read(path)
	if err != nil {
		return nil, err
	}
	picture, err := decodePicture(data)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: path}, "%v", err)
	}
	return picture, nil
}

func decodePicture(data []byte) (*image.NRGBA, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG")):
		return decodeWith(data, png.DecodeConfig, png.Decode)
	case bytes.HasPrefix(data, []byte("\xff\xd8")):
		return decodeWith(data, jpeg.DecodeConfig, jpeg.Decode)
	case bytes.HasPrefix(data, []byte("P6")), bytes.HasPrefix(data, []byte("P3")):
		return decodePPM(data)
	}
	return nil, errors.New("this is not a PNG, JPEG or PPM picture")
}

func checkSize(width, height int) error {
	if width < 1 || height < 1 || width > MaxSide || height > MaxSide {
		return fmt.Errorf("a picture of %dx%d is outside the limit of 1 to %d pixels a side", width, height, MaxSide)
	}
	return nil
}

func decodeWith(data []byte, measure func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error)) (*image.NRGBA, error) {
	config, err := measure(bytes.NewReader(data))
	if err == nil {
		err = checkSize(config.Width, config.Height)
	}
	var source image.Image
	if err == nil {
		source, err = decode(bytes.NewReader(data))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the picture is truncated")
	} else if err != nil {
		return nil, err
	}
	// Going by image/draw would multiply by alpha and lose the colour of what is transparent.
	picture := image.NewNRGBA(image.Rect(0, 0, config.Width, config.Height))
	for y := range config.Height {
		for x := range config.Width {
			c := source.At(x, y)
			if wide, ok := c.(color.NRGBA64); ok {
				c = color.NRGBA{uint8(wide.R >> 8), uint8(wide.G >> 8), uint8(wide.B >> 8), uint8(wide.A >> 8)}
			}
			picture.Set(x, y, c)
		}
	}
	return picture, nil
}

// ppmNumber takes a decimal number from the front of rest, after any space and comments. It returns -1 if there is none.
func ppmNumber(rest *[]byte) int {
	text := bytes.TrimLeft(*rest, " \t\r\n\v\f")
	for len(text) > 0 && text[0] == '#' {
		_, text, _ = bytes.Cut(text, []byte("\n"))
		text = bytes.TrimLeft(text, " \t\r\n\v\f")
	}
	*rest = bytes.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(string(text[:len(text)-len(*rest)]), 10, 32)
	if err != nil {
		return -1
	}
	return int(n)
}

func decodePPM(data []byte) (*image.NRGBA, error) {
	rest, plain := data[2:], data[1] == '3'
	width, height, white := ppmNumber(&rest), ppmNumber(&rest), ppmNumber(&rest)
	if white < 1 || white > 65535 || len(rest) == 0 {
		return nil, errors.New("the PPM header is truncated or invalid")
	}
	if err := checkSize(width, height); err != nil {
		return nil, err
	}
	size := 1
	if white > 255 && !plain {
		size = 2
	}
	if rest = rest[1:]; len(rest) < 3*size*width*height {
		return nil, errors.New("the picture is truncated")
	}
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		level := white
		switch {
		case i%4 == 3:
		case plain:
			level = ppmNumber(&rest)
		case size == 2:
			level, rest = int(rest[0])<<8|int(rest[1]), rest[2:]
		default:
			level, rest = int(rest[0]), rest[1:]
		}
		if level < 0 || level > white {
			return nil, errors.New("the picture is truncated, or has a value above its maximum")
		}
		picture.Pix[i] = uint8((255*level + white/2) / white)
	}
	return picture, nil
}

// IsPicture reports whether a name asks for a kind of picture that Encode can write.
func IsPicture(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".png" || extension == ".ppm"
}

// Encode returns a picture as PPM if the name asks for that, and otherwise as PNG.
func Encode(path string, picture *image.NRGBA) ([]byte, error) {
	var out bytes.Buffer
	if !strings.EqualFold(filepath.Ext(path), ".ppm") {
		err := png.Encode(&out, picture)
		return out.Bytes(), err
	}
	fmt.Fprintf(&out, "P6\n%d %d\n255\n", picture.Rect.Dx(), picture.Rect.Dy())
	for i := 0; i < len(picture.Pix); i += 4 {
		out.Write(picture.Pix[i : i+3])
	}
	return out.Bytes(), nil
}

// toByte converts as Vulkan does for a UNORM attachment. A NaN gives 0.
func toByte(x float32) uint8 {
	if !(x > 0) {
		return 0
	}
	return uint8(float32(min(x, 1)*255) + 0.5)
}
