package preflight

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/fake"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
)

func TestCheck(t *testing.T) {
	type crd = *apiextensionsv1.CustomResourceDefinition
	spec := func(c crd) map[string]apiextensionsv1.JSONSchemaProps {
		return c.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
	}
	for name, tt := range map[string]struct {
		addOns ocmapi.AddOnAPI
		change func(crd)
		want   string
	}{
		"current":       {change: func(crd) {}},
		"a newer CRD":   {change: func(c crd) { spec(c)["future"] = apiextensionsv1.JSONSchemaProps{} }},
		"ACM 2.13":      {addOns: ocmapi.V1alpha1, change: func(crd) {}},
		"no add-on API": {addOns: "example.com/v1", change: func(crd) {}, want: "ACM 2.13 (MCE 2.8, OCM 0.15) or newer"},
		"no CRD":        {change: func(c crd) { c.Name = "other" }, want: "is not installed; install it with: helm show crds"},
		"not served":    {change: func(c crd) { c.Spec.Versions[0].Served = false }, want: "lacks version v1alpha1"},
		"a missing field": {
			change: func(c crd) { delete(spec(c)["operator"].Properties, "maxVersion") },
			want:   "lacks .spec.operator.maxVersion); update it with: helm show crds",
		},
		"a missing value": {
			change: func(c crd) { spec(c)["severity"].Enum[0].Raw = []byte(`"none"`) },
			want:   `lacks .spec.severity="low"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			policies := manifests.CRD(manifests.Policies)
			tt.change(policies)
			client := fake.NewClientset(policies, manifests.CRD(manifests.Targets), manifests.CRD(manifests.Approvals), manifests.CRD(manifests.Rollouts))
			for _, api := range ocmAPIs(cmp.Or(tt.addOns, ocmapi.V1beta1)) {
				list := &metav1.APIResourceList{GroupVersion: api.groupVersion}
				for _, resource := range api.resources {
					list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource})
				}
				client.Resources = append(client.Resources, list)
			}
			if err := Check(t.Context(), client); tt.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tt.want)
			}
		})
	}
}
