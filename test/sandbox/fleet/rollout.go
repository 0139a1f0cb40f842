package fleet

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// RolloutIs checks the state of a policy's rollout.
func RolloutIs(state v1alpha1.RolloutState) Check[v1alpha1.GitOpsPolicy] {
	return func(p *v1alpha1.GitOpsPolicy) error {
		if p.Status.Rollout == nil {
			return errors.New("it has no rollout")
		}
		return Expect("the rollout's state", p.Status.Rollout.State, state)
	}
}

// StageIs checks the state of a stage of a policy's rollout.
func StageIs(name string, state v1alpha1.StageState) Check[v1alpha1.GitOpsPolicy] {
	return func(p *v1alpha1.GitOpsPolicy) error {
		for _, stage := range cmp.Or(p.Status.Rollout, &v1alpha1.RolloutStatus{}).Stages {
			if stage.Name == name {
				return Expect("the state of stage "+name, stage.State, state)
			}
		}
		return errors.New("it has no stage " + name)
	}
}

// Promoted checks that a policy's promoteFrom has let a version through, and no later one of its channel.
func Promoted(version string) Check[v1alpha1.GitOpsPolicy] {
	return func(p *v1alpha1.GitOpsPolicy) error {
		return Expect("the promoted version", rollout.PromotedVersion(p, p.Spec.Operator.Track()).String(), version)
	}
}

// PromotionIs checks the reason of a policy's Promoted condition.
func PromotionIs(reason string) Check[v1alpha1.GitOpsPolicy] {
	return func(p *v1alpha1.GitOpsPolicy) error {
		promoted := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionPromoted)
		if promoted == nil {
			return errors.New("it has no Promoted condition")
		}
		return Expect("the reason of Promoted", promoted.Reason, reason)
	}
}
