package importer

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// group is the policies that become one GitOpsPolicy, which is named after the first.
type group struct {
	policies []*policy
	// remarks are about policies outside the group that bear on it.
	remarks []remark
}

// prepareEntries works out what can be kept of each entry, and which entries are about the operator.
func (im *importer) prepareEntries() {
	subscriptions := sets.New[identity]()
	for _, p := range im.policies {
		for _, e := range p.entries {
			im.prepare(e)
			if e.operator = subscribesToGitOps(e.object); e.operator {
				subscriptions.Insert(identityOf(e.usable))
			}
		}
	}
	for _, p := range im.policies {
		for _, e := range p.entries {
			e.operator = e.operator || e.isFragment() && subscriptions.Has(identityOf(e.usable))
			if isOLMv1(e.object) {
				p.unread = append(p.unread, e.remark(Failed, "%s", olmV1Unsupported))
			} else if !e.operator && subscribes(e.object) && strings.Contains(packageOf(e.object), "{{") && mentions(e.object, "gitops", "argocd") {
				p.unread = append(p.unread, e.remark(Failed, "its package is a template that does not default to %s: write the package's name", v1alpha1.DefaultPackage))
			}
		}
	}
}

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
	for _, p := range im.policies {
		removes := p.has(func(e *entry) bool { return e.operator && e.unwanted() })
		switch other := slices.IndexFunc(p.entries, func(e *entry) bool { return !e.operator && subscribes(e.object) }); {
		case p.installs():
		case p.has((*entry).concernsGitOps) && join(p):
		case removes:
			start(p)
		case len(installs) > 0:
			im.leaveOut(p, installs)
		case other >= 0:
			// The policy's other objects probably belong to that operator.
			im.say(otherPackage(p.entries[other].origin, p.entries[other].object))
		default:
			start(p)
		}
	}
	return groups
}

// leaveOut says why a policy is in no group.
func (im *importer) leaveOut(p *policy, groups []*group) {
	switch {
	case !p.has((*entry).concernsGitOps) && (len(p.unread) == 0 || !p.mentionsGitOps):
		im.say(p.remark(Detail, "it is not about GitOps, and can stay as it is"))
	case p.disabled:
		im.say(p.remark(Detail, "it is disabled"))
	case len(p.unread) > 0 && len(p.entries) == 0:
		im.say(p.unread...)
	default:
		im.say(p.remark(NotConverted, "the input does not bind it to the same clusters as a policy that installs the operator"))
		if p.has(func(e *entry) bool { return e.operator && e.enforced() }) {
			for _, g := range groups {
				g.remarks = append(g.remarks, p.remark(Informs, "this policy changes the Subscription on some clusters, which may be among those of %s", g.policies[0].key))
			}
		}
	}
}

func (e *entry) concernsGitOps() bool {
	kind, name := kindOf(e.object), nameOf(e.object)
	return e.operator || kind.Group == argoGroup || kind == gitopsServiceKind || name == v1alpha1.ClusterInfoName ||
		strings.HasPrefix(namespaceOf(e.object), v1alpha1.DefaultArgoCD) || kind == namespaceKind && strings.HasPrefix(name, v1alpha1.DefaultArgoCD) ||
		kind.Group == rbacv1.GroupName && mentions(e.object["subjects"], v1alpha1.DefaultArgoCD, "argocd")
}
