package main

import "strings"

func (b *bench) codeQuality(marches []string) {
	table("Program | Rivet, million instructions | llc | Ratio | Rivet, bytes | llc | Ratio")
	for _, march := range marches {
		var counts, sizes []float64
		for _, workload := range b.workloads {
			theirs, ours := b.stockBuild(march, workload, 1), b.rivetBuild(march, workload)
			llc := b.execute(theirs)
			rivet := b.executeLike(llc, ours)
			count, size := rivet.Instructions/llc.Instructions, codeSize(ours)/codeSize(theirs)
			row("%s, %s | %.1f | %.1f | %.3f | %.0f | %.0f | %.3f", workload, march,
				rivet.Instructions/1e6, llc.Instructions/1e6, count, codeSize(ours), codeSize(theirs), size)
			counts, sizes = append(counts, count), append(sizes, size)
		}
		row("**Geometric mean, %s** | | | %s | | | %s", march, summary(counts), summary(sizes))
	}
}

const vendorMarches = "rv64gc_zba_zbb_zbs_zicond," +
	"rv64gc_xtheadba_xtheadbb_xtheadbs_xtheadcondmov_xtheadmac_xtheadmemidx," +
	"rv32imac_xcvalu_xcvbi_xcvmac_xcvmem"

// vendorSavings sets each compiler's build with the extensions against its own build without them.
func (b *bench) vendorSavings(marches []string) {
	for _, march := range marches {
		base, extensions, _ := strings.Cut(march, "_")
		table(base + " with " + strings.ReplaceAll(extensions, "_", ", ") + " | Rivet saves | llc saves | Difference, points")
		var ours, theirs []float64
		saving := func(name string, rivet, llc float64) {
			row("%s | %.1f%% | %.1f%% | %+.1f", name, 100*(1-rivet), 100*(1-llc), 100*(llc-rivet))
		}
		for _, workload := range b.workloads {
			plain := b.execute(b.stockBuild(base, workload, 1))
			llc := b.executeLike(plain, b.stockBuild(march, workload, 1)).Instructions / plain.Instructions
			rivet := b.executeLike(plain, b.rivetBuild(march, workload)).Instructions / b.executeLike(plain, b.rivetBuild(base, workload)).Instructions
			saving(workload, rivet, llc)
			ours, theirs = append(ours, rivet), append(theirs, llc)
		}
		saving("**Geometric mean**", geometricMean(ours), geometricMean(theirs))
	}
}

func (b *bench) flagsCost(marches []string) {
	table("Program | With xflags, million instructions | Plain | Ratio")
	for _, march := range marches {
		for _, workload := range b.workloads {
			plain := b.execute(b.rivetBuild(march, workload))
			flags := b.executeLike(plain, b.rivetBuild(march, workload, "--ext", b.testCase("flags/xflags.isa")))
			row("%s, %s | %.1f | %.1f | %.3f", workload, march, flags.Instructions/1e6, plain.Instructions/1e6, flags.Instructions/plain.Instructions)
		}
	}
}
