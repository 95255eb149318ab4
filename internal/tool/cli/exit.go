package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/base/heap"
	_ "rivet/internal/base/heap/forecast" // which has sized the heap by the time Main is called
	"rivet/internal/base/parallel"
	"rivet/internal/ir/opt"
)

// The exit statuses.
const (
	statusRefused    = 1
	statusUsage      = 2
	statusRunFailure = 125 // a failure of "rivet run" itself, as opposed to the program's
)

// exitError ends a command with a status of its choice, after reporting cause if there is one.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// exitWith returns an error that gives the status. cause may be nil, if all has been said.
func exitWith(status int, cause error) error { return exitError{status, cause} }

// Main runs the command that args give, and returns the exit status. Any passes run on each IR module that is compiled.
func Main(args []string, passes ...opt.Pass) int {
	heap.LeaveSmallPages()
	defer startProfile()()
	defer fileio.ProtectInputs()()
	root := rootFor(args)
	started := false
	guardCommands(root, &started)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(withPasses(passes))
	if err == nil {
		return 0
	}
	_, usage := errors.AsType[diag.UsageError](err)
	if exit, ok := errors.AsType[exitError](err); ok {
		report(cmd, exit.cause)
		return exit.status
	}
	report(cmd, err)
	// An error that comes before the command's own code is cobra's, about flags or arguments.
	if usage || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return statusUsage
	}
	return statusRefused
}

// report prints an error, or a list of warnings and notes, to standard error.
func report(cmd *cobra.Command, err error) {
	if list, ok := err.(diag.List); err == nil || ok && len(list) == 0 {
		return
	}
	if d, ok := errors.AsType[*diag.Diagnostic](err); !ok {
		fmt.Fprintf(os.Stderr, "%s: error: ", cmd.CommandPath())
	} else if d.Pos.File == "" {
		fmt.Fprintf(os.Stderr, "%s: ", cmd.CommandPath())
	}
	fmt.Fprintln(os.Stderr, err)
}

// guardCommands makes every command note that it started, and turn a panic into an error.
func guardCommands(cmd *cobra.Command, started *bool) {
	for _, sub := range cmd.Commands() {
		guardCommands(sub, started)
	}
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		*started = true
		defer func() {
			switch value := recover().(type) {
			case nil:
			case *parallel.Panic:
				err = internalError(cmd, value.Message, value.Stack)
			default:
				err = internalError(cmd, fmt.Sprint(value), debug.Stack())
			}
		}()
		return run(cmd, args)
	}
}

func internalError(cmd *cobra.Command, message string, stack []byte) error {
	err := diag.Errorf(diag.Pos{}, "internal error: %s", message)
	if os.Getenv("RIVET_TRACE") == "1" {
		err = err.Notef("%s", stack)
	} else {
		err = err.Notef("this is a fault in Rivet; RIVET_TRACE=1 shows where")
	}
	if cmd.Name() == "run" {
		return exitWith(statusRunFailure, err)
	}
	return err
}

// startProfile profiles Rivet itself into the file that RIVET_CPUPROFILE names, until stop is called.
func startProfile() (stop func()) {
	path := os.Getenv("RIVET_CPUPROFILE")
	if path == "" {
		return func() {}
	}
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "rivet: warning: no profile: %v\n", err)
		return func() {}
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close()
	}
}
