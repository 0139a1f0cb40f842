// Package metrics describes the fleet to Prometheus. The gauges are worked out from the manager's
// cache at each scrape, so what is deleted leaves no series. No label names a cluster.
package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/metrics"
)

const prefix = "gitops_policy_"

var (
	active        = prometheus.NewDesc(prefix+"manager_active", "1 on the leader, once its cache is filled. A standby does not have it.", nil, nil)
	withoutPolicy = prometheus.NewDesc(prefix+"clusters_without_policy", "Clusters whose add-on does not name exactly one GitOpsPolicy that exists.", nil, nil)

	// From a change of a label, to an upgrade that waits a week for its maintenance window.
	convergenceBuckets = []float64{5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600, 7 * 24 * 3600}
)

// Fleet is what a scrape reads. Its objects are shared, and are not changed.
type Fleet struct {
	// Policies are all that exist.
	Policies []Policy
	// WithoutPolicy counts the add-ons that follow none of them.
	WithoutPolicy int
}

// Policy is a policy, and the targets of the clusters that follow it.
type Policy struct {
	Ref     v1alpha1.PolicyReference
	Status  *v1alpha1.GitOpsPolicyStatus
	Targets []*v1alpha1.GitOpsTarget
	// Now is the time of the scrape.
	Now time.Time
}

// Collector has the manager's metrics. It is safe for concurrent use.
type Collector struct {
	read func() (Fleet, error)

	mu          sync.Mutex
	convergence map[v1alpha1.PolicyReference]prometheus.Histogram
}

// NewCollector returns a collector that calls read at each scrape. Register it only once read sees
// the whole hub, since a partial view would be reported as a smaller fleet.
func NewCollector(read func() (Fleet, error)) *Collector {
	return &Collector{read: read, convergence: map[v1alpha1.PolicyReference]prometheus.Histogram{}}
}

// Converged records how long one of a policy's clusters took to become Ready on a new revision.
func (c *Collector) Converged(policy v1alpha1.PolicyReference, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The start may have been stamped by a leader whose clock was ahead.
	c.histogram(policy).Observe(max(took, 0).Seconds())
}

// histogram needs the lock to be held.
func (c *Collector) histogram(policy v1alpha1.PolicyReference) prometheus.Histogram {
	if c.convergence[policy] == nil {
		c.convergence[policy] = prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:        prefix + "convergence_duration_seconds",
			Help:        "Time from giving a cluster a revision until it was Ready on it.",
			ConstLabels: prometheus.Labels{namespaceLabel: policy.Namespace, nameLabel: policy.Name},
			Buckets:     convergenceBuckets,
		})
	}
	return c.convergence[policy]
}

// Describe implements [prometheus.Collector]. It describes nothing, because the histograms come and
// go with the policies.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	fleet, err := c.read()
	if err != nil {
		out <- prometheus.NewInvalidMetric(active, err)
		return
	}
	out <- metrics.Gauge(active, 1)
	out <- metrics.Gauge(withoutPolicy, fleet.WithoutPolicy)
	for _, policy := range fleet.Policies {
		policy.collect(out)
	}
	for _, histogram := range c.histogramsOf(fleet.Policies) {
		out <- histogram
	}
}

// histogramsOf forgets the histograms of all other policies. Each of these gets one, even if it is
// empty, since a series that first appears at 1 shows no increase.
func (c *Collector) histogramsOf(policies []Policy) map[v1alpha1.PolicyReference]prometheus.Histogram {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := make(map[v1alpha1.PolicyReference]prometheus.Histogram, len(policies))
	for _, policy := range policies {
		kept[policy.Ref] = c.histogram(policy.Ref)
	}
	c.convergence = maps.Clone(kept)
	return kept
}
