package riscv

import (
	"fmt"
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// The registers that the psABI gives a role, and where each file starts.
const (
	zero mir.Reg = 0
	ra   mir.Reg = 1
	sp   mir.Reg = 2
	gp   mir.Reg = 3
	tp   mir.Reg = 4
	t0   mir.Reg = 5
	t1   mir.Reg = 6
	t2   mir.Reg = 7
	fp   mir.Reg = 8
	s1   mir.Reg = 9
	a0   mir.Reg = 10
	a1   mir.Reg = 11
	s2   mir.Reg = 18
	s11  mir.Reg = 27
	t3   mir.Reg = 28
	t4   mir.Reg = 29
	t5   mir.Reg = 30
	t6   mir.Reg = 31

	f0  mir.Reg = 32
	fa0 mir.Reg = f0 + 10
	v0  mir.Reg = 64
)

// The classes that every machine has. Others follow them.
const (
	classX    mir.Class = iota + 1
	classJump           // not ra or t0, since a jump through those is taken for a return
	classShortX
	classF16
	classF32
	classF64
)

// Allocation tries the registers that compressed instructions can name first, and those that
// must be saved last.
var (
	xOrder = [...]mir.Reg{10, 11, 12, 13, 14, 15, 16, 17, 5, 6, 7, 28, 29, 30, 31, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 1}
	fOrder = [...]mir.Reg{47, 46, 45, 44, 43, 42, 32, 33, 34, 35, 36, 37, 38, 39, 48, 49, 60, 61, 62, 63, 40, 41, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59}
)

// shortRegisters are those of three bits, x8 to x15 or f8 to f15.
const shortRegisters = 0xff00

// savedRegisters are s0 to s11, or fs0 to fs11.
const savedRegisters = 0x0ffc0300

// restriction is a class narrowed to the registers that an operand may be.
type restriction struct {
	class   mir.Class
	allowed uint32
}

func (t *Target) describeRegisters() {
	xs := slices.DeleteFunc(slices.Clone(xOrder[:]), func(r mir.Reg) bool { return int(r) >= t.set.NumX() })
	word, widest := int32(t.xlen/8), floatClass(max(t.set.FLEN(), 32))
	floats := func(bytes int32) mir.ClassInfo {
		return mir.ClassInfo{Name: fmt.Sprint("f", 8*bytes), Order: fOrder[:], Unit: widest, SpillSize: bytes, SpillAlign: bytes}
	}
	t.machine = &mir.Machine{
		Classes: []mir.ClassInfo{classX: {Name: "x", Order: xs, Unit: classX, SpillSize: word, SpillAlign: word},
			classF16: floats(2), classF32: floats(4), classF64: floats(8)},
		CalleeSaved: t.abi.calleeSaved(),
		RegName:     t.nameOf,
		OpName:      t.opName,
	}
	t.machine.Classes[classJump] = t.narrowed(classX, ^uint32(1<<ra|1<<t0))
	t.machine.Classes[classShortX] = t.narrowed(classX, shortRegisters)
	t.restricted = map[restriction]mir.Class{{classX, shortRegisters}: classShortX}
	t.restrictFloats(shortRegisters)
	for _, in := range t.set.Instrs {
		if !in.Ext.Custom() {
			continue
		}
		for i, o := range in.Operands {
			switch o.Kind {
			case isa.XReg:
				t.restrict(classX, in.Registers(i))
			case isa.FReg:
				t.restrictFloats(in.Registers(i))
			}
		}
	}
	t.clobbered = mir.Span(zero, 3*32).Without(t.machine.CalleeSaved).Without(mir.SetOf(zero, sp, gp, tp)).
		Without(mir.Span(mir.Reg(t.set.NumX()), 32-t.set.NumX()))
	t.clobbered.Add(ra)
	if t.set.FLEN() == 0 {
		t.clobbered = t.clobbered.Without(mir.Span(f0, 32))
	}
	if t.abi.floatBits != 0 && t.abi.floatBits < t.set.FLEN() {
		// Callees keep only a part of these, so they can hold nothing across a call, yet must be saved.
		t.reserved = mir.RegSet{savedRegisters << f0}
	}
	t.reserved, t.clobbered = t.reserved.Union(t.options.Fixed), t.clobbered.Without(t.options.Fixed)
	t.describeVectors()
	t.describeOwnFiles()
}

func (t *Target) narrowed(class mir.Class, allowed uint32) mir.ClassInfo {
	info := t.machine.Classes[class]
	info.Order = slices.DeleteFunc(slices.Clone(info.Order), func(r mir.Reg) bool { return allowed>>t.numberOf(r)&1 == 0 })
	info.Name = fmt.Sprintf("%s[%#x]", info.Name, allowed)
	return info
}

// restrict adds the class for an operand, unless it may be any register that is allocated.
func (t *Target) restrict(class mir.Class, allowed uint32) {
	key, info := restriction{class, allowed}, t.narrowed(class, allowed)
	if _, known := t.restricted[key]; !known && len(info.Order) < len(t.machine.Classes[class].Order) {
		t.restricted[key] = mir.Class(len(t.machine.Classes))
		t.machine.Classes = append(t.machine.Classes, info)
	}
}

func (t *Target) restrictFloats(allowed uint32) {
	for class := classF16; class <= classF64; class++ {
		t.restrict(class, allowed)
	}
}

func floatClass(bits int) mir.Class { return classF16 + mir.Class(bits/32) }

// classOf returns the class of the registers that hold a legal type.
func (t *Target) classOf(typ ir.Type) mir.Class {
	switch {
	case typ.IsOwn():
		return t.ownFiles[typ.OwnFile()-int(isa.OwnReg)].class
	case isVectorValue(typ):
		return t.vectorClass(typ)
	case typ.IsFloat():
		return floatClass(typ.Bits())
	}
	return classX
}

func isVectorValue(typ ir.Type) bool {
	return typ.IsVector() || typ.IsAggregate() && typ.Aggregate().Shape == ir.ShapeVectorTuple
}

// hasRegisters reports whether values of a float or vector type can be held.
func (t *Target) hasRegisters(typ ir.Type) bool {
	switch typ {
	case ir.F16:
		return t.set.Has("zfh")
	case ir.F32, ir.F64:
		return typ.Bits() <= t.set.FLEN()
	}
	return isVectorValue(typ) && t.holdsVector(typ)
}

func registerName(r mir.Reg) string { return isa.RegisterName(isa.OperandKind(r/32), int64(r%32)) }

func (t *Target) opName(op mir.Op) string {
	if in := t.instr(op); in != nil {
		return in.Mnemonic
	}
	return emit.PseudoName(op)
}

func opcode(in *isa.Instr) mir.Op { return emit.FirstDescribed + mir.Op(in.ID) }

// instr returns the described instruction of an opcode, or nil.
func (t *Target) instr(op mir.Op) *isa.Instr {
	if op < emit.FirstDescribed {
		return nil
	}
	return t.set.Instrs[op-emit.FirstDescribed]
}
