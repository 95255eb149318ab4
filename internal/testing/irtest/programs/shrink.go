package programs

import (
	"regexp"
	"slices"
	"strings"
)

// Shrink removes from a drawn program the stores and calls without which it still fails, with
// what only they used, and makes values constant.
// What remains is as well defined as the program was.
func Shrink(text string, fails func(string) bool) string {
	lines := strings.Split(text, "\n")
	for _, chunk := range []int{256, 64, 16, 4, 1} {
		for end := len(lines); end > 0; end -= chunk {
			start := max(end-chunk, 0)
			rest := slices.Concat(lines[:start], slices.DeleteFunc(slices.Clone(lines[start:end]), isOptional), lines[end:])
			if len(rest) < len(lines) && fails(withoutDeadCode(rest)) {
				lines = rest
			}
		}
	}
	if !fails(withoutDeadCode(lines)) {
		return text
	}
	for i, line := range slices.Backward(lines) {
		name, _, _ := strings.Cut(line, " = ")
		t := line[strings.LastIndex(line, " ")+1:]
		if !strings.Contains(line, anyValue) || !strings.Contains(withoutDeadCode(lines), line) {
			continue
		}
		for _, simpler := range []string{"bitcast " + t + " zeroinitializer to " + t, "xor " + t + " 0, -1"} {
			if lines[i] = name + " = " + simpler; fails(withoutDeadCode(lines)) {
				break
			}
			lines[i] = line
		}
	}
	return withoutDeadCode(lines)
}

// anyValue, and a type, end the line of a value that any other may replace.
const anyValue = " ; any "

// isOptional leaves out the copies that initialise stack objects, and the stores that wipe frozen poison.
func isOptional(line string) bool {
	line = strings.TrimPrefix(strings.TrimSpace(line), "tail ")
	return strings.HasPrefix(line, "store ") && !strings.HasPrefix(line, "store volatile i64 0") ||
		strings.HasPrefix(line, "call ") && !strings.Contains(line, "memcpy")
}

func withoutDeadCode(lines []string) string {
	local := regexp.MustCompile(`%v\d+`)
	var out strings.Builder
	for _, function := range strings.SplitAfter(strings.Join(lines, "\n"), "\n}") {
		body := slices.Collect(strings.Lines(function))
		definitions, needed := map[string]string{}, map[string]bool{}
		var work []string
		for _, line := range body {
			if name, _, ok := strings.Cut(strings.TrimSpace(line), " = "); ok && name[0] == '%' {
				definitions[name] = line
			} else {
				work = append(work, line)
			}
		}
		for len(work) > 0 {
			line := work[len(work)-1]
			work, needed[line] = work[:len(work)-1], true
			for _, name := range local.FindAllString(line, -1) {
				if !needed[definitions[name]] {
					work = append(work, definitions[name])
				}
			}
		}
		out.WriteString(strings.Join(slices.DeleteFunc(body, func(line string) bool { return !needed[line] }), ""))
	}
	return out.String()
}
