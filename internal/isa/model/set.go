// Package model is what the tools know of an instruction set: extensions, register files, state, and
// instructions with their syntax, encoding, behaviour and summary. It does not know the description
// language; package declare fills a Set, and a Body gives behaviours on demand.
package model

import (
	"strings"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// Set is what a -march string and some description files enable, at one register width.
// It does not change once loaded, and is safe for concurrent use.
type Set struct {
	XLEN       int
	Extensions []*Extension    // in canonical order
	Instrs     []*Instr        // indexed by Instr.ID
	Aliases    []*Alias        // in the order declared
	States     []*State        // indexed by State.Index
	Triggers   []*Trigger      // in the order declared
	Files      []*RegisterFile // x, f and v, and then those of extensions
	Warnings   diag.List       // about users' files
	Unknown    []string        // the extensions that Config.Lenient skipped

	config     Config
	extensions map[string]*Extension
	mnemonics  map[string][]*Instr
	aliases    map[string][]*Alias
	firstCSRs  csrTable // those before AddCSRsLater
	allCSRs    func() *csrTable

	flen, elen     int
	vectorsOmitted bool // by Config.Scalar

	decoderOnce sync.Once
	decoder     *decodeNode
}

// Extension is one enabled extension.
type Extension struct {
	Name         string // in lower case
	ArchName     string // as an arch string spells it
	Major, Minor int
	Title        string
	Doc          string // the comment above its declaration
	Experimental bool
	// Primitive says that its instructions are operations that the IR has as they are, so that the
	// compiler selects them as written and spends no time on finding other spellings.
	Primitive bool
	Requires  []string // extensions, and "rv32" or "rv64"
	Avoids    []string // mnemonics
	// User marks a description that came from Config.Files. Objects embed its Source.Text.
	User bool
	// Source is the file that declares it.
	Source *diag.Source
	Offset int
	Instrs []*Instr
	States []*State
	// Definitions is the source text of its constants, tables and helpers.
	Definitions []string
	Tests       int // how many `test` lines Load ran
}

// Custom reports whether the extension is a user's or a vendor's rather than part of the standard.
func (e *Extension) Custom() bool { return e.User || e.Name[0] == 'x' }

// State is a register of an extension's own: a `state` or a `flag`. Each element of an array of
// state is a State by itself, named as in "acc[2]".
type State struct {
	Index  int // in Set.States
	Name   string
	Doc    string
	Bits   int
	Signed bool
	Flag   bool // the compiler's scratch, rather than the program's
	Ext    *Extension
	File   *RegisterFile // set if it holds a register of that file, and is neither of the two
}

// Has reports whether an extension, named in lower case, is enabled.
func (s *Set) Has(extension string) bool { return s.extensions[extension] != nil }

// Extension returns an enabled extension, or nil.
func (s *Set) Extension(name string) *Extension { return s.extensions[name] }

// UserExtensions returns the extensions that came from Config.Files, in canonical order.
func (s *Set) UserExtensions() []*Extension {
	var user []*Extension
	for _, e := range s.Extensions {
		if e.User {
			user = append(user, e)
		}
	}
	return user
}

// Config returns what the set was loaded from.
func (s *Set) Config() Config { return s.config }

// Lookup returns the instructions with a mnemonic, given in lower case. They differ in syntax.
func (s *Set) Lookup(mnemonic string) []*Instr { return s.mnemonics[mnemonic] }

// Instr returns the first instruction with a mnemonic, or nil.
func (s *Set) Instr(mnemonic string) *Instr {
	if found := s.mnemonics[mnemonic]; len(found) > 0 {
		return found[0]
	}
	if s.vectorsOmitted && strings.HasPrefix(mnemonic, "v") {
		panic("code that was taken to be scalar needs " + mnemonic) // nil would say that the target lacks it
	}
	return nil
}

// LookupAliases returns the aliases and pseudo-instructions with a mnemonic.
func (s *Set) LookupAliases(mnemonic string) []*Alias { return s.aliases[mnemonic] }

// Mnemonics yields the mnemonic of each instruction and alias, some more than once.
func (s *Set) Mnemonics(yield func(string) bool) {
	for _, in := range s.Instrs {
		if !yield(in.Mnemonic) {
			return
		}
	}
	for _, a := range s.Aliases {
		if !yield(a.Mnemonic) {
			return
		}
	}
}

// NumX returns the number of integer registers: 16 on an E base, else 32.
func (s *Set) NumX() int { return s.Files[XReg].Count }

// FLEN returns the width of the float registers, or 0 if there are none.
func (s *Set) FLEN() int { return s.flen }

// ELEN returns the width of the widest vector element, or 0 without vectors.
func (s *Set) ELEN() int { return s.elen }

// MinVLEN returns the least VLEN that the Zvl extensions allow, or 0 without vectors.
func (s *Set) MinVLEN() int {
	least := 0
	for _, e := range s.Extensions {
		if digits, ok := strings.CutPrefix(e.Name, "zvl"); ok {
			bits, _ := syntax.LeadingNumber(digits)
			least = max(least, bits)
		}
	}
	return least
}

// Config says what to load.
type Config struct {
	March string // DefaultMarch if empty
	// Files are users' descriptions. Each is enabled, and hides a bundled one of the same name.
	Files []*diag.Source
	// Experimental allows March to name experimental extensions.
	Experimental bool
	// Lenient is for a March that a tool wrote: unknown extensions are skipped and listed in
	// Set.Unknown, any version will do, and experimental extensions are allowed.
	Lenient bool
	// Avoid names instructions as an `avoids` line would. Those that are not enabled are skipped.
	Avoid []string
	// Scalar, if not nil, is asked on a target with vectors whether the set will only serve code without any. If so, the
	// standard's vector extensions are enabled but have no instructions, which halves the work of loading.
	Scalar func() bool
}
