package driver

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/obj"
	"rivet/internal/hardware"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// LoadCore takes the value of --core: the name of a bundled core, or else a file.
func LoadCore(name string) (*core.Core, error) {
	looksLikeFile := strings.ContainsAny(name, `./\`) || fileio.IsRegular(name)
	if core.IsBundled(name) || !looksLikeFile {
		return core.Named(name)
	}
	source, err := fileio.ReadText(name)
	if err != nil {
		return nil, err
	}
	return core.Load(source)
}

// bindCore gives the timing of the job's core for a set of instructions.
func (j *Job) bindCore(set *isa.Set) *core.Model {
	wanted := j.Core
	if wanted == nil {
		wanted = core.Default()
	}
	if early := j.earlyTiming; early != nil && early.Set == set && early.Core == wanted {
		return early
	}
	return hardware.Bind(wanted, set)
}

// coreFlags are the three ways to name a core. For the timing --core comes first, and then -mtune.
type coreFlags struct{ core, tune, cpu string }

func (p *flagParser) chooseCore() (err error) {
	if p.cpu != "" {
		arch, err := archOfCPU(p.cpu)
		if err != nil {
			return err
		}
		p.March = cmp.Or(p.March, arch)
	}
	switch name := cmp.Or(p.tune, p.cpu); {
	case p.core != "":
		p.Core, err = LoadCore(p.core)
	case name == "" || p.Core != nil:
	case core.IsBundled(name):
		p.Core, err = core.Named(name)
	case !strings.HasPrefix(name, core.DefaultName):
		// The cores that only gcc or clang know get the default timing, but a slip of the pen must not.
		if near := diag.Nearest(name, slices.Values(core.Bundled())); near != "" {
			return diag.Usagef("there is no core %s; did you mean %s?", name, near)
		}
	}
	return err
}

// archOfCPU returns the -march of a bundled core, or of one that clang knows.
func archOfCPU(name string) (string, error) {
	if core.IsBundled(name) {
		c, err := core.Named(name)
		if err != nil {
			return "", err
		}
		return c.March, nil
	}
	clang, err := findClang("-mcpu=" + name)
	if err != nil {
		return "", err
	}
	// clang takes the register width from the name, whatever the triple.
	listing, _ := exec.Command(clang, "--target=riscv64", "-mcpu="+name, "--print-enabled-extensions").Output()
	_, arch, known := strings.Cut(string(listing), "ISA String: ")
	if !known {
		return "", diag.Usagef("-mcpu=%s names no known core; Rivet has %s, and takes clang's names too", name, strings.Join(core.Bundled(), ", "))
	}
	return strings.TrimSpace(arch), nil
}

func (j *Job) coreRecord() obj.Core {
	switch {
	case j.Core == nil:
		return obj.Core{}
	case j.Core.Source == nil:
		return obj.Core{Name: j.Core.Name}
	}
	return obj.Core{Name: j.Core.Name, File: filepath.Base(j.Core.Source.Name), Text: j.Core.Source.Text}
}

// withCore returns an object that records the job's core, if one was named.
func (j *Job) withCore(object []byte) ([]byte, error) {
	if j.Core == nil {
		return object, nil
	}
	file, err := obj.Parse("", object)
	if err != nil {
		return nil, err
	}
	file.AddCore(j.coreRecord())
	return file.Encode(), nil
}

// RecordedCore returns the core that a program was built for, or nil if none was named.
func RecordedCore(name string, file *obj.File) (*core.Core, error) {
	record, err := file.Core()
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: name}, "%v", err)
	}
	return coreOfRecord(name, record)
}

func coreOfRecord(name string, record obj.Core) (*core.Core, error) {
	switch {
	case record.Name == "":
		return nil, nil
	case record.File == "":
		return core.Named(record.Name)
	case record.Text == "":
		return nil, diag.Errorf(diag.Pos{File: name}, "this was built for the core %s, whose description has been stripped", record.Name).
			Notef("give --core %s, or name another core", record.File)
	}
	return core.Load(diag.NewSource(name+"("+record.File+")", record.Text))
}
