package isa

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/lower"

	"rivet/internal/testing/harness"
)

func TestTheManualsExamplesLoad(t *testing.T) {
	manual, text := readFile(t, harness.Path(t, "docs/language.md")), ""
	for _, block := range regexp.MustCompile("(?s)```isa\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		text += block[1]
	}
	for _, march := range []string{"rv32gcv", "rv64gcv"} {
		if _, err := loadText(march, text); err != nil {
			t.Error(err)
		}
	}
}

func TestTheManualListsEveryExtension(t *testing.T) {
	page := readFile(t, harness.Path(t, "docs/extensions.md"))
	for _, name := range bundled.Names() {
		listedByFile := strings.HasPrefix(name, "zvl") || bundled.Extension(name).Source.Name == "isa/names/privileged.isa"
		if !listedByFile && !strings.Contains(page, "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestTheGrammarKnowsEveryBuiltIn(t *testing.T) {
	var grammar struct {
		Patterns []struct{ Name, Match string }
	}
	if err := json.Unmarshal([]byte(readFile(t, harness.Path(t, "editors/textmate/isa.tmLanguage.json"))), &grammar); err != nil {
		t.Fatal(err)
	}
	functions := regexp.MustCompile("^$")
	for _, p := range grammar.Patterns {
		if p.Name == "support.function.isa" {
			functions = regexp.MustCompile("^" + strings.TrimSuffix(p.Match, `(?=\()`) + "$")
		}
	}
	for name := range strings.FieldsSeq(lower.BuiltinNames) {
		if !functions.MatchString(name) {
			t.Errorf("%s is missing", name)
		}
	}
}
