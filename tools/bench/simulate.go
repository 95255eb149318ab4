package main

import (
	"context"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"rivet/internal/testing/reference"
)

// scaleForASecond returns the power of two that makes a workload last about a second under QEMU.
func (b *bench) scaleForASecond(march, workload string) int {
	once := measure(1, b.toolchain(march).QEMU(context.Background(), b.stockBuild(march, workload, 1)))[0]
	return 1 << max(int(math.Round(math.Log2(1000/once.cpu))), 0)
}

func (b *bench) simulation(marches []string) {
	table("Program | Scale | Rivet, ms | QEMU, ms | Times faster")
	for _, march := range marches {
		var ratios []float64
		for _, workload := range b.workloads {
			scale := b.scaleForASecond(march, workload)
			program := b.stockBuild(march, workload, scale)
			c := measure(b.runs, b.command("run", program), b.toolchain(march).QEMU(context.Background(), program))
			rivet, qemu := c[0], c[1]
			sameOutput(qemu.output, rivet.output)
			row("%s, %s | %d | %.0f | %.0f | %.2f", workload, march, scale, rivet.wall, qemu.wall, qemu.wall/rivet.wall)
			if isInteger(workload) {
				ratios = append(ratios, qemu.wall/rivet.wall)
			}
		}
		row("**Geometric mean of the integer programs, %s** | | | | %s", march, summary(ratios))
	}
}

func (b *bench) timedSimulation(marches []string) {
	cores := []string{"generic", "cv32e40p", "hazard3", "vexriscv"}
	table("Times QEMU's speed, with --stats | " + strings.Join(cores, " | "))
	for _, march := range marches {
		var results columns
		for _, workload := range b.workloads {
			program := b.stockBuild(march, workload, b.scaleForASecond(march, workload))
			commands := []*exec.Cmd{b.toolchain(march).QEMU(context.Background(), program)}
			for _, core := range cores {
				commands = append(commands, b.command("run", "--core", core, "--stats="+b.file("stats.json"), program))
			}
			c := measure(b.runs, commands...)
			var ratios []float64
			for _, timed := range c[1:] {
				sameOutput(c[0].output, timed.output)
				ratios = append(ratios, c[0].wall/timed.wall)
			}
			results.row(workload+", "+march, ratios...)
		}
		results.close(march)
	}
}

// tracing runs one small program, since a trace of a second's work would fill a disk.
func (b *bench) tracing(marches []string) {
	table("Program | Million instructions | With --trace, million a second | Interpreter, times QEMU's time")
	for _, march := range marches {
		program := b.stockBuild(march, "diff", 1)
		c := measure(b.runs, b.command("run", "--trace="+os.DevNull, program), b.command("run", "--engine=interp", program),
			b.toolchain(march).QEMU(context.Background(), program))
		instructions := b.execute(program).Instructions
		row("diff, %s | %.1f | %.1f | %.1f", march, instructions/1e6, instructions/1e3/c[0].wall, c[1].wall/c[2].wall)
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
