package olm

import (
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// The conditions that this package reports.
const (
	operatorReady = v1alpha1.ConditionOperatorReady
	upToDate      = v1alpha1.ConditionOperatorUpToDate
	catalogReady  = v1alpha1.ConditionCatalogReady
)

// A rule adds actions and findings, and says whether the rules after it have to wait.
type rule func(*situation) bool

const (
	carryOn = false
	stop    = true
)

// guards are the cases in which the agent must touch nothing at all.
var guards = []rule{
	(*situation).yieldToProviders,
	(*situation).yieldToRivals,
	(*situation).refuseMultipleInstalls,
	(*situation).awaitNamespace,
}

// rulebook keeps a wanted operator. Each rule may rely on those before it.
var rulebook = []rule{
	(*situation).keepGroup,
	(*situation).keepSubscription,
	(*situation).dropDeadWebhook,
	(*situation).awaitRunningPlan,
	(*situation).noteChannel,
	(*situation).planRoute,
	(*situation).relink,
	(*situation).replaceBrokenRelease,
	(*situation).retryFailedPlan,
	(*situation).deleteStalePlans,
	(*situation).noteAnswer,
	(*situation).reportDeadEnd,
	(*situation).approve,
	(*situation).retryUnpack,
	(*situation).ask,
	(*situation).retryResolution,
	(*situation).awaitOLM,
}

// situation is a snapshot as it bears on one package, and the decision so far.
type situation struct {
	Snapshot
	spec   *v1alpha1.GitOpsInstallSpec
	op     *v1alpha1.OperatorSpec
	pkg    string
	limits operatorversion.Limits

	// subs and csvs are the package's, in any namespace; csvs oldest first. After the guards, there
	// is at most one Subscription, sub, and all are in the home namespace.
	subs []*operatorsv1alpha1.Subscription
	sub  *operatorsv1alpha1.Subscription
	csvs []*installed
	// neighbours are the other Subscriptions of the home namespace.
	neighbours []*operatorsv1alpha1.Subscription
	// requests are the agent's own short-lived Subscriptions. The snapshot's list leaves them out.
	requests []*operatorsv1alpha1.Subscription
	// plans are newest first.
	plans []*installPlan
	// failure is why OLM last failed to resolve sub.
	failure failure

	// records is what the namespace and its OperatorGroup hold. record and notes are as they should be written.
	records map[string]record
	record  record
	notes   notes
	// unstarted means that there is no CSV, and no version that may be installed.
	unstarted bool
	// following is the Subscription's spec as it should be, or nil if there is to be none yet.
	following *operatorsv1alpha1.SubscriptionSpec
	// offChannel means that the policy's channel cannot be followed, so nothing may be upgraded.
	offChannel bool
	// mayUpgrade means that an upgrade may begin now, and next is the release to approve or to ask for.
	mayUpgrade bool
	next       operatorversion.Release
	// deadEnd means that no allowed release is left to try as the next hop.
	deadEnd bool
	// wantsRequest means that OLM could answer a request for next.
	wantsRequest bool

	out Decision
}

// Decide returns the next steps towards a valid spec, and how the operator stands.
func Decide(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) Decision {
	s, refusal := newSituation(spec, snapshot)
	s.summarise()
	switch {
	case refusal != nil:
		s.out.Report(operatorReady, *refusal)
	case s.op.HandedBack():
		s.handBack()
	case s.follow(guards):
	case s.op.Unwanted():
		s.remove()
	default:
		s.keep()
	}
	s.withdrawRequests()
	s.scrubNamespaces()
	return s.out
}

// keep installs the operator, or keeps it as the policy asks.
func (s *situation) keep() {
	s.recall()
	s.follow(rulebook)
	s.remember()
	if s.sub == nil && s.neverInstalled() && s.lacksPermit() {
		// Not even the namespace is created. What the rules found is still worth telling.
		s.out.Actions = nil
		s.out.Report(operatorReady, awaitingAdmission)
	}
	s.reportCatalogs()
	s.reportHealth()
	s.summariseUpgrade()
}

func newSituation(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) (*situation, *action.Finding) {
	s := &situation{Snapshot: *snapshot, spec: spec, op: &spec.Operator, pkg: spec.Operator.PackageName()}
	s.requests, s.Subscriptions = filter(s.Subscriptions, isRequest), slices.DeleteFunc(slices.Clone(s.Subscriptions), isRequest)
	if s.subs = subscriptionsOf(s.pkg, s.Subscriptions); len(s.subs) > 0 {
		s.sub = s.subs[0]
	}
	s.csvs = csvsOf(s.pkg, s.CSVs, s.sub)
	s.neighbours = filter(s.Subscriptions, func(sub *operatorsv1alpha1.Subscription) bool {
		return sub.Namespace == s.Home && sub.Spec != nil && sub.Spec.Package != s.pkg
	})
	s.plans = s.readPlans()
	s.notes, s.failure = readNotes(s.sub), s.readFailure(s.sub)

	var err error
	if s.limits, err = operatorversion.NewLimits(s.op.Versions, s.op.StartingCSV, s.op.MaxVersion); err != nil {
		return s, new(action.NewFinding(action.Blocked, v1alpha1.ReasonInvalidSpec, "nothing is changed until the policy is fixed: %v", err))
	}
	s.limits.ExactCeiling = spec.ExactMaxVersion
	if s.records, err = readRecords(s.Namespace); err != nil {
		return s, new(action.NewFinding(action.Blocked, v1alpha1.ReasonUnreadableRecord,
			"annotation %s of namespace %s cannot be read (%v), so the agent cannot tell which version was installed; repair or remove it",
			RecordLabel, s.Home, err))
	}
	s.addCopies()
	return s, nil
}

func (s *situation) follow(rules []rule) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r(s) })
}

// do adds an action and reports whether it did. Inform keeps no books, so it drops bookkeeping and
// goes on to what enforce would do next.
func (s *situation) do(condition string, act action.Action) bool {
	if act.Bookkeeping && !s.spec.Enforced() {
		return false
	}
	s.out.Do(condition, act)
	return true
}

func (s *situation) report(condition string, outcome action.Outcome, reason, message string, args ...any) {
	s.out.Report(condition, action.NewFinding(outcome, reason, message, args...))
}

// progress is the condition that tells of OLM's work: the install until there is a CSV, and then
// the upgrade.
func (s *situation) progress() string {
	if len(s.csvs) == 0 {
		return operatorReady
	}
	return upToDate
}

// passed reports whether a time has come. If not, it asks for a recheck then.
func (s *situation) passed(t time.Time) bool {
	if s.Now.Before(t) {
		s.out.Recheck(t)
		return false
	}
	return true
}

// await reports work that others are doing, and calls it stalled when the patience runs out.
func (s *situation) await(condition string, since time.Time, reason, fix, message string, args ...any) {
	message = fmt.Sprintf(message, args...)
	if s.passed(since.Add(s.Patience)) {
		s.report(condition, action.Failing, v1alpha1.ReasonInstallStalled, "for more than %s, %s; %s", s.Patience, message, fix)
		return
	}
	s.report(condition, action.Progressing, reason, "%s", message)
}

// newest returns the CSV with the highest version, or nil.
func (s *situation) newest() *installed {
	if len(s.csvs) == 0 {
		return nil
	}
	return s.csvs[len(s.csvs)-1]
}

// running returns the CSV whose operator runs, or nil. Until a new CSV has succeeded, that is the
// one that it is replacing.
func (s *situation) running() (running *installed) {
	for i, csv := range s.csvs {
		if i == 0 || csv.succeeded() {
			running = csv
		}
	}
	return running
}

// settled reports whether the last install or hop has finished.
func (s *situation) settled() bool { return len(s.csvs) == 1 && s.csvs[0].succeeded() }

func (s *situation) hasCSV(csv string) bool {
	return slices.ContainsFunc(s.csvs, func(i *installed) bool { return i.CSV == csv })
}

func (s *situation) deleting() bool {
	return slices.ContainsFunc(s.csvs, func(i *installed) bool { return i.object.DeletionTimestamp != nil })
}

// automatic reports whether the agent may approve upgrades.
func (s *situation) automatic() bool {
	return s.op.UpgradeApproval == v1alpha1.UpgradeAutomatic && s.spec.Hold == "" && !s.offChannel
}

// takesEveryUpgrade reports whether the policy asks for no more than OLM does with an Automatic Subscription.
func (s *situation) takesEveryUpgrade() bool {
	return s.automatic() && s.limits.Unlimited() && len(s.spec.MaintenanceWindows) == 0 && !s.limitedToProven()
}

// windowOpen reports whether a disruption may begin. If not, it says what is waiting.
func (s *situation) windowOpen(condition string, outcome action.Outcome, what string, args ...any) bool {
	if !s.Window.Open {
		s.report(condition, outcome, s.Window.Reason(), "%s %s", fmt.Sprintf(what, args...), s.Window.Waiting())
		s.out.Recheck(s.Window.Opens)
	}
	return s.Window.Open
}
