package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/codegen"
	"rivet/internal/hardware"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

func newCheckCommand() *cobra.Command {
	var target targetFlags
	var free, legality bool
	cmd := &cobra.Command{
		Use:   "check [flags] FILE...",
		Short: "Check descriptions and run their tests",
		Long: `Check descriptions: types, encodings, collisions and tests.

The files are checked together, on RV32 and RV64 as their "requires" lines allow, with gcv and
whatever else they require enabled. With -march they are checked on that target alone.
A core's file is checked too, against the instructions of the others. A "cost" that an
instruction's logic cannot meet, on that core or on --core, gets a warning.`,
		Example: `  rivet check xdsp.isa
  rivet check --free xdsp.isa
  rivet check mine.core xdsp.isa
  rivet check --legality -march=rv32imc`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"isa", "core"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if paths = append(paths, target.exts...); len(paths) == 0 && !free && !legality {
				return diag.Usagef("name a description to check, as in: rivet check xdemo.isa")
			}
			paths, cores, err := splitOffCores(paths)
			if err != nil {
				return err
			}
			sets, problems := checkDescriptions(paths, &target)
			if problems.Err() == nil {
				problems = append(problems, checkCores(cores, sets)...)
				problems = append(problems, checkCosts(cores, target.core, sets)...)
			}
			if err := problems.Err(); err != nil {
				return err
			}
			report(cmd, problems)
			text := summarizeChecks(sets) + summarizeCores(cores)
			if free {
				var spaces []string
				for _, set := range sets {
					spaces = append(spaces, set.FreeSpace())
				}
				text += joinReports(sets, spaces)
			}
			if legality {
				var tables []string
				for _, set := range sets {
					table, err := codegen.Legality(set)
					if err != nil {
						return err
					}
					tables = append(tables, table)
				}
				text += joinReports(sets, tables)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	target.addTo(cmd)
	cmd.Flags().BoolVar(&free, "free", false, "show what is left of the custom opcodes")
	cmd.Flags().BoolVar(&legality, "legality", false, "show which operations are instructions, expanded or library calls")
	return cmd
}

// checkDescriptions loads files on each target that they are to be checked on. What is wrong at
// both register widths is reported once.
func checkDescriptions(paths []string, target *targetFlags) (sets []*isa.Set, problems diag.List) {
	note := func(found diag.List) {
		for _, d := range found {
			if !slices.ContainsFunc(problems, func(old *diag.Diagnostic) bool { return old.Pos == d.Pos && old.Severity == d.Severity }) {
				problems = append(problems, d)
			}
		}
	}
	files, err := isa.ReadFiles(paths)
	configs := []isa.Config{{March: target.march, Files: files, Experimental: target.experimental}}
	if err == nil && target.march == "" && len(files) > 0 {
		configs, err = isa.CheckConfigs(files)
	}
	if err != nil {
		return nil, diagnosticsOf(err)
	}
	for i, config := range configs {
		set, err := isa.Load(config)
		if err == nil && slices.ContainsFunc(set.Extensions, func(e *isa.Extension) bool { return len(e.Avoids) > 0 }) {
			err = codegen.CheckConditions(set)
		}
		if err == nil {
			sets = append(sets, set)
			note(set.Warnings)
			continue
		}
		known := len(problems)
		if note(diagnosticsOf(err)); i > 0 {
			for _, d := range problems[known:] {
				d.Notes = append(d.Notes, "this is with -march="+config.March)
			}
		}
	}
	return sets, problems
}

// checkCosts warns of each cost that cannot be met: on the cores that are being checked and on that of --core, or else
// on the default one.
func checkCosts(cores []*core.Core, named *core.Core, sets []*isa.Set) (warnings diag.List) {
	if named != nil || len(cores) == 0 {
		cores = append(slices.Clip(cores), cmp.Or(named, core.Default()))
	}
	for _, c := range cores {
		warned := map[diag.Pos]bool{} // a family, and each register width, has one declaration
		for _, set := range sets {
			if len(sets) > 1 && c.March != "" && !strings.HasPrefix(c.March, fmt.Sprint("rv", set.XLEN)) {
				continue
			}
			declared := slices.DeleteFunc(slices.Clone(set.Instrs), func(in *isa.Instr) bool { return !in.Ext.User || !in.CostDeclared })
			planned, _ := hardware.PlanAll(c, declared) // nothing is known of floats and vectors
			for _, in := range planned {
				if warning := in.Warning(c); warning != nil && !warned[warning.Pos] {
					warnings, warned[warning.Pos] = append(warnings, warning), true
				}
			}
		}
	}
	return warnings
}

func diagnosticsOf(err error) diag.List {
	if list, ok := errors.AsType[diag.List](err); ok {
		return list
	}
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return diag.List{d}
	}
	return diag.List{diag.Errorf(diag.Pos{}, "%v", err)}
}

// summarizeChecks returns a line for each description and register width.
func summarizeChecks(sets []*isa.Set) string {
	counted := func(n int, noun string) string {
		if n == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", n, noun)
	}
	var out strings.Builder
	for _, set := range sets {
		for _, e := range set.UserExtensions() {
			fmt.Fprintf(&out, "%s: ok on RV%d: %s, %s\n", e.Source.Name, set.XLEN, counted(len(e.Instrs), "instruction"), counted(e.Tests, "test"))
		}
	}
	return out.String()
}

// joinReports joins a report on each set, under headings if the reports differ.
func joinReports(sets []*isa.Set, reports []string) string {
	if len(slices.Compact(slices.Clone(reports))) == 1 {
		return reports[0]
	}
	text := ""
	for i, set := range sets {
		text += fmt.Sprintf("\nRV%d\n%s", set.XLEN, reports[i])
	}
	return text
}
