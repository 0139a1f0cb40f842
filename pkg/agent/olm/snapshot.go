// Package olm manages the operator's OLM install: subscribing, approving, recovering and removing. [Concern] reads the
// cluster, and [Decide] is the pure function that decides. Start reading at installRules in decide.go.
//
// Terms used here: the offer is the pending InstallPlan for the CSV that the Subscription is waiting for. The
// destination is the highest release that the policy allows, and a hop is one upgrade on the way to it. A request is a
// temporary second Subscription that makes OLM plan one exact CSV. A neighbour is another package's Subscription in
// the operator's namespace. The index is the catalogs' content, from the PackageManifest API.
package olm

import (
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// Snapshot is what was read from the cluster.
type Snapshot struct {
	Now    time.Time
	Window window.State
	// Patience is how long an install may take before it counts as stuck.
	Patience time.Duration

	// Subscriptions and CSVs are those of every namespace. Copied CSVs are left out.
	Subscriptions []*operatorsv1alpha1.Subscription
	CSVs          []*operatorsv1alpha1.ClusterServiceVersion
	Catalogs      []*operatorsv1alpha1.CatalogSource

	// OperatorNamespace is the result of [Locate]. Namespace is that object, or nil if it does not exist.
	OperatorNamespace string
	Namespace         *corev1.Namespace
	Groups            []*operatorsv1.OperatorGroup
	Plans             []*operatorsv1alpha1.InstallPlan
	// Recorded are the namespaces that may have an install record.
	Recorded []*corev1.Namespace
	// Other is the namespace that [OtherNamespace] names, if any. CopiedCSV is read only during a move: it is OLM's
	// copy of the old CSV in the new namespace, or nil.
	Other     OtherSnapshot
	CopiedCSV *operatorsv1alpha1.ClusterServiceVersion

	Index Index
	// ArgoCDCRD is read only after [Decision.NeedsCRD], and is nil if it does not exist.
	ArgoCDCRD *foreign.CustomResourceDefinition

	// Health has an entry for each instance that was in [Decision.NeedsHealth].
	Health map[types.NamespacedName]Health
	// Nodes, and the Pods of the operator's namespace, are read only after [Decision.NeedsNodes].
	Nodes *fit.Cluster
	Pods  []*corev1.Pod

	// Owner refers to the GitOpsInstall, and Reported is from its status.
	Owner    metav1.OwnerReference
	Reported v1alpha1.UpgradeStatus

	OperatorPolicies      []*foreign.OperatorPolicy
	ConfigurationPolicies []*foreign.ConfigurationPolicy
	// Applications are only those that may manage the Subscription.
	Applications []*foreign.Application
	// AddonDeployments have the label of ACM's gitops-addon. They are read only if one of the ArgoCDs has it too.
	AddonDeployments []*metav1.PartialObjectMetadata

	Extensions []*foreign.ClusterExtension
	// Deployments may run the operator without OLM. They are read only if [NeedsDeployments] says so.
	Deployments []*metav1.PartialObjectMetadata
	// ArgoCDs are those of every namespace, and ArgoCDsErr is why they could not be listed. That error must not stop a
	// repair, since the operator itself serves their conversion webhook.
	ArgoCDs    []*foreign.ArgoCD
	ArgoCDsErr error

	// Removal is read only for mustnothave.
	Removal RemovalSnapshot
}

// OtherSnapshot is the namespace that the operator is moving from or to. An object that does not exist is nil.
type OtherSnapshot struct {
	Name        string
	Namespace   *corev1.Namespace
	Groups      []*operatorsv1.OperatorGroup
	Plans       []*operatorsv1alpha1.InstallPlan
	ClusterInfo *corev1.ConfigMap
}

// RemovalSnapshot is what a removal has to check besides OLM's objects.
type RemovalSnapshot struct {
	GitopsService *foreign.GitopsService
	// CRDs are those of [Operands] that exist.
	CRDs []*metav1.PartialObjectMetadata
	// Objects are the objects of those CRDs, by CRD name.
	Objects map[string][]*metav1.PartialObjectMetadata
	// Workloads are the Deployments and StatefulSets of the operator's namespace.
	Workloads []*metav1.PartialObjectMetadata
}

// Decision is the output of [Decide].
type Decision struct {
	action.Result
	Summary pass.Operator
	// BegunRevision is the revision under whose permit an unfinished move began, or "".
	BegunRevision string
	// NeedsCRD means that the decision depends on the snapshot's ArgoCDCRD: fill that in and decide again.
	NeedsCRD bool
	// NeedsNodes means the same for the snapshot's Nodes and Pods, and NeedsHealth for these entries of its Health.
	NeedsNodes  bool
	NeedsHealth []types.NamespacedName
}
