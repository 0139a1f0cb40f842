package preflight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/fake"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
)

func TestCheck(t *testing.T) {
	type crd = *apiextensionsv1.CustomResourceDefinition
	spec := func(c crd) map[string]apiextensionsv1.JSONSchemaProps {
		return c.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
	}
	for name, tt := range map[string]struct {
		oldOCM bool
		change func(crd)
		want   string
	}{
		"current":     {change: func(crd) {}},
		"a newer CRD": {change: func(c crd) { spec(c)["future"] = apiextensionsv1.JSONSchemaProps{} }},
		"OCM 1.1":     {oldOCM: true, change: func(crd) {}, want: "OCM 1.2 or newer"},
		"no CRD":      {change: func(c crd) { c.Name = "other" }, want: "is not installed; install it with: helm show crds"},
		"not served":  {change: func(c crd) { c.Spec.Versions[0].Served = false }, want: "lacks version v1alpha1"},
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
			client := fake.NewClientset(policies, manifests.CRD(manifests.Targets))
			for _, api := range ocmAPIs {
				list := &metav1.APIResourceList{GroupVersion: api.groupVersion}
				for _, resource := range api.resources {
					list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource})
				}
				client.Resources = append(client.Resources, list)
			}
			if tt.oldOCM {
				client.Resources[0].GroupVersion = "addon.open-cluster-management.io/v1alpha1"
			}
			if err := Check(t.Context(), client); tt.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tt.want)
			}
		})
	}
}
