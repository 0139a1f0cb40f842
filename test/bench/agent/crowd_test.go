package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

const (
	tenants       = 1000
	podsPerTenant = 5
	creators      = 8

	copyTimeout = 10 * time.Minute
	restPeriod  = 30 * time.Second
)

// BenchmarkCrowdedCluster compares the agent's memory before and after the cluster gains 1,000
// namespaces, each with OLM's copy of the CSV and five pods. It does so for a process that lives
// through the growth, and for new processes, which have to read the cluster. The policy has a node
// placement, since the agent would otherwise watch no pods at all.
func BenchmarkCrowdedCluster(b *testing.B) {
	for b.Loop() {
		c := startCluster(b)
		agent := deployOurs(c)
		c.publish()
		install := newInstall()
		install.Spec.NodePlacement = &v1alpha1.NodePlacement{NodeSelector: map[string]string{kubelet.WorkerLabel: ""}}
		agent.start()
		require.NoError(b, c.Client.Create(c.ctx, install))
		c.await("the policy to be Compliant", agent.compliant)

		newBefore, running := agent.restarts("pods")
		sameBefore := []memory{c.memory(running)}
		growing := time.Now()
		c.crowd()
		resting := time.Now()
		time.Sleep(restPeriod)
		sameAfter := []memory{c.memory(running)}
		atRest := agent.unwatching(resting)
		b.ReportMetric(agent.unwatching(growing)-atRest, "requests/growing")
		b.ReportMetric(atRest, "requests/at-rest")
		require.True(b, running.Running(), running.LogTail(15))
		require.NoError(b, agent.compliant(c.ctx))
		newAfter, _ := agent.restarts("pods")

		reportGrowth(b, "same-process", sameBefore, sameAfter)
		reportGrowth(b, "new-process", newBefore, newAfter)
	}
	b.ReportMetric(0, "ns/op")
}

func reportGrowth(b *testing.B, name string, empty, crowded []memory) {
	report := func(unit string, figure func(memory) float64) {
		before, after := median(empty, figure), median(crowded, figure)
		b.ReportMetric(before, unit+"/empty")
		b.ReportMetric(after, unit+"/crowded")
		b.ReportMetric(after/before, unit+"/ratio")
	}
	report(name+"-MiB", func(m memory) float64 { return m.resident })
	report(name+"-anonymous-MiB", func(m memory) float64 { return m.anonymous })
}

// restarts returns the memory of new processes once they have read a resource and are at rest, and the last of them.
func (o *ours) restarts(resource string) (samples []memory, last *process.Process) {
	samples = make([]memory, *rounds)
	for i := range samples {
		o.stop()
		started := time.Now()
		last = o.start()
		o.await("the agent to watch "+resource, func(context.Context) error {
			if !slices.ContainsFunc(o.requests(o.user(), started), func(r kube.AuditEvent) bool { return r.Resource == resource }) {
				return errors.New("it has not asked for them")
			}
			return nil
		})
		o.awaitRest(o.user(), started)
		require.NoError(o.b, o.compliant(o.ctx))
		samples[i] = o.memory(last)
	}
	return samples, last
}

// unwatching counts the agent's requests since a time, other than watches and leader election.
func (o *ours) unwatching(since time.Time) float64 {
	return float64(len(slices.DeleteFunc(o.requests(o.user(), since), func(r kube.AuditEvent) bool { return r.Verb == "watch" })))
}

// crowd adds the tenants, and waits until OLM has copied the CSV into each.
func (c *cluster) crowd() {
	c.forEachTenant(func(ctx context.Context, name string) error {
		return c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	})
	c.forEachTenant(func(ctx context.Context, name string) error {
		// A pod is refused until its namespace has a ServiceAccount.
		err := errors.Join(c.awaitObject(ctx, &corev1.ServiceAccount{}, name, "default"),
			c.awaitObject(ctx, &operatorsv1alpha1.ClusterServiceVersion{}, name, csvName))
		for i := 0; i < podsPerTenant && err == nil; i++ {
			err = c.Client.Create(ctx, unrelatedPod(name, i))
		}
		return err
	})
}

func (c *cluster) forEachTenant(do func(ctx context.Context, name string) error) {
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(creators)
	for i := range tenants {
		group.Go(func() error { return do(ctx, fmt.Sprintf("tenant-%04d", i)) })
	}
	require.NoError(c.b, group.Wait())
}

func (c *cluster) awaitObject(ctx context.Context, object client.Object, namespace, name string) error {
	return kube.Await(ctx, copyTimeout, namespace+"/"+name, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	})
}

// unrelatedPod names a scheduler that does not exist, since the nodes have no room for so many.
func unrelatedPod(namespace string, index int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("app-", index), Labels: map[string]string{"app": namespace}},
		Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "app", Image: "app:v1"}}},
	}
}
