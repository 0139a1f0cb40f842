package validation

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func nodePlacement(p *v1alpha1.NodePlacement, path *field.Path) field.ErrorList {
	if p == nil {
		return nil
	}
	errs := metav1validation.ValidateLabels(p.NodeSelector, path.Child("nodeSelector"))
	if value := p.NodeSelector[v1alpha1.InfraNodeLabel]; p.RunOnInfra && value != "" {
		errs = append(errs, field.Invalid(path.Child("nodeSelector").Key(v1alpha1.InfraNodeLabel), value,
			"contradicts runOnInfra, which selects this label with an empty value"))
	}
	for i := range p.Tolerations {
		errs = append(errs, toleration(&p.Tolerations[i], path.Child("tolerations").Index(i))...)
	}
	return errs
}

// toleration applies the API server's rules for a pod. The operator's CRDs do not, so a toleration
// that breaks them would be stored, and then fail each of the operator's writes to a workload.
func toleration(t *corev1.Toleration, path *field.Path) field.ErrorList {
	errs := optional(t.Key, path.Child("key"), k8svalidation.IsQualifiedName)
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		errs = append(errs, optional(t.Value, path.Child("value"), k8svalidation.IsValidLabelValue)...)
		if t.Key == "" {
			errs = append(errs, field.Required(path.Child("key"), "only operator Exists may go without a key"))
		}
	case corev1.TolerationOpExists:
		if t.Value != "" {
			errs = append(errs, field.Invalid(path.Child("value"), t.Value, "must be empty with operator Exists"))
		}
	default:
		errs = append(errs, field.NotSupported(path.Child("operator"), t.Operator,
			[]corev1.TolerationOperator{corev1.TolerationOpEqual, corev1.TolerationOpExists}))
	}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if t.Effect != "" && !slices.Contains(effects, t.Effect) {
		errs = append(errs, field.NotSupported(path.Child("effect"), t.Effect, effects))
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		errs = append(errs, field.Forbidden(path.Child("tolerationSeconds"), "needs effect NoExecute"))
	}
	return errs
}

func argoCD(a *v1alpha1.ArgoCDSpec, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		optional(a.Name, path.Child("name"), k8svalidation.IsDNS1123Subdomain),
		optional(a.Namespace, path.Child("namespace"), k8svalidation.IsDNS1123Label),
	)
	return append(errs, applicationSet(a.ApplicationSet, path.Child("applicationSet"))...)
}

func applicationSet(a v1alpha1.ApplicationSetSpec, path *field.Path) field.ErrorList {
	if a.EnablePolicyOverride && a.Policy == "" {
		return field.ErrorList{field.Required(path.Child("policy"), "enablePolicyOverride needs a policy to override")}
	}
	return nil
}

// additionalArgoCDs checks each entry by itself, and against the main instance and the entries before it.
func additionalArgoCDs(s *v1alpha1.Settings, list *field.Path) (errs field.ErrorList) {
	instances := s.Instances()
	fieldOf := func(at int) string {
		if at == 0 {
			return "spec.argoCD"
		}
		return list.Index(at - 1).String()
	}
	for i, a := range s.AdditionalArgoCDs {
		path, earlier := list.Index(i), instances[:i+1]
		errs = slices.Concat(errs,
			required(a.Name, path.Child("name"), k8svalidation.IsDNS1123Subdomain),
			required(a.Namespace, path.Child("namespace"), k8svalidation.IsDNS1123Label),
			nodePlacement(a.NodePlacement, path.Child("nodePlacement")),
			applicationSet(a.ApplicationSet, path.Child("applicationSet")),
		)
		same := slices.IndexFunc(earlier, func(b v1alpha1.ArgoCDInstance) bool { return b.Key() == a.Key() })
		neighbour := slices.IndexFunc(earlier, func(b v1alpha1.ArgoCDInstance) bool { return b.Namespace == a.Namespace })
		switch {
		case same >= 0:
			duplicate := field.Duplicate(path, a.Key().String())
			duplicate.Detail = "it is the same instance as " + fieldOf(same)
			errs = append(errs, duplicate)
		case neighbour >= 0 && !samePlacement(a.NodePlacement, earlier[neighbour].NodePlacement):
			errs = append(errs, field.Invalid(path.Child("nodePlacement"), field.OmitValueType{}, fmt.Sprintf(
				"a placement moves every pod of a namespace, and the instance of %s is in namespace %s too; give both the same nodePlacement, or neither",
				fieldOf(neighbour), a.Namespace)))
		}
	}
	return errs
}

func samePlacement(a, b *v1alpha1.NodePlacement) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, y := *a, *b
	x.Mode, y.Mode = cmp.Or(x.Mode, v1alpha1.PlacementRequired), cmp.Or(y.Mode, v1alpha1.PlacementRequired)
	return equality.Semantic.DeepEqual(x, y)
}
