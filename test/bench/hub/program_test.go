package hub_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

const (
	// A program has settled once it and the API server use less than idleCPU of a core for idleTime.
	idleTime = 3 * time.Second
	idleCPU  = 0.05
	mebibyte = 1 << 20
)

// program is the manager or its peer.
type program struct {
	*process.Process

	hub     *hub
	user    string
	started time.Time
}

// adopt returns once the program has started its watches and has nothing left to do.
func (h *hub) adopt(b *testing.B, running *process.Process, user string, started time.Time) *program {
	b.Cleanup(running.Kill)
	p := &program{Process: running, hub: h, user: user, started: started}
	await(b, "the watches of "+user, func(context.Context) error {
		if p.settle(b); !slices.ContainsFunc(p.requests(b, started), isWatch) {
			return errors.New("there are none")
		}
		return nil
	})
	return p
}

func (p *program) settle(b *testing.B) {
	used := func() float64 { return cpuSeconds(b, p.Process) + cpuSeconds(b, p.hub.APIServer) }
	await(b, p.user+" to settle", func(context.Context) error {
		require.True(b, p.Running(), p.LogTail(20))
		before := used()
		time.Sleep(idleTime)
		if share := (used() - before) / idleTime.Seconds(); share > idleCPU {
			return fmt.Errorf("it and the API server use %.2f cores", share)
		}
		return nil
	})
}

func (p *program) requests(b *testing.B, since time.Time) []kube.AuditEvent {
	events, err := p.hub.AuditEvents(p.user, since)
	require.NoError(b, err)
	return events
}

func (p *program) peak(b *testing.B) float64 {
	_, peak, err := process.Memory(p.PID())
	require.NoError(b, err)
	return float64(peak) / mebibyte
}

func isWatch(e kube.AuditEvent) bool { return e.Verb == "watch" }

func cpuSeconds(b *testing.B, p *process.Process) float64 {
	proc, err := procfs.NewProc(p.PID())
	require.NoError(b, err)
	stat, err := proc.Stat()
	require.NoError(b, err)
	return stat.CPUTime()
}

// cost is what a step took. Only seconds and clusterWrites end with the step: the rest is read once the program has settled.
type cost struct {
	seconds, cpu, serverCPU float64
	// writes counts refused ones too. watches counts each resource and object once, however often it was renewed.
	writes, watches float64
	// clusterWrites are the writes in the clusters' namespaces.
	clusterWrites float64
	// peak is the program's most resident memory since its start, in MiB.
	peak float64
}

func (p *program) measure(b *testing.B, name string, step func()) cost {
	start, cpu, serverCPU := time.Now(), cpuSeconds(b, p.Process), cpuSeconds(b, p.hub.APIServer)
	step()
	end := time.Now()
	c := cost{seconds: end.Sub(start).Seconds()}
	p.settle(b)
	c.cpu, c.serverCPU = cpuSeconds(b, p.Process)-cpu, cpuSeconds(b, p.hub.APIServer)-serverCPU
	c.peak = p.peak(b)

	writes, watches := map[string]int{}, map[string]bool{}
	for _, e := range p.requests(b, p.started) {
		if isWatch(e) {
			watches[path.Join(e.Resource, e.Namespace, e.Name)] = true
		} else if e.IsWrite() && !e.Time.Before(start) {
			c.writes++
			if strings.HasPrefix(e.Namespace, clusterPrefix) && e.Time.Before(end) {
				c.clusterWrites++
			}
			writes[fmt.Sprintf("%s %s %d", e.Verb, path.Join(e.Resource, e.Subresource), e.Code)]++
		}
	}
	c.watches = float64(len(watches))
	b.Logf("writes of %s, by answer: %v", name, writes)
	return c
}

func (c cost) report(b *testing.B, prefix string) {
	b.ReportMetric(c.seconds, prefix+"-s")
	b.ReportMetric(c.cpu, prefix+"-cpu-s")
	b.ReportMetric(c.serverCPU, prefix+"-server-cpu-s")
	b.ReportMetric(c.writes, prefix+"-writes")
	b.ReportMetric(c.watches, prefix+"-watches")
	b.ReportMetric(c.peak, prefix+"-MiB")
}
