package rollout_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// adopting returns a prod on gitops-1.20 whose clusters already run a version, and have yet to report.
func adopting(t *testing.T, soaked string, size, canaryCount, installed int, rules string) *fleet {
	t.Helper()
	dev := on119(t, redHat, 2, 1, canaries)
	dev.policy.Name, dev.policy.Spec.Operator.Channel, dev.policy.Spec.Operator.MaxVersion = "dev", "gitops-1.20", soaked
	dev.run(150)
	prod := newFleet(t, size, canaryCount, fmt.Sprintf(policyWith, rules+"maxConcurrency: 1, promoteFrom: {name: dev, soakTime: 1h}"))
	prod.source, prod.now, prod.policy.Spec.Operator.Channel = dev, dev.now, "gitops-1.20"
	prod.publish(1903)
	prod.publish(2005)
	for _, c := range prod.clusters {
		c.installed = installed
	}
	return prod
}

func TestAJoinerWithALaggingCatalogWaitsForIt(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
	prod.run(150)
	for _, f := range []*fleet{prod, dev} {
		adopted, empty := f.join(), f.join()
		adopted.installed, adopted.head = 1903, 2000
		// With no promotion, the hold follows the cluster's first report.
		adopted.windowShut = f == dev
		f.run(3)
		adopted.windowShut = false
		f.run(30)
		assert.Equal(t, 1903, adopted.installed, f.policy.Name)
		assert.Equal(t, 2005, empty.installed, "a first install takes the ceiling")

		adopted.head = 2005
		f.finish()
		assert.Equal(t, "2005 2005 2005 2005", f.versions())
	}
}

func TestAnAdoptedFleetWaitsForItsCanarysCatalog(t *testing.T) {
	prod := adopting(t, "1.20.5", 3, 1, 1903, canaries)
	prod.clusters[2].head = 2000
	prod.run(60)
	assert.Equal(t, "1903 1903 1903", prod.versions())
	assert.Contains(t, prod.state().Message, "waiting for a canary to be offered 1.20.5")

	prod.clusters[0].head, prod.clusters[2].head = 2000, 2005
	prod.run(60)
	assert.Equal(t, "1903 2005 2005", prod.versions())
}

func TestAChannelThatLosesTheDestinationHoldsTheCluster(t *testing.T) {
	for name, tc := range map[string]struct {
		mend func(*fleet)
		want int
	}{
		"it returns":      {func(f *fleet) { f.clusters[0].head = 2005 }, 2005},
		"a newer release": {func(f *fleet) { f.publish(2006) }, 2006},
		// The first canary is past that version, so another has to try it.
		"a lower maxVersion": {func(f *fleet) { f.policy.Spec.Operator.MaxVersion, f.clusters[0].canary = "1.20.3", true }, 2003},
	} {
		t.Run(name, func(t *testing.T) {
			f := on119(t, redHat, 2, 1, canaries)
			c := f.clusters[0]
			c.windowShut, f.policy.Spec.Operator.Channel = true, "gitops-1.20"
			f.run(30)
			c.head, f.policy.Spec.Rollout.Paused = 2003, true
			f.step()
			assert.Equal(t, v1alpha1.HoldUpgrades, c.given().Hold)

			c.windowShut, f.policy.Spec.Rollout.Paused = false, false
			f.edit("b")
			f.run(40)
			assert.Equal(t, "1903 2005", f.versions())
			assert.Contains(t, f.state().Message, "has yet to reach 1.20.5")

			tc.mend(f)
			f.finish()
			assert.Equal(t, tc.want, c.installed)
		})
	}
}

func TestClustersStuckUnderTheirCeilingTakeTurnsOnceTheyCanMove(t *testing.T) {
	prod := adopting(t, "1.20.2", 3, 0, 2000, "")
	for _, c := range prod.clusters {
		c.unlisted = true
	}
	prod.run(60)
	prod.policy.Spec.Rollout.Paused = true
	for _, c := range prod.clusters {
		// An earlier manager gave the ceiling with no hold.
		spec := *c.given()
		require.Equal(t, "1.20.2", spec.Operator.MaxVersion)
		spec.Hold = ""
		var err error
		spec.Revision, err = spec.Digest()
		require.NoError(t, err)
		c.target.Spec.Install, c.target.Spec.Ceiling = &spec, &v1alpha1.Ceiling{Version: "1.20.2", Promoted: true}
	}
	prod.run(2)
	for _, c := range prod.clusters {
		c.unlisted = false
	}
	prod.run(30)
	assert.Equal(t, "2000 2000 2000", prod.versions())

	prod.policy.Spec.Rollout.Paused = false
	prod.run(2)
	assert.Equal(t, "2002 2000 2000", prod.versions())
	prod.finish()
	assert.Equal(t, "2002 2002 2002", prod.versions())
}
