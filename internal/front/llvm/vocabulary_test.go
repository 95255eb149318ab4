package llvm

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
)

const llvmHeaders = "/usr/include/llvm-22/llvm/"

// wordsIn returns what the first group of a pattern matches in one of LLVM's headers.
func wordsIn(t *testing.T, header, pattern string) (words []string) {
	t.Helper()
	harness.Need(t, llvmHeaders+header)
	for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(t, llvmHeaders+header), -1) {
		words = append(words, found[1])
	}
	if len(words) < 5 {
		t.Fatalf("%s has only %q for %s", header, words, pattern)
	}
	return words
}

func TestVocabularyHoldsAllOfLLVMs(t *testing.T) {
	const attribute = `def \w+\s*:\s*(?:Enum|Int|Type|ConstantRange|ConstantRangeList)Attr<"(\w+)",[^>]*`
	lists := map[wordKind][]string{
		attributeWord:  wordsIn(t, "IR/Attributes.td", attribute+`FnAttr`),
		parameterWord:  wordsIn(t, "IR/Attributes.td", attribute+`(?:Param|Ret)Attr`),
		stringWord:     wordsIn(t, "IR/Attributes.td", `def \w+\s*:\s*(?:StrBool|ComplexStr)Attr<"([\w-]+)"`),
		metadataWord:   wordsIn(t, "IR/FixedMetadataKinds.def", `LLVM_FIXED_MD_KIND\(MD_\w+,\s*"([\w.]+)"`),
		bundleWord:     wordsIn(t, "IR/LLVMContext.h", `OB_\w+ = \d+,\s*// "([\w.-]+)"`),
		conventionWord: wordsIn(t, "AsmParser/LLToken.h", `kw_(\w+)`),
	}
	// The conventions are one run of the keywords.
	keywords := lists[conventionWord]
	lists[conventionWord] = keywords[slices.Index(keywords, "cc"):slices.Index(keywords, "attributes")]
	for kind, words := range lists {
		for _, word := range words {
			if !kind.knows(word) {
				t.Errorf("vocabulary.txt lacks the %s %s", kind, word)
			}
		}
	}
}

// Every word that is listed as refused is indeed refused, by name, where it can stand.
func TestRefusedWordsAreRefused(t *testing.T) {
	places := map[wordKind][]string{
		attributeWord:  {"define void @f() WORD {\nret void\n}", "declare void @f() #0\nattributes #0 = { WORD }"},
		parameterWord:  {"declare void @f(ptr WORD)", "define void @f(ptr %p) {\ncall void %p(ptr WORD %p)\nret void\n}"},
		stringWord:     {`declare void @f() "WORD"="1"`, `@v = global i8 0 "WORD"="1"`},
		conventionWord: {"declare WORD void @f()"},
		flagWord:       {"!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"WORD\", i32 1}"},
		metadataWord:   {"@v = global i8 0, !WORD !{}", "define void @f() {\nret void, !WORD !{}\n}"},
		namedWord:      {"!WORD = !{!0}\n!0 = !{!\"m\"}"},
		variableWord:   {"@WORD = global i8 0"},
		bundleWord:     {"define void @f() {\ncall void @f() [ \"WORD\"() ]\nret void\n}"},
	}
	unknown := map[wordKind]string{stringWord: "made-up", flagWord: "made-up", bundleWord: "made-up", variableWord: "llvm.made.up", conventionWord: "madeupcc"}
	for i, list := range vocabulary() {
		kind := wordKind(i)
		words := slices.DeleteFunc(slices.Clone(list.words), func(word string) bool { return !list.fate(word).refused || word == "cc" })
		if unknown[kind] != "" {
			words = append(words, unknown[kind])
		}
		for _, word := range words {
			word = strings.TrimSuffix(word, "*")
			for _, place := range places[kind] {
				if _, err := parseAll(strings.ReplaceAll(place, "WORD", word)); err == nil || !strings.Contains(err.Error(), `"`+word+`" is not supported`) {
					t.Errorf("%s in %q: %v", word, place, err)
				}
			}
		}
	}
}

// No header lists the string attributes and module flags, so these come from clang itself.
func TestClangsUsualWordsAreKnown(t *testing.T) {
	for _, flags := range []string{
		"--target=riscv64-linux-gnu -Ofast -g -fPIC -fstack-protector-all -mcpu=sifive-x280 -mrvv-vector-bits=zvl -flto -Wframe-larger-than=9",
		"--target=riscv32 -Oz -ffreestanding -fno-builtin-memcpy -fno-jump-tables -frounding-math -fshort-enums -mcmodel=medany -fasynchronous-unwind-tables",
	} {
		text := harness.Run(t, "", "clang-22", strings.Fields(flags+" -w -S -emit-llvm -o - testdata/sample.cc")...)
		if _, err := parseAll(text); err != nil {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
