package shader

import (
	"slices"
	"strings"

	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// A textureUnit is an instruction that binds the sampling intrinsic, and so samples 2D images of floats.
// Of the registers that it reads, in the order of its header, the x registers are the image and the sampler, and
// the f registers are u, v and perhaps a level of detail. It writes red, green, blue and alpha to f registers.
type textureUnit struct {
	intrinsic string
	reads     []isa.PortKind
	takesLod  bool
}

// findTextureUnits returns them with the simplest first.
func findTextureUnits(set *isa.Set) ([]textureUnit, error) {
	var units []textureUnit
	for _, in := range set.Instrs {
		i := slices.IndexFunc(in.Binds, func(name string) bool { return strings.HasPrefix(name, sampleIntrinsic) })
		if i < 0 || in.Avoided {
			continue
		}
		unit, ok := describeUnit(in, in.Binds[i])
		if !ok {
			return nil, in.Errorf("%s does not have the operands that %s needs", in.Mnemonic, in.Binds[i]).
				Notef("it must read an image and a sampler from x registers, and u, v and perhaps a level of detail as f32").
				Notef("it must write four f registers as f32, and have no other operands")
		}
		units = append(units, unit)
	}
	slices.SortStableFunc(units, func(a, b textureUnit) int { return len(a.reads) - len(b.reads) })
	return units, nil
}

func describeUnit(in *isa.Instr, intrinsic string) (unit textureUnit, ok bool) {
	if in.IsVector() {
		return unit, false
	}
	var pointers, floats, results int
	for operand := range in.Operands {
		for _, port := range in.Behaviour().Ports {
			switch {
			case port.Operand != operand:
			case port.Kind == isa.XPort && !port.Written:
				unit.reads, pointers = append(unit.reads, port.Kind), pointers+1
			case port.Kind == isa.FPort && port.Type == ir.F32:
				if port.Read {
					unit.reads, floats = append(unit.reads, port.Kind), floats+1
				}
				if port.Written {
					results++
				}
			default:
				return unit, false
			}
		}
	}
	unit.intrinsic, unit.takesLod = intrinsic, floats == 3
	return unit, pointers == 2 && (floats == 2 || floats == 3) && results == 4
}

// inHardware calls the intrinsic with just the operands of an instruction, which `binds` then puts in its place.
// It returns nil if no instruction can take the sample.
func (s *sample) inHardware(units []textureUnit, lod ir.Value) []ir.Value {
	i := slices.IndexFunc(units, func(unit textureUnit) bool { return unit.takesLod || s.F.IsConst(lod, 0) })
	if i < 0 || s.dimension != spirv.Dim2D || s.F.Type(s.call).Elem() != ir.F32 ||
		s.values[spirv.SampleOffset] != nil || s.values[spirv.SampleReference] != nil {
		return nil
	}
	pointers, floats := []ir.Value{s.image, s.sampler}, append(slices.Clip(s.values[spirv.SampleCoordinate]), lod)
	var args []ir.Value
	for _, kind := range units[i].reads {
		if kind == isa.XPort {
			args, pointers = append(args, pointers[0]), pointers[1:]
		} else {
			args, floats = append(args, floats[0]), floats[1:]
		}
	}
	return spirv.Call(&s.Builder, units[i].intrinsic, slices.Repeat([]ir.Type{ir.F32}, 4), args...)
}
