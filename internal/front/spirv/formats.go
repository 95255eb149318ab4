package spirv

import "rivet/internal/ir"

// A shader may declare any of SPIR-V's formats for a storage image, but struct rivet_image knows only a few. The
// others are held as four 32-bit channels, and the shader itself gives each texel that it reads or writes the range,
// precision and channels of the declared format.

// encoding says how the bits of a channel stand for a number.
type encoding uint8

const (
	floating encoding = iota
	unsignedNormalised
	signedNormalised
	signedInteger
	unsignedInteger
)

// A texelFormat gives the bits of red, green, blue and alpha, with 0 for a channel that is absent.
type texelFormat struct {
	encoding encoding
	bits     [4]int
}

// The formats that struct rivet_image holds as they are. With FormatUnknown, the image decides.
const (
	FormatUnknown = 0
	FormatR32f    = 3
	FormatRgba8   = 4
	FormatR32i    = 24
	FormatRgba8ui = 32
	FormatR32ui   = 33
)

// texelFormats is indexed by the numbers of section 3.11, "Image Format", of the SPIR-V specification.
var texelFormats = [...]texelFormat{
	1: {floating, [4]int{32, 32, 32, 32}}, {floating, [4]int{16, 16, 16, 16}}, {floating, [4]int{32}},
	4: {unsignedNormalised, [4]int{8, 8, 8, 8}}, {signedNormalised, [4]int{8, 8, 8, 8}},
	6: {floating, [4]int{32, 32}}, {floating, [4]int{16, 16}}, {floating, [4]int{11, 11, 10}}, {floating, [4]int{16}},
	10: {unsignedNormalised, [4]int{16, 16, 16, 16}}, {unsignedNormalised, [4]int{10, 10, 10, 2}},
	12: {unsignedNormalised, [4]int{16, 16}}, {unsignedNormalised, [4]int{8, 8}},
	14: {unsignedNormalised, [4]int{16}}, {unsignedNormalised, [4]int{8}},
	16: {signedNormalised, [4]int{16, 16, 16, 16}}, {signedNormalised, [4]int{16, 16}}, {signedNormalised, [4]int{8, 8}},
	19: {signedNormalised, [4]int{16}}, {signedNormalised, [4]int{8}},
	21: {signedInteger, [4]int{32, 32, 32, 32}}, {signedInteger, [4]int{16, 16, 16, 16}}, {signedInteger, [4]int{8, 8, 8, 8}},
	24: {signedInteger, [4]int{32}}, {signedInteger, [4]int{32, 32}}, {signedInteger, [4]int{16, 16}},
	27: {signedInteger, [4]int{8, 8}}, {signedInteger, [4]int{16}}, {signedInteger, [4]int{8}},
	30: {unsignedInteger, [4]int{32, 32, 32, 32}}, {unsignedInteger, [4]int{16, 16, 16, 16}}, {unsignedInteger, [4]int{8, 8, 8, 8}},
	33: {unsignedInteger, [4]int{32}}, {unsignedInteger, [4]int{10, 10, 10, 2}}, {unsignedInteger, [4]int{32, 32}},
	36: {unsignedInteger, [4]int{16, 16}}, {unsignedInteger, [4]int{8, 8}}, {unsignedInteger, [4]int{16}}, {unsignedInteger, [4]int{8}},
}

// inFormat returns the nearest texel that the format of an image can hold. Integers travel in the bits of floats.
func (t *translator) inFormat(in *instruction, im image, texel []ir.Value) []ir.Value {
	switch {
	case im.Format >= uint32(len(texelFormats)):
		in.failf("image format number %d is not supported", im.Format)
	case im.Format == FormatUnknown, im.Format == FormatRgba8:
		return texel // the library converts these
	}
	format, held := texelFormats[im.Format], make([]ir.Value, len(texel))
	for channel, x := range texel {
		const alpha = 3
		switch bits := format.bits[channel]; {
		case bits > 0:
			held[channel] = t.inChannel(format.encoding, bits, x)
		case channel != alpha:
			held[channel] = t.f.Const(ir.F32, 0)
		case format.encoding == signedInteger || format.encoding == unsignedInteger:
			held[channel] = t.f.Const(ir.F32, 1)
		default:
			held[channel] = t.f.FloatConst(ir.F32, 1)
		}
	}
	return held
}

func (t *translator) inChannel(e encoding, bits int, x ir.Value) ir.Value {
	if bits == 32 {
		return x
	}
	unsignedMost, signedMost := int64(ir.LowMask(bits)), int64(ir.LowMask(bits-1))
	switch e {
	case unsignedNormalised:
		return t.maths("quantizeNormalised", x, t.like(x, 0), t.like(x, float64(unsignedMost)))
	case signedNormalised:
		return t.maths("quantizeNormalised", x, t.like(x, -1), t.like(x, float64(signedMost)))
	case floating:
		if bits == 16 {
			return t.maths("roundToHalf", x)
		}
		// These have a half's exponent, no sign, and fewer bits of fraction.
		return t.library("quantizeUnsignedFloat", ir.F32, 1, x, t.int32(15-bits))[0]
	}
	n := t.b.Convert(ir.OpBitcast, ir.I32, x)
	if e == signedInteger {
		n = t.b.BinaryImm(ir.OpSMax, t.b.BinaryImm(ir.OpSMin, n, signedMost), -signedMost-1)
	} else {
		n = t.b.BinaryImm(ir.OpUMin, n, unsignedMost)
	}
	return t.b.Convert(ir.OpBitcast, ir.F32, n)
}
