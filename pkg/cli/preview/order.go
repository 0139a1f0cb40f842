package preview

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
)

// forecast is a rollout played to its end.
type forecast struct {
	steps []Step
	// given has the last spec of each cluster that was given one, under the rollout's ceiling.
	given map[string]*v1alpha1.GitOpsInstallSpec
	// held has the clusters that still wait at the end.
	held map[string]bool
}

// play runs the manager's planner pass after pass, letting every online cluster that it admits succeed.
func play(in rollout.Input) forecast {
	in.Members = slices.Clone(in.Members)
	f := forecast{given: map[string]*v1alpha1.GitOpsInstallSpec{}, held: map[string]bool{}}
	rules := in.Policy.Spec.Rollout
	var outcome rollout.Outcome
	// A cluster is admitted at most twice: to the change, and to the release that it then may take.
	for range 2*len(in.Members) + 2 {
		outcome = rollout.Plan(&in)
		f.record(outcome.Decisions, rules)
		running := false
		for i := range outcome.Decisions {
			d := &outcome.Decisions[i]
			running = running || d.Online && inProgress(d.Spec.Admission)
			in.Members[i].Target = answered(d, in.Now)
		}
		if !running {
			break
		}
		// An admission's time is rounded up to the second.
		in.Now = in.Now.Add(rules.SuccessTime() + time.Second)
	}

	var held groups[string]
	for _, d := range outcome.Decisions {
		if d.Spec.Hold != nil && d.Spec.Hold.Reason == v1alpha1.ReasonWaitingForRollout {
			f.held[d.Cluster] = true
			held.add(whyHeld(&d, outcome.Status), d.Cluster)
		}
	}
	for _, reason := range held.keys {
		f.steps = append(f.steps, Step{Stage: Held, Reason: reason, Clusters: held.clusters[reason]})
	}
	return f
}

func inProgress(a *v1alpha1.Admission) bool { return a != nil && a.Result == "" }

// record adds the deliveries of one pass.
func (f *forecast) record(decisions []rollout.Decision, rules *v1alpha1.Rollout) {
	var stages groups[Stage]
	for i := range decisions {
		if d := &decisions[i]; d.Delivers() {
			f.given[d.Cluster] = d.Spec.Install
			stages.add(stageOf(d, rules), d.Cluster)
		}
	}
	for _, stage := range []Stage{AtOnce, Canaries, Batch} {
		step := Step{Stage: stage, Clusters: stages.clusters[stage]}
		if stage == AtOnce && rules != nil {
			step.Reason = "taking permission away, or joining on the last completed spec, needs no turn"
		}
		if len(step.Clusters) > 0 {
			f.steps = append(f.steps, step)
		}
	}
}

func stageOf(d *rollout.Decision, rules *v1alpha1.Rollout) Stage {
	if d.Spec.Hold != nil || !inProgress(d.Spec.Admission) {
		return AtOnce
	}
	if d.Target != nil && d.Target.Spec.Admission != nil && d.Target.Spec.Admission.Since.Equal(&d.Spec.Admission.Since) {
		return AtOnce
	}
	// The planner admits nothing if the selector cannot be read.
	if canaries, err := metav1.LabelSelectorAsSelector(rules.Canaries); err == nil && canaries.Matches(labels.Set(d.Labels)) {
		return Canaries
	}
	return Batch
}

// answered returns a cluster's target once the decision is written, and its agent has reported.
func answered(d *rollout.Decision, now time.Time) *v1alpha1.GitOpsTarget {
	target := &v1alpha1.GitOpsTarget{}
	if d.Target != nil {
		*target = *d.Target
	}
	target.Spec = d.Spec
	target.Status.ObservedGeneration = target.Generation
	if !d.Online || d.Spec.Install == nil {
		return target
	}
	if d.Delivers() {
		target.Status.Revision = d.Spec.Install.Revision
	}
	if inProgress(d.Spec.Admission) {
		// What it will be offered next is not known.
		target.Status = v1alpha1.GitOpsTargetStatus{
			Compliant: v1alpha1.Compliant, InstalledVersion: taken(target), Revision: d.Spec.Install.Revision,
			HealthySince: &metav1.Time{Time: now}, ObservedGeneration: target.Generation,
		}
	}
	return target
}

// taken returns the version that a cluster runs once it has succeeded on its target's spec.
func taken(target *v1alpha1.GitOpsTarget) string {
	install, ceiling := target.Spec.Install, target.Spec.Ceiling
	if ceiling != nil && install.Enforced() && install.Operator.UpgradeApproval == v1alpha1.UpgradeAutomatic {
		offered, offerErr := release.Parse(target.Status.OfferedVersion)
		limit, limitErr := release.Parse(ceiling.Version)
		if offerErr == nil && limitErr == nil && offered.Compare(limit) <= 0 {
			return target.Status.OfferedVersion
		}
	}
	return target.Status.InstalledVersion
}

func whyHeld(d *rollout.Decision, status *v1alpha1.RolloutStatus) string {
	switch {
	case status.State == v1alpha1.RolloutPaused:
		return "the rollout is paused: " + status.Message
	case status.State == v1alpha1.RolloutHalted:
		return "the rollout is halted: " + status.Message
	case !d.Online:
		return "offline, and catches up when it returns"
	default:
		return status.Message
	}
}
