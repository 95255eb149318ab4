package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/tool/driver"
)

func newAsCommand() *cobra.Command {
	var (
		target                     targetFlags
		output, code               string
		includes, symbols, defines []string
		debug                      bool
	)
	cmd := &cobra.Command{
		Use:   "as [flags] [FILE]",
		Short: "Assemble a file in GNU syntax",
		Long: `Assemble a file in GNU syntax, or the standard input, into an object.

A file whose name ends in .S goes through the C preprocessor first.`,
		Example: `  rivet as -march=rv32imac start.s -o start.o
  echo 'dsp.mac a0, a1, a2' | rivet as --ext xdsp.isa -o mac.o`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			input := driver.Input{Path: "-", Language: driver.Assembler}
			if len(args) > 0 {
				input.Path = args[0]
			}
			if extension := filepath.Ext(input.Path); extension == ".S" || extension == ".sx" {
				input.Language = driver.AssemblerCPP
			}
			job := target.job(cmd)
			job.Inputs, job.Stage, job.Output, job.Debug = []driver.Input{input}, driver.Object, output, debug
			job.IncludeDirs, job.AssemblerDefines = includes, symbols
			for _, directory := range includes {
				job.ClangFlags = append(job.ClangFlags, "-I"+directory)
			}
			for _, definition := range defines {
				job.ClangFlags = append(job.ClangFlags, "-D"+definition)
			}
			switch code {
			case "pic", "PIC", "no-pic":
				job.PIC = new(code != "no-pic")
			case "":
			default:
				return diag.Usagef("-f takes pic or no-pic")
			}
			return job.Run(cmd.OutOrStdout())
		},
	}
	target.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "a.out", "write the object to `FILE`")
	flags.StringArrayVarP(&includes, "include-dir", "I", nil, "search `DIR` for .include, .incbin and #include")
	flags.StringArrayVar(&symbols, "defsym", nil, "define a symbol, as `NAME=NUMBER`")
	flags.StringArrayVarP(&defines, "define", "D", nil, "define `NAME[=TEXT]` for the preprocessor")
	flags.BoolVarP(&debug, "gen-debug", "g", false, "add a line table for the assembly source")
	flags.StringVarP(&code, "code", "f", "", "`KIND` is pic or no-pic: -fpic makes la go through the GOT")
	return cmd
}
