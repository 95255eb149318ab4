package amd64

// Float instructions, to be completed by Scalar or Packed.
const (
	FLoad    = 0x10 | map0f
	FStore   = 0x11 | map0f
	FSqrt    = 0x51 | map0f
	FAdd     = 0x58 | map0f
	FMul     = 0x59 | map0f
	FConvert = 0x5a | map0f // to the other size
	FSub     = 0x5c | map0f
	FMin     = 0x5d | map0f
	FDiv     = 0x5e | map0f
	FMax     = 0x5f | map0f
	FCompare = 0xc2 | map0f
	// Scalar only.
	FromInt     = 0x2a | map0f
	ToIntToward = 0x2c | map0f // rounds towards zero
	ToInt       = 0x2d | map0f
	// These take Packed, though the comparisons look at one lane.
	CompareQuiet     = 0x2e | map0f
	CompareSignaling = 0x2f | map0f
	SignBits         = 0x50 | map0f
)

// Scalar completes a float instruction for one lane of size bytes.
func (op VexOp) Scalar(size int) VexOp {
	if size == 8 {
		return op | pf2
	}
	return op | pf3
}

// Packed completes a float instruction for all lanes, of size bytes.
func (op VexOp) Packed(size int) VexOp {
	if size == 8 {
		return op | p66
	}
	return op
}

// Fused multiply-adds of the second and r/m operands to the first, to be completed by Sized.
// Adding 2 subtracts the first instead, and adding 4 negates the product.
const (
	FusedPacked = 0xb8 | map38 | p66
	FusedScalar = 0xb9 | map38 | p66
)

// Round returns the instruction that rounds one lane of size bytes to an integral value.
func Round(size int) VexOp { return (0x0a + VexOp(size/8)) | map3a | p66 }

// Moves, and instructions that have no lanes.
const (
	MoveAll     = 0x28 | map0f
	FromGeneral = 0x6e | map0f | p66 // with Sized
	ToGeneral   = 0x7e | map0f | p66 // with Sized
	BitsAnd     = 0x54 | map0f
	BitsOr      = 0x56 | map0f
	BitsXor     = 0x57 | map0f
	BitsTest    = 0x17 | map38 | p66
	Control     = 0xae | map0f // extension 2 loads MXCSR and 3 stores it
	ExtractByte = 0x14 | map3a | p66
	ExtractWord = 0x15 | map3a | p66
	ExtractHalf = 0x39 | map3a | p66 | Long
)

// Packed integer instructions.
const (
	BlendBytes    = 0x4c | map3a | p66 // the immediate's high half names the mask
	ShuffleBytes  = 0x00 | map38 | p66
	ByteSigns     = 0xd7 | map0f | p66
	MultiplyEven  = 0xf4 | map0f | p66 // unsigned, 32 by 32 to 64 bits
	IntsToSingles = 0x5b | map0f
	SinglesToInts = 0x5b | map0f | p66
	SinglesToward = 0x5b | map0f | pf3
	IntsToDoubles = 0xe6 | map0f | pf3
)

// ByLane holds an instruction for lanes of 1, 2, 4 and 8 bytes, or 0 where there is none.
type ByLane [4]VexOp

// For returns the instruction for lanes of size bytes.
func (ops *ByLane) For(size int) VexOp { return ops[size>>1-size>>3] }

const packed0f, packed38 = map0f | p66, map38 | p66

// Packed integer instructions by the size of their lanes.
var (
	LanesAdd          = ByLane{0xfc | packed0f, 0xfd | packed0f, 0xfe | packed0f, 0xd4 | packed0f}
	LanesSub          = ByLane{0xf8 | packed0f, 0xf9 | packed0f, 0xfa | packed0f, 0xfb | packed0f}
	LanesMul          = ByLane{0, 0xd5 | packed0f, 0x40 | packed38, 0}
	LanesEqual        = ByLane{0x74 | packed0f, 0x75 | packed0f, 0x76 | packed0f, 0x29 | packed38}
	LanesGreater      = ByLane{0x64 | packed0f, 0x65 | packed0f, 0x66 | packed0f, 0x37 | packed38}
	LanesMinSigned    = ByLane{0x38 | packed38, 0xea | packed0f, 0x39 | packed38, 0}
	LanesMaxSigned    = ByLane{0x3c | packed38, 0xee | packed0f, 0x3d | packed38, 0}
	LanesMinUnsigned  = ByLane{0xda | packed0f, 0x3a | packed38, 0x3b | packed38, 0}
	LanesMaxUnsigned  = ByLane{0xde | packed0f, 0x3e | packed38, 0x3f | packed38, 0}
	LanesBroadcast    = ByLane{0x78 | packed38, 0x79 | packed38, 0x58 | packed38, 0x59 | packed38}
	LanesShiftLeft    = ByLane{0, 0, 0x47 | packed38, 0x47 | packed38 | Wide}
	LanesShiftRight   = ByLane{0, 0, 0x45 | packed38, 0x45 | packed38 | Wide}
	LanesShiftSigned  = ByLane{0, 0, 0x46 | packed38, 0}
	CommonShiftLeft   = ByLane{0, 0xf1 | packed0f, 0xf2 | packed0f, 0xf3 | packed0f}
	CommonShiftRight  = ByLane{0, 0xd1 | packed0f, 0xd2 | packed0f, 0xd3 | packed0f}
	CommonShiftSigned = ByLane{0, 0xe1 | packed0f, 0xe2 | packed0f, 0}
)

// Widen returns the instruction that extends lanes of from bytes to lanes of to bytes.
func Widen(signed bool, from, to int) VexOp {
	op := VexOp([...]int{1: -1, 2: 1, 4: 2}[from] + to>>1 - to>>3)
	if signed {
		return 0x20 + op | packed38
	}
	return 0x30 + op | packed38
}

// ZeroUpper clears the upper halves of all vector registers, which code without VEX prefixes expects.
func (a *Assembler) ZeroUpper() { a.Bytes(0xc5, 0xf8, 0x77) }
