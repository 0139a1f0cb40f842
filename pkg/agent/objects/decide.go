package objects

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// Decision is the output of [Decide].
type Decision struct {
	// Actions are in order. Each should be tried even if an earlier one has failed.
	Actions []action.Action
	// Findings are about one object each.
	Findings  []action.Finding
	RecheckAt time.Time
	// Waiting is true while an item cannot be applied yet.
	Waiting bool
	// NeedsInstances are the namespaces that must be added to [Snapshot.Instances] before a write can be decided.
	NeedsInstances []string
	// ArgoCDs are the items that are Argo CD instances and exist. An item that does not exist has a finding or an action.
	ArgoCDs []types.NamespacedName

	// states has an entry for each item.
	states []action.ObjectState
	// defaultFinding is reported when there is no other finding. It is empty if the policy has no items.
	defaultFinding action.Finding
}

// Result merges the findings into one, which has the reason of the worst and the messages of all.
func (d *Decision) Result() action.Result {
	result := action.Result{RecheckAt: d.RecheckAt, Objects: d.states}
	for _, act := range d.Actions {
		result.Do(v1alpha1.ConditionObjectsReady, act)
	}
	findings := slices.SortedStableFunc(slices.Values(d.Findings), func(a, b action.Finding) int {
		// The hub gives a permit only if it sees one of these reasons, so they come before any other wait.
		order := []string{v1alpha1.ReasonFrozen, v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonWaitingForAdmission}
		return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), cmp.Compare(slices.Index(order, b.Reason), slices.Index(order, a.Reason)))
	})
	sum := d.defaultFinding
	if len(findings) > 0 {
		messages := make([]string, len(findings))
		for i, finding := range findings {
			messages[i] = finding.Message
		}
		sum = findings[0]
		sum.Message = strings.Join(messages, "; ")
	}
	if sum.Reason != "" {
		result.Report(v1alpha1.ConditionObjectsReady, sum)
	}
	return result
}

// Recheck asks for another pass at t, or earlier. It ignores the zero time.
func (d *Decision) Recheck(t time.Time) {
	if !t.IsZero() && (d.RecheckAt.IsZero() || t.Before(d.RecheckAt)) {
		d.RecheckAt = t
	}
}

type decider struct {
	*Snapshot
	Decision
	spec   *v1alpha1.GitOpsInstallSpec
	policy v1alpha1.SyncPolicy
	// refused is true if any item was refused. Nothing is pruned then, since the item may be a typo for an existing
	// object.
	refused bool
	// remarks are appended to the default finding.
	remarks []string
}

func newDecider(spec *v1alpha1.GitOpsInstallSpec, s *Snapshot) *decider {
	return &decider{Snapshot: s, spec: spec, policy: cmp.Or(spec.Objects.SyncPolicy, v1alpha1.SyncPolicySync)}
}

func (d *decider) allowsUpdates() bool {
	return d.policy == v1alpha1.SyncPolicySync || d.policy == v1alpha1.SyncPolicyCreateUpdate
}

// Decide returns the writes that bring the objects in line with a valid spec.
func Decide(spec *v1alpha1.GitOpsInstallSpec, s *Snapshot) *Decision {
	d := newDecider(spec, s)
	for i := range s.Items {
		item, findings, actions := &s.Items[i], len(d.Findings), len(d.Actions)
		if cause := d.refusalCause(item); cause != "" {
			d.refused = true
			d.report(action.Blocked, v1alpha1.ReasonObjectRefused, "items[%d], %s, is refused: %s", i, IDOf(item.Manifest), cause)
		} else if !d.recordPermission(item) && !spec.Operator.Unwanted() {
			// Under mustnothave no item is applied, or it could recreate something that the removal deletes.
			d.reconcileItem(item)
		}
		d.noteState(item, d.Findings[findings:], d.Actions[actions:])
		if id := IDOf(item.Manifest); id.Kind == ArgoCDKind && item.Live != nil {
			d.ArgoCDs = append(d.ArgoCDs, types.NamespacedName{Namespace: id.Namespace, Name: id.Name})
		}
	}
	applies := len(d.Actions)
	d.prune()
	if !spec.Enforced() {
		// Inform only lists the actions, in a message that may be truncated, so the deletions go first.
		d.Actions = slices.Concat(d.Actions[applies:], d.Actions[:applies])
	}
	switch {
	case len(s.Items) == 0:
	case spec.Operator.Unwanted():
		d.defaultFinding = action.NewFinding(action.Met, v1alpha1.ReasonObjectsSuspended, "no object is created or updated under mustnothave")
	default:
		d.defaultFinding = action.NewFinding(action.Met, v1alpha1.ReasonObjectsApplied, "every object is as the policy asks (%d in all)", len(s.Items))
		d.defaultFinding.Message = strings.Join(slices.Insert(d.remarks, 0, d.defaultFinding.Message), "; ")
	}
	return &d.Decision
}

// noteState records an item's state, from the findings and the actions that were added for it.
func (d *decider) noteState(item *Item, findings []action.Finding, actions []action.Action) {
	state := action.ObjectState{Reference: action.ReferenceTo(item.Manifest), Reason: v1alpha1.ReasonObjectsApplied}
	if d.spec.Operator.Unwanted() {
		state.Reason = v1alpha1.ReasonObjectsSuspended
	}
	if slices.ContainsFunc(actions, func(a action.Action) bool { return !a.Bookkeeping }) {
		state.Outcome, state.Reason = action.Progressing, v1alpha1.ReasonApplying
	}
	for _, finding := range findings {
		if finding.Outcome > state.Outcome {
			state.Outcome, state.Reason = finding.Outcome, finding.Reason
		}
	}
	d.states = append(d.states, state)
}

// Drop replaces an action that will not be made with the finding that says why.
func (d *Decision) Drop(act action.Action, why action.Finding) {
	d.Findings = append(d.Findings, why)
	d.states = append(d.states, action.ObjectState{Reference: action.ReferenceTo(act.Object), Outcome: why.Outcome, Reason: why.Reason})
}

func (d *decider) report(outcome action.Outcome, reason, message string, args ...any) {
	d.Findings = append(d.Findings, action.NewFinding(outcome, reason, message, args...))
}

func (d *decider) do(act action.Action) {
	act.Independent = true
	d.Actions = append(d.Actions, act)
}

// refusalCause returns why an item can never be applied, or "".
func (d *decider) refusalCause(item *Item) string {
	id, known := IDOf(item.Manifest), len(item.API.Versions) > 0
	switch {
	case !d.Allowed.Has(id.Kind):
		return fmt.Sprintf("kind %s is not allowed; the hub's admin can add it to objects.allowedKinds (--object-kinds)", id.Kind)
	case known && item.API.Namespaced && id.Namespace == "":
		return "it needs a metadata.namespace"
	case known && !item.API.Namespaced && id.Namespace != "":
		return "its kind has no namespaces, so remove metadata.namespace"
	case d.Operator != nil && id == (ID{configMapKind, d.Operator.Namespace, v1alpha1.ClusterInfoName}):
		return "the agent writes it itself; use clusterInfo.data"
	}
	return ""
}

// Readable reports whether the cluster serves the item's version, and the item has a namespace exactly if its kind
// needs one.
func (item *Item) Readable() bool {
	return slices.Contains(item.API.Versions, item.Manifest.GroupVersionKind().Version) &&
		item.API.Namespaced == (item.Manifest.GetNamespace() != "")
}

func (d *decider) reconcileItem(item *Item) {
	id := IDOf(item.Manifest)
	switch {
	case item.Err != nil:
		d.report(action.Unknown, v1alpha1.ReasonObservationFailed, "%s cannot be read: %v", id, item.Err)
	case !item.Readable() && len(item.API.Versions) > 0:
		d.wait(item, v1alpha1.ReasonKindNotFound, "apiVersion "+item.Manifest.GetAPIVersion(), "the cluster serves "+text.List(item.API.Versions))
	case !item.Readable():
		d.wait(item, v1alpha1.ReasonKindNotFound, "kind "+id.Kind.String(), "install what provides it, or remove the item")
	case item.Live == nil:
		d.create(item)
	case item.Live.GetDeletionTimestamp() != nil:
		d.wait(item, v1alpha1.ReasonObjectStalled, "the deletion of the old one", "see its finalizers")
	case id == defaultInstance && d.Operator == nil:
		// Who owns spec.nodePlacement depends on the operator, and a wrong guess restarts every pod twice.
		d.report(action.Unknown, v1alpha1.ReasonObservationFailed, "%s is left as it is until the operator can be read; see OperatorReady", id)
	default:
		d.update(item)
	}
}

func (d *decider) create(item *Item) {
	id := IDOf(item.Manifest)
	namespaceComes := slices.ContainsFunc(d.Actions, func(a action.Action) bool {
		return a.Object.GetUID() == "" && IDOf(a.Object) == ID{Kind: NamespaceKind, Name: id.Namespace}
	})
	switch {
	case id.Namespace != "" && !item.NamespaceActive && !namespaceComes:
		d.wait(item, v1alpha1.ReasonObjectStalled, "namespace "+id.Namespace, "create it, or add it as an item")
	case id == defaultInstance && (d.Operator == nil || !d.Operator.Ready || d.Operator.CreatesDefaultInstance):
		// If the agent created the default instance before the operator did, it would lack the operator's settings.
		d.wait(item, v1alpha1.ReasonObjectStalled, "the operator to create it", "see OperatorReady")
	default:
		write := d.writeIfPermitted
		if item.Existed {
			// Recreating a deleted object repairs drift, which needs no permit.
			write = d.do
		}
		d.createOrDelete(action.Apply(nil, d.withMetadata(item, item.Manifest), Manager, "create %s", id), write)
	}
}

func (d *decider) update(item *Item) {
	id := IDOf(item.Manifest)
	manifest, err := preserveOtherWrites(item.Manifest, item.Live)
	if err != nil {
		d.Findings = append(d.Findings, record.Unreadable(fmt.Errorf("%s is not updated: %w", id, err)))
		return
	}
	d.dropDefaultPlacement(item, manifest)
	diff, stored := compare(manifest, item.Live, item.API), emptyValuesOf(item.Live)
	dropped := intersection(diff.blank, stored.Dropped)
	differ := except(diff.fields, dropped)
	gone := diff.blank
	if !diff.applied {
		// This manifest has not been applied yet, so a missing value may never have been written.
		gone = dropped
	}
	apply := func(what string, args ...any) action.Action {
		return action.Apply(item.Live, stored.next(gone, d.Now).writeTo(d.withMetadata(item, manifest)), Manager, what, args...)
	}
	switch allowed := d.allowsUpdates(); {
	case len(differ) > 0 && !allowed:
		d.report(action.Warning, v1alpha1.ReasonUpdateNotAllowed, "%s differs (%s), and syncPolicy %s allows no update", id, text.List(differ), d.policy)
	case len(differ) > 0:
		changed := differ
		if diff.applied && justApplied(item.Live, d.Now) {
			// Restoring what the controller has just dropped is part of the previous change, and does not wait for a
			// window.
			changed = except(differ, diff.blank)
		}
		d.writeUnlessRestart(item.Live, changed, apply("update %s (%s)", id, text.List(differ)), d.do)
	case !allowed:
	case !diff.applied:
		// The values are right, but the agent must own the fields so that it can remove them when the item drops them.
		d.writeBookkeeping(item.Live, apply("take over the fields of %s", id))
	case len(dropped) == len(stored.Dropped):
	case stored.recent(d.Now):
		d.Recheck(stored.At.Add(rewriteDelay))
	default:
		// A restored empty value has stayed, so it was a person who removed it, and not a controller.
		d.do(apply("update the record on %s", id).AsBookkeeping())
	}
	if len(dropped) > 0 {
		d.remarks = append(d.remarks, fmt.Sprintf("the controller of %s stores no empty value in %s", id, text.List(dropped)))
	}
}

// wait reports an item that cannot be applied yet. Once Patience has passed, it reports a failure with the reason and
// the advice.
func (d *decider) wait(item *Item, reason, what, advice string) {
	id := IDOf(item.Manifest)
	if !d.spec.Enforced() {
		d.do(action.Apply(nil, item.Manifest, Manager, "apply %s after waiting for %s", id, what))
		return
	}
	if d.Window.NoPermit && !item.Existed && d.awaitsPermit(id) {
		d.report(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "%s is waiting for %s, and %s", id, what, window.WaitingForPermit)
		return
	}
	d.Waiting = true
	if deadline := d.WaitingSince.Add(d.Patience); d.Now.Before(deadline) {
		d.report(action.Progressing, v1alpha1.ReasonWaitingToApply, "%s is waiting for %s", id, what)
		d.Recheck(deadline)
		return
	}
	d.report(action.Failing, reason, "%s has waited more than %s for %s: %s", id, d.Patience, what, advice)
}

// awaitsPermit reports whether an item may be waiting for something that itself needs a permit: the operator, which
// brings kinds and a namespace, or a Namespace item. Such a wait must not time out.
func (d *decider) awaitsPermit(id ID) bool {
	return d.Operator != nil && !d.Operator.Ready || slices.ContainsFunc(d.Items, func(other Item) bool {
		return IDOf(other.Manifest) == ID{Kind: NamespaceKind, Name: id.Namespace} && other.Live == nil
	})
}
