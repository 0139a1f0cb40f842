package hub_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// costs are those of one program's three steps.
type costs struct{ install, edit, answered cost }

// BenchmarkAgainstPropagator has the peer and then the manager take three steps on one hub. Each delivers a
// templated policy to every cluster, and then an edit of it, while no cluster answers. Then the clusters answer
// NonCompliant, and a last edit is timed until the policy's status says that all are Compliant. The verdict
// has to change, since the status of the peer's policy does not say which spec it is about.
func BenchmarkAgainstPropagator(b *testing.B) {
	h := startHub(b, scaled(b, 3500))
	peer := h.measurePeer(b)
	h.installChart(b)
	ours := h.measureOurs(b)

	peer.install.report(b, "peer-install")
	ours.install.report(b, "install")
	peer.edit.report(b, "peer-edit")
	ours.edit.report(b, "edit")
	peer.answered.report(b, "peer-answered")
	ours.answered.report(b, "answered")
	reportGoal(b, "install-time-ratio", ours.install.seconds/peer.install.seconds, 0.75)
	reportGoal(b, "edit-time-ratio", ours.edit.seconds/peer.edit.seconds, 2.5)
	reportGoal(b, "edit-writes-per-cluster", ours.edit.clusterWrites/float64(h.clusters), 2)
	reportGoal(b, "answered-time-ratio", ours.answered.seconds/peer.answered.seconds, 1)
	reportGoal(b, "memory-ratio", ours.edit.peak/peer.edit.peak, 0.5)
	b.ReportMetric(0, "ns/op")
}

// deliver measures from applying a file with a channel until every cluster has been given it, and any
// further wait has ended.
func (p *program) deliver(b *testing.B, file, channel string, c carrier, given *arrivals, waits ...func()) cost {
	measured := p.measure(b, file+" "+channel, func() {
		p.hub.apply(b, file, "first-channel", channel)
		given.await(b, setting{"channel", channel}, p.hub.clusters)
		for _, wait := range waits {
			wait()
		}
	})
	p.hub.check(b, c, channel)
	return measured
}

// editUntilAnswered measures from an edit until the policy's status says that every cluster is Compliant.
func (p *program) editUntilAnswered(b *testing.B, file string, c carrier, awaitAll func(*testing.B, v1alpha1.Compliance)) cost {
	const channel = "third-channel"
	awaitAll(b, v1alpha1.NonCompliant)
	p.settle(b)
	measured := p.measure(b, file+" "+channel, func() {
		p.hub.apply(b, file, "first-channel", channel)
		awaitAll(b, v1alpha1.Compliant)
	})
	p.hub.check(b, c, channel)
	return measured
}

func (h *hub) measurePeer(b *testing.B) (c costs) {
	const file = "peer.yaml"
	p := h.startPropagator(b)
	defer p.Kill()
	unanswered, stopWatching := context.WithCancel(b.Context())
	given := h.watchArrivals(unanswered, b, replicatedPolicies, "channel")
	c.install = p.deliver(b, file, "first-channel", replicatedPolicies, given)
	c.edit = p.deliver(b, file, failingChannel, replicatedPolicies, given)
	stopWatching()

	answering, stopAnswering := context.WithCancel(b.Context())
	defer stopAnswering()
	h.answerPolicies(answering, b)
	c.answered = p.editUntilAnswered(b, file, replicatedPolicies, h.awaitRootPolicy)
	return c
}

func (h *hub) measureOurs(b *testing.B) (c costs) {
	const file = "ours.yaml"
	p := h.startManager(b)
	defer p.Kill()
	unanswered, stopWatching := context.WithCancel(b.Context())
	given, agents := h.watchArrivals(unanswered, b, installWorks, "channel"), h.watchCount(unanswered, b, agentWorks)
	c.install = p.deliver(b, file, "first-channel", installWorks, given, func() {
		await(b, "a work for each agent", func(context.Context) error {
			if n := h.clusters - agents(); n > 0 {
				return fmt.Errorf("%d have none", n)
			}
			return nil
		})
	})
	// After a minute the manager records that the clusters have not answered. That is no part of the edit.
	h.awaitAll(b, v1alpha1.ComplianceUnknown)
	p.settle(b)
	c.edit = p.deliver(b, file, failingChannel, installWorks, given)
	stopWatching()

	h.answerWorks(b)
	c.answered = p.editUntilAnswered(b, file, installWorks, h.awaitAll)
	return c
}

// awaitAll waits for the GitOpsPolicy's status to show every cluster in one state.
func (h *hub) awaitAll(b *testing.B, state v1alpha1.Compliance) {
	h.awaitPolicy(b, "install", "every cluster to be "+string(state), func(s *v1alpha1.GitOpsPolicyStatus) bool {
		counts := map[v1alpha1.Compliance]int32{
			v1alpha1.Compliant: s.Clusters.Compliant, v1alpha1.NonCompliant: s.Clusters.NonCompliant, v1alpha1.ComplianceUnknown: s.Clusters.Unknown,
		}
		return int(counts[state]) == h.clusters
	})
}

// awaitRootPolicy does the same for the peer's Policy.
func (h *hub) awaitRootPolicy(b *testing.B, state v1alpha1.Compliance) {
	client := h.dynamicClient(b).Resource(policies).Namespace(policyNamespace)
	await(b, "every cluster to be "+string(state), func(ctx context.Context) error {
		policy, err := client.Get(ctx, "install", metav1.GetOptions{})
		if err != nil {
			return err
		}
		clusters, _, err := unstructured.NestedSlice(policy.Object, "status", "status")
		if err != nil {
			return err
		}
		var count int
		for _, cluster := range clusters {
			if findField(cluster, "compliant") == string(state) {
				count++
			}
		}
		if count == h.clusters {
			return nil
		}
		time.Sleep(statusPoll)
		return fmt.Errorf("%d of %d are", count, h.clusters)
	})
}
