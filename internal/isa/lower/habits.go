package lower

import (
	"fmt"
	"regexp"
	"strings"

	"rivet/internal/isa/formula"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// foreignName says what to write in place of a name that other languages and manuals have, or returns "".
func foreignName(name string) string {
	if m := regexp.MustCompile(`^(u?)(?:i|int)(\d+)(?:_t)?$`).FindStringSubmatch(name); m != nil {
		return fmt.Sprintf("did you mean %q?", map[string]string{"": "s", "u": "u"}[m[1]]+m[2])
	}
	for _, n := range [...]struct{ foreign, ours string }{
		{"popcnt cpop ctpop", "popcount"}, {"rol", "rotl"}, {"ror", "rotr"}, {"bswap rev8", "reverse_bytes"},
		{"brev bitreverse", "reverse_bits"}, {"cat", "concat"}, {"x gpr reg regs xreg", "x"}, {"m memory", "mem"},
		{"bool bit", "u1"}, {"true", "1"}, {"false", "0"}, {"int", "s32"}, {"long isize", "sx"}, {"usize", "ux"},
	} {
		if strings.Contains(" "+n.foreign+" ", " "+strings.ToLower(name)+" ") {
			return fmt.Sprintf("did you mean %q?", n.ours)
		}
	}
	switch strings.ToLower(name) {
	case "sext", "exts", "sign_extend", "signext":
		return "a signed value extends by its sign: write s8(e) for the low 8 bits of e, or signed(e[7:0])"
	case "zext", "extz", "zero_extend", "zeroext":
		return "an unsigned value extends with zeros: write u8(e) for the low 8 bits of e, or e[7:0]"
	case "clamp", "clip", "sat", "saturate":
		return "to clamp, write min(max(e, least), most)"
	}
	return ""
}

// looseComparison returns a warning for e such as `a & 1 == 0`, where C's precedence compares first, or nil.
func looseComparison(e *syntax.Expr, x, y value) *diag.Diagnostic {
	if e.Text != "&" && e.Text != "|" && e.Text != "^" {
		return nil
	}
	bare := func(side *syntax.Expr, other value) bool {
		_, compares := formula.Comparison(side.Text)
		return side.Kind == syntax.Binary && compares && side.Start().Offset == side.X.Start().Offset && other.hasType() && other.t.Bits > 1
	}
	if !bare(e.Y, x) && !bare(e.X, y) {
		return nil
	}
	return e.Source.Warningf(e.Offset, "as in C, the comparison is made before this %q", e.Text).
		Notef("put parentheses round the part that comes first, as in (a %s 1) == 0", e.Text)
}
