package cli

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa"
)

var (
	//go:embed starter/description.isa
	starterDescription string
	//go:embed starter/program.c.txt
	starterProgram string
)

func newNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new NAME",
		Short: "Start a description, and a C program that uses it",
		Long: `Write NAME.isa and NAME.c, which already work together. Existing files are never replaced.

By the standard's convention, the name of a custom extension starts with x.`,
		Example: `  rivet new xdemo
  rivet compare --ext xdemo.isa xdemo.c`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			stem := strings.TrimSuffix(args[0], ".isa")
			if err := writeStarter(stem); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), `Wrote %[1]s.isa and %[1]s.c. Next:
  rivet check %[1]s.isa
  rivet run --ext %[1]s.isa %[1]s.c
  rivet compare --ext %[1]s.isa %[1]s.c
`, stem)
			return err
		},
	}
}

func writeStarter(stem string) error {
	name := strings.ToLower(filepath.Base(stem))
	if !regexp.MustCompile(`^[a-z][a-z0-9_]{1,63}$`).MatchString(name) {
		return diag.Usagef("%q cannot name an extension; use a letter and then letters or digits, as in xdemo", name)
	}
	if isa.IsBundled(name) || name == "rv32" || name == "rv64" {
		return diag.Errorf(diag.Pos{}, "the name %s is taken; choose another, such as xdemo", name)
	}
	prefix := name
	if name[0] == 'x' && name[1] >= 'a' {
		prefix = name[1:]
	}
	fill := strings.NewReplacer("NAME", name, "PREFIX", prefix)
	files := [...]struct{ path, text string }{{stem + ".isa", starterDescription}, {stem + ".c", starterProgram}}
	for _, file := range files {
		if _, err := os.Lstat(file.path); err == nil {
			return diag.Errorf(diag.Pos{File: file.path}, "the file exists; remove it, or choose another name")
		}
	}
	for _, file := range files {
		if err := fileio.Write(file.path, []byte(fill.Replace(file.text))); err != nil {
			return err
		}
	}
	return nil
}
