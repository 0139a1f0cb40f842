package status

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

// checkManager returns nil if a manager is seen to be running.
func checkManager(ctx context.Context, e *env.Env, c client.Reader) (*chainCause, error) {
	problem, err := manager.Check(ctx, e, c)
	return causeAt(stageManager, problem), err
}

// readReportedPolicy is read.Policy for a command that reports a state. An uninstall takes the chart's
// policies with it, and the state of their clusters is then Unknown.
func readReportedPolicy(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1alpha1.GitOpsPolicy, error) {
	policy, err := read.Policy(ctx, c, key)
	if !apierrors.IsNotFound(err) {
		return policy, err
	}
	if management, readErr := read.ManagementAddOn(ctx, c); readErr == nil && manager.Uninstalled(management) {
		cause := causeAt(stageManager, manager.NotInstalled())
		return nil, exit.Errorf(exit.BadAnswer, "the state of %s is Unknown (%s): %s: %w", key, cause.Reason, cause.sentence(), err)
	}
	return nil, err
}

// readAgentImage returns the image that the manager wants the agents to run. It is empty if the user may
// not list Deployments, or if the hub does not have exactly one manager, which doctor reports.
func readAgentImage(ctx context.Context, c client.Reader) (string, error) {
	var managers appsv1.DeploymentList
	if err := c.List(ctx, &managers, manager.Deployments); err != nil && !apierrors.IsForbidden(err) {
		return "", read.Error("the manager's Deployment", err)
	}
	flags, _ := manager.FlagsAmong(managers.Items)
	return flags.AgentImage, nil
}
