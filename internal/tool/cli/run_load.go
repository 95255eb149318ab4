package cli

import (
	"github.com/spf13/cobra"

	"rivet/internal/base/fileio"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/tool/driver"
)

// sourceFlags are the flags of "rivet cc" that "rivet run" passes on when it is given a source.
type sourceFlags struct {
	level, libc                  string
	defines, includes, libraries []string
	expand, debug                bool
}

func (s *sourceFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&s.level, "optimize", "O", "2", "compile a source at this `LEVEL`")
	flags.StringArrayVarP(&s.defines, "define", "D", nil, "define a `MACRO` in a source")
	flags.StringArrayVarP(&s.includes, "include-directory", "I", nil, "look for a source's headers in `DIR`")
	flags.StringArrayVarP(&s.libraries, "library", "l", nil, "link a source with the library `NAME`")
	flags.BoolVarP(&s.debug, "debug", "g", false, "compile a source with line numbers")
	flags.StringVar(&s.libc, "libc", "picolibc", "link a source with this `LIBC`: picolibc or glibc")
	flags.BoolVar(&s.expand, "expand", false, "compile a source with the extensions' instructions expanded")
}

func (s *sourceFlags) build(job *driver.Job, path string) ([]byte, error) {
	args := []string{"-O" + s.level, "--libc=" + s.libc}
	for _, define := range s.defines {
		args = append(args, "-D"+define)
	}
	for _, dir := range s.includes {
		args = append(args, "-I"+dir)
	}
	for _, library := range s.libraries {
		args = append(args, "-l"+library)
	}
	if s.debug {
		args = append(args, "-g")
	}
	job.Expand = s.expand
	job.AddInput(path)
	if err := job.Parse(args); err != nil {
		return nil, err
	}
	return job.Build()
}

// load reads a program, or builds one from a source.
func (f *runFlags) load(cmd *cobra.Command, path string) (*sim.Program, error) {
	var image []byte
	var config isa.Config
	var err error
	if driver.LanguageOf(path) != driver.Linkable {
		image, err = f.source.build(f.target.job(cmd), path)
	} else if image, err = fileio.Read(path); err == nil {
		config = isa.Config{March: f.target.march}
		config.Files, err = isa.ReadFiles(f.target.exts)
	}
	if err != nil {
		return nil, err
	}
	program, err := sim.Load(path, image, config)
	if err != nil {
		return nil, err
	}
	report(cmd, program.Notes)
	return program, f.varch.check(program)
}
