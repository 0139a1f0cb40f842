package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/ownerutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

func (r *reconciler) decideApplicationSet(ctx context.Context, reader watch.Reader, p *pass) (result action.Result, err error) {
	if p.spec.Operator.Unwanted() {
		return result, nil
	}
	s, err := r.readArgoCD(ctx, reader, p)
	if err != nil {
		return result, err
	}
	remembering, err := readInstances(ctx, reader, p, watch.Query{Labels: argocd.Record})
	if err != nil {
		return result, err
	}
	for _, obj := range remembering {
		if obj.Namespace == s.Spec.InstanceNamespace() && obj.Name == s.Spec.InstanceName() {
			continue
		}
		former, err := readInstance(ctx, reader, obj)
		if err != nil {
			return result, err
		}
		s.FormerInstances = append(s.FormerInstances, former)
	}
	return argocd.DecideApplicationSet(s), nil
}

func (r *reconciler) decideHealth(ctx context.Context, reader watch.Reader, p *pass) (result action.Result, err error) {
	if p.spec.Operator.Unwanted() {
		return result, nil
	}
	s, err := r.readArgoCD(ctx, reader, p)
	if err != nil {
		return result, err
	}
	if s.Instance != nil || s.OperatorReady {
		if s.Operator, err = readOperator(ctx, reader, p); err != nil {
			return result, err
		}
	}
	s.Unpullable = r.unpullable
	verdict := argocd.DecideHealth(s)
	r.unpullable = verdict.Unpullable
	// Only a cluster that may be Compliant needs the operator's pods.
	if verdict.Findings[v1alpha1.ConditionArgoCDReady].Outcome == action.Met {
		if s.OperatorPods, err = readPods(ctx, reader, s.Operator); err != nil {
			return result, err
		}
		p.steadySince = argocd.LastPodChange(s)
	}
	return verdict.Result, nil
}

func readPods(ctx context.Context, reader watch.Reader, workloads []workload.Workload) (pods []*corev1.Pod, err error) {
	for _, w := range workloads {
		selector, err := metav1.LabelSelectorAsSelector(w.Selector)
		if err != nil {
			return nil, fmt.Errorf("reading the selector of %s: %w", w, err)
		}
		found, err := watch.List[corev1.Pod](ctx, reader, watch.Query{Namespace: w.GetNamespace(), Labels: selector.String()})
		if err != nil {
			return nil, err
		}
		pods = append(pods, found...)
	}
	return pods, nil
}

// readOperator returns the installed CSV's Deployments. Unlike the CSV, they have the Subscription's
// config too. The query names the CSV, so a new CSV starts a new watch. That begins with a fresh list,
// and so cannot show the previous CSV's Deployments, as a watch that is shared between them could.
func readOperator(ctx context.Context, reader watch.Reader, p *pass) (workloads []workload.Workload, err error) {
	if p.operator.CSV == "" {
		return nil, nil
	}
	deployments, err := watch.List[appsv1.Deployment](ctx, reader, watch.Query{Namespace: p.operator.Namespace, Labels: ownerutil.OwnerKey + "=" + p.operator.CSV})
	for _, d := range deployments {
		workloads = append(workloads, workload.FromDeployment(d))
	}
	return workloads, err
}

func (r *reconciler) readArgoCD(ctx context.Context, reader watch.Reader, p *pass) (*argocd.Snapshot, error) {
	service, err := readService(ctx, reader, p)
	if err != nil {
		return nil, err
	}
	s := &argocd.Snapshot{
		Spec:                    p.spec.ArgoCD,
		OperatorReady:           p.operator.Ready,
		ServiceAPI:              p.has(foreign.GitopsServiceCRD),
		ServiceFound:            service != nil,
		DefaultInstanceDisabled: p.operator.DefaultInstanceDisabled,
		Now:                     p.now,
		Window:                  p.restartWindow(),
		Patience:                r.Patience,
	}
	if c := meta.FindStatusCondition(p.install.Status.Conditions, v1alpha1.ConditionArgoCDReady); c != nil && c.Status == metav1.ConditionFalse {
		s.UnhealthySince = c.LastTransitionTime.Time
	}
	instances, err := readInstances(ctx, reader, p, watch.Query{Namespace: s.Spec.InstanceNamespace()})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(instances, func(obj *foreign.ArgoCD) bool { return obj.Name == s.Spec.InstanceName() }); i >= 0 {
		s.Instance, err = readInstance(ctx, reader, instances[i])
	}
	return s, err
}

// restartWindow returns when Argo CD may be restarted. Inform needs no permit to say what enforce would do.
func (p *pass) restartWindow() window.State {
	if p.spec.Enforced() {
		return p.window
	}
	return p.schedule.At(p.now)
}

func readInstance(ctx context.Context, reader watch.Reader, obj *foreign.ArgoCD) (*argocd.Instance, error) {
	workloads, err := readWorkloads(ctx, reader, obj.Namespace)
	if err != nil {
		return nil, err
	}
	instance := argocd.NewInstance(obj, workloads)
	// Node placement asks for the same pods, so the two share a watch.
	instance.Pods, err = watch.List[corev1.Pod](ctx, reader, watch.Query{Namespace: obj.Namespace})
	return instance, err
}

// readService returns the GitopsService, or nil if there is none.
func readService(ctx context.Context, reader watch.Reader, p *pass) (*foreign.GitopsService, error) {
	if !p.has(foreign.GitopsServiceCRD) {
		return nil, nil
	}
	return watch.Get[foreign.GitopsService](ctx, reader, "", foreign.GitopsServiceName)
}

func readInstances(ctx context.Context, reader watch.Reader, p *pass, q watch.Query) ([]*foreign.ArgoCD, error) {
	if !p.has(foreign.ArgoCDCRD) {
		return nil, nil
	}
	// The operator's concern watches every instance already.
	return watch.List[foreign.ArgoCD](ctx, reader.Wide(), q)
}

func readWorkloads(ctx context.Context, reader watch.Reader, namespace string) ([]workload.Workload, error) {
	deployments, err := watch.List[appsv1.Deployment](ctx, reader, watch.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	statefulSets, err := watch.List[appsv1.StatefulSet](ctx, reader, watch.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	workloads := make([]workload.Workload, 0, len(deployments)+len(statefulSets))
	for _, d := range deployments {
		workloads = append(workloads, workload.FromDeployment(d))
	}
	for _, s := range statefulSets {
		workloads = append(workloads, workload.FromStatefulSet(s))
	}
	return workloads, nil
}
