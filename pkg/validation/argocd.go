package validation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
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
	if a.ApplicationSet.EnablePolicyOverride && a.ApplicationSet.Policy == "" {
		errs = append(errs, field.Required(path.Child("applicationSet", "policy"), "enablePolicyOverride needs a policy to override"))
	}
	return errs
}
