package olm

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// schemaDepth reaches a field such as spec.server.route.enabled.
const schemaDepth = 4

// trimSchemas drops a CRD's descriptions, and lets what lies deeper than schemaDepth hold any
// fields. A bundle with no image travels whole in every write of its InstallPlan. Untrimmed, it
// does not fit in etcd, and with only the descriptions gone an install takes four times as long.
func trimSchemas(crd *apiextensionsv1.CustomResourceDefinition) {
	for _, version := range crd.Spec.Versions {
		trim(version.Schema.OpenAPIV3Schema, schemaDepth)
	}
}

func trim(schema *apiextensionsv1.JSONSchemaProps, depth int) {
	schema.Description = ""
	if depth == 0 && (schema.Type == "object" || schema.Type == "array") {
		open := apiextensionsv1.JSONSchemaProps{Type: schema.Type, XPreserveUnknownFields: new(true)}
		if schema.Items != nil {
			trim(schema.Items.Schema, 0)
			open = apiextensionsv1.JSONSchemaProps{Type: schema.Type, Items: schema.Items}
		}
		*schema = open
		return
	}
	for name, property := range schema.Properties {
		trim(&property, depth-1)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		trim(schema.Items.Schema, depth)
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		trim(values.Schema, depth)
	}
}
