package riscv

import (
	"strconv"
	"strings"

	"rivet/internal/codegen/mir"
)

// Features are the choices that LLVM lists among a function's "target-features" and that are no extensions.
type Features struct {
	Misaligned bool       // -mno-strict-align: scalar loads and stores need no alignment
	Fixed      mir.RegSet // -ffixed-xN: registers that compiled code leaves alone
}

// ParseFeatures reads a list such as "+m,+unaligned-scalar-mem,+reserve-x9". The last mention of a feature counts.
func ParseFeatures(list string) Features {
	var features Features
	for feature := range strings.SplitSeq(list, ",") {
		name, on := strings.TrimLeft(feature, "+-"), strings.HasPrefix(feature, "+")
		if name == "unaligned-scalar-mem" {
			features.Misaligned = on
		}
		if digits, ok := strings.CutPrefix(name, "reserve-x"); ok && on {
			if n, err := strconv.Atoi(digits); err == nil && n > 0 && n < int(f0) {
				features.Fixed.Add(mir.Reg(n))
			}
		}
	}
	return features
}
