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
// Every agent's ManifestWork repeats it, so it has no descriptions, and no schema for the status, which
// only the agent writes. It keeps the fields of a spec that it does not know, because a spec may reach a
// cluster before the CRD of its release does.
func DeliveredCRD() *unstructured.Unstructured { return deliveredCRD() }

var deliveredCRD = sync.OnceValue(func() *unstructured.Unstructured {
	return forDelivery(Installs, func(schema *apiextensionsv1.JSONSchemaProps) { slim(schema, false) })
})

// ComplianceCRD is like [DeliveredCRD], for GitOpsCompliance. Its spec is strict, since people write it.
//
// It lacks the Policy framework's label, which the agent adds once the framework has its rights. It stays when the
// add-on is removed: its objects would go with it, and so would the templates of every Policy that depends on one.
func ComplianceCRD() *unstructured.Unstructured { return complianceCRD() }

var complianceCRD = sync.OnceValue(func() *unstructured.Unstructured {
	crd := forDelivery(Compliances, func(schema *apiextensionsv1.JSONSchemaProps) {
		slim(schema, false)
		spec := schema.Properties["spec"]
		spec.XPreserveUnknownFields = nil
		schema.Properties["spec"] = spec
	})
	crd.SetAnnotations(map[string]string{orphanAnnotation: ""})
	return crd
})

// orphanAnnotation makes addon-framework leave an object on the cluster when the add-on is removed.
const orphanAnnotation = "addon.open-cluster-management.io/deletion-orphan"

func forDelivery(plural string, shrink func(*apiextensionsv1.JSONSchemaProps)) *unstructured.Unstructured {
	crd := CRD(plural)
	crd.Annotations = nil
	for _, version := range crd.Spec.Versions {
		schema := version.Schema.OpenAPIV3Schema
		schema.Properties["status"] = apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		shrink(schema)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		panic(fmt.Sprintf("embedded CRD %s: %v", crd.Name, err))
	}
	// An empty status encodes as nulls. The hub drops those from a patched work, so addon-framework
	// would see a difference, and patch every work again on each restart.
	delete(content, "status")
	return &unstructured.Unstructured{Object: content}
}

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
