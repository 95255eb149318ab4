// Package export holds what the formats of "rivet export" share: a description loaded at each
// register width that it allows, its warnings, and the taming of a user's text. Each format is a
// package below this one, with a function Export.
package export

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Description is one extension that is being exported.
type Description struct {
	// Extension is that of the last variant.
	*isa.Extension
	Variants []Variant // RV32 first
	// Warnings says what the format could not express.
	Warnings diag.List
}

// Variant is the extension at one register width.
type Variant struct {
	*isa.Extension
	Set *isa.Set
}

// Widest returns the variant with the widest registers.
func (d *Description) Widest() Variant { return d.Variants[len(d.Variants)-1] }

// For returns the variant with the register width of a core's own -march if there is one, and else the widest.
func (d *Description) For(c *core.Core) Variant {
	if strings.HasPrefix(c.March, "rv32") {
		return d.Variants[0]
	}
	return d.Widest()
}

// Warnf records what a format cannot express about an instruction or an alias, once.
func (d *Description) Warnf(form *isa.Form, format string, args ...any) {
	d.warn(form.Errorf("%s: %s", form.Mnemonic, fmt.Sprintf(format, args...)))
}

// WarnAllf is Warnf for the extension as a whole.
func (d *Description) WarnAllf(format string, args ...any) {
	d.warn(d.Source.Errorf(d.Offset, format, args...))
}

func (d *Description) warn(warning *diag.Diagnostic) {
	warning.Severity = diag.Warning
	if !slices.ContainsFunc(d.Warnings, func(w *diag.Diagnostic) bool { return w.Pos == warning.Pos && w.Message == warning.Message }) {
		d.Warnings = append(d.Warnings, warning)
	}
}

// Aliases returns the extension's aliases and pseudo-instructions.
func (v Variant) Aliases() (aliases []*isa.Alias) {
	for _, a := range v.Set.Aliases {
		if a.Ext == v.Extension {
			aliases = append(aliases, a)
		}
	}
	return aliases
}

// Section is the text of one instruction, and the register width that it is for, or 0 for all.
type Section struct {
	XLEN int
	Text string
}

// Sections renders each instruction of each variant, and merges those that come out the same in all.
func (d *Description) Sections(render func(v Variant, in *isa.Instr) string) (sections []Section) {
	seen := map[string]int{}
	for _, v := range d.Variants {
		for _, in := range v.Instrs {
			text := render(v, in)
			if at, ok := seen[text]; ok && sections[at].XLEN != v.Set.XLEN {
				sections[at].XLEN = 0
			} else if !ok && text != "" {
				seen[text] = len(sections)
				sections = append(sections, Section{v.Set.XLEN, text})
			}
		}
	}
	return sections
}

// Heading returns the extension's name, version and title, on one line.
func (d *Description) Heading() string {
	return fmt.Sprintf("%s %d.%d: %s", d.Name, d.Major, d.Minor, OneLine(d.Title))
}

// OneLine turns a user's text into valid UTF-8 without line ends or other control characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// Comment returns a user's text as comment lines that begin with marker. None can close a C
// comment, open one, or be continued on the next line by a backslash or its trigraph.
func Comment(marker, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = OneLine(line)
		for _, pair := range [...]string{"*/", "/*", "?/"} {
			line = strings.ReplaceAll(line, pair, pair[:1]+" "+pair[1:])
		}
		if strings.HasSuffix(line, `\`) {
			line += "."
		}
		out.WriteString(strings.TrimSpace(marker+" "+line) + "\n")
	}
	return out.String()
}

// Identifier makes a name fit for C and TableGen.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, strings.TrimSuffix(name, "]"))
}

// UniqueName returns an identifier for an instruction that no other of its extension gets.
func UniqueName(in *isa.Instr) string {
	name, earlier := Identifier(in.Mnemonic), 0
	for _, other := range in.Ext.Instrs[:slices.Index(in.Ext.Instrs, in)] {
		if Identifier(other.Mnemonic) == name {
			earlier++
		}
	}
	if earlier > 0 {
		return fmt.Sprintf("%s__%d", name, earlier+1)
	}
	return name
}

// StateName returns an identifier for a state that no other of its extension gets.
func StateName(state *isa.State) string {
	states := state.Ext.States
	name := Identifier(state.Name)
	for _, earlier := range states[:slices.Index(states, state)] {
		if Identifier(earlier.Name) == name {
			return fmt.Sprintf("%s__%d", name, slices.Index(states, state))
		}
	}
	return name
}
