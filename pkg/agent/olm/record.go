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

// installRecord is what the agent needs to restore the Subscription and the CSV if they are deleted. store.go says
// where it is kept.
type installRecord struct {
	// CSV and Version are the release that is installed, or that an approved upgrade is installing. They are written
	// before the approval, so a crash cannot leave them lower than what is installed.
	CSV     string `json:"csv,omitempty"`
	Version string `json:"version,omitempty"`
	// Unconfirmed means that the agent has not seen the release installed. Nothing older may be installed, but
	// installing this release still counts as an upgrade.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Reinstall is the target CSV of a reinstall for which the agent has begun to delete the installed CSVs.
	Reinstall string `json:"reinstall,omitempty"`
	// Unresolvable is the target of a reinstall that OLM could not resolve. It is not tried again.
	Unresolvable string `json:"unresolvable,omitempty"`
	// FirstInstall is the CSV that the agent approved as a first install, until it has succeeded. Discarded means that
	// the agent has begun to delete it.
	FirstInstall string `json:"firstInstall,omitempty"`
	Discarded    bool   `json:"discarded,omitempty"`
	// Hops are the CSVs that were approved only to get to a later one.
	Hops         []string              `json:"hops,omitempty"`
	Subscription *recordedSubscription `json:"subscription,omitempty"`
	// Move is set while the operator is moving to this namespace.
	Move *moveRecord `json:"move,omitempty"`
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

func (r *installRecord) release() operatorversion.Release { return newRelease(r.CSV, r.Version) }

func (r *installRecord) setRelease(to operatorversion.Release) {
	r.CSV, r.Version, r.Unconfirmed = to.CSV, to.Version.String(), false
}

// recordInstalled records a release that was installed, unless it is older than the recorded one. It does nothing if
// no release is recorded yet, so that a first install that fails can still be retried with another version.
func (r *installRecord) recordInstalled(to operatorversion.Release) {
	if r.CSV != "" && (to.CSV == r.CSV || to.Version.Compare(r.release().Version) > 0) {
		r.setRelease(to)
	}
}

// recordPendingUpgrade records an upgrade that is about to be approved, or is in progress.
func (r *installRecord) recordPendingUpgrade(to operatorversion.Release) {
	if r.CSV != "" && to.Version.Compare(r.release().Version) > 0 {
		r.setRelease(to)
		r.Unconfirmed = true
	}
}

// isPendingUpgrade reports whether a release is the recorded one, and has not been seen installed.
func (r *installRecord) isPendingUpgrade(to operatorversion.Release) bool {
	return r.Unconfirmed && to.CSV == r.CSV
}

func (r *installRecord) setSubscription(sub *operatorsv1alpha1.Subscription) {
	sub = sub.DeepCopy()
	maps.DeleteFunc(sub.Labels, func(key, _ string) bool { return strings.HasPrefix(key, operatorLabelPrefix) })
	delete(sub.Annotations, corev1.LastAppliedConfigAnnotation)
	notesAnnotation.Remove(sub)
	sub.Spec.StartingCSV = ""
	r.Subscription = &recordedSubscription{Name: sub.Name, Labels: sub.Labels, Annotations: sub.Annotations, Spec: *sub.Spec}
}

// refreshRecord updates s.record from the Subscription, the CSVs and the InstallPlans.
func (s *decider) refreshRecord() {
	if s.record = s.records[s.pkg]; !s.op.AllowReinstall {
		s.record.Unresolvable = ""
	}
	s.record.HandedBack = metav1.Time{}
	if s.sub != nil {
		s.record.setSubscription(s.sub)
	}
	if slices.ContainsFunc(s.csvs, func(i *installedCSV) bool { return i.CSV != s.record.FirstInstall || i.hasRun() }) {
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
			s.record.recordInstalled(last)
		}
	}
	for _, p := range s.plans {
		switch {
		case p.ours == nil:
		case p.running():
			s.record.recordPendingUpgrade(p.ours.Release)
		case p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseComplete && s.record.isPendingUpgrade(p.ours.Release):
			s.record.recordInstalled(p.ours.Release)
		}
	}
}
