package driver

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/lazy"
	"rivet/internal/binary/link"
	"rivet/internal/binary/obj"
)

// addNewlib links as gcc does with newlib's own specs.
func (j *Job) addNewlib(config *link.Config, t *Target, dirs libraryDirs) error {
	if dirs.libc == "" || dirs.gcc == "" {
		return diag.Errorf(diag.Pos{}, "newlib and libgcc are not both installed for %s with the %s ABI", t.Set.StockArch(), t.ABI).
			Notef("name newlib's directory with --sysroot, or use --libc=picolibc")
	}
	if !j.NoStartFiles {
		config.Inputs = slices.Insert(config.Inputs, 0, j.systemFile(dirs.libc, "crt0.o"))
	}
	if j.NoDefaultLibs {
		return nil
	}
	libraries := []string{"c", "m", "gloss"}
	if j.nosys {
		libraries[2] = "nosys"
	}
	for _, name := range libraries {
		if small := name + "_nano"; j.nano && exists(filepath.Join(dirs.libc, "lib"+small+".a")) {
			// The program may name the library itself, and must get the same build.
			for i, in := range config.Inputs {
				if in.Search && in.Name == name {
					config.Inputs[i].Name = small
				}
			}
			name = small
		}
		config.Inputs = append(config.Inputs, j.systemFile(dirs.libc, "lib"+name+".a"))
	}
	config.Inputs = append(config.Inputs, j.systemFile(dirs.gcc, "libgcc.a"))
	return nil
}

// A file of hooks for newlib undefines errno and declares it as a plain variable, which picolibc's <errno.h> would
// contradict. Such a file starts with this header; runtime/hookerrno.s does the rest.
const (
	hookHeader     = "rivet_hook_errno.h"
	hookHeaderText = "#include <picolibc.h>\n#define NEWLIB_GLOBAL_ERRNO\n#pragma redefine_extname errno __rivet_hook_errno\n"
)

var undefinesErrno = lazy.Regexp(`#\s*undef\s+errno\b`)

func (j *Job) hasOwnErrno(u *Unit) bool {
	usesPicolibc := j.Libc == Picolibc && !slices.Contains(j.ClangFlags, "-nostdinc")
	return usesPicolibc && bytes.Contains(u.source, []byte("errno")) && undefinesErrno().Match(u.source)
}

// addNewlibHooks lets picolibc serve firmware that was written for newlib: its streams and its heap go through
// _write, _sbrk and their kin, where the program defines them. With nosys.specs all of them do.
func (j *Job) addNewlibHooks(config *link.Config, t *Target) {
	config.Inputs = append(config.Inputs, runtimeLibrary(t, "hookerrno.s"))
	hooks := runtimeLibrary(t, "hooks.s", "hookconsole.s")
	if !j.nosys {
		if !j.NoStartFiles && !j.nano {
			return
		}
		defined := map[string]bool{}
		// The link itself reports what is wrong with the inputs.
		_, _ = link.Survey(config, func(_ string, file *obj.File) {
			for _, s := range file.Symbols {
				if s.Bind != elf.STB_LOCAL && s.Section != obj.Undefined && strings.HasPrefix(s.Name, "_") {
					defined[strings.Clone(s.Name)] = true
				}
			}
		})
		hooks.Members = slices.DeleteFunc(hooks.Members, func(m link.Member) bool {
			if m.Name == "hookconsole.s" {
				return !defined["_write"]
			}
			return !defined["_"+m.Defines[0]]
		})
		if len(hooks.Members) == 0 {
			return
		}
	}
	failing := runtimeLibrary(t, "nosys.s")
	if j.nosys {
		failing.Members = append(failing.Members, runtimeLibrary(t, "nosysheap.s", "nosysexit.s").Members...)
	}
	config.Inputs = append(config.Inputs, hooks, failing)
}
