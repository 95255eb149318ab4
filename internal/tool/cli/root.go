// Package cli is Rivet's command line: one file for each command, which parses flags and calls the
// package that does the work.
package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"rivet/internal/tool/driver"
)

// commands lists the commands in the order that the help shows.
var commands = [...]struct {
	name string
	make func() *cobra.Command
}{
	{"cc", newCCCommand},
	{"run", newRunCommand},
	{"export", newExportCommand},
	{"as", newAsCommand},
	{"ld", newLDCommand},
	{"why", newWhyCommand},
	{"compare", newCompareCommand},
	{"area", newAreaCommand},
	{"suggest", newSuggestCommand},
	{"opt", newOptCommand},
	{"shade", newShadeCommand},
	{"dis", newDisCommand},
	{"check", newCheckCommand},
	{"new", newNewCommand},
}

// NewRootCommand returns the whole tree of commands.
func NewRootCommand() *cobra.Command {
	root := newBareRoot()
	root.Version = driver.Version() + commit()
	root.SetVersionTemplate("rivet version {{.Version}}\n")
	for _, c := range commands {
		root.AddCommand(c.make())
	}
	return root
}

// rootFor returns as much of the tree as a command line can reach, since to declare every command's flags takes
// as long as to compile a small function.
func rootFor(args []string) *cobra.Command {
	for _, c := range commands {
		if len(args) > 0 && args[0] == c.name {
			root := newBareRoot()
			root.AddCommand(c.make())
			root.CompletionOptions.DisableDefaultCmd = true
			return root
		}
	}
	return NewRootCommand()
}

func newBareRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	return &cobra.Command{
		Use:   "rivet",
		Short: "A RISC-V toolchain for people who design instructions",
		Long: `Rivet is a RISC-V toolchain for people who design instructions.

Describe an instruction once, in an .isa file, and give that file to any command with --ext.`,
		Example: `  rivet new xdemo
  rivet check xdemo.isa
  rivet compare --ext xdemo.isa xdemo.c`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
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
