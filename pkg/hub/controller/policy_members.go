package controller

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/gather"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// resolvePatience is how long a decision waits for the policy to be resolved for all its clusters. After
// that, those that are left lose their permits until they are resolved, which costs each one more write.
const resolvePatience = 3 * time.Second

// members reads the clusters of one policy that have changed, and collects them for the planner.
type members struct {
	ref, source v1alpha1.PolicyReference
	hub         *hubView
	resolver    *policyResolver

	// stale has the clusters to read again. allStale stands for all of them.
	stale    sets.Set[string]
	allStale bool
	// changed has the clusters that were read since the planner last ran.
	changed map[string]clusterReading
	// following has the clusters that follow the policy, and leavers those that have just ceased to.
	following map[string]editCheck
	leavers   sets.Set[string]

	// unresolved has the clusters that wait to be resolved, in order, and queued is the same as a set.
	unresolved      []string
	queued          sets.Set[string]
	unresolvedSince time.Time
	// resuming means that a new leader is resolving a policy that the last one had acted on. It has nothing
	// to withdraw, so it takes as long as it needs, and a restart writes nothing.
	resuming bool

	// failed has the clusters whose templates failed.
	failed sets.Set[string]
	// recheck has the clusters whose reading may change without an event. They are read again at recheckAt.
	recheck   sets.Set[string]
	recheckAt time.Time
}

// clusterReading is what one cluster is to the policy. Any field may be nil.
type clusterReading struct {
	member, departed *rollout.Member
	// sourceTarget is the cluster's target if that names the policy's source.
	sourceTarget *v1alpha1.GitOpsTarget
}

// editCheck remembers whether a target's spec was edited by hand. The check takes a digest of the whole
// spec, so it is made once for each generation.
type editCheck struct {
	uid        types.UID
	generation int64
	edited     bool
}

func newMembers(ref v1alpha1.PolicyReference, hub *hubView, resolver *policyResolver) *members {
	return &members{
		ref: ref, hub: hub, resolver: resolver, changed: map[string]clusterReading{}, following: map[string]editCheck{},
		stale: sets.New[string](), leavers: sets.New[string](), queued: sets.New[string](), failed: sets.New[string](), recheck: sets.New[string](),
	}
}

func (m *members) markStale(clusters sets.Set[string]) { maps.Copy(m.stale, clusters) }

func (m *members) empty() bool { return len(m.following) == 0 }

// readStale reads the stale clusters. It runs no template: a cluster that needs that joins the unresolved.
func (m *members) readStale(policy *resolve.Policy) {
	if !time.Now().Before(m.recheckAt) {
		m.markStale(m.recheck)
		m.recheck, m.recheckAt = sets.New[string](), time.Time{}
	}
	if m.allStale {
		m.markAllStale(policy != nil)
	}
	for len(m.stale) > 0 {
		stale := sets.List(m.stale)
		m.stale = sets.New[string]()
		for _, cluster := range stale {
			m.read(policy, cluster, false)
		}
	}
}

func (m *members) markAllStale(policyExists bool) {
	m.allStale = false
	m.resolver.forgetReaders()
	m.markStale(sets.KeySet(m.following))
	m.markStale(m.recheck)
	for _, addOn := range m.hub.Followers(m.ref) {
		m.stale.Insert(addOn.Namespace)
	}
	if !policyExists {
		return
	}
	targets := m.hub.TargetsOf(m.ref)
	if m.promotes() {
		targets = append(targets, m.hub.TargetsOf(m.source)...)
	}
	for _, target := range targets {
		m.stale.Insert(target.Namespace)
	}
}

func (m *members) promotes() bool { return m.source != v1alpha1.PolicyReference{} }

// resolveNext resolves the cluster that has waited longest.
func (m *members) resolveNext(policy *resolve.Policy) {
	cluster := m.unresolved[0]
	m.unresolved = m.unresolved[1:]
	m.queued.Delete(cluster)
	m.read(policy, cluster, true)
}

// awaitsResolution reports whether the next decision should wait for the unresolved clusters.
func (m *members) awaitsResolution() bool {
	if len(m.unresolved) == 0 {
		m.resuming = false
		return false
	}
	return m.resuming || time.Since(m.unresolvedSince) < resolvePatience
}

func (m *members) read(policy *resolve.Policy, name string, runTemplates bool) {
	target, uncached := m.hub.targets.get(name)
	var reading clusterReading
	var holdReason string
	if addOn := m.hub.store.AddOn(name); addOn != nil && resolve.PolicyOf(addOn) == m.ref {
		cluster := m.hub.Cluster(name)
		wanted := m.resolver.resolve(policy, addOn, cluster, runTemplates)
		reading.member = new(gather.Member(addOn, cluster, target, m.checkEdit(name, target), wanted))
		m.leavers.Delete(name)
		if wanted.Hold != nil {
			holdReason = wanted.Hold.Reason
		}
	} else {
		m.leave(name)
		if policy != nil && target != nil && target.Spec.Policy == m.ref {
			reading.departed = new(rollout.NewMember(name, m.hub.Cluster(name), target))
		}
	}
	if m.promotes() && target != nil && target.Spec.Policy == m.source {
		reading.sourceTarget = target
	}
	m.changed[name] = reading

	if holdReason == v1alpha1.ReasonWaitingToResolve {
		m.queueToResolve(name)
	}
	m.noteTemplateFailure(name, holdReason == v1alpha1.ReasonTemplateFailed)
	// The wait for OCM ends by itself. A target that is deleted before the cache has seen it brings no event.
	if holdReason == v1alpha1.ReasonWaitingForOCM || uncached {
		if m.recheck.Insert(name); m.recheckAt.IsZero() {
			m.recheckAt = time.Now().Add(resolve.AttachGrace)
		}
	} else {
		m.recheck.Delete(name)
	}
}

func (m *members) checkEdit(cluster string, target *v1alpha1.GitOpsTarget) bool {
	check := m.following[cluster]
	if target == nil {
		check = editCheck{}
	} else if check.uid != target.UID || check.generation != target.Generation {
		check = editCheck{uid: target.UID, generation: target.Generation, edited: gather.Edited(target)}
	}
	m.following[cluster] = check
	return check.edited
}

func (m *members) leave(cluster string) {
	if _, followed := m.following[cluster]; followed {
		delete(m.following, cluster)
		m.leavers.Insert(cluster)
		m.resolver.forget(cluster)
	}
}

func (m *members) queueToResolve(cluster string) {
	if len(m.unresolved) == 0 {
		m.unresolvedSince = time.Now()
	}
	if !m.queued.Has(cluster) {
		m.queued.Insert(cluster)
		m.unresolved = append(m.unresolved, cluster)
	}
}

// noteTemplateFailure has all the failed clusters read again when one recovers. Once the templates have
// exceeded a limit for several clusters, the Resolver refuses the rest until one of those changes.
func (m *members) noteTemplateFailure(cluster string, failed bool) {
	switch {
	case failed:
		m.failed.Insert(cluster)
	case m.failed.Has(cluster):
		m.markStale(m.failed.Delete(cluster))
		m.failed = sets.New[string]()
	}
}

// takeChanges moves the clusters that were read into the planner's input.
func (m *members) takeChanges(in *rollout.Input) {
	for name, reading := range m.changed {
		switch {
		case reading.member != nil:
			in.Members = append(in.Members, *reading.member)
		case reading.departed != nil:
			in.Departed = append(in.Departed, *reading.departed)
		default:
			in.Removed = append(in.Removed, name)
		}
		if reading.sourceTarget != nil {
			in.Source.Targets = append(in.Source.Targets, reading.sourceTarget)
		} else if m.promotes() {
			in.Source.Removed = append(in.Source.Removed, name)
		}
	}
	m.changed = map[string]clusterReading{}
}

// limitResolving gives the planner one slice of time to resolve an earlier spec for the clusters that have
// joined. After that it is told that it cannot, and gets the cluster again in the next pass.
func (m *members) limitResolving(in *rollout.Input) {
	unlimited := in.Resolve
	var spent time.Duration
	in.Resolve = func(spec *v1alpha1.GitOpsPolicySpec, cluster string) *v1alpha1.GitOpsInstallSpec {
		if spent >= resolveSlice {
			m.stale.Insert(cluster)
			return nil
		}
		start := time.Now()
		install := unlimited(spec, cluster)
		spent += time.Since(start)
		return install
	}
}

// nextRead returns when clusters have to be read although no event has come, or zero.
func (m *members) nextRead() time.Duration {
	if len(m.stale) > 0 {
		return immediately
	}
	return until(m.recheckAt, changeDelay)
}

// takeLeavers returns the clusters that have ceased to follow the policy since the last call.
func (m *members) takeLeavers() []string {
	leavers := m.leavers.UnsortedList()
	m.leavers = sets.New[string]()
	return leavers
}
