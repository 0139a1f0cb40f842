package v1alpha1

// ConditionPromoted is true while a GitOpsPolicy with promoteFrom may take the version that
// its source runs.
const ConditionPromoted = "Promoted"

// The reasons of a rollout.
const (
	ReasonWaitingForRollout        = "WaitingForRollout"
	ReasonHeldByFreeze             = "HeldByFreeze"
	ReasonApplicationsBroken       = "ApplicationsBroken"
	ReasonWaitingForPromotion      = "WaitingForPromotion"
	ReasonRolloutHalted            = "RolloutHalted"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonShortOfDestination       = "ShortOfDestination"
)

// The reasons of Promoted.
const (
	ReasonPromoted         = "Promoted"
	ReasonSoaking          = "Soaking"
	ReasonSourceNotFound   = "SourceNotFound"
	ReasonSourceEmpty      = "SourceEmpty"
	ReasonSourceNotHealthy = "SourceNotHealthy"
	ReasonSourceMismatch   = "SourceMismatch"
	ReasonPromotionCycle   = "PromotionCycle"
)
