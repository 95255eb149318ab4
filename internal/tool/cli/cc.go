package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"rivet/internal/ir/opt"
	"rivet/internal/tool/driver"
)

func newCCCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cc [flags] FILE...",
		Short: "Compile and link, with gcc's flags",
		Long: `Compiles and links C, C++, LLVM IR (.ll), shaders (.spv), assembly (.s, .S), objects and archives.
It takes gcc's flags, so it can stand in as CC.

  -c, -S, -E            stop at an object, assembly or preprocessed text
  -o FILE               name the output
  -O0 ... -O3, -Os      optimise; the default is -O0
  -g                    add debug information
  -flto                 optimise all sources as one when linking
  -march=ISA -mabi=ABI  by default what the input says, else rv64gc and the widest float ABI
  --core NAME|FILE      compile for a core's timing; -mtune=NAME and -mcpu=NAME too
  --ext FILE.isa        load and enable a description (repeatable)
  --expand              replace described instructions by their behaviour, for stock hardware
  --libc=NAME           picolibc (the default), glibc or newlib
  -menable-experimental-extensions
  -I -D -U -W -f -std= -x -l -L -T -Wl, -Wa, -MD -MF -MT -MP -nostdlib @FILE
  --verify              check the IR after every pass, and the register allocation
  --dump=PASS           print each function after a pass`,
		Example: `  rivet cc -O2 --ext xdsp.isa -o filter filter.c
  rivet cc -O2 -march=rv32imac -S -o - filter.c
  make CC="rivet cc"`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wantsHelp(args) {
				return cmd.Help()
			}
			job := newJob(cmd)
			if slices.Equal(args, []string{"-v"}) {
				args = []string{"--version"}
			}
			if err := job.Parse(args); err != nil {
				return err
			}
			return job.Run(cmd.OutOrStdout())
		},
	}
}

// wantsHelp is for commands that parse their own flags.
func wantsHelp(args []string) bool {
	return slices.Contains(args, "--help") || slices.Contains(args, "-h")
}

// passesKey holds, in a command's context, the passes that Main was given.
type passesKey struct{}

func withPasses(passes []opt.Pass) context.Context {
	return context.WithValue(context.Background(), passesKey{}, passes)
}

func userPasses(cmd *cobra.Command) []opt.Pass {
	passes, _ := cmd.Context().Value(passesKey{}).([]opt.Pass)
	return passes
}

// newJob returns a job of the driver, with the passes that Main was given.
func newJob(cmd *cobra.Command) *driver.Job {
	job := driver.NewJob()
	job.Passes = userPasses(cmd)
	return job
}

// newOptimisingJob is newJob for the commands that default to -O2, with a command line of cc's flags and sources.
func newOptimisingJob(cmd *cobra.Command, args []string) (*driver.Job, error) {
	job := newJob(cmd)
	job.Opt, job.Together = "2", true
	return job, job.Parse(args)
}
