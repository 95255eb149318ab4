package bitvec

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func sample(r *rand.Rand, width int) Vec {
	edges := []Vec{Zero(width), Ones(width), MinSigned(width), MaxSigned(width), New(width, 1)}
	if n := r.IntN(12); n < len(edges) {
		return edges[n]
	}
	return FromWords(width, r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64()).AShr(r.IntN(width) * r.IntN(2))
}

func TestAgreesWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{1, 3, 8, 32, 63, 64, 65, 128, 200, 256} {
		modulus := powerOfTwo(width)
		for range 300 {
			a, b, n := sample(r, width), sample(r, width), r.IntN(width+3)
			check := func(name string, got Vec, exact *big.Int) {
				if want := new(big.Int).Mod(exact, modulus); got.Width() != width || got.Big().Cmp(want) != 0 {
					t.Fatalf("%s of %v, %v, %d at %d bits = %v, want %#x", name, a, b, n, width, got, want)
				}
			}
			z, ua, ub, sa, sb := new(big.Int), a.Big(), b.Big(), a.SignedBig(), b.SignedBig()
			check("Add", a.Add(b), z.Add(ua, ub))
			check("Sub", a.Sub(b), z.Sub(ua, ub))
			check("Mul", a.Mul(b), z.Mul(ua, ub))
			check("UMulHigh", a.UMulHigh(b), z.Rsh(z.Mul(ua, ub), uint(width)))
			check("SMulHigh", a.SMulHigh(b), z.Rsh(z.Mul(sa, sb), uint(width)))
			check("Not", a.Not(), z.Not(ua))
			check("Shl", a.Shl(n), z.Lsh(ua, uint(n)))
			check("LShr", a.LShr(n), z.Rsh(ua, uint(n)))
			check("AShr", a.AShr(n), z.Rsh(sa, uint(n)))
			check("SExt", a.SExt(2*width+5).Extract(n, width), z.Rsh(sa, uint(n)))
			check("Concat", a.Concat(b).Extract(width, width), ua)
			check("Insert", a.Concat(a).Insert(width/2, b).Extract(width/2, width), ub)
			check("RotL", a.RotL(n).RotL(-n), ua)
			check("bytes", FromBytes(width, a.AppendBytes(nil)), ua)
			if b.IsZero() {
				check("SDiv", a.SDiv(b), big.NewInt(-1))
				check("SRem", a.SRem(b), ua)
			} else {
				check("UDiv", a.UDiv(b), z.Quo(ua, ub))
				check("URem", a.URem(b), z.Rem(ua, ub))
				check("SDiv", a.SDiv(b), z.Quo(sa, sb))
				check("SRem", a.SRem(b), z.Rem(sa, sb))
			}
			if a.SCmp(b) != sa.Cmp(sb) || a.ReverseBits().LeadingZeros() != a.TrailingZeros() {
				t.Fatalf("comparing or counting %v and %v at %d bits", a, b, width)
			}
		}
	}
}

func TestNarrowValuesDoNotAllocate(t *testing.T) {
	a, b := New(64, 0x123456789abcdef0), FromInt(64, -77)
	allocations := testing.AllocsPerRun(10, func() {
		a = a.Mul(b).SDiv(b).RotL(5).Trunc(32).Concat(b.Extract(8, 32)).ReverseBytes().SMulHigh(b).Not()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
