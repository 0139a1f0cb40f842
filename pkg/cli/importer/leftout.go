package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var hookAnnotations = []string{"helm.sh/hook", "argocd.argoproj.io/hook"}

// whyLeftOut returns why an entry is nothing for the agent to keep on each cluster, or nil.
func (c *conversion) whyLeftOut(e *entry) error {
	kind, id := kindOf(e.object), identityOf(e.usable)
	switch {
	case e.operator && e.enforced() == c.operator.enforced() || e.operator && e.unwanted():
		return fmt.Errorf("the operator is described by %s", describe(c.operator.object))
	case !e.operator && subscribes(e.object):
		return errors.New("it is for another operator")
	case slices.Contains(c.otherOperators, id.namespace) || kind == namespaceKind && slices.Contains(c.otherOperators, id.name):
		return errors.New("it belongs with another operator")
	case kind == operatorGroupKind && c.operator != nil && id.namespace != c.spec.Operator.InstallNamespace():
		return errors.New("it is not in the operator's namespace")
	case kind == csvKind || kind == installPlanKind:
		return errors.New("OLM makes these, and the agent approves InstallPlans by operator.upgradeApproval")
	case slices.ContainsFunc(hookAnnotations, func(key string) bool { return textAt(e.object, "metadata", "annotations", key) != "" }):
		return errors.New("it is a hook, which runs once, and the agent would keep it")
	case kind == schema.GroupKind{Kind: "Pod"} || kind == schema.GroupKind{Group: "batch", Kind: "Job"}:
		return errors.New("it runs once, and the agent would keep creating it")
	case isHubKind(kind):
		return errors.New("it is an object of the hub: keep it there")
	case kind == configMapKind && c.hubConfigMaps.HasAny(types.NamespacedName{Namespace: id.namespace, Name: id.name}, types.NamespacedName{Namespace: id.namespace}):
		return fmt.Errorf("a hub template reads it, so it must stay on the hub in namespace %s: keep whatever puts it there", id.namespace)
	case kind == secretKind:
		return errors.New("a GitOpsPolicy cannot hold a Secret")
	case !e.knownCompliance() || e.unwanted():
		return fmt.Errorf("its complianceType is %q, and extra objects can only be musthave", e.complianceType)
	case c.operator != nil && c.operator.unwanted():
		return errors.New("a policy that removes the operator creates nothing")
	case e.checksStatus():
		return errors.New("it checks a status")
	case c.operator != nil && c.operator.enforced() && !e.enforced():
		return errors.New("it is only checked, and the GitOpsPolicy would enforce it along with the operator")
	case e.operator:
		return fmt.Errorf("the operator is described by %s", describe(c.operator.object))
	}
	return nil
}

// findOtherOperators notes the namespaces that only other operators use.
func (c *conversion) findOtherOperators() {
	for _, e := range c.entries {
		if namespace := subscriptionNamespace(e.usable); !e.operator && subscribes(e.object) && namespace != "" &&
			namespace != c.spec.Operator.InstallNamespace() && namespace != v1alpha1.DefaultArgoCD {
			c.otherOperators = append(c.otherOperators, namespace)
		}
	}
}

// checksStatus reports whether a policy's entry asks for a status. Outside a policy, a status is only what an export has.
func (e *entry) checksStatus() bool {
	return !e.policy.loose && len(nonEmptyPaths(e.object["status"], "status")) > 0
}

// agentChecks reports whether an entry only asks whether the operator or Argo CD is healthy, as the agent does.
func (c *conversion) agentChecks(e *entry) bool {
	if c.operator == nil || c.operator.unwanted() || e.unwanted() || !e.checksStatus() {
		return false
	}
	kind, namespace := kindOf(e.object), namespaceOf(e.usable)
	ours := namespace == c.spec.Operator.InstallNamespace() || namespace == v1alpha1.DefaultArgoCD
	switch {
	case e.operator:
		return e.isFragment() && len(nonEmptyPaths(e.object["spec"], "spec")) == 0 || c.repeatsOperator(e)
	case kind == csvKind:
		return ours && mentions(e.object, "gitops", "argocd") && !strings.Contains(nameOf(e.object), ".v")
	}
	return ours && len(nonEmptyPaths(e.object["spec"], "spec")) == 0 && (kind == argoCDKind || kind.Group == "apps" || kind.Kind == "Pod")
}
