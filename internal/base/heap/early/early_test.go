package early

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Most of the standard library is initialised as soon as these are, and would then come first.
func TestItWaitsForNoLatePackage(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, late := range []string{"os", "time", "unicode"} {
		if slices.Contains(strings.Fields(string(imports)), late) {
			t.Errorf("it depends on %s", late)
		}
	}
}
