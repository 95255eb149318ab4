package validate

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/codegen/rvv"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// This file evaluates what package rvv leaves, on a machine with the shortest registers that the target allows.
// A value here holds its whole register group, and so may be wider than its type.

func (r *run) vector(in *ir.Inst) (datum, error) {
	vlen := r.set.MinVLEN()
	if r.exacting || in.Type.IsAggregate() {
		return datum{}, errOpaque
	}
	switch in.Sub {
	case rvv.Described:
		bits, err := r.vectorInstruction(in, vlen)
		return datum{Vec: bits}, err
	case rvv.Extract:
		start := int(r.args[1].Uint64()) * vlen
		return datum{Vec: fit(r.args[0].Vec, max(r.args[0].Width(), start+vlen)).LShr(start)}, nil
	case rvv.Insert:
		start, part := int(r.args[2].Uint64())*vlen, r.f.Type(r.f.Arg(r.at, 1))
		if part.IsScalable() {
			return datum{}, errOpaque
		}
		size := max(part.TotalBits(), vlen)
		return datum{Vec: fit(r.args[0].Vec, max(r.args[0].Width(), start+size)).Insert(start, fit(r.args[1].Vec, size))}, nil
	}
	return datum{}, errOpaque
}

// vectorUnit is the operands and settings of one vector instruction.
type vectorUnit struct {
	*isa.Vector
	set      *isa.Set
	config   rvv.Config
	vlen, vl int
	operands []bitvec.Vec // by their place in the header
	mask     bitvec.Vec
	result   bitvec.Vec
}

func (r *run) vectorInstruction(in *ir.Inst, vlen int) (bitvec.Vec, error) {
	parts := rvv.PartsOf(r.f, r.at)
	u := vectorUnit{Vector: r.set.Instrs[in.Aux].Vector(parts.VType.SEW()), set: r.set, config: parts.Config, vlen: vlen}
	if u.Vector == nil || u.Fields > 1 || parts.Shortens || parts.Rounds && !parts.UsesVXRM {
		return bitvec.Vec{}, errOpaque
	}
	sources, rest := r.args[:len(parts.Sources)], r.args[len(parts.Sources):]
	old, mask, length := rest[0].Vec, rest[1].Vec, rest[2].Vec
	u.mask, u.result, u.vl = mask, old, length.Amount(parts.VType.VLMax(vlen))
	for i := range u.Instr.Operands {
		switch _, written := u.Full.Access(i); {
		case i == u.Mask:
			u.operands = append(u.operands, bitvec.FromBool(parts.Mask == ir.None))
		case written:
			u.operands = append(u.operands, old)
		default:
			u.operands, sources = append(u.operands, sources[0].Vec), sources[1:]
		}
	}
	err := r.behave(u.Full, u.get, u.put)
	if !in.Type.IsVector() && err == nil {
		u.result = fit(u.result, in.Type.Bits())
	}
	return u.result, err
}

// element returns the size of the group that a port reaches, and where in it an element starts, or -1 past its end.
func (u *vectorUnit) element(p *isa.Port, indices []bitvec.Vec) (size, start int) {
	size = u.Span(p, u.config.VType, u.vlen) * u.vlen
	if !p.Indexed {
		return size, 0
	}
	if i := indices[0].Amount(size); i < size/p.Type.Bits() {
		return size, i * p.Type.Bits()
	}
	return size, -1
}

func (u *vectorUnit) get(port int, indices []bitvec.Vec) (bitvec.Vec, bool) {
	p := &u.Full.Ports[port]
	width := p.Type.Bits()
	switch {
	case p.Kind == isa.VPort:
		group := &u.mask
		if p.Operand >= 0 {
			group = &u.operands[p.Operand]
		}
		size, start := u.element(p, indices)
		if start < 0 {
			return bitvec.Zero(width), true
		}
		if group.Width() < size {
			*group = fit(*group, size)
		}
		return group.Extract(start, width), true
	case p.Kind == isa.VLMaxPort:
		return bitvec.New(width, uint64(u.config.VType.VLMax(u.vlen))), true
	case p.Kind == isa.CSRPort && p.Operand < 0:
		return u.csr(u.set.CSRAt(p.Number).Name, width)
	case p.Operand < 0, p.Kind == isa.OperandPort && u.Instr.Operands[p.Operand].Kind.IsRegister():
		return bitvec.Vec{}, false
	}
	return fit(u.operands[p.Operand], width), true
}

func (u *vectorUnit) csr(name string, width int) (bitvec.Vec, bool) {
	switch name {
	case "vl":
		return bitvec.New(width, uint64(u.vl)), true
	case "vlenb":
		return bitvec.New(width, uint64(u.vlen/8)), true
	case "vxrm":
		return bitvec.New(width, uint64(u.config.Rounding)), u.config.Rounds
	}
	return bitvec.Zero(width), name == "vstart" || name == "frm"
}

func (u *vectorUnit) put(port int, value bitvec.Vec, indices []bitvec.Vec) bool {
	switch p := &u.Full.Ports[port]; {
	case p.Kind == isa.CSRPort:
		return p.Sticky
	case p.Operand < 0:
		return false
	case p.Kind != isa.VPort:
		u.result = value
	default:
		if size, start := u.element(p, indices); start >= 0 {
			u.result = fit(u.result, max(size, u.result.Width())).Insert(start, value)
		}
	}
	return true
}
