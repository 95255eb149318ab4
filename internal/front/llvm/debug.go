package llvm

import (
	"math"
	"path"
	"strings"

	"rivet/internal/ir"
)

// debugInfo reads the compile unit, its files, and its types, variables and functions. Locations are read with the bodies.
func (t *topLevel) debugInfo() {
	units := t.tuple(t.namedNodes["llvm.dbg.cu"])
	if len(units) == 0 {
		return
	}
	d := &ir.Debug{Version: t.dwarfVersion, Subprograms: map[ir.Sym]ir.Subprogram{}}
	mainFile := 0
	for field, s := range t.items(units[0].node) {
		switch field {
		case "file":
			mainFile = t.follow(s.pos)
		case "producer":
			d.Producer = s.string()
		case "language":
			d.Language = dwarfLanguage(s.word())
		}
	}
	t.files = map[int]int32{}
	indexes := map[string]int32{} // clang may divide one path into directory and name in several ways
	for _, node := range append([]int{mainFile}, t.fileNodes...) {
		file := t.sourceFile(node)
		whole := file.Name
		if !path.IsAbs(whole) {
			whole = path.Join(file.Directory, whole)
		}
		if _, ok := indexes[whole]; !ok {
			indexes[whole] = int32(len(d.Files))
			d.Files = append(d.Files, file)
		}
		t.files[node] = indexes[whole]
	}
	d.Locs = make([]ir.SourceLoc, t.line+1)
	for sym, s := range t.symbols {
		if node := t.follow(s.subprogram); node != 0 {
			d.Subprograms[ir.Sym(sym)] = t.subprogram(node)
		}
	}
	d.Unit, t.module.Debug = t.debugEntries(), d
}

func dwarfLanguage(name string) int {
	switch name = strings.TrimPrefix(name, "DW_LANG_"); {
	case name == "Rust":
		return 0x1c
	case strings.HasPrefix(name, "C_plus_plus"):
		return 0x21 // C++14, the latest that DWARF 5 names
	case name == "C89":
		return 0x01
	case name == "C99":
		return 0x0c
	}
	return 0x1d // C11
}

func (p *parser) sourceFile(node int) (file ir.SourceFile) {
	for field, s := range p.items(node) {
		switch field {
		case "filename":
			file.Name = s.string()
		case "directory":
			file.Directory = s.string()
		}
	}
	return file
}

func (p *parser) subprogram(node int) (sub ir.Subprogram) {
	for field, s := range p.items(node) {
		switch field {
		case "name":
			sub.Name = s.string()
		case "file":
			sub.At.File = p.files[p.follow(s.pos)]
		case "line":
			sub.At.Line = int32(s.count("a line", math.MaxUint32))
			return sub
		}
	}
	return sub
}

// place reads a DILocation. Inlined code keeps the place where it was written.
func (p *parser) place(node int) (at ir.SourceLoc, scope scopeKey) {
	for field, s := range p.items(node) {
		switch field {
		case "line":
			at.Line = int32(s.count("a line", math.MaxUint32))
		case "column":
			at.Column = int32(s.count("a column", math.MaxInt32))
		case "scope":
			within := p.follow(s.pos)
			at.File, scope.entry = p.scopeFile(within), p.scopeEntry(within)
		case "inlinedAt":
			scope.inlinedAt = p.follow(s.pos)
		}
	}
	return at, scope
}

func (p *parser) scopeFile(scope int) int32 {
	file, known := p.scopeFiles[scope]
	if known {
		return file
	}
	for field, s := range p.items(scope) {
		if field == "file" {
			file = p.files[p.follow(s.pos)]
			break
		}
	}
	p.scopeFiles[scope] = file
	return file
}
