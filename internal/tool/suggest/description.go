package suggest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// describe writes the file that has some proposals. Each comment, if there are any, goes above its instruction.
func (s *search) describe(proposals []*proposal, heading string, comments []string) (*diag.Source, error) {
	encodings := s.encodeAll(proposals)
	if encodings == nil {
		return nil, errNoRoom
	}
	var declarations, shared []string
	var body strings.Builder
	s.name(proposals)
	for i, p := range proposals {
		o := p.operands()
		declarations = append(declarations, o.declarations...)
		body.WriteByte('\n')
		if p.ready != nil {
			if body.WriteString(p.ready.doc + "\n"); !slices.Contains(shared, p.ready.shared) {
				shared = append(shared, p.ready.shared)
			}
		}
		if comments != nil {
			body.WriteString(comment(comments[i]))
		}
		fmt.Fprintf(&body, "instr %s %s {\n    encoding %s\n    %s\n}\n", p.name, o.header, encodings[i], strings.Join(p.body(o, s.xlen), "\n    "))
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%sextension %s 1.0 \"Suggested instructions\"\nrequires rv%d\n", comment(heading), s.extension, s.xlen)
	if slices.Sort(declarations); len(declarations) > 0 {
		out.WriteString("\noperand " + strings.Join(slices.Compact(declarations), "\noperand ") + "\n")
	}
	for _, text := range shared {
		out.WriteString("\n" + neededBy(body.String(), text+"\n") + "\n")
	}
	return diag.NewSource(s.extension+".isa", out.String()+body.String()), nil
}

// body returns the lines of an instruction that follow its encoding.
func (p *proposal) body(o *operands, xlen int) (lines []string) {
	switch {
	case p.ready != nil:
		return p.ready.lines
	case p.loan != nil:
		p = p.loan.proposal
	case len(o.results) == 2:
		lines = []string{"where " + o.results[0] + " != " + o.results[1]}
	}
	return slices.Concat(lines, p.behaviour(o, xlen), p.tests(o, xlen))
}

var errNoRoom = diag.Errorf(diag.Pos{}, "the custom opcodes have no room for so many instructions")

// comment makes each line of a text a comment. Names of files and functions come through diag.Printable.
func comment(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimSpace("// "+strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

// identifier keeps the letters and digits of a name, in lower case.
func identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

// extensionName makes the name of an extension from that of its file. It ends in a letter, as -march needs.
func extensionName(path string) string {
	name := strings.Trim(identifier(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), "0123456789")
	if name = strings.TrimLeft(strings.TrimPrefix(name, "x"), "0123456789"); name == "" {
		name = "new"
	}
	return "x" + name
}

// name gives each proposal a mnemonic that says what it does, in the order that it does it.
func (s *search) name(proposals []*proposal) {
	taken := map[string]bool{}
	for _, p := range proposals {
		if p.loan != nil {
			p.name = p.loan.instr.Mnemonic
			continue
		}
		base := s.extension[1:] + "." + p.title(s.extension[1:])
		p.name = base
		for n := 2; taken[p.name] || s.set.Instr(p.name) != nil; n++ {
			p.name = fmt.Sprint(base, ".", n)
		}
		taken[p.name] = true
	}
}

func (p *proposal) title(prefix string) string {
	const mostWords, longestName = 4, 16
	if p.ready != nil {
		return strings.TrimPrefix(filepath.Ext(p.ready.instr.Mnemonic), ".")
	}
	var parts []string
	stepped, operations := p.steppedPointer(), 0
	for i, t := range p.terms {
		part := words[t.op].mnemonic
		switch {
		case t.op == ir.OpLoad:
			part = "l" + widthLetter(t.bits)
		case t.op == ir.OpStore:
			part = "s" + widthLetter(t.bits)
		case p.mode() != nil && (i == p.mode().args[1] || i == p.mode().args[2]):
			part = ""
		case &p.terms[i] == p.mode():
			unset, set := p.modeNames()
			part = unset + set
		case i == p.address():
			part = "" // every access has an offset
		case stepped.input != none && i == p.results[stepped.result]:
			part = "step"
		case t.op == ir.OpICmp && p.user(i).op == ir.OpBr:
			if p.user(i).pred == ir.EQ {
				t.pred = t.pred.Inverse()
			}
			part = "b" + comparisons[t.pred].mnemonic
		case t.op == ir.OpICmp && p.user(i).op != ir.OpSelect:
			part = comparisons[t.pred].mnemonic
		case t.op == ir.OpICmp:
			part = ""
		case t.op == ir.OpBr && p.terms[t.args[0]].op != ir.OpICmp:
			part = "branch"
		}
		if part != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
		if part != "" {
			operations++
		}
	}
	if len(parts) == 1 && operations > 1 && p.lanes.count == 0 {
		parts = append(parts, parts[0]) // a sum of three is not just "add"
	}
	if len(parts) == 0 {
		parts = []string{"extend"}
	}
	if len(parts) > mostWords {
		// So much arithmetic is best known by where it comes from, if that says anything.
		name := identifier(p.hottest().block.functionName())
		if name == "" || name == "main" || name == prefix {
			parts = []string{parts[0], parts[1], parts[len(parts)-1]}
		} else {
			parts = []string{name[:min(len(name), longestName)], parts[len(parts)-1]}
		}
	}
	if p.lanes.count > 0 {
		parts = append(parts, fmt.Sprint(p.lanes.count, widthLetter(p.laneBits())))
	}
	return strings.Join(parts, ".")
}

func widthLetter(bits int) string {
	if letter := map[int]string{8: "b", 16: "h", 32: "w", 64: "d"}[bits]; letter != "" {
		return letter
	}
	return fmt.Sprint(bits)
}

// hottest returns the site that matters most.
func (p *proposal) hottest() *site {
	return slices.MaxFunc(p.sites, func(a, b *site) int { return cmp.Compare(a.block.times*a.replaces, b.block.times*b.replaces) })
}

// tests returns `test` lines. Their results come from the program's own operations, not from the text of
// the behaviour, so loading the file also checks that the text says what was meant.
func (p *proposal) tests(o *operands, xlen int) (lines []string) {
	const wanted, start, distance = 2, 0x1000, someDistance
	hex := func(value uint64) string { return literal(int64(value), xlen, false).code }
	var sawJump [2]bool
	for n := 0; n < numSamples && len(lines) < wanted; n++ {
		registers, immediates := p.sample(n)
		constants := p.constants(immediates)
		result := p.run(registers, constants)
		bytes := uint64(max(result.loadBits, result.storeBits) / 8)
		wraps := result.address>>(xlen-1) != 0 && (result.address+bytes)<<(64-xlen)>>(64-xlen) < bytes
		side := 0
		if result.jumps {
			side = 1
		}
		if wraps || o.label != "" && sawJump[side] {
			continue
		}
		sawJump[side] = true
		var before, after []string
		for i, name := range o.inputs {
			before = append(before, name+"="+hex(registers[i]))
		}
		for i, name := range o.immediates {
			before = append(before, fmt.Sprint(name, "=", immediates[i]))
		}
		if result.loadBits > 0 {
			before = append(before, fmt.Sprintf("mem.u%d[%s]=%s", result.loadBits, hex(result.address), hex(result.loaded)))
		}
		for i, name := range o.results {
			value := result.results[i]
			if bits := p.terms[p.results[i]].bits; signExtends(bits, xlen) && (p.lanes.count == 0 || p.lanes.sum > 0) {
				value = uint64(ir.SignExtend(int64(value), bits))
			}
			after = append(after, name+"="+hex(value))
		}
		if result.storeBits > 0 {
			after = append(after, fmt.Sprintf("mem.u%d[%s]=%s", result.storeBits, hex(result.address), hex(result.stored)))
		}
		if o.label != "" {
			before = append(before, "pc="+hex(start), fmt.Sprint(o.label, "=", distance))
			after = append(after, "pc="+hex([2]uint64{start + 4, start + distance}[side]))
		}
		lines = append(lines, "test "+strings.Join(before, ", ")+" => "+strings.Join(after, ", "))
	}
	return lines
}
