package validation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

func TestSpecNamesTheField(t *testing.T) {
	for document, want := range map[string]string{
		"{}": "",
		"operator: {versions: [1.14.0 - 1.14.9, '1.13.0 || 1.15.0']}":                                    "",
		"operator: {namespace: Not_A_Label}":                                                             "spec.operator.namespace",
		"operator: {channel: '{{ .Channel }}'}":                                                          "spec.operator.channel",
		"operator: {versions: [1.14.0, ' ']}":                                                            "spec.operator.versions[1]",
		"operator: {maxVersion: '1.14'}":                                                                 "spec.operator.maxVersion",
		"operator: {startingCSV: latest}":                                                                "spec.operator.startingCSV",
		"operator: {installPlanApproval: Manual}":                                                        "use upgradeApproval",
		"operator: {config: {env: [{name: A}, {name: A}]}}":                                              "spec.operator.config.env[1].name: Duplicate",
		"operator: {managementState: Unmanaged}":                                                         "",
		"operator: {managementState: Unmanaged, complianceType: mustnothave}":                            "spec.operator.managementState",
		"clusterInfo: {environment: two words}":                                                          "spec.clusterInfo.environment",
		"clusterInfo: {data: {a/b: c}}":                                                                  "spec.clusterInfo.data",
		"nodePlacement: {nodeSelector: {zone: 'a,b=c'}}":                                                 "spec.nodePlacement.nodeSelector",
		"maintenanceWindows: [{schedule: saturday, duration: 1h}]":                                       "spec.maintenanceWindows[0]",
		"operator: {removalBehavior: {customResourceDefinitions: Delete, clusterServiceVersions: Keep}}": "the operator needs them",
	} {
		var spec v1alpha1.GitOpsInstallSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &spec))
		if err := validation.Spec(&spec); want == "" {
			assert.NoError(t, err, document)
		} else {
			assert.ErrorContains(t, err, want, document)
		}
	}
}

func TestErrorListsOnlyTheFirstProblems(t *testing.T) {
	var spec v1alpha1.GitOpsInstallSpec
	spec.Operator.Versions = make([]string, 100)
	err := validation.Spec(&spec)
	assert.ErrorContains(t, err, "[spec.operator.versions[0]: ")
	assert.ErrorContains(t, err, ", and 68 more]")
}
