package status

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

func (p policySummary) stages() []v1alpha1.StageStatus {
	if p.Rollout == nil {
		return nil
	}
	return p.Rollout.Stages
}

// writeStages writes a table of the policies' stages, if they have any.
func writeStages(w io.Writer, policies []policySummary) {
	rows := [][]string{{"POLICY", "STAGE", "STATE", "DONE", "FAILED", "SOAK ENDS", "SIGNED OFF BY"}}
	for _, p := range policies {
		for _, s := range p.stages() {
			var ends string
			if s.SoakEnds != nil {
				ends = s.SoakEnds.UTC().Format(time.RFC3339)
			}
			rows = append(rows, []string{p.Policy, s.Name, string(s.State), fmt.Sprintf("%d/%d", s.Done, s.Total()), fmt.Sprint(s.Failed), ends, s.SignedOffBy})
		}
	}
	if len(rows) > 1 {
		output.Printf(w, "\n")
		output.Table(w, rows)
	}
}

// stageTexts returns a few words for each of a policy's stages.
func (p policySummary) stageTexts() []string {
	var texts []string
	for _, s := range p.stages() {
		texts = append(texts, fmt.Sprintf("stage %s %s %d/%d", s.Name, s.State, s.Done, s.Total()))
	}
	return texts
}

// stageName returns the stage of the cluster, or "".
func (chain *clusterChain) stageName() string {
	if chain.policy != nil {
		if stage := rollout.StageOf(chain.policy.Spec.Rollout, chain.cluster.Labels); stage != nil {
			return stage.Name
		}
	}
	return ""
}

// signOffCause returns nil unless the cluster's own stage waits for a sign-off.
func (chain *clusterChain) signOffCause(plugin string) *chainCause {
	status, stage := chain.policy.Status.Rollout, chain.stageName()
	waits := func(s v1alpha1.StageStatus) bool {
		return s.Name == stage && s.State == v1alpha1.StageWaitingForSignOff
	}
	if status == nil || status.Run == nil || !slices.ContainsFunc(status.Stages, waits) {
		return nil
	}
	return &chainCause{stageRollout, v1alpha1.ReasonWaitingForSignOff, rollout.SignOffMessage(stage, status.Run.Name),
		fmt.Sprintf("%s approve %s --stage %s", plugin, attachment.Ref(chain.policy), stage)}
}
