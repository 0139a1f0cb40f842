package agent

import (
	"context"
	"errors"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const subscriptionCRD = "subscriptions.operators.coreos.com"

// originalCSVs leaves out the copies that OLM makes in every namespace.
var originalCSVs = watch.Query{Labels: "!" + operatorsv1alpha1.CopiedLabelKey}

func (r *reconciler) decideOperator(ctx context.Context, reader watch.Reader, p *pass) (action.Result, error) {
	if !p.has(subscriptionCRD) {
		p.operator = olm.Summary{Namespace: p.spec.Operator.InstallNamespace()}
		var result action.Result
		finding := action.NewFinding(action.Blocked, v1alpha1.ReasonOLMNotFound,
			"the cluster has no Operator Lifecycle Manager (CRD %s is missing); install OLM, or take the cluster out of the policy", subscriptionCRD)
		if p.spec.Operator.Unwanted() {
			finding = action.NewFinding(action.Met, v1alpha1.ReasonRemoved, "the cluster has no Operator Lifecycle Manager")
		}
		result.Report(v1alpha1.ConditionOperatorReady, finding)
		return result, nil
	}
	snapshot, err := r.gatherOperator(ctx, reader, p)
	if err != nil {
		return action.Result{}, err
	}
	if err := gatherSurroundings(ctx, reader, p, snapshot); err != nil {
		return action.Result{}, err
	}
	if !p.spec.Operator.Unwanted() {
		snapshot.Index = r.readIndex(ctx, reader, p, snapshot)
	}
	result, err := r.askOperatorPlanner(ctx, reader, p, snapshot)
	if !p.spec.Operator.Unwanted() {
		result.Recheck(r.index.expires)
	}
	if len(snapshot.Deployments) > 0 {
		result.Recheck(r.unbundled.expires)
	}
	return result, err
}

// gatherOperator reads the operator's install, and whatever else may provide the operator.
func (r *reconciler) gatherOperator(ctx context.Context, reader watch.Reader, p *pass) (*olm.Snapshot, error) {
	s := &olm.Snapshot{Now: p.now, Window: p.window, Patience: r.Patience, Reported: p.install.Status.UpgradeStatus}
	s.Owner = metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsInstall", Name: p.install.Name, UID: p.install.UID}
	if err := gatherOLM(ctx, reader, p, s); err != nil {
		return nil, err
	}
	return s, r.gatherProviders(ctx, reader, p, s)
}

// askOperatorPlanner reads what is costly only once a decision has asked for it, and then asks again.
func (r *reconciler) askOperatorPlanner(ctx context.Context, reader watch.Reader, p *pass, s *olm.Snapshot) (result action.Result, err error) {
	var decision olm.Decision
	ask := func(nodes *fit.Cluster) action.Result {
		s.Nodes = nodes
		decision = olm.Decide(p.spec, s)
		p.operator = decision.Summary
		return decision.Result
	}
	s.Health = map[types.NamespacedName]olm.Health{}
	crdRead, checksFit := !p.has(foreign.ArgoCDCRD), false
	for err == nil {
		if !checksFit {
			result = ask(nil)
		} else if result, err = r.operatorRoom.Decide(ctx, reader, p.has(fit.SchedulerCRD), ask); err != nil {
			break
		}
		switch {
		case len(decision.NeedsHealth) > 0:
			instance := decision.NeedsHealth[0]
			s.Health[instance] = r.judgeInstance(ctx, reader, p, instance)
		case decision.NeedsNodes && !checksFit:
			checksFit = true
			s.Pods, err = watch.List[corev1.Pod](ctx, reader, watch.Query{Namespace: s.OperatorNamespace})
		case decision.NeedsCRD && !crdRead:
			crdRead = true
			s.ArgoCDCRD, err = watch.Get[foreign.CustomResourceDefinition](ctx, reader, "", foreign.ArgoCDCRD)
		default:
			return result, nil
		}
	}
	return action.Result{}, err
}

// judgeInstance returns what ArgoCDReady would say of an instance.
func (r *reconciler) judgeInstance(ctx context.Context, reader watch.Reader, p *pass, instance types.NamespacedName) olm.Health {
	// The instance may not be the policy's, so neither the pass nor the agent's memory of that one may change.
	scratch, about, spec := *r, *p, *p.spec
	spec.ArgoCD.Namespace, spec.ArgoCD.Name, about.spec = instance.Namespace, instance.Name, &spec
	result, err := scratch.decideHealth(ctx, reader, &about)
	switch finding, judged := result.Findings[v1alpha1.ConditionArgoCDReady]; {
	case err != nil || !judged || finding.Reason == v1alpha1.ReasonNoInstanceExpected:
		// A read may fail because the operator is down, which must not stop its repair. ArgoCDReady reports it.
		return 0
	case finding.Outcome <= action.Warning:
		return olm.Healthy
	}
	return olm.Down
}

// locate finds the operator's namespace from the informers.
func locate(ctx context.Context, reader watch.Reader, p *pass) (home string, recorded []*corev1.Namespace, err error) {
	subscriptions, err1 := watch.List[operatorsv1alpha1.Subscription](ctx, reader, watch.Query{})
	csvs, err2 := watch.List[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, originalCSVs)
	recorded, err3 := watch.List[corev1.Namespace](ctx, reader, watch.Query{Labels: olm.RecordLabel})
	if err = errors.Join(err1, err2, err3); err == nil && olm.Present(p.spec.Operator.PackageName(), subscriptions, csvs) == "" {
		recorded, err = addUnlabelled(ctx, reader, recorded)
	}
	return olm.Locate(&p.spec.Operator, subscriptions, csvs, recorded), recorded, err
}

// addUnlabelled adds the shared namespaces that may remember an operator that is gone.
func addUnlabelled(ctx context.Context, reader watch.Reader, recorded []*corev1.Namespace) ([]*corev1.Namespace, error) {
	groups, err := watch.List[operatorsv1.OperatorGroup](ctx, reader, watch.Query{})
	if err != nil {
		return nil, err
	}
	for _, name := range olm.UnlabelledNamespaces(groups) {
		namespace, err := watch.Get[corev1.Namespace](ctx, reader, "", name)
		if err != nil {
			return nil, err
		}
		if namespace != nil && namespace.Labels[olm.RecordLabel] == "" {
			recorded = append(recorded, namespace)
		}
	}
	return recorded, nil
}

// gatherOLM reads each kind after those that point at it. So, in a live read, a plan or a CSV that
// is missing really has been deleted.
func gatherOLM(ctx context.Context, reader watch.Reader, p *pass, s *olm.Snapshot) error {
	home, recorded, err := locate(ctx, reader.Cached(), p)
	if err != nil {
		return err
	}
	s.OperatorNamespace, s.Recorded = home, recorded
	var errs [6]error
	s.Subscriptions, errs[0] = watch.List[operatorsv1alpha1.Subscription](ctx, reader, watch.Query{})
	s.Plans, errs[1] = watch.List[operatorsv1alpha1.InstallPlan](ctx, reader, watch.Query{Namespace: home})
	s.CSVs, errs[2] = watch.List[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, originalCSVs)
	s.Namespace, errs[3] = watch.Get[corev1.Namespace](ctx, reader, "", home)
	s.Groups, errs[4] = watch.List[operatorsv1.OperatorGroup](ctx, reader.Cached(), watch.Query{Namespace: home})
	s.Catalogs, errs[5] = watch.List[operatorsv1alpha1.CatalogSource](ctx, reader.Cached(), watch.Query{})
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if olm.Locate(&p.spec.Operator, s.Subscriptions, s.CSVs, recorded) != home {
		return errStale
	}
	return nil
}

// gatherSurroundings reads the rivals, and whatever a change to the operator could harm.
func gatherSurroundings(ctx context.Context, reader watch.Reader, p *pass, s *olm.Snapshot) (err error) {
	if p.has(foreign.OperatorPolicyCRD) {
		if s.OperatorPolicies, err = watch.List[foreign.OperatorPolicy](ctx, reader.Cached(), watch.Query{}); err != nil {
			return err
		}
	}
	if !p.spec.Operator.Unwanted() {
		reader = reader.Cached()
	}
	if p.has(foreign.ArgoCDCRD) {
		s.ArgoCDs, s.ArgoCDsErr = watch.List[foreign.ArgoCD](ctx, reader, watch.Query{})
	}
	if p.spec.Operator.Unwanted() {
		return gatherLeftovers(ctx, reader, p, s.OperatorNamespace, &s.Removal)
	}
	return nil
}

func gatherLeftovers(ctx context.Context, reader watch.Reader, p *pass, home string, l *olm.RemovalSnapshot) (err error) {
	behavior := p.spec.Operator.RemovalBehavior
	if p.has(foreign.GitopsServiceCRD) && behavior.ArgoCDInstances == v1alpha1.Delete {
		if l.GitopsService, err = watch.Get[foreign.GitopsService](ctx, reader, "", foreign.GitopsServiceName); err != nil {
			return err
		}
	}
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		workloads, err := watch.Metadata(ctx, reader, appsv1.SchemeGroupVersion.WithKind(kind), watch.Query{Namespace: home})
		if err != nil {
			return err
		}
		l.Workloads = append(l.Workloads, workloads...)
	}
	l.Objects = map[string][]*metav1.PartialObjectMetadata{}
	for _, crd := range p.crds {
		kind, operand := olm.Operands[crd.Name]
		matters := behavior.CustomResourceDefinitions == v1alpha1.Delete || behavior.ArgoCDInstances == v1alpha1.Delete && crd.Name == olm.ApplicationCRD
		if operand && matters {
			l.CRDs = append(l.CRDs, crd)
			if l.Objects[crd.Name], err = watch.Metadata(ctx, reader, kind, watch.Query{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdrawRequests deletes the agent's own short-lived Subscriptions when the spec is invalid, and
// so no planner is asked.
func (r *reconciler) withdrawRequests(ctx context.Context, p *pass) error {
	if !p.has(subscriptionCRD) {
		return nil
	}
	subscriptions, err := watch.List[operatorsv1alpha1.Subscription](ctx, r.watches.Cached(), watch.Query{})
	if err != nil {
		return err
	}
	return r.cleanUp(ctx, p, olm.Withdraw(subscriptions))
}
