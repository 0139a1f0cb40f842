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

		`nodePlacement: {runOnInfra: true}
additionalArgoCDs: [{name: a, namespace: a}, {name: b, namespace: openshift-gitops, nodePlacement: {runOnInfra: true, mode: Required}}]`: "",

		`additionalArgoCDs: [{namespace: a}]`:                                                            "additionalArgoCDs[0].name",
		`additionalArgoCDs: [{name: a}]`:                                                                 "additionalArgoCDs[0].namespace",
		`additionalArgoCDs: [{name: a, namespace: a, nodePlacement: {tolerations: [{}]}}]`:               "additionalArgoCDs[0].nodePlacement.tolerations",
		`additionalArgoCDs: [{name: a, namespace: a, applicationSet: {enablePolicyOverride: true}}]`:     "additionalArgoCDs[0].applicationSet.policy",
		`additionalArgoCDs: [{name: a, namespace: a}, {name: a, namespace: a}]`:                          "same instance as spec.additionalArgoCDs[0]",
		`additionalArgoCDs: [{name: openshift-gitops, namespace: openshift-gitops}]`:                     "same instance as spec.argoCD",
		`additionalArgoCDs: [{name: a, namespace: openshift-gitops, nodePlacement: {runOnInfra: true}}]`: "spec.argoCD is in namespace openshift-gitops too",

		`additionalArgoCDs: [{name: a, namespace: a, nodePlacement: {runOnInfra: true}}, {name: b, namespace: a, nodePlacement: {}}]`: "the same nodePlacement",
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
