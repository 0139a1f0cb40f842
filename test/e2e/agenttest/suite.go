// Package agenttest runs the real agent, under its own ServiceAccount and with no hub, on one
// sandbox cluster that the tests of a package take turns to use.
package agenttest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
)

const (
	// Namespace is the agent's namespace.
	Namespace = "open-cluster-management-agent-addon"
	// Patience is the agent's --patience, which is short so that tests can outwait it.
	Patience = 20 * time.Second

	startTimeout = 10 * time.Minute
)

// Suite is a cluster with the agent on it.
type Suite struct {
	cluster *sandbox.Cluster
}

// Run is for TestMain. It starts the cluster, runs the tests and returns their exit code. If any
// fails, the logs are kept.
func (s *Suite) Run(m *testing.M, opts sandbox.ClusterOptions) int {
	dir, err := os.MkdirTemp("", "gitops-agent-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	code := s.runIn(m, dir, opts)
	if code != 0 {
		fmt.Fprintln(os.Stderr, "the logs are in", dir)
	} else if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return code
}

func (s *Suite) runIn(m *testing.M, dir string, opts sandbox.ClusterOptions) int {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	box, err := sandbox.New(ctx, dir)
	if err == nil {
		defer box.Stop()
		err = s.start(ctx, box, opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting the sandbox:", err)
		return 1
	}
	return m.Run()
}

func (s *Suite) start(ctx context.Context, box *sandbox.Sandbox, opts sandbox.ClusterOptions) (err error) {
	opts.Audit, opts.AddToScheme = true, append(opts.AddToScheme, v1alpha1.AddToScheme)
	if s.cluster, err = box.StartCluster(ctx, opts); err != nil {
		return err
	}
	objects := manifests.Agent(Namespace)
	objects.AllowKinds(kinds.Defaults())
	pod := &objects.Deployment.Spec.Template.Spec
	// A killed agent would keep its lease for a while, and tests take nodes away.
	args := slices.DeleteFunc(pod.Containers[0].Args, func(arg string) bool { return arg == "--leader-elect" })
	pod.Containers[0].Args = slices.Concat(args, []string{"--patience=" + Patience.String(), "-v=1"})
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}

	if err := Deploy(ctx, s.cluster, objects); err != nil {
		return err
	}
	_, err = s.cluster.Kubelet.AwaitProgram(ctx, "agent")
	return err
}

// Deploy creates [Namespace] and the agent's objects, and waits until the CRD is served.
func Deploy(ctx context.Context, cluster *sandbox.Cluster, objects *manifests.AgentObjects) error {
	if err := cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}); err != nil {
		return err
	}
	for _, object := range slices.Insert(objects.List(), 0, runtime.Object(manifests.DeliveredCRD().DeepCopy())) {
		if object, ok := object.(client.Object); ok {
			if err := cluster.Client.Create(ctx, object); err != nil {
				return fmt.Errorf("deploying %s: %w", agent.Name, err)
			}
		}
	}
	return cluster.AwaitCRDs(ctx, manifests.DeliveredCRD().GetName())
}
