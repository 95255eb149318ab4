package driver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
)

// avoidedUses gathers the avoided instructions in the libraries of a link. The compiler keeps clear of them, but a
// library was built beforehand.
type avoidedUses struct {
	set       *isa.Set
	mnemonics map[string]bool
	objects   []string
}

// newAvoidedUses returns nil if the set avoids nothing.
func newAvoidedUses(set *isa.Set) *avoidedUses {
	if !slices.ContainsFunc(set.Instrs, func(in *isa.Instr) bool { return in.Avoided }) {
		return nil
	}
	return &avoidedUses{set: set, mnemonics: map[string]bool{}}
}

func (a *avoidedUses) scan(object string, code []byte) {
	const shortest = 2
	for len(code) >= shortest {
		var word uint64
		for i, b := range code[:min(len(code), 8)] {
			word |= uint64(b) << (8 * i)
		}
		in, _ := a.set.Decode(word)
		length := shortest
		switch {
		case in != nil:
			length = in.Length
		case word&3 == 3:
			length = 4
		}
		if in != nil && in.Avoided {
			a.mnemonics[in.Mnemonic] = true
			if n := len(a.objects); n == 0 || a.objects[n-1] != object {
				a.objects = append(a.objects, object)
			}
		}
		code = code[min(length, len(code)):]
	}
}

// warning returns nil if none was found.
func (a *avoidedUses) warning() *diag.Diagnostic {
	if a == nil || len(a.objects) == 0 {
		return nil
	}
	d := diag.Errorf(diag.Pos{}, "the libraries bring in avoided instructions: %s", strings.Join(slices.Sorted(maps.Keys(a.mnemonics)), ", "))
	d.Severity = diag.Warning
	const mostShown = 5
	where := strings.Join(a.objects[:min(len(a.objects), mostShown)], ", ")
	if more := len(a.objects) - mostShown; more > 0 {
		where += fmt.Sprintf(" and %d more", more)
	}
	return d.Notef("in %s", where).Notef("if the core lacks them, build those functions from source with the same flags")
}
