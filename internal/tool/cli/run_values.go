package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"rivet/internal/sim"
)

// The values of run's flags.
type (
	engineValue sim.EngineKind
	countValue  uint64
	sizeValue   uint64
)

func (*engineValue) Type() string { return "ENGINE" }
func (*countValue) Type() string  { return "N" }
func (*sizeValue) Type() string   { return "SIZE" }

func (v *engineValue) String() string { return sim.EngineKind(*v).String() }
func (*countValue) String() string    { return "" }
func (*sizeValue) String() string     { return "" }

func (v *engineValue) Set(text string) error {
	for _, kind := range [...]sim.EngineKind{sim.Fastest, sim.Interpreter, sim.JIT} {
		if text == kind.String() {
			*v = engineValue(kind)
			return nil
		}
	}
	return errors.New("expected interp, jit or auto")
}

// parseScaled reads a positive number, which may end in K, M or G for a power of unit.
func parseScaled(text string, unit uint64) (uint64, bool) {
	scale := uint64(1)
	for i, suffix := range [...]string{"K", "M", "G"} {
		for _, spelling := range [...]string{suffix, suffix + "B", suffix + "IB"} {
			if digits, ok := strings.CutSuffix(strings.ToUpper(text), spelling); ok {
				text, scale = digits, [...]uint64{unit, unit * unit, unit * unit * unit}[i]
			}
		}
	}
	n, err := strconv.ParseUint(text, 0, 63)
	return n * scale, err == nil && n > 0 && n <= math.MaxInt64/scale
}

func (v *countValue) Set(text string) error {
	n, ok := parseScaled(text, 1000)
	if *v = countValue(n); !ok {
		return errors.New("expected a positive number, as in 5000 or 2G")
	}
	return nil
}

func (v *sizeValue) Set(text string) error {
	n, ok := parseScaled(text, 1024)
	if *v = sizeValue(n); !ok {
		return errors.New("expected a positive size, as in 65536 or 64M")
	}
	return nil
}
