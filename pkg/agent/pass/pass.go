// Package pass has the state that the agent's concerns share during one pass. A pass is one reconciliation of the
// GitOpsInstall, in which the loop runs every concern and then writes the status.
package pass

import (
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// AgentName is the name of the agent's Deployment, field manager, event source and Lease.
const AgentName = "gitops-policy-agent"

const (
	// RetryStale is the wait after a pass that read outdated objects. A watch event usually ends it sooner.
	RetryStale = time.Second
	// RetryRead is the wait after a failed read that did not end the pass.
	RetryRead = 10 * time.Second
	// NewCRDGrace is how long the API servers may take to serve a new CRD.
	NewCRDGrace = 30 * time.Second
)

// ErrStale ends a pass without a status update, because what it read is out of date. Another pass follows.
var ErrStale = errors.New("the cluster changed during the pass")

// State is the state of one pass.
type State struct {
	Install  *v1alpha1.GitOpsInstall
	Spec     *v1alpha1.GitOpsInstallSpec
	Schedule window.Schedule
	// Patience is how long an install or a restart may take before it counts as stuck.
	Patience time.Duration
	// MayRetry is true if an error that is probably transient should end the pass without being reported. It is
	// false once too many passes in a row have ended that way.
	MayRetry bool

	// Now, Window and CRDs are refreshed before each decision, since a pass may take a while.
	Now    time.Time
	Window window.State
	CRDs   []*metav1.PartialObjectMetadata
	// BegunRevision is the last revision that the agent was permitted to begin.
	BegunRevision string
	// NeedsNoPermit means that the writes of the concern that has just run take nothing from the spec.
	NeedsNoPermit bool

	// Operator is set by the operator's concern, for the concerns after it and for the status.
	Operator Operator
	// OtherProvider means that something else provides the operator, so that only the operator's concern runs.
	OtherProvider bool
	// Applications answers the spec's check of them, and is nil if there is none.
	Applications *v1alpha1.ApplicationReport
	// LastPodChange is the last change of a pod of the operator or of Argo CD. It is set by the health check.
	LastPodChange time.Time
}

// Operator is the state of the GitOps operator.
type Operator struct {
	// Namespace is where the operator is installed, or would be.
	Namespace string
	// Installed and Offered are versions, or empty.
	Installed, Offered string
	// CSV is the name of the CSV whose version is Installed.
	CSV     string
	Upgrade v1alpha1.UpgradeStatus
	// Ready means that the operator's only CSV has succeeded.
	Ready bool
	// Moving means that the operator is moving to Namespace. Its webhook may not convert ArgoCD objects between their
	// versions meanwhile.
	Moving bool
	// PuttingBack means that a move has taken the operator away, and that the next writes only put it back as it was.
	PuttingBack bool
	// DefaultInstanceDisabled means that the operator has been told to run no default Argo CD.
	DefaultInstanceDisabled bool
	// SharedNamespace means that other operators use Namespace too.
	SharedNamespace bool
}

// HasBegun reports whether the agent has ever had a valid permit for its spec, or needs none. If the permit expired or
// was withdrawn before the spec arrived, the agent applies nothing of it.
func (p *State) HasBegun() bool {
	permit := p.Spec.Permit
	return p.NeedsNoPermit || permit == nil || permit.Revision == "" || permit.Revision == p.BegunRevision
}

// HasCRD reports whether the cluster has a CRD.
func (p *State) HasCRD(name string) bool {
	return slices.ContainsFunc(p.CRDs, func(c *metav1.PartialObjectMetadata) bool { return c.Name == name })
}

// MayBeNewCRD reports whether err may only mean that a CRD is too new to be served.
func (p *State) MayBeNewCRD(err error) bool {
	return (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)) &&
		slices.ContainsFunc(p.CRDs, func(c *metav1.PartialObjectMetadata) bool {
			return p.Now.Sub(c.CreationTimestamp.Time) < NewCRDGrace
		})
}

// RestartWindow returns whether Argo CD may be restarted. Inform mode ignores the permit, so that it can report
// what enforce would do.
func (p *State) RestartWindow() window.State {
	if p.Spec.Enforced() {
		return p.Window
	}
	return p.Schedule.At(p.Now).During(p.Spec.FreezeAt(p.Now))
}

// ExpectsDefaultInstance reports whether the operator creates the default Argo CD instance by itself.
func (p *State) ExpectsDefaultInstance() bool {
	return p.HasCRD(foreign.GitopsServiceCRD) && !p.Operator.DefaultInstanceDisabled
}
