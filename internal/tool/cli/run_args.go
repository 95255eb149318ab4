package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/tool/driver"
)

// longCompilerFlags are the long spellings that "rivet run" has for some of cc's flags.
var longCompilerFlags = map[string]string{"--optimize": "-O", "--define": "-D", "--include-directory": "-I", "--library": "-l", "--machine": "-m"}

// runArgs is the command line of "rivet run", less that command's own flags.
type runArgs struct {
	compiler []string // cc's flags, and any sources beyond the first
	sourceAt int      // where among them the first source stood
	program  []string // the program or its first source, and then its arguments
}

// splitRunArgs parses the flags that flags knows, and sorts out the rest. Flags end at the program. If that is a
// source and "--" follows, they go on up to there, along with further inputs.
func splitRunArgs(flags *pflag.FlagSet, args []string) (split runArgs, err error) {
	var own []string
	args = slices.Clone(args)
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, joined := strings.Cut(arg, "=")
		next := func() []string {
			taken := args[:min(1, len(args))]
			args = args[len(taken):]
			return taken
		}
		flag := flags.Lookup(strings.TrimPrefix(name, "--"))
		short := longCompilerFlags[name]
		switch {
		case arg == "--":
			split.program, args = append(split.program, args...), nil
		case name == "--core": // the driver loads it, so that an error in its file is not taken for one of usage
			if split.compiler = append(split.compiler, arg); !joined {
				split.compiler = append(split.compiler, next()...)
			}
		case arg == "-h" || strings.HasPrefix(arg, "--") && flag != nil:
			if own = append(own, arg); flag != nil && !joined && flag.NoOptDefVal == "" {
				own = append(own, next()...)
			}
		case short != "" && joined:
			split.compiler = append(split.compiler, short+value)
		case short != "":
			split.compiler = append(split.compiler, short+strings.Join(next(), ""))
		case arg == "--debug":
			split.compiler = append(split.compiler, "-g")
		case arg == "--march":
			split.compiler = append(split.compiler, "-march="+strings.Join(next(), ""))
		case arg == "-m", arg == "-O" && len(args) > 1 && !fileio.IsRegular(args[0]) && !strings.HasPrefix(args[0], "-"):
			split.compiler = append(split.compiler, arg+strings.Join(next(), ""))
		case driver.TakesNext(arg):
			split.compiler = append(append(split.compiler, arg), next()...)
		case len(arg) > 1 && (arg[0] == '-' || arg[0] == '@'), len(split.program) > 0:
			split.compiler = append(split.compiler, arg)
		case driver.LanguageOf(arg) != driver.Linkable && slices.Contains(args, "--"):
			split.program, split.sourceAt = []string{arg}, len(split.compiler)
		default:
			split.program, split.sourceAt, args = append([]string{arg}, args...), len(split.compiler), nil
		}
	}
	if err := flags.Parse(own); err != nil {
		return split, diag.Usagef("%v", err)
	}
	return split, nil
}
