package preflight

import (
	"bytes"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// lacks names the versions, fields and enum values of want that got does not have. The API server
// would drop or refuse them. A newer CRD lacks nothing, so the manager can be rolled back.
func lacks(got, want *apiextensionsv1.CustomResourceDefinition) []string {
	var missing []string
	for _, version := range want.Spec.Versions {
		i := slices.IndexFunc(got.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name == version.Name && v.Served && v.Schema != nil && v.Schema.OpenAPIV3Schema != nil
		})
		if i < 0 {
			missing = append(missing, "version "+version.Name)
			continue
		}
		missing = append(missing, schemaLacks("", got.Spec.Versions[i].Schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema)...)
	}
	return missing
}

func schemaLacks(path string, got, want *apiextensionsv1.JSONSchemaProps) []string {
	var missing []string
	for _, value := range want.Enum {
		if len(got.Enum) > 0 && !slices.ContainsFunc(got.Enum, func(v apiextensionsv1.JSON) bool { return bytes.Equal(v.Raw, value.Raw) }) {
			missing = append(missing, path+"="+string(value.Raw))
		}
	}
	for name, wantField := range want.Properties {
		if gotField, found := got.Properties[name]; found {
			missing = append(missing, schemaLacks(path+"."+name, &gotField, &wantField)...)
		} else {
			missing = append(missing, path+"."+name)
		}
	}
	if want.Items != nil && want.Items.Schema != nil {
		if got.Items == nil || got.Items.Schema == nil {
			return append(missing, path+"[]")
		}
		missing = append(missing, schemaLacks(path+"[]", got.Items.Schema, want.Items.Schema)...)
	}
	return missing
}
