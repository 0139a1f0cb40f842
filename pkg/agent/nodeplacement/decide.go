// Package nodeplacement moves the pods of an Argo CD namespace to other nodes without an outage, and moves them back.
//
// A move has three steps: check that the pods can run on the new nodes (fit.go), write the namespace's selector
// (annotation.go) and the operator's custom resources (operatorcr.go), and restart the workloads that are still on the
// wrong nodes (roll.go, skipped.go). Removing a placement is a move back to the previous one. A move that repairs what
// the last move broke needs no maintenance window (undo.go). Namespaces move one after the other (turns.go).
package nodeplacement

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const condition = v1alpha1.ConditionNodePlacementReady

// Snapshot is the input of [Decide].
type Snapshot struct {
	// Settings are valid, so the instances of one namespace have the same placement.
	Settings v1alpha1.Settings
	// Namespaces are those that the policy places, in its order, and then every other namespace with a [Record].
	Namespaces []NamespaceSnapshot
	// Cluster may be nil if Namespaces is empty.
	*fit.Cluster
	// Service is the GitopsService, or nil.
	Service *foreign.GitopsService
	// ServiceExpected is true if the operator should have created a GitopsService for its default instance.
	ServiceExpected bool
	OperatorReady   bool
	// Addon is read only if the policy has a placement.
	Addon argocd.AddonInstances

	Now      time.Time
	Window   window.State
	Patience time.Duration
}

// NamespaceSnapshot is a namespace and what runs in it.
type NamespaceSnapshot struct {
	Namespace *corev1.Namespace
	Instances []*foreign.ArgoCD
	Workloads []workload.Workload
	Pods      []*corev1.Pod
}

// placed returns the policy's instances that have a placement.
func (s *Snapshot) placed() []v1alpha1.ArgoCDInstance {
	return slices.DeleteFunc(s.Settings.Instances(), func(i v1alpha1.ArgoCDInstance) bool { return i.NodePlacement == nil })
}

// Decide returns the next step towards the policy's placements. Every other namespace with a record is moved back.
func Decide(s *Snapshot) action.Result {
	movers := map[string]*mover{}
	for _, ns := range s.Namespaces {
		if ns.Namespace.DeletionTimestamp == nil {
			movers[ns.Namespace.Name] = &mover{Snapshot: s, NamespaceSnapshot: ns, result: &action.Result{}}
		}
	}
	var results []action.Result
	for _, instance := range s.placed() {
		var result action.Result
		switch m, refusal := movers[instance.Namespace], s.Addon.RefusePlacement(instance.Namespace); {
		case refusal != nil:
			// An earlier placement stays until the policy has none, so that the add-on's arrival restarts nothing.
			delete(movers, instance.Namespace)
			result.Report(condition, *refusal)
		case m == nil:
			result.Report(condition, s.noNamespace(instance.Namespace))
		default:
			m.want, m.inPolicy, m.listed = *instance.NodePlacement, true, append(m.listed, instance.Name)
		}
		results = append(results, result)
	}
	var queue []*mover
	for _, ns := range s.Namespaces {
		if m := movers[ns.Namespace.Name]; m != nil {
			queue = append(queue, m)
		}
	}
	return argocd.Merge(condition, append(results, s.takeTurns(queue)...))
}

func (s *Snapshot) noNamespace(namespace string) action.Finding {
	if !s.OperatorReady || (s.ServiceExpected && namespace == v1alpha1.DefaultArgoCD) {
		return action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForArgoCD, "waiting for namespace %s", namespace)
	}
	field := "additionalArgoCDs"
	if namespace == s.Settings.ArgoCD.InstanceNamespace() {
		field = "argoCD.namespace"
	}
	return action.NewFinding(action.Failing, v1alpha1.ReasonArgoCDNotFound,
		"there is no namespace %s to place; create the Argo CD instance, or correct %s", namespace, field)
}

// mover decides for one namespace.
type mover struct {
	*Snapshot
	NamespaceSnapshot
	result *action.Result

	// want is the desired placement. It is empty unless inPolicy, which means that the policy has one for this
	// namespace.
	want     v1alpha1.NodePlacement
	inPolicy bool
	// listed are the names of the instances that get want's tolerations.
	listed []string
	// ahead is the namespace whose move this one has to wait for, or nil.
	ahead *mover

	stored      namespaceRecord
	target      target
	operatorCRs []operatorCR
}

// prepare works out the desired state. If it cannot, it reports why and returns false.
func (m *mover) prepare() bool {
	if m.inPolicy && m.Namespace.Name == v1alpha1.DefaultArgoCD && m.ServiceExpected && m.Service == nil {
		// The tolerations go on the GitopsService, and the operator keeps the selector only if its runOnInfra agrees.
		m.report(action.Progressing, v1alpha1.ReasonWaitingForArgoCD,
			"waiting for GitopsService %s, which the operator creates when it starts", foreign.GitopsServiceName)
		return false
	}
	err := m.load()
	if err == nil && m.fallsBack() {
		m.want = v1alpha1.NodePlacement{Mode: m.want.Mode}
		err = m.load()
	}
	if err != nil {
		m.result.Report(condition, record.Unreadable(err))
		return false
	}
	if m.target.invalid != nil {
		m.report(action.Blocked, v1alpha1.ReasonSelectorConflict,
			"nothing is moved, since namespace %s would be left with a node selector that admits no pod (%v); set its annotation %s to key=value pairs",
			m.Namespace.Name, m.target.invalid, m.target.key)
		return false
	}
	return true
}

func (m *mover) decide() {
	if m.selectorNeedsWrite() || slices.ContainsFunc(m.operatorCRs, operatorCR.changes) {
		m.configure()
	} else {
		m.roll()
	}
}

func (m *mover) load() (err error) {
	if m.stored, err = namespaceKey.Read("Namespace", m.Namespace); err != nil {
		return err
	}
	m.target = m.findTarget()
	m.operatorCRs, err = m.findOperatorCRs()
	return err
}

// configure writes the namespace's selector and the operator's custom resources.
func (m *mover) configure() {
	changing := slices.DeleteFunc(slices.Clone(m.operatorCRs), func(c operatorCR) bool { return !c.changes() })
	restarts := slices.ContainsFunc(changing, operatorCR.restarts)
	if (restarts || m.changesSelector()) && m.serving() && !m.isRepair() && !m.hasTurn() {
		return
	}
	// If the tolerations have to wait, so does the selector. Otherwise a pod that restarted meanwhile could not be
	// scheduled.
	if !m.fits() || !m.mayConfigure(restarts) {
		return
	}
	if slices.ContainsFunc(changing, operatorCR.changesRunOnInfra) {
		// The newest operator overwrites a selector that disagrees with runOnInfra, so the selector is written in the
		// next round. Its current value must be recorded now, before the operator reacts to runOnInfra.
		m.do(m.recordMoveStart())
	} else {
		// Write the selector first, so that the pods that the operator is about to create get it.
		m.do(m.writeSelector())
	}
	for _, c := range changing {
		m.do(c.action())
	}
	m.reportMoving()
}

// mayConfigure reports whether the placement may be written now, and reports the wait if not. Changing only the
// selector restarts nothing, so it needs a permit but no window. Once its move has begun, it needs neither.
func (m *mover) mayConfigure(restarts bool) bool {
	switch {
	case restarts && !m.restartsAreRepairs():
		return m.mayRestart()
	case restarts || m.changesSelector():
		return m.allowedBy(m.Window.PermitOnly())
	}
	return true
}

// changesSelector reports whether a new move has to write the selector.
func (m *mover) changesSelector() bool {
	return m.selectorNeedsWrite() && m.stored.To != m.placementID()
}

func (m *mover) serving() bool {
	return slices.ContainsFunc(m.Workloads, func(w workload.Workload) bool { return w.Serving })
}

// mayRestart reports whether working pods may be replaced now, and reports the wait if not. If no pod is ready, as on
// a first install, no window is needed.
func (m *mover) mayRestart() bool {
	if m.serving() {
		return m.allowedBy(m.Window)
	}
	return m.allowedBy(m.Window.PermitOnly())
}

func (m *mover) allowedBy(state window.State) bool {
	if !state.Open {
		m.report(action.Progressing, state.Reason(), "moving %s %s", m.describeMove(), state.Waiting())
		m.result.Recheck(state.Opens)
	}
	return state.Open
}

// selector returns the labels that the placement asks for.
func (m *mover) selector() labels.Set {
	if m.want.RunOnInfra {
		return labels.Merge(m.want.NodeSelector, labels.Set{v1alpha1.InfraNodeLabel: ""})
	}
	return m.want.NodeSelector
}

// describeMove completes the sentence "moving ...".
func (m *mover) describeMove() string {
	pods := "the pods of namespace " + m.Namespace.Name
	switch {
	case m.target.fromPolicy:
		return pods + " to nodes with " + m.target.selector.String()
	case len(m.want.Tolerations) > 0:
		return pods + " to the policy's tolerations"
	}
	return pods + " back"
}

func (m *mover) reportMoving() {
	m.report(action.Progressing, v1alpha1.ReasonMoving, "moving %s", m.describeMove())
}

func (m *mover) do(act action.Action) { m.result.Do(condition, act) }

func (m *mover) report(outcome action.Outcome, reason, message string, args ...any) {
	m.result.Report(condition, action.NewFinding(outcome, reason, message, args...))
}
