package fit

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

const (
	// SchedulerCRD is the CRD of OpenShift's Scheduler configuration.
	SchedulerCRD = "schedulers.config.openshift.io"

	// firstBatch is the number of nodes whose pods are read before the first repeat of a check. Later batches double
	// the total.
	firstBatch = 3
	// The pods of a node are not watched. While a change waits, they are listed again at an interval that grows
	// between these bounds.
	minUsageAge = 5 * time.Second
	maxUsageAge = 2 * time.Minute
)

var schedulerKind = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "Scheduler"}

// Gatherer reads a [Cluster] for one concern. The zero value is ready to use.
//
// It lists a node's pods only when a check needs that node's free room, and stops as soon as the check passes. It
// caches the pods' requests only while checks keep needing them.
type Gatherer struct {
	usage   map[string]Usage
	age     time.Duration
	expires time.Time
}

// Decide calls decide, and calls it again with more nodes' pods for as long as its checks need them. It watches the
// nodes, so call it only while there is something to check. With a live reader, cached pods are not used. openShift
// says whether the cluster has [SchedulerCRD].
func (g *Gatherer) Decide(ctx context.Context, reader read.Reader, openShift bool, decide func(*Cluster) action.Result) (action.Result, error) {
	// Nodes always come from the cache. They can change right after any read, so a live list would only add load.
	c, err := readCluster(ctx, reader.Cached(), openShift)
	if err != nil {
		return action.Result{}, err
	}
	return g.decide(c, time.Now(), reader.IsLive(), decide, func(node string) ([]*corev1.Pod, error) {
		return read.List[corev1.Pod](ctx, reader.Live(), read.Query{Node: node})
	})
}

func (g *Gatherer) decide(c *Cluster, now time.Time, fresh bool, decide func(*Cluster) action.Result,
	podsOn func(node string) ([]*corev1.Pod, error),
) (action.Result, error) {
	if fresh || !now.Before(g.expires) {
		// This keeps a waiting change to about one request a second, however many nodes it could use.
		g.age = max(min(2*g.age, maxUsageAge), minUsageAge, time.Duration(len(g.usage))*time.Second)
		g.usage, g.expires = map[string]Usage{}, now.Add(g.age)
	}
	c.Usage = g.usage
	for {
		c.unread, c.neededUsage = nil, false
		result := decide(c)
		if !c.neededUsage {
			*g = Gatherer{}
			return result, nil
		}
		if len(c.unread) == 0 {
			result.Recheck(g.expires)
			return result, nil
		}
		for _, node := range sets.List(c.unread)[:min(len(c.unread), max(len(g.usage), firstBatch))] {
			pods, err := podsOn(node)
			if err != nil {
				return action.Result{}, err
			}
			g.usage[node] = UsageOf(pods, now)
		}
	}
}

func readCluster(ctx context.Context, reader read.Reader, openShift bool) (c *Cluster, err error) {
	c = &Cluster{OpenShift: openShift}
	if c.Nodes, err = read.List[corev1.Node](ctx, reader, read.Query{}); err != nil || !openShift {
		return c, err
	}
	found, err := read.Unstructured(ctx, reader, schedulerKind, read.Query{Name: "cluster"})
	for _, scheduler := range found {
		c.DefaultSelector, _, err = unstructured.NestedString(scheduler.Object, "spec", "defaultNodeSelector")
	}
	return c, err
}
