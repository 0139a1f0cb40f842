package resolve

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// AttachGrace is how long OCM has to attach a policy to a new add-on before the lack is reported.
	AttachGrace = 10 * time.Second
	// backlogGrace takes its place until OCM has looked at the add-on at all, which takes minutes when
	// thousands are created at once.
	backlogGrace = 10 * time.Minute
)

// Policy is a GitOpsPolicy with what is needed to resolve it.
type Policy struct {
	// Object is the policy.
	Object *v1alpha1.GitOpsPolicy
	// Unreadable is set if the spec has fields that this release does not know.
	Unreadable error
	// Scope is the clusters that it may apply to.
	Scope Scope
	// Resolver resolves its spec.
	Resolver *Resolver
	// ConfigMaps are those of its namespace. They may be nil unless the Resolver reads the hub.
	ConfigMaps templates.ConfigMaps
	// Approvals are the policy's, and ApprovedVersions what they amount to. [Policy.Approve] sets both.
	Approvals        approval.Set
	ApprovedVersions []string
	// KnownOnly keeps [Cluster] from running templates. A cluster whose result the Resolver does not
	// know is then held with the reason WaitingToResolve.
	KnownOnly bool
}

// Approve gives the policy its approvals.
func (p *Policy) Approve(approvals approval.Set) {
	p.Approvals, p.ApprovedVersions = approvals, approvals.Versions(&p.Object.Spec.Operator)
}

// Result is what a cluster should be given, and what stands in the way.
type Result struct {
	// Install is the resolved spec, or nil.
	Install *v1alpha1.GitOpsInstallSpec
	// MinVersion is the policy's operator.minVersion, which is not part of Install.
	MinVersion string
	// Hold says why Install is nil.
	Hold *v1alpha1.Hold
}

// Cluster resolves the policy that an add-on follows. The policy and the cluster are nil if they
// do not exist.
func Cluster(policy *Policy, addOn *addonv1beta1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster, now time.Time) Result {
	if h := checkAddOn(addOn, now); h != nil {
		return Result{Hold: h}
	}
	ref := PolicyOf(addOn)
	switch {
	case cluster == nil:
		return Result{Hold: hold(v1alpha1.ReasonClusterNotFound,
			"there is no ManagedCluster %s: create the add-on in the namespace of a managed cluster", addOn.Namespace)}
	case policy == nil:
		return Result{Hold: hold(v1alpha1.ReasonPolicyNotFound,
			"GitOpsPolicy %s was deleted or never existed, so the cluster is frozen as it is: create the policy, or attach another", ref)}
	case !policy.Scope.Has(cluster):
		return Result{Hold: hold(v1alpha1.ReasonClusterSetNotBound,
			"GitOpsPolicy %s may not apply to this cluster: create a ManagedClusterSetBinding in namespace %s for a set that holds it",
			ref, ref.Namespace)}
	case policy.Unreadable != nil:
		return Result{Hold: hold(v1alpha1.ReasonInvalidSpec,
			"this manager cannot read GitOpsPolicy %s; upgrade the manager or correct the policy: %v", ref, policy.Unreadable)}
	case policy.KnownOnly && !policy.Resolver.Knows(cluster, policy.ConfigMaps):
		return Result{Hold: hold(v1alpha1.ReasonWaitingToResolve, "waiting for the manager to resolve GitOpsPolicy %s for this cluster", ref)}
	}
	result, err := policy.Resolver.result(cluster, policy.ConfigMaps, policy.ApprovedVersions)
	if err != nil {
		return Result{Hold: HoldFor(ref, err)}
	}
	return result
}

// HoldFor returns the hold that stands for an error of [Resolver.Resolve].
func HoldFor(policy v1alpha1.PolicyReference, err error) *v1alpha1.Hold {
	var failure *templates.Error
	switch {
	case errors.Is(err, templates.ErrNotSynced):
		return hold(v1alpha1.ReasonWaitingForConfigMaps,
			"waiting to list the ConfigMaps of namespace %s for GitOpsPolicy %s: the manager's log says why that fails", policy.Namespace, policy)
	case errors.As(err, &failure):
		return hold(v1alpha1.ReasonTemplateFailed, "GitOpsPolicy %s cannot be resolved: %v", policy, err)
	case errors.Is(err, ErrKindNotAllowed):
		return hold(v1alpha1.ReasonKindNotAllowed, "correct GitOpsPolicy %s: %v", policy, err)
	default:
		return hold(v1alpha1.ReasonInvalidSpec, "correct GitOpsPolicy %s: %v", policy, err)
	}
}

// checkAddOn returns nil if the add-on follows one policy.
func checkAddOn(addOn *addonv1beta1.ManagedClusterAddOn, now time.Time) *v1alpha1.Hold {
	configs, age := Configs(addOn, Policies), now.Sub(addOn.CreationTimestamp.Time)
	configured := meta.FindStatusCondition(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnConditionConfigured)
	switch {
	case len(configs) > 1:
		names := make([]string, len(configs))
		for i, config := range configs {
			names[i] = config.Namespace + "/" + config.Name
		}
		return hold(v1alpha1.ReasonMultiplePolicies,
			"the add-on has more than one GitOpsPolicy (%s): keep one in the configs of the ManagedClusterAddOn or ClusterManagementAddOn",
			text.List(names))
	case len(configs) == 1:
		return nil
	case age < AttachGrace || configured == nil && age < backlogGrace:
		return hold(v1alpha1.ReasonWaitingForOCM, "waiting for OCM to attach a GitOpsPolicy to the add-on")
	case configured == nil:
		return hold(v1alpha1.ReasonNoPolicy,
			"OCM has not configured the add-on: check that its add-on manager runs, and that every Placement in the ClusterManagementAddOn exists")
	case configured.Status == metav1.ConditionFalse:
		return hold(v1alpha1.ReasonHeldByOCM,
			"OCM is holding the cluster back from its first GitOpsPolicy: see the rolloutStrategy in the ClusterManagementAddOn")
	default:
		return hold(v1alpha1.ReasonNoPolicy,
			"the add-on has no GitOpsPolicy: name one in the configs of the ManagedClusterAddOn or ClusterManagementAddOn")
	}
}

func hold(reason, format string, args ...any) *v1alpha1.Hold {
	return &v1alpha1.Hold{Reason: reason, Message: text.Clean(fmt.Sprintf(format, args...), v1alpha1.MaxMessageLength)}
}
