package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/sim"
	"rivet/internal/sim/gdb"
	"rivet/internal/sim/sandbox"
	"rivet/internal/tool/driver"
)

// The values of flags that are given without one.
const (
	toStandardError = "stderr"
	overStdio       = "stdio"
)

type runFlags struct {
	machineFlags
	target                targetFlags
	job                   *driver.Job // with cc's flags, and the core: --core's or, once loaded, the program's; nil for the default
	dirs                  []string
	stats, profile, trace string
	gdb, checkTrace       string
	varch                 varchValue
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROGRAM [ARG...]",
		Short: "Run a program on the simulator",
		Long: `Run a static RISC-V program, or a source file after compiling it at -O2.

The program's own exit status is passed on. A fault gives 128 plus its signal, a limit 124,
a failure of the simulator 125, and a difference from --check-trace's log 123. Flags come before PROGRAM.

For a source it takes every flag of "rivet cc". Several sources and their flags end with --.`,
		Example: `  rivet run a.out input.txt
  rivet run --ext xdsp.isa --stats filter.c
  rivet run -Os main.c fir.c -lm -- input.txt
  rivet run --bare --board virt --core ibex firmware.elf
  gdb-multiarch a.out -ex 'target remote | rivet run --gdb a.out'`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := f.parse(cmd, args)
			if err != nil {
				return err
			} else if args == nil {
				return cmd.Help()
			}
			if err := f.check(); err != nil {
				return err
			}
			outcome := f.run(cmd, args)
			if exit, ok := outcome.(sim.Exit); ok {
				return exitWith(int(exit), nil)
			}
			return exitWith(sim.Status(outcome), outcome)
		},
	}
	f.target.addTo(cmd)
	f.addTo(cmd)
	flags := cmd.Flags()
	f.varch.options = &f.options
	flags.Var((*isaValue)(&f.target), "isa", "Spike's spelling of -march")
	flags.Var(&f.varch, "varch", "Spike's spelling of --vlen")
	flags.StringArrayVar(&f.dirs, "dir", nil, "let the program reach the files under `DIR` too (repeatable)")
	flags.StringVar(&f.stats, "stats", "", "write counts of instructions to `FILE` as JSON, or print a summary")
	flags.StringVar(&f.profile, "profile", "", "write a pprof profile to `FILE`")
	flags.StringVar(&f.trace, "trace", "", "log each instruction to `FILE`, as Spike's --log-commits does")
	flags.StringVar(&f.checkTrace, "check-trace", "", "stop at the first instruction that differs from the commit log in `FILE`")
	flags.StringVar(&f.gdb, "gdb", "", "serve gdb on standard input and output, or on a loopback `PORT`")
	flags.Lookup("stats").NoOptDefVal = toStandardError
	flags.Lookup("trace").NoOptDefVal = toStandardError
	flags.Lookup("gdb").NoOptDefVal = overStdio
	return cmd
}

func (f *runFlags) check() error {
	o := &f.options
	switch needsInterpreter := f.trace != "" || f.checkTrace != "" || f.gdb != ""; {
	case needsInterpreter && o.Engine == sim.JIT:
		return diag.Usagef("--trace, --check-trace and --gdb need the interpreter; leave out --engine=jit")
	case needsInterpreter:
		o.Engine = sim.Interpreter
	}
	o.Clocked, o.Stacks = f.gdb != "", f.profile != ""
	o.Counting = f.stats != "" || f.profile != ""
	return f.machineFlags.check()
}

// run returns the program's outcome, unless the simulator itself fails.
func (f *runFlags) run(cmd *cobra.Command, args []string) (outcome error) {
	program, args, err := f.load(cmd, args)
	if err != nil {
		return err
	}
	// The program may read its standard input, and the files that its arguments name.
	fileio.NoteInputs(append([]string{"-"}, args[1:]...)...)
	if f.checkTrace != "" {
		log, err := f.openLog()
		if err != nil {
			return err
		}
		defer func() { _ = log.Close() }() // it is only read
	}
	outputs := slices.DeleteFunc([]string{f.stats, f.profile, f.trace}, func(path string) bool { return path == toStandardError })
	if err := fileio.CheckOutputs(outputs...); err != nil {
		return err
	}
	if f.trace != "" {
		finish, err := f.startTrace()
		if err != nil {
			return err
		}
		defer func() {
			if err := finish(); err != nil {
				outcome = fmt.Errorf("cannot write the trace: %w", err)
			}
		}()
	}
	f.options.Core = f.job.Core
	m, err := sim.New(program, f.options)
	if err != nil {
		return err
	}
	defer func() { _ = m.Close() }() // the process is about to end

	config := sandbox.Config{
		Args: args, Env: os.Environ(), Dirs: append([]string{"."}, f.dirs...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	if f.gdb == overStdio {
		config.Stdin, config.Stdout = nil, os.Stderr
	}
	if f.checkTrace == "-" {
		config.Stdin = nil
	}
	system, err := f.start(m, config)
	if err != nil {
		return err
	}
	defer system.Close()

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the simulator at once
	if f.gdb == "" {
		outcome = m.Run(ctx, system)
	} else {
		outcome = f.debug(ctx, m, system)
	}
	if _, exited := outcome.(sim.Exit); exited && f.checkTrace != "" {
		fmt.Fprintf(os.Stderr, "%s: all %d instructions agree\n", f.checkTrace, m.Agreed())
	}
	if err := f.writeCounts(m); err != nil {
		return err
	}
	return outcome
}

// openLog reads the log as it is needed, since it may be huge, or a pipe from a running simulation.
func (f *runFlags) openLog() (file *os.File, err error) {
	if file = os.Stdin; f.checkTrace != "-" {
		if file, err = os.Open(f.checkTrace); err != nil {
			return nil, fmt.Errorf("cannot read the commit log: %w", err)
		}
	}
	fileio.NoteInputs(f.checkTrace)
	f.options.Check = &sim.CommitLog{Name: f.checkTrace, Text: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}
	return file, nil
}

func (f *runFlags) startTrace() (finish func() error, err error) {
	file := os.Stderr
	if f.trace == "-" {
		file = os.Stdout
	} else if f.trace != toStandardError {
		if file, err = fileio.Create(f.trace); err != nil {
			return nil, err
		}
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	// Without a core that was asked for, the lines stay exactly Spike's.
	o := &f.options
	o.Trace, o.TraceCycles = buffer, f.job.Core != nil
	o.Clocked = o.Clocked || o.TraceCycles
	return func() error {
		if file == os.Stderr || file == os.Stdout {
			return buffer.Flush()
		}
		return errors.Join(buffer.Flush(), file.Close())
	}, nil
}

func (f *runFlags) debug(ctx context.Context, m *sim.Machine, system sim.System) error {
	if f.gdb == overStdio {
		return gdb.Serve(ctx, m, system, os.Stdin, os.Stdout)
	}
	if _, err := strconv.ParseUint(f.gdb, 10, 16); err != nil {
		return fmt.Errorf("--gdb=%s is no port: give a number up to 65535, or nothing for standard input and output", f.gdb)
	}
	listener, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", f.gdb))
	if err != nil {
		return fmt.Errorf("cannot serve gdb on port %s: %w", f.gdb, err)
	}
	fmt.Fprintf(os.Stderr, "waiting for gdb: target remote %s\n", listener.Addr())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	connection, err := listener.Accept()
	if _ = listener.Close(); err != nil {
		return m.Interrupted()
	}
	defer func() { _ = connection.Close() }()
	return gdb.Serve(ctx, m, system, connection, connection)
}

// writeCounts reports on a run, however it ended.
func (f *runFlags) writeCounts(m *sim.Machine) error {
	write := func(path string, encode func(io.Writer) error) error {
		var data bytes.Buffer
		if err := encode(&data); err != nil {
			return err
		}
		return fileio.Write(path, data.Bytes())
	}
	if f.profile != "" {
		if err := write(f.profile, m.WriteProfile); err != nil {
			return err
		}
	}
	switch f.stats {
	case "":
		return nil
	case toStandardError:
		return m.Stats().WriteSummary(os.Stderr)
	}
	return write(f.stats, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(m.Stats())
	})
}
