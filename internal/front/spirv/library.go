package spirv

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"rivet/internal/ir"
)

// The modules hold their sources (-g), so a test can tell when they are stale.
//
//go:generate glslangValidator --quiet -V -S comp -g --keep-uncalled -o library/maths.spv library/maths.glsl
//go:generate glslangValidator --quiet -V -S comp -g --keep-uncalled -o library/images.spv library/images.glsl

var (
	//go:embed library/maths.spv
	mathsModule []byte
	//go:embed library/images.spv
	imagesModule []byte
)

// LibraryPrefix starts the symbol of each routine in the library.
const LibraryPrefix = "__rivet_shader_"

// A library is one source file under library/.
type library struct {
	name  string
	data  *[]byte
	attrs ir.FuncAttr

	once     sync.Once
	module   *Module
	routines map[string]*function
	err      error
}

// Image routines take the shape of the image as an argument, and rely on inlining to be specialised for it.
// They come first because they call for maths.
var libraries = [...]library{
	{name: "images.glsl", data: &imagesModule, attrs: ir.FuncAlwaysInline},
	{name: "maths.glsl", data: &mathsModule},
}

func (l *library) load() {
	if l.module, l.err = Parse(l.name, *l.data, nil); l.err != nil {
		return
	}
	l.routines = map[string]*function{}
	for _, f := range l.module.functions {
		l.routines[LibraryPrefix+l.module.plainName(f.id)] = f
	}
}

// library calls a routine that has n results of one type.
func (t *translator) library(name string, typ ir.Type, n int, args ...ir.Value) []ir.Value {
	return Call(&t.b, LibraryPrefix+name, slices.Repeat([]ir.Type{typ}, n), args...)
}

// IsPure reports whether g is a routine of the library that depends on nothing but its arguments.
func IsPure(g *ir.Global) bool {
	return strings.HasPrefix(g.Name, LibraryPrefix) && !slices.ContainsFunc(g.Sig.Params, func(p ir.Param) bool { return p.Type.IsPtr() })
}

// LinkLibrary defines the routines of the library that m declares, as local functions.
func LinkLibrary(m *ir.Module, target Target) (err error) {
	defer catch("the shader library", &err)
	for i := range libraries {
		var missing []string
		for g := range m.Globals() {
			if !g.Defined && strings.HasPrefix(g.Name, LibraryPrefix) {
				missing = append(missing, g.Name)
			}
		}
		if len(missing) == 0 {
			break
		}
		l := &libraries[i]
		if l.once.Do(l.load); l.err != nil {
			return l.err
		}
		t := l.module.newTranslator(m, Options{Target: target})
		t.attrs = l.attrs
		for _, name := range missing {
			if f := l.routines[name]; f != nil {
				t.symbol(f)
			}
		}
		t.finishQueue()
	}
	return nil
}

func (t *translator) librarySymbol(f *function) *ir.Global {
	name := LibraryPrefix + t.plainName(f.id)
	g := t.out.Lookup(name)
	if g == nil {
		return t.newSymbol(ir.Global{Name: name})
	}
	g.Linkage, g.Defined, g.DSOLocal = ir.Internal, true, true
	return g
}
