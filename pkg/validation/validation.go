// Package validation checks a resolved spec strictly. The manager runs it before it gives a spec to
// a cluster, and the agent before it acts on one.
package validation

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// Spec returns an error that names every field of spec that cannot be acted on, in a stable order.
func Spec(spec *v1alpha1.GitOpsInstallSpec) error {
	path := field.NewPath("spec")
	errs := slices.Concat(
		operator(&spec.Operator, path.Child("operator")),
		clusterInfo(&spec.ClusterInfo, path.Child("clusterInfo")),
		nodePlacement(spec.NodePlacement, path.Child("nodePlacement")),
		argoCD(&spec.ArgoCD, path.Child("argoCD")),
		objects(spec, path.Child("objects")),
		windows(spec.MaintenanceWindows, path.Child("maintenanceWindows")),
	)
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return errs.ToAggregate()
}

func operator(o *v1alpha1.OperatorSpec, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		optional(o.Package, path.Child("package"), k8svalidation.IsDNS1123Subdomain),
		optional(o.Namespace, path.Child("namespace"), k8svalidation.IsDNS1123Label),
		optional(o.Channel, path.Child("channel"), isWord),
		optional(o.Source, path.Child("source"), k8svalidation.IsDNS1123Subdomain),
		optional(o.SourceNamespace, path.Child("sourceNamespace"), k8svalidation.IsDNS1123Label),
		optional(o.StartingCSV, path.Child("startingCSV"), parses(operatorversion.FromCSV)),
		optional(o.MaxVersion, path.Child("maxVersion"), parses(operatorversion.Parse)),
	)
	for i, entry := range o.Versions {
		errs = append(errs, required(entry, path.Child("versions").Index(i), parses(operatorversion.ParseEntry))...)
	}
	if o.InstallPlanApproval != "" {
		errs = append(errs, field.Forbidden(path.Child("installPlanApproval"), "use upgradeApproval"))
	}
	if o.HandedBack() && o.Unwanted() {
		errs = append(errs, field.Forbidden(path.Child("managementState"), "cannot be Unmanaged with complianceType mustnothave, which asks the agent to remove the operator"))
	}
	if b := o.RemovalBehavior.WithDefaults(); b.CustomResourceDefinitions == v1alpha1.Delete && b.ClusterServiceVersions == v1alpha1.Keep {
		errs = append(errs, field.Forbidden(path.Child("removalBehavior", "customResourceDefinitions"),
			"cannot be Delete while clusterServiceVersions is Keep: the operator needs them"))
	}
	if o.Config != nil {
		errs = append(errs, metav1validation.ValidateLabels(o.Config.NodeSelector, path.Child("config", "nodeSelector"))...)
		for i, env := range o.Config.Env {
			namePath := path.Child("config", "env").Index(i).Child("name")
			errs = append(errs, required(env.Name, namePath, k8svalidation.IsRelaxedEnvVarName)...)
			if slices.ContainsFunc(o.Config.Env[:i], func(e corev1.EnvVar) bool { return e.Name == env.Name }) {
				errs = append(errs, field.Duplicate(namePath, env.Name))
			}
		}
	}
	return errs
}

func windows(list []v1alpha1.MaintenanceWindow, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i := range list {
		if _, err := window.Parse(list[i : i+1]); err != nil {
			errs = append(errs, field.Invalid(path.Index(i), field.OmitValueType{}, err.Error()))
		}
	}
	return errs
}

func clusterInfo(c *v1alpha1.ResolvedClusterInfo, path *field.Path) field.ErrorList {
	// Both also become labels of the operator's namespace.
	errs := slices.Concat(
		optional(c.Environment, path.Child("environment"), k8svalidation.IsValidLabelValue),
		optional(c.ClusterName, path.Child("clusterName"), k8svalidation.IsValidLabelValue),
	)
	for key := range maps.Keys(c.Data) {
		errs = append(errs, required(key, path.Child("data"), k8svalidation.IsConfigMapKey)...)
	}
	return errs
}

// A rule returns what is wrong with a value.
type rule func(string) []string

func required(value string, path *field.Path, check rule) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range check(value) {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}

func optional(value string, path *field.Path, check rule) field.ErrorList {
	if value == "" {
		return nil
	}
	return required(value, path, check)
}

func parses[T any](parse func(string) (T, error)) rule {
	return func(value string) []string {
		if _, err := parse(value); err != nil {
			return []string{err.Error()}
		}
		return nil
	}
}

func isWord(value string) []string {
	if strings.ContainsAny(value, " \t\r\n{}") {
		return []string{"must hold no white space or braces"}
	}
	return nil
}
