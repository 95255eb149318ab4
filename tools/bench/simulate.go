package main

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"

	"rivet/internal/testing/reference"
)

// scaleForASecond returns the power of two that makes a workload last about a second under QEMU.
func (b *bench) scaleForASecond(march, workload string) int {
	once := measure(1, b.toolchain(march).QEMU(context.Background(), b.stockBuild(march, workload, 1)))[0]
	return 1 << max(int(math.Round(math.Log2(1000/once.cpu))), 0)
}

func (b *bench) nativeBuild(workload string, scale int) string {
	path := b.file(fmt.Sprintf("%s-native-%d", workload, scale))
	args := slices.Concat([]string{"-O2", fmt.Sprint("-DSCALE=", scale), "-o", path, b.source(workload), "-lm"}, reference.WorkloadFlags())
	return once(path, func() error { return reference.Run(exec.Command("clang-22", args...)) })
}

func (b *bench) simulation(marches []string) {
	table("Program | Scale | Rivet, ms | QEMU, ms | Times faster | Times native's time | Cost of --stats | Interpreter, times QEMU's time")
	for _, march := range marches {
		var ratios []float64
		for _, workload := range b.workloads {
			scale := b.scaleForASecond(march, workload)
			program := b.stockBuild(march, workload, scale)
			c := measure(b.runs, b.command("run", program), b.toolchain(march).QEMU(context.Background(), program),
				exec.Command(b.nativeBuild(workload, scale)), b.command("run", "--stats="+b.file("stats.json"), program))
			rivet, qemu, native, stats := c[0], c[1], c[2], c[3]
			interpreter := measure(1, b.command("run", "--engine=interp", program))[0]
			for _, other := range [...]cost{rivet, stats, interpreter} {
				sameOutput(qemu.output, other.output)
			}
			row("%s, %s | %d | %.0f | %.0f | %.2f | %.1f | %+.0f%% | %.1f", workload, march, scale, rivet.wall, qemu.wall,
				qemu.wall/rivet.wall, rivet.wall/native.wall, 100*(stats.wall/rivet.wall-1), interpreter.wall/qemu.wall)
			ratios = append(ratios, qemu.wall/rivet.wall)
		}
		row("**Geometric mean, %s** | | | | **%.2f** | | |", march, geometricMean(ratios))
	}
}

func (b *bench) customLoop(marches []string) {
	table("Program | xdsp instructions, ms | With --expand, ms | Ratio")
	for _, march := range marches {
		run := func(name string, flags ...string) *exec.Cmd {
			check(reference.Run(b.command(append([]string{"cc", "-O2", "-march=" + march, "--ext", b.testCase("select/xdsp.isa"),
				"-o", b.file(name), filepath.Join(b.repo, "tools", "bench", "programs", "dsp_loop.c")}, flags...)...)))
			return b.command("run", b.file(name))
		}
		c := measure(b.runs, run("described"), run("expanded", "--expand"))
		sameOutput(c[1].output, c[0].output)
		row("dsp_loop.c, %s | %.0f | %.0f | %.2f", march, c[0].wall, c[1].wall, c[0].wall/c[1].wall)
	}
}
