package driver

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
)

// Version returns the module's version, which Go derives from the repository's tags and commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0"
}

// answer prints what build systems ask a compiler.
func (j *Job) answer(out io.Writer) error {
	if _, err := j.DefaultTarget(); err != nil {
		return err
	}
	for _, query := range j.Queries {
		if _, err := fmt.Fprintln(out, j.answerOne(query)); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) answerOne(query string) string {
	dirs, triple := j.libraryDirs(j.target), j.triple(j.target.Set.XLEN)
	find := func(name string) string {
		for _, dir := range [...]string{dirs.gcc, dirs.libc} {
			if path := filepath.Join(dir, name); dir != "" && exists(path) {
				return path
			}
		}
		return name
	}
	switch name, value, _ := strings.Cut(strings.TrimLeft(query, "-"), "="); name {
	case "version":
		return "rivet cc version " + Version() + "\nTarget: " + triple + frontEndVersion()
	case "dumpmachine":
		return triple
	case "dumpversion", "dumpfullversion":
		release, _, _ := strings.Cut(Version(), "-")
		return release
	case "print-libgcc-file-name":
		return find("libgcc.a")
	case "print-file-name":
		return find(value)
	case "print-multi-directory":
		if filepath.Base(dirs.gcc) != j.target.ABI {
			return "."
		}
		return filepath.Base(filepath.Dir(dirs.gcc)) + "/" + j.target.ABI
	case "print-search-dirs":
		return "libraries: =" + dirs.gcc + string(filepath.ListSeparator) + dirs.libc
	case "print-sysroot":
		return j.Sysroot
	default:
		return value
	}
}

// frontEndVersion returns a line that names clang, if it is installed. By that CMake knows how to drive the assembler.
func frontEndVersion() string {
	clang, err := findClang("")
	if err != nil {
		return ""
	}
	text, err := exec.Command(clang, "--version").Output()
	if err != nil {
		return ""
	}
	line, _, _ := strings.Cut(string(text), "\n")
	return "\nFront end: " + line
}
