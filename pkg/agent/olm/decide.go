package olm

import (
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// The conditions that this package reports.
const (
	operatorReady = v1alpha1.ConditionOperatorReady
	upToDate      = v1alpha1.ConditionOperatorUpToDate
	catalogReady  = v1alpha1.ConditionCatalogReady
)

// A rule adds actions and findings to the decision. It returns stop to skip the rules after it, and otherwise proceed.
type rule func(*decider) bool

const (
	proceed = false
	stop    = true
)

// guards detect the cases in which the agent must not touch the operator at all.
var guards = []rule{
	(*decider).stopForOtherProvider,
	(*decider).stopForRivals,
	(*decider).refuseMultipleInstalls,
	(*decider).awaitNamespace,
}

// installRules install, repair and upgrade the operator. Each rule may assume that those before it returned proceed.
var installRules = []rule{
	(*decider).continueMove,
	(*decider).beginMove,
	(*decider).ensureOperatorGroup,
	(*decider).ensureSubscription,
	(*decider).disableUnservedWebhook,
	(*decider).awaitRunningPlan,
	(*decider).recordChannelChange,
	(*decider).chooseNextHop,
	(*decider).repairSubscriptionStatus,
	(*decider).replaceBrokenRelease,
	(*decider).retryFailedPlan,
	(*decider).deleteStalePlans,
	(*decider).recordRouteAnswer,
	(*decider).reportNoUpgradePath,
	(*decider).approve,
	(*decider).retryUnpack,
	(*decider).createRequest,
	(*decider).retryResolution,
	(*decider).awaitOLM,
}

// decider is a snapshot, the facts derived from it about one package, and the decision so far.
type decider struct {
	Snapshot
	spec   *v1alpha1.GitOpsInstallSpec
	op     *v1alpha1.OperatorSpec
	pkg    string
	limits operatorversion.Rules

	// subs and csvs are the package's Subscriptions and CSVs in any namespace, csvs oldest first. Once the guards have
	// passed, there is at most one Subscription, sub, and all are in the operator's namespace.
	subs []*operatorsv1alpha1.Subscription
	sub  *operatorsv1alpha1.Subscription
	csvs []*installedCSV
	// oldCSVs are the package's CSVs in the namespace that it is moving from (see move.go). They are removed from CSVs.
	oldCSVs []*installedCSV
	// neighbours are the Subscriptions of other packages in the operator's namespace.
	neighbours []*operatorsv1alpha1.Subscription
	// requests are the agent's own short-lived Subscriptions (see request.go). They are removed from Subscriptions.
	requests []*operatorsv1alpha1.Subscription
	// plans are newest first.
	plans []*installPlan
	// failure is why OLM last failed to resolve sub.
	failure resolutionFailure

	// records are stored on the namespace and its OperatorGroup, by package. record and notes are the values to store
	// next.
	records map[string]installRecord
	record  installRecord
	notes   notes
	// nothingToInstall means that there is no CSV, and no version that may be installed.
	nothingToInstall bool
	// wantedSpec is the Subscription's desired spec, or nil if no Subscription should be created yet.
	wantedSpec *operatorsv1alpha1.SubscriptionSpec
	// channelUnusable means that the Subscription cannot use the policy's channel, so nothing may be upgraded.
	channelUnusable bool
	// mayUpgrade means that an upgrade may begin now. next is the release to approve or to request.
	mayUpgrade bool
	next       operatorversion.Release
	// noNextHop means that no allowed release is left to try as the next hop.
	noNextHop bool
	// wantsRequest means that the agent needs a request for next, and that OLM is able to answer one.
	wantsRequest bool
	// preparingMove means that a move may begin now. moveRefusal is why one that the policy asks for may not.
	preparingMove bool
	moveRefusal   *action.Finding

	decision Decision
}

// Decide returns the next steps towards a valid spec, and the state of the operator.
func Decide(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) Decision {
	s, refusal := newDecider(spec, snapshot)
	s.summarise()
	switch {
	case refusal != nil:
		s.decision.Report(operatorReady, *refusal)
	case s.op.HandedBack() && !s.moving():
		s.handBack()
	case s.runRules(guards):
	case s.op.Unwanted():
		if !s.abandonMove() {
			s.remove()
		}
	default:
		s.reconcileInstall()
	}
	s.cancelPreparedMove()
	s.withdrawRequests()
	s.scrubNamespaces()
	return s.decision
}

// reconcileInstall installs the operator, or brings the existing install in line with the policy.
func (s *decider) reconcileInstall() {
	s.refreshRecord()
	s.runRules(installRules)
	s.saveRecord()
	if s.sub == nil && s.neverInstalled() && s.lacksPermit() {
		// Without a permit nothing is created, not even the namespace. The rules' findings are still reported.
		s.decision.Actions = nil
		s.decision.Report(operatorReady, awaitingAdmission)
	}
	s.reportCatalogs()
	s.reportHealth()
	if s.moveRefusal != nil {
		s.decision.Report(operatorReady, *s.moveRefusal)
	}
	s.summariseUpgrade()
	s.decision.Summary.PuttingBack = s.putsBack()
}

func newDecider(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) (*decider, *action.Finding) {
	s := &decider{Snapshot: *snapshot, spec: spec, op: &spec.Operator, pkg: spec.Operator.PackageName()}
	s.requests, s.Subscriptions = sliceutil.Filter(s.Subscriptions, IsRequest), slices.DeleteFunc(slices.Clone(s.Subscriptions), IsRequest)
	if s.subs = subscriptionsOf(s.pkg, s.Subscriptions); len(s.subs) > 0 {
		s.sub = s.subs[0]
	}
	s.csvs = csvsOf(s.pkg, s.CSVs, s.sub)
	s.neighbours = sliceutil.Filter(s.Subscriptions, func(sub *operatorsv1alpha1.Subscription) bool {
		return sub.Namespace == s.OperatorNamespace && sub.Spec != nil && sub.Spec.Package != s.pkg
	})
	s.plans = s.readPlans()
	s.notes, s.failure = readNotes(s.sub), s.readFailure(s.sub)

	var err error
	if s.limits, err = operatorversion.RulesOf(spec); err != nil {
		return s, new(action.NewFinding(action.Blocked, v1alpha1.ReasonInvalidSpec, "nothing is changed until the policy is fixed: %v", err))
	}
	if s.records, err = readRecords(s.Namespace); err != nil {
		return s, new(action.NewFinding(action.Blocked, v1alpha1.ReasonUnreadableRecord,
			"%v, so the agent cannot tell which version was installed; repair or remove it", err))
	}
	s.addCopies()
	s.setAsideOldCSVs()
	return s, nil
}

func (s *decider) runRules(rules []rule) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r(s) })
}

// do adds an action and reports whether it did. In inform mode it drops bookkeeping actions, so that the rules go on
// to what enforce would do next.
func (s *decider) do(condition string, act action.Action) bool {
	if act.Bookkeeping && !s.spec.Enforced() {
		return false
	}
	s.decision.Do(condition, act)
	return true
}

func (s *decider) report(condition string, outcome action.Outcome, reason, message string, args ...any) {
	s.decision.Report(condition, action.NewFinding(outcome, reason, message, args...))
}

// progressCondition returns the condition that reports OLM's progress: OperatorReady until there is a CSV, and then
// OperatorUpToDate.
func (s *decider) progressCondition() string {
	if len(s.csvs) == 0 {
		return operatorReady
	}
	return upToDate
}

// timeReached reports whether a time has come. If not, it asks for a recheck at that time.
func (s *decider) timeReached(t time.Time) bool {
	if s.Now.Before(t) {
		s.decision.Recheck(t)
		return false
	}
	return true
}

// reportWaiting reports that the agent is waiting for OLM or another controller. After Patience, it reports
// InstallStalled with the fix.
func (s *decider) reportWaiting(condition string, since time.Time, reason, fix, message string, args ...any) {
	message = fmt.Sprintf(message, args...)
	if s.timeReached(since.Add(s.Patience)) {
		s.report(condition, action.Failing, v1alpha1.ReasonInstallStalled, "for more than %s, %s; %s", s.Patience, message, fix)
		return
	}
	s.report(condition, action.Progressing, reason, "%s", message)
}

// newest returns the CSV with the highest version, or nil.
func (s *decider) newest() *installedCSV {
	if len(s.csvs) == 0 {
		return nil
	}
	return s.csvs[len(s.csvs)-1]
}

// running returns the CSV whose operator runs, or nil. Until a new CSV has succeeded, that is the
// one that it is replacing.
func (s *decider) running() (running *installedCSV) {
	for i, csv := range s.csvs {
		if i == 0 || csv.succeeded() {
			running = csv
		}
	}
	return running
}

// installFinished reports whether the last install or upgrade has finished: there is one CSV, and it has succeeded.
func (s *decider) installFinished() bool { return len(s.csvs) == 1 && s.csvs[0].succeeded() }

func (s *decider) hasCSV(csv string) bool {
	return slices.ContainsFunc(s.csvs, func(i *installedCSV) bool { return i.CSV == csv })
}

func (s *decider) deleting() bool {
	return slices.ContainsFunc(s.csvs, func(i *installedCSV) bool { return i.object.DeletionTimestamp != nil })
}

// approvesUpgrades reports whether the agent may approve upgrades.
func (s *decider) approvesUpgrades() bool {
	return s.op.UpgradeApproval == v1alpha1.UpgradeAutomatic && s.spec.Hold == "" && !s.channelUnusable
}

// takesEveryUpgrade reports whether the policy approves every upgrade at once, as OLM does for an Automatic
// Subscription.
func (s *decider) takesEveryUpgrade() bool {
	return s.approvesUpgrades() && s.limits.Unlimited() && len(s.spec.MaintenanceWindows)+len(s.spec.ApprovedVersions) == 0 && !s.limitedToProven()
}

// windowOpen reports whether a disruptive change may begin. If not, it reports what is waiting.
func (s *decider) windowOpen(condition string, outcome action.Outcome, what string, args ...any) bool {
	if !s.Window.Open {
		s.report(condition, outcome, s.Window.Reason(), "%s %s", fmt.Sprintf(what, args...), s.Window.Waiting())
		s.decision.Recheck(s.Window.Opens)
	}
	return s.Window.Open
}
