package olm

import (
	"encoding/json"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// TrimCSV drops the fields that [Decide] does not read. A CSV is often hundreds of kilobytes.
func TrimCSV(csv *operatorsv1alpha1.ClusterServiceVersion) {
	csv.Annotations = map[string]string{propertiesAnnotation: trimProperties(csv.Annotations[propertiesAnnotation])}
	deployments := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	for i := range deployments {
		template := &deployments[i].Spec.Template
		workload.TrimTemplate(template)
		template.Annotations = nil
		for j, c := range template.Spec.Containers {
			template.Spec.Containers[j] = corev1.Container{Resources: c.Resources}
		}
	}
	csv.Spec = operatorsv1alpha1.ClusterServiceVersionSpec{Version: csv.Spec.Version}
	csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs = deployments
	csv.Status.RequirementStatus = nil
	for i := range csv.Status.Conditions {
		csv.Status.Conditions[i].Message = ""
	}
}

// TrimPlan drops the fields that [Decide] does not read. An InstallPlan may contain every manifest of its bundles.
func TrimPlan(p *operatorsv1alpha1.InstallPlan) {
	p.Status.Plan = sliceutil.Filter(p.Status.Plan, func(step *operatorsv1alpha1.Step) bool {
		return step != nil && (step.Resource.Kind == operatorsv1alpha1.ClusterServiceVersionKind ||
			step.Resource.Kind == operatorsv1alpha1.SubscriptionKind)
	})
	for _, step := range p.Status.Plan {
		m := readStep(step.Resource.Manifest)
		m.Properties = trimProperties(m.Properties)
		m.Metadata.Annotations.Properties = trimProperties(m.Metadata.Annotations.Properties)
		step.Resource.Manifest = encode(m)
	}
	for i := range p.Status.BundleLookups {
		lookup := &p.Status.BundleLookups[i]
		lookup.Properties = trimProperties(lookup.Properties)
	}
}

func trimProperties(encoded string) string {
	if encoded == "" {
		return ""
	}
	return encode(propertyList{readProperties(encoded)})
}

// encode returns a value as JSON. It is only for plain structs, which can always be encoded.
func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
