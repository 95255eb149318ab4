package rtl

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/hardware"
	"rivet/internal/hardware/area"
	"rivet/internal/hardware/unit"
	"rivet/internal/hardware/verilog"
	"rivet/internal/isa/core"
	"rivet/internal/testing/harness"
)

// synthesis is the script that defines a gate. It starts after the step of `synth` that keeps only one module, and a
// latch would stop dfflegalize.
const synthesis = `synth -flatten -run coarse:; async2sync; dfflegalize -cell $_DFF_P_ x; techmap; abc -g cmos2; opt_clean; ` +
	`log RESULTS; stat -tech cmos; ltp -noff`

// TestEstimatesAgainstYosys synthesises a unit for each instruction. Unless it is thorough it takes a sample, with few
// large ones, since Yosys needs seconds for each.
func TestEstimatesAgainstYosys(t *testing.T) {
	harness.Need(t, "yosys")
	const stride, large, transistors = 20, 4000, 4
	type sample struct {
		name string
		area.Estimate
	}
	var samples []sample
	var source strings.Builder
	add := func(name string, plans ...*unit.Plan) {
		u := unit.Build(plans, unit.Options{})
		estimate := must(area.Measure(u.Netlist, u.Roots(), area.Small))(t)
		if thorough() || estimate.Gates < large {
			source.WriteString(verilog.Module(fmt.Sprint("m", len(samples)), u.Netlist, text))
			samples = append(samples, sample{name, estimate})
		}
	}
	count := 0
	for _, d := range descriptions(t, 8) {
		planned, problems := hardware.PlanAll(core.Default(), d.Variants[0].Instrs)
		if problems != nil {
			t.Fatal(problems)
		}
		for _, in := range planned {
			if count++; thorough() || count%stride == 0 {
				add(in.Instr.Mnemonic, in.Plan)
			}
		}
		if d.Name == "xnet" || d.Name == "xstatus" {
			add(d.Name, hardware.Plans(planned)...)
		}
	}
	// A file that is named on the command line is not elaborated until a top module is chosen.
	_, log, _ := strings.Cut(harness.Run(t, "", "yosys", "-p", "read_verilog "+save(t, "all.v", source.String())+"; "+synthesis), "\nRESULTS")
	figure := func(pattern string, module int) float64 {
		match := regexp.MustCompile(fmt.Sprintf(pattern, module)).FindStringSubmatch(log)
		if match == nil {
			t.Fatalf("Yosys says nothing of %s", samples[module].name)
		}
		return must(strconv.ParseFloat(match[1], 64))(t)
	}
	var closeGates, closeDepths int
	for i, s := range samples {
		gates := figure(`(?s)=== m%d ===.*?transistors:\s+(\d+)`, i) / transistors
		depth := figure(`path in m%d \(length=(\d+)`, i)
		t.Logf("%s: %d gates against %.0f, depth %d against %.0f", s.name, s.Gates, gates, s.Depth, depth)
		ratio := float64(s.Gates) / gates
		if math.Abs(ratio-1) <= 0.25 {
			closeGates++
		}
		if math.Abs(float64(s.Depth)/depth-1) <= 0.25 {
			closeDepths++
		}
		if gates > 200 && max(ratio, 1/ratio) >= 2 {
			t.Errorf("%s is estimated at %d gates, but has %.0f", s.name, s.Gates, gates)
		}
	}
	t.Logf("of %d units, %d have gates and %d have a depth within 25%%", len(samples), closeGates, closeDepths)
	tenths := 8 // a small sample varies more
	if thorough() {
		tenths = 9
	}
	if len(samples) < 20 || 10*closeGates < tenths*len(samples) || 10*closeDepths < 6*len(samples) {
		t.Error("too few estimates are close")
	}
}
