package isa

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/check"
	"rivet/internal/isa/declare"
	"rivet/internal/isa/lower"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// behaviours lowers an instruction in every way that it can be.
func behaviours(in *Instr) []*Behaviour {
	if !in.IsVector() {
		return []*Behaviour{in.Behaviour()}
	}
	var all []*Behaviour
	for _, sew := range model.ElementWidths {
		if v := in.Vector(sew); v != nil && v.Lane != nil {
			all = append(all, v.Full, v.Lane)
		} else if v != nil {
			all = append(all, v.Full)
		}
	}
	return all
}

func TestBundledBehaviours(t *testing.T) {
	for _, xlen := range []int{32, 64} {
		l := declare.Everything(xlen)
		if err := l.Problems.Err(); err != nil {
			t.Fatal(err)
		}
		lower.Attach(l)
		for _, in := range l.Instrs {
			name := fmt.Sprintf("rv%d %s", xlen, in.Mnemonic)
			if in.Expands == nil && in.Doc() == "" {
				t.Errorf("%s has no comment that says what it does", name)
			}
			var all []*Behaviour
			if d := syntax.Catch(func() { all = behaviours(&in.Instr) }); d != nil {
				t.Fatalf("%s: %v", name, d)
			}
			if len(all) == 0 {
				t.Errorf("%s is illegal at every element width", name)
			}
			for _, test := range syntax.Must(in.Decl.Block()).Tests {
				if d := syntax.Catch(func() { check.TestLine(in, test) }); d != nil {
					t.Error(d)
				}
			}
			for _, b := range all {
				if err := ir.Verify(b.Func); err != nil {
					t.Fatalf("%s: %v\n%v", name, err, b.Func)
				}
			}
		}
	}
}

// The privileged CSRs are read late and unchecked. A user's copy of their file is read at once, and checked.
func TestPrivilegedCSRsAreAsIfReadAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "i.isa")
	if err := os.WriteFile(path, []byte(bundled.Source("i.isa").Text), 0o666); err != nil {
		t.Fatal(err)
	}
	files, err := ReadFiles([]string{path})
	if err != nil {
		t.Fatal(err)
	}
	for _, march := range []string{"rv64gc", "rv32i_zcmt"} {
		want, err := Load(Config{March: march, Files: files})
		if err != nil {
			t.Fatal(err)
		}
		got := mustLoad(t, march)
		same := func(a, b *CSR) bool {
			return a != nil && a.Name == b.Name && a.Number == b.Number && a.Bits == b.Bits && (a.State == nil) == (b.State == nil)
		}
		for _, csr := range want.CSRs() {
			if named, at := got.CSRNamed(csr.Name), got.CSRAt(csr.Number); !same(named, csr) || !same(at, want.CSRAt(csr.Number)) {
				t.Errorf("%s: %v is %v by name and %v by number", march, csr, named, at)
			}
		}
		if !slices.EqualFunc(got.CSRs(), want.CSRs(), same) {
			t.Errorf("%s: the lists of CSRs differ", march)
		}
	}
}

func BenchmarkStart(b *testing.B) {
	for _, march := range []string{"rv64gc", "rv64gcv"} {
		b.Run(march, func(b *testing.B) {
			for b.Loop() {
				bundled.Forget()
				set, err := Load(Config{March: march})
				if err != nil {
					b.Fatal(err)
				}
				for _, in := range set.Instrs {
					if !in.Manual && in.Expands == nil {
						in.Behaviour()
					}
				}
			}
		})
	}
}

// Every extension must stand alone: what it uses, it requires.
func TestEachExtensionLoadsAlone(t *testing.T) {
	for _, name := range bundled.Names() {
		e, march := bundled.Extension(name), "rv32i"
		if name == "e" {
			march = "rv32e"
		}
		march += fmt.Sprintf("_%s%dp%d", name, e.Major, e.Minor)
		for _, in := range mustLoad(t, march).Extension(name).Instrs {
			if !in.IsVector() {
				in.Behaviour()
			}
		}
	}
}

// Random operands survive encoding and decoding, unless the word is a special case with a name of
// its own. So no two standard instructions collide.
func TestDecodeInvertsEncode(t *testing.T) {
	const standard = "gcbv_zbc_zbkb_zicond_zcb_zfh_zvbb_zvkned_zvknf0p1"
	r := rand.New(rand.NewPCG(1, 2))
	for _, march := range []string{"rv32" + standard, "rv64" + standard} {
		set := mustLoad(t, march)
		for _, in := range set.Instrs {
			for range 50 {
				word := r.Uint64()&^in.Mask&(1<<(8*in.Length)-1) | in.Match
				values := in.Extract(word)
				if !in.Allows(&values) {
					continue
				}
				found, _ := set.Decode(word)
				if special := found != nil && found.Mask&in.Mask == in.Mask && found.Mask != in.Mask; found != in && !special || in.Encode(&values) != word {
					t.Fatalf("%s: %#x, which is %s, does not survive", march, word, in.Format(set, &values))
				}
			}
		}
	}
}

func declarations(t *testing.T, march string) *declare.Loader {
	l := declare.Load(Config{March: march})
	if err := l.Problems.Err(); err != nil {
		t.Fatal(err)
	}
	lower.Attach(l)
	return l
}

// testVectors runs `test` lines on an instruction of a bundled extension.
func testVectors(t *testing.T, set *declare.Loader, mnemonic string, lines ...string) {
	t.Helper()
	file, err := syntax.Parse(diag.NewSource(mnemonic, "instr t {\ntest "+strings.Join(lines, "\ntest ")+"\n}"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range syntax.Must(file.Decls[0].(*syntax.Instr).Block()).Tests {
		if d := syntax.Catch(func() { check.TestLine(set.Instrs[set.Set.Instr(mnemonic).ID], test) }); d != nil {
			t.Error(d)
		}
	}
}

// words spells 16 bytes, in the order that FIPS 197 prints them, as four elements.
func words(t *testing.T, text string) string {
	data, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	at := binary.LittleEndian.Uint32
	return fmt.Sprintf("[%d, %d, %d, %d]", at(data), at(data[4:]), at(data[8:]), at(data[12:]))
}

// QEMU 7.2 has no Zvkned, so the answers are those of FIPS 197, appendices C.1 and C.3.
func TestZvknedAgreesWithFIPS197(t *testing.T) {
	const (
		plain, cipher = "00112233445566778899aabbccddeeff", "69c4e0d86a7b0430d8cdb78070b4c55a"
		key0, key1    = "000102030405060708090a0b0c0d0e0f", "d6aa74fdd2af72fadaa678f1d6ab76fe"
		key9, key10   = "549932d1f08557681093ed9cbe2c974e", "13111d7fe3944a17f307a78b4d2b30c5"
		start1        = "00102030405060708090a0b0c0d0e0f0"
		start2        = "89d810e8855ace682d1843d8cb128fe4"
		start10       = "bd6e7c3df2b5779e0b61216e8b10b689"
		inverse1      = "7ad5fda789ef4e272bca100b3d9ff59f"
		inverse2      = "54d990a16ba09ab596bbf40ea111702f"
		inverse10     = "6353e08c0960e104cd70b751bacad0e7"
		long1, long2  = "101112131415161718191a1b1c1d1e1f", "a573c29fa176c498a97fce93a572c09c"
		long3         = "1651a8cd0244beda1a5da4c10640bade"
	)
	set := declarations(t, "rv64gcv_zvkned")
	for _, c := range []struct{ mnemonics, more, vd, vs2, want string }{
		{"vaesz.vs", "", plain, key0, start1},
		{"vaesem.vv vaesem.vs", "", start1, key1, start2},
		{"vaesef.vv vaesef.vs", "", start10, key10, cipher},
		{"vaesdm.vv vaesdm.vs", "", inverse1, key9, inverse2},
		{"vaesdf.vv vaesdf.vs", "", inverse10, key0, plain},
		{"vaeskf1.vi", "uimm=1,", plain, key0, key1},
		{"vaeskf1.vi", "uimm=26,", plain, key9, key10},
		{"vaeskf2.vi", "uimm=2,", key0, long1, long2},
		{"vaeskf2.vi", "uimm=3,", long1, long2, long3},
	} {
		for mnemonic := range strings.FieldsSeq(c.mnemonics) {
			testVectors(t, set, mnemonic, fmt.Sprintf("%s vd=%s, vs2=%s => vd=%s", c.more, words(t, c.vd), words(t, c.vs2), words(t, c.want)))
		}
	}
}

// QEMU 7.2 has no Zvbb, whose definitions are those of math/bits.
func TestZvbbAgreesWithItsDefinitions(t *testing.T) {
	set, r := declarations(t, "rv32gcv_zvbb"), rand.New(rand.NewPCG(3, 4))
	for range 40 {
		sew := 8 << r.IntN(4)
		spare := 64 - sew
		a, b := r.Uint64()>>r.IntN(65)<<r.IntN(sew)&(1<<sew-1), r.Uint64N(32)
		left := func(n uint64) uint64 { return (a<<(n%uint64(sew)) | a>>(uint64(sew)-n%uint64(sew))) & (1<<sew - 1) }
		for form, want := range map[string]uint64{
			"vandn.vv vs1=[B]": a &^ b, "vandn.vx rs1=B": a &^ b, "vrol.vv vs1=[B]": left(b), "vrol.vx rs1=B": left(b),
			"vror.vv vs1=[B]": left(-b), "vror.vx rs1=B": left(-b), "vror.vi amount=B": left(-b),
			"vbrev.v vl=1": bits.Reverse64(a) >> spare, "vrev8.v vl=1": bits.ReverseBytes64(a) >> spare,
			"vbrev8.v vl=1": bits.ReverseBytes64(bits.Reverse64(a)), "vcpop.v vl=1": uint64(bits.OnesCount64(a)),
			"vclz.v vl=1": uint64(bits.LeadingZeros64(a) - spare), "vctz.v vl=1": uint64(min(bits.TrailingZeros64(a), sew)),
			"vwsll.vv vs1=[B]": a << (b % uint64(2*sew)) & (1<<(2*sew) - 1), "vwsll.vi uimm=B": a << (b % uint64(2*sew)) & (1<<(2*sew) - 1),
		} {
			if mnemonic, given, _ := strings.Cut(form, " "); set.Set.Instr(mnemonic).Vector(sew) != nil {
				testVectors(t, set, mnemonic, fmt.Sprintf("sew=%d, vs2=[%d], %s => vd=[%d]", sew, a, strings.ReplaceAll(given, "B", fmt.Sprint(b)), want))
			}
		}
	}
}

// QEMU 7.2 crashes on the conversions that have a rounding mode of their own. Here frm says to round up.
func TestConversionsWithTheirOwnRounding(t *testing.T) {
	set := declarations(t, "rv64gcv")
	for mnemonic, line := range map[string]string{
		"vfcvt.rtz.x.f.v":   "vs2=[2.75, -2.75, 1.0e20] => vd=[2, -2, 0x7fffffff], fflags=0b10001",
		"vfcvt.rtz.xu.f.v":  "vs2=[2.75, -0.5, -1] => vd=[2, 0, 0], fflags=0b10001",
		"vfwcvt.rtz.x.f.v":  "vs2=[2.75, -0x100000000] => vd=[2, -0x100000000], fflags=1",
		"vfwcvt.rtz.xu.f.v": "vs2=[2.75, 1.0e20] => vd=[2, -1]",
		"vfncvt.rtz.x.f.w":  "vs2=[2.75, -1.0e20] => vd=[2, -0x80000000]",
		"vfncvt.rtz.xu.f.w": "vs2=[2.75, 4294967295.5] => vd=[2, 0xffffffff], fflags=1",
		"vfncvt.rod.f.f.w":  "vs2=[0x1000001, 0x1000003, 4] => vd=[0x1000002, 0x1000002, 4], fflags=1",
	} {
		testVectors(t, set, mnemonic, "frm=3, "+line)
	}
}
