package addon

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

func configuredAddOn() *addonv1beta1.ManagedClusterAddOn {
	addOn := &addonv1beta1.ManagedClusterAddOn{}
	for _, kind := range []schema.GroupVersionResource{resolve.Policies, resolve.DeploymentConfigs} {
		addOn.Status.ConfigReferences = append(addOn.Status.ConfigReferences, addonv1beta1.ConfigReference{
			ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: kind.Group, Resource: kind.Resource},
			DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent{Name: "first"}, SpecHash: "h1"},
		})
	}
	return addOn
}

func TestWhichAddOnChangesRenderAWork(t *testing.T) {
	type addOn = addonv1beta1.ManagedClusterAddOn
	gains := func(conditionType string) func(*addOn) {
		return func(a *addOn) { a.Status.Conditions = []metav1.Condition{{Type: conditionType}} }
	}
	for name, tt := range map[string]struct {
		change func(*addOn)
		want   bool
	}{
		"our own condition":            {gains(addonv1beta1.ManagedClusterAddOnConditionAvailable), false},
		"a policy that is gone":        {func(a *addOn) { a.Status.ConfigReferences[0].DesiredConfig.SpecHash = "" }, true},
		"another policy":               {func(a *addOn) { a.Status.ConfigReferences[0].DesiredConfig.Name = "second" }, true},
		"the deployment config's hash": {func(a *addOn) { a.Status.ConfigReferences[1].DesiredConfig.SpecHash = "h2" }, true},
		"no deployment config":         {func(a *addOn) { a.Status.ConfigReferences = a.Status.ConfigReferences[:1] }, true},
		"registration":                 {gains(addonv1beta1.ManagedClusterAddOnRegistrationApplied), true},
		"the framework's condition":    {gains(addonv1beta1.ManagedClusterAddOnManifestApplied), true},
		"created again":                {func(a *addOn) { a.UID = "new" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			after := configuredAddOn()
			tt.change(after)
			assert.Equal(t, tt.want, addOnAffectsWork(configuredAddOn(), after))
		})
	}
	assert.True(t, addOnAffectsWork(nil, configuredAddOn()))
}

func TestWhichWorkChangesRenderItAgain(t *testing.T) {
	type work = workv1.ManifestWork
	for name, tt := range map[string]struct {
		change func(*work)
		want   bool
	}{
		"feedback":           {func(w *work) { w.Status.ResourceStatus.Manifests = make([]workv1.ManifestCondition, 1) }, false},
		"applied":            {func(w *work) { w.Status.Conditions = []metav1.Condition{{Type: workv1.WorkApplied, Status: "True"}} }, true},
		"an edited spec":     {func(w *work) { w.Generation++ }, true},
		"edited annotations": {func(w *work) { w.Annotations = map[string]string{"a": "b"} }, true},
		"another owner":      {func(w *work) { w.OwnerReferences = make([]metav1.OwnerReference, 1) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			after := &work{}
			tt.change(after)
			assert.Equal(t, tt.want, workAffectsDeploy(&work{}, after))
		})
	}
	assert.False(t, workAffectsDeploy(nil, &work{}), "a new work")
	applied := &work{Status: workv1.ManifestWorkStatus{Conditions: []metav1.Condition{{Type: workv1.WorkApplied, Status: "True"}}}}
	assert.True(t, workAffectsDeploy(nil, applied), "a work that the cache first sees when it has been applied")
}
