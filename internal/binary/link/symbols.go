package link

import (
	"cmp"
	"debug/elf"
	"strconv"
	"strings"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// global is a name that all objects share.
type global struct {
	name string
	definition
	offer *member // the first archive member that defines it

	mentioned bool // by an object or a script, perhaps weakly
	needed    bool // by a reference that is not weak
	root      bool // kept by --gc-sections
	scripted  bool // a script assigns it
	assigned  *assignedSymbol
}

// definition is where a global is defined. def is nil while it is not.
type definition struct {
	def  *obj.Symbol
	home *section
	file *object
}

// assignedSymbol is the definition of a symbol whose value a script or the linker computes.
type assignedSymbol struct {
	obj.Symbol
	value    value
	home     *output    // the section that the symbol table shows it in, if any
	pass     int        // the layout pass that last assigned it
	original definition // an object's definition, which the assignment overrides
}

func (l *linker) global(name string) *global {
	g := l.globals[name]
	if g == nil {
		g = &global{name: name}
		l.globals[name] = g
		l.globalList = append(l.globalList, g)
	}
	return g
}

func (l *linker) offer(name string, m *member) {
	if g := l.global(name); g.offer == nil {
		if g.offer = m; g.needed {
			l.wanted = append(l.wanted, g)
		}
	}
}

func (l *linker) need(g *global) {
	if !g.needed && g.offer != nil {
		l.wanted = append(l.wanted, g)
	}
	g.needed, g.mentioned = true, true
}

// demand draws a symbol from the archives and keeps it.
func (l *linker) demand(name string) *global {
	g := l.global(name)
	g.root = true
	l.need(g)
	return g
}

// precedence orders the definitions of one name: the greatest wins.
type precedence int

const (
	notDefined precedence = iota
	weakDefinition
	commonDefinition
	strongDefinition
)

// strength ranks definitions: the stronger one wins.
func strength(sym *obj.Symbol) precedence {
	switch {
	case sym == nil:
		return notDefined
	case sym.Bind == elf.STB_WEAK || sym.Bind == obj.BindUnique:
		return weakDefinition
	case sym.Section == obj.Common:
		return commonDefinition
	}
	return strongDefinition
}

func (l *linker) addSymbols(o *object) {
	o.globals = make([]*global, len(o.Symbols))
	for i := 1; i < len(o.Symbols); i++ {
		sym := &o.Symbols[i]
		if sym.Bind == elf.STB_LOCAL {
			continue
		}
		name, home := sym.Name, o.home(sym)
		if sym.Section == obj.Undefined && len(l.wrapped) > 0 {
			name = cmp.Or(l.wrapped[name], name)
		}
		g := l.global(name)
		o.globals[i], g.mentioned = g, true
		switch old, new := strength(g.def), strength(sym); {
		case sym.Section == obj.Undefined || home != nil && home.discarded:
			if sym.Bind != elf.STB_WEAK {
				l.need(g)
			}
		case new > old:
			g.definition = definition{sym, home, o}
		case new == old && sym.Section == obj.Common && g.def.Section == obj.Common:
			g.def.Size, g.def.Value = max(g.def.Size, sym.Size), max(g.def.Value, sym.Value)
		case new == strongDefinition && !l.config.AllowDuplicates && (home != nil || g.home != nil || sym.Value != g.def.Value):
			if len(l.errors) <= maxErrors {
				l.report(errorf("duplicate symbol: %s", name).
					Notef("defined in %s", g.where()).Notef("and in %s", definition{sym, home, o}.where()))
			}
		}
	}
}

func (d definition) where() string {
	if d.home == nil {
		return d.file.name
	}
	return d.file.name + ":(" + d.home.Name + "+0x" + strconv.FormatUint(d.def.Value, 16) + ")"
}

// assignments yields the script's assignments to symbols.
func (l *linker) assignments(yield func(*script.Assign) bool) {
	for _, top := range l.script.Commands {
		commands := []script.Command{top}
		if o, ok := top.(*script.Output); ok {
			commands = o.Commands
		}
		for _, command := range commands {
			if a, ok := command.(*script.Assign); ok && a.Name != script.Dot && !yield(a) {
				return
			}
		}
	}
}

func (l *linker) claimScriptSymbols() {
	for a := range l.assignments {
		if !a.Provide {
			l.global(a.Name).scripted = true
		}
	}
}

// expressions returns those of a command, except that of a PROVIDE, which may never be evaluated.
func expressions(command script.Command) []*script.Expr {
	switch c := command.(type) {
	case *script.Assign:
		if !c.Provide {
			return []*script.Expr{c.Value}
		}
	case *script.Assert:
		return []*script.Expr{c.Condition}
	case *script.Data:
		return []*script.Expr{c.Value}
	case *script.Fill:
		return []*script.Expr{c.Value}
	case *script.Region:
		return []*script.Expr{c.Origin, c.Length}
	case *script.Output:
		all := []*script.Expr{c.Addr, c.At, c.Align, c.SubAlign, c.Fill}
		for _, inner := range c.Commands {
			all = append(all, expressions(inner)...)
		}
		return all
	}
	return nil
}

// symbolsOf calls visit with each symbol whose value an expression uses.
func symbolsOf(e *script.Expr, visit func(name string)) {
	e.Walk(func(e *script.Expr) {
		if e.Op == script.OpSymbol && e.Name != script.Dot {
			visit(e.Name)
		}
	})
}

func (l *linker) demandScriptSymbols() {
	if entry := cmp.Or(l.config.Entry, l.script.Entry); entry != "" || !l.config.Partial {
		l.entry = l.demand(cmp.Or(entry, "_start"))
	}
	for _, name := range l.script.Externs {
		l.demand(name)
	}
	for _, command := range l.script.Commands {
		for _, e := range expressions(command) {
			symbolsOf(e, func(name string) { l.demand(name) })
		}
	}
}

// defineSymbols gives definitions to the symbols that no object places: those of the script, the
// linker's own, and common ones.
func (l *linker) defineSymbols() error {
	if err := l.activateProvides(); err != nil {
		return err
	}
	for _, g := range l.globalList {
		switch {
		case g.def != nil && g.def.Section == obj.Common:
			l.allocateCommon(g)
		case g.def == nil && g.mentioned && !g.scripted:
			l.defineBuiltin(g)
		}
	}
	for a := range l.assignments {
		if g := l.globals[a.Name]; !a.Provide || l.provided[a] {
			if g.assign(); a.Hidden {
				g.def.Other = uint8(elf.STV_HIDDEN)
			}
		}
	}
	for _, name := range l.config.Required {
		if l.globals[name].def == nil {
			l.report(errorf("the required symbol %s is not defined", name))
		}
	}
	return nil
}

// activateProvides finds each PROVIDE whose symbol is used and not defined, by an object or by another such PROVIDE.
func (l *linker) activateProvides() error {
	l.provided = map[*script.Assign]bool{}
	first := map[string]*script.Assign{}
	var work []string
	for a := range l.assignments {
		if a.Provide && first[a.Name] == nil {
			first[a.Name], work = a, append(work, a.Name)
		}
	}
	for i := 0; i < len(work); i++ {
		a, g := first[work[i]], l.globals[work[i]]
		if a == nil || g == nil || !g.mentioned || g.def != nil || g.scripted {
			continue
		}
		l.provided[a], g.scripted = true, true
		symbolsOf(a.Value, func(name string) { work = append(work, l.demand(name).name) })
	}
	return l.extractWanted()
}

// assign makes g a symbol whose value is computed during layout.
func (g *global) assign() {
	if g.assigned == nil {
		g.assigned = &assignedSymbol{Symbol: obj.Symbol{Name: g.name, Section: obj.Absolute, Bind: elf.STB_GLOBAL}, original: g.definition}
		g.definition = definition{def: &g.assigned.Symbol}
	}
}

func (l *linker) allocateCommon(g *global) {
	s := obj.Section{Name: "COMMON", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE, Align: g.def.Value, Zeros: g.def.Size}
	if s.Align&(s.Align-1) != 0 || s.Align > maxAlign || s.Zeros > maxZeros {
		l.report(g.file.errorf("the common symbol %s has an invalid size or alignment", g.name))
	}
	if g.def.Type == elf.STT_TLS {
		s.Name, s.Flags = ".tbss", s.Flags|elf.SHF_TLS
	}
	g.home, g.def.Value = l.makeSection(g.file, s), 0
}

// builtin is a symbol that the linker defines if a program uses it.
type builtin struct {
	global  *global
	section string // whose bound it is
	value   func() value
}

// boundOf returns the output section whose start or end a symbol's name stands for.
func boundOf(name string) (section string, end bool) {
	if section, ok := strings.CutPrefix(name, "__start_"); ok {
		return section, false
	}
	if section, ok := strings.CutPrefix(name, "__stop_"); ok {
		return section, true
	}
	for _, array := range [...]string{"preinit_array", "init_array", "fini_array", "rela_iplt"} {
		if name == "__"+array+"_start" || name == "__"+array+"_end" {
			return "." + array, strings.HasSuffix(name, "_end")
		}
	}
	if name == "_GLOBAL_OFFSET_TABLE_" {
		return ".got", false
	}
	return "", false
}

func (l *linker) defineBuiltin(g *global) {
	b := builtin{global: g}
	section, end := boundOf(g.name)
	switch {
	case section != "" && (section[0] == '.' || l.hasSection(section)):
		b.section, b.value = section, func() value { return l.bound(section, end) }
	case g.name == "__ehdr_start" && l.wantsHeaders(), g.name == "__dso_handle":
		b.value = func() value { return l.firstOutput().at(l.imageStart) }
	case g.name == "__rivet_tls_start":
		b.value = func() value { return value{n: l.tls.Addr} }
	case g.name == "__rivet_tls_data_size":
		b.value = func() value { return value{n: l.tls.FileSize} }
	case g.name == "__rivet_tls_size":
		b.value = func() value { return value{n: l.tls.MemSize} }
	case g.name == "__rivet_tls_align":
		b.value = func() value { return value{n: max(l.tls.Align, 1)} }
	default:
		return
	}
	g.assign()
	g.def.Other = uint8(elf.STV_HIDDEN)
	l.builtins = append(l.builtins, b)
}

// hasSection reports whether an input or the script has a section of that name.
func (l *linker) hasSection(name string) bool {
	if l.declared == nil {
		l.declared = map[string]bool{}
		for _, command := range l.script.Commands {
			if o, ok := command.(*script.Output); ok {
				l.declared[o.Name] = true
			}
		}
	}
	return l.declared[name] || len(l.sectionsNamed(name)) > 0
}

// sectionsNamed returns the input sections of a name that __start_ can follow.
func (l *linker) sectionsNamed(name string) []*section {
	if l.undotted == nil {
		l.undotted = map[string][]*section{}
		for s := range l.allSections {
			if !strings.HasPrefix(s.Name, ".") {
				l.undotted[s.Name] = append(l.undotted[s.Name], s)
			}
		}
	}
	return l.undotted[name]
}

func (l *linker) bound(name string, end bool) value {
	o := l.byName[name]
	switch {
	case o == nil:
		// An empty range may lie anywhere, but pc-relative code must be able to reach it.
		return value{n: l.imageStart}
	case end:
		return value{n: o.size, base: o}
	}
	return value{base: o}
}
