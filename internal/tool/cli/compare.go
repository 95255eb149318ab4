package cli

import (
	"cmp"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/tool/compare"
)

// compareFlags are those of "rivet compare" that are not cc's.
type compareFlags struct {
	compare.Options
	json, html string // the files to write, "-" for standard output
	input      string
}

func newCompareCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compare [cc flags] SOURCE... [-- ARG...]",
		Short: "Show what the extensions save in a program",
		Long: `Builds a program with and without its extensions, at -O2 by default, and runs both. It fails if their
outputs differ, and otherwise shows instructions, cycles and code size: in total, by function and by instruction.

  --json[=FILE]          the same for scripts, by default to standard output
  --html FILE.html       one page with charts, and each hot loop's two listings side by side
  --baseline=ISA         the -march to compare against; by default the same, less the extensions
  --input=FILE           standard input for both runs
  --vlen=N, --max-instructions=N   as for rivet run`,
		Example: `  rivet compare --ext xdsp.isa filter.c
  rivet compare --ext xdsp.isa --html report.html filter.c -- samples.raw
  rivet compare -march=rv64gc_zba_zbb --json filter.c`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			var f compareFlags
			if end := slices.Index(args, "--"); end >= 0 {
				args, f.Args = args[:end], args[end+1:]
			}
			if wantsHelp(args) {
				return cmd.Help()
			}
			return f.run(cmd, args)
		},
	}
}

// take removes the command's own flags from args.
func (f *compareFlags) take(args []string) (rest []string, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		name, value, joined := strings.Cut(args[i], "=")
		optional := name == "--json" || name == "--html"
		if !optional && !slices.Contains([]string{"--baseline", "--input", "--vlen", "--max-instructions"}, name) {
			rest = append(rest, args[i])
			continue
		}
		if !joined && i+1 < len(args) && (!optional || args[i+1] == "-" || slices.Contains([]string{".json", ".html", ".htm"}, filepath.Ext(args[i+1]))) {
			i++
			value = args[i]
		}
		if value == "" && !optional {
			return nil, diag.Usagef("%s needs a value", name)
		}
		err = f.set(name, value)
	}
	return rest, err
}

func (f *compareFlags) set(name, value string) error {
	switch name {
	case "--json":
		f.json = cmp.Or(value, "-")
	case "--html":
		f.html = cmp.Or(value, "-")
	case "--baseline":
		f.Baseline = value
	case "--input":
		f.input = value
	case "--vlen":
		vlen, _ := strconv.Atoi(value)
		if f.Machine.VLEN = vlen; vlen < 128 || vlen > 4096 || vlen&(vlen-1) != 0 {
			return diag.Usagef("--vlen must be a power of two from 128 to 4096")
		}
	case "--max-instructions":
		if err := (*countValue)(&f.Machine.MaxInstructions).Set(value); err != nil {
			return diag.Usagef("--max-instructions: %v", err)
		}
	}
	return nil
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	args, err := f.take(args)
	if err != nil {
		return err
	}
	job, err := newOptimisingJob(cmd, args)
	if err != nil {
		return err
	}
	// -o takes what would go to standard output.
	text, printed := cmp.Or(job.Output, "-"), 0
	for _, path := range [...]*string{&f.json, &f.html} {
		if *path == "-" {
			*path, printed = text, printed+1
		}
	}
	if printed > 1 {
		return diag.Usagef("--json and --html cannot share one output; name a file, as in --html=report.html")
	}
	if f.input != "" {
		if f.Stdin, err = fileio.Read(f.input); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	result, err := compare.Run(ctx, job, f.Options)
	if err != nil {
		return err
	}
	outputs := []string{f.json, f.html}
	if printed == 0 {
		outputs = append(outputs, text)
	}
	if err := fileio.CheckOutputs(outputs...); err != nil {
		return err
	}
	if err := cmp.Or(writeRendered(f.json, result.JSON), writeRendered(f.html, result.HTML)); err != nil || printed > 0 {
		return err
	}
	return fileio.Write(text, result.Text())
}

func writeRendered(path string, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	data, err := render()
	if err != nil {
		return err
	}
	return fileio.Write(path, data)
}
