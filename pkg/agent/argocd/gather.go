package argocd

import (
	"context"
	"slices"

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

// RunApplicationSet reads the policy's instances and those that have a [Record], and calls [DecideApplicationSet].
func RunApplicationSet(ctx context.Context, reader read.Reader, p *pass.State) (result action.Result, err error) {
	if p.Spec.Operator.Unwanted() {
		return result, nil
	}
	all := snapshotsFor(&p.Spec.Settings, nil)
	if err := gather(ctx, reader, p, all); err != nil {
		return result, err
	}
	recorded, err := ReadInstances(ctx, reader, p, read.Query{Labels: Record})
	if err != nil {
		return result, err
	}
	for _, obj := range recorded {
		if slices.ContainsFunc(all, func(s *Snapshot) bool { return s.names(obj) }) {
			continue
		}
		former, err := readInstance(ctx, reader, obj)
		if err != nil {
			return result, err
		}
		all[0].FormerInstances = append(all[0].FormerInstances, former)
	}
	var results []action.Result
	for _, s := range all {
		if s.Instance != nil && !s.names(s.Instance.ArgoCD) {
			s.Instance = nil // The add-on's instance replaces the default one only in the health check.
		}
		results = append(results, DecideApplicationSet(s))
	}
	return Merge(appSetReady, results), nil
}

// HealthCheck is the concern that reports ArgoCDReady. The zero value is ready to use.
type HealthCheck struct {
	// Items are the instances among the policy's objects. One that does not exist is left out, since ObjectsReady
	// reports why, and since Argo CD is not down for that.
	Items []types.NamespacedName

	troubles troubles
}

// Run reads the policy's instances and the operator's Deployments, and calls [DecideHealth] for each instance.
func (h *HealthCheck) Run(ctx context.Context, reader read.Reader, p *pass.State) (result action.Result, err error) {
	if p.Spec.Operator.Unwanted() {
		return result, nil
	}
	all := snapshotsFor(&p.Spec.Settings, h.Items)
	if err := gather(ctx, reader, p, all); err != nil {
		return result, err
	}
	var operator []workload.Workload
	if p.Operator.Ready || slices.ContainsFunc(all, func(s *Snapshot) bool { return s.Instance != nil }) {
		if operator, err = readOperator(ctx, reader, p); err != nil {
			return result, err
		}
	}
	for _, s := range all {
		s.Operator = operator
	}
	result, h.troubles = h.troubles.decide(all)
	// The operator's pods are needed only for healthySince, which only a Compliant cluster has.
	if result.Findings[v1alpha1.ConditionArgoCDReady].Outcome != action.Met {
		return result, nil
	}
	pods, err := workload.ListPods(ctx, reader, operator)
	if err != nil {
		return action.Result{}, err
	}
	for _, s := range all {
		s.OperatorPods = pods
		if changed := LastPodChange(s); changed.After(p.LastPodChange) {
			p.LastPodChange = changed
		}
	}
	return result, nil
}

// Inspect is like [HealthCheck.Run] for a policy that has only the given instance, and changes neither the check nor
// the pass.
func (h *HealthCheck) Inspect(ctx context.Context, reader read.Reader, p *pass.State, instance types.NamespacedName) (action.Result, error) {
	check, state, spec := HealthCheck{troubles: h.troubles}, *p, *p.Spec
	spec.ArgoCD.Namespace, spec.ArgoCD.Name, spec.AdditionalArgoCDs, state.Spec = instance.Namespace, instance.Name, nil, &spec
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

// gather fills in the snapshots from [snapshotsFor].
func gather(ctx context.Context, reader read.Reader, p *pass.State, all []*Snapshot) error {
	service, err := ReadService(ctx, reader, p)
	if err != nil {
		return err
	}
	addon, err := ReadAddonInstances(ctx, reader, p)
	if err != nil {
		return err
	}
	ready := meta.FindStatusCondition(p.Install.Status.Conditions, v1alpha1.ConditionArgoCDReady)
	for _, s := range all {
		s.OperatorReady, s.DefaultInstanceDisabled = p.Operator.Ready, p.Operator.DefaultInstanceDisabled
		s.ServiceAPI, s.ServiceFound, s.Addon = p.HasCRD(foreign.GitopsServiceCRD), service != nil, addon
		s.Now, s.Window, s.Patience = p.Now, p.RestartWindow(), p.Patience
		if ready != nil && ready.Status == metav1.ConditionFalse {
			s.UnhealthySince = ready.LastTransitionTime.Time
		}
		found, err := ReadInstances(ctx, reader, p, read.Query{Namespace: s.Spec.InstanceNamespace(), Name: s.Spec.InstanceName()})
		if err != nil {
			return err
		}
		var named *foreign.ArgoCD
		if len(found) > 0 {
			named = found[0]
		}
		if obj := addon.judged(s.Spec, named); obj != nil {
			if s.Instance, err = readInstance(ctx, reader, obj); err != nil {
				return err
			}
		}
	}
	return nil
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
