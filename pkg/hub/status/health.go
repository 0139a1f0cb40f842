package status

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// maxUnprovenGap applies to a stored status that has no agentHealthySince. Its clock outlasts the gap
// in which the cluster's agent is replaced by one that reports that time, if the gap is no longer than this.
const maxUnprovenGap = 30 * time.Minute

// recordHealth sets since when the cluster has been healthy. After a gap in its reports that time goes
// on only if the agent's own healthySince is unchanged. The agent's time is only compared with itself,
// so neither a wrong clock nor a false claim can shorten a soak.
func (c Cluster) recordHealth(status *v1alpha1.GitOpsTargetStatus, now time.Time) {
	old := &c.Target.Status
	since := cmp.Or(old.HealthySince, old.LastHealthySince)
	if old.Revision != status.Revision || old.InstalledVersion != status.InstalledVersion || old.PassingThrough != status.PassingThrough {
		since = nil
	}
	switch {
	case c.healthy():
		status.HealthySince, status.AgentHealthySince = since, c.Report.Install.Status.HealthySince
		if since == nil || interrupted(old, status.AgentHealthySince, now) {
			status.HealthySince = new(metav1.NewTime(now))
		}
	case status.Compliant == v1alpha1.ComplianceUnknown && since != nil && (old.AgentHealthySince != nil || c.agentRuns()):
		status.LastHealthySince, status.AgentHealthySince = since, old.AgentHealthySince
	}
}

// interrupted reports whether a cluster that is healthy now may have been unhealthy since its last status.
func interrupted(old *v1alpha1.GitOpsTargetStatus, agentHealthySince *metav1.Time, now time.Time) bool {
	if old.AgentHealthySince != nil {
		return !old.AgentHealthySince.Equal(agentHealthySince)
	}
	ready := meta.FindStatusCondition(old.Conditions, v1alpha1.ConditionReady)
	return old.HealthySince == nil && (ready == nil || now.Sub(ready.LastTransitionTime.Time) > maxUnprovenGap)
}

func (c Cluster) agentRuns() bool {
	return c.AddOn != nil && c.agentAvailable().Status == metav1.ConditionTrue
}
