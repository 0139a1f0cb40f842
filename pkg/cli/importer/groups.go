package importer

import (
	"slices"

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
	for _, p := range im.policies {
		removes := p.has(func(e *entry) bool { return e.operator && e.unwanted() })
		switch other := slices.IndexFunc(p.entries, func(e *entry) bool { return !e.operator && subscribes(e.object) }); {
		case p.installs():
		case p.has((*entry).concernsGitOps) && join(p):
		case removes:
			start(p)
		case len(installs) > 0:
			im.leaveOut(p)
		case other >= 0:
			// The policy's other objects probably belong to that operator.
			im.say(otherPackage(p.entries[other].origin, p.entries[other].object))
		default:
			start(p)
		}
	}
	im.findPatches(installs)
	im.placementIndex.findRivals(groups)
	return groups
}

// findPatches gives each group a policy that changes the Subscription and is not converted with any, if there is one.
func (im *importer) findPatches(installs []*group) {
	grouped := map[*policy]bool{}
	for _, g := range installs {
		for _, p := range g.policies {
			if grouped[p] = true; p.unreadPatch {
				g.patch = p
			}
		}
	}
	outside := slices.IndexFunc(im.policies, func(p *policy) bool {
		return !grouped[p] && !p.disabled && (p.unreadPatch || p.has(func(e *entry) bool { return e.enforcesOperator() && !e.unwanted() }))
	})
	for _, g := range installs {
		if g.patch == nil && outside >= 0 {
			g.patch = im.policies[outside]
		}
	}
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
