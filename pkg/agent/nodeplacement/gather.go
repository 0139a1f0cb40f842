package nodeplacement

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Concern is the concern that reports NodePlacementReady. The zero value is ready to use.
type Concern struct {
	nodes fit.Gatherer
}

// Run reads the cluster and calls [Decide]. It watches pods and nodes only while the policy has a placement, or a
// namespace has a [Record].
func (c *Concern) Run(ctx context.Context, reader read.Reader, p *pass.State) (result action.Result, err error) {
	if p.Spec.Operator.Unwanted() {
		return result, nil
	}
	s := &Snapshot{
		Settings:        p.Spec.Settings,
		ServiceExpected: p.ExpectsDefaultInstance(),
		OperatorReady:   p.Operator.Ready,
		Window:          p.RestartWindow(),
		Patience:        p.Patience,
	}
	if s.Service, err = argocd.ReadService(ctx, reader, p); err != nil {
		return result, err
	}
	if len(s.placed()) > 0 {
		if s.Addon, err = argocd.ReadAddonInstances(ctx, reader, p); err != nil {
			return result, err
		}
	}
	namespaces, err := placedNamespaces(ctx, reader, s)
	if err != nil {
		return result, err
	}
	for _, namespace := range namespaces {
		ns, err := readNamespace(ctx, reader, p, namespace)
		if err != nil {
			return result, err
		}
		s.Namespaces = append(s.Namespaces, ns)
	}
	if len(s.Namespaces) == 0 {
		c.nodes = fit.Gatherer{}
		return Decide(s), nil
	}
	return c.nodes.Decide(ctx, reader, p.HasCRD(fit.SchedulerCRD), func(cluster *fit.Cluster) action.Result {
		cluster.OpenShift = p.HasCRD(foreign.ClusterVersionCRD)
		// Read the clock again: admissionLag counts from this time, and the reads above may have been slow.
		s.Cluster, s.Now = cluster, time.Now()
		return Decide(s)
	})
}

// placedNamespaces returns the namespaces that the policy places, and then those that an earlier placement has changed.
func placedNamespaces(ctx context.Context, reader read.Reader, s *Snapshot) ([]*corev1.Namespace, error) {
	recorded, err := read.List[corev1.Namespace](ctx, reader, read.Query{Labels: Record})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, instance := range s.placed() {
		names = append(names, instance.Namespace)
	}
	if s.Service != nil && s.Service.Annotations[Record] != "" {
		names = append(names, v1alpha1.DefaultArgoCD)
	}
	var namespaces []*corev1.Namespace
	for at, name := range names {
		if slices.Contains(names[:at], name) {
			continue
		}
		namespace, err := read.Get[corev1.Namespace](ctx, reader, "", name)
		if err != nil {
			return nil, err
		}
		if namespace != nil {
			namespaces = append(namespaces, namespace)
		}
	}
	return append(namespaces, slices.DeleteFunc(recorded, func(n *corev1.Namespace) bool { return slices.Contains(names, n.Name) })...), nil
}

func readNamespace(ctx context.Context, reader read.Reader, p *pass.State, namespace *corev1.Namespace) (ns NamespaceSnapshot, err error) {
	ns.Namespace = namespace
	if ns.Instances, err = argocd.ReadInstances(ctx, reader, p, read.Query{Namespace: namespace.Name}); err != nil {
		return ns, err
	}
	if ns.Workloads, err = workload.List(ctx, reader, namespace.Name); err != nil {
		return ns, err
	}
	ns.Pods, err = read.List[corev1.Pod](ctx, reader, read.Query{Namespace: namespace.Name})
	return ns, err
}
