package script

import "strings"

// Glob is a pattern with the wildcards *, ? and [a-z]. Unlike in a shell, they match slashes too.
type Glob string

// Match reports whether the whole of name fits the pattern.
func (g Glob) Match(name string) bool {
	pattern := string(g)
	var afterStar, retry string // where to resume, with the last star taking one more byte
	for name != "" {
		if pattern == "*" {
			return true
		}
		if pattern != "" && pattern[0] == '*' {
			pattern = pattern[1:]
			afterStar, retry = pattern, name
		} else if rest, ok := matchByte(pattern, name[0]); ok {
			pattern, name = rest, name[1:]
		} else if retry != "" {
			retry = retry[1:]
			pattern, name = afterStar, retry
		} else {
			return false
		}
	}
	return strings.TrimLeft(pattern, "*") == ""
}

func matchByte(pattern string, c byte) (rest string, ok bool) {
	if pattern == "" {
		return "", false
	}
	if pattern[0] != '[' {
		return pattern[1:], pattern[0] == c || pattern[0] == '?'
	}
	class, rest, closed := strings.Cut(pattern[1:], "]")
	if !closed || class == "" {
		return pattern[1:], c == '['
	}
	negated := class[0] == '!' || class[0] == '^'
	if negated {
		class = class[1:]
	}
	for class != "" {
		if len(class) >= 3 && class[1] == '-' {
			ok, class = ok || class[0] <= c && c <= class[2], class[3:]
		} else {
			ok, class = ok || class[0] == c, class[1:]
		}
	}
	return rest, ok != negated
}

// Edge stands for the start and the end of a name in what Literals returns. No name holds it.
const Edge = "\x00"

// IsLiteral reports whether the pattern has no wildcard.
func (g Glob) IsLiteral() bool { return !strings.ContainsAny(string(g), "*?[") }

// Literals returns pieces of text that every matching name holds, once an Edge is put at each of its ends.
func (g Glob) Literals() []string {
	var pieces []string
	for rest := Edge + string(g) + Edge; rest != ""; {
		end := strings.IndexAny(rest, "*?[")
		if end < 0 {
			return append(pieces, rest)
		}
		if piece := rest[:end]; piece != "" {
			pieces = append(pieces, piece)
		}
		rest, _ = matchByte(rest[end:], 0) // passes one wildcard or class
	}
	return pieces
}
