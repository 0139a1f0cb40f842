package olm

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

var awaitingAdmission = action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the install of the operator %s", window.WaitingForPermit)

// lacksPermit reports whether the hub forbids even the steps that need no window. Inform takes no
// step, and still says what enforce would do.
func (s *situation) lacksPermit() bool { return s.Window.NoPermit && s.spec.Enforced() }

// neverInstalled reports whether there is no operator, and none to put back.
func (s *situation) neverInstalled() bool { return len(s.csvs) == 0 && s.record.CSV == "" }

// provenVersions returns the only versions at which an install or an upgrade may end. An empty list
// sets no limit.
func (s *situation) provenVersions() []string {
	if s.spec.Permit == nil {
		return nil
	}
	return s.spec.Permit.Versions
}

func (s *situation) limitedToProven() bool { return len(s.provenVersions()) > 0 }

// proven reports whether the permit lets an install or an upgrade end at a release. A rebuild is
// another release than its base.
func (s *situation) proven(r operatorversion.Release) bool {
	return !s.limitedToProven() || slices.ContainsFunc(s.provenVersions(), func(text string) bool {
		version, err := operatorversion.Parse(text)
		return err == nil && version.Compare(r.Version) == 0
	})
}

func (s *situation) mayEndAt(r operatorversion.Release) bool {
	return s.limits.Allows(r) && s.proven(r)
}

// destinationIn returns the highest release above a version that the policy allows and the permit
// lets the operator stay at.
func (s *situation) destinationIn(channel operatorversion.Channel, from operatorversion.Version) (operatorversion.Release, bool) {
	return s.limits.Destination(from, filter(channel, s.proven))
}

// leadsToProven reports whether a release is proven, or is a hop on the way to one that is. Only a
// listing shows that there is something to go on to.
func (s *situation) leadsToProven(r operatorversion.Release) bool {
	if s.proven(r) {
		return true
	}
	if s.following == nil || !s.automatic() {
		return false
	}
	channel, _ := s.channelOf(s.following)
	_, exists := s.destinationIn(channel, r.Version)
	return exists
}

// namedReleases returns the allowed releases that can be asked for by name while the channel cannot
// be listed, highest first.
func (s *situation) namedReleases() []operatorversion.Release {
	named := s.limits.Exact(s.pkg)
	for _, text := range s.provenVersions() {
		version, _ := operatorversion.Parse(text)
		if r := (operatorversion.Release{CSV: s.pkg + ".v" + version.String(), Version: version}); s.limits.Allows(r) {
			named = append(named, r)
		}
	}
	named = operatorversion.NewChannel(filter(named, s.proven))
	slices.Reverse(named)
	return named
}

// unprovenInstall is the finding for a first install that cannot end at a proven version.
func (s *situation) unprovenInstall() action.Finding {
	return action.NewFinding(action.Progressing, v1alpha1.ReasonVersionNotProven,
		"the operator is not installed, because the policy's rollout has proven only %s, and this cluster's channel and version limits lead to none of those; update the catalog, or add a canary that uses it",
		text.List(s.provenVersions()))
}
