package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

const (
	policyNamespace = "policies"
	// fakeQPS is the rate limit of each of the fake's two clients.
	fakeQPS = 20
)

var fakeOptions = Options{Namespace: policyNamespace, Objects: resolve.DefaultObjectRules(), AgentImage: "agent:1"}

func policyRef(name string) v1alpha1.PolicyReference {
	return v1alpha1.PolicyReference{Namespace: policyNamespace, Name: name}
}

// fakePolicyHub is an API server, a store and the policy loop, in memory. It runs in a synctest bubble, so
// its time is simulated and passes only while every goroutine waits.
type fakePolicyHub struct {
	t *testing.T

	mu         sync.Mutex
	version    int
	policies   map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy
	addOns     map[string]*addonv1beta1.ManagedClusterAddOn
	clusters   map[string]*clusterv1.ManagedCluster
	configMaps map[string]*corev1.ConfigMap
	watching   map[v1alpha1.PolicyReference]bool
	// targets are the API server's, and cached the store's, up to cachedVersion.
	targets, cached map[string]*v1alpha1.GitOpsTarget
	cachedVersion   int
	approvals       []*v1alpha1.GitOpsApproval
	// records are the API server's, and cachedRecords the store's.
	records, cachedRecords map[string]*v1alpha1.GitOpsRollout
	// events has the reason of each Event.
	events []string
	faults policyFaults
	// sent has each target that the loop has tried to write, and reads each cluster that it has read.
	sent  []*v1alpha1.GitOpsTarget
	reads []string

	loop                *policyReconciler
	queue               workqueue.TypedDelayingInterface[v1alpha1.PolicyReference]
	stop                func()
	limiter, ownLimiter flowcontrol.RateLimiter
}

// policyFaults is what is wrong with the fake hub.
type policyFaults struct {
	// cacheFrozen keeps the store from seeing changes of targets.
	cacheFrozen bool
	// readsFail makes the API server refuse to read targets.
	readsFail bool
	// notListed keeps the ConfigMaps from being listed.
	notListed bool
	// configMapDelay is how long it takes to read a ConfigMap, which stands for a slow template.
	configMapDelay time.Duration
	// write takes the place of each write of a target, which commit carries out.
	write func(cluster string, commit func() error) error
}

// withPolicyLoop runs a test against a running policy loop.
func withPolicyLoop(t *testing.T, test func(t *testing.T, h *fakePolicyHub)) {
	synctest.Test(t, func(t *testing.T) {
		h := &fakePolicyHub{
			t: t, policies: map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy{}, addOns: map[string]*addonv1beta1.ManagedClusterAddOn{},
			clusters: map[string]*clusterv1.ManagedCluster{}, configMaps: map[string]*corev1.ConfigMap{},
			targets: map[string]*v1alpha1.GitOpsTarget{}, cached: map[string]*v1alpha1.GitOpsTarget{}, records: map[string]*v1alpha1.GitOpsRollout{},
			limiter: flowcontrol.NewTokenBucketRateLimiter(fakeQPS, 1), ownLimiter: flowcontrol.NewTokenBucketRateLimiter(fakeQPS, 1),
		}
		h.start()
		defer func() { h.stop() }()
		test(t, h)
	})
}

// start runs a new loop, as a new leader does.
func (h *fakePolicyHub) start() {
	ctx, cancel := context.WithCancel(log.IntoContext(h.t.Context(), log.Log.WithSink(log.NullLogSink{})))
	loop, queue := newPolicyReconciler(h, h, fakePolicyClient{hub: h}, fakeOptions), workqueue.NewTypedDelayingQueue[v1alpha1.PolicyReference]()
	loop.changes.wake, loop.events = queue.AddAfter, h
	h.locked(func() { h.loop, h.queue, h.watching = loop, queue, map[v1alpha1.PolicyReference]bool{} })
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for ref, stopped := queue.Get(); !stopped; ref, stopped = queue.Get() {
				result, err := loop.Reconcile(ctx, ref)
				if err != nil && ctx.Err() == nil {
					h.t.Errorf("the pass over %s failed: %v", ref, err)
				}
				if result.RequeueAfter > 0 {
					queue.AddAfter(ref, result.RequeueAfter)
				}
				queue.Done(ref)
			}
		})
	}
	h.stop = func() {
		cancel()
		queue.ShutDown()
		workers.Wait()
		// A write may be in the middle of a delay.
		time.Sleep(time.Hour)
	}
	h.wake(h.FollowedPolicies())
}

func (h *fakePolicyHub) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

func lockedGet[T any](h *fakePolicyHub, get func() T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return get()
}

func (h *fakePolicyHub) wake(refs []v1alpha1.PolicyReference) {
	for _, ref := range refs {
		h.queue.AddAfter(ref, changeDelay)
	}
}

// wait lets time pass.
func (h *fakePolicyHub) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (h *fakePolicyHub) setFaults(faults policyFaults) {
	h.locked(func() { h.faults = faults })
	h.syncCache()
}

// nextVersion needs the lock.
func (h *fakePolicyHub) nextVersion() string {
	h.version++
	return strconv.Itoa(h.version)
}

// applyPolicy creates or edits a policy. A new one is enforced and has no rollout.
func (h *fakePolicyHub) applyPolicy(name string, edits ...func(*v1alpha1.GitOpsPolicySpec)) {
	policy := &v1alpha1.GitOpsPolicy{}
	h.locked(func() {
		if existing := h.policies[policyRef(name)]; existing != nil {
			policy = existing.DeepCopy()
		} else {
			policy.Namespace, policy.Name, policy.UID = policyNamespace, name, types.UID(h.nextVersion())
			policy.Spec.RemediationAction = "enforce"
		}
		for _, edit := range edits {
			edit(&policy.Spec)
		}
		policy.Generation, policy.ResourceVersion = policy.Generation+1, h.nextVersion()
		h.policies[policyRef(name)] = policy
	})
	h.wake(h.loop.onPolicy(policy))
}

func (h *fakePolicyHub) deletePolicy(name string) {
	h.locked(func() { delete(h.policies, policyRef(name)) })
	h.wake(h.loop.onPolicy(&v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: policyNamespace, Name: name}}))
}

// attach makes clusters follow a policy, or none for "". It creates those that do not exist.
func (h *fakePolicyHub) attach(policy string, clusters ...string) {
	for _, name := range clusters {
		addOn := &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: name, UID: types.UID(name), CreationTimestamp: metav1.Now()}}
		addOn.Status.Conditions = []metav1.Condition{{Type: addonv1beta1.ManagedClusterAddOnConditionConfigured, Status: metav1.ConditionTrue}}
		if policy != "" {
			addOn.Status.ConfigReferences = []addonv1beta1.ConfigReference{{
				ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: resolve.Policies.Group, Resource: resolve.Policies.Resource},
				DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent(policyRef(policy))},
			}}
		}
		before := h.AddOn(name)
		h.locked(func() {
			h.addOns[name] = addOn
			if h.clusters[name] == nil {
				h.clusters[name] = &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: clusterv1.ManagedClusterStatus{
					Conditions: []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}},
				}}
			}
		})
		if before != nil {
			h.wake(h.loop.onAddOn(before))
		}
		h.wake(h.loop.onAddOn(addOn))
	}
}

func (h *fakePolicyHub) detach(cluster string) {
	if addOn := h.AddOn(cluster); addOn != nil {
		h.locked(func() { delete(h.addOns, cluster) })
		h.wake(h.loop.onAddOn(addOn))
	}
}

func (h *fakePolicyHub) editCluster(name string, edit func(*clusterv1.ManagedCluster)) {
	before := lockedGet(h, func() *clusterv1.ManagedCluster { return h.clusters[name] })
	after := before.DeepCopy()
	edit(after)
	h.locked(func() { h.clusters[name] = after })
	if h.loop.clusterChanged(before, after) {
		h.wake(h.loop.onCluster(after))
	}
}

// setChannel writes a ConfigMap with the key "channel".
func (h *fakePolicyHub) setChannel(configMap, channel string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.configMaps[configMap] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMap}, Data: map[string]string{"channel": channel}}
	for ref := range h.watching {
		h.loop.changes.noteConfigMap(ref, configMap)
	}
}

// editTarget changes a target as another writer would. An edit that returns nil deletes it.
func (h *fakePolicyHub) editTarget(cluster string, edit func(*v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget) {
	h.locked(func() {
		before := h.targets[cluster]
		if before == nil {
			return
		}
		delete(h.targets, cluster)
		if after, version := edit(before.DeepCopy()), h.nextVersion(); after != nil {
			if after.ResourceVersion = version; !equality.Semantic.DeepEqual(before.Spec, after.Spec) {
				after.Generation++
			}
			h.targets[cluster] = after
		}
	})
	h.syncCache()
}

// syncCache brings the store's targets up to date, and sends the events.
func (h *fakePolicyHub) syncCache() {
	var changed []*v1alpha1.GitOpsTarget
	h.locked(func() {
		if h.faults.cacheFrozen {
			return
		}
		for _, pair := range [][2]map[string]*v1alpha1.GitOpsTarget{{h.cached, h.targets}, {h.targets, h.cached}} {
			for cluster, target := range pair[0] {
				if pair[1][cluster] != target {
					changed = append(changed, target)
				}
			}
		}
		h.cached, h.cachedVersion = maps.Clone(h.targets), h.version
		for name, record := range h.records {
			if h.cachedRecords[name] != record {
				h.queue.AddAfter(policyRef(record.Spec.Policy), reportDelay)
			}
		}
		h.cachedRecords = maps.Clone(h.records)
	})
	for _, target := range changed {
		h.wake(h.loop.onTarget(target))
	}
}

// live returns the spec of a cluster's target on the API server.
func (h *fakePolicyHub) live(cluster string) v1alpha1.GitOpsTargetSpec {
	if target := lockedGet(h, func() *v1alpha1.GitOpsTarget { return h.targets[cluster] }); target != nil {
		return target.Spec
	}
	return v1alpha1.GitOpsTargetSpec{}
}

// where returns the clusters whose targets on the API server pass a test, sorted.
func (h *fakePolicyHub) where(test func(v1alpha1.GitOpsTargetSpec) bool) []string {
	clusters := lockedGet(h, func() []string { return slices.Sorted(maps.Keys(h.targets)) })
	return slices.DeleteFunc(clusters, func(cluster string) bool { return !test(h.live(cluster)) })
}

// activity returns the writes and the reads since the last call.
func (h *fakePolicyHub) activity() (sent []*v1alpha1.GitOpsTarget, reads []string) {
	h.locked(func() { sent, reads, h.sent, h.reads = h.sent, h.reads, nil, nil })
	slices.Sort(reads)
	return sent, slices.Compact(reads)
}

func (h *fakePolicyHub) writeTarget(ctx context.Context, limiter flowcontrol.RateLimiter, target *v1alpha1.GitOpsTarget) error {
	if err := limiter.Wait(ctx); err != nil {
		return err
	}
	commit := func() error {
		defer h.syncCache()
		h.mu.Lock()
		defer h.mu.Unlock()
		stored, existing := target.DeepCopy(), h.targets[target.Namespace]
		switch {
		case existing == nil && target.ResourceVersion != "":
			return apierrors.NewNotFound(schema.GroupResource{}, target.Name)
		case existing == nil:
			stored.UID, stored.Generation = types.UID(h.nextVersion()), 1
		case existing.ResourceVersion != target.ResourceVersion:
			return apierrors.NewConflict(schema.GroupResource{}, target.Name, errors.New("it has changed"))
		default:
			if stored.Status = existing.Status; !equality.Semantic.DeepEqual(existing.Spec, stored.Spec) {
				stored.Generation++
			}
		}
		stored.ResourceVersion = h.nextVersion()
		h.targets[target.Namespace] = stored
		stored.DeepCopyInto(target)
		return nil
	}
	h.locked(func() { h.sent = append(h.sent, target.DeepCopy()) })
	if write := lockedGet(h, func() policyFaults { return h.faults }).write; write != nil {
		return write(target.Namespace, commit)
	}
	return commit()
}

func (h *fakePolicyHub) writePolicy(policy *v1alpha1.GitOpsPolicy) error {
	ref := policyRef(policy.Name)
	err := lockedGet(h, func() error {
		if existing := h.policies[ref]; existing == nil || existing.ResourceVersion != policy.ResourceVersion {
			return apierrors.NewConflict(schema.GroupResource{}, policy.Name, errors.New("it has changed"))
		}
		policy.ResourceVersion = h.nextVersion()
		h.policies[ref] = policy.DeepCopy()
		return nil
	})
	h.wake(h.loop.onPolicy(policy))
	return err
}

// The methods of policyStore and configMapWatches follow.

func (h *fakePolicyHub) Policy(ref v1alpha1.PolicyReference) (*resolve.Policy, error) {
	if policy := lockedGet(h, func() *v1alpha1.GitOpsPolicy { return h.policies[ref].DeepCopy() }); policy != nil {
		return &resolve.Policy{Object: policy}, nil
	}
	return nil, nil
}

func (h *fakePolicyHub) Promoters(source v1alpha1.PolicyReference) (refs []v1alpha1.PolicyReference) {
	h.locked(func() {
		for ref, policy := range h.policies {
			if from, promotes := policy.Source(); promotes && from == source {
				refs = append(refs, ref)
			}
		}
	})
	return refs
}

func (h *fakePolicyHub) FollowedPolicies() (refs []v1alpha1.PolicyReference) {
	h.locked(func() {
		for _, addOn := range h.addOns {
			refs = append(refs, resolve.PolicyOf(addOn))
		}
	})
	return refs
}

func (*fakePolicyHub) BoundSets(string) ([]*clusterv1beta2.ManagedClusterSet, error) { return nil, nil }

func (h *fakePolicyHub) Cluster(name string) *clusterv1.ManagedCluster {
	return lockedGet(h, func() *clusterv1.ManagedCluster {
		h.reads = append(h.reads, name)
		return h.clusters[name]
	})
}

func (h *fakePolicyHub) AddOn(cluster string) *addonv1beta1.ManagedClusterAddOn {
	return lockedGet(h, func() *addonv1beta1.ManagedClusterAddOn { return h.addOns[cluster] })
}

func (h *fakePolicyHub) Target(cluster string) *v1alpha1.GitOpsTarget {
	return lockedGet(h, func() *v1alpha1.GitOpsTarget { return h.cached[cluster] })
}

// matching returns the values that pass a test, by key.
func matching[T any](all map[string]T, test func(T) bool) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if test(all[key]) {
			values = append(values, all[key])
		}
	}
	return values
}

func (h *fakePolicyHub) Followers(ref v1alpha1.PolicyReference) ([]*addonv1beta1.ManagedClusterAddOn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return matching(h.addOns, func(addOn *addonv1beta1.ManagedClusterAddOn) bool { return resolve.PolicyOf(addOn) == ref }), nil
}

func (h *fakePolicyHub) TargetsOf(ref v1alpha1.PolicyReference) ([]*v1alpha1.GitOpsTarget, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return matching(h.cached, func(target *v1alpha1.GitOpsTarget) bool { return target.Spec.Policy == ref }), nil
}

func (h *fakePolicyHub) TargetsVersion() string {
	return lockedGet(h, func() string { return strconv.Itoa(h.cachedVersion) })
}

func (h *fakePolicyHub) LiveTarget(_ context.Context, cluster string) (*v1alpha1.GitOpsTarget, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.faults.readsFail {
		return nil, apierrors.NewServiceUnavailable("try later")
	}
	return h.targets[cluster].DeepCopy(), nil
}

func (h *fakePolicyHub) UpdateTarget(ctx context.Context, target *v1alpha1.GitOpsTarget) error {
	return h.writeTarget(ctx, h.ownLimiter, target)
}

func (h *fakePolicyHub) Acquire(ref v1alpha1.PolicyReference) (templates.ConfigMaps, error) {
	h.locked(func() { h.watching[ref] = true })
	return fakeConfigMaps{h}, nil
}

func (h *fakePolicyHub) Release(ref v1alpha1.PolicyReference) {
	h.locked(func() { delete(h.watching, ref) })
}

func (h *fakePolicyHub) Acquired(ref v1alpha1.PolicyReference) bool {
	return lockedGet(h, func() bool { return h.watching[ref] })
}

type fakeConfigMaps struct{ hub *fakePolicyHub }

func (c fakeConfigMaps) Synced() bool {
	return lockedGet(c.hub, func() bool { return !c.hub.faults.notListed })
}

func (c fakeConfigMaps) Get(name string) *corev1.ConfigMap {
	time.Sleep(lockedGet(c.hub, func() time.Duration { return c.hub.faults.configMapDelay }))
	return lockedGet(c.hub, func() *corev1.ConfigMap { return c.hub.configMaps[name] })
}

func (c fakeConfigMaps) List() []*corev1.ConfigMap {
	return lockedGet(c.hub, func() []*corev1.ConfigMap {
		return matching(c.hub.configMaps, func(*corev1.ConfigMap) bool { return true })
	})
}

// fakePolicyClient has the methods of a client that the policy loop calls.
type fakePolicyClient struct {
	client.Client
	hub *fakePolicyHub
}

func (c fakePolicyClient) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.Update(ctx, object)
}

func (c fakePolicyClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	if record, ok := object.(*v1alpha1.GitOpsRollout); ok {
		return c.hub.writeRecord(record)
	}
	return c.hub.writeTarget(ctx, c.hub.limiter, object.(*v1alpha1.GitOpsTarget))
}

func (c fakePolicyClient) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return c.hub.writePolicy(object.(*v1alpha1.GitOpsPolicy))
}

func (c fakePolicyClient) Status() client.SubResourceWriter { return fakePolicyStatus{hub: c.hub} }

type fakePolicyStatus struct {
	client.SubResourceWriter
	hub *fakePolicyHub
}

func (s fakePolicyStatus) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.hub.writePolicy(object.(*v1alpha1.GitOpsPolicy))
}

// clusterNames returns names that sort as their numbers do.
func clusterNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%03d", prefix, i)
	}
	return names
}
