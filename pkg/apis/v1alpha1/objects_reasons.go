package v1alpha1

// PruneCascadeAnnotation is set to "true" on an item to let the agent prune its object although others
// are deleted with it, as with a Namespace.
const PruneCascadeAnnotation = Group + "/prune-cascade"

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
