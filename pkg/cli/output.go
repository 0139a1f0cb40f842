package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxLine is the size in bytes at which a line of text from a cluster is cut.
const maxLine = 4096

// format is the value of --output. The zero value is text for people.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
	formatWide format = "wide"
)

// addFlag gives a command --output.
func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: json, yaml or wide.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if !slices.Contains([]format{formatJSON, formatYAML, formatWide}, format(value)) {
		return fmt.Errorf("use %s, %s or %s", formatJSON, formatYAML, formatWide)
	}
	*f = format(value)
	return nil
}

// structured reports whether the output is for a program.
func (f *format) structured() bool { return *f == formatJSON || *f == formatYAML }

// print writes a value as JSON or YAML, or else what forPeople writes, which need not check its writes.
func (f *format) print(out io.Writer, value any, forPeople func(w io.Writer, wide bool)) error {
	var encoded []byte
	var err error
	switch *f {
	case formatJSON:
		encoded, err = json.MarshalIndent(value, "", "  ")
		encoded = append(encoded, '\n')
	case formatYAML:
		encoded, err = yaml.Marshal(value)
	default:
		var b strings.Builder
		forPeople(&b, *f == formatWide)
		encoded = []byte(b.String())
	}
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	_, err = out.Write(encoded)
	return err
}

// printf is for buffers and for remarks, where a failed write leaves nothing to be done.
func printf(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// printTable aligns rows, of which the first is the header. It cleans every cell.
func printTable(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = clean(cell); cell == "" {
				cells[i] = "-"
			}
		}
		printf(table, "%s\n", strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

// clean makes text from a cluster or a file one line that cannot drive a terminal.
func clean(s string) string { return text.Clean(s, maxLine) }

// cleanLines is like clean, but keeps line breaks.
func cleanLines(s string) string {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	for i, line := range lines {
		lines[i] = clean(line)
	}
	return strings.Join(lines, "\n")
}
