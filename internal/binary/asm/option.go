package asm

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

func (a *Assembler) useEncoder(e *mc.Encoder) {
	if a.mode.encoder == nil || a.mode.encoder.Set != e.Set {
		a.constants = nil
	}
	if a.mode.encoder = e; e.Set.Has("zca") {
		a.Unit.Flags |= obj.FlagRVC
	}
	if e.Set.Has("ztso") {
		a.Unit.Flags |= obj.FlagTSO
	}
}

func (a *Assembler) set() *isa.Set { return a.mode.encoder.Set }

const unknownOption = "unknown option; the options are push, pop, arch, rvc, norvc, relax, norelax, pic, nopic, exact and noexact"

func (a *Assembler) option() {
	a.skipSpace()
	at, e := a.at, *a.mode.encoder
	switch name := lower(a.word()); name {
	case "push":
		a.modeStack = append(a.modeStack, a.mode)
	case "pop":
		n := len(a.modeStack)
		if n == 0 {
			a.failAt(at, "no .option push comes before this")
		}
		e = *a.modeStack[n-1].encoder
		a.useEncoder(&e)
		a.mode, a.modeStack = a.modeStack[n-1], a.modeStack[:n-1]
	case "rvc":
		if !e.Set.Has("zca") {
			a.modifySet(at, "+c")
			e = *a.mode.encoder
		}
		e.Compress = !e.Exact
	case "norvc":
		e.Compress = false
	case "relax", "norelax":
		e.Relax = name == "relax"
	case "exact", "noexact":
		e.Exact = name == "exact"
		e.Relax, e.Compress = !e.Exact, !e.Exact && e.Set.Has("zca")
	case "pic", "nopic":
		a.mode.pic = name == "pic"
	case "csr", "no": // a word ends at a dash
		if whole := name + lower(strings.TrimSpace(a.restOfStatement())); whole != "csr-check" && whole != "no-csr-check" {
			a.failAt(at, unknownOption)
		}
		// These two only switch warnings of GNU's.
	case "arch":
		a.expect(',')
		a.skipSpace()
		at = a.at
		a.modifySet(at, lower(strings.Join(strings.Fields(a.restOfStatement()), "")))
		return
	default:
		a.failAt(at, unknownOption)
	}
	a.useEncoder(&e)
}

// setChange is a change to an instruction set, which is remembered because loading one takes milliseconds.
type setChange struct {
	from   *isa.Set
	change string
}

// maxSets bounds the time and memory that changes of the instruction set take.
const maxSets = 1000

// modifySet applies a list such as "+zbb,-c", or a whole -march string.
func (a *Assembler) modifySet(at int, change string) {
	key := setChange{a.set(), change}
	set := a.sets[key]
	if set == nil {
		if len(a.sets) == maxSets {
			a.failAt(at, "the instruction set is changed in more than %d ways", maxSets)
		}
		if other := 96 - a.Unit.XLEN; strings.Contains(","+change, fmt.Sprint(",rv", other)) {
			a.abandon(a.errorAt(at, "this is code for RV%d, but the object is for RV%d", other, a.Unit.XLEN).
				Notef("give -march=%s", change))
		}
		var err error
		if strings.HasPrefix(change, "rv") {
			set, err = a.loadSet(change)
		} else {
			set, err = isa.Modify(a.set(), change)
		}
		if d := (*diag.Diagnostic)(nil); errors.As(err, &d) {
			here := a.errorAt(at, "%s", d.Message)
			here.Notes = append(here.Notes, d.Notes...)
			a.abandon(here)
		} else if err != nil {
			a.failAt(at, "%v", err)
		}
		a.sets[key] = set
	}
	old, e := a.mode.encoder, mc.NewEncoder(set)
	e.Relax, e.Exact = old.Relax, old.Exact
	// An earlier .option norvc stays in force, unless this change names C.
	wasTurnedOff := !old.Compress && old.Set.Has("zca")
	staysOff := wasTurnedOff && !strings.Contains(change+",", "+c,")
	e.Compress = e.Compress && !e.Exact && !staysOff
	a.useEncoder(e)
	if a.mode.mapping = codeMapping; set.Arch() != a.Unit.Attributes.Arch() {
		a.mode.mapping += set.Arch()
	}
}

// loadSet returns the set for an architecture string. Stock compilers know nothing of custom and
// experimental extensions, so those that the command line enabled stay.
func (a *Assembler) loadSet(arch string) (*isa.Set, error) {
	first := a.options.Set
	if arch == first.Arch() || arch == first.Config().March {
		return first, nil
	}
	config := first.Config()
	config.March, config.Lenient, config.Experimental = arch, true, true
	for _, e := range first.Extensions {
		unknownToOthers := e.Custom() || e.Experimental
		if !e.User && unknownToOthers && !strings.Contains(arch, "_"+e.Name) {
			config.March += fmt.Sprintf("_%s%dp%d", e.Name, e.Major, e.Minor)
		}
	}
	return isa.Load(config)
}

func attributeTag(name string) (obj.Tag, bool) {
	switch strings.TrimPrefix(lower(name), "tag_riscv_") {
	case "stack_align":
		return obj.TagStackAlign, true
	case "arch":
		return obj.TagArch, true
	case "unaligned_access":
		return obj.TagUnalignedAccess, true
	case "priv_spec":
		return obj.TagPrivSpec, true
	case "priv_spec_minor":
		return obj.TagPrivSpecMinor, true
	case "priv_spec_revision":
		return obj.TagPrivSpecRevision, true
	case "atomic_abi":
		return obj.TagAtomicABI, true
	case "x3_reg_usage":
		return obj.TagX3Usage, true
	}
	return 0, false
}

func (a *Assembler) attribute() {
	a.skipSpace()
	at := a.at
	name := a.word()
	tag, known := attributeTag(name)
	if name == "" {
		tag = obj.Tag(a.constantIn("the tag", int64(obj.TagStackAlign), math.MaxUint32))
	} else if !known {
		a.failAt(at, "unknown attribute %s", name)
	}
	a.expect(',')
	a.skipSpace()
	switch at = a.at; {
	case tag == obj.TagArch:
		arch := lower(a.quoted())
		if !strings.HasPrefix(arch, "rv") {
			a.failAt(at, "the architecture must start with rv32 or rv64")
		}
		if a.mapping == "" && len(a.mappings) <= 1 { // no code yet
			a.Unit.Flags &^= obj.FlagRVC
		}
		a.modifySet(at, arch)
		a.Unit.Attributes[tag], a.mode.mapping = obj.Attribute{Text: a.set().Arch()}, codeMapping
	case tag%2 == 1:
		a.Unit.Attributes[tag] = obj.Attribute{Text: a.symbolName("a string")}
	default:
		a.Unit.Attributes[tag] = obj.Attribute{Number: uint64(a.constantIn("the value", 0, math.MaxInt64))}
	}
}

// ArchOf returns the architecture that a source names in a .attribute directive, or "".
func ArchOf(source *diag.Source) string {
	const directive = ".attribute"
	for rest := source.Text; ; {
		at := strings.Index(rest, directive)
		if at < 0 {
			return ""
		}
		indent := rest[strings.LastIndexByte(rest[:at], '\n')+1 : at]
		var line string
		line, rest, _ = strings.Cut(rest[at+len(directive):], "\n")
		name, value, _ := strings.Cut(line, ",")
		name = strings.TrimSpace(name)
		if tag, _ := attributeTag(name); strings.TrimSpace(indent) == "" && (tag == obj.TagArch || name == "5") {
			if parts := strings.Split(value, `"`); len(parts) > 2 {
				return lower(parts[1])
			}
		}
	}
}
