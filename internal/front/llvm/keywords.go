package llvm

import "rivet/internal/ir"

// keyword is one of the words that make up nearly all of a function's body, with what the grammar asks about it.
// To recognise one takes no loop and no comparison of strings. The grammar knows the rarer words by their text.
type keyword struct {
	bytes, mask [2]window // its text, and which bytes of the windows that takes
	length      int

	role role
	op   ir.Op
	pred ir.Pred
	attr ir.Attr
	flag ir.Flags
	typ  ir.Type
}

// role says where a keyword can stand.
type role uint8

const (
	noRole role = iota // it is not a keyword

	operationRole // with op
	loadRole
	storeRole
	callRole
	tailRole
	branchRole
	unreachableRole

	flagRole      // with flag
	predicateRole // of integers, with pred
	fastConventionRole
	attrRole // of a parameter or a result, with attr
	nullRole

	typeRole // with typ
	pointerRole
)

func (k *keyword) startsType() bool { return k.role >= typeRole }

// keywordTable is open-addressed, and so sparse that few words have to look past their first slot.
type keywordTable struct {
	slots   [1 << slotBits]uint8 // indexes into entries
	entries [128]keyword         // the first stands for all other words
	count   uint8
}

const slotBits = 10

var keywords keywordTable

func init() {
	// The commonest words come first, and so get their first slots.
	add := keywords.add
	add("ptr", keyword{role: pointerRole})
	for _, t := range [...]struct {
		word string
		typ  ir.Type
	}{
		{"i32", ir.I32}, {"i64", ir.I64}, {"i8", ir.I8}, {"i1", ir.I1}, {"i16", ir.I16}, {"void", ir.Void},
		{"double", ir.F64}, {"float", ir.F32}, {"half", ir.F16}, {"bfloat", ir.BF16}, {"fp128", ir.F128},
	} {
		add(t.word, keyword{role: typeRole, typ: t.typ})
	}
	for r, word := range [...]string{
		loadRole: "load", storeRole: "store", callRole: "call", tailRole: "tail", branchRole: "br", unreachableRole: "unreachable",
		fastConventionRole: "fastcc", nullRole: "null",
	} {
		if word != "" {
			add(word, keyword{role: role(r)})
		}
	}
	for _, a := range attrWords {
		add(a.word, keyword{role: attrRole, attr: a.attr})
	}
	for _, f := range flagWords {
		add(f.word, keyword{role: flagRole, flag: f.flag})
	}
	for pred := ir.EQ; pred < ir.NumPreds; pred++ {
		add(predicateWords[pred], keyword{role: predicateRole, pred: pred})
	}
	for _, o := range operationWords {
		add(o.word, keyword{role: operationRole, op: o.op})
	}
}

func firstSlot(word window) uint {
	const scatter = 0x9e3779b97f4a7c15
	return uint(word * scatter >> (64 - slotBits))
}

func windowsOf(word string) [2]window {
	return [2]window{windowOf(word), windowOf(word[min(len(word), windowSize):])}
}

func (t *keywordTable) add(word string, k keyword) {
	const ones = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	k.bytes, k.mask, k.length = windowsOf(word), windowsOf(ones[:len(word)]), len(word)
	t.count++
	*t.slotFor(word), t.entries[t.count] = t.count, k
}

// slotFor returns the slot that holds a word, or else the one that would.
func (t *keywordTable) slotFor(word string) *uint8 {
	bytes := windowsOf(word)
	for i := firstSlot(bytes[0]); ; i++ {
		slot := &t.slots[i%uint(len(t.slots))]
		if k := &t.entries[*slot]; *slot == 0 || k.bytes == bytes && k.length == len(word) {
			return slot
		}
	}
}

// keywordNamed returns an entry without a role if the word is no keyword.
func keywordNamed(word string) *keyword { return &keywords.entries[*keywords.slotFor(word)] }

// keyword is keywordNamed(s.peekWord()). It guesses where the word ends, and checks the entry that this leads to.
func (s *scanner) keyword() *keyword {
	if rest := s.text[s.pos:]; len(rest) > 2*windowSize {
		first, second := wholeWindow(rest), wholeWindow(rest[windowSize:])
		k := &keywords.entries[keywords.slots[firstSlot(first.leadingWord())]]
		if (first&k.mask[0]^k.bytes[0])|(second&k.mask[1]^k.bytes[1]) == 0 && !isNameByte(rest[k.length]) {
			return k
		}
	}
	if !isLetter(s.peek()) {
		return &keywords.entries[0]
	}
	return keywordNamed(s.peekWord())
}

// take consumes what keyword returned.
func (s *scanner) take(k *keyword) { s.seek(s.pos + k.length) }
