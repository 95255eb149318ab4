package softfloat

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// operand favours the values at which rounding goes wrong: the ends of the exponent range, and
// fractions that are runs of ones or zeros.
func operand(r *rand.Rand, f Format) uint64 {
	top := uint64(1)<<f.exponentBits() - 1
	exponent := [...]uint64{0, 1, top - 1, top / 2, top/2 + r.Uint64N(8), r.Uint64N(top)}[r.IntN(6)]
	fraction := [...]uint64{r.Uint64(), r.Uint64() << r.UintN(53), ^uint64(0) << r.UintN(53), 1<<r.UintN(53) - 1}[r.IntN(4)]
	return f.withSign(r.IntN(2) == 0, exponent<<f.fractionBits()|fraction&(1<<f.fractionBits()-1))
}

func exact() *big.Float { return new(big.Float).SetPrec(4400) }

func value(f Format, a uint64) *big.Float {
	significand, biased := a&(1<<f.fractionBits()-1), int(f.magnitude(a)>>f.fractionBits())
	if biased != 0 {
		significand |= 1 << f.fractionBits()
	}
	v := exact().SetUint64(significand)
	if f.negative(a) {
		v.Neg(v)
	}
	return v.SetMantExp(v, max(biased, 1)-f.bias()-int(f.fractionBits()))
}

// TestAgainstBigFloat covers finite results of finite operands. The simulator's tests compare
// the rest with QEMU.
func TestAgainstBigFloat(t *testing.T) {
	modes := [...]big.RoundingMode{big.ToNearestEven, big.ToZero, big.ToNegativeInf, big.ToPositiveInf, big.ToNearestAway}
	r := rand.New(rand.NewPCG(1, 2))
	for range 60000 {
		f, mode := [...]Format{Half, BFloat, Single, Double}[r.IntN(4)], Rounding(r.IntN(5))
		a, b, c := operand(r, f), operand(r, f), operand(r, f)
		x, y, want := value(f, a), value(f, b), exact()
		var got uint64
		var flags Flags
		op := r.IntN(6)
		switch {
		case op == 0:
			got, flags = f.Add(a, b, mode)
			want.Add(x, y)
		case op == 1:
			got, flags = f.Mul(a, b, mode)
			want.Mul(x, y)
		case op == 2:
			got, flags = f.FMA(a, b, c, mode)
			want.Add(want.Mul(x, y), value(f, c))
		case op == 3 && y.Sign() != 0:
			got, flags = f.Div(a, b, mode)
			want.SetPrec(300).Quo(x, y)
		case op == 4 && x.Sign() > 0:
			got, flags = f.Sqrt(a, mode)
			want.SetPrec(400).Sqrt(x).SetPrec(300)
		default:
			a = operand(r, Double)
			got, flags = Double.Convert(f, a, mode)
			want = value(Double, a)
		}
		if want.Sign() == 0 {
			if !f.isZero(got) || flags != 0 {
				t.Fatalf("op %d of %#x %#x %#x: got %#x, flags %#x; want zero", op, a, b, c, got, flags)
			}
			continue
		}

		precision := int(f.fractionBits()) + 1
		rounded := new(big.Float).SetMode(modes[mode]).SetPrec(uint(precision)).Set(want)
		exponent := rounded.MantExp(nil) - 1
		if exponent > f.bias() {
			if flags != Overflow|Inexact || f.magnitude(got) < f.Inf()-1 {
				t.Fatalf("op %d of %#x %#x %#x: got %#x, flags %#x; want overflow", op, a, b, c, got, flags)
			}
			continue
		}
		if want.MantExp(nil)-1 < 1-f.bias() {
			// Adding the least normal number makes a subnormal round at the right bit.
			least := value(f, f.withSign(want.Sign() < 0, 1<<f.fractionBits()))
			rounded = exact().Sub(rounded.Add(want, least), least)
		}
		var wantFlags Flags
		if rounded.Cmp(want) != 0 {
			if wantFlags = Inexact; exponent < 1-f.bias() {
				wantFlags |= Underflow
			}
		}
		if value(f, got).Cmp(rounded) != 0 || flags != wantFlags {
			t.Fatalf("format %#x mode %d op %d of %#x %#x %#x: got %#x, flags %#x; want %x, flags %#x",
				f, mode, op, a, b, c, got, flags, rounded, wantFlags)
		}
	}
}

func TestIntegersAgainstHost(t *testing.T) {
	whole := [...]func(float64) float64{math.RoundToEven, math.Trunc, math.Floor, math.Ceil, math.Round}
	r := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		n, mode := int64(r.Uint64())>>r.UintN(64), Rounding(r.IntN(5))
		if got, _ := Single.FromInt(n, NearestEven); got != uint64(math.Float32bits(float32(n))) {
			t.Fatalf("FromInt(%d) = %#x", n, got)
		}
		x := float64(n) / 8
		want := whole[mode](x)
		if got, _ := Double.RoundToIntegral(math.Float64bits(x), mode); got != math.Float64bits(want) {
			t.Fatalf("RoundToIntegral(%g, %d) = %#x", x, mode, got)
		}
		clamped := min(max(want, math.MinInt32), math.MaxInt32)
		got, flags := Double.ToInt(math.Float64bits(x), 32, mode)
		if float64(got) != clamped || (flags == Invalid) != (clamped != want) {
			t.Fatalf("ToInt(%g, 32, %d) = %d, flags %#x", x, mode, got, flags)
		}
	}
}
