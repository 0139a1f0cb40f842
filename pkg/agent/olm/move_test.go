package olm_test

import (
	"fmt"
	"strings"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// assertNoRecord checks that a namespace and its OperatorGroups have nothing of the agent's record.
func (c *moveCluster) assertNoRecord(name string) {
	if namespace := named(all[*corev1.Namespace](c, ""), name); namespace != nil {
		assert.NotContains(c.t, namespace.Labels, olm.RecordLabel)
		assert.NotContains(c.t, namespace.Annotations, olm.RecordLabel)
	}
	for _, group := range all[*operatorsv1.OperatorGroup](c, name) {
		assert.NotContains(c.t, group.Annotations, olm.CopyAnnotation)
	}
}

// assertMoved checks that a release runs in the new namespace, and that the old one has been given back.
func (c *moveCluster) assertMoved(r rel) {
	require.NotNil(c.t, c.csv(home, r), "%q\n%v", c.writes, c.last.Findings)
	assert.Equal(c.t, ops.CSVPhaseSucceeded, c.csv(home, r).Status.Phase)
	assert.Len(c.t, all[*ops.ClusterServiceVersion](c, oldHome), 1, "only the neighbour's is left")
	assert.Nil(c.t, c.subscription(oldHome))
	assert.NotContains(c.t, named(all[*corev1.Namespace](c, ""), home).Annotations[olm.RecordLabel], "move")
	assert.NotContains(c.t, named(all[*corev1.Namespace](c, ""), home).Annotations[olm.RecordLabel], "secret")
	c.assertNoRecord(oldHome)
	assert.Len(c.t, all[*operatorsv1.OperatorGroup](c, oldHome), 1)
	assert.Empty(c.t, all[*corev1.ConfigMap](c, oldHome))
}

func (c *moveCluster) addTarget(annotations map[string]string, objects ...action.Object) {
	c.objects = append(append(c.objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home, Annotations: annotations}}), objects...)
}

func TestAMoveIsPendingAtTheSameVersionWhereverTheAgentIsKilled(t *testing.T) {
	c := newMoveCluster(t)
	c.op.UpgradeApproval, c.op.MaxVersion = api.UpgradeAutomatic, v1.base()
	c.spec.Permit = &api.Permit{Revision: "abc"}
	was := c.sub.Spec.DeepCopy()
	for steps := 0; c.step(); steps++ {
		require.Less(t, steps, 60)
		assert.Equal(t, v1.base(), c.last.Summary.Installed)
		assert.Equal(t, v1.base(), c.last.Summary.Upgrade.DestinationVersion)
		if !c.last.Summary.Ready {
			assert.True(t, c.last.Summary.Moving)
			assert.Equal(t, "abc", c.last.BegunRevision)
		}
		if worst(c.last) != action.Progressing {
			assert.Less(t, worst(c.last), action.Progressing, "%v", c.last.Findings)
			c.assertMoved(v1)
		}
	}
	c.assertMoved(v1)
	was.StartingCSV = v1.csv()
	assert.Equal(t, was, c.subscription(home).Spec)
	assert.Empty(t, all[*ops.InstallPlan](c, oldHome))
	assert.Equal(t, api.ReasonInstalled, c.finish().Reason)
}

func TestAMoveEndsCleanlyWhateverChangesAfterAnyWrite(t *testing.T) {
	closed := window.State{Opens: epoch.AddDate(0, 0, 7)}
	for name, edit := range map[string]func(*moveCluster){
		"the window closes":      func(c *moveCluster) { c.Window = closed },
		"the permit lapses":      func(c *moveCluster) { c.Window = window.State{NoPermit: true} },
		"a freeze begins":        func(c *moveCluster) { c.Window = window.State{Freeze: "holidays"} },
		"the consent goes":       func(c *moveCluster) { c.op.Acknowledge = nil },
		"the version is dropped": func(c *moveCluster) { c.op.Versions = []string{v2.base()} },
		"another channel":        func(c *moveCluster) { c.op.Channel, c.Window = "gitops-1.2", closed },
		"another config":         func(c *moveCluster) { c.op.Config, c.Window = env("OURS", "changed"), closed },
		"another namespace":      func(c *moveCluster) { c.op.Namespace, c.Window = "elsewhere", closed },
		"a hand-back":            func(c *moveCluster) { c.op.ManagementState, c.Window = api.Unmanaged, closed },
		"inform for a while": func(c *moveCluster) {
			c.spec.RemediationAction, c.writes = api.Inform, nil
			ready := c.finish()
			for _, write := range c.writes {
				assert.Regexp(c.t, "^(forget the operator|update the copy)", write)
			}
			if does, _ := outline(c.last); !c.last.Summary.Ready {
				assert.True(c.t, len(does) > 0 || ready.Outcome >= action.Progressing, "Compliant with no operator")
			}
			c.spec.RemediationAction, c.Window = api.Enforce, closed
		},
	} {
		for steps, more := 0, true; more; steps++ {
			more = false
			t.Run(fmt.Sprint(name, " after ", steps), func(t *testing.T) {
				c := newMoveCluster(t)
				was := c.sub.Spec.Config
				for range steps {
					if !c.step() {
						return
					}
				}
				more = true
				begun := c.subscription(oldHome) == nil
				edit(c)
				c.finish()
				if begun {
					c.assertMoved(v1)
					assert.Equal(t, was, c.subscription(home).Spec.Config)
				} else {
					assert.Equal(t, was, c.subscription(oldHome).Spec.Config)
					assert.Nil(t, c.csv(oldHome, v1).DeletionTimestamp)
					c.assertNoRecord(home)
				}
			})
		}
	}
}

func TestAMovePutsTheOperatorBackUnderARevisionThatWasNeverPermitted(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*moveCluster)
		putBack bool
	}{
		"other settings": {func(c *moveCluster) {
			c.op.Acknowledge, c.op.Channel, c.op.Config, c.op.Versions = nil, "gitops-1.2", env("OURS", "changed"), []string{v3.base()}
		}, true},
		"a channel that would be used at once": {func(c *moveCluster) {
			c.op.Channel, c.Index.Packages[0] = "gitops-1.2", newPackage(redhat, map[string][]rel{"latest": {v2}, "gitops-1.2": {v1}})
		}, false},
		"a removal": {func(c *moveCluster) { c.op.ComplianceType = api.MustNotHave }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMoveCluster(t)
			was := c.sub.Spec.DeepCopy()
			for c.subscription(oldHome) != nil {
				require.False(t, c.decide().Summary.PuttingBack, "beginning a move needs a permit")
				require.True(t, c.step())
			}
			c.Window = window.State{NoPermit: true}
			test.edit(c)
			for steps := 0; c.decide().Summary.PuttingBack && c.step() || c.stepOLM(); steps++ {
				require.Less(t, steps, 60)
			}
			if !test.putBack {
				assert.Nil(t, c.subscription(home))
				return
			}
			require.NotNil(t, c.csv(home, v1), "%q", c.writes)
			assert.Equal(t, ops.CSVPhaseSucceeded, c.csv(home, v1).Status.Phase)
			was.StartingCSV = v1.csv()
			assert.Equal(t, was, c.subscription(home).Spec)
			assert.False(t, c.last.Summary.PuttingBack)
		})
	}
}

func TestAMoveKeepsTheOldCSVWhileOLMCouldNotInstallItAgain(t *testing.T) {
	prune := func(c *moveCluster) {
		c.Index.Packages = []*olm.Package{newPackage(redhat, map[string][]rel{"latest": {v2}, "gitops-1.2": {v1}})}
	}
	for name, fault := range map[string]func(*moveCluster){
		"a catalog is down": func(c *moveCluster) {
			c.Catalogs = append(c.Catalogs, &ops.CatalogSource{ObjectMeta: objectMeta("local", epoch)})
		},
		"the catalog is gone": func(c *moveCluster) { c.Catalogs = nil },
		"the CSV is pruned":   prune,
		"only a channel that is not permitted has it": func(c *moveCluster) {
			prune(c)
			c.op.Channel, c.Window = "gitops-1.2", window.State{NoPermit: true}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMoveCluster(t)
			for c.subscription(oldHome) != nil {
				require.True(t, c.step())
			}
			catalogs, index := c.Catalogs, c.Index
			fault(c)
			assert.GreaterOrEqual(t, c.finish().Outcome, action.Progressing)
			require.NotNil(t, c.csv(oldHome, v1), "%q", c.writes)
			require.Nil(t, c.csv(oldHome, v1).DeletionTimestamp)

			if c.op.Channel == "" {
				c.Catalogs, c.Index = catalogs, index
			}
			c.Window = window.State{Open: true}
			c.finish()
			c.assertMoved(v1)
		})
	}
}

func TestARemovalDuringAMoveLeavesNothingInEitherNamespace(t *testing.T) {
	for steps := 0; ; steps++ {
		c := newMoveCluster(t)
		for range steps {
			if !c.step() {
				return
			}
		}
		c.op.ComplianceType, c.writes = api.MustNotHave, nil
		for c.step() {
			// This OLM finishes the deletion only of the old CSV, and would install for a Subscription that is about to go.
			if csv := c.csv(home, v1); csv != nil && csv.DeletionTimestamp != nil {
				c.remove(csv)
			}
			require.Less(t, len(c.writes), 30)
		}
		assert.Equal(t, api.ReasonRemoved, c.finish().Reason, "after %d", steps)
		assert.NotRegexp(t, "create|approve", strings.Join(c.writes, "\n"))
		assert.Len(t, all[*ops.Subscription](c, ""), 1)
		assert.Nil(t, c.csv(oldHome, v1))
		c.assertNoRecord(oldHome)
		c.assertNoRecord(home)
	}
}

func TestAnUpgradeThatSlipsIntoAMoveIsNotUndone(t *testing.T) {
	c := newMoveCluster(t)
	for c.subscription(oldHome) != nil {
		require.True(t, c.step())
	}
	plan := all[*ops.InstallPlan](c, oldHome)[0]
	plan.Spec.Approved = true
	assert.Contains(t, c.finish().Message, "moving")
	require.Nil(t, c.csv(oldHome, v1).DeletionTimestamp, "the CSV stays while a plan runs")

	plan.Status.Phase = ops.InstallPlanPhaseComplete
	c.objects = append(c.objects, in(oldHome, newCSV(v2, ops.CSVPhaseSucceeded, c.Now)))
	c.finish()
	c.remove(c.csv(oldHome, v2))
	c.finish()
	c.assertMoved(v2)
}

func TestAMoveDoesNotEndWhileItsPlanRuns(t *testing.T) {
	c := newMoveCluster(t)
	for !c.last.Summary.Moving || !c.decide().Summary.Ready {
		require.True(t, c.step())
	}
	all[*ops.InstallPlan](c, home)[0].Status.Phase = ops.InstallPlanPhaseInstalling
	decision := c.decide()
	does, reasons := outline(decision)
	assert.Empty(t, does)
	assert.Contains(t, reasons, api.ReasonMovingOperator)
}

func TestAMoveNeedsNoConsentForTheNamespaceThatItLeaves(t *testing.T) {
	c := newMoveCluster(t)
	c.run(v1)
	c.remove(all[*ops.InstallPlan](c, oldHome)[0])
	c.sub.Annotations, c.sub.Spec.InstallPlanApproval, c.Window.Open = nil, ops.ApprovalAutomatic, false
	assert.Equal(t, api.ReasonWaitingForWindow, c.finish().Reason)
	assert.Equal(t, ops.ApprovalAutomatic, c.subscription(oldHome).Spec.InstallPlanApproval)

	c.Window.Open = true
	c.finish()
	c.assertMoved(v1)
	assert.Equal(t, ops.ApprovalManual, c.subscription(home).Spec.InstallPlanApproval)
	c.op.ManagementState = api.Unmanaged
	c.finish()
	assert.Equal(t, ops.ApprovalAutomatic, c.subscription(home).Spec.InstallPlanApproval)
}

func TestAMoveToASharedNamespaceWithCopiedReferences(t *testing.T) {
	c := newMoveCluster(t)
	c.op.Acknowledge = append(c.op.Acknowledge, api.SharedNamespace)
	c.sub.Spec.Config.Volumes = []corev1.Volume{{Name: "ca", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "ca"}}}}
	other, sub := otherReleases[3], newSubscription(library, "latest", ops.ApprovalAutomatic, epoch)
	sub.Status.InstalledCSV = other.csv()
	c.addTarget(map[string]string{"move." + api.Group + "/copied": "ConfigMap/x, Secret/ca"}, newGroup(epoch), sub, newCSV(other, ops.CSVPhaseSucceeded, epoch))
	c.finish()
	c.assertMoved(v1)
	assert.NotContains(t, named(all[*corev1.Namespace](c, ""), home).Labels, olm.RecordLabel)
}

func TestInformSaysThatItWouldMove(t *testing.T) {
	c := newMoveCluster(t)
	c.spec.RemediationAction = api.Inform
	c.finish()
	does, _ := outline(c.last)
	assert.Empty(t, c.writes)
	assert.Equal(t, []string{"move the operator to namespace gitops at the same version, 1.1.0, by deleting Subscription openshift-operators/gitops and its CSV"}, does)
}

func TestTheOperatorStaysPutUnlessAMoveIsSafe(t *testing.T) {
	const waits, blocked = api.ReasonOperatorMoveWaiting, api.ReasonOperatorMoveBlocked
	group := func(name string, spec operatorsv1.OperatorGroupSpec) action.Object {
		return &operatorsv1.OperatorGroup{ObjectMeta: objectMeta(name, epoch), Spec: spec}
	}
	prune := func(c *moveCluster) { c.Index.Packages[0] = newPackage(redhat, map[string][]rel{"latest": {v2}}) }
	stranger := newSubscription(library, "latest", ops.ApprovalAutomatic, epoch)
	for _, e := range []struct {
		name            string
		arrange         func(*moveCluster)
		reason, message string
	}{
		{"no consent", func(c *moveCluster) { c.op.Acknowledge, c.op.Namespace = nil, home }, api.ReasonInstalled, "add MoveNamespace"},
		{"no window", func(c *moveCluster) { c.Window.Open = false }, api.ReasonWaitingForWindow, "the move"},
		{"no permit", func(c *moveCluster) { c.Window = window.State{NoPermit: true} }, api.ReasonWaitingForAdmission, "the move"},
		{"a freeze", func(c *moveCluster) { c.Window = window.State{Freeze: "holidays"} }, api.ReasonFrozen, "the move"},
		{"a failed CSV", func(c *moveCluster) { c.CSVs[0].Status.Phase = ops.CSVPhaseFailed }, api.ReasonOperatorFailed, ""},
		{"a running plan", func(c *moveCluster) { c.Plans[0].Spec.Approved = true }, waits, "being upgraded"},
		{"a pruned version", prune, blocked, "upgrade first"},
		{"no index", func(c *moveCluster) { c.Index = olm.Index{} }, waits, "PackageManifest"},
		{"a catalog is down", func(c *moveCluster) {
			c.Catalogs = append(c.Catalogs, &ops.CatalogSource{ObjectMeta: objectMeta("local", epoch)})
		}, waits, home + "/local"},
		{"a catalog of the old namespace", func(c *moveCluster) {
			c.Catalogs[0].Namespace, c.sub.Spec.CatalogSourceNamespace, c.Index.Packages[0].CatalogNamespace = oldHome, oldHome, oldHome
		}, blocked, "serves only its own namespace"},
		{"an owner", func(c *moveCluster) { c.sub.OwnerReferences = []metav1.OwnerReference{{Name: "work"}} }, blocked, "has an owner"},
		{"a rival", func(c *moveCluster) { c.sub.Labels = map[string]string{foreign.GitOpsAddonLabel: "true"} }, api.ReasonRivalOwner, ""},
		{"a dependant", func(c *moveCluster) {
			c.csv(oldHome, otherReleases[0]).Annotations[propertiesKey] = `{"properties":[{"type":"olm.package.required","value":{"packageName":"` + gitops + `"}}]}`
		}, blocked, "depends on the operator"},
		{"a Secret", func(c *moveCluster) {
			c.sub.Spec.Config.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "proxy"}}}}
		}, blocked, "/copied=Secret/proxy"},
		{"two groups", func(c *moveCluster) { c.addTarget(nil, newGroup(epoch), group("b", operatorsv1.OperatorGroupSpec{})) }, blocked, "exactly one"},
		{"a narrow group", func(c *moveCluster) {
			c.addTarget(nil, group("a", operatorsv1.OperatorGroupSpec{TargetNamespaces: []string{home}}))
		}, blocked, "limits its operators"},
		{"a shared target", func(c *moveCluster) { c.addTarget(nil, stranger) }, blocked, "add SharedNamespace"},
		{"an unfinished neighbour", func(c *moveCluster) {
			c.op.Acknowledge = append(c.op.Acknowledge, api.SharedNamespace)
			c.addTarget(nil, stranger)
		}, blocked, home + "/" + library},
		{"an unreadable record", func(c *moveCluster) { c.addTarget(map[string]string{olm.RecordLabel: "{"}) }, api.ReasonUnreadableRecord, "has not begun"},
		{"no fitting node", func(c *moveCluster) { c.addTarget(map[string]string{fit.OpenShiftAnnotation: "role=infra"}) }, blocked, "could not run there"},
	} {
		t.Run(e.name, func(t *testing.T) {
			c := newMoveCluster(t)
			e.arrange(c)
			ready := c.finish()
			assert.Equal(t, e.reason, ready.Reason)
			assert.Contains(t, ready.Message, e.message)
			assert.NotRegexp(t, "create|move the|delete CSV", strings.Join(c.writes, "\n"))
		})
	}
}

func TestARemovalDeletesTheCRDsOfAnOperatorThatHasMoved(t *testing.T) {
	labelled := func(other string) func(*scene) {
		return func(s *scene) {
			s.op.ComplianceType, s.Subscriptions, s.CSVs, s.Groups = api.MustNotHave, nil, nil, nil
			s.op.RemovalBehavior.CustomResourceDefinitions = api.Delete
			labels := map[string]string{"operators.coreos.com/" + gitops + "." + home: "", "operators.coreos.com/" + other + "." + oldHome: ""}
			s.Removal.CRDs = []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD, Labels: labels}}}
		}
	}
	check(t, []example{
		{"its own old label", labelled(gitops), "delete CRD", ""},
		{"another operator's label", labelled(neighbour), "", api.ReasonRemoved},
	})
}
