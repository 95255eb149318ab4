package llvm

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"rivet/internal/ir"
)

// LLVM writes a float as a decimal, as the bits of the equal double, or as its own bits after 0xH, 0xR or 0xL.
func (p *parser) floatConstant(t ir.Type, word string, at int) ir.Value {
	var double uint64
	var err error
	switch hex, isHex := strings.CutPrefix(word, "0x"); {
	case isHex && t == ir.F128 && len(hex) == 33 && hex[0] == 'L':
		if n, ok := new(big.Int).SetString(hex[17:]+hex[1:17], 16); ok { // the low half is written first
			return p.f.BigConst(t, n)
		}
		err = strconv.ErrSyntax
	case isHex && (t == ir.F16 && strings.HasPrefix(hex, "H") || t == ir.BF16 && strings.HasPrefix(hex, "R")):
		if double, err = strconv.ParseUint(hex[1:], 16, 16); err == nil {
			return p.f.Const(t, int64(double))
		}
	case isHex:
		double, err = strconv.ParseUint(hex, 16, 64)
	default:
		var value float64
		value, err = strconv.ParseFloat(word, 64)
		double = math.Float64bits(value)
	}
	if err != nil || t == ir.F128 {
		p.failAt(at, "%s is not a constant of type %s", word, t)
	}
	narrow, exact := narrowDouble(double, t)
	if !exact {
		panic(p.errorAt(at, "%s is not exactly a %s", word, t).Notef("LLVM's IR does not round constants; write the bits in hexadecimal"))
	}
	return p.f.Const(t, int64(narrow))
}

// narrowDouble converts the bits of a double to those of t, keeping a NaN's payload, and reports whether nothing is lost.
func narrowDouble(double uint64, t ir.Type) (narrow uint64, exact bool) {
	var fractionBits int
	switch t {
	case ir.F16:
		fractionBits = 10
	case ir.BF16:
		fractionBits = 7
	case ir.F32:
		fractionBits = 23
	default:
		return double, true
	}
	top := 1<<(t.Bits()-1-fractionBits) - 1
	sign, fraction, dropped := double>>63<<(t.Bits()-1), double&(1<<52-1), 52-fractionBits
	exponent := int(double>>52&0x7ff) - 1023 + top/2
	switch {
	case double<<1 == 0:
		return sign, true
	case double>>52&0x7ff == 0x7ff:
		exponent = top
	case exponent >= top:
		return 0, false
	case exponent <= 0:
		fraction, dropped, exponent = fraction|1<<52, dropped+1-exponent, 0
	}
	return sign | uint64(exponent)<<fractionBits | fraction>>dropped, bits.TrailingZeros64(fraction) >= dropped
}
