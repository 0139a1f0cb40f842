package controller

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/gather"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

const (
	// policyWorkers is high enough that a policy does not wait for a worker. The use of the CPU and of
	// the API server is bounded separately, by parallelResolves and parallelWrites.
	policyWorkers = 256
	// immediately is the wait of a pass that has left work undone.
	immediately = time.Millisecond
)

// policyStore is what the policy loop needs of the [store.Store].
type policyStore interface {
	targetStore
	Policy(ref v1alpha1.PolicyReference) (*resolve.Policy, error)
	ApprovalsOf(policy v1alpha1.PolicyReference) []*v1alpha1.GitOpsApproval
	RolloutsOf(policy v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout
	Promoters(source v1alpha1.PolicyReference) []v1alpha1.PolicyReference
	FollowedPolicies() []v1alpha1.PolicyReference
	BoundSets(namespace string) ([]*clusterv1beta2.ManagedClusterSet, error)
	Cluster(name string) *clusterv1.ManagedCluster
	AddOn(cluster string) *addonv1beta1.ManagedClusterAddOn
	Followers(policy v1alpha1.PolicyReference) ([]*addonv1beta1.ManagedClusterAddOn, error)
	TargetsOf(policy v1alpha1.PolicyReference) ([]*v1alpha1.GitOpsTarget, error)
}

// configMapWatches is what it needs of the [store.ConfigMapWatches].
type configMapWatches interface {
	Acquire(policy v1alpha1.PolicyReference) (templates.ConfigMaps, error)
	Release(policy v1alpha1.PolicyReference)
	Acquired(policy v1alpha1.PolicyReference) bool
}

// policyReconciler gives a policy to its clusters, and writes the policy's status. The zero key stands
// for the add-ons that do not follow exactly one policy.
//
// Policies run concurrently. A pass reads only the clusters that have changed, and spends a bounded time on
// resolving and on writing. It leaves the rest to the next pass, which starts from the policy as it then is.
// So a withdrawal waits neither for another policy nor for its own policy's backlog.
type policyReconciler struct {
	hub        *hubView
	configMaps configMapWatches
	client     client.Client
	events     events.EventRecorder
	namespace  string
	manager    gather.Manager

	changes *changeLog
	// resolveSlots and writeSlots are shared by all policies, which take turns.
	resolveSlots, writeSlots *semaphore.Weighted
	// states has a *policyState for each policy.
	states sync.Map
}

// policyState is what is kept from one pass over a policy to the next. All of it can be rebuilt from the
// hub, as a new leader does. Only one pass uses it at a time.
type policyState struct {
	ref v1alpha1.PolicyReference
	// edition is that of the policy in the last pass, and is nil before the first.
	edition *policyEdition

	resolver policyResolver
	members  *members
	planner  *rollout.Planner
	writes   *writeQueue
	summary  *status.Summary
	reporter policyReporter
	// approved are the approved versions that the clusters were last read with.
	approved []string
	// written has the GitOpsRollouts whose last write the cache does not show yet.
	written map[string]*v1alpha1.GitOpsRollout
}

// policyEdition is what makes a pass read all the clusters again if it changes. It is zero for a missing policy.
type policyEdition struct {
	uid        types.UID
	generation int64
	// source is the policy that it promotes from, if that exists.
	source v1alpha1.PolicyReference
}

// runPolicies runs the policy loop until the context ends.
func runPolicies(ctx context.Context, s *store.Store, c client.Client, opts Options) error {
	r := newPolicyReconciler(s, s.ConfigMaps, c, opts)
	return run(ctx, "policy", policyWorkers, r, r.sources(s))
}

func newPolicyReconciler(s policyStore, configMaps configMapWatches, c client.Client, opts Options) *policyReconciler {
	return &policyReconciler{
		hub: &hubView{store: s, targets: newTargetOverlay(s)}, configMaps: configMaps, client: c, events: opts.Events, namespace: opts.Namespace,
		manager:      gather.Manager{Rules: opts.Objects, AgentImage: opts.AgentImage, FeedbackAge: opts.FeedbackAge},
		changes:      newChangeLog(),
		resolveSlots: semaphore.NewWeighted(parallelResolves),
		writeSlots:   semaphore.NewWeighted(parallelWrites),
	}
}

func (r *policyReconciler) Reconcile(ctx context.Context, ref v1alpha1.PolicyReference) (reconcile.Result, error) {
	s := r.state(ref)
	s.noteChanges(r.changes.take(ref))
	policy, err := r.readPolicy(s)
	if err != nil {
		return finish(0, fmt.Errorf("reading GitOpsPolicy %s: %w", ref, err))
	}
	in := gather.Common(r.hub, r.manager, ref, policy, time.Now())
	s.noteEdition(in.Policy, in.Source.Chain)

	s.members.readStale(policy)
	resolveAgain := r.resolveSome(ctx, s, policy)
	if s.members.awaitsResolution() {
		return finish(resolveAgain, nil)
	}
	outcome := s.decide(in)

	writeAgain := r.writeSome(ctx, s)
	var reportAgain time.Duration
	if policy != nil {
		// A new run's record compares the policy with the status that is about to be replaced. It must not hold that status up.
		historyErr := r.writeHistory(ctx, s, policy, outcome)
		reportAgain, err = r.report(ctx, s, policy.Object, outcome)
		err = firstRealError([]error{historyErr, err})
	} else if s.members.empty() && s.writes.empty() {
		r.states.Delete(ref)
	}
	// The clocks of a large fleet run out one after another, so the wait for them has a minimum.
	again := soonest(resolveAgain, writeAgain, reportAgain, s.members.nextRead(), until(outcome.RecheckAt, changeDelay))
	if err != nil && again == immediately {
		// To return the error would put off the writes that are left.
		if !isRetryable(err) {
			log.FromContext(ctx).Error(err, "Could not write the policy")
		}
		err = nil
	}
	return finish(again, err)
}

func (r *policyReconciler) state(ref v1alpha1.PolicyReference) *policyState {
	if s, found := r.states.Load(ref); found {
		return s.(*policyState)
	}
	s := &policyState{ref: ref, planner: rollout.NewPlanner(), writes: newWriteQueue(), summary: status.NewSummary(), written: map[string]*v1alpha1.GitOpsRollout{}}
	s.members = newMembers(ref, r.hub, &s.resolver)
	r.states.Store(ref, s)
	return s
}

// noteChanges marks the clusters that have to be read again.
func (s *policyState) noteChanges(changes policyChanges) {
	s.members.allStale = s.members.allStale || changes.scope
	s.members.markStale(changes.clusters)
	for _, result := range changes.writes {
		s.writes.finish(result)
		s.members.stale.Insert(result.cluster)
	}
	if view := s.resolver.configMaps; view != nil {
		for name := range changes.configMaps {
			s.members.markStale(view.invalidate(name))
		}
	}
}

// readPolicy returns a policy that is ready to be resolved, or nil.
func (r *policyReconciler) readPolicy(s *policyState) (*resolve.Policy, error) {
	policy, err := r.hub.store.Policy(s.ref)
	if err != nil {
		return nil, err
	}
	if policy != nil {
		bound, err := r.hub.store.BoundSets(s.ref.Namespace)
		if err != nil {
			return nil, err
		}
		policy.Scope = resolve.NewScope(s.ref.Namespace, r.namespace, bound)
		policy.Approve(approval.NewSet(r.hub.store.ApprovalsOf(s.ref)))
		if !slices.Equal(s.approved, policy.ApprovedVersions) {
			s.approved, s.members.allStale = policy.ApprovedVersions, true
		}
	}
	changed, err := s.resolver.prepare(s.ref, policy, r.manager.Rules, r.configMaps)
	s.members.allStale = s.members.allStale || changed
	return policy, err
}

// noteEdition has every cluster read again if the policy, which may be nil, has been edited.
func (s *policyState) noteEdition(policy *v1alpha1.GitOpsPolicy, sources []v1alpha1.PolicyReference) {
	var edition policyEdition
	if policy != nil {
		edition.uid, edition.generation = policy.UID, policy.Generation
	}
	if len(sources) > 0 {
		edition.source = sources[0]
	}
	if s.edition != nil && *s.edition == edition {
		return
	}
	if s.edition != nil && s.edition.source != edition.source {
		s.planner = rollout.NewPlanner()
	}
	s.members.resuming = s.edition == nil && policy != nil && policy.Status.ObservedGeneration == policy.Generation
	s.edition, s.members.source, s.members.allStale = &edition, edition.source, true
	s.writes.forgetFailures()
}

// decide gives the planner the clusters that have been read, and passes its decisions on.
func (s *policyState) decide(in *rollout.Input) rollout.Outcome {
	s.members.takeChanges(in)
	s.members.limitResolving(in)
	in.Now = time.Now()
	outcome := s.planner.Step(in)
	if s.writes.history = (history.Clusters{}); in.Policy != nil {
		s.writes.history = history.Clusters{Limit: in.Policy.Spec.History(), Approvals: in.Approvals}
	}
	for _, cluster := range s.members.takeLeavers() {
		s.writes.remove(cluster)
		s.summary.Remove(cluster)
	}
	for i := range outcome.Decisions {
		s.writes.set(&outcome.Decisions[i], in.Now)
		s.summary.Set(&outcome.Decisions[i])
	}
	return outcome
}

// until returns the wait for a time, but at least a minimum. It returns zero for the zero time.
func until(t time.Time, minimum time.Duration) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(time.Until(t), minimum)
}

// soonest returns the shortest of the waits that are not zero, or zero.
func soonest(waits ...time.Duration) time.Duration {
	if waits = slices.DeleteFunc(waits, func(wait time.Duration) bool { return wait == 0 }); len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}
