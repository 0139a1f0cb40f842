package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/crdschema"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

var (
	policyKind    = v1alpha1.GroupVersion.WithKind("GitOpsPolicy")
	approvalKind  = v1alpha1.GroupVersion.WithKind("GitOpsApproval")
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
)

// Proposal is what the user means to apply.
type Proposal struct {
	// Approvals are added to those on the hub.
	Approvals  map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval
	Policies   map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy
	ConfigMaps []corev1.ConfigMap
	// Ignored names the documents of other kinds.
	Ignored []string
}

// Namespace is the namespace of the objects that name none.
type Namespace struct {
	Name string
	// Explicit means that --namespace was given, so an object in another namespace is an error.
	Explicit bool
}

// NewProposal reads documents, and refuses those that the API server would.
func NewProposal(documents []yamlfile.Document, namespace Namespace) (*Proposal, error) {
	p := &Proposal{Policies: map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy{}, Approvals: map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval{}}
	var errs []error
	for _, document := range documents {
		errs = append(errs, p.add(document, namespace))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if len(p.Policies)+len(p.Approvals)+len(p.ConfigMaps) == 0 {
		return nil, errors.New("the input has no GitOpsPolicy, GitOpsApproval or ConfigMap")
	}
	return p, nil
}

func (p *Proposal) add(document yamlfile.Document, namespace Namespace) error {
	for _, repeat := range document.Repeats {
		if repeat.Differs {
			return repeat.Errorf("%s: remove one, or put --- between two documents", repeat)
		}
	}
	switch kind := document.GroupVersionKind(); {
	case kind == policyKind:
		return p.addPolicy(document, namespace)
	case kind == approvalKind:
		return p.addApproval(document, namespace)
	case kind == configMapKind:
		return p.addConfigMap(document, namespace)
	case kind.Kind == "" || kind.Version == "":
		return document.Errorf("this is not a Kubernetes object: it needs an apiVersion and a kind")
	case kind.Group == policyKind.Group || strings.EqualFold(kind.Kind, policyKind.Kind):
		return misnamed(document, policyKind)
	case strings.EqualFold(kind.Kind, configMapKind.Kind):
		return misnamed(document, configMapKind)
	default:
		p.Ignored = append(p.Ignored, fmt.Sprintf("the %s at %s", kind.Kind, document.Position))
		return nil
	}
}

func misnamed(document yamlfile.Document, want schema.GroupVersionKind) error {
	got := document.GroupVersionKind()
	return document.Errorf("kind %s of %s cannot be planned: did you mean %s of %s?", got.Kind, got.GroupVersion(), want.Kind, want.GroupVersion())
}

func (p *Proposal) addPolicy(document yamlfile.Document, namespace Namespace) error {
	policy := &v1alpha1.GitOpsPolicy{}
	if err := document.Decode(policy); err != nil {
		return err
	}
	if err := errors.Join(place(&policy.ObjectMeta, namespace), crdschema.CheckPolicy(document.Object()["spec"])); err != nil {
		return document.Errorf("GitOpsPolicy %q is invalid: %w", policy.Name, err)
	}
	ref := v1alpha1.PolicyReference{Namespace: policy.Namespace, Name: policy.Name}
	if p.Policies[ref] != nil {
		return document.Errorf("GitOpsPolicy %s is given twice", ref)
	}
	p.Policies[ref] = policy
	return nil
}

func (p *Proposal) addApproval(document yamlfile.Document, namespace Namespace) error {
	a := &v1alpha1.GitOpsApproval{}
	if err := document.Decode(a); err != nil {
		return err
	}
	if err := errors.Join(place(&a.ObjectMeta, namespace), crdschema.CheckApproval(document.Object()["spec"])); err != nil {
		return document.Errorf("GitOpsApproval %q is invalid: %w", a.Name, err)
	}
	ref := v1alpha1.PolicyReference{Namespace: a.Namespace, Name: a.Spec.Policy}
	p.Approvals[ref] = append(p.Approvals[ref], a)
	return nil
}

func (p *Proposal) addConfigMap(document yamlfile.Document, namespace Namespace) error {
	var configMap corev1.ConfigMap
	if err := document.Decode(&configMap); err != nil {
		return err
	}
	if err := place(&configMap.ObjectMeta, namespace); err != nil {
		return document.Errorf("ConfigMap %q is invalid: %w", configMap.Name, err)
	}
	if slices.ContainsFunc(p.ConfigMaps, func(c corev1.ConfigMap) bool { return c.Namespace == configMap.Namespace && c.Name == configMap.Name }) {
		return document.Errorf("ConfigMap %s/%s is given twice", configMap.Namespace, configMap.Name)
	}
	p.ConfigMaps = append(p.ConfigMaps, configMap)
	return nil
}

// place gives an object its namespace, and checks its metadata.
func place(object *metav1.ObjectMeta, namespace Namespace) error {
	if object.Namespace = cmp.Or(object.Namespace, namespace.Name); namespace.Explicit && object.Namespace != namespace.Name {
		return fmt.Errorf("it is in namespace %s, but --namespace is %s", object.Namespace, namespace.Name)
	}
	return apivalidation.ValidateObjectMeta(object, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")).ToAggregate()
}
