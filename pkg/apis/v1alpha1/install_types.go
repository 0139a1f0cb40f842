package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GitOpsInstall is the desired state of GitOps on one managed cluster, and the agent's report on it.
// The hub normally delivers it, but it also works when written by hand. Deleting it uninstalls
// nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="a cluster has one GitOpsInstall, and it must be named cluster"
// +kubebuilder:printcolumn:name="Remediation",type=string,JSONPath=`.spec.remediationAction`
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name="Installed",type=string,JSONPath=`.status.installedVersion`
// +kubebuilder:printcolumn:name="Destination",type=string,JSONPath=`.status.destinationVersion`
// +kubebuilder:printcolumn:name="Offered",type=string,JSONPath=`.status.offeredVersion`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GitOpsInstall struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the state that the cluster should be in.
	// +optional
	Spec GitOpsInstallSpec `json:"spec"`

	// Status is the agent's report.
	// +optional
	Status GitOpsInstallStatus `json:"status,omitzero"`
}

// GitOpsInstallSpec is a policy resolved for one cluster.
type GitOpsInstallSpec struct {
	Settings `json:",inline"`

	// ClusterInfo is the content of the cluster-gitops-info ConfigMap.
	// +optional
	ClusterInfo ResolvedClusterInfo `json:"clusterInfo,omitzero"`

	// Hold stops the agent's approvals, whatever upgradeApproval says: Upgrades stops upgrades, and
	// Installs stops first installs too. The hub's rollout sets it until there is a version that the
	// cluster may go to.
	// +optional
	Hold ApprovalHold `json:"hold,omitempty"`

	// ExactMaxVersion excludes rebuilds of operator.maxVersion, which otherwise count as that version.
	// The hub's rollout sets it, so that a rebuild is staged like any other release.
	// +optional
	ExactMaxVersion bool `json:"exactMaxVersion,omitempty"`

	// ApprovedVersions, if present, are the only versions at which an upgrade may end. The hub sets them, with
	// upgradeApproval: Automatic, for a policy whose upgrades wait for a GitOpsApproval.
	// +optional
	// +listType=atomic
	ApprovedVersions []string `json:"approvedVersions,omitempty"`

	// Revision is the hub's digest of this spec, leaving out the fields below. The agent verifies it,
	// and copies it to status.revision.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision,omitempty"`

	// Policy is the GitOpsPolicy that this spec was resolved from, as namespace/name.
	// +optional
	Policy string `json:"policy,omitempty"`

	// Permit is the hub's permission to begin the changes that this spec asks for. When it is absent,
	// no permission is needed, and only the maintenance windows apply.
	// +optional
	Permit *Permit `json:"permit,omitempty"`

	// Freezes are the spans of time in which the agent begins no upgrade, restart or deletion.
	// +optional
	// +listType=atomic
	Freezes []ClusterFreeze `json:"freezes,omitempty"`

	// Applications is set while the hub's rollout waits to see whether a change breaks the cluster's Applications.
	// +optional
	Applications *ApplicationCheck `json:"applications,omitempty"`
}

// Unstamped returns the spec without its revision, and without the fields that the revision leaves out. It shares
// memory with the spec.
func (s *GitOpsInstallSpec) Unstamped() GitOpsInstallSpec {
	unstamped := *s
	unstamped.Revision, unstamped.Policy, unstamped.Permit, unstamped.Freezes, unstamped.Applications = "", "", nil, nil, nil
	return unstamped
}

// digestForm matches the values that [GitOpsInstallSpec.Digest] returns.
var digestForm = regexp.MustCompile(`^[0-9a-f]{16}$`)

// MatchesRevision reports whether the spec is the one that its revision was computed from.
func (s *GitOpsInstallSpec) MatchesRevision() bool {
	digest, err := s.Digest()
	return err == nil && digest == s.Revision
}

// HasDigest reports whether the revision has the form of a digest. A hand-written spec may have any
// revision, or none.
func (s *GitOpsInstallSpec) HasDigest() bool { return digestForm.MatchString(s.Revision) }

// Permit is the hub's permission to begin a change. It expires, so it also stops an agent that has
// lost contact with the hub. Without a valid permit, the agent begins no first install, upgrade,
// restart or deletion. It still repairs drift from a spec that it has already begun to apply.
type Permit struct {
	// Until is when the permit expires. It is absent if the permit was withdrawn, or not yet given.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// Revision is the revision that the permit is for. The agent changes nothing until it has seen a
	// valid permit for it. It is absent if the cluster was given its spec without a permit.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Versions, if present, are the only versions that a first install or an upgrade may have as its
	// destination.
	// +optional
	// +listType=atomic
	Versions []string `json:"versions,omitempty"`
}

// ValidAt reports whether a change may begin at a time. An absent permit sets no limit.
func (p *Permit) ValidAt(now time.Time) bool {
	return p == nil || p.Until != nil && now.Before(p.Until.Time)
}

// Withdrawn returns the permit with no time left. A nil permit, which sets no limit, may be withdrawn too.
func (p *Permit) Withdrawn() *Permit {
	if p == nil {
		return &Permit{}
	}
	return &Permit{Revision: p.Revision, Versions: p.Versions}
}

// Digest computes the revision of the spec. Unset fields do not affect it, so a release that adds a field changes no revision.
func (s *GitOpsInstallSpec) Digest() (string, error) {
	encoded, err := json.Marshal(new(s.Unstamped()))
	if err != nil {
		return "", fmt.Errorf("encoding the spec: %w", err)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8]), nil
}

// ResolvedClusterInfo is a policy's clusterInfo and what the hub knows about the cluster.
type ResolvedClusterInfo struct {
	ClusterInfo `json:",inline"`

	// ClusterName is the name of the ManagedCluster.
	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// APIServerURL is the first URL in the ManagedCluster's client configs.
	// +optional
	APIServerURL string `json:"apiServerURL,omitempty"`
}

// GitOpsInstallStatus is the agent's report.
type GitOpsInstallStatus struct {
	// Compliant is Compliant, NonCompliant or Pending.
	// +optional
	Compliant Compliance `json:"compliant,omitempty"`

	// InstalledVersion is the version of the operator that is installed.
	// +optional
	InstalledVersion string `json:"installedVersion,omitempty"`

	// OfferedVersion is the version that OLM would install next.
	// +optional
	OfferedVersion string `json:"offeredVersion,omitempty"`

	UpgradeStatus `json:",inline"`

	// Revision is the spec.revision that this status is about.
	// +optional
	Revision string `json:"revision,omitempty"`

	// BegunRevision is the last spec.permit.revision that the agent was permitted to begin.
	// +optional
	BegunRevision string `json:"begunRevision,omitempty"`

	// HealthySince is when the cluster became healthy, and is set only while it is Compliant. It
	// survives a restart of the agent if the pods show that the operator and Argo CD stayed healthy
	// meanwhile.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`

	// Applications answers spec.applications.
	// +optional
	Applications *ApplicationReport `json:"applications,omitempty"`

	// ApplicationBaseline is what that answer compares with.
	// +optional
	ApplicationBaseline *ApplicationBaseline `json:"applicationBaseline,omitempty"`

	// Agent is the agent that wrote this status.
	// +optional
	Agent AgentInfo `json:"agent,omitzero"`

	// Report is the rest of this status as one JSON string, which the ManifestWork feeds back to the hub.
	// +optional
	Report string `json:"report,omitempty"`

	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has one condition for each part of the spec, and Ready, which sums them up.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AgentImageVariable is the environment variable in which the hub gives an agent its [AgentInfo.Image].
const AgentImageVariable = "AGENT_IMAGE"

// AgentInfo identifies a running agent.
type AgentInfo struct {
	// Version is the add-on's release that the agent was built from.
	// +optional
	Version string `json:"version,omitempty"`

	// Image is the image that the hub gave the cluster, before any registry mirror was applied.
	// +optional
	Image string `json:"image,omitempty"`
}

// MaxChannelVersions is how many versions ChannelVersions lists.
const MaxChannelVersions = 100

// UpgradeStatus gives the version that a cluster's operator is going to, and the versions in its
// catalog. The fields about the catalog are empty if OLM's PackageManifest API does not list the
// channel.
type UpgradeStatus struct {
	// DestinationVersion is the version that enforcing the policy leads to: the highest in the channel
	// that the policy and the rollout allow. It is the installed version if they allow no upgrade.
	// +optional
	DestinationVersion string `json:"destinationVersion,omitempty"`

	// PassingThrough means that the installed version is only an intermediate step on the way to a
	// later one. Such a version is never soaked or promoted.
	// +optional
	PassingThrough bool `json:"passingThrough,omitempty"`

	// Channel is the channel that the cluster follows or, in inform mode, would follow if the policy
	// were enforced.
	// +optional
	Channel string `json:"channel,omitempty"`

	// ChannelHead is the highest version in that channel.
	// +optional
	ChannelHead string `json:"channelHead,omitempty"`

	// ChannelVersions lists the channel's 100 highest versions, lowest first, separated by spaces.
	// +optional
	ChannelVersions string `json:"channelVersions,omitempty"`

	// NewestChannel is the catalog's channel with the highest head. A channel that is named for a
	// version, such as gitops-1.21, is preferred to one such as latest.
	// +optional
	NewestChannel string `json:"newestChannel,omitempty"`

	// Behind says how far the installed version is behind the cluster's own catalog, in any channel.
	// +optional
	Behind CatalogLag `json:"behind,omitzero"`

	// Deprecation has the catalog's notices about the package, the channel and the installed version.
	// +optional
	Deprecation string `json:"deprecation,omitempty"`
}

// CatalogLag says how far a version is behind a catalog. A rebuild counts as its base version.
type CatalogLag struct {
	// NewestVersion is the highest version in the catalog.
	NewestVersion string `json:"newestVersion"`

	// Patches is the number of newer releases of the same minor version.
	Patches int32 `json:"patches"`

	// Minors is the number of newer minor versions.
	Minors int32 `json:"minors"`
}

// Compliance says whether a cluster, or all clusters of a policy, are as the policy asks.
// +kubebuilder:validation:Enum=Compliant;NonCompliant;Pending;Unknown
type Compliance string

// The compliance states.
const (
	// Compliant includes a cluster that is offered an upgrade which the policy does not approve.
	Compliant    Compliance = "Compliant"
	NonCompliant Compliance = "NonCompliant"
	// Pending means that a change is under way, or waits for its turn.
	Pending Compliance = "Pending"
	// ComplianceUnknown is set by the hub for a cluster whose report is missing, outdated or invalid.
	ComplianceUnknown Compliance = "Unknown"
)

// GitOpsInstallList is a list of GitOpsInstalls.
// +kubebuilder:object:root=true
type GitOpsInstallList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsInstall `json:"items"`
}
