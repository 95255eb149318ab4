package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/front/llvm"
	"rivet/internal/front/shader"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/tool/driver"
)

type optFlags struct {
	target           targetFlags
	passes, rewrites []string
	output           string
	list             bool
}

func newOptCommand() *cobra.Command {
	var f optFlags
	cmd := &cobra.Command{
		Use:   "opt [flags] IN",
		Short: "Run IR passes and print LLVM IR",
		Long: `Run passes on LLVM IR, a C or C++ source or a shader, and print the result as LLVM IR.

The rewrites come first, in order, and then the passes, in order.
IR for another target, as a shader compiler leaves it, stays so; with -march it is converted for RISC-V.`,
		Example: `  rivet opt --passes=lower-sampler sample.ll -o lowered.ll
  rivet opt --passes=inline,sroa,fold,gvn,simplifycfg swirl.spv
  rivet opt --rewrite-call 'lgc.create.image.sample*=my.sample*' sample.ll`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			known := slices.Concat(userPasses(cmd), opt.Passes(), []opt.Pass{shader.SamplerPass()})
			switch {
			case f.list:
				return listPasses(cmd, known)
			case len(args) == 0:
				return diag.Usagef("no input file")
			}
			return f.run(cmd, known, args[0])
		},
	}
	f.target.addTo(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.passes, "passes", nil, "run the passes `A,B,...`")
	flags.StringArrayVar(&f.rewrites, "rewrite-call", nil, "send direct calls elsewhere, by the `RULE` PREFIX*=NAME (repeatable)")
	flags.BoolVar(&f.list, "list-passes", false, "list the passes")
	flags.StringVarP(&f.output, "output", "o", "-", "write to `FILE`")
	return cmd
}

func listPasses(cmd *cobra.Command, passes []opt.Pass) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, p := range passes {
		if _, err := fmt.Fprintf(table, "%s\t%s\n", p.Name, p.Summary); err != nil {
			return err
		}
	}
	return table.Flush()
}

// pipeline returns the passes that the flags ask for.
func (f *optFlags) pipeline(cmd *cobra.Command, known []opt.Pass) ([]opt.Pass, error) {
	var passes []opt.Pass
	for _, text := range f.rewrites {
		rule, err := opt.ParseCallRule(text)
		if err != nil {
			return nil, diag.Usagef("--rewrite-call: %v", err)
		}
		passes = append(passes, opt.Pass{Name: "--rewrite-call", Run: func(m *ir.Module) error {
			count, err := rule.Apply(m)
			if count == 0 && err == nil {
				report(cmd, &diag.Diagnostic{Severity: diag.Warning, Message: fmt.Sprintf("no call matches %s", text)})
			}
			return err
		}})
	}
	var names []string
	for _, p := range known {
		names = append(names, p.Name)
	}
	for _, name := range f.passes {
		i := slices.Index(names, strings.TrimSpace(name))
		if near := diag.Nearest(name, slices.Values(names)); i < 0 && near != "" {
			return nil, diag.Usagef("there is no pass %q; did you mean %s?", name, near)
		} else if i < 0 {
			return nil, diag.Usagef("there is no pass %q; --list-passes shows them all", name)
		}
		passes = append(passes, known[i])
	}
	return passes, nil
}

func (f *optFlags) run(cmd *cobra.Command, known []opt.Pass, path string) error {
	passes, err := f.pipeline(cmd, known)
	if err != nil {
		return err
	}
	m, err := f.load(cmd, path)
	if err != nil {
		return err
	}
	for _, p := range passes {
		if err := p.Apply(m); err != nil {
			return err
		}
	}
	text, err := llvm.Print(m)
	if err != nil {
		return err
	}
	return fileio.Write(f.output, text)
}

func (f *optFlags) load(cmd *cobra.Command, path string) (*ir.Module, error) {
	job := f.target.job(cmd)
	switch driver.LanguageOf(path) {
	case driver.Shader:
		target, err := job.DefaultTarget()
		if err != nil {
			return nil, err
		}
		return shader.Load(path, shader.Options{Set: target.Set, Unoptimised: true})
	case driver.C, driver.CXX:
		job.AddInput(path)
		units, err := job.Load()
		if err != nil {
			return nil, err
		}
		return units[0].Module, nil
	}
	text, err := fileio.Read(path)
	if err != nil {
		return nil, err
	}
	options := llvm.Options{AnyTarget: true, XLEN: 64}
	if strings.HasPrefix(strings.ToLower(f.target.march), "rv32") {
		options.XLEN = 32
	}
	m, err := llvm.Parse(path, string(text), options)
	if err == nil && f.target.march != "" {
		err = llvm.Retarget(m, options.XLEN)
	}
	return m, err
}
