package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"rivet/internal/tool/driver"
)

func newLDCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ld [flags] FILE...",
		Short: "Link objects and archives into a static program",
		Long: `Links objects and archives into a static program, with the flags of GNU ld.

  -o FILE, -e SYMBOL       name the output and the entry point
  -T SCRIPT                follow a linker script
  -L DIR, -l NAME          search for libNAME.a
  --libc=NAME              add the start-up files and libraries of picolibc or glibc
  --gc-sections            drop the sections that nothing uses
  --oformat FORMAT         elf, binary, ihex or verilog (with --verilog-data-width N)
  -Map FILE                write a map; --print-memory-usage shows how full each region is
  -r                       join the inputs into one object
  --no-relax               keep calls and addresses at full length; --no-relax-gp, those near gp
  --orphan-handling MODE   place, warn, error or discard the sections that the script omits
  --sort-section KEY       sort sections by name or alignment
  -s, -S                   strip all symbols, or debug information
  -u --defsym --wrap --whole-archive -Ttext= --section-start= --eh-frame-hdr @FILE`,
		Example: `  rivet ld -T board.ld --gc-sections --oformat ihex -o firmware.hex start.o main.o
  rivet ld --libc=glibc -o server server.o`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wantsHelp(args) {
				return cmd.Help()
			}
			if slices.Contains(args, "--version") || slices.Equal(args, []string{"-v"}) {
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "rivet ld version %s (compatible with GNU linkers)\n", driver.Version())
				return err
			}
			return driver.RunLinker(args, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
}
