package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/testing/reference"
)

var realCores = []string{"cv32e40p", "ibex", "hazard3"}

func (b *bench) cycles(marches []string) {
	table("Rivet's cycles over llc's | " + strings.Join(realCores, " | "))
	for _, march := range marches {
		var results columns
		for _, workload := range b.workloads {
			var ratios []float64
			for _, core := range realCores {
				llc := b.execute(b.stockBuild(march, workload, 1), "--core", core)
				ratios = append(ratios, b.executeLike(llc, b.rivetBuild(march, workload, "--core", core), "--core", core).Cycles/llc.Cycles)
			}
			results.row(workload+", "+march, ratios...)
		}
		results.close(march)
	}
}

// gcc returns a run of gcc, with picolibc's headers.
func (b *bench) gcc(march string, args ...string) *exec.Cmd {
	target := []string{"-march=" + march, "-mabi=" + b.toolchain(march).ABI, "--specs=picolibc.specs"}
	return exec.Command("riscv64-unknown-elf-gcc", slices.Concat(target, reference.WorkloadFlags(), args)...)
}

// peers links every compiler's object in the same way.
func (b *bench) peers(marches []string) {
	const core = "cv32e40p"
	table("Rivet's cycles on " + core + " over those of | gcc | clang | clang for scr1-max | The best of them")
	for _, march := range marches {
		tools := b.toolchain(march)
		var results columns
		for _, workload := range b.workloads {
			build := func(name string, compile func(args ...string) *exec.Cmd, flags ...string) (program string) {
				program = b.file(workload + "-" + march + "-" + name)
				check(reference.Run(compile(append(flags, "-O3", "-c", "-o", program+".o", b.source(workload))...)))
				check(tools.Link(program, program+".o"))
				return program
			}
			peer := func(name string, compile func(args ...string) *exec.Cmd, flags ...string) string {
				return once(b.file(workload+"-"+march+"-"+name), func() error { build(name, compile, flags...); return nil })
			}
			ours := b.execute(build("rivet", b.command, slices.Concat([]string{"cc", "-march=" + march, "--core", core}, reference.WorkloadFlags())...), "--core", core)
			var ratios []float64
			for _, program := range []string{
				peer("gcc", func(args ...string) *exec.Cmd { return b.gcc(march, args...) }),
				peer("clang", tools.Clang), peer("scr1", tools.Clang, "-mtune=syntacore-scr1-max"),
			} {
				ratios = append(ratios, ours.Cycles/b.executeLike(ours, program, "--core", core).Cycles)
			}
			results.row(workload+", "+march, append(ratios, slices.Max(ratios))...)
		}
		results.close(march)
	}
}

// size has each compiler link with its own linker and script, since relaxation is part of the contest.
func (b *bench) size(marches []string) {
	table("Program | Rivet, bytes | gcc | Ratio")
	sources := must(filepath.Glob(filepath.Join(b.repo, "tools", "bench", "programs", "firmware_*.c")))
	for _, workload := range b.workloads {
		sources = append(sources, b.source(workload))
	}
	for _, march := range marches {
		var ratios []float64
		for _, source := range sources {
			name, flags := strings.TrimSuffix(filepath.Base(source), ".c"), []string{"-Os", "-msave-restore", "-ffunction-sections", "-fdata-sections"}
			ours, theirs := b.file("small"), b.file(name+"-"+march+"-small")
			rivet := slices.Concat([]string{"cc", "-march=" + march}, reference.WorkloadFlags(), flags)
			check(reference.Run(b.command(slices.Concat(rivet, []string{"-c", "-o", ours + ".o", source})...)))
			check(reference.Run(b.command(slices.Concat(rivet, []string{"-Wl,--gc-sections", "-o", ours, ours + ".o"})...)))
			once(theirs, func() error {
				check(reference.Run(b.gcc(march, slices.Concat(flags, []string{"-c", "-o", theirs + ".o", source})...)))
				return reference.Run(b.gcc(march, "--oslib=semihost", "-Wl,--defsym=__flash_size=16M,--defsym=__ram_size=256M", "-o", theirs, theirs+".o"))
			})
			ratio := codeSize(ours) / codeSize(theirs)
			row("%s, %s | %.0f | %.0f | %.3f", name, march, codeSize(ours), codeSize(theirs), ratio)
			ratios = append(ratios, ratio)
		}
		row("**Geometric mean, %s** | | | %s", march, summary(ratios))
	}
}
