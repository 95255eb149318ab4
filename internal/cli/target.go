package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// targetFlags are the flags that choose the instruction set: --ext, -march, -mabi and
// -menable-experimental-extensions. They keep gcc's spelling by being values of one flag, -m.
type targetFlags struct {
	march        string // "" if not given
	abi          string
	exts         []string
	experimental bool
	relax        *bool // -mrelax or -mno-relax; nil if neither was given
}

func (t *targetFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&t.exts, "ext", nil, "load and enable the description in `FILE.isa` (repeatable)")
	cmd.Flags().VarP(t, "machine", "m", "-march=ISA, -mabi=ABI or -menable-experimental-extensions")
	cmd.Flags().StringVar(&t.march, "march", "", "the same as -march=`ISA`")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("ext", "isa")
	_ = cmd.Flags().MarkHidden("march")
}

// Set takes what follows -m.
func (t *targetFlags) Set(text string) error {
	switch name, value, _ := strings.Cut(text, "="); {
	case name == "arch" && value != "":
		t.march = value
	case name == "abi" && value != "":
		t.abi = value
	case text == "enable-experimental-extensions":
		t.experimental = true
	case text == "relax" || text == "no-relax":
		t.relax = new(text == "relax")
	default:
		return errors.New("expected -march=ISA, -mabi=ABI or -menable-experimental-extensions")
	}
	return nil
}

func (t *targetFlags) String() string { return "" }

// Type names the flag's value in the help.
func (t *targetFlags) Type() string { return "OPTION" }
