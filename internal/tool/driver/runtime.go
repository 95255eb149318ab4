package driver

import (
	"embed"
	"os"
	"path"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/link"
	"rivet/internal/binary/obj"
	"rivet/internal/front/llvm"
)

// The run-time glue is source that is translated for the target when a program needs it. Each file is
// a member of a library, or one for each of its "each:" comments, and lists its symbols in "exports:"
// comments. All are weak, so that a program's own definition wins.
//
//go:embed runtime
var runtimeFiles embed.FS

const farLockMember = "farlock.s"

var (
	// systemMembers connect picolibc to Linux, and come before it.
	systemMembers = []string{"exit.s", "console.s", "stdio.s", "heap.s", "files.s", "time.s", "process.s", "errno.s", "atomic.ll", "atomic.s", farLockMember}
	// supportMembers hold what compiled code may call, and come after every other library.
	supportMembers = []string{"memory.s", "saverestore.s", "integer.ll", "narrow.ll", "widen.ll"}
)

func runtimeText(name string) string {
	text, err := runtimeFiles.ReadFile("runtime/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func runtimeLibrary(t *Target, names ...string) link.Input {
	library := link.Input{Name: "rivet", System: true}
	for _, name := range names {
		text := runtimeText(name)
		exports, variants := comments(text, "exports"), comments(text, "each")
		if variants == nil {
			variants = []string{""}
		}
		for _, variant := range variants {
			defines := strings.Fields(substitute(strings.Join(exports, " "), variant))
			library.Members = append(library.Members, link.Member{Name: name, Defines: defines, Load: func() ([]byte, error) {
				return translateRuntime(name, substitute(text, variant), t)
			}})
		}
	}
	return library
}

// comments returns the rest of each line that opens as "# key: " or "; key: ".
func comments(text, key string) (values []string) {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line[1:], " "+key+": "); ok {
			values = append(values, value)
		}
	}
	return values
}

// substitute replaces each $NAME by its value in a list such as "SIZE=1 TYPE=i8".
func substitute(text, variant string) string {
	if variant == "" {
		return text
	}
	return os.Expand(text, func(name string) string {
		_, rest, _ := strings.Cut(" "+variant, " "+name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return strings.TrimSpace(value)
	})
}

func translateRuntime(name, text string, t *Target) ([]byte, error) {
	if path.Ext(name) == ".ll" {
		module, err := llvm.Parse(name, text, llvm.Options{XLEN: t.Set.XLEN})
		if err != nil {
			return nil, err
		}
		return (&Job{Opt: "2", FunctionSections: true, CodeModel: "medany"}).Compile(module, t)
	}
	defines := map[string]int64{"WORD": int64(t.Set.XLEN / 8), "EMBEDDED": 0}
	if strings.HasSuffix(t.ABI, "e") {
		defines["EMBEDDED"] = 1
	}
	result, err := asm.Assemble(diag.NewSource(name, runtimeText("macros.s")+text), asm.Options{Set: t.Set, ABI: t.ABI, Defines: defines})
	if err != nil {
		return nil, err
	}
	// The glue's constants would only clutter the program's symbol table.
	for i := range result.File.Symbols {
		if s := &result.File.Symbols[i]; s.Section == obj.Absolute {
			s.Name = ""
		}
	}
	return result.File.Encode(), nil
}
