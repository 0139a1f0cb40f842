// Package output prints the answers of the commands, and removes control characters from text that clusters wrote.
package output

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

// MaxLine is the size in bytes at which a line of text from a cluster is cut.
const MaxLine = 4096

// Format is the value of --output. The zero value is text for people.
type Format string

// The formats besides the default.
const (
	JSON Format = "json"
	YAML Format = "yaml"
	Wide Format = "wide"
)

// AddFlag gives a command --output.
func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: json, yaml or wide.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp)))
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (f *Format) Type() string { return "format" }

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if !slices.Contains([]Format{JSON, YAML, Wide}, Format(value)) {
		return fmt.Errorf("use %s, %s or %s", JSON, YAML, Wide)
	}
	*f = Format(value)
	return nil
}

// Structured reports whether the output is for a program.
func (f *Format) Structured() bool { return *f == JSON || *f == YAML }

// Print writes a value as JSON or YAML, or else what forPeople writes, which need not check its writes.
func (f *Format) Print(out io.Writer, value any, forPeople func(w io.Writer, wide bool)) error {
	var encoded []byte
	var err error
	switch *f {
	case JSON:
		encoded, err = json.MarshalIndent(value, "", "  ")
		encoded = append(encoded, '\n')
	case YAML:
		encoded, err = yaml.Marshal(value)
	default:
		var b strings.Builder
		forPeople(&b, *f == Wide)
		encoded = []byte(b.String())
	}
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	_, err = out.Write(encoded)
	return err
}

// Printf ignores write errors. It is for buffers, and for warnings on standard error.
func Printf(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// Table aligns rows, of which the first is the header. It cleans every cell.
func Table(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Clean(cell); cell == "" {
				cells[i] = "-"
			}
		}
		Printf(table, "%s\n", strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

// Clean makes text from a cluster or a file one line with no control characters.
func Clean(s string) string { return text.Clean(s, MaxLine) }

// CleanLines is like Clean, but keeps line breaks.
func CleanLines(s string) string {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return strings.Join(lines, "\n")
}
