package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/tool/driver"
)

// parse takes the command line, and returns the program with its arguments. It returns none if help is wanted.
func (f *runFlags) parse(cmd *cobra.Command, args []string) ([]string, error) {
	split, err := splitRunArgs(cmd.Flags(), args)
	if help, _ := cmd.Flags().GetBool("help"); help || err != nil {
		return nil, err
	}
	if len(split.program) == 0 {
		return nil, diag.Usagef("name a program, or a source to compile")
	}
	f.job = f.target.job(cmd)
	f.job.Together = true
	if isSource(split.program[0]) {
		split.compiler = slices.Insert(split.compiler, split.sourceAt, split.program[0])
	}
	return split.program, f.job.Parse(split.compiler)
}

func isSource(path string) bool { return driver.LanguageOf(path) != driver.Linkable }

// build returns the program that a source makes, and its arguments. Further sources that follow it are arguments too,
// unless the program cannot be linked without them, or -flto asks for several.
func (f *runFlags) build(args []string) (image []byte, rest []string, err error) {
	more := 1
	for more < len(args) && isSource(args[more]) && fileio.IsRegular(args[more]) {
		more++
	}
	if alone := *f.job; more == 1 || !f.job.LTO {
		image, err = alone.Build()
		if more == 1 || err == nil || !strings.Contains(err.Error(), "undefined symbol") {
			return image, args, err
		}
	}
	for _, path := range args[1:more] {
		f.job.AddInput(path)
	}
	image, err = f.job.Build()
	return image, slices.Concat(args[:1], args[more:]), err
}

// load reads a program, or builds one from sources. It returns the program's arguments too.
func (f *runFlags) load(cmd *cobra.Command, args []string) (*sim.Program, []string, error) {
	var image []byte
	var config isa.Config
	var err error
	path := args[0]
	if isSource(path) {
		image, args, err = f.build(args)
	} else if image, err = fileio.Read(path); err == nil {
		config = isa.Config{March: f.job.March}
		config.Files, err = isa.ReadFiles(f.job.Exts)
	}
	if err != nil {
		return nil, nil, err
	}
	program, err := sim.Load(path, image, config)
	if err != nil {
		return nil, nil, err
	}
	report(cmd, program.Notes)
	if f.job.Core == nil {
		f.job.Core, err = driver.RecordedCore(path, program.File)
	}
	return program, args, cmp.Or(err, f.varch.check(program))
}
