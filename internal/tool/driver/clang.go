package driver

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
)

// frontEndResult is what a run of clang gives.
type frontEndResult struct {
	text       []byte
	messages   []byte
	included   []string
	generated  []fileDigest
	searchDirs []string // where it looked for headers, whether or not they exist
}

func findClang(source string) (string, error) {
	names := []string{"clang-22", "clang"}
	if chosen := os.Getenv("RIVET_CLANG"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", diag.Errorf(diag.Pos{File: source}, "Rivet reads this language through clang, and %s is not installed", names[0]).
		Notef("install the Debian package clang-22, or set RIVET_CLANG; .ll and .s files need no clang")
}

func (j *Job) triple(xlen int) string {
	if j.Libc == Glibc {
		return fmt.Sprintf("riscv%d-unknown-linux-gnu", xlen)
	}
	return fmt.Sprintf("riscv%d-unknown-elf", xlen)
}

// Without plainDebugRecords, LLVM leaves it to its own code generator to find out when a variable is in memory.
const plainDebugRecords = "-Xclang=-fexperimental-assignment-tracking=disabled"

// clangArgs returns all of clang's command line but the files that are new on each run.
func (j *Job) clangArgs(in *Input, t *Target, preprocessOnly bool) []string {
	args := []string{"--target=" + j.triple(t.Set.XLEN), "-march=" + t.Set.StockArch(), "-mabi=" + t.ABI, "-O" + j.Opt, "-fno-pic",
		"--no-default-config", "-Qunused-arguments", "-Wno-unknown-warning-option", "-Wno-deprecated-ofast", "-D__rivet__=1",
		"-msmall-data-limit=8"} // gcc's default; a flag of the user's comes later and wins
	for _, e := range t.Set.Extensions {
		if isOwn(e) {
			args = append(args, fmt.Sprintf("-D__riscv_%s=%d", e.Name, e.Major*1000000+e.Minor*1000))
		}
	}
	if j.Opt == "s" {
		// gcc's -Os inlines only what makes code shorter; clang's would add a twentieth to it.
		args = append(args, "-mllvm", "-inline-threshold=0", "-mllvm", "-inlinehint-threshold=0")
	}
	if j.CodeModel != "" {
		args = append(args, "-mcmodel="+j.CodeModel)
	}
	if j.Debug && j.Variables {
		// clang would otherwise leave out the types that it expects a library to describe.
		args = append(args, "-g", "-fstandalone-debug", plainDebugRecords)
	} else if j.Debug {
		args = append(args, "-gline-tables-only")
	}
	if file, ok := j.Messages.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" {
		args = append(args, "-fcolor-diagnostics")
	}
	if j.NoDiv {
		args = append(args, "-U__riscv_div", "-U__riscv_muldiv")
	}
	if j.NoFDiv {
		args = append(args, "-U__riscv_fdiv", "-U__riscv_fsqrt")
	}
	for _, flag := range j.ClangFlags {
		if !isForOtherLanguage(flag, in.Language) {
			args = append(args, flag)
		}
	}
	if !slices.Contains(j.ClangFlags, "-nostdinc") {
		args = append(args, j.libraryHeaders()...)
	}
	if preprocessOnly {
		args = append(args, "-E")
	} else {
		args = append(args, "-S", "-emit-llvm")
	}
	path := in.Path
	if in.Text != nil {
		path = "-"
	}
	return append(args, "-o", "-", "-x", string(in.Language), path)
}

// isForOtherLanguage reports whether a flag names a standard of C for C++, or the reverse. gcc lets makefiles give
// one set of flags to both, and clang does not.
func isForOtherLanguage(flag string, language Language) bool {
	return listed("-std=* --std=*", flag) && strings.Contains(flag, "++") != language.isCXX()
}

// runFrontEnd returns the IR of a source, or its preprocessed text.
func (j *Job) runFrontEnd(u *Unit, preprocessOnly bool) ([]byte, error) {
	in, t := &u.Input, u.Target
	clang, err := findClang(in.Path)
	if err != nil {
		return nil, err
	}
	args := j.clangArgs(in, t, preprocessOnly)
	if j.hasOwnErrno(u) {
		args = append([]string{"-include", hookHeader}, args...)
	}
	var entry string
	if !preprocessOnly {
		entry = cachePath(clang, args, u.source)
	}
	result := loadCached(entry, func(name string) string { return headerText(t.Set, name) })
	if j.Verbose {
		fmt.Fprintf(&u.messages, "%s %s%s\n", clang, strings.Join(args, " "), map[bool]string{true: " (cached)"}[result != nil])
	}
	if result == nil {
		started := time.Now()
		if result, err = runClang(clang, args, u); err == nil && entry != "" {
			storeCached(entry, result, args, u.source, started)
		}
	}
	u.messages.Write(result.messages)
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, j.explainClangFailure(in, result.messages)
	}
	u.included = result.included
	fileio.NoteInputs(result.included...)
	return result.text, err
}

// generatedDir is what messages and debug information call the directory of Rivet's own headers.
const generatedDir = "<rivet>"

func runClang(clang string, args []string, u *Unit) (*frontEndResult, error) {
	result, set := &frontEndResult{}, u.Target.Set
	scratch, err := fileio.NewScratch()
	if err != nil {
		return result, err
	}
	defer scratch.Remove()
	dir, rule := scratch.Dir, scratch.Path("rule")
	own := []string{"-isystem", dir, "-ffile-prefix-map=" + dir + "=" + generatedDir, "-MD", "-MT", "ir", "-MF", rule, "-Xclang", "-v"}
	names := headerNames(set)
	if u.Language.isCXX() {
		if err := os.Mkdir(scratch.Path(cxxDir), 0o777); err != nil {
			return result, err
		}
		names, args = append(names, cxxHeaderNames()...), append(slices.Clip(args), "-idirafter", scratch.Path(cxxDir))
	}
	for _, name := range names {
		if err := os.WriteFile(scratch.Path(name), []byte(headerText(set, name)), 0o666); err != nil {
			return result, err
		}
	}

	// clang reads UTF-8 only. It gets the text in place of the file, whose name and directory still count.
	text := diag.NewSource(u.Path, string(u.source)).Text
	if u.Text == nil && text != string(u.source) {
		if err := os.WriteFile(scratch.Path("text"), []byte(text), 0o666); err != nil {
			return result, err
		}
		own = append(own, "-Xclang", "-remap-file", "-Xclang", u.Path+";"+scratch.Path("text"))
	}
	cmd := exec.Command(clang, append(own, args...)...)
	var stdout, stderr bytes.Buffer
	if cmd.Stdout, cmd.Stderr = &stdout, &stderr; u.Text != nil {
		cmd.Stdin = strings.NewReader(text)
	}
	err = scratch.Run(cmd)

	result.text = stdout.Bytes()
	result.searchDirs, result.messages = cutSearchList(bytes.ReplaceAll(stderr.Bytes(), []byte(dir), []byte(generatedDir)))
	if slices.Contains(args, "-E") {
		result.text = bytes.ReplaceAll(result.text, []byte(dir), []byte(generatedDir))
	}
	for _, path := range fileio.Prerequisites(rule) {
		if name, generated := strings.CutPrefix(filepath.ToSlash(path), filepath.ToSlash(dir)+"/"); generated {
			result.generated = append(result.generated, fileDigest{name, digest([]byte(headerText(set, name)))})
		} else if path != "-" && path != "<stdin>" {
			result.included = append(result.included, path)
		}
	}
	return result, err
}

// cutSearchList takes what -v prints out of clang's messages, and returns the directories that it names.
func cutSearchList(messages []byte) (dirs []string, rest []byte) {
	before, report, _ := strings.Cut(string(messages), "clang -cc1 version")
	_, report, _ = strings.Cut(report, "\n")
	report, after, listed := strings.Cut(report, "End of search list.")
	if !listed { // IR has no headers
		return nil, []byte(before + report)
	}
	for line := range strings.Lines(report) {
		line = strings.TrimRight(line, "\r\n")
		if _, quoted, ignored := strings.Cut(line, ` directory "`); ignored {
			dirs = append(dirs, strings.TrimSuffix(quoted, `"`))
		} else if dir, indented := strings.CutPrefix(line, " "); indented && dir != generatedDir {
			dirs = append(dirs, dir)
		}
	}
	return dirs, []byte(before + strings.TrimLeft(after, "\r\n"))
}

func (j *Job) explainClangFailure(in *Input, messages []byte) error {
	d := diag.Errorf(diag.Pos{File: in.Path}, "clang refused this file")
	if !bytes.Contains(messages, []byte("file not found")) {
		return d
	}
	switch {
	case bytes.Contains(messages, []byte("'riscv_")):
		d = d.Notef("<riscv_NAME.h> exists when the extension NAME is enabled, by --ext or -march")
	case j.Libc == Glibc && !exists(j.libcRoot()):
		d = d.Notef("glibc is not installed; install the Debian packages %s", glibcPackages)
	case j.Libc == Picolibc && in.Language.isCXX():
		d = d.Notef("the C++ library comes with --libc=glibc")
	case j.Libc == Picolibc && !exists(j.libcRoot()):
		d = d.Notef("picolibc is not installed; install the Debian packages %s", picolibcPackages)
	}
	return d
}
