package model

import (
	"fmt"
	"slices"
	"strings"
)

// Arch returns the canonical arch string, with every version, as .riscv.attributes holds it.
func (s *Set) Arch() string { return s.arch(func(*Extension) bool { return true }) }

// StockArch is Arch without the custom and experimental extensions, for tools that refuse names
// that they do not know.
func (s *Set) StockArch() string {
	return s.arch(func(e *Extension) bool { return !e.Custom() && !e.Experimental })
}

// ArchWithout is Arch without an extension and whatever goes with it.
func (s *Set) ArchWithout(name string) string {
	gone := s.removedWith(name)
	return s.arch(func(e *Extension) bool { return !gone[e.Name] })
}

func (s *Set) arch(keep func(*Extension) bool) string {
	var parts []string
	for _, e := range s.Extensions {
		if keep(e) {
			parts = append(parts, fmt.Sprintf("%s%dp%d", e.ArchName, e.Major, e.Minor))
		}
	}
	return fmt.Sprintf("rv%d%s", s.XLEN, strings.Join(parts, "_"))
}

// removedWith returns an extension, its parts if it is only a name for them, and all that need those.
func (s *Set) removedWith(name string) map[string]bool {
	gone := map[string]bool{name: true}
	if e := s.extensions[name]; e != nil && len(e.Instrs) == 0 {
		for _, part := range e.Requires {
			gone[part] = true
		}
	}
	for changed := true; changed; {
		changed = false
		for _, e := range s.Extensions {
			if !gone[e.Name] && slices.ContainsFunc(e.Requires, func(need string) bool { return gone[need] }) {
				gone[e.Name], changed = true, true
			}
		}
	}
	return gone
}
