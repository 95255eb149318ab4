package core

import (
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
)

const extension = `extension xt 1.0 "For tests"
instr t.mac rd, rs1, rs2 {
    encoding 0000000 rs2 rs1 000 rd 0001011
    x[rd] = x[rd] + x[rs1] * x[rs2]
}
instr t.slow rd, rs1, rs2 {
    encoding 0000000 rs2 rs1 001 rd 0001011
    cost 7
    x[rd] = x[rs1] / x[rs2]
}
instr t.next rd, rs1 {
    encoding 0000000 00000 rs1 010 rd 0001011
    x[rd] = mem.u32[x[rs1]]
    x[rs1] += 4
}
instr t.deep rd, rs1, rs2 {
    encoding 0000000 rs2 rs1 011 rd 0001011
    x[rd] = x[rs1] ^ x[rs2]
}
`

func bind(t testing.TB, description string) *Model {
	t.Helper()
	set, err := isa.Load(isa.Config{March: "rv32imafc", Files: []*diag.Source{diag.NewSource("xt.isa", extension)}})
	if err != nil {
		t.Fatal(err)
	}
	if IsBundled(description) {
		description = "from " + description
	}
	c, err := Load(diag.NewSource("t.core", "core t \"t\"\n"+description))
	if err != nil {
		t.Fatal(err)
	}
	return c.Bind(set, func(in *isa.Instr) int {
		if in.Mnemonic == "t.deep" {
			return 2*c.Depth + 1
		}
		return 1
	})
}

// step is an instruction with its operands, in the order of its header.
type step struct {
	mnemonic string
	values   isa.Values
	taken    bool
	sources  [2]int64
	access   []Access
}

func op(mnemonic string, operands ...int64) step {
	s := step{mnemonic: mnemonic}
	copy(s.values[:], operands)
	return s
}

func (s step) jumps() step        { s.taken = true; return s }
func (s step) on(a, b int64) step { s.sources = [2]int64{a, b}; return s }
func (s step) at(address uint64) step {
	s.access = []Access{{address, 4, s.mnemonic == "sw"}}
	return s
}

const nop = 0x13

func run(m *Model, steps []step) *Clock {
	clock, pc := m.NewClock(), uint64(0x100)
	for _, s := range steps {
		site := Site{m.Set.Instr(s.mnemonic), s.values, pc, func(uint64) uint64 { return nop }}
		clock.Retire(&Event{site, s.taken, s.sources, s.access})
		if s.taken {
			pc += uint64(site.Distance())
		} else {
			pc += uint64(site.Instr.Length)
		}
	}
	return clock
}

func TestStalls(t *testing.T) {
	load, use, other := op("lw", 5, 0, 2), op("add", 6, 5, 5), op("add", 7, 8, 9)
	loop := op("bne", 5, 0, -4)
	for name, c := range map[string]struct {
		core  string
		steps []step
		want  Stalls
	}{
		"load then use":          {"cv32e40p", []step{load, use}, Stalls{LoadUse: 1}},
		"load, other, use":       {"cv32e40p", []step{load, other, use}, Stalls{}},
		"load then overwrite":    {"cv32e40p", []step{load, op("add", 5, 8, 9)}, Stalls{LoadUse: 1}},
		"load of x0":             {"cv32e40p", []step{op("lw", 0, 0, 2), op("add", 6, 0, 0)}, Stalls{}},
		"compressed use":         {"cv32e40p", []step{load, op("c.mv", 6, 5)}, Stalls{LoadUse: 1}},
		"load then jalr":         {"cv32e40p", []step{load, op("jalr", 0, 0, 5).jumps()}, Stalls{LoadUse: 2, Jump: 1}},
		"sum then jalr":          {"cv32e40p", []step{use, op("jalr", 0, 0, 6).jumps()}, Stalls{Dependency: 1, Jump: 1}},
		"unaligned target":       {"cv32e40p", []step{op("beq", 0, 0, 6).jumps(), other, other}, Stalls{Branch: 2, Alignment: 1}},
		"jump after a product":   {"cv32e40p", []step{op("mulh", 5, 6, 7), op("jal", 0, 6).jumps(), other}, Stalls{Multiply: 4}},
		"short divisor":          {"cv32e40p", []step{op("divu", 5, 6, 7).on(9, 1)}, Stalls{Divide: 33}},
		"negative divisor":       {"cv32e40p", []step{op("div", 5, 6, 7).on(9, -0x40000001)}, Stalls{Divide: 2}},
		"misaligned":             {"cv32e40p", []step{load.at(0x1002)}, Stalls{Misaligned: 1}},
		"stepped pointer":        {"cv32e40p", []step{op("t.next", 5, 6), op("add", 7, 6, 6)}, Stalls{}},
		"custom load":            {"cv32e40p", []step{op("t.next", 5, 6), use}, Stalls{LoadUse: 1}},
		"declared cost":          {"cv32e40p", []step{op("t.slow", 5, 6, 7)}, Stalls{Divide: 6}},
		"deep logic":             {"cv32e40p", []step{op("t.deep", 5, 6, 7)}, Stalls{Execute: 2}},
		"deep logic, no depth":   {"ideal", []step{op("t.deep", 5, 6, 7), op("t.slow", 5, 6, 7)}, Stalls{Divide: 6}},
		"class and a third port": {"ibex", []step{op("t.mac", 5, 6, 7)}, Stalls{Multiply: 3}},
		"coprocessor":            {"picorv32", []step{op("t.slow", 5, 6, 7)}, Stalls{Divide: 9}},
		"command after a store": {"from vexriscv\ncache fetch: size 0", []step{op("sw", 5, 0, 2).at(64), other, op("t.mac", 5, 6, 7)},
			Stalls{Dependency: 1, Multiply: 1}},
		"stored in time":   {"hazard3", []step{load, op("sw", 5, 0, 2)}, Stalls{}},
		"address too late": {"hazard3", []step{load, op("sw", 5, 0, 5)}, Stalls{LoadUse: 1}},
		"loop":             {"hazard3", []step{other, loop.jumps(), other, loop.jumps(), other, loop}, Stalls{Branch: 2}},
		"store then load": {"from vexriscv\ncache fetch: size 0", []step{load.at(64), other, other, op("sw", 5, 0, 2).at(64), other, load.at(64), load.at(64)},
			Stalls{DataCache: 12 + 5}},
		"two ways": {"cache data: size 64, line 16, ways 2, miss 10", []step{load.at(0), load.at(32), load.at(0), load.at(64), load.at(0), load.at(32)},
			Stalls{DataCache: 40}},
		"wait states": {"wait fetch = 2\nwait data = 3", []step{op("c.mv", 6, 5), op("c.mv", 6, 5), load}, Stalls{WaitStates: 7}},
		"counters": {"predictor counters: entries 4\npenalty branch = 3 * mispredicted",
			[]step{other, loop.jumps(), other, loop.jumps(), other, loop.jumps(), other, loop}, Stalls{Branch: 9}},
		"pipelined floats": {"generic", []step{op("fmul.s", 1, 2, 3), op("fmul.s", 4, 2, 3), op("fadd.s", 1, 1, 1)}, Stalls{Dependency: 2}},
		"a changed name":   {"from vexriscv\ncache fetch: size 0\nlet early = 9", []step{op("jal", 0, 8).jumps()}, Stalls{Jump: 9}},
	} {
		if got := run(bind(t, c.core), c.steps).Stalls; got != c.want {
			t.Errorf("%s: the stalls are %v, want %v", name, got, c.want)
		}
	}
}

func TestControlCosts(t *testing.T) {
	for name, want := range map[string]Control{
		"ideal":    {BranchCosts{1, 1, 1}, BranchCosts{1, 1, 1}, 1, 1, 0},
		"cv32e40p": {BranchCosts{3, 1, 2}, BranchCosts{3, 1, 2}, 2, 2, 1},
		"hazard3":  {BranchCosts{2, 1, 1.5}, BranchCosts{1, 1, 1.5}, 2, 2, 1},
		"vexriscv": {BranchCosts{4, 1, 2.5}, BranchCosts{2, 4, 3}, 2, 4, 1},
		"picorv32": {BranchCosts{5, 3, 4}, BranchCosts{5, 3, 4}, 3, 6, 0},
	} {
		if got := bind(t, name).Control; got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

func TestBundledCoresNameRealInstructions(t *testing.T) {
	set, err := isa.Load(isa.Config{March: "rv64gc"})
	if err != nil || len(Bundled()) < 7 {
		t.Fatal(err, Bundled())
	}
	for _, name := range Bundled() {
		c, err := Named(name)
		if err != nil || c.Name != name {
			t.Fatalf("%s: %v", name, err)
		}
		for _, w := range c.Mnemonics() {
			if set.Instr(w.Text) == nil {
				t.Errorf("%s names %s, which is no instruction", name, w.Text)
			}
		}
	}
}

var mistakes = map[string]string{
	"cycels load = 2":                         `t.core:2:1: error: cycels is not a known keyword`,
	"cycles laod = 2":                         `did you mean "load"?`,
	"cycles cv.mac = 2":                       "a mnemonic goes in quotes",
	"cycles load 2":                           `expected "=", ":" or the end of the line`,
	"cycles = 2":                              "this line is written as: cycles CLASS",
	"cycles load = taken":                     "taken is not a known name on this line",
	"cycles load = -1":                        "from 0 to 65536, not -1",
	"cycles load = 1.5":                       "whole numbers",
	"cycles load = min(1)":                    "two arguments",
	"penalty branch = length(5)":              "from 0 to 4",
	"reads size of load = 1":                  "not a known role",
	"reads load = cost":                       "cost is not a constant",
	"let a = a\ndepth = a":                    "in terms of itself",
	"from ibx":                                `did you mean "ibex"?`,
	"depth = 1\nfrom ibex":                    "must be the first line",
	"cache data: size 4096":                   "needs a size, a line",
	"cache data: size 96, line 32, miss 1":    "powers of two",
	"cache fetch: replay 1":                   "not a known property",
	"predictor counters":                      "power of two",
	"predictor backward: entries 4":           "has no properties",
	"attach axi":                              "plain, pcpi, cfu, cvxif",
	strings.Repeat("depth = 1\n", maxLines+1): "limit of 4096 lines",
}

func TestMistakes(t *testing.T) {
	for text, want := range mistakes {
		if _, err := Load(diag.NewSource("t.core", "core t \"t\"\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for text := range mistakes {
		f.Add(text[:min(len(text), 100)])
	}
	for _, name := range Bundled() {
		f.Add("from " + name + "\ncycles product = 1 + popcount(b) / 4")
	}
	set := bind(f, "ideal").Set
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Load(diag.NewSource("t.core", "core t \"t\"\n"+text)); err == nil {
			steps := []step{op("lw", 5, 0, 2).at(2), op("mul", 5, 5, 5).on(-1, 3), op("bne", 5, 0, -6).jumps(), op("t.mac", 5, 5, 5)}
			if cycles := run(c.Bind(set, nil), steps).Cycles(); cycles < 0 {
				t.Errorf("the steps take %d cycles", cycles)
			}
		}
	})
}
