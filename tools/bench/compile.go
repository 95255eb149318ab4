package main

import (
	"os"
	"os/exec"
	"slices"

	"rivet/internal/testing/reference"
)

func (b *bench) compile(march, ir string, flags ...string) *exec.Cmd {
	return b.command(append([]string{"cc", "-O2", "-march=" + march, "-c", "-o", b.file("rivet.o"), ir}, flags...)...)
}

func (b *bench) compileTime(marches []string) {
	table("Program | Rivet, ms | llc, ms | Times faster | Rivet CPU, ms | llc CPU, ms | Times less CPU | Rivet, MB | llc, MB")
	var all, large []float64
	for _, march := range marches {
		for _, workload := range b.workloads {
			ir := b.stockBuild(march, workload, 1) + ".ll"
			c := measure(b.runs, b.compile(march, ir), b.toolchain(march).LLC(b.file("llc.o"), ir))
			row("%s, %s | %.0f | %.0f | %.1f | %.0f | %.0f | %.1f | %.0f | %.0f", workload, march,
				c[0].wall, c[1].wall, c[1].wall/c[0].wall, c[0].cpu, c[1].cpu, c[1].cpu/c[0].cpu, c[0].memory, c[1].memory)
			if all = append(all, c[1].wall/c[0].wall); workload == "js" || workload == "image" {
				large = append(large, c[1].wall/c[0].wall)
			}
		}
	}
	if large != nil {
		row("**Geometric mean, js and image** | | | %s | | | | |", summary(large))
	}
	row("**Geometric mean, all** | | | %s | | | | |", summary(all))
}

func (b *bench) latency(marches []string) {
	table("Case | Time, ms | Against | Time, ms | Ratio")
	compare := func(name string, c cost, peer string, peerCost cost) {
		row("%s | %.1f | %s | %.1f | %.2f", name, c.wall, peer, peerCost.wall, c.wall/peerCost.wall)
	}
	const vectorMarch = "rv64gcv"
	tools, source, ir := b.toolchain(vectorMarch), b.file("one.c"), b.file("one.ll")
	check(os.WriteFile(source, []byte("int f(int a, int b, int c) { return a + b * c; }\n"), 0o666))
	check(tools.IR(ir, source))
	c := measure(5*b.runs, b.compile(vectorMarch, ir), tools.LLC(b.file("llc.o"), ir))
	compare("One function, "+vectorMarch, c[0], "llc", c[1])

	for _, march := range marches {
		description := b.file("xdsp.isa")
		text := must(os.ReadFile(b.testCase("select/xdsp.isa")))
		check(os.WriteFile(description, text, 0o666))
		ir := b.stockBuild(march, "js", 1) + ".ll"
		c = measure(3*b.runs, b.compile(march, ir, "--ext", description), b.compile(march, ir))
		compare("js's IR with xdsp, "+march, c[0], "without", c[1])

		cache := b.file("cache")
		check(os.RemoveAll(cache))
		build := b.command(slices.Concat([]string{"cc", "-O2", "-march=" + march, "--ext", description, "-o", b.file("js"), b.source("js")}, reference.WorkloadFlags())...)
		build.Env = append(os.Environ(), "RIVET_CACHE="+cache)
		first := measure(1, build)[0]
		const added = "\ninstr dsp.nand rd, rs1, rs2 {\n    encoding 1111111 rs2 rs1 000 rd 0001011\n    x[rd] = ~(x[rs1] & x[rs2])\n}\n"
		check(os.WriteFile(description, append(text, added...), 0o666))
		compare("js.c after adding an instruction, "+march, measure(1, build)[0], "first build", first)
	}
}

func (b *bench) assembleAndLink(marches []string) {
	table("Step | Rivet, ms | Peer | Time, ms | Times faster | Rivet CPU, ms | Peer CPU, ms")
	for _, march := range marches {
		compare := func(step, peer string, ours, theirs *exec.Cmd) {
			c := measure(3*b.runs, ours, theirs)
			row("%s js, %s | %.1f | %s | %.1f | %.1f | %.1f | %.1f", step, march, c[0].wall, peer, c[1].wall, c[1].wall/c[0].wall, c[0].cpu, c[1].cpu)
		}
		tools, program := b.toolchain(march), b.stockBuild(march, "js", 1)
		assembly := once(program+".s", func() error { return reference.Run(tools.LLC(program+".s", program+".ll", "-filetype=asm")) })
		compare("Assemble", "llvm-mc", b.command("as", "-march="+march, "-o", b.file("rivet.o"), assembly), tools.MC(b.file("mc.o"), assembly))
		args := must(tools.LinkArgs(b.file("linked"), program+".o"))
		compare("Link", "lld", b.command(append([]string{"ld"}, args...)...), exec.Command("ld.lld-22", args...))
	}
}
