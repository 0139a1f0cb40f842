package manifests

import (
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// DeliveredCRD returns the GitOpsInstall CRD as the hub delivers it. Callers share the result, and
// must copy it before they change it.
//
// It has no descriptions, because every agent's ManifestWork repeats it. It keeps the fields of a
// spec that it does not know, because a spec may reach a cluster before the CRD of its release does.
func DeliveredCRD() *unstructured.Unstructured { return deliveredCRD() }

var deliveredCRD = sync.OnceValue(func() *unstructured.Unstructured {
	crd := CRD(Installs)
	crd.Annotations = nil
	for _, version := range crd.Spec.Versions {
		slim(version.Schema.OpenAPIV3Schema, false)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		panic(fmt.Sprintf("embedded CRD %s: %v", crd.Name, err))
	}
	// An empty status encodes as nulls. The hub drops those from a patched work, so addon-framework
	// would see a difference, and patch every work again on each restart.
	delete(content, "status")
	return &unstructured.Unstructured{Object: content}
})

func slim(schema *apiextensionsv1.JSONSchemaProps, inSpec bool) {
	schema.Description = ""
	if inSpec && len(schema.Properties) > 0 {
		schema.XPreserveUnknownFields = new(true)
	}
	for name, property := range schema.Properties {
		if name == "config" {
			// The schema of a Subscription's config is several times the size of all the rest, and
			// the hub has checked the value against it.
			property = apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		}
		slim(&property, inSpec || name == "spec")
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		slim(schema.Items.Schema, inSpec)
	}
}
