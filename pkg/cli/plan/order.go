package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// simulation is a rollout that was simulated to its end.
type simulation struct {
	steps []Step
	// given has the last spec of each cluster that was given one, under the rollout's ceiling.
	given map[string]*v1alpha1.GitOpsInstallSpec
	// waiting has the clusters that still wait at the end.
	waiting map[string]bool
	// shown has the stages that each cluster has been listed in. One that changes its channel is
	// admitted again once it has reported on that, but is not listed again.
	shown map[turn]bool
}

type turn struct {
	cluster string
	stage   Stage
}

// promote gives the input's policy the promotions that the manager's first pass would record. A
// policy that joins its source's channel is promoted at once, if the source has soaked.
func promote(in *rollout.Input) {
	if _, promotes := in.Policy.Source(); promotes {
		promoted := rollout.Decide(in).Status.Promoted
		in.Policy.Status.Rollout = cmp.Or(in.Policy.Status.Rollout, &v1alpha1.RolloutStatus{})
		in.Policy.Status.Rollout.Promoted = promoted
	}
}

// simulate runs the manager's planner pass after pass, and lets every online cluster that it admits succeed.
// Like the manager, it gives each pass only the clusters that have changed.
func simulate(in rollout.Input, known channels.Index) simulation {
	s := simulation{given: map[string]*v1alpha1.GitOpsInstallSpec{}, waiting: map[string]bool{}, shown: map[turn]bool{}}
	planner, rules := rollout.NewPlanner(), in.Policy.Spec.Rollout
	last := make(map[string]rollout.Decision, len(in.Members))
	var outcome rollout.Outcome
	in.Policy, in.Approvals = in.Policy.DeepCopy(), slices.Clone(in.Approvals)
	// A cluster is admitted at most three times: to a new agent, to the change, and to the release that it
	// then may take. Each time it may have to wait for its window, or for its new agent to soak. A stage may
	// wait for its soak and its sign-off, again for each release that comes to light.
	for range 6*len(in.Members) + 2 + 8*len(cmp.Or(rules, &v1alpha1.Rollout{}).Stages) {
		outcome = planner.Step(&in)
		s.record(outcome.Decisions, rules)
		in.Members, in.Departed, in.Source.Targets = nil, nil, nil
		running := false
		for _, d := range outcome.Decisions {
			last[d.Cluster] = d
			running = running || d.Online && d.Spec.Admission.Running()
			if target := answered(&d, known, in.Now); !reflect.DeepEqual(target, d.Target) {
				member := d.Member
				member.Target, member.Edited = target, d.Edited && d.Spec.Install != nil && !d.Spec.Install.MatchesRevision()
				in.Members = append(in.Members, member)
			}
		}
		again := s.signOff(&in, outcome.Status)
		if running {
			// An admission's time is rounded up to the second.
			in.Now = in.Now.Add(rules.SuccessTime() + time.Second)
		} else if !again {
			if in.Now = outcome.NextWindow; in.Now.IsZero() {
				break
			}
		}
	}

	var waiting groups[string]
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if d := last[name]; d.Spec.Hold != nil && v1alpha1.WaitsForTurn(d.Spec.Hold.Reason) {
			s.waiting[name] = true
			waiting.add(whyWaiting(&d, outcome.Status), name)
		}
	}
	for _, reason := range waiting.keys {
		s.steps = append(s.steps, Step{Stage: Held, Reason: reason, Clusters: waiting.clusters[reason]})
	}
	return s
}

// signOff puts the rollout's run on record, as the manager would, and signs off a stage that waits for that. It
// reports whether that has changed the input.
func (s *simulation) signOff(in *rollout.Input, status *v1alpha1.RolloutStatus) bool {
	if status == nil || len(status.Stages) == 0 {
		return false
	}
	stored := cmp.Or(in.Policy.Status.Rollout, &v1alpha1.RolloutStatus{})
	if !reflect.DeepEqual(stored.Run, status.Run) {
		stored.Run, in.Policy.Status.Rollout = status.Run, stored
		return true
	}
	for _, stage := range status.Stages {
		if stage.State == v1alpha1.StageWaitingForSignOff && stage.SignedOffBy == "" {
			in.Approvals = append(in.Approvals, &v1alpha1.GitOpsApproval{
				Spec:   v1alpha1.GitOpsApprovalSpec{Rollout: status.Run.Name, Stage: stage.Name, ApprovedBy: "plan"},
				Status: v1alpha1.GitOpsApprovalStatus{Identity: v1alpha1.IdentityUnverified},
			})
			s.steps = append(s.steps, Step{Stage: SignOff, RolloutStage: stage.Name, Clusters: []string{}})
			return true
		}
	}
	return false
}

// record adds the deliveries of one pass.
func (s *simulation) record(decisions []rollout.Decision, rules *v1alpha1.Rollout) {
	type kind struct {
		stage        Stage
		rolloutStage string
	}
	var kinds groups[kind]
	for i := range decisions {
		if d := &decisions[i]; d.Delivers() {
			s.given[d.Cluster] = d.Spec.Install
			if t := (turn{d.Cluster, stageOf(d, rules)}); !s.shown[t] {
				k := kind{stage: t.stage}
				if t.stage == Batch {
					k.rolloutStage = cmp.Or(rollout.StageOf(rules, d.Labels), &v1alpha1.Stage{}).Name
				}
				s.shown[t] = true
				kinds.add(k, t.cluster)
			}
		}
	}
	order := []Stage{AtOnce, Canaries, Batch}
	slices.SortStableFunc(kinds.keys, func(a, b kind) int { return cmp.Compare(slices.Index(order, a.stage), slices.Index(order, b.stage)) })
	for _, k := range kinds.keys {
		step := Step{Stage: k.stage, RolloutStage: k.rolloutStage, Clusters: kinds.clusters[k]}
		if k.stage == AtOnce && rules != nil {
			step.Reason = "taking permission away, or joining on the last completed spec, needs no turn"
		}
		s.steps = append(s.steps, step)
	}
}

func stageOf(d *rollout.Decision, rules *v1alpha1.Rollout) Stage {
	if d.Spec.Hold != nil || !d.Spec.Admission.Running() {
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
func answered(d *rollout.Decision, known channels.Index, now time.Time) *v1alpha1.GitOpsTarget {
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
		if view := known.View(d.Target, &d.Spec.Install.Operator); !view.Own {
			target.Status.OfferedVersion, target.Status.UpgradeStatus = "", v1alpha1.UpgradeStatus{ChannelVersions: view.Channel.String()}
		}
	}
	if d.Spec.Admission.Running() {
		// What it will be offered next is not known.
		installed := target.Status.InstalledVersion
		if d.Spec.Install.Enforced() {
			installed = cmp.Or(d.Spec.Admission.Destination, installed)
		}
		target.Status = v1alpha1.GitOpsTargetStatus{
			Compliant: v1alpha1.Compliant, InstalledVersion: installed, Revision: d.Spec.Install.Revision,
			HealthySince: &metav1.Time{Time: now}, ObservedGeneration: target.Generation,
			UpgradeStatus: v1alpha1.UpgradeStatus{ChannelVersions: target.Status.ChannelVersions},
		}
	}
	if check := d.Spec.Install.Applications; check != nil && d.Spec.Admission.Running() {
		target.Status.Applications = &v1alpha1.ApplicationReport{Since: check.Since}
	}
	target.Status.Agent.Image = d.Spec.AgentImage
	return target
}

func whyWaiting(d *rollout.Decision, status *v1alpha1.RolloutStatus) string {
	switch {
	case d.Spec.Hold.Reason == v1alpha1.ReasonHeldByFreeze:
		return d.Spec.Hold.Message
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
