package olm

import (
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// hasRun reports whether the CSV has ever succeeded, as far as its history goes back.
func (i *installedCSV) hasRun() bool {
	status := &i.object.Status
	return status.Phase == operatorsv1alpha1.CSVPhaseSucceeded ||
		slices.ContainsFunc(status.Conditions, func(c operatorsv1alpha1.ClusterServiceVersionCondition) bool {
			return c.Phase == operatorsv1alpha1.CSVPhaseSucceeded
		})
}

// neverRan reports whether the only CSV is a first install that has never succeeded, and so may be replaced by an
// older one. It could have succeeded while the agent was down, so either the CSV's condition history must be complete,
// or there must be no Argo CD instance that it could have changed.
func (s *decider) neverRan() bool {
	return len(s.csvs) == 1 && s.csvs[0].CSV == s.record.FirstInstall &&
		(len(s.csvs[0].object.Status.Conditions) < operatorsv1alpha1.ConditionsLengthLimit || s.noInstances())
}

func (s *decider) noInstances() bool { return len(s.ArgoCDs) == 0 && s.ArgoCDsErr == nil }

// firstInstallGone reports whether a first install that never came up has been deleted, so that
// the next install is a first install again.
func (s *decider) firstInstallGone() bool {
	first := s.record.FirstInstall
	if first == "" || s.record.Reinstall != "" || s.record.CSV != "" && s.record.CSV != first {
		return false
	}
	return s.record.Discarded || s.noInstances() && (s.sub == nil || s.sub.Status.InstalledCSV == "" || s.sub.Status.InstalledCSV == first)
}

// firstInstallUnwanted reports whether the policy now rules out the installed release, so that a first install would
// choose another.
func (s *decider) firstInstallUnwanted() bool {
	broken := s.newest().Release
	if s.channelUnusable || s.spec.Hold == v1alpha1.HoldInstalls {
		return false
	}
	channel, listed := s.channelOf(s.sub.Spec)
	if start := s.op.StartingCSV; start != "" {
		r := newRelease(start, "")
		return start != broken.CSV && s.limits.Allows(r) && s.leadsToProven(r) && (!listed || channel.Has(start))
	}
	if !listed {
		return !s.limits.Allows(broken)
	}
	_, exists := s.destinationIn(channel, operatorversion.Version{})
	return exists && (!s.limits.Allows(broken) || !channel.Has(broken.CSV))
}
