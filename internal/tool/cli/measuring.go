package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/tool/compare"
)

// measuringFlags are what compare and suggest take beside cc's flags: how to run programs, and where the report goes.
type measuringFlags struct {
	compare.Setup
	machine    machineFlags
	json, html string // the files to write, "-" for standard output
	input      string
}

func (f *measuringFlags) addTo(cmd *cobra.Command) {
	cmd.DisableFlagParsing = true // gcc's spellings are the driver's to read
	f.machine.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.json, "json", "", "write the report for scripts to `FILE`, or print it")
	flags.StringVar(&f.html, "html", "", "write the report as one page with charts to `FILE`, or print it")
	flags.StringVar(&f.input, "input", "", "give every run this `FILE` as standard input")
	flags.Lookup("json").NoOptDefVal, flags.Lookup("html").NoOptDefVal = "-", "-"
}

// parse sets the command's own flags, and returns the driver's. What follows "--" is for the program.
func (f *measuringFlags) parse(cmd *cobra.Command, args []string) (rest []string, err error) {
	if end := slices.Index(args, "--"); end >= 0 {
		args, f.Args = args[:end], args[end+1:]
	}
	if wantsHelp(args) {
		return nil, pflag.ErrHelp
	}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		flag := cmd.Flags().Lookup(strings.TrimPrefix(name, "--"))
		if flag == nil || !strings.HasPrefix(name, "--") {
			rest = append(rest, args[i])
			continue
		}
		// A report's file may follow its flag, if its name shows that it is no source.
		needsValue, takesReport := flag.NoOptDefVal == "", flag.NoOptDefVal == "-"
		if !joined && i+1 < len(args) && (needsValue || takesReport && isReportName(args[i+1])) {
			i++
			value = args[i]
		}
		if value = cmp.Or(value, flag.NoOptDefVal); value == "" {
			return nil, diag.Usagef("%s needs a value", name)
		}
		if err := flag.Value.Set(value); err != nil {
			return nil, diag.Usagef("%s: %v", name, err)
		}
	}
	if err := f.machine.check(); err != nil {
		return nil, err
	}
	f.Machine, f.Start = f.machine.options, f.machine.start
	if f.input != "" {
		f.Stdin, err = fileio.Read(f.input)
	}
	fileio.NoteInputs(f.Args...)
	return rest, err
}

func isReportName(arg string) bool {
	return arg == "-" || slices.Contains([]string{".json", ".html", ".htm"}, filepath.Ext(arg))
}

// printedReport is the result of a command, in its three forms.
type printedReport interface {
	Text() []byte
	JSON() ([]byte, error)
	HTML() ([]byte, error)
}

// outputs decides where each form goes, and fails before any work is done if that cannot be. The text goes
// to the main output unless another form does.
func (f *measuringFlags) outputs(main string, others ...string) (text string, err error) {
	printed := 0
	for _, path := range [...]*string{&f.json, &f.html} {
		if *path == "-" {
			*path, printed = main, printed+1
		}
	}
	if printed > 1 {
		return "", diag.Usagef("--json and --html cannot share one output; name a file, as in --html=report.html")
	}
	if printed == 0 {
		text = main
	}
	return text, fileio.CheckOutputs(append(others, f.json, f.html, text)...)
}

func (f *measuringFlags) write(r printedReport, text string) error {
	// Only now are all inputs known, such as headers.
	if err := fileio.CheckOutputs(f.json, f.html, text); err != nil {
		return err
	}
	plain := func() ([]byte, error) { return r.Text(), nil }
	return cmp.Or(writeRendered(f.json, r.JSON), writeRendered(f.html, r.HTML), writeRendered(text, plain))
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
