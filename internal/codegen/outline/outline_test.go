package outline

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var costs = Costs{Call: 4, Return: 2}

// tokensOf makes an instruction of four bytes from each letter. A capital is a call, and a blank a fence.
func tokensOf(text string) []Token {
	var tokens []Token
	for _, c := range text + " " {
		tokens = append(tokens, Token{ID: c - ' ', Bytes: 4, Calls: c >= 'A' && c <= 'Z'})
	}
	return tokens
}

func TestFindsWhatSavesMost(t *testing.T) {
	runs := Find(tokensOf("abcdx abcdy zabcd pqF rpqF pq"), costs)
	if len(runs) != 2 || runs[0].Length != 4 || !slices.Equal(runs[0].Starts, []int32{0, 6, 13}) ||
		runs[1].Length != 3 || !slices.Equal(runs[1].Starts, []int32{18, 23}) {
		t.Errorf("got %+v", runs)
	}
}

func TestRunsAreEqualApartAndWorthIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens := tokensOf(rapid.StringMatching(`(aab|ab|b|abF|c| ){0,120}`).Draw(t, "code"))
		busy := rapid.IntRange(2, 9).Draw(t, "busy")
		for n := 0; n < len(tokens); n += busy {
			tokens[n].LinkBusy = true
		}
		taken := make([]bool, len(tokens))
		for _, run := range Find(tokens, costs) {
			body := tokens[run.Starts[0]:][:run.Length]
			if len(run.Starts)*(4*run.Length-costs.Call) <= 4*run.Length {
				t.Fatalf("%+v saves nothing", run)
			}
			for _, start := range run.Starts {
				if tokens[start].LinkBusy && !body[run.Length-1].Calls {
					t.Fatalf("%+v overwrites its link register at %d", run, start)
				}
				for n, want := range body {
					at := int(start) + n
					if tokens[at].ID != want.ID || want.ID == Fence || want.Calls && n < run.Length-1 || taken[at] {
						t.Fatalf("%+v is wrong at %d", run, at)
					}
					taken[at] = true
				}
			}
		}
	})
}
