package argocd

import (
	"context"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/ownerutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// RunApplicationSet reads the policy's instance and those that have a [Record], and calls [DecideApplicationSet].
func RunApplicationSet(ctx context.Context, reader read.Reader, p *pass.State) (result action.Result, err error) {
	if p.Spec.Operator.Unwanted() {
		return result, nil
	}
	s, err := gather(ctx, reader, p)
	if err != nil {
		return result, err
	}
	if s.Instance != nil && !s.names(s.Instance.ArgoCD) {
		s.Instance = nil // The add-on's instance replaces the default one only in the health check.
	}
	recorded, err := ReadInstances(ctx, reader, p, read.Query{Labels: Record})
	if err != nil {
		return result, err
	}
	for _, obj := range recorded {
		if s.names(obj) {
			continue
		}
		former, err := readInstance(ctx, reader, obj)
		if err != nil {
			return result, err
		}
		s.FormerInstances = append(s.FormerInstances, former)
	}
	return DecideApplicationSet(s), nil
}

// HealthCheck is the concern that reports ArgoCDReady. The zero value is ready to use.
type HealthCheck struct {
	// unpullable carries the pull failures from one decision to the next.
	unpullable []PullFailure
}

// Run reads the policy's instance and the operator's Deployments, and calls [DecideHealth].
func (h *HealthCheck) Run(ctx context.Context, reader read.Reader, p *pass.State) (result action.Result, err error) {
	if p.Spec.Operator.Unwanted() {
		return result, nil
	}
	s, err := gather(ctx, reader, p)
	if err != nil {
		return result, err
	}
	if s.Instance != nil || s.OperatorReady {
		if s.Operator, err = readOperator(ctx, reader, p); err != nil {
			return result, err
		}
	}
	s.Unpullable = h.unpullable
	decision := DecideHealth(s)
	h.unpullable = decision.Unpullable
	// The operator's pods are needed only for healthySince, which only a Compliant cluster has.
	if decision.Findings[v1alpha1.ConditionArgoCDReady].Outcome == action.Met {
		if s.OperatorPods, err = workload.ListPods(ctx, reader, s.Operator); err != nil {
			return result, err
		}
		p.LastPodChange = LastPodChange(s)
	}
	return decision.Result, nil
}

// Inspect is like [HealthCheck.Run] for any instance, and changes neither the check nor the pass.
func (h *HealthCheck) Inspect(ctx context.Context, reader read.Reader, p *pass.State, instance types.NamespacedName) (action.Result, error) {
	check, state, spec := *h, *p, *p.Spec
	spec.ArgoCD.Namespace, spec.ArgoCD.Name, state.Spec = instance.Namespace, instance.Name, &spec
	return check.Run(ctx, reader, &state)
}

// readOperator returns the installed CSV's Deployments. Unlike the CSV, they include the Subscription's config. The
// query names the CSV, so each new CSV gets a new informer. That starts with a fresh list, and so cannot still show
// the previous CSV's Deployments, as a shared informer could.
func readOperator(ctx context.Context, reader read.Reader, p *pass.State) (workloads []workload.Workload, err error) {
	if p.Operator.CSV == "" {
		return nil, nil
	}
	deployments, err := read.List[appsv1.Deployment](ctx, reader, read.Query{Namespace: p.Operator.Namespace, Labels: ownerutil.OwnerKey + "=" + p.Operator.CSV})
	for _, d := range deployments {
		workloads = append(workloads, workload.FromDeployment(d))
	}
	return workloads, err
}

func gather(ctx context.Context, reader read.Reader, p *pass.State) (*Snapshot, error) {
	service, err := ReadService(ctx, reader, p)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		Spec:                    p.Spec.ArgoCD,
		OperatorReady:           p.Operator.Ready,
		ServiceAPI:              p.HasCRD(foreign.GitopsServiceCRD),
		ServiceFound:            service != nil,
		DefaultInstanceDisabled: p.Operator.DefaultInstanceDisabled,
		Now:                     p.Now,
		Window:                  p.RestartWindow(),
		Patience:                p.Patience,
	}
	if c := meta.FindStatusCondition(p.Install.Status.Conditions, v1alpha1.ConditionArgoCDReady); c != nil && c.Status == metav1.ConditionFalse {
		s.UnhealthySince = c.LastTransitionTime.Time
	}
	instances, err := ReadInstances(ctx, reader, p, read.Query{Namespace: s.Spec.InstanceNamespace(), Name: s.Spec.InstanceName()})
	if err != nil {
		return nil, err
	}
	if s.Addon, err = ReadAddonInstances(ctx, reader, p); err != nil {
		return nil, err
	}
	var named *foreign.ArgoCD
	if len(instances) > 0 {
		named = instances[0]
	}
	if obj := s.Addon.judged(s.Spec, named); obj != nil {
		s.Instance, err = readInstance(ctx, reader, obj)
	}
	return s, err
}

func readInstance(ctx context.Context, reader read.Reader, obj *foreign.ArgoCD) (*Instance, error) {
	workloads, err := workload.List(ctx, reader, obj.Namespace)
	if err != nil {
		return nil, err
	}
	instance := NewInstance(obj, workloads)
	// Node placement makes the same query, so the two share an informer.
	instance.Pods, err = read.List[corev1.Pod](ctx, reader, read.Query{Namespace: obj.Namespace})
	return instance, err
}

// ReadService returns the GitopsService, or nil if there is none.
func ReadService(ctx context.Context, reader read.Reader, p *pass.State) (*foreign.GitopsService, error) {
	if !p.HasCRD(foreign.GitopsServiceCRD) {
		return nil, nil
	}
	return read.Get[foreign.GitopsService](ctx, reader, "", foreign.GitopsServiceName)
}

// ReadAddonInstances returns the instances of ACM's gitops-addon.
func ReadAddonInstances(ctx context.Context, reader read.Reader, p *pass.State) (AddonInstances, error) {
	return ReadInstances(ctx, reader, p, read.Query{Labels: foreign.GitOpsAddonSelector})
}

// ReadInstances returns the ArgoCD objects that match a query. A cluster without the CRD has none.
func ReadInstances(ctx context.Context, reader read.Reader, p *pass.State, q read.Query) ([]*foreign.ArgoCD, error) {
	if !p.HasCRD(foreign.ArgoCDCRD) {
		return nil, nil
	}
	// The operator's concern already watches every instance, so share its informer.
	return read.List[foreign.ArgoCD](ctx, reader.Wide(), q)
}
