package shader

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// sampleIntrinsic starts the names of the intrinsics that lowerSampler calls.
const sampleIntrinsic = "llvm.riscv.image.sample"

// SamplerPass returns the pass lower-sampler.
func SamplerPass() opt.Pass {
	return opt.Pass{Name: "lower-sampler", Summary: "turn calls to lgc.create.image.sample* into " + sampleIntrinsic + "*", Run: lowerSampler}
}

// lowerSampler turns the texture samples of a shader front end into the machine's intrinsics.
func lowerSampler(m *ir.Module) error {
	rule, err := opt.ParseCallRule("lgc.create.image.sample*=" + sampleIntrinsic + "*")
	if err == nil {
		_, err = rule.Apply(m)
	}
	return err
}

// LowerSampling runs the pass lower-sampler, and then turns each sample into an instruction that binds its
// intrinsic, or into a call to the software sampler. On a module without samples it only looks at the symbols.
func LowerSampling(m *ir.Module, set *isa.Set) error {
	if err := lowerSampler(m); err != nil {
		return err
	}
	var intrinsics []*ir.Global
	for g := range m.Globals() {
		// One that returns a structure has been given the operands of an instruction already.
		if strings.HasPrefix(g.Name, sampleIntrinsic) && !g.Defined && !g.Sig.Result.Type.IsAggregate() {
			intrinsics = append(intrinsics, g)
		}
	}
	if len(intrinsics) == 0 {
		return nil
	}
	if err := m.LoadAll(); err != nil {
		return err
	}
	units, err := findTextureUnits(set)
	if err != nil {
		return err
	}
	for _, g := range intrinsics {
		m.Remove(g) // an instruction's intrinsic is declared afresh, with the instruction's operands
	}
	changed := map[*ir.Global]bool{}
	for g := range m.Globals() {
		for call := range opt.Calls(g.Body) {
			if !slices.Contains(intrinsics, g.Body.Callee(call)) {
				continue
			}
			s, err := readSample(g.Body, call)
			if err != nil {
				return err
			}
			s.lower(units)
			changed[g] = true
		}
	}
	if err := spirv.LinkLibrary(m, targetOf(set)); err != nil {
		return err
	}
	opt.Inline(m, func(g *ir.Global) bool { return changed[g] || strings.HasPrefix(g.Name, spirv.LibraryPrefix) }, new(opt.Tidier).Run)
	opt.RemoveUnused(m)
	return nil
}

// A sample is one call to the intrinsic, with its vectors taken apart.
type sample struct {
	ir.Builder
	call           ir.Value
	dimension      spirv.Dimension
	image, sampler ir.Value
	values         [spirv.SampleOperands][]ir.Value // nil where the mask has no bit
}

func readSample(f *ir.Func, call ir.Value) (*sample, error) {
	const fixed = 5 // dimension, flags, image, sampler and mask
	s, args := &sample{Builder: f.Before(call), call: call}, slices.Clone(f.Args(call)[1:])
	if len(args) < fixed || f.Op(args[0]) != ir.OpConst || f.Op(args[4]) != ir.OpConst || !f.Type(args[2]).IsPtr() || !f.Type(args[3]).IsPtr() {
		return nil, f.Errorf(call, "a sample takes a constant dimension, flags, an image, a sampler and a constant mask")
	}
	dimension, mask := uint64(f.Inst(args[0]).Aux), uint64(f.Inst(args[4]).Aux)
	s.dimension = spirv.Dimension(dimension)
	if dimension > uint64(spirv.DimCubeArray) || s.dimension == spirv.Dim2DMultisample || s.dimension == spirv.Dim2DArrayMultisample {
		return nil, f.Errorf(call, "an image of dimension %d cannot be sampled", int64(dimension))
	}
	gradients := mask >> spirv.SampleDerivativeX & 3
	if mask&1 == 0 || mask>>spirv.SampleOperands != 0 || gradients == 1 || gradients == 2 || bits.OnesCount64(mask) != len(args)-fixed {
		return nil, f.Errorf(call, "the mask %d does not describe the %d values after it", int64(mask), len(args)-fixed)
	}
	if t := f.Type(call); t.Elem() != ir.F32 && t.Elem() != ir.I32 || t.Lanes() > 4 || t.IsScalable() {
		return nil, f.Errorf(call, "a sample gives one to four floats or i32s, not %s", t)
	}
	pointer := f.Module.Layout.Ptr(0)
	s.image, s.sampler = s.Convert(ir.OpAddrSpaceCast, pointer, args[2]), s.Convert(ir.OpAddrSpaceCast, pointer, args[3])
	for _, arg := range args[fixed:] {
		bit := bits.TrailingZeros64(mask)
		mask &= mask - 1
		if want := s.operandType(bit); f.Type(arg) != want {
			return nil, f.Errorf(call, "the value for bit %d of the mask must be %s, not %s", bit, want, f.Type(arg))
		}
		s.values[bit] = spirv.Lanes(&s.Builder, arg)
	}
	return s, nil
}

func (s *sample) operandType(bit int) ir.Type {
	element, count := ir.F32, 1
	switch bit {
	case spirv.SampleCoordinate:
		count = s.dimension.Coordinates()
	case spirv.SampleDerivativeX, spirv.SampleDerivativeY:
		count = s.dimension.Axes()
	case spirv.SampleOffset:
		element, count = ir.I32, s.dimension.Axes()
	case spirv.SampleComponent:
		element = ir.I32
	}
	if count == 1 {
		return element
	}
	return ir.Vector(element, count, false)
}

func (s *sample) shape() ir.Value { return s.F.Const(ir.I32, int64(s.dimension)) }

func (s *sample) floats(bit, n int) []ir.Value { return spirv.Padded(s.F, s.values[bit], ir.F32, n) }

func (s *sample) lower(units []textureUnit) {
	if divisor := s.values[spirv.SampleProjective]; divisor != nil {
		for _, xs := range [...][]ir.Value{s.values[spirv.SampleCoordinate][:s.dimension.Axes()], s.values[spirv.SampleReference]} {
			for i, x := range xs {
				xs[i] = s.Binary(ir.OpFDiv, x, divisor[0])
			}
		}
	}
	position := s.dimension.Position(s.F, s.values[spirv.SampleCoordinate])
	lod := s.levelOfDetail(position[:3])
	texel := s.inHardware(units, lod)
	if texel == nil {
		texel = s.inSoftware(position, lod)
	}
	typ := s.F.Type(s.call)
	texel = texel[:max(typ.Lanes(), 1)]
	for i, x := range texel {
		texel[i] = s.Convert(ir.OpBitcast, typ.Elem(), x)
	}
	if typ.IsVector() {
		texel[0] = s.Op(ir.OpBuild, typ, texel...)
	}
	s.F.Replace(s.call, texel[0])
}

// levelOfDetail combines all that bears on it. With neither a level nor derivatives, it starts from zero.
func (s *sample) levelOfDetail(position []ir.Value) ir.Value {
	lod := s.floats(spirv.SampleLod, 1)[0]
	if s.values[spirv.SampleDerivativeX] != nil {
		lod = spirv.Call(&s.Builder, spirv.LibraryPrefix+"levelOfDetail", []ir.Type{ir.F32}, slices.Concat(
			[]ir.Value{s.shape(), s.image}, position, s.floats(spirv.SampleDerivativeX, 3), s.floats(spirv.SampleDerivativeY, 3))...)[0]
	}
	if bias := s.values[spirv.SampleLodBias]; bias != nil {
		lod = s.Binary(ir.OpFAdd, lod, bias[0])
	}
	if least := s.values[spirv.SampleLodClamp]; least != nil {
		lod = s.Select(s.Cmp(ir.FOGT, lod, least[0]), lod, least[0])
	}
	return lod
}

// inSoftware calls a copy of the sampler that is specialised for the dimension and for the arguments that are
// zero, as all that the call leaves out are. Samples of one form share that copy.
func (s *sample) inSoftware(position []ir.Value, lod ir.Value) []ir.Value {
	f, m := s.F, s.F.Module
	args := slices.Concat([]ir.Value{s.image, s.sampler}, position, spirv.Padded(f, s.values[spirv.SampleOffset], ir.I32, 3),
		[]ir.Value{f.Bool(s.values[spirv.SampleReference] != nil)}, s.floats(spirv.SampleReference, 1), []ir.Value{lod})
	var passed []ir.Value
	form := 0
	for i, arg := range args {
		if !f.IsConst(arg, 0) {
			passed, form = append(passed, arg), form|1<<i
		}
	}
	name, texel := fmt.Sprintf("%ssample.%d.%x", spirv.LibraryPrefix, s.dimension, form), slices.Repeat([]ir.Type{ir.F32}, 4)
	if m.Lookup(name) == nil {
		g := m.Add(&ir.Global{Name: name, Linkage: ir.Internal, Defined: true, DSOLocal: true, Attrs: ir.FuncNoUnwind})
		g.Body = ir.NewFunc(m, g.Sym)
		b := g.Body.AtEnd(ir.Entry)
		inner := []ir.Value{b.F.Const(ir.I32, int64(s.dimension))}
		for i, arg := range args {
			if form&(1<<i) == 0 {
				inner = append(inner, b.F.Const(f.Type(arg), 0))
			} else {
				inner = append(inner, b.F.AddParam(ir.Param{Type: f.Type(arg)}))
			}
		}
		b.F.Sig.Result.Type = m.Layout.Struct(false, texel...)
		b.Ret(b.Op(ir.OpBuild, b.F.Sig.Result.Type, spirv.Call(&b, spirv.LibraryPrefix+"sampleImage", texel, inner...)...))
		g.Sig = b.F.Sig
	}
	return spirv.Call(&s.Builder, name, texel, passed...)
}
