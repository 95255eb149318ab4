package model

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"rivet/internal/isa/bundled"

	"rivet/internal/isa/syntax"
)

// MaxRegisters bounds the registers of one file.
const MaxRegisters = 32

// RegisterFile is a `registers` declaration: x, f, v, or a file of an extension's own. The compiler
// allocates all of them alike. A call may overwrite every register of an extension's own.
type RegisterFile struct {
	Index int // in Set.Files; for x, f and v it is their Kind
	Kind  OperandKind
	Name  string
	Doc   string
	// First is where it starts when all registers are numbered in a row: x from 0, f from 32, v from 64 and the others from 96.
	First int
	Count int // 0 for a standard file that the target lacks
	// Bits and Signed give a register's type. For v, Bits is the least that the target allows.
	Bits   int
	Signed bool
	// Names are the names that tools print. Assembly also takes Name and a number, as in x5.
	Names []string
	Ext   *Extension // nil for a standard file
	// States holds the value of each register of an extension's own, for whatever runs a behaviour.
	States []*State
}

// Number returns the number of the register with a name, given in lower case.
func (f *RegisterFile) Number(name string) (int64, bool) {
	if digits, ok := strings.CutPrefix(name, f.Name); ok && digits != "" {
		n, rest := syntax.LeadingNumber(digits)
		if canonical := digits[0] != '0' || len(digits) == 1; rest == "" && canonical && n < len(f.Names) {
			return int64(n), true
		}
	}
	n := slices.Index(f.Names, name)
	return int64(n), n >= 0
}

// OwnFiles returns the register files that extensions have added to x, f and v.
func (s *Set) OwnFiles() []*RegisterFile { return s.Files[OwnReg:] }

// File returns the register file with a name, or nil.
func (s *Set) File(name string) *RegisterFile {
	for _, f := range s.Files {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// ParseRegister reads the name of a register of any file, in lower case.
func (s *Set) ParseRegister(name string) (Register, bool) {
	if kind, n, ok := ParseRegister(name); ok {
		return Register{File: s.Files[kind], Number: int(n)}, true
	}
	for _, f := range s.OwnFiles() {
		if n, ok := f.Number(name); ok {
			return Register{File: f, Number: int(n)}, true
		}
	}
	return Register{}, false
}

func (r Register) String() string { return r.File.Names[r.Number] }

// StandardRegisters declares x, f and v, in that order.
const StandardRegisters = "base/registers.isa"

// StandardNames holds the standard files with their names alone, which are the same on every target.
var StandardNames = sync.OnceValue(func() *[OwnReg]RegisterFile {
	files := new([OwnReg]RegisterFile)
	for kind, d := range bundled.File(StandardRegisters).Decls {
		d := d.(*syntax.Registers)
		files[kind] = RegisterFile{Name: d.Text, Names: RegisterNames(d, MaxRegisters)}
	}
	return files
})

// RegisterNames returns the names of the first registers of a declared file.
func RegisterNames(d *syntax.Registers, count int) []string {
	names := make([]string, count)
	for n := range names {
		if n < len(d.Names) {
			names[n] = strings.ToLower(d.Names[n].Text)
		} else {
			names[n] = strings.ToLower(d.Text) + strconv.Itoa(n)
		}
	}
	return names
}

// RegisterName returns the ABI name of a register of x, f or v.
func RegisterName(file OperandKind, number int64) string { return StandardNames()[file].Names[number] }

// ParseRegister reads the ABI or numeric name of a register of x, f or v, in lower case.
func ParseRegister(name string) (file OperandKind, number int64, ok bool) {
	const longest, framePointer = len("zero"), 8
	switch {
	case len(name) < 2 || len(name) > longest:
		return 0, 0, false
	case name == "fp":
		return XReg, framePointer, true
	case name[0] == 'f':
		file = FReg
	case name[0] == 'v':
		file = VReg
	}
	if number, ok = StandardNames()[file].Number(name); !ok {
		return 0, 0, false
	}
	return file, number, true
}
