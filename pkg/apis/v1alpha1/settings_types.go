package v1alpha1

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Settings is what a GitOpsPolicy and a GitOpsInstall have in common.
type Settings struct {
	// RemediationAction is inform (the default) to change nothing and report what enforce would
	// do, or enforce.
	// +optional
	RemediationAction RemediationAction `json:"remediationAction,omitempty"`

	// Severity says how much it matters when a cluster does not comply.
	// +optional
	Severity Severity `json:"severity,omitempty"`

	// Operator describes the OLM install of the GitOps operator.
	// +optional
	Operator OperatorSpec `json:"operator,omitzero"`

	// NodePlacement puts the pods of the Argo CD namespace on certain nodes. When it is removed, the
	// previous placement is restored.
	// +optional
	NodePlacement *NodePlacement `json:"nodePlacement,omitempty"`

	// ArgoCD names the policy's main Argo CD instance.
	// +optional
	ArgoCD ArgoCDSpec `json:"argoCD,omitzero"`

	// AdditionalArgoCDs are more instances that must be healthy. Each may have a node placement and an
	// ApplicationSet policy of its own, and takes neither from the fields above. An ArgoCD among the
	// objects must be healthy too, whether or not it is listed here.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	AdditionalArgoCDs []ArgoCDInstance `json:"additionalArgoCDs,omitempty"`

	// Objects are extra objects for the agent to keep on the cluster.
	// +optional
	Objects Objects `json:"objects,omitzero"`

	// MaintenanceWindows are the times at which upgrades, reinstalls and restarts may begin. When
	// there are none, they may begin at any time. A first install, and restoring something that was
	// deleted, never wait for a window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`
}

// Enforced reports whether the agent may change the cluster.
func (s *Settings) Enforced() bool {
	return strings.EqualFold(string(s.RemediationAction), string(Enforce))
}

// Instances returns the instance that argoCD names, with its defaults and the nodePlacement, and then
// the additional ones.
func (s *Settings) Instances() []ArgoCDInstance {
	return append([]ArgoCDInstance{{
		Name: s.ArgoCD.InstanceName(), Namespace: s.ArgoCD.InstanceNamespace(),
		NodePlacement: s.NodePlacement, ApplicationSet: s.ArgoCD.ApplicationSet,
	}}, s.AdditionalArgoCDs...)
}

// RemediationAction says whether the agent changes the cluster or only reports.
// +kubebuilder:validation:Enum=inform;enforce;Inform;Enforce
type RemediationAction string

// The remediation actions. The API also accepts them capitalised.
const (
	Inform  RemediationAction = "inform"
	Enforce RemediationAction = "enforce"
)

// Severity is the importance of a policy, as in ACM's Governance view.
// +kubebuilder:validation:Enum=low;medium;high;critical;Low;Medium;High;Critical
type Severity string

// MaintenanceWindow is a recurring span of time.
type MaintenanceWindow struct {
	// Schedule is a five-field cron expression for the window's start, such as "0 22 * * 6".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Schedule string `json:"schedule"`

	// Duration is how long the window stays open, such as 4h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m')",message="must be a duration of at least 1m, such as 90m or 4h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is an IANA name such as Europe/Berlin. Defaults to UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	TimeZone string `json:"timeZone,omitempty"`
}

// ClusterInfo is the content of the cluster-gitops-info ConfigMap.
type ClusterInfo struct {
	// Environment defaults to the name of the cluster's ManagedClusterSet.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Environment string `json:"environment,omitempty"`

	// Data adds keys to the ConfigMap.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:validation:XValidation:rule="!('clusterName' in self) && !('apiServerURL' in self) && !('environment' in self)",message="the keys clusterName, apiServerURL and environment are reserved"
	Data map[string]string `json:"data,omitempty"`
}

// InfraNodeLabel is the label, with an empty value, that runOnInfra selects.
const InfraNodeLabel = "node-role.kubernetes.io/infra"

// NodePlacement selects the nodes for the pods of the Argo CD namespace.
type NodePlacement struct {
	// RunOnInfra selects the nodes labelled node-role.kubernetes.io/infra.
	// +optional
	RunOnInfra bool `json:"runOnInfra,omitempty"`

	// NodeSelector lists the labels that a node must have, in addition to that of runOnInfra.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations are added to those that the Argo CD pods already have.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Mode sets the cluster's state when too few nodes fit: NonCompliant with Required (the default),
	// and Compliant with Preferred. In both cases Argo CD is not moved. Preferred also moves Argo CD
	// back if it goes down because the selected nodes no longer exist.
	// +optional
	Mode PlacementMode `json:"mode,omitempty"`
}

// PlacementMode says whether a cluster complies when too few of its nodes fit a placement.
// +kubebuilder:validation:Enum=Required;Preferred
type PlacementMode string

// The placement modes.
const (
	PlacementRequired  PlacementMode = "Required"
	PlacementPreferred PlacementMode = "Preferred"
)

// DefaultArgoCD is both the name and the namespace of the instance that OpenShift GitOps creates.
const DefaultArgoCD = "openshift-gitops"

// ArgoCDSpec identifies and configures an Argo CD instance.
type ArgoCDSpec struct {
	// Name of the ArgoCD object. Defaults to openshift-gitops.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name,omitempty"`

	// Namespace of the ArgoCD object. Defaults to openshift-gitops.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Namespace string `json:"namespace,omitempty"`

	// ApplicationSet limits what the instance's ApplicationSet controller does to Applications. When
	// it is removed, the controller's previous settings are restored.
	// +optional
	ApplicationSet ApplicationSetSpec `json:"applicationSet,omitzero"`
}

// ArgoCDInstance is an Argo CD instance and its settings.
type ArgoCDInstance struct {
	// Name of the ArgoCD object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`

	// Namespace of the ArgoCD object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Namespace string `json:"namespace"`

	// NodePlacement puts the pods of the instance's namespace on certain nodes, so instances that share
	// a namespace need the same one. When it is removed, the previous placement is restored.
	// +optional
	NodePlacement *NodePlacement `json:"nodePlacement,omitempty"`

	// ApplicationSet limits what the instance's ApplicationSet controller does to Applications. When
	// it is removed, the controller's previous settings are restored.
	// +optional
	ApplicationSet ApplicationSetSpec `json:"applicationSet,omitzero"`
}

// Key returns the namespace and the name of the ArgoCD object.
func (a *ArgoCDInstance) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: a.Namespace, Name: a.Name}
}

// ApplicationSetSpec configures the ApplicationSet controller.
type ApplicationSetSpec struct {
	// Policy is sync, create-only, create-update or create-delete. When it is unset, the controller
	// is left as it is.
	// +optional
	Policy SyncPolicy `json:"policy,omitempty"`

	// EnablePolicyOverride lets each ApplicationSet choose its own policy, even a wider one. It needs
	// policy, and is off by default.
	// +optional
	EnablePolicyOverride bool `json:"enablePolicyOverride,omitempty"`
}

// SyncPolicy says whether updates and deletions are allowed. Creation is always allowed.
// +kubebuilder:validation:Enum=sync;create-only;create-update;create-delete
type SyncPolicy string

// The sync policies.
const (
	SyncPolicySync         SyncPolicy = "sync"
	SyncPolicyCreateOnly   SyncPolicy = "create-only"
	SyncPolicyCreateUpdate SyncPolicy = "create-update"
	SyncPolicyCreateDelete SyncPolicy = "create-delete"
)

// InstanceName returns the name of the ArgoCD object, or its default.
func (a *ArgoCDSpec) InstanceName() string { return cmp.Or(a.Name, DefaultArgoCD) }

// InstanceNamespace returns the namespace of the ArgoCD object, or its default.
func (a *ArgoCDSpec) InstanceNamespace() string { return cmp.Or(a.Namespace, DefaultArgoCD) }

// IsDefault reports whether the instance is the one that OpenShift GitOps creates.
func (a *ArgoCDSpec) IsDefault() bool {
	return a.InstanceName() == DefaultArgoCD && a.InstanceNamespace() == DefaultArgoCD
}
