package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestBadUsageIsNamedBeforeTheHubIsAsked(t *testing.T) {
	for args, want := range map[string]string{
		"stats":                      "unknown command",
		"status --wach":              "unknown flag",
		"status -o xml":              "use json, yaml or wide",
		"status a/b/c":               "NAMESPACE/NAME",
		"pause /prod":                "NAMESPACE/NAME",
		"pause a/b -n c":             "not in --namespace c",
		"resume":                     "expected one POLICY",
		"why a/b":                    "not the name of a ManagedCluster",
		"wait a/b --timeout 0":       "more than 0",
		"wait a/b --version 1.14":    "not a full version",
		"wait a/b --version=":        "must not be empty",
		"approve a/b":                "[version stage] is required",
		"approve a/b --version 1.14": "not a full version",
	} {
		t.Run(args, func(t *testing.T) {
			streams, _, out, errOut := genericiooptions.NewTestIOStreams()
			assert.Equal(t, exit.Usage, Run(t.Context(), strings.Fields("kubectl-gitops "+args), streams))
			assert.Contains(t, errOut.String(), want)
			assert.Empty(t, out.String())
		})
	}
}

func TestDisplayName(t *testing.T) {
	assert.Equal(t, "kubectl gitops", displayName("/bin/kubectl-gitops", "/bin/kubectl"))
	assert.Equal(t, "oc gitops", displayName("/bin/kubectl-gitops", "/bin/oc"))
	assert.Equal(t, "oc gitops", displayName("oc-gitops.exe", ""))
}
