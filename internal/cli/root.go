// Package cli is Rivet's command line: one file for each command, which parses flags and calls the
// package that does the work.
package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// commands lists the commands in the order that the help shows.
func commands() []*cobra.Command {
	return []*cobra.Command{}
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "rivet",
		Short: "A RISC-V toolchain for people who design instructions",
		Long: `Rivet is a RISC-V toolchain for people who design instructions.

Describe an instruction once, in an .isa file, and give that file to any command with --ext.`,
		Example: `  rivet new xdemo
  rivet check xdemo.isa
  rivet compare --ext xdemo.isa xdemo.c`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("rivet {{.Version}}\n")
	root.AddCommand(commands()...)
	return root
}

// version returns the module's version, which Go derives from the repository's tags and commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0"
}
