package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The defaults of [Rollout].
const (
	// DefaultMinSuccessTime is not zero, because an upgraded operator looks healthy until it has got
	// round to upgrading Argo CD.
	DefaultMinSuccessTime   = time.Minute
	DefaultProgressDeadline = 30 * time.Minute
	// DefaultApplicationSuccessTime replaces DefaultMinSuccessTime if Applications are checked. Argo CD may take
	// three minutes to look at each of them again.
	DefaultApplicationSuccessTime = 5 * time.Minute
)

// Rollout stages every change to a policy's clusters, new releases and new agent images included.
type Rollout struct {
	// Canaries selects, by their labels, the ManagedClusters that take a change first. All of them
	// must succeed before any other cluster begins.
	// +optional
	Canaries *metav1.LabelSelector `json:"canaries,omitempty"`

	// Stages follow the canaries, in order. Clusters that no stage selects go last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each stage needs a name of its own"
	// +kubebuilder:validation:XValidation:rule="self.all(s, has(s.clusters) || s.name == self[size(self) - 1].name)",message="only the last stage may leave out clusters"
	Stages []Stage `json:"stages,omitempty"`

	// Applications, if present, fails a cluster on which a change breaks Argo CD's Applications.
	// +optional
	Applications *ApplicationGate `json:"applications,omitempty"`

	// MaxConcurrency is how many of the other clusters may be in progress at once: a number, or a
	// percentage of the policy's clusters, rounded up. Defaults to 100%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	MaxConcurrency *intstr.IntOrString `json:"maxConcurrency,omitempty"`

	// MaxFailures is how many clusters may fail before the rollout halts: a number, or a percentage,
	// rounded down. Defaults to 0. A failed canary always halts it.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of at least 0, or a percentage from 0% to 100%"
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty"`

	// MinSuccessTime is how long a cluster must stay Ready to succeed. Defaults to 1m, or to 5m with applications.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 10m"
	MinSuccessTime *metav1.Duration `json:"minSuccessTime,omitempty"`

	// ProgressDeadline is how long a cluster has to become Ready at its destination. Relapses count
	// against it, and a wait for the maintenance window does not. Defaults to 30m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 30m"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`

	// Paused admits no more clusters. Those in progress finish the step that they are on, and begin no other.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// PromoteFrom caps this policy at the version that has soaked on another policy's clusters.
	// +optional
	PromoteFrom *PromoteFrom `json:"promoteFrom,omitempty"`
}

// SuccessTime returns minSuccessTime, or its default.
func (r *Rollout) SuccessTime() time.Duration {
	if r.Applications != nil {
		return durationOr(r.MinSuccessTime, DefaultApplicationSuccessTime)
	}
	return durationOr(r.MinSuccessTime, DefaultMinSuccessTime)
}

// Deadline returns progressDeadline, or its default.
func (r *Rollout) Deadline() time.Duration {
	return durationOr(r.ProgressDeadline, DefaultProgressDeadline)
}

func durationOr(value *metav1.Duration, fallback time.Duration) time.Duration {
	if value == nil {
		return fallback
	}
	return value.Duration
}

// PromoteFrom names the policy that tries each version first.
type PromoteFrom struct {
	// Namespace of that policy. Defaults to this policy's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Name of that policy.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// SoakTime is how long all its clusters must have been Ready with a version.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 24h"
	SoakTime metav1.Duration `json:"soakTime"`
}

// Source returns the policy that this one promotes from, if any.
func (p *GitOpsPolicy) Source() (PolicyReference, bool) {
	if p.Spec.Rollout == nil || p.Spec.Rollout.PromoteFrom == nil {
		return PolicyReference{}, false
	}
	from := p.Spec.Rollout.PromoteFrom
	if from.Namespace == "" {
		return PolicyReference{Namespace: p.Namespace, Name: from.Name}, true
	}
	return PolicyReference{Namespace: from.Namespace, Name: from.Name}, true
}

// RolloutState is the state of a rollout.
type RolloutState string

// The states of a rollout.
const (
	RolloutProgressing RolloutState = "Progressing"
	RolloutPaused      RolloutState = "Paused"
	// RolloutHalted admits no more clusters until the cause is gone.
	RolloutHalted RolloutState = "Halted"
	// RolloutComplete leaves only clusters that are offline or exempt, or whose spec cannot be resolved.
	RolloutComplete RolloutState = "Complete"
)

// MaxTracks is the number of packages and channels for which a policy remembers a version.
const MaxTracks = 16

// MaxTriedVersions is the number of passed versions, and of failed ones, that a policy remembers.
const MaxTriedVersions = 32

// RolloutRecordAnnotation is where the manager keeps, on a GitOpsPolicy, what its rollout must still
// know after a restore that brings back neither its status nor the GitOpsTargets.
const RolloutRecordAnnotation = Group + "/rollout-record"

// RolloutStatus is the state of a policy's rollout, and what it records of earlier ones.
type RolloutStatus struct {
	// State is Progressing, Paused, Halted or Complete.
	State RolloutState `json:"state"`

	// Message says what the rollout is waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	Progress `json:",inline"`

	// Run is the last change that began to roll out.
	// +optional
	Run *Run `json:"run,omitempty"`

	// Stages has the state of each of the policy's stages.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Failures lists up to 10 of the failed clusters.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Failures []ClusterState `json:"failures,omitempty"`

	// Promoted holds, for each channel, the highest version that promoteFrom has allowed. It never goes down.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Promoted []TrackVersion `json:"promoted,omitempty"`

	// PassedVersions are the highest versions on which a canary has succeeded or, if the policy has
	// no canaries, any cluster.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	PassedVersions []TrackVersion `json:"passedVersions,omitempty"`

	// FailedVersions are the highest versions that a cluster failed on and has since left.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	FailedVersions []TrackVersion `json:"failedVersions,omitempty"`

	// Completed is the last rollout that completed. A cluster that joins is given its spec and its agent.
	// +optional
	Completed *CompletedRollout `json:"completed,omitempty"`
}

// Progress counts clusters by their part in a rollout.
type Progress struct {
	// Waiting is the number of clusters that wait for their turn or their maintenance window.
	Waiting int32 `json:"waiting"`
	// InProgress is the number that hold a slot: they were admitted, and have neither succeeded nor failed.
	InProgress int32 `json:"inProgress"`
	// Failed is the number that have failed in this rollout.
	Failed int32 `json:"failed"`
	// Done is the number of all the others.
	Done int32 `json:"done"`
}

// Total returns the number of clusters.
func (p Progress) Total() int32 { return p.Waiting + p.InProgress + p.Failed + p.Done }

// CompletedRollout is what a rollout brought to the clusters.
type CompletedRollout struct {
	// Number counts the policy's rollouts.
	Number int64 `json:"number"`

	// Spec is the policy's spec, without rollout and with its templates unresolved.
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec runtime.RawExtension `json:"spec"`

	// AgentImage is the image that the clusters' agents ran.
	// +optional
	AgentImage string `json:"agentImage,omitempty"`

	// Ceilings are the versions that the clusters had reached.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Ceilings []TrackVersion `json:"ceilings,omitempty"`
}

// Track is a package and a channel. Versions are compared only within one.
type Track struct {
	// Package is the OLM package.
	Package string `json:"package"`
	// Channel is empty if the policy names none.
	// +optional
	Channel string `json:"channel,omitempty"`
}

// Track returns the package and channel that the operator follows.
func (o *OperatorSpec) Track() Track { return Track{Package: o.PackageName(), Channel: o.Channel} }

// TrackVersion is a version in a track.
type TrackVersion struct {
	Track `json:",inline"`
	// Version of the operator.
	Version string `json:"version"`
}

// Ceiling is the highest version that a rollout allows one cluster to take.
type Ceiling struct {
	// Version of the operator.
	Version string `json:"version"`
	// Promoted means that promoteFrom had allowed the version.
	// +optional
	Promoted bool `json:"promoted,omitempty"`
}

// Admission is one cluster's progress in a rollout.
type Admission struct {
	// Rollout is the number of the rollout.
	Rollout int64 `json:"rollout"`

	// Run is the name of the GitOpsRollout that last admitted the cluster.
	// +optional
	Run string `json:"run,omitempty"`

	// SignOff is the sign-off of its stage that it was admitted under, if any.
	// +optional
	SignOff *ApprovalRecord `json:"signOff,omitempty"`

	// Since is when the cluster was admitted, plus the time that it has spent waiting or had
	// succeeded. The progress deadline runs from it.
	Since metav1.Time `json:"since"`

	// WaitingSince is set while the cluster has given up its slot, and waits for its maintenance
	// window or its next turn.
	// +optional
	WaitingSince *metav1.Time `json:"waitingSince,omitempty"`

	// ReadySince is the start of the time for which the cluster had been Ready when it succeeded.
	// +optional
	ReadySince *metav1.Time `json:"readySince,omitempty"`

	// MinSuccessTime is set after a relapse, and raises the rollout's own for this cluster.
	// +optional
	MinSuccessTime *metav1.Duration `json:"minSuccessTime,omitempty"`

	// Previous is the revision on which the cluster was Ready before this change. Unless the cluster
	// has succeeded and is still healthy, going back to that revision waits for neither the canaries nor a window.
	// +optional
	Previous string `json:"previous,omitempty"`

	// Agent is set if the cluster was given another agent image.
	// +optional
	Agent *AgentChange `json:"agent,omitempty"`

	// Joining means that the cluster was admitted only to a first install of the last completed spec.
	// +optional
	Joining bool `json:"joining,omitempty"`

	// FailedVersion is the destination that the cluster last failed on.
	// +optional
	FailedVersion *TrackVersion `json:"failedVersion,omitempty"`

	// Destination is the version that the cluster was admitted to upgrade to. It does not succeed on
	// a lower one, unless the policy no longer allows this one.
	// +optional
	Destination string `json:"destination,omitempty"`

	// Retry means that the cluster had failed with the spec before this one.
	// +optional
	Retry bool `json:"retry,omitempty"`

	// Result is Succeeded or Failed, and absent while the cluster is in progress.
	// +optional
	Result AdmissionResult `json:"result,omitempty"`

	// Reason is the cause of a failure, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the cause of a failure.
	// +optional
	Message string `json:"message,omitempty"`
}

// AgentChange is a cluster's progress with a new agent image.
type AgentChange struct {
	// Previous is the image that the cluster ran before. Unless the cluster has succeeded and is still
	// healthy, going back to that image waits for neither the canaries nor a slot.
	// +optional
	Previous string `json:"previous,omitempty"`

	// RunningSince is when the new agent first reported, or reported again after it was down.
	// minSuccessTime counts from no earlier.
	// +optional
	RunningSince *metav1.Time `json:"runningSince,omitempty"`

	// WantedRevision is set if only the agent was changed. It is the revision that the policy asked
	// for at that time. The cluster gets no permit for it until the new agent has proved to work.
	// +optional
	WantedRevision string `json:"wantedRevision,omitempty"`
}

// Running reports whether the cluster holds a slot. It takes a nil admission.
func (a *Admission) Running() bool { return a != nil && a.Result == "" && a.WaitingSince == nil }

// AdmissionResult is the result of an admission.
type AdmissionResult string

// The results of an admission.
const (
	AdmissionSucceeded AdmissionResult = "Succeeded"
	AdmissionFailed    AdmissionResult = "Failed"
)

// ApprovalHold is what the hub keeps the agent from approving.
// +kubebuilder:validation:Enum=Upgrades;Installs
type ApprovalHold string

// The approval holds. Neither keeps a deleted operator from being put back.
const (
	// HoldUpgrades lasts until the rollout gives the cluster a version that it can reach.
	HoldUpgrades ApprovalHold = "Upgrades"
	// HoldInstalls also holds the first install, and lasts until a version is promoted.
	HoldInstalls ApprovalHold = "Installs"
)
