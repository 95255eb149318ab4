package isa

import (
	"strconv"
	"strings"
)

var abiNames = [2][32]string{
	XReg: {
		"zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
		"a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
	},
	FReg: {
		"ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
		"fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
	},
}

// RegisterName returns the ABI name of a register.
func RegisterName(file OperandKind, number int64) string {
	if file == VReg {
		return "v" + strconv.FormatInt(number, 10)
	}
	return abiNames[file][number]
}

// ParseRegister reads a register's ABI or numeric name, in lower case.
func ParseRegister(name string) (file OperandKind, number int64, ok bool) {
	if len(name) < 2 || len(name) > 4 {
		return 0, 0, false
	}
	if kind := strings.IndexByte("xfv", name[0]); kind >= 0 {
		n, rest := leadingNumber(name[1:])
		if rest == "" && n < 32 && (name[1] != '0' || len(name) == 2) {
			return OperandKind(kind), int64(n), true
		}
	}
	if name == "fp" {
		return XReg, 8, true
	}
	if name[0] == 'f' {
		file = FReg
	}
	for n, abi := range &abiNames[file] {
		if abi == name {
			return file, int64(n), true
		}
	}
	return 0, 0, false
}

// leadingNumber splits off the decimal digits that open text. Huge numbers saturate.
func leadingNumber(text string) (n int, rest string) {
	for text != "" && text[0] >= '0' && text[0] <= '9' {
		n = min(n*10+int(text[0]-'0'), 1<<24)
		text = text[1:]
	}
	return n, text
}
