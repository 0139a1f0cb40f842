package foreign

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// GitopsServiceName is the name of the only GitopsService that the operator reads.
	GitopsServiceName = "cluster"
	// DisableDefaultInstanceEnv makes the operator delete the default Argo CD instance, and create none.
	DisableDefaultInstanceEnv = "DISABLE_DEFAULT_ARGOCD_INSTANCE"
	// ReconciledCondition is false on an ArgoCD whose last reconciliation ended in an error.
	ReconciledCondition = "Reconciled"
	// ClusterVersionCRD is present on every OpenShift cluster, and on no other.
	ClusterVersionCRD = "clusterversions.config.openshift.io"
)

// ArgoCD is an Argo CD instance.
// +kubebuilder:object:root=true
type ArgoCD struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec is never omitted: a merge patch would then delete the fields that this type leaves out.
	Spec   ArgoCDSpec   `json:"spec"`
	Status ArgoCDStatus `json:"status,omitzero"`
}

// ArgoCDStatus is what the operator says of an instance. Older operators set no conditions.
type ArgoCDStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ArgoCDSpec says which components an instance has, what they run, and where.
type ArgoCDSpec struct {
	ImageOverride  `json:",inline"`
	NodePlacement  NodePlacement   `json:"nodePlacement,omitzero"`
	ApplicationSet *ApplicationSet `json:"applicationSet,omitempty"`
	Controller     Component       `json:"controller,omitzero"`
	Server         Component       `json:"server,omitzero"`
	Repo           Component       `json:"repo,omitzero"`
	Redis          Component       `json:"redis,omitzero"`
	HA             HA              `json:"ha,omitzero"`
	Notifications  Notifications   `json:"notifications,omitzero"`
	SSO            SSO             `json:"sso,omitzero"`
}

// ImageOverride replaces the image that the operator would choose.
type ImageOverride struct {
	Image   string `json:"image,omitempty"`
	Version string `json:"version,omitempty"`
}

// Overrides reports whether the image or the version is set.
func (o ImageOverride) Overrides() bool { return o != ImageOverride{} }

// Notifications configures the notifications controller.
type Notifications struct {
	ImageOverride `json:",inline"`
	Enabled       bool `json:"enabled,omitempty"`
}

// SSO configures single sign-on.
type SSO struct {
	Dex *ImageOverride `json:"dex,omitempty"`
}

// NodePlacement is what the operator copies into pod templates.
type NodePlacement struct {
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
}

// Component is a part of Argo CD that runs unless it is turned off.
type Component struct {
	ImageOverride `json:",inline"`
	Enabled       *bool `json:"enabled,omitempty"`
	// Remote is the address of a service that is used instead.
	Remote string `json:"remote,omitempty"`
}

// Runs reports whether the operator keeps a workload for the component.
func (c Component) Runs() bool { return (c.Enabled == nil || *c.Enabled) && c.Remote == "" }

// HA says whether Redis is highly available, behind a proxy.
type HA struct {
	Enabled           bool   `json:"enabled,omitempty"`
	RedisProxyImage   string `json:"redisProxyImage,omitempty"`
	RedisProxyVersion string `json:"redisProxyVersion,omitempty"`
}

// ApplicationSet configures the ApplicationSet controller.
type ApplicationSet struct {
	ImageOverride    `json:",inline"`
	Enabled          *bool           `json:"enabled,omitempty"`
	Env              []corev1.EnvVar `json:"env,omitempty"`
	ExtraCommandArgs []string        `json:"extraCommandArgs,omitempty"`
}

// Runs reports whether the operator maintains the controller's Deployment. If a is nil, the operator creates none, but
// may leave an existing one running.
func (a *ApplicationSet) Runs() bool { return a != nil && (a.Enabled == nil || *a.Enabled) }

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
	// Spec is never omitted, for the same reason as an ArgoCD's.
	Spec GitopsServiceSpec `json:"spec"`
}

// GitopsServiceSpec places the default instance, the backend and the console plugin.
type GitopsServiceSpec struct {
	NodePlacement `json:",inline"`
	RunOnInfra    bool `json:"runOnInfra,omitempty"`
}

// GitopsServiceList is a list of GitopsServices.
// +kubebuilder:object:root=true
type GitopsServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitopsService `json:"items"`
}
