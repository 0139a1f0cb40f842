package rollout_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const soakTime = 15 * time.Minute

// promotionOracle keeps its own account of what has soaked in dev, and checks prod against that.
type promotionOracle struct {
	dev, prod *fleet
	// stays has, for each dev cluster that is not on a hop, the version that it was last seen on.
	stays  map[*cluster]stay
	soaked map[string]bool
}

type stay struct {
	version string
	since   time.Time
}

// simulatePromotion publishes releases, changes channels, stops clusters on their way and restores prod, at random.
func simulatePromotion(t *testing.T, graph shape, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	dev, prod, _ := promoting(t)
	dev.catalog.shape, prod.catalog = graph, dev.catalog
	prod.policy.Spec.Rollout.PromoteFrom.SoakTime.Duration = soakTime
	if seed%2 == 0 {
		dev.policy.Spec.Rollout = nil
	}
	if seed%3 == 0 {
		dev.feedbackAge, prod.feedbackAge = oldHubFeedbackAge, oldHubFeedbackAge
	}
	oracle := &promotionOracle{dev: dev, prod: prod, stays: map[*cluster]stay{}, soaked: map[string]bool{}}
	prod.planning, prod.written = oracle.look, oracle.check
	watchBeginnings(dev)
	watchBeginnings(prod).passed = oracle.soaked
	prod.run(30)

	head, clusters := 1, slices.Concat(dev.clusters, prod.clusters)
	publish := func(n int) {
		head = n
		dev.publish(n)
		prod.publish(n)
	}
	mend := func() {
		for _, c := range clusters {
			c.mend()
		}
	}
	dev.chance, prod.chance = random, random
	for range 400 {
		switch c := clusters[random.IntN(len(clusters))]; random.IntN(60) {
		case 0, 1:
			publish(nextRelease(random, head))
			kind := random.IntN(8)
			dev.broken[version(head)], dev.flapping[version(head)] = kind < 2, kind == 2
		case 2:
			dev.policy.Spec.Operator.Channel = []string{"", channelOf(head)}[random.IntN(2)]
		case 3, 4:
			prod.policy.Spec.Operator.Channel = dev.policy.Spec.Operator.Channel
		case 5:
			c.offline = true
		case 6:
			c.head = max(c.installed, head-1)
		case 7, 8, 9:
			mend()
		case 10:
			if len(prod.clusters) < 5 {
				clusters = append(clusters, prod.join())
			}
		case 11:
			prod.loseState(random)
		case 12:
			c.windows = randomWindows(random)
		}
		for _, c := range clusters {
			if c.passing && random.IntN(4) == 0 {
				c.windowShut, c.catalogDown = random.IntN(2) == 0, random.IntN(2) == 0
			}
		}
		prod.step()
	}

	dev.chance, prod.chance = nil, nil
	mend()
	publish(head + 1)
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = channelOf(head), channelOf(head)
	prod.runUntil(func() bool {
		return !slices.ContainsFunc(clusters, func(c *cluster) bool { return c.installed != head })
	})
	prod.finish()
}

func (o *promotionOracle) look() {
	for _, c := range o.dev.clusters {
		if c.target == nil {
			continue
		}
		seen := &c.target.Status
		if seen.PassingThrough {
			delete(o.stays, c)
			continue
		}
		if o.stays[c].version != seen.InstalledVersion {
			o.stays[c] = stay{seen.InstalledVersion, o.dev.now}
		}
		if o.dev.now.Sub(o.stays[c].since) >= soakTime && !o.dev.broken[seen.InstalledVersion] && !o.dev.flapping[seen.InstalledVersion] {
			o.soaked[seen.InstalledVersion] = true
		}
	}
	if o.prod.state() != nil {
		for _, promoted := range o.prod.promoted() {
			require.True(o.prod.t, o.soaked[promoted], "%s was promoted, and has not soaked", promoted)
		}
	}
}

func (o *promotionOracle) check(c *cluster, next *v1alpha1.GitOpsTargetSpec) {
	if next.Install == nil || next.Install.Hold != "" || !next.Install.Permit.ValidAt(o.prod.now) {
		return
	}
	require.NotNil(o.prod.t, c.given(), "%s may upgrade before it has reported", c.name)
	ceiling := next.Install.Operator.MaxVersion
	require.True(o.prod.t, o.soaked[ceiling], "%s was admitted to %s, which has not soaked", c.name, ceiling)
	if a := next.Admission; a != nil && a.Result == v1alpha1.AdmissionSucceeded && c.target.Spec.Admission.Result != a.Result {
		require.GreaterOrEqual(o.prod.t, c.installed, number(ceiling), "%s succeeded short of its destination", c.name)
	}
}
