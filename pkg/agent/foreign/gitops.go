package foreign

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// GitopsServiceName is the name of the only GitopsService that the operator reads.
	GitopsServiceName = "cluster"
	// DisableDefaultInstanceEnv makes the operator delete the default Argo CD instance, and create none.
	DisableDefaultInstanceEnv = "DISABLE_DEFAULT_ARGOCD_INSTANCE"
)

// ArgoCD is an Argo CD instance.
// +kubebuilder:object:root=true
type ArgoCD struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// ArgoCDList is a list of ArgoCDs.
// +kubebuilder:object:root=true
type ArgoCDList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ArgoCD `json:"items"`
}

// GitopsService configures, and owns, the default Argo CD instance of OpenShift GitOps.
// +kubebuilder:object:root=true
type GitopsService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// GitopsServiceList is a list of GitopsServices.
// +kubebuilder:object:root=true
type GitopsServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitopsService `json:"items"`
}
