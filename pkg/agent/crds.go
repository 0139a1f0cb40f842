package agent

import (
	"context"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

// establishTime is how long a single API server may take to serve a new CRD. A watch that starts sooner fails, and its
// back-off is longer than this wait.
const establishTime = 500 * time.Millisecond

// operandCRDs are the CRDs that the operator installs, and that the agent reads under every policy.
var operandCRDs = []string{foreign.ArgoCDCRD, foreign.GitopsServiceCRD}

// newCRDs notices the operand CRDs that are created while the agent runs.
type newCRDs struct {
	missing []string
	// due is when the newest one should be served. It is zero once they are being watched.
	due time.Time
}

// await returns the time until which passes should wait for a new CRD, or else the zero time.
func (n *newCRDs) await(ctx context.Context, watches *watch.Set, p *pass.State) time.Time {
	if slices.ContainsFunc(n.missing, p.HasCRD) {
		n.due = p.Now.Add(establishTime)
	}
	n.missing = slices.DeleteFunc(slices.Clone(operandCRDs), p.HasCRD)
	if n.due.IsZero() || p.Now.Before(n.due) {
		return n.due
	}
	n.due = time.Time{}
	// The API server delays the first watch of a new kind by a second, so start both watches at once.
	if p.HasCRD(foreign.ArgoCDCRD) {
		watches.Prefetch(ctx, &foreign.ArgoCD{}, read.Query{})
	}
	if p.HasCRD(foreign.GitopsServiceCRD) {
		watches.Prefetch(ctx, &foreign.GitopsService{}, read.Query{Name: foreign.GitopsServiceName})
	}
	return n.due
}
