package agent

import (
	"context"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

// establishTime is how long a single API server may take to serve a new CRD. A watch that comes
// sooner fails, and backs off for longer.
const establishTime = 500 * time.Millisecond

// operandCRDs are those that the operator brings, and that every policy reads.
var operandCRDs = []string{foreign.ArgoCDCRD, foreign.GitopsServiceCRD}

// arrivals notices the operand CRDs that are created while the agent runs.
type arrivals struct {
	missing []string
	// due is when the last to arrive should be served. It is zero once they are being watched.
	due time.Time
}

// await returns the time until which passes should wait for a new CRD, or else the zero time.
func (a *arrivals) await(ctx context.Context, watches *watch.Set, p *pass) time.Time {
	if slices.ContainsFunc(a.missing, p.has) {
		a.due = p.now.Add(establishTime)
	}
	a.missing = slices.DeleteFunc(slices.Clone(operandCRDs), p.has)
	if a.due.IsZero() || p.now.Before(a.due) {
		return a.due
	}
	a.due = time.Time{}
	// The API server puts off the first watch of a kind for a second, so they start together.
	if p.has(foreign.ArgoCDCRD) {
		watches.Prefetch(ctx, &foreign.ArgoCD{}, watch.Query{})
	}
	if p.has(foreign.GitopsServiceCRD) {
		watches.Prefetch(ctx, &foreign.GitopsService{}, watch.Query{Name: foreign.GitopsServiceName})
	}
	return a.due
}
