package agent

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/nodeplacement"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// decideNodePlacement watches pods and nodes only while a placement is named or remembered.
func (r *reconciler) decideNodePlacement(ctx context.Context, reader watch.Reader, p *pass) (result action.Result, err error) {
	if p.spec.Operator.Unwanted() {
		return result, nil
	}
	s := &nodeplacement.Snapshot{
		Placement:       p.spec.NodePlacement,
		ArgoCD:          p.spec.ArgoCD,
		ServiceExpected: p.has(foreign.GitopsServiceCRD) && !p.operator.DefaultInstanceDisabled,
		OperatorReady:   p.operator.Ready,
		Window:          p.restartWindow(),
		Patience:        r.Patience,
	}
	if s.Service, err = readService(ctx, reader, p); err != nil {
		return result, err
	}
	namespaces, err := placedNamespaces(ctx, reader, s)
	if err != nil {
		return result, err
	}
	for _, namespace := range namespaces {
		site, err := readSite(ctx, reader, p, namespace)
		if err != nil {
			return result, err
		}
		s.Namespaces = append(s.Namespaces, site)
	}
	if len(s.Namespaces) == 0 {
		r.placementRoom = fit.Gatherer{}
		return nodeplacement.Decide(s), nil
	}
	return r.placementRoom.Decide(ctx, reader, p.has(fit.SchedulerCRD), func(cluster *fit.Cluster) action.Result {
		cluster.OpenShift = p.has(foreign.ClusterVersionCRD)
		// The wait for admission counts from this time, and the pass may have begun long ago.
		s.Cluster, s.Now = cluster, time.Now()
		return nodeplacement.Decide(s)
	})
}

// placedNamespaces returns the namespaces for which a placement is named or remembered.
func placedNamespaces(ctx context.Context, reader watch.Reader, s *nodeplacement.Snapshot) ([]*corev1.Namespace, error) {
	remembering, err := watch.List[corev1.Namespace](ctx, reader, watch.Query{Labels: nodeplacement.Record})
	if err != nil {
		return nil, err
	}
	var names []string
	if s.Placement != nil {
		names = append(names, s.ArgoCD.InstanceNamespace())
	}
	if s.Service != nil && s.Service.Annotations[nodeplacement.Record] != "" {
		names = append(names, v1alpha1.DefaultArgoCD)
	}
	namespaces := slices.DeleteFunc(remembering, func(n *corev1.Namespace) bool { return slices.Contains(names, n.Name) })
	for _, name := range slices.Compact(names) {
		namespace, err := watch.Get[corev1.Namespace](ctx, reader, "", name)
		if err != nil {
			return nil, err
		}
		if namespace != nil {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces, nil
}

func readSite(ctx context.Context, reader watch.Reader, p *pass, namespace *corev1.Namespace) (site nodeplacement.NamespaceSnapshot, err error) {
	site.Namespace = namespace
	if site.Instances, err = readInstances(ctx, reader, p, watch.Query{Namespace: namespace.Name}); err != nil {
		return site, err
	}
	if site.Workloads, err = readWorkloads(ctx, reader, namespace.Name); err != nil {
		return site, err
	}
	site.Pods, err = watch.List[corev1.Pod](ctx, reader, watch.Query{Namespace: namespace.Name})
	return site, err
}
