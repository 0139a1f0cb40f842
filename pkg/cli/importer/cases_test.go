package importer_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestCases imports small copies of the kinds of set-up that people keep. Each expectation is a regular expression.
func TestCases(t *testing.T) {
	cases := map[string]struct{ has, lacks, note, noNote, err string }{
		"blank-version-template.yaml":    {has: informs, note: "Changed: .*a template in versions"},
		"bystanders.yaml":                {lacks: "objects", note: "(?s)Not converted: .*storage: it is for another operator.*Not converted: .*Pod wait: it is a hook"},
		"cluster-extension.yaml":         {err: `OLM v1 \(ClusterExtension\) is not supported`},
		"cluster-role-binding.yaml":      {has: "(?s)kind: ClusterRoleBinding.*allowedKinds:.*- ClusterRoleBinding.rbac.authorization.k8s.io", note: "the list subjects"},
		"hub-configmap.yaml":             {lacks: "name: channels", note: `"channels" must stay on the hub in namespace fleet`, noNote: "retire"},
		"hub-lookup-refused.yaml":        {has: enforce, lacks: "hub-address", note: "Not converted: .*hub-address: data.host .*Route.*data.tier .*shared", noNote: "retire"},
		"list-replaced.yaml":             {has: informs, note: "Changed: .*resourceHealthChecks, spec.sourceNamespaces is now replaced whole", noNote: "retire"},
		"no-namespace.yaml":              {note: `Before you apply: .*"default" was assumed: -n`},
		"no-operator.yaml":               {has: informs, lacks: "Placement", noNote: "retire"},
		"own-instance-unwatched.yaml":    {has: "argoCD:\n    name: platform\n    namespace: platform-cd"},
		"policygentemplate":              {err: "PolicyGenTemplate"},
		"raw-cleanup.yaml":               {has: enforce, note: "Not converted: .*Policy tidy", noNote: "Failed"},
		"repeated-key.yaml":              {has: "channel: gitops-1.18", note: `Before you apply: .*"channel" repeats`},
		"set-binding":                    {has: "kind: ManagedClusterSetBinding", note: "Before you apply: .*ManagedClusterSetBinding shops", noNote: "Not converted"},
		"set-placement-off":              {has: `(?s)enforce.*wants-gitops: "yes"`, lacks: "gitops-2"},
		"subscription-patch-policy.yaml": {has: "(?s)channel: gitops-1.18.*NO_PROXY.*" + enforce, lacks: "gitops-proxy", note: "gitops-proxy: retire it"},
		"template-in-key.yaml":           {has: informs, lacks: "pool", note: "Not converted: .*nodeSelector holds a managed-cluster template"},
		"templated-package.yaml":         {has: "(?s)channel: '{{hub.*package: '{{hub.*" + enforce},
		"title-line.yaml":                {err: `title-line.yaml:1:`},
		"two-parts-of-one-object.yaml":   {has: "kustomizeBuildOptions: --enable-helm\n        server:\n          replicas: 2\n", lacks: informs},
		"unrelated-patch":                {has: enforce, noNote: "Failed|Not converted"},
	}
	files, err := os.ReadDir("testdata/cases")
	require.NoError(t, err)
	require.Len(t, files, len(cases))
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			result, err := importFrom("testdata/cases/"+name, "")
			if c.err != "" {
				require.Error(t, err)
				assert.Regexp(t, c.err, err.Error())
				return
			}
			require.NoError(t, err)
			for _, check := range []struct{ text, has, lacks string }{{printed(t, result), c.has, c.lacks}, {notes(result), c.note, c.noNote}} {
				assert.Regexp(t, check.has, check.text)
				if check.lacks != "" {
					assert.NotRegexp(t, check.lacks, check.text)
				}
			}
		})
	}
}
