package rollout_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func onEachShape(t *testing.T, test func(t *testing.T, s shape)) {
	for _, s := range shapes {
		t.Run(string(s), func(t *testing.T) { test(t, s) })
	}
}

// on119 returns a fleet that has settled on 1.19.3, in channel gitops-1.19. The catalog also has 1.20.5.
func on119(t *testing.T, s shape, size, canaries int, rules string) *fleet {
	t.Helper()
	f := newFleet(t, size, canaries, fmt.Sprintf(policyWith, rules))
	f.catalog.shape, f.policy.Spec.Operator.Channel = s, "gitops-1.19"
	f.publish(1903)
	f.publish(2005)
	f.finish()
	return f
}

// promotedTo119 returns a dev and a prod that have both settled on 1.19.3.
func promotedTo119(t *testing.T, s shape) (dev, prod *fleet) {
	t.Helper()
	dev, prod, _ = promoting(t)
	for _, f := range []*fleet{dev, prod} {
		f.catalog.shape, f.policy.Spec.Operator.Channel = s, "gitops-1.19"
		f.publish(1903)
		f.publish(2005)
	}
	prod.run(90)
	require.Equal(t, "1903 1903", prod.versions())
	return dev, prod
}

// ceilings records each ceiling that a cluster is given from now on.
func (f *fleet) ceilings(c *cluster) *[]string {
	var given []string
	f.written = func(to *cluster, next *v1alpha1.GitOpsTargetSpec) {
		if to == c && next.Ceiling != nil && (c.target.Spec.Ceiling == nil || *next.Ceiling != *c.target.Spec.Ceiling) {
			given = append(given, next.Ceiling.Version)
		}
	}
	return &given
}

func (f *fleet) runUntil(done func() bool) {
	f.t.Helper()
	for steps := 0; !done(); steps++ {
		require.Less(f.t, steps, 500, "the fleet does not get there: %s, %+v", f.versions(), f.state())
		f.step()
	}
}

func (f *fleet) promoted() []string {
	var versions []string
	for _, entry := range f.state().Promoted {
		versions = append(versions, entry.Version)
	}
	return versions
}

func TestANewMinorTakesOneAdmissionToItsLastPatch(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		f := on119(t, s, 2, 1, canaries)
		other, canary := f.clusters[0], f.clusters[1]
		ceilings := f.ceilings(canary)
		f.policy.Spec.Operator.Channel = "gitops-1.20"
		f.runUntil(func() bool { return other.given().Operator.Channel == "gitops-1.20" })
		assert.Equal(t, "1903 2005", f.versions(), "the canary goes all the way first")
		f.finish()
		assert.Equal(t, "2005 2005", f.versions())
		assert.Equal(t, []string{"1.20.5"}, *ceilings)
		assert.Equal(t, "1.20.5", canary.target.Spec.Admission.Destination)
	})
}

func TestAMaxVersionUnderTheHeadIsReached(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		f := on119(t, s, 2, 1, canaries)
		f.policy.Spec.Operator.Channel, f.policy.Spec.Operator.MaxVersion = "gitops-1.20", "1.20.3"
		f.finish()
		assert.Equal(t, "2003 2003", f.versions())
	})
}

func TestAClusterThatCannotListItsChannelTakesEachOffer(t *testing.T) {
	for s, want := range map[shape][]string{redHat: {"1.20.0", "1.20.5"}, patchByPatch: {"1.20.0", "1.20.1", "1.20.2", "1.20.3", "1.20.4", "1.20.5"}} {
		f := on119(t, s, 2, 1, canaries)
		f.clusters[0].unlisted = true
		ceilings := f.ceilings(f.clusters[0])
		f.policy.Spec.Operator.Channel = "gitops-1.20"
		f.finish()
		assert.Equal(t, want, *ceilings)
	}
}

func TestACanaryThatStopsOnAHopHasNotSucceeded(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		f := on119(t, s, 2, 1, canaries)
		canary := f.clusters[1]
		f.policy.Spec.Operator.Channel = "gitops-1.20"
		f.runUntil(func() bool { return canary.installed == 2000 })
		canary.windowShut = true
		f.run(60)
		assert.Equal(t, v1alpha1.RolloutProgressing, f.state().State, "its window stops the clock")

		canary.windowShut, canary.catalogDown = false, true
		f.run(20)
		assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
		assert.Contains(t, f.state().Message, "(ShortOfDestination): it runs 1.20.0, and has yet to reach 1.20.5")
		assert.Equal(t, "gitops-1.19", f.clusters[0].given().Operator.Channel)

		canary.catalogDown = false
		f.finish()
		assert.Equal(t, "2005 2005", f.versions())
	})
}

func TestAClusterMustStillReachItsDestinationAfterAnEdit(t *testing.T) {
	f := settled(t, 2, 0, "maxConcurrency: 1")
	f.publish(2)
	f.step()
	f.clusters[0].catalogDown = true
	f.run(2)
	f.edit("b")
	f.run(30)
	assert.Equal(t, "b a", f.edits())
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)

	f.policy.Spec.Operator.MaxVersion = "1.0.1"
	f.finish()
	assert.Equal(t, "1 1", f.versions(), "a lower maxVersion does")
}

func TestANewerPatchInTheMiddleOfARolloutStartsAtTheCanary(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		f := on119(t, s, 3, 1, canaries+"maxConcurrency: 1")
		f.policy.Spec.Operator.Channel = "gitops-1.20"
		f.runUntil(func() bool { return f.clusters[0].installed == 2000 })
		f.broken["1.20.6"] = true
		f.publish(2006)
		f.run(40)
		assert.Equal(t, "2005 1903 2006", f.versions(), "the one on its way ends where it was admitted to")
		assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	})
}

func TestProdReachesExactlyWhatSoakedFromTheMinorBefore(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		dev, prod := promotedTo119(t, s)
		ceilings := prod.ceilings(prod.clusters[1])
		dev.policy.Spec.Operator.Channel = "gitops-1.20"
		prod.run(100)
		prod.policy.Spec.Operator.Channel = "gitops-1.20"
		prod.runUntil(func() bool { return slices.Contains(prod.promoted(), "1.20.5") })

		dev.publish(2006)
		prod.publish(2006)
		prod.run(50)
		assert.Equal(t, "2006 2006", dev.versions())
		assert.Equal(t, "2005 2005", prod.versions())
		assert.Equal(t, v1alpha1.RolloutComplete, prod.state().State)
		prod.run(50)
		assert.Equal(t, []string{"1.20.5", "1.20.6"}, *ceilings)
	})
}

func TestANewerPatchInTheMiddleOfASoakRestartsIt(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
	ceilings := prod.ceilings(prod.clusters[0])
	prod.run(50)
	dev.publish(2006)
	prod.publish(2006)
	prod.run(50)
	assert.Equal(t, "1903 1903", prod.versions())
	prod.run(50)
	assert.Equal(t, []string{"1.20.6"}, *ceilings)
}

func TestNeitherAHopNorAVersionFromBeforeTheChannelIsPromoted(t *testing.T) {
	onEachShape(t, func(t *testing.T, s shape) {
		dev, prod := promotedTo119(t, s)
		promotion := func() string {
			return meta.FindStatusCondition(prod.policy.Status.Conditions, v1alpha1.ConditionPromoted).Message
		}
		dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
		canary := dev.clusters[1]
		canary.windowShut = true
		prod.run(120)
		assert.Contains(t, promotion(), "it runs 1.19.3, and has yet to reach 1.20.5")

		canary.windowShut = false
		prod.runUntil(func() bool { return canary.installed == 2000 })
		canary.windowShut = true
		prod.run(120)
		assert.Contains(t, promotion(), "it runs 1.20.0, and has yet to reach 1.20.5")
		assert.Equal(t, []string{"1.19.3"}, prod.promoted())
		assert.Equal(t, "1903 1903", prod.versions())
	})
}

func TestACatalogThatLacksThePromotedVersionGetsNoOther(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
	prod.clusters[0].head = 2000
	prod.run(120)
	assert.Equal(t, "1903 2005", prod.versions())

	prod.clusters[0].head, prod.policy.Spec.Operator.MaxVersion = 2005, "1.20.4"
	prod.finish()
	assert.Equal(t, "2004 2005", prod.versions(), "a person may choose a lower one")
}

func TestAPromotionDoesNotHideAMaxVersionUnderTheChannel(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.policy.Spec.Operator.Channel = "gitops-1.20"
	prod.run(100)
	prod.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.MaxVersion = "gitops-1.20", "1.19.3"
	prod.run(20)
	require.Equal(t, v1alpha1.RolloutHalted, prod.state().State)
	assert.Equal(t, v1alpha1.ReasonCeilingBelowChannel, prod.state().Failures[0].Reason)
	writes := prod.writes
	prod.run(20)
	assert.Equal(t, writes, prod.writes)

	prod.policy.Spec.Operator.MaxVersion = ""
	prod.finish()
	assert.Equal(t, "2005 2005", prod.versions())
}

func TestAVersionFromBeforeTheChannelIsNoCeilingForAJoiner(t *testing.T) {
	f := on119(t, redHat, 2, 0, "")
	f.policy.Spec.Operator.Channel = "gitops-1.20"
	f.policy.Spec.Operator.Versions = []string{"1.19.x"}
	f.finish()
	assert.Equal(t, []v1alpha1.TrackVersion{{Track: v1alpha1.Track{Package: v1alpha1.DefaultPackage, Channel: "gitops-1.19"}, Version: "1.19.3"}},
		f.state().Completed.Ceilings)
}

func TestAClusterThatHasLostItsCatalogSetsNoCeiling(t *testing.T) {
	f := on119(t, redHat, 1, 0, "")
	f.clusters[0].catalogDown, f.policy.Spec.Operator.Channel = true, "gitops-1.20"
	f.finish()
	f.join()
	f.finish()
	assert.Equal(t, "1903 2005", f.versions(), "under a ceiling of 1.19.3, the new one could install nothing")
}

func TestEveryCanaryRunsAReleaseFirst(t *testing.T) {
	f := settled(t, 3, 2, canaries)
	f.clusters[2].catalogDown = true
	f.publish(2)
	f.run(30)
	assert.Equal(t, "1 2 1", f.versions())
	assert.Contains(t, f.state().Message, "waiting for a canary to be offered 1.0.2")
}

func TestStoppingOnAHopHaltsNothingAndPromotesNothing(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
	canary := dev.clusters[1]
	prod.runUntil(func() bool { return canary.installed == 2000 })
	canary.windowShut = true
	prod.run(3)
	dev.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	dev.edit("b")
	prod.run(150)
	require.True(t, canary.target.Status.PassingThrough)
	assert.Equal(t, v1alpha1.RolloutComplete, dev.state().State)
	assert.Equal(t, "b b", dev.edits())
	assert.Equal(t, []string{"1.19.3"}, prod.promoted())
}

func TestTheHopOfASourceThatCannotListItsChannelIsNotPromoted(t *testing.T) {
	for name, staged := range map[string]bool{"in a shut window": false, "in a paused rollout": true} {
		t.Run(name, func(t *testing.T) {
			dev, prod := promotedTo119(t, redHat)
			dev.clusters = dev.clusters[:1]
			c := dev.clusters[0]
			c.unlisted, c.canary = true, true
			if !staged {
				dev.policy.Spec.Rollout = nil
			}
			stop := func(stopped bool) {
				if c.windowShut = stopped && !staged; staged {
					dev.policy.Spec.Rollout.Paused = stopped
				}
			}
			dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
			prod.runUntil(func() bool { return c.given().Operator.Channel == "gitops-1.20" && c.given().Hold == "" })
			if staged {
				stop(true)
			}
			prod.runUntil(func() bool { return c.installed == 2000 })
			stop(true)
			prod.run(100)
			require.Equal(t, "2000", dev.versions())
			assert.Equal(t, []string{"1.19.3"}, prod.promoted())

			stop(false)
			prod.run(100)
			assert.Equal(t, "2005 2005", prod.versions())
		})
	}
}

func TestAChannelIsNotPromotedFromPartOfTheSource(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	dev.clusters[0].offline = true
	dev.policy.Spec.Operator.Channel, prod.policy.Spec.Operator.Channel = "gitops-1.20", "gitops-1.20"
	prod.run(120)
	assert.Equal(t, "1903 1903", prod.versions())
	assert.Contains(t, meta.FindStatusCondition(prod.policy.Status.Conditions, v1alpha1.ConditionPromoted).Message, "c0000 of GitOpsPolicy apps/dev is on another channel")

	dev.clusters[0].offline = false
	prod.run(120)
	assert.Equal(t, "2005 2005", prod.versions())
}
