package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Objects are extra objects for the agent to keep on the cluster.
type Objects struct {
	// SyncPolicy limits updates and deletions, as an ApplicationSet's policy does. Defaults to the
	// manager's --policy, else to sync.
	// +optional
	SyncPolicy SyncPolicy `json:"syncPolicy,omitempty"`

	// Items are complete manifests. They are applied in order, each as soon as the cluster serves its
	// kind. Their kinds must be among those that the hub's admin allows.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Items []runtime.RawExtension `json:"items,omitempty"`
}
