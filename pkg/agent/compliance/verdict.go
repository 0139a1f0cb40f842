package compliance

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hubnotice"
)

const installedMessage = "the GitOps operator and its CRDs are installed"

// verdict is the state of one requirement.
type verdict struct {
	compliant v1alpha1.Compliance
	reason    string
	// message gives the cause and the fix.
	message string
}

// reported returns what the GitOpsInstall's status says about its present spec.
func (s *Snapshot) reported() verdict {
	if s.Install == nil {
		return verdict{v1alpha1.Pending, v1alpha1.ReasonNoSpec,
			"the cluster has no GitOpsInstall: if this lasts, run kubectl gitops why for the cluster on the hub"}
	}
	status := &s.Install.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || status.ObservedGeneration != s.Install.Generation {
		return verdict{v1alpha1.Pending, v1alpha1.ReasonStaleReport, "the agent has not reported on the present spec: if this lasts, see its log"}
	}
	return verdict{status.Compliant, ready.Reason, ready.Message}
}

// ready is Compliant only if the cluster meets its spec, and the hub holds nothing against it.
func (s *Snapshot) ready() verdict {
	own := s.reported()
	if s.Install == nil || own.compliant == v1alpha1.NonCompliant {
		return own
	}
	notice, err := hubnotice.Read(s.Install)
	if err != nil {
		return verdict{v1alpha1.NonCompliant, v1alpha1.ReasonUnreadableRecord, err.Error() + "; remove it"}
	}
	if reason, message := notice.Violation(&s.Install.Spec, &s.Install.Status); reason != "" && own.reason != v1alpha1.ReasonStaleReport {
		return verdict{v1alpha1.NonCompliant, reason, message}
	}
	switch hold := notice.Hold; {
	case hold.Reason != "" && hold.NeedsPerson():
		return verdict{v1alpha1.NonCompliant, hold.Reason, "the hub keeps the cluster on an earlier spec: " + hold.Message}
	case hold.Reason != "" && own.compliant == v1alpha1.Compliant:
		return verdict{v1alpha1.Pending, hold.Reason, hold.Message}
	}
	return own
}

// installed turns Compliant when the operator first runs. The framework deletes the templates of a Policy whose
// dependency lapses, so only a finished removal or the loss of the CRDs ends that.
func (s *Snapshot) installed(template Template) verdict {
	own := s.reported()
	was := template.Status.Compliant == v1alpha1.Compliant && template.Status.Reason == v1alpha1.ReasonInstalled
	if len(template.Status.History) == 0 {
		// The template may have been deleted and created again, during an upgrade or an outage.
		was = template.Policy.lastReport(template.Name) == string(v1alpha1.Compliant)+"; "+installedMessage
	}
	switch {
	case s.removed():
		return verdict{v1alpha1.NonCompliant, v1alpha1.ReasonRemoved, "the GitOpsPolicy has complianceType mustnothave, and the operator is not installed"}
	case s.HasCRDs && (was || s.Operator.Ready):
		return verdict{v1alpha1.Compliant, v1alpha1.ReasonInstalled, installedMessage}
	case own.compliant == v1alpha1.Compliant:
		return verdict{v1alpha1.NonCompliant, v1alpha1.ReasonOperatorNotFound,
			"the cluster has no running operator with Argo CD's CRDs, and its GitOpsPolicy installs none: see operator.package and operator.managementState"}
	}
	return own
}

// removed reports whether the last report, of any generation, was of a finished removal that is still asked for.
// A removal that keeps the CSV leaves the operator running.
func (s *Snapshot) removed() bool {
	if s.Install == nil || !s.Install.Spec.Operator.Unwanted() || s.Install.Status.InstalledVersion != "" {
		return false
	}
	operator := meta.FindStatusCondition(s.Install.Status.Conditions, v1alpha1.ConditionOperatorReady)
	return operator != nil && operator.Reason == v1alpha1.ReasonRemoved
}
