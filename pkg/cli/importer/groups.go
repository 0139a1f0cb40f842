package importer

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// group is the policies that become one GitOpsPolicy, which is named after the first.
type group struct {
	policies []*policy
	// patch is a policy that may change the Subscription on the group's clusters, in a way that is not converted.
	patch *policy
	// rival is another group that may have some of its clusters.
	rival *group
}

// prepareEntries works out what can be kept of each entry, and which entries are about the operator or Argo CD.
func (im *importer) prepareEntries() {
	subscriptions, instanceNamespaces := sets.New[identity](), sets.New[string]()
	im.dependents = map[string][]*policy{}
	for _, p := range im.policies {
		for _, e := range p.entries {
			im.prepare(e)
			if e.operator = subscribesToGitOps(e.object); e.operator {
				subscriptions.Insert(subscriptionOf(e.usable))
			} else if kindOf(e.object) == argoCDKind && namespaceOf(e.usable) != "" {
				instanceNamespaces.Insert(namespaceOf(e.usable))
			}
			for _, d := range e.dependencies {
				im.dependents[d.Name] = append(im.dependents[d.Name], p)
			}
		}
	}
	names := sets.New(packages...)
	for id := range subscriptions {
		if id.kind == subscriptionKind && id.name != "" {
			names.Insert(strings.ToLower(id.name))
		}
	}
	wantsSubscription := func(part any) bool {
		return mentions(part, "musthave", "mustonlyhave") && mentions(part, "subscription") && mentions(part, names.UnsortedList()...)
	}
	im.lostSubscription = slices.ContainsFunc(im.lost, func(n input.Note) bool {
		all := strings.Join(n.Texts, "\n")
		return mentions(all, "subscription", "operatorpolicy") && mentions(all, names.UnsortedList()...)
	})
	for _, p := range im.policies {
		p.unreadParts = sliceutil.Filter(p.unreadParts, wantsSubscription)
		for _, e := range p.entries {
			// A fragment with no namespace of its own applies wherever its namespaceSelector matches.
			id := identityOf(e.usable)
			e.operator = e.operator || e.isFragment() && slices.ContainsFunc(subscriptions.UnsortedList(), func(s identity) bool {
				return s.kind == id.kind && s.name == id.name && cmp.Or(id.namespace, s.namespace) == s.namespace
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
}

// subscriptionOf names the Subscription that an object is, or that an OperatorPolicy makes.
func subscriptionOf(o object) identity {
	if kindOf(o) == operatorPolicyKind {
		return identity{subscriptionKind, subscriptionNamespace(o), packageOf(o)}
	}
	return identityOf(o)
}

// enforcesOperator reports whether the entry is about the operator, and is enforced on any cluster.
func (e *entry) enforcesOperator() bool { return e.operator && (e.enforced() || e.overridden) }

func (p *policy) has(match func(*entry) bool) bool { return slices.ContainsFunc(p.entries, match) }

// installs reports whether the policy describes the operator in full, or has a part that may and cannot be read.
func (p *policy) installs() bool {
	return p.has(func(e *entry) bool { return e.operator && !e.isFragment() && !e.unwanted() }) || p.failed()
}

func (p *policy) failed() bool {
	return slices.ContainsFunc(p.unread, func(r remark) bool { return r.kind == Failed })
}

// groups puts together the policies about GitOps that have the same clusters, since a cluster follows only one GitOpsPolicy.
func (im *importer) groups() (groups []*group) {
	byClusters := map[string]*group{}
	join := func(p *policy) bool {
		g := byClusters[im.placementIndex.signature(p)]
		if g != nil {
			g.policies = append(g.policies, p)
		}
		return g != nil
	}
	start := func(p *policy) {
		if !join(p) {
			groups = append(groups, &group{policies: []*policy{p}})
			if signature := im.placementIndex.signature(p); signature != "" {
				byClusters[signature] = groups[len(groups)-1]
			}
		}
	}
	for _, p := range sliceutil.Filter(im.policies, (*policy).installs) {
		start(p)
	}
	installs := groups
	var patch *policy
	for _, p := range im.policies {
		if len(p.unreadParts) > 0 && !p.disabled && !p.installs() {
			patch = cmp.Or(patch, p)
		}
		removes := p.has(func(e *entry) bool { return e.operator && e.unwanted() })
		switch other := slices.IndexFunc(p.entries, func(e *entry) bool { return !e.operator && subscribes(e.object) }); {
		case p.installs():
		case p.has((*entry).concernsGitOps) && join(p):
		case removes:
			start(p)
			if !p.disabled && p.has(func(e *entry) bool { return e.enforcesOperator() && !e.unwanted() }) {
				patch = cmp.Or(patch, p)
			}
		case len(installs) > 0:
			im.leaveOut(p)
			if !p.disabled && p.has((*entry).enforcesOperator) {
				patch = cmp.Or(patch, p)
			}
		case other >= 0:
			// The policy's other objects probably belong to that operator.
			im.say(otherPackage(p.entries[other].origin, p.entries[other].object))
		default:
			start(p)
		}
	}
	for _, g := range installs {
		own := slices.IndexFunc(g.policies, func(p *policy) bool { return len(p.unreadParts) > 0 })
		if g.patch = patch; own >= 0 {
			g.patch = g.policies[own]
		}
	}
	im.placementIndex.findRivals(groups)
	return groups
}

// leaveOut says why a policy is in no group.
func (im *importer) leaveOut(p *policy) {
	switch unknown := slices.IndexFunc(p.entries, func(e *entry) bool { return subscribes(e.object) && packageIsUnknown(e.object) }); {
	case unknown >= 0 && !p.disabled:
		im.say(otherPackage(p.entries[unknown].origin, p.entries[unknown].object))
	case !p.has((*entry).concernsGitOps) && (len(p.unread) == 0 || !p.mentionsGitOps):
		im.say(p.remark(Detail, "it is not about GitOps, and can stay as it is"))
	case p.disabled:
		im.say(p.remark(Detail, "it is disabled"))
	case len(p.unread) > 0 && len(p.entries) == 0:
		im.say(p.unread...)
	default:
		im.say(p.remark(NotConverted, "the input does not bind it to the same clusters as a policy that installs the operator"))
	}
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
