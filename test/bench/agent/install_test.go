package agent

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// withoutInstance is the operator's environment that keeps it from creating an Argo CD.
var withoutInstance = []corev1.EnvVar{{Name: "DISABLE_DEFAULT_ARGOCD_INSTANCE", Value: "true"}}

// contender is a program that installs the operator.
type contender interface {
	// user is its name in the audit log.
	user() string
	start() *process.Process
	stop()
	// policy returns a policy that gives the Subscription a config, which may be nil.
	policy(*operatorsv1alpha1.SubscriptionConfig) client.Object
	// compliant returns nil if the policy is Compliant.
	compliant(context.Context) error
}

// turn is one install, by a new process on a clean cluster.
type turn struct {
	// created is when the policy was, and compliant when it was first seen Compliant.
	created, compliant time.Time
	// requests are all those of the process, from its start until it is at rest after the install.
	requests []kube.AuditEvent
	memory
}

var figures = []struct {
	unit string
	of   func(turn) float64
}{
	{"s", func(t turn) float64 { return t.compliant.Sub(t.created).Seconds() }},
	{"startup-requests", func(t turn) float64 { return t.requestsBefore(t.created) }},
	{"install-requests", func(t turn) float64 { return t.requestsBefore(t.compliant) - t.requestsBefore(t.created) }},
	{"all-requests", func(t turn) float64 { return float64(len(t.requests)) }},
	{"MiB", func(t turn) float64 { return t.resident }},
	{"peak-MiB", func(t turn) float64 { return t.peak }},
	{"anonymous-MiB", func(t turn) float64 { return t.anonymous }},
}

// BenchmarkInstall has the agent and OperatorPolicy take turns to install one allowed version, and
// reports the medians and their ratios. With -v it lists the requests of each turn.
//
// In OperatorOnly, Compliant means the same to both: the operator runs. In WithArgoCD the operator
// creates its default instance, which the agent waits for and OperatorPolicy does not.
func BenchmarkInstall(b *testing.B) {
	b.Run("OperatorOnly", func(b *testing.B) { compare(b, &operatorsv1alpha1.SubscriptionConfig{Env: withoutInstance}) })
	b.Run("WithArgoCD", func(b *testing.B) { compare(b, nil) })
}

func compare(b *testing.B, config *operatorsv1alpha1.SubscriptionConfig) {
	c := startCluster(b)
	agent, rival := deployOurs(c), deployPeer(c)
	var ourTurns, peerTurns []turn
	for b.Loop() {
		for range *rounds {
			peerTurns = append(peerTurns, c.install(rival, config))
			ourTurns = append(ourTurns, c.install(agent, config))
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, figure := range figures {
		our, their := median(ourTurns, figure.of), median(peerTurns, figure.of)
		b.ReportMetric(our, figure.unit+"/ours")
		b.ReportMetric(their, figure.unit+"/peer")
		b.ReportMetric(our/their, figure.unit+"/ratio")
	}
}

func (c *cluster) install(program contender, config *operatorsv1alpha1.SubscriptionConfig) (t turn) {
	c.publish()
	started := time.Now()
	running := program.start()
	c.awaitRest(program.user(), started)

	policy := program.policy(config)
	t.created = time.Now()
	require.NoError(c.b, c.Client.Create(c.ctx, policy))
	c.await("the policy to be Compliant", func(ctx context.Context) error {
		if err := program.compliant(ctx); err != nil {
			return err
		}
		t.compliant = time.Now()
		return c.installed(ctx)
	})
	t.requests = c.awaitRest(program.user(), started)
	require.NoError(c.b, program.compliant(c.ctx))
	t.memory = c.memory(running)
	if testing.Verbose() {
		c.b.Logf("%s: %s", program.user(), t)
	}

	program.stop()
	require.NoError(c.b, c.Client.Delete(c.ctx, policy))
	require.NoError(c.b, c.Reset(c.ctx, agenttest.Namespace, peerNamespace))
	return t
}

// installed returns nil if the operator runs, so that no program is taken at its word.
func (c *cluster) installed(ctx context.Context) error {
	csv := &operatorsv1alpha1.ClusterServiceVersion{}
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: home, Name: csvName}, csv); err != nil {
		return err
	}
	if csv.Status.Phase != operatorsv1alpha1.CSVPhaseSucceeded {
		return fmt.Errorf("CSV %s is %q", csvName, csv.Status.Phase)
	}
	return nil
}

func (t turn) requestsBefore(moment time.Time) (count float64) {
	for _, request := range t.requests {
		if request.Time.Before(moment) {
			count++
		}
	}
	return count
}

// String gives the figures, and each request with its time from the policy's creation.
func (t turn) String() string {
	var text strings.Builder
	for _, figure := range figures {
		fmt.Fprintf(&text, "%.4g %s  ", figure.of(t), figure.unit)
	}
	for _, request := range t.requests {
		fmt.Fprintf(&text, "\n%+7.2fs %d %s %s", request.Time.Sub(t.created).Seconds(), request.Code, request.Verb, request.URI)
	}
	return text.String()
}
