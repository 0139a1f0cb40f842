// Package history keeps the record of what happened: a GitOpsRollout for each run, and each cluster's last changes.
// Its functions are pure, and return the same record again if nothing has happened.
package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/fielddiff"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// firstEvents are kept however many follow.
	firstEvents    = 16
	maxValueLength = 128
	maxPathLength  = 256
)

// Rollout is how a policy's rollout stands.
type Rollout struct {
	// Policy has the status from before this pass.
	Policy *v1alpha1.GitOpsPolicy
	// Status is the planner's answer. It is nil if the policy has no rollout.
	Status     *v1alpha1.RolloutStatus
	Approvals  approval.Set
	AgentImage string
	Now        time.Time
}

// Write is a record to create or to update.
type Write struct {
	// Record has no resourceVersion if it is new.
	Record *v1alpha1.GitOpsRollout
	// Events are those that the write adds.
	Events []v1alpha1.RolloutEvent
}

// Update takes a policy's records, oldest first. It returns the writes that bring them up to date, and the records to delete.
func Update(records []*v1alpha1.GitOpsRollout, in *Rollout) (writes []Write, expired []*v1alpha1.GitOpsRollout) {
	var run *v1alpha1.Run
	if in.Status != nil {
		run = in.Status.Run
	}
	var present *v1alpha1.GitOpsRollout
	var earlier []*v1alpha1.GitOpsRollout
	for _, record := range records {
		if run != nil && record.Name == run.Name {
			present = record
		} else {
			earlier = append(earlier, record)
		}
	}
	keep := in.Policy.Spec.History()
	if run != nil {
		keep--
	}
	expired = earlier[:max(0, len(earlier)-keep)]
	for _, record := range earlier[len(expired):] {
		if record.Spec.Ended == nil && (run != nil || in.Status == nil) {
			writes = append(writes, in.end(record, run))
		}
	}
	if run == nil {
		return writes, expired
	}
	if w := in.advance(present, run); len(w.Events) > 0 || !equalRuns(&present.Spec.Run, run) {
		writes = append(writes, w)
	}
	return writes, expired
}

func equalRuns(a, b *v1alpha1.Run) bool {
	return a.Complete == b.Complete && slices.Equal(a.Versions, b.Versions) &&
		slices.EqualFunc(a.PassedStages, b.PassedStages, func(x, y v1alpha1.PassedStage) bool { return x.Name == y.Name && slices.Equal(x.Versions, y.Versions) })
}

// end closes the record of a run that did not complete. The next run is nil if the policy no longer has a rollout.
func (in *Rollout) end(record *v1alpha1.GitOpsRollout, next *v1alpha1.Run) Write {
	w := Write{Record: record.DeepCopy()}
	if spec := &w.Record.Spec; next == nil {
		spec.Outcome = v1alpha1.RolloutAbandoned
		w.add(in.Now, v1alpha1.ReasonRolloutAbandoned, "the policy no longer has a rollout, so every cluster takes its spec at once")
	} else {
		spec.Outcome = v1alpha1.RolloutSuperseded
		w.add(in.Now, v1alpha1.ReasonRolloutSuperseded, "%s has taken its place", next.Name)
	}
	w.Record.Spec.Ended = new(metav1.NewTime(in.Now))
	return w
}

// advance adds what has happened to the record of the present run, which is nil if there is none yet.
func (in *Rollout) advance(record *v1alpha1.GitOpsRollout, run *v1alpha1.Run) Write {
	w := Write{Record: record.DeepCopy()}
	if record == nil {
		w = in.start(run)
	}
	spec := &w.Record.Spec
	in.noteApprovals(&w, run)
	for _, stage := range run.PassedStages {
		if !slices.ContainsFunc(spec.Run.PassedStages, func(old v1alpha1.PassedStage) bool { return old.Name == stage.Name }) {
			w.add(in.Now, v1alpha1.ReasonStagePassed, "stage %s has taken the change and soaked", stage.Name)
		}
	}
	in.noteOutcome(&w, run)
	for _, stage := range in.Status.Stages {
		waited := slices.ContainsFunc(spec.Stages, func(old v1alpha1.StageStatus) bool { return old.Name == stage.Name && old.State == stage.State })
		if stage.State == v1alpha1.StageWaitingForSignOff && !waited {
			w.add(in.Now, v1alpha1.ReasonWaitingForSignOff, "%s", rollout.SignOffMessage(stage.Name, run.Name))
		}
	}
	spec.Run, spec.Clusters, spec.Stages = *run.DeepCopy(), in.Status.Progress, slices.Clone(in.Status.Stages)
	return w
}

func (in *Rollout) start(run *v1alpha1.Run) Write {
	w := Write{Record: &v1alpha1.GitOpsRollout{
		ObjectMeta: metav1.ObjectMeta{Namespace: in.Policy.Namespace, Name: run.Name},
		Spec:       v1alpha1.GitOpsRolloutSpec{Policy: in.Policy.Name, Outcome: v1alpha1.RolloutProgressing, Started: metav1.NewTime(in.Now)},
	}}
	spec, changes := &w.Record.Spec, in.changes()
	spec.Changes = changes[:min(len(changes), v1alpha1.MaxRecordedChanges)]
	spec.MoreChanges = int32(len(changes) - len(spec.Changes))
	spec.Run.Versions = run.Versions
	w.add(in.Now, v1alpha1.ReasonRolloutStarted, "%s rolls out %s", run.Name, Describe(spec))
	return w
}

// changes compares the policy with the last rollout that completed or, if there is none, with an empty policy.
func (in *Rollout) changes() []v1alpha1.FieldChange {
	completed := cmp.Or(cmp.Or(in.Policy.Status.Rollout, &v1alpha1.RolloutStatus{}).Completed, &v1alpha1.CompletedRollout{})
	var before v1alpha1.GitOpsPolicySpec
	_ = json.Unmarshal(completed.Spec.Raw, &before) // One that is missing or damaged reads as empty.
	// Both specs have come from JSON, and so can be encoded.
	differences, _ := fielddiff.Compare("spec", new(before.Staged()), new(in.Policy.Spec.Staged()))
	var changes []v1alpha1.FieldChange
	add := func(path, from, to string) {
		changes = append(changes, v1alpha1.FieldChange{Path: text.Clean(path, maxPathLength), From: text.Clean(from, maxValueLength), To: text.Clean(to, maxValueLength)})
	}
	if completed.AgentImage != in.AgentImage {
		add("agentImage", completed.AgentImage, in.AgentImage)
	}
	// The objects go last, so that they crowd nothing else out.
	for _, objects := range []bool{false, true} {
		for _, d := range differences {
			if strings.HasPrefix(d.Path, "spec.objects.items") == objects {
				add(d.Path, string(d.From), string(d.To))
			}
		}
	}
	return changes
}

// Describe says in a few words what a run changes.
func Describe(spec *v1alpha1.GitOpsRolloutSpec) string {
	var parts, paths []string
	for _, v := range spec.Run.Versions {
		parts = append(parts, "version "+v.Version)
	}
	for _, change := range spec.Changes {
		paths = append(paths, change.Path)
	}
	if len(paths) > 0 {
		parts = append(parts, "changes of "+text.ListOf(paths, len(paths)+int(spec.MoreChanges)))
	}
	return cmp.Or(strings.Join(parts, ", "), "a change of approvals, of a template's input or of the clusters")
}

func (in *Rollout) noteApprovals(w *Write, run *v1alpha1.Run) {
	spec, approvals := &w.Record.Spec, in.Approvals.SignOffs(run.Name)
	for _, v := range run.Versions {
		version, _ := operatorversion.Parse(v.Version) // The planner has parsed it.
		approvals = append(approvals, in.Approvals.Of(version)...)
	}
	for i := range spec.Approvals {
		old := &spec.Approvals[i]
		if spec.Ended == nil && !old.Deleted && !in.Approvals.Has(&old.ApprovalRecord) {
			old.Deleted = true
			w.add(in.Now, v1alpha1.ReasonApprovalDeleted, "GitOpsApproval %s, of %s, was deleted", old.Name, old.ApprovedBy)
		}
	}
	for _, record := range approvals.Records() {
		// An approval that a restore brings back has another creation time, and is not a new one.
		known := slices.ContainsFunc(spec.Approvals, func(old v1alpha1.RunApproval) bool {
			return !old.Deleted && old.Name == record.Name && old.ApprovedBy == record.ApprovedBy && old.Version == record.Version && old.Stage == record.Stage
		})
		if known || len(spec.Approvals) >= v1alpha1.MaxRecordedApprovals {
			continue
		}
		spec.Approvals = append(spec.Approvals, v1alpha1.RunApproval{ApprovalRecord: record})
		w.add(in.Now, v1alpha1.ReasonApproved, "%s", DescribeApproval(&record))
	}
}

// DescribeApproval says who approved what.
func DescribeApproval(a *v1alpha1.ApprovalRecord) string {
	what := Approver(a) + " approved " + a.Version
	if a.Stage != "" {
		what = Approver(a) + " signed off stage " + a.Stage
	}
	if len(a.OverrideFreezes) > 0 {
		what += ", overriding freeze " + strings.Join(a.OverrideFreezes, " and ")
	}
	if a.Reason != "" {
		what += " (" + a.Reason + ")"
	}
	return what
}

// Approver returns the name in an approval, and marks one that nobody has checked.
func Approver(a *v1alpha1.ApprovalRecord) string {
	if a.Identity != v1alpha1.IdentityVerified {
		return "[unverified] " + a.ApprovedBy
	}
	return a.ApprovedBy
}

func (in *Rollout) noteOutcome(w *Write, run *v1alpha1.Run) {
	spec, outcome := &w.Record.Spec, in.Status.State
	switch {
	case run.Complete && outcome != v1alpha1.RolloutHalted:
		outcome = v1alpha1.RolloutComplete
	case outcome == v1alpha1.RolloutComplete:
		outcome = v1alpha1.RolloutProgressing
	}
	if outcome == spec.Outcome {
		return
	}
	spec.Outcome, spec.Ended = outcome, nil
	switch clusters := in.Status.Progress; outcome {
	case v1alpha1.RolloutComplete:
		spec.Ended = new(metav1.NewTime(in.Now))
		w.add(in.Now, v1alpha1.ReasonRolloutCompleted, "%s is complete: of %d clusters, %d are done, %d failed and %d were skipped",
			run.Name, clusters.Total(), clusters.Done, clusters.Failed, clusters.Waiting)
	case v1alpha1.RolloutHalted:
		w.add(in.Now, v1alpha1.ReasonRolloutHalted, "%s is halted: %s", run.Name, in.Status.Message)
	case v1alpha1.RolloutPaused:
		w.add(in.Now, v1alpha1.ReasonRolloutPaused, "%s is paused", run.Name)
	default:
		w.add(in.Now, v1alpha1.ReasonRolloutResumed, "%s goes on", run.Name)
	}
}

func (w *Write) add(now time.Time, reason, format string, args ...any) {
	event := v1alpha1.RolloutEvent{Time: metav1.NewTime(now), Reason: reason, Message: text.Clean(fmt.Sprintf(format, args...), v1alpha1.MaxMessageLength)}
	spec := &w.Record.Spec
	w.Events, spec.Events = append(w.Events, event), append(spec.Events, event)
	if len(spec.Events) > v1alpha1.MaxRecordedEvents {
		spec.Events, spec.MoreEvents = slices.Delete(spec.Events, firstEvents, firstEvents+1), spec.MoreEvents+1
	}
}

// Sort puts the records of one policy in the order of their runs.
func Sort(records []*v1alpha1.GitOpsRollout) {
	slices.SortFunc(records, func(a, b *v1alpha1.GitOpsRollout) int {
		return cmp.Or(cmp.Compare(a.Spec.Run.Number, b.Spec.Run.Number), a.Spec.Started.Compare(b.Spec.Started.Time), cmp.Compare(a.Name, b.Name))
	})
}
