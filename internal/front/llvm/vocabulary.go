package llvm

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed vocabulary.txt
var vocabularyText string

// wordKind is a list of vocabulary.txt.
type wordKind string

const (
	attributeWord  wordKind = "attribute"
	parameterWord  wordKind = "parameter"
	stringWord     wordKind = "string"
	conventionWord wordKind = "convention"
	flagWord       wordKind = "flag"
	metadataWord   wordKind = "metadata"
	namedWord      wordKind = "named"
	variableWord   wordKind = "variable"
	bundleWord     wordKind = "bundle"
)

func (k wordKind) noun() string {
	return map[wordKind]string{
		attributeWord: "attribute", parameterWord: "attribute", stringWord: "attribute", conventionWord: "calling convention",
		flagWord: "module flag", metadataWord: "metadata", namedWord: "metadata", variableWord: "special variable", bundleWord: "operand bundle",
	}[k]
}

type wordFate struct {
	refused bool
	reason  string
}

// wordList holds the words of one kind.
type wordList struct {
	words    []string // in order
	fates    map[string]wordFate
	prefixes []string // the words that end in a star, without it
}

var vocabulary = sync.OnceValue(func() map[wordKind]*wordList {
	lists := map[wordKind]*wordList{}
	var list *wordList
	var fate wordFate
	for line := range strings.Lines(vocabularyText) {
		switch line[0] {
		case '#', '\n', '\r':
		case '\t':
			for word := range strings.FieldsSeq(line) {
				list.words, list.fates[word] = append(list.words, word), fate
				if prefix, ok := strings.CutSuffix(word, "*"); ok {
					list.prefixes = append(list.prefixes, prefix)
				}
			}
		default:
			heading, reason, _ := strings.Cut(strings.TrimSpace(line), ": ")
			kind, verdict, _ := strings.Cut(heading, " ")
			if list = lists[wordKind(kind)]; list == nil {
				list = &wordList{fates: map[string]wordFate{}}
				lists[wordKind(kind)] = list
			}
			fate = wordFate{verdict == "refused", reason}
		}
	}
	return lists
})

// knows reports whether a keyword is of a kind.
func (k wordKind) knows(word string) bool {
	_, known := vocabulary()[k].fates[word]
	return known
}

// fateOf looks a word up, with its value if it has one.
func (k wordKind) fateOf(word, value string) wordFate {
	list := vocabulary()[k]
	const longestListed = 16 // spares joining the thousands of bytes of "target-features"
	if value != "" && len(value) <= longestListed {
		if fate, ok := list.fates[word+"="+value]; ok {
			return fate
		}
	}
	if fate, ok := list.fates[word]; ok {
		return fate
	}
	for _, prefix := range list.prefixes {
		if strings.HasPrefix(word, prefix) {
			return list.fates[prefix+"*"]
		}
	}
	return wordFate{true, "Rivet does not know it, and the program might differ without it"}
}

// admit refuses a word that Rivet neither follows nor may ignore. IR for another target is only passed on, so there any will do.
func (p *parser) admit(kind wordKind, word, value string, at int) {
	if p.foreign {
		return
	}
	// The list spells the spaces in the names of module flags as underscores.
	if fate := kind.fateOf(strings.ReplaceAll(word, " ", "_"), value); fate.refused {
		p.failAt(at, "the %s %q is not supported: %s", kind.noun(), word, fate.reason)
	}
}
