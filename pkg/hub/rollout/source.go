package rollout

import (
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/applicationcheck"
)

// sourceIndex adds up the targets of the policy that another promotes from.
type sourceIndex struct {
	targets map[string]*sourceTarget
	// size is the number of targets that count.
	size int
	// withoutSpec are those that have not been given a spec, and so may turn out to be on any track.
	withoutSpec nameSet
	tracks      map[v1alpha1.Track]*sourceTrack
	// timers has the clusters by when they stop or start counting, because they have left the source or have an exemption.
	timers set[time.Time]
}

// sourceTarget is a target, and what the index has on it.
type sourceTarget struct {
	*v1alpha1.GitOpsTarget
	counts bool
	timer  time.Time
	// soaking is the version on which the cluster is healthy, or "", and soakEnds when that will have soaked.
	soaking  string
	soakEnds time.Time
}

// sourceTrack adds up the targets on one track.
type sourceTrack struct {
	// unhealthy are not soaking any version, and awaitingChange have a hold.
	unhealthy, awaitingChange nameSet
	soaking                   counter[string]
	soakEnds                  set[time.Time]
}

func newSourceIndex() sourceIndex {
	return sourceIndex{
		targets: map[string]*sourceTarget{}, withoutSpec: newNameSet(), tracks: map[v1alpha1.Track]*sourceTrack{}, timers: newSet(time.Time.Compare),
	}
}

// update takes in the source's changes. If the rules have changed, every target's soak may have too.
func (x *sourceIndex) update(p *pass, rulesChanged bool) {
	for _, name := range p.Source.Removed {
		x.remove(name)
	}
	var stale []*v1alpha1.GitOpsTarget
	if rulesChanged {
		for _, t := range x.targets {
			stale = append(stale, t.GitOpsTarget)
		}
	}
	for due, name := range x.timers.all() {
		if due.After(p.Now) {
			break
		}
		stale = append(stale, x.targets[name].GitOpsTarget)
	}
	for _, target := range append(stale, p.Source.Targets...) {
		x.remove(target.Namespace)
		x.targets[target.Namespace] = p.evaluateSource(target)
		x.add(x.targets[target.Namespace], 1)
	}
}

func (p *pass) evaluateSource(target *v1alpha1.GitOpsTarget) *sourceTarget {
	t, at := &sourceTarget{GitOpsTarget: target}, clock{now: p.Now}
	if p.rules == nil || p.rules.PromoteFrom == nil {
		return t
	}
	t.counts = stillCounts(target, &at)
	given := t.Spec.Install
	if a := t.Spec.Admission; given != nil && (a == nil || a.Result == v1alpha1.AdmissionSucceeded || a.WaitingSince != nil) {
		// An exempt cluster holds up no promotion, unless it is on a change that has not gone well.
		_, exempt := activeFreeze(given.Freezes, &at)
		t.counts = t.counts && !exempt
	}
	t.timer = at.next
	// A status of an earlier generation stays as it is until the cluster answers, and so proves nothing.
	status := &t.Status
	if status.ObservedGeneration == t.Generation && status.HealthySince != nil && given != nil && status.Revision == given.Revision &&
		(!given.Enforced() || applicationcheck.Judge(given.Applications, status.Applications).Problem == "") {
		t.soaking = p.cache.settledOn(target).String()
		t.soakEnds = status.HealthySince.Add(successTime(t.Spec.Admission, p.rules.PromoteFrom.SoakTime.Duration)).Add(p.feedbackAge(target))
	}
	return t
}

func (x *sourceIndex) remove(name string) {
	if t := x.targets[name]; t != nil {
		x.add(t, -1)
		delete(x.targets, name)
	}
}

// add counts a target if n is 1, and undoes that if n is -1.
func (x *sourceIndex) add(t *sourceTarget, n int) {
	name := t.Namespace
	if !t.timer.IsZero() {
		x.timers.add(t.timer, name, n)
	}
	if !t.counts {
		return
	}
	x.size += n
	if x.withoutSpec.addIf(t.Spec.Install == nil, name, n); t.Spec.Install == nil {
		return
	}
	key := t.Spec.Install.Operator.Track()
	track := remember(x.tracks, key, func() *sourceTrack {
		return &sourceTrack{newNameSet(), newNameSet(), counter[string]{}, newSet(time.Time.Compare)}
	})
	track.awaitingChange.addIf(t.Spec.Hold != nil, name, n)
	if track.unhealthy.addIf(t.soaking == "", name, n); t.soaking != "" {
		track.soaking.add(t.soaking, n)
		track.soakEnds.add(t.soakEnds, name, n)
	}
	if track.unhealthy.size()+track.soakEnds.size() == 0 {
		delete(x.tracks, key)
	}
}

// firstUnhealthy returns the first target that is, or may be, on a track and is not soaking a version, or nil.
func (x *sourceIndex) firstUnhealthy(track v1alpha1.Track) *sourceTarget {
	if t := x.tracks[track]; t != nil {
		return x.firstOf(x.withoutSpec, t.unhealthy)
	}
	return x.firstOf(x.withoutSpec)
}

// firstAwaitingChange returns the first target on any other track that has a hold, or nil.
func (x *sourceIndex) firstAwaitingChange(except v1alpha1.Track) *sourceTarget {
	var sets []nameSet
	for key, track := range x.tracks {
		if key != except {
			sets = append(sets, track.awaitingChange)
		}
	}
	return x.firstOf(sets...)
}

func (x *sourceIndex) firstOf(sets ...nameSet) *sourceTarget {
	var first *sourceTarget
	for _, s := range sets {
		if _, name, ok := s.first(); ok && (first == nil || name < first.Namespace) {
			first = x.targets[name]
		}
	}
	return first
}
