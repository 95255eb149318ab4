package riscv

import (
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// abi is one of the psABI's calling conventions. Structures and wide integers are already flat
// when they get here: the front end and package legal see to that.
type abi struct {
	word      int64 // bytes in an integer register
	floatBits int   // the widest float that is passed in a float register
	embedded  bool  // ilp32e or lp64e
}

func parseABI(name string, set *isa.Set) (abi, error) {
	a, prefix := abi{word: int64(set.XLEN / 8)}, "lp64"
	if set.XLEN == 32 {
		prefix = "ilp32"
	}
	suffix, ok := strings.CutPrefix(name, prefix)
	switch {
	case name == "":
		a.floatBits, a.embedded = set.FLEN(), set.NumX() < 32
	case ok && suffix == "f":
		a.floatBits = 32
	case ok && suffix == "d":
		a.floatBits = 64
	case ok && suffix == "e":
		a.embedded = true
	case !ok || suffix != "":
		return a, diag.Errorf(diag.Pos{}, "RV%d has no ABI named %q", set.XLEN, name).
			Notef("its ABIs are %[1]s, %[1]se, %[1]sf and %[1]sd", prefix)
	}
	switch {
	case a.floatBits > set.FLEN():
		return a, diag.Errorf(diag.Pos{}, "the ABI %s needs float registers that %s lacks", name, set.Arch())
	case set.NumX() < 32 && !a.embedded:
		return a, diag.Errorf(diag.Pos{}, "%s has 16 registers, so its ABI is %se, not %s", set.Arch(), prefix, name)
	}
	return a, nil
}

func (a abi) stackAlign() int64 {
	if a.embedded {
		return a.word
	}
	return 16
}

func (a abi) argumentRegisters() int {
	if a.embedded {
		return 6
	}
	return 8
}

// calleeSaved includes ra, which a function must keep for itself.
func (a abi) calleeSaved() mir.RegSet {
	saved := uint64(savedRegisters | 1<<ra)
	if a.embedded {
		saved &= 0xffff
	}
	if a.floatBits != 0 {
		saved |= savedRegisters << f0
	}
	return mir.RegSet{saved}
}

// place is a register, or else a distance from the stack pointer at the call.
type place struct {
	reg    mir.Reg
	offset int64
}

// location is where one argument or result goes. A double may take two integer places on RV32.
type location struct {
	place
	high  place
	split bool
}

// assigner hands out the locations of one signature's parameters, or of its results, in order.
type assigner struct {
	abi
	integers, floats int   // registers used
	stack            int64 // bytes used
	vectors          vectorAssigner
}

const floatArgumentRegisters = 8

func (a *assigner) next(p ir.Param, named bool) location {
	size, isFloat := ir.StoreSize(p.Type), p.Type.IsFloat()
	switch {
	case p.Attr&ir.AttrNest != 0:
		return location{place: place{reg: t2}}
	case isFloat && named && p.Type.Bits() <= a.floatBits && a.floats < floatArgumentRegisters:
		a.floats++
		return location{place: place{reg: fa0 + mir.Reg(a.floats-1)}}
	case isFloat && size > a.word:
		a.alignPair(size, named)
		return location{place: a.integer(), high: a.integer(), split: true}
	case p.Attr&ir.AttrPairLow != 0:
		a.alignPair(1<<p.Align, named)
	}
	return location{place: a.integer()}
}

// alignPair skips what must lie between the last argument and a value of two words.
func (a *assigner) alignPair(align int64, named bool) {
	if align < 2*a.word || a.embedded {
		return
	}
	if !named {
		a.integers += a.integers % 2
	}
	if a.integers >= a.argumentRegisters() {
		a.stack = ir.AlignUp(a.stack, 2*a.word)
	}
}

func (a *assigner) integer() place {
	if a.integers < a.argumentRegisters() {
		a.integers++
		return place{reg: a0 + mir.Reg(a.integers-1)}
	}
	a.stack += a.word
	return place{reg: mir.NoReg, offset: a.stack - a.word}
}
