package foreign

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Application is the health of an Argo CD Application, and its Subscriptions. A cluster may have thousands, each of
// which lists all its resources, so the rest is dropped as it is decoded.
// +kubebuilder:object:root=true
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            ApplicationStatus `json:"status,omitzero"`
	// Subscriptions are those among its resources. Destination is kept only if there is one.
	Subscriptions []SubscriptionRef      `json:"-"`
	Destination   ApplicationDestination `json:"-"`
	// DeliversPolicy is true if a GitOpsPolicy is among its resources.
	DeliversPolicy bool `json:"-"`
	// HardRefresh is true until Argo CD has made a hard refresh that was asked for.
	HardRefresh bool `json:"-"`
	// ReconciledAt is when Argo CD last compared it with Git. It is zero if this cluster's Argo CD is told to skip it.
	ReconciledAt metav1.Time `json:"-"`
}

// Argo CD renders an Application afresh if it has this annotation with this value, and then removes the annotation.
const (
	RefreshAnnotation = "argocd.argoproj.io/refresh"
	HardRefresh       = "hard"
)

// ApplicationDestination is the cluster that an Application deploys to, by URL or by name.
type ApplicationDestination struct {
	Server string `json:"server,omitempty"`
	Name   string `json:"name,omitempty"`
}

// ApplicationStatus has an Application's two verdicts.
type ApplicationStatus struct {
	Health ApplicationVerdict `json:"health,omitzero"`
	Sync   ApplicationVerdict `json:"sync,omitzero"`
}

// ApplicationVerdict is a word such as Healthy or Synced.
type ApplicationVerdict struct {
	Status string `json:"status,omitempty"`
}

// UnmarshalJSON keeps only what an informer, the health check and the search for rivals need.
func (a *Application) UnmarshalJSON(data []byte) error {
	var kept struct {
		metav1.TypeMeta
		Metadata watchedMeta `json:"metadata"`
		Spec     struct {
			Destination ApplicationDestination `json:"destination"`
		} `json:"spec"`
		Status struct {
			ApplicationStatus
			ReconciledAt metav1.Time `json:"reconciledAt"`
			Resources    []struct {
				Group     string `json:"group"`
				Kind      string `json:"kind"`
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"resources"`
		} `json:"status"`
	}
	if err := json.Unmarshal(data, &kept); err != nil {
		return err
	}
	*a = Application{TypeMeta: kept.TypeMeta, ObjectMeta: kept.Metadata.objectMeta(), Status: kept.Status.ApplicationStatus}
	if annotations := kept.Metadata.Annotations; annotations.SkipReconcile != "true" {
		a.HardRefresh, a.ReconciledAt = annotations.Refresh == HardRefresh, kept.Status.ReconciledAt
	}
	for _, r := range kept.Status.Resources {
		a.DeliversPolicy = a.DeliversPolicy || r.Group == v1alpha1.Group && r.Kind == "GitOpsPolicy"
		if isSubscription(r.Group, r.Kind) {
			a.Subscriptions, a.Destination = append(a.Subscriptions, SubscriptionRef{Namespace: r.Namespace, Name: r.Name}), kept.Spec.Destination
		}
	}
	return nil
}

// Unchanged reports whether an update has left all that the agent reads as it was. Argo CD writes to each
// Application every few minutes.
func (a *Application) Unchanged(before any) bool {
	old, ok := before.(*Application)
	return ok && old.Status == a.Status && old.CreationTimestamp.Equal(&a.CreationTimestamp) && old.DeletionTimestamp.Equal(a.DeletionTimestamp) &&
		old.HardRefresh == a.HardRefresh && old.DeliversPolicy == a.DeliversPolicy && old.Destination == a.Destination && slices.Equal(old.Subscriptions, a.Subscriptions)
}

// ApplicationList is a list of Applications.
// +kubebuilder:object:root=true
type ApplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Application `json:"items"`
}
