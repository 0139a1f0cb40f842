package olm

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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Concern is the concern that manages the operator.
type Concern struct {
	// ArgoCD checks the instances whose health a decision depends on.
	ArgoCD *argocd.HealthCheck

	index        indexCache
	deployments  deploymentSearch
	applications applicationSearch
	nodes        fit.Gatherer
	// unused is the snapshot that FindOtherProvider gathered, until Run takes it.
	unused *Snapshot
}

// FindOtherProvider sets p.OtherProvider, and returns no action or finding: [Concern.Run] reports the provider. The
// next call of Run reuses this snapshot, so nothing may be written between the two.
func (c *Concern) FindOtherProvider(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
	if c.unused = nil; !p.HasCRD(foreign.SubscriptionCRD) {
		return action.Result{}, nil
	}
	s, err := c.gatherInstall(ctx, reader, p)
	if err != nil {
		// To be safe, change nothing on a cluster that has never had the operator.
		p.OtherProvider = p.Install.Status.InstalledVersion == ""
		return action.Result{}, err
	}
	c.unused, p.OtherProvider = s, ProvidedByAnother(p.Spec, s)
	return action.Result{}, nil
}

// Run reads the cluster and calls [Decide]. It also sets p.Operator.
func (c *Concern) Run(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
	if !p.HasCRD(foreign.SubscriptionCRD) {
		p.Operator = pass.Operator{Namespace: p.Spec.Operator.InstallNamespace()}
		var result action.Result
		finding := action.NewFinding(action.Blocked, v1alpha1.ReasonOLMNotFound,
			"the cluster has no Operator Lifecycle Manager (CRD %s is missing); install OLM, or take the cluster out of the policy", foreign.SubscriptionCRD)
		if p.Spec.Operator.Unwanted() {
			finding = action.NewFinding(action.Met, v1alpha1.ReasonRemoved, "the cluster has no Operator Lifecycle Manager")
		}
		result.Report(v1alpha1.ConditionOperatorReady, finding)
		return result, nil
	}
	snapshot, err := c.takeSnapshot(ctx, reader, p)
	if err != nil {
		return action.Result{}, err
	}
	snapshot.Now, snapshot.Window = p.Now, p.Window
	if err := gatherRelated(ctx, reader, p, snapshot); err != nil {
		return action.Result{}, err
	}
	if err := c.gatherRivals(ctx, reader.Cached(), p, snapshot); err != nil {
		return action.Result{}, err
	}
	if !p.Spec.Operator.Unwanted() {
		snapshot.Index = c.index.read(ctx, reader, p, snapshot)
	}
	result, err := c.decide(ctx, reader, p, snapshot)
	if !p.Spec.Operator.Unwanted() {
		result.Recheck(c.index.expires)
	}
	if len(snapshot.Deployments) > 0 {
		result.Recheck(c.deployments.expires)
	}
	return result, err
}

// takeSnapshot returns the snapshot of [Concern.FindOtherProvider], once, and otherwise gathers a new one.
func (c *Concern) takeSnapshot(ctx context.Context, reader read.Reader, p *pass.State) (*Snapshot, error) {
	s := c.unused
	if c.unused = nil; s != nil && !reader.IsLive() {
		return s, nil
	}
	return c.gatherInstall(ctx, reader, p)
}

// gatherInstall reads the operator's install, and whatever else may provide the operator.
func (c *Concern) gatherInstall(ctx context.Context, reader read.Reader, p *pass.State) (*Snapshot, error) {
	s := &Snapshot{Now: p.Now, Window: p.Window, Patience: p.Patience, Reported: p.Install.Status.UpgradeStatus}
	s.Owner = metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsInstall", Name: p.Install.Name, UID: p.Install.UID}
	if err := gatherOLM(ctx, reader, p, s); err != nil {
		return nil, err
	}
	return s, c.gatherProviders(ctx, reader, p, s)
}

// decide calls [Decide]. The nodes, the ArgoCD CRD, the Applications and the health of instances are costly to read, so
// it reads each only when a decision needs it, and then decides again.
func (c *Concern) decide(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) (result action.Result, err error) {
	var decision Decision
	decide := func(nodes *fit.Cluster) action.Result {
		s.Nodes = nodes
		decision = Decide(p.Spec, s)
		p.Operator = decision.Summary
		if !p.HasBegun() && decision.BegunRevision == p.Spec.Permit.Revision {
			p.BegunRevision = decision.BegunRevision
		}
		return decision.Result
	}
	s.Health = map[types.NamespacedName]Health{}
	crdRead, checksFit := !p.HasCRD(foreign.ArgoCDCRD), false
	for err == nil {
		if !checksFit {
			result = decide(nil)
		} else if result, err = c.nodes.Decide(ctx, reader, p.HasCRD(fit.SchedulerCRD), decide); err != nil {
			break
		}
		switch {
		case len(decision.NeedsHealth) > 0:
			instance := decision.NeedsHealth[0]
			s.Health[instance] = c.instanceHealth(ctx, reader, p, instance)
		case decision.NeedsNodes && !checksFit:
			checksFit = true
			s.Pods, err = read.List[corev1.Pod](ctx, reader, read.Query{Namespace: s.OperatorNamespace})
		case decision.NeedsCRD && !crdRead:
			crdRead = true
			s.ArgoCDCRD, err = read.Get[foreign.CustomResourceDefinition](ctx, reader, "", foreign.ArgoCDCRD)
		case c.applications.due(p, s, result.Actions):
			err = c.applications.search(ctx, reader.Cached(), p, s)
		default:
			return result, nil
		}
	}
	return action.Result{}, err
}

// instanceHealth returns the health of any instance, by the rules of ArgoCDReady.
func (c *Concern) instanceHealth(ctx context.Context, reader read.Reader, p *pass.State, instance types.NamespacedName) Health {
	result, err := c.ArgoCD.Inspect(ctx, reader, p, instance)
	switch finding, found := result.Findings[v1alpha1.ConditionArgoCDReady]; {
	case err != nil || !found || finding.Reason == v1alpha1.ReasonNoInstanceExpected:
		// A read may fail because the operator is down, which must not stop its repair. ArgoCDReady reports the
		// failure.
		return 0
	case finding.Outcome <= action.Warning:
		return Healthy
	}
	return Down
}

// locate returns the operator's namespace, and the namespaces that may have an install record.
func locate(ctx context.Context, reader read.Reader, p *pass.State) (namespaceName string, recorded []*corev1.Namespace, err error) {
	subscriptions, err1 := read.List[operatorsv1alpha1.Subscription](ctx, reader, read.Query{})
	csvs, err2 := read.List[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, read.Query{Labels: foreign.OriginalCSVs})
	recorded, err3 := read.List[corev1.Namespace](ctx, reader, read.Query{Labels: RecordLabel})
	if err = errors.Join(err1, err2, err3); err == nil && installedNamespace(p.Spec.Operator.PackageName(), subscriptions, csvs) == "" {
		recorded, err = addUnlabelled(ctx, reader, recorded)
	}
	return Locate(&p.Spec.Operator, subscriptions, csvs, recorded), recorded, err
}

// addUnlabelled adds the shared namespaces, which may have the record of a deleted operator without [RecordLabel].
func addUnlabelled(ctx context.Context, reader read.Reader, recorded []*corev1.Namespace) ([]*corev1.Namespace, error) {
	groups, err := read.List[operatorsv1.OperatorGroup](ctx, reader, read.Query{})
	if err != nil {
		return nil, err
	}
	for _, name := range UnlabelledNamespaces(groups) {
		namespace, err := read.Get[corev1.Namespace](ctx, reader, "", name)
		if err != nil {
			return nil, err
		}
		if namespace != nil && namespace.Labels[RecordLabel] == "" {
			recorded = append(recorded, namespace)
		}
	}
	return recorded, nil
}

// gatherOLM reads OLM's objects, each kind after the kinds that refer to it. So if a live read finds a reference to a
// missing InstallPlan or CSV, that object really has been deleted.
func gatherOLM(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) error {
	namespaceName, recorded, err := locate(ctx, reader.Cached(), p)
	if err != nil {
		return err
	}
	s.OperatorNamespace, s.Recorded = namespaceName, recorded
	var errs [7]error
	s.Namespace, errs[0] = read.Get[corev1.Namespace](ctx, reader, "", namespaceName)
	s.Subscriptions, errs[1] = read.List[operatorsv1alpha1.Subscription](ctx, reader, read.Query{})
	s.Plans, errs[2] = read.List[operatorsv1alpha1.InstallPlan](ctx, reader, read.Query{Namespace: namespaceName})
	errs[3] = gatherMove(ctx, reader, &p.Spec.Operator, s)
	s.CSVs, errs[4] = read.List[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, read.Query{Labels: foreign.OriginalCSVs})
	s.Groups, errs[5] = read.List[operatorsv1.OperatorGroup](ctx, reader.Cached(), read.Query{Namespace: namespaceName})
	s.Catalogs, errs[6] = read.List[operatorsv1alpha1.CatalogSource](ctx, reader.Cached(), read.Query{})
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if Locate(&p.Spec.Operator, s.Subscriptions, s.CSVs, recorded) != namespaceName {
		return pass.ErrStale
	}
	return nil
}

// gatherMove reads the other namespace of a move, if there is one.
func gatherMove(ctx context.Context, reader read.Reader, op *v1alpha1.OperatorSpec, s *Snapshot) error {
	other := &s.Other
	if other.Name = OtherNamespace(op, s); other.Name == "" {
		return nil
	}
	var errs [5]error
	other.Namespace, errs[0] = read.Get[corev1.Namespace](ctx, reader, "", other.Name)
	other.Groups, errs[1] = read.List[operatorsv1.OperatorGroup](ctx, reader, read.Query{Namespace: other.Name})
	other.Plans, errs[2] = read.List[operatorsv1alpha1.InstallPlan](ctx, reader, read.Query{Namespace: other.Name})
	records, _ := readRecords(s.Namespace) // The decision reports a record that cannot be read.
	if r := records[op.PackageName()]; r.Move != nil {
		other.ClusterInfo, errs[3] = read.Get[corev1.ConfigMap](ctx, reader, other.Name, v1alpha1.ClusterInfoName)
		var csv *operatorsv1alpha1.ClusterServiceVersion
		if csv, errs[4] = read.Get[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, s.OperatorNamespace, r.CSV); csv != nil && csv.IsCopied() {
			s.CopiedCSV = csv
		}
	}
	return errors.Join(errs[:]...)
}

// gatherRelated reads the objects that a change to the operator could harm.
func gatherRelated(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) (err error) {
	if !p.Spec.Operator.Unwanted() {
		reader = reader.Cached()
	}
	if p.HasCRD(foreign.ArgoCDCRD) {
		s.ArgoCDs, s.ArgoCDsErr = read.List[foreign.ArgoCD](ctx, reader, read.Query{})
	}
	if p.Spec.Operator.Unwanted() {
		return gatherRemoval(ctx, reader, p, s.OperatorNamespace, &s.Removal)
	}
	return nil
}

func gatherRemoval(ctx context.Context, reader read.Reader, p *pass.State, namespaceName string, r *RemovalSnapshot) (err error) {
	behavior := p.Spec.Operator.RemovalBehavior
	if p.HasCRD(foreign.GitopsServiceCRD) && behavior.ArgoCDInstances == v1alpha1.Delete {
		if r.GitopsService, err = read.Get[foreign.GitopsService](ctx, reader, "", foreign.GitopsServiceName); err != nil {
			return err
		}
	}
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		workloads, err := read.Metadata(ctx, reader, appsv1.SchemeGroupVersion.WithKind(kind), read.Query{Namespace: namespaceName})
		if err != nil {
			return err
		}
		r.Workloads = append(r.Workloads, workloads...)
	}
	r.Objects = map[string][]*metav1.PartialObjectMetadata{}
	for _, crd := range p.CRDs {
		kind, operand := Operands[crd.Name]
		matters := behavior.CustomResourceDefinitions == v1alpha1.Delete || behavior.ArgoCDInstances == v1alpha1.Delete && crd.Name == foreign.ApplicationCRD
		if operand && matters {
			r.CRDs = append(r.CRDs, crd)
			if r.Objects[crd.Name], err = read.Metadata(ctx, reader, kind, read.Query{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Cleanup returns the deletions of the agent's requests. It is called instead of Run while the spec is invalid.
func Cleanup(ctx context.Context, reader read.Reader, p *pass.State) ([]action.Action, error) {
	if !p.HasCRD(foreign.SubscriptionCRD) {
		return nil, nil
	}
	subscriptions, err := read.List[operatorsv1alpha1.Subscription](ctx, reader, read.Query{})
	if err != nil {
		return nil, err
	}
	return Withdraw(subscriptions), nil
}
