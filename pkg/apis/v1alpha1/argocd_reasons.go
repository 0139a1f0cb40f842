package v1alpha1

// The reasons of NodePlacementReady.
const (
	ReasonPlaced           = "Placed"
	ReasonWaitingForArgoCD = "WaitingForArgoCD"
	ReasonMoving           = "Moving"
	ReasonNoFittingNodes   = "NoFittingNodes"
	ReasonSelectorConflict = "SelectorConflict"
	ReasonMoveStuck        = "MoveStuck"
	ReasonPodsElsewhere    = "PodsElsewhere"
)

// The reasons of ApplicationSetReady. ReasonWaitingForArgoCD is one too.
const (
	ReasonPolicyApplied          = "PolicyApplied"
	ReasonPolicyNotApplied       = "PolicyNotApplied"
	ReasonOverriddenByFlag       = "OverriddenByFlag"
	ReasonApplicationSetDisabled = "ApplicationSetDisabled"
)

// The reasons of ArgoCDReady. The other two conditions use ReasonArgoCDNotFound too.
const (
	ReasonWorkloadsReady     = "WorkloadsReady"
	ReasonWorkloadsNotReady  = "WorkloadsNotReady"
	ReasonReconcileFailed    = "ReconcileFailed"
	ReasonNoInstanceExpected = "NoInstanceExpected"
	ReasonArgoCDNotFound     = "ArgoCDNotFound"
)
