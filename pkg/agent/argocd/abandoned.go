package argocd

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// abandoned returns the ApplicationSet controller if it runs although the ArgoCD asks for none. When
// spec.applicationSet is removed, the operator neither deletes the Deployment nor updates it again.
func (i *Instance) abandoned() (workload.Workload, bool) {
	controller, found := i.component(applicationSetController)
	return controller, found && !i.Spec.ApplicationSet.Runs() && controller.GetDeletionTimestamp() == nil
}

// enforceAbandoned writes the variables into the Deployment itself. Putting spec.applicationSet back
// would undo somebody's edit, and revive a controller that a newer operator is about to delete.
func (s *Snapshot) enforceAbandoned(result *action.Result, i *Instance, controller workload.Workload, memory envRecord, ours []corev1.EnvVar, policy string) {
	s.reportFlags(result, controller.Main().Command, "the command of "+controller.String())
	env := controller.Main().Env
	if holds(env, ours) {
		result.Report(appSetReady, action.NewFinding(action.Warning, v1alpha1.ReasonPolicyApplied,
			"%s has %s; it still runs although %s asks for no ApplicationSet controller, and spec.applicationSet.enabled: false makes the operator delete it",
			controller, policy, i))
		return
	}
	after := controller.Copy()
	after.Main().Env = with(after.Main().Env, ours)
	act := action.Patch(controller.Object, after.Object, "give %s %s", controller, policy)
	if !s.mayRestart(result, i, act) {
		return
	}
	if !holds(memory.Applied, ours) {
		s.write(result, i, false, action.Patch(i.ArgoCD, s.remembering(i, memory, env, ours), "record the ApplicationSet policy on %s", i))
	}
	result.Do(appSetReady, act)
}
