package argocd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestWhatTheAddonOwns(t *testing.T) {
	const gitops = v1alpha1.DefaultArgoCD
	addon := AddonInstances{{ObjectMeta: metav1.ObjectMeta{Namespace: "acm", Name: "agent"}}}
	for _, c := range []struct {
		kind            schema.GroupKind
		namespace, name string
		owned           bool
	}{
		{instanceKind, "acm", "agent", true}, {namespaceKind, "", "acm", true}, {instanceKind, gitops, gitops, true}, {serviceKind, "", "cluster", true},
		{instanceKind, "team", "agent", false}, {namespaceKind, "", "team", false}, {schema.GroupKind{Kind: "ConfigMap"}, "acm", "agent", false},
	} {
		object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: c.name}}
		object.SetGroupVersionKind(c.kind.WithVersion("v1"))
		act := action.Delete(object, "delete it")
		assert.Equal(t, c.owned, addon.Refuse(act) != nil, c)
		assert.Nil(t, AddonInstances{}.Refuse(act), c)
	}
	assert.NotNil(t, addon.RefusePlacement("acm"))
	assert.NotNil(t, addon.RefusePlacement(gitops), "the tolerations would go on the GitopsService")
	assert.Nil(t, addon.RefusePlacement("team"))
}

func TestTheAddonsInstanceIsJudgedAndNotChanged(t *testing.T) {
	s := healthy()
	s.Instance.Labels = map[string]string{foreign.GitOpsAddonLabel: "true"}
	s.Addon, s.DefaultInstanceDisabled = AddonInstances{s.Instance.ArgoCD}, true
	assert.Same(t, s.Instance.ArgoCD, s.Addon.judged(s.Spec, nil))
	assert.Nil(t, s.Addon.judged(v1alpha1.ArgoCDSpec{Name: "team"}, nil), "it stands in only for the default instance")

	s.Instance.Workloads[repoAt].Ready = false
	assert.Equal(t, v1alpha1.ReasonWorkloadsNotReady, s.finding().Reason)
	assert.Contains(t, s.finding().Message, "gitops-addon")

	s.Spec.ApplicationSet.Policy = v1alpha1.SyncPolicyCreateUpdate
	result := DecideApplicationSet(s)
	assert.Empty(t, result.Actions)
	assert.Equal(t, action.Blocked, result.Findings[appSetReady].Outcome)
}
