package v1alpha1

// The condition types that sum up an object, as kstatus defines them.
const (
	// ConditionReady is true when the object is in the desired state. Otherwise it has the reason and
	// the message of the worst other condition.
	ConditionReady = "Ready"
	// ConditionStalled is present, and true, only while a person has to act.
	ConditionStalled = "Stalled"
	// ConditionReconciling is present, and true, only while a policy's clusters are converging.
	ConditionReconciling = "Reconciling"
)

// The condition types of a GitOpsInstall, one for each part of the spec. True is always the good
// state. A condition is absent if its part of the spec does not apply.
const (
	// ConditionOperatorReady covers the Namespace, OperatorGroup, Subscription and CSV.
	ConditionOperatorReady = "OperatorReady"
	// ConditionOperatorUpToDate is false while an upgrade is available, and says why it is not
	// installed yet.
	ConditionOperatorUpToDate = "OperatorUpToDate"
	// ConditionCatalogReady is true while OLM can reach the Subscription's catalog.
	ConditionCatalogReady = "CatalogReady"
	// ConditionClusterInfoReady covers the cluster-gitops-info ConfigMap and the namespace labels.
	ConditionClusterInfoReady = "ClusterInfoReady"
	// ConditionNodePlacementReady is true when the Argo CD pods run where they should.
	ConditionNodePlacementReady = "NodePlacementReady"
	// ConditionApplicationSetReady is true when the ApplicationSet controller has the policy asked for.
	ConditionApplicationSetReady = "ApplicationSetReady"
	// ConditionArgoCDReady is true when the installed operator has reconciled the Argo CD instance,
	// and its workloads have rolled out and are not restarting.
	ConditionArgoCDReady = "ArgoCDReady"
	// ConditionObjectsReady covers spec.objects, and the pruning of objects that were removed from it.
	ConditionObjectsReady = "ObjectsReady"
)

// InstallConditions lists every condition type that the agent writes. The hub asks for each of
// them as status feedback.
var InstallConditions = []string{
	ConditionReady,
	ConditionStalled,
	ConditionOperatorReady,
	ConditionOperatorUpToDate,
	ConditionCatalogReady,
	ConditionClusterInfoReady,
	ConditionNodePlacementReady,
	ConditionApplicationSetReady,
	ConditionArgoCDReady,
	ConditionObjectsReady,
}

// MaxMessageLength is the size in bytes at which a condition's message is cut.
const MaxMessageLength = 1024
