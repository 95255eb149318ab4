package declare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/isa/bundled"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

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
	if len(name) > 1 && strings.IndexByte("xzs", name[0]) >= 0 || bundled.Has(name) {
		return name
	}
	return "x" + name
}

// MarchError returns an error about a -march string.
func MarchError(march, format string, args ...any) *diag.Diagnostic {
	if len(march) > 200 {
		march = march[:200] + "..."
	}
	return diag.Errorf(diag.Pos{}, "-march=%s: %s", march, fmt.Sprintf(format, args...))
}

// parseMarch splits an arch string. The names in own are users', which may end in digits.
func parseMarch(march string, own []string) (xlen int, requests []request, err *diag.Diagnostic) {
	text := strings.ToLower(march)
	if len(text) > longestMarch {
		return 0, nil, MarchError(march, "the string is longer than the limit of %d characters", longestMarch)
	}
	if isProfile := len(text) > 2 && strings.HasPrefix(text, "rv") && syntax.IsLetter(text[2]); isProfile {
		name, _, _ := strings.Cut(text, "_")
		profiles := bundled.Profiles()
		if profiles[name] == "" {
			return 0, nil, MarchError(march, "%s is not a known profile", name).
				Notef("the profiles are %s", strings.Join(slices.Sorted(maps.Keys(profiles)), ", "))
		}
		text = profiles[name] + text[len(name):]
	}
	if len(text) >= 4 {
		xlen = widthNamed(text[:4])
	}
	if xlen == 0 || len(text) == 4 || strings.IndexByte("ieg", text[4]) < 0 {
		return 0, nil, MarchError(march, "the string must start with rv32 or rv64, and then i, e or g, or with a profile").Notef("for example -march=rv64gc")
	}
	for part := range strings.SplitSeq(text[4:], "_") {
		if part == "" {
			return 0, nil, MarchError(march, "an extension's name must follow each underscore")
		}
		for part != "" {
			var r request
			switch c := part[0]; {
			case c < 'a' || c > 'z':
				return 0, nil, MarchError(march, "unexpected character %q", c)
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
	r.major, text = syntax.LeadingNumber(text)
	if len(text) > 1 && text[0] == 'p' && syntax.IsDigit(text[1]) {
		r.minor, text = syntax.LeadingNumber(text[1:])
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

// required returns the names on an extension's unconditional `requires` lines.
func required(e *syntax.Extension) []string {
	var names []string
	for _, d := range e.Decls {
		if r, ok := d.(*syntax.Requires); ok {
			for _, name := range r.Names {
				names = append(names, strings.ToLower(name.Text))
			}
		}
	}
	return names
}

func allowsWidth(e *syntax.Extension, xlen int) bool {
	return !slices.ContainsFunc(required(e), func(name string) bool { return namesOtherWidth(name, xlen) })
}

func namesOtherWidth(name string, xlen int) bool {
	return widthNamed(name) != 0 && widthNamed(name) != xlen
}
