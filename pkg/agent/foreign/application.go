package foreign

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application is the health of an Argo CD Application. A cluster may have thousands, each of which lists all its
// resources, so the rest is dropped as it is decoded.
// +kubebuilder:object:root=true
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            ApplicationStatus `json:"status,omitzero"`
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

// UnmarshalJSON keeps only the metadata that an informer and the health check need.
func (a *Application) UnmarshalJSON(data []byte) error {
	var kept struct {
		metav1.TypeMeta
		Metadata struct {
			Namespace         string       `json:"namespace"`
			Name              string       `json:"name"`
			ResourceVersion   string       `json:"resourceVersion"`
			CreationTimestamp metav1.Time  `json:"creationTimestamp"`
			DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
			Annotations       struct {
				// InitialEventsEnd marks the end of a list that is streamed through a watch.
				InitialEventsEnd string `json:"k8s.io/initial-events-end"`
			} `json:"annotations"`
		} `json:"metadata"`
		Status ApplicationStatus `json:"status"`
	}
	if err := json.Unmarshal(data, &kept); err != nil {
		return err
	}
	m := &kept.Metadata
	*a = Application{TypeMeta: kept.TypeMeta, Status: kept.Status, ObjectMeta: metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, ResourceVersion: m.ResourceVersion, CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}}
	if end := m.Annotations.InitialEventsEnd; end != "" {
		a.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: end}
	}
	return nil
}

// Unchanged reports whether an update has left all that the agent reads as it was. Argo CD writes to each
// Application every few minutes.
func (a *Application) Unchanged(before any) bool {
	old, ok := before.(*Application)
	return ok && old.Status == a.Status && old.CreationTimestamp.Equal(&a.CreationTimestamp) && old.DeletionTimestamp.Equal(a.DeletionTimestamp)
}

// ApplicationList is a list of Applications.
// +kubebuilder:object:root=true
type ApplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Application `json:"items"`
}
