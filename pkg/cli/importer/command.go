package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

type importOptions struct {
	files      []string
	valuesFile string
	strict     bool
	details    bool
	format     output.Format
}

// NewCommand returns the command import.
func NewCommand(e *env.Env) *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import -f FILE|DIR|-",
		Short: "Turn Policies and Subscriptions into GitOpsPolicies",
		Long: fmt.Sprintf(`Turn Policies, Kustomize and PolicyGenerator folders, OperatorPolicies and Subscriptions into
GitOpsPolicies and their Placements. It needs no hub, fetches nothing, and reads at most %d MiB.

The objects go to standard output. Standard error lists what has changed, what was not converted
and what is left to do. It exits with 3 if a part of the input that may install the operator is missing
from the output.`, yamlfile.MaxSize>>20),
		Example: fmt.Sprintf(`  %[1]s import -f policies/ --values-file attach.yaml > gitops.yaml
  kubectl get policies,placementbindings,placements -n dev-apps -o yaml | %[1]s import -f -`, e.Name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return o.run(e) },
	}
	cmd.Flags().StringArrayVarP(&o.files, "filename", "f", nil, "A file, a folder, or - for standard input. May be repeated.")
	cmd.Flags().StringVar(&o.valuesFile, "values-file", "", "Write the values that the chart needs to this new file.")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "Exit with 3 unless the output does all that the input did for GitOps.")
	cmd.Flags().BoolVar(&o.details, "details", false, "List the notes that change nothing, too.")
	o.format.AddFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}

func (o *importOptions) run(e *env.Env) error {
	for i, name := range o.files {
		if slices.Contains(o.files[:i], name) {
			return exit.Usagef("-f %s is given twice", name)
		}
	}
	namespace, err := e.Namespace()
	if err != nil && !clientcmd.IsEmptyConfig(errors.Unwrap(err)) {
		return err
	}
	in, err := input.Read(o.files, e.In)
	if err != nil {
		return err
	}
	result, err := Import(in, Options{Namespace: namespace, NamespaceGiven: *e.Flags.Namespace != ""})
	// With nothing converted, the details are all that says why.
	printNotes(e.ErrOut, result.Notes, o.details || errors.Is(err, ErrNothing))
	if err != nil {
		return err
	}
	values, err := result.Values()
	if err != nil {
		return err
	}
	if values != nil && o.valuesFile != "" {
		if err := writeNewFile(o.valuesFile, values); err != nil {
			return err
		}
	}
	if err := o.print(e.Out, result, values); err != nil {
		return err
	}
	switch {
	case values == nil:
		output.Printf(e.ErrOut, "No policy is attached to a Placement, so there are no values for the chart.\n")
	case o.valuesFile != "":
		output.Printf(e.ErrOut, "Apply the output, then give the chart its values: helm upgrade RELEASE CHART --reuse-values -f %s\n", output.Clean(o.valuesFile))
	default:
		output.Printf(e.ErrOut, "Apply the output, then give the chart these values (see --values-file):\n\n%s", values)
	}
	if result.Has(Failed) || o.strict && result.Has(Informs, NotConverted) {
		return exit.ErrBadAnswer
	}
	return nil
}

func (o *importOptions) print(out io.Writer, result *Result, values []byte) error {
	if o.format == output.JSON {
		objects, err := result.Objects()
		if err != nil {
			return err
		}
		return o.format.Print(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}, nil)
	}
	manifests, err := result.Manifests()
	if err != nil {
		return err
	}
	if values != nil {
		manifests = append(manifests, "# The add-on's chart needs these values:\n"...)
		for line := range strings.Lines(string(values)) {
			manifests = append(manifests, "#   "+line...)
		}
	}
	_, err = out.Write(manifests)
	return err
}

// printNotes prints the notes under their headings. Unless asked, it only counts the details.
func printNotes(w io.Writer, notes []Note, details bool) {
	for i, note := range notes {
		if note.Kind == Detail && !details {
			output.Printf(w, "Details that change nothing: %d (--details lists them)\n", len(notes)-i)
			return
		}
		if i == 0 || notes[i-1].Kind.String() != note.Kind.String() {
			output.Printf(w, "%s:\n", note.Kind)
		}
		output.Printf(w, "  %s: %s\n", output.Clean(note.Position.String()), output.Clean(note.Message))
	}
}

// writeNewFile refuses to overwrite a file, which may be the user's own values file.
func writeNewFile(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		if old, err := os.ReadFile(name); err == nil && bytes.Equal(old, content) {
			return nil
		}
		return fmt.Errorf("%s exists and has other content: remove it, or name another file", name)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
