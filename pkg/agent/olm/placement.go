package olm

import (
	"errors"
	"fmt"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm/overrides/inject"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// placementOf returns the parts of a config that affect where the operator's pods can run.
func placementOf(c *config) *config {
	return &config{NodeSelector: c.NodeSelector, Tolerations: c.Tolerations, Affinity: c.Affinity, Resources: c.Resources}
}

// operatorFits reports whether the operator's pods can be scheduled after a change of config, and reports the obstacle
// if not.
func (s *decider) operatorFits(from, to *config) bool {
	if equality.Semantic.DeepEqual(placementOf(from), placementOf(to)) {
		return true
	}
	if s.decision.NeedsNodes = true; s.Nodes == nil {
		return false
	}
	obstacle, err := s.placementObstacle(from, to)
	const notApplied = "the change of the Subscription's config is not applied, because the operator could not run with it: %v"
	switch {
	case err != nil:
		s.report(operatorReady, action.Failing, v1alpha1.ReasonSelectorConflict, notApplied, err)
	case obstacle == nil:
		return true
	case obstacle.Cause == fit.Conflict:
		s.report(operatorReady, action.Failing, v1alpha1.ReasonSelectorConflict, notApplied, obstacle.Message)
	default:
		s.report(operatorReady, action.Failing, v1alpha1.ReasonNoFittingNodes, notApplied, obstacle.Message)
	}
	return false
}

// operatorWorkloads returns the node selector of a decider's namespace, and the operator's Deployments after a change
// of config.
func (s *decider) operatorWorkloads(in *decider, from, to *config) (selector labels.Set, workloads []fit.Workload, err error) {
	if selector, err = s.Nodes.Selector(orEmpty(in.Namespace).Annotations); err != nil {
		return nil, nil, fmt.Errorf("the node selector of namespace %s cannot be read: %w", in.OperatorNamespace, err)
	}
	for _, bundled := range s.bundledDeployments() {
		present, err1 := withConfig(bundled, from)
		next, err2 := withConfig(bundled, to)
		if err := errors.Join(err1, err2); err != nil {
			return nil, nil, err
		}
		workloads = append(workloads, fit.WorkloadOf(present, &next.Template.Spec, s.Pods))
	}
	return selector, workloads, nil
}

func (s *decider) placementObstacle(from, to *config) (*fit.Obstacle, error) {
	selector, workloads, err := s.operatorWorkloads(s, from, to)
	if err != nil {
		return nil, err
	}
	// Skip the check of free room while the window is closed, as it will be different by then. Skip it for a revert
	// too, since the pod with the working config is often still running.
	if len(s.csvs) > 0 && !s.Window.Open || s.revertsToWorkingConfig(to) {
		return s.Nodes.CheckNodes(selector, workloads...), nil
	}
	return s.Nodes.Check(selector, workloads...), nil
}

// bundledDeployments returns the operator's Deployments from its CSV. Before the install, it returns one empty
// Deployment as a placeholder.
func (s *decider) bundledDeployments() []operatorsv1alpha1.StrategyDeploymentSpec {
	if newest := s.newest(); newest != nil {
		if bundled := newest.object.Spec.InstallStrategy.StrategySpec.DeploymentSpecs; len(bundled) > 0 {
			return bundled
		}
	}
	bare := operatorsv1alpha1.StrategyDeploymentSpec{Name: s.pkg}
	bare.Spec.Template.Spec.Containers = []corev1.Container{{}}
	return []operatorsv1alpha1.StrategyDeploymentSpec{bare}
}

// withConfig returns a Deployment of the CSV with a config's placement, applied by OLM's own code.
func withConfig(bundled operatorsv1alpha1.StrategyDeploymentSpec, c *config) (workload.Workload, error) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: bundled.Name}, Spec: *bundled.Spec.DeepCopy()}
	pod := &deployment.Spec.Template.Spec
	return workload.FromDeployment(deployment), errors.Join(
		inject.InjectNodeSelectorIntoDeployment(pod, c.NodeSelector), inject.InjectTolerationsIntoDeployment(pod, c.Tolerations),
		inject.OverrideDeploymentAffinity(pod, c.Affinity), inject.InjectResourcesIntoDeployment(pod, c.Resources))
}
