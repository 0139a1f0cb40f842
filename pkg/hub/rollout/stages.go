package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// noStage is the stage of a canary in a policy that has stages.
const noStage = -1

// stage is one of the policy's stages, or the one with no name that comes last and has every cluster that is left.
type stage struct {
	v1alpha1.Stage
	selector labels.Selector
}

// parseStages returns an error for the first selector that cannot be read. Such a stage has no clusters.
func parseStages(rules *v1alpha1.Rollout) (stages []stage, first error) {
	for i, s := range append(slices.Clone(rules.Stages), v1alpha1.Stage{}) {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(s.Clusters, &metav1.LabelSelector{}))
		if err != nil {
			selector, first = labels.Nothing(), cmp.Or(first, fmt.Errorf("correct rollout.stages[%d].clusters: %w", i, err))
		}
		s.MaxConcurrency, s.MaxFailures = cmp.Or(s.MaxConcurrency, rules.MaxConcurrency), cmp.Or(s.MaxFailures, rules.MaxFailures)
		stages = append(stages, stage{s, selector})
	}
	return stages, first
}

func firstSelecting(stages []stage, clusterLabels map[string]string) int {
	return slices.IndexFunc(stages, func(s stage) bool { return s.selector.Matches(labels.Set(clusterLabels)) })
}

// StageOf returns the stage of a cluster with some labels. It returns nil for a canary, and for a cluster that no stage selects.
func StageOf(rules *v1alpha1.Rollout, clusterLabels map[string]string) *v1alpha1.Stage {
	if rules == nil || len(rules.Stages) == 0 {
		return nil
	}
	stages, _ := parseStages(rules) // The rollout's status reports a selector that cannot be read.
	canaries, err := metav1.LabelSelectorAsSelector(rules.Canaries)
	if i := firstSelecting(stages, clusterLabels); i < len(rules.Stages) && (err != nil || !canaries.Matches(labels.Set(clusterLabels))) {
		return &rules.Stages[i]
	}
	return nil
}

// stageOf returns the index of a cluster's stage. In a policy with no stages, all clusters share the one with no name.
func (p *pass) stageOf(c *cluster) int {
	if c.canary && len(p.stages) > 1 {
		return noStage
	}
	return firstSelecting(p.stages, c.Labels)
}

// stageName returns "" for a cluster in none of the policy's stages.
func (p *pass) stageName(c *cluster) string {
	if c.stage == noStage {
		return ""
	}
	return p.stages[c.stage].Name
}

// stageNamed returns the index of a stage, or else of the last.
func (p *pass) stageNamed(name string) int {
	return slices.IndexFunc(p.stages, func(s stage) bool { return s.Name == name || s.Name == "" })
}

// scale returns a number, or a percentage of some clusters. The API server has checked its form.
func scale(value *intstr.IntOrString, clusters, fallback int, roundUp bool) int {
	if value == nil {
		return fallback
	}
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, clusters, roundUp)
	return scaled
}

func (p *pass) maxFailuresOf(stage int) int {
	if stage == noStage {
		return 0
	}
	return scale(p.stages[stage].MaxFailures, p.index.stage(stage).members, 0, false)
}

// slotsOf returns how many more of a stage's clusters may be in progress. Relapses can make that negative.
func (p *pass) slotsOf(stage int) int {
	x := p.index.stage(stage)
	return scale(p.stages[stage].MaxConcurrency, x.members, p.index.size, true) - x.progress[running]
}

// overBudget returns the first stage that has more of some clusters than its maxFailures, and those clusters.
func (p *pass) overBudget(clusters []*cluster) (stage int, over []*cluster) {
	byStage := map[int][]*cluster{}
	for _, c := range clusters {
		byStage[c.stage] = append(byStage[c.stage], c)
	}
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		if len(byStage[stage]) > p.maxFailuresOf(stage) {
			return stage, byStage[stage]
		}
	}
	return 0, nil
}

// frontier is the last stage whose clusters may be admitted, and what the next one waits for.
type frontier struct {
	stage int
	// waitsFor is empty if that is only the stage's own clusters.
	waitsFor string
	soakEnds time.Time
}

// advance finds the frontier. A stage passes only when a later one waits for it, and then stays passed for that run, so
// a brief outage in one ring does not hold up the next for another whole soak.
func (r *round) advance() frontier {
	for stage := range r.lastQueuedStage() {
		if at, passed := r.passStage(stage); !passed {
			return at
		}
	}
	return frontier{stage: len(r.stages) - 1}
}

// passStage reports whether the stages after one may begin, and records that in the run.
func (r *round) passStage(stage int) (frontier, bool) {
	s, x, run := r.stages[stage], r.index.stage(stage), r.nextRun
	waits := func(format string, args ...any) (frontier, bool) {
		return frontier{stage: stage, waitsFor: fmt.Sprintf(format, args...)}, false
	}
	at := slices.IndexFunc(run.PassedStages, func(passed v1alpha1.PassedStage) bool { return passed.Name == s.Name })
	soaked := readVersions(slices.Collect(maps.Keys(x.proved)))
	switch untried := r.untriedBy(stage, soaked); {
	case x.relapsed > 0:
		return frontier{stage: stage}, false
	case at >= 0 && r.untriedBy(stage, readVersions(run.PassedStages[at].Versions)) == "":
		return frontier{}, true
	case x.members == 0:
		return waits("none of the policy's clusters is in stage %s (%s); label one, or remove the stage", s.Name, s.selector)
	case x.members == x.exempt:
		return frontier{}, true
	case x.unfinished > 0:
		return frontier{stage: stage}, false
	case r.index.wantedChanged > 0:
		return waits("waiting for the change to be recorded in each cluster's GitOpsTarget")
	case x.soakEnds.size() == 0:
		return waits("waiting for a cluster of stage %s to be Ready on the change", s.Name)
	case untried != "":
		return waits("waiting for a cluster of stage %s to be offered %s; check that its catalog is up to date", s.Name, untried)
	}
	if ends, _ := x.soakEnds.last(); !r.clock.reached(ends) {
		return frontier{stage, fmt.Sprintf("stage %s soaks until %s", s.Name, ends.UTC().Format(time.RFC3339)), ends}, false
	}
	passed := v1alpha1.PassedStage{Name: s.Name, Versions: soaked.list()}
	if at >= 0 {
		run.PassedStages[at] = passed
	} else {
		run.PassedStages = append(run.PassedStages, passed)
	}
	return frontier{}, true
}

// untriedBy returns a version that a later stage would take, and that a stage could take but has not reached, or "".
// Without this check, a stage whose catalogs lag would pass with nothing to do.
func (r *round) untriedBy(stage int, reached versions) string {
	var untried []string
	for key := range r.index.queue {
		version := r.cache.version(key.version.Version)
		if key.stage <= stage || !key.version.upgrade || version.Compare(reached[key.version.Track]) <= 0 {
			continue
		}
		for upgrader := range r.index.stage(stage).upgraders {
			if upgrader.track == key.version.Track && r.cache.parsedLimits(upgrader.limits).limits.AllowsVersion(version) {
				untried = append(untried, key.version.Version)
			}
		}
	}
	slices.Sort(untried)
	return strings.Join(slices.Compact(untried), ", ")
}

// skippedByStages reports whether an earlier stage has passed a higher version than a step's, which nobody has run.
func (r *round) skippedByStages(step versionStep) bool {
	version := r.cache.version(step.Version)
	return step.upgrade && step.listed && !r.proven(step.Track, version) && slices.ContainsFunc(r.nextRun.PassedStages, func(passed v1alpha1.PassedStage) bool {
		return readVersions(passed.Versions)[step.Track].Compare(version) > 0
	})
}

// soakEndOf returns when a cluster that proves the change has done so for its stage's soakTime.
func (p *pass) soakEndOf(c *cluster) time.Time {
	soak, since := p.stages[c.stage].SoakTime, c.Target.Status.HealthySince
	if soak == nil || since == nil || c.onlyReports() {
		return time.Unix(0, 0)
	}
	start := since.Time
	if a := c.spec.Admission; a != nil && a.Agent != nil && a.Agent.RunningSince != nil {
		start = later(start, a.Agent.RunningSince.Time)
	}
	return start.Add(soak.Duration + p.feedbackAge(c.Target)).UTC()
}

// holdsUpLaterStages reports whether clusters of a later stage are queued, and a stage has yet to pass.
func (r *round) holdsUpLaterStages(stage int) bool {
	if stage == r.frontier.stage && r.frontier.waitsFor != "" {
		return true
	}
	x, run := r.index.stage(stage), cmp.Or(r.nextRun, &v1alpha1.Run{})
	passed := slices.ContainsFunc(run.PassedStages, func(passed v1alpha1.PassedStage) bool { return passed.Name == r.stages[stage].Name })
	return !passed && stage < r.lastQueuedStage() && (x.members == 0 || x.members > x.exempt)
}

func (r *round) lastQueuedStage() (last int) {
	for key := range r.index.queue {
		last = max(last, key.stage)
	}
	return last
}

// stageStatuses sums up the policy's stages.
func (r *round) stageStatuses() []v1alpha1.StageStatus {
	var statuses []v1alpha1.StageStatus
	for i, s := range r.rules.Stages {
		status := v1alpha1.StageStatus{Name: s.Name, Progress: countProgress(r.index.stage(i).progress), State: v1alpha1.StageDone}
		if run := r.nextRun; run != nil && run.Digest == r.digest {
			if signOff := r.approvals.SignOff(run.Name, s.Name); signOff != nil {
				status.SignedOffBy = signOff.Spec.ApprovedBy
			}
		}
		x := r.index.stage(i)
		soakEnds, _ := x.soakEnds.last()
		switch failed := int(status.Failed) > r.maxFailuresOf(i); {
		case r.awaitingSignOff[i] && (!failed || !r.halted):
			status.State = v1alpha1.StageWaitingForSignOff
		case failed:
			status.State = v1alpha1.StageFailed
		case status.InProgress > 0:
			status.State = v1alpha1.StageProgressing
		case x.unfinished > 0:
			status.State = v1alpha1.StageWaiting
		case !r.holdsUpLaterStages(i):
		case x.soakEnds.size() > 0 && !r.clock.reached(soakEnds):
			status.State, status.SoakEnds = v1alpha1.StageSoaking, new(metav1.NewTime(soakEnds))
		default:
			status.State = v1alpha1.StageWaiting
		}
		statuses = append(statuses, status)
	}
	return statuses
}
