package v1alpha1

// The reasons of ObjectsReady.
const (
	ReasonObjectsApplied   = "ObjectsApplied"
	ReasonObjectsSuspended = "ObjectsSuspended"
	ReasonWaitingToApply   = "WaitingToApply"
	ReasonKindNotFound     = "KindNotFound"
	ReasonObjectStalled    = "ObjectStalled"
	ReasonObjectRefused    = "ObjectRefused"
	ReasonUpdateNotAllowed = "UpdateNotAllowed"
	ReasonPruning          = "Pruning"
	ReasonNotPruned        = "NotPruned"
)
