package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"rivet/internal/isa/core"
	"rivet/internal/tool/area"
	"rivet/internal/tool/present"
)

func newAreaCommand() *cobra.Command {
	var target targetFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "area [flags] FILE.isa",
		Short: "Estimate the gates, depth and cycles of each instruction",
		Long: `Estimates the hardware that "rivet export verilog" writes for a description, or for a bundled
extension given by name. A gate is four transistors, and depth is the gates on the longest path.

The register width is that of -march, else that of the core, else the widest that the file allows.`,
		Example: `  rivet area xdsp.isa
  rivet area --core cv32e40p --json xdsp.isa
  rivet area xcvmac`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"isa"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := loadForExport(args[0], &target)
			if err != nil {
				return err
			}
			on := cmp.Or(target.core, core.Default())
			v := d.For(on)
			r, err := area.Measure(v.Set, v.Extension, on)
			if err != nil {
				return err
			}
			report(cmd, r.Warnings)
			data := r.Text()
			if asJSON {
				if data, err = present.JSON(r); err != nil {
					return err
				}
			}
			_, err = cmd.OutOrStdout().Write(data)
			return err
		},
	}
	target.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
