package spirv

import (
	"fmt"
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// The optional operands of image instructions, by the position of their bit.
const (
	imageBias = iota
	imageLod
	imageGrad
	imageConstOffset
	imageOffset
	imageConstOffsets
	imageSample
	imageMinLod
	imageMakeAvailable
	imageMakeVisible
	imageOffsets = 16
)

// imageOperands holds the index of each optional operand in its instruction, or 0.
type imageOperands [32]int

func findImageOperands(in *instruction, at int) (found imageOperands) {
	if at >= len(in.operands) {
		return found
	}
	for mask := in.word(at); mask != 0; mask &= mask - 1 {
		if bit := bits.TrailingZeros32(mask); bit <= imageMakeVisible || bit == imageOffsets {
			at++
			if found[bit] = at; bit == imageGrad {
				at++
			}
		}
	}
	found[imageOffset] = max(found[imageOffset], found[imageConstOffset])
	found[imageOffsets] = max(found[imageOffsets], found[imageConstOffsets])
	return found
}

// An image is an operand that is an image, with or without a sampler.
type image struct {
	*Type
	handle, sampler ir.Value
}

func (t *translator) imageOperand(in *instruction, i int, kind Kind) image {
	v := t.operand(in, i)
	switch {
	case v.typ.Kind != kind:
		in.failf("invalid module: %%%d is not the kind of image that this operation takes", in.word(i))
	case kind == SampledImage:
		return image{v.typ.Elem, v.leaves[0], v.leaves[1]}
	}
	return image{Type: v.typ, handle: v.leaves[0]}
}

func (t *translator) imageInstruction(in *instruction) {
	var leaves []ir.Value
	op := in.op
	if op >= opImageSparseSampleImplicitLod {
		// Every image is wholly resident, so the code that tells is always the same.
		leaves = []ir.Value{t.f.Const(ir.I32, 0)}
		if op <= opImageSparseSampleDrefExplicitLod {
			op = op - opImageSparseSampleImplicitLod + opImageSampleImplicitLod
		}
	}
	switch {
	case op == opImageSparseTexelsResident:
		leaves = []ir.Value{t.f.Bool(true)}
	case op == opSampledImage:
		leaves = slices.Concat(t.operand(in, 2).leaves, t.operand(in, 3).leaves)
	case op == opImage:
		leaves = append(leaves, t.imageOperand(in, 2, SampledImage).handle)
	case op >= opImageSampleImplicitLod && op <= opImageSampleProjDrefExplicitLod:
		leaves = append(leaves, t.texelResult(in, t.sample(in, op))...)
	case op == opImageFetch, op == opImageRead, op == opImageSparseFetch, op == opImageSparseRead:
		im := t.imageOperand(in, 2, Image)
		texel := t.library("loadTexel", ir.F32, 4, t.texelArguments(in, im, 3, findImageOperands(in, 4))...)
		leaves = append(leaves, t.texelResult(in, t.inFormat(in, im, texel))...)
	case op == opImageGather, op == opImageSparseGather, op == opImageDrefGather, op == opImageSparseDrefGather:
		leaves = append(leaves, t.texelResult(in, t.gather(in, op == opImageDrefGather || op == opImageSparseDrefGather))...)
	case op == opImageWrite:
		t.writeTexel(in)
		return
	case op == opImageTexelPointer:
		leaves = t.texelPointer(in)
	default:
		leaves = t.query(in)
	}
	t.define(in, leaves...)
}

// texelType returns the type of the texel in the result of an instruction, sparse or not.
func (t *translator) texelType(in *instruction) *Type {
	typ := t.typeOf(in, 0)
	if typ.Kind == Struct {
		typ, _ = typ.part(in, 1)
	}
	if typ.Scalar().Bits != 32 || typ.leaves > 4 {
		in.failf("texels that are not 32-bit numbers are not supported")
	}
	return typ
}

// texelResult takes what the result has room for. The library carries integers in the bits of floats.
func (t *translator) texelResult(in *instruction, texel []ir.Value) []ir.Value {
	typ := t.texelType(in)
	return each(texel[:min(typ.leaves, len(texel))], func(x ir.Value) ir.Value {
		return t.b.Convert(ir.OpBitcast, t.leafType(typ.Scalar()), x)
	})
}

// components returns the first n components of an operand, as 32-bit numbers.
func (t *translator) components(in *instruction, i int, kind Kind, n int) []ir.Value {
	xs := t.numbers(in, i, kind)
	if len(xs) < n {
		in.failf("invalid module: %%%d has %d components where %d are needed", in.word(i), len(xs), n)
	}
	return each(xs[:n], func(x ir.Value) ir.Value {
		if kind == Float {
			return t.resizeFloat(ir.F32, x)
		}
		return t.b.Resize(ir.I32, x, true)
	})
}

// Coordinates returns how many numbers give a place to sample at.
func (d Dimension) Coordinates() int {
	if d.Arrayed() {
		return d.Axes() + 1
	}
	return d.Axes()
}

// pack makes a vector of several scalars.
func (t *translator) pack(xs []ir.Value) ir.Value {
	if len(xs) == 1 {
		return xs[0]
	}
	return t.b.Op(ir.OpBuild, ir.Vector(t.f.Type(xs[0]), len(xs), false), xs...)
}

// sampleFlags says that nothing else writes the image.
const sampleFlags = 512

func (t *translator) sample(in *instruction, op opcode) []ir.Value {
	const explicitLod, compares, projective = 1, 2, 4 // the bits of the opcode's distance from the first
	im, form, next := t.imageOperand(in, 2, SampledImage), op-opImageSampleImplicitLod, 4
	axes, count := im.Dimension.Axes(), im.Dimension.Coordinates()
	var values [SampleOperands][]ir.Value
	values[SampleCoordinate] = t.components(in, 3, Float, count)
	position := values[SampleCoordinate][:axes]
	if form&projective != 0 {
		values[SampleProjective] = t.components(in, 3, Float, count+1)[count:]
		position = each(position, func(x ir.Value) ir.Value { return t.div(x, values[SampleProjective][0]) })
	}
	if form&compares != 0 {
		values[SampleReference], next = t.components(in, 4, Float, 1), 5
	}
	optional := findImageOperands(in, next)
	take := func(to, at int, kind Kind, n int) {
		if at != 0 {
			values[to] = t.components(in, at, kind, n)
		}
	}
	take(SampleOffset, optional[imageOffset], Int, axes)
	if !t.BaseLevel {
		take(SampleLod, optional[imageLod], Float, 1)
		take(SampleLodBias, optional[imageBias], Float, 1)
		take(SampleLodClamp, optional[imageMinLod], Float, 1)
		if at := optional[imageGrad]; at != 0 {
			take(SampleDerivativeX, at, Float, axes)
			take(SampleDerivativeY, at+1, Float, axes)
		} else if form&explicitLod == 0 {
			values[SampleDerivativeX] = t.derivatives(in, DerivativeXFunc, position)
			values[SampleDerivativeY] = t.derivatives(in, DerivativeYFunc, position)
		}
	}
	return t.callSample(im, values, t.texelType(in))
}

func (t *translator) callSample(im image, values [SampleOperands][]ir.Value, texel *Type) []ir.Value {
	const maskArgument = 4
	args := []ir.Value{t.int32(int(im.Dimension)), t.int32(sampleFlags), im.handle, im.sampler, ir.None}
	mask := 0
	for bit, xs := range values {
		if xs != nil {
			args, mask = append(args, t.pack(xs)), mask|1<<bit
		}
	}
	args[maskArgument] = t.int32(mask)
	result, suffix := t.leafType(texel.Scalar()), "f32"
	if result.IsInt() {
		suffix = "i32"
	}
	if texel.leaves > 1 {
		result, suffix = ir.Vector(result, texel.leaves, false), fmt.Sprintf("v%d%s", texel.leaves, suffix)
	}
	sig := ir.Signature{Result: ir.Param{Type: result}, Variadic: true}
	callee := t.out.Lookup(SampleFunc + "." + suffix)
	if callee == nil {
		callee = t.out.Add(&ir.Global{Name: SampleFunc + "." + suffix, Sig: sig})
	}
	for _, arg := range args {
		sig.Params = append(sig.Params, ir.Param{Type: t.f.Type(arg)})
	}
	return Lanes(&t.b, t.b.Call(sig, t.f.Address(t.ptr, callee.Sym, 0), args...))
}

// Lanes returns the lanes of a fixed vector, or a scalar alone.
func Lanes(b *ir.Builder, v ir.Value) []ir.Value {
	typ := b.F.Type(v)
	if !typ.IsVector() {
		return []ir.Value{v}
	}
	lanes := make([]ir.Value, typ.Lanes())
	for i := range lanes {
		lanes[i] = b.Op(ir.OpExtractLane, typ.Elem(), v, b.F.Const(ir.I32, int64(i)))
	}
	return lanes
}

func (t *translator) int32(n int) ir.Value { return t.f.Const(ir.I32, int64(n)) }

// address turns a handle into the pointer that the library takes.
func (t *translator) address(handle ir.Value) ir.Value {
	return t.b.Op(ir.OpAddrSpaceCast, t.ptr, handle)
}

// Padded returns xs with zeros of a type added, up to n of them.
func Padded(f *ir.Func, xs []ir.Value, typ ir.Type, n int) []ir.Value {
	return append(slices.Clip(xs), slices.Repeat([]ir.Value{f.Const(typ, 0)}, n-len(xs))...)
}

// Position returns a coordinate as the library takes it: three axes, and then the layer.
func (d Dimension) Position(f *ir.Func, coordinate []ir.Value) []ir.Value {
	return append(Padded(f, coordinate[:d.Axes()], ir.F32, 3), Padded(f, coordinate[d.Axes():], ir.F32, 1)...)
}

func (t *translator) gather(in *instruction, compares bool) []ir.Value {
	im, optional := t.imageOperand(in, 2, SampledImage), findImageOperands(in, 5)
	component, reference := t.int32(0), t.f.Const(ir.F32, 0)
	if compares {
		reference = t.components(in, 4, Float, 1)[0]
	} else {
		component = t.word(in, 4)
	}
	position := im.Dimension.Position(t.f, t.components(in, 3, Float, im.Dimension.Coordinates()))
	gather := func(offset []ir.Value) []ir.Value {
		return t.library("gatherTexels", ir.F32, 4, slices.Concat(
			[]ir.Value{t.int32(int(im.Dimension)), t.address(im.handle), t.address(im.sampler)},
			position, Padded(t.f, offset, ir.I32, 3), []ir.Value{t.f.Bool(compares), reference, component})...)
	}
	if at := optional[imageOffset]; at != 0 {
		return gather(t.components(in, at, Int, 2))
	}
	if optional[imageOffsets] == 0 {
		return gather(nil)
	}
	// With an offset each, a texel is the one at the origin of its own footprint.
	offsets := t.operand(in, optional[imageOffsets]).leaves
	if len(offsets) != 8 || slices.ContainsFunc(offsets, func(x ir.Value) bool { return t.f.Type(x) != ir.I32 }) {
		in.failf("invalid module: a gather takes four offsets of two integers")
	}
	var texels []ir.Value
	for offset := range slices.Chunk(offsets, 2) {
		texels = append(texels, gather(offset)[3])
	}
	return texels
}

// texelArguments returns the shape, image, x, y, z, level and sample that name one texel to the library.
func (t *translator) texelArguments(in *instruction, im image, coordinate int, optional imageOperands) []ir.Value {
	axes, count := im.Dimension.Axes(), im.Dimension.Coordinates()
	if im.Dimension.IsCube() {
		count = 3 // the last counts faces, across all cubes
	}
	xs := t.components(in, coordinate, Int, count)
	var offset []ir.Value
	if at := optional[imageOffset]; at != 0 {
		offset = t.components(in, at, Int, axes)
	} else if im.subpass {
		t.needFragment(in)
		for axis := range 2 {
			centre := t.b.Op(ir.OpBitcast, ir.F32, t.field(InvocationPosition+4*axis))
			offset = append(offset, t.b.Op(ir.OpFPToSI, ir.I32, centre))
		}
	}
	for i := range min(len(offset), len(xs)) {
		xs[i] = t.b.Binary(ir.OpAdd, xs[i], offset[i])
	}
	if im.Dimension == Dim1DArray {
		xs = slices.Insert(xs, 1, t.int32(0))
	}
	args := append([]ir.Value{t.int32(int(im.Dimension)), t.address(im.handle)}, Padded(t.f, xs, ir.I32, 3)...)
	for _, at := range [...]int{optional[imageLod], optional[imageSample]} {
		if args = append(args, t.int32(0)); at != 0 {
			args[len(args)-1] = t.word(in, at)
		}
	}
	return args
}

func (t *translator) writeTexel(in *instruction) {
	im, texel := t.imageOperand(in, 0, Image), t.operand(in, 2)
	if texel.typ.Scalar().Bits != 32 || texel.typ.leaves > 4 {
		in.failf("texels that are not 32-bit numbers are not supported")
	}
	xs := each(texel.leaves, func(x ir.Value) ir.Value { return t.b.Convert(ir.OpBitcast, ir.F32, x) })
	args := append(t.texelArguments(in, im, 1, findImageOperands(in, 3)), t.inFormat(in, im, Padded(t.f, xs, ir.F32, 4))...)
	t.unlessHelper(func() ir.Value {
		t.library("storeTexel", ir.Void, 0, args...)
		return ir.None
	})
}

func (t *translator) texelPointer(in *instruction) []ir.Value {
	p := t.pointer(in, 2)
	if p.typ.Elem.Kind != Image {
		in.failf("invalid module: %%%d is not a pointer to an image", in.word(2))
	}
	im := image{Type: p.typ.Elem, handle: t.loadFrom(in, p)[0]}
	args := t.texelArguments(in, im, 3, imageOperands{imageSample: 4})
	return []ir.Value{t.index(t.address(im.handle), t.library("texelWord", ir.I32, 1, args...)[0], 4)}
}

func (t *translator) query(in *instruction) []ir.Value {
	if in.op == opImageQueryLod {
		im := t.imageOperand(in, 2, SampledImage)
		position := t.components(in, 3, Float, im.Dimension.Axes())
		dx, dy := t.derivatives(in, DerivativeXFunc, position), t.derivatives(in, DerivativeYFunc, position)
		return t.library("queryLod", ir.F32, 2, slices.Concat(
			[]ir.Value{t.int32(int(im.Dimension)), t.address(im.handle), t.address(im.sampler)},
			Padded(t.f, position, ir.F32, 3), Padded(t.f, dx, ir.F32, 3), Padded(t.f, dy, ir.F32, 3))...)
	}
	im, level := t.imageOperand(in, 2, Image), t.int32(0)
	var results []ir.Value
	switch in.op {
	case opImageQueryLevels:
		results = t.library("queryLevels", ir.I32, 1, t.address(im.handle))
	case opImageQuerySamples:
		results = t.library("querySamples", ir.I32, 1, t.address(im.handle))
	case opImageQuerySize, opImageQuerySizeLod:
		if in.op == opImageQuerySizeLod {
			level = t.word(in, 3)
		}
		results = t.library("querySize", ir.I32, 3, t.int32(int(im.Dimension)), t.address(im.handle), level)
		results = results[:min(t.typeOf(in, 0).leaves, 3)]
	default:
		unexpected(in)
	}
	return each(results, func(x ir.Value) ir.Value { return t.b.Resize(t.componentType(in, Int), x, false) })
}
