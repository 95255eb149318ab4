package cli

import (
	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/sim"
	"rivet/internal/sim/bare"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
	"rivet/internal/tool/compare"
)

// machineFlags say what a program runs on. Every command that runs programs for the user has them.
type machineFlags struct {
	options sim.Options
	board   boardFlags
}

func (f *machineFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.options.VLEN, "vlen", 0, "vector length in `BITS`, from 128 to 4096 (default: the least that the program allows)")
	flags.Var((*engineValue)(&f.options.Engine), "engine", "interp or jit; auto is the JIT where it can run")
	flags.BoolVar(&f.options.Bare, "bare", false, "run firmware in machine mode, without Linux")
	f.board.addTo(flags)
	flags.Var((*countValue)(&f.options.MaxInstructions), "max-instructions", "stop after this many instructions")
	flags.Var((*sizeValue)(&f.options.MaxMemory), "max-memory", "stop when the program needs more memory, as in 64M")
}

func (f *machineFlags) check() error {
	const shortest, longest = 128, 4096
	vlen := f.options.VLEN
	isPowerOfTwo := vlen&(vlen-1) == 0
	if vlen != 0 && (vlen < shortest || vlen > longest || !isPowerOfTwo) {
		return diag.Usagef("--vlen must be a power of two from %d to %d", shortest, longest)
	}
	return f.board.check(&f.options)
}

// start sets up Linux or the board around a machine.
func (f *machineFlags) start(m *sim.Machine, config sandbox.Config) (compare.System, error) {
	if f.options.Bare {
		return bare.Start(m, f.board.layout(), config)
	}
	return linux.Start(m, config)
}
