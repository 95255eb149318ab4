package isa

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// DefaultMarch is the -march string when nothing names one.
const DefaultMarch = "rv64gc"

const longestMarch = 1 << 16

// request is an extension as an arch string names it.
type request struct {
	name         string
	major, minor int
	versioned    bool
}

func widthNamed(name string) int {
	switch name {
	case "rv32":
		return 32
	case "rv64":
		return 64
	}
	return 0
}

// archName returns the name of an extension as it must stand in an arch string.
func archName(name string) string {
	name = strings.ReplaceAll(name, "_", "")
	if IsBundled(name) || len(name) > 1 && strings.IndexByte("xzs", name[0]) >= 0 {
		return name
	}
	return "x" + name
}

func marchError(march, format string, args ...any) *diag.Diagnostic {
	if len(march) > 200 {
		march = march[:200] + "..."
	}
	return diag.Errorf(diag.Pos{}, "-march=%s: %s", march, fmt.Sprintf(format, args...))
}

// parseMarch splits an arch string. The names in own are users', which may end in digits.
func parseMarch(march string, own []string) (xlen int, requests []request, err *diag.Diagnostic) {
	text := strings.ToLower(march)
	if len(text) > longestMarch {
		return 0, nil, marchError(march, "the string is longer than the limit of %d characters", longestMarch)
	}
	if isProfile := len(text) > 2 && strings.HasPrefix(text, "rv") && syntax.IsLetter(text[2]); isProfile {
		name, _, _ := strings.Cut(text, "_")
		profiles := Profiles()
		if profiles[name] == "" {
			return 0, nil, marchError(march, "%s is not a known profile", name).
				Notef("the profiles are %s", strings.Join(slices.Sorted(maps.Keys(profiles)), ", "))
		}
		text = profiles[name] + text[len(name):]
	}
	if len(text) >= 4 {
		xlen = widthNamed(text[:4])
	}
	if xlen == 0 || len(text) == 4 || strings.IndexByte("ieg", text[4]) < 0 {
		return 0, nil, marchError(march, "the string must start with rv32 or rv64, and then i, e or g, or with a profile").Notef("for example -march=rv64gc")
	}
	for part := range strings.SplitSeq(text[4:], "_") {
		if part == "" {
			return 0, nil, marchError(march, "an extension's name must follow each underscore")
		}
		for part != "" {
			var r request
			switch c := part[0]; {
			case c < 'a' || c > 'z':
				return 0, nil, marchError(march, "unexpected character %q", c)
			case c == 'z' || c == 's' || c == 'x':
				r, part = longRequest(part, own), ""
			default:
				r.name = part[:1]
				part = r.readVersion(part[1:])
			}
			if r.name != "g" {
				requests = append(requests, r)
				continue
			}
			for name := range strings.FieldsSeq("i m a f d zicsr zifencei") {
				requests = append(requests, request{name: name})
			}
		}
	}
	return xlen, requests, nil
}

// readVersion takes "2" or "2p1" from the start of text, if it is there.
func (r *request) readVersion(text string) (rest string) {
	if text == "" || !syntax.IsDigit(text[0]) {
		return text
	}
	r.versioned = true
	r.major, text = leadingNumber(text)
	if len(text) > 1 && text[0] == 'p' && syntax.IsDigit(text[1]) {
		r.minor, text = leadingNumber(text[1:])
	}
	return text
}

// longRequest splits a multi-letter name from its version.
func longRequest(part string, own []string) request {
	var best request
	for _, name := range own {
		r := request{name: name}
		if rest, ok := strings.CutPrefix(part, archName(name)); ok && r.readVersion(rest) == "" && len(name) > len(best.name) {
			best = r
		}
	}
	if best.name != "" {
		return best
	}
	const digits = "0123456789"
	name := strings.TrimRight(part, digits)
	if n := len(name); n < len(part) && n > 2 && name[n-1] == 'p' && syntax.IsDigit(name[n-2]) {
		name = strings.TrimRight(name[:n-1], digits)
	}
	r := request{name: name}
	r.readVersion(part[len(name):])
	return r
}

// Arch returns the canonical arch string, with every version, as .riscv.attributes holds it.
func (s *Set) Arch() string { return s.arch(func(*Extension) bool { return true }) }

// StockArch is Arch without the custom and experimental extensions, for tools that refuse names
// that they do not know.
func (s *Set) StockArch() string {
	return s.arch(func(e *Extension) bool { return !e.Custom() && !e.Experimental })
}

func (s *Set) arch(keep func(*Extension) bool) string {
	var parts []string
	for _, e := range s.Extensions {
		if keep(e) {
			parts = append(parts, fmt.Sprintf("%s%dp%d", archName(e.Name), e.Major, e.Minor))
		}
	}
	return fmt.Sprintf("rv%d%s", s.XLEN, strings.Join(parts, "_"))
}

// Modify returns the set that `.option arch` asks for: a whole arch string, or changes such as
// "+zbb, -c". Users' extensions stay enabled. Instruction IDs differ from one set to another.
func (s *Set) Modify(changes string) (*Set, error) {
	config := s.config
	for change := range strings.SplitSeq(strings.ToLower(changes), ",") {
		switch change = strings.TrimSpace(change); {
		case strings.HasPrefix(change, "rv"):
			config.March = change
		case strings.HasPrefix(change, "+"):
			config.March = s.Arch() + "_" + change[1:]
		case change == "-i" || change == "-e":
			return nil, diag.Errorf(diag.Pos{}, "the base ISA cannot be removed")
		case strings.HasPrefix(change, "-") && IsBundled(change[1:]):
			gone := s.removedWith(change[1:])
			config.March = s.arch(func(e *Extension) bool { return !gone[e.Name] })
		case strings.HasPrefix(change, "-"):
			return nil, diag.Errorf(diag.Pos{}, "%q is not a bundled extension, so it cannot be removed", change[1:])
		default:
			return nil, diag.Errorf(diag.Pos{}, "expected an arch string, or an extension after + or -, found %q", change)
		}
		var err error
		if s, err = Load(config); err != nil {
			return nil, err
		}
	}
	return s, nil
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
