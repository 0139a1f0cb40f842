// Package validation checks a resolved spec strictly. The manager runs it before it gives a spec to
// a cluster, and the agent before it acts on one.
package validation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// maxProblems is how many problems an error lists.
const maxProblems = 32

// Spec returns an error that names the fields of spec that cannot be acted on, in a stable order.
func Spec(spec *v1alpha1.GitOpsInstallSpec) error { return new(Validator).Spec(spec) }

// Validator checks a series of specs, and does not decode again the objects that one has in common with
// the one before. The zero value is ready to use. It is not safe for concurrent use.
type Validator struct {
	items []checkedItem
}

// Spec is the package's [Spec]. The caller must not change the spec's items afterwards.
func (v *Validator) Spec(spec *v1alpha1.GitOpsInstallSpec) error {
	path := field.NewPath("spec")
	return aggregate(slices.Concat(
		operator(&spec.Operator, path.Child("operator")),
		cluster(&spec.ClusterInfo, path.Child("clusterInfo")),
		dataKeys(spec.ClusterInfo.Data, path.Child("clusterInfo", "data")),
		nodePlacement(spec.NodePlacement, path.Child("nodePlacement")),
		argoCD(&spec.ArgoCD, path.Child("argoCD")),
		additionalArgoCDs(&spec.Settings, path.Child("additionalArgoCDs")),
		v.objects(spec, path.Child("objects")),
		windows(spec.MaintenanceWindows, path.Child("maintenanceWindows")),
	))
}

// Cluster checks only the fields that come from the ManagedCluster.
func Cluster(spec *v1alpha1.GitOpsInstallSpec) error {
	return aggregate(cluster(&spec.ClusterInfo, field.NewPath("spec", "clusterInfo")))
}

// aggregate builds its message once, and a short one, since the manager prints it for each cluster on each pass.
func aggregate(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	problems := make([]string, len(errs))
	for i, err := range errs {
		problems[i] = fmt.Sprintf("%.1024s", err.Error())
	}
	slices.Sort(problems)
	switch problems = slices.Compact(problems); {
	case len(problems) == 1:
		return errors.New(problems[0])
	case len(problems) > maxProblems:
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more", len(problems)-maxProblems))
	}
	return errors.New("[" + strings.Join(problems, ", ") + "]")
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
		optional(o.MinVersion, path.Child("minVersion"), parses(operatorversion.Parse)),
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
		names := sets.New[string]()
		for i, env := range o.Config.Env {
			namePath := path.Child("config", "env").Index(i).Child("name")
			errs = append(errs, required(env.Name, namePath, k8svalidation.IsRelaxedEnvVarName)...)
			if names.Has(env.Name) {
				errs = append(errs, field.Duplicate(namePath, env.Name))
			}
			names.Insert(env.Name)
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

func cluster(c *v1alpha1.ResolvedClusterInfo, path *field.Path) field.ErrorList {
	// Both also become labels of the operator's namespace.
	return slices.Concat(
		optional(c.Environment, path.Child("environment"), k8svalidation.IsValidLabelValue),
		optional(c.ClusterName, path.Child("clusterName"), k8svalidation.IsValidLabelValue),
	)
}

func dataKeys(data map[string]string, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for key := range maps.Keys(data) {
		errs = append(errs, required(key, path, k8svalidation.IsConfigMapKey)...)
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
