package asm

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/mc"
)

const (
	maxNesting   = 256       // of macros, repetitions and included files
	maxExpansion = 256 << 20 // the bytes that they may produce in all
)

// file is a source that has been read. Its offsets, counted from base, are the origins that mc reports.
type file struct {
	source  *diag.Source
	base    mc.Origin
	note    string
	markers []lineMarker // found when first needed
	scanned bool
}

// input is text being read: a file, a repeated part of another input, or an expansion.
type input struct {
	text  string
	from  int
	depth int
	file  int // in Assembler.files

	// An expansion is not the text of a file, so it is known by where it was asked for.
	expansion string // what was expanded, as in "macro m"
	site      mc.Origin
}

func (a *Assembler) depth() int {
	if a.input == nil {
		return 0
	}
	return a.input.depth
}

func (a *Assembler) open(source *diag.Source, note string) *input {
	base := 0
	if n := len(a.files); n > 0 {
		base = int(a.files[n-1].base) + len(a.files[n-1].source.Text) + 1
	}
	if base+len(source.Text) >= math.MaxInt32 {
		a.stopped = true
		a.abandon(diag.Errorf(diag.Pos{File: source.Name}, "the input is larger than the limit of 2 GiB"))
	}
	a.files = append(a.files, file{source: source, base: mc.Origin(base), note: note})
	return &input{text: source.Text, file: len(a.files) - 1}
}

func (a *Assembler) origin(offset int) mc.Origin {
	if a.input.expansion != "" {
		return a.input.site
	}
	return a.files[a.input.file].base + mc.Origin(offset)
}

func (a *Assembler) fileAt(origin mc.Origin) *file {
	return &a.files[sort.Search(len(a.files), func(i int) bool { return a.files[i].base > origin })-1]
}

func (a *Assembler) diagnose(p mc.Problem) *diag.Diagnostic {
	if p.Origin < 0 || len(a.files) == 0 {
		return a.Foreign(p)
	}
	f := a.fileAt(p.Origin)
	d := f.source.Errorf(int(p.Origin-f.base), "%s", p.Message)
	if d.Pos = f.beforePreprocessing(d.Pos); f.note != "" {
		d = d.Notef("%s", f.note)
	}
	return d
}

// errorAt returns an error at an offset in the current input.
func (a *Assembler) errorAt(offset int, format string, args ...any) *diag.Diagnostic {
	d := a.diagnose(mc.Problem{Origin: a.origin(offset)})
	d.Message = diag.Errorf(d.Pos, format, args...).Message
	if a.input.expansion != "" {
		line, _, _ := strings.Cut(a.text[strings.LastIndexByte(a.text[:offset], '\n')+1:], "\n")
		line = strings.TrimSpace(line)
		d = d.Notef("in this line of %s: %s", a.input.expansion, line[:min(len(line), 200)])
	}
	return d
}

// lineMarker is a line such as `# 12 "start.S"`, by which the C preprocessor says where the next comes from.
type lineMarker struct {
	at, line int
	file     string
}

func (f *file) beforePreprocessing(pos diag.Pos) diag.Pos {
	if !f.scanned {
		f.scanned = true
		number := 0
		for line := range strings.Lines(f.source.Text) {
			number++
			rest, marked := strings.CutPrefix(line, "# ")
			digits, rest, _ := strings.Cut(rest, " ")
			if !marked || digits == "" || !isDigit(digits[0]) {
				continue
			}
			quoted, _ := strconv.QuotedPrefix(rest)
			name, badName := strconv.Unquote(quoted)
			if n, err := strconv.Atoi(digits); err == nil && badName == nil && name != "" {
				f.markers = append(f.markers, lineMarker{number, n, name})
			}
		}
	}
	if i := sort.Search(len(f.markers), func(i int) bool { return f.markers[i].at >= pos.Line }); i > 0 {
		m := f.markers[i-1]
		pos.File, pos.Line = m.file, m.line+pos.Line-m.at-1
	}
	return pos
}

// readNamedFile reads the file whose name comes next. It looks in the working directory, then
// beside the current file, then in the include directories.
func (a *Assembler) readNamedFile() (path string, content []byte) {
	a.skipSpace()
	at := a.at
	name := a.quoted()
	directories := []string{""}
	if !filepath.IsAbs(name) {
		current := a.fileAt(a.origin(at)).source.Name
		directories = append(append(directories, filepath.Dir(current)), a.options.IncludeDirs...)
	}
	for _, directory := range directories {
		path = filepath.Join(directory, name)
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() || info.Size() > mc.MaxSectionSize {
			a.failAt(at, "%s is not a regular file of at most 1 GiB", path)
		}
		if path == "-" {
			path = "./-"
		}
		if content, err = fileio.Read(path); err != nil {
			a.failAt(at, "cannot read %s", path)
		}
		if !slices.Contains(a.included, path) {
			a.included = append(a.included, path)
		}
		return path, content
	}
	a.abandon(a.errorAt(at, "cannot find %q", name).Notef("name its directory with -I"))
	return "", nil
}

func (a *Assembler) include() {
	path, content := a.readNamedFile()
	a.spend(1, len(content)+includeCost)
	in := a.open(diag.NewSource(path, string(content)), "")
	a.endStatement()
	a.run(in)
}

// includeCost is charged for opening a file, so that small files cannot include one another for hours.
const includeCost = 4096

// spend charges for reading a text so many times.
func (a *Assembler) spend(times int64, length int) {
	length += 8 // reading nothing takes time too
	if times > int64(a.budget/length) {
		a.stopped = true
		a.failAt(a.start, "macros, repetitions and included files produce more than the limit of %d MiB", maxExpansion>>20)
	}
	a.budget -= int(times) * length
}
