// Package clitest has the objects that the tests of several commands start from.
package clitest

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// ReadyPolicy enforces, and has one Compliant cluster.
func ReadyPolicy() *v1alpha1.GitOpsPolicy {
	p := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "prod"}}
	p.Spec.RemediationAction = v1alpha1.Enforce
	p.Status.Compliant, p.Status.Clusters = v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}
	p.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonCompliant}}
	return p
}

// WithRolloutIn gives a policy a rollout that is in a state.
func WithRolloutIn(p *v1alpha1.GitOpsPolicy, state v1alpha1.RolloutState) {
	p.Spec.Rollout = &v1alpha1.Rollout{Paused: state == v1alpha1.RolloutPaused}
	p.Status.Rollout = &v1alpha1.RolloutStatus{State: state, Message: "about the rollout"}
}

// ReportingTarget follows the ReadyPolicy.
func ReportingTarget(name string, state v1alpha1.Compliance, reason string) v1alpha1.GitOpsTarget {
	return v1alpha1.GitOpsTarget{
		ObjectMeta: metav1.ObjectMeta{Namespace: name},
		Spec:       v1alpha1.GitOpsTargetSpec{Policy: attachment.Ref(ReadyPolicy()), Install: &v1alpha1.GitOpsInstallSpec{}},
		Status: v1alpha1.GitOpsTargetStatus{Compliant: state, Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Reason: reason, Message: "from the \x1b[2Jcluster"},
		}},
	}
}

// OfferedTarget is Compliant, runs one version and is offered another.
func OfferedTarget(name, installed, offered string) v1alpha1.GitOpsTarget {
	target := ReportingTarget(name, v1alpha1.Compliant, v1alpha1.ReasonCompliant)
	target.Status.InstalledVersion, target.Status.OfferedVersion = installed, offered
	return target
}

// LiveLease is the Lease of a manager that runs in the default namespace.
func LiveLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "gitops-policy-addon", Name: "gitops-policy-manager"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("pod"), LeaseDurationSeconds: new(int32(137)), RenewTime: new(metav1.NowMicro())},
	}
}

// FollowingAddOn is a cluster's add-on, to which OCM has attached the ReadyPolicy.
func FollowingAddOn(cluster string) *addonv1beta1.ManagedClusterAddOn {
	addOn := &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.AddOnName}}
	addOn.Status.ConfigReferences = []addonv1beta1.ConfigReference{{
		ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: resolve.Policies.Group, Resource: resolve.Policies.Resource},
		DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent(attachment.Ref(ReadyPolicy()))},
	}}
	return addOn
}
