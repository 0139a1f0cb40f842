package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Freeze is a span of time in which clusters keep their spec, and begin nothing disruptive.
// +kubebuilder:validation:XValidation:rule="self.end > self.start",message="end must be after start"
type Freeze struct {
	FreezePeriod `json:",inline"`

	// Reason is free text for messages, such as a ticket's number.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// Clusters selects ManagedClusters by their labels. The freeze is then an exemption: the rollout goes on
	// without them, and they catch up when it ends. When it is absent, the freeze is for all the policy's clusters.
	// +optional
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`
}

// FreezePeriod is the name and the times of a freeze.
type FreezePeriod struct {
	// Name is how messages and approvals refer to the freeze.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Start is its first moment, such as 2026-12-18T00:00:00Z.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[:.0-9]+(Z|[-+][:0-9]+)$`
	Start metav1.Time `json:"start"`

	// End is the first moment after it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[:.0-9]+(Z|[-+][:0-9]+)$`
	End metav1.Time `json:"end"`
}

// ActiveAt reports whether a time is in the period.
func (f *FreezePeriod) ActiveAt(now time.Time) bool {
	return !now.Before(f.Start.Time) && now.Before(f.End.Time)
}

// ClusterFreeze is a freeze that applies to one cluster.
type ClusterFreeze struct {
	FreezePeriod `json:",inline"`

	// Exemption means that the freeze is for only some of the policy's clusters.
	// +optional
	Exemption bool `json:"exemption,omitempty"`
}

// FreezeAt returns the freeze that ends last of those that are active at a time, or nil.
func (s *GitOpsInstallSpec) FreezeAt(now time.Time) *ClusterFreeze {
	var last *ClusterFreeze
	for i := range s.Freezes {
		if f := &s.Freezes[i]; f.ActiveAt(now) && (last == nil || f.End.After(last.End.Time)) {
			last = f
		}
	}
	return last
}
