package applications

import (
	"context"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// pageSize keeps the first list from holding the JSON of all Applications in memory at once.
const pageSize = 50

// List returns the Applications of every namespace, since an upgrade of the operator restarts every Argo CD.
func List(ctx context.Context, reader read.Reader, p *pass.State) ([]*foreign.Application, error) {
	if !p.HasCRD(foreign.ApplicationCRD) {
		return nil, nil
	}
	return read.List[foreign.Application](ctx, reader, read.Query{PageSize: pageSize})
}
