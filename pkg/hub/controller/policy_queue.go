package controller

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/third_party/forked/golang/btree"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// writeKind orders the writes of targets, most urgent first.
type writeKind int

const (
	// withdrawalWrite takes permission away from a cluster.
	withdrawalWrite writeKind = iota
	// deliveryWrite makes any other change to the cluster's GitOpsInstall.
	deliveryWrite
	// recordWrite changes only what the hub notes about the cluster.
	recordWrite
)

func kindOf(d *rollout.Decision, now time.Time) writeKind {
	if !d.Write || !d.ChangesInstall() {
		return recordWrite
	}
	if d.Target == nil || d.Target.Spec.Install == nil || !d.Target.Spec.Install.Enforced() {
		return deliveryWrite
	}
	before, after := d.Target.Spec.Install, d.Spec.Install
	upgradesHeld := before.Hold == "" && after.Hold != "" && equality.Semantic.DeepEqual(before.Permit, after.Permit)
	if !after.Enforced() || !after.Permit.ValidAt(now) || upgradesHeld || addsFreeze(before, after) {
		return withdrawalWrite
	}
	return deliveryWrite
}

// addsFreeze reports whether a cluster is to get a freeze that it does not have.
func addsFreeze(before, after *v1alpha1.GitOpsInstallSpec) bool {
	return slices.ContainsFunc(after.Freezes, func(f v1alpha1.ClusterFreeze) bool {
		return !slices.ContainsFunc(before.Freezes, func(had v1alpha1.ClusterFreeze) bool { return equality.Semantic.DeepEqual(had, f) })
	})
}

func needsWrite(d *rollout.Decision) bool {
	if hold := d.Spec.Hold; hold != nil && hold.Reason == v1alpha1.ReasonWaitingToResolve {
		// The hold soon passes, and is not worth a write of its own.
		return d.Write && d.ChangesInstall()
	}
	return d.Write || d.Target != nil && d.Target.Labels[backupLabel] == "" || history.Behind(d.Target)
}

// targetWrite is a decision that has to be written.
type targetWrite struct {
	rollout.Decision
	kind    writeKind
	history history.Clusters
}

// writeResult is how a write ended.
type writeResult struct {
	cluster string
	kind    writeKind
	failed  bool
}

// writeFailure is the back-off of a cluster whose target could not be written.
type writeFailure struct {
	kind    writeKind
	delay   time.Duration
	retryAt time.Time
}

// writeQueue has the writes that one policy has yet to make, by kind and then by cluster.
type writeQueue struct {
	ordered   *btree.BTree[*targetWrite]
	byCluster map[string]*targetWrite
	// inFlight has the clusters whose write has begun, and has no known result. The value is true
	// if the write keeps the cluster in one of the rollout's slots.
	inFlight map[string]bool
	failures map[string]writeFailure
	// history is as of the last pass.
	history history.Clusters
	// withdrawalSlots bounds the withdrawals in flight. No other policy or kind of write can take one.
	withdrawalSlots *semaphore.Weighted
}

func newWriteQueue() *writeQueue {
	const treeDegree = 16
	return &writeQueue{
		ordered: btree.New(treeDegree, func(a, b *targetWrite) bool {
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.Cluster, b.Cluster)) < 0
		}),
		byCluster: map[string]*targetWrite{}, inFlight: map[string]bool{}, failures: map[string]writeFailure{},
		withdrawalSlots: semaphore.NewWeighted(parallelWrites),
	}
}

func (q *writeQueue) empty() bool { return len(q.byCluster) == 0 && len(q.inFlight) == 0 }

func (q *writeQueue) hasWithdrawals() bool {
	first, found := q.ordered.Min()
	return found && first.kind == withdrawalWrite
}

// set replaces the last decision about a cluster.
func (q *writeQueue) set(d *rollout.Decision, now time.Time) {
	if !needsWrite(d) {
		q.remove(d.Cluster)
		return
	}
	q.dequeue(d.Cluster)
	write := &targetWrite{Decision: *d, kind: kindOf(d, now), history: q.history}
	// The write may outlast the pass, and so shares nothing that the planner may change.
	write.Spec.Admission = d.Spec.Admission.DeepCopy()
	q.byCluster[d.Cluster] = write
	q.ordered.ReplaceOrInsert(write)
}

func (q *writeQueue) remove(cluster string) {
	q.dequeue(cluster)
	delete(q.failures, cluster)
}

func (q *writeQueue) dequeue(cluster string) {
	if write := q.byCluster[cluster]; write != nil {
		q.ordered.Delete(write)
		delete(q.byCluster, cluster)
	}
}

// forgetFailures ends every back-off, since an edit of the policy may have removed the cause.
func (q *writeQueue) forgetFailures() { clear(q.failures) }

// ready yields the writes that may begin, in order. The queue must not change meanwhile.
func (q *writeQueue) ready(now time.Time) iter.Seq[*targetWrite] {
	// The planner has not seen an admission that is in flight, and may have given its slot to another cluster.
	var slotsUncertain bool
	for _, takesSlot := range q.inFlight {
		slotsUncertain = slotsUncertain || takesSlot
	}
	return func(yield func(*targetWrite) bool) {
		q.ordered.Ascend(func(write *targetWrite) bool {
			_, inFlight := q.inFlight[write.Cluster]
			failure := q.failures[write.Cluster]
			backsOff := failure.kind == write.kind && now.Before(failure.retryAt)
			mayOverbook := slotsUncertain && write.kind != withdrawalWrite && write.Spec.Admission.Running()
			return inFlight || backsOff || mayOverbook || yield(write)
		})
	}
}

// nextRetry returns when the first back-off after a time ends, or the zero time.
func (q *writeQueue) nextRetry(after time.Time) time.Time {
	var first time.Time
	for _, failure := range q.failures {
		if failure.retryAt.After(after) && (first.IsZero() || failure.retryAt.Before(first)) {
			first = failure.retryAt
		}
	}
	return first
}

func (q *writeQueue) begin(write *targetWrite) {
	q.dequeue(write.Cluster)
	q.inFlight[write.Cluster] = write.Spec.Admission.Running()
}

func (q *writeQueue) finish(result writeResult) {
	delete(q.inFlight, result.cluster)
	if !result.failed {
		delete(q.failures, result.cluster)
		return
	}
	delay := minRetryDelay
	if last := q.failures[result.cluster]; last.kind == result.kind {
		delay = min(max(2*last.delay, minRetryDelay), maxRetryDelay)
	}
	q.failures[result.cluster] = writeFailure{kind: result.kind, delay: delay, retryAt: time.Now().Add(delay)}
}
