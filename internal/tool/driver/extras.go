package driver

import (
	"cmp"
	"path/filepath"
)

// extraPath names a file that a flag asks for beside a unit's output. As with gcc, it goes by the output if the
// unit has one of its own, and otherwise by the source.
func (j *Job) extraPath(u *Unit, extension string) string {
	name := filepath.Base(u.Path)
	switch output := cmp.Or(j.Output, "-"); {
	case output == "-" || j.saveTemps == "cwd":
	case j.Stage != Link:
		name = output
	default:
		name = filepath.Join(filepath.Dir(output), name)
	}
	return withExtension(name, extension)
}

// saveTemporaries adds what -save-temps asks for. Rivet has no such files on its way, so it makes each for the purpose.
func (j *Job) saveTemporaries(u *Unit) error {
	preprocessed := map[Language]string{C: ".i", CXX: ".ii", AssemblerCPP: ".s"}[u.Language]
	assembly := ""
	if u.Language != Linkable && !u.Language.isAssembler() {
		assembly = ".s"
	}
	for _, temporary := range [...]struct {
		stage     Stage
		extension string
	}{{Preprocessed, preprocessed}, {Assembly, assembly}} {
		if temporary.stage <= j.Stage || temporary.extension == "" {
			continue
		}
		earlier, unit := *j, &Unit{Input: u.Input, Target: u.Target}
		earlier.Stage, earlier.EmitLLVM, earlier.Dump, earlier.stackUsage = temporary.stage, false, "", false
		if err := cmp.Or(earlier.read(unit), earlier.translate(unit)); err != nil {
			return err
		}
		u.extras = append(u.extras, outputFile{path: j.extraPath(u, temporary.extension), data: unit.Output})
	}
	if j.Stage == Link && u.Language != Linkable {
		u.extras = append(u.extras, outputFile{path: j.extraPath(u, ".o"), data: u.Output})
	}
	return nil
}

func extrasOf(units []*Unit) (files []outputFile) {
	for _, u := range units {
		files = append(files, u.extras...)
	}
	return files
}
