package v1alpha1

// The reasons that the agent may give on any of its conditions.
const (
	ReasonCompliant         = "Compliant"
	ReasonInvalidSpec       = "InvalidSpec"
	ReasonNotEnforced       = "NotEnforced"
	ReasonApplying          = "Applying"
	ReasonApplyFailed       = "ApplyFailed"
	ReasonObservationFailed = "ObservationFailed"
	ReasonRivalOwner        = "RivalOwner"
	ReasonUnreadableRecord  = "UnreadableRecord"
	ReasonRevisionMismatch  = "RevisionMismatch"
)

// The reasons for a change that is waiting for a maintenance window, a permit or the end of a freeze.
const (
	ReasonWaitingForWindow    = "WaitingForWindow"
	ReasonWaitingForAdmission = "WaitingForAdmission"
	ReasonFrozen              = "Frozen"
)

// WaitsToBegin reports whether a reason means that a change is waiting for a window, a permit or the end of a freeze.
func WaitsToBegin(reason string) bool {
	return reason == ReasonWaitingForWindow || reason == ReasonWaitingForAdmission || reason == ReasonFrozen
}

// The reasons of OperatorReady and OperatorUpToDate.
const (
	ReasonInstalled                 = "Installed"
	ReasonInstalling                = "Installing"
	ReasonDeprecated                = "Deprecated"
	ReasonOLMNotFound               = "OLMNotFound"
	ReasonNamespaceTerminating      = "NamespaceTerminating"
	ReasonMultipleInstalls          = "MultipleInstalls"
	ReasonTooManyOperatorGroups     = "TooManyOperatorGroups"
	ReasonIncompatibleOperatorGroup = "IncompatibleOperatorGroup"
	ReasonSharedNamespace           = "SharedNamespace"
	ReasonDeleteDefaultInstance     = "DeleteDefaultInstance"
	ReasonWaitingForReplacement     = "WaitingForReplacement"
	ReasonPartialProxy              = "PartialProxy"
	ReasonConfigLost                = "ConfigLost"
	ReasonPackageNotFound           = "PackageNotFound"
	ReasonAmbiguousCatalog          = "AmbiguousCatalog"
	ReasonNoAllowedVersion          = "NoAllowedVersion"
	ReasonCannotRestore             = "CannotRestore"
	ReasonResolutionFailed          = "ResolutionFailed"
	ReasonBundleUnpackFailed        = "BundleUnpackFailed"
	ReasonInstallPlanFailed         = "InstallPlanFailed"
	ReasonInstallStalled            = "InstallStalled"
	ReasonOperatorFailed            = "OperatorFailed"
	ReasonVersionNotAllowed         = "VersionNotAllowed"
	ReasonBelowMinVersion           = "BelowMinVersion"
	ReasonVersionNotProven          = "VersionNotProven"
	ReasonUnreadableVersion         = "UnreadableVersion"
	ReasonBlockedByNeighbour        = "BlockedByNeighbour"

	ReasonUpToDate          = "UpToDate"
	ReasonResolving         = "Resolving"
	ReasonUpgrading         = "Upgrading"
	ReasonUpgradeHeld       = "UpgradeHeld"
	ReasonUpgradeNotAllowed = "UpgradeNotAllowed"

	ReasonHopNotAllowed       = "HopNotAllowed"
	ReasonNoUpgradePath       = "NoUpgradePath"
	ReasonChannelNotFound     = "ChannelNotFound"
	ReasonChannelTooOld       = "ChannelTooOld"
	ReasonCeilingBelowChannel = "CeilingBelowChannel"

	ReasonUnmanaged        = "Unmanaged"
	ReasonHandingBack      = "HandingBack"
	ReasonApprovalUnknown  = "ApprovalUnknown"
	ReasonOperatorNotFound = "OperatorNotFound"

	ReasonMovingOperator      = "MovingOperator"
	ReasonOperatorMoveWaiting = "OperatorMoveWaiting"
	ReasonOperatorMoveBlocked = "OperatorMoveBlocked"

	ReasonRemoved        = "Removed"
	ReasonRemoving       = "Removing"
	ReasonRemovalBlocked = "RemovalBlocked"
)

// The reasons of CatalogReady.
const (
	ReasonCatalogConnected   = "CatalogConnected"
	ReasonCatalogNotFound    = "CatalogNotFound"
	ReasonCatalogUnavailable = "CatalogUnavailable"
)

// The reasons of ClusterInfoReady.
const (
	ReasonClusterInfoWritten  = "ClusterInfoWritten"
	ReasonAPIServerURLMissing = "APIServerURLMissing"
	ReasonWaitingForOperator  = "WaitingForOperator"
)
