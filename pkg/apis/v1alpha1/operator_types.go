package v1alpha1

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
)

// The defaults of [OperatorSpec].
const (
	DefaultPackage           = "openshift-gitops-operator"
	DefaultOperatorNamespace = "openshift-gitops-operator"
	DefaultSource            = "redhat-operators"
	DefaultSourceNamespace   = "openshift-marketplace"
)

// OperatorSpec describes the OLM install of the GitOps operator.
type OperatorSpec struct {
	// ComplianceType is musthave (the default), or mustnothave to remove the operator.
	// +optional
	ComplianceType ComplianceType `json:"complianceType,omitempty"`

	// ManagementState is Managed (the default), or Unmanaged to restore the Subscription to how the
	// agent found it and stop managing it. The operator stays installed, and the agent approves
	// nothing more.
	// +optional
	ManagementState ManagementState `json:"managementState,omitempty"`

	// Package is the OLM package. Defaults to openshift-gitops-operator.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Package string `json:"package,omitempty"`

	// Namespace is where a first install goes. Defaults to openshift-gitops-operator. An install
	// that already exists is adopted where it is, and is moved here only if acknowledge has MoveNamespace.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Namespace string `json:"namespace,omitempty"`

	// Channel to follow. When unset, a first install takes the catalog's default channel, and an
	// existing Subscription keeps its own.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Channel string `json:"channel,omitempty"`

	// Source is the name of the CatalogSource. When unset, a first install takes the catalog that
	// has the package, else redhat-operators, and an existing Subscription keeps its own.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Source string `json:"source,omitempty"`

	// SourceNamespace is the namespace of the CatalogSource. When unset, it is detected in the same
	// way as source, and defaults to openshift-marketplace.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	SourceNamespace string `json:"sourceNamespace,omitempty"`

	// UpgradeApproval is None (the default) to approve only the upgrades that a GitOpsApproval names, or Automatic to
	// approve all that versions and maxVersion allow. It does not affect the first install.
	// +optional
	UpgradeApproval UpgradeApproval `json:"upgradeApproval,omitempty"`

	// StartingCSV is the ClusterServiceVersion of a first install. It counts as listed in versions.
	// When unset, a first install takes the highest allowed version.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	StartingCSV string `json:"startingCSV,omitempty"`

	// Versions is an allow list of ClusterServiceVersion names, versions and ranges such as
	// ">=1.21.0 <1.22.0". When it is absent, any version is allowed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:XValidation:rule="self.trim() != ''",message="an entry of versions must not be blank; leave versions out to allow any version"
	Versions []string `json:"versions,omitempty"`

	// MaxVersion is an upper limit: upgrades go to the highest allowed version that does not exceed
	// it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	MaxVersion string `json:"maxVersion,omitempty"`

	// MinVersion makes a cluster that runs a lower version NonCompliant, whatever holds back its upgrade. It approves
	// nothing, and a change of it takes effect at once.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	MinVersion string `json:"minVersion,omitempty"`

	// AllowReinstall lets the agent delete the installed ClusterServiceVersion and install a newer one
	// directly, to get past a broken release or to reach an allowed version that has no upgrade path
	// in the catalog. A reinstall counts as an upgrade.
	// +optional
	AllowReinstall bool `json:"allowReinstall,omitempty"`

	// Config is merged into the Subscription's config. Entries that it does not name are kept, and an
	// entry that is removed from here is removed from the Subscription. A change restarts the
	// operator.
	// +optional
	Config *operatorsv1alpha1.SubscriptionConfig `json:"config,omitempty"`

	// RemovalBehavior says what mustnothave deletes.
	// +optional
	RemovalBehavior RemovalBehavior `json:"removalBehavior,omitzero"`

	// Acknowledge lists the side effects that the agent may cause.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	Acknowledge []SideEffect `json:"acknowledge,omitempty"`

	// InstallPlanApproval is not supported: use upgradeApproval. The field exists so that the API
	// server rejects it with that advice instead of silently dropping it.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="false",message="installPlanApproval is not supported: set upgradeApproval to Automatic, or to None for what OLM calls Manual"
	InstallPlanApproval string `json:"installPlanApproval,omitempty"`
}

// PackageName returns the OLM package, or its default.
func (o *OperatorSpec) PackageName() string { return cmp.Or(o.Package, DefaultPackage) }

// InstallNamespace returns the namespace of a first install, or its default.
func (o *OperatorSpec) InstallNamespace() string {
	return cmp.Or(o.Namespace, DefaultOperatorNamespace)
}

// Unwanted reports whether the operator is to be removed.
func (o *OperatorSpec) Unwanted() bool {
	return strings.EqualFold(string(o.ComplianceType), string(MustNotHave))
}

// HandedBack reports whether managementState is Unmanaged, so that the agent should stop managing the
// operator.
func (o *OperatorSpec) HandedBack() bool { return o.ManagementState == Unmanaged }

// Acknowledges reports whether the admin has consented to a side effect.
func (o *OperatorSpec) Acknowledges(effect SideEffect) bool {
	return slices.Contains(o.Acknowledge, effect)
}

// MoveDestination returns the namespace to which an installed operator is to be moved, or "".
func (o *OperatorSpec) MoveDestination() string {
	if !o.Acknowledges(MoveNamespace) || o.Unwanted() || o.HandedBack() {
		return ""
	}
	return o.InstallNamespace()
}

// ManagementState says whether the agent manages the operator's Subscription.
// +kubebuilder:validation:Enum=Managed;Unmanaged
type ManagementState string

// The management states.
const (
	Managed   ManagementState = "Managed"
	Unmanaged ManagementState = "Unmanaged"
)

// UpgradeApproval says whether the agent approves upgrades.
// +kubebuilder:validation:Enum=None;Automatic
type UpgradeApproval string

// The values of upgradeApproval.
const (
	UpgradeNone      UpgradeApproval = "None"
	UpgradeAutomatic UpgradeApproval = "Automatic"
)

// SideEffect is a consequence of enforcing that needs the admin's consent.
// +kubebuilder:validation:Enum=SharedNamespace;DeleteDefaultInstance;MoveNamespace
type SideEffect string

// The side effects.
const (
	// SharedNamespace consents to a Manual Subscription in a namespace whose other operators upgrade
	// automatically. OLM then makes their upgrades wait for approval too. It also consents to the
	// labels of clusterInfo on a namespace that other operators share.
	SharedNamespace SideEffect = "SharedNamespace"
	// DeleteDefaultInstance consents to turning on DISABLE_DEFAULT_ARGOCD_INSTANCE while the default
	// Argo CD instance exists. The operator then deletes it.
	DeleteDefaultInstance SideEffect = "DeleteDefaultInstance"
	// MoveNamespace consents to moving an installed operator to namespace, at the same version. Argo CD
	// keeps running, but has no operator until OLM has installed it there.
	MoveNamespace SideEffect = "MoveNamespace"
)

// ComplianceType says whether the operator should be installed or removed.
// +kubebuilder:validation:Enum=musthave;mustnothave;MustHave;MustNotHave
type ComplianceType string

// The compliance types. The API also accepts MustHave and MustNotHave.
const (
	MustHave    ComplianceType = "musthave"
	MustNotHave ComplianceType = "mustnothave"
)

// RemovalBehavior says, for each kind, whether mustnothave deletes it.
type RemovalBehavior struct {
	// ArgoCDInstances defaults to Keep. Delete removes the instance that argoCD names, and no other.
	// +optional
	ArgoCDInstances Removal `json:"argoCDInstances,omitempty"`

	// Subscriptions defaults to Delete.
	// +optional
	Subscriptions Removal `json:"subscriptions,omitempty"`

	// ClusterServiceVersions defaults to Delete.
	// +optional
	ClusterServiceVersions Removal `json:"clusterServiceVersions,omitempty"`

	// CustomResourceDefinitions defaults to Keep. Delete waits until none of the CRDs is in use.
	// +optional
	CustomResourceDefinitions Removal `json:"customResourceDefinitions,omitempty"`

	// OperatorGroups defaults to Delete, which removes only an unused group that the agent created.
	// +optional
	OperatorGroups Removal `json:"operatorGroups,omitempty"`

	// Namespaces defaults to Keep. Delete removes the operator's namespace and everything in it, if
	// the agent created it and nothing else runs there.
	// +optional
	Namespaces Removal `json:"namespaces,omitempty"`
}

// WithDefaults returns b with every field set.
func (b RemovalBehavior) WithDefaults() RemovalBehavior {
	return RemovalBehavior{
		ArgoCDInstances:           cmp.Or(b.ArgoCDInstances, Keep),
		Subscriptions:             cmp.Or(b.Subscriptions, Delete),
		ClusterServiceVersions:    cmp.Or(b.ClusterServiceVersions, Delete),
		CustomResourceDefinitions: cmp.Or(b.CustomResourceDefinitions, Keep),
		OperatorGroups:            cmp.Or(b.OperatorGroups, Delete),
		Namespaces:                cmp.Or(b.Namespaces, Keep),
	}
}

// Removal says what happens to the objects of one kind.
// +kubebuilder:validation:Enum=Keep;Delete
type Removal string

// The values of removalBehavior.
const (
	Keep   Removal = "Keep"
	Delete Removal = "Delete"
)
