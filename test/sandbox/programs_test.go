package sandbox_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const agentPod = `
apiVersion: v1
kind: Pod
metadata: {namespace: kube-public, name: agent}
spec:
  containers:
  - name: agent
    image: agent
    command: [/agent]
    args: ["--health-probe-bind-address=:8081", "--namespace=$(NAMESPACE)"]
    env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
    readinessProbe: {httpGet: {path: /readyz, port: 8081}}
`

func TestPlainCluster(t *testing.T) {
	c := startCluster(t, sandbox.ClusterOptions{Name: "plain", OLM: true, Audit: true})
	c.run(t, "programs", c.testPrograms)
	c.run(t, "nodes", c.testNodes)
	c.run(t, "faulty images", c.testFaultyImages)
	c.run(t, "community operator", c.testCommunity)
}

func (c cluster) testPrograms(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(dir, "agent")))
	t.Setenv(tools.ProgramsDirEnv, dir)

	require.NoError(t, c.Apply(ctx, agentPod))
	agent, err := c.Kubelet.AwaitProgram(ctx, "agent")
	require.NoError(t, err)
	require.NoError(t, process.Healthy(http.DefaultClient, "http://"+agent.Address(8081))(ctx))
	logs, err := agent.Logs()
	require.NoError(t, err)
	require.Contains(t, logs, "--namespace=kube-public")

	_, err = c.Kubectl(ctx, regexp.MustCompile(`--kubeconfig=\S+\.kubeconfig`).FindString(logs), "delete", "pod", "agent")
	require.ErrorContains(t, err, "Forbidden")
	await(t, "the request to be audited", func(context.Context) error {
		events, err := c.AuditEvents(kube.ServiceAccountUser("kube-public", "default"), time.Time{})
		if err != nil || len(events) == 0 || events[len(events)-1].String() != "delete pods/kube-public/agent: 403" {
			return errors.Join(err, errors.New("it is not the last event"))
		}
		return nil
	})

	agent.Kill()
	const status = "{.items[*].status.containerStatuses[0]['restartCount','ready']}"
	c.expect(t, pods, "kube-public", status, "1 true")
	require.NoError(t, c.Reset(ctx))
	require.True(t, agent.Running())

	c.kubectl(t, "delete", "pod", "-n", "kube-public", "agent")
	require.False(t, agent.Running())
}
