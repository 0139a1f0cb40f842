// Package crdschema checks a spec against its CRD with the API server's own library, and no cluster.
//
// A server-side dry run would do the same, but needs the right to write policies, which amounts to
// cluster-admin on the fleet. The job that checks a pull request should not have that.
package crdschema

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

// crdSchema is a CRD's schema, in the forms that the API server's library needs.
type crdSchema struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

var (
	loadPolicySchema   = sync.OnceValues(func() (*crdSchema, error) { return loadSchema(manifests.Policies) })
	loadApprovalSchema = sync.OnceValues(func() (*crdSchema, error) { return loadSchema(manifests.Approvals) })
)

// CheckPolicy checks the spec of a GitOpsPolicy.
func CheckPolicy(spec any) error { return checkSchema(loadPolicySchema, spec) }

// CheckApproval checks the spec of a GitOpsApproval.
func CheckApproval(spec any) error { return checkSchema(loadApprovalSchema, spec) }

func loadSchema(plural string) (*crdSchema, error) {
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		manifests.CRD(plural).Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	s := &crdSchema{}
	if s.structural, err = schema.NewStructural(&props); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	s.openAPI, _, err = validation.NewSchemaValidator(&props)
	return s, err
}

// checkSchema checks a spec, as it was written, as the API server does when its object is
// created: for unknown fields, and against the CRD's schema, list types and CEL rules.
func checkSchema(load func() (*crdSchema, error), spec any) error {
	s, err := load()
	if err != nil {
		return fmt.Errorf("reading the CRD: %w", err)
	}
	var object map[string]any
	if err := convert(map[string]any{"spec": spec}, &object); err != nil {
		return err
	}
	var errs field.ErrorList
	for _, path := range pruning.PruneWithOptions(object, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		errs = append(errs, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structural)
	defaulting.Default(object, s.structural)
	errs = append(errs, validation.ValidateCustomResource(nil, object, s.openAPI)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, object)...)
	// The rules assume values of the right type and size.
	if len(errs) == 0 {
		errs, _ = s.rules.Validate(context.Background(), nil, s.structural, object, nil, celconfig.RuntimeCELCostBudget)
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
