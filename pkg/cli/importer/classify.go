package importer

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

// classifyEntries works out what can be kept of each entry, and which entries are about the operator or Argo CD.
func (im *importer) classifyEntries() {
	// subscriptions has the namespaces of the operator's Subscriptions, by their names.
	subscriptions, instanceNamespaces := map[string][]string{}, sets.New[string]()
	im.dependents = map[string][]*policy{}
	for _, p := range im.policies {
		for _, e := range p.entries {
			im.prepare(e)
			switch e.operator = subscribesToGitOps(e.object); {
			case e.operator:
				name := subscriptionName(e.usable)
				subscriptions[name] = append(subscriptions[name], subscriptionNamespace(e.usable))
			case kindOf(e.object) == argoCDKind && namespaceOf(e.usable) != "":
				instanceNamespaces.Insert(namespaceOf(e.usable))
			}
			for _, d := range e.dependencies {
				im.dependents[d.Name] = append(im.dependents[d.Name], p)
			}
		}
	}
	for _, p := range im.policies {
		for _, e := range p.entries {
			// A fragment with no namespace of its own applies wherever its namespaceSelector matches.
			e.operator = e.operator || e.isFragment() && slices.ContainsFunc(subscriptions[nameOf(e.usable)], func(namespace string) bool {
				return cmp.Or(namespaceOf(e.usable), namespace) == namespace
			})
			e.overridden = e.operator && !strings.EqualFold(e.remediation, "informonly") && im.placementIndex.overrides(p)
			e.aboutGitOps = e.operator || belongsToArgoCD(e.usable, instanceNamespaces)
			if isOLMv1(e.object) {
				p.unread = append(p.unread, e.remark(Failed, "%s", olmV1Unsupported))
			} else if !e.operator && subscribes(e.object) && packageIsUnknown(e.object) && mentions(e.object, "gitops", "argocd") {
				p.unread = append(p.unread, e.remark(Failed, "its package is a template that does not default to %s: write the package's name", v1alpha1.DefaultPackage))
			}
		}
	}
	delete(subscriptions, "")
	im.classifyUnreadParts(slices.Concat(packages, sets.List(sets.KeySet(subscriptions))))
}

// classifyUnreadParts finds the parts that cannot be read, and may change a Subscription with one of the names.
func (im *importer) classifyUnreadParts(names []string) {
	isAbout := func(part any) bool {
		return mentions(part, "subscription", "operatorpolicy") && mentions(part, names...)
	}
	// A remote base has no text, and may hold anything.
	im.lostSubscription = slices.ContainsFunc(im.lost, func(n input.Note) bool { return len(n.Texts) == 0 || isAbout(strings.Join(n.Texts, "\n")) })
	for _, p := range im.policies {
		p.unreadPatch = slices.ContainsFunc(p.unreadParts, func(part any) bool { return mentions(part, "musthave", "mustonlyhave") && isAbout(part) })
	}
}

// subscriptionName names the Subscription that an object is, or that an OperatorPolicy makes.
func subscriptionName(o object) string {
	if kindOf(o) == operatorPolicyKind {
		return packageOf(o)
	}
	return nameOf(o)
}

func (e *entry) concernsGitOps() bool { return e.aboutGitOps }

// belongsToArgoCD reports whether an object is an Argo CD's, is in the namespace of one, or gives one rights.
func belongsToArgoCD(o object, instanceNamespaces sets.Set[string]) bool {
	kind, namespace := kindOf(o), namespaceOf(o)
	if kind == namespaceKind {
		namespace = nameOf(o)
	}
	return kind.Group == argoGroup || kind == gitopsServiceKind || nameOf(o) == v1alpha1.ClusterInfoName ||
		strings.HasPrefix(namespace, v1alpha1.DefaultArgoCD) || instanceNamespaces.Has(namespace) ||
		textAt(o, "metadata", "labels", "argocd.argoproj.io/managed-by") != "" ||
		kind.Group == rbacv1.GroupName && mentions(o["subjects"], v1alpha1.DefaultArgoCD, "argocd")
}
