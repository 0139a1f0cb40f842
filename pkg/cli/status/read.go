package status

import (
	"context"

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
