package delivery_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hubnotice"
)

type cluster struct {
	delivery.Cluster
	t *testing.T
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, Cluster: delivery.Cluster{
		AddOn:         &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: "prod-1", Name: v1alpha1.AddOnName, UID: "uid"}},
		Target:        &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{AddOnUID: "uid"}},
		WatchFeedback: true,
	}}
	c.give(v1alpha1.Enforce, "stable")
	return c
}

func (c *cluster) give(action v1alpha1.RemediationAction, channel string) {
	spec := &v1alpha1.GitOpsInstallSpec{Settings: v1alpha1.Settings{RemediationAction: action, Operator: v1alpha1.OperatorSpec{Channel: channel}}}
	var err error
	spec.Revision, err = spec.Digest()
	require.NoError(c.t, err)
	spec.Permit = &v1alpha1.Permit{Until: new(metav1.Unix(4e9, 0)), Revision: spec.Revision}
	c.Target.Spec.Install = spec
}

// step carries out a decision as the hub would, and returns the names of the works that it wrote.
func (c *cluster) step(decide func(delivery.Cluster) ([]delivery.Write, error)) []string {
	writes, err := decide(c.Cluster)
	require.NoError(c.t, err)
	var names []string
	for _, write := range writes {
		names = append(names, write.Work.Name)
		write.Work.Generation = 1
		if write.Existing != nil {
			write.Work.Generation, write.Work.Status = write.Existing.Generation+1, write.Existing.Status
		}
		if write.Work.Name == delivery.WorkName {
			c.InstallWork = write.Work
		} else {
			c.AgentWorks = []*workv1.ManifestWork{write.Work}
		}
	}
	return names
}

func answer(work *workv1.ManifestWork, applied metav1.ConditionStatus) {
	work.Status.Conditions = []metav1.Condition{{Type: workv1.WorkApplied, Status: applied, ObservedGeneration: work.Generation}}
}

var install = []string{delivery.WorkName}

func TestTheWorkIsASmallCopyOfTheTarget(t *testing.T) {
	c := newCluster(t)
	assert.Equal(t, install, c.step(delivery.Deliver))
	delivered := delivery.InstallIn(c.InstallWork)
	assert.Equal(t, *c.Target.Spec.Install, delivered.Spec)
	assert.Equal(t, metav1.ObjectMeta{Name: "cluster", Labels: map[string]string{"velero.io/exclude-from-backup": "true"},
		Annotations: map[string]string{hubnotice.Annotation: "{}"}}, delivered.ObjectMeta)
	assert.True(t, metav1.IsControlledBy(c.InstallWork, c.AddOn))
	assert.NotContains(t, c.InstallWork.Labels, addonv1beta1.AddonLabelKey)
	encoded, err := json.Marshal(c.InstallWork)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 1500)

	assert.Empty(t, c.step(delivery.Deliver))
	c.Target.Spec.AgentImage = "addon:2"
	assert.Empty(t, c.step(delivery.Deliver))
}

func (c *cluster) notice() hubnotice.Notice {
	notice, err := hubnotice.Read(delivery.InstallIn(c.InstallWork))
	require.NoError(c.t, err)
	return notice
}

func TestAHoldReachesTheClusterAndMakesNoReportStale(t *testing.T) {
	c := newCluster(t)
	c.step(delivery.Deliver)
	applied := func() bool { return feedback.Decode(nil, c.InstallWork).Applied }
	c.Target.Spec.MinVersion = "1.21.0"
	assert.Equal(t, install, c.step(delivery.Deliver))
	assert.False(t, applied(), "the cluster has yet to apply the spec")
	answer(c.InstallWork, metav1.ConditionTrue)

	c.Target.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForRollout, Message: "third in line"}
	assert.Equal(t, install, c.step(delivery.Deliver))
	c.Target.Spec.Hold.Message = "second in line"
	assert.Empty(t, c.step(delivery.Deliver))
	c.Target.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonTemplateFailed, Message: "no such key"}
	assert.Equal(t, install, c.step(delivery.Deliver))
	assert.Equal(t, hubnotice.Notice{Hold: *c.Target.Spec.Hold, MinVersion: "1.21.0"}, c.notice())
	assert.True(t, applied())

	c.Target.Spec.Install.Permit = &v1alpha1.Permit{}
	assert.Equal(t, install, c.step(delivery.Deliver))
	assert.False(t, applied())
}

func TestAStoppedClusterIsHeld(t *testing.T) {
	for _, action := range []v1alpha1.RemediationAction{v1alpha1.Enforce, v1alpha1.Inform} {
		c := newCluster(t)
		c.give(action, "stable")
		c.step(delivery.Deliver)
		c.give(action, "refused")
		c.step(delivery.Stop)
		assert.Equal(t, v1alpha1.ReasonWorkNotApplied, c.notice().Hold.Reason)
		c.step(delivery.Deliver)
		assert.Zero(t, c.notice())
	}
}

func TestAnEditedWorkIsPutRight(t *testing.T) {
	for name, edit := range map[string]func(*workv1.ManifestWork){
		"no owner":     func(w *workv1.ManifestWork) { w.OwnerReferences = nil },
		"no feedback":  func(w *workv1.ManifestWork) { w.Spec.ManifestConfigs = nil },
		"no manifest":  func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests = nil },
		"another spec": func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests[0].Raw = []byte(`{"kind":"GitOpsInstall"}`) },
		"orphaning":    func(w *workv1.ManifestWork) { w.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: "Orphan"} },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.step(delivery.Deliver)
			edit(c.InstallWork)
			assert.Equal(t, install, c.step(delivery.Deliver))
			assert.Empty(t, c.step(delivery.Deliver))
		})
	}
}

func TestATargetThatCannotBeTrustedGivesNoPermission(t *testing.T) {
	for name, spoil := range map[string]func(*cluster){
		"no target": func(c *cluster) { c.Target = nil },
		"no spec":   func(c *cluster) { c.Target.Spec.Install = nil },
		"an edited spec whose permit is withdrawn": func(c *cluster) {
			c.Target.Spec.Install.Operator.Channel, c.Target.Spec.Install.Permit = "edited", &v1alpha1.Permit{}
		},
		"a spec that was edited to inform": func(c *cluster) { c.Target.Spec.Install.RemediationAction = v1alpha1.Inform },
		"another add-on's":                 func(c *cluster) { c.Target.Spec.AddOnUID = "earlier" },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			spoil(c)
			assert.Empty(t, c.step(delivery.Deliver), "nothing is delivered")

			c = newCluster(t)
			c.step(delivery.Deliver)
			want := *c.Target.Spec.Install
			want.Permit = &v1alpha1.Permit{Revision: want.Revision}
			spoil(c)
			assert.Equal(t, install, c.step(delivery.Deliver))
			assert.Equal(t, want, delivery.InstallIn(c.InstallWork).Spec)
			assert.Empty(t, c.step(delivery.Deliver))
		})
	}
}

func TestAHandEditIsNotDelivered(t *testing.T) {
	for _, edit := range []func(*v1alpha1.GitOpsInstallSpec){
		func(s *v1alpha1.GitOpsInstallSpec) { s.Operator.Channel = "edited" },
		func(s *v1alpha1.GitOpsInstallSpec) { s.Operator.Channel, s.Revision = "edited", "" },
		func(s *v1alpha1.GitOpsInstallSpec) { s.Revision = "0123456789abcdef" },
	} {
		c := newCluster(t)
		c.step(delivery.Deliver)
		edit(c.Target.Spec.Install)
		assert.Empty(t, c.step(delivery.Deliver))
	}
}

func TestInformReachesAClusterWhoseSpecCannot(t *testing.T) {
	c := newCluster(t)
	c.step(delivery.Deliver)
	c.give(v1alpha1.Inform, "refused")
	assert.Equal(t, install, c.step(delivery.Stop))
	got := delivery.InstallIn(c.InstallWork).Spec
	assert.Equal(t, "stable", got.Operator.Channel)
	assert.False(t, got.Enforced())
	assert.False(t, got.Permit.ValidAt(time.Now()))
	assert.True(t, got.MatchesRevision())
}

func TestAnEarlierAddOnsWork(t *testing.T) {
	c := newCluster(t)
	c.step(delivery.Deliver)
	c.AddOn.UID = "new"
	assert.Empty(t, c.step(delivery.Deliver), "the new add-on does not take over a spec that it was not given")

	c.Target.Spec.AddOnUID, c.InstallWork.DeletionTimestamp = "new", new(metav1.Now())
	assert.Empty(t, c.step(delivery.Deliver), "it waits until the work is gone")
}

func TestTheInstallLeavesACombinedWorkWithoutAGap(t *testing.T) {
	c := newCluster(t)
	combined := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Name: "agent", Generation: 1, OwnerReferences: []metav1.OwnerReference{{UID: "uid", Controller: new(true)}},
	}}
	combined.Spec.ManifestConfigs = append(feedback.InstallRules(true), feedback.AgentRules(true)...)
	for _, kind := range []string{"CustomResourceDefinition", "Deployment", "GitOpsInstall"} {
		combined.Spec.Workload.Manifests = append(combined.Spec.Workload.Manifests,
			workv1.Manifest{RawExtension: runtime.RawExtension{Raw: []byte(`{"kind":"` + kind + `"}`)}})
	}
	answer(combined, metav1.ConditionTrue)
	c.AgentWorks = []*workv1.ManifestWork{combined}
	agent := []string{"agent"}

	assert.Equal(t, agent, c.step(delivery.Deliver))
	assert.Contains(t, string(c.AgentWorks[0].Spec.Workload.Manifests[0].Raw), `"permit"`)
	assert.Empty(t, c.step(delivery.Deliver), "the cluster does not have the new CRD yet")
	c.give(v1alpha1.Inform, "stable")
	assert.Equal(t, agent, c.step(delivery.Deliver), "a withdrawal does not wait for the handover")
	assert.False(t, delivery.InstallIn(c.AgentWorks[0]).Spec.Enforced())

	answer(c.AgentWorks[0], metav1.ConditionFalse)
	assert.Equal(t, install, c.step(delivery.Deliver))
	answer(c.InstallWork, metav1.ConditionFalse)
	assert.Empty(t, c.step(delivery.Deliver), "the new work does not own the GitOpsInstall yet")
	c.give(v1alpha1.Inform, "latest")
	assert.Equal(t, append(agent, install...), c.step(delivery.Deliver))
	assert.Equal(t, delivery.InstallIn(c.InstallWork), delivery.InstallIn(c.AgentWorks[0]))
	assert.True(t, delivery.HandingOver(c.AgentWorks))

	answer(c.InstallWork, metav1.ConditionTrue)
	assert.Equal(t, agent, c.step(delivery.Deliver))
	assert.Nil(t, delivery.InstallIn(c.AgentWorks[0]))
	assert.Len(t, c.AgentWorks[0].Spec.Workload.Manifests, 2)
	assert.False(t, delivery.HandingOver(c.AgentWorks))
	assert.Empty(t, c.step(delivery.Deliver))
}
