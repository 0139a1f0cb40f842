package importer

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// advise says what to do with each policy of the group. It says to retire one only if the output does all that it did.
func (c *conversion) advise() {
	info := identity{configMapKind, c.spec.Operator.InstallNamespace(), v1alpha1.ClusterInfoName}
	if c.attached && !c.spec.Enforced() && c.parts[info] == nil && !c.operator.unwanted() {
		c.note(c.main.remark(Action, "until you enforce, its clusters lack the ConfigMap %s and the namespace's labels that the agent writes, and so are NonCompliant", info.name))
	}
	for _, p := range c.group {
		enforced := p.has(func(e *entry) bool { return e.enforced() })
		switch {
		case p.loose:
			c.note(p.remark(Action, "GitOpsPolicy %s is made from %s, and is inform, since no policy says to enforce it; "+
				"before you do, stop whatever applies these manifests, without letting it prune them", p.key, p.unit))
			continue
		case p.disabled:
			continue
		case !c.attached:
			c.note(p.remark(Action, "keep it as it is until GitOpsPolicy %s does the same on all its clusters", c.main.key))
			continue
		case !p.whole():
			c.note(p.remark(Action, "keep it for what was not converted, and take the rest out of it once the GitOpsPolicy enforces that"))
		case enforced && !c.spec.Enforced():
			c.note(p.remark(Action, "keep it while the GitOpsPolicy informs; set it to inform when you switch that to enforce"))
		case enforced:
			c.note(p.remark(Action, "retire it: set its remediationAction to inform, in Git if it comes from there, since the agent leaves alone an operator that a Policy enforces"))
		default:
			c.note(p.remark(Action, "retire it once the add-on reports on its clusters, and do not enforce both"))
		}
		if dependent := c.dependentOn(p); dependent != nil {
			c.note(p.remark(Action, "the policy %s depends on it, and would stay Pending without it: change that dependency before you delete it", dependent.key))
		}
		if p.has(func(e *entry) bool { return e.prunes && e.converted }) {
			c.note(p.remark(Action, "set its pruneObjectBehavior to None first, or removing its templates deletes their objects from the clusters"))
		}
	}
}

// dependentOn returns a policy that stays in use, and waits for p or for one of its templates.
func (c *conversion) dependentOn(p *policy) *policy {
	names := []string{p.key.Name}
	for _, e := range p.entries {
		names = append(names, e.template)
	}
	for _, name := range slices.Compact(names) {
		for _, other := range c.dependents[name] {
			if other != p && (!slices.Contains(c.group, other) || !other.whole()) {
				return other
			}
		}
	}
	return nil
}

// whole reports whether all of a policy has been converted.
func (p *policy) whole() bool {
	return len(p.unread) == 0 && !hasKind(p.remarks, NotConverted) &&
		!slices.ContainsFunc(p.entries, func(e *entry) bool { return !e.converted || e.partial || hasKind(e.remarks, NotConverted) })
}
