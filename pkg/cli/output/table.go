package output

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"

	"github.com/spf13/cobra"
)

// CSV is the format that only a [TableFormat] has.
const CSV Format = "csv"

// TableFormat is the value of --output for a command whose answer is one table.
type TableFormat struct{ Format }

// AddFlag gives a command --output.
func (f *TableFormat) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: csv, json, yaml or wide.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{"csv", "json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp)))
}

// Set implements pflag.Value.
func (f *TableFormat) Set(value string) error {
	if Format(value) == CSV {
		f.Format = CSV
	} else if f.Format.Set(value) != nil {
		return fmt.Errorf("use %s, %s, %s or %s", CSV, JSON, YAML, Wide)
	}
	return nil
}

// Print writes a value as JSON or YAML, or else its rows, of which the first is the header. A table that is
// neither wide nor CSV has only that many columns.
func (f *TableFormat) Print(out io.Writer, value any, rows [][]string, columns int) error {
	if f.Format == CSV {
		return writeCSV(out, rows)
	}
	return f.Format.Print(out, value, func(w io.Writer, wide bool) {
		shown := make([][]string, len(rows))
		for i, row := range rows {
			if shown[i] = row; !wide {
				shown[i] = row[:columns]
			}
		}
		Table(w, shown)
	})
}

// formulaStart matches where a spreadsheet would begin a formula: at the start of a cell, or after the semicolon
// at which it splits cells in many languages.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@＝＋－＠])`)

func writeCSV(out io.Writer, rows [][]string) error {
	records := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			records[i] = append(records[i], formulaStart.ReplaceAllString(Clean(cell), "$1'$2"))
		}
	}
	return csv.NewWriter(out).WriteAll(records)
}
