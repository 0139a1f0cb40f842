package olm

import (
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// record is what must outlive the Subscription and the CSV, so that they can be put back as they were.
type record struct {
	// CSV and Version are the release that is there, or that an approved upgrade is putting there.
	// They are written before the approval, so no crash can leave them too low.
	CSV     string `json:"csv,omitempty"`
	Version string `json:"version,omitempty"`
	// Unconfirmed means that the release has not been seen installed, and so may never have been.
	// Nothing older may be installed, but the release itself is still an upgrade.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Reinstall is the CSV for which the agent has begun to delete the installed ones.
	Reinstall string `json:"reinstall,omitempty"`
	// Unresolvable is the target of a reinstall that OLM could not resolve. It is not tried again.
	Unresolvable string `json:"unresolvable,omitempty"`
	// FirstInstall is the CSV that the agent approved as a first install, until it has come up.
	// Discarded means that the agent has begun to delete it.
	FirstInstall string `json:"firstInstall,omitempty"`
	Discarded    bool   `json:"discarded,omitempty"`
	// Hops are the CSVs that were approved only to get to a later one.
	Hops         []string              `json:"hops,omitempty"`
	Subscription *recordedSubscription `json:"subscription,omitempty"`
	// HandedBack is when the agent made the Subscription Automatic again.
	HandedBack metav1.Time `json:"handedBack,omitzero"`
}

type recordedSubscription struct {
	Name        string                             `json:"name"`
	Labels      map[string]string                  `json:"labels,omitempty"`
	Annotations map[string]string                  `json:"annotations,omitempty"`
	Spec        operatorsv1alpha1.SubscriptionSpec `json:"spec"`
	// Withheld names the parts of the config that are left out, because they may be secret.
	Withheld []string `json:"withheld,omitempty"`
}

func (r *record) release() operatorversion.Release { return newRelease(r.CSV, r.Version) }

func (r *record) setRelease(to operatorversion.Release) {
	r.CSV, r.Version, r.Unconfirmed = to.CSV, to.Version.String(), false
}

// raise records a release that has been installed over the recorded one. A first install is not
// recorded until it exists, so that one that fails can still be asked for differently.
func (r *record) raise(to operatorversion.Release) {
	if r.CSV != "" && (to.CSV == r.CSV || to.Version.Compare(r.release().Version) > 0) {
		r.setRelease(to)
	}
}

// propose records an upgrade that is about to be approved, or is under way.
func (r *record) propose(to operatorversion.Release) {
	if r.CSV != "" && to.Version.Compare(r.release().Version) > 0 {
		r.setRelease(to)
		r.Unconfirmed = true
	}
}

// proposed reports whether a release is the recorded one, and may never have been installed.
func (r *record) proposed(to operatorversion.Release) bool { return r.Unconfirmed && to.CSV == r.CSV }

func (r *record) setSubscription(sub *operatorsv1alpha1.Subscription) {
	sub = sub.DeepCopy()
	maps.DeleteFunc(sub.Labels, func(key, _ string) bool { return strings.HasPrefix(key, operatorLabelPrefix) })
	delete(sub.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(sub.Annotations, notesAnnotation)
	sub.Spec.StartingCSV = ""
	r.Subscription = &recordedSubscription{Name: sub.Name, Labels: sub.Labels, Annotations: sub.Annotations, Spec: *sub.Spec}
}

// recall brings the record up to date with what can be seen.
func (s *situation) recall() {
	if s.record = s.records[s.pkg]; !s.op.AllowReinstall {
		s.record.Unresolvable = ""
	}
	s.record.HandedBack = metav1.Time{}
	if s.sub != nil {
		s.record.setSubscription(s.sub)
	}
	if slices.ContainsFunc(s.csvs, func(i *installed) bool { return i.CSV != s.record.FirstInstall || i.hasRun() }) {
		s.record.FirstInstall = ""
	}
	switch newest := s.newest(); {
	case newest != nil && !s.deleting():
		s.record.setRelease(newest.Release)
		s.record.Reinstall, s.record.Discarded = "", false
	case s.firstInstallGone():
		s.record.setRelease(operatorversion.Release{})
	case newest != nil && s.record.CSV == "":
		s.record.setRelease(newest.Release)
	case s.sub != nil && s.sub.Status.InstalledCSV != "":
		if last := newRelease(s.sub.Status.InstalledCSV, ""); s.record.CSV == "" {
			s.record.setRelease(last)
		} else if last.CSV != s.record.CSV || s.record.Unconfirmed {
			s.record.raise(last)
		}
	}
	for _, p := range s.plans {
		switch {
		case p.ours == nil:
		case p.running():
			s.record.propose(p.ours.Release)
		case p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseComplete && s.record.proposed(p.ours.Release):
			s.record.raise(p.ours.Release)
		}
	}
}
