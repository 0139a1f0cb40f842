package objects

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// Decision is the answer of [Decide].
type Decision struct {
	// Actions are in order, and each is worth making although one before it has failed.
	Actions []action.Action
	// Findings are about one object each.
	Findings  []action.Finding
	RecheckAt time.Time
	// Waiting is true while an item cannot be applied yet.
	Waiting bool
	// Unread are the namespaces whose [Snapshot.Instances] a write waits for.
	Unread []string

	// calm is the finding for when there is no other. It is empty if the feature is not in use.
	calm action.Finding
}

// Result sums up a decision in one finding, which begins with the worst.
func (d *Decision) Result() action.Result {
	result := action.Result{RecheckAt: d.RecheckAt}
	for _, act := range d.Actions {
		result.Do(v1alpha1.ConditionObjectsReady, act)
	}
	findings := slices.SortedStableFunc(slices.Values(d.Findings), func(a, b action.Finding) int {
		// The hub goes by the reason to give a permit, so no other wait may hide these two.
		order := []string{v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonWaitingForAdmission}
		return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), cmp.Compare(slices.Index(order, b.Reason), slices.Index(order, a.Reason)))
	})
	sum := d.calm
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

type planner struct {
	*Snapshot
	Decision
	spec   *v1alpha1.GitOpsInstallSpec
	policy v1alpha1.SyncPolicy
	// refused is true if an item is at fault, so that the list cannot be trusted to be complete.
	refused bool
	// remarks are added to the finding that all is well.
	remarks []string
}

func newPlanner(spec *v1alpha1.GitOpsInstallSpec, s *Snapshot) *planner {
	return &planner{Snapshot: s, spec: spec, policy: cmp.Or(spec.Objects.SyncPolicy, v1alpha1.SyncPolicySync)}
}

func (p *planner) allowsUpdates() bool {
	return p.policy == v1alpha1.SyncPolicySync || p.policy == v1alpha1.SyncPolicyCreateUpdate
}

// Decide returns the writes that bring the objects in line with a valid spec.
func Decide(spec *v1alpha1.GitOpsInstallSpec, s *Snapshot) *Decision {
	p := newPlanner(spec, s)
	for i := range s.Items {
		item := &s.Items[i]
		if fault := p.fault(item); fault != "" {
			p.refused = true
			p.report(action.Blocked, v1alpha1.ReasonObjectRefused, "items[%d], %s, is refused: %s", i, IDOf(item.Manifest), fault)
		} else if !p.recordPermission(item) && !spec.Operator.Unwanted() {
			// A removal could never finish if what it deletes were put back.
			p.keep(item)
		}
	}
	applies := len(p.Actions)
	p.prune()
	if !spec.Enforced() {
		// These are only reported, in a message that may be cut short.
		p.Actions = slices.Concat(p.Actions[applies:], p.Actions[:applies])
	}
	switch {
	case len(s.Items) == 0:
	case spec.Operator.Unwanted():
		p.calm = action.NewFinding(action.Met, v1alpha1.ReasonObjectsSuspended, "no object is created or updated under mustnothave")
	default:
		p.calm = action.NewFinding(action.Met, v1alpha1.ReasonObjectsApplied, "every object is as the policy asks (%d in all)", len(s.Items))
		p.calm.Message = strings.Join(slices.Insert(p.remarks, 0, p.calm.Message), "; ")
	}
	return &p.Decision
}

func (p *planner) report(outcome action.Outcome, reason, message string, args ...any) {
	p.Findings = append(p.Findings, action.NewFinding(outcome, reason, message, args...))
}

func (p *planner) do(act action.Action) {
	act.Independent = true
	p.Actions = append(p.Actions, act)
}

// fault says why an item can never be applied, or returns "".
func (p *planner) fault(item *Item) string {
	id, known := IDOf(item.Manifest), len(item.API.Versions) > 0
	switch {
	case !p.Allowed.Has(id.Kind):
		return fmt.Sprintf("kind %s is not allowed; the hub's admin can add it to objects.allowedKinds (--object-kinds)", id.Kind)
	case known && item.API.Namespaced && id.Namespace == "":
		return "it needs a metadata.namespace"
	case known && !item.API.Namespaced && id.Namespace != "":
		return "its kind has no namespaces, so remove metadata.namespace"
	case p.Operator != nil && id == (ID{configMapKind, p.Operator.Namespace, v1alpha1.ClusterInfoName}):
		return "the agent writes it itself; use clusterInfo.data"
	}
	return ""
}

// Readable reports whether the cluster serves the item's version, at the scope that the item has.
func (item *Item) Readable() bool {
	return slices.Contains(item.API.Versions, item.Manifest.GroupVersionKind().Version) &&
		item.API.Namespaced == (item.Manifest.GetNamespace() != "")
}

func (p *planner) keep(item *Item) {
	id := IDOf(item.Manifest)
	switch {
	case item.Err != nil:
		p.report(action.Unknown, v1alpha1.ReasonObservationFailed, "%s cannot be read: %v", id, item.Err)
	case !item.Readable() && len(item.API.Versions) > 0:
		p.wait(item, v1alpha1.ReasonKindNotFound, "apiVersion "+item.Manifest.GetAPIVersion(), "the cluster serves "+text.List(item.API.Versions))
	case !item.Readable():
		p.wait(item, v1alpha1.ReasonKindNotFound, "kind "+id.Kind.String(), "install what provides it, or remove the item")
	case item.Live == nil:
		p.create(item)
	case item.Live.GetDeletionTimestamp() != nil:
		p.wait(item, v1alpha1.ReasonObjectStalled, "the deletion of the old one", "see its finalizers")
	case id == defaultInstance && p.Operator == nil:
		// Who owns spec.nodePlacement depends on the operator, and a wrong guess restarts every pod twice.
		p.report(action.Unknown, v1alpha1.ReasonObservationFailed, "%s is left as it is until the operator can be read; see OperatorReady", id)
	default:
		p.update(item)
	}
}

func (p *planner) create(item *Item) {
	id := IDOf(item.Manifest)
	namespaceComes := slices.ContainsFunc(p.Actions, func(a action.Action) bool {
		return a.Object.GetUID() == "" && IDOf(a.Object) == ID{Kind: NamespaceKind, Name: id.Namespace}
	})
	switch {
	case id.Namespace != "" && !item.NamespaceActive && !namespaceComes:
		p.wait(item, v1alpha1.ReasonObjectStalled, "namespace "+id.Namespace, "create it, or add it as an item")
	case id == defaultInstance && (p.Operator == nil || !p.Operator.Ready || p.Operator.CreatesDefaultInstance):
		// Getting there first would leave the default instance without the operator's settings.
		p.wait(item, v1alpha1.ReasonObjectStalled, "the operator to create it", "see OperatorReady")
	default:
		write := p.begin
		if item.Existed {
			// To put an object back is to repair drift, which needs no permit.
			write = p.do
		}
		p.changeWhole(action.Apply(nil, p.marked(item, item.Manifest), Manager, "create %s", id), write)
	}
}

func (p *planner) update(item *Item) {
	id := IDOf(item.Manifest)
	manifest, err := share(item.Manifest, item.Live)
	if err != nil {
		p.Findings = append(p.Findings, record.Unreadable(fmt.Errorf("%s is not updated: %w", id, err)))
		return
	}
	p.leavePlacement(item, manifest)
	d, memory := compare(manifest, item.Live, item.API), blanksOf(item.Live)
	dropped := intersection(d.blank, memory.Dropped)
	differ := except(d.fields, dropped)
	gone := d.blank
	if !d.applied {
		// A value that may never have been written has not gone.
		gone = dropped
	}
	apply := func(what string, args ...any) action.Action {
		return action.Apply(item.Live, memory.next(gone, p.Now).on(p.marked(item, manifest)), Manager, what, args...)
	}
	switch allowed := p.allowsUpdates(); {
	case len(differ) > 0 && !allowed:
		p.report(action.Warning, v1alpha1.ReasonUpdateNotAllowed, "%s differs (%s), and syncPolicy %s allows no update", id, text.List(differ), p.policy)
	case len(differ) > 0:
		changed := differ
		if d.applied && justApplied(item.Live, p.Now) {
			// To put back what the controller has just dropped is a part of the change that has begun.
			changed = except(differ, d.blank)
		}
		p.change(item.Live, changed, apply("update %s (%s)", id, text.List(differ)), p.do)
	case !allowed:
	case !d.applied:
		// Only a field that has been applied is removed when the item drops it.
		p.keepRecord(item.Live, apply("take over the fields of %s", id))
	case len(dropped) == len(memory.Dropped):
	case memory.fresh(p.Now):
		p.Recheck(memory.At.Add(rewriteDelay))
	default:
		// An empty value has stayed after all, so it was no controller that removed it.
		p.do(apply("update the record on %s", id).AsBookkeeping())
	}
	if len(dropped) > 0 {
		p.remarks = append(p.remarks, fmt.Sprintf("the controller of %s stores no empty value in %s", id, text.List(dropped)))
	}
}

// wait reports an item that cannot be applied yet. After Patience it has the reason, and the advice.
func (p *planner) wait(item *Item, reason, what, advice string) {
	id := IDOf(item.Manifest)
	if !p.spec.Enforced() {
		p.do(action.Apply(nil, item.Manifest, Manager, "apply %s after waiting for %s", id, what))
		return
	}
	if p.Window.NoPermit && !item.Existed && p.awaitsPermit(id) {
		p.report(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "%s is waiting for %s, and %s", id, what, window.WaitingForPermit)
		return
	}
	p.Waiting = true
	if deadline := p.WaitingSince.Add(p.Patience); p.Now.Before(deadline) {
		p.report(action.Progressing, v1alpha1.ReasonWaitingToApply, "%s is waiting for %s", id, what)
		p.Recheck(deadline)
		return
	}
	p.report(action.Failing, reason, "%s has waited more than %s for %s: %s", id, p.Patience, what, advice)
}

// awaitsPermit reports whether what an item waits for may itself need a permit: the operator, which
// brings kinds and a namespace, or a Namespace item. Such a wait must not run out of patience.
func (p *planner) awaitsPermit(id ID) bool {
	return p.Operator != nil && !p.Operator.Ready || slices.ContainsFunc(p.Items, func(other Item) bool {
		return IDOf(other.Manifest) == ID{Kind: NamespaceKind, Name: id.Namespace} && other.Live == nil
	})
}
