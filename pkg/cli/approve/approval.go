package approve

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

// maxNamePrefix leaves room in an approval's name for its suffix.
const maxNamePrefix = 240

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// known is what the hub says besides the policy.
type known struct {
	// user is whoever runs the command.
	user      string
	approvals []*v1alpha1.GitOpsApproval
	// record is that of the policy's present run, or nil.
	record *v1alpha1.GitOpsRollout
}

// newReview returns a review of the approval to create or, if there is one, of an approval that already does the same.
func newReview(policy *v1alpha1.GitOpsPolicy, asked v1alpha1.GitOpsApprovalSpec, hub known) (*approvalReview, error) {
	asked.OverrideFreezes = slices.Compact(slices.Sorted(slices.Values(asked.OverrideFreezes)))
	for _, name := range asked.OverrideFreezes {
		if !slices.ContainsFunc(policy.Spec.Freezes, func(f v1alpha1.Freeze) bool { return f.Name == name }) {
			return nil, refusal{fmt.Errorf("the policy has no freeze %q", name)}
		}
	}
	review := &approvalReview{Policy: attachment.Ref(policy).String(), Version: asked.Version, Stage: asked.Stage, Clusters: []approvalCluster{}}
	for _, a := range hub.approvals {
		overridesAll := !slices.ContainsFunc(asked.OverrideFreezes, func(name string) bool { return !slices.Contains(a.Spec.OverrideFreezes, name) })
		if approval.VersionOf(a).String() == asked.Version && a.Spec.Rollout == asked.Rollout && a.Spec.Stage == asked.Stage &&
			a.Spec.RecordOnly == asked.RecordOnly && overridesAll && a.DeletionTimestamp == nil {
			review.Approval, review.exists, review.AlreadyApproved = approvalObject(a.Namespace, a.Name, a.Spec), true, true
			return review, nil
		}
	}
	name := notInName.ReplaceAllString(strings.ToLower(cmp.Or(asked.Rollout, asked.Policy)+"-"+cmp.Or(asked.Stage, asked.Version)), "-")
	if asked.RecordOnly {
		name += "-record"
	}
	if name = strings.Trim(name, "-"); len(name) > maxNamePrefix || len(asked.OverrideFreezes) > 0 {
		sum := sha256.Sum256(fmt.Append(nil, name, asked.OverrideFreezes))
		name = fmt.Sprintf("%s-%x", name[:min(len(name), maxNamePrefix)], sum[:3])
	}
	review.Approval = approvalObject(policy.Namespace, name, asked)
	return review, nil
}

func approvalObject(namespace, name string, spec v1alpha1.GitOpsApprovalSpec) *v1alpha1.GitOpsApproval {
	return &v1alpha1.GitOpsApproval{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsApproval"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec,
	}
}

// reviewSignOff binds a sign-off to the policy's present run, and says what that run is about.
func reviewSignOff(policy *v1alpha1.GitOpsPolicy, asked v1alpha1.GitOpsApprovalSpec, hub known) (*approvalReview, error) {
	if policy.Status.ObservedGeneration != policy.Generation {
		return nil, refusal{errors.New("the manager has not yet seen the policy's last edit, which may start another run: try again")}
	}
	status := cmp.Or(policy.Status.Rollout, &v1alpha1.RolloutStatus{})
	asked.Rollout = cmp.Or(asked.Rollout, cmp.Or(status.Run, &v1alpha1.Run{}).Name)
	if verdict := approval.Judge(&v1alpha1.GitOpsApproval{Spec: asked}, policy); verdict.Status != metav1.ConditionTrue && verdict.Reason != v1alpha1.ReasonFreezeNotFound {
		return nil, refusal{errors.New(verdict.Message)}
	}
	manual := func(s v1alpha1.Stage) bool { return s.Name == asked.Stage && s.Approval == v1alpha1.StageManual }
	if !slices.ContainsFunc(policy.Spec.Rollout.Stages, manual) && len(asked.OverrideFreezes) == 0 {
		return nil, refusal{errors.New("its approval is not Manual, so it waits for no sign-off")}
	}
	review, err := newReview(policy, asked, hub)
	if err != nil {
		return nil, err
	}
	record := v1alpha1.GitOpsRolloutSpec{Run: *status.Run}
	if hub.record != nil {
		record.Changes, record.MoreChanges = hub.record.Spec.Changes, hub.record.Spec.MoreChanges
	}
	review.summary = []string{status.Run.Name + " rolls out " + history.Describe(&record) + "."}
	for _, change := range record.Changes {
		review.summary = append(review.summary, fmt.Sprintf("  %s: %s -> %s", change.Path, cmp.Or(change.From, "unset"), cmp.Or(change.To, "unset")))
	}
	for _, s := range status.Stages {
		review.summary = append(review.summary, fmt.Sprintf("Stage %s is %s: %d of %d clusters are done, and %d failed.", s.Name, s.State, s.Done, s.Total(), s.Failed))
	}
	review.warnOfRollout(policy)
	return review, nil
}
