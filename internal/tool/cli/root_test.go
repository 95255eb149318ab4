package cli

import "testing"

func TestCommandsAreListedByTheirNames(t *testing.T) {
	for _, c := range commands {
		if cmd := c.make(); cmd.Name() != c.name {
			t.Errorf("%s is listed as %s", cmd.Name(), c.name)
		}
	}
}
