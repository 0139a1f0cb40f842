package v1alpha1

// The condition types that only the hub writes.
const (
	// ConditionDelivered, on a GitOpsTarget, is false while the cluster is held at an older spec.
	ConditionDelivered = "Delivered"
	// ConditionAgentAvailable, on a GitOpsTarget, is true while the agent has a ready replica.
	ConditionAgentAvailable = "AgentAvailable"
	// ConditionOrphaned is present, and true, on a GitOpsTarget whose add-on is gone.
	ConditionOrphaned = "Orphaned"
	// ConditionCompliant, on a ManagedClusterAddOn, repeats its GitOpsTarget's Ready condition.
	ConditionCompliant = "Compliant"
	// ConditionSyncPolicyOverruled is present, and true, on a GitOpsPolicy whose objects.syncPolicy
	// gives way to the manager's.
	ConditionSyncPolicyOverruled = "SyncPolicyOverruled"
)

// The reasons of Delivered and of a [Hold]. ReasonInvalidSpec is one too.
const (
	ReasonDelivered            = "Delivered"
	ReasonNoPolicy             = "NoPolicy"
	ReasonMultiplePolicies     = "MultiplePolicies"
	ReasonPolicyNotFound       = "PolicyNotFound"
	ReasonClusterNotFound      = "ClusterNotFound"
	ReasonClusterSetNotBound   = "ClusterSetNotBound"
	ReasonWaitingForOCM        = "WaitingForOCM"
	ReasonHeldByOCM            = "HeldByOCM"
	ReasonTemplateFailed       = "TemplateFailed"
	ReasonWaitingToResolve     = "WaitingToResolve"
	ReasonWaitingForConfigMaps = "WaitingForConfigMaps"
	ReasonKindNotAllowed       = "KindNotAllowed"
)

// The reasons why the hub does or does not trust a cluster's report.
const (
	ReasonAgentReady      = "AgentReady"
	ReasonAgentNotReady   = "AgentNotReady"
	ReasonAgentNotUpdated = "AgentNotUpdated"
	ReasonAddOnRemoved    = "AddOnRemoved"
	ReasonClusterOffline  = "ClusterOffline"
	ReasonWorkNotApplied  = "WorkNotApplied"
	ReasonStaleReport     = "StaleReport"
	ReasonInvalidReport   = "InvalidReport"
)

// The reasons of a GitOpsPolicy's conditions. ReasonCompliant is one too.
const (
	ReasonNoClusters           = "NoClusters"
	ReasonClustersNonCompliant = "ClustersNonCompliant"
	ReasonClustersUnknown      = "ClustersUnknown"
	ReasonClustersPending      = "ClustersPending"
	ReasonClustersStalled      = "ClustersStalled"

	ReasonPolicyOverrideDisabled = "PolicyOverrideDisabled"
)
