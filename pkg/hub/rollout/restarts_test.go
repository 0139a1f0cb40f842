package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

func TestArgoCDRestarts(t *testing.T) {
	const (
		a, b   = "{name: a, namespace: a", "{name: b, namespace: b"
		placed = ", nodePlacement: {runOnInfra: true}}"
		moved  = "ArgoCD a/a, for its nodePlacement"
	)
	list := func(entries string) string { return "additionalArgoCDs: [" + entries + "]" }
	for name, test := range map[string]struct {
		current, next string
		want          []string
	}{
		"an instance is only watched": {"", list(a + "}"), nil},
		"the order changes":           {list(a + placed + ", " + b + "}"), list(b + "}, " + a + placed), nil},
		"only the mode changes":       {list(a + placed), list(a + ", nodePlacement: {runOnInfra: true, mode: Preferred}}"), nil},
		"it becomes the main one":     {list(a + placed), "argoCD: " + a + "}, nodePlacement: {runOnInfra: true}", nil},
		"it is placed":                {list(a + "}"), list(a + placed), []string{moved}},
		"it leaves the list":          {list(a + placed), "", []string{moved}},
		"it gets a policy": {
			"", list(a + ", applicationSet: {policy: sync}}"), []string{"the ApplicationSet controller of ArgoCD a/a, for its applicationSet"},
		},
		"another main one is placed": {
			"nodePlacement: {runOnInfra: true}", "argoCD: " + a + "}, nodePlacement: {runOnInfra: true}", []string{"Argo CD, for nodePlacement"},
		},
	} {
		var current, next v1alpha1.Settings
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+test.current+"}"), &current))
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+test.next+"}"), &next))
		assert.Equal(t, test.want, rollout.ArgoCDRestarts(&current, &next), name)
	}
}
