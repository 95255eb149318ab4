package script

import (
	"debug/elf"
	"slices"
	"strings"

	"rivet/internal/base/diag"
)

// Includer returns the file that an INCLUDE names, or nil if there is none.
type Includer func(name string) *diag.Source

// Parse adds a script's commands to s.
func (s *Script) Parse(source *diag.Source, include Includer) error {
	p := parser{script: s, source: source, include: include}
	p.list("", p.topCommand)
	return p.err
}

// list calls item up to the closing text, and follows each INCLUDE on the way.
func (p *parser) list(closing string, item func()) {
	for p.more(closing) {
		if p.keyword("INCLUDE") == "" {
			item()
			continue
		}
		place := p.place()
		name := p.name("a file name", isPatternByte)
		if p.includes++; p.includes > MaxIncludes {
			p.failAt(place, "more than %d files are included; does one include itself?", MaxIncludes)
		} else if included := p.include(name); included == nil {
			p.failAt(place, "cannot find %s", name)
		} else {
			source, at := p.source, p.at
			p.source, p.at = included, 0
			p.list("", item)
			p.source, p.at = source, at
		}
	}
}

func (p *parser) block(item func()) {
	p.expect("{")
	p.list("}", item)
}

var topKeywords = [...]string{"SECTIONS", "MEMORY", "PHDRS", "ENTRY", "INPUT", "GROUP", "STARTUP", "SEARCH_DIR", "EXTERN",
	"REGION_ALIAS", "OUTPUT_FORMAT", "OUTPUT_ARCH", "TARGET", "FORCE_COMMON_ALLOCATION"}

func (p *parser) topCommand() {
	s, place := p.script, p.place()
	if p.statement(&s.Commands) {
		return
	}
	switch p.keyword(topKeywords[:]...) {
	case "SECTIONS":
		s.HasSections = true
		p.block(p.sectionsCommand)
	case "MEMORY":
		p.block(p.region)
	case "PHDRS":
		p.block(p.segment)
	case "INPUT", "GROUP":
		s.Inputs = append(s.Inputs, p.names("a file name")...)
	case "STARTUP":
		s.Startup = append(s.Startup, p.names("a file name")...)
	case "SEARCH_DIR":
		s.SearchDirs = append(s.SearchDirs, p.names("a directory")...)
	case "EXTERN":
		s.Externs = append(s.Externs, p.names("a symbol")...)
	case "REGION_ALIAS":
		if names := p.names("a region"); len(names) != 2 {
			p.failAt(place, "REGION_ALIAS takes a new name and a region")
		} else {
			s.Aliases = append(s.Aliases, Alias{place, names[0], names[1]})
		}
	case "OUTPUT_FORMAT":
		if names := p.names("a format"); len(names) > 0 {
			s.Format = names[0]
		}
	case "OUTPUT_ARCH", "TARGET":
		if names := p.names("an architecture"); len(names) > 0 && !strings.Contains(strings.ToLower(names[0]), "riscv") {
			p.failAt(place, "the script is for %s, not RISC-V", names[0])
		}
	case "FORCE_COMMON_ALLOCATION":
		s.AllocateCommons = true
	default:
		p.unknown(place, p.name("a linker script command", isSymbolByte))
	}
}

func (p *parser) unknown(place Place, word string) {
	if slices.Contains([]string{"OVERLAY", "INSERT", "VERSION", "NOCROSSREFS", "NOCROSSREFS_TO", "OUTPUT", "LD_FEATURE"}, word) {
		p.failAt(place, "%s is not supported", word)
	} else if near := diag.Nearest(word, slices.Values(topKeywords[:])); near != "" {
		p.failAt(place, "unknown linker script command %s; did you mean %s?", word, near)
	}
	p.failAt(place, "unknown linker script command %s", word)
}

// statement parses what may stand anywhere: an assignment, an assertion or ENTRY.
func (p *parser) statement(commands *[]Command) bool {
	place := p.place()
	switch word := p.keyword("PROVIDE", "PROVIDE_HIDDEN", "HIDDEN", "ASSERT", "ENTRY"); word {
	case "":
		a := p.assignment()
		if a == nil {
			return false
		}
		if !p.accept(";") && !p.accept(",") {
			p.failAt(place, `this assignment does not end with ";"`)
		}
		*commands = append(*commands, a)
	case "ENTRY":
		p.script.Entry = p.nameInParentheses("a symbol", isSymbolByte)
	case "ASSERT":
		p.expect("(")
		condition := p.expr()
		p.expect(",")
		*commands = append(*commands, &Assert{place, condition, p.name("a message", isSymbolByte)})
		p.expect(")")
	default:
		p.expect("(")
		if a := p.assignment(); a == nil || a.Name == Dot {
			p.failAt(place, "%s takes an assignment to a symbol", word)
		} else {
			a.Provide, a.Hidden = word != "HIDDEN", word != "PROVIDE"
			*commands = append(*commands, a)
		}
		p.expect(")")
	}
	return true
}

// assignment returns nil, having consumed nothing, if no assignment follows.
func (p *parser) assignment() *Assign {
	a := &Assign{Place: p.place()}
	if a.Name = p.scan(isSymbolByte); a.Name != "" {
		if p.accept("=") {
			a.Value = p.expr()
			return a
		}
		for _, op := range [...]string{"+", "-", "*", "/", "<<", ">>", "&", "|", "^"} {
			if p.accept(op + "=") {
				a.Value = &Expr{Place: a.Place, Op: op, Args: []*Expr{{Place: a.Place, Op: OpSymbol, Name: a.Name}, p.expr()}}
				return a
			}
		}
	}
	p.at = a.offset
	return nil
}

func (p *parser) region() {
	r := &Region{Place: p.place(), Name: p.name("the name of a region", isSectionByte)}
	if p.sees("(") {
		r.Attributes = strings.ToLower(strings.Join(p.names("attributes"), ""))
		if strings.Trim(r.Attributes, "rwxail!") != "" {
			p.failAt(r.Place, "the attributes of %s may be r, w, x, a, i, l and !", r.Name)
		}
	}
	p.expect(":")
	field := func(names ...string) *Expr {
		if p.keyword(names...) == "" {
			p.fail("expected %s", names[0])
		}
		p.expect("=")
		return p.expr()
	}
	r.Origin = field("ORIGIN", "org", "o")
	p.accept(",")
	r.Length = field("LENGTH", "len", "l")
	p.script.Commands = append(p.script.Commands, r)
}

func (p *parser) segment() {
	s := Segment{Place: p.place(), Name: p.name("the name of a segment", isSectionByte)}
	kind := p.operand()
	known := []elf.ProgType{elf.PT_NULL, elf.PT_LOAD, elf.PT_NOTE, elf.PT_PHDR, elf.PT_TLS, elf.PT_GNU_EH_FRAME, elf.PT_GNU_STACK, elf.PT_GNU_RELRO}
	if i := slices.IndexFunc(known, func(t elf.ProgType) bool { return t.String() == kind.Name }); i >= 0 {
		s.Type = uint32(known[i])
	} else if s.Type = uint32(kind.Number); kind.Op != OpNumber {
		p.failAt(kind.Place, "expected a segment type, such as PT_LOAD")
	}
	for p.err == nil && !p.accept(";") {
		switch p.keyword("FILEHDR", "PHDRS", "AT", "FLAGS") {
		case "":
			p.expect(";")
		case "AT":
			s.At = p.exprInParentheses()
		case "FLAGS":
			s.Flags = p.exprInParentheses()
		default:
			s.Headers = true
		}
	}
	p.script.Segments = append(p.script.Segments, s)
}
