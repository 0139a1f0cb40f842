package olm

import (
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// schemaDepth reaches a field such as spec.server.route.enabled.
const schemaDepth = 4

// rolloutsKinds are those of Argo Rollouts, whose controller the sandbox does not run. Their CRDs
// are left out, since most of an install's time goes to CRDs.
var rolloutsKinds = []string{"AnalysisRun", "AnalysisTemplate", "ClusterAnalysisTemplate", "Experiment", "Rollout", "RolloutManager"}

// trimCSV drops Argo Rollouts, and what only the console reads. That is three quarters of the CSV,
// which OLM writes dozens of times in an install.
func trimCSV(csv *operatorsv1alpha1.ClusterServiceVersion) {
	delete(csv.Annotations, "alm-examples")
	csv.Spec.Icon, csv.Spec.Description = nil, ""
	crds := &csv.Spec.CustomResourceDefinitions
	crds.Owned = slices.DeleteFunc(crds.Owned, func(crd operatorsv1alpha1.CRDDescription) bool { return slices.Contains(rolloutsKinds, crd.Kind) })
	for i, crd := range crds.Owned {
		crds.Owned[i] = operatorsv1alpha1.CRDDescription{Name: crd.Name, Version: crd.Version, Kind: crd.Kind}
	}
}

// trimSchemas drops a CRD's descriptions, and lets what lies deeper than schemaDepth hold any
// fields. A bundle with no image travels whole in every write of its InstallPlan. Untrimmed, it
// does not fit in etcd, and with only the descriptions gone an install takes four times as long.
func trimSchemas(crd *apiextensionsv1.CustomResourceDefinition) {
	for _, version := range crd.Spec.Versions {
		depth := schemaDepth
		if !version.Storage {
			depth = 1
		}
		trim(version.Schema.OpenAPIV3Schema, depth)
	}
}

func trim(schema *apiextensionsv1.JSONSchemaProps, depth int) {
	schema.Description = ""
	// An object with no fields stays as it is: the API server accepts no other schema for metadata.
	if depth == 0 && (len(schema.Properties) > 0 || schema.AdditionalProperties != nil || schema.Type == "array") {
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
