package foreign

import (
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OriginalCSVs is a label selector that leaves out the copies of a CSV that OLM makes in every namespace.
const OriginalCSVs = "!" + operatorsv1alpha1.CopiedLabelKey

// PackageManifest is what one catalog has of a package.
// +kubebuilder:object:root=true
type PackageManifest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            PackageStatus `json:"status"`
}

// PackageStatus is the content of a PackageManifest.
type PackageStatus struct {
	CatalogSource          string           `json:"catalogSource"`
	CatalogSourceNamespace string           `json:"catalogSourceNamespace"`
	DefaultChannel         string           `json:"defaultChannel"`
	Channels               []PackageChannel `json:"channels"`
}

// PackageChannel is a channel of a package. An old OLM gives no entries.
type PackageChannel struct {
	Name    string         `json:"name"`
	Entries []ChannelEntry `json:"entries"`
}

// ChannelEntry is a release in a channel.
type ChannelEntry struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// PackageManifestList is a list of PackageManifests.
// +kubebuilder:object:root=true
type PackageManifestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PackageManifest `json:"items"`
}

// OperatorPolicy is the governance framework's way of managing a Subscription.
// +kubebuilder:object:root=true
type OperatorPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              OperatorPolicySpec   `json:"spec"`
	Status            OperatorPolicyStatus `json:"status,omitzero"`
}

// OperatorPolicySpec says which Subscription an OperatorPolicy manages, and whether it is enforced.
type OperatorPolicySpec struct {
	RemediationAction string             `json:"remediationAction,omitempty"`
	Subscription      PolicySubscription `json:"subscription"`
}

// PolicySubscription is the Subscription that an OperatorPolicy asks for.
type PolicySubscription struct {
	// Name is the package, or a template.
	Name string `json:"name"`
}

// OperatorPolicyStatus has the values of an OperatorPolicy after its templates were resolved.
type OperatorPolicyStatus struct {
	// ResolvedSubscriptionLabel is the package, a dot and the namespace.
	ResolvedSubscriptionLabel string `json:"resolvedSubscriptionLabel,omitempty"`
}

// OperatorPolicyList is a list of OperatorPolicies.
// +kubebuilder:object:root=true
type OperatorPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OperatorPolicy `json:"items"`
}

// ClusterExtension is an operator that OLM v1 installs.
// +kubebuilder:object:root=true
type ClusterExtension struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ClusterExtensionSpec `json:"spec"`
}

// ClusterExtensionSpec says what a ClusterExtension installs.
type ClusterExtensionSpec struct {
	Source ExtensionSource `json:"source"`
}

// ExtensionSource is where an extension comes from.
type ExtensionSource struct {
	Catalog ExtensionCatalog `json:"catalog,omitzero"`
}

// ExtensionCatalog names a package of a catalog.
type ExtensionCatalog struct {
	PackageName string `json:"packageName"`
}

// ClusterExtensionList is a list of ClusterExtensions.
// +kubebuilder:object:root=true
type ClusterExtensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterExtension `json:"items"`
}
