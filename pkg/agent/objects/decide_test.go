package objects

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

type scene struct {
	Snapshot
	t    *testing.T
	spec v1alpha1.GitOpsInstallSpec
}

func (s *scene) item(apiVersion, kind, namespace, name string) *Item {
	manifest := object(s.t, "{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {name: "+name+"}}")
	manifest.SetNamespace(namespace)
	s.Items = append(s.Items, Item{Manifest: manifest, API: API{Versions: []string{"v1"}, Namespaced: kind != "Namespace"}})
	return &s.Items[len(s.Items)-1]
}

func (s *scene) leftover(apiVersion, kind, namespace, name string) *metav1.PartialObjectMetadata {
	obj := &metav1.PartialObjectMetadata{}
	obj.APIVersion, obj.Kind, obj.Namespace, obj.Name = apiVersion, kind, namespace, name
	obj.Labels = map[string]string{CreatedForItemLabel: digest(IDOf(obj))}
	obj.ManagedFields = append(obj.ManagedFields, managedBy(s.t, Manager, "{'f:metadata': {'f:labels': {'f:"+CreatedForItemLabel+"': {}}}}"))
	permissionKey.Write(obj, permission{Policy: s.spec.Policy, Prune: true, Cascade: true})
	s.Labelled, s.Dependents[IDOf(obj)] = append(s.Labelled, obj), nil
	return obj
}

func TestOnlyInstancesThatExistAreLeftToTheHealthCheck(t *testing.T) {
	s := &scene{t: t, Snapshot: Snapshot{Operator: &Operator{Ready: true}}}
	require.NoError(t, s.Allowed.Set("ArgoCD.argoproj.io,AppProject.argoproj.io"))
	s.item("argoproj.io/v1", "ArgoCD", "a", "awaited")
	for _, kind := range []string{"ArgoCD", "AppProject"} {
		item := s.item("argoproj.io/v1", kind, "a", "there")
		item.Live = item.Manifest
	}
	instances := Decide(&s.spec, &s.Snapshot).ArgoCDs
	require.Len(t, instances, 1)
	assert.Equal(t, "a/there", instances[0].String())
}

func TestDecide(t *testing.T) {
	const argo = "argoproj.io/v1"
	for name, test := range map[string]struct {
		given   func(*scene)
		reason  string
		actions []string
	}{
		"no objects": {given: func(*scene) {}},
		"a wait holds up nothing": {func(s *scene) {
			s.item(argo, "Application", "a", "a").API = API{}
			s.item("v1", "Namespace", "", "a")
			s.item("v1", "ConfigMap", "a", "a")
		}, v1alpha1.ReasonWaitingToApply, []string{"create Namespace a", "create ConfigMap a/a"}},
		"a namespace never comes": {func(s *scene) {
			s.item("v1", "ConfigMap", "a", "a")
			s.Now = s.Now.Add(s.Patience)
		}, v1alpha1.ReasonObjectStalled, nil},
		"the default instance is the operator's to create": {func(s *scene) {
			s.item(argo, "ArgoCD", v1alpha1.DefaultArgoCD, v1alpha1.DefaultArgoCD).NamespaceActive = true
		}, v1alpha1.ReasonWaitingToApply, nil},
		"mustnothave only prunes": {func(s *scene) {
			s.spec.Operator.ComplianceType = "mustnothave"
			s.item("v1", "Namespace", "", "a")
			s.leftover("v1", "ConfigMap", "b", "b")
		}, v1alpha1.ReasonObjectsSuspended, []string{"prune ConfigMap b/b"}},
		"a forgotten namespace prunes nothing": {func(s *scene) {
			s.item("v1", "ConfigMap", "", "a")
			s.leftover("v1", "ConfigMap", "a", "a")
		}, v1alpha1.ReasonObjectRefused, nil},
		"another version is the same object": {func(s *scene) {
			s.item("argoproj.io/v2", "Application", "a", "a").Cascade = true
			s.leftover(argo, "Application", "a", "a")
		}, v1alpha1.ReasonWaitingToApply, nil},
		"copies are not ours": {given: func(s *scene) {
			s.leftover("v1", "ConfigMap", "a", "a").Name = "copy"
			s.leftover("v1", "ConfigMap", "a", "b").ManagedFields[0].Manager = "another"
		}},
		"Applications go first": {given: func(s *scene) {
			s.leftover("v1", "Namespace", "", "a")
			s.leftover(argo, "AppProject", "a", "a")
			s.leftover(argo, "ArgoCD", "a", "a")
			s.leftover(argo, "Application", "a", "a")
		}, actions: []string{"prune Application a/a"}},
		"what is in use stays": {func(s *scene) {
			s.leftover("v1", "Namespace", "", "home")
			s.leftover("v1", "ConfigMap", "home", v1alpha1.ClusterInfoName)
			s.leftover(argo, "ArgoCD", v1alpha1.DefaultArgoCD, v1alpha1.DefaultArgoCD)
			s.Dependents[IDOf(s.leftover("v1", "Namespace", "", "agent"))] = []string{"the agent"}
			delete(s.Dependents, IDOf(s.leftover("v1", "Namespace", "", "unread")))
		}, v1alpha1.ReasonNotPruned, nil},
		"create-update prunes nothing": {func(s *scene) {
			s.spec.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateUpdate
			s.leftover("v1", "ConfigMap", "a", "a")
		}, v1alpha1.ReasonNotPruned, []string{"record whether ConfigMap a/a may be pruned"}},
		"what is kept keeps what it needs": {func(s *scene) {
			s.leftover("v1", "Namespace", "", "a")
			s.leftover(argo, "AppProject", "a", "a")
			s.leftover(argo, "Application", "a", "a").Annotations = nil
		}, v1alpha1.ReasonNotPruned, nil},
		"a prune waits for the end of a freeze": {func(s *scene) {
			s.Window.Open, s.Window.Freeze = false, "year-end"
			s.leftover("v1", "ConfigMap", "a", "a")
		}, v1alpha1.ReasonFrozen, nil},
		"a prune needs a permit": {func(s *scene) {
			s.Window.NoPermit = true
			s.leftover("v1", "ConfigMap", "a", "a")
			s.leftover("v1", "Namespace", "", "b")
		}, v1alpha1.ReasonWaitingForAdmission, nil},
		"inform names the prunes first": {given: func(s *scene) {
			s.spec.RemediationAction = "inform"
			s.item("v1", "Namespace", "", "new")
			s.leftover("v1", "ConfigMap", "a", "a")
		}, reason: v1alpha1.ReasonObjectsApplied, actions: []string{"prune ConfigMap a/a", "create Namespace new"}},
		"a prune needs no window": {given: func(s *scene) {
			s.Window.Open = false
			s.leftover("v1", "ConfigMap", "a", "a")
			s.leftover("v1", "Namespace", "", "b")
		}, actions: []string{"prune ConfigMap a/a", "prune Namespace b"}},
		"only putting back needs no permit": {func(s *scene) {
			s.Window.NoPermit = true
			s.item(argo, "Application", "a", "a").API = API{}
			s.item("v1", "Namespace", "", "new")
			s.item("v1", "Namespace", "", "deleted").Existed = true
		}, v1alpha1.ReasonWaitingForAdmission, []string{"create Namespace deleted"}},
		"a wait for what needs a permit does not run out": {func(s *scene) {
			s.Window.NoPermit, s.Operator.Ready, s.Now = true, false, s.Now.Add(s.Patience)
			s.item(argo, "Application", "a", "a").API = API{}
		}, v1alpha1.ReasonWaitingForAdmission, nil},
		"a wait for a Namespace item does not either": {func(s *scene) {
			s.Window.NoPermit, s.Now = true, s.Now.Add(s.Patience)
			s.item("v1", "Namespace", "", "a")
			s.item("v1", "ConfigMap", "a", "a")
		}, v1alpha1.ReasonWaitingForAdmission, nil},
		"a lapsed permit hides no missing kind": {func(s *scene) {
			s.Window.NoPermit, s.Now = true, s.Now.Add(s.Patience)
			s.item(argo, "Application", "a", "a").API = API{}
		}, v1alpha1.ReasonKindNotFound, nil},
		"the record reaches an object whose item cannot be read": {func(s *scene) {
			s.spec.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateUpdate
			s.item("argoproj.io/v2", "Application", "a", "a")
			s.leftover(argo, "Application", "a", "a")
		}, v1alpha1.ReasonObjectsApplied, []string{"record whether Application a/a may be pruned"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scene{t: t, Snapshot: Snapshot{
				Allowed: kinds.Defaults(), Dependents: map[ID][]string{}, Patience: time.Minute,
				Instances: map[string][]*Instance{"a": nil},
				Operator:  &Operator{Namespace: "home", Ready: true, CreatesDefaultInstance: true},
			}}
			s.spec.RemediationAction = "enforce"
			s.Window.Open = true
			test.given(s)
			s.Window.Open = s.Window.Open && !s.Window.NoPermit
			result := Decide(&s.spec, &s.Snapshot).Result()
			var actions []string
			for _, act := range result.Actions {
				actions = append(actions, act.What)
				assert.Equal(t, act.Verb == "delete", act.Irreversible)
			}
			assert.Equal(t, test.actions, actions)
			assert.Equal(t, test.reason, result.Findings[v1alpha1.ConditionObjectsReady].Reason)
		})
	}
}
