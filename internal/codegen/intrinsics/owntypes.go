package intrinsics

import (
	"fmt"
	"strings"

	"rivet/internal/isa"
)

// ownType returns the name in C of the values in a register file of an extension's own.
func ownType(file *isa.RegisterFile) string { return "riscv_" + file.Name + "_t" }

// ownBits returns the width of that type, which is an ordinary integer.
func ownBits(file *isa.RegisterFile) int {
	if file.Bits <= 32 {
		return 32
	}
	return 64
}

// declareOwnTypes declares the type of every such file, since one extension may use another's.
func declareOwnTypes(out *strings.Builder, set *isa.Set) {
	for _, file := range set.OwnFiles() {
		sign := "U"
		if file.Signed {
			sign = ""
		}
		fmt.Fprintf(out, "\n#ifndef __%[1]s\n#define __%[1]s\ntypedef __%[2]sINT%[3]d_TYPE__ %[1]s;\n#endif\n", ownType(file), sign, ownBits(file))
	}
}
