package resolve_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

func devCluster() *clusterv1.ManagedCluster {
	return &clusterv1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "c1", Labels: map[string]string{clusterv1beta2.ClusterSetLabel: "dev"}},
		Spec:       clusterv1.ManagedClusterSpec{ManagedClusterClientConfigs: []clusterv1.ClientConfig{{URL: "https://c1.example.com"}}},
	}
}

func reference(name string) addonv1beta1.ConfigReference {
	return addonv1beta1.ConfigReference{
		ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: v1alpha1.Group, Resource: "gitopspolicies"},
		DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent{Namespace: "apps", Name: name}, SpecHash: "h1"},
	}
}

func resolver(spec *v1alpha1.GitOpsPolicySpec) *resolve.Resolver {
	return resolve.NewResolver(&metav1.ObjectMeta{Namespace: "apps", Name: "dev"}, spec, resolve.DefaultObjectRules())
}

func TestSpec(t *testing.T) {
	policy := &v1alpha1.GitOpsPolicySpec{}
	spec, err := resolver(policy).Resolve(devCluster(), nil)
	require.NoError(t, err)
	assert.Equal(t, "c1", spec.ClusterInfo.ClusterName)
	assert.Equal(t, "https://c1.example.com", spec.ClusterInfo.APIServerURL)
	assert.Equal(t, "dev", spec.ClusterInfo.Environment)
	assert.Equal(t, &v1alpha1.GitOpsPolicySpec{}, policy, "the policy is left as it was")
	digest, err := spec.Digest()
	require.NoError(t, err)
	assert.Equal(t, digest, spec.Revision)

	policy.ClusterInfo.Environment = "lab"
	other, err := resolver(policy).Resolve(&clusterv1.ManagedCluster{ObjectMeta: devCluster().ObjectMeta}, nil)
	require.NoError(t, err)
	assert.Equal(t, "lab", other.ClusterInfo.Environment)
	assert.Empty(t, other.ClusterInfo.APIServerURL)
	assert.NotEqual(t, spec.Revision, other.Revision)
}

func TestScope(t *testing.T) {
	set := func(name string, selector clusterv1beta2.ManagedClusterSelector) []*clusterv1beta2.ManagedClusterSet {
		return []*clusterv1beta2.ManagedClusterSet{{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1beta2.ManagedClusterSetSpec{ClusterSelector: selector},
		}}
	}
	for name, tt := range map[string]struct {
		namespace string
		bound     []*clusterv1beta2.ManagedClusterSet
		want      bool
	}{
		"the manager's namespace": {"manager", nil, true},
		"nothing bound":           {"apps", nil, false},
		"its set":                 {"apps", set("dev", clusterv1beta2.ManagedClusterSelector{}), true},
		"another set":             {"apps", set("prod", clusterv1beta2.ManagedClusterSelector{}), false},
		"the global set": {"apps", set("global", clusterv1beta2.ManagedClusterSelector{
			SelectorType: clusterv1beta2.LabelSelector, LabelSelector: &metav1.LabelSelector{},
		}), true},
		"an unknown selector type": {"apps", set("dev", clusterv1beta2.ManagedClusterSelector{SelectorType: "New"}), false},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tt.want, resolve.NewScope(tt.namespace, "manager", tt.bound).Has(devCluster()))
		})
	}
}

func TestCluster(t *testing.T) {
	now := time.Now()
	type input struct {
		policy  *resolve.Policy
		addOn   *addonv1beta1.ManagedClusterAddOn
		cluster *clusterv1.ManagedCluster
	}
	unattached := func(age time.Duration, configured metav1.ConditionStatus) func(*input) {
		return func(in *input) {
			in.addOn.Status.ConfigReferences, in.addOn.CreationTimestamp = nil, metav1.NewTime(now.Add(-age))
			if configured != "" {
				in.addOn.Status.Conditions = []metav1.Condition{{Type: addonv1beta1.ManagedClusterAddOnConditionConfigured, Status: configured}}
			}
		}
	}
	for name, tt := range map[string]struct {
		change          func(*input)
		reason, message string
		resolved        bool
	}{
		"admitted":         {change: func(*input) {}, resolved: true},
		"deleted policy":   {change: func(in *input) { in.policy = nil }, reason: "PolicyNotFound", message: "apps/dev was deleted"},
		"no cluster":       {change: func(in *input) { in.cluster = nil }, reason: "ClusterNotFound", message: "ManagedCluster c1"},
		"unbound":          {change: func(in *input) { in.policy.Scope = resolve.Scope{} }, reason: "ClusterSetNotBound", message: "ManagedClusterSetBinding in namespace apps"},
		"unknown field":    {change: func(in *input) { in.policy.Unreadable = errors.New("rollout") }, reason: "InvalidSpec", message: "upgrade the manager"},
		"no policy":        {change: unattached(time.Minute, metav1.ConditionTrue), reason: "NoPolicy", message: "name one"},
		"OCM is busy":      {change: unattached(5*time.Minute, ""), reason: "WaitingForOCM"},
		"OCM is stuck":     {change: unattached(time.Hour, ""), reason: "NoPolicy", message: "every Placement"},
		"OCM holds all":    {change: unattached(time.Minute, metav1.ConditionFalse), reason: "HeldByOCM", message: "first GitOpsPolicy"},
		"not resolved yet": {change: func(in *input) { in.policy.KnownOnly = true }, reason: "WaitingToResolve", message: "apps/dev"},
		"invalid spec": {
			change: func(in *input) { in.policy.Object.Spec.Operator.MaxVersion = "soon" },
			reason: "InvalidSpec", message: "spec.operator.maxVersion",
		},
		"no policy yet": {
			change: func(in *input) {
				in.addOn.Status.ConfigReferences, in.addOn.CreationTimestamp = nil, metav1.NewTime(now)
			},
			reason: "WaitingForOCM",
		},
		"two policies": {
			change: func(in *input) {
				in.addOn.Status.ConfigReferences = append(in.addOn.Status.ConfigReferences, reference("also"))
			},
			reason: "MultiplePolicies", message: "apps/also, apps/dev",
		},
		"a hosted cluster": {
			change: func(in *input) {
				in.addOn.Annotations = map[string]string{addonv1beta1.HostingClusterNameAnnotationKey: "host"}
			},
			resolved: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := input{
				policy: &resolve.Policy{Object: &v1alpha1.GitOpsPolicy{}, Scope: resolve.NewScope("apps", "apps", nil)},
				addOn: &addonv1beta1.ManagedClusterAddOn{
					ObjectMeta: metav1.ObjectMeta{Namespace: "c1"},
					Status:     addonv1beta1.ManagedClusterAddOnStatus{ConfigReferences: []addonv1beta1.ConfigReference{reference("dev")}},
				},
				cluster: devCluster(),
			}
			tt.change(&in)
			if in.policy != nil {
				in.policy.Resolver = resolver(&in.policy.Object.Spec)
			}
			got := resolve.Cluster(in.policy, in.addOn, in.cluster, now)
			assert.Equal(t, tt.resolved, got.Install != nil)
			if tt.reason == "" {
				assert.Nil(t, got.Hold)
				return
			}
			require.NotNil(t, got.Hold)
			assert.Equal(t, tt.reason, got.Hold.Reason)
			assert.Contains(t, got.Hold.Message, tt.message)
		})
	}
}
