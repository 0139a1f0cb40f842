package cli_test

import (
	"context"
	"errors"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// awaitOutput runs the plugin until what it prints matches a pattern.
func awaitOutput(t *testing.T, pattern string, args ...string) result {
	t.Helper()
	var last result
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, pattern, func(context.Context) error {
		if last = run(t, args...); !regexp.MustCompile(pattern).MatchString(last.stdout) {
			return errors.New(last.String())
		}
		return nil
	}))
	return last
}

func TestWithNoManagerEveryStateIsUnknown(t *testing.T) {
	begin(t)
	t.Log("a pipeline needs no right of its own to see the manager")
	apply(t, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pipeline},
  rules: [{apiGroups: [gitops.open-cluster-management.io], resources: [gitopspolicies, gitopstargets], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pipeline},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pipeline}, subjects: [{kind: User, name: pipeline}]}`)
	kubeconfig, err := shared.Hub.UserKubeconfig("pipeline")
	require.NoError(t, err)
	pipeline := "--kubeconfig=" + kubeconfig
	awaitOutput(t, "Compliant +1/1", "status", "dev-apps/dev", pipeline).exits(t, exit.OK)

	scale := func(replicas string) {
		_, err := shared.Hub.Kubectl(testContext(t), "scale", "deployment/gitops-policy-manager", "-n", fleet.Namespace, "--replicas="+replicas)
		require.NoError(t, err)
	}
	scale("0")
	t.Cleanup(func() { scale("1") })
	awaitOutput(t, devCluster+" .*Unknown .*ManagerNotRunning", "status", "dev-apps/dev", pipeline).exits(t, exit.BadAnswer)
	assert.Contains(t, run(t, "why", devCluster).exits(t, exit.BadAnswer).stdout, "ManagerNotRunning")

	t.Log("a wait goes on until the manager is back")
	waiting := command(t, plugin, "wait", "dev-apps/dev", pipeline)
	progress, err := waiting.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, waiting.Start())
	readUntil(t, progress, "Unknown (ManagerNotRunning)")
	scale("1")
	assert.NoError(t, waiting.Wait())
}

func TestAClusterWithAMistypedSetIsShown(t *testing.T) {
	begin(t)
	require.NoError(t, shared.MoveToSet(t.Context(), prodCluster, "prdo"))
	t.Cleanup(func() { require.NoError(t, shared.MoveToSet(testContext(t), prodCluster, "prod")) })
	awaitTarget(t, prodCluster, fleet.Because(v1alpha1.ReasonAddOnRemoved))

	assert.Regexp(t, prodCluster+` +\(was prod-apps/prod\) +Unknown .*ClusterSetNotFound`, run(t, "status", "prod-apps/prod").exits(t, exit.BadAnswer).stdout)
	assert.Contains(t, run(t, "wait", "prod-apps/prod").exits(t, exit.BadAnswer).stderr, "ManagedClusterSet prdo")

	t.Log("it is still found once its target has gone")
	_, err := shared.Hub.Kubectl(t.Context(), "delete", "gitopstarget", v1alpha1.TargetName, "-n", prodCluster, "--wait=false")
	require.NoError(t, err)
	assert.Regexp(t, prodCluster+` +- +Unknown .*ClusterSetNotFound`, run(t, "status").exits(t, exit.BadAnswer).stdout)
	assert.Contains(t, run(t, "why", prodCluster).exits(t, exit.BadAnswer).stdout, "ClusterSetNotFound")
}
