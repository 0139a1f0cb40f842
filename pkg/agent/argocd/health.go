package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const checkOperator = "check that the operator is running, and read its log"

// HealthDecision is the output of [DecideHealth].
type HealthDecision struct {
	action.Result
	// Unpullable must be copied to the next snapshot.
	Unpullable []PullFailure
}

// DecideHealth reports whether the instance is healthy: its workloads have rolled out with the installed operator's
// images and are not restarting, and the operator has recorded no error.
//
// A changed image is the only evidence that a new operator has reconciled the instance. So if every image is pinned,
// or the operator names none (as the community operator does), an instance that was healthy under the old operator
// passes at once.
//
// The ArgoCD's status.phase is ignored. It stays Available through a stuck rollout or a dead operator, and stays
// Pending on a cluster with no router.
func DecideHealth(s *Snapshot) HealthDecision {
	var v HealthDecision
	if s.Instance == nil && !s.OperatorReady {
		// OperatorReady reports the cause. No finding is made, so the install's time does not count as unhealthy time.
		return v
	}
	finding, advice := s.health(&v)
	if finding.Outcome == action.Progressing {
		if deadline := s.deadline(); s.Now.Before(deadline) {
			v.Recheck(deadline)
		} else if advice != "" {
			finding.Outcome = action.Failing
			finding.Message += fmt.Sprintf("; it has been unhealthy for over %s: %s", s.Patience, advice)
		}
	}
	if s.judgesAddon() {
		finding.Message += "; the instance belongs to " + foreign.GitOpsAddon
	}
	v.Report(v1alpha1.ConditionArgoCDReady, finding)
	if finding.Reason != v1alpha1.ReasonNoInstanceExpected {
		instance := action.Reference(foreign.ArgoCDKind, s.Spec.InstanceNamespace(), s.Spec.InstanceName())
		if s.Instance != nil {
			instance = action.Reference(foreign.ArgoCDKind, s.Instance.Namespace, s.Instance.Name)
		}
		v.Objects = []action.ObjectState{{Reference: instance, Outcome: finding.Outcome, Reason: finding.Reason}}
	}
	return v
}

func (s *Snapshot) judgesAddon() bool { return s.Instance != nil && foreign.OfGitOpsAddon(s.Instance) }

// deadline is when an instance that stays unhealthy becomes a failure.
func (s *Snapshot) deadline() time.Time { return cmp.Or(s.UnhealthySince, s.Now).Add(s.Patience) }

// health returns the finding, and the advice to add if it lasts past the deadline. A finding with no advice never
// becomes a failure.
func (s *Snapshot) health(v *HealthDecision) (finding action.Finding, advice string) {
	notFound := action.NewFinding(action.Progressing, v1alpha1.ReasonArgoCDNotFound, "there is no %s", s.instanceName())
	switch optional := !s.Additional && !s.Item; {
	case optional && s.Spec.IsDefault() && s.ServiceAPI && s.DefaultInstanceDisabled && !s.judgesAddon():
		return action.NewFinding(action.Met, v1alpha1.ReasonNoInstanceExpected, "the default Argo CD instance is disabled"), ""
	case optional && s.Instance == nil && !s.ServiceAPI:
		return action.NewFinding(action.Met, v1alpha1.ReasonNoInstanceExpected, "this operator creates no instance, and there is no %s", s.instanceName()), ""
	case s.Instance == nil && !s.operatorCreatesInstance():
		return notFound, s.notFoundAdvice()
	case s.Instance == nil && !s.ServiceFound:
		return notFound, fmt.Sprintf("GitopsService %s is gone too; restart the operator's pod, which creates both", foreign.GitopsServiceName)
	case s.Instance == nil:
		return notFound, checkOperator
	case s.Instance.DeletionTimestamp != nil:
		return action.NewFinding(action.Progressing, v1alpha1.ReasonArgoCDNotFound, "%s is being deleted", s.Instance), checkOperator
	}
	return s.diagnose(v)
}

// diagnose reports only the first cause that it finds. Later symptoms come and go while a cause lasts, and would keep
// changing the message.
func (s *Snapshot) diagnose(v *HealthDecision) (finding action.Finding, advice string) {
	i := s.Instance
	notReady := func(cause string, args ...any) action.Finding {
		return action.NewFinding(action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "%s is not ready: %s", i, fmt.Sprintf(cause, args...))
	}
	if v.Unpullable = s.pullFailures(); len(v.Unpullable) > 0 {
		var images []string
		for _, failure := range v.Unpullable {
			images = append(images, failure.Image)
		}
		return notReady("its pods cannot pull image %s", text.List(images)), "check the image, the mirror and the pull secret"
	}
	if c := meta.FindStatusCondition(i.Status.Conditions, foreign.ReconciledCondition); c != nil && c.Status == metav1.ConditionFalse {
		return action.NewFinding(action.Progressing, v1alpha1.ReasonReconcileFailed, "the operator cannot reconcile %s: %s", i, c.Message),
			"correct what the operator names, or read its log"
	}
	containers, recoveries, stayedUp := s.restarting()
	for _, recovery := range recoveries {
		v.Recheck(recovery)
	}
	if len(containers) > 0 && !stayedUp {
		return notReady("containers keep restarting: %s", text.List(containers)), "see kubectl logs --previous -n " + i.Namespace
	}
	if workloads, images := s.outdatedWorkloads(); len(workloads) > 0 {
		return notReady("waiting for the operator to roll %s to image %s", workload.Names(workloads), text.List(images)), checkOperator
	}

	var problems []string
	advice = "see kubectl describe pods -n " + i.Namespace
	if missing := i.missingComponents(); len(missing) > 0 {
		problems, advice = append(problems, "no workload for "+text.List(missing)), checkOperator
	}
	unready := slices.DeleteFunc(slices.Clone(i.Workloads), func(w workload.Workload) bool { return w.Ready })
	if len(unready) > 0 {
		problems = append(problems, "waiting for "+workload.Names(unready))
	}
	if j := slices.IndexFunc(unready, func(w workload.Workload) bool { return w.Failure != "" }); j >= 0 {
		problems = append(problems, fmt.Sprintf("%s cannot create pods (%s)", unready[j], unready[j].Failure))
	}
	if len(problems) > 0 {
		return notReady("%s", strings.Join(problems, "; ")), advice
	}
	if len(containers) > 0 {
		return notReady("waiting to see that restarted containers stay up: %s", text.List(containers)), ""
	}
	return action.NewFinding(action.Met, v1alpha1.ReasonWorkloadsReady, "the workloads of %s are ready", i), ""
}

// missingComponents returns the components that are enabled but have no workload.
func (i *Instance) missingComponents() []string {
	redis := "redis"
	if i.Spec.HA.Enabled {
		redis = "redis-ha-server"
	}
	var missing []string
	for name, runs := range map[string]bool{
		"application-controller":   i.Spec.Controller.Runs(),
		"server":                   i.Spec.Server.Runs(),
		"repo-server":              i.Spec.Repo.Runs(),
		redis:                      i.Spec.Redis.Runs(),
		applicationSetController:   i.Spec.ApplicationSet.Runs(),
		"redis-ha-haproxy":         i.Spec.HA.Enabled && i.Spec.Redis.Runs(),
		"dex-server":               i.Spec.SSO.Dex != nil,
		"notifications-controller": i.Spec.Notifications.Enabled,
	} {
		if _, found := i.component(name); runs && !found {
			missing = append(missing, name)
		}
	}
	return missing
}
