package approve

import (
	"fmt"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// effectOn says what a spec, whose maxVersion is the approved version, does to one cluster.
func effectOn(target *v1alpha1.GitOpsTarget, op v1alpha1.OperatorSpec, known channels.Index, version operatorversion.Version) approvalCluster {
	s, view := status.SummariseCluster(target), known.View(target, &op)
	view.Installed, _ = operatorversion.Parse(s.Installed) // Text that is no version reads as none.
	c := approvalCluster{Name: s.Name, Installed: s.Installed, Offered: s.Offered}
	c.knows = s.Installed == version.String() || s.Offered == version.String() ||
		slices.ContainsFunc(view.Channel, func(r operatorversion.Release) bool {
			return r.Version.Compare(version) >= 0 && r.Version.Within(version)
		})
	with := func(effect approvalEffect, format string, args ...any) approvalCluster {
		c.Effect, c.Detail = effect, fmt.Sprintf(format, args...)
		return c
	}

	limits, limitsErr := operatorversion.NewLimits(op.Versions, op.StartingCSV, op.MaxVersion)
	destination, offers := view.Destination(limits), view.Offered.Compare(view.Installed) > 0
	unreachable, misfit, hop := checkReachable(&op, version), known.Misfit(target, &op), view.BarredHop(limits, destination)
	// The approval replaces maxVersion, and so mends a cluster that is stalled on it.
	stalled := s.Stalled && s.Reason != v1alpha1.ReasonCeilingBelowChannel
	switch {
	case !view.Installed.Within(version):
		return with(effectCannot, "it runs the newer %s, and nothing is ever downgraded", view.Installed)
	case misfit != nil:
		return with(effectCannot, "%s", misfit.Message)
	case view.Installed.Compare(version) >= 0 && destination.IsZero():
		return with(effectThere, "")
	case unreachable != nil:
		return with(effectCannot, "%s", unreachable)
	case limitsErr != nil || stalled || s.Compliant == v1alpha1.ComplianceUnknown:
		return with(effectLater, "%s: %s", s.Reason, s.Message)
	case view.Installed.IsZero():
		return with(effectLater, "it has no operator yet")
	case !hop.IsZero():
		return with(effectCannot, "the way to %s leads through %s: add that to operator.versions", destination, hop)
	case !destination.IsZero():
		c.Destination = destination.String()
		if view.Listed() && destination.Compare(version) < 0 {
			return with(effectMoves, "its channel does not have %s", version)
		}
		return with(effectMoves, "")
	case !view.Own && !view.Listed():
		return with(effectLater, "it has not reported on the policy's channel yet")
	case view.Listed() || !offers:
		return with(effectLater, "its catalog has no allowed upgrade yet")
	case op.AllowReinstall:
		return with(effectMoves, "by a reinstall, if its catalog has an allowed version")
	}
	return with(effectCannot, "it cannot list its channel, OLM's next step is %s, and the policy would allow %s: allow that step, or set operator.allowReinstall",
		view.Offered, limits)
}

// resolvedLimits fills a policy's templated catalog and limits from what a cluster was given. The
// others stay, since the cluster may still hold an older spec.
func resolvedLimits(op v1alpha1.OperatorSpec, given *v1alpha1.GitOpsInstallSpec) v1alpha1.OperatorSpec {
	if given == nil {
		return op
	}
	if channels.IsTemplate(op.Channel) {
		op.Channel = given.Operator.Channel
	}
	if channels.IsTemplate(op.Package) || channels.IsTemplate(op.Source) || channels.IsTemplate(op.SourceNamespace) {
		op.Package, op.Source, op.SourceNamespace = given.Operator.Package, given.Operator.Source, given.Operator.SourceNamespace
	}
	if channels.IsTemplate(op.StartingCSV) {
		op.StartingCSV = given.Operator.StartingCSV
	}
	if slices.ContainsFunc(op.Versions, channels.IsTemplate) {
		op.Versions = given.Operator.Versions
	}
	return op
}
