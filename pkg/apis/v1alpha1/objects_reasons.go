package v1alpha1

// PruneCascadeAnnotation is set to "true" on an item to let the agent prune the item's object even
// though that deletes other objects too, as deleting a Namespace does.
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
