package pass

import (
	"context"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/knownkinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// Refresh reads the CRDs and the clock, and updates the fields that depend on the time.
func (p *State) Refresh(ctx context.Context, cached read.Reader) (err error) {
	p.CRDs, err = read.Metadata(ctx, cached, knownkinds.CRD, read.Query{})
	p.Now = time.Now()
	p.Window = p.Schedule.At(p.Now)
	if p.Spec != nil {
		p.Window = p.Window.During(p.Spec.FreezeAt(p.Now)).Under(p.Spec.Permit, p.Now)
		if permit := p.Spec.Permit; permit != nil && !p.Window.NoPermit {
			p.BegunRevision = permit.Revision
		}
	}
	return err
}
