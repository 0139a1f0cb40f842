package olm

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

var awaitingAdmission = action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the install of the operator %s", window.WaitingForPermit)

// lacksPermit reports whether a missing permit forbids even the steps that need no window. It is false in inform mode,
// which still reports what enforce would do.
func (s *decider) lacksPermit() bool { return s.Window.NoPermit && s.spec.Enforced() }

// neverInstalled reports whether there is no operator, and no record of one to restore.
func (s *decider) neverInstalled() bool { return len(s.csvs) == 0 && s.record.CSV == "" }

// provenVersions returns the permit's versions, which are the only destinations allowed for an install or an upgrade.
// An empty list sets no limit.
func (s *decider) provenVersions() []string {
	if s.spec.Permit == nil {
		return nil
	}
	return s.spec.Permit.Versions
}

func (s *decider) limitedToProven() bool { return len(s.provenVersions()) > 0 }

// proven reports whether the permit and the approvals allow a release as a destination. For the permit, a rebuild does
// not count as its base version.
func (s *decider) proven(r operatorversion.Release) bool {
	return s.limits.Permitted(r) && s.approved(r)
}

// approved reports whether a release has a GitOpsApproval, or needs none. A first install needs none.
func (s *decider) approved(r operatorversion.Release) bool {
	return s.neverInstalled() || s.neverRan() || s.limits.Approved(r.Version)
}

func (s *decider) mayEndAt(r operatorversion.Release) bool {
	return s.limits.Allows(r) && s.proven(r)
}

// destinationIn returns the highest release above a version that both the policy and the permit allow as a
// destination.
func (s *decider) destinationIn(channel operatorversion.Channel, from operatorversion.Version) (operatorversion.Release, bool) {
	return s.limits.PermittedDestination(from, channel)
}

// leadsToProven reports whether a release is proven, or is a hop on the way to one that is. A hop is accepted only if
// the index lists a proven release above it.
func (s *decider) leadsToProven(r operatorversion.Release) bool {
	if s.proven(r) {
		return true
	}
	if s.wantedSpec == nil || !s.approvesUpgrades() {
		return false
	}
	channel, _ := s.channelOf(s.wantedSpec)
	_, exists := s.destinationIn(channel, r.Version)
	return exists
}

// namedReleases returns the allowed releases that can be requested by name while the channel cannot be listed, highest
// first.
func (s *decider) namedReleases() []operatorversion.Release {
	named := s.limits.Exact(s.pkg)
	for _, text := range slices.Concat(s.provenVersions(), s.spec.ApprovedVersions) {
		version, _ := operatorversion.Parse(text)
		if r := (operatorversion.Release{CSV: s.pkg + ".v" + version.String(), Version: version}); s.limits.Allows(r) {
			named = append(named, r)
		}
	}
	named = operatorversion.NewChannel(sliceutil.Filter(named, s.proven))
	slices.Reverse(named)
	return named
}

// unprovenInstall is the finding for a first install that cannot end at a proven version.
func (s *decider) unprovenInstall() action.Finding {
	return action.NewFinding(action.Progressing, v1alpha1.ReasonVersionNotProven,
		"the operator is not installed, because the policy's rollout has proven only %s, and this cluster's channel and version limits lead to none of those; update the catalog, or add a canary that uses it",
		text.List(s.provenVersions()))
}
