package olm_test

import (
	"fmt"
	"slices"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

const oldHome = "openshift-operators"

// moveCluster is a cluster with several namespaces, which the model of the property test lacks. Its OLM only installs
// a Subscription's startingCSV and cleans up after a deleted CSV, and fails the test if it is asked to do both at once.
type moveCluster struct {
	*scene
	t       *testing.T
	objects []action.Object
	last    olm.Decision
	writes  []string
}

func all[T action.Object](c *moveCluster, namespace string) (found []T) {
	for _, object := range c.objects {
		if typed, ok := object.(T); ok && (namespace == "" || object.GetNamespace() == namespace) {
			found = append(found, typed)
		}
	}
	return found
}

func in[T action.Object](namespace string, object T) T {
	object.SetNamespace(namespace)
	return object
}

// newMoveCluster has v1 in openshift-operators, with an env of its own and one from the policy. A pending plan has v2
// and a neighbour's upgrade. The policy has just been given MoveNamespace.
func newMoveCluster(t *testing.T) *moveCluster {
	c := &moveCluster{scene: newUntouchedScene(), t: t}
	c.addNodes()
	c.Index.Packages = []*olm.Package{newPackage(redhat, map[string][]rel{"latest": {v1, v2}, "gitops-1.2": {v3}})}
	c.sub.Spec.Config = env("THEIRS", "secret")
	c.op.UpgradeApproval, c.op.Config, c.op.Acknowledge = api.UpgradeNone, env("OURS", "z"), []api.SideEffect{api.SharedNamespace}
	other := c.addNeighbour(ops.ApprovalAutomatic)
	c.Groups[0].Annotations = map[string]string{operatorsv1.OperatorGroupProvidedAPIsAnnotationKey: "ArgoCD.v1beta1.argoproj.io"}
	c.objects = []action.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: oldHome}}, in(oldHome, c.Groups[0]), in(oldHome, c.sub), in(oldHome, c.CSVs[0]),
		in(oldHome, c.Subscriptions[1]), in(oldHome, newCSV(other.rel, ops.CSVPhaseSucceeded, epoch)),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: oldHome, Name: api.ClusterInfoName, Labels: map[string]string{action.CreatedLabel: "true"}}},
	}
	c.finish()
	c.sub, c.writes = c.subscription(oldHome), nil
	c.objects = append(c.objects, in(oldHome, c.offer(v2, change{rel: otherReleases[1], source: redhat})))
	c.Subscriptions[1].Status.CurrentCSV = otherReleases[1].csv()
	c.op.Acknowledge = []api.SideEffect{api.MoveNamespace}
	return c
}

func (c *moveCluster) subscription(namespace string) *ops.Subscription {
	return named(all[*ops.Subscription](c, namespace), gitops)
}

func (c *moveCluster) csv(namespace string, r rel) *ops.ClusterServiceVersion {
	return named(all[*ops.ClusterServiceVersion](c, namespace), r.csv())
}

// decide gathers a snapshot as the agent does, with nothing remembered from the last.
func (c *moveCluster) decide() olm.Decision {
	s, namespaces := c.Snapshot, all[*corev1.Namespace](c, "")
	s.Subscriptions = all[*ops.Subscription](c, "")
	s.CSVs = slices.DeleteFunc(all[*ops.ClusterServiceVersion](c, ""), (*ops.ClusterServiceVersion).IsCopied)
	s.Recorded = sliceutil.Filter(namespaces, func(n *corev1.Namespace) bool { return n.Labels[olm.RecordLabel] != "" || n.Name == oldHome })
	here := olm.Locate(c.op, s.Subscriptions, s.CSVs, s.Recorded)
	s.OperatorNamespace, s.Namespace = here, named(namespaces, here)
	s.Groups, s.Plans = all[*operatorsv1.OperatorGroup](c, here), all[*ops.InstallPlan](c, here)
	if there := olm.OtherNamespace(c.op, &s); there != "" {
		s.Other = olm.OtherSnapshot{
			Name: there, Namespace: named(namespaces, there), Groups: all[*operatorsv1.OperatorGroup](c, there), Plans: all[*ops.InstallPlan](c, there),
			ClusterInfo: named(all[*corev1.ConfigMap](c, there), api.ClusterInfoName),
		}
	}
	if csv := c.csv(here, v1); csv != nil && csv.IsCopied() {
		s.CopiedCSV = csv
	}
	c.last = olm.Decide(&c.spec, &s)
	return c.last
}

func (c *moveCluster) remove(object action.Object) {
	c.objects = slices.DeleteFunc(c.objects, func(o action.Object) bool {
		return fmt.Sprintf("%T", o) == fmt.Sprintf("%T", object) && o.GetNamespace() == object.GetNamespace() && o.GetName() == object.GetName()
	})
}

// step lets a new agent make one write and die. If it has none to make, OLM takes a step.
func (c *moveCluster) step() bool {
	for _, act := range c.decide().Actions {
		if !c.spec.Enforced() && !act.Cleanup {
			continue
		}
		c.writes = append(c.writes, act.What)
		object := act.Object.DeepCopyObject().(action.Object)
		c.remove(object)
		switch csv, isCSV := object.(*ops.ClusterServiceVersion); {
		case act.Verb == action.VerbCreate:
			object.SetUID(types.UID(fmt.Sprint(len(c.writes))))
			object.SetCreationTimestamp(metav1.NewTime(c.Now))
		case act.Verb == action.VerbDelete && isCSV && !csv.IsCopied():
			csv.DeletionTimestamp = new(metav1.NewTime(c.Now))
		case act.Verb == action.VerbDelete:
			return true
		}
		c.objects = append(c.objects, object)
		return true
	}
	return c.stepOLM()
}

func (c *moveCluster) stepOLM() bool {
	old, oldGroup := c.csv(oldHome, v1), all[*operatorsv1.OperatorGroup](c, oldHome)[0]
	claimed := oldGroup.Annotations[operatorsv1.OperatorGroupProvidedAPIsAnnotationKey] != ""
	if sub := c.subscription(home); sub != nil {
		return c.stepInstall(sub, old != nil || claimed)
	}
	switch {
	case old != nil && old.DeletionTimestamp != nil:
		c.remove(old)
		copied := newCSV(v1, ops.CSVPhaseSucceeded, epoch)
		copied.Labels = map[string]string{ops.CopiedLabelKey: oldHome}
		c.objects = append(c.objects, copied)
	case old == nil && claimed:
		delete(oldGroup.Annotations, operatorsv1.OperatorGroupProvidedAPIsAnnotationKey)
	default:
		return false
	}
	return true
}

func (c *moveCluster) stepInstall(sub *ops.Subscription, stillProvided bool) bool {
	require.False(c.t, stillProvided, "the new Subscription came while the old namespace still provides the API")
	r := v1
	if sub.Spec.StartingCSV != v1.csv() {
		r = v2
	}
	require.Equal(c.t, r.csv(), sub.Spec.StartingCSV)
	plan, csv := named(all[*ops.InstallPlan](c, home), "install"), c.csv(home, r)
	require.False(c.t, csv != nil && csv.IsCopied(), "a copy of the old CSV is in the way")
	switch {
	case plan == nil:
		c.objects = append(c.objects, newPlan("install", 1, inline, []change{{rel: r, source: redhat}}, []*ops.Subscription{sub}, c.Now))
		sub.Status = ops.SubscriptionStatus{CurrentCSV: r.csv(), State: ops.SubscriptionStateUpgradePending, InstallPlanRef: &corev1.ObjectReference{Name: "install"}}
		setCondition(&sub.Status, ops.SubscriptionInstallPlanPending, "")
	case running(plan):
		plan.Status.Phase = ops.InstallPlanPhaseComplete
		c.objects = append(c.objects, newCSV(r, ops.CSVPhaseInstalling, c.Now))
		sub.Status = ops.SubscriptionStatus{CurrentCSV: r.csv(), InstalledCSV: r.csv(), State: ops.SubscriptionStateAtLatest}
	case csv != nil && csv.Status.Phase == ops.CSVPhaseInstalling:
		csv.Status.Phase = ops.CSVPhaseSucceeded
	default:
		return false
	}
	return true
}

// finish runs until nobody has anything to do, and returns the finding of OperatorReady.
func (c *moveCluster) finish() action.Finding {
	for steps := 0; c.step(); steps++ {
		require.Less(c.t, steps, 60, "the agent does not settle: %q", c.writes)
	}
	return c.last.Findings[api.ConditionOperatorReady]
}
