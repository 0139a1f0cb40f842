package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitOpsApproval is a person's approval of a version, or sign-off of a stage, for one GitOpsPolicy in the same
// namespace. It cannot be edited. Deleting it stops the clusters that have not begun.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.spec.rollout`
// +kubebuilder:printcolumn:name="Stage",type=string,JSONPath=`.spec.stage`
// +kubebuilder:printcolumn:name="Approved By",type=string,JSONPath=`.spec.approvedBy`
// +kubebuilder:printcolumn:name="Identity",type=string,JSONPath=`.status.identity`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Effective")].reason`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GitOpsApproval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what was approved, and by whom.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an approval cannot be edited: delete it, and create another"
	// +kubebuilder:validation:XValidation:rule="has(self.version) ? !has(self.rollout) && !has(self.stage) : has(self.rollout) && has(self.stage)",message="set either version, or both rollout and stage"
	Spec GitOpsApprovalSpec `json:"spec"`

	// Status is the manager's verdict. A rollout admits no cluster while an approval of its policy has none.
	// +optional
	Status GitOpsApprovalStatus `json:"status,omitzero"`
}

// GitOpsApprovalSpec is what was approved, and by whom.
type GitOpsApprovalSpec struct {
	// Policy is the name of the GitOpsPolicy.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Policy string `json:"policy"`

	// Version is the operator version that the clusters may upgrade to, such as 1.21.4. It includes Red Hat's
	// rebuilds of that version. It never widens the policy's versions, maxVersion or channel.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+[.][0-9]+[.][0-9]+([-+].+)?$')",message="must be a full version such as 1.21.4"
	Version string `json:"version,omitempty"`

	// RecordOnly means that the policy's maxVersion does the approving, and this only says who decided that. It lets no
	// cluster upgrade, so setting upgradeApproval to None still stops them. The plugin sets it for an Automatic policy.
	// +optional
	RecordOnly bool `json:"recordOnly,omitempty"`

	// Rollout is the name of the GitOpsRollout whose stage is signed off.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Rollout string `json:"rollout,omitempty"`

	// Stage is the name of that stage.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Stage string `json:"stage,omitempty"`

	// Reason is free text for the record, such as a ticket's number.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// OverrideFreezes names the policy's freezes that do not hold back the approved change.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=63
	OverrideFreezes []string `json:"overrideFreezes,omitempty"`

	// ApprovedBy is the user who creates the approval, as kubectl auth whoami prints it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=320
	ApprovedBy string `json:"approvedBy"`
}

// Identity says whether the API server checked the name in approvedBy.
// +kubebuilder:validation:Enum=Verified;Unverified
type Identity string

// The identities.
const (
	IdentityVerified   Identity = "Verified"
	IdentityUnverified Identity = "Unverified"
)

// ApproverPolicyName is the name of the ValidatingAdmissionPolicy that checks approvedBy, and of its binding.
const ApproverPolicyName = "gitops-policy-approver"

// GitOpsApprovalStatus is the manager's verdict on an approval.
type GitOpsApprovalStatus struct {
	// Identity is Verified if the hub's ValidatingAdmissionPolicy checked approvedBy, and otherwise Unverified.
	// +optional
	Identity Identity `json:"identity,omitempty"`

	// Conditions has Effective, which says why an approval lets no cluster do anything, if it does not.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConditionEffective is true while a GitOpsApproval fits its policy.
const ConditionEffective = "Effective"

// The reasons of Effective. ReasonPolicyNotFound and ReasonVersionNotAllowed are two more.
const (
	ReasonEffective         = "Effective"
	ReasonRolloutNotCurrent = "RolloutNotCurrent"
	ReasonNewerApproved     = "NewerApproved"
	ReasonStageNotFound     = "StageNotFound"
	ReasonFreezeNotFound    = "FreezeNotFound"
)

// ApprovalRecord is a copy of a GitOpsApproval, which outlasts it.
type ApprovalRecord struct {
	// Name of the GitOpsApproval.
	Name string `json:"name"`
	// Time is when it was created.
	Time metav1.Time `json:"time"`
	// ApprovedBy is the user that it names.
	ApprovedBy string `json:"approvedBy"`
	// Identity says whether the API server checked that name.
	Identity Identity `json:"identity"`
	// Version is the version that it approves, if any.
	// +optional
	Version string `json:"version,omitempty"`
	// Stage is the stage that it signs off, if any.
	// +optional
	Stage string `json:"stage,omitempty"`
	// Reason is the one that it gives.
	// +optional
	Reason string `json:"reason,omitempty"`
	// OverrideFreezes are the freezes that it overrides.
	// +optional
	// +listType=atomic
	OverrideFreezes []string `json:"overrideFreezes,omitempty"`
}

// Record returns the copy of an approval that the history keeps.
func (a *GitOpsApproval) Record() ApprovalRecord {
	return ApprovalRecord{
		Name: a.Name, Time: a.CreationTimestamp, ApprovedBy: a.Spec.ApprovedBy, Identity: a.Status.Identity,
		Version: a.Spec.Version, Stage: a.Spec.Stage, Reason: a.Spec.Reason, OverrideFreezes: a.Spec.OverrideFreezes,
	}
}

// GitOpsApprovalList is a list of GitOpsApprovals.
// +kubebuilder:object:root=true
type GitOpsApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsApproval `json:"items"`
}
