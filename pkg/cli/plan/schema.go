package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
)

// A server-side dry run would do the work of this file, but needs the right to write policies, which
// amounts to cluster-admin on the fleet. The job that checks a pull request should not have that.

// policySchema is the GitOpsPolicy CRD's schema, in the forms that the API server's library needs.
type policySchema struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

var loadPolicySchema = sync.OnceValues(func() (*policySchema, error) {
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		manifests.CRD(manifests.Policies).Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	s := &policySchema{}
	if s.structural, err = schema.NewStructural(&props); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	s.openAPI, _, err = validation.NewSchemaValidator(&props)
	return s, err
})

// checkSchema checks a policy's spec, as it was written, as the API server does when the policy is
// created: for unknown fields, and against the CRD's schema, list types and CEL rules.
func checkSchema(spec any) error {
	s, err := loadPolicySchema()
	if err != nil {
		return fmt.Errorf("reading the CRD: %w", err)
	}
	var policy map[string]any
	if err := convert(map[string]any{"spec": spec}, &policy); err != nil {
		return err
	}
	var errs field.ErrorList
	for _, path := range pruning.PruneWithOptions(policy, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		errs = append(errs, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(policy, s.structural)
	defaulting.Default(policy, s.structural)
	errs = append(errs, validation.ValidateCustomResource(nil, policy, s.openAPI)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, policy)...)
	// The rules assume values of the right type and size.
	if len(errs) == 0 {
		errs, _ = s.rules.Validate(context.Background(), nil, s.structural, policy, nil, celconfig.RuntimeCELCostBudget)
	}
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return errs.ToAggregate()
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(encoded, to)
}
