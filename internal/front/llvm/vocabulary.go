package llvm

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed vocabulary.txt
var vocabularyText string

// wordKind is a list of vocabulary.txt.
type wordKind uint8

const (
	attributeWord wordKind = iota
	parameterWord
	stringWord
	conventionWord
	flagWord
	metadataWord
	namedWord
	variableWord
	bundleWord
)

// wordKinds has the heading of each list, and what an error calls its words.
var wordKinds = [...]struct{ heading, noun string }{
	attributeWord: {"attribute", "attribute"}, parameterWord: {"parameter", "attribute"}, stringWord: {"string", "attribute"},
	conventionWord: {"convention", "calling convention"}, flagWord: {"flag", "module flag"}, metadataWord: {"metadata", "metadata"},
	namedWord: {"named", "metadata"}, variableWord: {"variable", "special variable"}, bundleWord: {"bundle", "operand bundle"},
}

func (k wordKind) String() string { return wordKinds[k].heading }

type wordFate struct {
	refused bool
	reason  string
}

// wordList holds the words of one kind. Every file needs most of the lists, and Go's maps are slow to fill.
type wordList struct {
	words    []string // in order
	fates    []*wordFate
	prefixes []string   // the words that end in a star, without it
	slots    [256]uint8 // open-addressed: one more than an index into words
}

// slotFor returns the slot that holds a word, or else the one that would.
func (l *wordList) slotFor(word string) *uint8 {
	for i := uint8(firstSlot(windowOf(word) + window(len(word)))); ; i++ {
		if slot := &l.slots[i]; *slot == 0 || l.words[*slot-1] == word {
			return slot
		}
	}
}

func (l *wordList) add(word string, fate *wordFate) {
	if l.words == nil {
		const usual = 64
		l.words, l.fates = make([]string, 0, usual), make([]*wordFate, 0, usual)
	}
	l.words, l.fates = append(l.words, word), append(l.fates, fate)
	*l.slotFor(word) = uint8(len(l.words))
	if prefix, ok := strings.CutSuffix(word, "*"); ok {
		l.prefixes = append(l.prefixes, prefix)
	}
}

// fate returns nil for a word that is not listed.
func (l *wordList) fate(word string) *wordFate {
	if slot := *l.slotFor(word); slot != 0 {
		return l.fates[slot-1]
	}
	return nil
}

var vocabulary = sync.OnceValue(func() *[len(wordKinds)]wordList {
	lists := new([len(wordKinds)]wordList)
	var list *wordList
	var fate *wordFate
	for line := range strings.Lines(vocabularyText) {
		switch line[0] {
		case '#', '\n', '\r':
		case '\t':
			for word := range strings.SplitSeq(strings.TrimSpace(line), " ") {
				list.add(word, fate)
			}
		default:
			heading, reason, _ := strings.Cut(strings.TrimSpace(line), ": ")
			heading, verdict, _ := strings.Cut(heading, " ")
			for kind := range lists {
				if wordKinds[kind].heading == heading {
					list = &lists[kind]
				}
			}
			fate = &wordFate{verdict == "refused", reason}
		}
	}
	return lists
})

// knows reports whether a keyword is of a kind.
func (k wordKind) knows(word string) bool { return vocabulary()[k].fate(word) != nil }

// fateOf looks a word up, with its value if it has one.
func (k wordKind) fateOf(word, value string) wordFate {
	list := &vocabulary()[k]
	const longestListed = 16 // spares joining the thousands of bytes of "target-features"
	if value != "" && len(value) <= longestListed {
		if fate := list.fate(word + "=" + value); fate != nil {
			return *fate
		}
	}
	if fate := list.fate(word); fate != nil {
		return *fate
	}
	for _, prefix := range list.prefixes {
		if strings.HasPrefix(word, prefix) {
			return *list.fate(prefix + "*")
		}
	}
	return wordFate{true, "Rivet does not know it, and the program might differ without it"}
}

// admit refuses a word that Rivet neither follows nor may ignore. IR for another target is only passed on, so there any will do.
func (p *parser) admit(kind wordKind, word, value string, at int) {
	if p.foreign {
		return
	}
	listed := word
	if kind == flagWord { // the list spells their spaces as underscores
		listed = strings.ReplaceAll(word, " ", "_")
	}
	if fate := kind.fateOf(listed, value); fate.refused {
		p.failAt(at, "the %s %q is not supported: %s", wordKinds[kind].noun, word, fate.reason)
	}
}
