package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Health reports whether the instance's workloads are ready at their current generation. It ignores
// the ArgoCD object's phase, which stays Available through a stuck rollout and a dead operator.
func Health(s *Snapshot) plan.Result {
	var result plan.Result
	if s.Instance == nil && !s.OperatorReady {
		// OperatorReady says why, and the time that an install takes is not held against the instance.
		return result
	}
	finding := s.health()
	if finding.Outcome == plan.Progressing {
		if deadline := cmp.Or(s.UnhealthySince, s.Now).Add(s.Patience); s.Now.Before(deadline) {
			result.Recheck(deadline)
		} else {
			finding.Outcome = plan.Failing
			finding.Message += fmt.Sprintf("; it has been unhealthy for over %s: %s", s.Patience, s.advice())
		}
	}
	result.Report(v1alpha1.ConditionArgoCDReady, finding)
	return result
}

func (s *Snapshot) health() plan.Finding {
	switch {
	case s.Spec.IsDefault() && s.ServiceAPI && s.DefaultInstanceDisabled:
		return plan.Found(plan.Met, v1alpha1.ReasonNoInstanceExpected, "the default Argo CD instance is disabled")
	case s.Instance == nil && !s.ServiceAPI:
		return plan.Found(plan.Met, v1alpha1.ReasonNoInstanceExpected, "this operator creates no instance, and there is no %s", s.name())
	case s.Instance == nil:
		return plan.Found(plan.Progressing, v1alpha1.ReasonArgoCDNotFound, "there is no %s", s.name())
	case s.Instance.DeletionTimestamp != nil:
		return plan.Found(plan.Progressing, v1alpha1.ReasonArgoCDNotFound, "%s is being deleted", s.Instance)
	}

	var problems []string
	if missing := s.Instance.missing(); len(missing) > 0 {
		problems = append(problems, "no workload for "+text.List(missing))
	}
	unready := slices.DeleteFunc(slices.Clone(s.Instance.Workloads), func(w workload.Workload) bool { return w.Ready })
	if len(unready) > 0 {
		problems = append(problems, "waiting for "+workload.Names(unready))
	}
	if i := slices.IndexFunc(unready, func(w workload.Workload) bool { return w.Failure != "" }); i >= 0 {
		problems = append(problems, fmt.Sprintf("%s cannot create pods (%s)", unready[i], unready[i].Failure))
	}
	if len(problems) > 0 {
		return plan.Found(plan.Progressing, v1alpha1.ReasonWorkloadsNotReady, "%s is not ready: %s", s.Instance, strings.Join(problems, "; "))
	}
	return plan.Found(plan.Met, v1alpha1.ReasonWorkloadsReady, "the workloads of %s are ready", s.Instance)
}

// advice returns the fix for an instance that has stayed unhealthy.
func (s *Snapshot) advice() string {
	switch {
	case s.Instance == nil && !s.operatorCreates():
		return "create it, or correct argoCD.name and argoCD.namespace"
	case s.Instance == nil && !s.ServiceFound:
		return fmt.Sprintf("GitopsService %s is gone too; restart the operator's pod, which creates both", foreign.GitopsServiceName)
	case s.Instance == nil || s.Instance.DeletionTimestamp != nil || len(s.Instance.missing()) > 0:
		return "check that the operator is running, and read its log"
	}
	return "see kubectl describe pods -n " + s.Instance.Namespace
}

// missing returns the components that Argo CD needs, that are turned on, and that have no workload.
func (i *Instance) missing() []string {
	redis := "redis"
	if i.Spec.HA.Enabled {
		redis = "redis-ha-server"
	}
	var missing []string
	for name, runs := range map[string]bool{
		"application-controller": i.Spec.Controller.Runs(),
		"server":                 i.Spec.Server.Runs(),
		"repo-server":            i.Spec.Repo.Runs(),
		redis:                    i.Spec.Redis.Runs(),
		applicationSetController: i.Spec.ApplicationSet.Runs(),
	} {
		if _, found := i.component(name); runs && !found {
			missing = append(missing, name)
		}
	}
	return missing
}
