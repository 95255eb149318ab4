package link

import (
	"path/filepath"
	"strings"

	"rivet/internal/binary/link/script"
)

// ruleIndex finds the rules that match a section without trying them all, since generated scripts have a
// pattern for each function or file.
//
// A pattern's literal pieces occur in every name that it matches. Each rule is filed under one piece, of
// its section pattern or its file pattern: the one that the fewest other rules share. A section is then
// tried against only the rules whose piece occurs in its name or in that of its file.
type ruleIndex struct {
	rules []rule
	tries [2]trie // of pieces of section names, and of file names

	// Sections come file by file, so the last answer for a file is worth keeping.
	file      *object
	fileLists [][]int32
	lists     [][]int32
}

// ruleKey is a piece of text, in one of the two tries.
type ruleKey struct {
	trie int
	text string
}

const (
	sectionNames = iota
	fileNames
)

func (r *rule) keys() (keys []ruleKey) {
	for _, text := range r.pattern.Name.Literals() {
		keys = append(keys, ruleKey{sectionNames, text})
	}
	for part := range strings.SplitSeq(string(r.input.File), ":") {
		if part == "" {
			continue
		}
		for _, text := range script.Glob(part).Literals() {
			keys = append(keys, ruleKey{fileNames, text})
		}
	}
	return keys
}

func newRuleIndex(rules []rule) *ruleIndex {
	x := &ruleIndex{rules: rules}
	keys, sharers := make([][]ruleKey, len(rules)), map[ruleKey]int{}
	for i := range rules {
		keys[i] = rules[i].keys()
		for _, key := range keys[i] {
			sharers[key]++
		}
	}
	for i := range rules {
		best := ruleKey{sectionNames, script.Edge} // which every name holds
		for _, key := range keys[i] {
			switch {
			case key.text == script.Edge:
			case best.text == script.Edge, sharers[key] < sharers[best]:
				best = key
			case sharers[key] == sharers[best] && len(key.text) > len(best.text):
				best = key
			}
		}
		x.tries[best.trie].add(best.text, int32(i))
	}
	return x
}

// candidates returns lists of rules, each in the order of the script, among which are all that match s.
func (x *ruleIndex) candidates(s *section) [][]int32 {
	if o := s.file; o != x.file {
		x.file, x.fileLists = o, x.fileLists[:0]
		for _, name := range [...]string{o.member, o.archive, filepath.Base(o.member), filepath.Base(o.archive)} {
			x.fileLists = x.tries[fileNames].find(x.fileLists, name)
		}
	}
	x.lists = x.tries[sectionNames].find(append(x.lists[:0], x.fileLists...), s.Name)
	return x.lists
}

// first returns the earliest rule that matches s, or nil.
func (x *ruleIndex) first(s *section) *rule {
	earliest := int32(len(x.rules))
	for _, list := range x.candidates(s) {
		for _, i := range list {
			if i >= earliest || x.rules[i].matches(s) {
				earliest = min(earliest, i)
				break
			}
		}
	}
	if int(earliest) == len(x.rules) {
		return nil
	}
	return &x.rules[earliest]
}

// each visits every rule that matches s, perhaps more than once.
func (x *ruleIndex) each(s *section, visit func(*rule)) {
	for _, list := range x.candidates(s) {
		for _, i := range list {
			if x.rules[i].matches(s) {
				visit(&x.rules[i])
			}
		}
	}
}

// trie maps pieces of text to lists of rules. The zero trie is empty.
type trie struct {
	labels   string // the byte that leads to each child
	children []*trie
	rules    []int32
}

func (t *trie) child(c byte) *trie {
	if i := strings.IndexByte(t.labels, c); i >= 0 {
		return t.children[i]
	}
	return nil
}

func (t *trie) add(text string, rule int32) {
	for i := range len(text) {
		next := t.child(text[i])
		if next == nil {
			next = &trie{}
			t.labels, t.children = t.labels+text[i:i+1], append(t.children, next)
		}
		t = next
	}
	t.rules = append(t.rules, rule)
}

// find appends the list of each piece that occurs in name.
func (t *trie) find(lists [][]int32, name string) [][]int32 {
	text := script.Edge + name + script.Edge
	for start := range len(text) {
		for node, i := t, start; i < len(text); i++ {
			if node = node.child(text[i]); node == nil {
				break
			}
			if len(node.rules) > 0 {
				lists = append(lists, node.rules)
			}
		}
	}
	return lists
}
