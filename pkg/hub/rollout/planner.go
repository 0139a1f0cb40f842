package rollout

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// Planner decides for one policy, pass after pass. It keeps each cluster's last evaluation in an index,
// so a pass costs as much as the clusters that changed, the canaries and the clusters that have failed.
// Everything that it keeps follows from its inputs, so it may be thrown away at any time.
// It is not safe for concurrent use.
type Planner struct {
	clusters map[string]*cluster
	// members is the number of clusters that have not departed.
	members int
	index   index
	records targetRecords
	source  sourceIndex
	cache   *cache

	// stale are the clusters that the next pass has to evaluate, even if they do not change.
	stale map[string]bool
	// timers has each cluster by the time at which its evaluation runs out of date.
	timers set[time.Time]
	// lastShared, lastCompleted and lastGates are those of the last pass.
	lastShared    *shared
	lastCompleted int64
	lastGates     gates
}

// NewPlanner returns a planner that knows no cluster.
func NewPlanner() *Planner {
	return &Planner{
		clusters: map[string]*cluster{}, index: newIndex(), records: newTargetRecords(), source: newSourceIndex(), cache: newCache(),
		stale: map[string]bool{}, timers: newSet(time.Time.Compare),
	}
}

// shared is all that the evaluation of a cluster reads, apart from the cluster itself, the clock, the number
// of the last completed rollout and the failures in the annotation. When it changes, every cluster is evaluated again.
type shared struct {
	// exists is false if the policy is missing.
	exists      bool
	remediation v1alpha1.RemediationAction
	// rules is nil if the policy has no rollout.
	rules *v1alpha1.Rollout
	// baseline is the last spec that completed, or nil.
	baseline *v1alpha1.GitOpsPolicySpec
	// promoted are the stored promotions, and reached the ceilings of the last completed rollout.
	promoted, reached versions
	// agentImage is the manager's, and baselineAgent that of the last completed rollout.
	agentImage, baselineAgent string
	hubFeedbackAge            time.Duration
	freezes                   []v1alpha1.Freeze
	approvals                 approval.Set
	run                       storedRun
}

// pass is one call of [Planner.Step].
type pass struct {
	*Planner
	*Input
	shared
	clock clock
	// name is the policy's namespace/name.
	name string
	// canarySelector matches no cluster if rollout.canaries is absent, or if canaryError is set.
	canarySelector labels.Selector
	canaryError    error
	// stages are the policy's, and one more for the clusters that are left. stageError is set if one cannot be read.
	stages          []stage
	stageError      error
	freezeSelectors []labels.Selector
	// lastRun is the one on record and nextRun the one to record, or nil. digest is that of a run that starts now.
	lastRun, nextRun *v1alpha1.Run
	digest           string
	// stored is the policy's status.rollout, and memory its annotation.
	stored v1alpha1.RolloutStatus
	memory memory
	// number is that of the rollout that is open.
	number int64
	// passedVersions and failedVersions are the versions that clusters have tried.
	passedVersions, failedVersions versionSet
	// evaluated are the clusters that this pass has evaluated. They include all the canaries, and all that are retrying.
	evaluated map[string]*cluster
	// missing stand in for failed clusters that a restore has not yet brought back.
	missing []*cluster
	out     Outcome
}

// Step is like [Decide], but the input's Members, Departed and Source.Targets need hold only what
// has changed since the last step, in any order. Ref has to stay the same, and Now must not go back.
//
// The outcome's Decisions are those of the members that were decided again, which include all that
// were given. Any other member's last decision stands. The rest of the outcome is about the whole fleet.
func (planner *Planner) Step(in *Input) Outcome {
	p := &pass{Planner: planner, Input: in, clock: clock{now: in.Now}, name: in.Ref.String(), evaluated: map[string]*cluster{}}
	p.takeChanges()
	p.readPolicy()
	p.evaluateStale()
	if p.rules == nil {
		p.admitAll()
	} else {
		p.rollOut()
	}
	p.conclude()
	return p.out
}

// takeChanges replaces the clusters that have changed, and marks them stale, like those whose timers have run out.
func (p *pass) takeChanges() {
	for _, name := range p.Removed {
		p.remove(name)
	}
	for i := range p.Departed {
		p.replace(&p.Departed[i], true)
	}
	for i := range p.Members {
		p.replace(&p.Members[i], false)
	}
	for due, name := range p.timers.all() {
		if due.After(p.Now) {
			break
		}
		p.stale[name] = true
	}
	for name := range p.stale {
		p.readTarget(p.clusters[name])
	}
	p.cache.trim(len(p.clusters))
}

func (p *pass) replace(m *Member, departed bool) {
	p.remove(m.Cluster)
	p.clusters[m.Cluster], p.stale[m.Cluster] = &cluster{Member: *m, departed: departed}, true
	if !departed {
		p.members++
	}
}

func (p *pass) remove(name string) {
	c := p.clusters[name]
	if c == nil {
		return
	}
	p.setCounted(c, false)
	p.index.remove(c)
	p.timers.add(c.timer, name, -1)
	if !c.departed {
		p.members--
	}
	delete(p.clusters, name)
	delete(p.stale, name)
}

// evaluateStale evaluates every cluster whose last evaluation may no longer hold.
func (p *pass) evaluateStale() {
	// The copy keeps a caller that edits the policy in place from changing what the next pass compares with.
	present := p.shared
	present.rules, present.approvals = p.rules.DeepCopy(), slices.Clone(p.approvals)
	present.freezes = (&v1alpha1.GitOpsPolicySpec{Freezes: p.freezes}).DeepCopy().Freezes
	changed := p.lastShared == nil || !reflect.DeepEqual(p.lastShared, &present)
	p.source.update(p, changed)
	switch {
	case changed || p.completedNumber() < p.lastCompleted:
		for _, c := range p.clusters {
			p.evaluate(c)
		}
	case p.completedNumber() > p.lastCompleted:
		p.evaluateAll(p.index.inOpenRollout.names())
	}
	p.lastShared, p.lastCompleted = &present, p.completedNumber()
	p.evaluateAll(slices.Collect(maps.Keys(p.stale)))
	p.evaluateAll(slices.Collect(maps.Keys(p.memory.byCluster)))
	// A map that was only cleared would keep its size, and every later pass would pay for ranging over it.
	p.stale = map[string]bool{}
	for _, c := range p.missing {
		p.index.put(c, p.factsOf(c))
	}
}

func (p *pass) evaluateAll(names []string) {
	for _, name := range names {
		if c := p.clusters[name]; c != nil {
			p.evaluate(c)
		}
	}
}

// change applies something that the rollout as a whole has decided for a cluster.
func (p *pass) change(c *cluster, apply func(*cluster)) {
	p.evaluate(c)
	apply(c)
	p.index.put(c, p.factsOf(c))
	p.stale[c.Cluster] = true
}

// where returns, sorted by name, those of the evaluated clusters that count in the rollout and pass a test.
func (p *pass) where(keep func(*cluster) bool) []*cluster {
	kept := sliceutil.Filter(p.missing, keep)
	for _, c := range p.evaluated {
		if c.counted && keep(c) {
			kept = append(kept, c)
		}
	}
	slices.SortFunc(kept, func(a, b *cluster) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return kept
}

// conclude turns the evaluated clusters into decisions, and notes when each has to be evaluated again.
func (p *pass) conclude() {
	members := p.where(func(c *cluster) bool { return !c.departed })
	p.out.Decisions = make([]Decision, len(members))
	for i, c := range members {
		p.withdrawOutdated(c)
		p.out.Decisions[i] = p.decision(c)
	}
	for name, c := range p.evaluated {
		// A changed admission holds the present time, so it is decided again until it has been written.
		if c.counted && (c.canary || p.retrying(c) || c.admissionChanged()) {
			p.stale[name] = true
		}
		p.timers.add(c.timer, name, -1)
		if c.timer = c.clock.next; !c.timer.IsZero() {
			p.timers.add(c.timer, name, 1)
		}
	}
	for _, c := range p.missing {
		p.index.remove(c)
	}
	if due, _, ok := p.timers.first(); ok {
		p.clock.reached(due)
	}
	p.out.RecheckAt = p.clock.next.UTC()
}
