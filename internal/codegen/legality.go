package codegen

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"rivet/internal/codegen/riscv"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// CheckConditions fails if the instructions that the compiler may use cannot decide every branch.
func CheckConditions(set *isa.Set) error {
	_, err := riscv.NewTarget(riscv.Options{Set: set})
	return err
}

// Legality returns a table that says, for each operation and type, whether the compiler has an
// instruction for it, expands it or calls a library; and one of the instructions that make each condition.
func Legality(set *isa.Set) (string, error) {
	t, err := riscv.NewTarget(riscv.Options{Set: set})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	lines := []string{"operation\ttype\taction"}
	for _, row := range legal.Table(t.Legal()) {
		types, action := row.Type.String(), row.Action.String()
		if row.To != ir.Void {
			types += " to " + row.To.String()
		}
		if len(row.Calls) > 0 {
			action += ": " + strings.Join(row.Calls, ", ")
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s", row.Op, types, action))
	}
	shuffles, err := t.Vectors().Shuffles()
	if err != nil {
		return "", err
	}
	for _, row := range shuffles {
		lines = append(lines, fmt.Sprintf("shuffle %s\t%s\t%s", row.Name, row.Type, row.Action))
	}
	conditions, err := conditionRows(set)
	if err != nil {
		return "", err
	}
	lines = append(append(lines, ""), conditions...) // after an empty line, columns are aligned afresh
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return "", err
	}
	err = table.Flush()
	return out.String(), err
}
