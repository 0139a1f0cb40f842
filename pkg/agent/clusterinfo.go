package agent

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/clusterinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

func decideClusterInfo(ctx context.Context, reader watch.Reader, p *pass) (action.Result, error) {
	home := p.operator.Namespace
	if home == "" {
		return action.Result{}, nil // The operator could not be looked for, which is reported already.
	}
	namespace, err1 := watch.Get[corev1.Namespace](ctx, reader, "", home)
	configMap, err2 := watch.Get[corev1.ConfigMap](ctx, reader, home, clusterinfo.Name)
	labelled, err3 := watch.List[corev1.Namespace](ctx, reader, watch.Query{Labels: clusterinfo.ClusterLabel})
	if err := errors.Join(err1, err2, err3); err != nil {
		return action.Result{}, err
	}
	return clusterinfo.Decide(p.spec, clusterinfo.Snapshot{
		OperatorNamespace: home, Shared: p.operator.SharedNamespace, Namespace: namespace, ConfigMap: configMap, Labelled: labelled,
	}), nil
}
