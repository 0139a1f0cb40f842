package compliance

import (
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const maxHistory = 10

// Snapshot is the input of [Decide].
type Snapshot struct {
	Now       time.Time
	Templates []Template
	// Install has the status that this pass left on it. It is nil if there is none.
	Install *v1alpha1.GitOpsInstall
	// HasCRDs means that the cluster has the CRDs of Argo CD.
	HasCRDs  bool
	Operator pass.Operator
	// Pass has the findings of this pass, and the writes that it did not make. Each of their objects has its kind.
	Pass action.Result

	// Subscriptions, Plans and CSVs are those of the operator's namespace.
	Subscriptions []*operatorsv1alpha1.Subscription
	Plans         []*operatorsv1alpha1.InstallPlan
	CSVs          []*operatorsv1alpha1.ClusterServiceVersion
}

// Template is a GitOpsCompliance, and the Policy that owns it or nil.
type Template struct {
	*v1alpha1.GitOpsCompliance
	Policy *Policy
}

// Decide returns the statuses that have changed, and when to decide again.
func Decide(s *Snapshot) (changes []Change, recheck time.Time) {
	var next action.Result
	for i, template := range s.Templates {
		repeatAt := template.Policy.repeatAt(template.GitOpsCompliance)
		repeat := !repeatAt.IsZero() && !s.Now.Before(repeatAt)
		if !repeat {
			next.Recheck(repeatAt)
		}
		v, related := s.installed(template), []v1alpha1.RelatedObject(nil)
		if template.Spec.Require != v1alpha1.RequireInstalled {
			v, related = s.ready(), s.relatedObjects()
		}
		// An Event is named for its Policy and its time, so two templates must not share a time.
		change := report(template.GitOpsCompliance, v, related, s.Now.Add(time.Duration(i)*time.Microsecond), repeat)
		if !equality.Semantic.DeepEqual(change.Template.Status, template.Status) {
			changes = append(changes, change)
		}
	}
	return changes, next.RecheckAt
}

// Stopping returns a template as an agent that is shutting down leaves it, or nil if it stays as it is. With no agent
// to watch the cluster, Ready is no longer known to be true.
func Stopping(template *v1alpha1.GitOpsCompliance, now time.Time) *Change {
	if template.Spec.Require == v1alpha1.RequireInstalled || template.Status.Compliant != v1alpha1.Compliant {
		return nil
	}
	return new(report(template, verdict{v1alpha1.Pending, v1alpha1.ReasonAgentStopped,
		"the agent has stopped: if this lasts, look at Deployment " + pass.AgentName + ", and at whether the cluster still has the add-on"}, nil, now, false))
}

// report returns a copy of a template with a verdict. It adds to the history if the message is new, or is to be repeated.
func report(template *v1alpha1.GitOpsCompliance, v verdict, related []v1alpha1.RelatedObject, now time.Time, repeat bool) Change {
	updated := template.DeepCopy()
	status := &updated.Status
	status.Compliant, status.Reason, status.RelatedObjects, status.ObservedGeneration = v.compliant, v.reason, related, template.Generation
	message := string(v.compliant) + "; "
	if v.compliant != v1alpha1.Compliant {
		message += v.reason + ": "
	}
	message = text.Clean(message+v.message, v1alpha1.MaxMessageLength)
	if len(status.History) > 0 {
		newest := status.History[0]
		if newest.Message == message && !repeat {
			return Change{Template: updated}
		}
		// The framework orders messages by time, and an earlier agent may have had a faster clock.
		if after := newest.LastTimestamp.Add(time.Millisecond); now.Before(after) {
			now = after
		}
	}
	event := v1alpha1.ComplianceEvent{LastTimestamp: metav1.NewMicroTime(now.Truncate(time.Microsecond)), Message: message}
	status.History = slices.Insert(status.History[:min(len(status.History), maxHistory-1)], 0, event)
	return Change{Template: updated, Event: eventFor(updated)}
}
