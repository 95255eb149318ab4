package driver

import (
	_ "embed"
	"strings"
	"sync"

	"rivet/internal/binary/link/script"
)

//go:embed flags.txt
var flagTable string

// fate is what becomes of a flag, as a heading of flags.txt names it.
type fate string

const (
	unknown  fate = ""
	query    fate = "query"
	refused  fate = "refused"
	harmless fate = "harmless"
	forClang fate = "clang"
)

// flagRule is a word of flags.txt.
type flagRule struct {
	pattern string
	fate    fate
	reason  string
}

var flagRules = sync.OnceValue(func() (rules []flagRule) {
	var heading flagRule
	for line := range strings.Lines(flagTable) {
		switch line[0] {
		case '#', '\n', '\r':
		case '\t':
			for word := range strings.FieldsSeq(line) {
				rules = append(rules, flagRule{word, heading.fate, heading.reason})
			}
		default:
			name, reason, _ := strings.Cut(strings.TrimSpace(line), ": ")
			heading = flagRule{fate: fate(name), reason: reason}
		}
	}
	return rules
})

// fateOf looks a flag up in flags.txt.
func fateOf(flag string) (f fate, reason string) {
	for _, rule := range flagRules() {
		prefix, rest, negatable := strings.Cut(rule.pattern, "?")
		switch {
		case !strings.HasPrefix(flag, prefix[:2]):
		case matches(prefix+rest, flag):
			return rule.fate, rule.reason
		case !negatable || !matches(prefix+"no-"+rest, flag):
		case rule.fate == refused:
			return harmless, "it asks for what Rivet does anyway"
		default:
			return rule.fate, rule.reason
		}
	}
	return unknown, ""
}

func matches(pattern, flag string) bool { return script.Glob(pattern).Match(flag) }

// listed reports whether a flag matches a word of a list, in which * stands for any text.
func listed(list, flag string) bool {
	for word := range strings.FieldsSeq(list) {
		if matches(word, flag) {
			return true
		}
	}
	return false
}
