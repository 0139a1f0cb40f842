package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestPlacementAndArgoCD(t *testing.T) {
	for document, field := range map[string]string{
		`nodePlacement: {runOnInfra: true, tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 5}]}`: "",
		`argoCD: {applicationSet: {policy: sync, enablePolicyOverride: true}}`:                                                              "",

		`nodePlacement: {nodeSelector: {zone: "a,b=c"}}`:                                      "nodePlacement.nodeSelector",
		`nodePlacement: {runOnInfra: true, nodeSelector: {node-role.kubernetes.io/infra: x}}`: "contradicts runOnInfra",
		`nodePlacement: {tolerations: [{}]}`:                                                  "tolerations[0].key",
		`nodePlacement: {tolerations: [{key: "a b"}]}`:                                        "tolerations[0].key",
		`nodePlacement: {tolerations: [{key: a, operator: Exists, value: b}]}`:                "tolerations[0].value",
		`nodePlacement: {tolerations: [{key: a, operator: exists}]}`:                          "tolerations[0].operator",
		`nodePlacement: {tolerations: [{key: a, effect: Never}]}`:                             "tolerations[0].effect",
		`nodePlacement: {tolerations: [{key: a, tolerationSeconds: 5}]}`:                      "tolerations[0].tolerationSeconds",
		`argoCD: {namespace: A}`:                                                              "argoCD.namespace",
		`argoCD: {applicationSet: {enablePolicyOverride: true}}`:                              "applicationSet.policy",
	} {
		var spec v1alpha1.GitOpsInstallSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &spec))
		if err := Spec(&spec); field == "" {
			assert.NoError(t, err, document)
		} else {
			assert.ErrorContains(t, err, field, document)
		}
	}
}
