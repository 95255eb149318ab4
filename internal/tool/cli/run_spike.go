package cli

import (
	"errors"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/sim"
)

// isaValue is Spike's --isa: -march, in either case.
type isaValue targetFlags

func (*isaValue) Type() string   { return "ISA" }
func (*isaValue) String() string { return "" }

func (v *isaValue) Set(text string) error {
	v.march = strings.ToLower(text)
	return nil
}

// varchValue is Spike's --varch.
type varchValue struct {
	options *sim.Options
	elen    int
}

func (*varchValue) Type() string   { return "vlen:N,elen:N" }
func (*varchValue) String() string { return "" }

func (v *varchValue) Set(text string) error {
	var slen int
	for setting := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, digits, _ := strings.Cut(setting, ":")
		bits, err := strconv.Atoi(digits)
		into := map[string]*int{"vlen": &v.options.VLEN, "elen": &v.elen, "slen": &slen}[name]
		if into == nil || err != nil || bits <= 0 {
			return errors.New("expected lengths in bits, as in vlen:256,elen:64")
		}
		*into = bits
	}
	if slen != 0 && slen != v.options.VLEN {
		return errors.New("slen must equal vlen")
	}
	return nil
}

// check compares elen with the widest element that the extensions have, which is what decides here.
func (v *varchValue) check(program *sim.Program) error {
	if elen := program.Set.ELEN(); v.elen != 0 && elen != 0 && v.elen != elen {
		return diag.Usagef("--varch gives elen:%d, but the program's extensions have elements of up to %d bits; --isa chooses others", v.elen, elen)
	}
	return nil
}
