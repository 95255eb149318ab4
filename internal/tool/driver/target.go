package driver

import (
	"cmp"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Target is the machine that code is compiled for.
type Target struct {
	Set  *isa.Set
	ABI  string
	Core *core.Model
}

// Extended reports whether the target has extensions that stock tools and hardware lack.
func (t *Target) Extended() bool { return slices.ContainsFunc(t.Set.Extensions, isOwn) }

func isOwn(e *isa.Extension) bool { return e.User || e.Custom() || e.Experimental }

// stock returns the target without those extensions. The glue is built for it, as the libraries are.
func (t *Target) stock() (*Target, error) {
	if !t.Extended() {
		return t, nil
	}
	set, err := isa.Load(isa.Config{March: t.Set.StockArch(), Lenient: true})
	return &Target{Set: set, ABI: t.ABI}, err
}

// assemblerTarget returns the target for an assembly source, which -Wa may change.
func (j *Job) assemblerTarget(t *Target) (*Target, error) {
	if j.assembler.march == "" && j.assembler.abi == "" {
		return t, nil
	}
	changed := *j
	changed.March, changed.ABI = j.assembler.march, j.assembler.abi
	return changed.loadTarget(preference{xlen: t.Set.XLEN, arch: t.Set.Arch(), abi: t.ABI})
}

// preference is what an input says about its target.
type preference struct {
	xlen      int
	arch, abi string
}

func (u *Unit) preference() preference {
	switch {
	case u.Module != nil:
		p := preference{arch: u.Module.Arch, abi: u.Module.ABI}
		if strings.HasPrefix(u.Module.Triple, "riscv32") || strings.HasPrefix(p.arch, "rv32") {
			p.xlen = 32
		} else if u.Module.Triple != "" || p.arch != "" {
			p.xlen = 64
		}
		return p
	case u.Language.isAssembler():
		if arch := asm.ArchOf(diag.NewSource(u.Path, string(u.source))); strings.HasPrefix(arch, "rv32") {
			return preference{xlen: 32, arch: arch}
		} else if arch != "" {
			return preference{xlen: 64, arch: arch}
		}
	case u.Language == Linkable && u.Text != nil:
		return objectPreference(u.Text)
	case u.Language == Linkable && fileio.IsRegular(u.Path):
		if data, release, err := fileio.Map(u.Path); err == nil {
			defer release()
			return objectPreference(data)
		}
	}
	return preference{}
}

// objectPreference leaves a bad file for the linker to report.
func objectPreference(data []byte) preference {
	if obj.IsArchive(data) {
		archive, err := obj.ParseArchive("", data)
		if err != nil {
			return preference{}
		}
		members, _ := archive.Members()
		if len(members) == 0 {
			return preference{}
		}
		data = members[0].Data
	}
	file, err := obj.Parse("", data)
	if err != nil {
		return preference{}
	}
	attributes, _ := file.Attributes()
	if attributes.Arch() == "" && file.Section(".text") == nil {
		return preference{xlen: file.XLEN} // data alone, as objcopy makes
	}
	return preference{file.XLEN, attributes.Arch(), file.ABI()}
}

// DefaultTarget returns the target that the flags alone choose.
func (j *Job) DefaultTarget() (*Target, error) {
	named, err := j.loadNamedSet(nil)
	if err == nil {
		err = j.chooseTargets(nil, named)
	}
	return j.target, err
}

// loadNamedSet reads the job's descriptions, and returns the set that -march names, or nil without that flag.
// It needs nothing from the inputs but what scalar says, as in isa.Config, so it can run while they are read.
func (j *Job) loadNamedSet(scalar func() bool) (_ *isa.Set, err error) {
	if j.extFiles, err = isa.ReadFiles(j.Exts); err != nil {
		return nil, err
	}
	if j.extFiles = append(j.extFiles, j.Descriptions...); j.March == "" {
		return nil, nil
	}
	config := j.configFor(preference{})
	config.Scalar = scalar
	return isa.Load(config)
}

// chooseTargets gives each unit its target. Without -march, an input that names its own keeps it, and
// the others follow the first that does. named is what loadNamedSet returned.
func (j *Job) chooseTargets(units []*Unit, named *isa.Set) (err error) {
	own := make([]preference, len(units))
	var shared preference
	for i, u := range units {
		settled := shared.arch != "" && shared.abi != ""
		if u.Language == Linkable && (settled || j.Stage != Link) {
			continue // it could add nothing
		}
		own[i] = u.preference()
		if shared.xlen = cmp.Or(shared.xlen, own[i].xlen); own[i].xlen == shared.xlen {
			shared.arch, shared.abi = cmp.Or(shared.arch, own[i].arch), cmp.Or(shared.abi, own[i].abi)
		}
	}
	if named != nil {
		j.target, err = j.targetOf(named, shared)
	} else {
		j.target, err = j.loadTarget(shared)
	}
	if err != nil {
		return err
	}
	j.tell(j.target.Set.Warnings)
	loaded := map[string]*Target{shared.arch: j.target, "": j.target}
	for i, u := range units {
		p := own[i]
		if u.Language == Linkable || j.March != "" {
			p.arch = ""
		}
		if loaded[p.arch] == nil {
			p.abi = cmp.Or(p.abi, j.target.ABI)
			if loaded[p.arch], err = j.loadTarget(p); err != nil {
				return err
			}
		}
		if u.Target = loaded[p.arch]; u.Module != nil {
			if err := j.checkModule(u, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *Job) checkModule(u *Unit, p preference) error {
	if xlen := u.Target.Set.XLEN; p.xlen != 0 && p.xlen != xlen {
		return diag.Errorf(diag.Pos{File: u.Path}, "this IR was made for RV%d, and cannot be compiled for RV%d", p.xlen, xlen).
			Notef("the sizes of pointers and of long are already part of it; make it again from its source")
	}
	if p.abi != "" && p.abi != u.Target.ABI {
		d := diag.Errorf(diag.Pos{File: u.Path}, "this IR was made for the %s ABI, and is compiled for %s", p.abi, u.Target.ABI).
			Notef("structures that hold floats may not pass correctly between it and other code")
		d.Severity = diag.Warning
		j.tell(diag.List{d})
	}
	return nil
}

func (j *Job) loadTarget(p preference) (*Target, error) {
	set, err := isa.Load(j.configFor(p))
	if err != nil {
		return nil, err
	}
	return j.targetOf(set, p)
}

func (j *Job) configFor(p preference) isa.Config {
	config := isa.Config{March: j.March, Files: j.extFiles, Experimental: j.Experimental, Avoid: j.avoided()}
	if j.LeaveOut != "" {
		config.Avoid = append(config.Avoid, j.LeaveOut)
	}
	switch abi := cmp.Or(j.ABI, p.abi); {
	case j.March != "":
	case p.arch != "":
		config.March, config.Lenient = p.arch, true
	case abi == "ilp32e":
		config.March = "rv32emac"
	case p.xlen == 32 || p.xlen == 0 && strings.HasPrefix(abi, "ilp32"):
		config.March = "rv32gc"
	}
	return config
}

// targetOf chooses the ABI and the core for a set.
func (j *Job) targetOf(set *isa.Set, p preference) (*Target, error) {
	allowed := allowedABIs(set)
	switch {
	case j.ABI != "" && !slices.Contains(allowed, j.ABI):
		return nil, diag.Usagef("-mabi=%s does not suit %s, which allows %s", j.ABI, set.Config().March, strings.Join(allowed, ", "))
	case j.ABI != "":
		return &Target{set, j.ABI, j.bindCore(set)}, nil
	case slices.Contains(allowed, p.abi):
		return &Target{set, p.abi, j.bindCore(set)}, nil
	}
	return &Target{set, allowed[0], j.bindCore(set)}, nil
}

// allowedABIs lists the ABIs that a set can follow, starting with the default: the widest.
func allowedABIs(set *isa.Set) []string {
	base := map[int]string{32: "ilp32", 64: "lp64"}[set.XLEN]
	if set.NumX() == 16 {
		return []string{base + "e"}
	}
	abis := []string{base + "d", base + "f", base}[2-min(set.FLEN(), 64)/32:]
	if set.XLEN == 32 && set.FLEN() < 64 {
		abis = append(abis, "ilp32e")
	}
	return abis
}
