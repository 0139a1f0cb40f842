package objects

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// oneObject is a cluster with room for the object of one item.
type oneObject struct {
	t    *testing.T
	live *unstructured.Unstructured
}

func specOf(t *testing.T, fields string) *v1alpha1.GitOpsInstallSpec {
	t.Helper()
	spec := &v1alpha1.GitOpsInstallSpec{}
	spec.RemediationAction = "enforce"
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), spec))
	return spec
}

// settle makes a spec's writes until there are none, and returns the finding.
func (c *oneObject) settle(spec *v1alpha1.GitOpsInstallSpec) action.Finding {
	c.t.Helper()
	for range 4 {
		items, err := Parse(spec.Objects.Items)
		require.NoError(c.t, err)
		s := &Snapshot{Items: items, Dependents: map[ID][]string{}, Operator: &Operator{Ready: true}, Window: window.State{Open: true}}
		require.NoError(c.t, s.Allowed.Set(kinds.Default+",PersistentVolumeClaim"))
		for i := range items {
			item := &items[i]
			item.API = API{Versions: []string{"v1"}, Namespaced: item.Manifest.GetNamespace() != ""}
			item.Live, item.NamespaceActive = c.live, true
		}
		if c.live != nil {
			labelled := meta.AsPartialObjectMetadata(c.live)
			labelled.SetGroupVersionKind(c.live.GroupVersionKind())
			s.Labelled, s.Dependents[IDOf(labelled)] = append(s.Labelled, labelled), nil
		}
		result := Decide(spec, s).Result()
		if len(result.Actions) == 0 || !spec.Enforced() {
			return result.Findings[v1alpha1.ConditionObjectsReady]
		}
		c.write(result.Actions[0])
	}
	require.FailNow(c.t, "the writes do not end")
	return action.Finding{}
}

func (c *oneObject) write(act action.Action) {
	switch act.Verb {
	case action.VerbDelete:
		c.live = nil
	case action.VerbPatch:
		c.live.SetAnnotations(act.Object.GetAnnotations())
	default:
		c.live, _ = act.Object.(*unstructured.Unstructured)
		c.live.SetManagedFields([]metav1.ManagedFieldsEntry{managedBy(c.t, Manager,
			"{'f:metadata': {'f:labels': {'f:"+CreatedForItemLabel+"': {}}, 'f:annotations': {'f:"+digestAnnotation+"': {}}}}")})
	}
}

func TestPruningNeedsTheRecordAndThePresentSpec(t *testing.T) {
	const (
		a, b   = "policy: ns/a, ", "policy: ns/b, "
		item   = "items: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: a}}]"
		listed = "objects: {" + item + "}"
		// released takes the record off the object, which is then as an earlier release left it.
		released = "released"
		unnamed  = "revision: abc, "
	)
	under := func(syncPolicy, items string) string {
		return "objects: {syncPolicy: " + syncPolicy + ", " + items + "}"
	}
	for name, test := range map[string]struct {
		specs []string
		kept  string
	}{
		"the item is dropped":                {specs: []string{a + listed, a}},
		"from a spec written by hand":        {specs: []string{listed, ""}},
		"under create-delete":                {specs: []string{a + under("create-only", item), a + under("create-delete", item), a + under("create-delete", "")}},
		"under mustnothave":                  {specs: []string{a + under("create-only", item), a + "operator: {complianceType: mustnothave}, " + listed, a}},
		"the block goes under create-update": {[]string{a + under("create-update", item), a}, "deletion was not allowed"},
		"the block goes under create-only":   {[]string{a + listed, a + under("create-only", item), a}, "deletion was not allowed"},
		"the item goes, then the block":      {[]string{a + listed, a + under("create-update", ""), a}, "deletion was not allowed"},
		"inform grants nothing":              {[]string{a + under("create-update", item), a + "remediationAction: inform, " + listed, a}, "deletion was not allowed"},
		"another policy":                     {[]string{a + listed, b}, "applied for GitOpsPolicy ns/a"},
		"another policy, and back":           {[]string{a + listed, b, a}, "when it left the policy"},
		"back, and listed again":             {specs: []string{a + listed, b, a + listed, a}},
		"the second lists it, then drops it": {specs: []string{a + listed, b + listed, b}},
		"the second lists it, and back":      {[]string{a + listed, b + listed, a}, "applied for GitOpsPolicy ns/b"},
		"the hub takes over a cluster":       {[]string{listed, a}, "not applied for this policy"},
		"an earlier release's":               {[]string{a + listed, released, a}, "no record"},
		"an earlier release's, listed again": {specs: []string{a + listed, released, a + listed, a}},
		"the policy is never filled in":      {[]string{unnamed + listed, released, unnamed + listed, unnamed}, "has not said which policy"},
		"it is filled in as the item goes":   {[]string{unnamed + listed, released, unnamed + listed, a}, "not applied for this policy"},
		"it is filled in first":              {specs: []string{unnamed + listed, released, unnamed + listed, a + listed, a}},
	} {
		t.Run(name, func(t *testing.T) {
			c := &oneObject{t: t}
			var finding action.Finding
			for _, spec := range test.specs {
				if spec == released {
					unstructured.RemoveNestedField(c.live.Object, "metadata", "annotations", PermissionAnnotation)
					continue
				}
				finding = c.settle(specOf(t, spec))
			}
			require.Equal(t, test.kept != "", c.live != nil, "whether the object is kept")
			assert.Contains(t, finding.Message, test.kept)
			assert.LessOrEqual(t, finding.Outcome, action.Warning, "the cluster stays Compliant")
		})
	}
}

func TestACascadeNeedsTheItemsConsent(t *testing.T) {
	const argo, name = "apiVersion: argoproj.io/v1, ", ", metadata: {namespace: a, name: a, MORE"
	for manifest, with := range map[string]string{
		"apiVersion: v1, kind: Namespace, metadata: {name: a, MORE":                                    "everything in it",
		"apiVersion: v1, kind: PersistentVolumeClaim" + name:                                           "whatever depends on it",
		argo + "kind: ArgoCD" + name:                                                                   "its workloads and Secrets",
		argo + "kind: ApplicationSet" + name:                                                           "its Applications",
		argo + "kind: Application" + name + "finalizers: [resources-finalizer.argocd.argoproj.io]":     "what it deployed",
		argo + "kind: Application" + name + "finalizers: [resources-finalizer.argocd.argoproj.io/any]": "what it deployed",
		argo + "kind: Application" + name:                                                              "",
		argo + "kind: AppProject" + name:                                                               "",
	} {
		for _, consent := range []string{"", "false", "true"} {
			listing := func(consent string) *v1alpha1.GitOpsInstallSpec {
				if consent != "" {
					consent = "annotations: {" + v1alpha1.PruneCascadeAnnotation + ": '" + consent + "'}, "
				}
				return specOf(t, "objects: {syncPolicy: create-delete, items: [{"+strings.Replace(manifest, "MORE", consent, 1)+"}}]}")
			}
			c := &oneObject{t: t}
			c.settle(listing("true"))
			assert.Equal(t, v1alpha1.ReasonObjectsApplied, c.settle(listing(consent)).Reason, "the consent is no update")
			finding := c.settle(specOf(t, ""))
			kept := with != "" && consent != "true"
			require.Equal(t, kept, c.live != nil, "%s with consent %q", manifest, consent)

			forecast, err := Foresee(listing(consent), specOf(t, ""), "")
			require.NoError(t, err)
			require.Len(t, forecast.Dropped, 1)
			assert.Equal(t, with, forecast.Dropped[0].With)
			assert.Equal(t, kept, forecast.Dropped[0].Kept != "")
			assert.Contains(t, finding.Message, forecast.Dropped[0].Kept)
		}
	}
}

func TestAFinalizerThatSomebodyAddedCounts(t *testing.T) {
	c := &oneObject{t: t}
	c.settle(specOf(t, "objects: {items: [{apiVersion: argoproj.io/v1, kind: Application, metadata: {namespace: a, name: a}}]}"))
	c.live.SetFinalizers([]string{"resources-finalizer.argocd.argoproj.io"})
	assert.Contains(t, c.settle(specOf(t, "")).Message, "what it deployed would go with it")
	assert.NotNil(t, c.live)
}

func TestAForecastReadsWhatTheAgentHasYetToPrune(t *testing.T) {
	const operatorHome = "{apiVersion: v1, kind: Namespace, metadata: {name: home}}"
	s := &scene{t: t, Snapshot: Snapshot{
		Dependents: map[ID][]string{}, Operator: &Operator{Namespace: "home", Ready: true}, Window: window.State{NoPermit: true},
	}}
	s.spec.RemediationAction = "enforce"
	s.leftover("argoproj.io/v1", "Application", "a", "waits")
	s.leftover("v1", "Namespace", "", "home")
	s.leftover("v1", "Namespace", "", "unrecorded").Annotations = nil
	permissionKey.Write(s.leftover("v1", "Namespace", "", "no-consent"), permission{Prune: true})
	for next, want := range map[string][]string{
		"": {"Application a/waits", "Namespace home"},
		"objects: {items: [" + operatorHome + "]}": {"Application a/waits"},
		"objects: {syncPolicy: create-update}":     nil,
		"policy: ns/other":                         nil,
	} {
		forecast, err := Foresee(&s.spec, specOf(t, next), s.finding().Message)
		require.NoError(t, err)
		assert.Equal(t, want, forecast.Outstanding, next)
	}
}

func TestAListedInstanceIsNotPruned(t *testing.T) {
	const item = "{apiVersion: argoproj.io/v1, kind: ArgoCD, metadata: {namespace: a, name: a, annotations: {" + v1alpha1.PruneCascadeAnnotation + ": 'true'}}}"
	c := &oneObject{t: t}
	c.settle(specOf(t, "objects: {items: ["+item+"]}"))
	assert.Contains(t, c.settle(specOf(t, "additionalArgoCDs: [{namespace: a, name: a}]")).Message, "additionalArgoCDs lists it")
	require.NotNil(t, c.live)
	c.settle(specOf(t, ""))
	assert.Nil(t, c.live)
}
