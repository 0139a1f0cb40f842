package argocd

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// abandonedController returns the ApplicationSet controller's Deployment if it still runs although the ArgoCD no
// longer asks for one. When spec.applicationSet is removed, the operator neither deletes the Deployment nor updates it
// again.
func (i *Instance) abandonedController() (workload.Workload, bool) {
	controller, found := i.component(applicationSetController)
	return controller, found && !i.Spec.ApplicationSet.Runs() && controller.GetDeletionTimestamp() == nil
}

// enforceOnAbandoned writes the environment variables directly into the abandoned Deployment. Restoring
// spec.applicationSet instead would undo somebody's edit, and keep alive a controller that a newer operator is about
// to delete.
func (s *Snapshot) enforceOnAbandoned(result *action.Result, i *Instance, controller workload.Workload, stored envRecord, ours []corev1.EnvVar, policy string) {
	s.reportFlags(result, controller.MainContainer().Command, "the command of "+controller.String())
	env := controller.MainContainer().Env
	if hasEnv(env, ours) {
		result.Report(appSetReady, action.NewFinding(action.Warning, v1alpha1.ReasonPolicyApplied,
			"%s has %s; it still runs although %s asks for no ApplicationSet controller, and spec.applicationSet.enabled: false makes the operator delete it",
			controller, policy, i))
		return
	}
	after := controller.Copy()
	after.MainContainer().Env = withEnv(after.MainContainer().Env, ours)
	act := action.Patch(controller.Object, after.Object, "give %s %s", controller, policy)
	if !s.mayRestart(result, i, act) {
		return
	}
	if !hasEnv(stored.Applied, ours) {
		s.write(result, i, false, action.Patch(i.ArgoCD, s.withRecord(i, stored, env, ours), "record the ApplicationSet policy on %s", i))
	}
	result.Do(appSetReady, act)
}
