package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultHistoryLimit is the default of a policy's historyLimit.
const DefaultHistoryLimit = 20

// History returns historyLimit, or its default.
func (s *GitOpsPolicySpec) History() int {
	if s.HistoryLimit == nil {
		return DefaultHistoryLimit
	}
	return int(*s.HistoryLimit)
}

// GitOpsRollout is the record of one run of a policy's rollout. Only the manager writes it, in the policy's
// namespace. It has no status, so that any backup has all of it, and it outlasts its policy.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.run.versions[0].version`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.spec.outcome`
// +kubebuilder:printcolumn:name="Started",type=date,JSONPath=`.spec.started`
// +kubebuilder:printcolumn:name="Ended",type=date,JSONPath=`.spec.ended`
type GitOpsRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the record.
	Spec GitOpsRolloutSpec `json:"spec"`
}

// The caps on the lists of a [GitOpsRolloutSpec].
const (
	MaxRecordedChanges   = 32
	MaxRecordedApprovals = 64
	MaxRecordedEvents    = 64
)

// GitOpsRolloutSpec is the record of a run. Its size does not grow with the fleet.
type GitOpsRolloutSpec struct {
	// Policy is the name of the GitOpsPolicy.
	Policy string `json:"policy"`

	// Run identifies the run, and has the versions that it upgrades to.
	Run Run `json:"run"`

	// Outcome is Progressing, Paused, Halted, Complete, Superseded by a later run, or Abandoned when the policy
	// lost its rollout.
	Outcome RolloutState `json:"outcome"`

	// Started is when the run began.
	Started metav1.Time `json:"started"`

	// Ended is when it completed, or was superseded or abandoned.
	// +optional
	Ended *metav1.Time `json:"ended,omitempty"`

	// Changes lists up to 32 of the fields in which the policy, or the agent image, differed from the last rollout
	// that completed.
	// +optional
	// +listType=atomic
	Changes []FieldChange `json:"changes,omitempty"`

	// MoreChanges is the number of changes that are not listed.
	// +optional
	MoreChanges int32 `json:"moreChanges,omitempty"`

	// Clusters counts the policy's clusters at the last event.
	Clusters Progress `json:"clusters"`

	// Stages are the policy's stages at the last event.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Approvals are the run's sign-offs and the approvals of its versions, including any that were deleted later.
	// +optional
	// +listType=atomic
	Approvals []RunApproval `json:"approvals,omitempty"`

	// Events is what happened, oldest first: the first 16 events and the last 48.
	// +optional
	// +listType=atomic
	Events []RolloutEvent `json:"events,omitempty"`

	// MoreEvents is the number of events that were left out between those.
	// +optional
	MoreEvents int32 `json:"moreEvents,omitempty"`
}

// RunApproval is an approval in the record of a run.
type RunApproval struct {
	ApprovalRecord `json:",inline"`

	// Deleted means that it was deleted before the run had ended.
	// +optional
	Deleted bool `json:"deleted,omitempty"`
}

// The outcomes that only a record has.
const (
	RolloutSuperseded RolloutState = "Superseded"
	RolloutAbandoned  RolloutState = "Abandoned"
)

// FieldChange is a field with its values before and after a change, as JSON that is cut at 128 bytes.
type FieldChange struct {
	// Path of the field.
	Path string `json:"path"`
	// From is absent if the field was added.
	// +optional
	From string `json:"from,omitempty"`
	// To is absent if the field was removed.
	// +optional
	To string `json:"to,omitempty"`
}

// RolloutEvent is one thing that happened in a run.
type RolloutEvent struct {
	// Time is when the manager saw it.
	Time metav1.Time `json:"time"`
	// Reason says what happened, in one word.
	Reason string `json:"reason"`
	// Message has the details.
	// +optional
	Message string `json:"message,omitempty"`
}

// The reasons of a [RolloutEvent], and of the Event that repeats it on the policy. ReasonRolloutHalted is one too.
const (
	ReasonRolloutStarted    = "RolloutStarted"
	ReasonRolloutPaused     = "RolloutPaused"
	ReasonRolloutResumed    = "RolloutResumed"
	ReasonRolloutCompleted  = "RolloutCompleted"
	ReasonRolloutSuperseded = "RolloutSuperseded"
	ReasonRolloutAbandoned  = "RolloutAbandoned"
	ReasonWaitingForSignOff = "WaitingForSignOff"
	ReasonStagePassed       = "StagePassed"
	ReasonApproved          = "Approved"
	ReasonApprovalDeleted   = "ApprovalDeleted"
)

// GitOpsRolloutList is a list of GitOpsRollouts.
// +kubebuilder:object:root=true
type GitOpsRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsRollout `json:"items"`
}

// HistoryAnnotation is where the manager keeps a [ClusterHistory], as JSON, on each GitOpsTarget. Unlike a status
// it survives any restore, and unlike the spec it can change without making the status stale.
const HistoryAnnotation = Group + "/history"

// ClusterHistory has a cluster's last changes, oldest first.
type ClusterHistory struct {
	// Versions are the changes of the operator's version, as the cluster reported them.
	Versions []ClusterChange `json:"versions,omitempty"`
	// Revisions are the changes of the spec that the cluster was given.
	Revisions []ClusterChange `json:"revisions,omitempty"`
}

// History returns the history in a target, which may be nil. It is empty if there is an error.
func (t *GitOpsTarget) History() (ClusterHistory, error) {
	var history ClusterHistory
	if t == nil || t.Annotations[HistoryAnnotation] == "" {
		return history, nil
	}
	if err := json.Unmarshal([]byte(t.Annotations[HistoryAnnotation]), &history); err != nil {
		return ClusterHistory{}, err
	}
	return history, nil
}

// LastVersion returns the version that the cluster last reported, or "" if it had no operator.
func (h *ClusterHistory) LastVersion() string {
	if len(h.Versions) == 0 {
		return ""
	}
	return h.Versions[len(h.Versions)-1].To
}

// ClusterChange is one change of a cluster's version or revision.
type ClusterChange struct {
	// Time is when the manager saw it.
	Time metav1.Time `json:"time"`
	// From is absent for the first value that the manager saw.
	From string `json:"from,omitempty"`
	// To is the new value.
	To string `json:"to"`
	// Policy is the policy that the cluster followed, as namespace/name.
	Policy string `json:"policy,omitempty"`
	// Rollout is the name of the GitOpsRollout that admitted the cluster to the change, if one did.
	Rollout string `json:"rollout,omitempty"`
	// Destination is the version that a revision let the cluster upgrade to, if that is known.
	Destination string `json:"destination,omitempty"`
	// Approvals are those that allowed the change.
	Approvals []ApprovalRecord `json:"approvals,omitempty"`
}
