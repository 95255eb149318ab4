package isa

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/isa/lower"

	"github.com/rogpeppe/go-internal/txtar"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
	"rivet/internal/testing/harness"
)

func loadText(march, text string) (*Set, error) {
	return Load(Config{March: march, Files: []*diag.Source{diag.NewSource("test.isa", text)}})
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func verifyUserInstrs(t *testing.T, set *Set) {
	for _, e := range set.UserExtensions() {
		for _, in := range e.Instrs {
			for _, b := range behaviours(in) {
				if err := ir.Verify(b.Func); err != nil {
					t.Errorf("%s: %v\n%v", in.Mnemonic, err, b.Func)
				}
			}
		}
	}
}

func TestLanguage(t *testing.T) {
	clean := readFile(t, "testdata/language.isa")
	saved := "\xef\xbb\xbf// caf\xe9\r\n" + strings.NewReplacer("\n", " \r\n", "    ", "\t", "instr t.", "instr T.").Replace(clean)
	for _, text := range []string{clean, saved, strings.ReplaceAll(clean, "\n", "\r")} {
		for march, skipped := range map[string]int{"rv32gcv": 1, "rv64gcv": 0} {
			set, err := loadText(march, text)
			if err != nil {
				t.Fatal(err)
			}
			const inFamily = 21 // the first family's one line is run for each of its rows
			if got, want := set.Extension("xlanguage").Tests, strings.Count(clean, "    test ")+inFamily-skipped; got != want {
				t.Errorf("%s: %d tests ran, want %d", march, got, want)
			}
			for mnemonic, want := range map[string]Shape{"t.absd.vv": LaneWise, "t.zip.vv": Gather, "t.dot.vv": General} {
				if got := set.Instr(mnemonic).Vector(16).Shape; got != want {
					t.Errorf("%s has shape %d, want %d", mnemonic, got, want)
				}
			}
			verifyUserInstrs(t, set)
		}
	}
}

func wantDiagnostic(t *testing.T, list diag.List, severity diag.Severity, line int, text string) {
	t.Helper()
	if len(list) == 0 {
		t.Fatalf("no diagnostic, want %q", text)
	}
	d := *list[0]
	if d.Excerpt = ""; d.Severity != severity || d.Pos.Line != line || !strings.Contains(d.Error(), text) {
		t.Errorf("got %v\nwant %s at line %d with %q", list, severity, line, text)
	}
}

const (
	opening   = "extension xtest 1.0 \"A test\"\n"
	bodyStart = opening + "instr t rd, rs1, rs2 {\nencoding 0000000 rs2 rs1 000 rd 0001011\n"
)

func errorCases(t testing.TB) []txtar.File {
	cases := txtar.Parse([]byte(readFile(t, "testdata/errors.txt"))).Files
	for i, c := range cases {
		switch text := string(c.Data); {
		case strings.Contains(text, "extension"):
		case strings.Contains(text, "instr") || strings.Contains(text, "fn ") || strings.Contains(text, "operand"):
			cases[i].Data = []byte(opening + text)
		default:
			cases[i].Data = []byte(bodyStart + text + "}\n")
		}
	}
	return cases
}

func TestErrors(t *testing.T) {
	for _, c := range errorCases(t) {
		text, number, _ := strings.Cut(c.Name, " | ")
		t.Run(text, func(t *testing.T) {
			line, _ := strconv.Atoi(number)
			_, err := loadText("rv64gcv", string(c.Data))
			list, _ := errors.AsType[diag.List](err)
			wantDiagnostic(t, list, diag.Error, line, text)
		})
	}
}

func TestLooseComparisonWarns(t *testing.T) {
	for text, warnings := range map[string]int{"x[rs1] & 1 == 0": 1, "(x[rs1] & 1) == 0": 0, "x[rs1] & (x[rs2] == 0)": 0, "x[rs1] == 1 | x[rs2] == 0": 0} {
		set, err := loadText("rv32i", bodyStart+"x[rd] = "+text+"\n}")
		if err != nil {
			t.Fatal(err)
		}
		if len(set.Warnings) != warnings {
			t.Errorf("%s gives %v", text, set.Warnings)
		}
	}
}

func TestCheckCases(t *testing.T) {
	paths, _ := filepath.Glob(harness.Path(t, "testdata/cases/check/*.isa"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text := readFile(t, path)
			want := regexp.MustCompile(`(error|warning) at line (\d+), naming "(\w+)"`).FindStringSubmatch(text)
			line, _ := strconv.Atoi(want[2])
			configs, err := CheckConfigs([]*diag.Source{diag.NewSource("case.isa", text)})
			if err != nil {
				t.Fatal(err)
			}
			for _, config := range configs {
				if set, err := Load(config); want[1] == "warning" && err == nil {
					wantDiagnostic(t, set.Warnings, diag.Warning, line, want[3])
				} else {
					list, _ := errors.AsType[diag.List](err)
					wantDiagnostic(t, list, diag.Error, line, want[3])
				}
			}
		})
	}
}

func TestLimits(t *testing.T) {
	deep := 100 * syntax.MaxNesting
	for name, body := range map[string]string{
		"parentheses": "x[rd] = " + strings.Repeat("(", deep),
		"blocks":      strings.Repeat("if 1 {", deep),
		"prefixes":    "x[rd] = " + strings.Repeat("~", deep),
		"choices":     "x[rd] = " + strings.Repeat("1 ? 1 : ", deep),
		"else":        strings.Repeat("if 0 { } else ", deep),
		"sum":         "x[rd] = " + strings.Repeat("1 + ", deep),
		"bits":        "x[rd] = x[rs1]" + strings.Repeat("[0]", deep),
		"variables":   strings.Repeat("let a = 1\n", deep) + "}",
		"size":        strings.Repeat(" ", syntax.MaxFileSize),
	} {
		if _, err := loadText("", bodyStart+body); err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%s: got %v, want an error that states the limit", name, err)
		}
	}
}

// Swapping words of a description for others of its own reaches far more of the checker than
// changing bytes does. Whatever comes of it is an error or valid IR.
func TestMutatedDescriptions(t *testing.T) {
	text := readFile(t, "testdata/language.isa")
	head, rest, _ := strings.Cut(text, "\nfamily ")
	parts := strings.Split("family "+rest, "\n\n")
	word := regexp.MustCompile(`[\w']+|[-+*/<>=!&|^?:~%.]+|\S`)
	words := append(word.FindAllString(text, -1), strings.Fields(lower.BuiltinNames+" groups vlmax fw fe whole rounding next privilege 0 0 1 1")...)
	parts = append(parts[3:], strings.Join(parts[:3], "\n")) // the first family needs its helpers
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		part := parts[r.IntN(len(parts))]
		for range 1 + r.IntN(2) {
			places := word.FindAllStringIndex(part, -1)
			at, other := places[r.IntN(len(places))], words[r.IntN(len(words))]
			for tries := 0; tries < 4 && syntax.NameLength(other) > 0 != (syntax.NameLength(part[at[0]:]) > 0); tries++ {
				other = words[r.IntN(len(words))]
			}
			part = part[:at[0]] + other + part[at[1]:]
		}
		func() {
			defer func() {
				if problem := recover(); problem != nil || t.Failed() {
					t.Fatalf("%v\n%s\n%s", problem, part, debug.Stack())
				}
			}()
			if set, err := loadText("rv32gcv", head+"\n"+part); err == nil {
				verifyUserInstrs(t, set)
			}
		}()
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(readFile(f, "testdata/language.isa"))
	f.Add(readFile(f, harness.Path(f, "testdata/cases/select/xdsp.isa")))
	for _, c := range errorCases(f) {
		f.Add(string(c.Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := loadText("rv32gcv", text); err == nil {
			verifyUserInstrs(t, set)
		}
	})
}

// Rows of a family share what does not depend on their cells. To write each row as a family of its own shares nothing.
func TestRowsShareOnlyWhatIsTheSame(t *testing.T) {
	rows := []string{
		"(a, rs2, 0000000, 000, 1, 1, n)", "(b, rs2, 0000001, 001, 1, 1, n)", "(c, imm, 0000001, 010, 1, 1, n)",
		"(d, rs2, 0000010, 000, rd != n, 1, 2)", "(e, rs2, 0000011, 000, rd != n, 2, 2)", "(f, rs2, 000010, 0 111, 1, 1, n)",
		"(g, rs2, 000_0101, 000, 1, 1, n)", "(h, rs2, 0000110, m[2:0], 1, 1, n + 1)", "(i, rs2, 0000110, m[2:0], 1, 2, n + 1)",
		"(j, rs2, 0000111, 000, 1, 1, n)", "(k, rs2, 00010, 00000, 1, 1, n)",
	}
	describe := func(separator string) (lines []string) {
		text := "extension xrows 1.0 \"Rows\"\noperand imm: u5\n"
		for _, rows := range strings.Split(strings.Join(rows, separator), ";") {
			text += "family (op, source, high, low, rule, n, m) in " + rows + ` {
				instr r.{op} rd, rs1, source {
					encoding high source rs1 low rd 0001011
					where rule
					x[rd] = x[rs1]
				}
			}` + "\n"
		}
		set, err := Load(Config{March: "rv32i", Files: []*diag.Source{diag.NewSource("xrows.isa", text)}})
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range set.Extension("xrows").Instrs {
			lines = append(lines, fmt.Sprintf("%s %x %x %v %x", in.Header(), in.Mask, in.Match, in.Fields, in.Registers(0)))
		}
		return lines
	}
	if shared, alone := describe(","), describe(";"); !slices.Equal(shared, alone) || len(shared) != len(rows) {
		t.Errorf("in one family:\n%s\nalone:\n%s", strings.Join(shared, "\n"), strings.Join(alone, "\n"))
	}
}
