package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/driver"
)

// targetFlags are the flags that choose the instruction set: --ext, -march, -mabi and
// -menable-experimental-extensions. They keep gcc's spelling by being values of one flag, -m.
type targetFlags struct {
	march        string // "" if not given
	abi          string
	exts         []string
	experimental bool
	core         *core.Core
	relax        *bool // -mrelax or -mno-relax; nil if neither was given
}

func (t *targetFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&t.exts, "ext", nil, "load and enable the description in `FILE.isa` (repeatable)")
	cmd.Flags().Func("core", "the timing of a bundled core `NAME`, or of a FILE", func(name string) (err error) {
		t.core, err = driver.LoadCore(name)
		return err
	})
	cmd.Flags().VarP(t, "machine", "m", "-march=ISA, -mabi=ABI or -menable-experimental-extensions")
	cmd.Flags().StringVar(&t.march, "march", "", "the same as -march=`ISA`")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("ext", "isa")
	_ = cmd.Flags().MarkHidden("march")
}

// load returns the set that the flags enable, and reports its warnings. If -march was not given,
// inputArch stands in for it: what the input says, or "" for the default.
func (t *targetFlags) load(cmd *cobra.Command, inputArch string) (*isa.Set, error) {
	files, err := isa.ReadFiles(t.exts)
	if err != nil {
		return nil, err
	}
	set, err := isa.Load(isa.Config{March: cmp.Or(t.march, inputArch), Files: files, Experimental: t.experimental,
		Lenient: t.march == "" && inputArch != ""})
	if err == nil {
		report(cmd, set.Warnings)
	}
	return set, err
}

// job returns a job of the driver for the flags' target, at -O2.
func (t *targetFlags) job(cmd *cobra.Command) *driver.Job {
	job := newJob(cmd)
	job.Opt, job.March, job.ABI, job.Exts, job.Experimental = "2", t.march, t.abi, t.exts, t.experimental
	job.NoRelax, job.Core = t.relax != nil && !*t.relax, t.core
	return job
}

// Set takes what follows -m.
func (t *targetFlags) Set(text string) error {
	switch name, value, _ := strings.Cut(text, "="); {
	case name == "arch" && value != "":
		t.march = value
	case name == "abi" && value != "":
		t.abi = value
	case text == "enable-experimental-extensions":
		t.experimental = true
	case name == "tune" || name == "cpu":
		job := driver.NewJob()
		job.March, job.Core = t.march, t.core
		err := job.Parse([]string{"-m" + text})
		t.march, t.core = job.March, job.Core
		return err
	case text == "relax" || text == "no-relax":
		t.relax = new(text == "relax")
	default:
		return errors.New("expected -march=ISA, -mabi=ABI or -menable-experimental-extensions")
	}
	return nil
}

func (t *targetFlags) String() string { return "" }

// Type names the flag's value in the help.
func (t *targetFlags) Type() string { return "OPTION" }
