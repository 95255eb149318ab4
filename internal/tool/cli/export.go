package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/export"
	"rivet/internal/tool/export/docs"
	"rivet/internal/tool/export/header"
	"rivet/internal/tool/export/opcodes"
	"rivet/internal/tool/export/rtl"
	"rivet/internal/tool/export/spike"
	"rivet/internal/tool/export/tablegen"
	"rivet/internal/tool/export/testvectors"
)

const mostVectors = 100000

func newExportCommand() *cobra.Command {
	var target targetFlags
	var output string
	var options testvectors.Options
	var port string
	hardware := func(format func(*export.Description, rtl.Options) (string, error)) func(*export.Description) (string, error) {
		return func(d *export.Description) (string, error) {
			return format(d, rtl.Options{Interface: core.Interface(port), Core: target.core, Seed: options.Seed, Count: options.Count})
		}
	}
	infallible := func(format func(*export.Description) string) func(*export.Description) (string, error) {
		return func(d *export.Description) (string, error) { return format(d), nil }
	}
	formats := map[string]func(*export.Description) (string, error){
		"header": infallible(header.Export), "opcodes": infallible(opcodes.Export), "tablegen": infallible(tablegen.Export),
		"spike": spike.Export, "docs": infallible(docs.Export),
		"verilog": hardware(rtl.Verilog), "testbench": hardware(rtl.Bench),
		"vectors": func(d *export.Description) (string, error) { return testvectors.Export(d, options) },
	}
	kinds := slices.Sorted(maps.Keys(formats))

	cmd := &cobra.Command{
		Use:   "export KIND FILE.isa",
		Short: "Hand a description to other tools",
		Long: `Writes a description, or a bundled extension given by name, in the form that another tool reads.
What that form cannot express gets a warning.

  header     a C header for stock gcc and clang: intrinsics, portable C and assembler macros
  opcodes    lines for riscv-opcodes
  tablegen   the feature, instructions and patterns for LLVM 22
  spike      the source of a plug-in for Spike's --extlib
  docs       a reference in Markdown
  vectors    inputs and results for an RTL test bench
  verilog    a unit that executes the instructions, behind an --interface
  testbench  a self-checking bench for that unit, or for your own with its ports`,
		Example: `  rivet export header xdsp.isa -o xdsp.h
  rivet export vectors -march=rv32imc --count 1000 xdsp.isa
  rivet export verilog --interface=pcpi xdsp.isa -o xdsp.v
  rivet export spike zvknf -o zvknf.cc`,
		Args: cobra.ExactArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return kinds, cobra.ShellCompDirectiveNoFileComp
			}
			return []string{"isa"}, cobra.ShellCompDirectiveFilterFileExt
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			format := formats[args[0]]
			switch {
			case format == nil:
				return diag.Usagef("%q is no kind of export; the kinds are %s", args[0], strings.Join(kinds, ", "))
			case port != "" && args[0] != "verilog" && args[0] != "testbench":
				return diag.Usagef("--interface is for verilog and testbench")
			case options.Count < 1 || options.Count > mostVectors:
				return diag.Usagef("--count must be from 1 to %d", mostVectors)
			}
			d, err := loadForExport(args[1], &target)
			if err != nil {
				return err
			}
			text, err := format(d)
			if err != nil {
				return err
			}
			report(cmd, d.Warnings)
			return fileio.Write(output, []byte(text))
		},
	}
	target.addTo(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "-", "write to `FILE`")
	cmd.Flags().StringVar(&port, "interface", "", "the unit's ports: `plain`, pcpi, cfu or cvxif (default: the --core's, or plain)")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "the seed of vectors and of a bench")
	cmd.Flags().IntVar(&options.Count, "count", 100, "the number of vectors, or of a bench's rows, for each instruction")
	cmd.Flags().IntVar(&options.VLEN, "vlen", 128, "the vector length of vectors, in `BITS`")
	return cmd
}

func loadForExport(name string, target *targetFlags) (*export.Description, error) {
	others, err := isa.ReadFiles(target.exts)
	if err != nil {
		return nil, err
	}
	config := isa.Config{March: target.march, Files: others, Experimental: true}
	if isa.IsBundled(name) && !fileio.IsRegular(name) {
		return export.LoadBundled(name, config)
	}
	sources, err := isa.ReadFiles([]string{name})
	if err != nil {
		return nil, err
	}
	return export.Load(sources[0], config)
}
