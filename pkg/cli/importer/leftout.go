package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

var (
	hookAnnotations = []string{"helm.sh/hook", "argocd.argoproj.io/hook"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	accountKind     = schema.GroupKind{Kind: "ServiceAccount"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// whyLeftOut returns why an entry is nothing for the agent to keep on each cluster, or nil.
func (c *conversion) whyLeftOut(e *entry) error {
	kind, id := kindOf(e.object), identityOf(e.usable)
	switch {
	case e.operator && e.unwanted() && !c.operator.unwanted():
		return errors.New("it removes a Subscription, and the GitOpsPolicy installs the operator")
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
	case kind == podKind || kind == jobKind:
		return errors.New("it runs once, and the agent would keep creating it")
	case c.jobParts.Has(id):
		return errors.New("it serves a Job or a Pod, which is left out")
	case isHubKind(kind):
		return errors.New("it is an object of the hub: keep it there")
	case kind == configMapKind && c.hubConfigMaps.HasAny(types.NamespacedName{Namespace: id.namespace, Name: id.name}, types.NamespacedName{Namespace: id.namespace}):
		return fmt.Errorf("a hub template reads it, so it must stay on the hub in namespace %s: keep whatever puts it there", id.namespace)
	case c.isBystander(e):
		return errors.New("it does not belong to GitOps, and its policy has other jobs too")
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

// isBystander reports whether an entry only shares a policy with GitOps. What a policy has beside this operator and no
// other is taken to be part of the install, as are roles and the kinds that a bootstrap needs.
func (c *conversion) isBystander(e *entry) bool {
	kind := kindOf(e.object)
	return c.operator != nil && c.mixed.Has(e.policy) && !e.aboutGitOps && !mentions(nameOf(e.object), "gitops", "argo") &&
		namespaceOf(e.usable) != c.spec.Operator.InstallNamespace() && kind.Group != rbacv1.GroupName && (kind == configMapKind || !defaultKinds.Has(kind))
}

// findJobParts notes the accounts and ConfigMaps of the group's Jobs and Pods, and the rights that only those accounts have.
func (c *conversion) findJobParts() {
	defined, roles, sharedRoles := sets.New[identity](), sets.New[identity](), sets.New[identity]()
	c.jobParts = sets.New[identity]()
	for _, e := range c.entries {
		defined.Insert(identityOf(e.usable))
	}
	for _, e := range c.entries {
		var job batchv1.Job
		var pod corev1.Pod
		switch id := identityOf(e.usable); {
		case id.kind == jobKind && yamlfile.Recode(e.usable, &job) == nil:
			pod.Spec = job.Spec.Template.Spec
		case id.kind != podKind || yamlfile.Recode(e.usable, &pod) != nil:
			continue
		}
		namespace := namespaceOf(e.usable)
		if account := (identity{accountKind, namespace, cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount)}); defined.Has(account) {
			c.jobParts.Insert(account)
		}
		for _, volume := range pod.Spec.Volumes {
			if volume.ConfigMap != nil && !mentions(volume.ConfigMap.Name, "argocd-") {
				c.jobParts.Insert(identity{configMapKind, namespace, volume.ConfigMap.Name})
			}
		}
	}
	for _, e := range c.entries {
		var binding rbacv1.RoleBinding
		id := identityOf(e.usable)
		if id.kind.Group != rbacv1.GroupName || yamlfile.Recode(e.usable, &binding) != nil || len(binding.Subjects) == 0 {
			continue
		}
		role := identity{kind: schema.GroupKind{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind}, name: binding.RoleRef.Name}
		if role.kind.Kind == "Role" {
			role.namespace = id.namespace
		}
		if slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
			return !c.jobParts.Has(identity{schema.GroupKind{Kind: s.Kind}, cmp.Or(s.Namespace, id.namespace), s.Name})
		}) {
			sharedRoles.Insert(role)
		} else {
			c.jobParts.Insert(id)
			roles.Insert(role)
		}
	}
	c.jobParts = c.jobParts.Union(roles.Difference(sharedRoles))
}

// findOtherOperators notes the namespaces that only other operators use, and the policies that have other jobs than the install.
func (c *conversion) findOtherOperators() {
	c.mixed = sets.New(sliceutil.Filter(c.group, func(p *policy) bool {
		return !p.installs() || p.has(func(e *entry) bool { return !e.operator && subscribes(e.object) })
	})...)
	for _, e := range c.entries {
		if namespace := subscriptionNamespace(e.usable); !e.operator && subscribes(e.object) && namespace != "" &&
			namespace != c.spec.Operator.InstallNamespace() && namespace != v1alpha1.DefaultArgoCD {
			c.otherOperators = append(c.otherOperators, namespace)
		}
	}
}

// checksStatus reports whether a policy's entry asks for a status. Outside a policy, or in an export, a status asks for nothing.
func (e *entry) checksStatus() bool {
	return !e.policy.loose && !isExport(e.object) && len(nonEmptyPaths(e.object["status"], "status")) > 0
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
	return ours && len(nonEmptyPaths(e.object["spec"], "spec")) == 0 &&
		(kind == argoCDKind || (kind.Group == "apps" || kind == podKind) && (nameOf(e.object) == "" || mentions(nameOf(e.object), "gitops", "argocd")))
}
