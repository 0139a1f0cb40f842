// Package approval says what a policy's GitOpsApprovals amount to, and whether each fits the policy.
package approval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxVersions is the number of minor versions that a cluster is told of.
const maxVersions = 16

// Set is the approvals of one policy, oldest first. They are shared, and are not changed.
type Set []*v1alpha1.GitOpsApproval

// NewSet leaves out the approvals that are being deleted.
func NewSet(approvals []*v1alpha1.GitOpsApproval) Set {
	var set Set
	for _, a := range approvals {
		if a.DeletionTimestamp == nil {
			set = append(set, a)
		}
	}
	slices.SortFunc(set, func(a, b *v1alpha1.GitOpsApproval) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return set
}

// VersionOf returns the version that an approval names, or zero.
func VersionOf(a *v1alpha1.GitOpsApproval) operatorversion.Version {
	version, _ := operatorversion.Parse(a.Spec.Version) // [Judge] reports one that cannot be read.
	return version
}

// Unchecked returns an approval whose identity the manager has yet to check, or nil. Every approval is one for a moment
// after a restore without status. So it counts like any other, and is only kept out of the record.
func (s Set) Unchecked() *v1alpha1.GitOpsApproval {
	if i := slices.IndexFunc(s, unchecked); i >= 0 {
		return s[i]
	}
	return nil
}

func unchecked(a *v1alpha1.GitOpsApproval) bool { return a.Status.Identity == "" }

// SeenBy reports whether a policy's status has taken the approvals into account.
func (s Set) SeenBy(policy *v1alpha1.GitOpsPolicy) bool {
	return s.Unchecked() == nil && slices.Equal(s.Versions(&policy.Spec.Operator), policy.Status.ApprovedVersions)
}

// Versions returns the highest approved patch of each minor version that a policy allows, lowest first. So deleting
// the approval of an older patch changes no cluster's spec. An Automatic policy needs none.
func (s Set) Versions(op *v1alpha1.OperatorSpec) []string {
	if op.UpgradeApproval == v1alpha1.UpgradeAutomatic {
		return nil
	}
	highest := map[string]operatorversion.Version{}
	for _, a := range s {
		if version := VersionOf(a); !a.Spec.RecordOnly && version.Compare(highest[version.Minor()]) > 0 && CheckVersion(op, a.Spec.Version) == nil {
			highest[version.Minor()] = version
		}
	}
	sorted := slices.SortedFunc(maps.Values(highest), operatorversion.Version.Compare)
	var versions []string
	for _, version := range sorted[max(0, len(sorted)-maxVersions):] {
		versions = append(versions, version.String())
	}
	return versions
}

// Of returns the approvals of a version.
func (s Set) Of(version operatorversion.Version) Set {
	return s.where(func(a *v1alpha1.GitOpsApproval) bool { return version.Is(VersionOf(a)) })
}

// SignOffs returns those of any stage of a run.
func (s Set) SignOffs(run string) Set {
	return s.where(func(a *v1alpha1.GitOpsApproval) bool { return run != "" && a.Spec.Rollout == run })
}

// SignOff returns the first sign-off of a stage in a run, or nil.
func (s Set) SignOff(run, stage string) *v1alpha1.GitOpsApproval {
	if i := slices.IndexFunc(s, func(a *v1alpha1.GitOpsApproval) bool {
		return run != "" && a.Spec.Rollout == run && a.Spec.Stage == stage
	}); i >= 0 {
		return s[i]
	}
	return nil
}

// Has reports whether the approval that a record is a copy of still exists.
func (s Set) Has(record *v1alpha1.ApprovalRecord) bool {
	return slices.ContainsFunc(s, func(a *v1alpha1.GitOpsApproval) bool {
		return a.Name == record.Name && a.Spec.Version == record.Version && a.Spec.Stage == record.Stage
	})
}

// Records returns the copies that the history keeps.
func (s Set) Records() []v1alpha1.ApprovalRecord {
	var records []v1alpha1.ApprovalRecord
	for _, a := range s {
		if !unchecked(a) {
			records = append(records, a.Record())
		}
	}
	return records
}

func (s Set) where(keep func(*v1alpha1.GitOpsApproval) bool) Set {
	var kept Set
	for _, a := range s {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

// Judge returns an approval's Effective condition. The policy is nil if it does not exist. The condition only
// informs: the rollout and the agent apply the same limits by themselves.
func Judge(a *v1alpha1.GitOpsApproval, policy *v1alpha1.GitOpsPolicy) metav1.Condition {
	reason, message := objection(&a.Spec, policy)
	status := metav1.ConditionFalse
	if reason == "" {
		status, reason, message = metav1.ConditionTrue, v1alpha1.ReasonEffective, "the approval fits GitOpsPolicy "+a.Spec.Policy
	}
	return metav1.Condition{
		Type: v1alpha1.ConditionEffective, Status: status, Reason: reason, Message: text.Clean(message, v1alpha1.MaxMessageLength), ObservedGeneration: a.Generation,
	}
}

func objection(spec *v1alpha1.GitOpsApprovalSpec, policy *v1alpha1.GitOpsPolicy) (reason, message string) {
	if policy == nil {
		return v1alpha1.ReasonPolicyNotFound, fmt.Sprintf("this namespace has no GitOpsPolicy %s", spec.Policy)
	}
	if spec.Version != "" {
		if err := CheckVersion(&policy.Spec.Operator, spec.Version); err != nil {
			return v1alpha1.ReasonVersionNotAllowed, err.Error()
		}
		if newer := NewerThan(spec.Version, policy.Status.ApprovedVersions); newer != "" && !spec.RecordOnly {
			return v1alpha1.ReasonNewerApproved, "the clusters go to " + newer + ", which is also approved"
		}
	} else if reason, message := signOffObjection(spec, policy); reason != "" {
		return reason, message
	}
	for _, name := range spec.OverrideFreezes {
		if !slices.ContainsFunc(policy.Spec.Freezes, func(f v1alpha1.Freeze) bool { return f.Name == name }) {
			return v1alpha1.ReasonFreezeNotFound, fmt.Sprintf("the policy has no freeze %q, so only the rest of the approval applies", name)
		}
	}
	return "", ""
}

// NewerThan returns the one of some approved versions that is a later patch of a version, or "".
func NewerThan(text string, approved []string) string {
	version, _ := operatorversion.Parse(text) // Text that is no version has no later patch.
	for _, other := range approved {
		if newer, err := operatorversion.Parse(other); err == nil && newer.Minor() == version.Minor() && newer.Compare(version) > 0 {
			return other
		}
	}
	return ""
}

func signOffObjection(spec *v1alpha1.GitOpsApprovalSpec, policy *v1alpha1.GitOpsPolicy) (reason, message string) {
	var stages []string
	for _, stage := range cmp.Or(policy.Spec.Rollout, &v1alpha1.Rollout{}).Stages {
		stages = append(stages, stage.Name)
	}
	switch run := cmp.Or(policy.Status.Rollout, &v1alpha1.RolloutStatus{}).Run; {
	case !slices.Contains(stages, spec.Stage):
		return v1alpha1.ReasonStageNotFound, fmt.Sprintf("the policy has no stage %q; its stages are: %s", spec.Stage, cmp.Or(strings.Join(stages, ", "), "none"))
	case run == nil:
		return v1alpha1.ReasonRolloutNotCurrent, "the policy's rollout has not started a run"
	case run.Name != spec.Rollout:
		return v1alpha1.ReasonRolloutNotCurrent, fmt.Sprintf("the policy's present run is %s, which needs a sign-off of its own", run.Name)
	}
	return "", ""
}

// CheckVersion says why a policy's limits rule out a version. It skips limits that are templates, which differ by cluster.
func CheckVersion(op *v1alpha1.OperatorSpec, text string) error {
	version, err := operatorversion.Parse(text)
	if err != nil {
		return err
	}
	isTemplate := func(value string) bool { return templates.Present([]byte(value)) }
	if maxVersion, err := operatorversion.Parse(op.MaxVersion); err == nil && !version.Within(maxVersion) {
		return fmt.Errorf("operator.maxVersion is %s: raise it first", maxVersion)
	}
	if slices.ContainsFunc(op.Versions, isTemplate) || isTemplate(op.StartingCSV) {
		return nil
	}
	limits, err := operatorversion.NewLimits(op.Versions, op.StartingCSV, "")
	if err != nil {
		return fmt.Errorf("correct operator.versions: %w", err)
	}
	if !limits.AllowsVersion(version) {
		return fmt.Errorf("operator.versions allows only %s: add the version there first", limits)
	}
	return nil
}
