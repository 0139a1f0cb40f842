package agent

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

const (
	version = "1.14.1"
	home    = v1alpha1.DefaultOperatorNamespace

	timeout = 3 * time.Minute
	// silence is how long a program must ask for nothing to count as at rest.
	silence = 3 * time.Second
	mib     = 1 << 20
)

var (
	rounds  = flag.Int("rounds", 5, "How often a benchmark repeats a measurement, to take the median.")
	csvName = olm.CSVName(olm.GitOpsPackage, version)
)

// cluster is a benchmark's cluster. Its methods fail the benchmark rather than return errors.
type cluster struct {
	*sandbox.Cluster
	b   *testing.B
	ctx context.Context
}

func startCluster(b *testing.B) *cluster {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), timeout)
	defer cancel()
	box, err := sandbox.New(ctx, b.TempDir())
	require.NoError(b, err)
	b.Cleanup(box.Stop)
	opts := sandbox.ClusterOptions{Name: "bench", OLM: true, OpenShift: true, Audit: true}
	opts.AddToScheme = append(opts.AddToScheme, v1alpha1.AddToScheme)
	started, err := box.StartCluster(ctx, opts)
	require.NoError(b, err)
	return &cluster{Cluster: started, b: b, ctx: b.Context()}
}

func (c *cluster) publish() {
	c.b.Helper()
	require.NoError(c.b, c.OLM.Publish(c.ctx, olm.RedHatCatalog(olm.GitOps(olm.Chain("latest", "1.14.0", version)))))
}

func (c *cluster) await(what string, check func(context.Context) error) {
	c.b.Helper()
	require.NoError(c.b, kube.Await(c.ctx, timeout, what, check))
}

// requests returns what a user has asked for since a time. It leaves out leader election, whose
// requests come by the clock and not with the work.
func (c *cluster) requests(user string, since time.Time) []kube.AuditEvent {
	c.b.Helper()
	requests, err := c.AuditEvents(user, since)
	require.NoError(c.b, err)
	return slices.DeleteFunc(requests, func(r kube.AuditEvent) bool { return r.Resource == "leases" })
}

// awaitRest waits until a user that has made requests since a time stops, and returns them.
func (c *cluster) awaitRest(user string, since time.Time) (requests []kube.AuditEvent) {
	c.b.Helper()
	c.await(user+" to come to rest", func(context.Context) error {
		before := len(c.requests(user, since))
		time.Sleep(silence)
		if requests = c.requests(user, since); before == 0 || len(requests) > before {
			return fmt.Errorf("it went from %d requests to %d", before, len(requests))
		}
		return nil
	})
	return requests
}

// memory is what a process holds, in MiB.
type memory struct{ resident, peak, anonymous float64 }

func (c *cluster) memory(p *process.Process) memory {
	c.b.Helper()
	resident, peak, err := process.Memory(p.PID())
	require.NoError(c.b, err)
	anonymous, err := process.AnonymousMemory(p.PID())
	require.NoError(c.b, err)
	return memory{float64(resident) / mib, float64(peak) / mib, float64(anonymous) / mib}
}

func median[T any](samples []T, figure func(T) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = figure(sample)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
