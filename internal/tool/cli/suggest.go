package cli

import (
	"fmt"
	"math"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/tool/suggest"
)

type suggestFlags struct {
	measuringFlags
	count, gates int
}

func newSuggestCommand() *cobra.Command {
	var f suggestFlags
	cmd := &cobra.Command{
		Use:   "suggest [cc flags] SOURCE... -o FILE.isa [-- ARG...]",
		Short: "Find the instructions that are worth adding for a program",
		Long: `Profiles a program on a core, and writes a description of the instructions that save it the most cycles.
It builds and runs the program with them, so each figure is measured. Where several sources define main, each
is a program, and an instruction must serve them all. With --ext it adds to what those files have.`,
		Example: `  rivet suggest -mcpu=cv32e40p --gates 15000 filter.c -o xfilter.isa
  rivet suggest -mcpu=ibex --count 4 --html curve.html encode.c decode.c -o xcodec.isa`,
		RunE: f.run,
	}
	f.addTo(cmd)
	cmd.Flags().IntVar(&f.count, "count", suggest.DefaultCount, "suggest at most `N` instructions")
	cmd.Flags().IntVar(&f.gates, "gates", math.MaxInt32, "keep them all together within `N` gates")
	cmd.Flags().Lookup("gates").DefValue = "0" // so that the help shows none
	return cmd
}

func (f *suggestFlags) run(cmd *cobra.Command, args []string) error {
	args, err := f.parse(cmd, args)
	if err != nil {
		return err
	}
	job, err := newOptimisingJob(cmd, args)
	switch {
	case err != nil:
		return err
	case f.count < 1 || f.count > suggest.MaxCount:
		return diag.Usagef("--count must be from 1 to %d", suggest.MaxCount)
	case f.gates < 1:
		return diag.Usagef("--gates must be at least 1")
	case job.Output == "" || job.Output == "-":
		return diag.Usagef("name the description to write, as in -o xmine.isa")
	}
	fileio.NoteInputs(job.Exts...)
	text, err := f.outputs("-", job.Output)
	if err != nil {
		return err
	}
	options := suggest.Options{Setup: f.Setup, Count: f.count, Gates: f.gates, Path: job.Output, Curve: f.json != "" || f.html != ""}
	const clearLine = "\r\x1b[K"
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if onTerminal {
		options.Progress = func(text string) { fmt.Fprint(os.Stderr, clearLine+text) }
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	result, err := suggest.Run(ctx, job, options)
	if onTerminal {
		fmt.Fprint(os.Stderr, clearLine)
	}
	if err == nil && result.Description != "" {
		err = fileio.Write(options.Path, []byte(result.Description))
	}
	if err != nil {
		return err
	}
	return f.write(result, text)
}
