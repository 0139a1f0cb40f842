package status

import (
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
)

// conditionStages places each of the agent's conditions in the chain.
var conditionStages = map[string]chainStage{
	v1alpha1.ConditionOperatorReady:       stageOLM,
	v1alpha1.ConditionOperatorUpToDate:    stageOLM,
	v1alpha1.ConditionCatalogReady:        stageOLM,
	v1alpha1.ConditionClusterInfoReady:    stageAgent,
	v1alpha1.ConditionNodePlacementReady:  stageArgoCD,
	v1alpha1.ConditionApplicationSetReady: stageArgoCD,
	v1alpha1.ConditionArgoCDReady:         stageArgoCD,
	v1alpha1.ConditionObjectsReady:        stageObjects,
}

// stageFixes is for the reasons whose message already says what to do.
var stageFixes = map[chainStage]string{
	stagePolicy:  "change what the message names; the cluster keeps its last good spec until then",
	stageAgent:   "act on the message; the log of Deployment gitops-policy-agent on the cluster has more",
	stageOLM:     "act on the message; on the cluster, the operator's Subscription, InstallPlan and CSV have more",
	stageArgoCD:  "act on the message; on the cluster, the pods and events of Argo CD's namespace have more",
	stageObjects: "correct the item of spec.objects that the message names, or what it needs on the cluster",
}

const (
	fixUnderWay = "wait: the change is under way"
	fixFreeze   = "wait for the freeze to end; for an urgent fix, approve it with --override-freeze"
)

// knownReasons have a fix of their own, in which CLUSTER stands for the cluster's name. Those with
// no stage can come from several.
var knownReasons = map[string]struct {
	stage chainStage
	fix   string
}{
	v1alpha1.ReasonTemplateFailed:       {stageTemplate, "correct the template, or add the key or label that it reads"},
	v1alpha1.ReasonWaitingToResolve:     {stageTemplate, fixUnderWay},
	v1alpha1.ReasonWaitingForConfigMaps: {stageTemplate, fixManager},
	v1alpha1.ReasonKindNotAllowed:       {stagePolicy, "remove the item, or add its kind to the chart's objects.allowedKinds"},
	v1alpha1.ReasonWaitingForOCM:        {stagePolicy, fixOCM},
	v1alpha1.ReasonHeldByOCM:            {stageRollout, "wait for the rolloutStrategy in the ClusterManagementAddOn to attach the cluster's first policy, or change it"},
	v1alpha1.ReasonHeldByFreeze:         {stageRollout, fixFreeze},
	v1alpha1.ReasonFrozen:               {stageRollout, fixFreeze},
	v1alpha1.ReasonBelowMinVersion:      {stagePolicy, "change operator.channel to one that has a newer version, or lower operator.minVersion"},
	v1alpha1.ReasonApplicationsBroken:   {stageArgoCD, "repair or delete the Applications, revert the change, or raise rollout.applications.maxBroken"},
	v1alpha1.ReasonAddOnRemoved:         {stageManager, fixManager},
	v1alpha1.ReasonClusterOffline:       {stageCluster, "check the cluster, its klusterlet and their connection to the hub; it catches up when it returns"},
	v1alpha1.ReasonWorkNotApplied:       {stageWork, "if this lasts, check the cluster's work agent, and the conditions of ManifestWorks " + read.AgentWorkName + " and " + delivery.WorkName + " in namespace CLUSTER"},
	v1alpha1.ReasonAgentNotReady:        {stageAgent, "if this lasts, check that the cluster can pull the agent's image and schedule its pod"},
	v1alpha1.ReasonAgentNotUpdated:      {stageAgent, "if this lasts, check that the cluster can pull the new image and schedule its pod, or roll the chart back; the old agent keeps running until then"},
	v1alpha1.ReasonStaleReport:          {stageAgent, "if this lasts, check the cluster's work agent, and the log of Deployment gitops-policy-agent"},
	v1alpha1.ReasonRevisionMismatch:     {stageAgent, "check that the cluster runs the agent of the manager's release, and undo any edit of its GitOpsInstall"},

	v1alpha1.ReasonNotEnforced:      {fix: "set the policy's remediationAction to enforce, or make the policy match the cluster"},
	v1alpha1.ReasonWaitingForWindow: {fix: "wait for the maintenance window, or add one"},
	v1alpha1.ReasonRivalOwner:       {fix: "retire the other owner, or take what it owns out of the policy; any edit of the policy ends a back-off"},
	v1alpha1.ReasonApplying:         {fix: fixUnderWay},
	v1alpha1.ReasonResolving:        {fix: fixUnderWay},
	v1alpha1.ReasonInstalling:       {fix: fixUnderWay},
	v1alpha1.ReasonUpgrading:        {fix: fixUnderWay},
	v1alpha1.ReasonRemoving:         {fix: fixUnderWay},
	v1alpha1.ReasonMoving:           {fix: fixUnderWay},
	v1alpha1.ReasonMovingOperator:   {fix: fixUnderWay},

	v1alpha1.ReasonOLMNotFound:         {stageOLM, "install OLM on the cluster, or deselect the cluster"},
	v1alpha1.ReasonPackageNotFound:     {stageOLM, "check operator.package and operator.source, or mirror the package"},
	v1alpha1.ReasonNoAllowedVersion:    {stageOLM, "change operator.channel, versions or maxVersion, or set startingCSV"},
	v1alpha1.ReasonHopNotAllowed:       {stageOLM, "add the hop that the message names to operator.versions; set maxVersion to say where to stop"},
	v1alpha1.ReasonNoUpgradePath:       {stageOLM, "choose another operator.channel or version, or mirror the releases in between"},
	v1alpha1.ReasonChannelNotFound:     {stageOLM, "set operator.channel to one that the message lists, or mirror the channel"},
	v1alpha1.ReasonChannelTooOld:       {stageOLM, "set operator.channel to one that has the installed version, or a later one"},
	v1alpha1.ReasonCeilingBelowChannel: {stageOLM, "raise operator.maxVersion into the channel, or go back to the earlier operator.channel"},
	v1alpha1.ReasonResolutionFailed:    {stageOLM, "check the channel and source of each Subscription in the operator's namespace"},
	v1alpha1.ReasonBundleUnpackFailed:  {stageOLM, "check the cluster's mirror and pull secret"},
	v1alpha1.ReasonCatalogUnavailable:  {stageOLM, "check the catalog's pod and image"},
	v1alpha1.ReasonNoFittingNodes:      {stageArgoCD, "add nodes that fit, correct nodePlacement, or set its mode to Preferred"},
}
