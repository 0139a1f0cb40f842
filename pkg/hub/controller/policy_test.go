package controller

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/gather"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

// ownChannel reads each cluster's channel from the ConfigMap of its name.
const ownChannel = `{{hub fromConfigMap "" .ManagedClusterName "channel" hub}}`

func withChannel(channel string) func(*v1alpha1.GitOpsPolicySpec) {
	return func(spec *v1alpha1.GitOpsPolicySpec) { spec.Operator.Channel = channel }
}

func withSlots(slots int32) func(*v1alpha1.GitOpsPolicySpec) {
	return func(spec *v1alpha1.GitOpsPolicySpec) {
		spec.Rollout = &v1alpha1.Rollout{MaxConcurrency: new(intstr.FromInt32(slots))}
	}
}

func toInform(spec *v1alpha1.GitOpsPolicySpec) { spec.RemediationAction = "inform" }

func toPaused(spec *v1alpha1.GitOpsPolicySpec) { spec.Rollout.Paused = true }

func hasChannel(channel string) func(v1alpha1.GitOpsTargetSpec) bool {
	return func(spec v1alpha1.GitOpsTargetSpec) bool {
		return spec.Install != nil && spec.Install.Operator.Channel == channel
	}
}

func heldFor(reason string) func(v1alpha1.GitOpsTargetSpec) bool {
	return func(spec v1alpha1.GitOpsTargetSpec) bool { return spec.Hold != nil && spec.Hold.Reason == reason }
}

func mayBegin(spec v1alpha1.GitOpsTargetSpec) bool {
	return spec.Install != nil && spec.Install.Enforced() && spec.Install.Permit.ValidAt(time.Now())
}

func takesSlot(spec v1alpha1.GitOpsTargetSpec) bool { return spec.Admission.Running() }

// deliverOwnChannels gives each of a policy's clusters a ConfigMap, and waits for the policy to reach them.
func (h *fakePolicyHub) deliverOwnChannels(policy string, clusters []string, edits ...func(*v1alpha1.GitOpsPolicySpec)) {
	for _, cluster := range clusters {
		h.setChannel(cluster, "stable")
	}
	h.applyPolicy(policy, append(edits, withChannel(ownChannel))...)
	h.attach(policy, clusters...)
	h.wait(time.Minute)
	require.Subset(h.t, h.where(mayBegin), clusters)
	h.activity()
}

func TestAnEditWritesEachTargetOnce(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		clusters := clusterNames("c", 50)
		h.deliverOwnChannels("p", clusters)
		h.setFaults(policyFaults{cacheFrozen: true})
		h.applyPolicy("p", withChannel("fast"))
		h.wait(time.Minute)
		sent, _ := h.activity()
		assert.Len(t, sent, len(clusters))
		assert.Equal(t, clusters, h.where(hasChannel("fast")))
	})
}

func TestAStaleCacheOverbooksNoSlot(t *testing.T) {
	timeout := apierrors.NewTimeoutError("no answer", 0)
	for name, faults := range map[string]policyFaults{
		"the write succeeds": {},
		"the write times out, but is made": {write: func(cluster string, commit func() error) error {
			if err := commit(); cluster != "b" {
				return err
			}
			return timeout
		}},
		"and the target cannot be read back": {readsFail: true, write: func(cluster string, commit func() error) error {
			if err := commit(); cluster != "b" {
				return err
			}
			return timeout
		}},
		"the write is slow": {write: func(cluster string, commit func() error) error {
			if cluster == "b" {
				time.Sleep(20 * time.Second)
			}
			return commit()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
				faults.cacheFrozen = true
				h.setFaults(faults)
				h.applyPolicy("p", withSlots(1))
				h.attach("p", "b")
				h.wait(5 * time.Second)
				// It would be first in the queue, if the slot were free.
				h.attach("p", "a")
				h.wait(time.Minute)
				assert.Equal(t, []string{"b"}, h.where(takesSlot))

				h.setFaults(policyFaults{})
				h.wait(5 * time.Second)
				assert.Equal(t, []string{"b"}, h.where(takesSlot))
				assert.Equal(t, []string{"a"}, h.where(heldFor(v1alpha1.ReasonWaitingForRollout)))
			})
		})
	}
}

func TestAWriteThatWasNotMadeIsRepeated(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.setFaults(policyFaults{write: func(string, func() error) error { return apierrors.NewTimeoutError("no answer", 0) }})
		h.applyPolicy("p", withSlots(1))
		h.attach("p", "a", "b")
		h.wait(10 * time.Second)
		h.setFaults(policyFaults{})
		h.wait(maxRetryDelay)
		assert.Equal(t, []string{"a"}, h.where(takesSlot))
	})
}

func TestRefusedWritesDoNotStarveTheRest(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.setFaults(policyFaults{write: func(cluster string, commit func() error) error {
			if cluster != "z" {
				return apierrors.NewForbidden(schema.GroupResource{}, cluster, errors.New("a webhook refuses it"))
			}
			return commit()
		}})
		h.applyPolicy("p")
		h.attach("p", append(clusterNames("c", 40), "z")...)
		h.wait(2 * time.Minute)
		assert.Equal(t, []string{"z"}, h.where(mayBegin))
	})
}

func TestATargetThatTheCacheNeverSawIsCreatedAgain(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.setFaults(policyFaults{cacheFrozen: true})
		h.applyPolicy("p")
		h.attach("p", "a")
		h.wait(time.Second)
		h.editTarget("a", func(*v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget { return nil })
		h.setFaults(policyFaults{})
		h.wait(time.Minute)
		assert.Equal(t, []string{"a"}, h.where(mayBegin))
	})
}

func TestAClusterThatMovesIsLeftToItsNewPolicy(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.applyPolicy("old", withChannel("old"))
		h.applyPolicy("new", withChannel("new"))
		// These take every slot, so the write for z has been decided, and waits for one.
		h.setFaults(policyFaults{write: func(_ string, commit func() error) error {
			time.Sleep(writeSlice / 2)
			return commit()
		}})
		h.attach("old", append(clusterNames("c", parallelWrites), "z")...)
		h.wait(changeDelay + writeSlice/4)
		h.attach("new", "z")
		h.wait(time.Minute)

		assert.Equal(t, []string{"z"}, h.where(hasChannel("new")))
		sent, _ := h.activity()
		assert.False(t, slices.ContainsFunc(sent, func(target *v1alpha1.GitOpsTarget) bool {
			return target.Namespace == "z" && target.Spec.Policy.Name == "old"
		}), "the old policy wrote to the cluster after it had moved")
	})
}

func TestALateWriteOfTheOldPolicyDoesNotStand(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.applyPolicy("old", withChannel("old"))
		h.applyPolicy("new", withChannel("new"))
		h.attach("old", "a")
		h.wait(time.Second)
		h.setFaults(policyFaults{write: func(_ string, commit func() error) error {
			time.Sleep(10 * time.Second)
			return commit()
		}})
		h.applyPolicy("old", withChannel("late"))
		h.wait(time.Second)
		h.setFaults(policyFaults{cacheFrozen: true})
		h.attach("new", "a")
		h.wait(time.Minute)
		assert.Equal(t, []string{"a"}, h.where(hasChannel("new")))
	})
}

func TestAWithdrawalDoesNotWait(t *testing.T) {
	small := clusterNames("small", 3)
	for name, tt := range map[string]struct {
		// obstacle gives the loop minutes of other work.
		obstacle func(h *fakePolicyHub)
		within   time.Duration
	}{
		"for another policy's writes": {within: 500 * time.Millisecond, obstacle: func(h *fakePolicyHub) {
			h.applyPolicy("large")
			h.attach("large", clusterNames("large", 500)...)
		}},
		"for other policies' slow templates": {within: 2 * time.Second, obstacle: func(h *fakePolicyHub) {
			h.setFaults(policyFaults{configMapDelay: 200 * time.Millisecond})
			for _, policy := range clusterNames("slow", parallelResolves+1) {
				h.applyPolicy(policy, withChannel(ownChannel))
				h.attach(policy, clusterNames(policy, 100)...)
			}
		}},
		"for its own writes": {within: 2 * time.Second, obstacle: func(h *fakePolicyHub) {
			h.attach("p", clusterNames("joining", 500)...)
		}},
		"for its own write that hangs": {within: 500 * time.Millisecond, obstacle: func(h *fakePolicyHub) {
			h.setFaults(policyFaults{write: func(cluster string, commit func() error) error {
				if cluster == "hangs" {
					time.Sleep(writeTimeout)
				}
				return commit()
			}})
			h.attach("p", "hangs")
		}},
		"for a cache that is behind": {within: time.Second, obstacle: func(h *fakePolicyHub) {
			h.setFaults(policyFaults{cacheFrozen: true})
			h.editTarget(small[0], func(target *v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget { return target })
		}},
	} {
		for edit, withdraw := range map[string]func(*v1alpha1.GitOpsPolicySpec){"inform": toInform, "pause": toPaused} {
			t.Run(fmt.Sprint(name, ", by ", edit), func(t *testing.T) {
				withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
					h.applyPolicy("p", withSlots(4))
					h.attach("p", small...)
					h.wait(time.Second)
					tt.obstacle(h)
					h.wait(2 * time.Second)
					require.Subset(t, h.where(mayBegin), small)

					h.applyPolicy("p", withdraw)
					h.wait(tt.within)
					for _, cluster := range small {
						assert.False(t, mayBegin(h.live(cluster)), cluster)
					}
				})
			})
		}
	}
}

func TestASmallPolicyTakesTurnsWithALargeOne(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.applyPolicy("large")
		h.attach("large", clusterNames("large", 500)...)
		h.wait(time.Second)
		h.applyPolicy("small", withChannel("small"))
		h.attach("small", "z")
		h.wait(2 * time.Second)
		assert.Equal(t, []string{"z"}, h.where(hasChannel("small")))
	})
}

func TestAWithdrawalDoesNotWaitForItsOwnSlowTemplates(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		clusters := clusterNames("c", 30)
		h.deliverOwnChannels("p", clusters)
		h.setFaults(policyFaults{configMapDelay: 500 * time.Millisecond})
		h.applyPolicy("p", func(spec *v1alpha1.GitOpsPolicySpec) { spec.Operator.MaxVersion = "1.15.0" })
		h.wait(resolvePatience + 4*time.Second)
		assert.Empty(t, h.where(func(spec v1alpha1.GitOpsTargetSpec) bool {
			return mayBegin(spec) && spec.Install.Operator.MaxVersion == ""
		}))
		assert.NotEmpty(t, h.where(heldFor(v1alpha1.ReasonWaitingToResolve)))

		h.wait(time.Minute)
		assert.Equal(t, clusters, h.where(func(spec v1alpha1.GitOpsTargetSpec) bool {
			return mayBegin(spec) && spec.Hold == nil && spec.Install.Operator.MaxVersion == "1.15.0"
		}))
	})
}

func TestAWithdrawalDoesNotWaitForTheListOfConfigMaps(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.applyPolicy("p")
		h.attach("p", "a")
		h.wait(time.Second)
		h.setFaults(policyFaults{notListed: true})
		h.setChannel("a", "stable")
		h.applyPolicy("p", withChannel(ownChannel))
		h.wait(resolvePatience + time.Second)
		assert.Empty(t, h.where(mayBegin))
		h.wait(listPatience)
		assert.Equal(t, []string{"a"}, h.where(heldFor(v1alpha1.ReasonWaitingForConfigMaps)))

		h.setFaults(policyFaults{})
		h.wait(2 * lateListPoll)
		assert.Equal(t, []string{"a"}, h.where(hasChannel("stable")))
	})
}

func TestARestartWritesNothingHoweverSlowTheTemplatesAre(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		clusters := clusterNames("c", 30)
		h.deliverOwnChannels("p", clusters)
		h.stop()
		h.setFaults(policyFaults{configMapDelay: time.Second})
		h.start()
		h.wait(time.Minute)
		sent, reads := h.activity()
		assert.Equal(t, clusters, reads)
		assert.Empty(t, sent)
	})
}

func TestAnEditDuringARestartDoesNotWaitForIt(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.deliverOwnChannels("p", clusterNames("c", 20))
		h.stop()
		h.setFaults(policyFaults{configMapDelay: time.Second})
		h.start()
		h.wait(2 * time.Second)
		h.applyPolicy("p", toInform)
		h.wait(resolvePatience + 3*time.Second)
		assert.Empty(t, h.where(mayBegin))
	})
}

func TestANewLeaderFinishesAWithdrawal(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.deliverOwnChannels("p", clusterNames("c", 100))
		h.setFaults(policyFaults{configMapDelay: resolveSlice})
		h.applyPolicy("p", toInform)
		h.wait(resolvePatience + 2*time.Second)
		h.stop()
		require.NotEmpty(t, h.where(mayBegin))
		h.start()
		h.wait(resolvePatience + 8*time.Second)
		assert.Empty(t, h.where(mayBegin))
	})
}

func TestAnEarlierSpecIsResolvedForOneSliceAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMembers(policyRef("p"), nil, nil)
		in := &rollout.Input{Resolve: func(*v1alpha1.GitOpsPolicySpec, string) *v1alpha1.GitOpsInstallSpec {
			time.Sleep(resolveSlice / 2)
			return &v1alpha1.GitOpsInstallSpec{}
		}}
		m.limitResolving(in)
		assert.NotNil(t, in.Resolve(nil, "a"))
		assert.NotNil(t, in.Resolve(nil, "b"))
		assert.Nil(t, in.Resolve(nil, "c"))
		assert.Equal(t, []string{"c"}, m.stale.UnsortedList())
		assert.Equal(t, immediately, m.nextRead())
	})
}

func TestAnEventReadsOnlyItsOwnCluster(t *testing.T) {
	heartbeat := func(h *fakePolicyHub) {
		h.editCluster("c007", func(cluster *clusterv1.ManagedCluster) { cluster.Status.Conditions[0].Message = "renewed" })
	}
	for name, tt := range map[string]struct {
		event  func(h *fakePolicyHub)
		reads  []string
		writes int
	}{
		"a heartbeat":                   {event: heartbeat, reads: []string{"c007"}},
		"a ConfigMap that one reads":    {event: func(h *fakePolicyHub) { h.setChannel("c007", "fast") }, reads: []string{"c007"}, writes: 1},
		"a ConfigMap that nobody reads": {event: func(h *fakePolicyHub) { h.setChannel("other", "fast") }},
		"a cluster that joins":          {event: func(h *fakePolicyHub) { h.attach("p", "new") }, reads: []string{"new"}, writes: 1},
		"an answer with no new version": {event: func(h *fakePolicyHub) { h.editTarget("c007", answerWithoutVersion) }, reads: []string{"c007"}},
		"a version for the history":     {event: func(h *fakePolicyHub) { h.editTarget("c007", answerHealthy) }, reads: []string{"c007"}, writes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
				h.deliverOwnChannels("p", clusterNames("c", 20))
				tt.event(h)
				h.wait(time.Minute)
				sent, reads := h.activity()
				assert.Equal(t, tt.reads, reads)
				assert.Len(t, sent, tt.writes)
			})
		})
	}
	t.Run("a heartbeat, where no template reads the hub", func(t *testing.T) {
		withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
			h.applyPolicy("p")
			h.attach("p", "c007")
			h.wait(time.Minute)
			h.activity()
			heartbeat(h)
			h.wait(time.Minute)
			_, reads := h.activity()
			assert.Empty(t, reads)
		})
	})
}

func TestAClusterIsNotResolvedWithAConfigMapThatTheOthersHaveNotSeen(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.setChannel("shared", "stable")
		h.applyPolicy("p", withChannel(`{{hub fromConfigMap "" "shared" "channel" hub}}`))
		h.attach("p", "a")
		h.wait(time.Second)
		// The cache has the change, and its event is still on its way.
		h.locked(func() {
			h.configMaps["shared"] = h.configMaps["shared"].DeepCopy()
			h.configMaps["shared"].Data["channel"] = "fast"
		})
		h.attach("p", "b")
		h.wait(time.Second)
		assert.Equal(t, []string{"a", "b"}, h.where(hasChannel("stable")))

		h.setChannel("shared", "fast")
		h.wait(time.Second)
		assert.Equal(t, []string{"a", "b"}, h.where(hasChannel("fast")))
	})
}

func TestClustersThatWereRefusedForOthersAreResolvedAgain(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		const template = `{{hub if not (index .ManagedClusterLabels "small") hub}}{{hub repeat 100000000 "x" hub}}{{hub end hub}}stable`
		makeSmall := func(cluster *clusterv1.ManagedCluster) { cluster.Labels = map[string]string{"small": "true"} }
		h.attach("p", append(clusterNames("c", resolve.MaxOverLimit), "z")...)
		h.editCluster("z", makeSmall)
		h.applyPolicy("p", withChannel(template))
		h.wait(time.Minute)
		require.Contains(t, h.where(heldFor(v1alpha1.ReasonTemplateFailed)), "z")

		h.editCluster("c000", makeSmall)
		h.wait(time.Minute)
		assert.Equal(t, []string{"c000", "z"}, h.where(hasChannel("stable")))
	})
}

func TestAnAddOnThatGetsNoPolicyIsReported(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.attach("", "a")
		h.wait(resolve.AttachGrace / 2)
		assert.Empty(t, h.where(heldFor(v1alpha1.ReasonNoPolicy)))
		h.wait(2 * resolve.AttachGrace)
		assert.Equal(t, []string{"a"}, h.where(heldFor(v1alpha1.ReasonNoPolicy)))
	})
}

// answerHealthy gives a target the status of a cluster that is Ready on its spec.
func answerHealthy(target *v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget {
	if target.Spec.Install != nil {
		target.Status = v1alpha1.GitOpsTargetStatus{
			ObservedGeneration: target.Generation, Revision: target.Spec.Install.Revision, Compliant: v1alpha1.Compliant,
			InstalledVersion: "1.15.0", HealthySince: new(metav1.Now()), Agent: v1alpha1.AgentInfo{Image: target.Spec.AgentImage},
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonCompliant}},
		}
	}
	return target
}

func answerWithoutVersion(target *v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget {
	answerHealthy(target).Status.InstalledVersion = ""
	return target
}

// wholeHub is the fake as the plugin would read it.
type wholeHub struct{ *hubView }

func (h wholeHub) Target(cluster string) *v1alpha1.GitOpsTarget { return h.store.Target(cluster) }

// requireSettled checks that a decision from all of the hub would change nothing that the loop has written.
func (h *fakePolicyHub) requireSettled(name string) {
	policy, err := h.Policy(policyRef(name))
	require.NoError(h.t, err)
	if policy != nil {
		policy.Scope = resolve.NewScope(policyNamespace, policyNamespace, nil)
		policy.Resolver, policy.ConfigMaps = resolve.NewResolver(&policy.Object.ObjectMeta, &policy.Object.Spec, fakeOptions.Objects), fakeConfigMaps{h}
	}
	outcome := rollout.Decide(gather.Input(wholeHub{h.loop.hub}, h.loop.manager, policyRef(name), policy, time.Now()))
	for _, d := range outcome.Decisions {
		require.False(h.t, d.Write, "policy %s has not written %+v for cluster %s", name, d.Spec, d.Cluster)
	}
	if policy != nil {
		if want := status.Policy(policy.Object, outcome, time.Now()); !equality.Semantic.DeepEqual(want, policy.Object.Status) {
			require.Equal(h.t, want, policy.Object.Status, "the status of policy %s", name)
		}
		require.Equal(h.t, outcome.Record, policy.Object.Annotations[v1alpha1.RolloutRecordAnnotation])
	}
}

func TestTheLoopAgreesWithADecisionFromTheWholeHub(t *testing.T) {
	policies, clusters := []string{"dev", "test", "prod"}, clusterNames("c", 9)
	for seed := range 6 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withPolicyLoop(t, func(_ *testing.T, h *fakePolicyHub) {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				pick := func(values ...string) string { return values[random.IntN(len(values))] }
				for _, cluster := range clusters {
					h.attach(pick(policies...), cluster)
				}
				events := []func(policy, cluster string){
					func(policy, _ string) { h.applyPolicy(policy, withChannel(pick("stable", "fast", ownChannel))) },
					func(policy, _ string) { h.applyPolicy(policy, withSlots(2)) },
					func(policy, _ string) {
						h.applyPolicy(policy, withSlots(1), func(spec *v1alpha1.GitOpsPolicySpec) {
							spec.Rollout.PromoteFrom = &v1alpha1.PromoteFrom{Name: pick(policies...)}
							spec.Rollout.Canaries = &metav1.LabelSelector{MatchLabels: map[string]string{"canary": "true"}}
						})
					},
					func(policy, _ string) {
						h.applyPolicy(policy, func(spec *v1alpha1.GitOpsPolicySpec) { spec.Rollout = nil })
					},
					func(policy, _ string) { h.deletePolicy(policy) },
					func(policy, cluster string) { h.attach(policy, cluster) },
					func(_, cluster string) { h.detach(cluster) },
					func(_, cluster string) { h.setChannel(cluster, pick("stable", "fast")) },
					func(_, cluster string) {
						h.editCluster(cluster, func(c *clusterv1.ManagedCluster) { c.Labels = map[string]string{"canary": pick("true", "false")} })
					},
					func(_, cluster string) {
						h.editTarget(cluster, func(*v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget { return nil })
					},
					func(_, cluster string) { h.editTarget(cluster, answerHealthy) },
					func(_, cluster string) { h.editTarget(cluster, answerHealthy) },
					func(_, _ string) { h.setFaults(policyFaults{cacheFrozen: true}) },
				}
				for range 30 {
					for range 5 {
						events[random.IntN(len(events))](pick(policies...), pick(clusters...))
						h.wait(time.Duration(random.IntN(400)) * time.Millisecond)
					}
					h.setFaults(policyFaults{})
					h.wait(3 * time.Minute)
					for _, policy := range policies {
						h.requireSettled(policy)
					}
				}
			})
		})
	}
}
