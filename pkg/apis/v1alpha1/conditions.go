package v1alpha1

// The condition types that sum up an object, as kstatus defines them.
const (
	// ConditionReady is true when everything is as asked. Otherwise it repeats the worst concern.
	ConditionReady = "Ready"
	// ConditionStalled is present, and true, only while a person has to act.
	ConditionStalled = "Stalled"
	// ConditionReconciling is present, and true, only while a policy's clusters are converging.
	ConditionReconciling = "Reconciling"
)

// The condition types of a GitOpsInstall's concerns. True is always the good state, and a concern
// that does not apply has no condition.
const (
	// ConditionOperatorReady covers the Namespace, OperatorGroup, Subscription and CSV.
	ConditionOperatorReady = "OperatorReady"
	// ConditionOperatorUpToDate is false while an upgrade is offered, and says what holds it.
	ConditionOperatorUpToDate = "OperatorUpToDate"
	// ConditionCatalogReady is true while OLM can reach the Subscription's catalog.
	ConditionCatalogReady = "CatalogReady"
	// ConditionClusterInfoReady covers the cluster-gitops-info ConfigMap and the namespace labels.
	ConditionClusterInfoReady = "ClusterInfoReady"
	// ConditionNodePlacementReady is true when the Argo CD pods run where they should.
	ConditionNodePlacementReady = "NodePlacementReady"
	// ConditionApplicationSetReady is true when the ApplicationSet controller has the policy asked for.
	ConditionApplicationSetReady = "ApplicationSetReady"
	// ConditionArgoCDReady is true when the present operator has reconciled the instance, and its workloads have rolled and stay up.
	ConditionArgoCDReady = "ArgoCDReady"
	// ConditionObjectsReady covers the extra objects, and the pruning of those that the policy has dropped.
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
