package rtl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/testing/harness"
	"rivet/internal/tool/export"
)

// The scalar examples, and the bundled vendors' extensions that have hardware.
var (
	examples = []string{
		"accumulators/xacc", "far/xfaratomic", "firmware/xcrc", "flags/xflags", "flags/xstatus",
		"lanes/xlanes", "loops/xdbnz", "loops/xrepeat", "packets/xnet", "pixels/xpix",
	}
	vendors = []string{
		"xcvalu", "xcvbi", "xcvbitmanip", "xcvhwlp", "xcvmac", "xcvmem", "xcvsimd", "xfar",
		"xtheadba", "xtheadbb", "xtheadbs", "xtheadcondmov", "xtheadmac", "xtheadmemidx", "xventanacondops",
	}
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func loadText(t *testing.T, text, march string) *export.Description {
	t.Helper()
	return must(export.Load(diag.NewSource("test.isa", text), isa.Config{March: march}))(t)
}

func loadFile(t *testing.T, path, march string) *export.Description {
	t.Helper()
	return loadText(t, must(fileio.ReadText(path))(t).Text, march)
}

// descriptions returns the examples, the vendors' extensions and some seeds' random ones, on RV32 if they allow that.
func descriptions(t *testing.T, seeds int) (all []*export.Description) {
	for _, name := range examples {
		all = append(all, loadFile(t, harness.Path(t, "examples/"+name+".isa"), ""))
	}
	for _, name := range vendors {
		all = append(all, must(export.LoadBundled(name, isa.Config{}))(t))
	}
	for seed := range uint64(seeds) {
		all = append(all, loadText(t, randomDescription(seed, 16), []string{"rv32i", "rv64i"}[seed%2]))
	}
	for _, d := range all {
		if len(d.Variants[0].Instrs) > 0 {
			d.Variants = d.Variants[:1]
		}
	}
	return all
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// simulate runs a bench under Icarus, and returns whether it passed and what it printed.
func simulate(t *testing.T, unit, bench string, exact bool) (bool, string) {
	t.Helper()
	if exact {
		bench = strings.Replace(bench, "EXACT_CYCLES = 0", "EXACT_CYCLES = 1", 1)
	}
	source := save(t, "all.v", unit+bench)
	harness.Run(t, "", "iverilog", "-o", source+".vvp", source)
	output, err := exec.Command("vvp", "-n", source+".vvp").CombinedOutput()
	if passed := strings.Contains(string(output), "PASS"); passed != (err == nil) {
		t.Fatalf("the bench's status is %v, but it printed:\n%s", err, output)
	}
	return err == nil, string(output)
}

// agrees checks a unit against the evaluator and the linter, and returns it.
func agrees(t *testing.T, d *export.Description, o Options) string {
	t.Helper()
	unit := must(Verilog(d, o))(t)
	if passed, output := simulate(t, unit, must(Bench(d, o))(t), true); !passed {
		t.Errorf("%s", output)
	}
	harness.Run(t, "", "verilator", "--lint-only", "-Wall", save(t, "unit.v", unit))
	return unit
}

func TestUnitsAgreeWithTheEvaluator(t *testing.T) {
	harness.Need(t, "iverilog", "vvp", "verilator")
	seeds := 4
	if thorough() {
		seeds = 24
	}
	for _, d := range descriptions(t, seeds) {
		t.Run(d.Name, func(t *testing.T) { agrees(t, d, Options{Seed: 1, Count: 33}) })
	}
}

// A shallow core cuts nearly every instruction into stages, and one without a depth cuts none.
func TestEveryKindOfHardwareAtEveryDepth(t *testing.T) {
	harness.Need(t, "iverilog", "vvp", "verilator")
	for i, depth := range []int{0, 12, 40, 100} {
		c := must(core.Load(diag.NewSource("test.core", fmt.Sprintf("core test \"\"\ndepth = %d\n", depth))))(t)
		march := []string{"rv32i_zicsr_zca", "rv64i_zicsr_zca"}[i%2]
		t.Run(fmt.Sprint(depth), func(t *testing.T) {
			agrees(t, loadFile(t, "testdata/xall.isa", march), Options{Core: c, Seed: uint64(i), Count: 48})
			agrees(t, loadText(t, randomDescription(uint64(100+i), 12), march), Options{Core: c, Seed: 1, Count: 18})
		})
	}
}

// The description's names and comments are Verilog's keywords and the tools' directives.
func TestInterfaces(t *testing.T) {
	harness.Need(t, "iverilog", "vvp", "verilator", "yosys")
	for _, i := range Interfaces {
		t.Run(string(i), func(t *testing.T) {
			unit := agrees(t, loadFile(t, "testdata/xport.isa", "rv32i"), Options{Interface: i, Seed: 1, Count: 60})
			for _, text := range []string{"// | synopsys translate_off", "always_endmodule", "state_reg"} {
				if !strings.Contains(unit, text) {
					t.Errorf("the unit lacks %q", text)
				}
			}
			script := "hierarchy -check -auto-top; proc; flatten; check -assert; select -assert-none t:$dlatch; select -assert-any t:$mul"
			harness.Run(t, "", "yosys", "-q", "-p", script, save(t, "unit.v", unit))
		})
	}
	t.Run("three operands", func(t *testing.T) {
		agrees(t, loadText(t, one("rd, rs1, rs2, rs3", "rs3 00 rs2 rs1 000 rd 0001011", "x[rd] = x[rs1] + x[rs2] ^ x[rs3]"), "rv64i"),
			Options{Interface: core.CVXIF, Seed: 1, Count: 60})
	})
}

func TestBenchRunsUnderVerilator(t *testing.T) {
	harness.Need(t, "verilator", "make", "g++")
	interfaces := []core.Interface{core.CVXIF}
	if thorough() {
		interfaces = Interfaces
	}
	for _, i := range interfaces {
		d, o, dir := loadFile(t, "testdata/xport.isa", "rv32i"), Options{Interface: i, Seed: 1, Count: 9}, t.TempDir()
		source := save(t, "all.v", must(Verilog(d, o))(t)+must(Bench(d, o))(t))
		harness.Run(t, "", "verilator", "--binary", "--Mdir", dir, "-o", "bench", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", source)
		if output := harness.Run(t, "", filepath.Join(dir, "bench")); !strings.Contains(output, "PASS") {
			t.Errorf("%s: %s", i, output)
		}
	}
}

// Each operator of a unit is changed in turn, in its decoder and its control too.
func TestBenchFindsAChangedGate(t *testing.T) {
	harness.Need(t, "iverilog", "vvp")
	d, o := loadFile(t, "testdata/xport.isa", "rv32i"), Options{Seed: 1, Count: 40}
	d.Instrs = d.Instrs[:4] // a divider makes it slow
	unit, bench := must(Verilog(d, o))(t), must(Bench(d, o))(t)
	unit = regexp.MustCompile(`(?m)//.*$`).ReplaceAllString(unit, "")
	changes := map[string]string{" & ": " | ", " | ": " & ", " ^ ": " | ", " + ": " - ", " - ": " + ", " == ": " != ", " * ": " + ", "~": ""}
	places := regexp.MustCompile(` (&|\||\^|\+|-|==|\*) |~`).FindAllStringIndex(unit, -1)
	if len(places) < 20 {
		t.Fatalf("only %d operators were found", len(places))
	}
	for _, at := range places {
		before, after := unit[:at[0]], unit[at[1]:]
		if passed, _ := simulate(t, before+changes[unit[at[0]:at[1]]]+after, bench, true); passed {
			t.Errorf("the bench passes with a change after %q", before[strings.LastIndex(before, "\n")+1:])
		}
	}
}

func TestBenchServesAnotherUnit(t *testing.T) {
	harness.Need(t, "iverilog", "vvp")
	const registered = `module xone_pcpi(input clk, resetn, pcpi_valid, input [31:0] pcpi_insn, pcpi_rs1, pcpi_rs2,
			output reg pcpi_wr, output reg [31:0] pcpi_rd, output pcpi_wait, output reg pcpi_ready);
		assign pcpi_wait = 0;
		always @(posedge clk) begin
			{pcpi_wr, pcpi_ready} <= {2{resetn && pcpi_valid && !pcpi_ready && (pcpi_insn & 32'hfe00707f) == 32'h0b}};
			pcpi_rd <= pcpi_rs1 - pcpi_rs2;
		end
	endmodule
	`
	d := loadText(t, one("rd, rs1, rs2", "0000000 rs2 rs1 000 rd 0001011", "x[rd] = x[rs1] - x[rs2]"), "rv32i")
	bench := must(Bench(d, Options{Interface: core.PCPI, Seed: 1, Count: 40}))(t)
	if passed, output := simulate(t, registered, bench, false); !passed || !strings.Contains(output, "other cycles") {
		t.Errorf("a unit that takes a cycle more must pass with a note:\n%s", output)
	}
	if passed, _ := simulate(t, registered, bench, true); passed {
		t.Error("a unit that takes a cycle more passes with EXACT_CYCLES")
	}
}

// one returns a description of one instruction.
func one(operands, encoding, body string) string {
	return fmt.Sprintf("extension xone 1.0 \"One\"\noperand imm: u5\ninstr one %s {\nencoding %s\n%s\n}\n", operands, encoding, body)
}

func TestRefusals(t *testing.T) {
	const usual, plain = "rd, rs1, rs2", "0000000 rs2 rs1 000 rd 0001011"
	for _, c := range []struct {
		port       core.Interface
		text, want string
	}{
		{core.PCPI, one(usual, plain, "x[rd] += x[rs1] * x[rs2]"), "one reads x[rd] as a third operand, which PCPI cannot carry"},
		{core.CFU, one(usual+", rs3", "rs3 00 rs2 rs1 000 rd 0001011", "x[rd] = x[rs1] + x[rs2] + x[rs3]"), "--interface=cvxif"},
		{core.CVXIF, one(usual, plain, "x[rd] = x[rs1]; x[rs2] = 1"), "one writes x[rs2]"},
		{core.CVXIF, one(usual, plain, "x[rd] = mem.u8[x[rs1] + x[rs2]]"), "one accesses memory"},
		{core.PCPI, one(usual, plain, "x[rd] = pc + x[rs1] + x[rs2]"), "one uses the pc"},
		{core.CFU, one("rd, rs1, imm", "0000000 imm rs1 000 rd 0001011", "x[rd] = x[rs1] + imm"), "operand imm outside funct7"},
		{core.CFU, one(usual, "0000000 rs2 rs1 000 rd 0101011", "x[rd] = x[rs1] + x[rs2]"), "other than custom-0"},
		{core.Plain, one("fd, fs1", "0000000 00000 fs1 000 fd 0001011", "f[fd] = f[fs1].f32"), "one uses float registers"},
		{core.Plain, one(usual, plain, "mem.u8[x[rs1]] = 1; if x[rs2] == 0 { trap(2) }; x[rd] = 0"), "trap after a store"},
	} {
		_, err := Verilog(loadText(t, c.text, "rv32if"), Options{Interface: c.port})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// thorough reports whether RIVET_EXHAUSTIVE=1 asks for the runs that take minutes.
func thorough() bool { return os.Getenv("RIVET_EXHAUSTIVE") == "1" }
