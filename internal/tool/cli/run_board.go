package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"rivet/internal/base/diag"
	"rivet/internal/sim"
	"rivet/internal/sim/bare"
)

// boardFlags say what surrounds a bare hart.
type boardFlags struct {
	// board is the named one, and own what the other flags add to it.
	board, own bare.Layout
}

func (f *boardFlags) addTo(flags *pflag.FlagSet) {
	flags.Func("board", "the memory and devices of a `BOARD` for --bare: virt, as in QEMU", f.setBoard)
	flags.Func("memory", "physical memory for --bare, at `BASE:SIZE`; :ro and :wait=N may follow (repeatable)", f.addMemory)
	flags.Func("device", "place a uart, clint, plic or finisher for --bare, as `KIND@ADDRESS` (repeatable)", f.addDevice)
	flags.Func("clock", "the core's frequency in `HERTZ`, against the timer's 10 MHz (default 100M)", f.setClock)
}

func (f *boardFlags) layout() bare.Layout { return f.board.With(f.own) }

// check also has time kept if there are devices.
func (f *boardFlags) check(o *sim.Options) error {
	layout := f.layout()
	switch {
	case o.Bare:
		o.Clocked = o.Clocked || len(layout.Devices) > 0
	case len(f.own.Regions) > 0:
		return diag.Usagef("--memory needs --bare; --max-memory limits a Linux program")
	case len(layout.Devices) > 0 || layout.Frequency != 0:
		return diag.Usagef("--board, --device and --clock need --bare")
	}
	return nil
}

func (f *boardFlags) setBoard(name string) error {
	if name != "virt" {
		return errors.New("the one board is virt; --memory and --device make others")
	}
	f.board = bare.Virt()
	return nil
}

func (f *boardFlags) addMemory(text string) error {
	const mostWait = 1000
	for region := range strings.SplitSeq(text, ",") {
		baseText, rest, _ := strings.Cut(region, ":")
		parts := strings.Split(rest, ":")
		base, err := strconv.ParseUint(baseText, 0, 64)
		size, ok := parseScaled(parts[0], 1024)
		if err != nil || !ok {
			return errors.New("expected a base and a size, as in 0x80000000:64M")
		}
		r := bare.Region{Base: base, Size: size}
		for _, option := range parts[1:] {
			digits, isWait := strings.CutPrefix(option, "wait=")
			switch wait, err := strconv.Atoi(digits); {
			case option == "ro":
				r.ReadOnly = true
			case isWait && err == nil && wait >= 0 && wait <= mostWait:
				r.Wait = wait
			default:
				return errors.New("expected ro or wait=N after the size, with N up to 1000")
			}
		}
		f.own.Regions = append(f.own.Regions, r)
	}
	return nil
}

func (f *boardFlags) addDevice(text string) error {
	for device := range strings.SplitSeq(text, ",") {
		kind, address, _ := strings.Cut(device, "@")
		base, err := strconv.ParseUint(address, 0, 64)
		if err != nil || bare.Kind(kind).Size() == 0 {
			return errors.New("expected uart, clint, plic or finisher, and an address, as in uart@0x10000000")
		}
		f.own.Devices = append(f.own.Devices, bare.Placement{Kind: bare.Kind(kind), Base: base})
	}
	return nil
}

func (f *boardFlags) setClock(text string) error {
	const slowest = 1000
	hertz, ok := parseScaled(strings.TrimSuffix(text, "Hz"), 1000)
	if !ok || hertz < slowest {
		return errors.New("expected at least 1000 hertz, as in 48M")
	}
	f.own.Frequency = hertz
	return nil
}
