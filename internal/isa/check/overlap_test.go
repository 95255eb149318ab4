package check

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	formula "rivet/internal/prove/term"
)

func randomRule(random *rand.Rand, depth int) string {
	if depth == 0 {
		return [...]string{"rd", "low", "mode", "wide", "0", "1", "3", "9", "(-2)"}[random.IntN(9)]
	}
	operators := [...]string{"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "||", "&&", "? rd :"}
	return fmt.Sprintf("(%s %s %s)", randomRule(random, depth-1), operators[random.IntN(len(operators))], randomRule(random, random.IntN(depth)))
}

func TestProofAgreesWithTryingEveryWord(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(1, 2)), map[formula.Verdict]int{}
	for range 40 {
		text := "extension xtest 1.0 \"A test\"\noperand rd: x(8..14)\noperand low: s4 align 2\noperand mode: enum(a, _, c)\noperand wide: s2 as u5\n"
		for opcode, name := range [...]string{"one", "other"} {
			text += fmt.Sprintf("instr %s rd, low, mode, wide {\nencoding 000000000000000 low[1] wide mode low[3:2] rd 0%d01011\nwhere %s == %s\n}\n",
				name, opcode, randomRule(random, 2), randomRule(random, 1))
		}
		l := declare.Load(model.Config{March: "rv32i", Files: []*diag.Source{diag.NewSource("test.isa", text)}})
		if err := l.Problems.Err(); err != nil {
			t.Fatal(err)
		}
		a, b := l.Set.Instr("one"), l.Set.Instr("other")
		b.Match = a.Match
		_, want := (&collisionSearch{}).commonWord(a, b)
		word, got := proveCommonWord(a, b, ^a.Mask&(1<<32-1), proofSteps)
		if x, y := a.Extract(word), b.Extract(word); got != want || got == formula.Refuted && (!a.Allows(&x) || !b.Allows(&y)) {
			t.Fatalf("the verdict is %d with %#x, want %d, for\n%s", got, word, want, text)
		}
		verdicts[got]++
	}
	if verdicts[formula.Proved] == 0 || verdicts[formula.Refuted] == 0 {
		t.Errorf("the verdicts are all of one kind: %v", verdicts)
	}
}
