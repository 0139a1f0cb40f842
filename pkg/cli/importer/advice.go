package importer

import (
	"slices"
)

// advise says what to do with each policy of the group. It says to retire one only if the output does all that it did.
func (c *conversion) advise() {
	for _, p := range c.group {
		enforced := p.has(func(e *entry) bool { return e.enforced() })
		switch {
		case p.loose:
			c.note(p.remark(Action, "the GitOpsPolicy is inform, since no policy says to enforce it; before you do, stop whatever applies these manifests, without letting it prune them"))
			continue
		case p.disabled:
			continue
		case !c.attached:
			c.note(p.remark(Action, "keep it as it is until GitOpsPolicy %s is attached to all its clusters", c.main.key))
			continue
		case !p.whole():
			c.note(p.remark(Action, "keep it for what was not converted, and take the rest out of it once the GitOpsPolicy enforces that"))
		case enforced && !c.spec.Enforced():
			c.note(p.remark(Action, "keep it while the GitOpsPolicy informs; set it to inform when you switch that to enforce"))
		case enforced:
			c.note(p.remark(Action, "retire it: set it to inform where it is kept, since the agent leaves alone an operator that a Policy enforces"))
		default:
			c.note(p.remark(Action, "retire it once the add-on reports on its clusters, and do not enforce both"))
		}
		if p.has(func(e *entry) bool { return e.prunes && e.converted }) {
			c.note(p.remark(Action, "set its pruneObjectBehavior to None first, or removing its templates deletes their objects from the clusters"))
		}
	}
}

// whole reports whether all of a policy has been converted.
func (p *policy) whole() bool {
	return len(p.unread) == 0 && !hasKind(p.remarks, NotConverted) &&
		!slices.ContainsFunc(p.entries, func(e *entry) bool { return !e.converted || e.partial || hasKind(e.remarks, NotConverted) })
}
