// Package cli is Rivet's command line: one file for each command, which parses flags and calls the
// package that does the work.
package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"rivet/internal/tool/driver"
)

// commands lists the commands in the order that the help shows.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newCCCommand(),
		newRunCommand(),
		newExportCommand(),
		newAsCommand(),
		newLDCommand(),
		newWhyCommand(),
		newCompareCommand(),
		newAreaCommand(),
		newSuggestCommand(),
		newOptCommand(),
		newShadeCommand(),
		newDisCommand(),
		newCheckCommand(),
		newNewCommand(),
	}
}

// NewRootCommand returns the whole tree of commands.
func NewRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "rivet",
		Short: "A RISC-V toolchain for people who design instructions",
		Long: `Rivet is a RISC-V toolchain for people who design instructions.

Describe an instruction once, in an .isa file, and give that file to any command with --ext.`,
		Example: `  rivet new xdemo
  rivet check xdemo.isa
  rivet compare --ext xdemo.isa xdemo.c`,
		Version:       driver.Version() + commit(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("rivet version {{.Version}}\n")
	root.AddCommand(commands()...)
	return root
}

// commit says which commit the program was built from, if Go has recorded that.
func commit() string {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	switch revision := settings["vcs.revision"]; {
	case revision == "":
		return ""
	case settings["vcs.modified"] == "true":
		return " (commit " + revision + ", modified)"
	default:
		return " (commit " + revision + ")"
	}
}
