// Package metrics exports the agent's latest status and its writes to Prometheus. A scrape reads only memory.
package metrics

import (
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/metrics"
)

const prefix = "gitops_policy_agent_"

var (
	compliance = prometheus.NewDesc(prefix+"compliance", "1 for the cluster's state, and 0 for the others.", []string{"state"}, nil)
	condition  = prometheus.NewDesc(prefix+"condition", "1 for the status of each condition of the GitOpsInstall, and 0 for the others.", []string{"condition", "status"}, nil)
	installed  = prometheus.NewDesc(prefix+"installed_version_info", "The version of the operator that is installed.", []string{"version"}, nil)
	offered    = prometheus.NewDesc(prefix+"offered_version_info", "The version that OLM would install next.", []string{"version"}, nil)
)

// Result is how a write ended.
type Result string

// The results.
const (
	Success Result = "success"
	// Conflict means that the object had changed since it was read, so the agent reads it again.
	Conflict Result = "conflict"
	Error    Result = "error"
)

// Collector exports the status and counts the writes that the agent passes to it. It is safe for concurrent use.
type Collector struct {
	status atomic.Pointer[v1alpha1.GitOpsInstallStatus]
	writes *prometheus.CounterVec
}

// NewCollector returns a collector with no status. A replica that is not the leader never sets one.
func NewCollector() *Collector {
	c := &Collector{writes: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "writes_total", Help: "Writes that the agent has made to enforce the policy.",
	}, []string{"verb", "result"})}
	// Start every series at 0: Prometheus sees no increase in a counter that first appears at 1.
	for _, verb := range []action.Verb{action.VerbCreate, action.VerbPatch, action.VerbPatchStatus, action.VerbApply, action.VerbDelete} {
		for _, result := range []Result{Success, Conflict, Error} {
			c.counter(verb, result)
		}
	}
	return c
}

// SetStatus keeps a copy of the GitOpsInstall's status. Nil means that there is no GitOpsInstall.
func (c *Collector) SetStatus(status *v1alpha1.GitOpsInstallStatus) {
	c.status.Store(status.DeepCopy())
}

// Wrote counts a write.
func (c *Collector) Wrote(verb action.Verb, result Result) { c.counter(verb, result).Inc() }

func (c *Collector) counter(verb action.Verb, result Result) prometheus.Counter {
	return c.writes.WithLabelValues(strings.ReplaceAll(string(verb), " ", "_"), string(result))
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	c.writes.Describe(out)
	for _, desc := range []*prometheus.Desc{compliance, condition, installed, offered} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.writes.Collect(out)
	status := c.status.Load()
	if status == nil {
		return
	}
	for _, state := range []v1alpha1.Compliance{v1alpha1.Compliant, v1alpha1.NonCompliant, v1alpha1.Pending} {
		out <- metrics.Flag(compliance, status.Compliant == state, string(state))
	}
	for _, found := range status.Conditions {
		for _, truth := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
			out <- metrics.Flag(condition, found.Status == truth, found.Type, string(truth))
		}
	}
	if status.InstalledVersion != "" {
		out <- metrics.Gauge(installed, 1, status.InstalledVersion)
	}
	if status.OfferedVersion != "" {
		out <- metrics.Gauge(offered, 1, status.OfferedVersion)
	}
}
