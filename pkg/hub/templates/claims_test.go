package templates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

func TestClaims(t *testing.T) {
	with := func(claims ...clusterv1.ManagedClusterClaim) templates.Inputs {
		return templates.Inputs{Policy: &metav1.ObjectMeta{}, Cluster: &clusterv1.ManagedCluster{Status: clusterv1.ManagedClusterStatus{ClusterClaims: claims}}}
	}
	run := func(action string, in templates.Inputs) (any, templates.Reads, error) {
		document, err := templates.Parse(map[string]any{"value": "{{hub " + action + " hub}}"}, field.NewPath("spec"), func(string) templates.Rule { return templates.Rule{} })
		require.NoError(t, err)
		assert.False(t, document.ReadsHub(), "a claim is part of the cluster, as a label is")
		content, reads, err := document.Resolve(in)
		return content["value"], reads, err
	}
	version := clusterv1.ManagedClusterClaim{Name: "version.openshift.io", Value: "4.19.3"}
	console := clusterv1.ManagedClusterClaim{Name: "consoleurl.cluster.open-cluster-management.io", Value: "https://console-openshift-console.apps.east.example.com"}
	for action, want := range map[string]string{
		`fromClusterClaim "version.openshift.io"`:                                                   "4.19.3",
		`fromClusterClaim "version.openshift.io" | splitList "." | initial | join "."`:              "4.19",
		`fromClusterClaim "` + console.Name + `" | trimPrefix "https://console-openshift-console."`: "apps.east.example.com",
		`fromClusterClaim "absent" | default "a"`:                                                   "a",
		`lookupClusterClaim "absent"`:                                                               "",
	} {
		got, _, err := run(action, with(version, console))
		require.NoError(t, err, action)
		assert.Equal(t, want, got, action)
	}

	_, reads, err := run(`fromClusterClaim "version.openshift.io"`, with(console))
	require.ErrorContains(t, err, `no claim "version.openshift.io"`)
	assert.True(t, reads.Unchanged(with(clusterv1.ManagedClusterClaim{Name: "other"})))
	assert.False(t, reads.Unchanged(with(version)))

	_, reads, err = run(`fromClusterClaim "version.openshift.io" | default "4.14.0"`, with())
	require.ErrorContains(t, err, "has not reported its claims")
	available := with()
	available.Cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}}
	assert.False(t, reads.Unchanged(available))
}
