package status

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// chainStage is a link of the chain from a policy to Argo CD.
type chainStage string

const (
	stagePlacement chainStage = "Placement"
	stageManager   chainStage = "Manager"
	stagePolicy    chainStage = "Policy"
	stageTemplate  chainStage = "Template"
	stageCluster   chainStage = "Cluster"
	stageRollout   chainStage = "Rollout"
	stageWork      chainStage = "ManifestWork"
	stageAgent     chainStage = "Agent"
	stageOLM       chainStage = "OLM"
	stageArgoCD    chainStage = "ArgoCD"
	stageObjects   chainStage = "Objects"
)

// The reasons that only why and report give.
const (
	reasonNotEnabled       = "NotEnabled"
	reasonNotSelected      = "NotSelected"
	reasonPlacementMissing = "PlacementNotFound"
	reasonEndOfChannel     = "EndOfChannel"
)

const (
	fixManager = "if this lasts, check that the manager is running, and read its log"
	fixOCM     = "if this lasts, check OCM's add-on manager, and that every Placement in the ClusterManagementAddOn exists"
)

// explanation is the answer of why. A cluster that is not blocked has a cause if an upgrade waits.
type explanation struct {
	Cluster string `json:"cluster"`
	Policy  string `json:"policy,omitempty"`
	// RolloutStage is the stage of the policy's rollout that the cluster is in.
	RolloutStage string `json:"rolloutStage,omitempty"`
	Installed    string `json:"installedVersion,omitempty"`
	clusterRoute
	Blocked bool `json:"blocked"`
	chainCause
}

type chainCause struct {
	Stage   chainStage `json:"stage,omitempty"`
	Reason  string     `json:"reason,omitempty"`
	Message string     `json:"message,omitempty"`
	Fix     string     `json:"fix,omitempty"`
}

// explainCluster checks each stage in turn. The commands that it suggests begin with the plugin's name.
func explainCluster(chain *clusterChain, plugin string) explanation {
	answer := explanation{Cluster: chain.cluster.Name, RolloutStage: chain.stageName(), Blocked: true}
	if chain.target != nil {
		s := SummariseCluster(chain.target)
		answer.Policy, answer.Installed, answer.clusterRoute = s.Policy, s.Installed, s.clusterRoute
	}
	cause := chain.hubCause(plugin)
	switch {
	case cause != nil:
	case chain.brokeApplications():
		cause = chain.causeOf(stageArgoCD, v1alpha1.ReasonApplicationsBroken, chain.target.Spec.Admission.Message)
	case chain.target.Status.Compliant != v1alpha1.Compliant:
		cause = chain.reportedCause(plugin)
	default:
		answer.Blocked, cause = false, chain.waitingUpgrade(plugin)
	}
	if cause != nil {
		answer.chainCause = chainCause{cause.Stage, output.Clean(cause.Reason), output.Clean(cause.Message), output.Clean(cause.Fix)}
	}
	return answer
}

// brokeApplications reports whether a cluster that is otherwise healthy has failed its rollout because of its Applications.
func (chain *clusterChain) brokeApplications() bool {
	spec, status := &chain.target.Spec, &chain.target.Status
	return spec.Admission != nil && spec.Admission.Result == v1alpha1.AdmissionFailed && status.HealthySince != nil &&
		status.Applications != nil && status.Applications.Broken+status.Applications.Progressing > 0
}

// hubCause returns why the hub has no report on the policy's present spec, or nil.
func (chain *clusterChain) hubCause(plugin string) *chainCause {
	if chain.addOn == nil {
		return chain.placementCause()
	}
	if chain.noManager != nil {
		return chain.noManager
	}
	if chain.target == nil {
		return &chainCause{stageManager, reasonStaleStatus, "the cluster has the add-on, but no GitOpsTarget yet", fixManager}
	}
	hold := chain.target.Spec.Hold
	switch s := SummariseCluster(chain.target); {
	case chain.policy != nil && chain.policy.Status.ObservedGeneration != chain.policy.Generation:
		return &chainCause{stageManager, reasonStaleStatus, summarisePolicy(chain.policy).Message, fixManager}
	case hold != nil && hold.Reason != v1alpha1.ReasonWaitingForRollout:
		return chain.causeOf(stagePolicy, hold.Reason, hold.Message)
	case chain.policy == nil || attachment.FollowedPolicy(chain.target) != attachment.Ref(chain.policy):
		return &chainCause{stageManager, reasonStaleStatus, "the manager has not yet seen that the add-on's policy has changed or gone", fixManager}
	case !resolve.Online(chain.cluster):
		// A rollout skips an offline cluster, so this comes first.
		return chain.causeOf(stageCluster, v1alpha1.ReasonClusterOffline, "the ManagedCluster is not Available")
	case hold != nil:
		return chain.rolloutCause(plugin)
	case s.Stale:
		unanswered := &chainCause{stageAgent, s.Reason, s.Message, "wait: if no answer comes within a few minutes, the manager records why"}
		return cmp.Or(chain.works.cause(chain.cluster.Name, chain.target.Spec.Install), unanswered)
	}
	return nil
}

func (chain *clusterChain) placementCause() *chainCause {
	if chain.management == nil {
		return causeAt(stagePlacement, manager.NotInstalled())
	}
	if chain.management.Spec.InstallStrategy.Type != addonv1beta1.AddonInstallStrategyPlacements {
		return &chainCause{stagePlacement, reasonNotEnabled, "the install strategy is Manual, and the cluster does not have the add-on",
			fmt.Sprintf("create ManagedClusterAddOn %s in namespace %s", v1alpha1.AddOnName, chain.cluster.Name)}
	}
	var all, missing, selecting []string
	for _, p := range chain.attachments.Placements {
		if all = append(all, p.String()); p.Object == nil {
			missing = append(missing, p.String())
		}
	}
	for _, p := range chain.attachments.Selecting(chain.cluster.Name) {
		selecting = append(selecting, p.String())
	}
	switch {
	case len(missing) > 0:
		return &chainCause{stagePlacement, reasonPlacementMissing, "the ClusterManagementAddOn lists Placements that do not exist: " + text.List(missing),
			"create them, or take them out of its install strategy"}
	case len(selecting) > 0:
		return &chainCause{stagePlacement, v1alpha1.ReasonWaitingForOCM, "Placement " + text.List(selecting) + " selects the cluster, but OCM has not created its add-on", fixOCM}
	}
	if cause := missingSet(chain.cluster, chain.sets); cause != nil && chain.sets != nil {
		return cause
	}
	message := fmt.Sprintf("no Placement selects the cluster, whose set is %s; the add-on's Placements are: %s",
		cmp.Or(chain.cluster.Labels[clusterv1beta2.ClusterSetLabel], "not named"), cmp.Or(text.List(all), "none"))
	fix := "give the ManagedCluster the labels that one of them selects, such as " + clusterv1beta2.ClusterSetLabel + "=SET"
	for _, taint := range chain.cluster.Spec.Taints {
		fix += "; the Placement must also tolerate its taint " + taint.Key
	}
	return &chainCause{stagePlacement, reasonNotSelected, message, fix}
}

// rolloutCause says what the rollout that a cluster waits for is itself waiting for.
func (chain *clusterChain) rolloutCause(plugin string) *chainCause {
	ref, status := attachment.Ref(chain.policy), chain.policy.Status.Rollout
	switch {
	case status != nil && status.State == v1alpha1.RolloutHalted:
		fix := "correct the policy as the message says"
		if len(status.Failures) > 0 {
			fix = fmt.Sprintf("fix or revert what failed: %s why %s", plugin, status.Failures[0].Name)
		}
		return &chainCause{stageRollout, v1alpha1.ReasonRolloutHalted, "the rollout is halted: " + status.Message, fix}
	case chain.policy.Spec.Rollout != nil && chain.policy.Spec.Rollout.Paused:
		return &chainCause{stageRollout, v1alpha1.ReasonRolloutPaused, "the cluster waits for its turn, and the rollout is paused", fmt.Sprintf("%s resume %s", plugin, ref)}
	}
	if cause := chain.signOffCause(plugin); cause != nil {
		return cause
	}
	if opens := chain.windowOpens(); !opens.IsZero() {
		return &chainCause{stageRollout, v1alpha1.ReasonWaitingForWindow,
			"the cluster waits for its turn, which for an upgrade or a restart cannot come before its maintenance window opens at " + opens.UTC().Format(time.RFC3339),
			knownReasons[v1alpha1.ReasonWaitingForWindow].fix}
	}
	message := "the cluster waits for its turn"
	if status != nil && status.Message != "" {
		message += ", and the rollout says: " + status.Message
	}
	return &chainCause{stageRollout, v1alpha1.ReasonWaitingForRollout, message, fmt.Sprintf("wait, and follow it with: %s status %s --watch", plugin, ref)}
}

// windowOpens returns when the cluster's next maintenance window opens, or zero if it waits for none.
// A first install, a policy that informs, and a change that lacks only the permit need no window.
func (chain *clusterChain) windowOpens() time.Time {
	waiting := waitingChange(chain.target)
	if chain.target.Status.InstalledVersion == "" || !chain.policy.Spec.Enforced() || waiting != nil && waiting.Reason == v1alpha1.ReasonWaitingForAdmission {
		return time.Time{}
	}
	schedule, err := window.Parse(chain.policy.Spec.MaintenanceWindows)
	if given := chain.target.Spec.Install; err != nil && given != nil {
		// The windows have templates, which the manager resolved for the spec that the cluster has.
		schedule, _ = window.Parse(given.MaintenanceWindows)
	}
	return schedule.At(chain.now).Opens
}

// admissionCause says why the hub gives no permit to a cluster whose agent waits for one.
func (chain *clusterChain) admissionCause(message, plugin string) *chainCause {
	cause := chain.rolloutCause(plugin)
	if cause.Reason == v1alpha1.ReasonWaitingForRollout {
		cause.Reason = v1alpha1.ReasonWaitingForAdmission
	}
	cause.Message = message + "; " + cause.Message
	return cause
}

func (chain *clusterChain) promotionCause(what, plugin string) *chainCause {
	source, _ := chain.policy.Source()
	cause := &chainCause{stageRollout, v1alpha1.ReasonWaitingForPromotion, fmt.Sprintf("%s waits to be promoted from %s", what, source),
		fmt.Sprintf("all of that policy's clusters must run it, and stay Ready for soakTime: %s status %s", plugin, source)}
	if promoted := meta.FindStatusCondition(chain.policy.Status.Conditions, v1alpha1.ConditionPromoted); promoted != nil {
		cause.Message += fmt.Sprintf(" (%s: %s)", promoted.Reason, promoted.Message)
	}
	return cause
}

// reportedCause returns the cause that the target gives for not being Ready.
func (chain *clusterChain) reportedCause(plugin string) *chainCause {
	s := SummariseCluster(chain.target)
	switch s.Reason {
	case v1alpha1.ReasonWaitingForPromotion:
		return chain.promotionCause("the version to install", plugin)
	case v1alpha1.ReasonWaitingForAdmission:
		return chain.admissionCause(s.Message, plugin)
	case v1alpha1.ReasonBelowMinVersion:
		if cause := chain.waitingUpgrade(plugin); cause != nil {
			cause.Message = s.Message + "; " + cause.Message
			return cause
		}
	case v1alpha1.ReasonWorkNotApplied:
		// The target's message has the error, if there is one. The works show which of the two is meant.
		if cause := chain.works.cause(chain.cluster.Name, chain.target.Spec.Install); cause != nil {
			cause.Message += "; " + s.Message
			return cause
		}
	}
	// Ready copies its reason from one of the agent's other conditions, which tells the stage.
	for _, conditionType := range v1alpha1.InstallConditions {
		c := meta.FindStatusCondition(chain.target.Status.Conditions, conditionType)
		if stage, known := conditionStages[conditionType]; known && c != nil && c.Reason == s.Reason {
			return chain.causeOf(stage, s.Reason, s.Message)
		}
	}
	return chain.causeOf(stageAgent, s.Reason, s.Message)
}

// causeOf adds the fix to a reason. The stage in knownReasons, if there is one, replaces the given stage.
func (chain *clusterChain) causeOf(stage chainStage, reason, message string) *chainCause {
	known := knownReasons[reason]
	stage = cmp.Or(known.stage, stage)
	return &chainCause{stage, reason, message, strings.ReplaceAll(cmp.Or(known.fix, stageFixes[stage]), "CLUSTER", chain.cluster.Name)}
}

func (a explanation) write(w io.Writer) {
	switch {
	case a.Blocked:
		output.Printf(w, "%s is blocked at: %s\n", a.Cluster, a.Stage)
	case a.Reason != "":
		output.Printf(w, "%s is Compliant, and an upgrade is held at: %s\n", a.Cluster, a.Stage)
	default:
		output.Printf(w, "%s is Compliant, and nothing blocks it.\n", a.Cluster)
	}
	for _, field := range [][2]string{
		{"Policy", a.Policy}, {"Stage", a.RolloutStage}, {"Installed", a.Installed}, {"Destination", a.destinationText()}, {"Channel", a.channelText()},
		{"Reason", a.Reason}, {"Cause", a.Message}, {"Fix", a.Fix},
	} {
		if field[1] != "" {
			output.Printf(w, "  %-13s%s\n", field[0]+":", output.Clean(field[1]))
		}
	}
}

// sentence returns the cause and its fix on one line.
func (c *chainCause) sentence() string { return output.Clean(c.Message + "; " + c.Fix) }

// causeAt returns the manager's problem, which may be nil, as a cause.
func causeAt(stage chainStage, problem *manager.Problem) *chainCause {
	if problem == nil {
		return nil
	}
	return &chainCause{stage, problem.Reason, problem.Message, problem.Fix}
}
