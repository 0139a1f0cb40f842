package v1alpha1

// The reasons that the agent gives for any concern.
const (
	ReasonCompliant         = "Compliant"
	ReasonInvalidSpec       = "InvalidSpec"
	ReasonNotEnforced       = "NotEnforced"
	ReasonApplying          = "Applying"
	ReasonApplyFailed       = "ApplyFailed"
	ReasonObservationFailed = "ObservationFailed"
)

// The reasons of OperatorReady and OperatorUpToDate.
const (
	ReasonInstalled                 = "Installed"
	ReasonInstalling                = "Installing"
	ReasonOLMNotFound               = "OLMNotFound"
	ReasonNamespaceTerminating      = "NamespaceTerminating"
	ReasonMultipleInstalls          = "MultipleInstalls"
	ReasonTooManyOperatorGroups     = "TooManyOperatorGroups"
	ReasonIncompatibleOperatorGroup = "IncompatibleOperatorGroup"
	ReasonSharedNamespace           = "SharedNamespace"
	ReasonCatalogUnavailable        = "CatalogUnavailable"
	ReasonNoAllowedVersion          = "NoAllowedVersion"
	ReasonResolutionFailed          = "ResolutionFailed"
	ReasonInstallPlanFailed         = "InstallPlanFailed"
	ReasonOperatorFailed            = "OperatorFailed"
	ReasonVersionNotAllowed         = "VersionNotAllowed"
	ReasonUnreadableVersion         = "UnreadableVersion"
	ReasonBlockedByNeighbour        = "BlockedByNeighbour"

	ReasonUpToDate          = "UpToDate"
	ReasonUpgrading         = "Upgrading"
	ReasonUpgradeHeld       = "UpgradeHeld"
	ReasonUpgradeNotAllowed = "UpgradeNotAllowed"
)

// The reasons of ClusterInfoReady.
const (
	ReasonClusterInfoWritten  = "ClusterInfoWritten"
	ReasonAPIServerURLMissing = "APIServerURLMissing"
	ReasonWaitingForOperator  = "WaitingForOperator"
)

// The reasons of NodePlacementReady.
const (
	ReasonPlaced           = "Placed"
	ReasonWaitingForArgoCD = "WaitingForArgoCD"
	ReasonMoving           = "Moving"
)
