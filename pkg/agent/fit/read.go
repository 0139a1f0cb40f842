package fit

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

const (
	// SchedulerCRD is the CRD of OpenShift's Scheduler configuration.
	SchedulerCRD = "schedulers.config.openshift.io"

	// firstBatch is how many nodes have their pods read before the check is first tried again.
	firstBatch = 3
	// The pods of a node are not watched, so a change that waits has them read again, ever less often.
	minUsageAge = 5 * time.Second
	maxUsageAge = 2 * time.Minute
)

var schedulerKind = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "Scheduler"}

// Reader gathers a [Cluster] for one concern. The zero value is ready to use.
//
// It reads the pods of a node only when a check has asked for that node's room, and of no more nodes than
// it takes to pass. It keeps their requests only for as long as checks go on asking.
type Reader struct {
	usage   map[string]Usage
	age     time.Duration
	expires time.Time
}

// Decide runs a planner, and runs it again for as long as its checks lack the pods of some node. It
// watches the nodes, so call it only while there is something to check. A live reader gets fresh pods.
// openShift says whether the cluster has [SchedulerCRD].
func (r *Reader) Decide(ctx context.Context, reader watch.Reader, openShift bool, planner func(*Cluster) action.Result) (action.Result, error) {
	// A node's state may change at any moment after any read, so a live list would add only load.
	c, err := readCluster(ctx, reader.Cached(), openShift)
	if err != nil {
		return action.Result{}, err
	}
	return r.decide(c, time.Now(), reader.IsLive(), planner, func(node string) ([]*corev1.Pod, error) {
		return watch.List[corev1.Pod](ctx, reader.Live(), watch.Query{Node: node})
	})
}

func (r *Reader) decide(c *Cluster, now time.Time, fresh bool, planner func(*Cluster) action.Result,
	podsOn func(node string) ([]*corev1.Pod, error),
) (action.Result, error) {
	if fresh || !now.Before(r.expires) {
		// A waiting change costs at most about one request a second, however many nodes it could use.
		r.age = max(min(2*r.age, maxUsageAge), minUsageAge, time.Duration(len(r.usage))*time.Second)
		r.usage, r.expires = map[string]Usage{}, now.Add(r.age)
	}
	c.Usage = r.usage
	for {
		c.unread, c.counted = nil, false
		result := planner(c)
		if !c.counted {
			*r = Reader{}
			return result, nil
		}
		if len(c.unread) == 0 {
			result.Recheck(r.expires)
			return result, nil
		}
		for _, node := range sets.List(c.unread)[:min(len(c.unread), max(len(r.usage), firstBatch))] {
			pods, err := podsOn(node)
			if err != nil {
				return action.Result{}, err
			}
			r.usage[node] = UsageOf(pods, now)
		}
	}
}

func readCluster(ctx context.Context, reader watch.Reader, openShift bool) (c *Cluster, err error) {
	c = &Cluster{OpenShift: openShift}
	if c.Nodes, err = watch.List[corev1.Node](ctx, reader, watch.Query{}); err != nil || !openShift {
		return c, err
	}
	prototype := &unstructured.Unstructured{}
	prototype.SetGroupVersionKind(schedulerKind)
	found, err := reader.Objects(ctx, prototype, watch.Query{Name: "cluster"})
	for _, object := range found {
		if scheduler, ok := object.(*unstructured.Unstructured); ok {
			c.DefaultSelector, _, err = unstructured.NestedString(scheduler.Object, "spec", "defaultNodeSelector")
		}
	}
	return c, err
}
