package faults_test

import (
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

const minSuccessTime = 2 * time.Second

// phase is a change that the fleet is asked to make.
type phase struct {
	name  string
	start func(*scene)
	// managerWrites and agentWrites are fewer than the manager and one agent make, with no fault, before the fleet converges.
	managerWrites, agentWrites int
	// verify, if set, checks more once the fleet has settled.
	verify func(*scene)
}

var install = phase{name: "an install", managerWrites: 15, agentWrites: 10, start: func(s *scene) {
	s.installed = true
	s.allow(s.clusters...)
	policy := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: policyKey.Namespace, Name: policyKey.Name}}
	policy.Spec.RemediationAction = v1alpha1.Enforce
	policy.Spec.Operator = v1alpha1.OperatorSpec{Channel: fleet.LatestChannel, UpgradeApproval: v1alpha1.UpgradeAutomatic, MaxVersion: version(s.release)}
	require.NoError(s, s.hub.Create(s.Context(), policy))
	for _, c := range s.clusters {
		require.NoError(s, s.hub.Create(s.Context(), newAddOn(c)))
	}
}}

var upgrade = phase{name: "an upgrade", managerWrites: 8, agentWrites: 7, start: func(s *scene) { s.raise(nil, s.clusters...) }}

var stagedRollout = phase{
	name: "a staged rollout", managerWrites: 14, agentWrites: 7,
	start: func(s *scene) { s.raise(canaryFirst(), s.clusters...) },
	verify: func(s *scene) {
		canary, err := read[operatorsv1alpha1.ClusterServiceVersion](s.Context(), s.canary.Client, csvKey(s.release))
		require.NoError(s, err)
		follower, err := read[operatorsv1alpha1.ClusterServiceVersion](s.Context(), s.follower.Client, csvKey(s.release))
		require.NoError(s, err)
		require.GreaterOrEqual(s, follower.CreationTimestamp.Sub(canary.CreationTimestamp.Time), minSuccessTime,
			"the follower took the release before the canary had succeeded on it")
	},
}

var nodeMove = phase{name: "a node move", managerWrites: 6, agentWrites: 5, start: func(s *scene) {
	placement, label := &v1alpha1.NodePlacement{RunOnInfra: true}, kubelet.InfraLabel
	if s.nodeLabel == label {
		label = kubelet.WorkerLabel
		placement = &v1alpha1.NodePlacement{NodeSelector: map[string]string{label: ""}}
	}
	s.nodeLabel = label
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) { spec.NodePlacement, spec.Rollout = placement, nil })
}}

func canaryFirst() *v1alpha1.Rollout {
	return &v1alpha1.Rollout{Canaries: &metav1.LabelSelector{MatchLabels: canaryLabel}, MinSuccessTime: &metav1.Duration{Duration: minSuccessTime}}
}

// raise moves the policy's maxVersion to the next release, which only these clusters may then take.
func (s *scene) raise(rollout *v1alpha1.Rollout, takers ...*cluster) {
	s.release++
	s.allow(takers...)
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) {
		spec.Operator.MaxVersion, spec.Rollout = version(s.release), rollout
	})
}

func (s *scene) allow(takers ...*cluster) {
	for _, c := range takers {
		c.guard.allow(s.release)
	}
}

func newAddOn(c *cluster) *addonv1beta1.ManagedClusterAddOn {
	return &addonv1beta1.ManagedClusterAddOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: v1alpha1.AddOnName},
		Spec: addonv1beta1.ManagedClusterAddOnSpec{Configs: []addonv1beta1.AddOnConfig{{
			ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: v1alpha1.Group, Resource: "gitopspolicies"},
			ConfigReferent:      addonv1beta1.ConfigReferent{Namespace: policyKey.Namespace, Name: policyKey.Name},
		}}},
	}
}
