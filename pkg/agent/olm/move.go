package olm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/clusterinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// A move takes the operator to another namespace. OLM allows only one provider of an API, so the old CSV has to go
// before the new one comes:
//
//  1. The agent copies the install record to the new namespace, with a moveRecord in it. That changes nothing yet,
//     and the copy is removed if the next step may not follow.
//  2. It deletes the Subscription, which begins the move. From then on [Locate] returns the new namespace.
//  3. It deletes the old CSV, and waits until OLM has cleaned up after it.
//  4. The rules that restore a deleted Subscription and CSV install the recorded release.
//  5. It gives the old namespace back, and removes the moveRecord.
type moveRecord struct {
	From     string      `json:"from"`
	Prepared metav1.Time `json:"prepared"`
	// Revision is that of the permit under which the move began. The status may not have it yet if the agent is killed.
	Revision string `json:"revision,omitempty"`
}

// moveTo returns the move that a namespace's record has for a package, or nil.
func moveTo(namespace *corev1.Namespace, pkg string) *moveRecord {
	records, _ := readRecords(namespace) // The decision reports a record that cannot be read.
	return records[pkg].Move
}

// wantsMove reports whether the policy asks for the operator to leave a namespace.
func wantsMove(op *v1alpha1.OperatorSpec, from string) bool {
	to := op.MoveDestination()
	return to != "" && to != from
}

// OtherNamespace returns the namespace that the operator is moving from or to, or "". The snapshot must have its
// OperatorNamespace, Namespace and Recorded.
func OtherNamespace(op *v1alpha1.OperatorSpec, s *Snapshot) string {
	if move := moveTo(s.Namespace, op.PackageName()); move != nil {
		return move.From
	}
	for _, namespace := range s.Recorded {
		if namespace.Name != s.OperatorNamespace && moveTo(namespace, op.PackageName()) != nil {
			return namespace.Name
		}
	}
	if wantsMove(op, s.OperatorNamespace) {
		return op.InstallNamespace()
	}
	return ""
}

// moving reports whether a move to the operator's namespace has begun, and has not ended.
func (s *decider) moving() bool { return s.records[s.pkg].Move != nil }

// awaitsMovedCSV reports whether a move has yet to create the CSV in the new namespace.
func (s *decider) awaitsMovedCSV() bool { return s.moving() && len(s.csvs) == 0 }

// putsBack reports whether a move has yet to create the CSV, and the rules have chosen the channel, the catalog and the
// config that it began with. Without a permit, the rules choose no other release.
func (s *decider) putsBack() bool {
	was := s.records[s.pkg].Subscription
	return s.awaitsMovedCSV() && was != nil && s.wantedSpec != nil &&
		sameChannel(&was.Spec, s.wantedSpec) && equality.Semantic.DeepEqual(was.Spec.Config, s.wantedSpec.Config)
}

// setAsideOldCSVs takes the CSVs that a move is leaving behind out of the snapshot, so that they count neither as a
// second install nor as a rival.
func (s *decider) setAsideOldCSVs() {
	move := s.records[s.pkg].Move
	if move == nil || slices.ContainsFunc(s.csvs, func(i *installedCSV) bool { return i.object.Namespace != move.From }) {
		return
	}
	s.oldCSVs, s.csvs = s.csvs, nil
	s.CSVs = sliceutil.Filter(s.CSVs, func(csv *operatorsv1alpha1.ClusterServiceVersion) bool {
		return !slices.ContainsFunc(s.oldCSVs, func(i *installedCSV) bool { return i.object == csv })
	})
}

// otherEnd returns a decider for the other namespace of a move, and the finding if its record cannot be read. It
// always enforces, so that it drops no action; the caller chooses which to take.
func (s *decider) otherEnd() (*decider, *action.Finding) {
	spec, snapshot := *s.spec, s.Snapshot
	spec.RemediationAction = v1alpha1.Enforce
	snapshot.OperatorNamespace, snapshot.Namespace, snapshot.Groups, snapshot.Plans = s.Other.Name, s.Other.Namespace, s.Other.Groups, s.Other.Plans
	return newDecider(&spec, &snapshot)
}

// doAll adds actions that inform mode reports and that need a permit, and reports whether there are any.
func (s *decider) doAll(actions []action.Action) bool {
	for _, act := range actions {
		act.Bookkeeping = false
		s.do(operatorReady, act)
	}
	return len(actions) > 0
}

// beginMove prepares a move that the policy asks for, and then begins it. While the move waits or cannot be made, the
// other rules manage the operator where it is.
func (s *decider) beginMove() bool {
	if s.sub == nil || s.record.Move != nil || !wantsMove(s.op, s.OperatorNamespace) || s.Other.Name != s.op.InstallNamespace() {
		return proceed
	}
	target, refusal := s.otherEnd()
	if refusal == nil {
		refusal = s.moveObstacle(target)
	}
	move := fmt.Sprintf("the move of the operator from namespace %s to %s", s.OperatorNamespace, s.Other.Name)
	// A move needs no consent for the namespace that it leaves, so it does not adopt a Subscription that would.
	leftAsItIs := len(s.wouldBlock(s.sub)) > 0
	switch {
	case refusal != nil && (refusal.Outcome > action.Progressing || s.Window.Open):
		s.moveRefusal = new(action.NewFinding(refusal.Outcome, refusal.Reason, "%s has not begun, because %s", move, refusal.Message))
		if refusal.Outcome > action.Progressing {
			s.decision.Report(operatorReady, *s.moveRefusal)
		}
		return leftAsItIs && refusal.Outcome == action.Progressing
	case !s.Window.Open && (s.spec.Enforced() || refusal != nil):
		s.moveRefusal = new(action.NewFinding(action.Progressing, s.Window.Reason(), "%s %s", move, s.Window.Waiting()))
		s.decision.Recheck(s.Window.Opens)
		return leftAsItIs
	}
	s.wantedSpec = s.sub.Spec
	begin := action.Delete(s.sub, "move the operator to namespace %s at the same version, %s, by deleting Subscription %s and its CSV",
		s.Other.Name, s.newest().Version, name(s.sub))
	if !s.spec.Enforced() {
		s.do(operatorReady, begin)
		return leftAsItIs
	}
	s.preparingMove = true
	s.report(operatorReady, action.Progressing, v1alpha1.ReasonMovingOperator, "%s is beginning", move)
	return s.doAll(s.prepareMove(target)) || s.do(operatorReady, begin)
}

// prepareMove returns the next writes that give the new namespace all that is needed to restore the operator there.
func (s *decider) prepareMove(target *decider) []action.Action {
	if target.Namespace == nil {
		namespace := withMonitoringLabel(&corev1.Namespace{ObjectMeta: createdMeta("", target.OperatorNamespace)})
		return []action.Action{action.Create(namespace, "create namespace %s", namespace.Name)}
	}
	if len(target.Groups) == 0 {
		target.ensureOperatorGroup()
		return target.decision.Actions
	}
	move := target.records[s.pkg].Move
	if move == nil || move.From != s.OperatorNamespace {
		// The moveRecord goes first and alone, so that the agent can find and remove whatever it writes next.
		target.records[s.pkg] = installRecord{Move: &moveRecord{From: s.OperatorNamespace, Prepared: metav1.NewTime(s.Now)}}
		return []action.Action{action.Patch(target.Namespace, withRecords(target.Namespace, target.records, true), "record the move on namespace %s", target.OperatorNamespace)}
	}
	sub := s.sub.DeepCopy()
	s.recordAdoption(sub)
	sub.Spec.InstallPlanApproval = operatorsv1alpha1.ApprovalManual
	target.record = s.record
	target.record.Move = &moveRecord{From: move.From, Prepared: move.Prepared, Revision: orEmpty(s.spec.Permit).Revision}
	target.record.setSubscription(sub)
	target.saveRecord()
	return target.decision.Actions
}

// cancelPreparedMove removes the record of a move that has not begun and may not begin now, in inform mode too.
// Otherwise anyone who deleted the Subscription later would begin it.
func (s *decider) cancelPreparedMove() {
	if s.moving() || s.preparingMove || moveTo(s.Other.Namespace, s.pkg) == nil ||
		len(s.subs)+len(s.csvs) == 0 || slices.ContainsFunc(s.subs, func(sub *operatorsv1alpha1.Subscription) bool { return sub.Namespace == s.Other.Name }) {
		return
	}
	target, refusal := s.otherEnd()
	if refusal != nil {
		return
	}
	target.deleteRecord()
	actions := target.decision.Actions
	for i := range actions {
		actions[i].Cleanup = true
	}
	s.decision.Actions = append(actions, s.decision.Actions...)
}

// continueMove takes a move that has begun to its end, whatever the window, the permit and the consent now are.
func (s *decider) continueMove() bool {
	move := s.record.Move
	if move == nil {
		return proceed
	}
	s.decision.BegunRevision = move.Revision
	old, _ := s.otherEnd()
	// A CSV can succeed while its plan still runs, and the plan then replaces the conversion webhook.
	arrived := s.installFinished() && !s.planRunning()
	if arrived && !s.giveBack(old) {
		s.record.Move = nil
		return s.op.HandedBack()
	}
	s.report(operatorReady, action.Progressing, v1alpha1.ReasonMovingOperator, "the operator is moving from namespace %s to %s", move.From, s.OperatorNamespace)
	if recorded := s.record.Subscription; recorded != nil {
		s.wantedSpec = recorded.Spec.DeepCopy()
		s.wantedSpec.StartingCSV = s.record.CSV
	}
	if arrived {
		return stop
	}
	s.deleteOldPlans(old)
	return len(s.csvs) == 0 && s.removeOldCSVs(old)
}

// removeOldCSVs deletes the CSVs of the old namespace, and reports whether the new Subscription still has to wait.
func (s *decider) removeOldCSVs(old *decider) bool {
	for _, csv := range s.oldCSVs {
		// Somebody may have approved an upgrade just as the move began.
		s.record.recordInstalled(csv.Release)
	}
	if p := old.runningPlan(); p != nil {
		s.reportWaiting(operatorReady, s.record.Move.Prepared.Time, v1alpha1.ReasonMovingOperator, p.failure(), "OLM is running InstallPlan %s", name(p))
		return true
	}
	for _, csv := range s.oldCSVs {
		if since := csv.object.DeletionTimestamp; since != nil {
			// OLM's finalizer deletes the operator's cluster roles, some of which the new CSV creates under the same names.
			s.reportWaiting(operatorReady, since.Time, v1alpha1.ReasonMovingOperator, "look at its finalizers", "CSV %s is being deleted", name(csv.object))
		} else if s.canReinstall() {
			s.do(operatorReady, action.Delete(csv.object, "delete CSV %s, to finish the move to namespace %s", name(csv.object), s.OperatorNamespace))
		}
	}
	switch {
	case len(s.oldCSVs) > 0:
		return true
	case s.CopiedCSV != nil:
		// OLM would take its copy of the old CSV for the new one, and create none.
		return s.do(operatorReady, action.Delete(s.CopiedCSV, "delete OLM's copy %s of the old CSV", name(s.CopiedCSV)))
	}
	// OLM fails a CSV while another OperatorGroup claims its APIs. If the claim stays, that failure names it.
	return s.sub == nil && slices.ContainsFunc(old.Groups, claimsArgoCD) && !s.timeReached(s.record.Move.Prepared.Add(s.Patience))
}

// canReinstall reports whether OLM could still install the recorded CSV, and reports the wait if not. The agent may
// have been away for long since it checked that and deleted the Subscription.
func (s *decider) canReinstall() bool {
	if s.wantedSpec == nil {
		return true
	}
	asked := s.wantedSpec.DeepCopy()
	asked.Channel = cmp.Or(s.op.Channel, asked.Channel)
	asked.CatalogSource = cmp.Or(s.op.Source, asked.CatalogSource)
	asked.CatalogSourceNamespace = cmp.Or(s.op.SourceNamespace, asked.CatalogSourceNamespace)
	const keeps = "the operator keeps running in namespace %s, with no Subscription, since %s"
	switch from, down := s.record.Move.From, s.catalogsDown(); {
	case len(down) > 0:
		s.report(operatorReady, action.Failing, v1alpha1.ReasonOperatorMoveWaiting, keeps, from, "OLM cannot reach CatalogSource "+text.List(names(down))+"; repair or delete it")
	case s.keepsChannel(s.wantedSpec):
		return true
	case !s.keepsChannel(asked):
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonOperatorMoveBlocked, keeps, from,
			"its catalog no longer serves "+s.record.CSV+"; choose an operator.channel and source that have it, or create the Subscription there again")
	case s.lacksPermit():
		s.report(upToDate, action.Progressing, v1alpha1.ReasonWaitingForAdmission, "finishing the move from another channel or catalog %s", window.WaitingForPermit)
	default:
		return true
	}
	return false
}

func claimsArgoCD(group *operatorsv1.OperatorGroup) bool {
	apis := strings.Split(group.Annotations[operatorsv1.OperatorGroupProvidedAPIsAnnotationKey], ",")
	return slices.ContainsFunc(apis, func(api string) bool { return strings.HasPrefix(api, "ArgoCD.") })
}

// deleteOldPlans deletes the package's InstallPlans in the old namespace, and those that wait only because its
// Subscription was Manual. It keeps a neighbour's finished plans, and reports whether any other is left.
func (s *decider) deleteOldPlans(old *decider) (left bool) {
	automatic := !slices.ContainsFunc(old.neighbours, isManual)
	for _, p := range old.plans {
		waits := p.awaitsApproval() && (p.ours != nil || automatic)
		unused := p.Spec.Approved && !p.running() && p.ours != nil && len(p.others)+len(p.referrers) == 0
		if left = left || waits || unused; unused && p.DeletionTimestamp == nil || waits && p.pending() && p.deletable() {
			s.do(operatorReady, action.Delete(p.InstallPlan, "delete InstallPlan %s, since the operator has left that namespace", name(p)))
		}
	}
	return left
}

// giveBack removes what the agent and the operator have left in the old namespace, and reports whether that is still
// in progress.
func (s *decider) giveBack(old *decider) bool {
	if old.Namespace == nil || old.Namespace.DeletionTimestamp != nil {
		return false
	}
	if s.deleteOldPlans(old) {
		s.reportWaiting(operatorReady, s.records[s.pkg].Move.Prepared.Time, v1alpha1.ReasonMovingOperator, "check that OLM's catalog operator is running",
			"OLM is planning namespace %s again, now that the operator has left it", old.OperatorNamespace)
		return true
	}
	old.deleteRecord()
	return s.doAll(clusterinfo.Release(old.Namespace, s.Other.ClusterInfo)) || s.doAll(old.decision.Actions)
}

// abandonMove gives the old namespace back if the operator is to be removed halfway through a move, and reports
// whether that is still in progress.
func (s *decider) abandonMove() bool {
	if !s.moving() {
		return false
	}
	old, _ := s.otherEnd()
	return s.giveBack(old)
}

// keepsChannel reports whether a move has yet to install its release, and can do so from the channel and the catalog
// that it began with. An edit of the policy's channel then waits for the move.
func (s *decider) keepsChannel(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	channel, listed := s.channelOf(spec)
	return s.awaitsMovedCSV() && !catalogDown(s.catalog(spec)) && (!listed || channel.Has(s.record.CSV))
}

// mayRestore reports whether the policy lets a release be installed again. A move puts back what it took away, even if
// the policy has changed since.
func (s *decider) mayRestore(r operatorversion.Release) bool {
	return s.limits.Lists(r) || s.moving() && !s.record.Unconfirmed && r.CSV == s.record.CSV
}

// moveHint returns the end of a message that says how to move an operator that is not in the policy's namespace, or "".
func (s *decider) moveHint() string {
	if s.op.Namespace == "" || s.op.Namespace == s.OperatorNamespace || s.op.Acknowledges(v1alpha1.MoveNamespace) {
		return ""
	}
	return fmt.Sprintf("; to move the operator to namespace %s, add %s to operator.acknowledge", s.op.Namespace, v1alpha1.MoveNamespace)
}
