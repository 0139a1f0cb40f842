package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ApplicationGate fails a cluster's rollout if a change breaks its Argo CD Applications.
type ApplicationGate struct {
	// MaxBroken is how many Applications that were healthy before a change may be unhealthy after it, on each
	// cluster. Defaults to 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxBroken int32 `json:"maxBroken,omitempty"`
}

// ApplicationCheck asks an agent to note which Applications are healthy before it acts on its spec, and to
// report those that stop being so.
type ApplicationCheck struct {
	ApplicationGate `json:",inline"`

	// Since is when the hub asked. It stays the same until the cluster has succeeded, so that a fix is compared
	// with the time before the failure.
	Since metav1.Time `json:"since"`
}

// MaxApplicationNames is how many Applications an [ApplicationReport] names.
const MaxApplicationNames = 5

// ApplicationReport counts the Applications that were healthy before a change, and are not now.
type ApplicationReport struct {
	// Since is that of the check that this report answers.
	Since metav1.Time `json:"since"`

	// Broken is the number that are Degraded, Missing or Unknown, or that Argo CD cannot compare with Git.
	// +optional
	Broken int32 `json:"broken,omitempty"`

	// Progressing is the number that may yet become healthy by themselves, or that a new release has yet to render.
	// +optional
	Progressing int32 `json:"progressing,omitempty"`

	// Names has up to 5 of them, as namespace/name, the broken ones first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	Names []string `json:"names,omitempty"`
}

// ApplicationBaseline is the agent's note of which Applications were healthy before a change.
type ApplicationBaseline struct {
	// Since is that of the check that it was taken for.
	Since metav1.Time `json:"since"`

	// Newest is the creation time of the newest Application that existed. It is absent if there was none.
	// +optional
	Newest *metav1.Time `json:"newest,omitempty"`

	// Unhealthy has a checksum of four bytes for each Application that was not healthy.
	// +optional
	Unhealthy []byte `json:"unhealthy,omitempty"`

	// Version is the version of the operator that was installed.
	// +optional
	Version string `json:"version,omitempty"`

	// Refresh is set once the operator has been upgraded since.
	// +optional
	Refresh ApplicationRefresh `json:"refresh,omitzero"`
}

// ApplicationRefresh says how far the agent has got in having a new release of Argo CD render each Application.
type ApplicationRefresh struct {
	// Version is that release of the operator.
	Version string `json:"version"`

	// Through is the last Application, as namespace/name, for which the agent has asked. It asks in that order.
	Through string `json:"through"`
}
