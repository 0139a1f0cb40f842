package validation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

func TestObjectsNameTheItem(t *testing.T) {
	const (
		first     = "{apiVersion: a.io/v1, kind: A, metadata: {name: a}}"
		configMap = "apiVersion: v1, kind: ConfigMap, "
	)
	for _, test := range [][2]string{
		{configMap + "metadata: {name: a, creationTimestamp: null}, status: {}", ""},
		{configMap + "metadata: {name: cluster-gitops-info, namespace: apps}", ""},
		{configMap + "metadata: {name: cluster-gitops-info, namespace: openshift-gitops-operator}", "items[1]: Forbidden"},
		{"kind: A, metadata: {name: b}", "items[1].apiVersion: Required"},
		{"apiVersion: a.io, kind: A, metadata: {name: b}", "items[1].apiVersion: Invalid"},
		{"apiVersion: v1, metadata: {name: b}", "items[1].kind: Required"},
		{"apiVersion: v1, kind: List, items: []", "items[1].kind: Invalid"},
		{"apiVersion: a.io/v2, kind: A, metadata: {name: a}", "items[1]: Duplicate"},
		{configMap + "metadata: {generateName: a}", "items[1].metadata.name: Required"},
		{configMap + "metadata: {name: a/b}", "items[1].metadata.name: Invalid"},
		{configMap + "metadata: {name: a, uid: b}", "items[1].metadata.uid: Forbidden"},
		{configMap + "metadata: {name: a}, status: {phase: Up}", "items[1].status: Forbidden"},
		{configMap + "metadata: {name: a, labels: {a: 1}}", "items[1]: Invalid"},
		{configMap + "metadata: {name: a, labels: {gitops.open-cluster-management.io/created: 'true'}}", "items[1].metadata.labels"},
		{configMap + "metadata: {name: a, annotations: {gitops.open-cluster-management.io/prune-cascade: 'true'}}", ""},
		{configMap + "metadata: {name: a, annotations: {gitops.open-cluster-management.io/prune-cascade: 'yes'}}", "items[1].metadata.annotations"},
		{configMap + "metadata: {name: a, labels: {gitops.open-cluster-management.io/prune-cascade: 'true'}}", "items[1].metadata.labels"},
		{configMap + "metadata: {name: a, annotations: {gitops.open-cluster-management.io/prune-permission: '{}'}}", "items[1].metadata.annotations"},
	} {
		var spec v1alpha1.GitOpsInstallSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte("objects: {items: ["+first+", {"+test[0]+"}]}"), &spec))
		if err := validation.Spec(&spec); test[1] == "" {
			assert.NoError(t, err, test[0])
		} else {
			assert.ErrorContains(t, err, "spec.objects."+test[1], test[0])
		}
	}
}
