package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/jsonvalue"
)

// A server-side dry run would do the work of this file, but needs the right to write policies, which
// amounts to cluster-admin on the fleet. The job that checks a pull request should not have that.

var specSchema = sync.OnceValues(func() (*openapi.Schema, error) {
	schema := &openapi.Schema{}
	return schema, convert(manifests.CRD(manifests.Policies).Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], schema)
})

// checkSchema checks a policy's spec, as it was written, against the CRD's schema.
func checkSchema(written any) error {
	schema, err := specSchema()
	if err != nil {
		return fmt.Errorf("reading the CRD: %w", err)
	}
	var spec map[string]any
	if err := convert(written, &spec); err != nil {
		return err
	}
	jsonvalue.DropNulls(spec)
	errs := validate.NewSchemaValidator(schema, nil, "spec", strfmt.Default).Validate(spec).Errors
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(encoded, to)
}

// checkRules stands for the CRD's CEL rules, apart from those that the resolver checks again.
func checkRules(spec *v1alpha1.GitOpsPolicySpec) error {
	var errs field.ErrorList
	if spec.Operator.InstallPlanApproval != "" {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "operator", "installPlanApproval"),
			"set upgradeApproval to Automatic, or to None for what OLM calls Manual"))
	}
	if r, path := spec.Rollout, field.NewPath("spec", "rollout"); r != nil {
		errs = slices.Concat(errs,
			checkCount(path.Child("maxConcurrency"), r.MaxConcurrency, 1),
			checkCount(path.Child("maxFailures"), r.MaxFailures, 0),
			checkDuration(path.Child("minSuccessTime"), r.MinSuccessTime, 0),
			checkDuration(path.Child("progressDeadline"), r.ProgressDeadline, time.Second),
		)
		if r.PromoteFrom != nil {
			errs = append(errs, checkDuration(path.Child("promoteFrom", "soakTime"), &r.PromoteFrom.SoakTime, 0)...)
		}
	}
	return errs.ToAggregate()
}

func checkCount(path *field.Path, value *intstr.IntOrString, least int) field.ErrorList {
	if value == nil {
		return nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(value, 100, false)
	if err == nil && n >= least && (value.Type == intstr.Int || n <= 100 && value.StrVal == fmt.Sprintf("%d%%", n)) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value.String(), fmt.Sprintf("must be a number of at least %d, or a percentage from %[1]d%% to 100%%", least))}
}

func checkDuration(path *field.Path, value *metav1.Duration, least time.Duration) field.ErrorList {
	if value == nil || value.Duration >= least {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value.Duration.String(), fmt.Sprintf("must be at least %s", least))}
}
