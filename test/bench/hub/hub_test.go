// Package hub_test benchmarks the manager on a real API server, with clusters that exist only on paper.
package hub_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/governance"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	timeout = 45 * time.Minute

	managerNamespace = "gitops-policy-addon"
	managerAccount   = "gitops-policy-manager"
	policyNamespace  = "bench"
	clusterPrefix    = "cluster"
	agentImage       = "gitops-policy-addon:bench"
	canaryEvery      = 100
	// smallGroup is how many clusters have the label small=true.
	smallGroup = 10
	// statusPoll is the pause between two reads of a policy's status, which may be large.
	statusPoll = time.Second / 2
)

// hub is an API server with OCM's stand-in, and no controller-manager.
type hub struct {
	*kube.Cluster

	ocm      *ocm.Hub
	clusters int
}

// scaled divides a fleet's size by BENCH_DIVISOR, for a quick look.
func scaled(b *testing.B, clusters int) int {
	value, set := os.LookupEnv("BENCH_DIVISOR")
	if !set {
		return clusters
	}
	divisor, err := strconv.Atoi(value)
	require.NoError(b, err, "BENCH_DIVISOR")
	require.Positive(b, divisor, "BENCH_DIVISOR")
	return max(clusters/divisor, 1)
}

func startHub(b *testing.B, clusters int) *hub {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, dir := b.Context(), b.TempDir()
	crds, err := ocm.WriteCRDs(ctx, filepath.Join(dir, "crds"))
	require.NoError(b, err)
	etcd, err := kube.StartEtcd(ctx, dir)
	require.NoError(b, err)
	b.Cleanup(etcd.Stop)

	h := &hub{clusters: clusters}
	h.Cluster, err = kube.Start(ctx, etcd, kube.Options{
		Name: "hub", Dir: filepath.Join(dir, "hub"), Audit: true, CRDPaths: []string{crds.Hub},
		AddToScheme: []func(*runtime.Scheme) error{ocm.AddToScheme, v1alpha1.AddToScheme},
	})
	require.NoError(b, err)
	b.Cleanup(h.Stop)

	var group errgroup.Group
	group.SetLimit(16)
	for i := range clusters {
		name := fmt.Sprintf("%s%05d", clusterPrefix, i)
		group.Go(func() error {
			return ocm.JoinOnPaper(ctx, h.Cluster, ocm.JoinOptions{
				Name: name, APIServerURL: "https://api." + name + ".example.com:6443",
				Labels: map[string]string{
					"environment": "dev", "canary": strconv.FormatBool(i%canaryEvery == 0), "small": strconv.FormatBool(i < smallGroup),
				},
			})
		})
	}
	require.NoError(b, group.Wait())
	h.ocm, err = ocm.Start(ctx, h.Cluster)
	require.NoError(b, err)
	b.Cleanup(h.ocm.Stop)
	h.apply(b, "namespace.yaml")
	return h
}

// apply applies a file of testdata, with any replacements of old text by new.
func (h *hub) apply(b *testing.B, file string, oldNew ...string) {
	content, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(b, err)
	require.NoError(b, h.Apply(b.Context(), strings.NewReplacer(oldNew...).Replace(string(content))))
}

func (h *hub) startPropagator(b *testing.B) *program {
	const user = "propagator"
	kubeconfig, err := h.UserKubeconfig(user, "system:masters")
	require.NoError(b, err)
	started := time.Now()
	p, err := governance.StartPropagator(b.Context(), h.Cluster, kubeconfig)
	require.NoError(b, err)
	return h.adopt(b, p, user, started)
}

func (h *hub) installChart(b *testing.B, helmArgs ...string) {
	root, err := tools.RepoRoot()
	require.NoError(b, err)
	values, err := filepath.Abs(filepath.Join("testdata", "values.yaml"))
	require.NoError(b, err)
	_, err = h.Helm(b.Context(), append([]string{
		"install", "gitops", filepath.Join(root, "charts", "gitops-policy-addon"), "--namespace=" + managerNamespace, "--create-namespace", "--values=" + values,
	}, helmArgs...)...)
	require.NoError(b, err)
}

// startManager runs the manager with the chart's rights and its default limits. BENCH_MANAGER_ARGS
// adds flags, such as --pprof-bind-address.
func (h *hub) startManager(b *testing.B) *program {
	path, err := tools.Program(b.Context(), "manager")
	require.NoError(b, err)
	kubeconfig, err := h.ServiceAccountKubeconfig(b.Context(), managerNamespace, managerAccount)
	require.NoError(b, err)
	started := time.Now()
	p, err := process.Start(process.Spec{
		Name: "manager", Path: path, Dir: h.Dir,
		Args: append(strings.Fields(os.Getenv("BENCH_MANAGER_ARGS")), "--kubeconfig="+kubeconfig, "--namespace="+managerNamespace, "--agent-image="+agentImage),
	})
	require.NoError(b, err)
	return h.adopt(b, p, kube.ServiceAccountUser(managerNamespace, managerAccount), started)
}

func await(b *testing.B, what string, check func(context.Context) error) {
	b.Helper()
	require.NoError(b, kube.Await(b.Context(), timeout, what, check))
}

// awaitPolicy waits for a status that is about the policy's present spec.
func (h *hub) awaitPolicy(b *testing.B, name, what string, done func(*v1alpha1.GitOpsPolicyStatus) bool) {
	await(b, what, func(ctx context.Context) error {
		policy := &v1alpha1.GitOpsPolicy{}
		if err := h.Client.Get(ctx, client.ObjectKey{Namespace: policyNamespace, Name: name}, policy); err != nil {
			return err
		}
		if policy.Status.ObservedGeneration == policy.Generation && done(&policy.Status) {
			return nil
		}
		time.Sleep(statusPoll)
		return fmt.Errorf("its clusters are %+v, and its rollout is %+v", policy.Status.Clusters, policy.Status.Rollout)
	})
}
