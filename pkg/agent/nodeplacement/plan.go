// Package nodeplacement decides how to move the pods of an Argo CD namespace to other nodes without
// an outage, and how to move them back.
//
// A move has three steps: check that the pods can run where they are going (fit.go), write the
// namespace's selector (annotation.go) and the operator's settings (carrier.go), and restart what
// is still in the wrong place (roll.go, stale.go). Clearing a placement is a move to what was there before.
// A move that mends what the last one broke needs no window (undo.go).
package nodeplacement

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const condition = v1alpha1.ConditionNodePlacementReady

// Snapshot is what [Plan] decides from.
type Snapshot struct {
	Placement *v1alpha1.NodePlacement
	ArgoCD    v1alpha1.ArgoCDSpec
	// Sites are the policy's namespace, if it names a placement, and each that remembers one.
	Sites []Site
	// Cluster is needed only if there is a site.
	*fit.Cluster
	// Service is the GitopsService, or nil.
	Service *foreign.GitopsService
	// ServiceExpected is true if the operator should be running the default instance through one.
	ServiceExpected bool
	OperatorReady   bool

	Now      time.Time
	Window   window.State
	Patience time.Duration
}

// Site is a namespace and what runs in it.
type Site struct {
	Namespace *corev1.Namespace
	Instances []*foreign.ArgoCD
	Workloads []workload.Workload
	Pods      []*corev1.Pod
}

// Plan returns the next step towards the placement. Any site but the policy's is put back as it was.
func Plan(s *Snapshot) action.Result {
	var result action.Result
	awaited := s.Placement != nil
	for _, site := range s.Sites {
		if site.Namespace.DeletionTimestamp != nil {
			continue
		}
		m := &mover{Snapshot: s, Site: site, result: &result}
		if s.Placement != nil && site.Namespace.Name == s.ArgoCD.InstanceNamespace() {
			m.want, m.named, awaited = *s.Placement, true, false
		}
		m.plan()
	}
	if awaited {
		result.Report(condition, s.noNamespace())
	}
	return result
}

func (s *Snapshot) noNamespace() action.Finding {
	namespace := s.ArgoCD.InstanceNamespace()
	if !s.OperatorReady || (s.ServiceExpected && namespace == v1alpha1.DefaultArgoCD) {
		return action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForArgoCD, "waiting for namespace %s", namespace)
	}
	return action.NewFinding(action.Failing, v1alpha1.ReasonArgoCDNotFound,
		"there is no namespace %s to place; create the Argo CD instance, or correct argoCD.namespace", namespace)
}

// mover plans for one site.
type mover struct {
	*Snapshot
	Site
	result *action.Result

	// want is the site's placement, which is empty unless the policy names one for it.
	want  v1alpha1.NodePlacement
	named bool

	memory   namespaceRecord
	target   target
	carriers []carrier
}

func (m *mover) plan() {
	if m.named && m.Namespace.Name == v1alpha1.DefaultArgoCD && m.ServiceExpected && m.Service == nil {
		// Without it there is no way to give the pods their tolerations, or to keep the selector.
		m.report(action.Progressing, v1alpha1.ReasonWaitingForArgoCD,
			"waiting for GitopsService %s, which the operator creates when it starts", foreign.GitopsServiceName)
		return
	}
	err := m.load()
	if err == nil && m.fallsBack() {
		m.want = v1alpha1.NodePlacement{Mode: m.want.Mode}
		err = m.load()
	}
	if err != nil {
		m.result.Report(condition, record.Unreadable(err))
		return
	}
	if m.target.invalid != nil {
		m.report(action.Blocked, v1alpha1.ReasonSelectorConflict,
			"nothing is moved, since namespace %s would be left with a node selector that admits no pod (%v); set its annotation %s to key=value pairs",
			m.Namespace.Name, m.target.invalid, m.target.key)
		return
	}
	if m.rewrites() || slices.ContainsFunc(m.carriers, carrier.changes) {
		m.configure()
	} else {
		m.roll()
	}
}

func (m *mover) load() (err error) {
	if m.memory, err = namespaceKey.Read("Namespace", m.Namespace); err != nil {
		return err
	}
	m.target = m.findTarget()
	m.carriers, err = m.findCarriers()
	return err
}

// configure writes the selector and the operator's settings.
func (m *mover) configure() {
	changing := slices.DeleteFunc(slices.Clone(m.carriers), func(c carrier) bool { return !c.changes() })
	// The selector waits with the tolerations, or a pod that happened to restart would not come back.
	if !m.fits() || !m.mayConfigure(slices.ContainsFunc(changing, carrier.restarts)) {
		return
	}
	if slices.ContainsFunc(changing, carrier.flipsInfra) {
		// The newest operator overwrites a selector that disagrees with runOnInfra, so the selector
		// comes in the next round. What it replaces has to be on record before the operator sees this.
		m.do(m.announce())
	} else {
		// The selector comes first, so that the pods that the operator is about to replace get it.
		m.do(m.annotate())
	}
	for _, c := range changing {
		m.do(c.action())
	}
	m.moving()
}

// mayConfigure reports whether the settings may be written now, and says so if not. A selector alone
// restarts nothing, so it needs only a permit, and not even that once its move has begun.
func (m *mover) mayConfigure(restarts bool) bool {
	switch {
	case restarts && !m.mends():
		return m.mayRestart()
	case restarts || m.rewrites() && m.memory.To != m.id():
		return m.allowedBy(m.Window.PermitOnly())
	}
	return true
}

// mayRestart reports whether working pods may be replaced now, and says so if not. Where nothing is
// serving yet, as on a first install, there is nothing to disturb.
func (m *mover) mayRestart() bool {
	if slices.ContainsFunc(m.Workloads, func(w workload.Workload) bool { return w.Serving }) {
		return m.allowedBy(m.Window)
	}
	return m.allowedBy(m.Window.PermitOnly())
}

func (m *mover) allowedBy(state window.State) bool {
	if !state.Open {
		m.report(action.Progressing, state.Reason(), "moving %s %s", m.journey(), state.Waiting())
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

// journey completes the sentence "moving ...".
func (m *mover) journey() string {
	pods := "the pods of namespace " + m.Namespace.Name
	switch {
	case m.target.ours:
		return pods + " to nodes with " + m.target.selector.String()
	case len(m.want.Tolerations) > 0:
		return pods + " to the policy's tolerations"
	}
	return pods + " back"
}

func (m *mover) moving() {
	m.report(action.Progressing, v1alpha1.ReasonMoving, "moving %s", m.journey())
}

func (m *mover) do(act action.Action) { m.result.Do(condition, act) }

func (m *mover) report(outcome action.Outcome, reason, message string, args ...any) {
	m.result.Report(condition, action.NewFinding(outcome, reason, message, args...))
}
