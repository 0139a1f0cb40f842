package argocd

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var (
	instanceKind  = foreign.ArgoCDKind.GroupKind()
	serviceKind   = foreign.GitopsServiceKind.GroupKind()
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

// AddonInstances are the instances of ACM's gitops-addon. That add-on owns each of them and its namespace. While it
// has one, it deletes the GitopsService every minute, and the default instance goes with that. The agent applies no
// part of a policy to any of these.
type AddonInstances []*foreign.ArgoCD

// Refuse returns the finding that an action is not made, or nil if the add-on does not own its object. The object must
// have its kind set.
func (a AddonInstances) Refuse(act action.Action) *action.Finding {
	return a.refuse("the change ("+act.What+")", act.Object.GetObjectKind().GroupVersionKind().GroupKind(), act.Object.GetNamespace(), act.Object.GetName())
}

// RefusePlacement is like [AddonInstances.Refuse] for the node placement of a namespace.
func (a AddonInstances) RefusePlacement(namespace string) *action.Finding {
	const what = "nodePlacement"
	finding := a.refuse(what, namespaceKind, "", namespace)
	if finding == nil && namespace == v1alpha1.DefaultArgoCD {
		return a.refuse(what, serviceKind, "", foreign.GitopsServiceName)
	}
	return finding
}

func (a AddonInstances) refuse(what string, kind schema.GroupKind, namespace, name string) *action.Finding {
	cause := a.claim(kind, namespace, name)
	if cause == "" {
		return nil
	}
	return new(action.NewFinding(action.Blocked, v1alpha1.ReasonRivalOwner,
		"%s is not applied, because %s %s; take it out of the policy, and configure that instance in the add-on's own Policy", what, foreign.GitOpsAddon, cause))
}

// claim returns what the add-on does to an object, or "" if it leaves it alone.
func (a AddonInstances) claim(kind schema.GroupKind, namespace, name string) string {
	if i := slices.IndexFunc(a, func(own *foreign.ArgoCD) bool {
		return kind == instanceKind && own.Namespace == namespace && own.Name == name || kind == namespaceKind && own.Namespace == name
	}); i >= 0 {
		return fmt.Sprintf("owns ArgoCD %s/%s and its namespace", a[i].Namespace, a[i].Name)
	}
	isDefault := kind == instanceKind && namespace == v1alpha1.DefaultArgoCD && name == v1alpha1.DefaultArgoCD
	if len(a) > 0 && (isDefault || kind == serviceKind && name == foreign.GitopsServiceName) {
		return fmt.Sprintf("deletes GitopsService %s and the default instance, and runs ArgoCD %s/%s instead", foreign.GitopsServiceName, a[0].Namespace, a[0].Name)
	}
	return ""
}

// judged returns the instance whose health counts, given the one that the spec names, which may be nil. The add-on's
// instance takes the place of the default one, so that an upgrade that breaks it is a failure.
func (a AddonInstances) judged(spec v1alpha1.ArgoCDSpec, named *foreign.ArgoCD) *foreign.ArgoCD {
	if named == nil && spec.IsDefault() && len(a) > 0 {
		return a[0]
	}
	return named
}
