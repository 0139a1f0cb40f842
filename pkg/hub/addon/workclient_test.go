package addon

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/api/client/work/clientset/versioned/fake"
	worklisters "open-cluster-management.io/api/client/work/listers/work/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"open-cluster-management.io/sdk-go/pkg/apis/work/v1/applier"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// The test writes through the framework's own applier, so the patches are the ones that it makes.
func TestTheFeedbackRuleFollowsTheAgent(t *testing.T) {
	hub, cached := fake.NewSimpleClientset(), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil) //nolint:staticcheck // The module has no other constructor.
	lister := worklisters.NewManifestWorkLister(cached)
	usual := feedback.AgentID.Namespace
	for _, step := range []struct {
		name, namespace, hash string
		watch                 bool
		writes                int
	}{
		{name: "created in another namespace", namespace: "a", writes: 1},
		{name: "unchanged there", namespace: "a"},
		{name: "a new annotation", namespace: "a", hash: "2", writes: 1},
		{name: "a new rule", namespace: "a", hash: "2", watch: true, writes: 1},
		{name: "moved on", namespace: "b", hash: "2", watch: true, writes: 1},
		{name: "moved to the default", namespace: usual, hash: "2", watch: true, writes: 1},
		{name: "unchanged in the default", namespace: usual, hash: "2", watch: true},
		{name: "moved from the default", namespace: "a", hash: "2", watch: true, writes: 1},
	} {
		work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: "c", Name: "w", Annotations: map[string]string{"hash": step.hash}}}
		work.Spec.ManifestConfigs = feedback.AgentRules(step.watch)
		work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: fmt.Appendf(nil,
			`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":%q,"namespace":%q}}`, feedback.AgentID.Name, step.namespace)}}}
		hub.ClearActions()
		// A new applier remembers nothing, as after a restart.
		_, err := applier.NewWorkApplierWithTypedClient(workClient{hub, lister}, lister).Apply(t.Context(), work)
		require.NoError(t, err, step.name)
		assert.Len(t, hub.Actions(), step.writes, step.name)
		assert.Equal(t, feedback.AgentRules(step.watch), work.Spec.ManifestConfigs, "all clusters share the framework's rules")

		stored, err := hub.WorkV1().ManifestWorks("c").Get(t.Context(), "w", metav1.GetOptions{})
		require.NoError(t, err)
		work.Spec.ManifestConfigs[0].ResourceIdentifier.Namespace = step.namespace
		assert.True(t, applier.ManifestWorkEqual(work, stored), "%s: %+v", step.name, stored.Spec.ManifestConfigs)
		require.NoError(t, cached.Add(stored))
	}
}
