package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Stage is a ring of clusters that takes a change after the canaries and the stages before it.
type Stage struct {
	// Name is how the status and approvals refer to the stage.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Clusters selects ManagedClusters by their labels. A cluster belongs to the first stage that selects it. When
	// it is absent, the stage has all that are left, and must be the last.
	// +optional
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`

	// MaxConcurrency is how many of the stage's clusters may be in progress at once: a number, or a percentage
	// of them, rounded up. Defaults to the rollout's.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	MaxConcurrency *intstr.IntOrString `json:"maxConcurrency,omitempty"`

	// MaxFailures is how many of the stage's clusters may fail before the rollout halts: a number, or a percentage
	// of them, rounded down. Defaults to the rollout's.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of at least 0, or a percentage from 0% to 100%"
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty"`

	// SoakTime is how long the stage's clusters must have been Ready on a change before the next stage begins.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 24h"
	SoakTime *metav1.Duration `json:"soakTime,omitempty"`

	// Approval is Automatic (the default), or Manual to wait for a GitOpsApproval of this stage in each run.
	// +optional
	Approval StageApproval `json:"approval,omitempty"`
}

// StageApproval says whether a stage waits for a sign-off.
// +kubebuilder:validation:Enum=Automatic;Manual
type StageApproval string

// The approvals of a stage.
const (
	StageAutomatic StageApproval = "Automatic"
	StageManual    StageApproval = "Manual"
)

// StageState is the state of a stage.
type StageState string

// The states of a stage.
const (
	// StageWaiting has clusters that wait for their turn, or has yet to try the change for the stages after it.
	StageWaiting           StageState = "Waiting"
	StageWaitingForSignOff StageState = "WaitingForSignOff"
	StageProgressing       StageState = "Progressing"
	StageSoaking           StageState = "Soaking"
	// StageFailed has more failed clusters than its maxFailures.
	StageFailed StageState = "Failed"
	// StageDone leaves only clusters that the rollout does not wait for.
	StageDone StageState = "Done"
)

// StageStatus is the state of one stage of a rollout.
type StageStatus struct {
	// Name of the stage.
	Name string `json:"name"`

	// State is Waiting, WaitingForSignOff, Progressing, Soaking, Failed or Done.
	State StageState `json:"state"`

	Progress `json:",inline"`

	// SoakEnds is when the next stage may begin. It is set while the state is Soaking.
	// +optional
	SoakEnds *metav1.Time `json:"soakEnds,omitempty"`

	// SignedOffBy is the user who has signed the stage off in the present run.
	// +optional
	SignedOffBy string `json:"signedOffBy,omitempty"`
}

// Run identifies one change on its way through a policy's clusters. A sign-off is bound to it. An edit, a new
// agent image or a newer release starts another.
type Run struct {
	// Name is that of the run's GitOpsRollout.
	Name string `json:"name"`

	// Number counts the policy's runs.
	Number int64 `json:"number"`

	// Digest is that of the policy's settings, its approved versions and the agent image.
	Digest string `json:"digest"`

	// Versions are the highest that the run upgrades clusters to.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Versions []TrackVersion `json:"versions,omitempty"`

	// PassedStages have taken the change and soaked.
	// +optional
	// +listType=atomic
	PassedStages []PassedStage `json:"passedStages,omitempty"`

	// Complete means that the run has reached all the clusters that it waits for.
	// +optional
	Complete bool `json:"complete,omitempty"`
}

// PassedStage is a stage that has taken a run's change and soaked.
type PassedStage struct {
	// Name of the stage.
	Name string `json:"name"`

	// Versions are the highest that its clusters soaked on.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Versions []TrackVersion `json:"versions,omitempty"`
}
