package resolve_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// A policy's status stores a spec too: the one that clusters get while a newer one is paused.
func TestTheRolloutThatAReleaseStoredKeepsItsRevision(t *testing.T) {
	policy := readReleased[v1alpha1.GitOpsPolicy](t, "rolled-out-policy.yaml")
	resolveSpec := func(spec *v1alpha1.GitOpsPolicySpec, name string) *v1alpha1.GitOpsInstallSpec {
		cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
		install, err := resolve.NewResolver(&policy.ObjectMeta, spec, resolve.DefaultObjectRules()).Resolve(cluster, nil)
		require.NoError(t, err)
		return install
	}
	outcome := rollout.Decide(&rollout.Input{
		Ref:     v1alpha1.PolicyReference{Namespace: policy.Namespace, Name: policy.Name},
		Policy:  policy,
		Members: []rollout.Member{{Cluster: "c2", Online: true, Wanted: resolve.Result{Install: resolveSpec(&policy.Spec, "c2")}}},
		Resolve: resolveSpec,
		Now:     time.Now(),
	})
	require.Len(t, outcome.Decisions, 1)
	install := outcome.Decisions[0].Spec.Install
	require.NotNil(t, install)
	assert.Equal(t, "dev", install.ClusterInfo.Environment)
	assert.Equal(t, "1.15.1", install.Operator.MaxVersion)
	assert.Equal(t, "5729c0bf220c7c7a", install.Revision)
}
