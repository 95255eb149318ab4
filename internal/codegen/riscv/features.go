package riscv

import (
	"strconv"
	"strings"

	"rivet/internal/codegen/mir"
)

// Features are the choices that LLVM lists among a function's "target-features" and that are no extensions.
type Features struct {
	Misaligned  bool       // -mno-strict-align: scalar loads and stores need no alignment
	SaveRestore bool       // -msave-restore: routines of the library save and restore registers
	Fixed       mir.RegSet // -ffixed-xN: registers that compiled code leaves alone
}

// ParseFeatures reads a list such as "+m,-c,+unaligned-scalar-mem,+reserve-x9". It also returns
// the other names that are switched on, which are extensions for the most part.
func ParseFeatures(list string) (features Features, others []string) {
	for feature := range strings.SplitSeq(list, ",") {
		name, on := strings.CutPrefix(feature, "+")
		if !on {
			continue
		}
		digits, reserves := strings.CutPrefix(name, "reserve-x")
		switch {
		case reserves:
			if n, err := strconv.Atoi(digits); err == nil && n > 0 && n < int(f0) {
				features.Fixed.Add(mir.Reg(n))
			}
		case name == "unaligned-scalar-mem":
			features.Misaligned = true
		case name == "save-restore":
			features.SaveRestore = true
		case name == "32bit", name == "64bit", name == "relax": // to learn that these are no extensions would take reading all the names
		default:
			others = append(others, strings.TrimPrefix(name, "experimental-"))
		}
	}
	return features, others
}
