package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/ownfiles"
	"rivet/internal/codegen/rvv"
	"rivet/internal/isa"
	"rivet/internal/isa/looping"
	"rivet/internal/tool/driver"
)

func newWhyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why MNEMONIC [cc flags] SOURCE...",
		Short: "Say where an instruction is used, where it nearly is, and what differs",
		Long: `Compiles the sources, at -O2 by default, and lists for each function the lines that use the instruction and
the lines that nearly do, the deepest loops first. A use that leaves lanes or operands idle is marked. A near miss comes with its difference: a constant out of range, a signed operation for an
unsigned one, a shared intermediate, a cheaper alternative, or an input on which the two disagree. If the instruction
can never be selected, that is said first, with the reason.`,
		Example: `  rivet why dsp.clip --ext xdsp.isa filter.c
  rivet why sh2add -march=rv64gc_zba filter.c`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wantsHelp(args) {
				return cmd.Help()
			}
			if len(args) == 0 || strings.HasPrefix(args[0], "-") {
				return diag.Usagef("the mnemonic comes first, as in: rivet why dsp.clip --ext xdsp.isa filter.c")
			}
			return runWhy(cmd, strings.ToLower(args[0]), args[1:])
		},
	}
}

func runWhy(cmd *cobra.Command, mnemonic string, args []string) error {
	job, err := newOptimisingJob(cmd, args)
	if err != nil {
		return err
	}
	if job.Expand {
		return diag.Usagef("--expand selects no custom instruction, so there is nothing to explain")
	}
	job.Debug = true
	units, err := job.Load()
	if err != nil {
		return err
	}
	if units = slices.DeleteFunc(units, func(u *driver.Unit) bool { return u.Module == nil }); len(units) == 0 {
		return diag.Usagef("give a source to compile: C, C++, LLVM IR or a shader")
	}
	set := units[0].Target.Set
	if set.Instr(mnemonic) == nil {
		return unknownMnemonic(set, mnemonic)
	}
	var findings []*idiom.Finding
	for _, u := range units {
		job.Report = &idiom.Report{Mnemonic: mnemonic}
		if _, err := job.Compile(u.Module, u.Target); err != nil {
			return err
		}
		findings = append(findings, job.Report.Findings()...)
	}
	var out strings.Builder
	for _, in := range set.Lookup(mnemonic) {
		if err := writeObstacle(&out, set, in); err != nil {
			return err
		}
	}
	if job.Opt == "0" {
		out.WriteString("at -O0 nothing is looked for by its meaning\n")
	}
	writeFindings(&out, mnemonic, findings)
	_, err = fmt.Fprint(cmd.OutOrStdout(), out.String())
	return err
}

func unknownMnemonic(set *isa.Set, mnemonic string) error {
	if aliases := set.LookupAliases(mnemonic); len(aliases) > 0 {
		return diag.Errorf(diag.Pos{}, "%s is an alias; ask about %s", mnemonic, aliases[0].Body[0].Instr.Mnemonic)
	}
	d := diag.Errorf(diag.Pos{}, "no enabled extension has an instruction %s", mnemonic)
	if provider := isa.Provider(set.XLEN, mnemonic); provider != nil {
		return d.Notef("add %s to -march", provider.Name)
	}
	if near := diag.Nearest(mnemonic, set.Mnemonics); near != "" {
		return d.Notef("did you mean %s?", near)
	}
	return d.Notef("give its description with --ext")
}

// writeObstacle says what keeps an instruction from being found by its meaning, if anything does.
func writeObstacle(out *strings.Builder, set *isa.Set, in *isa.Instr) error {
	if in.Expands != nil {
		fmt.Fprintf(out, "%s is a compressed form, which is chosen after selection; ask about %s\n", in.Mnemonic, in.Expands.Instr.Mnemonic)
		return nil
	}
	if in.IsVector() && in.Selectable() && !intrinsics.IsOwn(in.Ext) {
		return nil
	}
	if purpose := cmp.Or(ownfiles.Purpose(in), looping.Find(set).Purpose(in)); purpose != "" {
		fmt.Fprintln(out, in.Mnemonic, purpose)
		return nil
	}
	obstacle := idiom.Obstacle(in)
	name, header, named := intrinsics.Name(in)
	if vectors := rvv.NewMachine(set, rvv.Options{}); vectors != nil && in.IsVector() && intrinsics.IsOwn(in.Ext) {
		purpose, selected := vectors.Purpose(in)
		if selected && in.Selectable() {
			fmt.Fprintln(out, in.Mnemonic, purpose)
			return nil
		}
		if name = vectors.Example(in); in.Selectable() {
			obstacle = purpose
		}
		named = name != ""
	}
	if obstacle == "" || !intrinsics.IsOwn(in.Ext) && !in.Manual && !in.Avoided {
		return nil
	}
	table, err := isel.NewTable(set, costs.Default(set), false)
	if err != nil {
		return err
	}
	if s := in.Summary(); table.HasPatternFor(in) && (s.ReadsFlags || s.WritesFlags) {
		fmt.Fprintf(out, "%s works through flags, so it is selected as part of a compare and its user; rivet check --legality lists those\n", in.Mnemonic)
		return nil
	}
	if table.HasPatternFor(in) {
		fmt.Fprintf(out, "%s is selected only where the program has the shape of its behaviour: it %s\n", in.Mnemonic, obstacle)
		return nil
	}
	fmt.Fprintf(out, "%s can never be selected: it %s\n", in.Mnemonic, obstacle)
	if named {
		fmt.Fprintf(out, "  ask for it by name: %s, from <%s>\n", name, header)
	}
	if len(in.Binds) > 0 && !in.Avoided {
		fmt.Fprintf(out, "  it stands for calls to %s\n", strings.Join(in.Binds, ", "))
	}
	return nil
}

func writeFindings(out *strings.Builder, mnemonic string, findings []*idiom.Finding) {
	idiom.HottestFirst(findings)
	uses, partial, misses, function := 0, 0, 0, ""
	for _, finding := range findings {
		if finding.Function != function {
			function = finding.Function
			fmt.Fprintln(out, strings.Trim(strconv.Quote(function), `"`))
		}
		place, verdict := finding.Pos.String(), "used"
		switch {
		case finding.Uses == 0:
			misses, verdict = misses+1, "near miss: "+finding.Miss
		case finding.Uses > 1:
			verdict = fmt.Sprintf("used %d times", finding.Uses)
		}
		if uses += finding.Uses; finding.Uses > 0 && finding.Waste != "" {
			partial, verdict = partial+finding.Uses, verdict+" in part: "+finding.Waste
		}
		if finding.Depth > 0 {
			verdict += fmt.Sprintf(" (loop depth %d)", finding.Depth)
		}
		fmt.Fprintf(out, "  %s: %s\n", place, verdict)
	}
	if fmt.Fprintf(out, "%s: uses: %d", mnemonic, uses); partial > 0 {
		fmt.Fprintf(out, " (%d in part)", partial)
	}
	fmt.Fprintf(out, ", near misses: %d\n", misses)
}
