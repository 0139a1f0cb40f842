package governance

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// APIVersion is that of Policy and ConfigurationPolicy.
const APIVersion = "policy.open-cluster-management.io/v1"

// Report is what config-policy-controller last said of a policy. It is empty until it has looked.
type Report struct {
	// Compliant is Compliant or NonCompliant.
	Compliant string
	// Message is the text that the Governance view would show.
	Message string
}

type replica struct {
	Spec struct {
		RemediationAction string `json:"remediationAction"`
		Templates         []struct {
			Definition map[string]any `json:"objectDefinition"`
		} `json:"policy-templates"`
	} `json:"spec"`
}

type evaluation struct {
	Status struct {
		Compliant string `json:"compliant"`
		History   []struct {
			Message string `json:"message"`
		} `json:"history"`
	} `json:"status"`
}

// Sync stands in for one pass of the framework's add-on over a root Policy with one template. It applies
// the template of the propagator's copy, and writes the result to that copy's status.
func (f *Framework) Sync(ctx context.Context, root client.ObjectKey) (Report, error) {
	policy := &unstructured.Unstructured{Object: map[string]any{"apiVersion": APIVersion, "kind": "Policy"}}
	if err := f.hub.Client.Get(ctx, client.ObjectKey{Namespace: f.cluster, Name: root.Namespace + "." + root.Name}, policy); err != nil {
		return Report{}, err
	}
	template, err := templateOf(policy)
	if err != nil {
		return Report{}, err
	}
	if err := f.hub.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(template), client.FieldOwner("template-sync")); err != nil {
		return Report{}, err
	}
	var result evaluation
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(template.Object, &result); err != nil {
		return Report{}, err
	}
	if result.Status.Compliant == "" || len(result.Status.History) == 0 {
		return Report{}, nil
	}
	report := Report{Compliant: result.Status.Compliant, Message: result.Status.History[0].Message}
	patch, err := json.Marshal(map[string]any{"status": map[string]any{
		"compliant": report.Compliant,
		"details":   []any{map[string]any{"compliant": report.Compliant, "history": result.Status.History[:1]}},
	}})
	if err != nil {
		return Report{}, err
	}
	return report, f.hub.Client.Status().Patch(ctx, policy, client.RawPatch(types.MergePatchType, patch))
}

// templateOf returns a policy's template as it is to be applied. The policy's remediationAction
// replaces the template's, unless that is InformOnly.
func templateOf(policy *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var parsed replica
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(policy.Object, &parsed); err != nil {
		return nil, err
	}
	if n := len(parsed.Spec.Templates); n != 1 {
		return nil, fmt.Errorf("the sandbox simulates policies with one template, and %s has %d", policy.GetName(), n)
	}
	template := &unstructured.Unstructured{Object: parsed.Spec.Templates[0].Definition}
	template.SetNamespace(policy.GetNamespace())
	template.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(policy, policy.GroupVersionKind())})

	action, _, err := unstructured.NestedString(template.Object, "spec", "remediationAction")
	switch {
	case err != nil:
		return nil, err
	case strings.EqualFold(action, "InformOnly"):
		action = "inform"
	case parsed.Spec.RemediationAction != "":
		action = parsed.Spec.RemediationAction
	}
	return template, unstructured.SetNestedField(template.Object, action, "spec", "remediationAction")
}
