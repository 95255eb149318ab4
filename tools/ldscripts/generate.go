package main

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator draws a trial. Its scripts are shaped like those of firmware, with every optional part left to chance.
type generator struct {
	*rand.Rand
	trial
	hasMemory, hasSegments bool
	collects               bool // --gc-sections

	symbols []string // assigned so far
	outputs []string // the output sections so far
	used    []*family
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// maybe returns text once in n times.
func (g *generator) maybe(n int, text string) string {
	if g.oneIn(n) {
		return text
	}
	return ""
}

func (g *generator) line(format string, args ...any) {
	g.script = append(g.script, fmt.Sprintf(format, args...))
}

func generate(seed int) *trial {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	g.xlen, g.hasMemory, g.hasSegments, g.collects = pick(g, 32, 64), !g.oneIn(3), g.oneIn(8), g.oneIn(4)
	g.drawSections()
	g.drawFlags()
	if g.hasMemory {
		g.memory()
	}
	if g.hasSegments {
		var segments string
		for _, f := range families {
			segments += f.name[1:] + " PT_LOAD; "
		}
		g.line("PHDRS { %s}", segments)
	}
	g.line("PROVIDE(provided = %d);", g.IntN(100))
	g.line("SECTIONS {")
	if !g.hasMemory {
		g.line("  . = %#x;", pick(g, 0, 0x1000, 0x10004, 0x20000000))
	}
	for i := range families {
		// What is skipped becomes orphans.
		if f := &families[i]; !g.oneIn(5) || f.isThreadLocal() || f.flags == 0 || g.hasSegments {
			if f.name != ".tbss" {
				g.between()
			}
			g.output(f)
		}
	}
	if f := pick(g, g.used...); g.oneIn(6) && f != g.sections[0].family {
		g.line("  /DISCARD/ : { *(%s*) }", f.name)
	}
	// GNU ld makes an empty section for dynamic relocations, whose alignment would count if it were an orphan.
	g.line("  /DISCARD/ : { *(.rela.*) } }")
	if g.oneIn(8) {
		g.line(`ASSERT(%s %s %s, "asserted");`, g.address(), pick(g, "<", ">=", "!="), g.address())
	}
	return &g.trial
}

func (g *generator) drawSections() {
	g.sections = []inputSection{{family: &families[1], name: ".text", size: 8, align: 4}}
	for i := range families {
		f := &families[i]
		if g.oneIn(3) || f.isThreadLocal() && g.oneIn(2) {
			continue
		}
		for range 1 + g.IntN(4) {
			s := inputSection{family: f, file: g.IntN(len(fileNames)), name: f.name + pick(g, "", "", ".a", ".b", ".20", ".3"),
				size: pick[uint64](g, 0, 1, 4, 6, 12, 40, 200), align: pick[uint64](g, 1, 2, 4, 4, 8, 16, 64)}
			if f.isThreadLocal() {
				s.name, s.size = f.name, max(s.size, 4)
			}
			if !slices.ContainsFunc(g.sections, func(other inputSection) bool { return other.file == s.file && other.name == s.name }) {
				g.sections = append(g.sections, s)
			}
		}
	}
	rest := g.sections[1:]
	g.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	for i := range g.sections {
		g.sections[i].id = i
		g.used = append(g.used, g.sections[i].family)
	}
	for i := range g.sections {
		s, target := &g.sections[i], pick(g, g.sections...)
		canPoint := s.size >= 4 && s.family.kind != elf.SHT_NOBITS && s.family.flags != 0
		if canPoint && target.family.flags != 0 && !target.family.isThreadLocal() {
			s.pointsTo = pick(g, "", "provided", target.symbol(), target.symbol())
		}
	}
}

func (g *generator) drawFlags() {
	g.flags = slices.DeleteFunc([]string{
		g.maybe(8, "--sort-section="+pick(g, "name", "alignment")),
		g.maybe(16, "--orphan-handling="+pick(g, "warn", "discard")),
		g.maybe(16, "--defsym=given=0x24"),
	}, func(flag string) bool { return flag == "" })
	if g.collects {
		g.flags = append(g.flags, "--gc-sections")
	}
}

func (g *generator) memory() {
	rom, ram := pick(g, 0, 0x1000, 0x20000000), pick(g, 0x10000, 0x40000000)
	g.line("MEMORY {")
	g.line("  ROM %s : ORIGIN = %#x, LENGTH = %s", pick(g, "(rx)", "(rx)", "(rx!w)", "(rxai!w)", ""), rom, pick(g, "32K", "32K", "32K", "0x8000", "32K", "1K"))
	g.line("  RAM %s : ORIGIN = %#x, LENGTH = %s", pick(g, "(rwx)", "(w!x)", "(wxa!ri)", "(rw)", ""), ram, pick(g, "32K", "32K", "32K", "64K", "64K", "600"))
	g.line("  TCM (x) : ORIGIN = ORIGIN(RAM) + 1M, LENGTH = LENGTH(ROM) / 2")
	g.line("}")
}

// between writes what may stand between output sections.
func (g *generator) between() {
	for g.oneIn(3) {
		switch g.IntN(6) {
		case 0:
			g.line("  . = ALIGN(%d);", g.alignment())
		case 1:
			g.line("  . += %d;", g.IntN(300))
		default:
			g.assignment("  ")
		}
	}
}

func (g *generator) alignment() int { return 1 << g.IntN(9) }

func (g *generator) assignment(indent string) {
	name, value := fmt.Sprint("s", len(g.symbols)), "."
	if g.oneIn(2) {
		value = g.expression(3)
	}
	switch g.IntN(12) {
	case 0:
		g.line("%sPROVIDE(%s = %s);", indent, name, value)
	case 1:
		g.line("%sHIDDEN(%s = %s);", indent, name, value)
	case 2:
		g.line("%s%s = %s; %[2]s %[4]s= %[5]d;", indent, name, value, pick(g, "+", "-", "|", "&"), g.IntN(64))
	default:
		g.line("%s%s = %s;", indent, name, value)
	}
	g.symbols = append(g.symbols, name)
}

// address returns an expression for a place that is known by now.
func (g *generator) address() string {
	switch n := g.IntN(8); {
	case n < 2 && len(g.symbols) > 0:
		return pick(g, g.symbols...)
	case n < 5 && len(g.outputs) > 0:
		return fmt.Sprintf("%s(%s)", pick(g, "ADDR", "LOADADDR"), pick(g, g.outputs...))
	case n == 5 && g.hasMemory:
		return fmt.Sprintf("ORIGIN(%s)", pick(g, "ROM", "RAM"))
	case n == 6 && !slices.Contains(g.flags, "--orphan-handling=discard"):
		return g.sections[0].symbol()
	}
	return "."
}

func (g *generator) number() string {
	switch n := g.IntN(8); {
	case n == 0 && len(g.outputs) > 0:
		return fmt.Sprintf("SIZEOF(%s)", pick(g, g.outputs...))
	case n == 1 && g.hasMemory:
		return "LENGTH(RAM)"
	case n == 2:
		return "(DEFINED(given) ? given : 5)"
	}
	return pick(g, "1", "3", "8", "0x10", "0x100", "1K", "017")
}

func (g *generator) expression(depth int) string {
	if depth == 0 || g.oneIn(4) {
		return pick(g, g.address, g.number)()
	}
	a, b := g.expression(depth-1), g.expression(depth-1)
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("ABSOLUTE(%s)", a)
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "MIN", "MAX"), a, b)
	case 2:
		return fmt.Sprintf("ALIGN(%s, %d)", a, g.alignment())
	case 3:
		return fmt.Sprintf("ALIGN(%d)", g.alignment())
	case 4:
		return fmt.Sprintf("(%s %s %s ? %s : %s)", a, pick(g, "<", "<=", ">", "==", "!=", "&&", "||"), b, g.address(), g.number())
	case 5:
		return fmt.Sprintf("(%s %s %d)", a, pick(g, "<<", ">>", "/", "%", "*"), 1+g.IntN(4))
	case 6:
		return fmt.Sprintf("%s(%s)", pick(g, "~", "-", "!", "LOG2CEIL"), a)
	}
	return fmt.Sprintf("(%s %s %s)", a, pick(g, "+", "+", "-", "-", "&", "|"), b)
}

// output writes the output section for a family.
func (g *generator) output(f *family) {
	inRAM, isCopied := f.flags&elf.SHF_WRITE != 0, f.name == ".fast" || f.flags&elf.SHF_WRITE != 0 && f.kind != elf.SHT_NOBITS
	var address, kind, load, trailer string
	switch {
	case f.flags == 0:
		address = g.maybe(2, "0")
	case g.hasMemory:
		region := "ROM"
		if inRAM || isCopied {
			region = pick(g, "RAM", "RAM", "RAM", "RAM", "TCM")
		}
		if f.isThreadLocal() || g.hasSegments && region == "TCM" {
			region = "RAM"
		}
		if !g.oneIn(12) || g.hasSegments {
			trailer = " >" + region
		}
		if !f.isThreadLocal() && !g.hasSegments {
			address = g.maybe(20, fmt.Sprintf("ORIGIN(%s) + %#x", region, 0x1000+0x204*len(g.outputs)))
		}
		if isCopied && !g.oneIn(4) || g.oneIn(12) {
			trailer += " AT>ROM"
		}
	case !f.isThreadLocal():
		address = g.maybe(5, pick(g, ".", "ALIGN(0x40)", ". + 0x22", ". + 0x3000"))
	}
	if isCopied && !f.isThreadLocal() && !strings.Contains(trailer, "AT>") && len(g.outputs) > 0 && g.oneIn(2) {
		load = fmt.Sprintf(pick(g, "AT(LOADADDR(%s) + SIZEOF(%[1]s))", "AT(ADDR(%s) + 0x6000)"), g.outputs[len(g.outputs)-1])
	}
	if f.kind == elf.SHT_NOBITS {
		kind = g.maybe(2, "(NOLOAD)")
	} else if f.flags != 0 && !f.isThreadLocal() && !g.hasSegments {
		kind = g.maybe(25, "(NOLOAD)")
	}
	if g.hasSegments && f.flags != 0 {
		// GNU ld moves a section's load address to suit its segment, so each gets a segment to itself.
		trailer += " :" + f.name[1:]
	}
	align := g.maybe(4, pick(g, fmt.Sprintf("ALIGN(%d)", g.alignment()), fmt.Sprintf("ALIGN(%d)", g.alignment()), "ALIGN_WITH_INPUT"))
	if !f.isThreadLocal() {
		align += g.maybe(12, fmt.Sprintf(" SUBALIGN(%d)", g.alignment()))
	}
	header := strings.Fields(strings.Join([]string{f.name, address, kind, ":", load, align}, " "))
	mark := ""
	placedByFlag := f.name == ".trailer" && g.oneIn(20)
	if placedByFlag {
		g.flags = append(g.flags, "--section-start=.trailer=0x4000")
	}
	if address != "" || placedByFlag {
		// GNU ld moves on to the address of a section that it leaves out when it places sections, but not when it
		// computes symbols. With a symbol inside, the section stays.
		mark = fmt.Sprintf(" start%d = .;", len(g.outputs))
	}
	g.line("  %s {%s", strings.Join(header, " "), mark)
	g.contents(f)
	// Without a last pattern, GNU ld loses the fill of a gap that an orphan follows.
	g.line("  *(.none) }%s%s", trailer, g.maybe(8, " ="+pick(g, "0xff", "0x1234", "0xdeadbeef", "1 + 2")))
	g.outputs = append(g.outputs, f.name)
}

func (g *generator) contents(f *family) {
	// In GNU ld a section without inputs takes memory if the location counter moved in it on any of its
	// passes, even an early one. A move that always happens settles that.
	surely := ""
	if g.collects || !slices.Contains(g.used, f) {
		surely = ". += 1; "
	}
	for inputs := 1 + g.IntN(2); inputs > 0 || g.oneIn(2); {
		switch n := g.IntN(14); {
		case n < 7 && inputs > 0:
			inputs--
			g.line("    %s", g.input(f, inputs == 0))
		case n < 10 && f.isThreadLocal():
			// GNU ld aligns the block as a whole only if no expression has made it create a section in between.
			g.line("    mark%d = .;", len(g.script))
		case n < 10:
			g.assignment("    ")
		case f.isThreadLocal() || f.flags == 0:
		case n == 10:
			g.line("    %s. = ALIGN(%d);", surely, g.alignment())
		case n == 11:
			g.line("    %s%s;", surely, pick(g, ". += 10", ". = . + 0x21", ". = MAX(., 0x100)", ". = ALIGN(., 32)", ". = 0x300", ". = (. + 15) & ~15",
				". = ABSOLUTE(.) + 3", ". = ALIGN(. != 0 ? 8 : 1)"))
		case f.kind == elf.SHT_NOBITS:
		case n == 12:
			g.line("    %s(%s)", pick(g, "BYTE", "SHORT", "LONG", "QUAD"), g.expression(2))
		default:
			g.line("    FILL(%s)", pick(g, "0xa5", "0x0102", "0x11223344", "7"))
		}
	}
}

// input returns a command that selects sections of a family; if last, most likely all that are left.
func (g *generator) input(f *family, last bool) string {
	if f.flags == 0 {
		return "KEEP(*(" + f.name + "*))" // Rivet's --gc-sections keeps all that is not loaded
	}
	file := pick(g, "*", "*", "*", "*", "*boot.o", "*/[mu]???.o", "SORT(*)", "EXCLUDE_FILE(*util.o) *")
	patterns := pick(g, []string{"%"}, []string{"%.*"}, []string{"%.a", "%.[0-9]*"}, []string{"%.?"}, []string{"%*"})
	whole := f.isThreadLocal() || g.hasSegments // these have no orphans
	if last && !g.oneIn(6) || whole {
		file, patterns = "*", pick(g, []string{"%*"}, []string{"%", "%.*"})
	}
	form := pick(g, "%", "%", "%", "%", "%", "SORT(%)", "SORT_BY_ALIGNMENT(%)", "SORT_BY_NAME(SORT_BY_ALIGNMENT(%))",
		"SORT_BY_ALIGNMENT(SORT_BY_NAME(%))", "SORT_NONE(%)", "EXCLUDE_FILE(*main.o) %")
	switch {
	case whole:
		form = "%"
	case file == "SORT(*)":
		form = "SORT(%)" // with unsorted sections, GNU ld 2.40 stops with an internal error
	}
	if g.oneIn(12) && !whole {
		patterns, form = []string{"%.[0-9]*"}, "SORT_BY_INIT_PRIORITY(%)"
	}
	name := f.name
	if g.oneIn(20) && !whole {
		name = pick(g, ".rodata", ".table", ".sdata", ".noinit") // a section of another kind
	}
	for i, pattern := range patterns {
		patterns[i] = strings.Replace(form, "%", strings.Replace(pattern, "%", name, 1), 1)
	}
	command := fmt.Sprintf("%s(%s)", file, strings.Join(patterns, " "))
	if g.collects && g.oneIn(2) {
		return "KEEP(" + command + ")"
	}
	return command
}
