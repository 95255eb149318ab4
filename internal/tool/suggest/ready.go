package suggest

import (
	"cmp"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Some instructions cannot be cut out of a block: a hardware loop, and those that stand for a routine of libgcc.
// The folder ready has their descriptions, and this file finds their sites.
//
//go:embed ready/*.isa
var readyFiles embed.FS

// readyMade is an instruction from one of those files. There it is a paragraph, and the first paragraph with an
// instruction ends what they all share.
type readyMade struct {
	instr  *isa.Instr
	remark string   // for the report: the comment that opens the file
	shared string   // declarations
	doc    string   // its comment
	lines  []string // its body, after the encoding
}

// readReadyMade returns the instructions of one file, or none if the target has no room for the file's CSRs.
func (s *search) readReadyMade(path string) (found []*readyMade) {
	text, err := readyFiles.ReadFile(path)
	if err != nil {
		panic(err) // it is embedded
	}
	set, err := s.load(diag.NewSource(path, string(text)))
	if err != nil {
		panic(err)
	}
	for _, csr := range set.CSRs() {
		clashes := func(other *isa.CSR) bool { return other.Number == csr.Number || other.Name == csr.Name }
		if csr.State != nil && slices.ContainsFunc(s.set.CSRs(), clashes) {
			return nil
		}
	}
	var shared []string
	paragraphs := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	remark, _, _ := strings.Cut(strings.TrimPrefix(paragraphs[0], "// "), "\n")
	for _, paragraph := range paragraphs[1:] {
		doc, body, isInstr := strings.Cut(paragraph, "\ninstr ")
		if !isInstr {
			shared = append(shared, paragraph)
			continue
		}
		lines := strings.Split(body, "\n    ")[2:] // after the header and the encoding
		lines[len(lines)-1] = strings.TrimSuffix(lines[len(lines)-1], "\n}")
		in := set.UserExtensions()[0].Instrs[len(found)]
		found = append(found, &readyMade{in, remark, strings.Join(shared, "\n\n"), doc, lines})
	}
	return found
}

// helper matches the declaration of a function or an operand, with its comment.
var helper = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?://.*\n)*(?:fn|operand) (\w+)(?:.*\{\n(?:    .*\n)*\}|.*)\n`)
})

// neededBy returns some declarations without the helpers that neither a text nor the other helpers mention.
func neededBy(text, declarations string) string {
	for before := ""; before != declarations; {
		before = declarations
		isLetter := func(r rune) bool { return r == '_' || unicode.IsLetter(r) }
		code := slices.DeleteFunc(strings.Split(before+text, "\n"), func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "//") })
		mentions := map[string]int{}
		for _, word := range strings.FieldsFunc(strings.Join(code, " "), func(r rune) bool { return !isLetter(r) }) {
			mentions[word]++
		}
		for _, match := range helper().FindAllStringSubmatch(before, -1) {
			if mentions[match[1]] == 1 {
				declarations = strings.ReplaceAll(strings.Replace(declarations, match[0], "", 1), "\n\n\n", "\n\n")
			}
		}
	}
	return strings.TrimSpace(declarations)
}

func (s *search) allReadyMade() []*readyMade {
	all := s.readReadyMade("ready/floats.isa")
	// Only hardware in the pipeline reaches the program counter, and the compiler uses one kind of loop.
	if s.core.Attachment.Interface == core.Plain && len(s.set.Triggers) == 0 {
		all = append(all, s.readReadyMade("ready/loop.isa")...)
	}
	return all
}

// proposeReadyMade returns those that have sites in some blocks.
func (s *search) proposeReadyMade(blocks []*block) (found []*proposal) {
	for _, ready := range s.readyMade() {
		p := &proposal{shape: &shape{effect: none, trust: 1}, tie: tie{input: none}, ready: ready, meaning: ready.instr.Mnemonic}
		for _, b := range blocks {
			for _, n := range b.nodes {
				switch {
				case slices.Contains(ready.instr.Binds, n.callee):
					p.sites = append(p.sites, &site{block: b, root: n, nodes: []int32{n.id}, share: 1, replaces: s.callCycles(b.program, n.callee)})
				case len(ready.instr.Binds) == 0 && n.op == ir.OpBr && b.entries > 0:
					const setUp = 3 // instructions, of which two find the count
					p.sites = append(p.sites, &site{block: b, root: n, nodes: []int32{n.id}, share: setUp * b.entries, replaces: float64(s.core.Control.Backward.Taken)})
				}
			}
		}
		found = append(found, p)
	}
	return found
}

// callCycles returns the mean time of a call to a function of the library.
func (s *search) callCycles(program int, name string) float64 {
	const callAndArguments = 4 // instructions
	r := s.programs[program].routines[name]
	return float64(r.cycles)/float64(cmp.Or(r.calls, 1)) + callAndArguments*s.leastCycles
}

// load returns a set that has a description, and nothing else that could be in its way.
func (s *search) load(description *diag.Source) (*isa.Set, error) {
	return isa.Load(isa.Config{March: fmt.Sprintf("rv%di", s.xlen), Files: []*diag.Source{description}})
}
