package asm

import (
	"strconv"
	"strings"
)

// GNU's alternate macro syntax, which .altmacro turns on: a parameter needs no backslash, & joins names,
// an argument may be %expression or <text>, and LOCAL gives names that are new in each expansion.

// alternateArgument reads an argument in one of the alternate forms, if one comes next.
func (a *Assembler) alternateArgument() (text string, ok bool) {
	switch start := a.at; a.peek() {
	case '%':
		a.at++
		if a.word() != "" && a.peek() == '(' { // a modifier, such as %lo(x)
			a.at = start
			return "", false
		}
		a.at = start + 1
		return strconv.FormatInt(a.constant(), 10), true
	case '"':
		a.skipToken()
		return a.text[start:a.at], true
	case '<':
		return a.bracketed(), true
	}
	return "", false
}

// bracketed reads <text>, in which brackets nest and ! quotes a character.
func (a *Assembler) bracketed() string {
	var text []byte
	for open, depth := a.at, 0; ; a.at++ {
		switch a.peek() {
		case '\n':
			a.failAt(open, `this "<" is not closed on its line`)
		case '!':
			if a.ahead(1) != '\n' {
				a.at++
			}
		case '<':
			depth++
		case '>':
			if depth--; depth == 0 {
				a.at++
				return string(text[1:])
			}
		}
		text = append(text, a.peek())
	}
}

// alternateBody returns a macro's body with its bare parameters written as ordinary ones, and its local names replaced.
func (a *Assembler) alternateBody(m *macro) string {
	names := make(map[string]string, len(m.parameters))
	for _, p := range m.parameters {
		names[p.name] = `\` + p.name + `\()`
	}
	var out strings.Builder
	for line := range strings.Lines(m.body) {
		s := scanner{text: line}
		if lower(s.word()) != "local" || !isNameStart(s.next()) {
			replaceNames(&out, line, names)
			continue
		}
		for name := s.word(); name != ""; name = s.word() {
			a.locals++
			names[name] = ".LL" + strconv.Itoa(a.locals)
			s.accept(',')
		}
	}
	return out.String()
}

// replaceNames copies a line, replacing whole names. An & beside such a name is dropped.
func replaceNames(out *strings.Builder, line string, names map[string]string) {
	for line != "" {
		start := 0
		if line[0] == '\\' || line[0] == '&' {
			start = 1
		}
		end := start
		for end < len(line) && isNamePart(line[end]) {
			end++
		}
		if text, ok := names[line[start:end]]; ok {
			out.WriteString(text)
			line = strings.TrimPrefix(line[end:], "&")
		} else {
			out.WriteString(line[:max(end, 1)])
			line = line[max(end, 1):]
		}
	}
}
