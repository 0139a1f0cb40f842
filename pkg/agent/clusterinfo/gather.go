package clusterinfo

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// Run reads the ConfigMap and the namespaces, and calls [Decide].
func Run(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
	name := p.Operator.Namespace
	if name == "" {
		return action.Result{}, nil // The operator's concern could not find the namespace, and has reported why.
	}
	namespace, err1 := read.Get[corev1.Namespace](ctx, reader, "", name)
	configMap, err2 := read.Get[corev1.ConfigMap](ctx, reader, name, Name)
	labelled, err3 := read.List[corev1.Namespace](ctx, reader, read.Query{Labels: ClusterLabel})
	if err := errors.Join(err1, err2, err3); err != nil {
		return action.Result{}, err
	}
	return Decide(p.Spec, Snapshot{
		OperatorNamespace: name, Shared: p.Operator.SharedNamespace, Namespace: namespace, ConfigMap: configMap, Labelled: labelled,
	}), nil
}
