package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TargetName is the name of the GitOpsTarget in each cluster's namespace.
const TargetName = AddOnName

// GitOpsTarget records what one cluster was given and what it answered. It lives in the
// cluster's namespace on the hub, and only the manager writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy.name`
// +kubebuilder:printcolumn:name="Remediation",type=string,JSONPath=`.spec.install.remediationAction`
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name="Installed",type=string,JSONPath=`.status.installedVersion`
// +kubebuilder:printcolumn:name="Destination",type=string,JSONPath=`.status.destinationVersion`
// +kubebuilder:printcolumn:name="Offered",type=string,JSONPath=`.status.offeredVersion`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Channel",type=string,JSONPath=`.status.channel`,priority=1
// +kubebuilder:printcolumn:name="Head",type=string,JSONPath=`.status.channelHead`,priority=1
// +kubebuilder:printcolumn:name="Newest Channel",type=string,JSONPath=`.status.newestChannel`,priority=1
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.status.agent.version`,priority=1
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.install.revision`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GitOpsTarget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the cluster was given.
	// +optional
	Spec GitOpsTargetSpec `json:"spec"`

	// Status is what the cluster answered.
	// +optional
	Status GitOpsTargetStatus `json:"status,omitzero"`
}

// GitOpsTargetSpec is what a cluster was given.
type GitOpsTargetSpec struct {
	// Policy is the policy that the cluster follows.
	// +optional
	Policy PolicyReference `json:"policy,omitzero"`

	// Install is the spec of the cluster's GitOpsInstall. It is absent until the cluster is given one.
	// +optional
	Install *GitOpsInstallSpec `json:"install,omitempty"`

	// AgentImage is the image that the cluster's agent is to run. A rollout stages a new one like any other change.
	// +optional
	AgentImage string `json:"agentImage,omitempty"`

	// Hold says why the cluster has not been given the policy's present spec. While it is set,
	// install stays as it was.
	// +optional
	Hold *Hold `json:"hold,omitempty"`

	// MinVersion is the policy's operator.minVersion for this cluster.
	// +optional
	MinVersion string `json:"minVersion,omitempty"`

	// WantedRevision is the revision that a policy with a rollout last resolved to for the cluster, before any ceiling. A
	// change of it ends the sign-offs of the present run, even if only a template's input has changed.
	// +optional
	WantedRevision string `json:"wantedRevision,omitempty"`

	// Ceiling is the highest version that the policy's rollout has let the cluster take.
	// +optional
	Ceiling *Ceiling `json:"ceiling,omitempty"`

	// Promoted is a promoted version that the ceiling has not reached. It is recorded here so that the
	// promotion outlasts the policy.
	// +optional
	Promoted *TrackVersion `json:"promoted,omitempty"`

	// Admission is the cluster's progress in the last rollout that admitted it.
	// +optional
	Admission *Admission `json:"admission,omitempty"`

	// AddOnUID identifies the ManagedClusterAddOn that install may be delivered through. An add-on
	// that is created again gets nothing until the manager has checked which policy it follows.
	// +optional
	AddOnUID types.UID `json:"addOnUID,omitempty"`
}

// Hold is what keeps a policy from a cluster.
type Hold struct {
	// Reason is the cause, in one word.
	Reason string `json:"reason"`
	// Message is the cause, and the fix.
	Message string `json:"message"`
}

// NeedsPerson reports whether the hold lasts until someone changes something.
func (h *Hold) NeedsPerson() bool {
	return !WaitsForTurn(h.Reason) &&
		!slices.Contains([]string{ReasonHeldByOCM, ReasonWaitingForOCM, ReasonWaitingToResolve, ReasonWaitingForConfigMaps}, h.Reason)
}

// WaitsForTurn reports whether the reason of a hold is only that the cluster waits for a rollout or for the end of a freeze.
func WaitsForTurn(reason string) bool {
	return reason == ReasonWaitingForRollout || reason == ReasonHeldByFreeze
}

// PolicyReference names a GitOpsPolicy.
type PolicyReference struct {
	// Namespace of the policy.
	Namespace string `json:"namespace"`
	// Name of the policy.
	Name string `json:"name"`
}

// String returns namespace/name.
func (r PolicyReference) String() string { return r.Namespace + "/" + r.Name }

// GitOpsTargetStatus is what a cluster answered, as far as the hub can trust it.
type GitOpsTargetStatus struct {
	// Compliant is Unknown while the cluster is offline, its agent is down or its report is stale.
	// +optional
	Compliant Compliance `json:"compliant,omitempty"`

	// InstalledVersion is the version of the operator that the cluster last reported.
	// +optional
	InstalledVersion string `json:"installedVersion,omitempty"`

	// OfferedVersion is the version that OLM would install next.
	// +optional
	OfferedVersion string `json:"offeredVersion,omitempty"`

	UpgradeStatus `json:",inline"`

	// Agent is the agent that last reported.
	// +optional
	Agent AgentInfo `json:"agent,omitzero"`

	// Applications is what the cluster last reported on the Applications that a change has broken.
	// +optional
	Applications *ApplicationReport `json:"applications,omitempty"`

	// FeedbackPolled means that the cluster's klusterlet is from before ACM 2.16, so its reports may be two minutes old.
	// +optional
	FeedbackPolled bool `json:"feedbackPolled,omitempty"`

	// Revision is the revision that the cluster last reported on.
	// +optional
	Revision string `json:"revision,omitempty"`

	// HealthySince is set while the cluster reports Ready on the spec that it was given, whether or
	// not a newer one is held back. A new revision or version starts it again. It is not set while
	// the cluster is on its way through a hop.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`

	// LastHealthySince keeps the value of healthySince during a gap in the cluster's reports.
	// +optional
	LastHealthySince *metav1.Time `json:"lastHealthySince,omitempty"`

	// AgentHealthySince is the agent's own status.healthySince, by the cluster's clock. If it is the
	// same after a gap, the cluster stayed healthy, and healthySince goes on.
	// +optional
	AgentHealthySince *metav1.Time `json:"agentHealthySince,omitempty"`

	// Converging is set from when the cluster is given a revision until it is first Ready on it.
	// +optional
	Converging *Convergence `json:"converging,omitempty"`

	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds the hub's conditions and the agent's.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Convergence is a cluster's way to a revision.
type Convergence struct {
	// Revision is the revision that the cluster was given.
	Revision string `json:"revision"`
	// Since is when it was given.
	Since metav1.Time `json:"since"`
}

// GitOpsTargetList is a list of GitOpsTargets.
// +kubebuilder:object:root=true
type GitOpsTargetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsTarget `json:"items"`
}
