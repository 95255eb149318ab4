package script

import (
	"debug/elf"
	"slices"
)

func (p *parser) sectionsCommand() {
	if p.statement(&p.script.Commands) {
		return
	}
	o := &Output{Place: p.place(), Name: p.name("the name of a section", isSectionByte)}
	if o.Name == "OVERLAY" {
		p.unknown(o.Place, o.Name)
	}
	if !p.sees(":") && !p.outputType(o) {
		o.Addr = p.expr()
		p.outputType(o)
	}
	p.expect(":")
	p.outputAttributes(o)
	p.block(func() { p.outputCommand(o) })
	p.outputTrailer(o)
	switch {
	case o.At != nil && o.LoadRegion != "":
		p.failAt(o.Place, "%s has both a load address, AT(...), and a load region, AT>%s", o.Name, o.LoadRegion)
	case o.Align != nil && o.AlignWithInput:
		p.failAt(o.Place, "%s has both ALIGN and ALIGN_WITH_INPUT", o.Name)
	}
	p.script.Commands = append(p.script.Commands, o)
}

func (p *parser) outputType(o *Output) bool {
	start := p.place()
	if !p.accept("(") {
		return false
	}
	switch p.keyword("NOLOAD", "READONLY", "INFO", "COPY", "DSECT", "OVERLAY", "TYPE") {
	case "":
		if !p.sees(")") {
			p.at = start.offset
			return false
		}
	case "NOLOAD":
		o.NoLoad = true
	case "TYPE":
		p.failAt(start, "TYPE is not supported")
	case "READONLY":
		o.ReadOnly = true
	default:
		o.NoAlloc = true
	}
	p.expect(")")
	return true
}

func (p *parser) outputAttributes(o *Output) {
	for {
		switch p.keyword("AT", "ALIGN", "SUBALIGN", "ALIGN_WITH_INPUT", "ONLY_IF_RO", "ONLY_IF_RW") {
		case "":
			return
		case "AT":
			o.At = p.exprInParentheses()
		case "ALIGN":
			o.Align = p.exprInParentheses()
		case "SUBALIGN":
			o.SubAlign = p.exprInParentheses()
		case "ALIGN_WITH_INPUT":
			o.AlignWithInput = true
		case "ONLY_IF_RO":
			o.OnlyIfRO = true
		case "ONLY_IF_RW":
			o.OnlyIfRW = true
		}
	}
}

func (p *parser) outputTrailer(o *Output) {
	for {
		switch {
		case p.accept(">"):
			o.Region = p.name("a region", isSectionByte)
		case p.keyword("AT") != "":
			p.expect(">")
			o.LoadRegion = p.name("a region", isSectionByte)
		case p.accept(":"):
			o.Segments = append(o.Segments, p.name("a segment", isSectionByte))
		case p.accept("="):
			o.Fill = p.expr()
		default:
			return
		}
	}
}

func (p *parser) outputCommand(o *Output) {
	if p.statement(&o.Commands) {
		return
	}
	place := p.place()
	sizes := []string{"BYTE", "SHORT", "LONG", "QUAD"}
	switch word := p.keyword("BYTE", "SHORT", "LONG", "QUAD", "SQUAD", "FILL", "KEEP", "CONSTRUCTORS", "SORT(CONSTRUCTORS)", "CREATE_OBJECT_SYMBOLS"); word {
	case "":
		o.Commands = append(o.Commands, p.input())
	case "CONSTRUCTORS", "SORT(CONSTRUCTORS)": // for formats that have no sections; ELF lists constructors in its own
	case "CREATE_OBJECT_SYMBOLS":
		p.failAt(place, "%s is not supported", word)
	case "KEEP":
		p.expect("(")
		in := p.input()
		in.Keep = true
		o.Commands = append(o.Commands, in)
		p.expect(")")
	case "FILL":
		o.Commands = append(o.Commands, &Fill{place, p.exprInParentheses()})
	case "SQUAD":
		o.Commands = append(o.Commands, &Data{place, 8, p.exprInParentheses()})
	case "BYTE", "SHORT", "LONG", "QUAD":
		o.Commands = append(o.Commands, &Data{place, 1 << slices.Index(sizes, word), p.exprInParentheses()})
	}
}

func (p *parser) input() *Input {
	in := &Input{Place: p.place()}
	if p.keyword("INPUT_SECTION_FLAGS") != "" {
		p.sectionFlags(in)
	}
	file := p.pattern("a file name or *")
	in.File, in.SortFiles = file.Name, file.Order == ByName
	if file.Order == ByAlignment || file.Order == ByPriority {
		p.failAt(in.Place, "files can be sorted by name only")
	}
	if !p.accept("(") {
		in.Patterns = []Pattern{{Name: "*", ExcludeFiles: file.ExcludeFiles}}
		return in
	}
	for p.more(")") {
		pattern := p.pattern("the name of a section")
		pattern.ExcludeFiles = append(pattern.ExcludeFiles, file.ExcludeFiles...)
		in.Patterns = append(in.Patterns, pattern)
	}
	return in
}

func (p *parser) sectionFlags(in *Input) {
	known := []elf.SectionFlag{elf.SHF_WRITE, elf.SHF_ALLOC, elf.SHF_EXECINSTR, elf.SHF_MERGE, elf.SHF_STRINGS, elf.SHF_LINK_ORDER, elf.SHF_GROUP, elf.SHF_TLS}
	for p.expect("("); p.more(")"); p.accept("&") {
		set := &in.WithFlags
		if p.accept("!") {
			set = &in.WithoutFlags
		}
		flag := p.operand()
		if i := slices.IndexFunc(known, func(f elf.SectionFlag) bool { return f.String() == flag.Name }); i >= 0 {
			*set |= uint64(known[i])
		} else if *set |= flag.Number; flag.Op != OpNumber {
			p.failAt(flag.Place, "expected a section flag, such as SHF_WRITE")
		}
	}
}

func (p *parser) pattern(what string) (pattern Pattern) {
	if !p.deepen() {
		return pattern
	}
	defer func() { p.depth-- }()
	switch word := p.keyword("EXCLUDE_FILE", "SORT", "SORT_BY_NAME", "SORT_BY_ALIGNMENT", "SORT_BY_INIT_PRIORITY", "SORT_NONE"); word {
	case "":
		pattern.Name = Glob(p.name(what, isPatternByte))
	case "EXCLUDE_FILE":
		files := p.names("a file name")
		pattern = p.pattern(what)
		for _, file := range files {
			pattern.ExcludeFiles = append(pattern.ExcludeFiles, Glob(file))
		}
	default:
		p.expect("(")
		pattern = p.pattern(what)
		p.expect(")")
		if pattern.Then != Unsorted {
			p.fail("sorts nest at most two deep")
		}
		pattern.Order, pattern.Then = orders[word], pattern.Order
	}
	return pattern
}

var orders = map[string]Order{
	"SORT": ByName, "SORT_BY_NAME": ByName, "SORT_BY_ALIGNMENT": ByAlignment, "SORT_BY_INIT_PRIORITY": ByPriority, "SORT_NONE": NeverSorted,
}
