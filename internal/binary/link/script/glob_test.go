package script

import (
	"path"
	"testing"

	"pgregory.net/rapid"
)

// Without slashes, a Glob means what a shell's pattern does.
func TestGlobAgreesWithPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([ab.*?]|\[\^?(a|a-b|bc)\]){0,6}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[abc.]{0,6}`).Draw(t, "name")
		if want, _ := path.Match(pattern, name); Glob(pattern).Match(name) != want {
			t.Fatalf("want %v", want)
		}
	})
}
