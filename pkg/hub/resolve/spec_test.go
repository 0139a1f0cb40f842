package resolve_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

func withChannel(channel string) *v1alpha1.GitOpsPolicySpec {
	return &v1alpha1.GitOpsPolicySpec{Settings: v1alpha1.Settings{Operator: v1alpha1.OperatorSpec{Channel: channel}}}
}

func withItem(item string) *v1alpha1.GitOpsPolicySpec {
	return &v1alpha1.GitOpsPolicySpec{Settings: v1alpha1.Settings{Objects: v1alpha1.Objects{Items: []runtime.RawExtension{{Raw: []byte(item)}}}}}
}

func values(data map[string]string) templates.ConfigMaps {
	return templates.Listed([]corev1.ConfigMap{{ObjectMeta: metav1.ObjectMeta{Name: "cm"}, Data: data}})
}

type unsynced struct{ templates.ConfigMaps }

func (unsynced) Synced() bool { return false }

func TestResultIsKeptUntilItsInputsChange(t *testing.T) {
	r := resolver(withChannel(`{{hub fromConfigMap "" "cm" .ManagedClusterName hub}}{{hub .ManagedClusterLabels.x | default "" hub}}` +
		`{{hub (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "c1").metadata.annotations.y | default "" hub}}`))
	cluster := devCluster()
	get := func(data map[string]string) *v1alpha1.GitOpsInstallSpec {
		spec, err := r.Resolve(cluster, values(data))
		require.NoError(t, err)
		return spec
	}
	_, err := r.Resolve(cluster, unsynced{values(nil)})
	waiting := resolve.HoldFor(v1alpha1.PolicyReference{}, err)
	assert.Equal(t, v1alpha1.ReasonWaitingForConfigMaps, waiting.Reason)
	assert.False(t, waiting.NeedsPerson())

	assert.Same(t, get(map[string]string{"c1": "a"}), get(map[string]string{"c1": "a", "c2": "b"}), "another cluster's key changed")
	data := map[string]string{"c1": "b"}
	assert.Equal(t, "b", get(data).Operator.Channel)
	cluster.Labels["x"] = "c"
	assert.Equal(t, "bc", get(data).Operator.Channel)
	cluster.Annotations = map[string]string{"y": "d"}
	last := get(data)
	assert.Equal(t, "bcd", last.Operator.Channel)
	r.Forget(cluster.Name)
	assert.NotSame(t, last, get(data))
}

func TestTemplateOverALimitIsNotRunForTheWholeFleet(t *testing.T) {
	r := resolver(withChannel(`a{{hub range fromConfigMap "" "cm" "turns" | toInt hub}}{{hub end hub}}`))
	for i := range 100 {
		_, err := r.Resolve(numberedCluster(i), values(map[string]string{"turns": "9000000000"}))
		require.ErrorIs(t, err, templates.ErrLimit)
		assert.Equal(t, i >= resolve.MaxOverLimit, strings.Contains(err.Error(), "not run for this cluster"))
	}
	_, err := r.Resolve(numberedCluster(99), values(map[string]string{"turns": "1"}))
	assert.NoError(t, err)
}

func TestRefusals(t *testing.T) {
	for _, tt := range []struct {
		spec            *v1alpha1.GitOpsPolicySpec
		reason, message string
	}{
		{withChannel(`{{hub "two words" hub}}`), "InvalidSpec", "spec.operator.channel"},
		{withChannel(`{{hub repeat 1025 "x" hub}}`), "TemplateFailed", "spec.operator.channel: the result is longer"},
		{withItem(`{"apiVersion":"apps/v1","kind":"Deployment"}`), "KindNotAllowed", "add Deployment.apps to"},
		{withItem(`{"apiVersion":"v1","kind":"{{hub \"Pod\" hub}}"}`), "KindNotAllowed", "add Pod to"},
	} {
		_, err := resolver(tt.spec).Resolve(devCluster(), nil)
		hold := resolve.HoldFor(v1alpha1.PolicyReference{}, err)
		assert.Equal(t, tt.reason, hold.Reason)
		assert.Contains(t, hold.Message, tt.message)
	}
}

func TestOnlyItemsAreTyped(t *testing.T) {
	spec, err := resolver(withChannel(`{{hub "4" | toInt hub}}`)).Resolve(devCluster(), nil)
	require.NoError(t, err)
	assert.Equal(t, "4", spec.Operator.Channel)
}

func TestItemsAreCanonical(t *testing.T) {
	spec, err := resolver(withItem(`{"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "a", "labels": null}, "n": 9007199254740993}`)).
		Resolve(devCluster(), nil)
	require.NoError(t, err)
	assert.Equal(t, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"},"n":9007199254740993}`, string(spec.Objects.Items[0].Raw))
}

func TestSyncPolicy(t *testing.T) {
	for _, tt := range []struct {
		rules     resolve.ObjectRules
		own, want v1alpha1.SyncPolicy
	}{
		{resolve.DefaultObjectRules(), "", ""},
		{resolve.DefaultObjectRules(), "sync", ""},
		{resolve.DefaultObjectRules(), "create-only", "create-only"},
		{resolve.ObjectRules{}, "create-only", ""},
		{resolve.ObjectRules{Policy: "create-only"}, "sync", "create-only"},
		{resolve.ObjectRules{Policy: "create-only", PolicyOverride: true}, "sync", ""},
		{resolve.ObjectRules{Policy: "create-only", PolicyOverride: true}, "", "create-only"},
	} {
		policy := &v1alpha1.GitOpsPolicySpec{Settings: v1alpha1.Settings{Objects: v1alpha1.Objects{SyncPolicy: tt.own}}}
		spec, err := resolve.NewResolver(&metav1.ObjectMeta{}, policy, tt.rules).Resolve(devCluster(), nil)
		require.NoError(t, err)
		assert.Equal(t, v1alpha1.Objects{SyncPolicy: tt.want}, spec.Objects, "%+v", tt)
	}
}

func TestRevisionIsTheDigestOfEachClustersSpec(t *testing.T) {
	const name = "{{hub .ManagedClusterName hub}}"
	templatedChannel := withTexts("<a>", `{"":0}`)
	templatedChannel.Operator.Channel = name
	templatedData := withTexts("a")
	templatedData.ClusterInfo.Data = map[string]string{"name": name, "placeholder": `{"":0}`}
	for _, policy := range []*v1alpha1.GitOpsPolicySpec{withChannel(name), withTexts("a", "\u2028"), withTexts("a", name, "b"), templatedChannel, templatedData} {
		r := resolver(policy)
		var specs []*v1alpha1.GitOpsInstallSpec
		for i := range 3 {
			spec, err := r.Resolve(numberedCluster(i), nil)
			require.NoError(t, err)
			specs = append(specs, spec)
		}
		for i, spec := range specs {
			assert.True(t, spec.MatchesRevision())
			alone, err := resolver(policy).Resolve(numberedCluster(i), nil)
			require.NoError(t, err)
			assert.Equal(t, alone, spec, "the other clusters make no difference")
		}
	}
}

func TestObjectsArePreparedOnceForAllClusters(t *testing.T) {
	allocations := func(channel string, items int) float64 {
		r, next := resolver(withConfigMapItems(withChannel(channel), items)), 0
		return testing.AllocsPerRun(20, func() {
			next++
			_, err := r.Resolve(numberedCluster(next), nil)
			require.NoError(t, err)
		})
	}
	for _, channel := range []string{"plain", "{{hub .ManagedClusterName hub}}"} {
		// Decoding one of these items takes over 400 allocations.
		assert.Less(t, allocations(channel, 101)-allocations(channel, 1), 100*10.0, channel)
	}
}

func TestInvalidItemOfOneClusterAffectsNoOther(t *testing.T) {
	r := resolver(withItem(`{"apiVersion":"v1","kind":"{{hub .ManagedClusterLabels.kind hub}}","metadata":{"name":"{{hub .ManagedClusterLabels.name hub}}"}}`))
	for i, tt := range []struct{ kind, name, want string }{
		{"Namespace", "a", ""},
		{"Pod", "a", "the kind is not allowed"},
		{"Pod", "a", "the kind is not allowed"},
		{"Namespace", "..", "metadata.name"},
		{"Namespace", "..", "metadata.name"},
		{"Namespace", "a", ""},
	} {
		cluster := numberedCluster(i)
		cluster.Labels = map[string]string{"kind": tt.kind, "name": tt.name}
		if _, err := r.Resolve(cluster, nil); tt.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, tt.want)
		}
	}
}

func TestClusterIsValidatedWithoutATemplate(t *testing.T) {
	cluster := devCluster()
	cluster.Name = strings.Repeat("c", 64)
	_, err := resolver(withChannel("a")).Resolve(cluster, nil)
	assert.ErrorContains(t, err, "spec.clusterInfo.clusterName")
}

func TestAdditionalArgoCDsAreCheckedOnceResolved(t *testing.T) {
	const value = `{{hub fromConfigMap "" "cm" "team" hub}}`
	spec := &v1alpha1.GitOpsPolicySpec{}
	spec.AdditionalArgoCDs = []v1alpha1.ArgoCDInstance{
		{Name: value, Namespace: value, NodePlacement: &v1alpha1.NodePlacement{NodeSelector: map[string]string{"team": value}}},
	}
	r := resolver(spec)
	resolved, err := r.Resolve(devCluster(), values(map[string]string{"team": "a"}))
	require.NoError(t, err)
	assert.Equal(t, []v1alpha1.ArgoCDInstance{
		{Name: "a", Namespace: "a", NodePlacement: &v1alpha1.NodePlacement{NodeSelector: map[string]string{"team": "a"}}},
	}, resolved.AdditionalArgoCDs)
	_, err = r.Resolve(devCluster(), values(map[string]string{"team": v1alpha1.DefaultArgoCD}))
	assert.ErrorContains(t, err, "same instance as spec.argoCD")
}
